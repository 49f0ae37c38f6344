package reconcile

import (
	"context"
	"fmt"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/record"
)

// citedReversals checks the grants that cite the charges on a page of refunds or disputes, if any of those is news to them.
func (c *comparison) citedReversals(ctx context.Context, page []billing.Reversal) error {
	if c.run.DryRun {
		return nil
	}
	byCharge := map[string]*record.Citation{}
	var citations []*record.Citation
	for _, r := range page {
		if r.Charge != "" && byCharge[r.Charge] == nil {
			byCharge[r.Charge] = record.NewCitation(r.Charge)
			citations = append(citations, byCharge[r.Charge])
		}
	}
	if err := record.GetAll(ctx, c.Store, citations); err != nil {
		return fmt.Errorf("load the grants that cite a page's charges: %w", err)
	}
	for _, r := range page {
		if r.Charge == "" {
			continue
		}
		for _, id := range byCharge[r.Charge].Grants {
			grant, err := record.Fetch(ctx, c.Store, record.NewGrant(id))
			if err == nil && !r.IsIn(grant.Cited) {
				err = c.checkGrant(ctx, id)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *comparison) checkGrant(ctx context.Context, id string) error {
	_, err := withRetry(ctx, c.Reconciler, func() (struct{}, error) { return struct{}{}, c.Syncer.CheckGrant(ctx, id, c.cause()) })
	return err
}
