package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support/advice"
	"github.com/paidup-dev/paidup/internal/support/shell"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// diagnoseDecision words the stored decision. A purchase whose items end at different times can both give and have lost.
func (q *inquiry) diagnoseDecision(p Purchase) []Diagnosis {
	live, ended := split(p.held, q.At)
	var found []Diagnosis
	for _, problem := range q.problemsOf(p) {
		if problem.Kind == entitlement.UnmappedPrice {
			found = append(found, Diagnosis{Cause: PriceNotInCatalog}.advising(q.adviceOn(p, problem.Problem)))
		}
	}
	if problem, raised := q.problemOf(p, entitlement.PaidWithoutAccess); raised && len(live) > 0 {
		found = append(found, Diagnosis{Cause: PaidWithoutAccess}.advising(q.adviceOn(p, problem.Problem)))
	}
	switch {
	case p.usedUp && p.Source.Ledger.Prior:
		summary := fmt.Sprintf("It was paid before the catalogue's credits_from, so %s gives no credits here. Any that were left at the move came as a grant.", prose.List(planNames(p.held)))
		return append(found, q.exception(Diagnosis{Cause: Expired, at: p.Source.Start, chosen: true, Summary: summary}))
	case p.usedUp:
		return append(found, q.exception(Diagnosis{Cause: Expired, at: p.Source.Start, chosen: true, Summary: fmt.Sprintf("The credits of %s are all spent or refunded.", prose.List(planNames(p.held)))}))
	case len(live) > 0 && len(ended) > 0:
		loss := Diagnosis{Cause: Expired, at: lastEnd(ended), plans: planNames(ended), chosen: p.Source.Lacks() == entitlement.LackOfTime}
		loss.Summary = fmt.Sprintf("Access to %s ended on %s, and the rest of the %s runs on.", prose.List(loss.plans), prose.Day(loss.at), p.Noun())
		if p.Source.Kind == entitlement.KindSubscription {
			loss.Summary, loss.Next = loss.Summary+" "+why(p), q.next(p)
		}
		return append(found, q.diagnoseAccess(p, live), q.exception(loss))
	case len(live) > 0:
		return append(found, q.diagnoseAccess(p, live))
	case len(found) > 0:
		return found
	case p.Source.Origin == entitlement.FromSubscription && len(p.Plans) == 0:
		return nil // A setup fee is not meant to give anything.
	case p.Ends > q.At:
		return []Diagnosis{{
			Cause: PaidWithoutAccess, intended: true, Next: "If it should, give the plan features and push the catalogue.", Command: shell.Push,
			Summary: fmt.Sprintf("The %s stands, and gives nothing because the catalogue has no features for it, or its quantity is zero.", p.Noun()),
		}}
	}
	return []Diagnosis{q.diagnoseNoAccess(p)}
}

func (q *inquiry) adviceOn(p Purchase, problem entitlement.Problem) advice.Advice {
	c := q.caseOf(p.Owner.Account, p.ID, problem)
	c.Source = p.Source
	return advice.For(c)
}

// problemsOf lists those of a purchase's problems that still matter.
func (q *inquiry) problemsOf(p Purchase) []entitlement.Raised {
	return slices.DeleteFunc(q.accounts[p.Owner.Account].Problems(q.At), func(r entitlement.Raised) bool { return r.Source != p.ID })
}

func (q *inquiry) problemOf(p Purchase, kind entitlement.ProblemKind) (entitlement.Raised, bool) {
	for _, problem := range q.problemsOf(p) {
		if problem.Kind == kind {
			return problem, true
		}
	}
	return entitlement.Raised{}, false
}

const beginsByItself = "It begins by itself."

func (q *inquiry) diagnoseAccess(p Purchase, live []record.Held) Diagnosis {
	if !slices.ContainsFunc(live, func(h record.Held) bool { return h.From <= q.At }) {
		return Diagnosis{Cause: NotBegun, Summary: fmt.Sprintf("Paid for %s.", withTerms(live, q.At)), Next: beginsByItself}
	}
	if p.pack { // It has no time, so that any plan is told first.
		return Diagnosis{Cause: HasAccess, Summary: prose.Sentences(fmt.Sprintf("%s has the credits of %s.", p.Owner.Account, withTerms(live, q.At)), why(p))}
	}
	d := Diagnosis{Cause: HasAccess, at: p.Ends, Next: q.next(p), ending: p.Source.Canceling}
	plans := ", on " + prose.List(amounts(live))
	if slices.ContainsFunc(live, func(h record.Held) bool { return h.Until != p.Ends || h.From > q.At }) {
		plans = ": " + withTerms(live, q.At)
	}
	d.Summary = prose.Sentences(fmt.Sprintf("%s has access %s%s.", p.Owner.Account, prose.Until(p.Ends), plans), q.latestPlanChange(p.ID), why(p))
	if end := q.runsOnUntil(live[0]); len(live) == 1 && p.Source.Kind == entitlement.KindOrder && end > p.Ends {
		d.Summary = fmt.Sprintf("%s has access %s%s.", p.Owner.Account, prose.Until(end), plans)
		d.Next = fmt.Sprintf("This %s runs %s, and the next follows on from it.", p.Noun(), prose.Until(p.Ends))
	}
	_, stalled := q.problemOf(p, entitlement.ActiveWithoutAccess)
	d.AtRisk = stalled || slices.Contains(p.Source.Notices, entitlement.NoticePaymentFailed) || p.Source.Reversed()
	return q.adviseReplaced(p, d)
}

