package movein

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// slack is how far two ends may be apart and still be the same: a date has no hour, and an export often no time zone.
const slack = entitlement.Day

// Change is one way in which paidup's answer differs from the old system's.
type Change struct {
	Feature string            `json:"feature"`
	Effect  entitlement.Shift `json:"effect"`
	Summary string            `json:"summary"`
}

// yardstick is what a file as a whole speaks of. An account's silence on one of those things means that it has none.
type yardstick struct {
	catalog entitlement.Catalog
	now     entitlement.Time
	// plans is set if the file lists plans, and so covers every feature. Otherwise it covers those in named.
	plans bool
	named map[string]bool
	// balances holds the features of which it gives balances.
	balances map[string]bool
}

func yardstickOf(rows []Row, c entitlement.Catalog, now entitlement.Time) yardstick {
	y := yardstick{catalog: c, now: now, named: map[string]bool{}, balances: map[string]bool{}}
	for _, r := range rows {
		switch y.plans = y.plans || r.Plan != ""; {
		case r.Balance != nil:
			y.balances[r.Feature] = true
		case r.Credits == nil && r.Feature != "":
			y.named[r.Feature] = true
		}
	}
	y.plans = y.plans || len(y.named) == 0 && !slices.ContainsFunc(rows, func(r Row) bool { return r.Feature != "" })
	return y
}

// changes lists what an account would gain and lose by the switch, given its rows.
func (y yardstick) changes(rows []entry, access entitlement.Access) (changes []Change) {
	rows = slices.DeleteFunc(slices.Clone(rows), func(e entry) bool { return e.end() <= y.now })
	answer, spans := access.At(y.now, y.catalog.Free), y.lasting(rows, access)
	ours := holdingsAt(y.now, spans, access)
	old := y.fresh(oldHoldings(rows, ours))
	// A row that only names a feature is met by any amount of it.
	met := func(feature string) bool {
		_, has := answer[feature]
		return has && slices.ContainsFunc(rows, func(e entry) bool { return e.Feature == feature && e.onlyNames() })
	}
	for _, d := range entitlement.CompareFeatures(old, y.fresh(ours)) {
		if (y.plans || y.named[d.Feature]) && !met(d.Feature) {
			summary := prose.FeatureDifference(d)
			if d.Was.Balance != d.Is.Balance {
				summary = fmt.Sprintf("the allowance of %s goes from %s to %s", d.Feature, prose.Number(d.Was.Balance), prose.Number(d.Is.Balance))
			}
			changes = append(changes, Change{d.Feature, d.Shift, summary})
		}
	}
	ends := slices.DeleteFunc(entitlement.CompareFeatures(y.ends(rows, spans, access)), func(d entitlement.FeatureDifference) bool {
		return slices.ContainsFunc(changes, func(c Change) bool { return c.Feature == d.Feature })
	})
	for _, d := range append(ends, entitlement.CompareFeatures(y.credits(rows, old, answer))...) {
		changes = append(changes, Change{d.Feature, d.Shift, prose.FeatureDifference(d)})
	}
	return changes
}

func (e entry) onlyNames() bool {
	return e.Feature != "" && e.Value == "" && e.Credits == nil && e.Balance == nil
}

// lasting lists, in order of start, the spans that have not ended. Packs that no row names are left to the balance.
func (y yardstick) lasting(rows []entry, access entitlement.Access) []entitlement.Span {
	spans := slices.DeleteFunc(access.Spans(), func(s entitlement.Span) bool {
		return s.Until <= y.now || access.IsPack(s.Source) && !slices.ContainsFunc(rows, func(e entry) bool { return e.Plan == s.Plan && e.Plan != "" })
	})
	slices.SortStableFunc(spans, func(a, b entitlement.Span) int { return cmp.Compare(a.From, b.From) })
	return spans
}

func holdingsAt(now entitlement.Time, spans []entitlement.Span, access entitlement.Access) (holdings []entitlement.Holding) {
	for _, span := range spans {
		holding := entitlement.Holding{Plan: span.Plan, Quantity: span.Quantity}
		if span.Plan == "" {
			holding.Features = entitlement.Features{}
			for name, allowance := range access.FeaturesOf(span) {
				// A single lot that was granted is part of the balance, and no allowance.
				if allowance.Credits <= 0 || allowance.Every != "" {
					holding.Features[name] = allowance
				}
			}
		}
		if span.From <= now {
			holdings = append(holdings, holding)
		}
	}
	return holdings
}

