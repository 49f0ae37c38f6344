package stripefake

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
)

// Stripe's limits on what an app sends.
const (
	maxLineItems = 100
	maxQuantity  = 999_999
	maxAmount    = 99_999_999
	maxReference = 200
	maxTrialDays = 730
)

// creators holds the writes that an app's own code can make, by the path of their collection.
var creators = map[string]func(*Stripe, params) (object, *apiError){
	"customers":               (*Stripe).createCustomer,
	"checkout/sessions":       (*Stripe).createSession,
	"billing_portal/sessions": (*Stripe).createPortal,
}

// replay is what an Idempotency-Key was first used for.
type replay struct {
	request string
	reply   any
}

// create answers a POST to one of the creators.
func (s *Stripe) create(r *http.Request, name string, k kind) (any, *apiError) {
	key, request := r.Header.Get("Idempotency-Key"), name+"?"+r.Form.Encode()
	if first, used := s.replays[key]; used && first.request == request {
		return first.reply, nil
	} else if used {
		return nil, &apiError{status: http.StatusBadRequest, Type: "idempotency_error", Message: "This Idempotency-Key was first used with other parameters."}
	}
	p := params(r.Form)
	x, err := s.parseExpansion(p, k)
	if err != nil {
		return nil, err
	}
	var made object
	if refused := Try(func() { made, err = creators[name](s, p) }); refused != nil {
		return nil, badRequest("", "", "%v", refused)
	} else if err != nil {
		return nil, err
	}
	reply := made.wire(s, x)
	if key != "" {
		s.replays[key] = replay{request, reply}
	}
	return reply, nil
}

// supported is params.only for a write, whose other parameters Stripe may well have.
func (p params) supported(names ...string) *apiError {
	err := p.only(names...)
	if err != nil {
		err.Message = fmt.Sprintf("The sandbox does not have the parameter %s here. It has: %s.", err.Param, strings.Join(names, ", "))
	}
	return err
}

// dictionary returns the entries name[KEY].
func (p params) dictionary(name string) (entries metadata) {
	for field := range p {
		if key, ok := strings.CutPrefix(field, name+"["); ok {
			entries = entries.with(strings.TrimSuffix(key, "]"), p.get(field))
		}
	}
	return entries
}

// integer returns a parameter that lies between least and most, or 0 if it is absent.
func (p params) integer(name string, least, most int64) (int64, *apiError) {
	n, err := strconv.ParseInt(p.get(name), 10, 64)
	if p.has(name) && (err != nil || n < least || n > most) {
		return 0, badRequest("parameter_invalid_integer", name, "Invalid %s: must be a whole number from %d to %d.", name, least, most)
	}
	return n, nil
}

// webURL refuses a value of name that a browser could not be sent to.
func (p params) webURL(name string) *apiError {
	if u, err := url.Parse(p.get(name)); p.has(name) && (err != nil || u.Host == "" || (u.Scheme != "http" && u.Scheme != "https")) {
		return badRequest("url_invalid", name, "Invalid URL: %s must start with http:// or https://.", name)
	}
	return nil
}

func (p params) require(name string) *apiError {
	if p.get(name) == "" {
		return missing(name)
	}
	return nil
}

// knownCustomer refuses a customer parameter that names nobody.
func (s *Stripe) knownCustomer(p params) *apiError {
	if c, ok := s.objects[p.get("customer")].(*customer); p.has("customer") && (!ok || c.deleted) {
		return badRequest("resource_missing", "customer", "No such customer: '%s'", p.get("customer"))
	}
	return nil
}

func (s *Stripe) createCustomer(p params) (object, *apiError) {
	if err := p.supported("email", "metadata", "name", "description", "phone", "address", "shipping", "preferred_locales"); err != nil {
		return nil, err
	}
	return s.addCustomer(Customer{Email: p.get("email"), Name: p.get("name"), Metadata: p.dictionary("metadata")}), nil
}

// sessionParams are those of a Checkout Session. From allow_promotion_codes on they change nothing.
var sessionParams = []string{
	"mode", "line_items", "success_url", "cancel_url", "customer", "customer_email", "customer_creation", "client_reference_id",
	"metadata", "subscription_data", "payment_intent_data", "invoice_creation", "payment_method_collection", "ui_mode",
	"allow_promotion_codes", "automatic_tax", "billing_address_collection", "consent_collection", "currency", "custom_text",
	"customer_update", "locale", "payment_method_types", "payment_method_options", "phone_number_collection",
	"saved_payment_method_options", "submit_type", "tax_id_collection",
}

