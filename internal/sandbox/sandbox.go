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
	"net/http/httputil"
	"net/url"
	"sync"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/aws/dynamo"
	"github.com/paidup-dev/paidup/internal/notify"
	"github.com/paidup-dev/paidup/internal/ops/secret"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/memtable"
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

	table *memtable.Table
	queue *memoryQueue
	// shared is the emulator's queue, on which other processes put their messages.
	shared    app.Queue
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
	s := &Sandbox{Shop: stripefake.New(stripefake.Config{Now: o.Now, Billing: true, PagesURL: stripe.URL}), noWorkers: o.NoWorkers}
	s.table, s.queue = memtable.New(s.Shop.Now, memtable.NoLag), &memoryQueue{now: s.Shop.Now}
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
	// The app checks a signature's age by its own clock.
	if sender, on := s.Outbox.Senders[record.ToApp].(*notify.App); on {
		sender.Now = time.Now
	}
	s.Shop.SetEndpoint("http://127.0.0.1"+webhook.Path, sample.WebhookSecret)
	s.Shop.SetDeliveryClient(&http.Client{Transport: inProcess{s.Receiver}})
	go stripe.Serve(s.stripeRoutes()) //nolint:errcheck // If it stops, every call to Stripe says so.
	if err := s.shareTable(ctx); err != nil {
		return nil, fmt.Errorf("serve the table: %w", err)
	}

	if err := s.start(ctx); err != nil || o.Empty {
		return s, err
	}
	if err := s.addSamples(ctx); err != nil {
		return nil, fmt.Errorf("make the sample customers: %w", err)
	}
	return s, nil
}

// wire keeps every call of this process inside it, and puts all of it on the stand-in's clock.
func (s *Sandbox) wire(p *app.Ports) {
	s.shared = p.Queue
	p.Store, p.Queue, p.Secrets = dynamo.New(s.table, "sandbox"), s.queue, newSecrets(p.Secrets)
	p.Now, p.StripeTransport = s.Shop.Now, s.Shop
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

// shareTable gives other processes one AWS endpoint: DynamoDB is the table in memory, and the rest is the emulator.
func (s *Sandbox) shareTable(ctx context.Context) error {
	emulator, err := url.Parse(s.Settings.AWSEndpoint)
	if err != nil {
		return err
	}
	server, err := local.Listen(ctx, local.AnyPort)
	if err != nil {
		return err
	}
	rest := httputil.NewSingleHostReverseProxy(emulator)
	//nolint:errcheck // If it stops, every command says so.
	go server.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if memtable.IsRequest(r) {
			s.table.ServeHTTP(w, r)
		} else {
			rest.ServeHTTP(w, r)
		}
	}))
	s.Settings.AWSEndpoint = server.URL
	return nil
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
