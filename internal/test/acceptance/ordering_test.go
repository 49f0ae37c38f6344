package acceptance

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/aws/lambdaio"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/inbox/processor"
	"github.com/paidup-dev/paidup/internal/ops/metric"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

func export(t *testing.T, w *apptest.World, account string) support.Export {
	t.Helper()
	x, err := w.Desk.Export(t.Context(), accountID(account))
	w.Must(err)
	return x
}

func TestCase11ConcurrentDuplicates(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: "ann"})
	var group sync.WaitGroup
	for _, event := range stripefake.Duplicated(w.Shop.TakeEvents()) {
		group.Go(func() {
			equal(t, "status", w.Post(event.Body), 200)
			// The queue would hold a group's messages apart. Guarantee 4 must not need it to.
			trigger, _, _ := ledger.Parse(event.Body, false)
			w.Processor.Process(t.Context(), []ledger.Message{{Trigger: trigger}})
		})
	}
	group.Wait()
	w.Chores()

	x := export(t, w, "ann")
	equal(t, "purchases", len(x.Purchases), 1)
	equal(t, "payments", len(x.Purchases[0].Payments), 1)
	equal(t, "history entries", len(x.History), 1)
	equal(t, "version", x.Entitlements.Version, 1)
	equal(t, "notifications", len(w.Out.Notifications()), 1)
}

func TestCase12EveryOrderInOneSecond(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	for i, order := range [][]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		account := fmt.Sprint("account", i)
		w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: account})
		events := only(w.Shop.TakeEvents(), "customer.subscription.created", "customer.subscription.updated", "invoice.paid")
		contains(t, "the first event", string(events[0].Body), `"incomplete"`)
		for _, n := range order {
			w.Deliver(events[n])
			w.Drain()
			w.Expect(account, "export", t1Leeway)
		}
	}
}

func TestCase13LateEventsDoNotWin(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	for price, undo := range map[string]func(stripefake.Bought){
		sample.Pro:       func(b stripefake.Bought) { w.Shop.Cancel(b.Subscription) },
		sample.ProYearly: func(b stripefake.Bought) { w.Shop.Refund(b.Charge, 0) },
		sample.Lifetime:  func(b stripefake.Bought) { w.Shop.Refund(b.Charge, 0) },
	} {
		bought := w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(price), ClientReferenceID: price})
		late := w.Shop.TakeEvents()
		undo(bought)
		w.Flush()
		w.Deliver(late...)
		w.Drain()
		w.Expect(price, "export", "none")
		equal(t, "version", w.Access(price).Version, 0)
	}
}

// stall holds the next read of a path after Stripe has answered it. It runs start
// until that happens, and returns a function that lets it go on and waits for it.
func stall(w *apptest.World, path string, start func()) (resume func()) {
	reached, release, done := make(chan struct{}), make(chan struct{}), make(chan struct{})
	var taken atomic.Bool
	w.Shop.AfterRead(func(r *http.Request) {
		if strings.HasPrefix(r.URL.Path, path) && !taken.Swap(true) {
			close(reached)
			<-release
		}
	})
	go func() {
		defer close(done)
		start()
	}()
	select {
	case <-reached:
	case <-done:
		panic("nothing read " + path)
	}
	return func() {
		close(release)
		<-done
	}
}

func syncInBackground(t *testing.T, w *apptest.World, purchase string) func() {
	return func() {
		if _, err := w.Syncer.Sync(t.Context(), engine.Request{Purchase: purchase}); err != nil {
			t.Error(err)
		}
	}
}

func TestCase14StalledWorkerLoses(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	bought, event := subscribe(w)
	w.Deliver(event)
	resume := stall(w, "/v1/", func() { equal(t, "worker A's error", w.Poller.Drain(t.Context()), nil) })

	w.Shop.Cancel(bought.Subscription)
	deleted := w.Shop.TakeEvents()[0]
	w.Deliver(deleted)
	trigger, _, _ := ledger.Parse(deleted.Body, false)
	response, err := lambdaio.SQS(w.Processor.Process)(t.Context(), sqsEvent(t, trigger))
	w.Must(err)
	equal(t, "worker B's failures", len(response.BatchItemFailures), 0)
	resume()

	w.Expect("ann", "export", "none")
	equal(t, "version", w.Access("ann").Version, 0)
	equal(t, "A's event", w.Event(event.ID).Status, record.Done)
}

func TestStalledWorkerLosesToAChangeAndItsUndoing(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	bought := w.Buy("ann", sample.Pro)
	w.Shop.CancelAtPeriodEnd(bought.Subscription)
	w.Lose()
	resume := stall(w, "/v1/subscriptions/", syncInBackground(t, w, bought.Subscription))
	w.Shop.Uncancel(bought.Subscription)
	w.Flush()
	resume()
	w.Expect("ann", "export", t1Leeway)
}

