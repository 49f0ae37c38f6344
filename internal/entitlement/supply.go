package entitlement

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"time"
)

// This file turns a source's parts into runs: one part's credits of one feature, on one schedule. lot.go sizes their lots.

// calendarAnchor is a Monday that began a year, from which the free allowance's windows count.
const calendarAnchor Time = 978307200

// supply is one source's credits. Its ledger's tallies are its own copy.
type supply struct {
	Source
	runs []run
	// gives says, by origin, until when the source's plans have a feature, and recurs whether they refill it at the time asked about.
	gives  map[string]Time
	recurs map[string]bool
	// usableFrom is the least that the time is taken to be. A purchase is usable at once, whatever Stripe's clock says.
	usableFrom Time

	// unpriced is set if the catalogue now gives no credits for one of the parts.
	unpriced bool

	// reckon fills these. No lot that ended by horizon is among them, and no part gives after end.
	lots         []*lot
	horizon, end Time
}

// run is a part's credits of one feature while its windows have one length.
type run struct {
	// Part is shared by its features' runs, of which an account can have 200,000. From and Until are the part's, cut to the run's own time.
	*Part
	From, Until Time

	feature string
	// every is zero for a single lot, and slot tells a source's single lots of one feature apart.
	every Interval
	slot  int
	terms []Term
	// pass is set if the run can move in time, as the passes before it come and go.
	pass bool
	// forecast is set for the renewal of an item, which no invoice has billed yet.
	forecast bool
}

// supplies lists the sources that have given credits, and last the free allowance, as they are at t.
func (a Access) supplies(free Features, t Time) (supplies []*supply) {
	var spans map[string][]Span
	plans := map[string]Features{}
	for name, plan := range a.Plans {
		if credits := a.byOrigin(plan.Features); credits != nil {
			plans[name] = credits
		}
	}
	for _, source := range a.Sources {
		parts := source.parts(func(plan string) bool { return plans[plan] != nil })
		if len(parts) == 0 && len(source.Ledger.Tallies) == 0 {
			continue
		}
		if spans == nil {
			spans = map[string][]Span{}
			for _, span := range a.Spans() {
				spans[span.Source] = append(spans[span.Source], span)
			}
		}
		s := &supply{Source: source, gives: map[string]Time{}, recurs: map[string]bool{}}
		s.Ledger.Tallies, s.Ledger.Began = slices.Clone(s.Ledger.Tallies), cmp.Or(s.Ledger.Began, s.Start)
		for _, span := range spans[s.ID] {
			credits := plans[span.Plan]
			if span.own != nil {
				credits = a.byOrigin(span.own)
			}
			for feature, allowance := range credits {
				s.gives[feature] = max(s.gives[feature], span.Until)
				s.recurs[feature] = s.recurs[feature] || span.covers(t) && (allowance.Every != "" || s.Kind == KindSubscription)
			}
		}
		for _, p := range parts {
			s.addPart(p, a.termsOf(p, plans), spans[s.ID])
		}
		s.numberSlots()
		supplies = append(supplies, s)
	}
	return append(supplies, a.freeSupply(free, t))
}

// parts is the ledger's. An order or a grant that has none stored goes by its holdings.
func (s Source) parts(hasCredits func(plan string) bool) []Part {
	if len(s.Ledger.Parts) > 0 || s.Kind == KindSubscription {
		return s.Ledger.Parts
	}
	return slices.DeleteFunc(partsOf(s.Holdings, FeatureNames{}), func(p Part) bool { return p.Own == nil && !hasCredits(p.Plan) })
}

// termsOf lists what a part has given, oldest first. plans has the credits of the account's plans.
func (a Access) termsOf(p Part, plans map[string]Features) []Term {
	if terms := a.Tariffs[p.tariff()]; terms != nil && p.Own == nil {
		return terms
	}
	if p.Own == nil {
		p.Own = plans[p.Plan]
	}
	return []Term{{Plan: p.Plan, Features: p.Own, Until: Forever}}
}

