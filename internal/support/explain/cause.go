package explain

import (
	"cmp"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support/advice"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// Cause is the answer to "why does this account have the access that it has?".
type Cause string

// The causes.
const (
	EventFailed         Cause = "event_failed"
	EventPending        Cause = "event_pending"
	EventDismissed      Cause = "event_dismissed"
	EventNeverCame      Cause = "event_never_came"
	Unlinked            Cause = "unlinked"
	LinkedElsewhere     Cause = "linked_to_another_account"
	PriceNotInCatalog   Cause = "price_not_in_catalog"
	PaidWithoutAccess   Cause = "paid_without_access"
	ActiveWithoutAccess Cause = "active_without_access"
	HasAccess           Cause = "has_access"
	NotBegun            Cause = "not_begun"
	PaymentPending      Cause = "payment_pending"
	Disputed            Cause = "disputed"
	Refunded            Cause = "refunded"
	Expired             Cause = "expired"
	NeverPaid           Cause = "never_paid"
	Erased              Cause = "erased"
	Unknown             Cause = "unknown"
)

// oursToMend lists, most urgent first, the causes by which someone may have paid and be without access through no fault of their own.
var oursToMend = []Cause{
	EventFailed, EventPending, EventDismissed, EventNeverCame, Unlinked, LinkedElsewhere, PriceNotInCatalog, PaidWithoutAccess, ActiveWithoutAccess,
}

// recently is how long a loss stays the likeliest reason for a question: two missed monthly renewals, and time to notice.
const recently = 90 * entitlement.Day

// Diagnosis names one cause, and the command that mends it or makes an exception.
type Diagnosis struct {
	Cause Cause `json:"cause"`
	// Summary says what they have, until when and why, and Next what happens next or should be done.
	Summary string `json:"summary"`
	Next    string `json:"next,omitempty"`
	// Takes says who loses what by the command, if anyone does.
	Takes    string `json:"takes,omitempty"`
	Purchase string `json:"purchase,omitempty"`
	Event    string `json:"event,omitempty"`
	// Command is safe to paste into bash or zsh once any word in capitals is filled in.
	Command string `json:"command,omitempty"`
	// Mend is the step that Command does, for a page to offer. Ways is set if Next is advice, and is what it says.
	Mend advice.Step  `json:"-"`
	Ways []advice.Way `json:"-"`
	// AtRisk is set for access that will end unless a payment comes through.
	AtRisk bool `json:"-"`

	// source is the purchase or grant.
	source string
	// at is when access ends, for HasAccess. Otherwise it is when plans were lost, or asked for in vain.
	at    record.Time
	plans []string
	// ending is set for the access of a subscription that will not renew.
	ending bool
	// chosen is set for a loss that is no mishap: it was canceled, paused or used up, or ran its term.
	chosen bool
	// intended is set when it is meant to give nothing, by the catalogue or by whoever dismissed its finding.
	intended bool
}

// mending returns the diagnosis with the step that mends it, or makes an exception.
func (d Diagnosis) mending(step advice.Step) Diagnosis {
	d.Mend, d.Command = step, step.Command()
	return d
}

// advising returns the diagnosis with advice for what to do next. If that has no command, it keeps its own.
func (d Diagnosis) advising(a advice.Advice) Diagnosis {
	d.Summary, d.Next, d.Ways = prose.Sentences(d.Summary, a.Summary), a.NextStep(), a.Ways
	return d.mending(cmp.Or(a.First(), d.Mend))
}

// OursToMend reports whether someone may have paid and be without access through no fault of their own.
func (d Diagnosis) OursToMend() bool { return !d.intended && slices.Contains(oursToMend, d.Cause) }

// sort puts the answer first: the purchase that was asked about, then what is ours to mend, then the
// latest loss that nothing has made good, then the access that lasts longest, then the rest, newest first.
// What they chose to end comes after whatever they still pay for.
func (q *inquiry) sort(found []Diagnosis) {
	paying := slices.ContainsFunc(found, func(d Diagnosis) bool { return d.Cause == HasAccess && d.Purchase != "" && d.at != 0 })
	renewing := slices.ContainsFunc(found, func(d Diagnosis) bool {
		return d.Cause == HasAccess && !d.ending && q.purchase(d.Purchase).Source.Kind == entitlement.KindSubscription
	})
	rank := func(d Diagnosis) int {
		switch last := len(oursToMend); {
		case d.OursToMend():
			return slices.Index(oursToMend, d.Cause)
		case d.intended:
			return last + 5
		case d.Cause == HasAccess && (!d.ending || !renewing):
			return last + 1
		case d.Cause == HasAccess:
			return last + 2
		case d.Cause == NotBegun:
			return last + 3
		case q.stillMissed(d) && (!d.chosen || !paying):
			return last
		default:
			return last + 4
		}
	}
	aside := func(d Diagnosis) int {
		if q.trail.Named != "" && d.Purchase == q.trail.Named {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(found, func(a, b Diagnosis) int {
		return cmp.Or(cmp.Compare(aside(a), aside(b)), cmp.Compare(rank(a), rank(b)), cmp.Compare(b.at, a.at))
	})
}

// stillMissed reports whether the account recently lost a plan, and has less than that plan would give.
// A subscription taken out since then is what they chose in its place.
func (q *inquiry) stillMissed(d Diagnosis) bool {
	replaced := slices.ContainsFunc(q.Purchases, func(p Purchase) bool {
		return p.ID != d.Purchase && q.owns(p) && p.Ends > q.At && p.Source.Kind == entitlement.KindSubscription && p.Facts().Created > d.at
	})
	return !replaced && d.at > q.At.Add(-recently) && slices.ContainsFunc(d.plans, func(plan string) bool {
		return fallsShort(q.Entitlements.Features, q.featuresOf(record.Held{Plan: plan, Quantity: 1}))
	})
}
