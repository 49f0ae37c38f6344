package entitlement

import (
	"cmp"
	"slices"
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

// Endings lists, soonest first, the sources that will stop bearing on access. A notice counts for as long as it lasts, and so does a debt.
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
	supplies, lastPaid := map[string]*supply{}, a.lastPaid()
	for _, s := range a.supplies(nil, 0) {
		supplies[s.ID] = s
	}
	for _, source := range a.Sources {
		e := Ending{Source: source.ID, At: lasts[source.ID], Access: access[source.ID]}
		if source.Ledger.owes() {
			continue
		} else if source.Kind == KindSubscription {
			e.At = max(e.At, source.Until)
		} else if s := supplies[source.ID]; s != nil && (len(s.runs) > 0 || s.Ledger.Prior && e.Access != 0) && source.Until != 0 {
			e.At = max(e.At, s.lastCredit(a.Dropped))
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
		if !allowance.singleLot() {
			return false
		}
	}
	return true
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
func (s *supply) lastCredit(dropped []string) (end Time) {
	for _, l := range s.reckon(0, Forever).lots {
		if l.next == Forever && l.left() > 0 && !slices.Contains(dropped, l.key.Feature) {
			end = max(end, min(l.expiry(), l.until))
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
	rest := Access{Wallet: a.Wallet, LastPaid: a.lastPaid(), FeatureNames: a.FeatureNames}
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
		for _, p := range source.parts(func(string) bool { return true }) {
			if terms, priced := a.Tariffs[p.tariff()]; priced {
				if rest.Tariffs == nil {
					rest.Tariffs = map[string][]Term{}
				}
				rest.Tariffs[p.tariff()] = terms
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
