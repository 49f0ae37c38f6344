package explain

import (
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// StintKind says on what ground a stint is given.
type StintKind string

// The kinds of stint. Grace is any time past what is paid for: leeway, grace or a clearing debit.
const (
	Paid  StintKind = "paid"
	Trial StintKind = "trial"
	Grace StintKind = "grace"
	Pass  StintKind = "pass"
	Pack  StintKind = "pack"
)

// usualRenewal outlasts the hour for which every renewal is a draft. Leeway so short is not worth telling.
const usualRenewal = 3 * time.Hour

// Stint is a stretch of time in which a purchase gave the account a plan, or will.
type Stint struct {
	Source string
	// Plan is empty if the history did not record it.
	Plan        string
	Kind        StintKind
	From, Until record.Time
}

// giving is what a purchase gave from a moment until the next.
type giving struct {
	since    record.Time
	decision entitlement.Decision
	held     []record.Held
}

// stints draws the past from the history, and the future from the stored access.
func (q *inquiry) stints(changes []change) (all []Stint) {
	for _, p := range q.Purchases {
		var states []giving
		var decision entitlement.Decision
		for _, c := range changes {
			if c.Source == p.ID {
				decision = c.Decision
			}
			if c.Source == p.ID || c.Cause.Kind != record.ByClock && len(heldBy(slices.Concat(c.Had, c.Has), p.ID)) > 0 {
				states = append(states, giving{c.At, decision, heldBy(c.Has, p.ID)})
			}
		}
		present := giving{since: q.At}
		if q.owns(p) {
			present.decision, present.held = p.Source.Decision, p.held
		}
		all = append(all, layOut(append(states, present), q.isPack)...)
	}
	return all
}

func layOut(states []giving, isPack func(plan string) bool) (stints []Stint) {
	for i, state := range states {
		end := entitlement.Forever
		if i+1 < len(states) {
			end = states[i+1].since
		}
		for _, held := range state.held {
			s := Stint{held.Source, held.Plan, state.kindOf(held), max(state.since, held.From), min(end, held.Until)}
			if state.decision.Rule == entitlement.RuleOrderPaid && isPack(held.Plan) {
				s.Kind = Pack
			}
			// Each of a subscription's items has the same leeway, whichever of them ends first.
			if paid := held.Until - (state.decision.Until - state.decision.PaidUntil); state.decision.PaidUntil != 0 && paid < s.Until {
				grace := s
				grace.Kind, grace.From, s.Until = Grace, max(s.From, paid), paid
				stints = extend(extend(stints, s), grace)
			} else {
				stints = extend(stints, s)
			}
		}
	}
	return stints
}

// isPack reports whether a plan, bought once, gives credits and nothing else.
func (q *inquiry) isPack(name string) bool {
	plan, _ := q.catalog.Plan(name)
	for _, allowance := range plan.Features {
		if allowance.Credits <= 0 || allowance.Every != "" {
			return false
		}
	}
	return len(plan.Features) > 0
}

func (g giving) kindOf(held record.Held) StintKind {
	switch {
	case g.decision.Rule == entitlement.RuleTrial:
		return Trial
	case g.decision.Rule == entitlement.RuleOrderPaid && held.Until != entitlement.Forever:
		return Pass
	}
	return Paid
}

// extend adds a stint, joining it to the one that it continues.
func extend(stints []Stint, s Stint) []Stint {
	if s.Until <= s.From {
		return stints
	}
	i := slices.IndexFunc(stints, func(before Stint) bool { return before.Plan == s.Plan && before.Until == s.From })
	switch {
	case i < 0:
	case stints[i].Kind == s.Kind:
		stints[i].Until = s.Until
		return stints
	case stints[i].Kind == Grace && s.Kind == Paid && s.From < stints[i].From.Add(usualRenewal):
		s.From = stints[i].From
		return extend(slices.Delete(stints, i, i+1), s)
	}
	return append(stints, s)
}
