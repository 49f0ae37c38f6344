// Package engine turns what Stripe says into access. Its one operation, Sync,
// reads a purchase, applies the rules and commits the result in one transaction.
// The processor, the reconciler, the success page and support all go through it,
// so they cannot disagree and the order of events does not matter.
package engine

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// Billing is what the engine asks of Stripe.
type Billing interface {
	Read(ctx context.Context, q billing.Query) (billing.Reading, error)
	Locate(ctx context.Context, kind billing.ObjectKind, id string) (billing.Target, error)
	Customer(ctx context.Context, id, accountKey string) (billing.Customer, error)
	FirstCheckout(ctx context.Context, customer, accountKey string) (entitlement.Checkout, error)
}

// ErrLimit means that a change would take an account past a stated limit.
var ErrLimit = errors.New("over a limit")

// Engine is the only writer of purchases and entitlements. It is safe for concurrent use.
type Engine struct {
	Store   record.Store
	Billing Billing
	Now     func() time.Time
	// Channels lists where notifications go. With none, none are written.
	Channels []record.Channel
	// CatalogLag is how long Answer may go on giving an old catalogue's free features.
	CatalogLag time.Duration

	mu sync.Mutex
	// catalog is the version last read, and catalogChecked when it was last known to be in force.
	catalog        *record.Catalog
	catalogChecked time.Time
}

func (e *Engine) now() record.Time { return entitlement.At(e.Now()) }

// Catalog reads the catalogue in force.
func (e *Engine) Catalog(ctx context.Context) (*record.Catalog, error) {
	return e.catalogWith(ctx)
}

// catalogWith reads the catalogue in force, and other records in the same call.
func (e *Engine) catalogWith(ctx context.Context, others ...record.Record) (*record.Catalog, error) {
	head, asked := record.NewCatalogHead(), e.Now()
	if err := e.Store.Get(ctx, append(others, head)...); err != nil {
		return nil, err
	}
	catalog, err := e.CatalogVersion(ctx, head.Version)
	if err == nil {
		e.mu.Lock()
		e.catalog, e.catalogChecked = catalog, asked
		e.mu.Unlock()
	}
	return catalog, err
}

// CatalogVersion reads one version of the catalogue. The caller must not change it.
func (e *Engine) CatalogVersion(ctx context.Context, version int64) (*record.Catalog, error) {
	if cached, _ := e.cachedCatalog(); cached != nil && cached.Version == version {
		return cached, nil
	}
	catalog := record.NewCatalog(version)
	if version == 0 {
		catalog.Catalog = entitlement.NoCatalog()
		return catalog, nil
	}
	err := e.Store.Get(ctx, catalog)
	if err == nil && !catalog.Exists() {
		err = fmt.Errorf("version %d of the catalogue is missing from the table", version)
	}
	return catalog, err
}

func (e *Engine) cachedCatalog() (*record.Catalog, time.Time) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.catalog, e.catalogChecked
}

// Answer gives an account's access at a time. Warm, it is one read and never a call to Stripe.
func (e *Engine) Answer(ctx context.Context, id entitlement.AccountID, at time.Time) (entitlement.Answer, error) {
	account, err := record.Fetch(ctx, e.Store, record.NewAccount(id))
	if err != nil {
		return entitlement.Answer{}, err
	}
	catalog, checked := e.cachedCatalog()
	if catalog == nil || catalog.Version < account.Catalog || e.Now().Sub(checked) >= e.CatalogLag {
		if catalog, err = e.Catalog(ctx); err != nil {
			return entitlement.Answer{}, err
		}
	}
	return entitlement.Answer{
		Account: id, Version: account.Version,
		Features: account.At(entitlement.At(at), catalog.Free), Notices: account.Notices(),
	}, nil
}
