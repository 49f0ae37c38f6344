package entitlement

import (
	"cmp"
	"slices"
)

// This file says what a folded subscription gives. docs/access-rules.md has its rules under "What an item gives".

func (f Fold) byStatus() verdict {
	switch f.Status {
	case Trialing:
		if f.SetupUnfinished && f.policy.UnfinishedTrial == Revoke {
			return nothing(RuleTrialUnfinished, NoticePaymentRequired)
		}
		return f.giveEach(RuleTrial, func(t *Timeline) Given { return give(t.Held.Item, f.TrialEnd, f.TrialEnd.Add(f.policy.RenewalLeeway)) })
	case Active, PastDue:
		return f.running()
	case Unpaid:
		return f.giveEach(RuleUnpaid, f.paidTime).with(NoticePaymentFailed)
	case Canceled:
		if !f.paidBy(func(e *Entry) bool { return e.End > f.PeriodStart }) {
			return nothing(cmp.Or(f.revokedBy(), RuleCanceled))
		} else if f.policy.Canceled == KeepPaidTime || f.CanceledByStripe {
			return f.giveEach(RulePaidTimeKept, f.paidTime)
		}
		return nothing(RuleCanceled)
	case Incomplete:
		return nothing(RuleIncomplete, NoticePaymentRequired)
	case IncompleteExpired:
		return nothing(RuleExpired)
	case Paused:
		return nothing(RulePaused)
	}
	return nothing(RuleUnknownStatus)
}

// running decides a subscription that is active or past due.
func (f Fold) running() verdict {
	present := func(e *Entry) bool { return e.End > f.PeriodStart || e.Metered && e.End == f.PeriodStart }
	rule, notice := RuleNothingBilled, NoticeKind("")
	switch failed := f.Status == PastDue || f.waitsFor(Declined); {
	case f.firstFailed():
		return nothing(RuleFirstFailed, NoticePaymentFailed)
	case failed && !f.SendInvoice && f.paidBy(func(e *Entry) bool { return e.Trial }):
		rule, notice = RuleTrialUnpaid, NoticePaymentFailed
	case failed:
		rule, notice = RulePastDue, NoticePaymentFailed
	case f.waitsFor(Clearing):
		rule, notice = RuleDebitPending, NoticePaymentPending
	case f.waitsFor(Emailed):
		rule = RuleInvoiceOpen
	case f.waitsFor(Untried):
		rule = RuleRenewing
	case f.CollectionPaused, f.paidBy(func(e *Entry) bool { return present(e) && e.Bill.Waived }):
		rule = RuleWaived
	case f.paidBy(func(e *Entry) bool { return present(e) && !e.Metered && e.Bill.State == Paid }):
		rule = RulePaid
	case f.inArrears():
		rule = RuleArrears
	}
	forgone := func(e *Entry) bool { return e.Bill.Waived && (e.Metered || e.Until > f.PeriodStart) }
	if f.Status == Active && f.policy.WaivedPeriod == Revoke && (f.CollectionPaused || slices.ContainsFunc(f.waiting, forgone)) {
		return f.giveEach(RuleWaivedRevoked, f.paidTime).with(notice)
	}
	return f.giveEach(rule, f.whileRunning).with(notice)
}

// giveEach decides each item that the subscription holds. Usage never outlasts all of the others, and nothing outlasts a scheduled end.
func (f Fold) giveEach(rule Rule, decide func(*Timeline) Given) verdict {
	v := nothing(rule)
	for _, t := range f.held {
		given := decide(t)
		if given.Metered && !f.inArrears() {
			given = give(given.Item, min(given.PaidUntil, v.PaidUntil), min(given.Until, v.Until))
		}
		lapsed := given.Until == 0 || f.Status.stopped() && given.Until <= f.PeriodStart
		if v.OldPlan = v.OldPlan || lapsed || !given.sameAs(t.Held.Item); lapsed {
			continue
		} else if f.CancelAt != 0 && f.CancelAt < given.Until {
			given, v.Scheduled = give(given.Item, min(given.PaidUntil, f.CancelAt), f.CancelAt), true
		}
		v.items, v.Until, v.PaidUntil = append(v.items, given), max(v.Until, given.Until), max(v.PaidUntil, given.PaidUntil)
	}
	if v.items == nil {
		return nothing(cmp.Or(f.revokedBy(), rule))
	} else if rule != RuleTrial {
		v.RevokedBy = f.revokedBy()
	}
	return v
}

// paidTime gives an item's paid line with no leeway. Usage is paid for up to the oldest bill that it waits for, or else goes with the other items.
func (f Fold) paidTime(t *Timeline) Given {
	switch {
	case t.Held.Metered && len(t.Waiting) > 0:
		return give(t.Held.Item, t.Waiting[0].From, t.Waiting[0].From)
	case f.inArrears():
		return give(t.Held.Item, f.PeriodStart, f.PeriodStart)
	case t.Held.Metered:
		return give(t.Held.Item, Forever, Forever)
	case t.Paid != nil:
		return give(t.Paid.Item, t.Paid.End, t.Paid.End)
	}
	return Given{}
}

