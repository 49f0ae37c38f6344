package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// loadPurchase reads a purchase, its customer and the catalogue, in one call if the hint is right.
func (r *Reader) loadPurchase(ctx context.Context, id, customerHint string) (stored, error) {
	purchase, customer := record.NewPurchase(id), record.NewCustomer(customerHint)
	records := []record.Record{purchase}
	if customerHint != "" {
		records = append(records, customer)
	}
	catalog, err := r.catalogWith(ctx, records...)
	if actual := cmp.Or(purchase.Customer, customerHint); err == nil && actual != customerHint {
		customer, err = record.Fetch(ctx, r.store, record.NewCustomer(actual))
	}
	return stored{purchase: *purchase, customer: *customer, catalog: catalog}, wrap("load "+id, err)
}

// loadRest adds to s whatever else planPurchase will look at. An update that
// changes nothing needs nothing more, and costs no read here.
func (r *Reader) loadRest(ctx context.Context, s stored, u update) (stored, error) {
	s.accounts, s.payments, s.others = accountsByID{}, map[string]*record.Payment{}, purchasesByID{}
	var entries []*record.Payment
	for _, payment := range s.paymentsToRecord(u) {
		s.payments[payment.ID] = record.NewPayment(s.purchase.ID, payment.ID)
		entries = append(entries, s.payments[payment.ID])
	}
	if err := record.GetAll(ctx, r.store, entries); err != nil {
		return s, wrap("load the payments of "+s.purchase.ID, err)
	}
	if err := r.loadAccounts(ctx, s.accounts, append(s.newlyNamed(u), s.ownerOfLateRead(u)...)); err != nil {
		return s, err
	}
	// Who the owner is depends on which of those have been erased.
	owners := slices.Compact(s.ownersAffected(u))
	if err := r.loadAccounts(ctx, s.accounts, owners); err != nil {
		return s, err
	}
	var accounts []*record.Account
	for _, id := range owners {
		if err := r.reopen(ctx, s.accounts[id], s.catalog, s.purchase.ID, s.nextSource(u)); err != nil {
			return s, err
		}
		accounts = append(accounts, s.accounts[id])
	}
	var err error
	s.others, err = r.loadPurchasesIfBehind(ctx, s.catalog, accounts...)
	return s, err
}

// nextSource is what the update makes of the purchase, whoever owns it.
func (s stored) nextSource(u update) *entitlement.Source {
	return new(entitlement.SourceOf(s.merged(u).Facts, s.purchase.Owner.Basis, u.at, s.catalog.Catalog))
}

// loadAccounts adds to the set each account that it lacks, so that one commit sees one revision of each.
func (r *Reader) loadAccounts(ctx context.Context, set accountsByID, ids []entitlement.AccountID) error {
	var unread []*record.Account
	for _, id := range ids {
		if set[id] == nil {
			set[id] = record.NewAccount(id)
			unread = append(unread, set[id])
		}
	}
	return wrap("load accounts", record.GetAll(ctx, r.store, unread))
}

// loadPurchasesIfBehind reads the purchases of the accounts that are on an older
// catalogue. It must follow the read of the accounts, whose revisions then vouch for it.
func (r *Reader) loadPurchasesIfBehind(ctx context.Context, catalog *record.Catalog, accounts ...*record.Account) (purchasesByID, error) {
	var sources []entitlement.Source
	for _, account := range accounts {
		if account.Catalog < catalog.Version {
			sources = append(sources, account.Sources...)
		}
	}
	return r.loadPurchasesOf(ctx, sources)
}

func (r *Reader) loadPurchasesOf(ctx context.Context, sources []entitlement.Source) (purchasesByID, error) {
	set := purchasesByID{}
	var unread []*record.Purchase
	for _, source := range sources {
		if !source.IsGrant() && set[source.ID] == nil {
			set[source.ID] = record.NewPurchase(source.ID)
			unread = append(unread, set[source.ID])
		}
	}
	return set, wrap("load an account's purchases", record.GetAll(ctx, r.store, unread))
}
