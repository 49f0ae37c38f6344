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

// A spend or a release is one read and one transaction, which holds:
//
//   - the account, on condition that it is unchanged, so the balance that was checked is the one spent from;
//   - a receipt under the idempotency key, on condition that there is none, so the request counts once;
//   - an entry in the account's list.
//
// ErrConflict may mean that the transaction went through and its reply was lost.
// Trying again is still safe, because every try begins by reading the receipt.

// The ways in which a spend or a release is refused. Nothing is then written.
var (
	ErrInsufficient = errors.New("not enough credits")
	ErrNotCredits   = errors.New("not a feature with credits")
	ErrKeyReused    = errors.New("that idempotency key was used for a different spend or release")
	ErrUnknownSpend = errors.New("the account has no such spend")
	ErrOverRelease  = errors.New("more than the spend holds")
)

// Spend asks to take credits. Key is its idempotency key.
type Spend struct {
	Account entitlement.AccountID
	Key     string
	Feature string
	Amount  int64
	Note    string
}

func (s Spend) digest() string {
	return record.Digest(fmt.Sprintf("spend %q %d %q", s.Feature, s.Amount, s.Note))
}

// TrySpend makes one try at a spend, and returns its receipt. After record.ErrConflict, try again.
func (w *Writer) TrySpend(ctx context.Context, s Spend) (*record.Receipt, error) {
	account, receipt := record.NewAccount(s.Account), record.NewReceipt(s.Account, s.Key)
	catalog, err := w.reader.catalogWith(ctx, account, receipt)
	if err != nil {
		return nil, wrap("load the account", err)
	}
	if receipt.Exists() {
		return repeated(receipt, s.digest())
	}
	writes, err := w.planner().planSpend(*account, receipt, catalog.Catalog, s)
	if err != nil {
		return w.refuse(ctx, receipt, s.digest(), err)
	}
	return receipt, wrap("commit the spend", w.store.Commit(ctx, writes...))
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

// planSpend works out the writes for a spend, and fills in its receipt.
func (pl planner) planSpend(account record.Account, receipt *record.Receipt, catalog entitlement.Catalog, s Spend) ([]record.Write, error) {
	if err := CheckCredits(&account, catalog, s.Feature, pl.now); err != nil {
		return nil, err
	}
	had := account.Balance(s.Feature, pl.now, catalog.Free).Left
	entry := account.NextCreditEntry(record.Spent, s.Feature, receipt)
	if account.Access, entry.Draws = account.Spend(s.Feature, s.Amount, pl.now, catalog.Free); entry.Draws == nil {
		return nil, fmt.Errorf("%w: the balance is %d, and the amount is %d", ErrInsufficient, had, s.Amount)
	}
	entry.At, entry.Amount, entry.Note, entry.Balance = pl.now, s.Amount, s.Note, had-s.Amount
	writes := append(withReceipt(entry, receipt, s.digest()), record.Put(&account))
	if entry.Balance == 0 && catalog.Notifies(entitlement.CreditsExhausted) && slices.Contains(pl.channels, record.ToApp) {
		data := record.NotificationData{Account: s.Account, Feature: s.Feature}
		writes = append(writes, record.Set(record.NewNotification(record.ToApp, entitlement.CreditsExhausted, entry.ID, data, pl.now)))
	}
	return writes, nil
}

func withReceipt(entry *record.CreditEntry, receipt *record.Receipt, request string) []record.Write {
	receipt.Request, receipt.Entry, receipt.Balance, receipt.At = request, entry.ID, entry.Balance, entry.At
	return []record.Write{record.Put(receipt), record.Set(entry)}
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
