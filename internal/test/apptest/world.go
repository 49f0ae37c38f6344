// Package apptest gives a test a whole installation, entered through its Lambda
// handlers, with a Stripe stand-in and a clock that moves only when told to.
package apptest

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/aws/lambdaio"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/web/webhook"
)

// Start is when every World begins. A month bought then ends on 1 February.
var Start = time.Date(2027, time.January, 1, 9, 0, 0, 0, time.UTC)

// Day is 24 hours.
const Day = entitlement.Day

// Tester is who the audit list says did what a test does by hand.
var Tester = record.Actor{Operator: "tester"}

// World is an installation, the sample shop, and all that has come out of them.
type World struct {
	*local.Instance
	// Shop is the stand-in. Its clock is everyone's.
	Shop *stripefake.Stripe
	// AWS sees, and can break, the installation's calls to AWS.
	AWS *Tap
	// Out collects notifications, emails, metrics and logs.
	Out *Outputs
	// Poller is for the prompt queue.
	Poller *local.Poller

	t              testing.TB
	queue, routine *heldQueue
}

// New makes a world with the sample catalogue and both kinds of notification on. Each adjust can change that.
func New(t testing.TB, adjust ...func(*local.Options)) *World {
	t.Helper()
	w := &World{t: t, Shop: sample.Shop(func() time.Time { return Start }), AWS: &Tap{}, Out: &Outputs{}}
	stripe := httptest.NewServer(w.Shop)
	t.Cleanup(stripe.Close)
	o := local.Options{
		Endpoint: Endpoint(), StripeKey: w.Shop.Key(), WebhookSecret: sample.WebhookSecret, StripeURL: stripe.URL,
		NotifyURL: "http://127.0.0.1/notifications", EmailFrom: "billing@example.com", Catalog: new(sample.Catalog()),
		Log: slog.New(slog.NewJSONHandler(w.Out, nil)), AWS: func(cfg *aws.Config) { w.AWS.Attach(cfg) },
		Ports: func(p *app.Ports) {
			w.queue = &heldQueue{Queue: p.Queue, now: w.Shop.Now}
			p.Queue, p.Now, p.Metrics, p.Post, p.NotifyTransport = w.queue, w.Shop.Now, w.Out.measure, w.Out.post, w.Out
			if p.Routine != nil {
				w.routine = &heldQueue{Queue: p.Routine, now: w.Shop.Now}
				p.Routine = w.routine
			}
			p.BulkPerSecond, p.CatalogLag = 0, 30*time.Second
			p.Wait = func(ctx context.Context, _ time.Duration) error { return ctx.Err() }
		},
	}
	for _, fn := range adjust {
		fn(&o)
	}
	var err error
	w.Instance, err = local.New(t.Context(), o)
	w.Must(err)
	w.Poller = local.NewPoller(w.Settings.AWSEndpoint, w.Settings.QueueURL, lambdaio.SQS(w.Processor.Process))
	return w
}

// Must ends the test if err is not nil.
func (w *World) Must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// Buy checks out one unit of a price for an account, and applies the events.
func (w *World) Buy(account, price string) stripefake.Bought {
	w.t.Helper()
	bought := w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(price), ClientReferenceID: account})
	w.Flush()
	return bought
}

// Post sends a signed body to the receiver, and returns the status.
func (w *World) Post(body []byte) int {
	header := http.Header{"Stripe-Signature": {stripefake.Sign(body, w.Shop.Now(), sample.WebhookSecret)}}
	response, _ := lambdaio.HTTP(w.Receiver)(w.t.Context(), lambdaio.GatewayEvent(http.MethodPost, webhook.Path, header, body))
	return response.StatusCode
}

// Deliver sends events to the receiver, which must take them. It does not process them.
func (w *World) Deliver(events ...stripefake.Event) {
	w.t.Helper()
	for _, event := range events {
		if status := w.Post(event.Body); status != http.StatusOK {
			w.t.Fatalf("%s %s was answered with %d", event.Type, event.ID, status)
		}
	}
}

// Drain runs the processor until no message is ready. One that it holds back waits for Advance.
func (w *World) Drain() {
	w.t.Helper()
	w.Must(w.queue.release(w.t.Context()))
	w.Must(w.Poller.Drain(w.t.Context()))
}

