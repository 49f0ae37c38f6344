package stripefake_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

const firstCredited = "lines.data.0.proration_details.credited_items"

func TestUnpaidTimeIsCreditedToTheBalance(t *testing.T) {
	a := newAccount(t)
	b := a.subscribe("basic")
	declined := a.Upgrade(b.Subscription, seats(100), stripefake.Declines)
	a.get("invoices/"+a.Upgrade(b.Subscription, seats(99), stripefake.Declines)+"?expand[]=subscription").has(
		"status", "paid", "total", -1000, "amount_due", 0, "amount_paid", 0, "starting_balance", 0, "ending_balance", -1000,
		firstCredited+".invoice", declined, "subscription.status", "active")

	renewal := a.Renew(b.Subscription)
	a.get("invoices/"+renewal).has("starting_balance", -1000, "ending_balance", "null", "amount_due", 98000)
	a.Decline(renewal)
	same(t, a.CustomerState(b.Customer).Credit, int64(0))
	a.Void(renewal)
	same(t, a.CustomerState(b.Customer).Credit, int64(1000))
}

func TestAnAmountTooSmallToChargeWaitsForTheNextInvoice(t *testing.T) {
	a := newAccount(t)
	sub := a.subscribe("basic").Subscription
	a.Advance(28*day - 4*time.Hour)
	a.get("invoices/"+a.Upgrade(sub, stripefake.One("pro"), stripefake.Declines)).has(
		"status", "paid", "total", 12, "amount_due", 0, "ending_balance", 12, "charge", "null")
	a.get("invoices/"+a.Renew(sub)).has("total", 3000, "starting_balance", 12, "amount_due", 3012)
}

func TestACouponDiscountsAllButProrations(t *testing.T) {
	for _, mode := range []stripefake.BillingMode{stripefake.Flexible, stripefake.Classic} {
		a := newAccount(t)
		b := a.Subscribe(stripefake.Subscription{Items: seats(1), PercentOff: 20, BillingMode: mode})
		a.get("invoices/"+b.Invoice).has("subtotal", 1000, "total", 800, "amount_paid", 800, "total_discount_amounts.0.amount", 200,
			"lines.data.0.amount", 1000, "lines.data.0.discount_amounts.0.amount", 200)
		a.Advance(14 * day)
		a.ChangeItems(b.Subscription, seats(3))
		renewal := a.Renew(b.Subscription)
		a.Attempt(renewal, stripefake.Free)
		a.get("invoices/"+renewal).has("lines.data.0.amount", -400, "lines.data.1.amount", 1200, "lines.data.1.discountable", false,
			"lines.data.1.discount_amounts.0.amount", 0, "lines.data.2.discount_amounts.0.amount", 3000, "total", 800, "amount_paid", 800)
	}
}

func TestAChangeKeepsOrReplacesTheItem(t *testing.T) {
	for replace, want := range map[bool]string{false: "si_000001", true: "si_000002"} {
		a := newAccount(t)
		sub := a.subscribe("basic").Subscription
		invoice := a.Change(sub, stripefake.Change{Items: stripefake.One("pro"), Proration: stripefake.AlwaysInvoice, ReplaceItems: replace, HideCredited: true})
		a.get("invoices/"+invoice+"?expand[]=subscription").has("lines.data.0.subscription_item", "si_000001", firstCredited, "null",
			"lines.data.1.subscription_item", want, "subscription.items.data.0.id", want, "total", 2000)
	}
}

