//go:build contract

package stripeapi_test

import (
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"os/exec"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/ops/metric"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/stripeapi"
)

// stripeMock is the release whose spec is for 2023-10-16.
const stripeMock = "github.com/stripe/stripe-mock@v0.183.0"

// exchange is a request that the client made, and the stand-in's reply.
type exchange struct {
	method, target string
	header         http.Header
	body, reply    []byte
}

// recorder stands between the client and the stand-in.
type recorder struct {
	shop      *stripefake.Stripe
	exchanges []exchange
	// callers holds the client's methods that were on the stack during a request.
	callers map[string]bool
}

func (rec *recorder) RoundTrip(r *http.Request) (*http.Response, error) {
	stack := make([]uintptr, 64)
	frames := runtime.CallersFrames(stack[:runtime.Callers(0, stack)])
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		if _, method, ok := strings.Cut(frame.Function, "stripeapi.(*Client)."); ok {
			rec.callers[method] = true
		}
	}
	e := exchange{method: r.Method, target: r.URL.RequestURI(), header: r.Header}
	if r.Body != nil {
		e.body = must(io.ReadAll(r.Body))
		r.Body = io.NopCloser(bytes.NewReader(e.body))
	}
	res := must(rec.shop.RoundTrip(r))
	e.reply = must(io.ReadAll(res.Body))
	res.Body, rec.exchanges = io.NopCloser(bytes.NewReader(e.reply)), append(rec.exchanges, e)
	return res, nil
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// exercise makes every kind of request, those for long embedded lists included.
func exercise(t *testing.T) []exchange {
	const key = entitlement.DefaultAccountKey
	shop, ctx := sample.Shop(time.Now), t.Context()
	rec := &recorder{shop: shop, callers: map[string]bool{}}
	c := stripeapi.New(stripeapi.Config{URL: "http://127.0.0.1", Transport: rec, Metrics: metric.Discard}).WithKey(shop.Key())

	var monthly, once []stripefake.Item
	for range 11 {
		monthly = append(monthly, stripefake.One(shop.AddPrice(stripefake.Price{Product: "prod_Pro", Amount: 100, Interval: stripefake.Month}))...)
		once = append(once, stripefake.One(shop.AddPrice(stripefake.Price{Product: "prod_Pass", Amount: 100}))...)
	}
	sub := shop.CheckOut(stripefake.Checkout{Items: monthly, Email: "ann@example.com", ClientReferenceID: "ann"})
	order := shop.CheckOut(stripefake.Checkout{Items: once, Email: "ann@example.com"})
	var refund string
	for range 11 {
		refund = shop.Refund(order.Charge, 1)
	}
	dispute := shop.Dispute(order.Charge)
	shop.AdvanceTo(shop.PeriodEnd(sub.Subscription))
	renewal := shop.Renew(sub.Subscription)
	shop.Finalize(renewal)
	shop.Decline(renewal)

	for _, q := range []billing.Query{
		{Purchase: order.Session},
		{Purchase: sub.Subscription, FindCheckout: true, AllInvoices: true},
		{Purchase: sub.Subscription, Checkout: sub.Session, Invoices: []string{sub.Invoice}},
		{Purchase: sub.Subscription, Renewing: true},
	} {
		must(c.Read(ctx, q))
	}
	for _, id := range []string{sub.Invoice, sub.Charge, order.PaymentIntent, refund, dispute} {
		must(c.Locate(ctx, billing.KindOf(id), id))
	}
	for _, id := range []string{sub.Invoice, sub.Session, order.PaymentIntent, order.Charge} {
		must(c.Payment(ctx, id))
	}
	must(c.Bill(ctx, renewal))
	must(c.PaymentURL(ctx, entitlement.Payment{ID: sub.Invoice, Charge: sub.Charge}))
	must(c.PaymentURL(ctx, entitlement.Payment{ID: renewal}))
	must(c.ByEmail(ctx, "ann@example.com"))
	must(c.Customer(ctx, sub.Customer, key))
	must(c.PurchasesOf(ctx, sub.Customer))
	must(c.FirstCheckout(ctx, sub.Customer, key))
	must(c.Checkouts(ctx, billing.Window{From: 1, Until: 4e9, After: order.Session}, key))
	must(c.Complete(ctx, must(c.Subscriptions(ctx, billing.Window{From: 1, Until: 4e9}, key)).Items[0].Facts))
	must(c.Reversals(ctx, billing.KindRefund, ""))
	must(c.Reversals(ctx, billing.KindDispute, ""))
	must(c.Events(ctx, ledger.EventTypes()[:billing.MaxEventTypes], 1, ""))
	events := shop.TakeEvents()
	must(c.Event(ctx, events[len(events)-1].ID))
	must(c.Charges(ctx, 1, ""))
	must(c.Products(ctx))
	must(c.Seed(ctx))
	must(c.Price(ctx, sample.Pro))
	must(c.SubscriptionOf(ctx, shop.SubscriptionState(sub.Subscription).ItemIDs[0]))
	must(c.InvoiceNumbered(ctx, "INV-000001"))
	next, _, err := c.NextInvoice(ctx, sub.Subscription)
	must(next, err)
	must(c.MissingPermissions(ctx))
	const url = "https://paidup.example/webhooks/stripe"
	id, _, err := c.CreateEndpoint(ctx, url, "paidup", ledger.EventTypes())
	must(id, err)
	must(c.EndpointsAt(ctx, url))
	must(id, c.UpdateEndpoint(ctx, id, ledger.EventTypes()))
	must(id, c.DeleteEndpoint(ctx, id))

	for method := range reflect.TypeOf(c).Methods() {
		calls := method.Type.NumIn() > 1 && method.Type.In(1) == reflect.TypeFor[context.Context]()
		if calls && !rec.callers[method.Name] {
			t.Errorf("Client.%s made no request in this test", method.Name)
		}
	}
	return rec.exchanges
}

