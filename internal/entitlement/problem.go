package entitlement

import (
	"cmp"
	"slices"
	"time"
)

// ProblemKind names a kind of finding.
type ProblemKind string

// The problems that the rules can see.
const (
	UnmappedPrice ProblemKind = "unmapped_price"
	UnlinkedPayer ProblemKind = "unlinked_payer"
	UnknownStatus ProblemKind = "unknown_status"
	// GrantWithoutPlan is a grant that gives nothing, because its plan is not in the catalogue.
	GrantWithoutPlan ProblemKind = "grant_without_plan"
	// PaidWithoutAccess is a payment that stands and gives nothing, for a reason that no other problem names.
	PaidWithoutAccess ProblemKind = "paid_without_access"
	// ActiveWithoutAccess is a subscription that Stripe calls active, whose access has ended or is about to.
	ActiveWithoutAccess ProblemKind = "active_without_access"
	// PayingTwice is a subscription that adds nothing to what another purchase gives.
	PayingTwice ProblemKind = "paying_twice"
	// UnclearPayment is a refund or dispute of one of an invoice's several payments. Access is kept.
	UnclearPayment ProblemKind = "unclear_payment"
	// GrantPaymentReversed is a grant whose cited payment was refunded in full or lost in a dispute. It still gives its plan.
	GrantPaymentReversed ProblemKind = "grant_payment_reversed"
)

// HasAlarm reports whether a finding of this kind rings, unless it is muted.
func (k ProblemKind) HasAlarm() bool {
	return k == UnmappedPrice || k == PaidWithoutAccess || k == ActiveWithoutAccess
}

// AboutPayments reports whether a finding of this kind is about particular payments, and not about what was bought or by whom.
func (k ProblemKind) AboutPayments() bool {
	return k == PaidWithoutAccess || k == ActiveWithoutAccess || k == UnclearPayment
}

// Problem is something wrong with a price, a payer, a purchase or a grant.
type Problem struct {
	Kind ProblemKind `json:"kind"`
	// Subject is the Stripe id of the price, payer or purchase, or the grant's id.
	Subject string `json:"subject"`
	// Until is when it stops mattering. Zero is when its source's access ends, or never if there is none.
	Until Time `json:"until,omitempty"`
}

const (
	// RecheckLead is how long before a subscription's access runs out that it is
	// read from Stripe once more. It leaves room for retries.
	RecheckLead = time.Hour
	// usualDraft outlasts the hour for which Stripe keeps every renewal a draft.
	usualDraft = 2 * time.Hour
)

func (s *Source) raise(p Problem) {
	if !slices.Contains(s.Problems, p) {
		s.Problems = append(s.Problems, p)
	}
}

func (s *Source) raiseUnmapped(lines []Line) {
	for _, line := range lines {
		if line.Price != "" {
			problem := Problem{Kind: UnmappedPrice, Subject: line.Price}
			if s.Kind == KindOrder {
				problem.Until = line.Until
			}
			s.raise(problem)
		}
	}
}

// checkSubscription is the net under the rules. It raises a problem if a
// subscription gives nothing though it is paid for, or though Stripe called it active at read.
func (s *Source) checkSubscription(sub Subscription, read Time, c Catalog) {
	explained := s.Scheduled || s.RevokedBy != "" || slices.Contains(explainingRules, s.Rule)
	runningOut := read >= s.Until.Add(-RecheckLead) && read >= s.PaidUntil.Add(usualDraft)
	if sub.Status.running() && runningOut && !explained && c.wouldGive(sub.Items...) {
		s.raise(Problem{Kind: ActiveWithoutAccess, Subject: s.ID, Until: Forever})
	} else if end := openBooks(sub, c.Policy).paidInVain(s.Until > sub.EndedAt, c); end != 0 {
		s.raise(Problem{Kind: PaidWithoutAccess, Subject: s.ID, Until: end})
	}
}

