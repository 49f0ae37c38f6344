package ledger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// ErrUnknownEvent means that the ledger has no such event.
var ErrUnknownEvent = errors.New("no such event in the ledger")

// Filter selects events. Each zero field selects all.
type Filter struct {
	Status record.EventStatus
	// Since includes its moment, and Until does not.
	Since, Until record.Time
	Limit        int
	OldestFirst  bool
}

// List returns events by the time they were received, newest first unless asked otherwise.
func (l *Ledger) List(ctx context.Context, f Filter) ([]*record.Event, error) {
	events := []*record.Event{}
	for _, status := range record.EventStatuses() {
		if f.Status != "" && f.Status != status {
			continue
		}
		found, err := record.Collect[record.Event](ctx, l.Store, l.Store.List(ctx, record.Range{
			List: record.EventList(status), Descending: !f.OldestFirst,
			After: record.Sortable(f.Since), Before: record.Sortable(cmp.Or(f.Until, entitlement.Forever)),
		}), f.Limit)
		if err != nil {
			return nil, err
		}
		events = append(events, slices.DeleteFunc(found, func(e *record.Event) bool { return e.Status != status })...)
	}
	slices.SortFunc(events, func(a, b *record.Event) int {
		return cmp.Or(cmp.Compare(a.Received, b.Received), cmp.Compare(a.ID, b.ID))
	})
	if !f.OldestFirst {
		slices.Reverse(events)
	}
	if f.Limit > 0 && len(events) > f.Limit {
		events = events[:f.Limit]
	}
	return events, nil
}

// Event reads one event.
func (l *Ledger) Event(ctx context.Context, id string) (*record.Event, error) {
	event, err := record.Fetch(ctx, l.Store, record.NewEvent(id))
	if err == nil && !event.Exists() {
		err = fmt.Errorf("%s: %w", id, ErrUnknownEvent)
	}
	return event, err
}

// ErrNotReplayable means that an event was ignored at receipt, so nothing was kept to act on.
var ErrNotReplayable = errors.New("there is nothing to replay")

// Replay makes an event pending again and queues it. That is always safe: an
// event only asks for a purchase to be read again.
func (l *Ledger) Replay(ctx context.Context, id string, by record.Actor) error {
	audit := record.NewAudit(l.Now(), by, record.ActionReplay, id, "")
	return l.reopen(ctx, audit, func() (*record.Event, error) {
		event, err := l.Event(ctx, id)
		if err == nil && event.Kind == "" {
			err = fmt.Errorf("%s is %s: %w", id, event.Reason, ErrNotReplayable)
		}
		return event, err
	})
}

// ErrNotFailed means that an event cannot be dismissed.
var ErrNotFailed = errors.New("only a failed event can be dismissed")

// Dismiss finishes a failed event that can never be applied, so that it stops raising the alarm.
func (l *Ledger) Dismiss(ctx context.Context, id string, by record.Actor) error {
	if strings.TrimSpace(by.Reason) == "" {
		return errors.New("a reason is required")
	}
	event, err := l.Event(ctx, id)
	if err != nil {
		return err
	}
	if event.Status != record.Failed {
		return fmt.Errorf("%s is %s, and %w", id, event.Status, ErrNotFailed)
	}
	// The operator's own words go in the audit list only, where erasure looks for them.
	event.Finish(record.Ignored, dismissedPrefix+event.Reason, entitlement.At(l.Now()))
	return l.Store.Commit(ctx, record.Put(event), record.Set(record.NewAudit(l.Now(), by, record.ActionDismiss, id, "")))
}

func (l *Ledger) reopen(ctx context.Context, audit *record.Audit, read func() (*record.Event, error)) error {
	var event *record.Event
	err := record.Retry(func() (err error) {
		if event, err = read(); err != nil {
			return err
		}
		event.Status, event.Reason, event.Finished = record.Pending, "", 0
		event.Due = entitlement.At(l.Now()).Add(Overdue)
		return l.Store.Commit(ctx, record.Put(event), record.Set(audit))
	})
	if err != nil {
		return err
	}
	return l.Queue.Send(ctx, event.Trigger)
}