func (a Access) freeSupply(free Features, t Time) *supply {
	s := &supply{Source: Source{ID: FreeSource, Decision: Decision{Until: Forever}}, gives: map[string]Time{}}
	s.Ledger = Ledger{Seen: a.FreeSeen, Tallies: slices.Clone(a.FreeSpent)}
	if a.FirstSpend == 0 {
		s.Ledger.Seen = free.nextVersion()
	}
	p := Part{Kind: PartWhole, Item: Item{Quantity: 1}, Anchor: calendarAnchor, From: min(cmp.Or(a.FirstSpend, t), t), Until: Forever}
	for _, name := range slices.Sorted(maps.Keys(free)) {
		if allowance := free[name]; allowance.Credits != 0 {
			origin := allowance.origin(name)
			s.gives[origin] = Forever
			s.addRuns(run{Part: &p, From: p.From, Until: p.Until, feature: origin, terms: allowance.terms(origin)})
		}
	}
	return s
}

func (s *supply) addPart(p Part, terms []Term, spans []Span) {
	r := run{Part: &p, From: p.From, Until: p.Until, terms: terms}
	if s.Kind == KindSubscription {
		s.usableFrom = s.Ledger.Began
	} else {
		r = s.place(r, spans)
	}
	features := Features{}
	for _, term := range terms {
		maps.Copy(features, term.Features)
	}
	s.unpriced = s.unpriced || len(terms[len(terms)-1].Features) == 0
	renews := p.Renews && !s.Ledger.mayCreditLapsed(p.Until)
	for _, r.feature = range slices.Sorted(maps.Keys(features)) {
		if s.addRuns(r); renews {
			next, renewal := r, p
			renewal.Kind, next.Part, next.From, next.Until, next.forecast = PartDebit, &renewal, p.Until, Forever, true
			s.addRuns(next)
		}
	}
}

// place gives an order's or a grant's part its time, and adds its single lots. It returns the run of those that recur.
func (s *supply) place(r run, spans []Span) run {
	plan, sold := r.terms[len(r.terms)-1].Plan, s.Ledger.soldUnder(r.terms)
	deferred := r.From > s.Ledger.Began || s.IsGrant() && r.From != 0
	r.From, r.Until = max(r.From, s.Ledger.Began), min(cmp.Or(r.Until, Forever), s.Until)
	units := r.Quantity
	if i := slices.IndexFunc(spans, func(span Span) bool { return span.pass && span.Plan == plan }); i >= 0 {
		r.From, r.Until, r.pass, deferred = max(r.From, spans[i].From), spans[i].Until, true, spans[i].From > s.Start
		// A quantity that lengthens a pass does not also multiply what recurs, however many lines it is on.
		if spans[i].lengthened {
			units = 1
			if slices.ContainsFunc(s.runs, func(o run) bool { return o.pass && o.From == r.From && o.terms[len(o.terms)-1].Plan == plan }) {
				units = 0
			}
		}
	} else if sold.Pass && s.Kind == KindOrder && r.Until == Forever && plan == "" {
		r.Until = 0 // Nothing says any more how long the pass lasts.
	}
	if r.Anchor = r.From; !deferred {
		s.usableFrom = s.Ledger.Began
	}
	for _, feature := range slices.Sorted(maps.Keys(sold.Features)) {
		if sold.Features[feature].singleLot() && !s.Ledger.Prior {
			s.runs = append(s.runs, run{Part: r.Part, From: r.From, Until: r.Until, feature: feature, pass: r.pass, terms: []Term{{Plan: plan, Features: sold.Features, Until: Forever}}})
		}
	}
	recurring := *r.Part
	recurring.Quantity, r.Part = units, &recurring
	return r
}

// soldUnder is the term whose single lots an order or a grant has: the first with any credits, since it was sold, that has not been overruled.
func (l Ledger) soldUnder(terms []Term) Term {
	for _, term := range terms {
		if len(term.Features) > 0 && !term.Resized && term.reaches(l.Began, Forever, l.Seen) {
			return term
		}
	}
	return Term{}
}

