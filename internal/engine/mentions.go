package engine

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// mentionWrites indexes the accounts that a commit names for the first time. Each one that was loaded to see whether
// it is erased, and that the commit does not write, is checked: an erasure then either finds the mention or voids the commit.
func mentionWrites(before, after []entitlement.AccountID, customer, purchase string, loaded accountsByID, writes []record.Write) []record.Write {
	var added []record.Write
	for _, id := range after {
		mention := record.NewMention(id, customer, purchase)
		if slices.Contains(before, id) || touches(added, mention.Key) {
			continue
		}
		added = append(added, record.Set(mention))
		if account := loaded[id]; account != nil && !touches(writes, account.Key) {
			added = append(added, record.Check(account))
		}
	}
	return added
}

func touches(writes []record.Write, key record.Key) bool {
	return slices.ContainsFunc(writes, func(w record.Write) bool { return w.Record.Header().Key == key })
}

// mentions is mentionWrites for a purchase's commit.
func (p purchasePlan) mentions(s stored) []record.Write {
	after := p.purchase.Accounts()
	for _, id := range p.customer.Accounts() {
		if !slices.Contains(s.customer.Accounts(), id) {
			after = append(after, id)
		}
	}
	return mentionWrites(s.purchase.Accounts(), after, p.purchase.Customer, p.purchase.ID, s.accounts, p.writes)
}

// backfillDelay outlasts a deploy, during which functions of the release before may still be writing.
const backfillDelay = 15 * time.Minute

// BackfillMentions writes the mentions of records stored before there were any. It goes on from where
// it stopped, and once it has finished, Erase no longer reads every customer and purchase.
func (w *Writer) BackfillMentions(ctx context.Context) error {
	state, err := record.Fetch(ctx, w.store, record.NewMentionBackfill())
	switch {
	case err != nil || state.Done || state.From > w.now():
	case !state.Exists():
		state.From = w.now().Add(backfillDelay)
		err = w.store.Commit(ctx, record.Put(state))
	default:
		err = w.backfill(ctx, state)
	}
	if errors.Is(err, record.ErrConflict) {
		return nil // Another worker is ahead.
	}
	return wrap("index the accounts that records name", err)
}

func (w *Writer) backfill(ctx context.Context, state *record.MentionBackfill) error {
	customer := func(c *record.Customer) []record.Write { return mentionWrites(nil, c.Accounts(), c.ID, "", nil, nil) }
	purchase := func(p *record.Purchase) []record.Write {
		return mentionWrites(nil, p.Accounts(), p.Customer, p.ID, nil, nil)
	}
	lists := []func() error{
		func() error { return backfillList(ctx, w.store, state, record.Customers, customer) },
		func() error { return backfillList(ctx, w.store, state, record.MovingCustomers, customer) },
		func() error { return backfillList(ctx, w.store, state, record.Purchases, purchase) },
	}
	for !state.Done {
		if err := lists[state.Lists](); err != nil {
			return err
		}
		state.Lists, state.Cursor = state.Lists+1, ""
		state.Done = state.Lists == len(lists)
		if err := w.store.Commit(ctx, record.Put(state)); err != nil {
			return err
		}
	}
	return nil
}

// saveEvery is how many records the backfill does between saving its cursor.
const saveEvery = 100

func backfillList[T any, R record.Pointer[T]](ctx context.Context, store record.Store, state *record.MentionBackfill, list record.List, mentions func(R) []record.Write) error {
	done := 0
	for entry, err := range store.List(ctx, record.Range{List: list, After: state.Cursor}) {
		if err == nil {
			err = record.Retry(func() error { return backfillOne(ctx, store, entry.Key, mentions) })
		}
		if done++; err == nil && done%saveEvery == 0 {
			state.Cursor = entry.Cursor
			err = store.Commit(ctx, record.Put(state))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// backfillOne checks the record, so that it leaves no mention behind an erasure.
func backfillOne[T any, R record.Pointer[T]](ctx context.Context, store record.Store, key record.Key, mentions func(R) []record.Write) error {
	r := R(new(T))
	r.Header().Key = key
	if err := store.Get(ctx, r); err != nil {
		return err
	}
	for writes := range slices.Chunk(mentions(r), record.MaxWrites-1) {
		if err := store.Commit(ctx, append(writes, record.Check(r))...); err != nil {
			return err
		}
	}
	return nil
}

// followMentions erases the id from each customer and purchase that the account's mentions lead to.
func (e eraser) followMentions(ctx context.Context) error {
	for mention, err := range record.Each[record.Mention](ctx, e.store, e.store.Under(ctx, record.MentionsOf(e.id))) {
		if err != nil {
			return err
		}
		purchases := []string{mention.Purchase}
		if mention.Customer != "" {
			err = rewrite(ctx, e.store, record.NewCustomer(mention.Customer), func(c *record.Customer) bool {
				purchases = c.Purchases
				return e.fromCustomer(c)
			})
		}
		for i := 0; err == nil && i < len(purchases); i++ {
			err = rewrite(ctx, e.store, record.NewPurchase(purchases[i]), e.fromPurchase)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
