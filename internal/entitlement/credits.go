package entitlement

import (
	"cmp"
	"maps"
	"slices"
)

// docs/credits.md has the rules for credits. What an account was given is worked out, and only what it spent is stored:
//
//   - ledger.go and succession.go keep what each source was billed for, or held;
//   - edition.go keeps what the catalogue has given for each price;
//   - supply.go and lot.go make lots of the two;
//   - tally.go keeps what was spent from them, and what is owed;
//   - this file adds them up.

// LotState says whether a lot can be spent from, and if not, why.
type LotState string

// The states of a lot.
const (
	LotUsable LotState = "usable"
	// LotExpired has passed its expiry, or been followed by the next.
	LotExpired LotState = "expired"
	// LotRevoked was bought by a payment that has failed or been taken back.
	LotRevoked LotState = "revoked"
	// LotEnded belongs to a source that does not give it now.
	LotEnded LotState = "ended"
	// LotSuspended is the free allowance, while a purchase gives a recurring one.
	LotSuspended LotState = "suspended"
)

// Lot is one source's credits for one window.
type Lot struct {
	Source  string   `json:"source"`
	State   LotState `json:"state"`
	Credits int64    `json:"credits"`
	// Spent includes Carried, which repaid what the account owed.
	Spent   int64 `json:"spent"`
	Carried int64 `json:"carried,omitempty"`
	// Left is zero unless the lot is usable.
	Left    int64 `json:"left"`
	Arrived Time  `json:"arrived_at"`
	// Ends is when it is expected to end, if its subscription renews as it is set to.
	Ends Time `json:"ends_at"`

	supply *supply
	lot    *lot
}

func (l Lot) rank() int {
	if l.State == LotUsable {
		return 0
	}
	return 1
}

// Recurs reports whether the lot is one of a series.
func (l Lot) Recurs() bool { return l.lot.next != Forever || l.lot.key.Trial }

// Balance is an account's credits of one feature.
type Balance struct {
	// Left can be spent: it is InLots, what the usable lots hold, less Held, what is set aside.
	Left, InLots, Held int64
	// Owed is to come out of later lots.
	Owed int64
	// Unlimited is set while a plan gives the feature without limit. Spends then take from no lot.
	Unlimited bool
	// RefillsAt is when the next lot is due, or Forever. Coming adds up each source's next lot.
	RefillsAt Time
	Coming    int64
	// Lots has the usable ones first, in the order of spending, and then recent ones that were spent from.
	Lots []Lot

	// until and sources are for the answer to an access check.
	until   Time
	sources []string
}

// Balances works out, by feature, the credits that the account has at t if it spends no more.
func (a Access) Balances(t Time, free Features) map[string]*Balance {
	return a.balances(a.booksAt(t, free), free)
}

// Balance is Balances for one feature. It is zero for one that the account has never had.
func (a Access) Balance(feature string, t Time, free Features) Balance {
	return *cmp.Or(a.Balances(t, free)[feature], newBalance())
}

func newBalance() *Balance { return &Balance{RefillsAt: Forever, Lots: []Lot{}} }

func (a Access) balances(books books, free Features) map[string]*Balance {
	features, byName, t := map[string]string{}, map[string]*Balance{}, books.t
	for _, s := range books.supplies {
		for _, l := range s.lots {
			features[l.key.Feature] = ""
		}
	}
	for origin := range books.owed {
		features[origin] = ""
	}
	for name, allowance := range free {
		if origin := allowance.origin(name); allowance.Credits > 0 {
			features[origin] = name
		}
	}
	for origin, name := range features {
		if name == "" && slices.Contains(a.Dropped, origin) {
			continue
		}
		b := books.balance(origin)
		b.Held = a.Holds.held(origin, t)
		b.Left = max(b.InLots-b.Held, 0)
		byName[cmp.Or(name, a.Name(origin))] = b
	}
	for _, name := range a.unlimited(t, free) {
		byName[name] = cmp.Or(byName[name], newBalance())
		byName[name].Unlimited = true
	}
	return byName
}

// unlimited names the features that are credits without limit at t.
func (a Access) unlimited(t Time, free Features) []string {
	names := free.unlimitedCredits()
	plans := map[string]bool{}
	for _, span := range a.Spans() {
		if span.covers(t) && (span.own != nil || !plans[span.Plan]) {
			names, plans[span.Plan] = append(names, a.FeaturesOf(span).unlimitedCredits()...), true
		}
	}
	return names
}

// balance adds up one feature's lots.
func (books books) balance(feature string) *Balance {
	b, t := newBalance(), books.t
	b.Owed = books.owed[feature]
	suspended := slices.ContainsFunc(books.supplies, func(s *supply) bool { return s.recurs[feature] && !s.IsGrant() })
	refills, suspension := map[*supply]Time{}, Forever
	for _, s := range books.supplies {
		idle := suspended && s.ID == FreeSource
		for _, l := range s.lots {
			if l.key.Feature == feature && l.arrived <= max(t, s.usableFrom) {
				b.add(s, l, t, idle)
			}
		}
		suspension = min(suspension, s.suspendsFree(feature, t))
		if at, credits := s.nextLots(feature, t); at != Forever && !idle && (s.ID != FreeSource || at < suspension) {
			b.RefillsAt, b.Coming, refills[s] = min(b.RefillsAt, at), min(b.Coming+credits, MaxLimit), at
		}
	}
	// The feature goes on with any source whose next lot comes before it would end, unless a debt may take that lot.
	for _, s := range books.supplies {
		if at, due := refills[s]; due && at <= b.until && (s.recurs[feature] || s.ID == FreeSource) && (b.Owed == 0 || s.Kind != KindSubscription) {
			b.until = max(b.until, min(s.refilledUntil(feature, at), s.sureUntil(feature, t, b.Owed)))
			b.from(s)
		}
	}
	slices.SortStableFunc(b.Lots, func(x, y Lot) int {
		return cmp.Or(cmp.Compare(x.rank(), y.rank()), cmp.Compare(x.Ends, y.Ends), cmp.Compare(x.Arrived, y.Arrived))
	})
	return b
}

