package entitlement

import (
	"cmp"
	"slices"
	"time"
)

// keptUnpriced is how long a subscription keeps the parts that give no credits, in case a rollback shows that they should have.
const keptUnpriced = 100 * Day

// LotKey names one of a source's lots, in a way that no push, link or payment changes.
type LotKey struct {
	// Feature is the origin.
	Feature string `json:"feature"`
	// Every and Next are the length and the end of its window, and are zero for a single lot.
	// A pass's Next is what it would be if the pass had followed no other.
	Every Interval `json:"every,omitzero"`
	Next  Time     `json:"next,omitempty"`
	Slot  int      `json:"slot,omitempty"`
	Trial bool     `json:"trial,omitempty"`
}

// lot is one source's credits of one feature for one window.
type lot struct {
	key LotKey
	// from and next bound the window. until is the end of the parts that give it.
	from, next, arrived, until Time
	// expires is the longest that any of its parts lasts, and lasting is set if one lasts until the next lot.
	expires time.Duration
	lasting bool
	shares  []stake
	// forecast is set if it waits for a renewal.
	forecast bool
	// last is set if a billing period ends in its window, and decreased if less was held in it than has been billed.
	last, decreased bool
	// bygone is set if it is reckoned only for what it has repaid.
	bygone bool

	credits, kept int64
	// recycled and unbilled are the parts of credits that can repay a debt. lapsed is what lines that do not count
	// would have added, and unpaid the part of that which was not refunded. paid is set if a line that counts gave it.
	recycled, unbilled, lapsed, unpaid int64
	paid                               bool
	// restored is what credit lines that do not count would have taken.
	restored int64
	// spent includes repaid.
	spent, repaid int64
}

// stake is one part's share of a subscription's lot. rate is what it would give for the whole window, and is negative for a credit.
type stake struct {
	*run
	rate float64
}

func (l *lot) left() int64 { return max(l.credits-l.spent, 0) }

// expiry is when the lot ends by its own age, or Forever.
func (l *lot) expiry() Time {
	switch {
	case l.expires == 0:
		return Forever
	case l.lasting:
		return max(l.arrived.Add(l.expires), l.next)
	}
	return l.arrived.Add(l.expires)
}

func (s *supply) lot(key LotKey) *lot {
	if i := slices.IndexFunc(s.lots, func(l *lot) bool { return l.key == key }); i >= 0 {
		return s.lots[i]
	}
	return nil
}

// reckon works out the lots that can matter at t, oldest first, and returns s. They reach back to those that can
// still be used, or were running at since, and one more: that is usable again should its successor's payment fail. They reach forward to the next to arrive.
func (s *supply) reckon(t, since Time) *supply {
	t = max(t, s.usableFrom)
	end, expires := Time(1), map[string]time.Duration{}
	for _, r := range s.runs {
		if r.gives() && !r.forecast {
			end = max(end, r.Until)
		}
		for _, term := range r.terms {
			expires[r.feature] = max(expires[r.feature], term.Features[r.feature].Expires)
		}
	}
	if len(s.runs) == 0 {
		end = t
	}
	lots, latest := map[LotKey]*lot{}, min(t, end-1)
	if s.lots, s.horizon, s.end = nil, latest, end; s.unpriced {
		s.horizon = latest.Add(-keptUnpriced)
	}
	for i := range s.runs {
		r := &s.runs[i]
		if r.every == (Interval{}) {
			if r.From < r.Until || r.Kind == PartWhole && s.ID != FreeSource {
				s.add(lots, r, LotKey{Slot: r.slot}, r.From, Forever)
			}
			continue
		}
		start, _ := r.every.window(r.anchor(), min(latest.Add(-expires[r.feature]), since))
		start, _ = r.every.window(r.anchor(), start-1)
		s.horizon = min(s.horizon, start)
		s.addWindows(lots, r, max(start, r.From, s.Ledger.Through), t)
	}
	for _, l := range s.lots {
		l.size()
	}
	slices.SortStableFunc(s.lots, func(x, y *lot) int { return cmp.Or(cmp.Compare(x.arrived, y.arrived), cmp.Compare(x.next, y.next)) })
	for _, y := range s.Ledger.Tallies {
		if l := s.lotOf(y); l != nil {
			l.spent, l.repaid, l.credits = l.spent+y.Spent, l.repaid+y.Repaid, max(l.credits, y.Kept)
		}
	}
	for _, l := range s.lots {
		// What a line repaid goes with its share while it does not count.
		gone := max(min(l.repaid-l.recycled, l.lapsed, l.spent), 0)
		l.spent, l.repaid = l.spent-gone, l.repaid-gone
	}
	return s
}

