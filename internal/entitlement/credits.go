package entitlement

import (
	"cmp"
	"maps"
	"slices"
)

// What an account was given in credits is worked out from its sources (supply.go), and only
// what it spent is stored (tally.go). This file joins the two. docs/credits.md has the rules.

// LotState says whether a lot can be spent from, and if not, why.
type LotState string

// The states of a lot.
const (
	LotUsable LotState = "usable"
	// LotExpired has passed its expiry, or been followed by the next.
	LotExpired LotState = "expired"
	// LotRevoked was bought by a payment that has been taken back.
	LotRevoked LotState = "revoked"
	// LotEnded belongs to a source that does not give it now.
	LotEnded LotState = "ended"
	// LotSuspended is the free allowance, while a purchase or a grant gives a recurring one.
	LotSuspended LotState = "suspended"
)

// Lot is one source's credits for one window.
type Lot struct {
	Source  string   `json:"source"`
	State   LotState `json:"state"`
	Credits int64    `json:"credits"`
	// Spent includes Carried, which was spent in earlier windows.
	Spent   int64 `json:"spent"`
	Carried int64 `json:"carried,omitempty"`
	// Left is zero unless the lot is usable.
	Left    int64 `json:"left"`
	Arrived Time  `json:"arrived_at"`
	// Ends is when it is expected to end, if its subscription renews as it is set to.
	Ends Time `json:"ends_at"`

	stream Stream
}

func (l Lot) rank() int {
	if l.State == LotUsable {
		return 0
	}
	return 1
}

// Balance is an account's credits of one feature.
type Balance struct {
	// Left can be spent: it is InLots, what the usable lots hold, less Held, what is set aside.
	Left, InLots, Held int64
	// Owed is to come out of later lots.
	Owed int64
	// RefillsAt is when the next lot is due, or Forever.
	RefillsAt Time
	// Lots has the usable ones first, in the order of spending, and then recent ones that were spent from.
	Lots []Lot

	// until and sources are for the answer to an access check.
	until   Time
	sources []string
}

// Balances works out, by feature, the credits that the account has at t if it spends no more.
func (a Access) Balances(t Time, free Features) map[string]*Balance {
	balances, refilled := map[string]*Balance{}, map[string]bool{}
	add := func(source Source, supplies []supply) {
		for i, y := range source.Spent.at(t, supplies, source) {
			if balances[y.Feature] == nil {
				balances[y.Feature] = &Balance{RefillsAt: Forever, Lots: []Lot{}}
			}
			var s supply
			if i < len(supplies) {
				s = supplies[i]
			}
			balances[y.Feature].add(y, s, source, t, source.ID == FreeSource && refilled[y.Feature])
			if source.ID != FreeSource && s.recurs() && t < s.until() && (!s.deferred || s.start <= t) {
				refilled[y.Feature] = true
			}
		}
	}
	supplies := a.supplies()
	for _, source := range a.Sources {
		add(source, supplies[source.ID])
	}
	add(a.freeSource(), freeSupplies(free))
	for feature, b := range balances {
		b.Held = a.Holds.held(feature, t)
		b.Left = max(b.InLots-b.Held, 0)
		slices.SortStableFunc(b.Lots, func(x, y Lot) int {
			return cmp.Or(cmp.Compare(x.rank(), y.rank()), cmp.Compare(x.Ends, y.Ends), cmp.Compare(x.Arrived, y.Arrived))
		})
	}
	return balances
}

// Balance is Balances for one feature. It is zero for one that the account has never had.
func (a Access) Balance(feature string, t Time, free Features) Balance {
	return *cmp.Or(a.Balances(t, free)[feature], &Balance{RefillsAt: Forever, Lots: []Lot{}})
}

func (a Access) freeSource() Source {
	return Source{ID: FreeSource, Spent: a.FreeSpent}
}

func freeSupplies(free Features) (supplies []supply) {
	credits := free.credits()
	for _, feature := range slices.Sorted(maps.Keys(credits)) {
		supplies = append(supplies, freeSupply(feature, credits[feature]))
	}
	return supplies
}

// add counts one stream's lots in the balance.
func (b *Balance) add(y Tally, s supply, source Source, t Time, suspended bool) {
	if !s.deferred {
		t = max(t, s.start)
	}
	var until Time
	for i, w := range y.Windows {
		lot := Lot{Source: source.ID, State: y.stateOf(i, s, source, t), Credits: w.Size, Spent: w.Spent, Arrived: w.From, Ends: s.expectedEnd(w, t), stream: y.Stream}
		if w.Next > y.Through {
			lot.Carried, lot.Spent = y.Owed, w.Spent+y.Owed
			b.Owed += max(min(lot.Spent-lot.Credits, y.Owed), 0)
		}
		if lot.State == LotUsable && suspended {
			lot.State = LotSuspended
		}
		if lot.State == LotUsable {
			lot.Left = max(lot.Credits-lot.Spent, 0)
		}
		if lot.Left > 0 {
			b.InLots, until = min(b.InLots+lot.Left, MaxLimit), max(until, min(w.expiry(), s.until()))
		}
		if w.From <= t && (lot.State == LotUsable || lot.Spent > 0) {
			b.Lots = append(b.Lots, lot)
		}
	}
	if refill := s.refill(t); refill != Forever && !suspended {
		if b.RefillsAt = min(b.RefillsAt, refill); s.recurs() && s.start <= t {
			until = s.until()
		}
	}
	if b.until = max(b.until, until); until != 0 && (len(b.sources) == 0 || b.sources[len(b.sources)-1] != source.ID) {
		b.sources = append(b.sources, source.ID)
	}
}

