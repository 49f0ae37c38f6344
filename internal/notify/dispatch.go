package notify

import (
	"context"
	"log/slog"
	"time"

	"github.com/paidup-dev/paidup/internal/record"
)

// A queue makes the first attempt at each of the app's notifications, straight after its commit.
// The outbox stays the record of what is owed: whatever the queue loses, or is late with, a pass delivers.
const (
	// firstTimeout bounds the queue's attempt. A batch takes as long as its slowest delivery.
	firstTimeout = 3 * time.Second
	// queueTurn is how long after a notification is made the queue may start on it.
	queueTurn = time.Minute
	// passTurn is when a pass may. The gap covers an attempt under way, so that the two do not both send it.
	passTurn = queueTurn + 15*time.Second
)

// Queue takes the keys of new notifications to DeliverNew.
type Queue interface {
	Send(ctx context.Context, keys []record.Key) error
}

// Dispatcher is a store that queues the app's notifications once they are committed.
type Dispatcher struct {
	record.Store
	Queue Queue
	Log   *slog.Logger
}

// Commit implements record.Store. It does not fail because the queue does.
func (d Dispatcher) Commit(ctx context.Context, writes ...record.Write) error {
	if err := d.Store.Commit(ctx, writes...); err != nil {
		return err
	}
	var keys []record.Key
	for _, w := range writes {
		if n, ok := w.Record.(*record.Notification); ok && w.Op == record.OpSet && n.Channel == record.ToApp {
			keys = append(keys, n.Key)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	if err := d.Queue.Send(ctx, keys); err != nil {
		d.Log.WarnContext(ctx, "notifications were not queued, and wait for the reconciler", "error", err)
	}
	return nil
}

// DeliverNew makes the first attempt at notifications that a Dispatcher queued. It is safe to repeat.
func (o *Outbox) DeliverNew(ctx context.Context, keys []record.Key) error {
	return inParallel(o.Workers, keys, func(key record.Key) error { return o.deliver(ctx, key, firstTimeout, isQueueTurn) })
}

func isQueueTurn(n *record.Notification, now record.Time) bool {
	return n.Attempts == 0 && now < n.Created.Add(queueTurn)
}

func (o *Outbox) isPassTurn(n *record.Notification, now record.Time) bool {
	return !o.Dispatched || n.Channel != record.ToApp || n.Attempts > 0 || now >= n.Created.Add(passTurn)
}
