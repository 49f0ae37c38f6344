package laws

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/aws/dynamo"
	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/ops/metric"
	"github.com/paidup-dev/paidup/internal/ops/secret"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/memtable"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/web/webhook"
)

const (
	day = 24 * time.Hour
	// home is the customer's account, and away the one that a mistaken link gives their purchases to.
	home, away = "ann", "bob"
	// maxBatch is how many messages the processor is given at once, as by SQS.
	maxBatch = 10
)

var (
	start    = time.Date(2027, time.January, 1, 9, 0, 0, 0, time.UTC)
	operator = record.Actor{Operator: "laws", Reason: "the story says so"}
	ctx      = context.Background()
)

// world is one story being played: an installation in memory, and a Stripe that bills by itself.
type world struct {
	suite *suite
	shop  *stripefake.Stripe
	app   *app.App
	queue queue
	key   string

	customer string
	// owner is the account that has the customer's purchases now.
	owner string
	// subscriptions is oldest first. Only the last can be live.
	subscriptions []*subscription
	detours

	// beforeEvents hooks run when something has happened at Stripe and paidup has yet to hear of it, and afterEvents
	// once it has. afterStep hooks run when a step is over, and atEnd ones when the story is and its detours are undone.
	beforeEvents, afterEvents, afterStep, atEnd []func()

	steps    []step
	diary    []string
	tried    map[law]bool
	breaches map[law]string
}

func newWorld(s *suite, direct bool) *world {
	w := &world{suite: s, owner: home, tried: map[law]bool{}, breaches: map[law]string{}}
	w.direct = direct
	w.shop = stripefake.New(stripefake.Config{Now: func() time.Time { return start }, Billing: true})
	for _, p := range priceList {
		w.shop.AddPrice(p.Price)
	}
	w.customer = w.shop.AddCustomer(stripefake.Customer{Metadata: map[string]string{"account_id": home}})
	// No request leaves the process: the transport answers for itself.
	w.app = app.New(config.Settings{Mode: config.Test, StripeURL: "http://127.0.0.1"}, app.Ports{
		Store: dynamo.New(memtable.New(w.now, memtable.NoLag), "paidup"), Queue: &w.queue, DeadLetters: &queue{},
		Secrets:         secrets{secret.StripeKey: w.shop.Key(), secret.WebhookSecret: sample.WebhookSecret},
		StripeTransport: w.shop, Now: w.now, Log: slog.New(slog.DiscardHandler), Metrics: metric.Discard, Workers: 1,
		Wait: func(context.Context, time.Duration) error { return nil },
	})
	var err error
	_, w.key, err = w.app.Keys.Create(ctx, "app", record.ScopeWrite, operator)
	w.must(err)
	w.push(s.catalog)
	s.watch(w)
	return w
}

func (w *world) now() time.Time { return w.shop.Now() }

func (w *world) must(err error) { w.demand(playable, err == nil, "%v", err) }

func (w *world) push(c entitlement.Catalog) {
	_, err := w.app.Rollout.Push(ctx, c, rollout.Options{By: operator, Force: true})
	w.must(err)
}

func when(t time.Time) string { return t.Format("2006-01-02 15:04") }

func (w *world) tell(format string, args ...any) {
	w.diary = append(w.diary, when(w.now())+" "+fmt.Sprintf(format, args...))
}

// take plays a step, if it can happen now. Five minutes follow it, so that no two changes pass for one request.
func (w *world) take(s step) {
	told := s.verb.do(w, &dice{s.rolls[:]})
	if told == "" {
		return
	}
	w.steps = append(w.steps, s)
	w.tell("%s", told)
	w.deliver()
	w.passTo(w.now().Add(5 * time.Minute))
	call(w.afterStep)
}

func (w *world) finish() {
	for w.undoLast() != "" {
		w.tell("the last detour is undone")
		w.deliver()
	}
	call(w.atEnd)
}

