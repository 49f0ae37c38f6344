package entitlement

import (
	"cmp"
	"maps"
	"math/bits"
	"slices"
	"time"
)

// CreditTerms is what the lots of a purchase need to know of it. Only a purchase that gives credits has them.
type CreditTerms struct {
	// A subscription's windows count from Anchor. The first starts at Began, and none arrives at or after Funded.
	Anchor      Time `json:"anchor,omitempty"`
	Began       Time `json:"began,omitempty"`
	Funded      Time `json:"funded,omitempty"`
	PeriodStart Time `json:"period_start,omitempty"`
	// Paid and Refunded are set for an order of which some has gone back.
	Paid     int64 `json:"paid,omitempty"`
	Refunded int64 `json:"refunded,omitempty"`
}

// addCreditTerms completes a decided purchase whose plans give credits, and leaves any other as it is.
func (s *Source) addCreditTerms(f Facts, items []Line, c Catalog) {
	for i, holding := range s.Holdings {
		if plan, _ := c.Plan(holding.Plan); !plan.Features.hasCredits() {
			continue
		}
		switch f.Kind {
		case KindOrder:
			if p := f.Order.Payment; p.Amount > 0 && p.Refunded() > 0 {
				s.Terms = CreditTerms{Paid: p.Amount, Refunded: min(p.Refunded(), p.Amount)}
			}
		case KindSubscription:
			s.Terms = f.Subscription.creditTerms(f.Created, s.Decision)
			line := items[slices.IndexFunc(items, func(l Line) bool { plan, _ := c.Match(l.Item); return plan == holding.Plan })]
			s.Holdings[i].Billed = line.Interval
		case KindGrant:
		}
	}
}

func (s Subscription) creditTerms(created Time, d Decision) CreditTerms {
	terms := CreditTerms{Anchor: cmp.Or(s.Anchor, s.PeriodStart), Began: min(created, s.PeriodStart), Funded: min(d.PaidUntil, s.PeriodEnd), PeriodStart: s.PeriodStart}
	if d.Rule == RuleDebitPending {
		terms.Funded = s.PeriodEnd
	}
	return terms
}

// supply is the run of lots that one source gives of one feature, on one schedule.
type supply struct {
	Stream
	source  string
	kind    Kind
	expires time.Duration
	// anchor is where its windows count from, and start is when the first lot arrives.
	anchor, start Time
	// deferred is set if it gives nothing before start. Any other is usable at once, whatever Stripe's clock says.
	deferred bool
	// perPeriod is set if its windows are a subscription's billing periods, so that all before the anchor is one.
	perPeriod bool
	// renews is set if its end is expected to move on.
	renews bool
	parts  []part
}

// part is one holding's share of a supply. It is in each lot that arrives before funded, until its own end.
type part struct {
	size          int64
	funded, until Time
}

// calendarAnchor is a Monday that began a year, from which the free allowance's windows count.
const calendarAnchor Time = 978307200

func freeSupply(feature string, a Allowance) supply {
	return supply{
		Stream: Stream{Feature: feature, Every: Interval{Unit: a.Every}}, source: FreeSource, expires: a.Expires,
		anchor: calendarAnchor, start: calendarAnchor, parts: []part{{a.Credits, Forever, Forever}},
	}
}

// supplies lists, by source, the credits that the account's purchases and grants give.
func (a Access) supplies() map[string][]supply {
	bySource := map[string][]supply{}
	if !a.givesCredits() {
		return bySource
	}
	credited := map[string]Features{} // By plan, so that its other features are passed over only once.
	for _, span := range a.Spans() {
		source, _ := a.Source(span.Source)
		features, known := credited[span.Plan]
		if !known || span.Plan == "" {
			features = a.FeaturesOf(span).credits()
			credited[span.Plan] = features
		}
		for feature, allowance := range features {
			bySource[source.ID] = merge(bySource[source.ID], source.supplyOf(span, feature, allowance))
		}
	}
	for _, supplies := range bySource {
		slices.SortFunc(supplies, func(x, y supply) int {
			return cmp.Or(cmp.Compare(x.Feature, y.Feature), cmp.Compare(x.Every.Unit, y.Every.Unit), cmp.Compare(x.Every.Count, y.Every.Count),
				cmp.Compare(x.start, y.start), cmp.Compare(x.expires, y.expires))
		})
		for i := 1; i < len(supplies); i++ {
			if before := supplies[i-1]; before.Feature == supplies[i].Feature && before.Every == supplies[i].Every {
				supplies[i].Slot = before.Slot + 1
			}
		}
	}
	return bySource
}