// runsOnUntil is when a plan ends, counting the passes and periods that are queued behind it.
func (q *inquiry) runsOnUntil(held record.Held) record.Time {
	for _, next := range q.liveIn(q.account()) { // They are in order of purchase.
		if next.Plan == held.Plan && next.From == held.Until {
			held = next
		}
	}
	return held.Until
}

// diagnoseNoAccess says why a purchase gives nothing now.
func (q *inquiry) diagnoseNoAccess(p Purchase) Diagnosis {
	if p.Source.Rule == entitlement.RuleOrderIgnored {
		return q.diagnoseIgnored(p)
	}
	if problem, raised := q.problemOf(p, entitlement.PaidWithoutAccess); raised || p.Source.Rule == entitlement.RuleOrderUnmatched || p.Source.Rule == entitlement.RuleOrderReported {
		return q.diagnosePaid(p, problem.Until, !raised)
	}
	d := q.exception(Diagnosis{Cause: causeOf(p.Source.Decision), Summary: why(p), Next: q.next(p), at: p.Facts().Created, plans: p.Plans})
	d.chosen = p.Source.Lacks() == entitlement.LackOfTime && p.Source.Awaits.Invoice == ""
	if plans, at := q.lastAccess(p); at != 0 {
		d.at, d.Summary = at, prose.Sentences(fmt.Sprintf("%s ended on %s.", accessTo(plans), prose.Day(at)), d.Summary)
	}
	if problem, raised := q.problemOf(p, entitlement.ActiveWithoutAccess); raised && !p.Facts().Subscription.Status.Ended() {
		d = d.advising(q.adviceOn(p, problem.Problem))
		d.Cause = ActiveWithoutAccess
	}
	return q.adviseReplaced(p, d)
}

func accessTo(plans []string) string {
	if plans = slices.DeleteFunc(plans, func(plan string) bool { return plan == "" }); len(plans) == 0 {
		return "Access"
	}
	return "Access to " + prose.List(plans)
}

// lastAccess is what a purchase gave last, and when that ended. The time is zero if it never gave anything.
func (q *inquiry) lastAccess(p Purchase) (plans []string, at record.Time) {
	for _, s := range q.Stints {
		switch {
		case s.Source != p.ID || s.Until < at:
		case s.Until > at:
			plans, at = []string{s.Plan}, s.Until
		case !slices.Contains(plans, s.Plan):
			plans = append(plans, s.Plan)
		}
	}
	if f := p.Facts(); at == 0 && p.Source.Rule == entitlement.RuleCanceled {
		return nil, f.Subscription.EndedAt
	}
	return plans, cmp.Or(at, p.Ends)
}

// causeOf words a decision's lack.
func causeOf(d entitlement.Decision) Cause {
	switch d.Lacks() {
	case entitlement.LackByRefund:
		return Refunded
	case entitlement.LackByDispute:
		return Disputed
	case entitlement.LackWhilePending:
		return PaymentPending
	case entitlement.LackUnknown:
		return Unknown
	case entitlement.LackOfFirstPayment:
		return NeverPaid
	case entitlement.LackOfTime, entitlement.LackOfPayment, entitlement.LackByPolicy:
	}
	return Expired
}

// adviseReplaced tells support not to chase a failed subscription that another purchase has taken the place of.
func (q *inquiry) adviseReplaced(p Purchase, d Diagnosis) Diagnosis {
	if p.Source.Lacks() != entitlement.LackOfPayment || p.Source.Canceling {
		return d
	}
	// Ending it must take nothing that has not been replaced, and must be possible before any of its items renews.
	access := q.accounts[p.Owner.Account]
	live, _ := split(p.held, q.At)
	whole := !slices.ContainsFunc(append(planNames(live), p.Plans...), func(plan string) bool {
		_, found := access.ReplacementOf([]string{plan}, q.At)
		return !found
	})
	if other, found := access.ReplacementOf(p.Plans, q.At); found && whole && p.Source.PaidUntil <= p.Facts().Subscription.PeriodEnd {
		a := advice.Replaced(q.caseOf(p.Owner.Account, p.ID, entitlement.Problem{Subject: p.ID, With: other}))
		d.Next, d.Ways = prose.Sentences(a.Summary, a.NextStep()), a.Ways
	}
	return d
}

// diagnoseIgnored explains a payment outside Checkout under other_payments: ignore, which the rules do not look at.
func (q *inquiry) diagnoseIgnored(p Purchase) Diagnosis {
	if payment := p.Facts().Order.Payment; payment.State != entitlement.Paid {
		return Diagnosis{Cause: NeverPaid, intended: true, Summary: prose.Sentences("It is not paid.", p.Source.Reason())}
	}
	return q.diagnosePaid(p, 0, true)
}

// diagnosePaid explains money that gives nothing. paidUntil is the end of what it paid for.
func (q *inquiry) diagnosePaid(p Purchase, paidUntil record.Time, intended bool) Diagnosis {
	problem := entitlement.Problem{Kind: entitlement.PaidWithoutAccess, Subject: p.ID, Until: paidUntil}
	return Diagnosis{Cause: PaidWithoutAccess, intended: intended}.advising(q.adviceOn(p, problem))
}
