package stripefake_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

func TestFirstPayment(t *testing.T) {
	for name, c := range map[string]struct {
		spec                    stripefake.Subscription
		status, invoice, intent string
	}{
		"paid":         {stripefake.Subscription{}, "active", "paid", "succeeded"},
		"declined":     {stripefake.Subscription{Payment: stripefake.Declines}, "incomplete", "open", "requires_payment_method"},
		"needs action": {stripefake.Subscription{Payment: stripefake.NeedsAction}, "incomplete", "open", "requires_action"},
		"debit":        {stripefake.Subscription{Payment: stripefake.Processing}, "active", "open", "processing"},
		"coupon":       {stripefake.Subscription{Payment: stripefake.Free}, "active", "paid", "absent"},
		"out of band":  {stripefake.Subscription{Payment: stripefake.OutOfBand}, "active", "paid", "canceled"},
		"trial":        {stripefake.Subscription{TrialDays: 7}, "trialing", "paid", "absent"},
		"send invoice": {stripefake.Subscription{DaysUntilDue: 30}, "active", "open", "requires_payment_method"},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAccount(t)
			c.spec.Items = stripefake.One("basic")
			b := a.Subscribe(c.spec)
			a.get("subscriptions/"+b.Subscription+"?expand[0]=latest_invoice.payment_intent").has(
				"status", c.status, "latest_invoice.status", c.invoice, "latest_invoice.payment_intent.status", c.intent,
				"latest_invoice.billing_reason", "subscription_create")
			a.get("events?type=customer.subscription.*").has("data.#", 1, "data.0.data.object.status", c.status)
		})
	}
}

func TestRenewalAndDunning(t *testing.T) {
	a := newAccount(t)
	sub := a.subscribe("basic").Subscription
	february, march := time.Date(2027, 2, 28, 12, 0, 0, 0, time.UTC), time.Date(2027, 3, 31, 12, 0, 0, 0, time.UTC)
	same(t, a.PeriodEnd(sub), february)
	a.TakeEvents()

	invoice := a.Renew(sub)
	a.get("subscriptions/"+sub).has("status", "active", "current_period_start", february, "current_period_end", march)
	a.get("invoices/"+invoice).has("status", "draft", "period_end", february, "lines.data.0.period.end", march,
		"lines.data.0.type", "subscription", "hosted_invoice_url", "null", "attempted", false)
	decode(t, a.took("customer.subscription.updated")[0].Body).has("data.previous_attributes.current_period_end", february,
		"data.previous_attributes.status", "absent")

	a.Decline(invoice)
	a.took("invoice.finalized", "invoice.payment_failed", "customer.subscription.updated")
	a.Decline(invoice)
	a.get("invoices/"+invoice+"?expand[]=charge&expand[]=subscription").has(
		"attempt_count", 2, "charge.status", "failed", "subscription.status", "past_due")

	charge := a.Pay(invoice)
	a.get("invoices/"+invoice+"?expand[]=subscription").has("charge", charge, "amount_paid", 1000, "subscription.status", "active")
	same(t, len(a.SubscriptionState(sub).Invoices[1].Charges), 3)
}

func TestWaivingAnInvoiceEndsDunning(t *testing.T) {
	a := newAccount(t)
	for status, waive := range map[string]func(string){"void": a.Void, "uncollectible": a.WriteOff} {
		invoice := a.Renew(a.subscribe("basic").Subscription)
		a.Decline(invoice)
		waive(invoice)
		a.get("invoices/"+invoice+"?expand[]=subscription").has("status", status, "subscription.status", "active")
	}
	b := a.Subscribe(stripefake.Subscription{Items: stripefake.One("basic"), Payment: stripefake.Declines})
	a.Void(b.Invoice)
	a.get("subscriptions/"+b.Subscription).has("status", "incomplete_expired")
}

func TestOnlyTheLatestInvoiceMovesTheStatus(t *testing.T) {
	a := newAccount(t)
	sub := a.subscribe("basic").Subscription
	older, newer := a.Renew(sub), a.Renew(sub)
	a.Decline(older)
	a.Decline(newer)
	a.Pay(older)
	same(t, a.SubscriptionState(sub).Status, "past_due")
	a.Pay(newer)
	same(t, a.SubscriptionState(sub).Status, "active")
}

func TestBankDebits(t *testing.T) {
	a := newAccount(t)
	b := a.CheckOut(stripefake.Checkout{Items: stripefake.One("basic"), Payment: stripefake.Processing})
	a.get("checkout/sessions/"+b.Session).has("status", "complete", "payment_status", "unpaid")
	a.TakeEvents()
	a.SettleDebit(b.PaymentIntent, false)
	a.took("invoice.payment_failed", "invoice.voided", "checkout.session.async_payment_failed")
	a.get("invoices/"+b.Invoice+"?expand[]=subscription").has("status", "void", "subscription.status", "active")

	invoice := a.Renew(b.Subscription)
	a.Attempt(invoice, stripefake.Processing)
	a.took("customer.subscription.updated", "invoice.finalized", "payment_intent.processing")
	a.SettleDebit(a.InvoiceState(invoice).PaymentIntent, false)
	a.get("invoices/"+invoice+"?expand[]=subscription").has("status", "open", "subscription.status", "past_due")
}

