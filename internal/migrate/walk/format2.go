package walk

import (
	"context"
	"slices"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// These steps make the records that format 2 added beside those of format 1.

// doneMark is all that matters of the cursors with which the release of format 2 did the same work.
type doneMark struct {
	record.Meta `json:"-"`
	Done        bool `json:"done"`
}

// reachedBefore is the newest format that needs no step. Nothing but those cursors tells a table of format 2 from one of format 1.
func (t *turn) reachedBefore(ctx context.Context) (int64, error) {
	mark := func(sort string) *doneMark {
		return &doneMark{Meta: record.Meta{Key: record.Key{Partition: "reconcile", Sort: sort}}}
	}
	mentions, archive, grants := mark("mentions"), mark("archive"), mark("grants")
	if err := t.Store.Get(ctx, mentions, archive, grants); err != nil {
		return 0, err
	}
	// The grants' cursor was first saved at the end of a whole comparison.
	if mentions.Done && archive.Done && grants.Exists() {
		return max(t.state.Reached, 2), nil
	}
	return t.state.Reached, nil
}

// fresh calls fn with a record, and again with a new read of it for as long as its commit loses a race.
func fresh[T any, R record.Pointer[T]](ctx context.Context, store record.Store, r R, fn func(R) []record.Write) error {
	key, tried := r.Header().Key, false
	return record.Retry(func() error {
		if tried {
			r = R(new(T))
			r.Header().Key = key
			if err := store.Get(ctx, r); err != nil {
				return err
			}
		}
		tried = true
		// The record is checked, so that nothing is left behind an erasure.
		for writes := range slices.Chunk(fn(r), record.MaxWrites-1) {
			if writes[0].Record.Header().Key != key {
				writes = append(writes, record.Check(r))
			}
			if err := store.Commit(ctx, writes...); err != nil {
				return err
			}
		}
		return nil
	})
}

func mentionsOf(accounts []entitlement.AccountID, customer, purchase string) (writes []record.Write) {
	for _, id := range accounts {
		writes = append(writes, record.Set(record.NewMention(id, customer, purchase)))
	}
	return writes
}

func indexCustomers(list record.List) func(*turn, context.Context) (progress, error) {
	return func(t *turn, ctx context.Context) (progress, error) {
		return visit(ctx, t, list, func(c *record.Customer) error {
			return fresh(ctx, t.Store, c, func(c *record.Customer) []record.Write { return mentionsOf(c.Accounts(), c.ID, "") })
		})
	}
}

func (t *turn) indexPurchases(ctx context.Context) (progress, error) {
	return visit(ctx, t, record.Purchases, func(p *record.Purchase) error {
		return fresh(ctx, t.Store, p, func(p *record.Purchase) []record.Write { return mentionsOf(p.Accounts(), p.Customer, p.ID) })
	})
}

// relistAccounts writes back each account that has something to archive, which lists it as due for the clock's chore.
func (t *turn) relistAccounts(ctx context.Context) (progress, error) {
	return visit(ctx, t, record.Accounts, func(a *record.Account) error {
		return fresh(ctx, t.Store, a, func(a *record.Account) []record.Write {
			if len(a.Archivable(t.now())) == 0 {
				return nil
			}
			return []record.Write{record.Put(a)}
		})
	})
}

// indexGuests lists guests' stored orders under their payers, whom only Stripe knows.
func (t *turn) indexGuests(ctx context.Context) (progress, error) {
	catalog, err := t.Reader.Catalog(ctx)
	if err != nil {
		return progress{}, err
	}
	page, err := t.Stripe.Checkouts(ctx, billing.Window{After: t.state.Cursor}, catalog.AccountKey)
	if err != nil {
		return progress{}, err
	}
	return progress{page.Next, len(page.Items)}, inParallel(t, page.Items, func(session billing.ListedSession) error {
		if session.Order == nil || session.Customer != "" || session.Order.Facts.Names.Payer == "" {
			return nil
		}
		order, err := record.Fetch(ctx, t.Store, record.NewPurchase(session.ID))
		if err != nil {
			return err
		}
		return fresh(ctx, t.Store, order, func(order *record.Purchase) []record.Write {
			if !order.Exists() || order.Erased {
				return nil
			}
			paidBy := record.NewPaidBy(order.ID)
			paidBy.Payer = session.Order.Facts.Names.Payer
			return []record.Write{record.Set(paidBy)}
		})
	})
}

// chargesLookBack is as far back as a first import lists charges.
const chargesLookBack = 30 * entitlement.Day

// loadCharges stores the recent orders that were not made through Checkout, at which format 1 never looked. They are old news.
func (t *turn) loadCharges(ctx context.Context) (progress, error) {
	catalog, err := t.Reader.Catalog(ctx)
	if err != nil || catalog.Policy.OtherPayments == entitlement.Ignore {
		return progress{}, err
	}
	page, err := t.Stripe.Charges(ctx, t.state.Began.Add(-chargesLookBack), t.state.Cursor)
	if err != nil {
		return progress{}, err
	}
	return progress{page.Next, len(page.Items)}, inParallel(t, page.Items, func(charge billing.ListedCharge) error {
		return t.orFinding(ctx, charge.Charge, t.loadOrderOf(ctx, charge))
	})
}

func (t *turn) loadOrderOf(ctx context.Context, charge billing.ListedCharge) (err error) {
	target := billing.Target{Customer: charge.Customer}
	switch {
	case charge.State == entitlement.Failed:
	case charge.Other:
		target, err = t.Stripe.Locate(ctx, billing.KindCharge, charge.Charge)
	case charge.Payment != nil && charge.Payment.OneTime:
		target.Purchase = charge.Invoice
	}
	if err != nil || target.Purchase == "" || billing.KindOf(target.Purchase) == billing.KindCheckout {
		return err
	}
	order, err := record.Fetch(ctx, t.Store, record.NewPurchase(target.Purchase))
	if err != nil || order.Exists() {
		return err
	}
	cause := record.ByUpgrade()
	cause.Quiet = true
	_, err = t.Syncer.SyncPurchase(ctx, engine.Request{Purchase: order.ID, Customer: target.Customer, Cause: cause})
	return err
}

// citeGrants reads the payment of each grant that names one and has no citation. Only the audit list leads to grants.
func (t *turn) citeGrants(ctx context.Context) (progress, error) {
	return visit(ctx, t, record.AuditTrail, func(entry *record.Audit) error {
		if entry.Action != record.ActionGrant {
			return nil
		}
		grant, err := record.Fetch(ctx, t.Store, record.NewGrant(entry.Subject))
		if err != nil || grant.Payment == "" || grant.Cited.ID != "" {
			return err
		}
		if err := t.Syncer.CheckGrant(ctx, grant.ID, record.ByUpgrade()); !t.givesUpOn(err) {
			return err
		}
		return nil
	})
}
