package engine

import (
	"context"
	"fmt"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// aheadShare is the part of the free balance that one hold may take ahead of need. With an
// eighth, meters that share an account hold less and less as it runs out, and none starves the rest.
const aheadShare = 8

// Hold asks to set credits aside for a while, on the terms of a Spend.
type Hold struct {
	Spend
	For time.Duration
	// Ahead is how much more to set aside, as far as aheadShare allows.
	Ahead int64
}

func (h Hold) digest() string {
	return record.Digest(fmt.Sprintf("hold %s %d %d", h.Spend.digest(), h.For, h.Ahead))
}

// TryHold makes one try at a hold, by the protocol in spend.go. After record.ErrConflict, try again.
func (w *Writer) TryHold(ctx context.Context, h Hold) (*record.Receipt, error) {
	return w.once(ctx, h.Account, h.Key, h.digest(), func(t till) ([]record.Write, error) {
		amount, balance, err := t.allow(h.Spend)
		if err != nil {
			return nil, err
		}
		aside := amount + min(h.Ahead, (balance.Left-amount)/aheadShare)
		taken := aside
		if t.receipt.Unlimited = balance.Unlimited; balance.Unlimited {
			aside, taken = 0, min(amount+h.Ahead, entitlement.MaxLimit)
		}
		hold := t.account.NextHold(t.receipt)
		hold.Feature, hold.Note, hold.Until = t.catalog.Origin(h.Feature), h.Note, t.now.Add(h.For)
		if t.account.Holds = t.account.Holds.Open(t.now); len(t.account.Holds) >= entitlement.MaxHolds {
			return nil, fmt.Errorf("the hold is %w: an account can have %d open at once", ErrLimit, entitlement.MaxHolds)
		}
		if aside > 0 {
			t.account.Holds = append(t.account.Holds, entitlement.Hold{ID: hold.ID, Feature: hold.Feature, Amount: aside, Until: hold.Until})
		}
		t.receipt.Entry, t.receipt.Taken, t.receipt.Balance, t.receipt.Until = hold.ID, taken, balance.Left-aside, hold.Until
		return []record.Write{record.Set(hold)}, nil
	})
}

// Settle asks to end a hold, and to spend an amount, which may be zero. Key is its idempotency key.
type Settle struct {
	Account entitlement.AccountID
	Key     string
	Hold    string
	Amount  int64
}

func (s Settle) digest() string { return record.Digest(fmt.Sprintf("settle %q %d", s.Hold, s.Amount)) }

// TrySettle makes one try at settling a hold, by the protocol in spend.go. After record.ErrConflict, try again.
func (w *Writer) TrySettle(ctx context.Context, s Settle) (*record.Receipt, error) {
	hold := record.NewHold(s.Account, s.Hold)
	return w.once(ctx, s.Account, s.Key, s.digest(), func(t till) ([]record.Write, error) {
		switch {
		case !hold.Exists():
			return nil, ErrUnknownHold
		case hold.Settled:
			return nil, ErrSettled
		}
		var freed int64
		t.account.Holds, freed = t.account.Holds.Without(hold.ID, t.now)
		feature := t.catalog.Name(hold.Feature)
		balance, amount := t.balance(feature), s.Amount
		// After a refund the lots can hold less than is set aside. The first hold to be settled then has first call on them.
		if t.receipt.Unlimited = balance.Unlimited; !balance.Unlimited {
			amount = min(amount, max(balance.Left, min(freed, balance.InLots)))
		}
		hold.Settled = true
		if amount == 0 {
			t.receipt.Entry, t.receipt.Balance = hold.ID, balance.Left
			return []record.Write{record.Put(hold)}, nil
		}
		return append(t.take(feature, amount, hold.Note), record.Put(hold)), nil
	}, hold)
}
