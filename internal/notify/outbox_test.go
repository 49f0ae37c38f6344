package notify

import (
	"context"
	"testing"

	"github.com/paidup-dev/paidup/internal/record"
)

// busyStore cancels its first commit, as DynamoDB does a transaction that meets another.
type busyStore struct {
	record.Store
	commits int
}

func (s *busyStore) Commit(context.Context, ...record.Write) error {
	if s.commits++; s.commits == 1 {
		return record.ErrConflict
	}
	return nil
}

func TestADeleteThatMeetsAnotherIsTriedAgain(t *testing.T) {
	store := &busyStore{}
	err := (&Outbox{Store: store}).remove(t.Context(), &record.Notification{})
	if err != nil || store.commits != 2 {
		t.Errorf("got %v after %d commits; want success after 2", err, store.commits)
	}
}
