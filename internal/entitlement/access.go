package entitlement

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Limits on one account. At both, its record still fits DynamoDB's 400 KB item.
const (
	// MaxSources counts the purchases and grants in its record. Those that have been archived are not among them.
	MaxSources = 2000
	// MaxHoldings counts the plans held, once for each source that holds one.
	MaxHoldings = 10000
)

// Access is all that an account holds, with its end times. It needs only a
// clock to become an answer, so access ends on time even if no event comes.
type Access struct {
	// Sources is sorted by id.
	Sources []Source `json:"sources,omitempty"`
	// Plans copies from the catalogue each plan that a source holds.
	Plans map[string]Plan `json:"plans,omitempty"`
	// Tariffs copies from the catalogue what each price or plan in a ledger has given in credits.
	Tariffs map[string][]Term `json:"tariffs,omitempty"`
	// LastPaid is when the account had last paid, before its latest change. It outlasts the archiving of that purchase or invoice.
	LastPaid Time `json:"last_paid,omitempty"`
	FeatureNames
	Wallet
}

// Wallet is the part of an account's credits that belongs to none of its purchases or grants.
type Wallet struct {
	// FreeSpent is what has been spent from the free allowance.
	FreeSpent []Tally `json:"free_spent,omitempty"`
	// FirstSpend is when the account first spent any credits, from which free ones roll over. FreeSeen is to them what Ledger.Seen is.
	FirstSpend Time  `json:"first_spend,omitempty"`
	FreeSeen   int64 `json:"free_seen,omitempty"`
	Holds      Holds `json:"holds,omitempty"`
}

// Combine makes the access that the sources give under a catalogue. Their order
// does not matter. It sets or clears GrantWithoutPlan on each grant.
func Combine(sources []Source, c Catalog) Access {
	a := Access{Sources: slices.SortedFunc(slices.Values(sources), func(x, y Source) int { return cmp.Compare(x.ID, y.ID) })}
	for i, source := range a.Sources {
		a.price(&a.Sources[i], c)
		if source.IsGrant() {
			a.Sources[i].Problems = source.grantProblems(c)
		}
		for _, holding := range source.Holdings {
			if plan, ok := c.Plan(holding.Plan); ok {
				if a.Plans == nil {
					a.Plans = map[string]Plan{}
				}
				a.Plans[holding.Plan] = Plan{Duration: plan.Duration, Features: plan.Features}
			}
		}
	}
	return a
}

// Recombine is Combine for the account that has a, whose wallet it keeps.
func (a Access) Recombine(sources []Source, c Catalog) Access {
	combined := Combine(sources, c)
	combined.Wallet, combined.LastPaid = a.Wallet, a.lastPaid()
	return combined
}

// Check reports whether the account is over a limit.
func (a Access) Check() error {
	holdings := 0
	for _, source := range a.Sources {
		holdings += len(source.Holdings)
	}
	switch {
	case len(a.Sources) > MaxSources:
		return fmt.Errorf("an account can have at most %d purchases and grants that have not ended; link some to another account", MaxSources)
	case holdings > MaxHoldings:
		return fmt.Errorf("an account's purchases can hold at most %d plans in all; link some to another account", MaxHoldings)
	}
	return nil
}

// Source finds one of the account's sources.
func (a Access) Source(id string) (Source, bool) {
	i, found := slices.BinarySearchFunc(a.Sources, id, func(s Source, id string) int { return cmp.Compare(s.ID, id) })
	if !found {
		return Source{}, false
	}
	return a.Sources[i], true
}

// Span is a stretch of time in which a source gives a plan.
type Span struct {
	Source   string
	Plan     string
	Quantity int64
	// From is zero unless the span has a service period, or is a pass that follows another.
	From, Until Time
	// PaidUntil is where a subscription's leeway or grace begins. For anything else it is Until.
	PaidUntil Time

	// own is a grant's own features, which it gives in place of a plan.
	own Features
	// pass is set for a pass, and lengthened if its quantity has gone into its length.
	pass, lengthened bool
}

// FeaturesOf is what a span gives.
func (a Access) FeaturesOf(s Span) Features {
	if s.own != nil {
		return s.own
	}
	return a.Plans[s.Plan].Features
}