func TestTrialEndsAtRenewal(t *testing.T) {
	a := newAccount(t)
	b := a.CheckOut(stripefake.Checkout{Items: stripefake.One("basic"), TrialDays: 14})
	a.get("checkout/sessions/"+b.Session).has("payment_status", "no_payment_required")
	end := start.Add(14 * day)
	a.get("invoices/"+a.Renew(b.Subscription)+"?expand[]=subscription").has("subscription.status", "active",
		"subscription.trial_end", end, "total", 1000, "lines.data.0.period.end", end.AddDate(0, 1, 0))
}

func TestPausedCollection(t *testing.T) {
	for behavior, status := range map[string]string{"keep_as_draft": "draft", "void": "void", "mark_uncollectible": "uncollectible"} {
		a := newAccount(t)
		sub := a.subscribe("basic").Subscription
		a.PauseCollection(sub, behavior)
		a.get("invoices/"+a.Renew(sub)+"?expand[]=subscription").has("status", status, "auto_advance", false,
			"subscription.status", "active", "subscription.pause_collection.behavior", behavior)
		a.ResumeCollection(sub)
		a.get("invoices/"+a.Renew(sub)).has("status", "draft", "auto_advance", true)
	}
}

func TestMeteredItemsBillInArrears(t *testing.T) {
	a := newAccount(t)
	a.SetBillingMode(stripefake.Classic)
	b := a.subscribe("usage")
	a.get("invoices/"+b.Invoice).has("status", "paid", "total", 0)
	a.get("subscriptions/"+b.Subscription).has("items.data.0.quantity", "absent")
	end := a.PeriodEnd(b.Subscription)
	a.get("invoices/"+a.Renew(b.Subscription)).has("total", 500, "lines.data.0.period.start", start, "lines.data.0.period.end", end)
}

func TestMixedIntervalsEndWithTheEarliestItem(t *testing.T) {
	a := newAccount(t)
	sub := a.Subscribe(stripefake.Subscription{Items: append(stripefake.One("yearly"), stripefake.One("basic")...)}).Subscription
	same(t, a.PeriodEnd(sub), start.Add(28*day))
	for range 11 {
		a.get("invoices/"+a.Renew(sub)).has("total", 1000)
	}
	a.get("invoices/"+a.Renew(sub)).has("total", 31000)
}

func TestUpgradeInClassicMode(t *testing.T) {
	a := newAccountWith(t, stripefake.Config{BillingMode: stripefake.Classic})
	b := a.subscribe("basic")
	first := a.InvoiceState(b.Invoice).Lines[0]
	a.Advance(14 * day)
	invoice := a.Upgrade(b.Subscription, stripefake.One("pro"), stripefake.Declines)
	a.get("invoices/"+invoice+"?expand[]=subscription").has("billing_reason", "subscription_update", "total", 1000,
		"lines.data.0.amount", -500, "lines.data.0.proration_details.credited_items.invoice_line_items.0", first.ID,
		"lines.data.1.amount", 1500, "lines.data.1.type", "invoiceitem", "lines.data.1.subscription_item", first.SubscriptionItem,
		"subscription.status", "past_due", "subscription.items.data.0.price.id", "pro")
	a.Pay(invoice)
	same(t, a.Upgrade(b.Subscription, stripefake.One("pro"), stripefake.Succeeds), "")

	a.CancelAtPeriodEnd(b.Subscription)
	invoice = a.Upgrade(b.Subscription, stripefake.One("yearly"), stripefake.Succeeds)
	end := a.Now().AddDate(1, 0, 0)
	a.get("invoices/"+invoice+"?expand[]=subscription").has("total", 28500, "lines.data.1.type", "subscription",
		"subscription.current_period_start", a.Now(), "subscription.current_period_end", end, "subscription.cancel_at", end)
}

func TestPendingUpdate(t *testing.T) {
	a := newAccount(t)
	sub := a.subscribe("basic").Subscription
	invoice := a.UpgradeIfPaid(sub, stripefake.One("pro"), stripefake.Declines)
	a.get("subscriptions/"+sub).has("status", "active", "items.data.0.price.id", "basic",
		"pending_update.subscription_items.0.price.id", "pro")
	a.Void(invoice)
	a.get("subscriptions/"+sub).has("items.data.0.price.id", "basic", "pending_update", "null")
	a.Pay(a.UpgradeIfPaid(sub, stripefake.One("pro"), stripefake.NeedsAction))
	a.get("subscriptions/"+sub).has("items.data.0.price.id", "pro", "pending_update", "null")
}

