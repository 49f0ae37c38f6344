package laws

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

const noPathIsCheaper law = "law 5, no path is cheaper"

// ratesYAML sells each feature at 60 credits a dollar under every price, so that any gain shows. Only skewed is a worse buy under basic.
// The weekly amounts are for the longest month and year.
const ratesYAML = `
account_key: account_id
plans:
  basic:
    match: [price_basicMonthly]
    features: {monthly: {credits: 1200, every: month}, rolled: {credits: 1200, every: month, expires: 70d}, period: {credits: 1200}, skewed: {credits: 600}, weekly: {credits: 270, every: week}, yearly: {credits: 14400, every: year}}
  basic_yearly:
    match: [price_basicYearly]
    features: {monthly: {credits: 1000, every: month}, rolled: {credits: 1000, every: month, expires: 70d}, period: {credits: 12000}, skewed: {credits: 6000}, weekly: {credits: 229, every: week}, yearly: {credits: 12000, every: year}}
  big:
    match: [price_bigMonthly]
    features: {monthly: {credits: 12000, every: month}, rolled: {credits: 12000, every: month, expires: 70d}, period: {credits: 12000}, skewed: {credits: 12000}, weekly: {credits: 2709, every: week}, yearly: {credits: 144000, every: year}}
  big_yearly:
    match: [price_bigYearly]
    features: {monthly: {credits: 10000, every: month}, rolled: {credits: 10000, every: month, expires: 70d}, period: {credits: 120000}, skewed: {credits: 120000}, weekly: {credits: 2295, every: week}, yearly: {credits: 120000, every: year}}
`

const (
	// bestRate is in credits a cent.
	bestRate = 0.6
	// monthsVary is the most, as a share of a month's lot, by which a stretch of months differs from its share of the year's days.
	monthsVary = 0.1
)

// adversary spends every credit the moment that it has it, and at last turns the customer's balance into credits too.
type adversary struct {
	*world
	spent map[string]int64
	// gain is the most by which any feature has passed the best rate, as a share of what was paid.
	gain float64
}

// adversarySuite makes every payment succeed. found is told of each story's adversary when the story is over.
func adversarySuite(prorations []stripefake.Proration, found func(*adversary)) *suite {
	join := &verb{6, func(w *world, d *dice) string {
		return w.join(stripefake.Item{Price: priceID(roll(d, big, basic), roll(d, stripefake.Month, stripefake.Month, stripefake.Year)), Quantity: roll[int64](d, 1, 1, 3)}, d.oneIn(2))
	}}
	move := onLive(16, func(w *world, sub *subscription, d *dice) string {
		wanted := sub.held
		switch {
		case d.oneIn(2):
			wanted[mainPlan].Quantity = roll[int64](d, 1, 2, 10)
		case d.oneIn(3):
			wanted.flipInterval(mainPlan)
		default:
			wanted.swap(mainPlan, otherPlan[priceOf(wanted[mainPlan].Price).plan])
		}
		c := stripefake.Change{Proration: roll(d, prorations...), ResetAnchor: d.oneIn(4), ReplaceItems: d.oneIn(3), HideCredited: d.oneIn(3)}
		if c.SwitchStart = roll(d, stripefake.FromAnchor, stripefake.FromPeriod, stripefake.FromChange); c.ResetAnchor && d.oneIn(2) {
			wanted = sub.held
		}
		return w.change(sub, wanted, c)
	})
	leave := onLive(3, func(w *world, sub *subscription, d *dice) string {
		prorate := !d.oneIn(2)
		w.shop.CancelWith(sub.ID, stripefake.Cancellation{Prorate: prorate, InvoiceNow: prorate})
		return fmt.Sprintf("cancels at once, prorated %t", prorate)
	})
	return &suite{
		catalog: mustParse(ratesYAML), opening: join, maxSteps: 16, verbs: []*verb{join, move, leave, wait, scheduleEnd, linkAway, undo, chores},
		watch: func(w *world) {
			a := &adversary{world: w, spent: map[string]int64{}}
			w.afterEvents = append(w.afterEvents, a.spendAll)
			w.atEnd = append(w.atEnd, a.cashOut, func() { a.judge(len(prorations) > 1) }, func() { found(a) })
		},
	}
}

