package entitlement

import (
	"cmp"
	"slices"
	"time"
)

// This file says what a folded subscription gives. docs/access-rules.md has its rules under "What an item gives".

func (f Fold) decide() verdict {
	v := f.byStatus()
	v.Canceling = f.CancelAt != 0 || f.Status.Ended()
	for i := range v.items {
		given := &v.items[i]
		if f.CancelAt != 0 && f.CancelAt < given.Until {
			given.Until, given.PaidUntil, v.Scheduled = f.CancelAt, min(given.PaidUntil, f.CancelAt), true
		}
		v.Until, v.PaidUntil = max(v.Until, given.Until), max(v.PaidUntil, given.PaidUntil)
	}
	v.OldPlan = v.Until != 0 && slices.ContainsFunc(f.Items, func(item SubscriptionItem) bool {
		return !slices.ContainsFunc(v.items, func(given Given) bool { return given.sameAs(item.Item) })
	})
	for _, b := range f.Bills {
		if b.State == Paid && b.Amount > 0 {
			v.LastPaid = max(v.LastPaid, b.PaidAt())
		}
	}
	if v.Awaits = f.awaited(); f.disputed() {
		v = v.with(NoticeDisputeOpen)
	}
	return v
}

func (f Fold) byStatus() verdict {
	switch f.Status {
	case Trialing:
		if f.SetupUnfinished && f.policy.UnfinishedTrial == Revoke {
			return nothing(RuleTrialUnfinished, NoticePaymentRequired)
		}
		v := nothing(RuleTrial)
		for _, item := range f.Items {
			v.items = append(v.items, give(item.Item, f.TrialEnd, f.TrialEnd.Add(f.policy.RenewalLeeway)))
		}
		return v
	case Active, PastDue:
		return f.running()
	case Unpaid:
		return f.paidTime(RuleUnpaid, f.PeriodStart).with(NoticePaymentFailed)
	case Canceled:
		return f.canceled()
	case Incomplete:
		return nothing(RuleIncomplete, NoticePaymentRequired)
	case IncompleteExpired:
		return nothing(RuleExpired)
	case Paused:
		return nothing(RulePaused)
	}
	return nothing(RuleUnknownStatus)
}

func (f Fold) canceled() verdict {
	kept := f.paidTime(RulePaidTimeKept, f.PeriodStart)
	switch {
	case len(kept.items) == 0:
		return nothing(cmp.Or(f.revokedBy(), RuleCanceled))
	case f.policy.Canceled == KeepPaidTime, f.CanceledByStripe:
		return kept
	}
	return nothing(RuleCanceled)
}

// paidTime gives the paid lines that end after a time, with no leeway.
func (f Fold) paidTime(rule Rule, after Time) verdict {
	alone := !slices.ContainsFunc(f.Items, func(item SubscriptionItem) bool { return !item.Metered })
	return f.giveEach(rule, func(t *Timeline) (given Given) {
		switch {
		case t.Held.Metered && len(t.Waiting) > 0:
			given = give(t.Held.Item, t.Waiting[0].From, t.Waiting[0].From)
		case t.Held.Metered && alone:
			given = give(t.Held.Item, f.PeriodStart, f.PeriodStart)
		case t.Held.Metered:
			given = give(t.Held.Item, f.PeriodEnd, f.PeriodEnd)
		case t.Paid != nil:
			given = give(t.Paid.Item, t.Paid.End, t.Paid.End)
		}
		if given.Until <= after {
			return Given{}
		}
		return given
	})
}

