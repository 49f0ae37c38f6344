package explain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support/advice"
	"github.com/paidup-dev/paidup/internal/support/shell"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

func (q *inquiry) diagnose() []Diagnosis {
	var found []Diagnosis
	for _, p := range q.Purchases {
		for _, d := range q.diagnosePurchase(p) {
			if d.Purchase, d.source = p.ID, p.ID; q.isDismissed(d) {
				d.intended, d.Summary = true, d.Summary+" Its finding has been dismissed."
			}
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

// isDismissed reports whether a person has hidden every finding behind a diagnosis.
func (q *inquiry) isDismissed(d Diagnosis) (dismissed bool) {
	kinds := map[Cause]entitlement.ProblemKind{
		PriceNotInCatalog: entitlement.UnmappedPrice, PaidWithoutAccess: entitlement.PaidWithoutAccess, ActiveWithoutAccess: entitlement.ActiveWithoutAccess,
	}
	for _, f := range q.findings {
		if f.Source == d.source && f.Kind == kinds[d.Cause] {
			if dismissed = f.Dismissed(); !dismissed {
				return false
			}
		}
	}
	return dismissed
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
	return d.mending(advice.Step{Act: advice.Grant, Account: account})
}

// HasAnyAccess reports whether any purchase or grant gives the account something now.
func (x Explanation) HasAnyAccess() bool {
	return slices.ContainsFunc(x.Diagnoses, func(d Diagnosis) bool { return d.Cause == HasAccess })
}

// HeldForPayer reports whether the account is only the Stripe id under which unlinked purchases are held.
func (x Explanation) HeldForPayer() bool {
	return slices.ContainsFunc(x.Purchases, func(p Purchase) bool {
		return p.Owner == entitlement.Owner{Account: x.Entitlements.Account, Basis: entitlement.Unlinked}
	})
}

func (q *inquiry) diagnoseGrant(grant *record.Grant) Diagnosis {
	held := q.named(heldBy(record.HeldIn(q.accounts[grant.Account]), grant.ID))
	ended := Diagnosis{Cause: Expired, at: grant.End(), chosen: true, plans: []string{grant.Plan}}
	switch {
	case grant.Revoked != 0 && grant.Revoked < grant.Until:
		ended.at, ended.Summary = grant.Revoked, fmt.Sprintf("The grant of %s was revoked on %s.", grant.Gives(), prose.Day(grant.Revoked))
	case grant.End() <= q.At:
		ended.Summary = fmt.Sprintf("The grant of %s ended on %s.", grant.Gives(), prose.Day(grant.End()))
	case len(held) == 0:
		c := q.caseOf(grant.Account, grant.ID, entitlement.Problem{Kind: entitlement.GrantWithoutPlan, Subject: grant.ID})
		return Diagnosis{Cause: PriceNotInCatalog}.advising(advice.For(c))
	case held[0].From > q.At:
		return Diagnosis{Cause: NotBegun, Summary: fmt.Sprintf("Will have %s, granted by %s.", withTerms(held, q.At), grant.Operator), Next: beginsByItself}
	case grant.Plan == "":
		return q.diagnoseOwnFeatures(grant)
	default:
		return Diagnosis{Cause: HasAccess, at: grant.Until, Summary: fmt.Sprintf("Has %s, granted by %s.", withTerms(held, q.At), grant.Operator)}
	}
	return q.exception(ended)
}

// diagnoseOwnFeatures names what a grant with no plan gives. Credits alone have no time, so that any plan is told first.
func (q *inquiry) diagnoseOwnFeatures(grant *record.Grant) Diagnosis {
	if q.accounts[grant.Account].UsedUp()[grant.ID] {
		return Diagnosis{Cause: Expired, at: grant.Start(), chosen: true, Summary: fmt.Sprintf("The grant of %s is spent or has expired.", grant.Gives())}
	}
	d := Diagnosis{Cause: HasAccess, Summary: fmt.Sprintf("Was granted %s by %s on %s.", grant.Gives(), grant.Operator, prose.Day(grant.Created))}
	if grant.End() != entitlement.Forever {
		d.Next = "It ends on " + prose.Day(grant.End()) + "."
	}
	return d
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
		return []Diagnosis{Diagnosis{Cause: Unknown, Summary: "This purchase is not stored, and could not be read from Stripe."}.mending(syncing(p))}
	case p.Erased:
		return []Diagnosis{linking(p.ID, asked, Diagnosis{Cause: Erased, Summary: "Its account was erased, so it gives access to nobody."})}
	case live && p.Owner.Basis == entitlement.Unlinked:
		// The customer is linked, so that what they buy next follows.
		payer := string(p.Owner.Account)
		d := Diagnosis{Cause: Unlinked}.advising(advice.For(q.caseOf(p.Owner.Account, p.ID, entitlement.Problem{Kind: entitlement.UnlinkedPayer, Subject: payer})))
		return []Diagnosis{linking(payer, asked, d)}
	case q.owns(p):
		return q.diagnoseDecision(p)
	case live && asked != "" && !q.isAnothers(p):
		return []Diagnosis{linking(p.ID, asked, Diagnosis{
			Cause: LinkedElsewhere, Takes: p.ifLinked,
			Summary: fmt.Sprintf("Paid, but the access is in the account %s, by %s.%s", p.Owner.Account, p.Owner.Basis.Words(), linkStory(p.Link)),
			Next:    "A link takes it from that account, so make sure which of the two it was bought for.",
		})}
	}
	return nil
}

func linking(stripeID string, account entitlement.AccountID, d Diagnosis) Diagnosis {
	return d.mending(advice.Step{Act: advice.Link, Subject: stripeID, Account: account})
}

func syncing(p Purchase) advice.Step { return advice.Step{Act: advice.Sync, Subject: p.ID} }

// caseOf gathers what advice needs about one of the sources of an account that has been read.
func (q *inquiry) caseOf(account entitlement.AccountID, source string, problem entitlement.Problem) advice.Case {
	c := advice.Case{Problem: problem, Account: account, Access: q.accounts[account], Facts: q.purchase(source).Facts(), Catalog: q.catalog, Now: q.At}
	c.Source, _ = c.Access.Source(source)
	if i := slices.IndexFunc(q.Grants, func(g *record.Grant) bool { return g.ID == source }); i >= 0 {
		c.Grant = q.Grants[i]
	}
	return c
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
	d := Diagnosis{}.mending(syncing(p))
	switch {
	case len(p.Events) > 0:
		event := p.Events[0] // Failed events come first.
		d.Event, d.Cause, d.Summary = event.ID, EventPending, fmt.Sprintf("Stripe sent %s, and it is waiting in the queue.", event.Type)
		if event.Status == record.Failed || event.Reason != "" {
			d = d.mending(advice.Step{Act: advice.Replay, Subject: event.ID})
			d.Cause = EventFailed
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