// packLife is how long the last of a holding's credits last, on the terms that it was sold under. It is zero if some never expire, or for anything but a pack.
func (a Access) packLife(s Source, span Span) (life time.Duration) {
	features := a.FeaturesOf(span)
	if s.Kind == KindSubscription || !features.onlySingleLots() {
		return 0
	}
	for _, p := range s.Ledger.Parts {
		if terms := a.Tariffs[p.tariff()]; p.Own == nil && len(terms) > 0 && terms[len(terms)-1].Plan == span.Plan {
			features = s.Ledger.soldUnder(terms).Features
		}
	}
	for _, allowance := range features {
		if allowance.Expires == 0 {
			return 0
		}
		life = max(life, allowance.Expires)
	}
	return life
}

// addRuns adds a run for each length of window that the terms have given r. A new length begins when the window that was running ends.
func (s *supply) addRuns(r run) {
	first, since := len(s.runs), Time(0)
	for _, term := range r.terms {
		a := term.Features[r.feature]
		every := r.everyOf(a)
		single := every == Interval{} && r.Kind == PartWhole && s.ID != FreeSource
		if a.Credits <= 0 || single || term.Until < s.Ledger.Began {
			continue
		}
		next := r
		next.every = every
		if n := len(s.runs); n > first {
			last := &s.runs[n-1]
			turn := since
			if last.every != (Interval{}) {
				_, turn = last.every.window(r.anchor(), since)
			}
			switch {
			case last.every == every:
				since = term.Until
				continue
			case !slices.ContainsFunc(r.terms, func(t Term) bool { return t.Until == since && !t.endedBefore(s.Ledger.Seen) }):
				s.runs = s.runs[:first] // The source never had the earlier schedule.
			default:
				last.Until, next.From = min(last.Until, turn), max(last.From, turn)
			}
		}
		s.runs, since = append(s.runs, next), term.Until
	}
}

// everyOf is the length of an allowance's windows. With none of its own, a line's are its billing periods.
func (r run) everyOf(a Allowance) Interval {
	if a.Every == "" && !r.is(PartWhole, PartTrial) {
		return r.Interval
	}
	return Interval{Unit: a.Every}
}

// anchor is where the run's windows count from. A trial's count from its start, so that moving its end brings no lot.
func (r run) anchor() Time {
	if r.Kind == PartTrial {
		return r.From
	}
	return r.Anchor
}

// numberSlots ranks an order's or a grant's single lots of each feature by when they arrive and how long they last. Two that are alike are one lot.
func (s *supply) numberSlots() {
	type life struct {
		from    Time
		expires time.Duration
	}
	lifeOf := func(r run) life { return life{r.From, r.terms[0].Features[r.feature].Expires} }
	for i, r := range s.runs {
		earlier := map[life]bool{}
		for _, other := range s.runs {
			if r.Kind != PartWhole || r.every != (Interval{}) {
				break
			}
			a, b := lifeOf(other), lifeOf(r)
			if other.feature == r.feature && other.every == r.every && cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(a.expires, b.expires)) < 0 {
				earlier[a] = true
			}
		}
		s.runs[i].slot = len(earlier)
	}
}

// allowance is the most that any of the run's terms gives for a window: a push raises the present lot, and lowers only later ones.
func (r run) allowance(from, next Time, l Ledger) (credits int64, expires time.Duration) {
	for _, term := range r.terms {
		a := term.Features[r.feature]
		if a.Credits <= 0 || r.everyOf(a) != r.every || !term.reaches(max(from, l.Began), next, l.Seen) {
			continue
		}
		if r.Kind == PartTrial && a.Trial != 0 {
			a.Credits = a.Trial
		}
		credits, expires = max(credits, a.Credits), max(expires, a.Expires)
	}
	if r.Kind == PartTrial {
		return times(credits, min(r.Quantity, 1)), expires
	}
	return times(credits, r.Quantity), expires
}

// portion is n × some ÷ all, rounded down. some is at most all.
func portion(n, some, all int64) int64 {
	high, low := bits.Mul64(uint64(n), uint64(some))  //nolint:gosec // None of the three is negative.
	quotient, _ := bits.Div64(high, low, uint64(all)) //nolint:gosec // As above.
	return int64(quotient)                            //nolint:gosec // It is at most n.
}
