// Package support is what a person does about one customer, on the record: grant, link,
// sync, export and erase. The CLI, the API and the console all call it.
package support

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/lookup"
	"github.com/paidup-dev/paidup/internal/record"
)

// MaxText bounds a reason or a piece of evidence, in characters: a page of prose.
const MaxText = 2000

// maxQuery is the longest email address; ids are shorter.
const maxQuery = 320

// Stripe is what a grant asks of Stripe.
type Stripe interface {
	Payment(ctx context.Context, id string) (entitlement.Payment, error)
}

// Desk holds what support needs.
type Desk struct {
	Store  record.Store
	Now    func() time.Time
	Reader *engine.Reader
	Writer *engine.Writer
	Syncer *engine.Syncer
	Stripe Stripe
	Finder *lookup.Finder
	Ledger *ledger.Ledger
}

func (d *Desk) now() record.Time { return entitlement.At(d.Now()) }

// CheckQuery returns an input.Error if id is nothing that could be looked up.
func CheckQuery(id string) error {
	if n := utf8.RuneCountInString(id); n == 0 || n > maxQuery {
		return input.Errorf("give an account id, an email address or a Stripe id, of at most %d characters", maxQuery)
	}
	return nil
}

// CheckReason returns an input.Error if an optional reason is too long for the audit list.
func CheckReason(reason string) error { return checkText("reason", reason, false) }

func checkText(name, text string, required bool) error {
	switch n := utf8.RuneCountInString(text); {
	case required && strings.TrimSpace(text) == "":
		return input.Errorf("a %s is required", name)
	case n > MaxText:
		return input.Errorf("the %s has %d characters; the limit is %d", name, n, MaxText)
	}
	return nil
}

// Link gives a customer or a purchase to an account.
func (d *Desk) Link(ctx context.Context, stripeID string, account entitlement.AccountID, by record.Actor) error {
	if err := cmp.Or(input.CheckAccount(account), CheckReason(by.Reason)); err != nil {
		return err
	}
	return d.Syncer.Link(ctx, stripeID, account, by)
}

// CheckLink reports why Link would refuse an id, and writes nothing.
func (d *Desk) CheckLink(ctx context.Context, stripeID string) error {
	return d.Syncer.CheckLink(ctx, stripeID)
}

// Synced is what reading one purchase again did.
type Synced struct {
	Purchase string                `json:"purchase"`
	Account  entitlement.AccountID `json:"account,omitempty"`
	State    string                `json:"state,omitempty"`
	Changed  bool                  `json:"changed"`
	Error    string                `json:"error,omitempty"`
}

// Sync reads from Stripe again, now, every purchase that an id leads to, on the record. If some
// cannot be read it does the rest, and returns the first failure with the results.
func (d *Desk) Sync(ctx context.Context, id string, by record.Actor) ([]Synced, error) {
	if err := CheckQuery(id); err != nil {
		return nil, err
	}
	found, err := d.Finder.Follow(ctx, id)
	if err != nil {
		return nil, err
	}
	if found.StripeErr != nil {
		return nil, found.StripeErr
	}
	if len(found.Purchases) == 0 {
		return nil, input.Errorf("%q leads to no purchase, here or in Stripe; try the customer's email or a Stripe id", id)
	}
	var results []Synced
	for _, purchase := range found.Purchases {
		req := engine.Request{Purchase: purchase, Invoices: found.Invoices, LookAgain: true, Cause: by.Cause()}
		result, failure := d.Syncer.SyncPurchase(ctx, req)
		if failure != nil {
			results, err = append(results, Synced{Purchase: purchase, Error: failure.Error()}), cmp.Or(err, failure)
			if errors.Is(failure, billing.ErrRefused) || ctx.Err() != nil {
				break
			}
			continue
		}
		p := result.Purchase
		results = append(results, Synced{Purchase: p.ID, Account: p.Owner.Account, State: p.Summary(), Changed: result.Changed})
		writes := []record.Write{record.Set(record.NewAudit(d.Now(), by, record.ActionSync, p.ID, p.Owner.Account))}
		// A charge that could not be read is known by its own id, and not by its purchase's.
		if billing.KindOf(id) == billing.KindCharge {
			writes = append(writes, record.Delete(record.NewFailedRead(id)))
		}
		if failure := d.Store.Commit(ctx, writes...); failure != nil {
			return results, fmt.Errorf("record the sync of %s: %w", p.ID, failure)
		}
	}
	return results, err
}

// AuditFilter selects audit entries. Each zero field selects all.
type AuditFilter struct {
	Account entitlement.AccountID
	Since   record.Time
	Limit   int
}

// Audit lists who did what, newest first.
func (d *Desk) Audit(ctx context.Context, f AuditFilter) ([]*record.Audit, error) {
	store := d.Store
	entries := store.List(ctx, record.Range{List: record.AuditTrail, After: record.Sortable(f.Since), Descending: true})
	if f.Account != "" {
		entries = store.Under(ctx, record.AuditOf(f.Account))
	}
	found, err := record.Collect[record.Audit](ctx, store, entries, f.Limit)
	return slices.DeleteFunc(found, func(a *record.Audit) bool {
		return a.At < f.Since || f.Account != "" && a.Account != f.Account
	}), err
}