// sureUntil is when a subscription is next billed, if that could take all that is left: something is owed, or the invoice may
// credit lapsed time and so not stand, or may credit a decrease in a lot that has been spent from or has lost a payment. Otherwise it is Forever.
func (s *supply) sureUntil(feature string, t Time, owed int64) Time {
	until := Forever
	if owed == 0 && !s.Ledger.mayCreditLapsed(t) && !slices.ContainsFunc(s.lots, func(l *lot) bool {
		decreased := l.decreased || l.from <= t && t < l.next && l.ratesAt(t).decreased()
		return l.key.Feature == feature && !l.bygone && l.spent+l.lapsed > 0 && decreased
	}) {
		return until
	}
	for _, r := range s.runs {
		if r.is(PartHeld, PartGift) && r.Until > t {
			until = min(until, r.Until)
		}
	}
	return until
}

// suspendsFree is when a subscription is next billed for a feature, which suspends the free allowance if nothing has by then.
func (s *supply) suspendsFree(feature string, t Time) Time {
	at := Forever
	for _, r := range s.runs {
		if r.Kind == PartHeld && r.feature == feature && r.Until > t && !s.Canceling {
			at = min(at, r.Until)
		}
	}
	return at
}

// refilledUntil is how long a source's lots follow on from the one that arrives at a time: to its end, unless they expire sooner than they come,
// or a payment that has lapsed may leave the later ones empty.
func (s *supply) refilledUntil(feature string, at Time) Time {
	until := s.gives[feature]
	for _, l := range s.lots {
		if l.key.Feature == feature && l.arrived == at && (l.expiry() < l.next || s.Ledger.lapsedAfter(l.from)) {
			until = min(until, l.expiry(), l.next)
		}
	}
	return until
}

func (b *Balance) add(s *supply, l *lot, t Time, suspended bool) {
	shown := Lot{
		Source: s.ID, State: s.stateOf(l, t), Credits: l.credits, Spent: l.spent, Carried: min(l.repaid, l.spent),
		Arrived: l.arrived, Ends: s.expectedEnd(l, t), supply: s, lot: l,
	}
	if shown.State == LotUsable && suspended {
		shown.State = LotSuspended
	}
	if shown.State == LotUsable {
		shown.Left = l.left()
	}
	if shown.Left > 0 {
		b.InLots = min(b.InLots+shown.Left, MaxLimit)
		until := min(l.expiry(), s.followed(l, Forever), s.givenUntil(l), s.sureUntil(l.key.Feature, t, b.Owed))
		if s.Canceling && l.expires == 0 && t < l.next {
			until = min(until, l.next) // No renewal will be waited for.
		}
		if last := l.key.Every.after(l.next, 1); l.expires == 0 && s.Ledger.lapsedAfter(last) {
			until = min(until, last) // The renewal's lot may be empty too, and this one stands in for only one.
		}
		b.until = max(b.until, until)
		b.from(s)
	}
	if shown.State == LotUsable && l.credits > 0 || l.spent > 0 {
		b.Lots = append(b.Lots, shown)
	}
}

func (b *Balance) from(s *supply) {
	if n := len(b.sources); n == 0 || b.sources[n-1] != s.ID && (n > MaxSourcesNamed || !slices.Contains(b.sources, s.ID)) {
		b.sources = append(b.sources, s.ID)
	}
}

// expiries lists the moments after t at which a lot expires before its source ends, and with no other to follow it at once.
func (a Access) expiries(t Time) (turns []Time) {
	for _, s := range a.supplies(nil, t) {
		for _, l := range s.reckon(t, Forever).lots {
			if at := l.expiry(); t < at && at < min(l.next, s.givenUntil(l)) && l.left() > 0 {
				turns = append(turns, at)
			}
		}
	}
	return turns
}

// sameCredits reports whether both give the same lots, whatever has been spent from them.
// Each source is compared as of the latest thing that happened to it on either side.
func (a Access) sameCredits(b Access) bool {
	sides := [][]*supply{a.supplies(nil, 0), b.supplies(nil, 0)}
	latest, through := map[string]Time{}, map[string]Time{}
	for _, s := range slices.Concat(sides...) {
		through[s.ID] = max(through[s.ID], s.Ledger.Through)
		for _, r := range s.runs {
			if r.gives() && !r.forecast {
				latest[s.ID] = max(latest[s.ID], r.From, through[s.ID])
			}
		}
	}
	type sourceLot struct {
		source string
		LotKey
	}
	usable := func(supplies []*supply, n FeatureNames) map[sourceLot]int64 {
		lots := map[sourceLot]int64{}
		for _, s := range supplies {
			for _, l := range s.reckon(latest[s.ID], Forever).lots {
				key := sourceLot{s.ID, l.key}
				key.Feature = n.Name(key.Feature)
				if l.credits > 0 && l.next > through[s.ID] && s.stateOf(l, latest[s.ID]) == LotUsable && !slices.Contains(n.Dropped, l.key.Feature) {
					lots[key] = l.credits
				}
			}
		}
		return lots
	}
	return maps.Equal(usable(sides[0], a.FeatureNames), usable(sides[1], b.FeatureNames))
}
