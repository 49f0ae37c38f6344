package entitlement

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
)

// A push changes later lots, and leaves sold packs as they were. So a catalogue carries what the ones before it gave
// in credits. A rollback restores an earlier catalogue with the history that it had, in which the undone push never happened.

// History is what a catalogue remembers of those before it. Stored spending names a
// feature by its origin, the first name that it had, so that renaming it moves nothing.
type History struct {
	// Editions is oldest first.
	Editions []Edition `json:"editions,omitempty"`
	// Resized gives, by plan, the last version whose pack sizes a retroactive push has overruled.
	Resized map[string]int64 `json:"resized,omitempty"`
	FeatureNames
}

// FeatureNames says what the features that are credits are called now.
type FeatureNames struct {
	// Origins gives, by name, the origin of each feature that has another.
	Origins map[string]string `json:"origins,omitempty"`
	// Dropped lists the origins of those that the catalogue no longer has. Their lots are hidden.
	Dropped []string `json:"dropped,omitempty"`
}

// Origin is what stored spending calls a feature.
func (n FeatureNames) Origin(name string) string { return cmp.Or(n.Origins[name], name) }

// Name is what the feature with an origin is called now.
func (n FeatureNames) Name(origin string) string {
	for name, o := range n.Origins {
		if o == origin {
			return name
		}
	}
	return origin
}

// byOrigin picks out the features that are credits.
func (n FeatureNames) byOrigin(features Features) (credits Features) {
	for name, allowance := range features {
		if allowance.Credits != 0 {
			if credits == nil {
				credits = Features{}
			}
			allowance.Past = nil
			credits[n.Origin(name)] = allowance
		}
	}
	return credits
}

// Edition is a version of the catalogue that a push replaced at Until.
type Edition struct {
	Version int64 `json:"version"`
	Until   Time  `json:"until"`
	// Plans has those that the push changed, as they were, with only their credits. One that the push added is empty.
	Plans map[string]Plan `json:"plans"`
}

// Term is what one price, or plan, or the free allowance, gave in credits from Since to Until.
type Term struct {
	Plan string `json:"plan,omitempty"`
	// Features is by origin.
	Features Features `json:"features,omitempty"`
	Since    Time     `json:"since,omitempty"`
	Until    Time     `json:"until"`
	// Version is the last of the catalogue's that had it, if it is over.
	Version int64 `json:"version,omitempty"`
	// Pass is set if the plan had a duration, and Resized if packs that were sold under it no longer keep its sizes.
	Pass    bool `json:"pass,omitempty"`
	Resized bool `json:"resized,omitempty"`
}

// Past is the history of one feature of the free allowance. It travels with that allowance,
// because an account that has bought nothing has no record for a push to rewrite.
type Past struct {
	Origin string `json:"origin"`
	Terms  []Term `json:"terms,omitempty"`
}

// endedBefore reports whether the term was over by the catalogue's version seen.
func (t Term) endedBefore(seen int64) bool { return t.Until != Forever && t.Version < seen }

// reaches reports whether the term bears on a window, for a source that was first seen under a version.
// The version orders a purchase and a push that share a second, and keeps a late import from terms that it was never sold under.
func (t Term) reaches(from, next Time, seen int64) bool {
	if t.endedBefore(seen) {
		return t.Since <= from && from < t.Until
	}
	return t.Since < next && from <= t.Until
}

// Push says how one catalogue replaces another.
type Push struct {
	// Replaces is the version in force until At.
	Replaces int64
	At       Time
	// Retroactive resizes the packs already sold of the plans that this push changes or, if it changes none, that the last one did.
	Retroactive bool
}

// After returns c with its history, as it is stored when it replaces another. It fails if a renaming would merge two balances.
func (c Catalog) After(before Catalog, push Push) (Catalog, error) {
	naming, err := c.namingAfter(before, push.Replaces)
	if err != nil {
		return c, err
	}
	c.History = History{Editions: before.Editions, Resized: before.Resized, FeatureNames: naming}
	c.Free = c.freeAfter(before, push)
	was, is := before.creditPlans(), c.creditPlans()
	changed := map[string]Plan{}
	for _, name := range keysOfEither(was, is) {
		if !reflect.DeepEqual(was[name], is[name]) {
			changed[name] = was[name]
		}
	}
	if len(changed) > 0 && (c.hasCredits() || before.hasCredits()) {
		c.Editions = append(slices.Clone(c.Editions), Edition{push.Replaces, push.At, changed})
	}
	if push.Retroactive && len(c.Editions) > 0 {
		last, resized := c.Editions[len(c.Editions)-1], map[string]int64{}
		maps.Copy(resized, c.Resized)
		for name := range last.Plans {
			resized[name] = last.Version
		}
		c.Resized = resized
	}
	return c, nil
}

func (c Catalog) namingAfter(before Catalog, version int64) (FeatureNames, error) {
	n, had, has := FeatureNames{Origins: map[string]string{}}, before.creditNames(), c.creditNames()
	maps.Copy(n.Origins, before.Origins)
	for _, old := range slices.Sorted(maps.Keys(c.Renamed)) {
		name, origin := c.Renamed[old], before.Origin(old)
		if !slices.Contains(had, old) && !slices.Contains(before.Dropped, origin) {
			continue // An earlier push carried it over, or it never had credits.
		}
		if slices.Contains(had, name) {
			return n, fmt.Errorf("%q cannot be renamed to %q, which has credits of its own; choose a new name", old, name)
		}
		delete(n.Origins, old)
		n.Origins[name] = origin
	}
	maps.DeleteFunc(n.Origins, func(name, origin string) bool { return name == origin })
	var live []string
	for _, name := range has {
		if n.Name(n.Origin(name)) != name && n.Origins[name] == "" {
			n.Origins[name] = fmt.Sprintf("%s, from version %d", name, version+1) // A renamed feature has its name for an origin.
		}
		live = append(live, n.Origin(name))
	}
	n.Dropped = slices.Clone(before.Dropped)
	for _, name := range had {
		n.Dropped = append(n.Dropped, before.Origin(name))
	}
	n.Dropped = slices.DeleteFunc(n.Dropped, func(origin string) bool { return slices.Contains(live, origin) })
	return n, nil
}

