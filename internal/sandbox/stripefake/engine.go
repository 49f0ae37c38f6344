package stripefake

import (
	"container/heap"
	"time"
)

// How long the billing engine lets things take, in seconds.
const (
	incompleteLife = 23 * 60 * 60 // Stripe's own
	sessionLife    = day          // Stripe's own
	clearingTime   = 4 * day      // about what an ACH debit takes
)

// retryDays are the days after its finalization on which a failed invoice is tried
// again. If the last try fails, its subscription is canceled.
var retryDays = [...]int64{3, 7, 14, 21}

// engine holds what Stripe will do by itself. It is empty unless Config.Billing is set.
type engine struct {
	agenda agenda
	// touched holds the objects that have changed since the agenda was brought up to date.
	touched []object
	events  []*event // oldest first
}

// SetPayments says how the engine's payments for a subscription or a Checkout
// Session go from now: Succeeds, Declines or Processing. With Declines, a debit
// that is clearing fails too.
func (s *Stripe) SetPayments(purchase string, outcome Outcome) {
	s.lock()
	defer s.mu.Unlock()
	outcome.check("a recurring payment", NeedsAction, Free, OutOfBand, Authorizes, Awaited)
	if sub, ok := s.objects[purchase].(*subscription); ok {
		sub.payments = outcome
	} else {
		must[*session](s, "subscription or Checkout Session", purchase).payment = outcome
	}
	s.touch(s.objects[purchase])
}

// NextDue returns when RunDue may next have something to do, or the zero time.
func (s *Stripe) NextDue() time.Time {
	s.lock()
	defer s.mu.Unlock()
	next, _ := s.nextTask()
	return timeOf(next.due.created)
}

// RunDue does what Stripe would have done by now: it ends trials, bills renewals,
// retries failed invoices, clears debits, expires what was abandoned and forgets old
// events. A renewal is collected after Config.DraftFor.
// To have each thing happen at its own time, move the clock to NextDue first.
func (s *Stripe) RunDue() {
	s.lock()
	defer s.mu.Unlock()
	s.runDue()
}

func (s *Stripe) runDue() {
	for next, run := s.nextTask(); run != nil && next.due.created <= s.now; next, run = s.nextTask() {
		heap.Pop(&s.engine.agenda)
		run()
	}
	for ; len(s.engine.events) > 0 && s.engine.events[0].created < s.now-eventRetention; s.engine.events = s.engine.events[1:] {
		old := s.engine.events[0]
		s.events.remove(old.eventType, old)
		s.forget(old)
		s.engine.events[0] = nil
	}
}

// changed notes that o has changed.
func (s *Stripe) changed(o object) {
	countChange(o)
	s.touch(o)
	if s.config.Billing {
		s.engine.touched = append(s.engine.touched, o)
	}
}

// nextTask returns the head of the agenda and its work, or a nil function.
func (s *Stripe) nextTask() (task, func()) {
	e := &s.engine
	for _, o := range e.touched {
		if at, run := s.pendingWork(o); run != nil {
			heap.Push(&e.agenda, task{position{at, o.head().sequence}, o})
		}
	}
	e.touched = nil
	for len(e.agenda) > 0 {
		next := e.agenda[0]
		if at, run := s.pendingWork(next.subject); run != nil && at == next.due.created {
			return next, run
		}
		heap.Pop(&e.agenda)
	}
	return task{}, nil
}

// pendingWork returns what Stripe will next do to o if nobody touches it, and when.
func (s *Stripe) pendingWork(o object) (at int64, run func()) {
	switch o := o.(type) {
	case *subscription:
		return s.subscriptionWork(o)
	case *invoice:
		return s.invoiceWork(o)
	case *intent:
		if o.status == intentProcessing {
			return o.latestCharge.created + clearingTime, func() { s.settleDebit(o, o.payments() != Declines) }
		}
	case *refund:
		if o.status == refundPending {
			return o.created + clearingTime, func() { s.setRefundStatus(o, refundSucceeded) }
		}
	case *session:
		if o.status == sessionOpen {
			return o.created + sessionLife, func() { s.expire(o) }
		}
	}
	return 0, nil
}

