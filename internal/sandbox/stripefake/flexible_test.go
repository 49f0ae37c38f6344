package stripefake_test

import (
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

func seats(n int64) []stripefake.Item { return []stripefake.Item{{Price: "basic", Quantity: n}} }

// The shape of a recorded reply: the period keeps its start and grows, and the invoice has only prorations.
func TestASwitchOfIntervalKeepsTheAnchor(t *testing.T) {
	a := newAccount(t)
	b := a.subscribe("basic")
	month, year := a.PeriodEnd(b.Subscription), start.AddDate(1, 0, 0)
	a.Advance(14 * day)
	invoice := a.Upgrade(b.Subscription, stripefake.One("yearly"), stripefake.Succeeds)
	a.get("invoices/"+invoice+"?expand[]=subscription").has("billing_reason", "subscription_update", "lines.data.#", 2,
		"lines.data.0.proration", true, "lines.data.0.amount", -500, "lines.data.0.period.end", month,
		"lines.data.1.proration", true, "lines.data.1.amount", 30000*351/365, "lines.data.1.period.start", a.Now(), "lines.data.1.period.end", year,
		"subscription.billing_cycle_anchor", start, "subscription.current_period_start", start, "subscription.current_period_end", year)
	a.get("invoices/"+a.Renew(b.Subscription)).has("total", 30000, "lines.data.0.period.end", start.AddDate(2, 0, 0))
}

func TestWhereALaterSwitchStartsThePeriod(t *testing.T) {
	fourth := time.Date(2027, time.April, 30, 12, 0, 0, 0, time.UTC)
	for from, want := range map[stripefake.SwitchStart]time.Time{
		stripefake.FromAnchor: start, stripefake.FromPeriod: fourth, stripefake.FromChange: fourth.Add(5 * day),
	} {
		a := newAccount(t)
		sub := a.subscribe("basic").Subscription
		for range 3 {
			a.Pay(a.Renew(sub))
		}
		a.AdvanceTo(fourth.Add(5 * day))
		invoice := a.Change(sub, stripefake.Change{Items: stripefake.One("yearly"), Proration: stripefake.AlwaysInvoice, SwitchStart: from})
		a.get("invoices/"+invoice+"?expand[]=subscription").has("lines.data.1.amount", 22274,
			"subscription.current_period_start", want, "subscription.current_period_end", start.AddDate(1, 0, 0))
	}
}

func TestACreditIsForWhatWasDebitedOnlyInFlexibleMode(t *testing.T) {
	for mode, want := range map[stripefake.BillingMode][2]int{stripefake.Flexible: {1, -500}, stripefake.Classic: {5, -2500}} {
		a := newAccountWith(t, stripefake.Config{BillingMode: mode})
		sub := a.subscribe("basic").Subscription
		same(t, a.Change(sub, stripefake.Change{Items: seats(5), Proration: stripefake.NoProration}), "")
		a.Advance(14 * day)
		a.get("invoices/"+a.Upgrade(sub, seats(2), stripefake.Succeeds)).has(
			"lines.data.#", 2, "lines.data.0.quantity", want[0], "lines.data.0.amount", want[1], "lines.data.1.amount", 1000)
	}
}

func TestSeveralChangesInOnePeriod(t *testing.T) {
	a := newAccount(t)
	sub := a.subscribe("basic").Subscription
	a.Advance(7 * day)
	a.ChangeItems(sub, seats(4))
	a.Advance(7 * day)
	a.ChangeItems(sub, seats(2))
	invoice := a.InvoicePending(sub, stripefake.Succeeds)
	a.get("invoices/"+invoice).has("billing_reason", "manual", "subscription", sub, "total", 1250, "lines.data.2.amount", -2000,
		"lines.data.2.proration_details.credited_items", "null", "lines.data.0.proration_details.credited_items.invoice", "in_000001")
	same(t, a.InvoicePending(sub, stripefake.Succeeds), "")
	a.get("invoices/"+a.Renew(sub)).has("lines.data.#", 1, "total", 2000)
}

func TestClassicModeInvoicesANewIntervalWhateverTheProration(t *testing.T) {
	a := newAccountWith(t, stripefake.Config{BillingMode: stripefake.Classic})
	sub := a.subscribe("basic").Subscription
	a.Advance(14 * day)
	invoice := a.Change(sub, stripefake.Change{Items: stripefake.One("yearly"), Proration: stripefake.NoProration})
	a.get("invoices/"+invoice+"?expand[]=subscription").has("lines.data.#", 1, "total", 30000, "subscription.billing_cycle_anchor", a.Now())
	mixed := stripefake.Try(func() { a.ChangeItems(sub, append(seats(1), stripefake.One("yearly")...)) })
	same(t, mixed, "prices basic and yearly have different intervals, which needs flexible billing mode")
}

func TestAnAddOnJoinsAndLeavesAYearlyPlan(t *testing.T) {
	a := newAccount(t)
	sub := a.subscribe("yearly").Subscription
	a.AdvanceTo(time.Date(2027, time.April, 10, 0, 0, 0, 0, time.UTC))
	a.Upgrade(sub, append(stripefake.One("yearly"), seats(1)...), stripefake.Succeeds)
	a.get("subscriptions/"+sub).has("current_period_start", start.AddDate(0, 2, 0), "current_period_end", time.Date(2027, time.April, 30, 12, 0, 0, 0, time.UTC))
	a.get("invoices/"+a.Renew(sub)).has("lines.data.#", 1, "total", 1000)
	a.ChangeItems(sub, stripefake.One("yearly"))
	a.get("subscriptions/"+sub).has("current_period_start", start, "current_period_end", start.AddDate(1, 0, 0))
}

func TestFlexibleModeBillsUsageOnlyOnceThereIsSome(t *testing.T) {
	a := newAccount(t)
	b := a.CheckOut(stripefake.Checkout{Items: stripefake.One("usage")})
	a.get("checkout/sessions/"+b.Session+"?expand[]=subscription").has("status", "complete", "subscription.status", "active", "subscription.latest_invoice", "null")
	a.Advance(14 * day)
	a.get("invoices/"+a.Upgrade(b.Subscription, seats(1), stripefake.Succeeds)).has(
		"lines.data.0.price.id", "usage", "lines.data.0.type", "invoiceitem", "lines.data.0.period.end", a.Now(), "total", 1000)
}

func TestResume(t *testing.T) {
	resumed, monthEnd := time.Date(2027, time.April, 15, 12, 0, 0, 0, time.UTC), time.Date(2027, time.April, 30, 12, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		how                 stripefake.Resume
		end                 time.Time
		invoices, nextTotal int
	}{
		"by default":     {stripefake.Resume{}, monthEnd, 1, 1500},
		"no proration":   {stripefake.Resume{Proration: stripefake.NoProration}, monthEnd, 1, 1000},
		"always invoice": {stripefake.Resume{Proration: stripefake.AlwaysInvoice}, monthEnd, 2, 1000},
		"a new anchor":   {stripefake.Resume{ResetAnchor: true}, resumed.AddDate(0, 1, 0), 2, 1000},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t)
			sub := a.subscribe("basic").Subscription
			a.Pause(sub)
			a.AdvanceTo(resumed)
			a.Resume(sub, c.how)
			a.get("events?type=customer.subscription.resumed").has("data.0.data.object.status", "active", "data.0.data.object.current_period_end", c.end)
			a.get("invoices?status=paid").has("data.#", c.invoices)
			a.get("invoices/"+a.Renew(sub)).has("total", c.nextTotal)
		})
	}
}

func TestATrialsCard(t *testing.T) {
	a := newAccount(t)
	trial := func(card stripefake.Card) stripefake.Bought {
		return a.Subscribe(stripefake.Subscription{Items: seats(1), TrialDays: 7, Card: card})
	}
	read := func(b stripefake.Bought) document {
		return a.get("subscriptions/" + b.Subscription + "?expand[]=customer.invoice_settings.default_payment_method&expand[]=pending_setup_intent")
	}
	const onCustomer = "customer.invoice_settings.default_payment_method"
	read(trial(stripefake.NoCard)).has("pending_setup_intent", "null", "default_payment_method", "null", onCustomer, "null")
	read(trial(stripefake.CardOnCustomer)).has("default_payment_method", "null", onCustomer+".type", "card")
	pending := trial(stripefake.CardPending)
	read(pending).has("pending_setup_intent.status", "requires_payment_method", "default_payment_method", "null")
	a.SaveCard(pending.Subscription)
	read(pending).has("pending_setup_intent", "null", "default_payment_method", "pm_000002")
}
