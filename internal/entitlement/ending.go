package entitlement

import (
	"cmp"
	"slices"
	"time"
)

// Ending says when a source stops bearing on access, if nothing else happens to it.
type Ending struct {
	Source string
	// At is when its access and its findings are both over. It is zero if it has neither.
	At Time
	// Access is when its last span ends, or zero.
	Access Time
	// UsedUp is set if it gave only credits, and none are left or will come.
	UsedUp bool
}

// Endings lists, soonest first, the sources that will stop bearing on access. A notice counts for as long as it lasts.
func (a Access) Endings() []Ending {
	// lasts is how long each source gives anything but a single lot of credits.
	access, lasts := map[string]Time{}, map[string]Time{}
	for _, span := range a.Spans() {
		access[span.Source] = max(access[span.Source], span.Until)
		if span.pass || !a.FeaturesOf(span).onlySingleLots() {
			lasts[span.Source] = max(lasts[span.Source], span.Until)
		}
	}
	for _, raised := range a.raised(0) {
		lasts[raised.Source] = max(lasts[raised.Source], raised.Until)
	}
	var endings []Ending
	supplies, lastPaid := a.supplies(), a.lastPaid()
	for _, source := range a.Sources {
		e := Ending{Source: source.ID, At: lasts[source.ID], Access: access[source.ID]}
		if source.Kind == KindSubscription {
			e.At = max(e.At, source.Until)
		} else if packs := supplies[source.ID]; len(packs) > 0 {
			e.At = max(e.At, source.lastCredit(packs))
			e.UsedUp = e.At == 0
		}
		if e.At = max(e.At, source.noticesEnd(lastPaid)); e.At != Forever {
			endings = append(endings, e)
		}
	}
	slices.SortStableFunc(endings, func(x, y Ending) int { return cmp.Compare(x.At, y.At) })
	return endings
}

func (f Features) onlySingleLots() bool {
	for _, allowance := range f {
		if allowance.Credits == 0 || allowance.Every != "" {
			return false
		}
	}
	return true
}

// packLife is how long the last of a pack's credits last. It is zero if some never expire, or for anything but a pack.
func (f Features) packLife() (life time.Duration) {
	for _, allowance := range f {
		if allowance.Credits == 0 || allowance.Every != "" || allowance.Expires == 0 {
			return 0
		}
		life = max(life, allowance.Expires)
	}
	return life
}

// IsPack reports whether a source is an order that gives nothing but single lots of credits.
func (a Access) IsPack(id string) bool {
	source, _ := a.Source(id)
	spans := slices.DeleteFunc(a.Spans(), func(s Span) bool { return s.Source != id })
	return source.Kind == KindOrder && len(spans) > 0 &&
		!slices.ContainsFunc(spans, func(s Span) bool { return s.pass || !a.FeaturesOf(s).onlySingleLots() })
}

// UsedUp gives the ids of the sources that gave only credits, of which none are left or will come.
func (a Access) UsedUp() map[string]bool {
	usedUp := map[string]bool{}
	for _, e := range a.Endings() {
		if e.UsedUp {
			usedUp[e.Source] = true
		}
	}
	return usedUp
}

// lastCredit is when the last of the source's single lots that still holds something ends, or zero.
func (s Source) lastCredit(supplies []supply) (end Time) {
	for i, y := range s.Spent.at(s.Start, supplies, s)[:len(supplies)] {
		supply := supplies[i]
		left, _ := supply.size(supply.start, supply.start)
		if w := y.open(); w != nil {
			left -= w.Spent
		}
		if !supply.recurs() && left > y.Owed {
			end = max(end, min(Window{From: supply.start, Expires: supply.expires}.expiry(), supply.until()))
		}
	}
	return end
}

// Without leaves out some of the sources. A remaining pass that was bought before
// a given time is told when it starts, since those that it follows may be among the ones left out.
func (a Access) Without(leaving map[string]bool, boughtBefore Time) Access {
	starts := map[[2]string]Time{}
	for _, span := range a.Spans() {
		if span.pass {
			starts[[2]string{span.Source, span.Plan}] = span.From
		}
	}
	rest := Access{Wallet: a.Wallet}
	for _, source := range a.Sources {
		if leaving[source.ID] {
			continue
		}
		source.Holdings = slices.Clone(source.Holdings)
		for i, h := range source.Holdings {
			if start := starts[[2]string{source.ID, h.Plan}]; source.Start < min(start, boughtBefore) {
				source.Holdings[i].After = start
			}
			if plan, held := a.Plans[h.Plan]; held {
				if rest.Plans == nil {
					rest.Plans = map[string]Plan{}
				}
				rest.Plans[h.Plan] = plan
			}
		}
		rest.Sources = append(rest.Sources, source)
	}
	return rest
}

// Unpinned undoes what Without tells a pass, for when all of the passes are together again.
func (s Source) Unpinned() Source {
	s.Holdings = slices.Clone(s.Holdings)
	for i := range s.Holdings {
		s.Holdings[i].After = 0
	}
	return s
}

// HoldsPass reports whether the source is an order for a plan with a duration.
func (s Source) HoldsPass(c Catalog) bool {
	return s.Kind == KindOrder && slices.ContainsFunc(s.Holdings, func(h Holding) bool { return c.Plans[h.Plan].Duration > 0 })
}
