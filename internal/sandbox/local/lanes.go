package local

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/notify"
	"github.com/paidup-dev/paidup/internal/record"
)

// Limits is how many batches Lambda takes from each queue at once, and how long the routine queue delays a message.
type Limits struct {
	Prompt, Routine, Notifications int
	RoutineDelay                   time.Duration
	// ReadsPerSecond is the template's StripeReadsPerSecond.
	ReadsPerSecond int
}

// TemplateLimits returns the template's defaults.
func TemplateLimits() Limits {
	return Limits{Prompt: 2, Routine: 2, Notifications: 2, RoutineDelay: 5 * time.Second}
}

// processorTimeout is the template's.
const processorTimeout = time.Minute

// queues is a deployment's three queues, in memory. Dead letters stay in the emulator, where other processes read them.
type queues struct {
	prompt, routine eventQueue
	notifications   notificationQueue
	// handedOver is set once the emulator's queues take every message instead.
	handedOver atomic.Bool
}

// replace puts the queues in the place of the emulator's.
func (q *queues) replace(p *app.Ports, now func() time.Time, limits Limits) {
	q.prompt = eventQueue{newQueue[record.Trigger](now, 0), p.Queue, &q.handedOver}
	q.routine = eventQueue{newQueue[record.Trigger](now, limits.RoutineDelay), p.Routine, &q.handedOver}
	q.notifications = notificationQueue{newQueue[[]record.Key](now, 0), p.Notifications, &q.handedOver}
	if p.Queue, p.Routine = q.prompt, q.routine; p.Notifications != nil {
		p.Notifications = q.notifications
	}
}

// eventQueue is an app.Queue.
type eventQueue struct {
	*queue[record.Trigger]
	emulated   ledger.Queue
	handedOver *atomic.Bool
}

func (q eventQueue) Send(ctx context.Context, t record.Trigger) error {
	if q.handedOver.Load() {
		return q.emulated.Send(ctx, t)
	}
	q.send(t, t.Group())
	return nil
}

func (q eventQueue) Receive(ctx context.Context, wait time.Duration) (batch []ledger.Message, _ error) {
	for _, m := range q.receive(ctx, wait) {
		batch = append(batch, ledger.Message{Trigger: m.body, ID: strconv.Itoa(m.id), Receipt: m.receipt(), Receives: m.receives})
	}
	return batch, nil
}

func (q eventQueue) Delay(_ context.Context, m ledger.Message, d time.Duration) error {
	q.hide(m.Receipt, d)
	return nil
}

func (q eventQueue) Delete(_ context.Context, m ledger.Message) error {
	q.delete(m.Receipt)
	return nil
}

func (q eventQueue) Depth(context.Context) (int, error) { return q.depth(), nil }

// invoke does what Lambda does with one batch, and reports whether there was one.
func (q eventQueue) invoke(ctx context.Context, a *app.App, wait time.Duration) bool {
	batch, _ := q.Receive(ctx, wait) // It cannot fail.
	if len(batch) == 0 {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, processorTimeout)
	defer cancel()
	handle := a.Processor.Serve
	if wait == 0 { // Whoever is draining the queue must not wait for a poll to end.
		handle = a.Processor.Process
	}
	retry := handle(ctx, batch)
	for _, m := range batch {
		if !slices.Contains(retry, m) {
			q.delete(m.Receipt)
		}
	}
	return true
}

// notificationQueue is a notify.Queue.
type notificationQueue struct {
	*queue[[]record.Key]
	emulated   notify.Queue
	handedOver *atomic.Bool
}

func (q notificationQueue) Send(ctx context.Context, keys []record.Key) error {
	if q.handedOver.Load() {
		return q.emulated.Send(ctx, keys)
	}
	q.send(keys, "")
	return nil
}

func (q notificationQueue) invoke(ctx context.Context, a *app.App, wait time.Duration) bool {
	var keys []record.Key
	batch := q.receive(ctx, wait)
	for _, m := range batch {
		keys = append(keys, m.body...)
		q.delete(m.receipt()) // Whatever fails is the reconciler's by the time that it would come back.
	}
	if err := a.Outbox.DeliverNew(ctx, keys); err != nil && ctx.Err() == nil {
		a.Log.ErrorContext(ctx, "background work failed", "error", err)
	}
	return len(batch) > 0
}

// eventSource is a queue and the instances of the function that it feeds. As in Lambda, batches that run at once share no App.
type eventSource struct {
	invoke    func(ctx context.Context, a *app.App, wait time.Duration) bool
	instances []*app.App
}

// each runs work for every instance at once, and waits for them all.
func (s eventSource) each(work func(*app.App)) {
	var running sync.WaitGroup
	for _, a := range s.instances {
		running.Go(func() { work(a) })
	}
	running.Wait()
}

// drain handles batches until none is ready, and reports whether there was any.
func (s eventSource) drain(ctx context.Context) bool {
	var worked atomic.Bool
	s.each(func(a *app.App) {
		for s.invoke(ctx, a, 0) {
			worked.Store(true)
		}
	})
	return worked.Load()
}

// Poll works on every queue until the context ends.
func (in *Instance) Poll(ctx context.Context) {
	var sources sync.WaitGroup
	for _, s := range []eventSource{in.prompt, in.routine, in.notifier} {
		sources.Go(func() {
			s.each(func(a *app.App) {
				for ctx.Err() == nil {
					if s.invoke(ctx, a, time.Minute) {
						in.throttles.lambda.count()
					}
				}
			})
		})
	}
	sources.Wait()
}

// ApplyQueued works on both lanes until no event is ready. The routine lane's delay ends when the prompt one is empty.
func (in *Instance) ApplyQueued(ctx context.Context) {
	for worked := true; worked; worked = in.routine.drain(ctx) {
		in.prompt.drain(ctx)
		in.queues.routine.hurry()
	}
}

// NotifyQueued makes the first attempt at each notification that is queued.
func (in *Instance) NotifyQueued(ctx context.Context) { in.notifier.drain(ctx) }

// Purge empties every queue.
func (in *Instance) Purge(ctx context.Context) error {
	in.queues.prompt.purge()
	in.queues.routine.purge()
	in.queues.notifications.purge()
	for {
		letters, err := in.DeadLetters.Receive(ctx, 0)
		if err != nil || len(letters) == 0 {
			return err
		}
		for _, m := range letters {
			if err := in.DeadLetters.Delete(ctx, m); err != nil {
				return err
			}
		}
	}
}

// HandOver sends all later messages to the emulator's queues, for functions that run elsewhere.
func (in *Instance) HandOver() { in.queues.handedOver.Store(true) }