// startStripeMock returns the address of a stripe-mock that refuses any other API version.
func startStripeMock(t *testing.T) string {
	free := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	address := free.Addr().String()
	must(address, free.Close())
	cmd := exec.CommandContext(t.Context(), "stripe-mock", "-http-addr", address, "-strict-version-check")
	must(cmd, cmd.Start())
	t.Cleanup(func() { _ = cmd.Wait() }) // It is killed when the test's context ends.
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", address); err == nil {
			return must("http://"+address, conn.Close())
		}
	}
	t.Fatal("stripe-mock did not start")
	return ""
}

func TestStripeMockAcceptsEveryRequest(t *testing.T) {
	mock := startStripeMock(t)
	send := func(e exchange) (int, []byte) {
		r := must(http.NewRequestWithContext(t.Context(), e.method, mock+e.target, bytes.NewReader(e.body)))
		r.Header = e.header
		res, err := http.DefaultClient.Do(r)
		if err != nil {
			t.Fatal(err)
		}
		defer res.Body.Close()
		return res.StatusCode, must(io.ReadAll(res.Body))
	}
	exchanges := exercise(t)
	for _, e := range slices.Concat(exchanges, everyShape(t, stripefake.APIVersion)) {
		// An event is no request, and the preview of an invoice is newer than this spec.
		if e.method == "" || e.target == "/v1/invoices/create_preview" {
			continue
		}
		if status, reply := send(e); status != http.StatusOK {
			t.Errorf("%s %s: %d %s", e.method, e.target, status, reply)
		}
	}
	if status, _ := send(exchange{method: http.MethodGet, target: "/v1/customers?shoe_size=9", header: exchanges[0].header}); status != http.StatusBadRequest {
		t.Errorf("an unknown parameter was answered %d, so acceptance shows nothing", status)
	}
}
