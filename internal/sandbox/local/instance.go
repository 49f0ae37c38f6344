package local

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/aws/dynamo"
	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/notify"
	"github.com/paidup-dev/paidup/internal/ops/metric"
	"github.com/paidup-dev/paidup/internal/ops/secret"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/memtable"
	"github.com/paidup-dev/paidup/internal/stripeapi"
	"github.com/paidup-dev/paidup/internal/web/apikey"
	"github.com/paidup-dev/paidup/internal/web/webhook"
)

// choreInterval stands in for the reconciler's schedule.
const choreInterval = time.Second

// Options describes an instance.
type Options struct {
	// Endpoint, if set, is an AWS emulator that holds the table and the queues too, so that a test
	// goes through the SDK. The test then polls the queues itself, with a Poller.
	Endpoint string
	// StripeKey sets the mode too. Either secret may be empty, as it is before setup.
	StripeKey     string
	WebhookSecret string
	StripeURL     string
	NotifyURL     string
	EmailFrom     string
	Catalog       *entitlement.Catalog
	Log           *slog.Logger
	// Limits is the template's unless it is set. But an Endpoint without Limits has only the prompt queue.
	Limits *Limits
	// Quota, if set, holds Routes to the requests a second that Lambda allows on that concurrency quota.
	Quota int
	// TableLatency is added to each of this process's calls to the table in memory.
	TableLatency time.Duration
	// Kept, if set, carries on an instance in memory that ran before.
	Kept *Kept
	// AWS and Ports, if set, adjust the wiring before it is used.
	AWS   func(*aws.Config)
	Ports func(*app.Ports)
}

// Kept is what an instance needs in order to outlast its process. For a new one, the secrets are empty and there are no items.
type Kept struct {
	APIKey, NotifySecret string
	// Restore fills the empty table.
	Restore func(*memtable.Table) error
	// Saving wraps the endpoint through which other processes use the table and the queues.
	Saving func(http.Handler) http.Handler
}

// Instance is a whole installation in this process.
type Instance struct {
	*app.App
	// Table is nil if the table is at an Endpoint.
	Table *memtable.Table
	// APIKey has the write scope.
	APIKey string
	// NotifySecret signs the notifications.
	NotifySecret string

	kept      *Kept
	ports     app.Ports
	queues    queues
	throttles throttles

	prompt, routine, notifier eventSource
}

// Operator is who the audit list says set an instance up.
var Operator = record.Actor{Operator: "paidup dev"}

// New provisions an installation and does what setup would. Other processes can
// reach it until the context ends. Nothing works on its queues until it is told to.
func New(ctx context.Context, o Options) (*Instance, error) {
	inMemory := o.Endpoint == ""
	if inMemory {
		o.Endpoint, o.Limits = Emulator(), cmp.Or(o.Limits, new(TemplateLimits()))
	}
	s, err := Provision(ctx, o.Endpoint)
	if err != nil {
		return nil, err
	}
	s.StripeURL, s.NotifyURL, s.EmailFrom = o.StripeURL, o.NotifyURL, o.EmailFrom
	if stripeapi.IsLiveKey(o.StripeKey) {
		s.Mode = config.Live
	}
	if o.Limits != nil {
		if err := addQueues(ctx, &s, *o.Limits); err != nil {
			return nil, err
		}
	}
	cfg := config.EmulatorAWS(o.Endpoint)
	if o.AWS != nil {
		o.AWS(&cfg)
	}
	in := &Instance{NotifySecret: notify.NewSecret(), throttles: newThrottles(o.Quota), ports: app.AWS(s, cfg, cmp.Or(o.Log, slog.New(slog.DiscardHandler)), metric.Discard)}
	in.ports.CatalogLag = 0 // A push from another process shows at once.
	if inMemory {
		in.keepInMemory(s.Table, o)
	}
	if in.kept = o.Kept; in.kept != nil {
		in.APIKey, in.NotifySecret = in.kept.APIKey, cmp.Or(in.kept.NotifySecret, in.NotifySecret)
		if err := in.kept.Restore(in.Table); err != nil {
			return nil, err
		}
	}
	if o.Ports != nil {
		o.Ports(&in.ports)
	}
	if !inMemory {
		in.App = app.New(s, in.ports)
	} else if err := in.deploy(ctx, s, *o.Limits); err != nil {
		return nil, err
	}
	return in, in.setUp(ctx, o)
}