// whileRunning is what one item gives: its present price and quantity if all that any item waits for is on its way,
// or else its last line's if Stripe is still collecting that, or else its paid line's.
func (f Fold) whileRunning(t *Timeline) Given {
	paid, waiting := cmp.Or(t.Paid, &Entry{}), t.Waiting
	item, base := t.Held.Item, paid.End
	tried := slices.DeleteFunc(slices.Clone(waiting), func(e *Entry) bool { return e.Bill.Standing == Untried })
	collecting := len(tried) == 0 || tried[len(tried)-1].Bill.Standing == Clearing && (t.Paid != nil || !slices.ContainsFunc(tried, unpayable))
	switch trusted := f.Status == Active && !f.waitsFor(Declined, Withdrawn, Revoked); {
	case trusted, item.Metered:
		// A year's paid time does not vouch for a month that took its place.
		if paid.Interval != item.Interval {
			base = min(base, f.PeriodEnd)
		}
		if len(waiting) == 0 {
			return f.wait(t, item, max(base, f.PeriodEnd))
		}
		base = min(base, waiting[len(waiting)-1].Until)
	case len(waiting) > 0 && collecting:
		item, base = waiting[len(waiting)-1].Item, min(base, waiting[len(waiting)-1].Until)
	case t.Paid != nil:
		if item = paid.Item; len(waiting) == 0 {
			waiting = f.waiting
		}
	case len(waiting) > 0 && waiting[0].Bill.Reason == FirstInvoice && f.emailed(waiting[0].Bill):
		item = waiting[0].Item
	default:
		return Given{}
	}
	if len(waiting) > 0 {
		oldest := slices.MinFunc(waiting, func(a, b *Entry) int { return a.order - b.order }).Bill
		base = max(base, cmp.Or(oldest.PeriodStart, oldest.Created))
	}
	return f.wait(t, item, base)
}

// wait gives an item until the last of its waits ends. With none, that is the leeway.
func (f Fold) wait(t *Timeline, item Item, base Time) Given {
	var due, until Time
	for _, e := range t.Waiting {
		if cause := e.Bill.Cause; f.emailed(cause) && e.From <= base {
			due = min(cmp.Or(due, Forever), max(cause.Due, base))
		}
	}
	for _, e := range t.Waiting {
		end := base.Add(f.policy.RenewalLeeway)
		if e.Bill.Standing == Clearing {
			end = base.Add(f.policy.PendingPayment)
		} else if e.Bill.Standing == Declined && (t.Paid == nil || !t.Paid.Trial) {
			end = base.Add(f.policy.PastDueGrace)
		}
		if f.emailed(e.Bill.Cause) {
			end = max(end, max(base, due).Add(f.policy.PastDueGrace))
		}
		// Credit for a line that will never be paid can keep the next renewal from standing, so a wait then promises no more than its line bills.
		if f.waitsFor(Withdrawn, Revoked) && !e.Metered {
			end = min(end, max(base, e.Until).Add(f.policy.RenewalLeeway))
		}
		until = max(until, end)
	}
	return give(item, max(base, min(due, until.Add(-f.policy.PastDueGrace))), cmp.Or(until, base.Add(f.policy.RenewalLeeway)))
}

func (f Fold) waitsFor(standings ...Standing) bool {
	return slices.ContainsFunc(f.waiting, func(e *Entry) bool { return slices.Contains(standings, e.Bill.Standing) })
}

func (f Fold) paidBy(such func(*Entry) bool) bool {
	return slices.ContainsFunc(f.held, func(t *Timeline) bool { return t.Paid != nil && such(t.Paid) })
}

// inArrears reports whether there is nothing to pay in advance.
func (f Fold) inArrears() bool {
	return !slices.ContainsFunc(f.Items, func(item SubscriptionItem) bool { return !item.Metered })
}

// firstFailed reports whether the first payment failed, and none has been made since. A waived period earns no grace then.
func (f Fold) firstFailed() bool {
	return len(f.Bills) > 0 && f.Bills[0].Reason == FirstInvoice && f.Bills[0].Standing == Declined && !slices.ContainsFunc(f.Bills, func(b *Bill) bool {
		return b.State == Paid && b.Cause == b || b.Standing == Stands && (f.Status == Active || b.PeriodEnd > f.PeriodStart)
	})
}

// revokedBy names the rule that revoked the latest line that an item waits for. It is empty if none was revoked.
func (f Fold) revokedBy() (rule Rule) {
	for _, e := range f.waiting {
		rule = cmp.Or(e.Bill.Cause.RevokedBy, rule)
	}
	return rule
}