func TestCase15StripeOutage(t *testing.T) {
	t.Parallel()
	for name, fault := range map[string]stripefake.Fault{
		"429": {Status: 429}, "500": {Status: 500}, "a proxy's page": {Status: 502, Body: "<html>"}, "nothing": {Drop: true}, "401": {Status: 401},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := apptest.New(t)
			w.Shop.Cancel(w.Buy("ann", sample.Pro).Subscription)
			event := w.Shop.TakeEvents()[0]
			w.Shop.Intercept(func(*http.Request) *stripefake.Fault { return &fault })
			w.Deliver(event)
			w.Drain()
			w.Advance(5 * time.Second)
			equal(t, "attempts after 5 seconds", w.Event(event.ID).Attempts, 2)
			w.Advance(10 * time.Second)
			equal(t, "attempts after 15 seconds", w.Event(event.ID).Attempts, 3)
			for range 24 {
				w.Advance(150 * time.Second)
				w.Chores()
			}
			w.Expect("ann", "export", t1Leeway)
			equal(t, "status after an hour", w.Event(event.ID).Status, record.Pending)

			w.Shop.Intercept(nil)
			w.Advance(5 * time.Minute)
			w.Expect("ann", "export", "none")
			equal(t, "dead letters", w.DeadLetterCount(), 0)
			equal(t, "key refusals were measured", w.Out.Sum(metric.StripeRefused) > 0, fault.Status == 401)
		})
	}
}

func TestAnOutageOfManyHoursEndsInTheDLQ(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	_, event := subscribe(w)
	w.Shop.Intercept(func(*http.Request) *stripefake.Fault { return &stripefake.Fault{Status: 503} })
	w.Deliver(event)
	for range processor.MaxReceives {
		w.Advance(5 * time.Minute)
	}
	equal(t, "status", w.Event(event.ID).Status, record.Failed)
	equal(t, "dead letters", w.DeadLetterCount(), 1)

	w.Shop.Intercept(nil)
	w.Deliver(event)
	w.Drain()
	w.Expect("ann", "export", t1Leeway)
	equal(t, "attempts", w.Event(event.ID).Attempts, processor.MaxReceives+1)
}

func TestAPermanentlyFailingEventFailsAlone(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	bought, good := subscribe(w)
	w.Post([]byte(`{"id":"evt_bad","type":"invoice.paid","data":{"object":{"id":"in_gone","object":"invoice","subscription":"` + bought.Subscription + `"}}}`))
	w.Deliver(good)
	w.Drain()
	w.Expect("ann", "export", t1Leeway)
	w.Advance(2 * time.Second)
	w.Advance(8 * time.Second)
	bad := w.Event("evt_bad")
	equal(t, "status", bad.Status, record.Failed)
	contains(t, "reason", bad.Reason, "not found in Stripe: GET /v1/invoices/in_gone (code resource_missing, parameter id, request req_")
	equal(t, "dead letters", w.DeadLetterCount(), 1)
	equal(t, "unknown purchases measured", w.Out.Sum(metric.PurchasesUnknown), 1)
}

func TestAMessageOutlivesARestoredTable(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	_, event := subscribe(w)
	w.Deliver(event)
	w.Must(w.Store.Commit(t.Context(), record.Delete(record.NewEvent(event.ID))))
	w.Drain()
	w.Expect("ann", "export", t1Leeway)
	equal(t, "status", w.Event(event.ID).Status, record.Done)
}

func TestAnOtherPaymentCanBeIgnored(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	push(t, w, "policy: {other_payments: ignore}\n")
	bought := w.Buy("ann", sample.Pro)
	w.Shop.Refund(w.Shop.Charge(bought.Customer, 500), 0)
	events := w.Shop.TakeEvents()
	w.Deliver(events...)
	w.Drain()
	equal(t, "status", w.Event(only(events, "charge.refunded")[0].ID).Status, record.Ignored)
	w.Shop.Charge(bought.Customer, 700)
	compare(t, w, daily)
	equal(t, "Ann's purchases", len(export(t, w, "ann").Purchases), 1)
	w.Expect("ann", "export", t1Leeway)
}