// running decides a subscription that is active or past due.
func (f Fold) running() verdict {
	waiting := f.waiting()
	waitsFor := func(such func(*Entry) bool) bool { return slices.ContainsFunc(waiting, such) }
	failed := f.Status == PastDue || waitsFor(func(e *Entry) bool { return e.Bill.Standing == Declined })
	forgone := f.CollectionPaused || waitsFor(func(e *Entry) bool { return e.Bill.Waived && (e.Metered || e.Until > f.PeriodStart) })
	trusted := f.Status == Active && !waitsFor(func(e *Entry) bool { return e.Bill.Standing != OnItsWay })
	paidBy := func(such func(*Entry) bool) bool {
		return slices.ContainsFunc(f.held(), func(t *Timeline) bool { return t.Paid != nil && such(t.Paid) })
	}
	present := func(e *Entry) bool { return e.End > f.PeriodStart || e.Metered && e.End == f.PeriodStart }

	rule, notice := RuleNothingBilled, NoticeKind("")
	switch {
	case f.firstFailed() && f.Status == Active:
		return nothing(RuleFirstFailed, NoticePaymentFailed)
	case f.firstFailed():
		return nothing(RulePastDue, NoticePaymentFailed)
	case failed && !f.SendInvoice && paidBy(func(e *Entry) bool { return e.Trial }):
		rule, notice = RuleTrialUnpaid, NoticePaymentFailed
	case failed:
		rule, notice = RulePastDue, NoticePaymentFailed
	case waitsFor((*Entry).clearing):
		rule, notice = RuleDebitPending, NoticePaymentPending
	case waitsFor(func(e *Entry) bool { return f.emailed(e.Bill.Cause.Invoice) }):
		rule = RuleInvoiceOpen
	case waitsFor(func(e *Entry) bool { return e.Bill.Standing == OnItsWay }):
		rule = RuleRenewing
	case f.CollectionPaused, paidBy(func(e *Entry) bool { return present(e) && e.Bill.Waived }):
		rule = RuleWaived
	case paidBy(func(e *Entry) bool { return present(e) && !e.Metered && !e.Migrated() }):
		rule = RulePaid
	case !slices.ContainsFunc(f.Items, func(item SubscriptionItem) bool { return !item.Metered }):
		rule = RuleArrears
	}
	if forgone && f.Status == Active && f.policy.WaivedPeriod == Revoke {
		return f.paidTime(RuleWaivedRevoked, 0).with(notice)
	}
	return f.giveEach(rule, func(t *Timeline) Given { return f.whileRunning(t, trusted, waiting) }).with(notice)
}

// whileRunning is what one item gives. trusted says that the subscription is active, and that all that its items wait for is on its way.
func (f Fold) whileRunning(t *Timeline, trusted bool, waiting []*Entry) Given {
	item, base := t.Held.Item, Time(0)
	if t.Paid != nil {
		base = t.Paid.End
	}
	neverPaidByEmail := f.SendInvoice && f.revokedBy() == "" && len(t.Waiting) > 0 && t.Waiting[0].Bill.Standing == OnItsWay &&
		!slices.ContainsFunc(f.held(), func(t *Timeline) bool { return t.Paid != nil && !t.Paid.Metered })
	switch {
	case len(t.Waiting) == 0 && (trusted || item.Metered):
		if t.Paid == nil || t.Paid.Interval != item.Interval || base < f.PeriodEnd {
			base = f.PeriodEnd
		}
		return give(item, base, base.Add(f.policy.RenewalLeeway))
	case trusted:
		// A year's paid time does not vouch for a month that took its place.
		if base = min(base, t.Waiting[len(t.Waiting)-1].Until); t.Paid != nil && t.Paid.Interval != item.Interval {
			base = min(base, f.PeriodEnd)
		}
	case item.Metered, neverPaidByEmail:
	case t.Paid == nil, t.Paid.Trial && t.Paid.ItemID != t.Held.ID && t.Paid.Product != item.Product:
		return Given{}
	default:
		item = t.Paid.Item
	}
	if len(t.Waiting) > 0 {
		waiting = t.Waiting
	}
	if len(waiting) > 0 {
		base = max(base, slices.MinFunc(waiting, func(a, b *Entry) int { return cmp.Compare(a.Bill.order, b.Bill.order) }).Bill.start())
	}
	return f.wait(t, item, base)
}