// keepInMemory makes the table and the queues, on whatever clock the ports end up with.
func (in *Instance) keepInMemory(table string, o Options) {
	now := func() time.Time { return in.ports.Now() }
	in.Table = memtable.New(now, memtable.NoLag)
	if in.ports.Store = dynamo.New(in.Table, table); o.TableLatency > 0 {
		in.ports.Store = dynamo.New(distant{in.Table, o.TableLatency}, table)
	}
	in.queues.replace(&in.ports, now, *o.Limits)
}

// deploy wires as many instances of each queue's function as the limits allow.
func (in *Instance) deploy(ctx context.Context, s config.Settings, limits Limits) error {
	instances := func(n int) (apps []*app.App) {
		for range n {
			a := app.New(s, in.ports)
			// The app checks a signature's age by its own clock, wherever the installation's has been moved to.
			if sender, on := a.Outbox.Senders[record.ToApp].(*notify.App); on {
				sender.Now = time.Now
			}
			apps = append(apps, a)
		}
		return apps
	}
	in.App = instances(1)[0]
	in.prompt = eventSource{in.queues.prompt.invoke, instances(limits.Prompt)}
	in.routine = eventSource{in.queues.routine.invoke, instances(limits.Routine)}
	in.notifier = eventSource{in.queues.notifications.invoke, instances(limits.Notifications)}
	return in.share(ctx)
}

func (in *Instance) setUp(ctx context.Context, o Options) (err error) {
	for name, value := range map[secret.Name]string{
		secret.StripeKey: o.StripeKey, secret.WebhookSecret: o.WebhookSecret, secret.NotifySecret: in.NotifySecret,
	} {
		if value != "" {
			err = errors.Join(err, in.Secrets.Put(ctx, name, value))
		}
	}
	if err == nil && o.Catalog != nil {
		_, err = in.Rollout.Push(ctx, *o.Catalog, rollout.Options{By: Operator, Force: in.kept != nil})
	}
	if err == nil && in.APIKey != "" {
		// The key from before is replaced only if it has been revoked.
		if _, err = in.Keys.Check(ctx, in.APIKey); errors.Is(err, apikey.ErrInvalid) {
			in.APIKey, err = "", nil
		}
	}
	if err == nil && in.APIKey == "" {
		_, in.APIKey, err = in.Keys.Create(ctx, "dev", record.ScopeWrite, Operator)
	}
	return err
}

// Routes serves the webhook and the API on one address, as the gateway does.
func (in *Instance) Routes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle(webhook.Path, in.throttles.receiver(in.Receiver))
	mux.Handle("/", in.throttles.function(in.API))
	return mux
}

// Run processes the queues, does the reconciler's chores and delivers
// notifications until the context ends. It never compares with Stripe unasked.
func (in *Instance) Run(ctx context.Context) {
	var workers sync.WaitGroup
	repeat := func(rest time.Duration, work func(context.Context) error) {
		workers.Go(func() {
			for running := true; running; running = app.Sleep(ctx, rest) == nil {
				if err := work(ctx); err != nil && ctx.Err() == nil {
					in.Log.ErrorContext(ctx, "background work failed", "error", err)
				}
			}
		})
	}
	workers.Go(func() { in.Poll(ctx) })
	repeat(choreInterval, in.Reconciler.Chores)
	repeat(choreInterval, in.Outbox.Deliver)
	workers.Wait()
}
