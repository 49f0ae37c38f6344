package acceptance

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

// patchyQueue answers only every n-th poll, as SQS may when the wait is short.
type patchyQueue struct {
	ledger.DeadLetters
	n, polls int
}

func (q *patchyQueue) Receive(ctx context.Context, _ time.Duration) ([]ledger.Message, error) {
	if q.polls++; q.polls%q.n != 0 {
		return nil, nil
	}
	return q.DeadLetters.Receive(ctx, 0)
}

func TestAnEmptyPollIsNotAnEmptyQueue(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	w.Shop.Intercept(func(*http.Request) *stripefake.Fault { return &stripefake.Fault{Status: http.StatusBadRequest} })
	w.Buy("ann", sample.Pro)
	w.Shop.Intercept(nil)
	dead := w.DeadLetterCount()

	silent := &patchyQueue{DeadLetters: w.DeadLetters, n: 1000}
	_, err := w.Ledger.Peek(t.Context(), silent)
	w.Must(err)
	equal(t, "polls of a queue that never answers", silent.polls, 5)

	moved, _, err := w.Ledger.Redrive(t.Context(), &patchyQueue{DeadLetters: w.DeadLetters, n: 4}, apptest.Tester)
	w.Must(err)
	equal(t, "letters moved and left", []int{len(moved), w.DeadLetterCount()}, []int{dead, 0})
	w.Drain()
	w.Expect("ann", "export", "2027-02-04 09:00")
}
