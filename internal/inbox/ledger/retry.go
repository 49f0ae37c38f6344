package ledger

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/paidup-dev/paidup/internal/record"
)

// ErrFinished means that an event was applied or dismissed after it was chosen for a retry.
var ErrFinished = errors.New("it has been applied or dismissed")

// Retry is Replay for an event chosen from a list of the unfinished. One that has finished since is left as it is.
func (l *Ledger) Retry(ctx context.Context, id string, by record.Actor) error {
	audit := record.NewAudit(l.Now(), by, record.ActionReplay, id, "")
	return l.reopen(ctx, audit, func() (*record.Event, error) {
		event, err := l.Event(ctx, id)
		if err == nil && event.IsFinished() {
			err = fmt.Errorf("%s was not queued: %w", id, ErrFinished)
		}
		return event, err
	})
}

// DropLetters deletes the dead letters of events that have just been replayed or dismissed, unless they have failed again.
func (l *Ledger) DropLetters(ctx context.Context, dlq DeadLetters, events []string) error {
	if len(events) == 0 {
		return nil
	}
	err := l.visit(ctx, dlq, func(_ Message, event *record.Event) (bool, error) {
		return event.Status != record.Failed && slices.Contains(events, event.ID), nil
	})
	if err != nil {
		return fmt.Errorf("clear the dead letters: %w", err)
	}
	return nil
}
