// Package sandbox lets a developer play customers against a whole installation,
// with no Stripe account. Its verbs change the Stripe stand-in, whose signed
// webhooks go through the real receiver and processor; nothing here writes an
// entitlement. The stand-in and the installation share one clock.
//
// It serves paidup dev, and is never linked into a function.
package sandbox

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"sync"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/ops/secret"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/web/webhook"
)

// Options describes a sandbox.
type Options struct {
	// Options are the installation's. Without a Catalog it has the sample one. Its Stripe settings are replaced.
	local.Options
	// Now is the clock before any advance.
	Now func() time.Time
	// Empty leaves out the sample customers.
	Empty bool
	// NoWorkers leaves the queue, the chores and the notifications to functions run
	// elsewhere. A verb then returns once its events have been received.
	NoWorkers bool
}

// Sandbox is an installation and the stand-in that it reads. It is safe for concurrent use.
type Sandbox struct {
	*local.Instance
	// Shop is the stand-in. Its clock is everyone's.
	Shop *stripefake.Stripe

	noWorkers bool

	// mu lets one verb, page or round of background work run at a time.
	mu        sync.Mutex
	webhooks  WebhookMode
	shuffler  *rand.Rand
	customers map[string]string // by account
	// declared holds the prices that outlast a reset.
	declared []stripefake.Price
	// swept is when expired records were last dropped.
	swept time.Time
}

// New sets up a sandbox, with the stand-in and the emulated AWS on loopback
// until the context ends. Nothing happens by itself until Run.
func New(ctx context.Context, o Options) (*Sandbox, error) {
	stripe, err := local.Listen(ctx, local.AnyPort)
	if err != nil {
		return nil, fmt.Errorf("serve the stand-in: %w", err)
	}
	s := &Sandbox{Shop: stripefake.New(stripefake.Config{Now: o.Now, Billing: true, PagesURL: stripe.URL})}
	if o.Catalog == nil || !o.Empty {
		s.declared = sample.Prices()
	}
	if o.Catalog == nil {
		o.Catalog = new(sample.Catalog())
	}
	o.StripeKey, o.StripeURL, o.WebhookSecret, o.Ports = s.Shop.Key(), stripe.URL, sample.WebhookSecret, s.wire
	if s.Instance, err = local.New(ctx, o.Options); err != nil {
		return nil, err
	}
	s.Shop.SetEndpoint("http://127.0.0.1"+webhook.Path, sample.WebhookSecret)
	s.Shop.SetDeliveryClient(&http.Client{Transport: inProcess{s.Receiver}})
	go stripe.Serve(s.stripeRoutes()) //nolint:errcheck // If it stops, every call to Stripe says so.

	if err := s.start(ctx); err != nil {
		return nil, err
	}
	if !o.Empty {
		if err := s.addSamples(ctx); err != nil {
			return nil, fmt.Errorf("make the sample customers: %w", err)
		}
	}
	if s.noWorkers = o.NoWorkers; s.noWorkers {
		s.HandOver()
	}
	return s, nil
}

// wire keeps every call of this process inside it, and puts all of it on the stand-in's clock.
func (s *Sandbox) wire(p *app.Ports) {
	p.Now, p.StripeTransport, p.Secrets = s.Shop.Now, s.Shop, newSecrets(p.Secrets)
	p.BulkPerSecond, p.Wait = 0, func(ctx context.Context, _ time.Duration) error { return ctx.Err() }
}

// start makes an empty stand-in and an empty table ready for verbs.
func (s *Sandbox) start(ctx context.Context) error {
	s.webhooks, s.shuffler, s.customers, s.swept = Normal, rand.New(rand.NewPCG(1, 1)), map[string]string{}, s.Now()
	for _, p := range s.declared {
		s.Shop.AddPrice(p)
	}
	// The first round of chores starts the cursors, before there is any event to miss.
	return s.Reconciler.Chores(ctx)
}

// inProcess is a transport that calls a handler.
type inProcess struct{ http.Handler }

func (t inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	t.ServeHTTP(recorder, r)
	return recorder.Result(), nil
}

// secrets keeps each secret for a few real seconds. The installation's own caches
// count by the shared clock, and would ask the emulator again at every step of an advance.
type secrets struct {
	app.Secrets
	cached map[secret.Name]*secret.Cached
}

func newSecrets(source app.Secrets) secrets {
	s := secrets{source, map[secret.Name]*secret.Cached{}}
	for _, name := range []secret.Name{secret.StripeKey, secret.WebhookSecret, secret.NotifySecret} {
		s.cached[name] = &secret.Cached{Source: source, Name: name, Now: time.Now}
	}
	return s
}

func (s secrets) Get(ctx context.Context, name secret.Name) (string, error) {
	if cached := s.cached[name]; cached != nil {
		return cached.Refresh(ctx)
	}
	return s.Secrets.Get(ctx, name)
}