func TestCase16AccessIsTheUnion(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	old := w.Shop.Subscribe(stripefake.Subscription{
		Customer: w.Shop.AddCustomer(stripefake.Customer{}), Items: stripefake.One(sample.Pro),
		Metadata: map[string]string{"account_id": "ann"}, Payment: stripefake.Declines,
	})
	w.Flush()
	w.Expect("ann", "export", "none")
	current := w.Buy("ann", sample.Pro)
	w.Shop.SetStatus(old.Subscription, "incomplete_expired")
	w.Flush()
	w.Expect("ann", "export", t1Leeway)

	order := w.Buy("ann", sample.Lifetime)
	equal(t, "sources", w.Access("ann").Features["projects"].Sources, []string{current.Subscription, order.Session, "free"})
	w.Shop.Cancel(current.Subscription)
	w.Flush()
	w.Expect("ann", "export", "never")
	equal(t, "projects", w.Access("ann").Features["projects"].Limit, 20)
}

func TestCase17ThePlanIsOnASecondPage(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	for plan, interval := range map[string]stripefake.Interval{sample.Pro: stripefake.Month, sample.Lifetime: ""} {
		var items []stripefake.Item
		for i := range 19 {
			price := w.Shop.AddPrice(stripefake.Price{ID: fmt.Sprint("price_extra", interval, i), Product: "prod_Extra", Amount: 100, Interval: interval})
			items = append(items, stripefake.One(price)...)
		}
		w.Shop.CheckOut(stripefake.Checkout{Items: append(items, stripefake.One(plan)...), ClientReferenceID: plan})
	}
	w.Flush()
	w.Expect(sample.Pro, "export", t1Leeway)
	w.Expect(sample.Lifetime, "export", "never")
}

func TestCallsOnTheHotPaths(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	bought := w.Buy("ann", sample.Pro)
	w.Access("ann")
	stripeCalls := func(do func()) int {
		w.Shop.ResetCalls()
		do()
		return w.Shop.Calls()
	}

	w.AWS.Take()
	equal(t, "Stripe calls for an access check", stripeCalls(func() { w.Access("ann") }), 0)
	equal(t, "AWS calls for an access check", w.AWS.Take(), []string{"GetItem"})

	w.Shop.AdvanceTo(w.Shop.PeriodEnd(bought.Subscription))
	invoice := w.Shop.Renew(bought.Subscription)
	equal(t, "Stripe calls for a renewal's draft", stripeCalls(w.Flush), 1)
	w.Shop.Pay(invoice)
	events := stripefake.Without(w.Shop.TakeEvents(), "payment_intent.succeeded", "invoice.finalized") // They are not even queued.
	for _, event := range events {
		w.AWS.Take()
		equal(t, "Stripe calls at receipt", stripeCalls(func() { w.Deliver(event) }), 0)
		equal(t, "AWS calls at receipt", w.AWS.Take(), []string{"UpdateItem", "SendMessage"})
		equal(t, "Stripe calls for "+event.Type, stripeCalls(w.Drain), 1)
	}
	equal(t, "Stripe calls for finished duplicates", stripeCalls(func() { w.Deliver(events...); w.Drain() }), 0)

	equal(t, "Stripe calls for ten events that arrive during one read", stripeCalls(func() {
		w.Shop.SetMetadata(bought.Subscription, "n", "first")
		w.Deliver(w.Shop.TakeEvents()...)
		resume := stall(w, "/v1/subscriptions/", func() { equal(t, "the worker's error", w.Poller.Drain(t.Context()), nil) })
		for n := range 9 {
			w.Shop.SetMetadata(bought.Subscription, "n", fmt.Sprint(n))
		}
		w.Deliver(w.Shop.TakeEvents()...)
		w.Post([]byte(`{"id":"evt_cs","type":"checkout.session.completed","data":{"object":{"id":"` + bought.Session + `","object":"checkout.session","subscription":"` + bought.Subscription + `"}}}`))
		resume()
	}), 2)
	pending, err := w.Ledger.List(t.Context(), ledger.Filter{Status: record.Pending})
	w.Must(err)
	equal(t, "events left pending", len(pending), 0)
	equal(t, "the Checkout's event", w.Event("evt_cs").Status, record.Done)
}

func TestAnIgnoredCheckoutCanBeReplayed(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	session := w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Lifetime), ClientReferenceID: "ann", LeaveOpen: true}).Session
	w.Post([]byte(`{"id":"evt_1","type":"checkout.session.completed","data":{"object":{"id":"` + session + `","object":"checkout.session"}}}`))
	w.Drain()
	equal(t, "status while the session is open", w.Event("evt_1").Status, record.Ignored)
	w.Shop.CompleteCheckout(session)
	w.Must(w.Ledger.Replay(t.Context(), "evt_1", apptest.Tester))
	w.Drain()
	w.Expect("ann", "export", "never")
}
