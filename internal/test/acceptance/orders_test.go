package acceptance

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/support/explain"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

const reportOthers = "policy: {other_payments: report}\n"

func annsCustomer(w *apptest.World) string {
	return w.Shop.AddCustomer(stripefake.Customer{Email: "ann@example.com", Metadata: map[string]string{"account_id": "ann"}})
}

// payFor takes a bare PaymentIntent whose metadata names an account, and a plan unless that is empty.
func payFor(w *apptest.World, account, plan string, outcome stripefake.Outcome) stripefake.Bought {
	metadata := map[string]string{"account_id": account}
	if plan != "" {
		metadata["paidup_plan"] = plan
	}
	return w.Shop.TakePayment(stripefake.Payment{Amount: 4900, Metadata: metadata, Outcome: outcome})
}

func TestCase42ManualCapture(t *testing.T) {
	t.Parallel()
	for _, event := range []string{"charge.captured", "payment_intent.succeeded"} {
		w := apptest.New(t)
		bought := w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Lifetime), ClientReferenceID: "ann", Payment: stripefake.Authorizes})
		w.Flush()
		w.Expect("ann", "export", "none")
		w.Shop.Capture(bought.PaymentIntent)
		w.Deliver(only(w.Shop.TakeEvents(), event)...)
		w.Drain()
		w.Expect("ann", "export", "never")
		agrees(t, w)
	}
}

func TestCase44ALifetimeItemOnASubscriptionsInvoice(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	fee := w.Shop.AddPrice(stripefake.Price{Amount: 5000})
	buy := func(account, oneTime string) stripefake.Bought {
		defer w.Flush()
		return w.Shop.CheckOut(stripefake.Checkout{Items: append(stripefake.One(sample.Basic), stripefake.One(oneTime)...), ClientReferenceID: account})
	}
	ann := buy("ann", sample.Lifetime)
	buy("bob", fee)
	w.Advance(time.Hour)
	w.Shop.Cancel(ann.Subscription)
	w.Flush()
	w.Expect("ann", "export", "never")
	agrees(t, w)

	push(t, w, reportOthers)
	w.Expect("ann", "export", "none")
	equal(t, "findings", findings(t, w), []string{"paid_without_access " + ann.Invoice + " ×1"})
	expectFinding(t, w, "ann, 109.00 USD, rings", "set other_payments to apply", "paidup catalog push FILE")
	push(t, w, "")
	expectNoFinding(t, w)
	w.Shop.SetMetadata(ann.Subscription, "account_id", "ann's team")
	w.Flush()
	w.Expect("ann's team", "export", "never")
	w.Shop.Refund(ann.Charge, 0)
	w.Flush()
	w.Expect("ann's team", "export", "none")
}

func TestASlowReadOfAnUndoneChangeDoesNotMoveOneTimeLines(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	ann := w.Shop.CheckOut(stripefake.Checkout{Items: append(stripefake.One(sample.Basic), stripefake.One(sample.Lifetime)...), ClientReferenceID: "ann"})
	w.Shop.SetMetadata(ann.Subscription, "account_id", "ann")
	w.Flush()

	w.Shop.SetMetadata(ann.Subscription, "account_id", "bob")
	w.Shop.AfterRead(func(*http.Request) {
		w.Shop.AfterRead(nil)
		w.Shop.SetMetadata(ann.Subscription, "account_id", "ann")
		w.Flush()
	})
	_, err := w.Syncer.Sync(t.Context(), engine.Request{Purchase: ann.Invoice, Customer: ann.Customer})
	w.Must(err)
	w.Expect("ann", "export", "never")
	w.Expect("bob", "export", "none")
}

func TestCase45AOneOffInvoiceWithAServicePeriod(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	bought := w.Shop.Bill(stripefake.Invoice{Customer: annsCustomer(w), DaysUntilDue: 30, Lines: []stripefake.Line{
		{Product: "prod_Seat", Amount: 30000, Quantity: 40, From: apptest.Start, Until: apptest.Start.AddDate(1, 0, 0)},
	}})
	equal(t, "seats until it is paid", annsLimit(w, "seats"), 0)
	equal(t, "notices", notices(w, "ann"), nil)
	w.Advance(5 * day)
	charge := w.Shop.Pay(bought.Invoice)
	equal(t, "seats", annsLimit(w, "seats"), 40)
	w.Expect("ann", "seats", "2028-01-01 09:00")
	equal(t, "the cause", explained(t, w, charge).Diagnoses[0].Cause, explain.HasAccess)
	agrees(t, w)

	push(t, w, reportOthers)
	equal(t, "findings", findings(t, w), []string{"paid_without_access " + bought.Invoice + " ×1"})
	expectFinding(t, w, "ann, 12000.00 USD, rings", "set other_payments to apply", "paidup catalog push FILE")
	for _, id := range []string{"ann", "ann@example.com", bought.Invoice, charge} {
		equal(t, "the cause, from "+id, explained(t, w, id).Diagnoses[0].Cause, explain.PaidWithoutAccess)
	}
	push(t, w, "")
	w.Shop.Refund(charge, 0)
	equal(t, "seats once it is refunded", annsLimit(w, "seats"), 0)
	equal(t, "the cause", explained(t, w, "ann").Diagnoses[0].Cause, explain.Refunded)
	agrees(t, w)
}

