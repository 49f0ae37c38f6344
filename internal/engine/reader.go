package engine

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// Reader answers questions from the table. It is safe for concurrent use.
type Reader struct {
	store      record.Store
	clock      func() time.Time
	catalogLag time.Duration

	mu sync.Mutex
	// catalog is the version last read, and catalogChecked when it was last known to be in force.
	catalog        *record.Catalog
	catalogChecked time.Time
}

// NewReader makes a Reader whose Answer may give an old catalogue's free features for up to catalogLag.
func NewReader(store record.Store, now func() time.Time, catalogLag time.Duration) *Reader {
	return &Reader{store: store, clock: now, catalogLag: catalogLag}
}

// Catalog reads the catalogue in force. The caller must not change it.
func (r *Reader) Catalog(ctx context.Context) (*record.Catalog, error) {
	return r.catalogWith(ctx)
}

// catalogWith reads the catalogue in force, and fills other records in the same call.
func (r *Reader) catalogWith(ctx context.Context, others ...record.Record) (*record.Catalog, error) {
	head, asked := record.NewCatalogHead(), r.clock()
	if err := r.store.Get(ctx, append(others, head)...); err != nil {
		return nil, err
	}
	catalog, err := r.CatalogVersion(ctx, head.Version)
	if err == nil {
		r.mu.Lock()
		r.catalog, r.catalogChecked = catalog, asked
		r.mu.Unlock()
	}
	return catalog, err
}

// CatalogVersion reads one version of the catalogue. The caller must not change it.
func (r *Reader) CatalogVersion(ctx context.Context, version int64) (*record.Catalog, error) {
	if cached, _ := r.cachedCatalog(); cached != nil && cached.Version == version {
		return cached, nil
	}
	catalog := record.NewCatalog(version)
	if version == 0 {
		catalog.Catalog = entitlement.NoCatalog()
		return catalog, nil
	}
	if err := r.store.Get(ctx, catalog); err != nil {
		return nil, fmt.Errorf("load version %d of the catalogue: %w", version, err)
	}
	if !catalog.Exists() {
		return nil, fmt.Errorf("version %d of the catalogue is missing from the table", version)
	}
	return catalog, nil
}

func (r *Reader) cachedCatalog() (*record.Catalog, time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.catalog, r.catalogChecked
}

// Answer gives an account's access at a time. Warm, it is one read.
func (r *Reader) Answer(ctx context.Context, id entitlement.AccountID, at time.Time) (entitlement.Answer, error) {
	account, err := record.Fetch(ctx, r.store, record.NewAccount(id))
	if err != nil {
		return entitlement.Answer{}, wrap("load the account", err)
	}
	return r.AnswerFrom(ctx, id, account, at)
}

// AnswerFrom is Answer for an account whose record has been read.
func (r *Reader) AnswerFrom(ctx context.Context, id entitlement.AccountID, account *record.Account, at time.Time) (_ entitlement.Answer, err error) {
	if entitlement.At(at) < account.Archived {
		if err := r.reopenAll(ctx, account); err != nil {
			return entitlement.Answer{}, err
		}
	}
	catalog, checked := r.cachedCatalog()
	if catalog == nil || catalog.Version < account.Catalog || r.clock().Sub(checked).Abs() >= r.catalogLag {
		if catalog, err = r.Catalog(ctx); err != nil {
			return entitlement.Answer{}, wrap("load the catalogue", err)
		}
	}
	return account.Answer(id, account.Version, entitlement.At(at), catalog.Free), nil
}

// Redecide works sources out again under a catalogue, from stored facts alone.
func (r *Reader) Redecide(ctx context.Context, sources []entitlement.Source, catalog entitlement.Catalog) ([]entitlement.Source, error) {
	purchases, err := r.loadPurchasesOf(ctx, sources)
	if err != nil {
		return nil, err
	}
	return redecide(sources, purchases, catalog)
}

// Preview returns the facts that a Sync of p would store, given that reading of Stripe.
func (r *Reader) Preview(ctx context.Context, p *record.Purchase, reading entitlement.Facts) (entitlement.Facts, error) {
	facts := reading.After(p.Facts)
	if facts.Names.Equal(p.Names) {
		return facts, nil
	}
	named := accountsByID{}
	if err := r.loadAccounts(ctx, named, facts.Names.Accounts()); err != nil {
		return facts, err
	}
	facts.Names = named.withoutErased(facts.Names, facts.Created)
	return facts, nil
}
