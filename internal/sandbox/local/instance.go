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
	"github.com/paidup-dev/paidup/internal/aws/lambdaio"
	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/notify"
	"github.com/paidup-dev/paidup/internal/ops/metric"
	"github.com/paidup-dev/paidup/internal/ops/secret"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/stripeapi"
	"github.com/paidup-dev/paidup/internal/web/webhook"
)

const (
	// pollers is how many batches an instance with one queue works on at once.
	pollers = 4
	// choreInterval stands in for the reconciler's schedule.
	choreInterval = time.Second
)

// Options describes an instance.
type Options struct {
	// Endpoint is an AWS emulator's address. Empty is the embedded one.
	Endpoint string
	// StripeKey sets the mode too. Either secret may be empty, as it is before setup.
	StripeKey     string
	WebhookSecret string
	StripeURL     string
	NotifyURL     string
	EmailFrom     string
	Catalog       *entitlement.Catalog
	Log           *slog.Logger
	// Limits, if set, gives the instance all of a deployment's queues. Otherwise events share one, and notifications have none.
	Limits *Limits
	// AWS and Ports, if set, adjust the wiring before it is used.
	AWS   func(*aws.Config)
	Ports func(*app.Ports)
}

// Instance is a whole installation in this process.
type Instance struct {
	*app.App
	// Poller is for the prompt queue.
	Poller *Poller
	// APIKey has the write scope.
	APIKey string
	// NotifySecret signs the notifications.
	NotifySecret string

	ports  app.Ports
	limits Limits
}

// Operator is who the audit list says set an instance up.
var Operator = record.Actor{Operator: "paidup dev"}

// New provisions an installation and does what setup would. Nothing runs until Run.
func New(ctx context.Context, o Options) (*Instance, error) {
	if o.Endpoint == "" {
		o.Endpoint = Emulator()
	}
	s, err := Provision(ctx, o.Endpoint)
	if err != nil {
		return nil, err
	}
	s.StripeURL, s.NotifyURL, s.EmailFrom = o.StripeURL, o.NotifyURL, o.EmailFrom
	if stripeapi.IsLiveKey(o.StripeKey) {
		s.Mode = config.Live
	}
	limits := Limits{Prompt: pollers}
	if o.Limits != nil {
		limits = *o.Limits
		if err := addQueues(ctx, &s, limits); err != nil {
			return nil, err
		}
	}
	cfg := config.EmulatorAWS(o.Endpoint)
	if o.AWS != nil {
		o.AWS(&cfg)
	}
	ports := app.AWS(s, cfg, cmp.Or(o.Log, slog.New(slog.DiscardHandler)), metric.Discard)
	ports.CatalogLag = 0 // A push from another process shows at once.
	if o.Ports != nil {
		o.Ports(&ports)
	}
	in := &Instance{App: app.New(s, ports), NotifySecret: notify.NewSecret(), ports: ports, limits: limits}
	in.Poller = NewPoller(s.AWSEndpoint, s.QueueURL, lambdaio.SQS(in.Processor.Process))

	for name, value := range map[secret.Name]string{
		secret.StripeKey: o.StripeKey, secret.WebhookSecret: o.WebhookSecret, secret.NotifySecret: in.NotifySecret,
	} {
		if value != "" {
			err = errors.Join(err, ports.Secrets.Put(ctx, name, value))
		}
	}
	if err == nil && o.Catalog != nil {
		_, err = in.Rollout.Push(ctx, *o.Catalog, rollout.Options{By: Operator})
	}
	if err == nil {
		_, in.APIKey, err = in.Keys.Create(ctx, "dev", record.ScopeWrite, Operator)
	}
	return in, err
}

// Routes serves the webhook and the API on one address, as the gateway does.
func (in *Instance) Routes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle(webhook.Path, in.Receiver)
	mux.Handle("/", in.API)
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
	repeat(choreInterval/4, in.Outbox.Deliver)
	workers.Wait()
}
