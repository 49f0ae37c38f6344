package stripefake

import (
	"cmp"
	"slices"
	"time"
)

const missingCard = "trial_settings[end_behavior][missing_payment_method]"

// The values of payment_behavior.
const (
	allowIncomplete     = "allow_incomplete"
	defaultIncomplete   = "default_incomplete"
	errorIfIncomplete   = "error_if_incomplete"
	pendingIfIncomplete = "pending_if_incomplete"
)

// subscriptionParams can be given when a subscription is made or updated. From automatic_tax on they change nothing.
var subscriptionParams = slices.Concat(itemParams("items"), []string{
	"items[][metadata]", "metadata", "description", "proration_behavior", "payment_behavior", "billing_cycle_anchor", "trial_end",
	missingCard, "cancel_at", "cancel_at_period_end", "default_payment_method", "automatic_tax", "off_session", "payment_settings",
})

func (p params) proration() Proration {
	return Prorations[p.oneOf("proration_behavior", "create_prorations", "always_invoice", "none")]
}

// future returns a time that is absent, or at most as far ahead as a trial can end.
func (s *Stripe) future(p params, name string) time.Time {
	return timeOf(p.integer(name, s.now+1, s.now+maxTrialDays*day))
}

// trialTerms reads how a new subscription begins, from inside a parameter or from the top.
func (s *Stripe) trialTerms(p params, outer string) Subscription {
	at := func(name string) string { return nested(outer, name) }
	spec := Subscription{
		Metadata: p.merged(at("metadata"), nil), description: p.get(at("description")),
		TrialDays:   int(p.integer(at("trial_period_days"), 0, maxTrialDays)),
		BillingMode: BillingMode(p.oneOf(at("billing_mode[type]"), string(Flexible), string(Classic))),
		withoutCard: p.oneOf(at(missingCard), billAnyway, cancelWithoutCard, pauseWithoutCard),
	}
	if p.get(at("trial_end")) != "now" {
		spec.TrialEnd = s.future(p, at("trial_end"))
	}
	if p.has(at("trial_end")) && p.has(at("trial_period_days")) {
		refuse(badRequest("parameters_exclusive", at("trial_end"), "You may only specify one of these parameters: trial_end, trial_period_days."))
	}
	return spec
}

// wishFor returns an item as an element of items leaves it. For a new item, old is zero.
func (s *Stripe) wishFor(p params, name string, old wish) wish {
	if old.price == nil || len(p.under(name+"[price_data]")) > 0 || !p.allows(name+"[price]", old.price.id) {
		old.pricedItem = pricedItem{s.itemPrice(p, name), 1} // A new price does not keep the quantity.
	}
	switch {
	case !old.price.recurs():
		refuse(badRequest("", name+"[price]", "The price %s is a one-time price. This field only accepts recurring prices.", old.price.id))
	case old.price.metered && p.has(name+"[quantity]"):
		refuse(badRequest("", name+"[quantity]", "A metered price takes no quantity."))
	case old.price.metered:
		old.quantity = 0
	case p.has(name + "[quantity]"):
		old.quantity = p.integer(name+"[quantity]", 0, maxQuantity)
	}
	old.metadata = p.merged(name+"[metadata]", old.metadata)
	return old
}

// wishes returns the items that a subscription is to have. Those that the parameters do not name stay.
func (s *Stripe) wishes(p params, current []item) []wish {
	wanted := convert(current, func(it item) wish { return wish{it.id, it.pricedItem, it.metadata} })
	for _, name := range p.elements("items") {
		id := p.get(name + "[id]")
		switch i := slices.IndexFunc(wanted, func(w wish) bool { return w.keeps == id }); {
		case id == "":
			wanted = append(wanted, s.wishFor(p, name, wish{}))
		case i < 0:
			refuse(badRequest("resource_missing", name+"[id]", "The subscription has no item '%s'.", id))
		case p.flag(name+"[deleted]", false):
			wanted = slices.Delete(wanted, i, i+1)
		default:
			wanted[i] = s.wishFor(p, name, wanted[i])
		}
	}
	if len(wanted) == 0 {
		refuse(badRequest("parameter_missing", "items", "A subscription must have at least one item."))
	}
	for i, w := range wanted {
		if slices.ContainsFunc(wanted[:i], func(other wish) bool { return other.price == w.price }) {
			refuse(badRequest("", "items", "The price %s is on the subscription twice. To change an item, give its id.", w.price.id))
		}
	}
	return wanted
}

// ending returns what applies the parameters that schedule a subscription's end or take that back.
func (s *Stripe) ending(p params) func(*subscription) {
	atPeriodEnd, at := p.flag("cancel_at_period_end", false), time.Time{}
	if when := p.get("cancel_at"); when != "" && when != "min_period_end" {
		at = s.future(p, "cancel_at")
	}
	return func(sub *subscription) {
		switch {
		case atPeriodEnd || p.get("cancel_at") == "min_period_end":
			s.requestEnd(sub, sub.period().end, atPeriodEnd)
		case !at.IsZero():
			s.requestEnd(sub, at.Unix(), false)
		case p.has("cancel_at") || p.has("cancel_at_period_end") && sub.cancelAtPeriodEnd:
			sub.uncancel()
		}
	}
}