// wait gives an item until the last of its waits ends. If nothing that it waits for can still be paid, that is the leeway.
func (f Fold) wait(t *Timeline, item Item, base Time) Given {
	var waits []time.Duration
	var due Time
	for _, e := range t.Waiting {
		if e.Until <= base && !e.Metered && t.Waiting[len(t.Waiting)-1].Bill.Standing >= Withdrawn {
			continue // Paying it would add no time, and would end the wait sooner than was promised.
		}
		if e.clearing() {
			waits = append(waits, f.policy.PendingPayment)
		}
		switch invoice := e.Bill.Cause.Invoice; {
		case e.Bill.Standing >= Withdrawn:
		case f.emailed(invoice):
			if waits = append(waits, f.policy.PastDueGrace); e.From <= base {
				due = min(cmp.Or(due, Forever), max(invoice.Due, base))
			}
		case e.Bill.Standing == Declined && (t.Paid == nil || !t.Paid.Trial):
			waits = append(waits, f.policy.PastDueGrace)
		case !e.clearing():
			waits = append(waits, f.policy.RenewalLeeway)
		}
	}
	if len(waits) == 0 {
		waits = append(waits, f.policy.RenewalLeeway)
	}
	until := base.Add(slices.Max(waits))
	if due != 0 {
		return give(item, due, max(until, due.Add(f.policy.PastDueGrace)))
	}
	return give(item, base, until)
}

// clearing reports whether the line waits for a first bank debit.
func (e *Entry) clearing() bool {
	return e.Bill.Standing == OnItsWay && e.Bill.Cause.State == Processing
}

// giveEach decides each item that the subscription holds. Usage never outlasts all of the others.
func (f Fold) giveEach(rule Rule, decide func(*Timeline) Given) verdict {
	v, others := nothing(rule), Given{Line: Line{Until: Forever}, PaidUntil: Forever}
	var usage []Given
	for _, t := range f.held() {
		given := decide(t)
		if t.Held.Metered {
			usage = append(usage, given)
			continue
		}
		if v.items = append(v.items, given); others.Until == Forever || given.Until > others.Until {
			others = given
		}
	}
	for _, given := range usage {
		v.items = append(v.items, give(given.Item, min(given.PaidUntil, others.PaidUntil), min(given.Until, others.Until)))
	}
	if v.items = slices.DeleteFunc(v.items, func(given Given) bool { return given.Until == 0 }); len(v.items) == 0 {
		return nothing(cmp.Or(f.revokedBy(), rule))
	}
	v.RevokedBy = f.revokedBy()
	return v
}

// revokedBy names the rule that revoked the latest line that an item waits for. It is empty if none was revoked.
func (f Fold) revokedBy() (rule Rule) {
	for _, e := range f.waiting() {
		if e.Bill.Standing == Revoked {
			rule = e.Bill.Cause.RevokedBy
		}
	}
	return rule
}

// awaited is the oldest finalized invoice that an item waits for, and that is still owed or was given up on.
func (f Fold) awaited() (a Awaited) {
	for _, e := range slices.Backward(f.waiting()) {
		if i := e.Bill.Cause; i.Outstanding() || i.Standing == Declined && !a.Outstanding() {
			if a = (Awaited{Invoice: i.ID, Reason: i.Reason, State: i.State, Created: i.Created}); f.emailed(i.Invoice) {
				a.Due = i.Due
			}
		}
	}
	return a
}

// disputed reports whether a dispute is open on the latest invoice, or on an item's since its last paid renewal.
func (f Fold) disputed() bool {
	for _, t := range f.held() {
		for _, e := range slices.Backward(t.Entries) {
			if e.Bill.HasDispute(DisputeOpen) {
				return true
			}
			if e.renews() && f.settledBy(e.Bill.Invoice) {
				break
			}
		}
	}
	return len(f.Invoices) > 0 && f.Invoices[len(f.Invoices)-1].HasDispute(DisputeOpen)
}
