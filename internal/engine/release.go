package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// Release asks to give back some of a spend. Key is its idempotency key.
type Release struct {
	Account entitlement.AccountID
	Key     string
	Spend   string
	// Amount is zero for all that the spend still holds.
	Amount int64
}

func (r Release) digest() string {
	return record.Digest(fmt.Sprintf("release %q %d", r.Spend, r.Amount))
}

// TryRelease makes one try at a release, by the protocol in spend.go. After record.ErrConflict, try again.
func (w *Writer) TryRelease(ctx context.Context, r Release) (*record.Receipt, error) {
	spend, wellFormed := record.NewCreditEntry(r.Account, r.Spend)
	var others []record.Record
	if wellFormed {
		others = append(others, spend)
	}
	return w.once(ctx, r.Account, r.Key, r.digest(), func(t till) ([]record.Write, error) {
		held := spend.Amount - spend.Released
		switch {
		case spend.Kind != record.Spent || spend.ID != r.Spend:
			return nil, ErrUnknownSpend
		case r.Amount > held:
			return nil, fmt.Errorf("%d is %w, which is %d", r.Amount, ErrOverRelease, held)
		}
		entry := t.account.NextCreditEntry(record.Released, spend.Feature, t.receipt)
		entry.At, entry.Spend, entry.Amount = t.now, spend.ID, cmp.Or(r.Amount, held)
		entry.Draws = lastDrawn(spend.Draws, spend.Released, entry.Amount)
		spend.Released += entry.Amount

		holders := lotHolders{reader: w.reader, own: t.account, accounts: accountsByID{r.Account: t.account}, ownerless: purchasesByID{}}
		for _, draw := range entry.Draws {
			if err := holders.giveBack(ctx, draw); err != nil {
				return nil, err
			}
		}
		entry.Balance = t.balance(t.catalog.Name(spend.Feature)).Left
		t.receipt.Entry, t.receipt.Balance = entry.ID, entry.Balance
		return append(holders.writes(t.planner, entry.Draws), record.Set(entry), record.Put(spend)), nil
	}, others...)
}

// lastDrawn picks an amount from the end of a spend's draws, past what has been released already.
func lastDrawn(draws []entitlement.Draw, released, amount int64) []entitlement.Draw {
	picked := []entitlement.Draw{}
	for _, draw := range slices.Backward(draws) {
		gone := min(released, draw.Amount)
		released, draw.Amount = released-gone, min(draw.Amount-gone, amount)
		if amount -= draw.Amount; draw.Amount > 0 {
			picked = append(picked, draw)
		}
	}
	return picked
}

// lotHolders finds and changes the records that now keep a spend's lots. A purchase may have moved
// to another account since the spend, or lost its account to an erasure.
type lotHolders struct {
	reader *Reader
	// own is the account that spent. It is among accounts.
	own       *record.Account
	accounts  accountsByID
	ownerless purchasesByID
}

func (h lotHolders) giveBack(ctx context.Context, draw entitlement.Draw) error {
	holder := h.own
	if _, has := holder.Source(draw.Source); !has && billing.KindOf(draw.Source) != "" {
		purchase, err := record.Fetch(ctx, h.reader.store, record.NewPurchase(draw.Source))
		if err != nil {
			return wrap("load "+draw.Source, err)
		}
		if purchase.Owner.Account == "" {
			purchase = cmp.Or(h.ownerless[draw.Source], purchase)
			purchase.Ledger, h.ownerless[draw.Source] = purchase.Ledger.GiveBack(draw), purchase
			return nil
		}
		if err := h.reader.loadAccounts(ctx, h.accounts, []entitlement.AccountID{purchase.Owner.Account}); err != nil {
			return err
		}
		holder = h.accounts[purchase.Owner.Account]
	}
	if draw.Source != entitlement.FreeSource {
		catalog, err := h.reader.CatalogVersion(ctx, holder.Catalog)
		if err == nil {
			err = h.reader.reopen(ctx, holder, catalog, draw.Source, nil)
		}
		if err != nil {
			return err
		}
		if _, has := holder.Source(draw.Source); !has {
			return record.ErrConflict // It moved between the two reads.
		}
	}
	holder.Access = holder.GiveBack(draw)
	return nil
}

// writes stores every record that was changed but the spender's own account.
func (h lotHolders) writes(pl planner, draws []entitlement.Draw) (writes []record.Write) {
	var changed []string
	for _, draw := range draws {
		changed = append(changed, draw.Source)
	}
	for _, id := range slices.Sorted(maps.Keys(h.accounts)) {
		// With a limit of none, only what is in the archive already leaves. The clock sees to the rest.
		pl.archive(h.accounts[id], 0, changed...)
		if h.accounts[id] != h.own {
			writes = append(writes, record.Put(h.accounts[id]))
		}
	}
	for _, id := range slices.Sorted(maps.Keys(h.ownerless)) {
		writes = append(writes, record.Put(h.ownerless[id]))
	}
	return writes
}
