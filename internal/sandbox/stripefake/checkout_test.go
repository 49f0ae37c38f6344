package stripefake_test

import (
	"testing"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

func TestSubscriptionCheckout(t *testing.T) {
	a := newAccount(t)
	open := a.CheckOut(stripefake.Checkout{
		Items: stripefake.One("pro"), ClientReferenceID: "ada", LeaveOpen: true,
		SubscriptionMetadata: map[string]string{"team": "red"},
	})
	same(t, open, stripefake.Bought{Session: "cs_test_000001"})
	a.took()

	b := a.CompleteCheckout(open.Session)
	events := a.took("customer.subscription.created", "invoice.finalized", "customer.subscription.updated",
		"invoice.paid", "checkout.session.completed")
	decode(t, events[0].Body).has("api_version", "2023-10-16", "data.object.status", "incomplete", "data.object.metadata.team", "red")
	decode(t, events[2].Body).has("data.object.status", "active", "data.previous_attributes.status", "incomplete")
	a.get("checkout/sessions?subscription="+b.Subscription).has("data.#", 1, "data.0.mode", "subscription",
		"data.0.client_reference_id", "ada", "data.0.payment_intent", "null", "data.0.line_items", "absent")
	a.get("checkout/sessions?payment_intent="+b.PaymentIntent).has("data.#", 0)
	a.get("events?types[0]=invoice.created&types[1]=charge.succeeded").has("data.#", 2)
}

func TestDeclinedCheckoutStaysOpen(t *testing.T) {
	for _, price := range []string{"basic", "lifetime"} {
		a := newAccount(t)
		b := a.CheckOut(stripefake.Checkout{Items: stripefake.One(price), Payment: stripefake.Declines})
		a.get("checkout/sessions/"+b.Session).has("status", "open", "subscription", "null")
		same(t, a.CompleteCheckout(b.Session).PaymentIntent, b.PaymentIntent)
		a.get("checkout/sessions/"+b.Session).has("status", "complete", "payment_status", "paid")
	}
}

func TestOrders(t *testing.T) {
	a := newAccount(t)
	read := func(b stripefake.Bought) document {
		return a.get("checkout/sessions/" + b.Session + "?expand[]=line_items&expand[]=payment_intent.latest_charge")
	}
	paid, free := a.order(stripefake.Succeeds), a.order(stripefake.Free)
	read(paid).has("mode", "payment", "customer", "null", "payment_status", "paid",
		"line_items.data.0.price.id", "lifetime", "payment_intent.latest_charge.refunds", "absent")
	read(free).has("payment_status", "no_payment_required", "payment_intent", "null", "amount_total", 0)

	settled, bounced := a.order(stripefake.Processing), a.order(stripefake.Processing)
	read(settled).has("status", "complete", "payment_status", "unpaid", "payment_intent.status", "processing")
	a.TakeEvents()
	a.SettleDebit(settled.PaymentIntent, true)
	a.SettleDebit(bounced.PaymentIntent, false)
	a.took("checkout.session.async_payment_succeeded", "checkout.session.async_payment_failed")
	read(settled).has("payment_status", "paid")
	read(bounced).has("payment_status", "unpaid", "payment_intent.latest_charge.status", "failed")

	read(a.CheckOut(stripefake.Checkout{Setup: true, LeaveOpen: true})).has("status", "open", "payment_status", "no_payment_required")
	same(t, a.Purchases(), []string{paid.Session, free.Session, settled.Session, bounced.Session})
}

func TestRefunds(t *testing.T) {
	for stale, afterFailure := range map[bool]int{false: 3000, true: 10000} {
		a := newAccountWith(t, stripefake.Config{StaleAmountRefunded: stale})
		b := a.order(stripefake.Succeeds)
		a.TakeEvents()
		a.Refund(b.Charge, 3000)
		rest := a.Refund(b.Charge, 0)
		a.get("charges/"+b.Charge+"?expand[]=refunds").has("refunded", true, "refunds.data.0.amount", 7000)
		a.SetRefundStatus(rest, "failed")
		events := a.took("charge.refunded", "charge.refunded", "charge.refund.updated", "refund.updated")
		decode(t, events[2].Body).has("data.object.object", "refund")
		a.get("charges/"+b.Charge).has("amount_refunded", afterFailure)
		a.get("refunds?payment_intent="+b.PaymentIntent).has("data.#", 2, "data.0.status", "failed")
		same(t, a.ChargeState(b.Charge).Refundable, 7000)
	}
}

func TestDisputes(t *testing.T) {
	a := newAccount(t)
	b := a.subscribe("basic")
	a.Dispute(a.Charge("", 500))
	a.TakeEvents()
	dispute := a.Dispute(b.Charge)
	a.SetDisputeStatus(dispute, "lost")
	lost := a.get("charges/" + b.Charge)
	lost.has("disputed", true, "paid", true, "refunded", false)
	a.SetDisputeStatus(dispute, "won")
	same(t, a.get("charges/"+b.Charge).raw, lost.raw)
	a.took("charge.dispute.created", "charge.dispute.closed", "charge.dispute.closed", "charge.dispute.funds_reinstated")
	a.get("disputes?expand[]=data.charge.invoice&charge="+b.Charge).has("data.#", 1, "data.0.charge.invoice.subscription", b.Subscription)
}

func TestChangesRiseWhileMuted(t *testing.T) {
	a := newAccount(t)
	a.Mute(true)
	b, other := a.CheckOut(stripefake.Checkout{Items: stripefake.One("basic")}), a.order(stripefake.Succeeds)
	untouched := a.Changes(other.Session)
	for i, change := range []func(){
		func() { a.SetMetadata(b.Customer, "k", "v") },
		func() { a.SetMetadata(b.Session, "k", "v") },
		func() { a.Refund(b.Charge, 1) },
		func() { a.Dispute(b.Charge) },
		func() { a.Renew(b.Subscription) },
		func() { a.Cancel(b.Subscription) },
	} {
		before := a.Changes(b.Subscription)
		change()
		if a.Changes(b.Subscription) <= before {
			t.Errorf("change %d was not counted", i)
		}
	}
	same(t, a.Changes(other.Session), untouched)
	a.took()
	a.get("events?type=invoice.*").has("data.#", 0)
}

func TestSessionsByEmail(t *testing.T) {
	a := newAccount(t)
	buy := func(email string, open bool) string {
		return a.CheckOut(stripefake.Checkout{Items: stripefake.One("lifetime"), Email: email, LeaveOpen: open}).Session
	}
	want := buy("guest@example.com", false)
	buy("other@example.com", false)
	buy("guest@example.com", true)
	a.get("checkout/sessions?customer_details[email]=guest@example.com").has("data.#", 1, "data.0.id", want)
}