// addWindows adds a run to each of its windows from the one that holds start to the first that arrives after t.
func (s *supply) addWindows(lots map[LotKey]*lot, r *run, start, t Time) {
	if start >= r.Until {
		return
	}
	for n := r.every.count(r.anchor(), start); ; n++ {
		from, next := r.every.after(r.anchor(), n), min(r.every.after(r.anchor(), n+1), Forever)
		key := LotKey{Every: r.every, Next: next}
		if r.pass {
			key.Next = r.every.after(s.Ledger.Began, n+1)
		}
		switch {
		case from >= r.Until, r.forecast && r.From <= t:
			return
		case r.forecast && from < r.From:
			continue // That window arrives before the renewal.
		}
		if s.add(lots, r, key, from, next); max(from, r.From) > t {
			return
		}
	}
}

func (s *supply) add(lots map[LotKey]*lot, r *run, key LotKey, from, next Time) {
	credits, expires := r.allowance(from, next, s.Ledger)
	if credits == 0 {
		return
	}
	key.Feature, key.Trial = r.feature, r.Kind == PartTrial
	l := lots[key]
	if l == nil {
		l = &lot{key: key, from: from, next: next, arrived: Forever}
		lots[key], s.lots = l, append(s.lots, l)
	}
	if arrives := max(from, r.From); s.ID == FreeSource {
		l.arrived = from
	} else if r.Kind != PartCredit && r.State != PartAwaited {
		l.arrived = min(l.arrived, arrives)
	}
	if r.gives() {
		l.until, l.expires, l.lasting = max(l.until, r.Until), max(l.expires, expires), l.lasting || expires == 0
		l.forecast, l.last = l.forecast || r.forecast, l.last || r.Kind != PartHeld && r.Until <= next
	}
	switch {
	case r.Kind == PartKept && r.State != "":
		l.lapsed = credits
	case r.Kind == PartKept:
		l.kept, l.paid = min(l.kept+credits, MaxLimit), !r.Gratis
	case r.Kind == PartWhole && s.Ledger.Refunded > 0 && s.Until != 0:
		l.credits = min(l.credits+portion(credits, s.Ledger.Paid-s.Ledger.Refunded, s.Ledger.Paid), MaxLimit)
	case r.is(PartWhole, PartTrial):
		l.credits = min(l.credits+credits, MaxLimit)
	case r.Kind == PartCredit:
		l.shares = append(l.shares, stake{r, -float64(credits)})
	default:
		l.shares = append(l.shares, stake{r, float64(credits)})
	}
}

// rates is what a lot's parts would give for its whole window, at one moment in it.
type rates struct{ billed, lapsed, unpaid, recycled, held, gift float64 }

func (r rates) decreased() bool { return r.billed > r.held+r.gift }

func (l *lot) ratesAt(t Time) (sum rates) {
	for _, s := range l.shares {
		switch {
		case t < s.From || t >= s.Until || s.State == PartAwaited:
		case s.Kind == PartHeld:
			sum.held += s.rate
		case s.Kind == PartGift:
			sum.gift += s.rate
		case s.State == "":
			sum.billed, sum.recycled = sum.billed+s.rate, sum.recycled+s.rate*s.Recycled
		case s.State == PartRefunded:
			sum.lapsed += s.rate
		default:
			sum.lapsed, sum.unpaid = sum.lapsed+s.rate, sum.unpaid+s.rate
		}
	}
	return sum
}

// size prorates a subscription's lot. At each moment of the window it gives what the lines that count add up to, and
// whatever is held above all that was billed. If the window runs on past a renewal, the rest of it comes in advance,
// unless it is longer than a billing period: one month's payment would then buy a year's credits.
func (l *lot) size() {
	var turns []Time
	for _, s := range l.shares {
		turns = append(turns, max(s.From, l.from), min(s.Until, l.next))
	}
	slices.Sort(turns)
	turns = slices.Compact(turns)
	shareOf := func(from, until Time) float64 { return float64(until-from) / float64(l.next-l.from) }

	var credits, recycled, unbilled, lapsed, unpaid, restored, firstRate, lastRate float64
	var end Time
	for i := 1; i < len(turns); i++ {
		at, share := l.ratesAt(turns[i-1]), shareOf(turns[i-1], turns[i])
		billed := max(at.billed, 0)
		covered := max(billed, at.billed+at.lapsed)
		rate := billed + max(at.held+at.gift-covered, 0)
		credits, recycled, unbilled = credits+rate*share, recycled+at.recycled*share, unbilled+max(at.held-covered, 0)*share
		lapsed, unpaid = lapsed+(covered-billed)*share, unpaid+max(at.unpaid, 0)*share
		restored += max(-at.lapsed, 0) * share
		l.decreased = l.decreased || at.held+at.gift > 0 && at.decreased()
		if l.paid = l.paid || billed > 0; rate > 0 {
			firstRate, lastRate, end = cmp.Or(firstRate, rate), rate, turns[i]
		}
	}
	if slices.ContainsFunc(l.shares, func(s stake) bool {
		return s.gives() && s.Until == end && s.turnsAt(s.Anchor, end) && s.every.longest() <= s.longest()
	}) {
		rest := slices.Concat(turns[slices.Index(turns, end):], []Time{l.next})
		for i := 1; i < len(rest); i++ {
			credits += min(firstRate, l.asked(end, rest[i-1], lastRate)) * shareOf(rest[i-1], rest[i])
		}
	}
	l.recycled, l.unbilled, l.lapsed, l.unpaid = whole(max(recycled, 0)), whole(unbilled), max(l.lapsed, whole(lapsed)), whole(unpaid)
	l.credits, l.restored = max(l.credits, whole(credits), l.kept-l.lapsed), whole(restored)
}

