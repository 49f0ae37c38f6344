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
	// maxTicks is how many dates fit under the chart. A narrow one shows fewer.
	maxTicks = 8
)

// stretchKind is what a stretch of time is. Class names its style.
type stretchKind struct{ Class, Name string }

var (
	stintKinds = map[explain.StintKind]stretchKind{
		explain.Paid: {"paid", "Paid"}, explain.Trial: {"trial", "Trial"}, explain.Grace: {"grace", "Leeway or grace"}, explain.Pass: {"pass", "Pass"},
		explain.Pack: {"pack", "Credits"},
	}
	grantTime   = stretchKind{"grant", "Grant"}
	earlierTime = stretchKind{"earlier", "Paid, before this history"}
	idleTime    = stretchKind{"idle", "Gives no access"}
)

// stretch is one bar. X and Width are percentages, so that the chart fits any width.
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

// lane is one plan of one purchase, or one grant. Later stretches are drawn over earlier ones.
type lane struct {
	Label, Detail string
	Stretches     []stretch
}

type tick struct{ X, Label string }

// chart is an account's purchases and grants, laid out in time.
type chart struct {
	Lanes  []lane
	Ticks  []tick
	Legend []stretchKind
	Now    string
}

func chartOf(x explain.Explanation) chart {
	var lanes []lane
	for _, p := range x.Purchases {
		lanes = append(lanes, purchaseLanes(p, x)...)
	}
	for _, g := range x.Grants {
		lanes = append(lanes, grantLane(g, x.At))
	}
	w := windowOf(lanes, x.At)
	c := chart{Now: percent(w.at(x.At)), Ticks: w.ticks()}
	for _, l := range lanes {
		l.Stretches = slices.DeleteFunc(l.Stretches, func(s stretch) bool { return s.to < w.from || s.from > w.to })
		for i, s := range l.Stretches {
			l.Stretches[i].X, l.Stretches[i].Width = percent(w.at(s.from)), percent(max(w.at(s.to)-w.at(s.from), leastWidth))
			if !slices.Contains(c.Legend, s.stretchKind) {
				c.Legend = append(c.Legend, s.stretchKind)
			}
		}
		if len(l.Stretches) > 0 {
			c.Lanes = append(c.Lanes, l)
		}
	}
	return c
}

// ending writes "until 4 Feb 2027" or "ended 4 Feb 2027".
func ending(end, now record.Time) string {
	if end <= now {
		return "ended " + prose.Day(end)
	}
	return prose.Until(end)
}

func grantLane(g *record.Grant, now record.Time) lane {
	end, detail := g.End(), "grant, "+ending(g.End(), now)
	if g.Revoked != 0 && g.Revoked < g.End() {
		end, detail = g.Revoked, "grant, revoked "+prose.Day(g.Revoked)
	}
	if end <= g.Start() {
		return lane{}
	}
	return lane{Label: g.Gives(), Detail: detail, Stretches: []stretch{{stretchKind: grantTime, from: g.Start(), to: end}}}
}

// purchaseLanes draws each plan that a purchase has given the account, oldest first. What it billed and did not give lies under the last.
func purchaseLanes(p explain.Purchase, x explain.Explanation) (lanes []lane) {
	stints := slices.DeleteFunc(slices.Clone(x.Stints), func(s explain.Stint) bool { return s.Source != p.ID })
	owned := p.Owner.Account == x.Entitlements.Account
	for _, s := range stints {
		label := cmp.Or(s.Plan, "plan not recorded")
		i := slices.IndexFunc(lanes, func(l lane) bool { return l.Label == label })
		if i < 0 {
			i, lanes = len(lanes), append(lanes, lane{Label: label})
		}
		lanes[i].Detail = p.Noun() + ", " + ending(s.Until, x.At)
		lanes[i].Stretches = append(lanes[i].Stretches, stretch{stretchKind: stintKinds[s.Kind], from: s.From, to: s.Until})
	}
	if len(lanes) == 0 {
		l := lane{Label: cmp.Or(strings.Join(p.Plans, ", "), itemsOf(p.Facts()), p.ID), Detail: p.Noun() + ", no access"}
		switch {
		case !owned:
			return nil
		case p.Ours == nil:
			l.Detail = p.Noun() + ", only in Stripe"
		}
		lanes = append(lanes, l)
	}
	if last := &lanes[len(lanes)-1]; owned {
		last.Stretches = append(billedStretches(p, stints, x), last.Stretches...)
	}
	return lanes
}

// billedStretches draws the time that a purchase billed before its first stint or after its last.
func billedStretches(p explain.Purchase, stints []explain.Stint, x explain.Explanation) (stretches []stretch) {
	// The history of a purchase begins when it was imported or moved here, or where the newest entries do.
	known, givenUntil := x.At, record.Time(0)
	for _, change := range x.Timeline {
		if change.Source == p.ID {
			known = change.At
		}
	}
	for _, s := range stints {
		givenUntil = max(givenUntil, s.Until)
	}
	for _, payment := range slices.Backward(paymentsOf(p)) {
		from, to := payment.PeriodStart, payment.PeriodEnd
		if p.Facts().Kind == entitlement.KindOrder && len(stints) == 0 {
			from, to = payment.Created, x.At
		}
		stands := payment.State == entitlement.Paid && !payment.FullyRefunded() && !payment.HasDispute(entitlement.DisputeLost)
		if stands && p.Ours != nil && payment.PeriodEnd != 0 && from.Add(entitlement.Day) < known {
			stretches = append(stretches, stretch{stretchKind: earlierTime, from: from, to: min(to, known)})
			from = known
		}
		if from = max(from, givenUntil); to != 0 && (from < to || len(stints) == 0 && from == to) {
			stretches = append(stretches, stretch{stretchKind: idleTime, from: from, to: to, what: "No access (" + payment.Standing() + ")"})
		}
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