func (a Access) givesCredits() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(a.Plans)), func(p Plan) bool { return p.Features.hasCredits() }) ||
		slices.ContainsFunc(a.Sources, func(s Source) bool {
			return slices.ContainsFunc(s.Holdings, func(h Holding) bool { return h.Features.hasCredits() })
		})
}

// merge adds s to the supply whose lots come and go with its own, if there is one.
func merge(supplies []supply, s supply) []supply {
	i := slices.IndexFunc(supplies, func(o supply) bool { return o.Stream == s.Stream && o.expires == s.expires && o.start == s.start })
	if i < 0 {
		return append(supplies, s)
	}
	supplies[i].parts = append(supplies[i].parts, s.parts...)
	return supplies
}

func (s Source) supplyOf(span Span, feature string, a Allowance) supply {
	start := max(s.Start, span.From)
	out := supply{
		Stream: Stream{Feature: feature, Every: Interval{Unit: a.Every}}, source: s.ID, kind: s.Kind, expires: a.Expires,
		anchor: start, start: start, deferred: span.From > s.Start || s.IsGrant() && span.From != 0,
	}
	p := part{size: times(a.Credits, span.Quantity), funded: span.Until, until: span.Until}
	if span.lengthened && a.Every != "" {
		p.size = a.Credits
	}
	if s.Terms.Refunded > 0 {
		p.size = portion(p.size, s.Terms.Paid-s.Terms.Refunded, s.Terms.Paid)
	}
	if s.Kind == KindSubscription {
		out.anchor, out.start, out.renews = s.Terms.Anchor, s.Terms.Began, !s.Scheduled && s.Rule != RulePaidTimeKept
		if out.perPeriod = a.Every == ""; out.perPeriod {
			out.Every = span.billed
		}
		// An item that ends before its subscription has the same leeway or grace, so its paid time ends as much sooner.
		if p.funded = min(s.Terms.Funded, span.Until); span.Until < s.Until {
			p.funded = min(p.funded, s.PaidUntil-(s.Until-span.Until))
		}
	}
	out.parts = []part{p}
	return out
}

// portion is n × some ÷ all, rounded down. some is at most all.
func portion(n, some, all int64) int64 {
	high, low := bits.Mul64(uint64(n), uint64(some))  //nolint:gosec // None of the three is negative.
	quotient, _ := bits.Div64(high, low, uint64(all)) //nolint:gosec // As above.
	return int64(quotient)                            //nolint:gosec // It is at most n.
}

func (s supply) equal(o supply) bool {
	return s.Stream == o.Stream && s.expires == o.expires && s.anchor == o.anchor && s.start == o.start && slices.Equal(s.parts, o.parts)
}

func (s supply) recurs() bool { return s.Every != Interval{} }

// funded is the time from which no lot arrives, and until is when the last of them ends.
func (s supply) funded() (t Time) {
	for _, p := range s.parts {
		t = max(t, p.funded)
	}
	return t
}

func (s supply) until() (t Time) {
	for _, p := range s.parts {
		t = max(t, p.until)
	}
	return t
}

// size is what the lot that arrived at from holds at t, and whether the source then gives it at all.
func (s supply) size(from, t Time) (size int64, given bool) {
	for _, p := range s.parts {
		if from < p.funded && t < p.until {
			size, given = min(size+p.size, MaxLimit), true
		}
	}
	return size, given
}

// window is the one that holds t. It starts no sooner than the supply, or than notBefore.
func (s supply) window(t, notBefore Time) (from, next Time) {
	switch t = max(t, s.start); {
	case !s.recurs():
		return s.start, Forever
	case s.perPeriod && t < s.anchor:
		next = s.anchor
	default:
		from, next = s.Every.window(s.anchor, t)
	}
	return max(from, s.start, notBefore), next
}
