package stripefake

import "slices"

// sessionParams are those of a Checkout Session. From allow_promotion_codes on they change nothing.
var sessionParams = slices.Concat(itemParams("line_items"),
	within("subscription_data", "metadata", "description", "trial_period_days", "trial_end", missingCard, "billing_mode[type]"),
	within("payment_intent_data", "metadata", "capture_method"),
	[]string{
		"line_items[][price_data][product_data]", "mode", "success_url", "cancel_url", "customer", "customer_email", "customer_creation",
		"client_reference_id", "metadata", "invoice_creation", "payment_method_collection", "ui_mode", "managed_payments[enabled]",
		"allow_promotion_codes", "adaptive_pricing", "automatic_tax", "billing_address_collection", "consent_collection", "currency", "custom_text",
		"customer_update", "line_items[][adjustable_quantity]", "locale", "payment_method_types", "payment_method_options", "phone_number_collection",
		"saved_payment_method_options", "submit_type", "tax_id_collection",
	},
	within("payment_intent_data", "description", "receipt_email", "setup_future_usage", "statement_descriptor", "statement_descriptor_suffix"))

// leastCheckoutTrial is how far ahead Checkout wants a trial_end to be.
const leastCheckoutTrial = 2 * day

func (s *Stripe) createSession(p params) *session {
	p.only(sessionParams...)
	p.require("mode")
	p.require("success_url")
	p.limitedTo("mode", modePayment, modeSubscription)
	p.limitedTo("ui_mode", "hosted", "hosted_page")
	holds := p.oneOf("payment_intent_data[capture_method]", "automatic", "automatic_async", "manual") == "manual"
	successURL, cancelURL, terms := p.webURL("success_url"), p.webURL("cancel_url"), s.trialTerms(p, "subscription_data")
	switch {
	case p.flag("managed_payments[enabled]", false):
		refuse(badRequest("", "managed_payments", "The sandbox does not have Managed Payments."))
	case p.has("customer") && p.has("customer_email"):
		refuse(badRequest("", "customer", "You may only specify one of these parameters: customer, customer_email."))
	case len(p.get("client_reference_id")) > maxReference:
		refuse(badRequest("", "client_reference_id", "Invalid string: must be at most %d characters.", maxReference))
	case p.has("subscription_data[trial_end]") && terms.TrialEnd.Unix() < s.now+leastCheckoutTrial:
		refuse(badRequest("", "subscription_data[trial_end]", "The trial_end must be at least 2 days after the sandbox's time, which is %d.", s.now))
	}
	spec := Checkout{
		Customer: idOf(referenced[*customer](s, p, "customer")), Email: p.get("customer_email"), ClientReferenceID: p.get("client_reference_id"),
		Items: s.lineItems(p), Metadata: p.merged("metadata", nil), IntentMetadata: p.merged("payment_intent_data[metadata]", nil),
		BillingMode: terms.BillingMode, MakeInvoice: p.flag("invoice_creation[enabled]", false),
		InvoiceMetadata: p.merged("invoice_creation[invoice_data][metadata]", nil),
	}
	if terms.BillingMode = s.modeOr(terms.BillingMode); terms.trialEnd(s.now) != 0 && p.get("payment_method_collection") == "if_required" {
		terms.Card = NoCard
	}
	cs := s.openSession(spec)
	cs.terms, cs.successURL, cs.cancelURL, cs.makesCustomer = terms, successURL, cancelURL, p.get("customer_creation") == "always"
	cs.holds = holds
	return cs
}

func (s *Stripe) expireSession(cs *session, p params) {
	if p.only(); cs.status != sessionOpen {
		misuse("cannot expire Checkout Session %s: it is %s", cs.id, cs.status)
	}
	s.expire(cs)
}

// lineItems reads a new session's items, and checks them against its mode.
func (s *Stripe) lineItems(p params) (items []Item) {
	recurs := false
	for _, name := range p.elements("line_items") {
		bought := s.itemPrice(p, name)
		if !bought.metered {
			p.require(name + "[quantity]")
		}
		items, recurs = append(items, Item{bought.id, p.integer(name+"[quantity]", 1, maxQuantity)}), recurs || bought.recurs()
	}
	switch mode := p.get("mode"); {
	case len(items) == 0:
		refuse(missing("line_items"))
	case mode == modePayment && recurs:
		refuse(badRequest("", "mode", "A recurring price needs the mode subscription. In the mode payment, pass only one-time prices."))
	case mode == modeSubscription && !recurs:
		refuse(badRequest("", "mode", "The mode subscription needs at least one recurring price."))
	}
	return items
}
