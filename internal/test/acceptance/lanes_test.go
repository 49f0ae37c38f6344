package acceptance

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

func checkOutPro(w *apptest.World, account string) stripefake.Bought {
	return w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: account})
}

func countPending(t *testing.T, w *apptest.World) int {
	t.Helper()
	events, err := w.Ledger.List(t.Context(), ledger.Filter{Status: record.Pending})
	w.Must(err)
	return len(events)
}

func TestASignUpIsOneCallWhicheverEventComesFirst(t *testing.T) {
	t.Parallel()
	w, random := apptest.New(t), rand.New(rand.NewPCG(1, 1))
	for n := range 12 {
		account := fmt.Sprint("account", n)
		checkOutPro(w, account)
		w.Shop.ResetCalls()
		for _, event := range stripefake.Shuffled(w.Shop.TakeEvents(), random) {
			w.Deliver(event)
			w.Drain()
		}
		w.Expect(account, "export", t1Leeway)
		equal(t, "Stripe calls", w.Shop.Calls(), 1)
	}
	equal(t, "events pending", countPending(t, w), 0)
}

func TestANewDefaultPaymentMethodCostsASignUpNoCall(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, apptest.WithLanes)
	bought := checkOutPro(w, "ann")
	w.Shop.SaveCard(bought.Customer)
	w.Shop.SaveCard(bought.Subscription)
	w.Flush()
	w.Expect("ann", "export", t1Leeway)
	w.DrainRoutine()
	equal(t, "Stripe calls", w.Shop.Calls(), 1)
	equal(t, "events pending", countPending(t, w), 0)
}

func TestMetadataSetDuringASignUpsReadDoesNotRepeatIt(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		key, owner string
		thin       bool
		calls      int
	}{{"crm_id", "ann", false, 1}, {"account_id", "bob", false, 1}, {"account_id", "bob", true, 2}} {
		w := apptest.New(t)
		customer := w.Shop.AddCustomer(stripefake.Customer{})
		rankNames(t, w, entitlement.InCustomer, entitlement.InReference)
		w.Shop.CheckOut(stripefake.Checkout{Customer: customer, Items: stripefake.One(sample.Pro), ClientReferenceID: "ann"})
		w.Deliver(w.Shop.TakeEvents()...)
		var changed atomic.Bool
		w.Shop.Intercept(func(*http.Request) *stripefake.Fault {
			if !changed.Swap(true) {
				w.Shop.SetMetadata(customer, c.key, "bob")
				event := w.Shop.TakeEvents()[0]
				if c.thin {
					event = event.Thin()
				}
				w.Deliver(event)
				w.Drain()
			}
			return nil
		})
		w.Shop.ResetCalls()
		w.Drain()
		w.Expect(c.owner, "export", t1Leeway)
		equal(t, "Stripe calls, with a change to "+c.key, w.Shop.Calls(), c.calls)
		equal(t, "events pending", countPending(t, w), 0)
	}
}

func TestACustomersMetadataIsPassedOverOnlyIfTheAccountsKeyIsUnchanged(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		previous, now string
		unchanged     bool
	}{
		{`{"metadata":{"crm":null}}`, `{"crm":"1","account_id":"ann"}`, true},
		{`{"metadata":{"crm":"1"},"name":null}`, `{"crm":"2"}`, true},
		{`{"metadata":{"account_id":null,"crm":null}}`, `{"crm":"1","account_id":"ann"}`, false},
		{`{"metadata":{"account_id":"ann"}}`, `{}`, false},
		{`{"metadata":{"crm":"1"}}`, `{"crm":"1","account_id":"ann"}`, false},
		{`{"metadata":{}}`, `{"account_id":"ann"}`, false},
		{`{"metadata":{}}`, `{}`, false},
		{`{"metadata":7}`, `{"crm":"1"}`, false},
		{`{"metadata":{"crm":null},"default_source":null}`, `{"crm":"1"}`, false},
		{`{}`, `{"crm":"1"}`, false},
	} {
		const body = `{"id":"evt_1","type":"customer.updated","data":{"object":{"id":"cus_1","object":"customer","metadata":%s},"previous_attributes":%s}}`
		trigger, _, err := ledger.Parse(fmt.Appendf(nil, body, c.now, c.previous), false)
		equal(t, "passed over, from "+c.previous+" to "+c.now, err == nil && trigger.Hints.OnlyKeys.Lacks("account_id"), c.unchanged)
	}
}

