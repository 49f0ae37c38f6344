// Package processor takes events off the queue and hands them to the engine. It
// decides what is retried, when, and what goes to the dead-letter queue.
package processor

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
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

// Queue is the queue that a processor's messages come from.
type Queue interface {
	Receive(ctx context.Context, wait time.Duration) ([]ledger.Message, error)
	Delete(ctx context.Context, m ledger.Message) error
	Delay(ctx context.Context, m ledger.Message, d time.Duration) error
}

// Processor applies the events that come off one lane's queue.
type Processor struct {
	// Apply answers a group of events about one object, and marks them finished.
	Apply       func(ctx context.Context, events []*record.Event) error
	Store       record.Store
	Now         func() time.Time
	Queue       Queue
	DeadLetters ledger.Queue
	Metrics     metric.Sink
	Log         *slog.Logger
	Wait        func(ctx context.Context, d time.Duration) error
	// Jitter returns a random time up to its argument.
	Jitter func(time.Duration) time.Duration
	// Workers is how many of a batch's purchases are read at once.
	Workers int
	// Routine, if set, takes at its back the events that would hold up others here.
	Routine ledger.Queue
	// Edits, if set, is the allowance of events that only edit a purchase. The rest go to Routine.
	Edits Allowance
	// Patience, if set, bounds each call to Stripe in an event's first attempt.
	Patience time.Duration
	// Owed says how long it will take to earn back the allowance of reads that has been spent.
	Owed func() time.Duration
	// Paced makes a batch wait that out before it returns.
	Paced bool
}

// job is an unfinished event and the messages in the batch that carry it.
type job struct {
	event    *record.Event
	messages []ledger.Message
}

// Process handles one batch and returns the messages that must stay on the
// queue. Events about one purchase share one read of Stripe, and fail alone.
func (p *Processor) Process(ctx context.Context, batch []ledger.Message) (retry []ledger.Message) {
	work, cancel := beforeWrapUp(ctx)
	defer cancel()
	var all tally
	p.handle(ctx, work, batch, all.add)
	p.rest(work, all.pause())
	return all.retry
}

// beforeWrapUp returns the context for reading and committing, which ends in time to record a failure.
func beforeWrapUp(ctx context.Context) (context.Context, context.CancelFunc) {
	if deadline, ok := ctx.Deadline(); ok {
		return context.WithDeadline(ctx, deadline.Add(-wrapUp))
	}
	return ctx, func() {}
}

// rest holds the invocation's place in Lambda for at least d.
func (p *Processor) rest(ctx context.Context, d time.Duration) {
	if p.Paced {
		d = max(d, p.Owed()-handOver)
	}
	if d > 0 {
		_ = p.Wait(ctx, d) // The deadline only cuts the pause short.
	}
}

// handle works through a batch, and gives each message to done exactly once, as soon as its purchase has been dealt with.
func (p *Processor) handle(ctx, work context.Context, batch []ledger.Message, done func([]ledger.Message, outcome)) {
	var readable []ledger.Message
	for _, m := range batch {
		if m.Trigger.ID == "" {
			// Left to the queue's redrive policy, which moves it to the DLQ intact.
			p.Log.ErrorContext(ctx, "a message is not an event", "message", m.ID)
			done([]ledger.Message{m}, outcome{retry: p.hold(ctx, []ledger.Message{m}, time.Second)})
		} else {
			readable = append(readable, m)
		}
	}
	var workers errgroup.Group
	workers.SetLimit(max(p.Workers, 1))
	start := func(messages []ledger.Message, task func() outcome) {
		workers.Go(func() error {
			done(messages, task())
			return nil
		})
	}
	kept, over := p.overflow(readable)
	for _, m := range over {
		start([]ledger.Message{m}, func() outcome { return p.demote(ctx, m) })
	}
	_ = workers.Wait()
	groups, finished, err := p.unfinished(work, kept)
	if err != nil {
		p.Log.ErrorContext(ctx, "the ledger could not be read", "error", err)
		done(kept, outcome{retry: p.hold(ctx, kept, backoff(receives(kept)))})
		return
	}
	for _, group := range groups {
		var messages []ledger.Message
		for _, j := range group {
			messages = append(messages, j.messages...)
		}
		start(messages, func() outcome { return p.run(ctx, work, group) })
	}
	start(finished, func() outcome { return outcome{} })
	_ = workers.Wait()
}

// outcome is what became of one purchase's events.
type outcome struct {
	retry []ledger.Message
	// refused is set if the read met Stripe's rate limit.
	refused bool
}

// tally adds up an invocation's outcomes. It is safe for concurrent use.
type tally struct {
	mu       sync.Mutex
	retry    []ledger.Message
	refusals time.Duration
}

func (t *tally) add(_ []ledger.Message, o outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.retry = append(t.retry, o.retry...); o.refused {
		t.refusals += refusalPause
	}
}

// pause is how long the invocation must hold its place for the reads that Stripe refused.
func (t *tally) pause() time.Duration {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.refusals
}

// unfinished reads the batch's events and groups those that still need work. The messages of the others are finished.
func (p *Processor) unfinished(ctx context.Context, batch []ledger.Message) (groups [][]job, finished []ledger.Message, err error) {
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
		return nil, nil, err
	}
	for _, j := range jobs {
		if !j.event.Exists() {
			// The table was restored to a time before the event, and the message is all there is.
			j.event = ledger.NewPending(j.messages[0].Trigger, p.Now())
		}
		if j.event.IsFinished() {
			finished = append(finished, j.messages...)
			continue
		}
		j.event.Hints = j.messages[0].Trigger.Hints
		if i := slices.IndexFunc(groups, func(g []job) bool { return g[0].event.Group() == j.event.Group() }); i >= 0 {
			groups[i] = append(groups[i], j)
		} else {
			groups = append(groups, []job{j})
		}
	}
	return groups, finished, nil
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
		ctx = billing.WithPatience(ctx, p.Patience)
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