// asked cuts a rate to what a renewal bills, and to what later credit lines leave of that at t, whether or not
// any of them has been paid. Their payment then takes nothing away. Until there is a renewal, the rate stands.
func (l *lot) asked(renewal, t Time, rate float64) float64 {
	var renewed, left float64
	for _, s := range l.shares {
		if s.Kind == PartDebit && s.From == renewal {
			renewed += s.rate
		}
		if s.is(PartDebit, PartCredit) && s.From <= t && t < s.Until {
			left += s.rate
		}
	}
	if renewed == 0 {
		return rate
	}
	return min(rate, renewed, max(left, 0))
}

// whole rounds credits to the nearest.
func whole(credits float64) int64 { return (int64(2*min(credits, MaxLimit)) + 1) / 2 }

// followed is when a later lot takes the place of one that has no expiry, or Forever if it ends a billing period and none has arrived by t.
// A paid lot ends a trial's at once. Any other keeps its window, even when the billing anchor has moved.
func (s *supply) followed(l *lot, t Time) Time {
	at := Forever
	if l.expires == 0 && !l.last {
		at = l.next
	} else if l.expires == 0 && l.next != Forever && l.key.Every.after(l.next, 1) < s.end {
		at = l.key.Every.after(l.next, 1) // It stands in for one window that gives nothing, and no more.
	}
	for _, later := range s.lots {
		switch {
		case later.key.Feature != l.key.Feature || later.credits == 0 || later.arrived > t || later.arrived < l.arrived:
		case l.key.Trial && !later.key.Trial:
			return later.arrived
		case l.expires == 0 && later.arrived > l.arrived && later.next > l.next:
			at = l.next
		}
	}
	return at
}

// givenUntil is when the source stops giving a lot. A subscription's lasts out its window even if the plan no longer has the feature.
func (s *supply) givenUntil(l *lot) Time {
	until := l.until
	if s.Kind == KindSubscription {
		until = s.Until
	}
	if l.key.Trial {
		return min(until, s.gives[l.key.Feature])
	}
	return min(until, max(l.next, s.gives[l.key.Feature]))
}

// stateOf is a lot's state at t, once it has arrived.
func (s *supply) stateOf(l *lot, t Time) LotState {
	switch t = max(t, s.usableFrom); {
	case l.credits == 0 && l.lapsed > 0:
		return LotRevoked
	case t >= min(l.expiry(), s.followed(l, t)):
		return LotExpired
	case l.arrived <= t && t < s.givenUntil(l):
		return LotUsable
	case s.Reversed():
		return LotRevoked
	}
	return LotEnded
}

// expectedEnd is when a lot ends if its subscription renews as it is set to.
func (s *supply) expectedEnd(l *lot, t Time) Time {
	end := min(l.expiry(), s.followed(l, Forever))
	if l.expires == 0 && t < l.next {
		end = min(end, l.next)
	}
	renews := slices.ContainsFunc(s.runs, func(r run) bool { return r.forecast && r.feature == l.key.Feature })
	if until := s.givenUntil(l); until > l.arrived && (!renews || end == Forever) {
		end = min(end, until)
	}
	return end
}

// movable reports whether a line that does not count could change when a lot arrives: by bringing it forward to its window's start,
// by making its trial into free time, or by letting a credit for it count.
func (s *supply) movable(l *lot) bool {
	waits := slices.ContainsFunc(l.shares, func(s stake) bool { return s.wasCredited() && !s.wasPaid() })
	return waits || l.key.Trial && s.Ledger.lapsedAfter(0) || l.arrived > l.from && s.Ledger.lapsedAfter(l.from)
}

// nextLots gives when a feature's next lots arrive after t, or Forever, and what they hold. One that waits for an overdue payment has no date,
// nor has one that such a payment would take back or move, nor one that has lost a payment, if the next invoice may credit the rest.
func (s *supply) nextLots(feature string, t Time) (at Time, credits int64) {
	at = Forever
	for _, l := range s.lots {
		due := l.key.Feature == feature && l.credits > l.restored && l.arrived > max(t, s.usableFrom) && l.arrived <= at && !s.movable(l)
		if due && t < s.Until && (l.lapsed == 0 || l.arrived < s.sureUntil(feature, t, 0)) && (l.forecast || l.arrived < s.givenUntil(l)) {
			at, credits = l.arrived, min(credits+l.credits, MaxLimit)
		}
	}
	return at, credits
}
