package stripefake

import (
	"container/heap"
	"time"
)

// Cancel ends a subscription now. Its open invoices stay open.
func (s *Stripe) Cancel(id string) {
	s.lock()
	defer s.mu.Unlock()
	s.cancelNow(s.liveSubscription(id))
}

// CancelAtPeriodEnd sets cancel_at_period_end, and cancel_at to the period's end.
func (s *Stripe) CancelAtPeriodEnd(id string) {
	s.lock()
	defer s.mu.Unlock()
	sub := s.liveSubscription(id)
	s.updateSubscription(sub, func() {
		sub.canceledAt, sub.cancelAtPeriodEnd = s.now, true
		s.scheduleEnd(sub, sub.period().end)
	})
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
	s.updateSubscription(sub, func() {
		sub.canceledAt, sub.cancelAtPeriodEnd = s.now, false
		s.scheduleEnd(sub, at.Unix())
	})
}

// Uncancel removes a scheduled end.
func (s *Stripe) Uncancel(id string) {
	s.lock()
	defer s.mu.Unlock()
	sub := s.liveSubscription(id)
	s.updateSubscription(sub, func() { sub.cancelAt, sub.canceledAt, sub.cancelAtPeriodEnd = 0, 0, false })
}

func (s *Stripe) cancelNow(sub *subscription) {
	sub.cancelAt, sub.canceledAt, sub.cancelAtPeriodEnd = 0, s.now, false
	s.end(sub)
}

func (s *Stripe) end(sub *subscription) {
	s.moveSubscription(sub, subCanceled)
	sub.endedAt = s.now
	s.discardPending(sub)
	for _, inv := range sub.invoices.all() {
		if inv.autoAdvance {
			s.update("invoice.updated", inv, func() { inv.autoAdvance = false })
		}
	}
	s.emit("customer.subscription.deleted", sub)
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
			s.end(sub)
		}
	}
	s.now = now
}