func TestAThinUpdateThatComesFirstGivesAccessInOneCall(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	checkOutPro(w, "ann")
	w.Shop.ResetCalls()
	w.Deliver(only(w.Shop.TakeEvents(), "customer.subscription.updated")[0].Thin())
	w.Drain()
	w.Expect("ann", "export", t1Leeway)
	equal(t, "Stripe calls", w.Shop.Calls(), 1)
}

func subscribeNamed(w *apptest.World, account string) stripefake.Bought {
	bought := w.Shop.Subscribe(stripefake.Subscription{Items: stripefake.One(sample.Pro), Metadata: map[string]string{"account_id": account}})
	w.Flush()
	w.Expect(account, "export", t1Leeway)
	return bought
}

func TestASignUpNamedInItsOwnMetadataIsOneCall(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	subscribeNamed(w, "ann")
	w.Shop.ResetCalls()
	bob := subscribeNamed(w, "bob")
	equal(t, "Stripe calls", w.Shop.Calls(), 1)
	w.Shop.Cancel(bob.Subscription)
	w.Flush()
	equal(t, "Stripe calls, with a later event's", w.Shop.Calls(), 2)

	// A Checkout that names the account is still looked for, though its own event is lost.
	checkOutPro(w, "cy")
	w.Deliver(only(w.Shop.TakeEvents(), "invoice.paid")...)
	w.Drain()
	w.Expect("cy", "export", t1Leeway)
}

func TestACheckoutThatWasNotLookedForIsStoredByItsEventOrTheComparison(t *testing.T) {
	t.Parallel()
	for _, lost := range []bool{false, true} {
		w := apptest.New(t)
		subscribeNamed(w, "ann")
		bought := w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: "cy"})
		w.Shop.SetMetadata(bought.Subscription, "account_id", "bob")
		events := w.Shop.TakeEvents()
		w.Deliver(only(events, "customer.subscription.created")...)
		w.Drain()
		w.Expect("bob", "export", t1Leeway)
		if lost {
			_, err := w.Reconciler.Compare(t.Context(), reconcile.Options{Kind: record.Reconcile})
			w.Must(err)
		} else {
			w.Deliver(events...)
			w.Drain()
		}
		rankNames(t, w, entitlement.InReference, entitlement.InMetadata)
		w.Expect("cy", "export", t1Leeway)
	}
}

func TestACheckoutIsAlwaysLookedForWhereItOutranksMetadata(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	rankNames(t, w, entitlement.InReference, entitlement.InMetadata)
	subscribeNamed(w, "ann")
	w.Shop.SetMetadata(checkOutPro(w, "cy").Subscription, "account_id", "bob")
	w.Deliver(only(w.Shop.TakeEvents(), "customer.subscription.created")...)
	w.Drain()
	w.Expect("cy", "export", t1Leeway)
}

func rankNames(t *testing.T, w *apptest.World, ways ...entitlement.Naming) {
	t.Helper()
	catalog := sample.Catalog()
	catalog.AccountFrom = ways
	_, err := w.Rollout.Push(t.Context(), catalog, rollout.Options{By: apptest.Tester, Force: true})
	w.Must(err)
}

// expectTwoCallsAtOnce holds the next call to Stripe until another comes.
func expectTwoCallsAtOnce(t *testing.T, w *apptest.World) {
	w.Shop.ResetCalls()
	var arrived atomic.Int64
	both := make(chan struct{})
	w.Shop.Intercept(func(r *http.Request) *stripefake.Fault {
		if arrived.Add(1) == 2 {
			close(both)
		}
		select {
		case <-both:
		case <-time.After(time.Minute):
			t.Errorf("%s was called alone", r.URL.Path)
		}
		return nil
	})
}

func TestAnInstancesFirstSignUpWithoutCheckoutWaitsForOneReply(t *testing.T) {
	t.Parallel()
	for _, first := range []string{"customer.subscription.created", "invoice.paid"} {
		w := apptest.New(t)
		w.Shop.Subscribe(stripefake.Subscription{Items: stripefake.One(sample.Pro), Metadata: map[string]string{"account_id": "ann"}})
		expectTwoCallsAtOnce(t, w)
		w.Deliver(only(w.Shop.TakeEvents(), first)...)
		w.Drain()
		w.Expect("ann", "export", t1Leeway)
		equal(t, "Stripe calls", w.Shop.Calls(), 2)
	}
}

