// Package app wires the use cases to the adapters. The functions, the CLI,
// local mode and the simulator all get their handlers from here.
package app

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/sesv2"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/paidup-dev/paidup/internal/account"
	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/aws/dynamo"
	"github.com/paidup-dev/paidup/internal/aws/lambdaio"
	"github.com/paidup-dev/paidup/internal/aws/mail"
	"github.com/paidup-dev/paidup/internal/aws/params"
	"github.com/paidup-dev/paidup/internal/aws/queue"
	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/credit"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/inbox/processor"
	"github.com/paidup-dev/paidup/internal/lookup"
	"github.com/paidup-dev/paidup/internal/migrate/walk"
	"github.com/paidup-dev/paidup/internal/notify"
	"github.com/paidup-dev/paidup/internal/ops/metric"
	"github.com/paidup-dev/paidup/internal/ops/secret"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/stripeapi"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/support/explain"
	"github.com/paidup-dev/paidup/internal/support/findings"
	"github.com/paidup-dev/paidup/internal/support/health"
	"github.com/paidup-dev/paidup/internal/support/movein"
	"github.com/paidup-dev/paidup/internal/web/api"
	"github.com/paidup-dev/paidup/internal/web/apikey"
	"github.com/paidup-dev/paidup/internal/web/webhook"
)

const (
	// bulkPerSecond is the pace of bulk reads: under half of Stripe's lowest limit, which the user's own app shares.
	bulkPerSecond = 10
	// workers is a whole batch of messages, and enough to hide DynamoDB's latency in bulk work.
	workers = 10
	// notifyWorkers lets a pass deliver 200 notifications a second to an app that takes 200 ms.
	notifyWorkers = 50
	// catalogLag is how long the API can go on giving an old catalogue's free features.
	catalogLag = 30 * time.Second
)

// Queue is a queue of events.
type Queue interface {
	ledger.Queue
	ledger.DeadLetters
	Depth(ctx context.Context) (int, error)
}

// Secrets is where secrets are kept.
type Secrets interface {
	secret.Source
	Put(ctx context.Context, name secret.Name, value string) error
}

// Ports is everything outside the process.
type Ports struct {
	Store       record.Store
	Queue       Queue
	DeadLetters Queue
	// Routine and Notifications may be nil. Queue then takes every event, and notifications wait for Outbox.Deliver.
	Routine       Queue
	Notifications notify.Queue
	Secrets       Secrets
	Post          func(ctx context.Context, m notify.Mail) error
	// The transports, if set, replace the network.
	StripeTransport http.RoundTripper
	NotifyTransport http.RoundTripper

	Now     func() time.Time
	Wait    func(ctx context.Context, d time.Duration) error
	Log     *slog.Logger
	Metrics metric.Sink

	// BulkPerSecond of zero is unpaced, and leaves the processor unpaced too.
	BulkPerSecond float64
	// Patience bounds an event's first attempt. Zero does not.
	Patience   time.Duration
	Workers    int
	CatalogLag time.Duration
}

// AWS returns the ports of a deployment. It makes no call.
func AWS(s config.Settings, cfg aws.Config, log *slog.Logger, metrics metric.Sink) Ports {
	queues := sqs.NewFromConfig(cfg)
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = notifyWorkers
	p := Ports{
		StripeTransport: transport, NotifyTransport: transport, Patience: patience,
		Store: dynamo.New(dynamodb.NewFromConfig(cfg), s.Table),
		Queue: queue.New(queues, s.QueueURL), DeadLetters: queue.New(queues, s.DeadLetterURL),
		Secrets: params.Secrets{Client: ssm.NewFromConfig(cfg), Path: s.SecretsPath},
		Post:    mail.SES{Client: sesv2.NewFromConfig(cfg), From: s.EmailFrom}.Post,
		Now:     time.Now, Wait: Sleep, Log: log, Metrics: metrics,
		BulkPerSecond: bulkPerSecond, Workers: workers, CatalogLag: catalogLag,
	}
	if s.RoutineQueueURL != "" {
		p.Routine = queue.New(queues, s.RoutineQueueURL)
	}
	if s.NotificationQueueURL != "" {
		p.Notifications = queue.Notifications{Client: queues, URL: s.NotificationQueueURL}
	}
	return p
}

// Sleep waits for d, or until the context ends.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// App is one installation's use cases.
type App struct {
	Settings config.Settings
	Ports

	Stripe     *stripeapi.Client
	Reader     *engine.Reader
	Syncer     *engine.Syncer
	Ledger     *ledger.Ledger
	Processor  processor.Lanes
	Reconciler *reconcile.Reconciler
	Upgrade    *walk.Walker
	Rollout    *rollout.Rollout
	Outbox     *notify.Outbox
	Desk       *support.Desk
	Findings   *findings.Findings
	Health     *health.Checker
	Explainer  *explain.Explainer
	Accounts   *account.Service
	Credits    *credit.Service
	Keys       *apikey.Keys
	Mover      *movein.Mover
	// Bulk is Desk at the pace of bulk work.
	Bulk *support.Desk

	Receiver http.Handler
	API      http.Handler
}

