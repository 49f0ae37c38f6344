// Package ledger records each event and sees that it reaches the queue: at
// receipt, again when it is overdue, and again when a person asks.
package ledger

import (
	"context"
	"errors"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

const (
	// Overdue is how long past its expected attempt a pending event waits before it is queued again.
	Overdue = 2 * time.Minute
	// requeuePause keeps a long backlog from being queued again at every sweep.
	requeuePause = 15 * time.Minute
	// maxRequeues bounds one sweep, so that it cannot double a burst that is merely queued.
	maxRequeues = 500
)

// Queue takes triggers to the processor.
type Queue interface {
	Send(ctx context.Context, t record.Trigger) error
}

// Lanes is two queues as one, so that a buyer never waits behind renewals.
type Lanes struct {
	Prompt Queue
	// Routine may be nil. Prompt then takes everything.
	Routine Queue
}

// Send implements Queue.
func (l Lanes) Send(ctx context.Context, t record.Trigger) error {
	if t.Hints.Routine && l.Routine != nil {
		return l.Routine.Send(ctx, t)
	}
	return l.Prompt.Send(ctx, t)
}

// Message is a trigger as it comes off a queue.
type Message struct {
	Trigger record.Trigger
	ID      string
	Receipt string
	// Receives counts this message's deliveries, this one included.
	Receives int
}

// Ledger is the record of events, joined to the queue.
type Ledger struct {
	Store record.Store
	Queue Queue
	Now   func() time.Time
	// Live says which of Stripe's modes this stack serves.
	Live bool
}

// Outcome is what became of a delivery.
type Outcome string

// The outcomes. A duplicate is an event that is finished, not one that was seen.
const (
	Queued    Outcome = "queued"
	Duplicate Outcome = "duplicate"
	Ignored   Outcome = "ignored"
)

// Receive records an event whose origin has been verified. Once it returns
// without error, the event will be applied.
func (l *Ledger) Receive(ctx context.Context, body []byte) (record.Trigger, Outcome, error) {
	t, ignore, err := Parse(body, l.Live)
	if err != nil {
		return t, "", err
	}
	if ignore == "" {
		outcome, err := l.Accept(ctx, t)
		return t, outcome, err
	}
	event := NewPending(t, l.Now())
	event.Finish(record.Ignored, ignore, event.Received)
	err = l.Store.Commit(ctx, record.Put(event))
	if recorded := errors.Is(err, record.ErrConflict) && !errors.Is(err, record.ErrContended); err != nil && !recorded {
		return t, "", err
	}
	return t, Ignored, nil
}

// Accept records a trigger and queues it, again if need be, unless it is finished.
func (l *Ledger) Accept(ctx context.Context, t record.Trigger) (Outcome, error) {
	unfinished, err := l.Store.Admit(ctx, NewPending(t, l.Now()))
	if err != nil {
		return "", err
	}
	if !unfinished {
		return Duplicate, nil
	}
	return Queued, l.Queue.Send(ctx, t)
}

// NewPending makes the ledger entry for a trigger just received.
func NewPending(t record.Trigger, now time.Time) *record.Event {
	event := record.NewEvent(t.ID)
	event.Trigger, event.Status = t, record.Pending
	event.Received, event.Due = entitlement.At(now), entitlement.At(now).Add(Overdue)
	return event
}

// Sweep queues again the pending events that are overdue, and says how many.
func (l *Ledger) Sweep(ctx context.Context) (int, error) {
	now := entitlement.At(l.Now())
	candidates := l.Store.List(ctx, record.Range{List: record.EventList(record.Pending), Before: record.Sortable(now.Add(-Overdue) + 1)})
	requeued := 0
	for event, err := range record.Each[record.Event](ctx, l.Store, candidates) {
		if err != nil {
			return requeued, err
		}
		if event.Status != record.Pending || event.Due > now {
			continue
		}
		// Most overdue events are in a backlog, which must not spill into the prompt lane.
		event.Hints.Routine = true
		if err := l.Queue.Send(ctx, event.Trigger); err != nil {
			return requeued, err
		}
		event.Due = now.Add(requeuePause)
		// A conflict means that the processor has the event in hand.
		if err := l.Store.Commit(ctx, record.Put(event)); err != nil && !errors.Is(err, record.ErrConflict) {
			return requeued, err
		}
		if requeued++; requeued == maxRequeues {
			break
		}
	}
	return requeued, nil
}

// OldestUnfinished is the age of the oldest pending or failed event, or zero.
func (l *Ledger) OldestUnfinished(ctx context.Context) (time.Duration, error) {
	var age time.Duration
	for _, status := range []record.EventStatus{record.Pending, record.Failed} {
		events, err := l.List(ctx, Filter{Status: status, Limit: 1, OldestFirst: true})
		if err != nil {
			return 0, err
		}
		for _, event := range events {
			age = max(age, l.Now().Sub(event.Received.UTC()))
		}
	}
	return age, nil
}
