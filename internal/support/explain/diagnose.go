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

func (q *inquiry) diagnose() []Diagnosis {
	var found []Diagnosis
	for _, p := range q.Purchases {
		for _, d := range q.diagnosePurchase(p) {
			d.Purchase, d.source = p.ID, p.ID
			found = append(found, d)
		}
	}
	for _, grant := range q.Grants {
		d := q.diagnoseGrant(grant)
		d.source = grant.ID
		found = append(found, d)
	}
	if len(found) == 0 {
		return []Diagnosis{q.diagnoseNothing()}
	}
	q.sort(found)
	return found
}

func (q *inquiry) diagnoseNothing() Diagnosis {
	if q.trail.StripeErr != nil {
		return Diagnosis{Cause: Unknown, Summary: "Nothing is stored under this id, and Stripe could not be asked.", Next: "Try again when it answers."}
	}
	return Diagnosis{
		Cause: NeverPaid, Command: shell.Explain("EMAIL"), Summary: "No purchase was found, here or in Stripe.",
		Next: "If they have a receipt, search by the email address or the id on it.",
	}
}

// exception offers a grant as the way to give access all the same.
func (q *inquiry) exception(d Diagnosis) Diagnosis {
	account := q.account()
	if q.HeldForPayer() {
		account = ""
	}
	d.Command, d.Mend = shell.Grant(account), Mend{Action: Grant}
	return d
}

// HeldForPayer reports whether the account is only the Stripe id under which unlinked purchases are held.
func (x Explanation) HeldForPayer() bool {
	return slices.ContainsFunc(x.Purchases, func(p Purchase) bool {
		return p.Owner == entitlement.Owner{Account: x.Entitlements.Account, Basis: entitlement.Unlinked}
	})
}

func (q *inquiry) diagnoseGrant(grant *record.Grant) Diagnosis {
	held := heldBy(record.HeldIn(q.accounts[grant.Account]), grant.ID)
	ended := Diagnosis{Cause: Expired, at: grant.Until, plans: []string{grant.Plan}}
	switch {
	case grant.Revoked != 0 && grant.Revoked < grant.Until:
		ended.at, ended.Summary = grant.Revoked, fmt.Sprintf("The grant of %s was revoked on %s.", grant.Gives(), prose.Day(grant.Revoked))
	case grant.Until <= q.At:
		ended.Summary = fmt.Sprintf("The grant of %s ended on %s.", grant.Gives(), prose.Day(grant.Until))
	case len(held) == 0:
		return Diagnosis{
			Cause: PriceNotInCatalog, Command: shell.Push, Next: "Put the plan back in the catalogue, or revoke the grant.",
			Summary: fmt.Sprintf("The granted plan %s gives nothing under the catalogue in force.", grant.Plan),
		}
	case held[0].From > q.At:
		return Diagnosis{Cause: NotBegun, Summary: fmt.Sprintf("Will have %s, granted by %s.", withTerms(held, q.At), grant.Operator), Next: beginsByItself}
	default:
		return Diagnosis{Cause: HasAccess, at: grant.Until, Summary: fmt.Sprintf("Has %s, granted by %s.", withTerms(held, q.At), grant.Operator)}
	}
	return q.exception(ended)
}

func (q *inquiry) owns(p Purchase) bool { return p.Owner.Account == q.account() }