// New wires an installation. It makes no call and starts nothing.
func New(s config.Settings, p Ports) *App {
	if p.Notifications != nil {
		p.Store = notify.Dispatcher{Store: p.Store, Queue: p.Notifications, Log: p.Log}
	}
	a := &App{Settings: s, Ports: p}
	a.Ledger = &ledger.Ledger{Store: p.Store, Queue: ledger.Lanes{Prompt: p.Queue, Routine: p.Routine}, Now: p.Now, Live: s.Mode == config.Live}
	a.Keys = &apikey.Keys{Store: p.Store, Now: p.Now}
	a.Outbox = &notify.Outbox{Store: p.Store, Senders: map[record.Channel]notify.Sender{}, Now: p.Now, Log: p.Log, Dispatched: p.Notifications != nil}
	if p.Workers > 1 {
		a.Outbox.Workers = notifyWorkers
	}

	var channels []record.Channel
	if s.NotifyURL != "" {
		channels = append(channels, record.ToApp)
		a.Outbox.Senders[record.ToApp] = &notify.App{URL: s.NotifyURL, Secrets: a.secret(secret.NotifySecret), Transport: p.NotifyTransport, Now: p.Now}
	}
	if s.EmailFrom != "" {
		channels = append(channels, record.ToCustomer)
	}
	key := a.secret(secret.StripeKey)
	stripe := func(perSecond, perEndpoint float64) *stripeapi.Client {
		return stripeapi.New(stripeapi.Config{
			Key: key, Live: a.Ledger.Live, URL: s.StripeURL, Transport: p.StripeTransport, PerSecond: perSecond, PerEndpoint: perEndpoint,
			Concurrent: p.Workers > 1, Metrics: p.Metrics,
		})
	}
	a.Stripe = stripe(0, 0)
	paced := stripe(p.BulkPerSecond, 0)
	a.Reader = engine.NewReader(p.Store, p.Now, p.CatalogLag)
	writer := engine.NewWriter(a.Reader, channels)
	a.Syncer = engine.NewSyncer(writer, a.Stripe)
	pacedSyncer := engine.NewSyncer(writer, paced)
	finder := &lookup.Finder{Store: p.Store, Now: p.Now, Reader: a.Reader, Stripe: a.Stripe, CheckLink: a.Syncer.CheckLink, Live: a.Ledger.Live}
	a.Explainer = &explain.Explainer{Store: p.Store, Now: p.Now, Reader: a.Reader, Finder: finder, Ledger: a.Ledger}
	a.Desk = &support.Desk{Store: p.Store, Now: p.Now, Reader: a.Reader, Writer: writer, Syncer: a.Syncer, Stripe: a.Stripe, Finder: finder, Ledger: a.Ledger}
	a.Bulk = &support.Desk{Store: p.Store, Now: p.Now, Reader: a.Reader, Writer: writer, Syncer: pacedSyncer, Stripe: paced, Finder: finder, Ledger: a.Ledger}
	if s.EmailFrom != "" {
		a.Outbox.Senders[record.ToCustomer] = &notify.Email{Store: p.Store, Bill: paced.Bill, Post: p.Post}
	}

	a.Processor = a.lanes(writer, stripe)
	a.Findings = &findings.Findings{Store: p.Store, Now: p.Now, Reader: a.Reader, Writer: writer}
	a.Rollout = &rollout.Rollout{Store: p.Store, Now: p.Now, Reader: a.Reader, Writer: writer, Workers: p.Workers}
	a.Upgrade = &walk.Walker{Store: p.Store, Now: p.Now, Reader: a.Reader, Writer: writer, Syncer: pacedSyncer, Stripe: paced, Workers: p.Workers}
	a.Reconciler = &reconcile.Reconciler{
		Store: p.Store, Now: p.Now, Reader: a.Reader, Writer: writer, Syncer: pacedSyncer,
		Stripe: paced, Ledger: a.Ledger, Rollout: a.Rollout, Outbox: a.Outbox, Upgrade: a.Upgrade,
		Wait: p.Wait, Metrics: p.Metrics, Log: p.Log, Workers: p.Workers, NewID: record.NewID,
	}
	a.Credits = &credit.Service{Store: p.Store, Now: p.Now, Reader: a.Reader, Writer: writer, Wait: p.Wait, Jitter: rand.N[time.Duration]}
	a.Mover = &movein.Mover{Store: p.Store, Now: p.Now, Reader: a.Reader, Desk: a.Desk, Credits: a.Credits, Explainer: a.Explainer, Stripe: paced, Workers: p.Workers}
	a.Accounts = &account.Service{Store: p.Store, Now: p.Now, Reader: a.Reader, Syncer: a.Syncer, Finder: finder, Stripe: a.Stripe}
	a.Health = &health.Checker{
		Store: p.Store, Now: p.Now, Reader: a.Reader, Stripe: a.Stripe, Ledger: a.Ledger, Letters: p.DeadLetters, Outbox: a.Outbox, Findings: a.Findings,
		Local: func() bool { return a.Settings.IsLocal() },
	}
	a.Receiver = webhook.New(a.Ledger, p.Secrets, p.Metrics, p.Log)
	a.API = api.New(api.Config{
		Reader: a.Reader, Accounts: a.Accounts, Credits: a.Credits, Syncer: a.Syncer, Desk: a.Desk, Explainer: a.Explainer, Keys: a.Keys, Now: p.Now, Log: p.Log,
		Checked: a.Health.NoteCheck,
	})
	return a
}

// InLambda wires the installation that a function is part of.
func InLambda(rt lambdaio.Runtime) *App {
	return New(rt.Settings, AWS(rt.Settings, rt.Settings.LambdaAWS(), rt.Log, rt.Metrics))
}

func (a *App) secret(name secret.Name) *secret.Cached {
	return &secret.Cached{Source: a.Secrets, Name: name, Now: a.Now}
}
