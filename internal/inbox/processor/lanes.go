package processor

import (
	"context"

	"github.com/paidup-dev/paidup/internal/inbox/ledger"
)

// Lanes is the two queues' processors as one. Routine is nil if there is no such queue.
type Lanes struct{ Prompt, Routine *Processor }

// Process hands a batch, which is all from one queue, to that queue's processor.
// ledger.Lanes puts a message on the routine queue exactly when it is marked as routine.
func (l Lanes) Process(ctx context.Context, batch []ledger.Message) (retry []ledger.Message) {
	if l.Routine != nil && len(batch) > 0 && batch[0].Trigger.Hints.Routine {
		return l.Routine.Process(ctx, batch)
	}
	return l.Prompt.Process(ctx, batch)
}
