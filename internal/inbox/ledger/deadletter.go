package ledger

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/record"
)

// DeadLetters is the queue of messages that could not be processed.
type DeadLetters interface {
	Receive(ctx context.Context, wait time.Duration) ([]Message, error)
	Delete(ctx context.Context, m Message) error
	Delay(ctx context.Context, m Message, d time.Duration) error
	// Depth counts the messages, received or not. It can lag.
	Depth(ctx context.Context) (int, error)
}

const (
	// deadLetterWait makes a receive a long poll. One so short can still come back empty from a queue that is not.
	deadLetterWait = time.Second
	// maxEmptyPolls ends a visit while the queue's count says that there is more: it
	// may be out of date, or include letters that wait behind those already in hand.
	maxEmptyPolls = 5
)

// Peek lists the events of the dead letters and leaves them in place. SQS shows
// at most ten for one purchase.
func (l *Ledger) Peek(ctx context.Context, dlq DeadLetters) ([]*record.Event, error) {
	events := []*record.Event{}
	err := l.visit(ctx, dlq, func(_ Message, event *record.Event) (bool, error) {
		events = append(events, event)
		return false, nil
	})
	return events, err
}

// Redrive empties the dead-letter queue, queues its unfinished events again and
// returns their ids, with a count of the letters dropped since there was nothing left
// to do. An event that fails again meanwhile stays a dead letter.
func (l *Ledger) Redrive(ctx context.Context, dlq DeadLetters, by record.Actor) (moved []string, dropped int, err error) {
	moved = []string{}
	err = l.visit(ctx, dlq, func(m Message, event *record.Event) (bool, error) {
		switch {
		case slices.Contains(moved, event.ID):
			return event.Status != record.Failed, nil
		case event.Kind == "" || event.IsFinished():
			dropped++
			return true, nil
		}
		audit := record.NewAudit(l.Now(), by, record.ActionRedrive, event.ID, "")
		if err := l.reopen(ctx, audit, func() (*record.Event, error) { return l.entryFor(ctx, m) }); err != nil {
			return false, err
		}
		moved = append(moved, event.ID)
		return true, nil
	})
	return moved, dropped, err
}

// visit shows each dead letter to fn once, deletes those that fn has dealt with, and puts the rest back.
func (l *Ledger) visit(ctx context.Context, dlq DeadLetters, fn func(Message, *record.Event) (dealtWith bool, err error)) (err error) {
	held := map[string]Message{}
	defer func() {
		for _, m := range held {
			err = errors.Join(err, dlq.Delay(context.WithoutCancel(ctx), m, 0))
		}
	}()
	for empty := 0; empty < maxEmptyPolls; {
		batch, err := dlq.Receive(ctx, deadLetterWait)
		if err != nil {
			return err
		}
		empty++
		for _, m := range batch {
			_, seen := held[m.ID]
			if held[m.ID] = m; seen {
				continue
			}
			empty = 0
			event, err := l.entryFor(ctx, m)
			if err != nil {
				return err
			}
			dealtWith, err := fn(m, event)
			if err == nil && dealtWith {
				delete(held, m.ID)
				err = dlq.Delete(ctx, m)
			}
			if err != nil {
				return err
			}
		}
		if empty > 0 {
			if depth, err := dlq.Depth(ctx); err != nil || depth <= len(held) {
				return err
			}
		}
	}
	return nil
}

// entryFor reads a message's event, or makes it anew if the table has lost it.
func (l *Ledger) entryFor(ctx context.Context, m Message) (*record.Event, error) {
	event, err := record.Fetch(ctx, l.Store, record.NewEvent(m.Trigger.ID))
	if err == nil && !event.Exists() {
		event = NewPending(m.Trigger, l.Now())
	}
	return event, err
}
