package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support/shell"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// diagnoseDecision words the stored decision. A purchase whose items end at different times can both give and have lost.
func (q *inquiry) diagnoseDecision(p Purchase) []Diagnosis {
	live, ended := split(p.held, q.At)
	var found []Diagnosis
	if unmapped := q.unmapped(p); len(unmapped) > 0 {
		found = append(found, Diagnosis{
			Cause: PriceNotInCatalog, Command: shell.Push, Summary: fmt.Sprintf("Paid, but %s matches no plan.", strings.Join(unmapped, ", ")),
			Next: "Add it to a plan's match list and push the catalogue. Access then starts by itself.",
		})
	}
	switch {
	case p.usedUp:
		return append(found, q.exception(Diagnosis{Cause: Expired, at: p.Source.Start, Summary: fmt.Sprintf("The credits of %s are all spent or refunded.", list(planNames(p.held)))}))
	case len(live) > 0 && len(ended) > 0:
		loss := Diagnosis{Cause: Expired, at: lastEnd(ended), plans: planNames(ended)}
		loss.Summary = fmt.Sprintf("Access to %s ended on %s, and the rest of the %s runs on.", list(loss.plans), prose.Day(loss.at), p.Noun())
		if p.Source.Kind == entitlement.KindSubscription {
			loss.Summary, loss.Next = loss.Summary+" "+why(p), nextWithout(p)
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

func (q *inquiry) unmapped(p Purchase) (prices []string) {
	for _, problem := range q.problemsOf(p) {
		if problem.Kind == entitlement.UnmappedPrice {
			prices = append(prices, problem.Subject)
		}
	}
	return prices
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
		return Diagnosis{Cause: HasAccess, Summary: sentences(fmt.Sprintf("%s has the credits of %s.", p.Owner.Account, withTerms(live, q.At)), why(p))}
	}
	d := Diagnosis{Cause: HasAccess, at: p.Ends, Next: nextWith(p, q.At)}
	plans := ", on " + list(amounts(live))
	if slices.ContainsFunc(live, func(h record.Held) bool { return h.Until != p.Ends || h.From > q.At }) {
		plans = ": " + withTerms(live, q.At)
	}
	d.Summary = sentences(fmt.Sprintf("%s has access %s%s.", p.Owner.Account, prose.Until(p.Ends), plans), q.latestPlanChange(p.ID), why(p))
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
		d := q.diagnosePaid(p, problem.Until)
		d.intended = !raised
		return d
	}
	d := q.exception(Diagnosis{Cause: causeOf(p.Source.Decision), Summary: why(p), Next: nextWithout(p), at: p.Facts().Created, plans: p.Plans})
	if plans, at := q.lastAccess(p); at != 0 {
		d.at, d.Summary = at, sentences(fmt.Sprintf("%s ended on %s.", accessTo(plans), prose.Day(at)), d.Summary)
	}
	if _, raised := q.problemOf(p, entitlement.ActiveWithoutAccess); raised && !p.Facts().Subscription.Status.Ended() {
		d.Cause, d.Summary = ActiveWithoutAccess, "Stripe calls the subscription active, and yet it gives nothing. "+d.Summary
		d.Next = "Open its newest invoice in Stripe: access returns once that is finalised and paid. Grant access meanwhile if they should have it."
	}
	return q.adviseReplaced(p, d)
}

func accessTo(plans []string) string {
	if plans = slices.DeleteFunc(plans, func(plan string) bool { return plan == "" }); len(plans) == 0 {
		return "Access"
	}
	return "Access to " + list(plans)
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
	if other, found := q.accounts[p.Owner.Account].ReplacementOf(p.Plans, q.At); found {
		d.Next = fmt.Sprintf("They have since paid for %s in its place. Cancel %s in Stripe and void its open invoice, so that they are not charged for both.", other, p.ID)
	}
	return d
}

// diagnoseIgnored explains a payment outside Checkout under other_payments: ignore, which the rules do not look at.
func (q *inquiry) diagnoseIgnored(p Purchase) Diagnosis {
	if payment := p.Facts().Order.Payment; payment.State != entitlement.Paid {
		return Diagnosis{Cause: NeverPaid, intended: true, Summary: sentences("It is not paid.", p.Source.Reason())}
	}
	d := q.diagnosePaid(p, 0)
	d.intended = true
	return d
}

// diagnosePaid explains money that gives nothing, and says what to do under its rule. paidUntil is the end of what it paid for.
func (q *inquiry) diagnosePaid(p Purchase, paidUntil record.Time) Diagnosis {
	d := Diagnosis{Cause: PaidWithoutAccess, Summary: "Paid, and it gives nothing. " + why(p)}
	switch p.Source.Rule {
	case entitlement.RuleOrderReported:
		d.Command, d.Next = shell.Push, "Set other_payments to apply and push the catalogue: every such payment then gives its plan. For this one alone, grant the plan."
	case entitlement.RuleOrderIgnored:
		d.Command, d.Next = shell.Push, "If such payments should give access, set other_payments to apply, push the catalogue and run paidup import --history."
	case entitlement.RuleOrderUnmatched:
		d.Command, d.Mend = shell.Command("sync", p.ID), Mend{Action: Sync}
		d.Next = "If it should give access, put the plan's name under " + entitlement.PlanKey + " in its metadata in Stripe, then read it again."
	case entitlement.RuleCanceled:
		d = q.exception(d)
		d.Summary = "Paid, and it gives nothing. The invoice was paid after the subscription had been canceled."
		d.Next = fmt.Sprintf("Refund it in Stripe, or grant the time that it paid for, %s.", prose.Until(paidUntil))
	case entitlement.RulePaused:
		d = q.exception(d)
		d.Next = fmt.Sprintf("Resume it in Stripe, or grant the time that is paid for, %s.", prose.Until(paidUntil))
	default:
		d = q.exception(d)
		d.Next = fmt.Sprintf("Settle its other invoices in Stripe, or grant the time that is paid for, %s.", prose.Until(paidUntil))
	}
	return d
}
