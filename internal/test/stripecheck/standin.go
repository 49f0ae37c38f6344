package main

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// standIn is the stand-in, with a person and a bank to do what they would at Stripe.
type standIn struct{ *stripefake.Stripe }

func newStandIn() (account, standIn) {
	began := time.Now()
	s := standIn{stripefake.New(stripefake.Config{Now: func() time.Time { return began }, Billing: true, TestClocks: true, DraftFor: time.Hour})}
	return account{url: "http://127.0.0.1", key: s.Key(), client: &http.Client{Transport: s}, person: s.person}, s
}

// RoundTrip has the card whose refunds fail be an ordinary one, and fails each refund.
func (s standIn) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.URL.Path = strings.Replace(r.URL.Path, refundFailCard, goodCard, 1)
	if id, ok := strings.CutPrefix(r.URL.Path, "/v1/refunds/"); ok {
		s.SetRefundStatus(id, "failed")
	}
	return s.Stripe.RoundTrip(r)
}

// person pays in a Checkout, or in the portal changes to the newest price.
func (s standIn) person(_ context.Context, t task) {
	if !strings.Contains(t.url, stripefake.PortalPath) {
		s.PayCheckout(t.id, stripefake.Succeeds)
		return
	}
	prices := slices.DeleteFunc(s.Prices(), func(p stripefake.Price) bool { return p.Archived })
	s.ChangeItems(s.CustomerState(s.PortalState(t.id).Customer).Subscriptions[0], stripefake.One(prices[len(prices)-1].ID))
}
