package sim

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/record"
)

// The queue's settings, as template.yaml has them.
const (
	visibility      = 360 * time.Second
	maxReceiveCount = 100
	maxBatch        = 10
)

var errReceipt = errors.New("simulated: the receipt handle has expired")

// fifo is an SQS FIFO queue on the simulated clock.
type fifo struct {
	now         func() time.Time
	deadLetters *fifo
	messages    []*message
	sent        int
}

type message struct {
	ledger.Message
	hiddenUntil time.Time
}

func (q *fifo) send(t record.Trigger) {
	q.sent++
	q.messages = append(q.messages, &message{Message: ledger.Message{ID: strconv.Itoa(q.sent), Trigger: t}})
}

// receive takes messages in order, but none from a group that has one in flight.
func (q *fifo) receive(limit int) []ledger.Message {
	locked := map[string]bool{}
	for _, m := range q.messages {
		if m.hiddenUntil.After(q.now()) {
			locked[m.Trigger.Group()] = true
		}
	}
	var batch []ledger.Message
	q.messages = slices.DeleteFunc(q.messages, func(m *message) (moved bool) {
		switch {
		case locked[m.Trigger.Group()] || len(batch) == limit:
		case m.Receives == maxReceiveCount && q.deadLetters != nil:
			q.deadLetters.send(m.Trigger)
			return true
		default:
			m.Receives++
			m.Receipt, m.hiddenUntil = m.ID+"/"+strconv.Itoa(m.Receives), q.now().Add(visibility)
			batch = append(batch, m.Message)
		}
		return false
	})
	return batch
}

// delay and remove need the receipt of the message's latest receive.
func (q *fifo) delay(receipt string, d time.Duration) error {
	for _, m := range q.messages {
		if m.Receipt == receipt && m.hiddenUntil.After(q.now()) {
			m.hiddenUntil = q.now().Add(d)
			return nil
		}
	}
	return errReceipt
}

func (q *fifo) remove(receipt string) {
	q.messages = slices.DeleteFunc(q.messages, func(m *message) bool { return m.Receipt == receipt })
}

func (q *fifo) carries(event string) bool {
	return slices.ContainsFunc(q.messages, func(m *message) bool { return m.Trigger.ID == event })
}
