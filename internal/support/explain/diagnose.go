package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support/lookup"
	"github.com/paidup-dev/paidup/internal/support/shell"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// Cause is the answer to "why does this account have the access that it has?".
type Cause string

// The causes. Those up to PaidWithoutAccess are ours to mend.
const (
	EventFailed       Cause = "event_failed"
	EventPending      Cause = "event_pending"
	EventNeverCame    Cause = "event_never_came"
	Unlinked          Cause = "unlinked"
	LinkedElsewhere   Cause = "linked_to_another_account"
	PriceNotInCatalog Cause = "price_not_in_catalog"
	PaidWithoutAccess Cause = "paid_without_access"
	HasAccess         Cause = "has_access"
	PaymentPending    Cause = "payment_pending"
	Disputed          Cause = "disputed"
	Refunded          Cause = "refunded"
	Expired           Cause = "expired"
	NeverPaid         Cause = "never_paid"
	Erased            Cause = "erased"
	Unknown           Cause = "unknown"
)

// urgency orders the causes that come before all others. The rest keep the purchases' order, newest first.
var urgency = []Cause{EventFailed, EventPending, EventNeverCame, Unlinked, LinkedElsewhere, PriceNotInCatalog, PaidWithoutAccess, HasAccess}

func (c Cause) rank() int {
	if i := slices.Index(urgency, c); i >= 0 {
		return i
	}
	return len(urgency)
}

// OursToMend reports whether someone may have paid and be without access through no fault of their own.
func (c Cause) OursToMend() bool { return c.rank() < HasAccess.rank() }

// Diagnosis names one cause, and the command that mends it or makes an exception.
type Diagnosis struct {
	Cause    Cause  `json:"cause"`
	Summary  string `json:"summary"`
	Purchase string `json:"purchase,omitempty"`
	Event    string `json:"event,omitempty"`
	// Command is safe to paste into bash or zsh once any word in capitals is filled in.
	Command string `json:"command,omitempty"`

	// ends is set for HasAccess, so that the longest-lasting source is the answer.
	ends record.Time
}

