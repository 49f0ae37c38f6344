package processor

import (
	"context"

	"github.com/paidup-dev/paidup/internal/inbox/ledger"
)

// Lanes is the two queues' processors as one. Routine is nil if there is no such queue.
type Lanes struct{ Prompt, Routine *Processor }

// isRoutine reports which queue a batch is from. A message is on the routine one exactly when it is marked as routine.
func (l Lanes) isRoutine(batch []ledger.Message) bool {
	return l.Routine != nil && len(batch) > 0 && batch[0].Trigger.Hints.Routine
}

// Process hands a batch to its queue's processor, which takes no other message.
func (l Lanes) Process(ctx context.Context, batch []ledger.Message) (retry []ledger.Message) {
	if l.isRoutine(batch) {
		return l.Routine.Process(ctx, batch)
	}
	return l.Prompt.Process(ctx, batch)
}

// Serve is one invocation of the function. It is Process, except that the prompt lane takes more messages while it waits.
func (l Lanes) Serve(ctx context.Context, batch []ledger.Message) (retry []ledger.Message) {
	if l.isRoutine(batch) {
		return l.Routine.Process(ctx, batch)
	}
	return l.Prompt.Serve(ctx, batch)
}