func TestCase46ABarePaymentIntent(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	push(t, w, reportOthers)
	compare(t, w, daily)
	named, nameless := payFor(w, "ann", "pass", stripefake.Succeeds), payFor(w, "bob", "", stripefake.Succeeds)
	w.Flush()
	w.Expect("ann", "export", "2027-01-31 09:00")
	w.Advance(day)
	equal(t, "differences", compare(t, w, daily).DifferenceCount, 0)
	equal(t, "findings", findings(t, w), []string{"paid_without_access " + nameless.PaymentIntent + " ×1"})
	expectFinding(t, w, "bob, 49.00 USD, rings", "under paidup_plan", "paidup sync "+nameless.PaymentIntent)

	w.Shop.SetDisputeStatus(w.Shop.Dispute(named.Charge), "lost")
	w.Flush()
	w.Expect("ann", "export", "none")
	w.Shop.Refund(nameless.Charge, 0)
	w.Lose()
	compare(t, w, daily)
	expectNoFinding(t, w)
}

func TestCase47ACheckoutThatMakesAnInvoice(t *testing.T) {
	t.Parallel()
	for _, payment := range []stripefake.Outcome{stripefake.Succeeds, stripefake.Free} {
		w := apptest.New(t)
		metadata := map[string]string{"account_id": "ann", "paidup_plan": "pass"}
		bought := w.Shop.CheckOut(stripefake.Checkout{
			Items: stripefake.One(sample.Pass), Payment: payment, MakeInvoice: true, Metadata: metadata, InvoiceMetadata: metadata, IntentMetadata: metadata,
		})
		w.Deliver(stripefake.Reversed(w.Shop.TakeEvents())...)
		w.Drain()
		agrees(t, w)
		w.Expect("ann", "export", "2027-01-31 09:00")
		purchases := export(t, w, "ann").Purchases
		equal(t, "purchases and payments", fmt.Sprintln(len(purchases), purchases[0].ID, len(purchases[0].Payments)), fmt.Sprintln(1, bought.Session, 1))
	}
}

func TestCase48QuantityMultipliesTheLimit(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	push(t, w, "  licence: {match: price_Licence, duration: 365d, features: {seats: quantity}}\n")
	w.Shop.AddPrice(stripefake.Price{ID: "price_Licence", Amount: 1000})
	buy := func(account string) stripefake.Bought {
		defer w.Flush()
		return w.Shop.CheckOut(stripefake.Checkout{Items: []stripefake.Item{{Price: "price_Licence", Quantity: 10}}, ClientReferenceID: account})
	}
	buy("ann")
	equal(t, "seats", annsLimit(w, "seats"), 10)
	w.Expect("ann", "seats", "2028-01-01 09:00")
}

func TestCase49AddOns(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	push(t, w, "  team: {match: prod_Team, features: {seats: 5}}\n  extra: {match: "+sample.Seat+", features: {seats: {add: 1}}}\n")
	w.Shop.CheckOut(stripefake.Checkout{Items: append(seats(3), stripefake.One(sample.Unmapped)...), ClientReferenceID: "ann"})
	equal(t, "seats", annsLimit(w, "seats"), 8)
}

