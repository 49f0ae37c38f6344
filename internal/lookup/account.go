package lookup

import (
	"cmp"
	"context"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// PurchasesOf reads the account's purchases, newest first.
func (f *Finder) PurchasesOf(ctx context.Context, account *record.Account) ([]*record.Purchase, error) {
	all, err := f.Reader.AllSources(ctx, account)
	if err != nil {
		return nil, err
	}
	purchases := []*record.Purchase{}
	for _, source := range all.Sources {
		if !source.IsGrant() {
			purchases = append(purchases, record.NewPurchase(source.ID))
		}
	}
	err = record.GetAll(ctx, f.Store, purchases)
	slices.SortStableFunc(purchases, func(a, b *record.Purchase) int { return cmp.Compare(b.Created, a.Created) })
	return purchases, err
}

// GrantsOf reads an account's grants, newest first.
func (f *Finder) GrantsOf(ctx context.Context, account *record.Account) ([]*record.Grant, error) {
	all, err := f.Reader.AllSources(ctx, account)
	if err != nil {
		return nil, err
	}
	grants := []*record.Grant{}
	for _, source := range all.Sources {
		if source.IsGrant() {
			grants = append(grants, record.NewGrant(source.ID))
		}
	}
	err = record.GetAll(ctx, f.Store, grants)
	slices.SortStableFunc(grants, func(a, b *record.Grant) int { return cmp.Compare(b.Created, a.Created) })
	return grants, err
}

// PaymentsOf reads a purchase's payment history, newest first, and keeps up to limit; zero is all.
func (f *Finder) PaymentsOf(ctx context.Context, purchase string, limit int) ([]entitlement.Payment, error) {
	store := f.Store
	entries, err := record.Collect[record.Payment](ctx, store, store.Under(ctx, record.PaymentsOf(purchase)), 0)
	payments := make([]entitlement.Payment, len(entries))
	for i, entry := range entries {
		payments[i] = entry.Payment
	}
	slices.SortStableFunc(payments, func(a, b entitlement.Payment) int { return cmp.Compare(b.Created, a.Created) })
	if limit > 0 && len(payments) > limit {
		payments = payments[:limit]
	}
	return payments, err
}

// PaymentsOfAll is PaymentsOf for each purchase, by its id. An order has one payment, under its own id, so orders are read together.
func (f *Finder) PaymentsOfAll(ctx context.Context, purchases []*record.Purchase) (byPurchase map[string][]entitlement.Payment, err error) {
	byPurchase = map[string][]entitlement.Payment{}
	var ofOrders []*record.Payment
	for _, p := range purchases {
		if p.Kind == entitlement.KindOrder {
			ofOrders = append(ofOrders, record.NewPayment(p.ID, p.ID))
		} else if byPurchase[p.ID], err = f.PaymentsOf(ctx, p.ID, 0); err != nil {
			return nil, err
		}
	}
	err = record.GetAll(ctx, f.Store, ofOrders)
	for _, entry := range ofOrders {
		if entry.Exists() {
			byPurchase[entry.ID] = []entitlement.Payment{entry.Payment}
		}
	}
	return byPurchase, err
}

// History reads an account's changes, newest first; a limit of zero is all.
func (f *Finder) History(ctx context.Context, account entitlement.AccountID, limit int) ([]*record.Change, error) {
	return record.Collect[record.Change](ctx, f.Store, f.Store.Under(ctx, record.HistoryOf(account)), limit)
}

// Audits reads the newest of what people did about an account.
func (f *Finder) Audits(ctx context.Context, account entitlement.AccountID) ([]*record.Audit, error) {
	return record.Collect[record.Audit](ctx, f.Store, f.Store.Under(ctx, record.AuditOf(account)), MaxHistory)
}
