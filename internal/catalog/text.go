package catalog

import (
	"cmp"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// MaxText is in characters. A text value is a word or a name, and is copied into every account that has it.
const MaxText = 200

func (r *reader) text(feature string, p pair) string {
	text, ok := r.single(p, "some text, in quotes if it has a comma or a colon")
	if ok && r.legible(p.line, "the text", text) && utf8.RuneCountInString(text) > MaxText {
		r.add(p.line, "feature %q: text can have at most %d characters", feature, MaxText)
	}
	return text
}

// rankTexts puts a plan's text values above those of the plans before it.
func (r *reader) rankTexts(features entitlement.Features) {
	rank := r.textPlans + 1
	for name, allowance := range features {
		if allowance.Text != "" {
			allowance.Rank, r.textPlans = rank, rank
			features[name] = allowance
		}
	}
}

// writtenOrder lists plans by name, and after them those that give text, whose order matters.
func writtenOrder(plans map[string]entitlement.Plan) []string {
	ranks := map[string]int{}
	for name, plan := range plans {
		for _, allowance := range plan.Features {
			ranks[name] = max(ranks[name], allowance.Rank)
		}
	}
	return slices.SortedFunc(maps.Keys(plans), func(a, b string) int { return cmp.Or(cmp.Compare(ranks[a], ranks[b]), cmp.Compare(a, b)) })
}
