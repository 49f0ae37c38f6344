package reconcile

import (
	"context"
	"errors"
	"fmt"
	"slices"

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

// citeOlderGrants reads the payment of each grant stored in format 1, which has no citation. Only the audit list
// leads to those. The search goes on from where the last one ended, so that a rollback's grants are found too.
func (c *comparison) citeOlderGrants(ctx context.Context) error {
	if c.run.DryRun {
		return nil
	}
	cursor, err := record.Fetch(ctx, c.Store, record.NewCitationCursor())
	if err != nil {
		return err
	}
	// One that Stripe does not know holds the cursor back, since the key may be another account's.
	held := false
	for page, err := range record.Pages[record.Audit](ctx, c.Store, c.Store.List(ctx, record.Range{List: record.AuditTrail, After: cursor.After})) {
		if err != nil {
			return fmt.Errorf("search the audit list for grants: %w", err)
		}
		var grants []*record.Grant
		for _, entry := range page.Records {
			if entry.Action == record.ActionGrant {
				grants = append(grants, record.NewGrant(entry.Subject))
			}
		}
		if err := record.GetAll(ctx, c.Store, grants); err != nil {
			return err
		}
		for _, grant := range slices.DeleteFunc(grants, func(g *record.Grant) bool { return g.Payment == "" || g.Cited.ID != "" }) {
			if err := c.checkGrant(ctx, grant.ID); errors.Is(err, billing.ErrNotFound) || errors.Is(err, billing.ErrRejected) {
				held = true
			} else if err != nil {
				return err
			}
		}
		if cursor.After = page.Cursor; !held {
			if err := c.Store.Commit(ctx, record.Set(cursor)); err != nil {
				return err
			}
		}
	}
	return nil
}
