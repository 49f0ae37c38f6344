package stripefake_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

func TestListsAreNewestFirstWhateverTheOrderOfLoading(t *testing.T) {
	a := newAccount(t)
	a.Mute(true)
	r := rand.New(rand.NewPCG(1, 2))
	var subs []stripefake.SubscriptionState
	for range 1500 {
		a.AdvanceTo(start.Add(-time.Duration(r.IntN(200)) * day))
		id := a.subscribe("basic").Subscription
		if r.IntN(3) == 0 {
			a.Cancel(id)
		}
		subs = append(subs, a.SubscriptionState(id))
	}
	slices.SortFunc(subs, func(x, y stripefake.SubscriptionState) int {
		return cmp.Or(y.Created.Compare(x.Created), cmp.Compare(y.ID, x.ID))
	})
	from, to := start.Add(-90*day), start.Add(-30*day)
	for filter, keep := range map[string]func(stripefake.SubscriptionState) bool{
		"status=all":      func(stripefake.SubscriptionState) bool { return true },
		"":                func(s stripefake.SubscriptionState) bool { return s.Status != "canceled" },
		"status=canceled": func(s stripefake.SubscriptionState) bool { return s.Status == "canceled" },
		fmt.Sprintf("status=all&created[gt]=%d&created[lte]=%d", from.Unix(), to.Unix()): func(s stripefake.SubscriptionState) bool {
			return s.Created.After(from) && !s.Created.After(to)
		},
	} {
		var want []string
		for _, s := range subs {
			if keep(s) {
				want = append(want, s.ID)
			}
		}
		if got := a.ids("subscriptions?limit=100&" + filter); !slices.Equal(got, want) {
			t.Errorf("%q lists %d subscriptions, want %d in order", filter, len(got), len(want))
		}
	}
	a.get("subscriptions").has("data.#", 10, "has_more", true)
	a.get("subscriptions?status=all&limit=2&ending_before="+subs[700].ID).has("data.0.id", subs[698].ID, "data.1.id", subs[699].ID)
}

func TestTestClockObjectsNeedAFilter(t *testing.T) {
	a := newAccount(t)
	b := a.Subscribe(stripefake.Subscription{Items: stripefake.One("basic"), TestClock: true})
	a.get("subscriptions?status=all").has("data.#", 0)
	a.get("invoices").has("data.#", 0)
	a.get("subscriptions?customer="+b.Customer).has("data.0.id", b.Subscription)
	a.get("invoices?status=paid&subscription="+b.Subscription).has("data.0.id", b.Invoice)
}

func TestEmbeddedListsPage(t *testing.T) {
	a := newAccount(t)
	var items []stripefake.Item
	for range 23 {
		items = append(items, stripefake.One(a.AddPrice(stripefake.Price{Amount: 100, Interval: stripefake.Month}))...)
	}
	b := a.CheckOut(stripefake.Checkout{Items: items})
	for range 23 {
		a.Refund(b.Charge, 1)
	}
	session := a.get("checkout/sessions/" + b.Session + "?expand[0]=line_items&expand[1]=subscription&expand[2]=invoice.charge.refunds")
	for _, field := range []string{"line_items", "subscription.items", "invoice.lines", "invoice.charge.refunds"} {
		session.has(field+".data.#", 10, field+".has_more", true)
		path := strings.TrimPrefix(session.at(field+".url"), "/v1/")
		if !strings.Contains(path, "?") {
			path += "?limit=7"
		}
		ids := a.ids(path)
		same(t, len(ids), 23)
		session.has(field+".data.9.id", ids[9])
	}
}

func TestBadRequests(t *testing.T) {
	a := newAccount(t)
	b := a.subscribe("pro")
	a.get("subscriptions/"+b.Subscription+"?expand[]=items.data.price.product").has("items.data.0.price.product.name", "Pro")
	for _, path := range []string{
		"subscriptions?expand[]=data.items.data.price.product",
		"subscriptions?expand[]=customer",
		"subscriptions/" + b.Subscription + "?expand[]=status",
		"subscriptions?limit=101",
		"subscriptions?status=lapsed",
		"subscriptions?starting_after=" + b.Invoice,
		"subscription_items",
		"checkout/sessions?client_reference_id=ada",
		"refunds?created[gte]=yesterday",
		"events?" + strings.Repeat("types[]=invoice.paid&", 21),
	} {
		a.refuses(path, http.StatusBadRequest).has("error.type", "invalid_request_error")
	}
	a.refuses("subscriptions/"+b.Invoice, http.StatusNotFound).has("error.code", "resource_missing")
	a.refuses("account", http.StatusNotFound)
}

