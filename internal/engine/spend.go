package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// A spend, a release, a hold or its settling is one read and one transaction, which holds:
//
//   - the account, on condition that it is unchanged, so the balance that was checked is the one spent from;
//   - a receipt under the idempotency key, on condition that there is none, so the request counts once;
//   - an entry in the account's list, or the hold.
//
// ErrConflict may mean that the transaction went through and its reply was lost.
// Trying again is still safe, because every try begins by reading the receipt.

// The ways in which such a request is refused. Nothing is then written.
var (
	ErrInsufficient = errors.New("not enough credits")
	ErrNotCredits   = errors.New("not a feature with credits")
	ErrKeyReused    = errors.New("that idempotency key was used for a different request")
	ErrUnknownSpend = errors.New("the account has no such spend")
	ErrOverRelease  = errors.New("more than the spend holds")
	ErrUnknownHold  = errors.New("the account has no such hold")
	ErrSettled      = errors.New("that hold has been settled already, under another idempotency key")
)

// Spend asks to take credits. Key is its idempotency key.
type Spend struct {
	Account entitlement.AccountID
	Key     string
	Feature string
	Amount  int64
	Note    string
	// Partial takes what there is, even nothing, when the balance is short.
	Partial bool
}

func (s Spend) digest() string {
	text := fmt.Sprintf("spend %q %d %q", s.Feature, s.Amount, s.Note)
	if s.Partial {
		text += " partial"
	}
	return record.Digest(text)
}

// TrySpend makes one try at a spend, and returns its receipt. After record.ErrConflict, try again.
func (w *Writer) TrySpend(ctx context.Context, s Spend) (*record.Receipt, error) {
	receipt, err := w.once(ctx, s.Account, s.Key, s.digest(), func(t till) ([]record.Write, error) {
		amount, _, err := t.allow(s)
		if err != nil {
			return nil, err
		}
		return t.take(s.Feature, amount, s.Note), nil
	})
	if err == nil && !s.Partial {
		receipt.Taken = s.Amount // Only a partial spend needs its receipt to say.
	}
	return receipt, err
}

// till is what a request for credits is planned on. A plan changes the account and fills in the receipt.
type till struct {
	planner
	// id is the account's, whose record lacks it until it has had a purchase or a grant.
	id      entitlement.AccountID
	account *record.Account
	receipt *record.Receipt
	catalog entitlement.Catalog
}

// once reads an account, the receipt for a key and any other records, and commits what plan
// makes of them. If the key has a receipt already, it returns that instead. request is the request's digest.
func (w *Writer) once(ctx context.Context, id entitlement.AccountID, key, request string, plan func(till) ([]record.Write, error), others ...record.Record) (*record.Receipt, error) {
	account, receipt := record.NewAccount(id), record.NewReceipt(id, key)
	catalog, err := w.reader.catalogWith(ctx, append([]record.Record{account, receipt}, others...)...)
	if err != nil {
		return nil, wrap("load the account", err)
	}
	if receipt.Exists() {
		return repeated(receipt, request)
	}
	t := till{w.planner(), id, account, receipt, catalog.Catalog}
	writes, err := plan(t)
	if err != nil {
		return w.refuse(ctx, receipt, request, err)
	}
	receipt.Request, receipt.At = request, t.now
	return receipt, wrap("commit the credits", w.store.Commit(ctx, append(writes, record.Put(receipt), record.Put(account))...))
}

// repeated answers a request whose key has a receipt.
func repeated(receipt *record.Receipt, request string) (*record.Receipt, error) {
	if receipt.Request != request {
		return nil, ErrKeyReused
	}
	return receipt, nil
}

// refuse looks for the receipt once more before it gives a refusal. A read of several records is no
// snapshot, so what is missing from the balance may be what another copy of this very request has taken.
func (w *Writer) refuse(ctx context.Context, receipt *record.Receipt, request string, refusal error) (*record.Receipt, error) {
	if err := w.store.Get(ctx, receipt); err != nil {
		return nil, wrap("load the receipt", err)
	}
	if receipt.Exists() {
		return repeated(receipt, request)
	}
	return nil, refusal
}

func (t till) balance(feature string) entitlement.Balance {
	return t.account.Balance(feature, t.now, t.catalog.Free)
}

// allow says how much of a spend or a hold the balance covers, or refuses it.
func (t till) allow(s Spend) (int64, entitlement.Balance, error) {
	balance := t.balance(s.Feature)
	err := CheckCredits(t.account, t.catalog, s.Feature, t.now)
	switch {
	case err != nil, balance.Unlimited:
	case s.Partial:
		return min(s.Amount, balance.Left), balance, nil
	case balance.Left < s.Amount:
		err = fmt.Errorf("%w: the balance is %d, and the amount is %d", ErrInsufficient, balance.Left, s.Amount)
	}
	return s.Amount, balance, err
}

// take spends an amount that the lots hold, or any if the feature is unlimited, and returns the writes of its entry and its notification.
func (t till) take(feature string, amount int64, note string) []record.Write {
	entry := t.account.NextCreditEntry(record.Spent, t.catalog.Origin(feature), t.receipt)
	after := t.balance(feature)
	if t.receipt.Unlimited = after.Unlimited; !after.Unlimited {
		t.account.Access, entry.Draws = t.account.Spend(feature, amount, t.now, t.catalog.Free)
		after = t.balance(feature)
	}
	entry.At, entry.Amount, entry.Note, entry.Balance = t.now, amount, note, after.Left
	t.receipt.Entry, t.receipt.Taken, t.receipt.Balance = entry.ID, amount, after.Left
	writes := []record.Write{record.Set(entry)}
	if len(entry.Draws) > 0 && after.InLots == 0 && t.catalog.Notifies(entitlement.CreditsExhausted) && slices.Contains(t.channels, record.ToApp) {
		data := record.NotificationData{Account: t.id, Feature: feature}
		writes = append(writes, record.Set(record.NewNotification(record.ToApp, entitlement.CreditsExhausted, entry.ID, data, t.now)))
	}
	return writes
}

// CheckCredits returns ErrNotCredits unless the catalogue, or one of the account's grants, gives the feature as credits.
func CheckCredits(account *record.Account, catalog entitlement.Catalog, feature string, now record.Time) error {
	switch credits, known := catalog.Form(feature); {
	case credits, account.Balances(now, nil)[feature] != nil && !known:
		return nil
	case known:
		return fmt.Errorf("%s is %w: the catalogue gives it as a switch or a limit", strconv.Quote(feature), ErrNotCredits)
	}
	return fmt.Errorf("%s is %w: the catalogue does not have it", strconv.Quote(feature), ErrNotCredits)
}