func (w *world) join(item stripefake.Item, classic bool) string {
	if w.live() != nil {
		return ""
	}
	sub := &subscription{classic: classic, held: lineup{mainPlan: item}}
	spec := stripefake.Subscription{Customer: w.customer, Items: sub.held.items(), BillingMode: stripefake.Flexible}
	if classic {
		spec.BillingMode = stripefake.Classic
	}
	sub.ID, w.subscriptions = w.shop.Subscribe(spec).Subscription, append(w.subscriptions, sub)
	return fmt.Sprintf("subscribes to %v, %s", spec.Items, spec.BillingMode)
}

func (a *adversary) spendAll() {
	for _, account := range []string{home, away} {
		has := a.accessAt(account, a.now()).Features
		for _, feature := range []string{"monthly", "rolled", "period", "skewed", "weekly", "yearly"} {
			if has[feature].Balance > 0 {
				a.spent[feature] += a.spendUpTo(account, feature, has[feature].Balance)
			}
		}
	}
}

// balance is the customer's at Stripe. It is negative for credit.
func (a *adversary) balance() (cents int64) {
	for _, sub := range a.subscriptions {
		for _, in := range sub.Invoices {
			if in.Status != "draft" {
				cents += in.EndingBalance - in.StartingBalance
			}
		}
	}
	return cents
}

// cashOut has all unused time credited, and buys a month of big with the whole balance.
func (a *adversary) cashOut() {
	if sub := a.live(); sub != nil {
		a.shop.CancelWith(sub.ID, stripefake.Cancellation{Prorate: true, InvoiceNow: true})
		a.tell("cancels at once, prorated")
		a.deliver()
	}
	if balance, month := -a.balance(), priceOf(priceID(big, stripefake.Month)); balance > 0 {
		a.tell("%s", a.join(stripefake.Item{Price: month.ID, Quantity: (balance + month.Amount - 1) / month.Amount}, false))
		a.deliver()
	}
}

// judge holds what was spent to the best rate for the money paid. With gifts, time that was held and never billed counts as paid for.
func (a *adversary) judge(gifts bool) {
	cents := float64(max(a.balance(), 0)) // Stripe carries a sum that is too small to charge.
	// lengths is what the lengths of months allow, by feature: a month is not a twelfth of a year, nor a whole number of weeks.
	rounding, lengths := 0.0, map[string]float64{}
	for _, sub := range a.subscriptions {
		for _, in := range sub.Invoices {
			if cents += float64(paidCharge(in).Amount); in.AmountDue == 0 && in.EndingBalance > 0 {
				rounding += bestRate * float64(max(in.Total, 0)) // Stripe lends a sum under 50 cents, and a later credit may be what meets it.
			}
		}
		for _, l := range sub.lines {
			worth := bestRate * float64(l.Amount*l.quantity)
			if rounding += 1 + bestRate/2; l.Interval == stripefake.Year {
				worth /= 12
			}
			if l.Interval == stripefake.Year && (l.credit || l.amount != l.Amount*l.quantity) {
				lengths["monthly"], lengths["rolled"] = lengths["monthly"]+monthsVary*worth, lengths["rolled"]+monthsVary*worth
			} else if l.Interval == stripefake.Month {
				lengths["yearly"] += monthsVary * worth
			}
			if !l.credit {
				lengths["weekly"] += worth * 6 / 28
			}
		}
		if gifts {
			cents += sub.unbilledWorth()
		}
	}
	a.gain = math.Inf(-1)
	for feature, spent := range a.spent {
		most := bestRate*cents + rounding + lengths[feature]
		a.gain = max(a.gain, float64(spent)/most-1)
		a.demand(noPathIsCheaper, float64(spent) <= most, "%d %s were spent, and %.0f cents buy at most %.0f", spent, feature, cents, most)
	}
}

// unbilledWorth is the price of each item that was held with no invoice for it, from then to the end of its period.
func (s *subscription) unbilledWorth() (cents float64) {
	var last span
	for _, held := range s.unbilled {
		if held.ID != last.ID || held.quantity != last.quantity || !held.from.Equal(last.until) {
			cents += float64(held.Amount * held.quantity)
		}
		last = held
	}
	return cents
}