func TestOtherSignUpsWithoutCheckoutMakeTheirTwoCallsSideBySide(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	subscribe := func(account string) {
		customer := w.Shop.AddCustomer(stripefake.Customer{Metadata: map[string]string{"account_id": account}})
		w.Shop.Subscribe(stripefake.Subscription{Customer: customer, Items: stripefake.One(sample.Pro)})
		w.Flush()
		w.Expect(account, "export", t1Leeway)
	}
	subscribe("ann")
	expectTwoCallsAtOnce(t, w)
	subscribe("bob")
	equal(t, "Stripe calls", w.Shop.Calls(), 2)

	w.Buy("cy", sample.Pro)
	w.Expect("cy", "export", t1Leeway)
	w.Shop.ResetCalls()
	w.Buy("dan", sample.Pro)
	equal(t, "Stripe calls once buyers use Checkout again", w.Shop.Calls(), 1)
}

func TestASignUpsFirstReadHasARefundThatFailed(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	bought := checkOutPro(w, "ann")
	created := only(w.Shop.TakeEvents(), "customer.subscription.created")
	w.Shop.SetRefundStatus(w.Shop.Refund(bought.Charge, 0), "failed")
	w.Deliver(created...)
	w.Drain()
	equal(t, "refunds", len(export(t, w, "ann").Purchases[0].Payments[0].Refunds), 1)
}

func TestAReplayReadsStripeThoughItsEventWasAnswered(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	bought := checkOutPro(w, "ann")
	events := w.Shop.TakeEvents()
	w.Deliver(events...)
	w.Drain()
	w.Shop.Cancel(bought.Subscription)
	w.Lose()
	w.Must(w.Ledger.Replay(t.Context(), only(events, "invoice.paid")[0].ID, apptest.Tester))
	w.Drain()
	w.Expect("ann", "export", "none")
}

func TestARenewalTakesTheRoutineLaneAndTwoCalls(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, apptest.WithLanes)
	bought := w.Buy("ann", sample.Pro)
	w.Expect("ann", "export", t1Leeway)
	w.DrainRoutine()
	w.Shop.ResetCalls()

	invoice := renew(w, bought.Subscription)
	equal(t, "calls by the prompt lane", w.Shop.Calls(), 0)
	w.DrainRoutine()
	w.Advance(time.Hour)
	w.Shop.Pay(invoice)
	for _, event := range w.Shop.TakeEvents() {
		w.Deliver(event)
		w.Drain()
		equal(t, "events left for the routine lane", countPending(t, w) == 1, event.Type == "invoice.paid")
		w.DrainRoutine()
	}
	equal(t, "calls in all", w.Shop.Calls(), 2)
	w.Expect("ann", "export", "2027-03-04 09:00")
}

func TestALatePaymentTakesThePromptLane(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, apptest.WithLanes)
	invoice := renew(w, w.Buy("ann", sample.Pro).Subscription)
	w.Shop.Decline(invoice)
	w.Flush()
	w.Advance(10 * apptest.Day)
	w.Expect("ann", "export", "none")
	w.Shop.Pay(invoice)
	w.Deliver(only(w.Shop.TakeEvents(), "invoice.paid")...)
	w.Drain()
	w.Expect("ann", "export", "2027-03-04 09:00")
}

func TestACustomersChangeIsIgnoredUnlessItMayBearOnAccess(t *testing.T) {
	t.Parallel()
	for previous, ignored := range map[string]bool{
		`{"next_invoice_sequence":1}`: true, `{"balance":0,"currency":null}`: true,
		`{"name":null,"address":null,"tax":{},"email":"a@example.com"}`: true, `{"a_field_of_next_year":1}`: true, `{"name":null,"default_source":null}`: false,
		`{"next_invoice_sequence":1,"metadata":{}}`: false, `{"invoice_settings":{}}`: false, `{}`: false, `null`: false, `7`: false,
	} {
		_, why, err := ledger.Parse([]byte(`{"id":"evt_1","type":"customer.updated","data":{"object":{"id":"cus_1","object":"customer"},"previous_attributes":`+previous+`}}`), false)
		equal(t, "ignored, after "+previous, err == nil && why != "", ignored)
	}
}

