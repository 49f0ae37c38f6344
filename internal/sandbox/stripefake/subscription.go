package stripefake

import (
	"cmp"
	"time"
)

// Statuses of a subscription.
const (
	subActive     = "active"
	subCanceled   = "canceled"
	subExpired    = "incomplete_expired"
	subIncomplete = "incomplete"
	subPastDue    = "past_due"
	subPaused     = "paused"
	subTrialing   = "trialing"
	subUnpaid     = "unpaid"
)

// BillingMode is how a subscription is prorated and invoiced. This API version does not show it.
type BillingMode string

// The billing modes.
const (
	Flexible BillingMode = "flexible"
	Classic  BillingMode = "classic"
)

func (m BillingMode) checkIntervals(items []pricedItem) {
	for _, it := range items {
		if m == Classic && it.price.interval != items[0].price.interval {
			misuse("prices %s and %s have different intervals, which needs flexible billing mode", items[0].price.id, it.price.id)
		}
	}
}

// modeOr returns the account's mode if mode is empty.
func (s *Stripe) modeOr(mode BillingMode) BillingMode {
	return cmp.Or(mode, s.config.BillingMode, Flexible)
}

func checkCoupon(percentOff int64) {
	if percentOff < 0 || percentOff > wholePrice {
		misuse("a coupon cannot take off %d%%", percentOff)
	}
}

// SetCoupon takes a percentage off a subscription's later invoices, or with 0 stops doing so.
// A proration gets no discount: its amount is worked out from the discounted price.
func (s *Stripe) SetCoupon(id string, percentOff int64) {
	s.lock()
	defer s.mu.Unlock()
	checkCoupon(percentOff)
	sub := s.liveSubscription(id)
	s.updateSubscription(sub, func() { sub.percentOff = percentOff })
}

// Bought holds the ids of what a purchase made. Those it did not make are empty.
type Bought struct {
	Session, Subscription, Customer, Invoice, PaymentIntent, Charge string
}

type subscription struct {
	header
	customer     *customer
	session      *session
	metadata     metadata
	description  string
	withoutCard  string // what becomes of a trial that ends so
	status       string
	daysUntilDue int
	testClock    *testClock
	mode         BillingMode
	method       *paymentMethod
	payments     Outcome // how the engine's go
	setup        *setupIntent
	plan
	started    int64
	percentOff int64

	cancelAt, canceledAt, endedAt int64
	cancelAtPeriodEnd             bool
	cancelReason                  CancelReason
	comment, feedback             string // the customer's, on canceling

	pauseBehavior string
	pending       *pendingUpdate
	unbilled      []*line // prorations and invoice items that wait for the next invoice
	invoices      index[*invoice]
	latestInvoice *invoice

	announced bool // whether its created event has been emitted
	changes   int
}

// plan is what a subscription bills for, and when.
type plan struct {
	items                []item
	anchor               int64
	trialStart, trialEnd int64 // of the latest trial
}

type item struct {
	id      string
	created int64
	pricedItem
	metadata metadata
	period   period
	billedBy debit // the latest, which a credit would take back
}

// period runs from the latest start among the items to the earliest end.
func (p plan) period() period {
	shared := p.items[0].period
	for _, it := range p.items[1:] {
		shared = period{max(shared.start, it.period.start), min(shared.end, it.period.end)}
	}
	return shared
}

func (sub *subscription) ended() bool { return sub.status == subCanceled || sub.status == subExpired }

func (sub *subscription) bought() Bought {
	b := Bought{Customer: sub.customer.id}
	if sub.latestInvoice != nil {
		b = sub.latestInvoice.bought()
	}
	b.Session, b.Subscription = idOf(sub.session), sub.id
	return b
}

