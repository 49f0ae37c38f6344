package console

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support/explain"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

const (
	// reach bounds the chart on each side of now: a yearly plan fits, and a few days of grace can still be seen.
	reach = 400 * entitlement.Day
	// leastReach keeps now off the chart's edges.
	leastReach = 7 * entitlement.Day
	// leastWidth, in percent, keeps the shortest stretch visible.
	leastWidth = 0.7
	// maxTicks is how many dates fit under the chart. A phone shows every other one.
	maxTicks = 8
	// chartTop is the room for the now mark, laneHeight for a label and its bars, and axisHeight for the dates, in pixels.
	chartTop, laneHeight, axisHeight = 22, 50, 26
)

// stretchKind is what a stretch of time is. Class names its style.
type stretchKind struct{ Class, Name string }

var (
	paidTime  = stretchKind{"paid", "Paid"}
	trialTime = stretchKind{"trial", "Trial"}
	graceTime = stretchKind{"grace", "Leeway or grace"}
	passTime  = stretchKind{"pass", "Pass"}
	grantTime = stretchKind{"grant", "Grant"}
	idleTime  = stretchKind{"idle", "Gives no access"}
)

// stretch is one bar. X and Width are percentages, so that the chart fits any width and its text is not scaled.
type stretch struct {
	stretchKind
	from, to record.Time
	// what describes it more closely than its kind.
	what     string
	X, Width string
}

// Title is the bar in words.
func (s stretch) Title() string {
	text := cmp.Or(s.what, s.Name) + ": " + prose.Day(s.from)
	if s.to > s.from {
		text += " " + prose.Until(s.to)
	}
	return text
}

// lane is one purchase or grant.
type lane struct {
	Label, Detail string
	Stretches     []stretch
	Y             int
}

type tick struct{ X, Label string }

// chart is an account's purchases and grants, laid out in time.
type chart struct {
	Lanes  []lane
	Ticks  []tick
	Legend []stretchKind
	Now    string
	// Axis is where the lanes end.
	Top, Axis, Height int
}

func chartOf(x explain.Explanation) chart {
	var lanes []lane
	for _, p := range x.Purchases {
		lanes = append(lanes, purchaseLane(p, x))
	}
	for _, g := range x.Grants {
		lanes = append(lanes, grantLane(g))
	}
	w := windowOf(lanes, x.At)
	c := chart{Now: percent(w.at(x.At)), Ticks: w.ticks(), Top: chartTop, Axis: chartTop}
	for _, l := range lanes {
		l.Stretches = slices.DeleteFunc(l.Stretches, func(s stretch) bool { return s.to < w.from || s.from > w.to })
		for i, s := range l.Stretches {
			l.Stretches[i].X, l.Stretches[i].Width = percent(w.at(s.from)), percent(max(w.at(s.to)-w.at(s.from), leastWidth))
			if !slices.Contains(c.Legend, s.stretchKind) {
				c.Legend = append(c.Legend, s.stretchKind)
			}
		}
		if len(l.Stretches) > 0 {
			l.Y, c.Axis = c.Axis, c.Axis+laneHeight
			c.Lanes = append(c.Lanes, l)
		}
	}
	c.Height = c.Axis + axisHeight
	return c
}

func grantLane(g *record.Grant) lane {
	if g.Revoked != 0 {
		return lane{Label: g.Plan, Detail: "grant, revoked", Stretches: []stretch{{stretchKind: grantTime, from: g.Created, to: min(g.Revoked, g.Until)}}}
	}
	return lane{Label: g.Plan, Detail: "grant, " + prose.Until(g.Until), Stretches: []stretch{{stretchKind: grantTime, from: g.Created, to: g.Until}}}
}

func purchaseLane(p explain.Purchase, x explain.Explanation) lane {
	facts := cmp.Or(p.Ours, p.Stripe)
	if facts == nil {
		return lane{}
	}
	spans := slices.DeleteFunc(slices.Clone(x.Spans), func(s entitlement.Span) bool { return s.Source != p.ID })
	var plans []string
	for _, span := range spans {
		plans = append(plans, span.Plan)
	}
	l := lane{Label: cmp.Or(strings.Join(plans, ", "), itemsOf(*facts)), Detail: prose.Words(facts.State())}
	switch facts.Kind {
	case entitlement.KindSubscription:
		l.Stretches = subscriptionStretches(p, *facts.Subscription, x.At)
	case entitlement.KindOrder:
		l.Stretches = orderStretches(p, facts.Order.Payment, spans, x.At)
	case entitlement.KindGrant:
	}
	// Whatever was paid, these give this account nothing.
	switch {
	case p.Ours == nil:
		l.Detail = "only in Stripe"
	case p.Owner.Account != x.Entitlements.Account:
		l.Detail = "not in this account"
	case p.Ends != 0 && len(spans) == 0:
		l.Detail = "gives no features"
	case p.Ends != 0:
		l.Detail += ", " + prose.Until(p.Ends)
		return l
	default:
		l.Detail += ", no access"
		return l
	}
	for i, s := range l.Stretches {
		l.Stretches[i].stretchKind, l.Stretches[i].what = idleTime, cmp.Or(s.what, s.Name)
	}
	return l
}