func TestTiersMakeSeveralLinesForOneItem(t *testing.T) {
	a := newAccount(t)
	tiers := []stripefake.Tier{{UpTo: 10, Flat: 9900}, {Unit: 1000}}
	graduated := a.AddPrice(stripefake.Price{Interval: stripefake.Month, Tiers: tiers})
	b := a.Subscribe(stripefake.Subscription{Items: []stripefake.Item{{Price: graduated, Quantity: 12}}})
	a.get("invoices/"+b.Invoice).has("total", 11900, "lines.data.#", 3, "lines.data.0.quantity", 10, "lines.data.1.quantity", 0,
		"lines.data.1.amount", 9900, "lines.data.2.quantity", 2, "lines.data.2.subscription_item", "si_000001", "lines.data.2.price.unit_amount", "null")
	a.Advance(14 * day)
	a.get("invoices/"+a.Upgrade(b.Subscription, []stripefake.Item{{Price: graduated, Quantity: 14}}, stripefake.Succeeds)).has(
		"lines.data.#", 2, "lines.data.0.quantity", 12, "lines.data.0.amount", -5950, firstCredited+".invoice_line_items.#", 3, "total", 1000)

	volume := a.AddPrice(stripefake.Price{Interval: stripefake.Month, Tiers: tiers, Volume: true})
	b = a.Subscribe(stripefake.Subscription{Items: []stripefake.Item{{Price: volume, Quantity: 12}}})
	a.get("invoices/"+b.Invoice).has("total", 12000, "lines.data.#", 1, "lines.data.0.quantity", 12)
}

func TestWhyASubscriptionWasCanceled(t *testing.T) {
	a := newAccountWith(t, stripefake.Config{Billing: true})
	const reason = "cancellation_details.reason"
	asked, disputed, failing := a.subscribe("basic").Subscription, a.subscribe("basic").Subscription, a.subscribe("basic").Subscription
	a.CancelAtPeriodEnd(asked)
	a.get("subscriptions/"+asked).has(reason, "cancellation_requested")
	a.Uncancel(asked)
	a.get("subscriptions/"+asked).has(reason, "null")
	a.CancelWith(disputed, stripefake.Cancellation{Reason: stripefake.PaymentDisputed})
	a.get("subscriptions/"+disputed).has(reason, "payment_disputed")

	a.SetPayments(failing, stripefake.Declines)
	for a.SubscriptionState(failing).Status != "canceled" {
		a.AdvanceTo(a.NextDue())
		a.RunDue()
	}
	a.Pay(a.SubscriptionState(failing).Invoices[1].ID)
	a.get("subscriptions/"+failing+"?expand[]=latest_invoice").has(reason, "payment_failed", "status", "canceled", "latest_invoice.status", "paid")
}

func TestWhatACancellationDoesWithProrations(t *testing.T) {
	a := newAccount(t)
	dropped, credited, ending := a.subscribe("basic"), a.subscribe("basic"), a.subscribe("basic")
	a.Advance(14 * day)
	a.ChangeItems(dropped.Subscription, seats(3))
	a.Cancel(dropped.Subscription)
	same(t, a.InvoicePending(dropped.Subscription, stripefake.Succeeds), "")

	last := a.CancelWith(credited.Subscription, stripefake.Cancellation{Prorate: true, InvoiceNow: true})
	a.get("invoices/"+last).has("status", "paid", "total", -500, firstCredited+".invoice", credited.Invoice)
	again := a.Subscribe(stripefake.Subscription{Customer: credited.Customer, Items: seats(1)})
	a.get("invoices/"+again.Invoice).has("starting_balance", -500, "ending_balance", 0, "amount_paid", 500)

	a.ChangeItems(ending.Subscription, seats(3))
	a.CancelAtPeriodEnd(ending.Subscription)
	a.Advance(14 * day)
	a.get("subscriptions/"+ending.Subscription+"?expand[]=latest_invoice").has("status", "canceled", "latest_invoice.status", "draft", "latest_invoice.total", 1000)
}

func TestALookupKeyMoves(t *testing.T) {
	a := newAccount(t)
	sub := a.subscribe("basic").Subscription
	a.MoveLookupKey("basic_monthly", "pro")
	a.get("subscriptions/"+sub).has("items.data.0.price.lookup_key", "null")
	a.get("prices?lookup_keys[]=basic_monthly").has("data.#", 1, "data.0.id", "pro")
}

func TestAFutureAnchor(t *testing.T) {
	a := newAccount(t)
	anchor, began := time.Date(2027, time.February, 10, 12, 0, 0, 0, time.UTC), start.Add(-21*day)
	short := a.Subscribe(stripefake.Subscription{Items: seats(1), Anchor: anchor})
	a.get("invoices/"+short.Invoice).has("total", 323, "lines.data.0.proration", true, "lines.data.0.period.end", anchor)

	moved := a.Subscribe(stripefake.Subscription{Items: seats(1), Anchor: anchor, Proration: stripefake.NoProration, Backdate: began}).Subscription
	a.get("subscriptions/"+moved).has("status", "active", "latest_invoice", "null", "start_date", began, "current_period_end", anchor)
	a.get("invoices/"+a.Renew(moved)).has("total", 1000, "billing_reason", "subscription_cycle", "lines.data.0.period.end", anchor.AddDate(0, 1, 0))
}