func call(hooks []func()) {
	for _, hook := range hooks {
		hook()
	}
}

// passTo moves the clock, and lets Stripe renew, retry and cancel on the way, each at its own time.
func (w *world) passTo(t time.Time) {
	for due := w.shop.NextDue(); !due.IsZero() && !due.After(t); due = w.shop.NextDue() {
		w.shop.AdvanceTo(latest(due, w.now()))
		w.shop.RunDue()
		w.deliver()
	}
	w.shop.AdvanceTo(t)
}

// deliver brings the books up to date, and has paidup receive and process Stripe's new events.
func (w *world) deliver() {
	for _, sub := range w.subscriptions {
		sub.update(w.shop.SubscriptionState(sub.ID), w.now())
	}
	call(w.beforeEvents)
	for _, event := range w.shop.TakeEvents() {
		request := httptest.NewRequestWithContext(ctx, http.MethodPost, webhook.Path, bytes.NewReader(event.Body))
		request.Header.Set("Stripe-Signature", stripefake.Sign(event.Body, w.now(), sample.WebhookSecret))
		response := httptest.NewRecorder()
		w.app.Receiver.ServeHTTP(response, request)
		w.demand(playable, response.Code == http.StatusOK, "%s was answered with %d", event.Type, response.Code)
	}
	for len(w.queue) > 0 {
		batch := slices.Clone(w.queue[:min(len(w.queue), maxBatch)])
		w.queue = w.queue[len(batch):]
		left := w.app.Processor.Process(ctx, batch)
		w.demand(playable, len(left) == 0, "the processor could not apply %v", left)
	}
	call(w.afterEvents)
}

// request calls the API, and reads a 200's body into reply. Headers come as names and values in turn.
func (w *world) request(method, target, body string, reply any, headers ...string) (status int) {
	request := httptest.NewRequestWithContext(ctx, method, target, strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+w.key)
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	response := httptest.NewRecorder()
	if w.app.API.ServeHTTP(response, request); response.Code == http.StatusOK {
		w.must(json.Unmarshal(response.Body.Bytes(), reply))
	}
	return response.Code
}

func (w *world) get(target string, reply any) {
	status := w.request(http.MethodGet, target, "", reply)
	w.demand(playable, status == http.StatusOK, "%s was answered with %d", target, status)
}

// answer is what an access check says, less its version.
type answer struct {
	Features map[string]feature
	Notices  []struct{ Kind, Source string }
}

type feature struct {
	Limit, Balance int64
	Until          time.Time
	RefillsAt      time.Time `json:"refills_at"`
	Sources        []string
}

// accessAt asks what an account will have at t, if paidup hears nothing more.
func (w *world) accessAt(account string, t time.Time) (a answer) {
	w.get("/v1/entitlements?"+url.Values{"account": {account}, "at": {t.Format(time.RFC3339)}}.Encode(), &a)
	return a
}

func (w *world) access() answer { return w.accessAt(w.owner, w.now()) }

type secrets map[secret.Name]string

func (s secrets) Get(_ context.Context, name secret.Name) (string, error) { return s[name], nil }

func (s secrets) Put(_ context.Context, name secret.Name, value string) error {
	s[name] = value
	return nil
}

// queue holds messages until deliver takes them. No message may fail, so it refuses what only a failure needs.
type queue []ledger.Message

func (q *queue) Send(_ context.Context, t record.Trigger) error {
	*q = append(*q, ledger.Message{ID: t.ID, Trigger: t})
	return nil
}

func (q *queue) Depth(context.Context) (int, error) { return len(*q), nil }

func (*queue) Receive(context.Context, time.Duration) ([]ledger.Message, error) {
	return nil, errors.ErrUnsupported
}

func (*queue) Delete(context.Context, ledger.Message) error { return errors.ErrUnsupported }

func (*queue) Delay(context.Context, ledger.Message, time.Duration) error {
	return errors.ErrUnsupported
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }
