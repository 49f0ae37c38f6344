// Package sandbox lets a developer play customers against a whole installation,
// with no Stripe account. Its verbs change the Stripe stand-in, whose signed
// webhooks go through the real receiver and processor; nothing here writes an
// entitlement. The stand-in and the installation share one clock.
//
// It serves paidup dev, and is never linked into a function.
package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/migrate/walk"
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
	// Seed holds products and prices to start with.
	Seed catalog.Seed
	// Data, if set, is the folder that keeps everything. One that has been used gets no samples, and keeps its catalogue unless there is a Catalog.
	Data string
	// Forward, unless it is zero, gets every event too.
	Forward Forward
}

// Sandbox is an installation and the stand-in that it reads. It is safe for concurrent use.
type Sandbox struct {
	*local.Instance
	// Shop is the stand-in. Its clock is everyone's.
	Shop *stripefake.Stripe
	// Resumed is set if it carries on from a data folder.
	Resumed bool

	noWorkers bool
	forwardTo Forward

	// mu lets one verb, page or round of background work run at a time. It is held while the app is called.
	mu sync.Mutex
	// swept is when expired records were last dropped.
	swept time.Time

	// state is held while events are applied or anything is saved, and never while the app is called,
	// so an app can call Stripe or paidup from its webhook. What follows changes only with both locks held, mu first.
	state    sync.Mutex
	memory   memory
	learned  bool // memory may have changed since it was saved
	shuffler *rand.Rand
	disk     *disk // nil without a data folder
}

// New sets up a sandbox, with the stand-in and the emulated AWS on loopback until the
// context ends. Nothing happens by itself until Run. One with a data folder must be closed.
func New(ctx context.Context, o Options) (_ *Sandbox, err error) {
	s := &Sandbox{forwardTo: o.Forward, shuffler: newShuffler(), learned: true}
	if o.Data != "" {
		if s.disk, err = openDisk(o.Data, &s.memory); err != nil {
			return nil, err
		}
	}
	if err := s.setUp(ctx, o); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func newShuffler() *rand.Rand { return rand.New(rand.NewPCG(1, 1)) }

func (s *Sandbox) setUp(ctx context.Context, o Options) error {
	// The address from before keeps the app's settings, and the links that it has stored, good.
	stripe, err := local.Listen(ctx, cmp.Or(s.memory.StripeAddress, local.AnyPort))
	if err != nil {
		if stripe, err = local.Listen(ctx, local.AnyPort); err != nil {
			return fmt.Errorf("serve the stand-in: %w", err)
		}
	}
	s.Resumed = s.memory.APIKey != ""
	s.Shop = stripefake.New(stripefake.Config{Now: o.Now, Billing: true, PagesURL: stripe.URL, ForwardVersion: o.Forward.Version})
	withShop := !s.Resumed && (o.Catalog == nil || !o.Empty && o.Seed == nil)
	if o.Catalog == nil && !s.Resumed {
		o.Catalog = new(sample.Catalog())
	}
	o.StripeKey, o.StripeURL, o.WebhookSecret, o.Ports = s.Shop.Key(), stripe.URL, sample.WebhookSecret, s.wire
	if s.disk != nil {
		o.Kept = &local.Kept{APIKey: s.memory.APIKey, NotifySecret: s.memory.NotifySecret, Restore: s.restore, Saving: s.flushing}
	}
	if s.Instance, err = local.New(ctx, o.Options); err != nil {
		return err
	}
	s.memory.APIKey, s.memory.NotifySecret, s.memory.StripeAddress = s.APIKey, s.NotifySecret, strings.TrimPrefix(stripe.URL, "http://")
	s.Shop.SetEndpoint("http://127.0.0.1"+webhook.Path, sample.WebhookSecret)
	s.Shop.SetDeliveryClient(&http.Client{Transport: inProcess{s.Receiver}})

	if err := s.declare(o.Seed); err != nil {
		return fmt.Errorf("use the seed file: %w", err)
	}
	if s.Resumed {
		err = s.Upgrade.Run(ctx, walk.Options{AtOnce: true})
	} else {
		err = s.furnish(ctx, withShop, !o.Empty)
	}
	if err != nil {
		return err
	}
	if s.noWorkers = o.NoWorkers; s.noWorkers {
		s.HandOver()
	}
	if s.swept = s.Now(); s.disk != nil {
		s.disk.ready = true
	}
	go stripe.Serve(s.stripeRoutes()) //nolint:errcheck // If it stops, every call to Stripe says so.
	return s.flush(ctx)
}

// furnish gives a new sandbox the sample shop's prices and customers, if it is to have them.
func (s *Sandbox) furnish(ctx context.Context, withShop, withCustomers bool) error {
	defer s.Shop.TakeForwarded() // What the sandbox starts with is not news to the app.
	if withShop {
		if err := s.declare(s.shopSeed()); err != nil {
			return fmt.Errorf("make the sample prices: %w", err)
		}
	}
	if err := s.start(ctx); err != nil || !withCustomers {
		return err
	}
	if err := s.addSamples(ctx); err != nil {
		return fmt.Errorf("make the sample customers: %w", err)
	}
	return nil
}

// wire keeps every call of this process inside it, and puts all of it on the stand-in's clock.
func (s *Sandbox) wire(p *app.Ports) {
	p.Now, p.StripeTransport, p.Secrets = s.Shop.Now, s.Shop, newSecrets(p.Secrets)
	p.BulkPerSecond, p.Wait = 0, func(ctx context.Context, _ time.Duration) error { return ctx.Err() }
}

// start makes an empty stand-in and an empty table ready for verbs.
func (s *Sandbox) start(ctx context.Context) error {
	s.memory.Webhooks, s.memory.Customers, s.shuffler, s.swept = Normal, map[string]string{}, newShuffler(), s.Now()
	s.stock(s.memory.Declared)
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
