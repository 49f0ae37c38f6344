package record

import (
	"cmp"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// ChangeKind says how a change bears on its source's place in the account.
type ChangeKind string

// The kinds of change.
const (
	Added    ChangeKind = "added"
	Updated  ChangeKind = "updated"
	MovedIn  ChangeKind = "moved_in"
	MovedOut ChangeKind = "moved_out"
	// Noted is an entry with only its words and its decision. What it has lacks the plans' names.
	Noted ChangeKind = "noted"
)

// maxHeld keeps a history entry small when a catalogue changes all of a large account's sources.
const maxHeld = 50

// Effect is what a change did to an account's plans, so that the past can be told as it was.
type Effect struct {
	Kind ChangeKind `json:"kind,omitempty"`
	// Had and Has are what was given before and after: by the change's own source first, then by any other that it altered.
	// For the clock, they are what ended and what began.
	Had []Held `json:"had,omitempty"`
	Has []Held `json:"has,omitempty"`
	// Payment is the newest payment that changed, if one did.
	Payment *entitlement.Payment `json:"payment,omitempty"`
}

// OwnFeatures stands for the plan of what a grant gives beside any plan.
const OwnFeatures = "extra features"

// Held is a plan that a source gives. It is the stored form of entitlement.Span.
type Held struct {
	Source   string `json:"source"`
	Plan     string `json:"plan"`
	Quantity int64  `json:"quantity"`
	From     Time   `json:"from,omitempty"`
	Until    Time   `json:"until"`
}

// HeldIn lists all that an access gives, past and to come.
func HeldIn(access entitlement.Access) []Held {
	var held []Held
	for _, span := range access.Spans() {
		held = append(held, Held{span.Source, cmp.Or(span.Plan, OwnFeatures), span.Quantity, span.From, span.Until})
	}
	return held
}

// EffectOf compares an account's access before and after a change to a source, leaving out what had ended by now.
func EffectOf(before, after entitlement.Access, source string, now Time) Effect {
	bySource := func(access entitlement.Access) map[string][]Held {
		all := map[string][]Held{}
		for _, held := range HeldIn(access) {
			if held.Until > now {
				all[held.Source] = append(all[held.Source], held)
			}
		}
		return all
	}
	had, has := bySource(before), bySource(after)
	var altered []string
	for _, s := range slices.Concat(before.Sources, after.Sources) {
		if s.ID != source && !slices.Equal(had[s.ID], has[s.ID]) {
			altered = append(altered, s.ID)
		}
	}
	slices.Sort(altered)
	e := Effect{Kind: Updated, Had: had[source], Has: has[source]}
	for _, id := range slices.Compact(altered) {
		if len(e.Had)+len(e.Has) < maxHeld {
			e.Had, e.Has = append(e.Had, had[id]...), append(e.Has, has[id]...)
		}
	}
	return e
}

// EffectOfTime is what ends and what begins at a moment.
func EffectOfTime(access entitlement.Access, turn Time) Effect {
	e := Effect{Kind: Updated}
	for _, held := range HeldIn(access) {
		switch {
		case len(e.Had)+len(e.Has) == maxHeld:
		case held.Until == turn:
			e.Had = append(e.Had, held)
		case held.From == turn:
			e.Has = append(e.Has, held)
		}
	}
	return e
}

// About returns e with the kind, unless that is empty, and the payment.
func (e Effect) About(kind ChangeKind, payment *entitlement.Payment) Effect {
	e.Kind, e.Payment = cmp.Or(kind, e.Kind), payment
	return e
}
