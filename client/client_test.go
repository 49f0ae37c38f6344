package client_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/paidup-dev/paidup/client"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

// rig joins a client to an installation's API handler.
type rig struct {
	*apptest.World
	t      *testing.T
	client *client.Client
	// server answers the client. answered, if set, runs while the reply is on its way.
	server   http.Handler
	answered func()
	requests atomic.Int64
}

func newRig(t *testing.T, ttl time.Duration) *rig { return join(t, apptest.New(t), ttl) }

func join(t *testing.T, w *apptest.World, ttl time.Duration) *rig {
	r := &rig{World: w, t: t}
	var err error
	r.client, err = client.New(client.Config{URL: "http://127.0.0.1/", APIKey: r.APIKey + "\n", CacheTTL: ttl, ReadTimeout: time.Minute, HTTPClient: &http.Client{Transport: r}, Clock: w.Shop})
	r.Must(err)
	r.server = r.API
	return r
}

func (r *rig) RoundTrip(req *http.Request) (*http.Response, error) {
	r.requests.Add(1)
	if r.server == nil {
		return nil, errors.New("connection refused")
	}
	w := httptest.NewRecorder()
	if r.server.ServeHTTP(w, req); r.answered != nil {
		r.answered()
	}
	return w.Result(), nil
}

func (r *rig) ask(account string) *client.Entitlements {
	r.t.Helper()
	e, err := r.client.Entitlements(r.t.Context(), account)
	r.Must(err)
	return e
}

func (r *rig) exports(account string, want bool) {
	r.t.Helper()
	if got := r.ask(account).Has("export"); got != want {
		r.t.Errorf("at %s, %s has export: %t; want %t", r.Shop.Now(), account, got, want)
	}
}

func (r *rig) refused(err error, status int, code string) {
	r.t.Helper()
	if e, ok := errors.AsType[*client.Error](err); !ok || e.Status != status || e.Code != code || e.Message == "" {
		r.t.Errorf("got %#v; want %d %q", err, status, code)
	}
}

func replying(status int, body string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status); fmt.Fprint(w, body) })
}

func TestEntitlements(t *testing.T) {
	const account = "team/a&b=c +日本%"
	r := newRig(t, 0)
	sub := r.Buy(account, sample.Pro).Subscription
	end := time.Date(2027, time.February, 4, 9, 0, 0, 0, time.UTC)
	want := &client.Entitlements{Account: account, Version: 1, ChangesAt: end, Notices: []client.Notice{}, Features: map[string]client.Feature{
		"export":   {Until: end, Sources: []string{sub}},
		"projects": {Limit: 50, ChangesAt: end, Sources: []string{sub, "free"}},
	}}
	// What one caller does to an answer must not reach the next.
	for range 3 {
		got := r.ask(account)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatal(diff)
		}
		got.Features["projects"].Sources[0] = "spoilt"
		delete(got.Features, "export")
	}
	if n := r.requests.Load(); n != 1 {
		t.Errorf("%d requests; want 1", n)
	}
}

func TestConcurrentUseOfASmallCache(t *testing.T) {
	r := newRig(t, 0)
	r.server = http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		fmt.Fprintf(w, `{"account":%q,"features":{%[1]q:{}}}`, req.FormValue("account"))
	})
	small := must(client.New(client.Config{URL: "http://127.0.0.1", APIKey: "k", CacheSize: 5, ReadTimeout: time.Minute, HTTPClient: &http.Client{Transport: r}}))
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for i := range 500 {
				account := strconv.Itoa(i % 8)
				if has, err := small.Has(t.Context(), account, account); !has {
					t.Errorf("%s lacks its own feature: %v", account, err)
				}
				small.Forget(strconv.Itoa(i % 7))
			}
		})
	}
	callers.Wait()
}

