package reconcile

import (
	"cmp"
	"maps"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// maxEffects keeps a report of the most differences within one item.
const maxEffects = 6

// effects says who gained or lost what through a purchase, between two of its states.
func (c *comparison) effects(before, after *record.Purchase) []record.PlanChange {
	type holder struct{ account, plan string }
	all := map[holder]*record.PlanChange{}
	add := func(p *record.Purchase, side func(*record.PlanChange) *record.Extent) {
		if p.Owner.Account == "" {
			return
		}
		source := entitlement.SourceOf(p.Facts, p.Owner.Basis, p.Synced, c.catalog)
		for _, span := range entitlement.Combine([]entitlement.Source{source}, c.catalog).Spans() {
			if span.Until <= c.now() {
				continue
			}
			key := holder{record.Digest(string(p.Owner.Account)), span.Plan}
			all[key] = cmp.Or(all[key], &record.PlanChange{Account: key.account, Plan: key.plan})
			held := side(all[key])
			held.Quantity, held.Until = held.Quantity+span.Quantity, max(held.Until, span.Until)
		}
	}
	add(before, func(e *record.PlanChange) *record.Extent { return &e.Was })
	add(after, func(e *record.PlanChange) *record.Extent { return &e.Is })
	var effects []record.PlanChange
	for e := range maps.Values(all) {
		if e.Was != e.Is {
			effects = append(effects, *e)
		}
	}
	// Losses come first.
	slices.SortFunc(effects, func(a, b record.PlanChange) int {
		return cmp.Or(cmp.Compare(a.Is.Until, b.Is.Until), cmp.Compare(a.Plan, b.Plan), cmp.Compare(a.Account, b.Account))
	})
	return effects[:min(len(effects), maxEffects)]
}