// freeAfter returns the free features, with its past on each that is credits and has one.
func (c Catalog) freeAfter(before Catalog, push Push) Features {
	free, was := maps.Clone(c.Free), before.byOrigin(before.Free)
	for origin, allowance := range c.byOrigin(c.Free) {
		terms := []Term{{}}
		if _, had := was[origin]; had {
			terms = before.Free[before.Name(origin)].terms(origin)
		}
		if last := len(terms) - 1; was[origin] == allowance {
			terms = terms[:last]
		} else {
			terms[last].Until, terms[last].Version = push.At, push.Replaces
		}
		if len(terms) > 0 || c.Name(origin) != origin {
			allowance.Past = &Past{origin, terms}
		}
		free[c.Name(origin)] = allowance
	}
	return free
}

// origin is that of a free allowance with a name.
func (a Allowance) origin(name string) string { return cmp.Or(a.Past, &Past{Origin: name}).Origin }

// nextVersion is a version of the catalogue by which all of the free features' past terms were over.
func (f Features) nextVersion() (version int64) {
	for _, allowance := range f {
		if past := allowance.Past; past != nil && len(past.Terms) > 0 {
			version = max(version, past.Terms[len(past.Terms)-1].Version+1)
		}
	}
	return version
}

// terms lists what a free allowance has given, oldest first.
func (a Allowance) terms(origin string) []Term {
	terms, present := slices.Clone(cmp.Or(a.Past, &Past{}).Terms), Term{Until: Forever}
	if len(terms) > 0 {
		present.Since = terms[len(terms)-1].Until
	}
	a.Past = nil
	present.Features = Features{origin: a}
	return append(terms, present)
}

// creditNames lists, in order, the features that are credits.
func (c Catalog) creditNames() []string {
	names := slices.Collect(maps.Keys(FeatureNames{}.byOrigin(c.Free)))
	for _, plan := range c.Plans {
		names = slices.AppendSeq(names, maps.Keys(FeatureNames{}.byOrigin(plan.Features)))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// hasCredits reports whether any plan gives credits, or once did.
func (c Catalog) hasCredits() bool {
	for _, plan := range c.Plans {
		if plan.Features.hasCredits() {
			return true
		}
	}
	return len(c.Editions) > 0
}

// creditPlans is the plans with only their credits, by origin.
func (c Catalog) creditPlans() map[string]Plan {
	plans := map[string]Plan{}
	for name, plan := range c.Plans {
		plans[name] = Plan{Match: plan.Match, Duration: plan.Duration, Features: c.byOrigin(plan.Features)}
	}
	return plans
}

// termsOf lists what a part's price or plan has given, oldest first. It is nil if that never included credits.
func (c Catalog) termsOf(p Part) (terms []Term) {
	then, replaced := Catalog{Plans: map[string]Plan{}}, map[string]Plan{}
	maps.Copy(then.Plans, c.Plans)
	termThen := func() Term {
		name := p.Plan
		if name == "" {
			name, _ = then.Match(p.Item)
		}
		plan, old := replaced[name]
		if !old {
			plan = Plan{Duration: c.Plans[name].Duration, Features: c.byOrigin(c.Plans[name].Features)}
		}
		return Term{Plan: name, Features: plan.Features, Pass: plan.Duration > 0, Until: Forever}
	}
	terms = append(terms, termThen())
	for _, e := range slices.Backward(c.Editions) {
		maps.Copy(then.Plans, e.Plans)
		maps.Copy(replaced, e.Plans)
		term, later := termThen(), &terms[len(terms)-1]
		if term.Pass == later.Pass && maps.Equal(term.Features, later.Features) {
			continue
		}
		later.Since, term.Until, term.Version = e.Until, e.Until, e.Version
		term.Resized = max(c.Resized[term.Plan], c.Resized[terms[0].Plan]) >= max(e.Version, 1)
		terms = append(terms, term)
	}
	if !slices.ContainsFunc(terms, func(t Term) bool { return len(t.Features) > 0 }) {
		return nil
	}
	slices.Reverse(terms)
	return terms
}

// price copies from the catalogue the terms of a source's parts, and gives a grant's own credits the names that they have now.
func (a *Access) price(s *Source, c Catalog) {
	for _, p := range s.parts(func(plan string) bool { return c.Plans[plan].Features.hasCredits() }) {
		switch _, known := a.Tariffs[p.tariff()]; {
		case p.Own != nil && s.IsGrant():
			s.Holdings = renamed(s.Holdings, p.Own, c.FeatureNames)
		case p.Own == nil && !known:
			if terms := c.termsOf(p); terms != nil {
				if a.Tariffs == nil {
					a.Tariffs = map[string][]Term{}
				}
				a.Tariffs[p.tariff()] = terms
			}
		}
		a.FeatureNames = c.FeatureNames
	}
}

func renamed(holdings []Holding, own Features, n FeatureNames) []Holding {
	holdings = slices.Clone(holdings)
	for i, h := range holdings {
		if h.Features == nil {
			continue
		}
		features := maps.Clone(h.Features)
		maps.DeleteFunc(features, func(_ string, a Allowance) bool { return a.Credits != 0 })
		for origin, allowance := range own {
			features[n.Name(origin)] = allowance
		}
		holdings[i].Features = features
	}
	return holdings
}