func TestEventsAreKeptThirtyDays(t *testing.T) {
	a := newAccount(t)
	event := a.get("events").at("data.0.id")
	a.Advance(30 * day)
	a.get("events").has("data.0.id", event)
	a.get("events/"+event).has("object", "event")
	a.Advance(time.Second)
	a.get("events").has("data.#", 0)
	a.refuses("events/"+event, http.StatusNotFound)
}

func TestFaults(t *testing.T) {
	a := newAccount(t)
	sub := "subscriptions/" + a.subscribe("basic").Subscription

	a.Intercept(func(*http.Request) *stripefake.Fault { return &stripefake.Fault{Status: http.StatusTooManyRequests} })
	a.refuses(sub, http.StatusTooManyRequests).has("error.code", "rate_limit")
	a.Intercept(nil)

	a.Deny("invoices")
	if message := a.refuses(sub+"?expand[]=latest_invoice", http.StatusForbidden).at("error.message"); !strings.Contains(message, "rak_invoice_read") {
		t.Errorf("%q does not name the permission", message)
	}
	a.get(sub)
	a.Allow("invoices")
	a.get("invoices")

	a.AnswerAsOtherAccount(true)
	a.refuses(sub, http.StatusNotFound)
	a.get("subscriptions").has("data.#", 0)
	same(t, a.Calls(), 6)
	same(t, len(a.Requests()), 0)

	a.ResetCalls()
	a.Record(true)
	a.get("prices?active=true")
	same(t, a.Requests(), "[{GET /v1/prices map[active:[true]] map[]}]")
}

func TestAfterReadHoldsAStaleReply(t *testing.T) {
	a := newAccount(t)
	sub := a.subscribe("basic").Subscription
	a.AfterRead(func(*http.Request) {
		a.AfterRead(nil)
		a.SetMetadata(sub, "k", "v")
		a.Cancel(sub)
	})
	a.get("subscriptions/"+sub).has("status", "active", "metadata.k", "absent")
	a.get("subscriptions/"+sub).has("status", "canceled", "metadata.k", "v")
}

func TestOverASocket(t *testing.T) {
	a := newAccountWith(t, stripefake.Config{Live: true})
	server := httptest.NewServer(a)
	defer server.Close()
	status := func(key string) int {
		req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, server.URL+"/v1/prices", http.NoBody)
		if err != nil {
			t.Fatal(err)
		}
		req.Header.Set("Authorization", "Bearer "+key)
		resp, err := server.Client().Do(req)
		if err != nil {
			return 0
		}
		defer func() { _ = resp.Body.Close() }()
		return resp.StatusCode
	}
	same(t, status("sk_live_standin"), http.StatusOK)
	same(t, status("sk_test_standin"), http.StatusUnauthorized)
	a.Intercept(func(*http.Request) *stripefake.Fault { return &stripefake.Fault{Drop: true} })
	same(t, status(a.Key()), 0)
}

func TestConcurrentUse(t *testing.T) {
	a := newAccount(t)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			for range 10 {
				sub := a.subscribe("basic").Subscription
				a.SetMetadata(sub, "k", "v")
				a.Pay(a.Renew(sub))
				a.Advance(time.Minute)
				a.call(http.MethodGet, "subscriptions?expand[]=data.latest_invoice.charge", nil)
			}
		})
	}
	group.Wait()
	same(t, len(a.ids("invoices?status=paid&limit=100")), 160)
}

func TestSameCallsGiveSameBytes(t *testing.T) {
	run := func() string {
		a := newAccount(t)
		for range 5 {
			b := a.CheckOut(stripefake.Checkout{Items: stripefake.One("basic"), Metadata: map[string]string{"a": "1", "b": "2"}})
			a.Upgrade(b.Subscription, stripefake.One("pro"), stripefake.Declines)
			a.CancelAtPeriodEnd(b.Subscription)
		}
		a.Advance(29 * day)
		return a.get("events?limit=100").raw + a.get("invoices?limit=100").raw
	}
	if first, second := run(), run(); first != second {
		t.Error("two runs differ")
	}
}

func load(t testing.TB, subscriptions int) account {
	a := newAccount(t)
	a.Mute(true)
	for range subscriptions {
		a.subscribe("basic")
	}
	return a
}

func BenchmarkLoad100k(b *testing.B) {
	for b.Loop() {
		load(b, 100_000)
	}
}

func BenchmarkPage(b *testing.B) {
	for _, size := range []int{1_000, 100_000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			a := load(b, size)
			path := fmt.Sprintf("subscriptions?status=all&limit=100&starting_after=sub_%06d", size/2)
			for b.Loop() {
				a.get(path)
			}
		})
	}
}