func TestATrialOnAPayingSubscription(t *testing.T) {
	for proration, total := range map[stripefake.Proration]int{stripefake.NoProration: 0, stripefake.CreateProrations: -500} {
		a := newAccount(t)
		sub, end := a.subscribe("basic").Subscription, start.Add(35*day)
		a.Advance(14 * day)
		a.get("invoices/"+a.Change(sub, stripefake.Change{TrialEnd: end, Proration: proration})+"?expand[]=subscription").has(
			"status", "paid", "total", total, "billing_reason", "subscription_update", "subscription.status", "trialing",
			"subscription.trial_start", a.Now(), "subscription.current_period_end", end, "subscription.billing_cycle_anchor", end)
		a.get("invoices/"+a.Renew(sub)+"?expand[]=subscription").has("total", 1000, "lines.data.0.period.start", end, "subscription.status", "active")
	}
}

func TestEndingATrialEarly(t *testing.T) {
	a := newAccount(t)
	sub := a.Subscribe(stripefake.Subscription{Items: seats(1), TrialDays: 14}).Subscription
	a.Advance(3 * day)
	invoice := a.Change(sub, stripefake.Change{EndTrial: true, IfPaid: true, Payment: stripefake.Declines})
	a.get("subscriptions/"+sub).has("status", "trialing", "pending_update.trial_end", a.Now(), "pending_update.billing_cycle_anchor", a.Now())
	a.Pay(invoice)
	a.get("subscriptions/"+sub+"?expand[]=latest_invoice").has("status", "active", "trial_end", a.Now(),
		"current_period_end", a.Now().AddDate(0, 1, 0), "latest_invoice.amount_paid", 1000, "latest_invoice.lines.data.#", 1)
}

// Whatever happens, what was paid and what is still owed come to what was billed.
func TestTheBooksBalance(t *testing.T) {
	for seed := range uint64(100) {
		r := rand.New(rand.NewPCG(seed, 0))
		a := newAccountWith(t, stripefake.Config{Billing: true, BillingMode: []stripefake.BillingMode{stripefake.Flexible, stripefake.Classic}[seed%2]})
		a.Mute(true)
		b := a.Subscribe(stripefake.Subscription{Items: seats(1), PercentOff: r.Int64N(2) * 15})
		for step := 0; step < 12 && a.SubscriptionState(b.Subscription).Status != "canceled"; step++ {
			invoice := a.Change(b.Subscription, stripefake.Change{
				Items:     []stripefake.Item{{Price: []string{"basic", "pro", "yearly"}[r.IntN(3)], Quantity: 1 + r.Int64N(4)}},
				Proration: stripefake.Proration(r.IntN(3)), Payment: stripefake.Outcome(r.IntN(2)),
				ResetAnchor: r.IntN(5) == 0, ReplaceItems: r.IntN(2) == 0, IfPaid: r.IntN(4) == 0,
			})
			if invoice != "" && a.InvoiceState(invoice).Status == "open" && r.IntN(2) == 0 {
				a.Void(invoice)
			}
			a.Advance(time.Duration(r.Int64N(int64(20 * day))))
			a.RunDue()
		}
		unexplained := a.CustomerState(b.Customer).Credit
		for _, inv := range a.SubscriptionState(b.Subscription).Invoices {
			var lines int64
			for _, l := range inv.Lines {
				lines += l.Amount - l.Discount
			}
			if lines != inv.Total || inv.AmountDue != inv.Total+inv.StartingBalance-inv.EndingBalance || inv.Status == "paid" && inv.AmountPaid != inv.AmountDue {
				t.Fatalf("seed %d: %+v does not add up", seed, inv)
			}
			if inv.Status != "void" {
				unexplained += inv.Total - inv.AmountDue
			}
		}
		if unexplained != 0 {
			t.Fatalf("seed %d: the balance is out by %d", seed, unexplained)
		}
	}
}
