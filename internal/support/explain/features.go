package explain

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// maxTurns bounds the moments at which an account's features are worked out again.
const maxTurns = 50

// Feature is how much of a feature an account has now, and for how long.
type Feature struct {
	Name string
	// Limit is zero for a feature that is simply on.
	Limit int64
	Text  string
	// Balance is set for credits, and Unlimited for those without limit.
	Balance   int64
	Unlimited bool
	// Expiring is how many of them are the first to go unless they are spent, and Expires is when.
	Expiring int64
	Expires  record.Time
	// Until is when the amount next changes, and Then is what it becomes: empty if the feature ends.
	Until record.Time
	Then  string
	// Free is set if every account has it.
	Free bool
}

// firstToExpire adds up what is left in those of the lots that end first. It is zero if none ends.
func firstToExpire(lots []entitlement.Lot) (credits int64, at record.Time) {
	for _, lot := range lots { // The usable ones are in order of their ends.
		if lot.Left > 0 && lot.Ends != entitlement.Forever && (at == 0 || lot.Ends == at) {
			credits, at = credits+lot.Left, lot.Ends
		}
	}
	return credits, at
}

// featureTerms lists, by name, the features that an access gives at a time.
func featureTerms(access entitlement.Access, now record.Time, free entitlement.Features) []Feature {
	var features []Feature
	set := access.At(now, free)
	for _, name := range set.Names() {
		f := set[name]
		features = append(features, Feature{Name: name, Limit: f.Limit, Text: f.Text, Balance: f.Balance, Unlimited: f.Unlimited, Until: f.End(), Free: slices.Equal(f.Sources, []string{entitlement.FreeSource})})
	}
	balances := access.Balances(now, free)
	for i, f := range features {
		if f.Balance > 0 {
			features[i].Expiring, features[i].Expires = firstToExpire(balances[f.Name].Lots)
		}
	}
	turns := access.Turns(now)
	for _, turn := range turns[:min(len(turns), maxTurns)] {
		later := access.At(turn, free)
		for i, f := range features {
			if then, lasts := later[f.Name]; lasts && turn < f.Until && f.Unlimited && !then.Unlimited {
				features[i].Until, features[i].Then = turn, "a balance"
			} else if lasts && turn < f.Until && (then.Limit != f.Limit || then.Text != f.Text) {
				features[i].Until, features[i].Then = turn, strconv.FormatInt(then.Limit, 10)
				if then.Limit == 0 {
					features[i].Then = cmp.Or(then.Text, "no limit")
				}
			}
		}
	}
	return features
}
