package stripefake_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// liveFor moves the clock by d, stopping wherever the engine has work.
func (a account) liveFor(d time.Duration) {
	end := a.Now().Add(d)
	for next := a.NextDue(); !next.IsZero() && !next.After(end); next = a.NextDue() {
		a.AdvanceTo(next)
		a.RunDue()
	}
	a.AdvanceTo(end)
	a.RunDue()
}

func TestTheEngineRetriesForThreeWeeksAndThenCancels(t *testing.T) {
	a := newAccountWith(t, stripefake.Config{Billing: true})
	sub := a.Subscribe(stripefake.Subscription{Items: seats(1), TrialDays: 7}).Subscription
	a.SetPayments(sub, stripefake.Declines)
	a.liveFor(28*day - time.Second)
	a.get("subscriptions/"+sub+"?expand[]=latest_invoice").has("status", "past_due", "latest_invoice.attempt_count", 4)
	a.liveFor(time.Second)
	a.get("subscriptions/"+sub+"?expand[]=latest_invoice").has("status", "canceled", "ended_at", start.Add(28*day), "latest_invoice.attempt_count", 5)
	same(t, a.NextDue().IsZero(), true)
}

func TestTheEngineLeavesAloneWhatStripeWould(t *testing.T) {
	a := newAccountWith(t, stripefake.Config{Billing: true})
	paused, held, ending := a.subscribe("basic").Subscription, a.subscribe("basic").Subscription, a.subscribe("basic").Subscription
	emailed := a.Subscribe(stripefake.Subscription{Items: seats(1), DaysUntilDue: 10})
	a.Pay(emailed.Invoice)
	a.Pause(paused)
	a.PauseCollection(held, "keep_as_draft")
	a.CancelAtPeriodEnd(ending)
	a.liveFor(40 * day)
	for sub, want := range map[string][2]string{
		paused: {"paused", "paid"}, held: {"active", "draft"}, ending: {"canceled", "paid"}, emailed.Subscription: {"past_due", "open"},
	} {
		a.get("subscriptions/"+sub+"?expand[]=latest_invoice").has("status", want[0], "latest_invoice.status", want[1])
	}
	same(t, len(a.Charges()), 4)
}

func TestTheEngineClearsAndExpires(t *testing.T) {
	a := newAccountWith(t, stripefake.Config{Billing: true})
	clears, bounces := a.order(stripefake.Processing), a.order(stripefake.Processing)
	a.SetPayments(bounces.Session, stripefake.Declines)
	abandoned := a.CheckOut(stripefake.Checkout{Items: seats(1), Payment: stripefake.Declines})
	pending := a.subscribe("basic").Subscription
	a.UpgradeIfPaid(pending, seats(2), stripefake.Declines)
	a.liveFor(4 * day)
	a.get("payment_intents/"+clears.PaymentIntent).has("status", "succeeded")
	a.get("payment_intents/"+bounces.PaymentIntent).has("status", "requires_payment_method")
	a.get("checkout/sessions/"+abandoned.Session).has("status", "expired")
	a.get("subscriptions/"+abandoned.Subscription).has("status", "incomplete_expired")
	a.get("subscriptions/"+pending).has("pending_update", "null", "items.data.0.quantity", 1)
}

func TestResetReusesNoID(t *testing.T) {
	a := newAccountWith(t, stripefake.Config{Billing: true})
	before := a.subscribe("basic").Customer
	a.liveFor(40 * day)
	a.Reset()
	same(t, a.Now(), start)
	same(t, a.NextDue().IsZero(), true)
	same(t, a.AddCustomer(stripefake.Customer{}), "cus_000002")
	a.refuses("customers/"+before, http.StatusNotFound)
}
