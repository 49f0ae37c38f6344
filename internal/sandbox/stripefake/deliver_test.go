package stripefake_test

import (
	"crypto/hmac"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

func TestSign(t *testing.T) {
	digest := func(secret string) []byte {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write([]byte("1700000000.{}"))
		return mac.Sum(nil)
	}
	same(t, stripefake.Sign([]byte("{}"), time.Unix(1700000000, 0), "old", "new"),
		fmt.Sprintf("t=1700000000,v1=%x,v1=%x", digest("old"), digest("new")))
}

// receiver answers with status if a delivery is signed with secret at the present time.
func receiver(a account, secret string, status *atomic.Int32) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Header.Get("Stripe-Signature") != stripefake.Sign(body, a.Now(), secret) {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		w.WriteHeader(int(status.Load()))
	}))
	a.t.Cleanup(server.Close)
	return server.URL
}

func TestFailedDeliveriesAreSignedAnewAndRetried(t *testing.T) {
	a := newAccount(t)
	var status atomic.Int32
	status.Store(http.StatusServiceUnavailable)
	a.SetEndpoint(receiver(a, "whsec_1", &status), "whsec_1")
	a.order(stripefake.Succeeds)
	same(t, a.Deliver(t.Context(), a.TakeEvents()...)[0].Status, http.StatusServiceUnavailable)

	a.Advance(time.Hour)
	status.Store(http.StatusOK)
	same(t, a.RetryFailed(t.Context())[0].OK(), true)
	same(t, len(a.RetryFailed(t.Context())), 0)
}

func TestWebhookEndpoints(t *testing.T) {
	a := newAccount(t)
	var status atomic.Int32
	status.Store(http.StatusOK)
	const secret = "whsec_standin000001"
	form := url.Values{"url": {receiver(a, secret, &status)}, "enabled_events[0]": {"refund.failed"}, "metadata[stack]": {"a"}}
	same(t, a.call(http.MethodPost, "webhook_endpoints", form).status, http.StatusBadRequest)
	form.Set("enabled_events[0]", "checkout.session.completed")
	created := a.call(http.MethodPost, "webhook_endpoints", form)
	created.has("secret", secret, "status", "enabled")
	a.get("webhook_endpoints").has("data.#", 1, "data.0.secret", "absent", "data.0.metadata.stack", "a")

	a.Refund(a.order(stripefake.Succeeds).Charge, 0)
	events := a.TakeEvents()
	deliveries := a.Deliver(t.Context(), events...)
	same(t, deliveries[0].OK(), true)
	same(t, errors.Is(deliveries[1].Err, stripefake.ErrNotSent), true)

	path := "webhook_endpoints/" + created.at("id")
	a.call(http.MethodPost, path, url.Values{"disabled": {"true"}, "metadata[stack]": {""}}).has(
		"status", "disabled", "metadata.stack", "absent", "secret", "absent", "enabled_events.#", 1)
	same(t, errors.Is(a.Deliver(t.Context(), events[0])[0].Err, stripefake.ErrNotSent), true)
	a.call(http.MethodDelete, path, nil).has("deleted", true)
	a.refuses(path, http.StatusNotFound)
}

func TestThin(t *testing.T) {
	a := newAccount(t)
	b := a.order(stripefake.Succeeds)
	e := a.TakeEvents()[0]
	decode(t, e.Thin().Body).has("id", e.ID, "object", "v2.core.event", "type", "v1.checkout.session.completed",
		"created", "2027-01-31T12:00:00.000Z", "data", "absent", "related_object.id", b.Session,
		"related_object.type", "checkout.session", "related_object.url", "/v1/checkout/sessions/"+b.Session)
}

func TestRearrangingLeavesTheOriginal(t *testing.T) {
	events := []stripefake.Event{{Type: "a"}, {Type: "b"}, {Type: "c"}}
	same(t, typesOf(stripefake.Duplicated(events)), "[a a b b c c]")
	same(t, typesOf(stripefake.Reversed(events)), "[c b a]")
	same(t, typesOf(stripefake.Without(events, "a", "c")), "[b]")
	same(t, slices.Sorted(slices.Values(typesOf(stripefake.Shuffled(events, rand.New(rand.NewPCG(1, 2)))))), "[a b c]")
	same(t, typesOf(events), "[a b c]")
}
