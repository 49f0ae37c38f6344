package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

func heldBy(held []record.Held, source string) []record.Held {
	return slices.DeleteFunc(slices.Clone(held), func(h record.Held) bool { return h.Source != source })
}

// split parts what has yet to end at t from what has ended.
func split(held []record.Held, t record.Time) (live, ended []record.Held) {
	for _, h := range held {
		if h.Until > t {
			live = append(live, h)
		} else {
			ended = append(ended, h)
		}
	}
	return live, ended
}

func lastEnd(held []record.Held) (end record.Time) {
	for _, h := range held {
		end = max(end, h.Until)
	}
	return end
}

// without leaves out the plans that others has.
func without(held, others []record.Held) []record.Held {
	return slices.DeleteFunc(slices.Clone(held), func(h record.Held) bool { return slices.Contains(planNames(others), h.Plan) })
}

func planNames(held []record.Held) []string {
	return wordEach(held, func(h record.Held) string { return h.Plan })
}

// amount writes "pro" or "5 × seats". A plan that the history did not record is just "access".
func amount(h record.Held) string { return prose.Plan(cmp.Or(h.Plan, "access"), h.Quantity) }

func amounts(held []record.Held) []string { return wordEach(held, amount) }

// withTerms writes "pro until 4 Feb 2027 and pass from 1 Mar 2027 until 31 Mar 2027".
func withTerms(held []record.Held, now record.Time) string {
	return prose.List(wordEach(held, func(h record.Held) string {
		if h.From > now {
			return fmt.Sprintf("%s from %s %s", amount(h), prose.Day(h.From), prose.Until(h.Until))
		}
		return amount(h) + " " + prose.Until(h.Until)
	}))
}

// wordEach words each plan, and leaves out repeats.
func wordEach(held []record.Held, word func(record.Held) string) (words []string) {
	for _, h := range held {
		if text := word(h); !slices.Contains(words, text) {
			words = append(words, text)
		}
	}
	return words
}

// planChange words the step from one set of a source's plans to another, without a full stop.
// It is empty if the plans are the same, or if either set is empty or was not recorded.
func (q *inquiry) planChange(had, has []record.Held) string {
	lost, gained := without(had, has), without(has, had)
	switch {
	case len(had) == 0, len(has) == 0, slices.Contains(planNames(slices.Concat(had, has)), ""):
		return ""
	case len(lost) == 0 && len(gained) > 0:
		return "Added " + prose.List(amounts(gained))
	case len(lost) > 0 && len(gained) == 0:
		return "Dropped " + prose.List(amounts(lost))
	case len(lost) == 0:
		if slices.Equal(amounts(had), amounts(has)) {
			return ""
		}
		lost, gained = had, has
	}
	before, after := q.featuresOf(had...), q.featuresOf(has...)
	verb := "Changed"
	switch less, more := fallsShort(after, before), fallsShort(before, after); {
	case more && !less:
		verb = "Upgraded"
	case less && !more:
		verb = "Downgraded"
	}
	return fmt.Sprintf("%s from %s to %s", verb, prose.List(amounts(lost)), prose.List(amounts(gained)))
}

// featuresOf is what plans give under the catalogue in force, whatever their dates.
func (q *inquiry) featuresOf(held ...record.Held) entitlement.FeatureSet {
	source := entitlement.Source{Kind: entitlement.KindSubscription, Decision: entitlement.Decision{Until: entitlement.Forever}}
	for _, h := range held {
		source.Holdings = append(source.Holdings, entitlement.Holding{Plan: h.Plan, Quantity: h.Quantity})
	}
	return entitlement.Combine([]entitlement.Source{source}, q.catalog).At(q.At, q.catalog.Free)
}

// fallsShort reports whether got lacks a feature that want has, or has a lower limit.
func fallsShort(got, want entitlement.FeatureSet) bool {
	return slices.ContainsFunc(entitlement.CompareFeatures(want, got), func(d entitlement.FeatureDifference) bool {
		return d.Shift == entitlement.ShiftLoses || d.Shift == entitlement.ShiftLowered
	})
}
