package support

import (
	"context"

	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// Rehearse says what a grant, a revocation, a link or a sync would change, and changes nothing.
// It fails as the act itself would. The desk that act is given has no ledger.
func (d *Desk) Rehearse(ctx context.Context, act func(*Desk) error) ([]engine.Outcome, error) {
	return d.Syncer.Rehearse(ctx, func(p engine.Parts) error {
		return act(&Desk{Store: p.Store, Now: d.Now, Reader: p.Reader, Writer: p.Writer, Syncer: p.Syncer, Stripe: d.Stripe, Finder: d.Finder})
	})
}

// Changes words what happens to each account, leaving out what is held for an unlinked payer.
func Changes(outcomes []engine.Outcome) (said []string) {
	for _, o := range outcomes {
		if text := prose.Difference(o.Account, o.Difference()); text != "" && !o.HeldForPayer() {
			said = append(said, text)
		}
	}
	return said
}

// Losses is Changes for only the accounts that are left with less.
func Losses(outcomes []engine.Outcome) (said []string) {
	for i, o := range outcomes {
		if o.Difference().Takes() {
			said = append(said, Changes(outcomes[i:i+1])...)
		}
	}
	return said
}
