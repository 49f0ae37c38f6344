package processor

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/paidup-dev/paidup/internal/inbox/ledger"
)

const (
	// maxInHand bounds one invocation's memory. It is a second of messages at the default allowance.
	maxInHand = 100
	// An invocation takes more for minStay, and at random for up to staySpread longer, so that
	// two do not stop together. What is left of the function's minute is for the last reads.
	minStay, staySpread = 15 * time.Second, 15 * time.Second
	// pollWait is SQS's shortest long poll. A poll is never cut short, since
	// the messages in a reply that nobody reads stay hidden for six minutes.
	pollWait = time.Second
	// maxOwed is how much of its second of allowance an invocation may have spent and still take more.
	// Past that, a message is better left to another invocation.
	maxOwed = 800 * time.Millisecond
	// breather is how soon an invocation that is full looks again.
	breather = 5 * time.Millisecond
)

// Serve is Process for an invocation that holds one of few places in Lambda. As long as any read
// is under way it also takes messages off the queue itself, so that no buyer waits for another's
// reply. Each message is deleted as soon as it is done, which lets its purchase's later ones through.
func (p *Processor) Serve(ctx context.Context, batch []ledger.Message) (retry []ledger.Message) {
	work, cancel := beforeWrapUp(ctx)
	defer cancel()
	var (
		all     tally
		inHand  atomic.Int64
		running sync.WaitGroup
	)
	begin := func(batch []ledger.Message) {
		inHand.Add(int64(len(batch)))
		running.Go(func() {
			p.handle(ctx, work, batch, func(messages []ledger.Message, o outcome) {
				all.add(messages, o)
				p.delete(ctx, messages, o.retry)
				inHand.Add(-int64(len(messages)))
			})
		})
	}
	begin(batch)
	for leave := p.Now().Add(minStay + p.Jitter(staySpread)); inHand.Load() > 0 && all.pause() == 0 && p.Now().Before(leave) && work.Err() == nil; {
		if inHand.Load() >= maxInHand || p.Owed() > maxOwed {
			_ = p.Wait(work, breather) // If the time is up, the loop ends.
			continue
		}
		more, err := p.Queue.Receive(ctx, pollWait)
		if err != nil {
			p.Log.WarnContext(ctx, "no more messages could be taken", "error", err)
			break
		}
		begin(more)
	}
	running.Wait()
	p.rest(work, all.pause())
	// Lambda fails the whole batch if it is told of a message that was not in it.
	return slices.DeleteFunc(all.retry, func(m ledger.Message) bool { return !slices.Contains(batch, m) })
}

// delete removes the messages that are not to be retried. One that stays comes back, and is then seen to be finished.
func (p *Processor) delete(ctx context.Context, messages, retry []ledger.Message) {
	for _, m := range messages {
		if slices.Contains(retry, m) {
			continue
		}
		if err := p.Queue.Delete(ctx, m); err != nil {
			p.Log.WarnContext(ctx, "a finished message could not be deleted", "event", m.Trigger.ID, "error", err)
		}
	}
}