// WithLanes gives a world a deployment's queues, without the routine one's delay. Drain then serves only the prompt one.
func WithLanes(o *local.Options) { o.Limits = &local.Limits{Routine: local.TemplateLimits().Routine} }

// DrainRoutine is Drain for the routine queue.
func (w *World) DrainRoutine() {
	w.t.Helper()
	w.Must(w.routine.release(w.t.Context()))
	w.Must(local.NewPoller(w.Settings.AWSEndpoint, w.Settings.RoutineQueueURL, lambdaio.SQS(w.Processor.Process)).Drain(w.t.Context()))
}

// DrainNotifications runs the notifier until its queue is empty.
func (w *World) DrainNotifications() {
	w.t.Helper()
	w.Must(local.NewPoller(w.Settings.AWSEndpoint, w.Settings.NotificationQueueURL, lambdaio.Notifications(w.Outbox.DeliverNew)).Drain(w.t.Context()))
}

// Flush delivers and processes all of the stand-in's new events.
func (w *World) Flush() {
	w.t.Helper()
	w.Deliver(w.Shop.TakeEvents()...)
	w.Drain()
}

// Lose drops all of the stand-in's new events.
func (w *World) Lose() { w.Shop.TakeEvents() }

// Advance moves the clock, and processes the messages whose delay has run out.
func (w *World) Advance(d time.Duration) {
	w.t.Helper()
	w.Shop.Advance(d)
	w.Drain()
}

// Chores does the reconciler's frequent work, processes what it queues, and delivers notifications.
func (w *World) Chores() {
	w.t.Helper()
	w.Must(w.Reconciler.Chores(w.t.Context()))
	w.Drain()
	w.Must(w.Outbox.Deliver(w.t.Context()))
}

// Call makes a request of the api function. An empty key sends none.
func (w *World) Call(method, target, key, body string, headers ...string) (status int, reply string) {
	header := http.Header{}
	if key != "" {
		header.Set("Authorization", "Bearer "+key)
	}
	for i := 0; i < len(headers); i += 2 {
		header.Set(headers[i], headers[i+1])
	}
	response, _ := lambdaio.HTTP(w.API)(w.t.Context(), lambdaio.GatewayEvent(method, target, header, []byte(body)))
	return response.StatusCode, response.Body
}

// Access asks the API what an account has now.
func (w *World) Access(account string) entitlement.Answer {
	w.t.Helper()
	return w.AccessAt(account, w.Shop.Now())
}

// AccessAt asks the API what an account will have.
func (w *World) AccessAt(account string, at time.Time) (answer entitlement.Answer) {
	w.t.Helper()
	query := url.Values{"account": {account}, "at": {at.Format(time.RFC3339)}}
	status, body := w.Call(http.MethodGet, "/v1/entitlements?"+query.Encode(), w.APIKey, "")
	if status != http.StatusOK {
		w.t.Fatalf("the access check for %q was answered with %d: %s", account, status, body)
	}
	w.Must(json.Unmarshal([]byte(body), &answer))
	return answer
}

// Until says when an account's feature ends: "2027-02-04 09:00", "never", or "none" if it lacks the feature.
func (w *World) Until(account, feature string) string {
	w.t.Helper()
	switch f, has := w.Access(account).Features[feature]; {
	case !has:
		return "none"
	case f.Until == nil:
		return "never"
	default:
		return strings.TrimSuffix(f.Until.Format(time.DateTime), ":00")
	}
}

// Expect fails the test unless Until gives want.
func (w *World) Expect(account, feature, want string) {
	w.t.Helper()
	if got := w.Until(account, feature); got != want {
		w.t.Errorf("on %s, %s has %s until %s; want %s", w.Shop.Now().Format(time.DateTime), account, feature, got, want)
	}
}

// Event reads an event from the ledger.
func (w *World) Event(id string) *record.Event {
	w.t.Helper()
	event, err := w.Ledger.Event(w.t.Context(), id)
	w.Must(err)
	return event
}

// DeadLetterCount is the depth of the DLQ.
func (w *World) DeadLetterCount() int {
	w.t.Helper()
	depth, err := w.DeadLetters.Depth(w.t.Context())
	w.Must(err)
	return depth
}
