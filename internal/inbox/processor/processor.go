// Package processor takes events off the queue and hands them to the engine. It
// decides what is retried, when, and what goes to the dead-letter queue.
package processor

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/ops/metric"
	"github.com/paidup-dev/paidup/internal/record"
)

const (
	// MaxReceives is when a passing failure is given up on: after about seven
	// hours. The queue's own maxReceiveCount must be higher.
	MaxReceives = 90
	// notFoundReceives is when "no such object" is believed.
	notFoundReceives = 3
	// wrapUp is the time kept back before a deadline to record what has failed.
	wrapUp = 8 * time.Second
	// promptReceives is how many tries a failing event gets in the prompt lane, where it holds up its purchase's later events.
	promptReceives = 3
	// refusalPause is how long a batch goes on holding its place in Lambda for each read that met Stripe's rate limit.
	// That slows every processor to one refused call a second, with nothing shared between them.
	refusalPause = time.Second
	// handOver is about the time between one batch's end and the next one's first read, which earns allowance too.
	handOver = 100 * time.Millisecond
)

// backoff is the wait after a message's n-th failure. The first retries are
// quick, since a buyer may be waiting; the last step is how long recovery can take.
func backoff(n int) time.Duration {
	steps := [...]time.Duration{2 * time.Second, 8 * time.Second, 30 * time.Second, time.Minute, 2 * time.Minute, 5 * time.Minute}
	return steps[min(max(n, 1), len(steps))-1]
}

// Delayer holds a message back for a while.
type Delayer interface {
	Delay(ctx context.Context, m ledger.Message, d time.Duration) error
}

// Processor applies the events that come off one lane's queue.
type Processor struct {
	// Apply answers a group of events about one object, and marks them finished.
	Apply       func(ctx context.Context, events []*record.Event) error
	Store       record.Store
	Now         func() time.Time
	Queue       Delayer
	DeadLetters ledger.Queue
	Metrics     metric.Sink
	Log         *slog.Logger
	Wait        func(ctx context.Context, d time.Duration) error
	// Workers is how many of a batch's purchases are read at once.
	Workers int
	// Routine, if set, takes at its back the events that would hold up others here.
	Routine ledger.Queue
	// Patience, if set, bounds an event's first attempt. A batch takes as long as its slowest purchase.
	Patience time.Duration
	// Owed, if set, says how long to wait after a batch to stay within the allowance of reads.
	Owed func() time.Duration
}

// job is an unfinished event and the messages in the batch that carry it.
type job struct {
	event    *record.Event
	messages []ledger.Message
}

// Process handles one batch and returns the messages that must stay on the
// queue. Events about one purchase share one read of Stripe, and fail alone.
func (p *Processor) Process(ctx context.Context, batch []ledger.Message) (retry []ledger.Message) {
	work := ctx
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		work, cancel = context.WithDeadline(ctx, deadline.Add(-wrapUp))
		defer cancel()
	}
	var readable []ledger.Message
	for _, m := range batch {
		if m.Trigger.ID == "" {
			// Left to the queue's redrive policy, which moves it to the DLQ intact.
			p.Log.ErrorContext(ctx, "a message is not an event", "message", m.ID)
			retry = append(retry, p.hold(ctx, []ledger.Message{m}, time.Second)...)
		} else {
			readable = append(readable, m)
		}
	}
	groups, err := p.unfinished(work, readable)
	if err != nil {
		p.Log.ErrorContext(ctx, "the ledger could not be read", "error", err)
		return append(retry, p.hold(ctx, readable, backoff(receives(readable)))...)
	}
	outcomes := make([]outcome, len(groups))
	var workers errgroup.Group
	workers.SetLimit(max(p.Workers, 1))
	for i, group := range groups {
		workers.Go(func() error {
			outcomes[i] = p.run(ctx, work, group)
			return nil
		})
	}
	_ = workers.Wait()
	var pause time.Duration
	for _, o := range outcomes {
		if retry = append(retry, o.retry...); o.refused {
			pause += refusalPause
		}
	}
	if p.Owed != nil {
		pause = max(pause, p.Owed()-handOver)
	}
	if pause > 0 {
		_ = p.Wait(work, pause) // The deadline only cuts the pause short.
	}
	return retry
}

// outcome is what became of one purchase's events.
type outcome struct {
	retry []ledger.Message
	// refused is set if the read met Stripe's rate limit.
	refused bool
}