func (s *Stripe) createSession(p params) (object, *apiError) {
	const trial, billingMode = "subscription_data[trial_period_days]", "subscription_data[billing_mode][type]"
	trialDays, err := p.integer(trial, 1, maxTrialDays)
	err = cmp.Or(p.supported(sessionParams...), p.require("mode"), p.oneOf("mode", modePayment, modeSubscription),
		p.oneOf("ui_mode", "hosted", "hosted_page"), p.require("success_url"), p.webURL("success_url"), p.webURL("cancel_url"),
		p.oneOf(billingMode, string(Flexible), string(Classic)), s.knownCustomer(p), err)
	switch {
	case err != nil:
		return nil, err
	case p.has("customer") && p.has("customer_email"):
		return nil, badRequest("", "customer", "You may only specify one of these parameters: customer, customer_email.")
	case len(p.get("client_reference_id")) > maxReference:
		return nil, badRequest("", "client_reference_id", "Invalid string: must be at most %d characters.", maxReference)
	case p.has("subscription_data[trial_end]"), p.has("subscription_data[billing_cycle_anchor]"), p.get("payment_intent_data[capture_method]") == "manual":
		return nil, badRequest("", "", "The sandbox's Checkout does not have trial_end, billing_cycle_anchor or manual capture. It has trial_period_days.")
	}
	items, err := s.lineItems(p)
	if err != nil {
		return nil, err
	}
	spec := Checkout{
		Customer: p.get("customer"), Email: p.get("customer_email"), ClientReferenceID: p.get("client_reference_id"), Items: items,
		Metadata: p.dictionary("metadata"), SubscriptionMetadata: p.dictionary("subscription_data[metadata]"),
		IntentMetadata: p.dictionary("payment_intent_data[metadata]"), TrialDays: int(trialDays), BillingMode: BillingMode(p.get(billingMode)),
		MakeInvoice: p.get("invoice_creation[enabled]") == "true", InvoiceMetadata: p.dictionary("invoice_creation[invoice_data][metadata]"),
	}
	if trialDays > 0 && p.get("payment_method_collection") == "if_required" {
		spec.Card = NoCard
	}
	cs := s.openSession(spec)
	cs.successURL, cs.cancelURL, cs.makesCustomer = p.get("success_url"), p.get("cancel_url"), p.get("customer_creation") == "always"
	return cs, nil
}

// lineItems reads a new session's items, and checks them against its mode.
func (s *Stripe) lineItems(p params) (items []Item, err *apiError) {
	recurs := false
	for i := 0; ; i++ {
		name := fmt.Sprintf("line_items[%d]", i)
		if p.dictionary(name) == nil {
			break
		}
		if i == maxLineItems {
			return nil, badRequest("", "line_items", "You may pass at most %d line items.", maxLineItems)
		}
		bought, err := s.lineItemPrice(p, name)
		if err != nil {
			return nil, err
		}
		quantity, err := p.integer(name+"[quantity]", 1, maxQuantity)
		if !bought.metered {
			err = cmp.Or(p.require(name+"[quantity]"), err)
		}
		if err != nil {
			return nil, err
		}
		items, recurs = append(items, Item{bought.id, quantity}), recurs || bought.interval != ""
	}
	switch mode := p.get("mode"); {
	case len(items) == 0:
		return nil, missing("line_items")
	case mode == modePayment && recurs:
		return nil, badRequest("", "mode", "A recurring price needs the mode subscription. In the mode payment, pass only one-time prices.")
	case mode == modeSubscription && !recurs:
		return nil, badRequest("", "mode", "The mode subscription needs at least one recurring price.")
	}
	return items, nil
}

func (s *Stripe) lineItemPrice(p params, name string) (*price, *apiError) {
	data := name + "[price_data]"
	if p.dictionary(data) == nil {
		id := p.get(name + "[price]")
		if found, ok := s.objects[id].(*price); ok {
			return found, nil
		}
		return nil, cmp.Or(p.require(name+"[price]"), badRequest("resource_missing", name+"[price]",
			"No such price: '%s'. The sandbox has the prices that the catalogue matches; declare others with paidup sandbox price.", id))
	}
	interval := data + "[recurring][interval]"
	amount, err := p.integer(data+"[unit_amount]", 0, maxAmount)
	err = cmp.Or(p.require(data+"[unit_amount]"), err, p.oneOf(interval, string(Month), string(Year)), p.oneOf(data+"[recurring][interval_count]", "1"))
	if err != nil {
		return nil, err
	}
	return s.addPrice(Price{
		Product: p.get(data + "[product]"), ProductName: p.get(data + "[product_data][name]"),
		Amount: amount, Interval: Interval(p.get(interval)), Inline: true,
	}), nil
}

// portal is a billing portal session.
type portal struct {
	header
	customer  *customer
	returnURL string
}

// PortalState is a copy of a billing portal session.
type PortalState struct{ ID, Customer, ReturnURL string }

// PortalState returns a copy of a billing portal session.
func (s *Stripe) PortalState(id string) PortalState {
	s.lock()
	defer s.mu.Unlock()
	session := must[*portal](s, "portal session", id)
	return PortalState{id, session.customer.id, session.returnURL}
}

func (s *Stripe) createPortal(p params) (object, *apiError) {
	err := cmp.Or(p.supported("customer", "return_url", "configuration", "flow_data", "locale"), p.require("customer"), s.knownCustomer(p), p.webURL("return_url"))
	if err != nil {
		return nil, err
	}
	session := &portal{customer: s.liveCustomer(p.get("customer")), returnURL: p.get("return_url")}
	s.register(session, s.nextID("bps"))
	return session, nil
}

func (p *portal) wire(s *Stripe, _ expansion) any {
	return struct {
		ID        string  `json:"id"`
		Object    kind    `json:"object"`
		Created   int64   `json:"created"`
		Customer  string  `json:"customer"`
		Livemode  bool    `json:"livemode"`
		ReturnURL *string `json:"return_url"`
		URL       string  `json:"url"`
	}{p.id, kindPortal, p.created, p.customer.id, s.config.Live, orNull(p.returnURL), s.pageURL("billing", PortalPath+p.id)}
}
