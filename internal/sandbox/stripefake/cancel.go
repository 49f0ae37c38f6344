package stripefake

import (
	"cmp"
	"container/heap"
	"slices"
	"time"
)

// CancelReason is a subscription's cancellation_details.reason.
type CancelReason string

// The reasons for a cancellation.
const (
	Requested       CancelReason = "cancellation_requested"
	PaymentFailed   CancelReason = "payment_failed"
	PaymentDisputed CancelReason = "payment_disputed"
	NoReason        CancelReason = "none" // shown as null
)

// Cancellation describes how a subscription ends now. Without Prorate or InvoiceNow,
// the prorations that were waiting for the next invoice are dropped.
type Cancellation struct {
	Reason CancelReason // Requested if empty
	// Prorate credits the unused time. The credit waits for InvoiceNow or InvoicePending.
	Prorate bool
	// InvoiceNow makes a last invoice of all that waits. A negative total goes to the customer's balance.
	InvoiceNow bool
	Payment    Outcome // of that invoice
}

// Cancel ends a subscription now, as requested. Its open invoices stay open, and can still be paid.
func (s *Stripe) Cancel(id string) { s.CancelWith(id, Cancellation{}) }

// CancelWith is Cancel with a choice of how. It returns the invoice that this makes, or "".
func (s *Stripe) CancelWith(id string, c Cancellation) (invoice string) {
	s.lock()
	defer s.mu.Unlock()
	c.Payment.checkForInvoice()
	return idOf(s.cancelNow(s.liveSubscription(id), c))
}

// CancelAtPeriodEnd sets cancel_at_period_end, and cancel_at to the period's end.
func (s *Stripe) CancelAtPeriodEnd(id string) {
	s.lock()
	defer s.mu.Unlock()
	sub := s.liveSubscription(id)
	s.updateSubscription(sub, func() { s.requestEnd(sub, sub.period().end, true) })
}

// CancelAt sets cancel_at and leaves cancel_at_period_end false, as the
// customer portal does for a flexible-mode subscription.
func (s *Stripe) CancelAt(id string, at time.Time) {
	s.lock()
	defer s.mu.Unlock()
	sub := s.liveSubscription(id)
	if at.Unix() <= 0 {
		misuse("CancelAt needs a time for subscription %s", id)
	}
	s.updateSubscription(sub, func() { s.requestEnd(sub, at.Unix(), false) })
}

func (s *Stripe) requestEnd(sub *subscription, at int64, atPeriodEnd bool) {
	sub.canceledAt, sub.cancelAtPeriodEnd, sub.cancelReason = s.now, atPeriodEnd, Requested
	s.scheduleEnd(sub, at)
}

// Uncancel removes a scheduled end.
func (s *Stripe) Uncancel(id string) {
	s.lock()
	defer s.mu.Unlock()
	sub := s.liveSubscription(id)
	s.updateSubscription(sub, sub.uncancel)
}

func (sub *subscription) uncancel() {
	sub.cancelAt, sub.canceledAt, sub.cancelAtPeriodEnd, sub.cancelReason = 0, 0, false, ""
}

func (s *Stripe) cancelNow(sub *subscription, c Cancellation) *invoice {
	sub.cancelAt, sub.canceledAt, sub.cancelAtPeriodEnd, sub.cancelReason = 0, s.now, false, cmp.Or(c.Reason, Requested)
	switch {
	case c.Prorate && sub.status != subTrialing:
		for _, it := range sub.items {
			sub.unbilled = append(sub.unbilled, sub.closeItem(it, max(s.now, sub.period().start))...)
		}
	case !c.Prorate && !c.InvoiceNow:
		sub.unbilled = slices.DeleteFunc(sub.unbilled, func(l *line) bool { return l.proration })
	}
	if !c.InvoiceNow {
		return s.end(sub, "")
	}
	last := s.end(sub, reasonUpdate)
	if last != nil {
		s.attempt(last, c.Payment)
	}
	return last
}

// endOnSchedule ends a subscription whose cancel_at has come. What was waiting
// for its next invoice goes on a last one, which is a draft as a renewal's is.
func (s *Stripe) endOnSchedule(sub *subscription) { s.end(sub, reasonCycle) }

// end cancels a subscription. Given a billing reason, it returns a draft of what was still unbilled, if anything was.
func (s *Stripe) end(sub *subscription, reason string) (last *invoice) {
	s.moveSubscription(sub, subCanceled)
	sub.endedAt = s.now
	s.discardPending(sub)
	for _, inv := range sub.invoices.all() {
		if inv.autoAdvance {
			s.update("invoice.updated", inv, func() { inv.autoAdvance = false })
		}
	}
	if reason != "" && len(sub.unbilled) > 0 {
		last = s.draftFor(sub, reason, period{min(sub.period().start, s.now), s.now}, sub.takeUnbilled())
		s.emit("invoice.created", last)
	}
	s.emit("customer.subscription.deleted", sub)
	return last
}

func (s *Stripe) scheduleEnd(sub *subscription, at int64) {
	sub.cancelAt = at
	heap.Push(&s.endings, task{position{at, sub.sequence}, sub})
}

// endScheduled moves s.now to now. On the way it ends each subscription that
// is due, at its own time or, if that had passed already, when it was asked for.
func (s *Stripe) endScheduled(now int64) {
	for len(s.endings) > 0 && s.endings[0].due.created <= now {
		next, _ := heap.Pop(&s.endings).(task)
		if sub, _ := next.subject.(*subscription); !sub.ended() && sub.cancelAt == next.due.created {
			s.now = min(now, max(sub.cancelAt, sub.canceledAt))
			s.endOnSchedule(sub)
		}
	}
	s.now = now
}
