package stripefake

import (
	"maps"
	"time"
)

// Subscription describes a subscription made through the API.
type Subscription struct {
	Customer  string // a new customer if empty
	Items     []Item
	Metadata  map[string]string
	TrialDays int
	TrialEnd  time.Time // in place of TrialDays
	Payment   Outcome
	// DaysUntilDue, if positive, selects send_invoice. The subscription is then
	// active at once, and when Payment is the zero value its invoice stays open.
	DaysUntilDue int
	// TestClock omits the subscription and its invoices from unfiltered lists.
	TestClock   bool
	BillingMode BillingMode // the account's if empty
	Card        Card
	// PercentOff is a coupon that lasts until SetCoupon.
	PercentOff int64
	// Anchor, if set, is a billing_cycle_anchor at most one interval ahead. The time until
	// then is prorated or, with NoProration, has no invoice at all, as in a migration.
	Anchor    time.Time
	Proration Proration
	// Backdate is an earlier start_date for a migration: it needs Anchor and NoProration.
	Backdate time.Time

	description, withoutCard string
}

// trialEnd returns when the trial of a subscription that is made now ends, or 0.
func (spec Subscription) trialEnd(now int64) int64 {
	switch {
	case spec.TrialDays > 0:
		return now + int64(spec.TrialDays)*day
	case spec.TrialEnd.Unix() > now:
		return spec.TrialEnd.Unix()
	}
	return 0
}

func (spec Subscription) check(now int64, recurring []pricedItem) {
	checkCoupon(spec.PercentOff)
	if !spec.Backdate.IsZero() && (spec.Backdate.Unix() > now || spec.Anchor.IsZero() || spec.Proration != NoProration) {
		misuse("Backdate must be in the past, and needs Anchor and NoProration")
	}
	if spec.Anchor.IsZero() {
		return
	}
	for _, it := range recurring {
		if at := spec.Anchor.Unix(); spec.trialEnd(now) != 0 || at <= now || at > it.price.interval.periodFrom(now, now).end {
			misuse("an anchor must be in the future, at most one interval ahead, and with no trial")
		}
	}
}

// Subscribe makes a subscription with no Checkout. Declines and NeedsAction
// leave it incomplete; Processing leaves it active. In flexible mode, one with
// only metered prices and no trial has no first invoice.
func (s *Stripe) Subscribe(spec Subscription) Bought {
	s.lock()
	defer s.mu.Unlock()
	recurring, oneTime := s.checkTerms(spec)
	c := s.optionalCustomer(spec.Customer)
	if c == nil {
		c = s.addCustomer(Customer{})
	}
	sub := s.startSubscription(c, spec, recurring, oneTime)
	s.launch(sub, spec.Payment)
	return sub.bought()
}

// checkTerms refuses a subscription that cannot be made, and returns its items by kind.
func (s *Stripe) checkTerms(spec Subscription) (recurring, oneTime []pricedItem) {
	spec.Payment.checkForInvoice()
	if recurring, oneTime = s.resolve(spec.Items); len(recurring) == 0 {
		misuse("a subscription needs a recurring price")
	}
	s.modeOr(spec.BillingMode).checkIntervals(recurring)
	spec.check(s.now, recurring)
	return recurring, oneTime
}

// launch collects a new subscription's first invoice, and announces both.
func (s *Stripe) launch(sub *subscription, payment Outcome) {
	if inv := sub.latestInvoice; inv != nil {
		s.emit("invoice.created", inv)
		s.collectFirst(inv, payment)
	}
	s.announce(sub)
}

// startSubscription makes a subscription and its draft first invoice, and announces neither.
func (s *Stripe) startSubscription(c *customer, spec Subscription, recurring, oneTime []pricedItem) *subscription {
	sub := &subscription{customer: c, metadata: maps.Clone(spec.Metadata), daysUntilDue: spec.DaysUntilDue, mode: s.modeOr(spec.BillingMode)}
	s.register(sub, s.nextID("sub"))
	s.placeCard(sub, spec.Card)
	c.subscriptions.add(sub)
	sub.description, sub.withoutCard, sub.testClock = spec.description, spec.withoutCard, c.testClock
	if spec.TestClock {
		sub.testClock = s.newClock()
	}
	sub.anchor, sub.started, sub.percentOff = s.now, s.now, spec.PercentOff
	if !spec.Anchor.IsZero() {
		sub.anchor = spec.Anchor.Unix()
	}
	if !spec.Backdate.IsZero() {
		sub.started = spec.Backdate.Unix()
	}
	trial := spec.trialEnd(s.now) != 0
	switch {
	case trial:
		sub.trialStart, sub.trialEnd = s.now, spec.trialEnd(s.now)
		sub.anchor = sub.trialEnd
		s.moveSubscription(sub, subTrialing)
	case spec.DaysUntilDue > 0:
		s.moveSubscription(sub, subActive)
	default:
		s.moveSubscription(sub, subIncomplete)
	}

	lines := convert(oneTime, s.oneTimeLine)
	sub.items = make([]item, len(recurring))
	for i, p := range recurring {
		it := &sub.items[i]
		*it = item{id: s.nextID("si"), created: s.now, pricedItem: p, period: period{sub.started, sub.anchor}}
		switch {
		case trial:
			lines = append(lines, sub.openItem(it, true)...)
		case sub.anchor == s.now:
			it.period = p.price.interval.periodFrom(s.now, s.now)
			lines = append(lines, sub.openItem(it, false)...)
		case spec.Proration != NoProration && !p.price.metered:
			lines = append(lines, it.billTheRest(s.now, sub.anchor, spec.Payment.coupon(sub.percentOff)))
		}
	}
	if len(lines) == 0 {
		s.moveSubscription(sub, subActive)
	} else {
		s.draftFor(sub, reasonCreate, period{s.now, s.now}, lines)
	}
	return sub
}

func (s *Stripe) announce(sub *subscription) {
	sub.announced = true
	s.emit("customer.subscription.created", sub)
}
