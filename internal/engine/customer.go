package engine

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// editCustomer stores what edit makes of a customer's record, with extra, unless that is no change.
// If another writer gets there first, edit is called again.
func (w *Writer) editCustomer(ctx context.Context, id string, edit func(record.Customer) (record.Customer, error), extra ...record.Write) (record.Customer, error) {
	return w.editCustomerNaming(ctx, id, func(c record.Customer, _ accountsByID) (record.Customer, error) { return edit(c) }, extra...)
}

// editCustomerNaming is editCustomer for an edit that loads accounts, into the set that it is given, before it names them.
func (w *Writer) editCustomerNaming(ctx context.Context, id string, edit func(record.Customer, accountsByID) (record.Customer, error), extra ...record.Write) (record.Customer, error) {
	var after record.Customer
	err := record.Retry(func() error {
		before, err := record.Fetch(ctx, w.store, record.NewCustomer(id))
		if err != nil {
			return wrap("load "+id, err)
		}
		named := accountsByID{}
		if after, err = edit(*before, named); err != nil || record.Same(after, *before) {
			return err
		}
		indexed := before.Accounts()
		if before.PendingMove != nil && after.PendingMove == nil && len(before.Noted) == 0 {
			indexed = nil // It changes lists, and so may have slipped past an upgrade that is indexing both.
		}
		writes := append([]record.Write{record.Put(&after)}, extra...)
		return wrap("commit "+id, w.store.Commit(ctx, append(writes, mentionWrites(indexed, after.Accounts(), id, "", named, writes)...)...))
	})
	return after, err
}

func (w *Writer) purchasesOf(ctx context.Context, customer record.Customer) ([]*record.Purchase, error) {
	purchases := record.NewPurchases(customer.Purchases)
	return purchases, wrap("load the purchases of "+customer.ID, record.GetAll(ctx, w.store, purchases))
}

func awaitsCard(f entitlement.Facts) bool {
	return f.Kind == entitlement.KindSubscription && f.Subscription.SetupUnfinished
}

func pairOf(accountKey string, account entitlement.AccountID) record.Pair {
	return record.NewPair(accountKey, string(account))
}

// customerNews is what a customer's events have to do with whose its purchases are. It only says which to read again.
type customerNews struct {
	deleted bool
	// entry is its account_key entry. It is empty if the events left that alone.
	entry record.Pair
}

// customerNewsOf goes by the events, and asks Stripe unless they agree on the entry.
func (s *Syncer) customerNewsOf(ctx context.Context, events []*record.Event, accountKey string) (customerNews, error) {
	var said []record.Pair
	for _, e := range events {
		if strings.HasSuffix(e.Type, "customer.deleted") {
			return customerNews{deleted: true}, nil
		} else if !e.Hints.SameMetadata {
			said = append(said, e.Hints.Pairs.Of(accountKey))
		}
	}
	switch said = slices.Compact(said); {
	case said == nil:
		return customerNews{}, nil
	case len(said) == 1 && said[0] != "":
		return customerNews{entry: said[0]}, nil
	}
	current, err := s.billing.Customer(ctx, events[0].Object, accountKey)
	return customerNews{current.Deleted, pairOf(accountKey, current.Account)}, err
}

// syncCustomer syncs those of a customer's purchases that wait for a card, or disagree with the news.
func (s *Syncer) syncCustomer(ctx context.Context, id, accountKey string, news customerNews, cause record.Cause) error {
	// This comes before the list is read. A Sync that read anything else before it can no
	// longer commit, so any purchase missing from the customer's list will be read afresh.
	customer, err := s.writer.editCustomer(ctx, id, func(c record.Customer) (record.Customer, error) {
		if news.deleted {
			return c.WithReadsInvalidated(), nil
		}
		return c.WithEvent(news.entry), nil
	})
	if err != nil || len(customer.Purchases) == 0 {
		return err
	}
	purchases, err := s.writer.purchasesOf(ctx, customer)
	if err != nil {
		return err
	}
	var failures error
	for _, p := range purchases {
		renamed := !p.Names.CustomerDeleted && (news.deleted || news.entry != "" && news.entry != pairOf(accountKey, p.Names.Customer))
		if awaitsCard(p.Facts) || renamed {
			_, err := s.Sync(ctx, Request{Purchase: p.ID, Customer: id, Cause: cause})
			if failures = errors.Join(failures, err); errors.Is(err, billing.ErrUnavailable) || ctx.Err() != nil {
				break
			}
		}
	}
	return failures
}

// NoteCheckout tells a customer's record of a completed Checkout, which may be the first
// that names an account. One that made a subscription is kept until Adopt meets the subscription.
func (w *Writer) NoteCheckout(ctx context.Context, session billing.Session, cause record.Cause) error {
	if session.Customer == "" {
		return nil
	}
	customer, err := w.editCustomerNaming(ctx, session.Customer, func(c record.Customer, named accountsByID) (record.Customer, error) {
		if err := w.reader.loadAccounts(ctx, named, entitlement.Names{Checkout: &session.Checkout}.Accounts()); err != nil {
			return c, err
		}
		checkout := named.checkoutWithoutErased(session.Checkout)
		c = withCheckout(c, checkout, cause)
		switch namesErased := checkout != session.Checkout; {
		case session.Subscription == "" || slices.Contains(c.Purchases, session.Subscription):
			return c, nil
		case namesErased || len(c.Noted) >= record.MaxNoted:
			return c.WithAdoptionBarred(), nil
		}
		return c.WithNoted(session.Subscription, checkout), nil
	})
	if err != nil || customer.PendingMove == nil {
		return err
	}
	return w.FinishMove(ctx, customer.ID)
}

// Reassign gives a stored purchase to the account that its names and links lead to now.
func (w *Writer) Reassign(ctx context.Context, p *record.Purchase, cause record.Cause) error {
	return w.reassign(ctx, p.ID, p.Customer, nil, cause)
}

// FinishMove gives a customer's purchases to their new owners, after its link or
// first Checkout has changed. It is safe to interrupt and repeat.
func (w *Writer) FinishMove(ctx context.Context, id string) error {
	_, err := w.editCustomer(ctx, id, func(customer record.Customer) (record.Customer, error) {
		if customer.PendingMove == nil {
			return customer, nil
		}
		purchases, err := w.purchasesOf(ctx, customer)
		if err != nil {
			return customer, err
		}
		catalog, err := w.reader.Catalog(ctx)
		if err != nil {
			return customer, wrap("load the catalogue", err)
		}
		for _, p := range purchases {
			if !p.Erased && catalog.OwnerOf(p.Facts, customer.Links(p.Link)) != p.Owner {
				if err := w.Reassign(ctx, p, *customer.PendingMove); err != nil {
					return customer, err
				}
			}
		}
		customer.PendingMove = nil
		return customer, nil
	})
	return err
}
