package reconcile

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/record"
)

const (
	catchUpEvery = time.Hour
	// catchUpOverlap allows for an event that appears in the list later than the time it bears.
	catchUpOverlap = 10 * time.Minute
)

// CatchUp takes from Stripe's Events API what never reached the ledger, and says how many events that was.
func (r *Reconciler) CatchUp(ctx context.Context) (int, error) {
	cursor, err := r.catchUpCursor(ctx)
	if err != nil {
		return 0, err
	}
	return r.catchUp(ctx, cursor)
}

// catchUpCursor reads the cursor. The first starts now: what came before is the import's.
func (r *Reconciler) catchUpCursor(ctx context.Context) (*record.CatchUp, error) {
	cursor, err := record.Fetch(ctx, r.Store, record.NewCatchUp())
	if !cursor.Exists() {
		cursor.Since = r.now()
	}
	return cursor, err
}

func (r *Reconciler) catchUp(ctx context.Context, cursor *record.CatchUp) (missed int, err error) {
	listings := slices.Collect(slices.Chunk(ledger.EventTypes(), billing.MaxEventTypes))
	if cursor.Began == 0 {
		cursor.Began = r.now()
	}
	for cursor.Began != 0 {
		page, err := withRetry(ctx, r, func() (billing.Page[[]byte], error) {
			return r.Stripe.Events(ctx, listings[cursor.Listing], cursor.Since, cursor.After)
		})
		if gone := errors.Is(err, billing.ErrNotFound) || errors.Is(err, billing.ErrRejected); gone && cursor.After != "" {
			cursor.After = "" // The event that it stopped at has passed out of Stripe's 30 days.
			continue
		} else if err != nil {
			return missed, err
		}
		n, err := r.admitMissing(ctx, page.Items)
		if missed += n; err != nil {
			return missed, err
		}
		// While a walk is under way, Next keeps other workers off it.
		cursor.Next = r.now().Add(leaseLength)
		if cursor.After = page.Next; page.Next == "" {
			cursor.Listing++
		}
		if cursor.Listing == len(listings) {
			*cursor = record.CatchUp{Meta: cursor.Meta, Since: max(cursor.Since, cursor.Began.Add(-catchUpOverlap)), Next: cursor.Began.Add(catchUpEvery)}
		}
		if err := r.Store.Commit(ctx, record.Put(cursor)); errors.Is(err, record.ErrConflict) {
			return missed, nil // Another worker is ahead.
		} else if err != nil {
			return missed, err
		}
	}
	return missed, nil
}

func (r *Reconciler) admitMissing(ctx context.Context, bodies [][]byte) (missed int, err error) {
	var events []*record.Event
	for _, body := range bodies {
		if trigger, ignore, err := ledger.Parse(body, r.Ledger.Live); err == nil && ignore == "" {
			events = append(events, record.NewEvent(trigger.ID))
			trigger.Fetched = true
			events[len(events)-1].Trigger = trigger
		}
	}
	if err := record.GetAll(ctx, r.Store, events); err != nil {
		return 0, err
	}
	for _, event := range slices.Backward(events) {
		if !event.Exists() {
			if _, err := r.Ledger.Accept(ctx, event.Trigger); err != nil {
				return missed, err
			}
			missed++
		}
	}
	return missed, nil
}

func (r *Reconciler) skipEventsBefore(ctx context.Context, t record.Time) error {
	return record.Retry(func() error {
		cursor, err := record.Fetch(ctx, r.Store, record.NewCatchUp())
		if err != nil || cursor.Since >= t {
			return err
		}
		*cursor = record.CatchUp{Meta: cursor.Meta, Since: t, Next: cursor.Next}
		return r.Store.Commit(ctx, record.Put(cursor))
	})
}