func TestACallerWhoGivesUpLeavesTheRequestToTheOthers(t *testing.T) {
	r := newRig(t, 0)
	r.Buy("ann", sample.Pro)
	impatient, giveUp := context.WithCancel(t.Context())
	left := make(chan struct{})
	r.answered = func() { giveUp(); <-left }
	if _, err := r.client.Has(impatient, "ann", "export"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	close(left)
	r.exports("ann", true)
	same(t, 1, r.requests.Load())
}

func TestSync(t *testing.T) {
	r := newRig(t, 0)
	checkOut := func(payment stripefake.Outcome) stripefake.Bought {
		return r.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Lifetime), ClientReferenceID: "ann", Payment: payment})
	}
	expect := func(session string, want client.SyncStatus, reason string) {
		t.Helper()
		got, err := r.client.Sync(t.Context(), client.SyncRequest{Account: "ann", CheckoutSession: session})
		if err != nil || got.Status != want || got.Reason != reason || got.Entitlements.Has("export") != (want == client.SyncActive) {
			t.Errorf("got %+v, %v; want %s", got, err, want)
		}
		r.exports("ann", want == client.SyncActive)
	}
	debit := checkOut(stripefake.Processing)
	expect(debit.Session, client.SyncPending, "payment_pending")
	if diff := cmp.Diff([]client.Notice{{Kind: client.NoticePaymentPending, Source: debit.Session}}, r.ask("ann").Notices); diff != "" {
		t.Error(diff)
	}
	r.Shop.SettleDebit(debit.PaymentIntent, false)
	expect(debit.Session, client.SyncFailed, "never_paid")
	paid := checkOut(stripefake.Succeeds)
	expect(paid.Session, client.SyncActive, "has_access")
	_, err := r.client.Sync(t.Context(), client.SyncRequest{Account: "bob", CheckoutSession: paid.Session})
	r.refused(err, http.StatusForbidden, "not_your_purchase")
}

func TestLinkMovesAccessAtOnce(t *testing.T) {
	r := newRig(t, 0)
	sub := r.Buy("ann", sample.Pro).Subscription
	r.exports("ann", true)
	r.exports("bob", false)
	if e, err := r.client.Link(t.Context(), client.LinkRequest{Account: "bob", StripeID: sub}); err != nil || !e.Has("export") {
		t.Errorf("got %+v, %v", e, err)
	}
	r.exports("ann", false)
	r.exports("bob", true)
	if _, err := r.client.Link(t.Context(), client.LinkRequest{Account: "b\xffb", StripeID: sub}); err == nil || !strings.Contains(err.Error(), "UTF-8") {
		t.Errorf("got %v", err)
	}
}

func TestGrantAndRevoke(t *testing.T) {
	r := newRig(t, 0)
	end := apptest.Start.Add(36 * time.Hour)
	for until, request := range map[time.Time]client.GrantRequest{
		end:                {For: 36 * time.Hour},
		end.Add(time.Hour): {Until: end.Add(time.Hour + time.Millisecond).In(time.FixedZone("", 8*3600))},
		{}:                 {Forever: true},
	} {
		r.exports("ann", false)
		request.Account, request.Plan, request.Reason, request.IdempotencyKey = "ann", "pro", "outage", until.String()
		grant, err := r.client.Grant(t.Context(), request)
		r.Must(err)
		want := &client.Grant{ID: grant.ID, Account: "ann", Plan: "pro", Reason: "outage", Quantity: 1, Created: apptest.Start, From: apptest.Start, Until: until}
		again, err := r.client.Grant(t.Context(), request)
		if diff := cmp.Diff(want, again); err != nil || diff != "" {
			t.Error(err, diff)
		}
		r.exports("ann", true)
		revoked, err := r.client.Revoke(t.Context(), client.RevokeRequest{GrantID: grant.ID, Reason: "over"})
		if err != nil || !revoked.Revoked.Equal(apptest.Start) {
			t.Errorf("got %+v, %v", revoked, err)
		}
		r.exports("ann", false)
	}
	_, err := r.client.Grant(t.Context(), client.GrantRequest{Account: "ann", Plan: "pro", Reason: "no end"})
	r.refused(err, http.StatusBadRequest, "invalid_request")
	_, err = r.client.Revoke(t.Context(), client.RevokeRequest{GrantID: "gr_a?b", Reason: "over"})
	r.refused(err, http.StatusNotFound, "not_found")
}

func TestAGatesOwnAnswers(t *testing.T) {
	r := newRig(t, -1)
	r.Buy("ann", sample.Pro)
	gate := client.Gate{
		Client: r.client, Account: func(req *http.Request) string { return req.FormValue("as") }, Denied: replying(http.StatusPaymentRequired, ""),
		Failed: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	for _, c := range []struct {
		account string
		server  http.Handler
		want    int
	}{
		{"ann", r.API, http.StatusNoContent},
		{"bob", r.API, http.StatusPaymentRequired},
		{"cy", nil, http.StatusBadGateway},
	} {
		w := httptest.NewRecorder()
		r.server = c.server
		gate.Require("export", replying(http.StatusNoContent, "")).ServeHTTP(w, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/?as="+c.account, nil))
		if w.Code != c.want {
			t.Errorf("%q got %d; want %d", c.account, w.Code, c.want)
		}
	}
}