// Renew starts the next period at the old one's end, whatever the clock says,
// and returns its invoice: a draft, unless collection is paused with another
// behaviour. Only the items whose period has ended are billed. A trial ends.
// The subscription must not be due to end instead.
func (s *Stripe) Renew(id string) (invoice string) {
	s.lock()
	defer s.mu.Unlock()
	return s.renew(s.liveSubscription(id)).id
}

func (s *Stripe) renew(sub *subscription) *invoice {
	past, wasTrial := sub.period(), sub.status == subTrialing
	if sub.cancelAt != 0 && sub.cancelAt <= past.end {
		misuse("subscription %s is scheduled to end at %s and cannot renew", sub.id, timeOf(sub.cancelAt).Format(time.RFC3339))
	}
	s.discardPending(sub)
	s.updateSubscription(sub, func() {
		lines := sub.takeUnbilled()
		for i := range sub.items {
			it := &sub.items[i]
			if it.period.end > past.end {
				continue
			}
			arrears := it.price.metered
			if arrears {
				lines = append(lines, it.periodLines(wasTrial)...)
			}
			it.period = it.price.interval.periodFrom(it.period.end, sub.anchor)
			if !arrears {
				lines = append(lines, it.billInAdvance(false)...)
			}
		}
		if wasTrial {
			s.moveSubscription(sub, subActive)
		}
		s.draftFor(sub, reasonCycle, past, lines)
	})
	inv := sub.latestInvoice
	inv.autoAdvance = sub.pauseBehavior == "" && sub.status != subUnpaid
	s.emit("invoice.created", inv)
	switch sub.pauseBehavior {
	case pauseVoid:
		s.waive(inv, invoiceVoid)
	case pauseWriteOff:
		s.waive(inv, invoiceUncollectible)
	}
	return inv
}

func (sub *subscription) takeUnbilled() []*line {
	lines := sub.unbilled
	sub.unbilled = nil
	return lines
}

// SetStatus gives a subscription that has not ended any status, even one that
// Stripe does not have. "incomplete_expired" also voids an open latest invoice,
// and "canceled" gives no reason.
func (s *Stripe) SetStatus(id, status string) {
	s.lock()
	defer s.mu.Unlock()
	s.changeStatus(s.liveSubscription(id), status)
}

func (s *Stripe) changeStatus(sub *subscription, status string) {
	was := sub.status
	if status == subCanceled {
		s.cancelNow(sub, Cancellation{Reason: NoReason})
		return
	}
	s.setStatus(sub, status)
	switch inv := sub.latestInvoice; {
	case status == was:
	case status == subExpired:
		if inv != nil && inv.status == invoiceOpen && !inv.processing() {
			s.waive(inv, invoiceVoid)
		}
	case status == subPaused:
		s.emit("customer.subscription.paused", sub)
	case was == subPaused:
		s.emit("customer.subscription.resumed", sub)
	}
}

// PeriodEnd returns a subscription's current_period_end.
func (s *Stripe) PeriodEnd(id string) time.Time {
	s.lock()
	defer s.mu.Unlock()
	return timeOf(must[*subscription](s, "subscription", id).period().end)
}

func (s *Stripe) liveSubscription(id string) *subscription {
	sub := must[*subscription](s, "subscription", id)
	if sub.ended() {
		misuse("subscription %s is %s", id, sub.status)
	}
	return sub
}

func (s *Stripe) updateSubscription(sub *subscription, change func()) {
	if sub.announced {
		s.update("customer.subscription.updated", sub, change)
	} else {
		change()
	}
}

func (s *Stripe) setStatus(sub *subscription, status string) {
	if sub.status == status {
		return
	}
	s.updateSubscription(sub, func() {
		s.moveSubscription(sub, status)
		if status == subExpired {
			sub.endedAt = s.now
		}
	})
}

// moveSubscription sets the status and emits nothing.
func (s *Stripe) moveSubscription(sub *subscription, status string) {
	if sub.testClock == nil {
		s.subscriptions.remove(sub.status, sub)
		s.subscriptions.add(status, sub)
	}
	sub.status = status
}
