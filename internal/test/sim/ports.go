package sim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/notify"
	"github.com/paidup-dev/paidup/internal/ops/metric"
	"github.com/paidup-dev/paidup/internal/ops/secret"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
)

// warmApp gives a process the App of one that has ended, or else a new one. A crash loses its App.
func (w *world) warmApp() *app.App {
	if len(w.idle) > 0 {
		a := w.idle[0]
		w.idle = w.idle[1:]
		return a
	}
	// No request leaves the process: both transports answer for themselves.
	settings := config.Settings{Mode: config.Test, StripeURL: "http://127.0.0.1", NotifyURL: "http://127.0.0.1/notifications"}
	a := app.New(settings, app.Ports{
		Store: w.newStore(), Queue: queuePort{w, w.queue}, DeadLetters: queuePort{w, w.dead},
		Routine: queuePort{w, w.routine}, Notifications: notificationPort{w},
		Secrets: secrets{
			secret.StripeKey: w.shop.Key(), secret.WebhookSecret: sample.WebhookSecret, secret.NotifySecret: "whsec_c2ltdWxhdGVk",
		},
		StripeTransport: stripePort{w}, NotifyTransport: appPort{w},
		Now: w.clock, Log: slog.New(slog.DiscardHandler), Metrics: metric.Discard, Workers: 1,
		Wait: func(_ context.Context, d time.Duration) error {
			w.sleep(d)
			return nil
		},
	})
	a.Reconciler.NewID = func(now time.Time) string { return fmt.Sprintf("%x", now.UnixNano()) }
	return a
}

type secrets map[secret.Name]string

func (s secrets) Get(_ context.Context, name secret.Name) (string, error) { return s[name], nil }

func (s secrets) Put(_ context.Context, name secret.Name, value string) error {
	s[name] = value
	return nil
}

// queuePort is the network between a process and a queue.
type queuePort struct {
	w *world
	q *fifo
}

func (p queuePort) Send(ctx context.Context, t record.Trigger) error {
	return p.w.call(ctx, sqs, "send "+t.ID, func() error {
		p.q.send(t)
		p.w.pollAfter(0)
		return nil
	})
}

func (p queuePort) Receive(ctx context.Context, _ time.Duration) (batch []ledger.Message, err error) {
	err = p.w.call(ctx, sqs, "receive", func() error {
		batch = p.q.receive(maxBatch)
		return nil
	})
	return batch, err
}

func (p queuePort) Delete(ctx context.Context, m ledger.Message) error {
	return p.w.call(ctx, sqs, "delete "+m.Trigger.ID, func() error {
		p.q.remove(m.Receipt)
		return nil
	})
}

func (p queuePort) Delay(ctx context.Context, m ledger.Message, d time.Duration) error {
	return p.w.call(ctx, sqs, "delay "+m.Trigger.ID, func() error {
		p.w.pollAfter(d)
		return p.q.delay(m.Receipt, d)
	})
}

func (p queuePort) Depth(context.Context) (int, error) { return len(p.q.messages), nil }

// notificationPort is the network between a process and the queue of notifications, which may be late or repeat itself.
type notificationPort struct{ w *world }

func (p notificationPort) Send(ctx context.Context, keys []record.Key) error {
	w := p.w
	return w.call(ctx, sqs, "queue notifications", func() error {
		for more := true; more; more = w.fault(w.weather.Repeat) {
			delay := w.upTo(time.Second)
			if w.fault(w.weather.Late) {
				delay = w.upTo(2 * time.Minute)
			}
			w.after(delay, func() {
				w.spawn("notifier", func(ctx context.Context, a *app.App) error { return a.Outbox.DeliverNew(ctx, keys) }, nil)
			})
		}
		return nil
	})
}

// stripePort is the network between a process and Stripe.
type stripePort struct{ w *world }

func (p stripePort) RoundTrip(r *http.Request) (res *http.Response, err error) {
	w := p.w
	err = w.call(r.Context(), stripe, "stripe "+r.URL.Path, func() (err error) {
		w.observe()
		if w.fault(w.weather.NotFound) {
			res = answer(http.StatusNotFound) //nolint:bodyclose // The caller closes it.
			return nil
		}
		// The caller's timeouts run on the real clock, which must decide nothing.
		sent := r.Clone(context.Background())
		if query := sent.URL.Query(); query.Has("limit") && w.weather.PageSize > 0 && r.URL.Path != "/v1/events" {
			query.Set("limit", strconv.Itoa(w.weather.PageSize))
			sent.URL.RawQuery = query.Encode()
		}
		res, err = w.shop.RoundTrip(sent) //nolint:bodyclose // The caller closes it.
		return err
	})
	if err == nil {
		w.ambush(r.URL.RequestURI())
	}
	switch {
	case errors.Is(err, errRefused):
		return answer(pick(w, http.StatusTooManyRequests, http.StatusInternalServerError)), nil
	case err != nil:
		return nil, err
	}
	return res, nil
}

func answer(status int) *http.Response {
	return &http.Response{StatusCode: status, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(`{"error":{"type":"api_error"}}`))}
}

// appPort is the user's app, taking notifications.
type appPort struct{ w *world }

func (p appPort) RoundTrip(r *http.Request) (*http.Response, error) {
	defer r.Body.Close()
	var payload notify.Payload
	if err := json.NewDecoder(r.Body).Decode(&payload); err != nil {
		return nil, err
	}
	err := p.w.call(r.Context(), theApp, "notify "+string(payload.Type), func() error {
		p.w.heard(payload)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &http.Response{StatusCode: http.StatusNoContent, Body: http.NoBody}, nil
}
