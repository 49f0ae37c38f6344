package client_test

import (
	"bytes"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/paidup-dev/paidup/client"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/notify"
	"github.com/paidup-dev/paidup/internal/ops/secret"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

func verify(t *testing.T, secret string, header http.Header, body []byte) (*client.Notification, error) {
	t.Helper()
	verifier, err := client.NewVerifier(secret)
	if err != nil {
		return nil, err
	}
	r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", bytes.NewReader(body))
	r.Header = header
	return verifier.Verify(r)
}

func TestNotificationsAreTyped(t *testing.T) {
	w := apptest.New(t)
	w.Shop.AdvanceTo(time.Now()) // The verifier goes by the real clock.
	w.Must(w.Secrets.Put(t.Context(), secret.NotifySecret, notify.NewSecret()+","+w.NotifySecret))
	bought := w.Buy("ann", sample.Lifetime)
	refund, dispute := w.Shop.Refund(bought.Charge, 500), w.Shop.Dispute(bought.Charge)
	w.Flush()
	w.Chores()
	got := map[client.NotificationType]client.NotificationData{}
	for _, sent := range w.Out.Notifications() {
		n, err := verify(t, w.NotifySecret, sent.Header, sent.Body)
		w.Must(err)
		if n.ID != sent.ID || !n.Timestamp.Equal(w.Shop.Now()) {
			t.Errorf("got %+v", n)
		}
		if n.Data.Version <= 1 {
			got[n.Type] = n.Data
		}
	}
	order := bought.Session
	if diff := cmp.Diff(map[client.NotificationType]client.NotificationData{
		client.EntitlementsChanged: {Account: "ann", Version: 1, Cause: "event"},
		client.PaymentRefunded:     {Account: "ann", Purchase: order, Payment: order, Amount: 500, Currency: "usd", Refund: refund},
		client.DisputeOpened:       {Account: "ann", Purchase: order, Payment: order, Amount: 10000, Currency: "usd", Dispute: dispute, Status: "needs_response"},
	}, got); diff != "" {
		t.Error(diff)
	}
}

func TestALargeBodyIsRefused(t *testing.T) {
	if _, err := verify(t, notify.NewSecret(), http.Header{}, make([]byte, 1<<20)); err == nil || !strings.Contains(err.Error(), "too large") {
		t.Errorf("got %v", err)
	}
}

func TestOptionalNotificationsAreTyped(t *testing.T) {
	catalog := sample.Catalog()
	catalog.Notify = entitlement.OptionalTopics()
	w := apptest.New(t, func(o *local.Options) { o.Catalog = &catalog })
	w.Shop.AdvanceTo(time.Now())
	r := join(t, w, 0)
	order := w.Buy("ann", sample.Lifetime).Session
	trial := w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: "ann", TrialDays: 2}).Subscription
	w.Flush()
	w.Chores()
	w.Shop.CancelAtPeriodEnd(trial)
	w.Flush()
	r.giveTokens()
	must(r.client.Spend(t.Context(), client.SpendRequest{Account: "ann", Feature: "tokens", Amount: 100, IdempotencyKey: "job-1"}))
	w.Chores()

	got := map[client.NotificationType]client.NotificationData{}
	for _, sent := range w.Out.Notifications() {
		n := must(verify(t, w.NotifySecret, sent.Header, sent.Body))
		got[n.Type] = n.Data
	}
	delete(got, client.EntitlementsChanged)
	end := w.Shop.Now().Add(2 * apptest.Day)
	same(t, map[client.NotificationType]client.NotificationData{
		client.PaymentSucceeded:      {Account: "ann", Purchase: order, Payment: order, Amount: 10000, Currency: "usd"},
		client.TrialEnding:           {Account: "ann", Purchase: trial, EndsAt: end},
		client.SubscriptionCanceling: {Account: "ann", Purchase: trial, EndsAt: end},
		client.CreditsExhausted:      {Account: "ann", Feature: "tokens"},
	}, got)
}