// ReadLate reports whether a subscription that Stripe still calls active at read should have been paid for again by then.
func (f Facts) ReadLate(read Time, policy Policy) bool {
	decision, _ := Decide(f, policy)
	return f.Subscription.Status.running() && read >= cmp.Or(decision.PaidUntil, f.Subscription.PeriodEnd).Add(usualDraft)
}

func (s Status) running() bool { return s == Active || s == Trialing }

// explainingRules are those under which an active subscription is meant to give nothing.
var explainingRules = []Rule{
	RuleRefunded, RulePartlyRefunded, RuleDisputeOpen, RuleDisputeLost, RuleFirstFailed, RuleWaivedRevoked, RuleTrialUnfinished,
}

// paidInVain is the end of the time that is paid for and not given, or zero. gives says
// whether the subscription gives its standing lines. What was paid before a cancellation was given up with it.
func (b books) paidInVain(gives bool, c Catalog) (end Time) {
	for _, l := range b.lines {
		payment := l.invoice.Payment
		withheld := l.fell || l.standing == paid && !gives
		givenUp := b.Status == Canceled && (b.EndedAt == 0 || payment.PaidAt() <= b.EndedAt)
		if withheld && l.funded && l.Amount > 0 && !givenUp && l.Until > max(b.PeriodStart, b.EndedAt) && c.wouldGive(l.Item) {
			end = max(end, l.Until)
		}
	}
	return end
}

// Raised is a problem, and the purchase or grant that has it. Its Until is set.
type Raised struct {
	Problem
	Source string
}

// Problems lists what a person should look at in the account at t. One about access that has ended is left out.
func (a Access) Problems(t Time) []Raised {
	return append(a.raised(t), a.payingTwice(slices.DeleteFunc(a.Spans(), func(s Span) bool { return !s.covers(t) }))...)
}

// raised lists the problems that each source has by itself.
func (a Access) raised(t Time) []Raised {
	ends := map[string]Time{}
	for _, span := range a.Spans() {
		ends[span.Source] = max(ends[span.Source], span.Until)
	}
	var raised []Raised
	for _, source := range a.Sources {
		for _, problem := range source.Problems {
			switch problem.Kind {
			case UnknownStatus:
				problem.Until = Forever
			case UnmappedPrice:
				problem.Until = cmp.Or(problem.Until, source.Until, Forever)
			default:
				problem.Until = cmp.Or(problem.Until, ends[source.ID], source.Until, Forever)
			}
			if problem.Until > t {
				raised = append(raised, Raised{problem, source.ID})
			}
		}
	}
	return raised
}

// payingTwice finds the live subscriptions whose every plan is also given by
// another, or by an order for good. Of two that are alike, it names the one with the later id.
func (a Access) payingTwice(spans []Span) (raised []Raised) {
	var subscriptions []string
	givers, bySource := map[string][]Span{}, map[string][]Span{}
	for _, span := range spans {
		switch source, _ := a.Source(span.Source); {
		case source.Kind == KindSubscription && source.Rule != RulePaidTimeKept:
			subscriptions = append(subscriptions, source.ID)
		case source.Kind != KindOrder || span.Until != Forever:
			continue
		}
		givers[span.Plan], bySource[span.Source] = append(givers[span.Plan], span), append(bySource[span.Source], span)
	}
	slices.Sort(subscriptions)
	spare := map[string]bool{}
	for _, id := range slices.Backward(slices.Compact(subscriptions)) {
		until := Forever
		for _, span := range bySource[id] {
			var givenAnyway Time
			features := a.Plans[span.Plan].Features
			addsUp := features.countsUnits() || features.hasCredits()
			for _, other := range givers[span.Plan] {
				if other.Source != id && !spare[other.Source] && !addsUp {
					givenAnyway = max(givenAnyway, other.Until)
				}
			}
			until = min(until, span.Until, givenAnyway)
		}
		if spare[id] = until != 0; spare[id] {
			raised = append(raised, Raised{Problem{PayingTwice, id, until}, id})
		}
	}
	return raised
}