func TestACancellationDoesNotShareAnOldInvoicesFailure(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	bought := checkOutPro(w, "ann")
	events := w.Shop.TakeEvents()
	old := only(events, "invoice.paid")[0]
	w.Deliver(stripefake.Without(events, old.Type)...)
	w.Drain()
	w.Shop.Pay(renew(w, bought.Subscription))
	w.Flush()
	w.Shop.Intercept(func(r *http.Request) *stripefake.Fault {
		if r.URL.Path == "/v1/invoices/"+bought.Invoice {
			return &stripefake.Fault{Status: http.StatusInternalServerError}
		}
		return nil
	})
	w.Deliver(old)
	w.Drain()
	w.Shop.Cancel(bought.Subscription)
	w.Flush()
	w.Advance(2 * time.Second)
	w.Expect("ann", "export", "none")
	equal(t, "the old invoice's event", w.Event(old.ID).Status, record.Pending)
	equal(t, "events pending", countPending(t, w), 1)

	w.Shop.Intercept(nil)
	w.Advance(time.Minute)
	equal(t, "the old invoice's event, once it can be read", w.Event(old.ID).Status, record.Done)
}

func TestAFailingEventLeavesThePromptLane(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, apptest.WithLanes)
	w.Shop.Intercept(func(*http.Request) *stripefake.Fault {
		return &stripefake.Fault{Status: http.StatusInternalServerError}
	})
	w.Buy("ann", sample.Lifetime)
	w.Advance(2 * time.Second)
	w.Advance(8 * time.Second)
	depth, err := w.Queue.Depth(t.Context())
	w.Must(err)
	equal(t, "messages in the prompt lane", depth, 0)
	w.Shop.Intercept(nil)
	w.DrainRoutine()
	w.Expect("ann", "export", "never")
}

func TestPurchasesThatHangHoldUpNoOthers(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, apptest.WithLanes)
	hangs := map[string]bool{}
	for n := range 20 {
		hangs[w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Lifetime), ClientReferenceID: fmt.Sprint(n)}).Session] = n < 3
	}
	w.Shop.Intercept(func(r *http.Request) *stripefake.Fault {
		if hangs[strings.TrimPrefix(r.URL.Path, "/v1/checkout/sessions/")] {
			<-r.Context().Done()
		}
		return nil
	})
	w.Flush()
	depth, err := w.Queue.Depth(t.Context())
	w.Must(err)
	equal(t, "messages in the prompt lane", depth, 0)
	for n := range 3 {
		w.Expect(fmt.Sprint(n), "export", "none")
	}
	w.Shop.Intercept(nil)
	w.DrainRoutine()
	for n := range 20 {
		w.Expect(fmt.Sprint(n), "export", "never")
	}
}

func TestEachRateLimitedReadHoldsItsProcessorForASecond(t *testing.T) {
	t.Parallel()
	for code, want := range map[string]time.Duration{"rate_limit": 20 * time.Second, "lock_timeout": 0} {
		w := apptest.New(t)
		var held time.Duration
		w.Processor.Prompt.Wait = func(_ context.Context, d time.Duration) error {
			held += d
			return nil
		}
		for n := range 20 {
			w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Lifetime), ClientReferenceID: fmt.Sprint(n)})
		}
		w.Shop.Intercept(func(*http.Request) *stripefake.Fault {
			return &stripefake.Fault{Status: http.StatusTooManyRequests, Code: code}
		})
		w.Flush()
		equal(t, "calls", w.Shop.Calls(), 20)
		equal(t, "the time held for "+code, held, want)
	}
}

func TestSuccessPagesAtOnceReadStripeOnceEach(t *testing.T) {
	t.Parallel()
	const calls = 50
	for _, price := range []string{sample.Pro, sample.Lifetime} {
		w := apptest.New(t)
		session := w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(price), ClientReferenceID: "ann"}).Session
		for range 2 { // The second time, the purchase is stored.
			w.Shop.ResetCalls()
			allRead := make(chan struct{})
			release := sync.OnceFunc(func() { close(allRead) })
			w.Shop.AfterRead(func(*http.Request) {
				if w.Shop.Calls() >= calls {
					release()
				}
				<-allRead
			})
			var pages sync.WaitGroup
			for range calls {
				pages.Go(func() {
					status, reply := w.Call(http.MethodPost, "/v1/sync", w.APIKey, `{"account":"ann","checkout_session":"`+session+`"}`)
					equal(t, "the status", status, http.StatusOK)
					contains(t, "the reply", reply, `"active"`)
					contains(t, "the reply", reply, `"export"`)
				})
			}
			pages.Wait()
			equal(t, "Stripe calls", w.Shop.Calls(), calls)
		}
	}
}