func diagnose(x Explanation, t *lookup.Trail) []Diagnosis {
	var found []Diagnosis
	for _, p := range x.Purchases {
		if d, ok := diagnosePurchase(p, x, t.Account); ok {
			d.Purchase = p.ID
			found = append(found, d)
		}
	}
	for _, grant := range x.Grants {
		switch {
		case grant.Revoked != 0:
			found = append(found, Diagnosis{Cause: Expired, Summary: fmt.Sprintf("The grant of %s was revoked on %s.", grant.Plan, prose.Day(grant.Revoked)), Command: shell.Grant(grant.Account)})
		case grant.Until <= x.At:
			found = append(found, Diagnosis{Cause: Expired, Summary: fmt.Sprintf("The grant of %s ended on %s.", grant.Plan, prose.Day(grant.Until)), Command: shell.Grant(grant.Account)})
		case slices.ContainsFunc(x.Spans, func(s entitlement.Span) bool { return s.Source == grant.ID }):
			found = append(found, Diagnosis{Cause: HasAccess, ends: grant.Until, Summary: fmt.Sprintf("Has %s %s, granted by %s.", grant.Plan, prose.Until(grant.Until), grant.Operator)})
		default:
			found = append(found, Diagnosis{Cause: PriceNotInCatalog, Summary: fmt.Sprintf("The granted plan %s gives nothing under the catalogue in force.", grant.Plan), Command: shell.Push})
		}
	}
	switch {
	case len(found) > 0:
	case t.StripeErr != nil:
		found = append(found, Diagnosis{Cause: Unknown, Summary: "Nothing is stored under this id, and Stripe could not be asked. Try again when it answers."})
	default:
		found = append(found, Diagnosis{
			Cause: NeverPaid, Command: shell.Explain("EMAIL"),
			Summary: "No purchase was found, here or in Stripe. If they have a receipt, search by the email address or the id on it.",
		})
	}
	// A question about one purchase is answered about that purchase first.
	aside := func(d Diagnosis) int {
		if t.Named != "" && d.Purchase == t.Named {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(found, func(a, b Diagnosis) int {
		return cmp.Or(cmp.Compare(aside(a), aside(b)), cmp.Compare(a.Cause.rank(), b.Cause.rank()), cmp.Compare(b.ends, a.ends))
	})
	return found
}

// diagnosePurchase says what one purchase means for the account. asked is the account, if the query named one.
func diagnosePurchase(p Purchase, x Explanation, asked entitlement.AccountID) (Diagnosis, bool) {
	account := x.Entitlements.Account
	if d, behind := diagnoseLag(p); behind {
		return d, true
	}
	switch {
	case p.checkout != nil:
		return Diagnosis{Cause: NeverPaid, Summary: prose.Sentence(p.StripeSays), Command: shell.Grant(account)}, true
	case p.Ours == nil:
		return Diagnosis{Cause: Unknown, Summary: "This purchase is not stored, and could not be read from Stripe.", Command: shell.Command("sync", p.ID)}, true
	case p.Erased:
		return Diagnosis{Cause: Erased, Summary: "Its account was erased, so it gives access to nobody.", Command: shell.Link(p.ID, asked)}, true
	}

	live := p.Ends > x.At
	// The account that the purchase was meant for, if that is not its owner.
	meant := asked
	for _, name := range p.Ours.Names.Accounts() {
		if asked == "" && name != p.Owner.Account && p.Owner.Basis == entitlement.ByPurchaseLink {
			meant = name
		}
	}
	paying := slices.ContainsFunc(x.Purchases, func(own Purchase) bool { return own.Owner.Account == meant && own.Ends > x.At })
	switch elsewhere := meant != "" && meant != p.Owner.Account; {
	case live && p.Owner.Basis == entitlement.Unlinked:
		return Diagnosis{
			Cause: Unlinked, Command: shell.Link(string(p.Owner.Account), asked),
			Summary: fmt.Sprintf("Paid, but nothing says whose it is, so the access is held under %s.", p.Owner.Account),
		}, true
	case elsewhere && paying && !slices.Contains(p.Ours.Names.Accounts(), meant):
		return Diagnosis{}, false // One customer can pay for several accounts.
	case live && elsewhere:
		return Diagnosis{
			Cause: LinkedElsewhere, Command: shell.Link(p.ID, meant),
			Summary: fmt.Sprintf("Paid, but the access is in the account %s, by %s. A link takes it from that account.", p.Owner.Account, p.Owner.Basis.Words()),
		}, true
	case p.Owner.Account != account && !live:
		return Diagnosis{}, false
	}
	return diagnoseDecision(p, account, x.At), true
}

// diagnoseLag explains a purchase on which we are, or may be, behind Stripe.
func diagnoseLag(p Purchase) (Diagnosis, bool) {
	if p.Stripe != nil && !p.Differs {
		return Diagnosis{}, false
	}
	if len(p.Events) > 0 {
		event := p.Events[0] // Failed events come first.
		d := Diagnosis{Cause: EventPending, Event: event.ID, Command: shell.Command("events", "replay", event.ID)}
		switch {
		case event.Status == record.Failed:
			d.Cause, d.Summary = EventFailed, fmt.Sprintf("Stripe sent %s, and applying it failed: %s.", event.Type, event.Reason)
		case event.Reason != "":
			d.Cause, d.Summary = EventFailed, fmt.Sprintf("Stripe sent %s. Applying it has failed so far, and is being retried: %s.", event.Type, event.Reason)
		default:
			d.Summary, d.Command = fmt.Sprintf("Stripe sent %s, and it is waiting in the queue.", event.Type), shell.Command("sync", p.ID)
		}
		return d, true
	}
	if !p.Differs {
		return Diagnosis{}, false
	}
	return Diagnosis{
		Cause: EventNeverCame, Command: shell.Command("sync", p.ID),
		Summary: fmt.Sprintf("Stripe has a change that no event told us of. It says: %s.", p.Stripe.Summary()),
	}, true
}

func diagnoseDecision(p Purchase, account entitlement.AccountID, now record.Time) Diagnosis {
	var unmapped []string
	for _, problem := range p.Source.Problems {
		if problem.Kind == entitlement.UnmappedPrice {
			unmapped = append(unmapped, problem.Subject)
		}
	}
	d := Diagnosis{Cause: Expired, Summary: p.Reason, Command: shell.Grant(account)}
	switch live := p.Ends > now; {
	case len(unmapped) > 0 && (live || p.Source.Rule == entitlement.RuleOrderUnmatched):
		return Diagnosis{
			Cause: PriceNotInCatalog, Command: shell.Push,
			Summary: fmt.Sprintf("Paid, but %s matches no plan. Add it to a plan's match list and push the catalogue.", strings.Join(unmapped, ", ")),
		}
	case live:
		return Diagnosis{Cause: HasAccess, ends: p.Ends, Summary: fmt.Sprintf("%s has access %s. %s", p.Owner.Account, prose.Until(p.Ends), p.Reason)}
	case slices.ContainsFunc(p.Source.Problems, func(p entitlement.Problem) bool { return p.Kind == entitlement.PaidWithoutAccess && p.Until > now }),
		p.Source.Rule == entitlement.RuleOrderIgnored:
		d.Cause, d.Summary = PaidWithoutAccess, "Paid, and it gives nothing. "+p.Reason
		return d
	case p.Ends != 0:
		d.Summary = fmt.Sprintf("Access ended on %s. %s", prose.Day(p.Ends), p.Reason)
	}
	switch cmp.Or(p.Source.RevokedBy, p.Source.Rule) {
	case entitlement.RuleRefunded, entitlement.RulePartlyRefunded:
		d.Cause = Refunded
	case entitlement.RuleDisputeLost, entitlement.RuleDisputeOpen:
		d.Cause = Disputed
	case entitlement.RuleOrderPending, entitlement.RuleDebitPending, entitlement.RuleOrderInvoiced:
		d.Cause = PaymentPending
	case entitlement.RuleIncomplete, entitlement.RuleExpired, entitlement.RuleFirstFailed, entitlement.RuleOrderFailed, entitlement.RuleOrderWithdrawn:
		d.Cause = NeverPaid
		if payments := p.Ours.Payments(); len(payments) > 0 && payments[len(payments)-1].State == entitlement.Processing {
			d.Cause = PaymentPending
		}
	case entitlement.RuleUnknownStatus:
		d.Cause = Unknown
	default:
	}
	return d
}