func orderStretches(p explain.Purchase, payment entitlement.Payment, spans []entitlement.Span, now record.Time) []stretch {
	if len(spans) == 0 {
		return []stretch{{stretchKind: idleTime, from: payment.Created, to: now, what: "Order " + payment.Standing()}}
	}
	stretches := make([]stretch, len(spans))
	for i, span := range spans {
		stretches[i] = stretch{stretchKind: passTime, from: cmp.Or(span.From, p.Source.Start), to: span.Until}
		if span.Until == entitlement.Forever {
			stretches[i].stretchKind = paidTime
		}
	}
	return stretches
}

// subscriptionStretches draws each billed period, and over them the leeway or grace in the stored decision.
func subscriptionStretches(p explain.Purchase, sub entitlement.Subscription, now record.Time) (stretches []stretch) {
	for _, payment := range slices.Backward(paymentsOf(p)) {
		if payment.PeriodEnd == 0 {
			continue
		}
		s := stretch{stretchKind: paidTime, from: payment.PeriodStart, to: payment.PeriodEnd}
		switch {
		case payment.Amount == 0 && payment.PeriodEnd <= sub.TrialEnd:
			s.stretchKind = trialTime
		case payment.State != entitlement.Paid, payment.FullyRefunded(), payment.HasDispute(entitlement.DisputeLost):
			s.stretchKind, s.what = idleTime, "Invoice "+payment.Standing()
		}
		// Access can stop short of the end of paid time, as it does on a cancellation.
		if end := max(p.Ends, now, s.from); s.stretchKind != idleTime && end < s.to {
			stretches = append(stretches, stretch{stretchKind: idleTime, from: end, to: s.to, what: s.Name + ", but access has ended"})
			s.to = end
		}
		stretches = append(stretches, s)
	}
	// Under a policy that keeps access, an unpaid or refunded period counts as paid.
	paidUntil := cmp.Or(p.Source.PaidUntil, sub.PeriodStart)
	for i, s := range stretches {
		if s.stretchKind == idleTime && s.from == sub.PeriodStart && s.to <= p.Source.PaidUntil {
			stretches[i].stretchKind = paidTime
		}
	}
	if p.Source.Until > paidUntil {
		stretches = append(stretches, stretch{stretchKind: graceTime, from: paidUntil, to: p.Source.Until})
	}
	return stretches
}

// window is the time that the chart covers.
type window struct{ from, to record.Time }

func windowOf(lanes []lane, now record.Time) window {
	w := window{now.Add(-leastReach), now.Add(leastReach)}
	for _, l := range lanes {
		for _, s := range l.Stretches {
			if w.from = min(w.from, s.from); s.to != entitlement.Forever {
				w.to = max(w.to, s.to)
			}
		}
	}
	w.from, w.to = max(w.from, now.Add(-reach)), min(w.to, now.Add(reach))
	// Only what goes on beyond the chart reaches its right edge.
	w.to += (w.to - w.from) / 16
	return w
}

// at is how far across the window t lies, in percent.
func (w window) at(t record.Time) float64 {
	return 100 * float64(min(max(t, w.from), w.to)-w.from) / float64(w.to-w.from)
}

func percent(p float64) string { return fmt.Sprintf("%.2f%%", p) }

// ticks marks Mondays, or the starts of months if there are too many Mondays, and thins them to fit.
func (w window) ticks() []tick {
	var mondays, months []time.Time
	for t := w.from.UTC().Truncate(entitlement.Day); t.Before(w.to.UTC()); t = t.Add(entitlement.Day) {
		// A date too near an edge would be cut off.
		if x := w.at(entitlement.At(t)); x < 9 || x > 91 {
			continue
		}
		if t.Weekday() == time.Monday {
			mondays = append(mondays, t)
		}
		if t.Day() == 1 {
			months = append(months, t)
		}
	}
	days, layout := mondays, "2 Jan"
	if len(mondays) > 2*maxTicks {
		days, layout = months, "Jan 2006"
	}
	var ticks []tick
	for i := 0; i < len(days); i += (len(days) + maxTicks - 1) / maxTicks {
		ticks = append(ticks, tick{percent(w.at(entitlement.At(days[i]))), days[i].Format(layout)})
	}
	return ticks
}
