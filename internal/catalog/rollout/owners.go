package rollout

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"golang.org/x/sync/errgroup"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// move is a purchase, and the owner that it is to have.
type move struct {
	*record.Purchase
	to entitlement.Owner
}

// eachMove hands visit, a page at a time from a cursor on, the purchases whose owners the catalogue changes.
func (r *Rollout) eachMove(ctx context.Context, catalog entitlement.Catalog, after string, visit func(moves []move, cursor string) error) error {
	for page, err := range record.Pages[record.Purchase](ctx, r.Store, r.Store.List(ctx, record.Range{List: record.Purchases, After: after})) {
		if err != nil {
			return fmt.Errorf("list the purchases: %w", err)
		}
		customers := map[string]*record.Customer{"": {}}
		var unread []*record.Customer
		for _, p := range page.Records {
			if customers[p.Customer] == nil {
				customers[p.Customer] = record.NewCustomer(p.Customer)
				unread = append(unread, customers[p.Customer])
			}
		}
		if err := record.GetAll(ctx, r.Store, unread); err != nil {
			return fmt.Errorf("load the customers: %w", err)
		}
		var moves []move
		for _, p := range page.Records {
			if to := catalog.OwnerOf(p.Facts, customers[p.Customer].Links(p.Link)); !p.Erased && to != p.Owner {
				moves = append(moves, move{p, to})
			}
		}
		if err := visit(moves, page.Cursor); err != nil {
			return err
		}
	}
	return nil
}

// countMoves adds to an impact what a change of account_from does. The first catalogue is expected to move purchases.
func (r *Rollout) countMoves(ctx context.Context, impact *Impact, from, to entitlement.Catalog) error {
	if slices.Equal(from.AccountFrom, to.AccountFrom) {
		return nil
	}
	losers, now := map[entitlement.AccountID]bool{}, entitlement.At(r.Now())
	err := r.eachMove(ctx, to, "", func(moves []move, _ string) error {
		for _, m := range moves {
			if m.to.Account == m.Owner.Account {
				continue
			}
			if impact.Moved++; !from.Implicit && !m.IsNobodys() && entitlement.Decide(m.Facts, from.Policy).Until > now {
				losers[m.Owner.Account] = true
			}
		}
		return nil
	})
	impact.Losing = min(impact.Losing+len(losers), impact.Paying)
	return err
}

// startMoves is what the next version is stored with, if it changes account_from or overtakes a reassignment.
func (r *Rollout) startMoves(ctx context.Context, current, next *record.Catalog) ([]record.Write, error) {
	overtaken, err := record.Fetch(ctx, r.Store, record.NewReassignment(current.Version))
	if err != nil || !overtaken.Exists() && slices.Equal(current.AccountFrom, next.AccountFrom) {
		return nil, err
	}
	return []record.Write{record.Delete(overtaken), record.Set(record.NewReassignment(next.Version))}, nil
}

// finishMoves goes on with a reassignment, if one is under way.
func (r *Rollout) finishMoves(ctx context.Context, current *record.Catalog) error {
	pending, err := record.Fetch(ctx, r.Store, record.NewReassignment(current.Version))
	if err != nil || !pending.Exists() {
		return err
	}
	cause := record.Cause{Kind: record.ByCatalog, Ref: strconv.FormatInt(current.Version, 10)}
	err = r.eachMove(ctx, current.Catalog, pending.Cursor, func(moves []move, cursor string) error {
		var group errgroup.Group
		group.SetLimit(max(r.Workers, 1))
		for _, m := range moves {
			group.Go(func() error { return r.Writer.Reassign(ctx, m.Purchase, cause) })
		}
		if err := group.Wait(); err != nil {
			return err
		}
		pending.Cursor = cursor
		return r.Store.Commit(ctx, record.Set(pending))
	})
	if err != nil {
		return err
	}
	return r.Store.Commit(ctx, record.Delete(pending))
}
