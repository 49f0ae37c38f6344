package entitlement

import (
	"cmp"
	"slices"
	"time"
)

// A subscription is decided by two principles, which docs/access-rules.md gives in full:
//
//  1. In good standing it gives its current items until the period's end, on Stripe's word.
//  2. Otherwise it gives what its standing lines paid for, each item for its own time.

// term is a way to outlast paid time: by extra, counted from no earlier than from.
type term struct {
	from  Time
	extra time.Duration
}

func decideSubscription(s Subscription, policy Policy) verdict {
	v := openBooks(s, policy).byStatus()
	if s.CancelAt != 0 && s.CancelAt < v.Until {
		v.Until, v.PaidUntil, v.Scheduled = s.CancelAt, min(v.PaidUntil, s.CancelAt), true
	}
	for i, item := range v.items {
		if item.Until >= v.Until {
			v.items[i].Until = 0
		}
	}
	v.OldPlan = v.Until != 0 && slices.ContainsFunc(s.Items, func(item Item) bool {
		return !slices.ContainsFunc(v.items, func(l Line) bool { return l.Price == item.Price && l.Quantity == item.Quantity })
	})
	return v
}

func (b books) byStatus() verdict {
	switch b.Status {
	case Trialing:
		if b.SetupUnfinished && b.policy.UnfinishedTrial == Revoke {
			return nothing(RuleTrialUnfinished, NoticePaymentRequired)
		}
		return give(RuleTrial, b.Items, term{b.TrialEnd, b.policy.RenewalLeeway})
	case Active:
		return b.active()
	case PastDue:
		return b.pastDue().with(NoticePaymentFailed)
	case Incomplete:
		return nothing(RuleIncomplete, NoticePaymentRequired)
	case Unpaid:
		return nothing(RuleUnpaid, NoticePaymentFailed)
	case IncompleteExpired:
		return nothing(RuleExpired)
	case Paused:
		return nothing(RulePaused)
	case Canceled:
		return b.canceled()
	}
	return nothing(RuleUnknownStatus)
}

func (b books) active() verdict {
	letGo := b.CollectionPaused || b.present(waived, forgone) || slices.ContainsFunc(b.usage, is(waived, forgone))
	switch {
	case b.firstFailed:
		return nothing(RuleFirstFailed, NoticePaymentFailed)
	case letGo && b.policy.WaivedPeriod == Revoke:
		return b.extend(RuleWaivedRevoked, b.lastPaid(), term{})
	case b.present(onItsWay, failed, revoked):
		return b.unsettled()
	}
	rule := RuleNothingBilled
	switch {
	case letGo:
		rule = RuleWaived
	case b.present(paid):
		rule = RulePaid
	case b.inArrears():
		rule = RuleArrears
	}
	return give(rule, b.Items, term{b.PeriodEnd, b.policy.RenewalLeeway})
}

// unsettled decides an active subscription that is not in good standing.
func (b books) unsettled() verdict {
	items, since := b.lastPaid(), b.unsettledSince()
	if !b.present(failed) && b.revokedBy() == "" {
		items = b.Items
	}
	rule, terms := RuleRenewing, []term{{since, b.policy.RenewalLeeway}}
	if b.paidTime(Item{}) > max(b.PeriodStart, since) {
		rule = RulePaid
	}
	if due := b.firstDue(); due != 0 {
		rule, terms = RuleInvoiceOpen, []term{{due, b.policy.PastDueGrace}}
	}
	if !slices.ContainsFunc(b.lines, func(l billed) bool { return l.invoice.State == Processing }) {
		return b.extend(rule, items, terms...)
	}
	debit := []term{{since, b.policy.PendingPayment}}
	if rule != RuleRenewing {
		debit = append(debit, terms...)
	}
	return b.extend(RuleDebitPending, items, debit...).with(NoticePaymentPending)
}

func (b books) pastDue() verdict {
	items, standing := b.lastPaid(), b.where(billed.stands)
	switch due := b.firstDue(); {
	case b.firstFailed:
		return nothing(RulePastDue)
	case due != 0 && len(standing) == 0 && b.revokedBy() == "":
		// An emailed first invoice gave its items before it was paid, and has its grace like any other.
		return b.extend(RulePastDue, b.Items, term{due, b.policy.PastDueGrace})
	case due != 0:
		return b.extend(RulePastDue, items, term{due, b.policy.PastDueGrace})
	case len(standing) > 0 && !slices.ContainsFunc(standing, func(l billed) bool { return !b.isTrial(l) }):
		return b.extend(RuleTrialUnpaid, items, term{extra: b.policy.RenewalLeeway})
	}
	return b.extend(RulePastDue, items, term{b.unsettledSince(), b.policy.PastDueGrace})
}

func (b books) canceled() verdict {
	if b.policy.Canceled == KeepPaidTime && b.present(paid, waived) && !b.firstFailed {
		return b.extend(RulePaidTimeKept, b.lastPaid(), term{})
	}
	if b.present(paid) {
		return nothing(RuleCanceled)
	}
	return nothing(cmp.Or(b.revokedBy(), RuleCanceled))
}

// lastPaid is the items whose lines stand. Usage costs nothing in advance, so it goes with them.
func (b books) lastPaid() (items []Item) {
	standing := b.where(billed.stands)
	for _, l := range standing {
		// An item that was dropped, and whose time ran out while another's went on, has no part in a later grace.
		if b.stillHeld(l) || l.Until >= max(b.PeriodStart, b.unsettledSince()) || !slices.ContainsFunc(standing, func(other billed) bool { return other.Until > l.Until }) {
			items = append(items, l.Item)
		}
	}
	for _, item := range b.Items {
		if item.Metered && b.paidTime(item) != 0 {
			items = append(items, item)
		}
	}
	return items
}

// extend gives each item its paid time, and the longest of the terms after it.
// After a revoked period a term counts from paid time alone, so that it cannot bridge the gap.
func (b books) extend(rule Rule, items []Item, terms ...term) verdict {
	v, revokedBy := nothing(rule), b.revokedBy()
	if len(items) == 0 {
		return nothing(cmp.Or(revokedBy, rule))
	}
	for _, item := range items {
		var from, until Time
		for _, t := range terms {
			start := b.paidTime(item)
			if revokedBy == "" || b.paidSinceRevoked(item) {
				start = max(start, t.from)
			}
			from, until = max(from, start), max(until, start.Add(t.extra))
		}
		v.PaidUntil, v.Until, v.items = max(v.PaidUntil, from), max(v.Until, until), append(v.items, Line{Item: item, Until: until})
	}
	v.RevokedBy = revokedBy
	return v
}

// give gives all of the items for one term.
func give(rule Rule, items []Item, t term) verdict {
	until := t.from.Add(t.extra)
	return verdict{Decision{Rule: rule, PaidUntil: t.from, Until: until}, linesOf(items, until)}
}
