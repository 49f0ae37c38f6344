package apptest

import (
	"context"
	"sync"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
)

// heldQueue makes a message's delay run by the world's clock instead of the emulator's.
type heldQueue struct {
	app.Queue
	now func() time.Time

	mu   sync.Mutex
	held map[ledger.Message]time.Time
}

func (q *heldQueue) Delay(ctx context.Context, m ledger.Message, d time.Duration) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.held == nil {
		q.held = map[ledger.Message]time.Time{}
	}
	q.held[m] = q.now().Add(d)
	return q.Queue.Delay(ctx, m, time.Hour)
}

func (q *heldQueue) release(ctx context.Context) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	for m, until := range q.held {
		if !until.After(q.now()) {
			delete(q.held, m)
			if err := q.Queue.Delay(ctx, m, 0); err != nil {
				return err
			}
		}
	}
	return nil
}