// oldHoldings is what the rows give. A plan whose quantity they leave out has paidup's.
func oldHoldings(rows []entry, ours []entitlement.Holding) (holdings []entitlement.Holding) {
	stated, unstated := map[string]int64{}, map[string]int64{}
	for _, e := range rows {
		if stated[e.Plan] += e.Quantity; e.Quantity == 0 {
			unstated[e.Plan] = 0
		}
		if e.onlyNames() {
			holdings = append(holdings, entitlement.Holding{Features: entitlement.Features{e.Feature: entitlement.Unlimited}, Quantity: 1})
		} else if e.Value != "" {
			holdings = append(holdings, entitlement.Holding{Features: e.features(), Quantity: max(e.Quantity, 1)})
		}
	}
	for _, holding := range ours {
		if _, open := unstated[holding.Plan]; open {
			unstated[holding.Plan] += holding.Quantity
		}
	}
	for plan, quantity := range stated {
		if plan != "" {
			holdings = append(holdings, entitlement.Holding{Plan: plan, Quantity: max(quantity, unstated[plan], 1)})
		}
	}
	return holdings
}

// fresh is the answer of an account that has just been given the holdings for good. Two such
// answers differ only in amounts: not in their ends, nor in what has been spent or prorated.
func (y yardstick) fresh(holdings []entitlement.Holding) entitlement.FeatureSet {
	sources := make([]entitlement.Source, len(holdings))
	for i, holding := range holdings {
		sources[i] = entitlement.GrantSource(strconv.Itoa(i), holding.Plan, y.now, entitlement.Forever, false)
		sources[i].Holdings = []entitlement.Holding{holding}
	}
	set := entitlement.Combine(sources, y.catalog).At(y.now, y.catalog.Free)
	for name, feature := range set {
		feature.Until, feature.RefillsAt = nil, nil
		set[name] = feature
	}
	return set
}

// ends gives, for each feature whose rows all say when it ends, that end and paidup's. The two are
// the same if the old one lies between the end of the paid time and the end of its leeway or grace.
func (y yardstick) ends(rows []entry, spans []entitlement.Span, access entitlement.Access) (old, ours entitlement.FeatureSet) {
	last, open := map[string]entitlement.Time{}, map[string]bool{}
	for _, e := range rows {
		note := func(feature string) {
			last[feature], open[feature] = max(last[feature], e.Until), open[feature] || e.Until == 0
		}
		plan, _ := y.catalog.Plan(e.Plan)
		for feature := range plan.Features {
			note(feature)
		}
		if e.onlyNames() || e.Value != "" {
			note(e.Feature)
		}
	}
	old, ours = entitlement.FeatureSet{}, entitlement.FeatureSet{}
	for feature, end := range last {
		paid, until := y.now, y.now
		for _, span := range spans {
			if _, gives := access.FeaturesOf(span)[feature]; gives && span.From <= until {
				paid, until = max(paid, span.PaidUntil), max(until, span.Until)
			}
		}
		if !open[feature] && until > y.now && (until.Add(slack) < end || paid > end.Add(slack)) {
			old[feature], ours[feature] = entitlement.Feature{Until: end.OrNil()}, entitlement.Feature{Until: until.OrNil()}
		}
	}
	return old, ours
}

// credits gives the old balances and paidup's. A row's balance must be met exactly, and its credits at
// least. With no row for a feature whose balances the file gives, the most is a fresh allowance.
func (y yardstick) credits(rows []entry, fresh, answer entitlement.FeatureSet) (old, ours entitlement.FeatureSet) {
	want, lots := map[string]int64{}, map[string]int64{}
	for feature := range y.balances {
		want[feature] = min(answer[feature].Balance, fresh[feature].Balance)
	}
	for _, e := range rows {
		if e.Credits != nil {
			lots[e.Feature] = min(lots[e.Feature]+*e.Credits, entitlement.MaxLimit)
			want[e.Feature] = max(lots[e.Feature], answer[e.Feature].Balance)
		}
	}
	for feature, e := range balancesIn(rows) {
		want[feature] = *e.Balance
	}
	old, ours = entitlement.FeatureSet{}, entitlement.FeatureSet{}
	for feature, balance := range want {
		if !answer[feature].Unlimited {
			old[feature], ours[feature] = entitlement.Feature{Balance: balance}, entitlement.Feature{Balance: answer[feature].Balance}
		}
	}
	return old, ours
}
