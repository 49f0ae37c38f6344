package sim

import (
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/record"
)

func TestTheQueueLocksGroupsAndRedrives(t *testing.T) {
	now := time.Now()
	clock := func() time.Time { return now }
	q := &fifo{now: clock, deadLetters: &fifo{now: clock}}
	expect := func(limit int, want string) {
		t.Helper()
		got := ""
		for _, m := range q.receive(limit) {
			got += m.Trigger.ID
		}
		if got != want {
			t.Fatalf("received %q; want %q", got, want)
		}
	}
	q.send(record.Trigger{ID: "a", Purchase: "sub_1"})
	q.send(record.Trigger{ID: "b", Purchase: "sub_1"})
	q.send(record.Trigger{ID: "c", Purchase: "sub_2"})
	expect(1, "a")
	expect(maxBatch, "c")
	q.remove("3/1")
	for range maxReceiveCount - 1 {
		now = now.Add(visibility)
		expect(1, "a")
	}
	now = now.Add(visibility)
	expect(maxBatch, "b")
	if !q.deadLetters.carries("a") || q.carries("a") {
		t.Error("the message received 100 times is not a dead letter")
	}
}
