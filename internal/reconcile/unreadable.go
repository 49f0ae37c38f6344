package reconcile

import (
	"context"
	"fmt"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/record"
)

// clearFailedReads ends a run by removing the failures of earlier runs that are over. It reads
// again, up to maxReadByID, those that this run has not met: no list shows an old charge twice.
func (c *comparison) clearFailedReads(ctx context.Context) error {
	if c.run.DryRun {
		return nil
	}
	reads := 0
	for failed, err := range record.Each[record.FailedRead](ctx, c.Store, c.Store.List(ctx, record.Range{List: record.FailedReads})) {
		if err != nil {
			return fmt.Errorf("list the failed reads: %w", err)
		}
		if failed.Run == c.run.ID {
			continue
		}
		ours, err := record.Fetch(ctx, c.Store, record.NewPurchase(failed.Purchase))
		if err != nil {
			return err
		}
		var failure error
		if listed := ours.Exists() && c.seen[hashOf(ours.Key)]; !listed && !failed.Over(ours) {
			if reads++; reads > maxReadByID {
				continue
			}
			failure = c.readAgain(ctx, ours)
		}
		if failure != nil {
			err = c.reportFailure(ctx, ours.ID, failure)
		} else {
			err = c.Store.Commit(ctx, record.Delete(failed))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *comparison) readAgain(ctx context.Context, ours *record.Purchase) error {
	if !ours.Exists() && billing.KindOf(ours.ID) == billing.KindCharge {
		return c.otherCharge(ctx, billing.ListedCharge{Charge: ours.ID})
	}
	return c.repair(ctx, ours, engine.Request{})
}