func (s *Stripe) createSubscription(p params) *subscription {
	p.only(append([]string{"customer", "trial_period_days", "backdate_start_date", "billing_mode[type]", "collection_method", "days_until_due"}, subscriptionParams...)...)
	c, spec, wanted, end := required[*customer](s, p, "customer"), s.trialTerms(p, ""), s.wishes(p, nil), s.ending(p)
	spec.Anchor, spec.Proration, spec.Backdate = s.future(p, "billing_cycle_anchor"), p.proration(), timeOf(p.integer("backdate_start_date", 1, s.now))
	if p.oneOf("collection_method", collectionMethod(false), collectionMethod(true)) == collectionMethod(true) {
		p.require("days_until_due")
		spec.DaysUntilDue = int(p.integer("days_until_due", 1, maxTrialDays))
	}
	if !spec.Backdate.IsZero() && (spec.Anchor.IsZero() || spec.Proration != NoProration) || !spec.Anchor.IsZero() && spec.trialEnd(s.now) != 0 {
		refuse(badRequest("", "", "The sandbox has billing_cycle_anchor only with no trial, and backdate_start_date only with an anchor and proration_behavior=none."))
	}
	method := s.card(p, "default_payment_method", c)
	payments := cmp.Or(method, c.method).outcome()
	spec.Card, spec.Payment, spec.Items = NoCard, payments, convert(wanted, wish.public)
	switch behavior := p.oneOf("payment_behavior", allowIncomplete, defaultIncomplete, errorIfIncomplete); {
	case behavior == defaultIncomplete:
		spec.Payment = Awaited
	case behavior == errorIfIncomplete && payments == Declines && spec.trialEnd(s.now) == 0:
		refuse(errDeclined)
	}
	recurring, _ := s.checkTerms(spec)
	sub := s.startSubscription(c, spec, recurring, nil)
	sub.method, sub.payments = s.saveMethod(method), payments
	for i, w := range wanted {
		sub.items[i].metadata = w.metadata
	}
	end(sub)
	s.launch(sub, spec.Payment)
	return sub
}

// feedback returns what applies cancellation_details.
func (p params) feedback() func(*subscription) {
	const comment, feedback = "cancellation_details[comment]", "cancellation_details[feedback]"
	p.oneOf(feedback, "", "customer_service", "low_quality", "missing_features", "other", "switched_service", "too_complex", "too_expensive", "unused")
	return func(sub *subscription) {
		sub.comment, sub.feedback = p.text(comment, sub.comment), p.text(feedback, sub.feedback)
	}
}

func (s *Stripe) amendSubscription(sub *subscription, p params) {
	const pause = "pause_collection[behavior]"
	if sub.ended() {
		refuse(badRequest("", "", "The subscription %s is %s, and cannot be updated.", sub.id, sub.status))
	}
	if p.get("pause_collection") == "" && p.has("pause_collection") {
		p[pause] = p["pause_collection"]
		delete(p, "pause_collection")
	}
	p.only(append([]string{"items[][id]", "items[][deleted]", "cancellation_details", pause}, subscriptionParams...)...)
	wanted, end, feedback, notes := s.wishes(p, sub.items), s.ending(p), p.feedback(), p.merged("metadata", sub.metadata)
	method, payments := sub.method, sub.payments
	if p.has("default_payment_method") {
		method = s.card(p, "default_payment_method", sub.customer)
		payments = cmp.Or(method, sub.customer.method).outcome()
	}
	p.oneOf(pause, "", pauseDraft, pauseVoid, pauseWriteOff)
	p.oneOf(missingCard, billAnyway, cancelWithoutCard, pauseWithoutCard)
	c, replans := s.changeOf(p, sub, payments), len(p.under("items")) > 0
	c.also = func() {
		sub.metadata, sub.description, sub.method, sub.payments = notes, p.text("description", sub.description), s.saveMethod(method), payments
		sub.pauseBehavior, sub.withoutCard = p.text(pause, sub.pauseBehavior), p.text(missingCard, sub.withoutCard)
		end(sub)
		feedback(sub)
	}
	switch {
	case !replans && !c.restarts():
		s.updateSubscription(sub, c.also)
	case sub.status == subIncomplete:
		refuse(badRequest("", "", "The subscription %s is incomplete, so its items and dates cannot change until its first invoice is paid.", sub.id))
	default:
		s.change(sub, wanted, c)
	}
}

// changeOf reads how an update is to be billed.
func (s *Stripe) changeOf(p params, sub *subscription, payments Outcome) Change {
	trial := sub.status == subTrialing
	c := Change{
		Proration: p.proration(), Payment: payments,
		ResetAnchor: p.limitedTo("billing_cycle_anchor", "now", "unchanged") == "now", EndTrial: trial && p.get("trial_end") == "now",
	}
	if p.get("trial_end") != "now" && (!trial || p.get("trial_end") != decimal(sub.trialEnd)) {
		c.TrialEnd = s.future(p, "trial_end")
	}
	if c.ResetAnchor && (trial && !c.EndTrial || !c.TrialEnd.IsZero()) {
		refuse(badRequest("", "billing_cycle_anchor", "A trial cannot end after the billing_cycle_anchor. Consider ending it with trial_end=now."))
	}
	switch p.oneOf("payment_behavior", allowIncomplete, defaultIncomplete, errorIfIncomplete, pendingIfIncomplete) {
	case defaultIncomplete:
		c.Payment = Awaited
	case pendingIfIncomplete:
		c.IfPaid = true
	case errorIfIncomplete:
		c.mustPay = true
	}
	if sub.daysUntilDue > 0 {
		c.Payment = Awaited
	}
	return c
}

func (s *Stripe) cancelSubscription(sub *subscription, p params) {
	p.only("prorate", "invoice_now", "cancellation_details")
	if sub.ended() {
		refuse(noSuch(kindSubscription, sub.id))
	}
	c := Cancellation{Prorate: p.flag("prorate", false), InvoiceNow: p.flag("invoice_now", false), Payment: sub.payments}
	p.feedback()(sub)
	s.cancelNow(sub, c)
}
