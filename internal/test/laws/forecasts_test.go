package laws

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

const forecastsComeTrue law = "law 7, forecasts come true"

// forecast is a check to be made when its time has come.
type forecast struct {
	at    time.Time
	check func()
}

// letComeTrue makes every coming payment succeed, lets nothing else happen, and checks each forecast at its time.
func (w *world) letComeTrue(forecasts []forecast) {
	if sub := w.live(); sub != nil {
		w.shop.SetPayments(sub.ID, stripefake.Succeeds)
	}
	w.tell("paidup makes its forecasts, and from now every payment succeeds")
	slices.SortStableFunc(forecasts, func(a, b forecast) int { return a.at.Compare(b.at) })
	for _, f := range forecasts {
		w.passTo(latest(f.at, w.now()))
		w.deliver()
		f.check()
	}
}

func (w *world) checkForecasts() {
	w.afterEvents, w.beforeEvents = nil, nil
	w.letComeTrue(slices.Concat(w.featureForecasts(), w.billingForecasts(), w.explainedForecasts()))
}

// lasts makes a check that must hold after every event before a moment, and in the last second before it.
func (w *world) lasts(until time.Time, check func()) forecast {
	w.afterEvents = append(w.afterEvents, func() {
		if w.now().Before(until) {
			check()
		}
	})
	return forecast{until.Add(-time.Second), check}
}

// replacedOnPayment gives a test of whether an invoice that is paid or waived from now on has completed a change, to another plan or interval,
// that the customer asked for earlier. What the item had while the change was unpaid then rightly ends.
func (w *world) replacedOnPayment(plan string) func() bool {
	asked, item := w.now(), priceOf(priceID(plan, stripefake.Month)).slot
	paidFor, stood := map[*subscription]string{}, map[string]bool{}
	for _, sub := range w.subscriptions {
		for _, l := range sub.debits(item) {
			if l.standing() == stands {
				paidFor[sub] = l.ID
			}
		}
		for _, l := range sub.lines {
			if l.standing() == stands {
				stood[l.invoice.ID] = true
			}
		}
	}
	return func() bool {
		return slices.ContainsFunc(w.subscriptions, func(sub *subscription) bool {
			return slices.ContainsFunc(sub.lines, func(l *line) bool {
				other := priceOf(sub.held[item].Price).plan != plan || l.slot == item && !l.credit && (l.plan != plan || paidFor[sub] != "" && l.ID != paidFor[sub])
				return other && l.invoice != nil && (l.invoice.PaidAt.After(asked) || !stood[l.invoice.ID] && l.standing() == stands)
			})
		})
	}
}

func (w *world) featureForecasts() (forecasts []forecast) {
	has := w.access().Features
	for _, plan := range slices.Sorted(maps.Keys(has)) {
		replaced := w.replacedOnPayment(plan)
		forecasts = append(forecasts, w.lasts(has[plan].Until, func() {
			w.demand(forecastsComeTrue, w.access().Features[plan].Limit > 0 || replaced(), "%s is gone, and was to last until %s", plan, when(has[plan].Until))
		}))
	}
	return forecasts
}

func (w *world) billingForecasts() (forecasts []forecast) {
	var page struct {
		Purchases []struct {
			ID       string
			RenewsAt time.Time `json:"renews_at"`
		}
	}
	w.get("/v1/account?account="+w.owner, &page)
	for _, p := range page.Purchases {
		if p.RenewsAt.IsZero() {
			continue
		}
		forecasts = append(forecasts, forecast{p.RenewsAt, func() {
			renewed := slices.ContainsFunc(w.shop.SubscriptionState(p.ID).Invoices, func(in stripefake.InvoiceState) bool {
				return in.BillingReason == "subscription_cycle" && in.Created.Equal(p.RenewsAt)
			})
			w.demand(forecastsComeTrue, renewed, "%s was to renew at %s, and has not", p.ID, when(p.RenewsAt))
		}})
	}
	return forecasts
}

// explainedForecasts reads what `explain --json` prints.
func (w *world) explainedForecasts() (forecasts []forecast) {
	explanation, err := w.app.Explainer.Explain(ctx, w.owner)
	w.must(err)
	text, err := json.Marshal(explanation)
	w.must(err)
	var printed struct {
		Purchases []struct {
			ID   string
			Ends time.Time
		}
	}
	w.must(json.Unmarshal(text, &printed))
	for _, p := range printed.Purchases {
		if !p.Ends.After(w.now()) {
			continue
		}
		var replacements []func() bool
		for plan, f := range w.access().Features {
			if slices.Contains(f.Sources, p.ID) && f.Until.Equal(p.Ends) {
				replacements = append(replacements, w.replacedOnPayment(plan))
			}
		}
		forecasts = append(forecasts, w.lasts(p.Ends, func() {
			replaced := slices.ContainsFunc(replacements, func(replaced func() bool) bool { return replaced() })
			gives := slices.ContainsFunc(slices.Collect(maps.Values(w.access().Features)), func(f feature) bool { return slices.Contains(f.Sources, p.ID) })
			w.demand(forecastsComeTrue, gives || replaced, "%s gives nothing, and explain said that it would until %s", p.ID, when(p.Ends))
		}))
	}
	return forecasts
}
