package entitlement

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// FreeSource is the source of the features that every account has.
const FreeSource = "free"

// MaxSourcesNamed bounds the sources listed under one feature, so that the
// largest account's answer fits Lambda's 6 MB reply.
const MaxSourcesNamed = 50

// MaxLimit is the largest whole number that JavaScript reads exactly from JSON.
const MaxLimit = 1<<53 - 1

// Answer is an account's access at one moment, as the API gives it.
type Answer struct {
	Account  AccountID  `json:"account"`
	Version  int64      `json:"version"`
	Features FeatureSet `json:"features"`
	Notices  []Notice   `json:"notices"`
	// ChangesAt is the first moment at which a feature or a limit changes if nothing else happens; nil is never.
	ChangesAt *time.Time `json:"changes_at"`
}

// FeatureSet holds the features that an account has, by name.
type FeatureSet map[string]Feature

// Feature is how much of one feature an account has, and until when.
type Feature struct {
	// Limit is zero for a feature that is simply on.
	Limit int64 `json:"limit,omitempty"`
	// Balance is set for credits, and RefillsAt if more of them are due.
	Balance   int64      `json:"balance,omitempty"`
	RefillsAt *time.Time `json:"refills_at,omitempty"`
	// Unlimited is set for credits without limit, which have no balance.
	Unlimited bool `json:"unlimited,omitempty"`
	// Text is set for a text value, and Rank says which of two would win.
	Text string `json:"text,omitempty"`
	Rank int    `json:"-"`
	// Until is when the feature ends if nothing else happens; nil is never.
	Until *time.Time `json:"until"`
	// ChangesAt is when its amount changes, if that is before Until. Only an Answer has it.
	ChangesAt *time.Time `json:"changes_at,omitempty"`
	Sources   []string   `json:"sources"`
	// MoreSources counts those left out of Sources.
	MoreSources int `json:"more_sources,omitempty"`
}

// End is Until as a Time.
func (f Feature) End() Time {
	if f.Until == nil {
		return Forever
	}
	return At(*f.Until)
}

// Names lists the features in order.
func (s FeatureSet) Names() []string { return slices.Sorted(maps.Keys(s)) }

// SameLimits reports whether both sets have the same features with the same limits, whatever their balances.
func (s FeatureSet) SameLimits(other FeatureSet) bool {
	return maps.EqualFunc(s, other, func(x, y Feature) bool { return x.Limit == y.Limit && x.Unlimited == y.Unlimited && x.Text == y.Text })
}

// share is one span's part in one feature.
type share struct {
	*Span
	allowance Allowance
}

// isCredits reports whether the share adds to a balance, which Balances works out.
func (s share) isCredits() bool {
	return s.allowance.Base == 0 && s.allowance.Add == 0 && s.allowance.Text == "" && s.allowance.Credits != UnlimitedCredits
}

// eachFeature calls visit with the shares of every feature that is given at t or later, ordered by From.
// One feature's shares are held at a time: the largest account has millions in all.
func (a Access) eachFeature(t Time, free Features, visit func(name string, shares []share)) {
	spans := slices.DeleteFunc(a.Spans(), func(s Span) bool { return s.Until <= t })
	slices.SortStableFunc(spans, func(x, y Span) int { return cmp.Compare(x.From, y.From) })
	spans = append(spans, Span{Source: FreeSource, Until: Forever, own: free})
	given, names := make([]Features, len(spans)), Features{}
	for i, span := range spans {
		given[i] = a.FeaturesOf(span)
		maps.Copy(names, given[i])
	}
	var shares []share
	for name := range names {
		shares = shares[:0]
		for i := range spans {
			if allowance, gives := given[i][name]; gives {
				shares = append(shares, share{&spans[i], allowance})
			}
		}
		visit(name, shares)
	}
}

// At works out what the account has at t, with the free features added.
func (a Access) At(t Time, free Features) FeatureSet {
	set := FeatureSet{}
	a.eachFeature(t, free, func(name string, shares []share) {
		if feature, has := union(shares, t); has {
			set[name] = feature
		}
	})
	for name, b := range a.Balances(t, free) {
		if f, named := set[name], min(len(b.sources), MaxSourcesNamed); b.Unlimited {
			if f.Unlimited = true; b.Left > 0 {
				f.Until = max(f.End(), b.until).OrNil()
			}
			set[name] = f
		} else if b.Left > 0 {
			set[name] = Feature{Balance: b.Left, RefillsAt: b.RefillsAt.OrNil(), Until: b.until.OrNil(), Sources: b.sources[:named], MoreSources: len(b.sources) - named}
		}
	}
	return set
}

// union combines the shares of one feature, which lasts for as long as they follow on without a gap.
func union(shares []share, t Time) (Feature, bool) {
	now := amountAt(shares, t)
	if !now.given {
		return Feature{}, false
	}
	f := Feature{Limit: now.limit}
	f.Text, f.Rank = textAt(shares, t)
	until, named := t, map[string]bool{}
	for _, s := range shares {
		if s.From > until || s.isCredits() {
			continue
		}
		until = max(until, s.Until)
		switch {
		case named[s.Source]:
		case len(f.Sources) < MaxSourcesNamed:
			f.Sources = append(f.Sources, s.Source)
		default:
			f.MoreSources++
		}
		named[s.Source] = true
	}
	f.Until = until.OrNil()
	return f, true
}

// amount is how much of a feature there is at one moment. Two that differ are a change.
type amount struct {
	given bool
	// limit is zero for none.
	limit int64
	text  string
}

// amountAt combines the shares that cover t. Fixed limits take the largest, quantities
// add up, additions go on top of the larger of those, and no limit beats them all.
func amountAt(shares []share, t Time) (total amount) {
	var fixed, units, added int64
	unlimited := false
	for _, s := range shares {
		switch {
		case !s.covers(t) || s.isCredits():
			continue
		case s.allowance == Unlimited:
			unlimited = true
		case s.allowance == PerUnit:
			units += s.Quantity
		default:
			fixed, added = max(fixed, int64(s.allowance.Base)), min(added+times(s.allowance.Add, s.Quantity), MaxLimit)
		}
		total.given = true
	}
	if total.text, _ = textAt(shares, t); !unlimited {
		total.limit = min(max(fixed, units)+added, MaxLimit)
	}
	return total
}

// ownRank puts a grant's own text above any plan's.
const ownRank = 1 << 30

// textAt picks the text of the highest rank among the shares that cover t, and of equals the last to begin.
func textAt(shares []share, t Time) (text string, rank int) {
	for _, s := range shares {
		if s.allowance.Text == "" || !s.covers(t) {
			continue
		}
		if s.own != nil && s.Source != FreeSource {
			s.allowance.Rank = ownRank
		}
		if s.allowance.Rank >= rank {
			text, rank = s.allowance.Text, s.allowance.Rank
		}
	}
	return text, rank
}

// times multiplies two counts, stopping at MaxLimit.
func times(each, quantity int64) int64 {
	if each != 0 && quantity > MaxLimit/each {
		return MaxLimit
	}
	return each * quantity
}
