package sim

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/web/webhook"
)

// maxProcessors is the cap on the two event sources together.
const maxProcessors = 5

// The receiver goes by the payload of these. It passes over the thin forms of the first and the last, which are not sent.
const (
	// intentSucceeded comes with every payment, and matters only if it names a plan.
	intentSucceeded = "payment_intent.succeeded"
	intentFailed    = "payment_intent.payment_failed"
	noteCreated     = "credit_note.created"
)

// dispatch is Stripe deciding when, and how many times, to deliver a new event.
func (w *world) dispatch(event stripefake.Event) {
	if w.fault(w.weather.Lose) {
		w.log("loses %s %s", event.ID, event.Type)
		return
	}
	// A repeat has the form of the first delivery.
	if w.chance(w.weather.Thin) && event.Type != intentSucceeded && event.Type != noteCreated {
		event = event.Thin()
	}
	for more := true; more; more = w.fault(w.weather.Repeat) {
		delay := w.upTo(time.Second)
		if w.fault(w.weather.Late) {
			delay = w.upTo(time.Minute)
		}
		w.after(delay, func() { w.deliver(event) })
	}
}

// deliver posts an event to the receiver, and again later until it is answered with 200.
func (w *world) deliver(event stripefake.Event) {
	w.tally.Deliveries++
	w.spawn("receiver", func(ctx context.Context, a *app.App) error {
		w.log("is sent %s %s", event.ID, event.Type)
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, webhook.Path, bytes.NewReader(event.Body))
		if err != nil {
			return err
		}
		request.Header.Set("Stripe-Signature", stripefake.Sign(event.Body, w.now, sample.WebhookSecret))
		response := httptest.NewRecorder()
		if a.Receiver.ServeHTTP(response, request); response.Code != http.StatusOK {
			return fmt.Errorf("answered %d", response.Code)
		}
		return nil
	}, func(ok bool) {
		switch {
		case !ok:
			w.after(w.upTo(time.Minute), func() { w.deliver(event) })
		case event.Type != intentSucceeded && event.Type != intentFailed || bytes.Contains(event.Body, []byte(planKey)):
			w.acknowledged(event.ID)
		}
	})
}

func (w *world) pollAfter(d time.Duration) { w.after(d+w.upTo(300*time.Millisecond), w.poll) }

// poll is Lambda's event source: it hands a batch to a processor, and deletes what that does not report.
func (w *world) poll() {
	if w.processors == maxProcessors || w.failure != nil {
		return
	}
	// Either lane may get ahead of the other, so one purchase's events race each other.
	var queue *fifo
	var batch []ledger.Message
	for _, queue = range pick(w, []*fifo{w.queue, w.routine}, []*fifo{w.routine, w.queue}) {
		if batch = queue.receive(pick(w, 1, 3, maxBatch, maxBatch)); len(batch) > 0 {
			break
		}
	}
	if len(batch) == 0 {
		return
	}
	w.processors++
	w.pollAfter(0)
	w.pollAfter(visibility)
	var retry []ledger.Message
	w.spawn("processor", func(ctx context.Context, a *app.App) error {
		retry = a.Processor.Process(ctx, batch)
		return nil
	}, func(ok bool) {
		for _, m := range batch {
			if ok && !slices.Contains(retry, m) && !w.fault(w.weather.Refuse) {
				queue.remove(m.Receipt)
			}
		}
		w.processors--
		w.pollAfter(0)
	})
}

// tick runs as much of the reconciler as the mode has.
func (w *world) tick() {
	if w.mode == Daily {
		w.spawn("reconciler", func(ctx context.Context, a *app.App) error { return a.Reconciler.Tick(ctx) }, nil)
	} else {
		w.chores(w.mode == CatchUp)
	}
}

func (w *world) chores(catchUp bool) {
	w.spawn("reconciler", func(ctx context.Context, a *app.App) error {
		err := errors.Join(a.Reconciler.Chores(ctx), a.Outbox.Deliver(ctx))
		if catchUp {
			_, failure := a.Reconciler.CatchUp(ctx)
			err = errors.Join(err, failure)
		}
		return err
	}, nil)
}