func (s Span) covers(t Time) bool { return s.From <= t && t < s.Until }

// Spans lays the holdings out in time. Passes for one plan stack, in order of purchase, and a pack ends when its credits expire.
func (a Access) Spans() []Span {
	byPurchase := slices.SortedStableFunc(slices.Values(a.Sources), func(x, y Source) int { return cmp.Compare(x.Start, y.Start) })
	passEnds := map[string]Time{}
	var spans []Span
	for _, source := range byPurchase {
		for _, holding := range source.Holdings {
			plan := a.Plans[holding.Plan]
			span := Span{Source: source.ID, Plan: holding.Plan, Quantity: holding.Quantity, From: holding.From, Until: cmp.Or(holding.Until, source.Until)}
			span.own = holding.Features
			if span.pass = source.Kind == KindOrder && plan.Duration > 0 && holding.Until == 0; span.pass {
				start, units := source.Start, int64(1)
				if span.lengthened = !holding.QuantityOnce; span.lengthened {
					units = holding.Quantity
				}
				if end := max(passEnds[holding.Plan], holding.After); end != 0 {
					start = max(start, end)
					span.From = start
				}
				span.Until = passEnd(start, plan.Duration, units)
				passEnds[holding.Plan] = span.Until
			} else if life := a.packLife(source, span); life > 0 {
				span.Until = min(span.Until, max(source.Start, span.From).Add(life))
			}
			if span.PaidUntil = cmp.Or(holding.PaidUntil, source.PaidUntil, span.Until); len(a.FeaturesOf(span)) > 0 {
				spans = append(spans, span)
			}
		}
	}
	return spans
}

func passEnd(start Time, each time.Duration, quantity int64) Time {
	seconds := max(int64(each/time.Second), 1)
	if quantity > int64(Forever)/seconds {
		return Forever
	}
	return min(start+Time(seconds*quantity), Forever)
}

// Same reports whether the app could never tell a from b: they have the same
// notices, and give the same features from the same sources at the same times.
func (a Access) Same(b Access) bool {
	return slices.Equal(a.Notices(0), b.Notices(0)) && slices.EqualFunc(a.Spans(), b.Spans(), func(x, y Span) bool {
		features := a.FeaturesOf(x)
		source, _ := a.Source(x.Source)
		// A single lot is as it was sold, whatever its plan says now.
		same := func(p, q Allowance) bool {
			return p == q || source.Kind != KindSubscription && p.singleLot() && q.singleLot()
		}
		return x.Source == y.Source && x.From == y.From && x.Until == y.Until &&
			maps.EqualFunc(features, b.FeaturesOf(y), same) &&
			(x.Quantity == y.Quantity || !features.countsUnits())
	}) && a.sameCredits(b) && a.noticesEndWith(b)
}

// Turns lists, in order, the moments after t at which a span begins or ends, or credits expire before theirs does.
func (a Access) Turns(t Time) []Time {
	turns := a.expiries(t)
	for _, span := range a.Spans() {
		for _, turn := range []Time{span.From, span.Until} {
			if turn > t && turn != Forever {
				turns = append(turns, turn)
			}
		}
	}
	slices.Sort(turns)
	return slices.Compact(turns)
}

// PaidUntil is when the time that was bought of a plan ends, without leeway or grace. If the account has not
// bought that plan, it is when that of its subscriptions and passes does. A pack is not paid time.
func (a Access) PaidUntil(plan string) Time {
	var same, other Time
	for _, span := range a.Spans() {
		switch source, _ := a.Source(span.Source); {
		case source.IsGrant(), source.Kind == KindOrder && !span.pass && a.FeaturesOf(span).onlySingleLots():
		case span.Plan == plan:
			same = max(same, span.PaidUntil)
		case span.PaidUntil != Forever:
			other = max(other, span.PaidUntil)
		}
	}
	return cmp.Or(same, other)
}

// Paying reports whether a purchase gives the account anything at t.
func (a Access) Paying(t Time) bool {
	return slices.ContainsFunc(a.Spans(), func(span Span) bool {
		if !span.covers(t) {
			return false
		}
		source, _ := a.Source(span.Source)
		return !source.IsGrant()
	})
}
