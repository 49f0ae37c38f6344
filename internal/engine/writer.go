package engine

import (
	"context"
	"strconv"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// Writer makes the changes that need no call to Stripe. It is safe for concurrent use.
type Writer struct {
	reader   *Reader
	store    record.Store
	clock    func() time.Time
	channels []record.Channel
}

// NewWriter makes a Writer on the reader's table and clock. It writes notifications for the given channels only.
func NewWriter(r *Reader, channels []record.Channel) *Writer {
	return &Writer{reader: r, store: r.store, clock: r.clock, channels: channels}
}

func (w *Writer) now() record.Time { return entitlement.At(w.clock()) }

func (w *Writer) planner() planner { return planner{now: w.now(), channels: w.channels} }

// commitPurchase loads, plans and writes an update. It fails with
// record.ErrConflict if any record that the plan depends on has moved on.
func (w *Writer) commitPurchase(ctx context.Context, s stored, u update) (Result, error) {
	pl := w.planner()
	u.at = pl.now
	if u.cause.Kind == record.ByReconcile && !s.purchase.Exists() {
		if err := w.reader.CheckPack(ctx, u.facts, s.catalog.Catalog, u.cause); err != nil {
			return Result{}, err
		}
	}
	s, err := w.reader.loadRest(ctx, s, u)
	if err != nil {
		return Result{}, err
	}
	plan, err := pl.planPurchase(s, u)
	if err != nil {
		return Result{}, err
	}
	plan.writes = append(plan.writes, plan.mentions(s)...)
	for _, writes := range plan.transactions() {
		if err := w.store.Commit(ctx, writes...); err != nil {
			return Result{}, wrap("commit "+s.purchase.ID, err)
		}
	}

	// Both of these are on record as still to do, so the reconciler finishes them if they fail here.
	if plan.createsAccount {
		_ = w.recomputeIfPushed(ctx, plan.purchase.Owner.Account, s.catalog.Version)
	}
	if plan.customer.PendingMove != nil && u.fromStripe {
		_ = w.FinishMove(ctx, plan.customer.ID)
	}
	return Result{Purchase: plan.purchase, Changed: plan.changed}, nil
}

// reassign applies a stored purchase's own facts again, under the links as they now are.
func (w *Writer) reassign(ctx context.Context, purchase, customer string, link *purchaseLink, cause record.Cause) error {
	return record.Retry(func() error {
		s, err := w.reader.loadPurchase(ctx, purchase, customer)
		if err != nil {
			return err
		}
		_, err = w.commitPurchase(ctx, s, update{facts: s.purchase.Facts, link: link, cause: cause})
		return err
	})
}

// commitAccount plans and writes a revision that comes from no purchase, and extra with it.
func (w *Writer) commitAccount(ctx context.Context, account *record.Account, catalog *record.Catalog, r revision, extra ...record.Write) error {
	if err := w.reader.reopen(ctx, account, catalog, r.sourceID, r.source); err != nil {
		return err
	}
	purchases, err := w.reader.loadPurchasesIfBehind(ctx, catalog, account)
	if err != nil {
		return err
	}
	writes, err := w.planner().planAccount(*account, purchases, catalog, r)
	if err != nil {
		return err
	}
	if err := w.store.Commit(ctx, append(writes, extra...)...); err != nil {
		return wrap("commit the account", err)
	}
	if account.ID == "" {
		_ = w.recomputeIfPushed(ctx, r.account, catalog.Version) // Failing that, the reconciler does it.
	}
	return nil
}

// Recompute brings an account to the catalogue in force.
func (w *Writer) Recompute(ctx context.Context, id entitlement.AccountID) error {
	return record.Retry(func() error {
		account := record.NewAccount(id)
		catalog, err := w.reader.catalogWith(ctx, account)
		if err != nil || account.ID == "" || account.Catalog == catalog.Version {
			return wrap("load the account", err)
		}
		cause := record.Cause{Kind: record.ByCatalog, Ref: strconv.FormatInt(catalog.Version, 10)}
		return w.commitAccount(ctx, account, catalog, revision{account: id, what: "the catalogue changed", cause: cause})
	})
}

// recomputeIfPushed follows the creation of an account under a version of the catalogue.
// A push made meanwhile walked only the accounts that existed, so it has missed this one.
func (w *Writer) recomputeIfPushed(ctx context.Context, id entitlement.AccountID, version int64) error {
	catalog, err := w.reader.Catalog(ctx)
	if err != nil || catalog.Version == version {
		return err
	}
	return w.Recompute(ctx, id)
}

// CommitGrant stores a new or revoked grant with its effect on the account and
// its audit entry. It fails with record.ErrConflict if the grant or the account has moved on.
func (w *Writer) CommitGrant(ctx context.Context, grant *record.Grant, audit *record.Audit) error {
	account := record.NewAccount(grant.Account)
	catalog, err := w.reader.catalogWith(ctx, account)
	if err != nil {
		return wrap("load the account", err)
	}
	r := revision{
		account: grant.Account, sourceID: grant.ID, what: "granted " + grant.Gives(), cause: audit.Cause(),
		source: new(sourceOfGrant(grant)),
	}
	if grant.Revoked != 0 {
		r.what = "revoked"
	}
	citations, err := w.citationWrites(ctx, grant)
	if err != nil {
		return err
	}
	return w.commitAccount(ctx, account, catalog, r, append(citations, record.Put(grant), record.Set(audit))...)
}

// AdoptPayment puts a payment taken off a list page into a purchase's history,
// with no notification. It fails with record.ErrConflict if the payment is already there.
func (w *Writer) AdoptPayment(ctx context.Context, purchase string, payment entitlement.Payment) error {
	entry, _ := withPayment(*record.NewPayment(purchase, payment.ID), payment)
	return wrap("commit "+payment.ID, w.store.Commit(ctx, record.Put(&entry)))
}