// diagnosePurchase says what one purchase means for the account, if anything.
func (q *inquiry) diagnosePurchase(p Purchase) []Diagnosis {
	live, asked := p.Ends > q.At, q.trail.Account
	if d, behind := q.diagnoseLag(p); behind && !q.isAnothers(p) {
		return []Diagnosis{d}
	}
	switch {
	case p.checkout != nil:
		return []Diagnosis{q.exception(Diagnosis{Cause: NeverPaid, Summary: prose.Sentence(p.StripeSays), at: p.checkout.Created})}
	case p.Ours == nil && p.Stripe == nil:
		return []Diagnosis{{Cause: Unknown, Summary: "This purchase is not stored, and could not be read from Stripe.", Command: shell.Command("sync", p.ID), Mend: Mend{Action: Sync}}}
	case p.Erased:
		return []Diagnosis{linking(p.ID, asked, Diagnosis{Cause: Erased, Summary: "Its account was erased, so it gives access to nobody."})}
	case live && p.Owner.Basis == entitlement.Unlinked:
		// The customer is linked, so that what they buy next follows.
		return []Diagnosis{linking(string(p.Owner.Account), asked, Diagnosis{
			Cause: Unlinked, Summary: fmt.Sprintf("Paid, but nothing says whose it is, so the access is held under %s.", p.Owner.Account),
			Next: "Link it to the id by which the app knows them.",
		})}
	case q.owns(p):
		return q.diagnoseDecision(p)
	case live && asked != "" && !q.isAnothers(p):
		return []Diagnosis{linking(p.ID, asked, Diagnosis{
			Cause: LinkedElsewhere, Takes: q.lossWithout(p.Owner.Account, p.ID),
			Summary: fmt.Sprintf("Paid, but the access is in the account %s, by %s.%s", p.Owner.Account, p.Owner.Basis.Words(), linkStory(p.Link)),
			Next:    "A link takes it from that account, so make sure which of the two it was bought for.",
		})}
	}
	return nil
}

func linking(stripeID string, account entitlement.AccountID, d Diagnosis) Diagnosis {
	d.Command, d.Mend = shell.Link(stripeID, account), Mend{Link, stripeID, account}
	return d
}

func linkStory(link *record.Audit) string {
	if link == nil {
		return ""
	}
	story := fmt.Sprintf(" It was linked by %s on %s", link.Operator, prose.Day(link.At))
	if link.Reason != "" {
		story += ": " + strings.TrimSuffix(link.Reason, ".")
	}
	return story + "."
}

// isAnothers reports whether a purchase that shares a payer with the account asked about is rightly another account's.
// One customer can pay for several.
func (q *inquiry) isAnothers(p Purchase) bool {
	asked := q.trail.Account
	if asked == "" || q.owns(p) || p.Owner.Account == "" || p.Owner.Basis == entitlement.Unlinked || p.nextOwner.Account == asked {
		return false
	}
	access, names := q.accounts[asked], p.Facts().Names
	if p.Owner.Basis == entitlement.ByMetadata || p.Owner.Basis == entitlement.ByReference {
		names.Customer = "" // The purchase's own word is meant to beat its customer's.
	}
	wasHere := slices.ContainsFunc(q.Timeline, func(c *record.Change) bool { return c.Source == p.ID })
	if wasHere || slices.Contains(names.Accounts(), asked) {
		return p.Owner.Basis == entitlement.ByPurchaseLink && access.Paying(q.At)
	}
	return len(access.Sources) > 0 || slices.ContainsFunc(q.Purchases, q.owns)
}

