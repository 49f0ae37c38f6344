package laws

import (
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

const wholeLots law = "law 4, a whole period paid with new money gives its whole lots"

// creditsYAML gives credits in each form, and says by a switch whether a plan is given at all.
const creditsYAML = `
account_key: account_id
plans:
  basic:
    match: [prod_basic]
    features: {basic: true, monthly: {credits: 1000, every: month}, rolled: {credits: 1000, every: month, expires: 70d}, weekly: {credits: 1000, every: week}, period: {credits: 1000}}
  big:
    match: [prod_big]
    features: {big: true, monthly: {credits: 10000, every: month}, rolled: {credits: 10000, every: month, expires: 70d}, weekly: {credits: 10000, every: week}, period: {credits: 10000}}
  extra:
    match: [prod_extra]
    features: {extra: true, monthly: {credits: 250, every: month}}
`

var (
	creditFeatures = []string{"monthly", "rolled", "weekly", "period"}
	allowanceOf    = map[string]int64{basic: 1000, big: 10000}
)

// statement is what GET /v1/credits says.
type statement struct {
	RefillsAt time.Time `json:"refills_at"`
	Owed      int64
	Lots      []struct {
		Credits, Carried int64
		Arrived          time.Time `json:"arrived_at"`
	}
	History []struct {
		At     time.Time
		Amount int64
	}
}

func (w *world) statementOf(account, feature string) (s statement) {
	w.get("/v1/credits?account="+account+"&feature="+feature, &s)
	return s
}

// spendUpTo spends as much of an amount as an account has, and says how much that was.
func (w *world) spendUpTo(account, feature string, amount int64) int64 {
	if amount = min(amount, w.accessAt(account, w.now()).Features[feature].Balance); amount == 0 {
		return 0
	}
	body := fmt.Sprintf(`{"account":%q,"feature":%q,"amount":%d}`, account, feature, amount)
	status := w.request(http.MethodPost, "/v1/credits/spend", body, new(struct{}), "Idempotency-Key", fmt.Sprint(w.now().Unix(), len(w.diary), body))
	w.demand(playable, status == http.StatusOK, "a spend of the balance was answered with %d", status)
	w.tell("%s spends %d %s", account, amount, feature)
	return amount
}

// spending waits while a push or a dispute is to be undone, since the story's twin could then spend another amount.
var spending = &verb{12, func(w *world, d *dice) string {
	if w.onDetour(wrongPush) || w.onDetour(lostDispute) {
		return ""
	}
	amount := roll[int64](d, 1<<40, 400, 5000)
	for _, feature := range creditFeatures {
		w.spendUpTo(w.owner, feature, amount)
	}
	return "the spending is done"
}}

func TestCredits(t *testing.T) {
	pushMistake := pushing(2,
		mistake{"mistypes every match", mustParse(strings.ReplaceAll(creditsYAML, "prod_", "prod_x"))},
		mistake{"raises the allowances", mustParse(strings.ReplaceAll(creditsYAML, "000", "500"))},
		mistake{"lowers the allowances", mustParse(strings.ReplaceAll(creditsYAML, "000", "0"))},
		mistake{"changes the windows", mustParse(strings.NewReplacer("every: month", "every: week", "every: week", "every: day", "70d", "10d").Replace(creditsYAML))},
	)
	s := suite{
		catalog: mustParse(creditsYAML), opening: subscribe, maxSteps: 16,
		verbs: append([]*verb{
			subscribe, spending, wait, chores, moveTrial, invoiceWhatWaits, changeCard, payLate, giveUp, refund, chargeBack,
			cancel, scheduleEnd, markUnpaid, pause, resume, pauseCollection, pushMistake, linkAway, loseDispute, undo,
		}, changes...),
		watch: func(w *world) {
			w.afterStep = append(w.afterStep, w.checkWholeLots)
			w.atEnd = append(w.atEnd, w.checkUndoingCredits, w.checkCreditForecasts)
		},
	}
	s.run(t)
}

// checkUndoingCredits is checkUndoing, unless the story's twin has a debt while a push or a dispute is to be undone.
// What repays a debt counts as spent, and what is spent meanwhile stays spent, so the two can then rightly differ.
func (w *world) checkUndoingCredits() {
	if !w.everTaken {
		return
	}
	repays, watched := false, *w.suite
	watched.watch = func(twin *world) {
		twin.afterEvents = append(twin.afterEvents, func() {
			for _, feature := range creditFeatures {
				if !repays && (twin.onDetour(wrongPush) || twin.onDetour(lostDispute)) {
					repays = twin.statementOf(home, feature).hasDebt()
				}
			}
		})
	}
	twin := newWorld(&watched, true)
	for _, s := range w.steps {
		twin.take(s)
	}
	for _, account := range []string{home, away} {
		for _, t := range []time.Time{w.now(), w.now().Add(8 * day), w.now().Add(40 * day)} {
			if got, want := w.accessAt(account, t), twin.accessAt(account, t); !repays {
				w.demand(undoingRestores, reflect.DeepEqual(got, want), "at %s %s has %v,\nand without the detours %v", when(t), account, got, want)
			}
		}
	}
}

func (s statement) hasDebt() bool {
	for _, lot := range s.Lots {
		s.Owed += lot.Carried
	}
	return s.Owed > 0
}

// checkWholeLots demands that what is left, and what has been spent since the window began, come to the lot of each line that law 4 covers.
func (w *world) checkWholeLots() {
	sub := w.live()
	if sub == nil || w.onDetour(wrongPush) {
		return
	}
	has := w.access().Features
	for _, l := range sub.debits(mainPlan) {
		share, covered := sub.newMoneyShare(l)
		if given := slices.Contains(has[l.plan].Sources, sub.ID); !covered || !given || !l.covers(w.now()) {
			continue
		}
		for feature, since := range map[string]time.Time{"period": l.from, "monthly": monthBegan(l, w.now()), "rolled": monthBegan(l, w.now())} {
			if share < 1 && l.Interval == stripefake.Year && feature != "period" {
				continue
			}
			got, want := has[feature].Balance, int64(share*float64(allowanceOf[l.plan]*l.quantity))-1
			for _, spend := range slices.Concat(w.statementOf(home, feature).History, w.statementOf(away, feature).History) {
				if !spend.At.Before(since) {
					got += spend.Amount
				}
			}
			w.demand(wholeLots, got >= want, "%s has given %d %s since %s, and paid for %d", l.invoice.ID, got, feature, when(since), want+1)
		}
	}
}

// newMoneyShare reports whether a line opens a period, stands, was paid for with new money alone, and is not credited.
// Its share is less than 1 for a short first period.
func (s *subscription) newMoneyShare(l *line) (share float64, covered bool) {
	in, whole := l.invoice, l.Amount*l.quantity
	opens := l.amount == whole || in.BillingReason == "subscription_create" && l.amount > 0
	credited := slices.ContainsFunc(s.lines, func(c *line) bool {
		return c.credit && (c.invoice == in || c.slot == l.slot && c.from.Before(l.until) && c.until.After(l.from))
	})
	if share = 1; l.amount != whole {
		share = (float64(l.amount) - 0.5) / float64(whole) // Stripe rounds to the cent.
	}
	return share, opens && !credited && in.Status == "paid" && in.standing == stands && in.StartingBalance >= 0
}

// monthBegan is no later than the start of the monthly window of a line that holds t. An anchor on the 31st can make it three days sooner.
func monthBegan(l *line, t time.Time) time.Time {
	from := l.from
	for n := 1; l.Interval == stripefake.Year && !l.from.AddDate(0, n, -3).After(t); n++ {
		from = latest(l.from, l.from.AddDate(0, n-1, 0))
		if next := l.from.AddDate(0, n, 0); next.Day() == l.from.Day() && !next.After(t) {
			from = next
		} else {
			from = latest(l.from, from.Add(-3*day))
		}
	}
	return from
}

// collecting is how long after a renewal its payment is made.
const collecting = 2 * time.Hour

// checkCreditForecasts demands that a lot arrives at refills_at, and that credits last to their until if none are spent.
func (w *world) checkCreditForecasts() {
	// A payment that completes a change of plan is the change happening.
	for _, sub := range w.subscriptions {
		if slices.ContainsFunc(sub.Invoices, func(in stripefake.InvoiceState) bool {
			return in.Status == "open" && in.BillingReason == "subscription_update" && (!sub.ended() || in.IntentStatus == "processing")
		}) {
			return
		}
	}
	var forecasts []forecast
	has := w.access().Features
	for _, feature := range creditFeatures {
		if at := w.statementOf(w.owner, feature).RefillsAt; !at.IsZero() {
			arrived := false
			look := func() {
				for _, lot := range w.statementOf(w.owner, feature).Lots {
					arrived = arrived || lot.Arrived.Equal(at) && lot.Credits > 0
				}
			}
			forecasts = append(forecasts, forecast{at, look}, forecast{at.Add(collecting), func() {
				look()
				w.demand(forecastsComeTrue, arrived, "no lot of %s arrived at %s", feature, when(at))
			}})
		}
		if until := has[feature].Until; !until.IsZero() {
			forecasts = append(forecasts, w.lasts(until, func() {
				w.demand(forecastsComeTrue, w.access().Features[feature].Balance > 0, "%s is gone, and was to last until %s", feature, when(until))
			}))
		}
	}
	w.letComeTrue(forecasts)
}