// stateOf is the state of the i-th window at t.
func (y Tally) stateOf(i int, s supply, source Source, t Time) LotState {
	w := y.Windows[i]
	_, given := s.size(w.From, t)
	followed := slices.ContainsFunc(y.Windows[i+1:], func(later Window) bool { return later.From <= t && later.From < s.funded() })
	switch {
	case w.Revoked:
		return LotRevoked
	case t >= w.expiry(), w.Expires == 0 && followed:
		return LotExpired
	case given && w.From <= t:
		return LotUsable
	case source.Reversed():
		return LotRevoked
	}
	return LotEnded
}

func (s supply) expectedEnd(w Window, t Time) Time {
	end := w.expiry()
	if w.Expires == 0 && (t < w.Next || w.Next < s.funded()) {
		end = w.Next
	}
	if len(s.parts) > 0 && (!s.renews || end == Forever) {
		end = min(end, s.until())
	}
	return end
}

// refill is when the next lot is due, or Forever. One that waits for an overdue payment has no date.
func (s supply) refill(t Time) Time {
	if len(s.parts) == 0 || t >= s.until() {
		return Forever
	}
	switch from, next := s.window(t, 0); {
	case t < s.start:
		return s.start
	case from < s.funded() && (s.renews || next < s.until()):
		return next
	}
	return Forever
}

// Spend takes an amount, which the lots must hold, from those that end first.
func (a Access) Spend(feature string, amount int64, t Time, free Features) (Access, []Draw) {
	balance := a.Balance(feature, t, free)
	var draws []Draw
	supplies := a.supplies()
	supplies[FreeSource] = freeSupplies(free)
	a.Sources = slices.Clone(a.Sources)
	for _, lot := range balance.Lots {
		d := Draw{Source: lot.Source, Stream: lot.stream, From: lot.Arrived, Amount: min(lot.Left, amount)}
		if d.Amount == 0 {
			continue
		}
		source, spent := a.spentFrom(d.Source)
		ys := spent.at(t, supplies[d.Source], source)
		windows := ys[slices.IndexFunc(ys, func(y Tally) bool { return y.Stream == d.Stream })].Windows
		windows[slices.IndexFunc(windows, func(w Window) bool { return w.From == d.From })].Spent += d.Amount
		*spent, amount, draws = ys.worthKeeping(), amount-d.Amount, append(draws, d)
	}
	return a, draws
}

// GiveBack returns a draw to the source or the free allowance that it came from, which the account must have.
func (a Access) GiveBack(d Draw) Access {
	a.Sources = slices.Clone(a.Sources)
	_, spent := a.spentFrom(d.Source)
	*spent = spent.GiveBack(d)
	return a
}

// spentFrom finds a source, or the free allowance, and where its tallies are kept.
func (a *Access) spentFrom(id string) (Source, *Tallies) {
	if id == FreeSource {
		return a.freeSource(), &a.FreeSpent
	}
	source := &a.Sources[slices.IndexFunc(a.Sources, func(s Source) bool { return s.ID == id })]
	return *source, &source.Spent
}

// Tallied brings every source's tallies to t. It must come before and after a
// change of sources, so that each window ends under the terms that it then had.
func (a Access) Tallied(t Time) Access {
	supplies := a.supplies()
	a.Sources = slices.Clone(a.Sources)
	for i, source := range a.Sources {
		a.Sources[i].Spent = source.Spent.at(t, supplies[source.ID], source).worthKeeping()
	}
	return a
}

// AfterPayments takes back, or restores, the rolled-over lots that a subscription's payments bought.
func (a Access) AfterPayments(id string, payments []Payment, policy Policy) Access {
	if source, _ := a.Source(id); len(source.Spent) > 0 {
		a.Sources = slices.Clone(a.Sources)
		_, spent := a.spentFrom(id)
		*spent = spent.afterPayments(payments, policy)
	}
	return a
}

// Succeeding returns s, a new decision on a purchase or a grant, with what was spent under the one before.
func (s Source) Succeeding(before Source, now Time) Source {
	s.Spent = slices.Clone(before.Spent)
	if before.Until > now {
		return s
	}
	// No lot arrives for the periods that passed while it gave nothing.
	for i, y := range s.Spent {
		if open := y.open(); open == nil && s.Terms.PeriodStart <= now {
			s.Spent[i].Through = max(y.Through, s.Terms.PeriodStart)
		}
	}
	return s
}

// Refilled is the access as if nothing had been spent from its recurring allowances.
func (a Access) Refilled() Access {
	single := func(ys Tallies) Tallies {
		return slices.DeleteFunc(slices.Clone(ys), func(y Tally) bool { return y.Every != Interval{} })
	}
	a.Sources, a.FreeSpent = slices.Clone(a.Sources), single(a.FreeSpent)
	for i, source := range a.Sources {
		a.Sources[i].Spent = single(source.Spent)
	}
	return a
}

// sameCredits reports whether both give the same lots, whatever has been spent from them.
func (a Access) sameCredits(b Access) bool {
	return maps.EqualFunc(a.supplies(), b.supplies(), func(x, y []supply) bool { return slices.EqualFunc(x, y, supply.equal) })
}