var (
	invoicedAtOnce = []stripefake.Proration{stripefake.AlwaysInvoice}
	billedAnyHow   = []stripefake.Proration{stripefake.AlwaysInvoice, stripefake.CreateProrations, stripefake.NoProration}
)

func TestNoPathIsCheaper(t *testing.T) {
	t.Run("invoiced at once", func(t *testing.T) { adversarySuite(invoicedAtOnce, func(*adversary) {}).run(t) })
	t.Run("billed anyhow", func(t *testing.T) { adversarySuite(billedAnyHow, func(*adversary) {}).run(t) })
}

// TestTheAdversarysSearch climbs: it changes a step of its best story, and keeps the change if that gains no less. It starts afresh every so often.
func TestTheAdversarysSearch(t *testing.T) {
	const climb = 50
	var last, best *adversary
	s, most := adversarySuite(invoicedAtOnce, func(a *adversary) { last = a }), math.Inf(-1)
	r := rand.New(rand.NewPCG(*firstSeed, 1))
	for n := range *stories {
		if n%climb == 0 {
			s.invent(*firstSeed + n)
			best = last
		} else {
			steps, at := slices.Clone(best.steps), 1+r.IntN(len(best.steps))
			steps = slices.Insert(slices.Delete(steps, at, min(at+r.IntN(2), len(steps))), at, drawStep(r, s.verbs[r.IntN(len(s.verbs))]))
			if s.replay(steps); last.gain >= best.gain {
				best = last
			}
		}
		for l := range last.breaches {
			t.Fatalf("%s is broken by a story that shrinks to:\n%s", l, s.shrink(last.world, l).breaches[l])
		}
		most = max(most, last.gain)
	}
	t.Logf("the best of %d stories got %.4f of the most that is allowed", *stories, 1+most)
}

// TestPassesGainNothingByMoving links weekly passes, which follow one another, away and back one at a time.
func TestPassesGainNothingByMoving(t *testing.T) {
	const (
		pass = "price_pass"
		yaml = "plans: {pass: {match: price_pass, duration: 1w, features: {daily: {credits: 10, every: day}, weekly: {credits: 70, every: week}, once: {credits: 70}}}}"
	)
	passesOf := func(w *world) (ids []string) {
		for _, told := range w.diary {
			if _, id, bought := strings.Cut(told, " buys "); bought {
				ids = append(ids, id)
			}
		}
		return ids
	}
	buy := &verb{2, func(w *world, d *dice) string {
		return "buys " + w.shop.CheckOut(stripefake.Checkout{Items: stripefake.One(pass), ClientReferenceID: roll(d, home, away)}).Session
	}}
	link := &verb{5, func(w *world, d *dice) string {
		if len(passesOf(w)) == 0 {
			return ""
		}
		id, to := roll(d, passesOf(w)...), roll(d, away, home)
		w.must(w.app.Desk.Link(ctx, id, entitlement.AccountID(to), operator))
		return id + " is linked to " + to
	}}
	pause := &verb{5, func(w *world, d *dice) string {
		w.passTo(w.now().Add(roll(d, day, time.Hour, 3*day, 7*day)))
		return "time has passed"
	}}
	s := suite{catalog: mustParse(yaml), opening: buy, maxSteps: 24, verbs: []*verb{buy, link, pause, chores}, watch: func(w *world) {
		w.shop.AddPrice(stripefake.Price{ID: pass, Product: "prod_pass", Amount: 500})
		spent := map[string]int64{}
		w.afterStep = append(w.afterStep, func() {
			for _, feature := range []string{"daily", "weekly", "once"} {
				spent[feature] += w.spendUpTo(home, feature, 1<<40) + w.spendUpTo(away, feature, 1<<40)
				most := 70 * int64(len(passesOf(w)))
				w.demand(noPathIsCheaper, spent[feature] <= most, "%d %s were spent, and the passes give %d", spent[feature], feature, most)
			}
		})
	}}
	s.run(t)
}
