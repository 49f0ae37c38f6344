package processor

import (
	"context"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/inbox/ledger"
)

// Allowance is a rate that may be spent. It is safe for concurrent use.
type Allowance interface {
	AllowN(now time.Time, n int) bool
}

// overflow splits off a batch the purchases that have only been edited, and for which there is no allowance left.
// They get only the first quarter of the allowance of reads. The rest is kept for bursts of buyers.
func (p *Processor) overflow(batch []ledger.Message) (kept, over []ledger.Message) {
	if p.Edits == nil {
		return batch, nil
	}
	stays := map[string]bool{}
	for _, m := range batch {
		group := m.Trigger.Group()
		if _, decided := stays[group]; !decided {
			urgent := slices.ContainsFunc(batch, func(m ledger.Message) bool { return m.Trigger.Group() == group && !m.Trigger.Hints.Edit })
			stays[group] = urgent || p.Owed() < maxOwed/4 && p.Edits.AllowN(p.Now(), 1)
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