// unfinished reads the batch's events and groups those that still need work.
func (p *Processor) unfinished(ctx context.Context, batch []ledger.Message) ([][]job, error) {
	var jobs []job
	var events []*record.Event
	for _, m := range batch {
		i := slices.IndexFunc(events, func(e *record.Event) bool { return e.ID == m.Trigger.ID })
		if i < 0 {
			i, events = len(events), append(events, record.NewEvent(m.Trigger.ID))
			jobs = append(jobs, job{event: events[i]})
		}
		jobs[i].messages = append(jobs[i].messages, m)
	}
	if err := record.GetAll(ctx, p.Store, events); err != nil {
		return nil, err
	}
	var groups [][]job
	for _, j := range jobs {
		if !j.event.Exists() {
			// The table was restored to a time before the event, and the message is all there is.
			j.event = ledger.NewPending(j.messages[0].Trigger, p.Now())
		}
		if j.event.IsFinished() {
			continue
		}
		j.event.Hints = j.messages[0].Trigger.Hints
		if i := slices.IndexFunc(groups, func(g []job) bool { return g[0].event.Group() == j.event.Group() }); i >= 0 {
			groups[i] = append(groups[i], j)
		} else {
			groups = append(groups, []job{j})
		}
	}
	return groups, nil
}

func (p *Processor) run(ctx, work context.Context, group []job) (o outcome) {
	events := make([]*record.Event, len(group))
	for i, j := range group {
		events[i] = j.event
	}
	err := p.apply(work, events)
	o.refused = errors.Is(err, billing.ErrRateLimited)
	unread, restApplied := errors.AsType[*engine.UnreadError](err)
	// One event may name something that cannot be read. It must not take the others with it.
	split := !restApplied && len(group) > 1 && !errors.Is(err, billing.ErrUnavailable) && (engine.IsPermanent(err) || errors.Is(err, billing.ErrNotFound))
	for _, j := range group {
		cause := err
		if restApplied {
			cause = unread.Events[j.event.ID]
		}
		switch {
		case split:
			o.retry = append(o.retry, p.run(ctx, work, []job{j}).retry...)
		case cause != nil:
			o.retry = append(o.retry, p.fail(ctx, j, cause)...)
		}
	}
	return o
}

func (p *Processor) apply(ctx context.Context, events []*record.Event) error {
	if p.Patience > 0 && slices.ContainsFunc(events, func(e *record.Event) bool { return e.Attempts == 0 }) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, p.Patience)
		defer cancel()
	}
	return p.Apply(ctx, events)
}

// fail records why an event was not applied, then holds it back or sends it to another queue.
func (p *Processor) fail(ctx context.Context, j job, cause error) (retry []ledger.Message) {
	n := receives(j.messages)
	unknown := errors.Is(cause, billing.ErrNotFound) && n >= notFoundReceives
	giveUp := engine.IsPermanent(cause) || unknown || n >= MaxReceives
	p.Log.ErrorContext(ctx, "an event was not applied", "event", j.event.ID, "receives", n, "giving_up", giveUp, "error", cause)
	if unknown {
		p.Metrics(metric.PurchasesUnknown, 1)
	}

	event := j.event
	event.Attempts++
	event.Status, event.Reason, event.Due = record.Pending, cause.Error(), entitlement.At(p.Now()).Add(backoff(n)+ledger.Overdue)
	var next ledger.Queue
	switch slow := event.Attempts == 1 && errors.Is(cause, context.DeadlineExceeded); {
	case giveUp:
		event.Status, event.Due, next = record.Failed, 0, p.DeadLetters
	case slow, !event.Hints.Routine && n >= promptReceives:
		next = p.Routine
	}
	err := p.Store.Commit(ctx, record.Put(event))
	if err == nil && next != nil {
		event.Hints.Routine = true
		if err = next.Send(ctx, event.Trigger); err == nil {
			return nil
		}
	}
	if err != nil {
		p.Log.ErrorContext(ctx, "a failure could not be recorded", "event", event.ID, "error", err)
	}
	return p.hold(ctx, j.messages, backoff(n))
}

// hold keeps messages on the queue for d. If that fails they return after the queue's own timeout.
func (p *Processor) hold(ctx context.Context, messages []ledger.Message, d time.Duration) []ledger.Message {
	for _, m := range messages {
		if err := p.Queue.Delay(ctx, m, d); err != nil {
			p.Log.WarnContext(ctx, "a retry could not be scheduled", "event", m.Trigger.ID, "error", err)
		}
	}
	return messages
}

func receives(messages []ledger.Message) int {
	n := 1
	for _, m := range messages {
		n = max(n, m.Receives)
	}
	return n
}
