package local

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"sync"
	"time"
)

const (
	// maxBatch is SQS's limit on one receive.
	maxBatch = 10
	// visibility is how long the template's queues of events hide a message that has been received.
	visibility = 6 * time.Minute
	// recheck is how often a receive that is waiting looks for a message whose delay has run out.
	recheck = 20 * time.Millisecond
)

// queue is an SQS queue in memory, on the installation's clock. While one of a
// group's messages is in flight, no other is given out. It is safe for concurrent use.
type queue[T any] struct {
	now   func() time.Time
	delay time.Duration

	mu   sync.Mutex
	sent int
	// waiting is in the order of sending. inFlight is by receipt.
	waiting  []*message[T]
	inFlight map[string]*message[T]
	// changed is closed, and replaced, when a message may have become ready.
	changed chan struct{}
}

type message[T any] struct {
	body T
	// group is empty on a standard queue.
	group        string
	id, receives int
	hiddenUntil  time.Time
}

// receipt is good until the message is received again.
func (m message[T]) receipt() string { return strconv.Itoa(m.id) + "/" + strconv.Itoa(m.receives) }

func newQueue[T any](now func() time.Time, delay time.Duration) *queue[T] {
	return &queue[T]{now: now, delay: delay, inFlight: map[string]*message[T]{}, changed: make(chan struct{})}
}

// change edits the queue, and wakes those who wait on it.
func (q *queue[T]) change(edit func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	edit()
	close(q.changed)
	q.changed = make(chan struct{})
}

func (q *queue[T]) send(body T, group string) {
	q.change(func() {
		q.sent++
		m := &message[T]{body: body, group: group, id: q.sent}
		if q.delay > 0 {
			m.hiddenUntil = q.now().Add(q.delay)
		}
		q.waiting = append(q.waiting, m)
	})
}

// receive takes a batch, waiting by the real clock for its first message.
func (q *queue[T]) receive(ctx context.Context, wait time.Duration) []message[T] {
	for end := time.Now().Add(wait); ; {
		batch, changed := q.take()
		left := time.Until(end)
		if len(batch) > 0 || left <= 0 {
			return batch
		}
		select {
		case <-ctx.Done():
			return nil
		case <-changed:
		case <-time.After(min(left, recheck)):
		}
	}
}

func (q *queue[T]) take() (batch []message[T], changed <-chan struct{}) {
	q.mu.Lock()
	defer q.mu.Unlock()
	now, locked := q.now(), map[string]bool{}
	for receipt, m := range q.inFlight {
		if m.hiddenUntil.After(now) {
			locked[m.group] = m.group != ""
			continue
		}
		delete(q.inFlight, receipt)
		at, _ := slices.BinarySearchFunc(q.waiting, m.id, func(m *message[T], id int) int { return cmp.Compare(m.id, id) })
		q.waiting = slices.Insert(q.waiting, at, m)
	}
	q.waiting = slices.DeleteFunc(q.waiting, func(m *message[T]) (taken bool) {
		if taken = len(batch) < maxBatch && !locked[m.group] && !m.hiddenUntil.After(now); taken {
			m.receives++
			m.hiddenUntil, q.inFlight[m.receipt()], batch = now.Add(visibility), m, append(batch, *m)
		}
		return taken
	})
	return batch, q.changed
}

// hide keeps a received message, and so its group, from being given out for d.
func (q *queue[T]) hide(receipt string, d time.Duration) {
	q.change(func() {
		if m := q.inFlight[receipt]; m != nil {
			m.hiddenUntil = q.now().Add(d)
		}
	})
}

func (q *queue[T]) delete(receipt string) { q.change(func() { delete(q.inFlight, receipt) }) }

// hurry ends the queue's own delay for the messages now on it. A retry still waits its time.
func (q *queue[T]) hurry() {
	q.change(func() {
		for _, m := range q.waiting {
			m.hiddenUntil = time.Time{}
		}
	})
}

func (q *queue[T]) purge() {
	q.change(func() {
		q.waiting = nil
		clear(q.inFlight)
	})
}

func (q *queue[T]) depth() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.waiting) + len(q.inFlight)
}
