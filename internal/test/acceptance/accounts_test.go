package acceptance

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

func link(t *testing.T, w *apptest.World, stripeID, account string) {
	t.Helper()
	status, reply := w.Call(http.MethodPost, "/v1/links", w.APIKey, fmt.Sprintf(`{"account":%q,"stripe_id":%q}`, account, stripeID))
	if status != http.StatusOK {
		t.Fatalf("linking %s was answered with %d: %s", stripeID, status, reply)
	}
}

func TestCase26TheCheckoutComesLate(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	bought := w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: "ann"})
	events := w.Shop.TakeEvents()
	w.Shop.Intercept(func(r *http.Request) *stripefake.Fault {
		if r.URL.Path == "/v1/checkout/sessions" {
			return &stripefake.Fault{Status: http.StatusOK, Body: `{"object":"list","data":[]}`}
		}
		return nil
	})
	w.Deliver(stripefake.Without(events, "checkout.session.completed")...)
	w.Drain()
	w.Expect(bought.Customer, "export", t1Leeway)
	w.Expect("ann", "export", "none")
	equal(t, "findings", findings(t, w), []string{"unlinked_payer " + bought.Customer + " ×1"})

	w.Shop.Intercept(nil)
	w.Advance(10 * time.Minute)
	w.Deliver(only(events, "checkout.session.completed")...)
	w.Drain()
	w.Expect("ann", "export", t1Leeway)
	w.Expect(bought.Customer, "export", "none")
	equal(t, "findings", findings(t, w), nil)
}

func TestPrecedenceOfOwners(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	customer := w.Shop.AddCustomer(stripefake.Customer{})
	bought := w.Shop.CheckOut(stripefake.Checkout{Customer: customer, Items: stripefake.One(sample.Pro)})
	previous := "nobody"
	owned := func(account string) {
		t.Helper()
		w.Flush()
		w.Expect(account, "export", t1Leeway)
		w.Expect(previous, "export", "none")
		previous = account
	}
	owned(customer)
	w.Shop.CheckOut(stripefake.Checkout{Customer: customer, Setup: true, ClientReferenceID: "first checkout"})
	owned("first checkout")
	w.Shop.SetMetadata(customer, "account_id", "customer metadata")
	owned("customer metadata")
	link(t, w, customer, "customer link")
	owned("customer link")
	w.Shop.SetMetadata(bought.Subscription, "account_id", "metadata")
	owned("metadata")
	link(t, w, bought.Session, "purchase link")
	owned("purchase link")
	equal(t, "differences from Stripe", compare(t, w, dryRun).DifferenceCount, 0)
}

func TestAReferenceCannotTakeAnotherPurchase(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	customer := w.Buy("ann", sample.Basic).Customer
	w.Shop.Subscribe(stripefake.Subscription{Customer: customer, Items: stripefake.One(sample.Pro)})
	w.Flush()
	w.Advance(time.Hour)
	w.Shop.CheckOut(stripefake.Checkout{Customer: customer, Items: stripefake.One(sample.Seat), ClientReferenceID: "eve"})
	w.Flush()
	w.Expect("ann", "export", t1Leeway)
	w.Expect("eve", "export", "none")
	equal(t, "Eve's own seats", w.Access("eve").Features["seats"].Limit, 1)
}

func TestAGuestIsHeldUnderTheSession(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	session := w.Buy("", sample.Lifetime).Session
	w.Expect(session, "export", "never")
	w.Shop.ResetCalls()
	link(t, w, session, "团队/42 & co")
	equal(t, "Stripe calls", w.Shop.Calls(), 0)
	w.Expect("团队/42 & co", "export", "never")
	w.Expect(session, "export", "none")
}

func TestADeletedCustomerKeepsItsAccount(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	customer := w.Shop.AddCustomer(stripefake.Customer{Metadata: map[string]string{"account_id": "ann"}})
	w.Shop.CheckOut(stripefake.Checkout{Customer: customer, Items: stripefake.One(sample.Lifetime)})
	w.Flush()
	w.Shop.DeleteCustomer(customer)
	w.Flush()
	w.Expect("ann", "export", "never")
	equal(t, "differences from Stripe", compare(t, w, dryRun).DifferenceCount, 0)
}

func TestChangesDuringAFirstSyncAreNotMissed(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*apptest.World, string){
		"a link":         func(w *apptest.World, customer string) { link(t, w, customer, "ann") },
		"a new metadata": func(w *apptest.World, customer string) { w.Shop.SetMetadata(customer, "account_id", "ann"); w.Flush() },
	} {
		w := apptest.New(t)
		bought := w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro)})
		w.Lose()
		resume := stall(w, "/v1/subscriptions/", syncInBackground(t, w, bought.Subscription))
		change(w, bought.Customer)
		resume()
		equal(t, "access after "+name, w.Until("ann", "export"), t1Leeway)
	}
}

func TestAnInterruptedLinkIsFinished(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	customer := w.Buy("", sample.Pro).Customer
	commits := 0
	w.AWS.Break(func(operation string) apptest.Fault {
		if operation == "TransactWriteItems" {
			if commits++; commits > 1 {
				return apptest.Unreachable
			}
		}
		return apptest.NoFault
	})
	equal(t, "the link failed", w.Desk.Link(t.Context(), customer, "ann", apptest.Tester) != nil, true)
	w.AWS.Break(nil)
	w.Expect("ann", "export", "none")
	w.Chores()
	w.Expect("ann", "export", t1Leeway)
}

func TestTheSuccessPage(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	for name, tc := range map[string]struct {
		checkout stripefake.Checkout
		status   string
		export   bool
	}{
		"subscription": {stripefake.Checkout{Items: stripefake.One(sample.Pro)}, "active", true},
		"order":        {stripefake.Checkout{Items: stripefake.One(sample.Pass)}, "active", true},
		"debit":        {stripefake.Checkout{Items: stripefake.One(sample.Pass), Payment: stripefake.Processing}, "pending", false},
		"abandoned":    {stripefake.Checkout{Items: stripefake.One(sample.Pro), LeaveOpen: true}, "pending", false},
		"bounced":      {stripefake.Checkout{Items: stripefake.One(sample.Pass), Payment: stripefake.Processing}, "failed", false},
	} {
		tc.checkout.ClientReferenceID = name
		bought := w.Shop.CheckOut(tc.checkout)
		if name == "bounced" {
			w.Shop.SettleDebit(bought.PaymentIntent, false)
		}
		ask := func(account string) (int, string) {
			return w.Call(http.MethodPost, "/v1/sync", w.APIKey, fmt.Sprintf(`{"checkout_session":%q,"account":%q}`, bought.Session, account))
		}
		status, _ := ask("eve")
		equal(t, name+": status for another account", status, http.StatusForbidden)
		w.Expect("eve", "export", "none")

		_, body := ask(name)
		var reply struct {
			Status       string
			Entitlements struct{ Features map[string]json.RawMessage }
		}
		w.Must(json.Unmarshal([]byte(body), &reply))
		equal(t, name+": status", reply.Status, tc.status)
		equal(t, name+": has export", reply.Entitlements.Features["export"] != nil, tc.export)
	}
}
