package entitlement

import (
	"cmp"
	"maps"
	"slices"
)

// Shift says how a feature differs between two answers. The values are shown in JSON.
type Shift string

// The shifts. A feature that differs in several ways has the first that applies.
const (
	ShiftGains   Shift = "gains"
	ShiftLoses   Shift = "loses"
	ShiftFewer   Shift = "fewer credits"
	ShiftMore    Shift = "more credits"
	ShiftLowered Shift = "lower limit"
	ShiftRaised  Shift = "higher limit"
	// ShiftHigherText is the text of a later plan. ShiftOtherText is an earlier one's, or a rewording that the app may not know.
	ShiftHigherText Shift = "higher text"
	ShiftOtherText  Shift = "other text"
	ShiftEndsSooner Shift = "ends sooner"
	ShiftEndsLater  Shift = "ends later"
)

// Takes reports whether the account is left with less.
func (s Shift) Takes() bool {
	return s == ShiftLoses || s == ShiftFewer || s == ShiftLowered || s == ShiftOtherText || s == ShiftEndsSooner
}

// FeatureDifference is one feature before and after a change. The side that lacks it is zero.
type FeatureDifference struct {
	Feature string
	Shift   Shift
	Was, Is Feature
	// From is set if the two are the same until that later moment. Was and Is are then as of it.
	From Time
}

// Extent is how much of a plan an account has from all of its sources. It is zero for none.
type Extent struct {
	// Quantity is 1 for a plan of which a second unit gives nothing more.
	Quantity int64
	// From is set if it has yet to begin.
	From, Until Time
}

// PlanDifference is one plan before and after a change.
type PlanDifference struct {
	Plan    string
	Was, Is Extent
}

// Difference is what a change does to a whole account. Both lists are in order of name.
type Difference struct {
	Plans    []PlanDifference
	Features []FeatureDifference
}

// Takes reports whether the account is left with less of any feature, now or later, or loses a plan and gains none for it.
func (d Difference) Takes() bool {
	loses := slices.ContainsFunc(d.Plans, func(p PlanDifference) bool { return p.Is == Extent{} })
	gains := slices.ContainsFunc(d.Plans, func(p PlanDifference) bool { return p.Was == Extent{} })
	return loses && !gains || slices.ContainsFunc(d.Features, func(f FeatureDifference) bool { return f.Shift.Takes() })
}

// Position is all that decides an account's answers: its own access, and the features that every account has.
type Position struct {
	Access
	Free Features
}

// WhatChanges compares a whole account before and after a change made at t, with its credits and
// all of its sources. Every preview, confirmation and report of a change is worded from its result.
func WhatChanges(before, after Position, t Time) Difference {
	d := Difference{Features: CompareFeatures(before.At(t, before.Free), after.At(t, after.Free))}
	turns := slices.Compact(slices.Sorted(slices.Values(append(before.Turns(t), after.Turns(t)...))))
	for _, turn := range turns[:min(len(turns), maxTurnsAhead)] {
		for _, later := range CompareFeatures(before.At(turn, before.Free), after.At(turn, after.Free)) {
			if !slices.ContainsFunc(d.Features, func(f FeatureDifference) bool { return f.Feature == later.Feature }) {
				later.From = turn
				d.Features = append(d.Features, later)
			}
		}
	}
	slices.SortFunc(d.Features, func(x, y FeatureDifference) int { return cmp.Compare(x.Feature, y.Feature) })
	was, is := before.extents(t), after.extents(t)
	for _, plan := range keysOfEither(was, is) {
		if was[plan] != is[plan] {
			d.Plans = append(d.Plans, PlanDifference{plan, was[plan], is[plan]})
		}
	}
	return d
}

// CompareFeatures is the part of WhatChanges that needs only two answers for one moment. It is in order of name.
func CompareFeatures(before, after FeatureSet) (differences []FeatureDifference) {
	for _, name := range keysOfEither(before, after) {
		was, had := before[name]
		is, has := after[name]
		shift := shiftOf(was, is)
		if !had {
			shift = ShiftGains
		} else if !has {
			shift = ShiftLoses
		}
		if shift != "" {
			differences = append(differences, FeatureDifference{Feature: name, Shift: shift, Was: was, Is: is})
		}
	}
	return differences
}

func shiftOf(was, is Feature) Shift {
	switch {
	case was.Unlimited && !is.Unlimited:
		return ShiftFewer
	case is.Unlimited && !was.Unlimited:
		return ShiftMore
	case is.Balance < was.Balance:
		return ShiftFewer
	case is.Balance > was.Balance:
		return ShiftMore
	case is.NextRefill() > was.NextRefill():
		return ShiftFewer
	case is.NextRefill() < was.NextRefill():
		return ShiftMore
	case is.Limit != 0 && (was.Limit == 0 || is.Limit < was.Limit):
		return ShiftLowered
	case is.Limit != was.Limit:
		return ShiftRaised
	case is.Text != was.Text && is.Rank > was.Rank:
		return ShiftHigherText
	case is.Text != was.Text:
		return ShiftOtherText
	case is.End() < was.End():
		return ShiftEndsSooner
	case is.End() > was.End():
		return ShiftEndsLater
	}
	return ""
}

// NextRefill is RefillsAt as a Time: Forever if no more credits are due.
func (f Feature) NextRefill() Time {
	if f.RefillsAt == nil {
		return Forever
	}
	return At(*f.RefillsAt)
}

// extents adds up, by plan, what has yet to end at t. The quantity is that at t, or when the plan begins.
func (a Access) extents(t Time) map[string]Extent {
	spans := slices.DeleteFunc(a.Spans(), func(s Span) bool { return s.Until <= t || s.Plan == "" })
	slices.SortStableFunc(spans, func(x, y Span) int { return cmp.Compare(x.From, y.From) })
	extents := map[string]Extent{}
	for _, span := range spans {
		e, seen := extents[span.Plan]
		if !seen && span.From > t {
			e.From = span.From
		}
		if features := a.FeaturesOf(span); span.lengthened || !features.countsUnits() && !features.hasCredits() {
			e.Quantity = max(e.Quantity, 1)
		} else if span.From <= max(t, e.From) {
			e.Quantity += span.Quantity
		}
		e.Until = max(e.Until, span.Until)
		extents[span.Plan] = e
	}
	return extents
}

func keysOfEither[M ~map[string]V, V any](a, b M) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))))
}
