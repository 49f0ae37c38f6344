package rollout

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
)

// roomForPayments is how many of an account's places for purchases a change of catalogue must leave free when it revives ended ones.
const roomForPayments = 100

// RefusedError refuses a change for what it would do to credits or grants. Forcing does not help.
type RefusedError struct{ Reasons []string }

func (e *RefusedError) Error() string {
	return strings.Join(e.Reasons, "; ") + "; nothing was changed"
}

// Refusals says why a push would be refused, given its options.
func (i Impact) Refusals(o Options) (reasons []string) {
	for _, feature := range slices.Sorted(maps.Keys(i.Stranded)) {
		if !o.DropCredits {
			reasons = append(reasons, fmt.Sprintf("no plan would give %q as credits, and %d accounts have them: carry them over with renamed: {%s: NEW_NAME}, or hide them with --drop-credits",
				feature, i.Stranded[feature], feature))
		}
	}
	if i.OldPacks > 0 {
		reasons = append(reasons, engine.OldPacksError(i.OldPacks).Error())
	}
	for _, grant := range i.Clashes {
		reasons = append(reasons, fmt.Sprintf("the grant %s gives %q in a form that it would no longer have: revoke the grant first, or use another name", grant.ID, grant.Feature))
	}
	return append(reasons, i.crowding()...)
}

func (i Impact) crowding() (reasons []string) {
	for _, account := range i.Crowded {
		reasons = append(reasons, fmt.Sprintf("it would bring back so many ended purchases of %q that the limit of %d could block its next payment", account, entitlement.MaxSources))
	}
	return reasons
}

// Clash is a live grant whose own feature is credits where the catalogue's is not, or the reverse.
type Clash struct {
	ID      string `json:"grant"`
	Feature string `json:"feature"`
}

// creditShifts compares the lots, whatever is held. A feature that is renamed is compared with its old self.
func (c change) creditShifts() (shifts []shift) {
	had, has := map[string]*entitlement.Balance{}, c.after.Balances(c.now, c.to.Free)
	for name, balance := range c.before.Balances(c.now, c.from.Free) {
		had[c.newName(name)] = balance
	}
	either := maps.Clone(had)
	maps.Copy(either, has)
	for _, name := range slices.Sorted(maps.Keys(either)) {
		was, is := orNone(had[name]), orNone(has[name])
		s := shift{feature: name, now: is.InLots - was.InLots, coming: is.Coming - was.Coming}
		switch gave, gives := gives(was), gives(is); {
		case gave && !gives && has[name] == nil:
			s.shift = entitlement.ShiftLoses
		case gives && !gave && had[name] == nil:
			s.shift = entitlement.ShiftGains
		case is.Unlimited && !was.Unlimited:
			s.shift = entitlement.ShiftMore
		case was.Unlimited && !is.Unlimited, s.now < 0, s.coming < 0, is.RefillsAt > was.RefillsAt:
			s.shift = entitlement.ShiftFewer
		case s.now > 0, s.coming > 0, is.RefillsAt < was.RefillsAt:
			s.shift = entitlement.ShiftMore
		default:
			continue
		}
		shifts = append(shifts, s)
	}
	return shifts
}

func orNone(b *entitlement.Balance) entitlement.Balance {
	if b == nil {
		return entitlement.Balance{RefillsAt: entitlement.Forever}
	}
	return *b
}

func gives(b entitlement.Balance) bool { return b.InLots > 0 || b.Coming > 0 || b.Unlimited }

func (c change) newName(name string) string { return c.to.Name(c.from.Origin(name)) }

// noteRefusals records what in one account stands in the way of the change.
func (i *Impact) noteRefusals(c change) {
	for name, balance := range c.before.Balances(c.now, nil) {
		live := slices.ContainsFunc(balance.Lots, func(l entitlement.Lot) bool { return l.State == entitlement.LotUsable && (l.Left > 0 || l.Recurs()) })
		if live && slices.Contains(c.to.Dropped, c.from.Origin(name)) {
			if i.Stranded == nil {
				i.Stranded = map[string]int{}
			}
			i.Stranded[name]++
		}
	}
	for _, span := range c.after.Spans() {
		if span.Plan != "" || span.Until <= c.now {
			continue
		}
		features := c.after.FeaturesOf(span)
		for _, name := range slices.Sorted(maps.Keys(features)) {
			own := entitlement.Features{name: features[name]}
			if catalog.CheckForms(c.to, own) != nil && catalog.CheckForms(c.from, own) == nil && len(i.Clashes) < maxExamples {
				i.Clashes = append(i.Clashes, Clash{span.Source, name})
			}
		}
	}
	if most := entitlement.MaxSources - roomForPayments; len(c.after.Sources) > most && c.live(c.after) > max(most, c.live(c.before)) {
		i.Crowded = append(i.Crowded, c.id)
	}
}

// live counts the sources that cannot be archived.
func (c change) live(a entitlement.Access) int {
	return len(a.Sources) - len(slices.DeleteFunc(a.Endings(), func(e entitlement.Ending) bool { return e.At > c.now }))
}