// diagnoseLag explains a purchase on which we are, or may be, behind Stripe.
func (q *inquiry) diagnoseLag(p Purchase) (Diagnosis, bool) {
	if !p.Differs && (p.Stripe != nil || len(p.Events) == 0) {
		return Diagnosis{}, false
	}
	d := Diagnosis{Command: shell.Command("sync", p.ID), Mend: Mend{Action: Sync}}
	switch {
	case len(p.Events) > 0:
		event := p.Events[0] // Failed events come first.
		d.Event, d.Cause, d.Summary = event.ID, EventPending, fmt.Sprintf("Stripe sent %s, and it is waiting in the queue.", event.Type)
		if event.Status == record.Failed || event.Reason != "" {
			d.Cause, d.Command, d.Mend = EventFailed, shell.Command("events", "replay", event.ID), Mend{Action: Replay}
			d.Summary = fmt.Sprintf("Stripe sent %s. Applying it has failed so far, and is being retried: %s.", event.Type, event.Reason)
		}
		if event.Status == record.Failed {
			d.Summary = fmt.Sprintf("Stripe sent %s, and applying it failed: %s.", event.Type, event.Reason)
		}
	case p.dismissed != nil:
		d.Event, d.Cause = p.dismissed.ID, EventDismissed
		d.Summary = fmt.Sprintf("Stripe sent %s, which failed and was dismissed on %s.", p.dismissed.Type, prose.Day(p.dismissed.Finished))
	case p.Ours == nil && p.next.Rule == entitlement.RuleOrderIgnored:
		p.Source = p.next
		return q.diagnoseIgnored(p), true
	case p.Ours == nil && p.Stripe.Kind == entitlement.KindOrder && p.Stripe.Order.Unannounced():
		d.Cause, d.Summary = EventNeverCame, "paidup takes no event for a payment of this kind, and the daily comparison has yet to find it."
	default:
		d.Cause, d.Summary = EventNeverCame, "Stripe has a change that no event told us of."
	}
	if p.Differs {
		news, outcome, takes := q.unread(p)
		d.Summary, d.Next, d.Takes = d.Summary+" "+news, outcome, takes
	}
	return d, true
}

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
	d := Diagnosis{Cause: HasAccess, at: p.Ends, Next: nextWith(p, q.At)}
	plans := ", on " + list(amounts(live))
	if slices.ContainsFunc(live, func(h record.Held) bool { return h.Until != p.Ends || h.From > q.At }) {
		plans = ": " + withTerms(live, q.At)
	}
	d.Summary = sentences(fmt.Sprintf("%s has access %s%s.", p.Owner.Account, prose.Until(p.Ends), plans), q.latestPlanChange(p.ID), why(p))
	_, stalled := q.problemOf(p, entitlement.ActiveWithoutAccess)
	d.AtRisk = stalled || slices.Contains(p.Source.Notices, entitlement.NoticePaymentFailed) || p.Source.RevokedBy != ""
	return d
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
	d := q.exception(Diagnosis{Cause: causeOfNothing(p), Summary: why(p), Next: nextWithout(p), at: p.Facts().Created, plans: p.Plans})
	if plans, at := q.lastAccess(p); at != 0 {
		d.at, d.Summary = at, sentences(fmt.Sprintf("%s ended on %s.", accessTo(plans), prose.Day(at)), d.Summary)
	}
	if _, raised := q.problemOf(p, entitlement.ActiveWithoutAccess); raised && !p.Facts().Subscription.Status.Ended() {
		d.Cause, d.Summary = ActiveWithoutAccess, "Stripe calls the subscription active, and yet it gives nothing. "+d.Summary
		d.Next = "Open its newest invoice in Stripe: access returns once that is finalised and paid. Grant access meanwhile if they should have it."
	}
	return d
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

func causeOfNothing(p Purchase) Cause {
	payments := p.Facts().Payments()
	switch cmp.Or(p.Source.RevokedBy, p.Source.Rule) {
	case entitlement.RuleRefunded, entitlement.RulePartlyRefunded:
		return Refunded
	case entitlement.RuleDisputeLost, entitlement.RuleDisputeOpen:
		return Disputed
	case entitlement.RuleOrderPending, entitlement.RuleDebitPending, entitlement.RuleOrderInvoiced:
		return PaymentPending
	case entitlement.RuleUnknownStatus:
		return Unknown
	case entitlement.RuleIncomplete, entitlement.RuleExpired, entitlement.RuleFirstFailed, entitlement.RuleOrderFailed,
		entitlement.RuleOrderWithdrawn, entitlement.RuleTrialUnfinished:
		if len(payments) > 0 && payments[len(payments)-1].State == entitlement.Processing {
			return PaymentPending
		}
		return NeverPaid
	default:
		return Expired
	}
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
