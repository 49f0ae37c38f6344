package explain

import (
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// infer works out the effect of a history entry stored in format 1, which has
// a decision and a few words but no plans. later is the entries after it, newest first.
func (q *inquiry) infer(c record.Change, later []*record.Change) record.Effect {
	e := record.Effect{Kind: record.Updated}
	switch {
	case strings.HasPrefix(c.What, "first seen"):
		e.Kind = record.Added
	case c.What == "moved to this account":
		e.Kind = record.MovedIn
	case c.What == "moved to another account":
		e.Kind = record.MovedOut
	}
	if c.Decision.Until != 0 {
		e.Has, _ = split(q.inferPlans(c, later), c.At)
	}
	return e
}

func (q *inquiry) inferPlans(c record.Change, later []*record.Change) []record.Held {
	unnamed := record.Held{Source: c.Source, Quantity: 1, Until: c.Decision.Until}
	if plan, granted := strings.CutPrefix(c.What, "granted "); granted {
		unnamed.Plan = plan
		return []record.Held{unnamed}
	}
	p := q.purchase(c.Source)
	isOrder := p.Facts().Kind == entitlement.KindOrder
	// What it gave is known if nothing has changed it since, or if the next entry says what it had.
	known := p.held
	for _, next := range later {
		if next.Source == c.Source && (!isOrder || len(heldBy(next.Had, c.Source)) > 0) {
			known = heldBy(next.Had, c.Source)
		}
	}
	switch {
	case len(known) > 0 && q.owns(p):
		return known
	case p.Ours != nil && len(p.Plans) == 0:
		return nil // Its price matches no plan.
	case !isOrder:
		return []record.Held{unnamed} // A subscription's plan may have been another then.
	}
	var held []record.Held
	for _, item := range p.Facts().Items() {
		if name, matches := q.catalog.Match(item); matches {
			h := record.Held{Source: c.Source, Plan: name, Quantity: item.Quantity, Until: c.Decision.Until}
			if plan, _ := q.catalog.Plan(name); plan.Duration > 0 {
				h.Until = min(c.Decision.Start+record.Time(plan.Duration/time.Second)*record.Time(item.Quantity), entitlement.Forever)
			}
			held = append(held, h)
		}
	}
	return held
}
