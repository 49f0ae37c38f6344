package processor

import (
	"context"
	"slices"

	"golang.org/x/time/rate"

	"github.com/paidup-dev/paidup/internal/inbox/ledger"
)

// One instance keeps this many purchases' edits in the prompt lane: more than people make by hand,
// and a quarter of its default allowance. A script that edits every subscription makes up to 25 a second.
const editsPerSecond, editsAtOnce = 5, 10

// NewEditAllowance returns a value for Processor.Edits.
func NewEditAllowance() *rate.Limiter { return rate.NewLimiter(editsPerSecond, editsAtOnce) }

// overflow splits off a batch the purchases that have only been edited, and for which there is no allowance left.
// They never get the second half of the allowance of reads, which is kept for buyers.
func (p *Processor) overflow(batch []ledger.Message) (kept, over []ledger.Message) {
	if p.Edits == nil {
		return batch, nil
	}
	stays := map[string]bool{}
	for _, m := range batch {
		group := m.Trigger.Group()
		if _, decided := stays[group]; !decided {
			urgent := slices.ContainsFunc(batch, func(m ledger.Message) bool { return m.Trigger.Group() == group && !m.Trigger.Hints.Edit })
			stays[group] = urgent || p.Owed() < maxOwed/2 && p.Edits.AllowN(p.Now(), 1)
		}
		if stays[group] {
			kept = append(kept, m)
		} else {
			over = append(over, m)
		}
	}
	return kept, over
}

// demote sends a message on to the routine lane.
func (p *Processor) demote(ctx context.Context, m ledger.Message) (o outcome) {
	trigger := m.Trigger
	trigger.Hints.Routine = true
	if err := p.Routine.Send(ctx, trigger); err != nil {
		p.Log.WarnContext(ctx, "an event could not be moved to the routine lane", "event", trigger.ID, "error", err)
		o.retry = p.hold(ctx, []ledger.Message{m}, backoff(m.Receives))
	}
	return o
}
