package client_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/paidup-dev/paidup/client"
	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// shop is the installation that the examples talk to. The account ann has the pro plan.
type shop struct {
	*local.Instance
	URL    string
	Close  func()
	stripe *stripefake.Stripe
	// app receives the notifications.
	app http.Handler
}

func openShop() *shop {
	s := &shop{stripe: sample.Shop(time.Now)}
	s.Instance = must(local.New(context.Background(), local.Options{
		StripeKey: s.stripe.Key(), StripeURL: "http://127.0.0.1", NotifyURL: "http://127.0.0.1/", Catalog: new(sample.Catalog()),
		Ports: func(p *app.Ports) { p.StripeTransport, p.NotifyTransport = s.stripe, s },
	}))
	server := httptest.NewServer(s.API)
	s.URL, s.Close = server.URL, server.Close
	must(s.client().Sync(context.Background(), client.SyncRequest{Account: "ann", CheckoutSession: s.checkOut("ann")}))
	return s
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s *shop) client() *client.Client {
	return must(client.New(client.Config{URL: s.URL, APIKey: s.APIKey}))
}

// checkOut pays for the pro plan. No webhook follows.
func (s *shop) checkOut(account string) (session string) {
	return s.stripe.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: account}).Session
}

// notify delivers what is waiting to a handler.
func (s *shop) notify(app http.HandlerFunc) {
	s.app = app
	s.NotifyQueued(context.Background())
}

func (s *shop) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	s.app.ServeHTTP(w, r)
	return w.Result(), nil
}

// signedIn stands for the app's own sessions.
func signedIn(r *http.Request) string { return r.Header.Get("X-Account") }

// visit returns the status that an account gets from a handler.
func visit(h http.Handler, account string) int {
	w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(context.Background(), http.MethodGet, "/", nil)
	r.Header.Set("X-Account", account)
	h.ServeHTTP(w, r)
	return w.Code
}