func TestOtherOrdersWorkAsAnyOrder(t *testing.T) {
	t.Parallel()
	for name, buy := range map[string]func(*apptest.World) (id, charge string){
		"an invoice": func(w *apptest.World) (string, string) {
			b := w.Shop.Bill(stripefake.Invoice{Customer: annsCustomer(w), Lines: []stripefake.Line{{Price: sample.Lifetime}}})
			return b.Invoice, b.Charge
		},
		"one-time lines": func(w *apptest.World) (string, string) {
			b := w.Shop.Subscribe(stripefake.Subscription{Customer: annsCustomer(w), Items: append(seats(1), stripefake.One(sample.Lifetime)...)})
			return b.Invoice, b.Charge
		},
		"a PaymentIntent": func(w *apptest.World) (string, string) {
			b := payFor(w, "ann", "lifetime", stripefake.Succeeds)
			return b.PaymentIntent, b.Charge
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := apptest.New(t)
			id, charge := buy(w)
			w.Lose()
			w.Advance(40 * day)
			compare(t, w, reconcile.Options{Kind: record.Import, History: true})
			w.Expect("ann", "export", "never")
			equal(t, "the cause", explained(t, w, id).Diagnoses[0].Cause, explain.HasAccess)

			status, reply := w.Call(http.MethodPost, "/v1/links", w.APIKey, fmt.Sprintf(`{"account":"bob","stripe_id":%q}`, id))
			equal(t, reply, status, http.StatusOK)
			w.Expect("ann", "export", "none")
			w.Expect("bob", "export", "never")
			equal(t, "exported", export(t, w, "bob").Purchases[0].ID, id)

			w.Shop.Refund(charge, 0)
			w.Lose()
			compare(t, w, daily)
			w.Expect("bob", "export", "none")
			w.Chores()
			equal(t, "refunds notified", len(w.Out.Notifications(record.PaymentRefunded)), 1)

			w.Must(w.Desk.Erase(t.Context(), "bob", "tester"))
			compare(t, w, reconcile.Options{Kind: record.Import, History: true})
			equal(t, "the table names Bob", strings.Contains(fmt.Sprint(dump(t, w)), `"bob"`), false)
		})
	}
}

func TestAPartOfAPurchaseCannotBeLinked(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	bought := w.Buy("ann", sample.Pro)
	status, reply := w.Call(http.MethodPost, "/v1/links", w.APIKey, fmt.Sprintf(`{"account":"bob","stripe_id":%q}`, bought.Invoice))
	equal(t, "status", status, http.StatusBadRequest)
	contains(t, "the reply", reply, "is part of "+bought.Subscription)
}

func TestADebitThatClearsAfterItsChargeWasListed(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	debit := payFor(w, "ann", "lifetime", stripefake.Processing)
	w.Lose()
	w.Advance(day)
	compare(t, w, daily)
	w.Advance(4 * day)
	w.Shop.SettleDebit(debit.PaymentIntent, true)
	w.Lose()
	compare(t, w, daily)
	w.Expect("ann", "export", "never")
}

func TestAComparisonListsOnlyNewChargesAndReadsFewSettledOrders(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	w.Shop.Mute(true)
	for i := range 130 {
		payFor(w, fmt.Sprint(i), "lifetime", stripefake.Succeeds)
	}
	compare(t, w, importAll)
	w.Advance(day)
	report := compare(t, w, daily)
	equal(t, "charges listed", report.Checked.Charges, 100)
	if calls := report.StripeCalls; calls != int64(5+report.Checked.Unlisted) || report.Checked.Unlisted > 40 {
		t.Errorf("%d calls, with %d orders read by id", calls, report.Checked.Unlisted)
	}
	read := report.Checked.Unlisted
	for range 5 {
		w.Advance(day)
		read += compare(t, w, daily).Checked.Unlisted
	}
	equal(t, "orders read in six days", read, 130)
}

func TestARenewalsPaymentIntentCostsNoRead(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	w.Shop.Pay(renew(w, w.Buy("ann", sample.Pro).Subscription))
	event := only(w.Shop.TakeEvents(), "payment_intent.succeeded")[0]
	w.Shop.ResetCalls()
	w.Deliver(event.Thin(), event)
	w.Drain()
	equal(t, "Stripe calls", w.Shop.Calls(), 0)
}

func TestAnOrganizationsEventIsOursIfStripeShowsIt(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	bought, _ := subscribe(w)
	for id, subscription := range map[string]string{"evt_ours": bought.Subscription, "evt_theirs": "sub_theirs"} {
		w.Post(fmt.Appendf(nil, `{"id":%q,"context":"acct_1","type":"customer.subscription.updated","data":{"object":{"id":%q,"object":"subscription"}}}`, id, subscription))
	}
	w.Drain()
	w.Expect("ann", "export", t1Leeway)
	equal(t, "the other account's event", w.Event("evt_theirs").Status, record.Ignored)
}

func TestAVersionThatStripeRefusesIsNamed(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	_, event := subscribe(w)
	w.Shop.Intercept(func(*http.Request) *stripefake.Fault { return stripefake.UnsupportedVersion() })
	w.Deliver(event)
	w.Drain()
	equal(t, "status", w.Event(event.ID).Status, record.Failed)
	contains(t, "the reason", w.Event(event.ID).Reason, "not supported on API version 2023-10-16")
}

func TestAFailureKeepsNoPersonalData(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	_, event := subscribe(w)
	w.Shop.Intercept(func(*http.Request) *stripefake.Fault {
		return &stripefake.Fault{Status: http.StatusBadRequest, Code: "email_invalid", Param: "ann@example.com", Message: "ann@example.com"}
	})
	w.Deliver(event)
	w.Drain()
	contains(t, "the reason", w.Event(event.ID).Reason, "(code email_invalid, request req_")
}
