package engine

import (
	"context"
	"errors"
	"maps"
	"reflect"
	"slices"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// editCustomer changes a customer's record, if edit changes anything, and commits extra with it.
func (e *Engine) editCustomer(ctx context.Context, id string, edit func(*record.Customer) error, extra ...record.Write) (customer *record.Customer, err error) {
	err = record.Retry(func() error {
		if customer, err = record.Fetch(ctx, e.Store, record.NewCustomer(id)); err != nil {
			return err
		}
		before := *customer
		if err := edit(customer); err != nil || reflect.DeepEqual(*customer, before) {
			return err
		}
		return e.Store.Commit(ctx, append([]record.Write{record.Put(customer)}, extra...)...)
	})
	return customer, err
}

// SyncCustomer reads a customer again, and syncs those of its purchases that
// hold something else about it. One call serves however many purchases it has.
func (e *Engine) SyncCustomer(ctx context.Context, id string, cause record.Cause) error {
	// The touch comes first. A Sync that read the customer before it can no longer
	// commit, so any purchase missing from this list will be read afresh.
	customer, err := e.editCustomer(ctx, id, func(c *record.Customer) error {
		c.Touches++
		return nil
	})
	if err != nil || len(customer.Purchases) == 0 {
		return err
	}
	purchases := record.NewPurchases(customer.Purchases)
	if err := record.GetAll(ctx, e.Store, purchases); err != nil {
		return err
	}
	catalog, err := e.Catalog(ctx)
	if err != nil {
		return err
	}
	now, err := e.Billing.Customer(ctx, id, catalog.AccountKey)
	if err != nil {
		return err
	}
	var failures error
	for _, p := range purchases {
		if p.Names.CustomerDeleted != now.Deleted || !now.Deleted && p.Names.Customer != now.Account {
			_, err := e.Sync(ctx, Request{Purchase: p.ID, Customer: id, Cause: cause})
			if failures = errors.Join(failures, err); errors.Is(err, billing.ErrUnavailable) || ctx.Err() != nil {
				break
			}
		}
	}
	return failures
}

// Note tells a customer's record of a completed Checkout: it may be the first
// that names an account. A subscription's is kept until Adopt meets the subscription.
func (e *Engine) Note(ctx context.Context, session billing.Session, cause record.Cause) error {
	if session.Customer == "" {
		return nil
	}
	customer, err := e.editCustomer(ctx, session.Customer, func(c *record.Customer) error {
		checkout, err := e.newAccounts().forgetCheckout(ctx, session.Checkout)
		if err != nil {
			return err
		}
		meetCheckout(c, checkout, cause)
		// One that names an erased account is not kept, nor one too many. Its
		// subscription must be synced instead; the touch makes Adopt do so.
		switch {
		case session.Subscription == "" || slices.Contains(c.Purchases, session.Subscription):
		case checkout != session.Checkout || len(c.Noted) >= record.MaxNoted:
			c.Touches++
		default:
			noted := map[string]entitlement.Checkout{}
			maps.Copy(noted, c.Noted)
			noted[session.Subscription], c.Noted = checkout, noted
		}
		return nil
	})
	if err != nil || customer.Unsettled == nil {
		return err
	}
	return e.Settle(ctx, customer.ID)
}

// Settle moves a customer's purchases after its link or first Checkout has
// changed. It makes no call to Stripe, and is safe to interrupt and repeat.
func (e *Engine) Settle(ctx context.Context, id string) error {
	_, err := e.editCustomer(ctx, id, func(customer *record.Customer) error {
		if customer.Unsettled == nil {
			return nil
		}
		purchases := record.NewPurchases(customer.Purchases)
		if err := record.GetAll(ctx, e.Store, purchases); err != nil {
			return err
		}
		for _, p := range purchases {
			links := entitlement.Links{Purchase: p.Link, Customer: customer.Link, FirstCheckout: customer.First.Account}
			if !p.Erased && entitlement.OwnerOf(p.Facts, links) != p.Owner {
				if err := e.restate(ctx, p.ID, id, update{cause: *customer.Unsettled}); err != nil {
					return err
				}
			}
		}
		customer.Unsettled = nil
		return nil
	})
	return err
}

// restate applies a stored purchase's own facts again, under the links as they now are.
func (e *Engine) restate(ctx context.Context, purchase, customer string, u update) error {
	return record.Retry(func() error {
		s, err := e.load(ctx, purchase, customer)
		if err != nil {
			return err
		}
		u.facts = s.purchase.Facts
		_, err = e.apply(ctx, s, u)
		return err
	})
}