func (s *Stripe) subscriptionWork(sub *subscription) (at int64, run func()) {
	switch end := sub.period().end; {
	case sub.ended():
		return 0, nil
	case sub.status == subIncomplete:
		return sub.created + incompleteLife, func() { s.changeStatus(sub, subExpired) }
	case sub.cancelAt != 0 && (sub.cancelAt <= end || sub.status == subPaused):
		return sub.cancelAt, func() { s.endOnSchedule(sub) }
	case sub.status == subPaused:
		return 0, nil
	case sub.status == subTrialing && !sub.hasCard() && sub.withoutCard == cancelWithoutCard:
		return end, func() { s.cancelNow(sub, Cancellation{Reason: NoReason}) }
	case sub.status == subTrialing && !sub.hasCard() && sub.withoutCard == pauseWithoutCard:
		return end, func() { s.changeStatus(sub, subPaused) }
	default:
		return end, func() { s.renew(sub) }
	}
}

func (s *Stripe) invoiceWork(inv *invoice) (at int64, run func()) {
	sub := inv.subscription
	switch {
	case sub == nil, !inv.autoAdvance, inv.stuck, inv.processing(), inv.reason == reasonCreate && inv.dueDate == 0:
		return 0, nil
	case inv.status == invoiceDraft:
		return inv.created + int64(s.config.DraftFor/time.Second), func() { s.collectFirst(inv, sub.payments) }
	case inv.holdsUpdate():
		return sub.pendingExpiry(), func() { s.waive(inv, invoiceVoid) }
	case inv.dueDate != 0 && sub.status == subActive && inv.decidesStatus():
		return inv.dueDate, func() { s.setStatus(sub, subPastDue) }
	case inv.dueDate != 0:
		return 0, nil
	case inv.nextRetry() != 0:
		return inv.nextRetry(), func() {
			inv.retries++
			s.attempt(inv, sub.payments)
			s.changed(inv)
		}
	case sub.status == subPastDue:
		return inv.finalizedAt + retryDays[len(retryDays)-1]*day, func() { s.cancelNow(sub, Cancellation{Reason: PaymentFailed}) }
	}
	return 0, nil
}

// nextRetry returns when the engine will try an open invoice again, or 0.
func (inv *invoice) nextRetry() int64 {
	retried := inv.status == invoiceOpen && inv.autoAdvance && inv.subscription != nil && inv.reason != reasonCreate && inv.dueDate == 0 && !inv.conditional
	if !retried || inv.retries >= len(retryDays) {
		return 0
	}
	return inv.finalizedAt + retryDays[inv.retries]*day
}

// payments is what SetPayments said of the purchase that the PaymentIntent pays for.
func (pi *intent) payments() Outcome {
	switch {
	case pi.order != nil:
		return pi.order.payment
	case pi.invoice != nil && pi.invoice.subscription != nil:
		return pi.invoice.subscription.payments
	}
	return Succeeds
}

// task is an entry in an agenda. It is stale once its subject is no longer due at that time.
type task struct {
	due     position
	subject object
}

// agenda is a heap with the earliest task first.
type agenda []task

func (a *agenda) Len() int           { return len(*a) }
func (a *agenda) Less(i, j int) bool { return (*a)[i].due.compare((*a)[j].due) < 0 }
func (a *agenda) Swap(i, j int)      { (*a)[i], (*a)[j] = (*a)[j], (*a)[i] }
func (a *agenda) Push(x any)         { *a = append(*a, x.(task)) }

func (a *agenda) Pop() any {
	last := (*a)[len(*a)-1]
	*a = (*a)[:len(*a)-1]
	return last
}
