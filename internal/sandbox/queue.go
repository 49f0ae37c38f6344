package sandbox

import (
	"context"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/record"
)

// maxBatch is SQS's limit on one receive.
const maxBatch = 10

// memoryQueue is a queue for one consumer, on the shared clock. A message leaves
// it when it is received, and comes back only through Delay.
type memoryQueue struct {
	now func() time.Time

	mu    sync.Mutex
	sent  int
	ready []ledger.Message
	held  []heldMessage
}

type heldMessage struct {
	ledger.Message
	until time.Time
}

func (q *memoryQueue) Send(_ context.Context, t record.Trigger) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.sent++
	q.ready = append(q.ready, ledger.Message{ID: strconv.Itoa(q.sent), Trigger: t})
	return nil
}

func (q *memoryQueue) Receive(context.Context, time.Duration) ([]ledger.Message, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.held = slices.DeleteFunc(q.held, func(m heldMessage) (released bool) {
		if released = !m.until.After(q.now()); released {
			q.ready = append(q.ready, m.Message)
		}
		return released
	})
	batch := slices.Clone(q.ready[:min(len(q.ready), maxBatch)])
	q.ready = q.ready[len(batch):]
	for i := range batch {
		batch[i].Receives++
	}
	return batch, nil
}

func (q *memoryQueue) Delay(_ context.Context, m ledger.Message, d time.Duration) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.held = append(q.held, heldMessage{m, q.now().Add(d)})
	return nil
}

func (q *memoryQueue) Delete(context.Context, ledger.Message) error { return nil }

func (q *memoryQueue) Depth(context.Context) (int, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.ready) + len(q.held), nil
}

// take empties a queue, handing each message to use.
func take(ctx context.Context, q ledger.DeadLetters, use func(context.Context, record.Trigger) error) error {
	for {
		batch, err := q.Receive(ctx, 0)
		if err != nil || len(batch) == 0 {
			return err
		}
		for _, m := range batch {
			if err := use(ctx, m.Trigger); err != nil {
				return err
			}
			if err := q.Delete(ctx, m); err != nil {
				return err
			}
		}
	}
}

func (q *memoryQueue) clear() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.ready, q.held = nil, nil
}
