package entitlement

import (
	"cmp"
	"slices"
)

// lasting is a purchase that goes on giving: a live subscription, or an order for good.
type lasting struct {
	Source
	spans []Span
	until Time
}

// payingTwice finds, at t, the purchases that double another. Of each two it names the one whose loss costs
// the customer least: the one that the other covers, or else the one whose paid time ends first, or else the later.
func (a Access) payingTwice(t Time) (raised []Raised) {
	purchases := slices.DeleteFunc(a.lasting(t), func(p lasting) bool { return p.Canceling || p.Lacks() == LackOfPayment })
	slices.SortStableFunc(purchases, func(x, y lasting) int {
		return cmp.Or(cmp.Compare(cmp.Or(y.PaidUntil, Forever), cmp.Or(x.PaidUntil, Forever)), cmp.Compare(x.Start, y.Start))
	})
	var kept []lasting
	for _, p := range purchases {
		i := slices.IndexFunc(kept, func(k lasting) bool { return a.covers(k, p) || a.covers(p, k) || a.sharePlan(k, p) })
		if i < 0 {
			kept = append(kept, p)
			continue
		}
		if a.covers(p, kept[i]) && !a.covers(kept[i], p) {
			p, kept[i] = kept[i], p
		}
		raised = append(raised, Raised{Problem{Kind: PayingTwice, Subject: p.ID, With: kept[i].ID, Until: min(p.until, kept[i].until)}, p.ID})
	}
	return raised
}

// ReplacementOf names a live purchase that has, or covers, the plans of a subscription whose payment has failed.
func (a Access) ReplacementOf(plans []string, t Time) (string, bool) {
	failed := lasting{Source: Source{Kind: KindSubscription}}
	for _, plan := range plans {
		failed.spans = append(failed.spans, Span{Plan: plan})
	}
	for _, p := range a.lasting(t) {
		if !p.Canceling && p.Lacks() != LackOfPayment && (a.covers(p, failed) || slices.ContainsFunc(p.spans, func(s Span) bool { return slices.Contains(plans, s.Plan) })) {
			return p.ID, true
		}
	}
	return "", false
}

func (a Access) lasting(t Time) (purchases []lasting) {
	for _, span := range a.Spans() {
		source, _ := a.Source(span.Source)
		forGood := source.Kind == KindOrder && span.Until == Forever && !a.FeaturesOf(span).onlySingleLots()
		if !span.covers(t) || !forGood && source.Kind != KindSubscription {
			continue
		}
		if n := len(purchases); n == 0 || purchases[n-1].ID != source.ID {
			purchases = append(purchases, lasting{Source: source, until: Forever})
		}
		p := &purchases[len(purchases)-1]
		p.spans, p.until = append(p.spans, span), min(p.until, span.Until)
	}
	return purchases
}

// sharePlan reports whether both have a plan of which a second unit raises no limit.
func (a Access) sharePlan(x, y lasting) bool {
	return slices.ContainsFunc(x.spans, func(s Span) bool {
		return slices.ContainsFunc(y.spans, func(o Span) bool { return o.Plan == s.Plan }) && !a.FeaturesOf(s).countsUnits()
	})
}

// covers reports whether small adds nothing to big. A subscription never covers an order for good, which outlasts it.
func (a Access) covers(big, small lasting) bool {
	if big.Kind == KindSubscription && small.Kind == KindOrder {
		return false
	}
	for _, span := range small.spans {
		features := a.FeaturesOf(span)
		if len(features) == 0 {
			return false
		}
		for name, wanted := range features {
			if wanted.Base == 0 && wanted.Add == 0 || !slices.ContainsFunc(big.spans, func(s Span) bool {
				given := a.FeaturesOf(s)[name]
				return given == Unlimited || wanted.Base > 0 && given.Base >= wanted.Base
			}) {
				return false
			}
		}
	}
	return true
}