func TestChangeItemsProratesOnTheNextInvoice(t *testing.T) {
	a := newAccount(t)
	b := a.subscribe("basic")
	a.Advance(14 * day)
	a.ChangeItems(b.Subscription, []stripefake.Item{{Price: "basic", Quantity: 3}})
	a.get("subscriptions/"+b.Subscription).has("latest_invoice", b.Invoice, "items.data.0.quantity", 3)
	a.get("invoices/"+a.Renew(b.Subscription)).has("total", 4000, "lines.data.1.proration", true, "lines.data.2.type", "subscription")
}

func TestScheduledEnds(t *testing.T) {
	now := start
	a := newAccountWith(t, stripefake.Config{Now: func() time.Time { return now }})
	atEnd, dated, undone := a.subscribe("basic").Subscription, a.subscribe("basic").Subscription, a.subscribe("basic").Subscription
	a.CancelAtPeriodEnd(atEnd)
	a.CancelAt(dated, start.Add(3*day))
	a.CancelAtPeriodEnd(undone)
	a.Uncancel(undone)
	a.get("subscriptions/"+dated).has("cancel_at", start.Add(3*day), "cancel_at_period_end", false)
	a.TakeEvents()

	a.AdvanceTo(start.Add(3*day - time.Second))
	a.took()
	a.Advance(time.Second)
	a.took("customer.subscription.deleted")
	now = now.Add(40 * day)
	a.took("customer.subscription.deleted")
	a.get("subscriptions/"+atEnd).has("status", "canceled", "canceled_at", start, "ended_at", a.PeriodEnd(atEnd))
	a.get("subscriptions/"+undone).has("status", "active", "cancel_at", "null")
}

func TestSetStatus(t *testing.T) {
	a := newAccount(t)
	sub := a.subscribe("basic").Subscription
	a.TakeEvents()
	a.SetStatus(sub, "paused")
	a.took("customer.subscription.updated", "customer.subscription.paused")
	a.SetStatus(sub, "hibernating")
	a.took("customer.subscription.updated", "customer.subscription.resumed")
	a.get("subscriptions").has("data.0.status", "hibernating")
}

func TestDeleteCustomer(t *testing.T) {
	a := newAccount(t)
	b := a.CheckOut(stripefake.Checkout{Items: stripefake.One("basic"), Email: "ada@example.com"})
	a.SetMetadata(b.Customer, "account_id", "ada")
	a.get("customers?email=ada@example.com").has("data.0.metadata.account_id", "ada")
	a.TakeEvents()
	a.DeleteCustomer(b.Customer)
	a.took("customer.subscription.deleted", "customer.deleted")
	same(t, a.get("customers/"+b.Customer).raw, `{"id":"cus_000001","object":"customer","deleted":true}`)
	a.get("customers?email=ada@example.com").has("data.#", 0)
	a.get("subscriptions/"+b.Subscription+"?expand[]=customer").has("status", "canceled", "customer.deleted", true)
}

func TestMisusePanicsAndChangesNothing(t *testing.T) {
	a := newAccount(t)
	b, ending := a.subscribe("basic"), a.subscribe("basic")
	a.CancelAtPeriodEnd(ending.Subscription)
	a.TakeEvents()
	for want, verb := range map[string]func(){
		"no such subscription": func() { a.Renew(b.Invoice) },
		"it is paid":           func() { a.Pay(b.Invoice) },
		"1000 is left":         func() { a.Refund(b.Charge, 1001) },
		"no such price":        func() { a.subscribe("gold") },
		"does not recur":       func() { a.ChangeItems(b.Subscription, stripefake.One("lifetime")) },
		"cannot renew":         func() { a.Renew(ending.Subscription) },
		"cannot settle":        func() { a.SettleDebit(b.PaymentIntent, true) },
		"no such resource":     func() { a.Deny("invoice") },
	} {
		func() {
			defer func() {
				if got := fmt.Sprint(recover()); !strings.Contains(got, want) {
					t.Errorf("panic = %s, want %q", got, want)
				}
			}()
			verb()
		}()
	}
	a.took()
}

func TestNothingDueIsPaidWhateverTheOutcome(t *testing.T) {
	a := newAccount(t)
	sub := a.Subscribe(stripefake.Subscription{Items: []stripefake.Item{{Price: "basic", Quantity: 0}}}).Subscription
	writtenOff, draft := a.Renew(sub), a.Renew(sub)
	a.WriteOff(writtenOff)
	for _, invoice := range []string{writtenOff, draft} {
		same(t, a.Decline(invoice), "")
		a.get("invoices/"+invoice).has("status", "paid", "charge", "null")
	}
}
