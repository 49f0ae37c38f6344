package reconcile

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/ops/metric"
	"github.com/paidup-dev/paidup/internal/record"
)

// RetryType is the type of the ledger entry that hands the processor a purchase which a run could not read.
const RetryType = "paidup.retry"

// withRetry repeats a call that Stripe did not answer, for long enough to outlast a burst of 429s.
func withRetry[T any](ctx context.Context, r *Reconciler, call func() (T, error)) (T, error) {
	value, err := call()
	for _, wait := range []time.Duration{500 * time.Millisecond, 2 * time.Second, 5 * time.Second} {
		if !errors.Is(err, billing.ErrUnavailable) {
			break
		}
		if err := r.Wait(ctx, wait); err != nil {
			return value, err
		}
		value, err = call()
	}
	return value, err
}

func (c *comparison) cause() record.Cause {
	return record.Cause{Kind: record.ByReconcile, Ref: c.run.ID, Quiet: c.run.Kind == record.Import}
}

// each reads a page's purchases and hands them to fn, several at a time.
func (c *comparison) each(ctx context.Context, purchases []*record.Purchase, fn func(i int, ours *record.Purchase) error) error {
	if err := record.GetAll(ctx, c.Store, purchases); err != nil {
		return err
	}
	return c.inParallel(ctx, len(purchases), func(i int) (string, error) { return purchases[i].ID, fn(i, purchases[i]) })
}

// inParallel calls fn for each of n items. It gives the id under which a failure is reported.
// Many purchases of one account race each other, and one that loses every time is done again alone.
func (c *comparison) inParallel(ctx context.Context, n int, fn func(i int) (id string, err error)) error {
	group, stopped := errgroup.WithContext(ctx)
	group.SetLimit(max(c.Workers, 1))
	lost := make([]bool, n)
	for i := range n {
		group.Go(func() error {
			if err := stopped.Err(); err != nil {
				return err
			}
			id, err := fn(i)
			if lost[i] = errors.Is(err, record.ErrConflict); lost[i] {
				return nil
			}
			return c.reportFailure(ctx, id, err)
		})
	}
	err := group.Wait()
	for i := 0; i < n && err == nil; i++ {
		if lost[i] {
			id, failure := fn(i)
			err = c.reportFailure(ctx, id, failure)
		}
	}
	return err
}

// reportFailure puts a failure that is one purchase's own into the report, so that the
// rest can finish. It returns any other, which stops the run.
func (c *comparison) reportFailure(ctx context.Context, id string, err error) error {
	switch {
	case err == nil, c.heldBack(err):
		return nil
	case errors.Is(err, billing.ErrNotFound):
		c.Metrics(metric.PurchasesUnknown, 1)
	// No later run lists the charge again, so one that cannot be stored is left to raise the dead-letter alarm.
	case !c.run.DryRun && (errors.Is(err, billing.ErrUnavailable) || engine.IsPermanent(err) && billing.KindOf(id) == billing.KindCharge):
		trigger := record.Trigger{ID: "retry_" + id + "_" + c.run.ID, Type: RetryType, Kind: billing.KindOf(id), Object: id, Hints: record.Hints{Routine: true}}
		if trigger.Kind != billing.KindCharge {
			trigger.Purchase = id
		}
		if _, err := c.Ledger.Accept(ctx, trigger); err != nil {
			return err
		}
	case errors.Is(err, billing.ErrUnavailable), engine.IsPermanent(err), errors.Is(err, engine.ErrNotPurchase):
	default:
		return err
	}
	if !c.run.DryRun && id != "" {
		if err := c.Writer.NoteFailedRead(ctx, id, c.run.ID, err); err != nil {
			return err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.isUnreadable(id) {
		if c.run.UnreadableCount++; len(c.run.Unreadable) < record.MaxReportLines {
			c.run.Unreadable = append(c.run.Unreadable, record.Unreadable{Purchase: id, Reason: err.Error()})
		}
	}
	return nil
}

func (c *comparison) isUnreadable(id string) bool {
	return slices.ContainsFunc(c.run.Unreadable, func(u record.Unreadable) bool { return u.Purchase == id })
}

// differs puts a difference into the report, once for each purchase.
func (c *comparison) differs(d record.Difference, done repaired) {
	switch {
	case c.run.DryRun:
		d.Action = "none (dry run)"
	case d.Ours == neverSeen:
		d.Action = "added"
	default:
		d.Action = "repaired"
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !slices.ContainsFunc(c.run.Differences, func(other record.Difference) bool { return other.Purchase == d.Purchase }) {
		if c.run.DifferenceCount++; len(c.run.Differences) < record.MaxReportLines {
			c.run.Differences = append(c.run.Differences, done.describe(d))
		}
	}
}

// changed reports a purchase whose facts are not Stripe's, unless no event could have told us:
// ours are only stale, or it is a new payment of a kind that only a comparison finds.
func (c *comparison) changed(before *record.Purchase, done repaired) {
	after := done.Purchase
	ours, theirs := before.Facts, after.Facts
	unannounced := ours.Kind == "" && theirs.Kind == entitlement.KindOrder && theirs.Order.Unannounced() && c.run.Kind != record.Import
	if !unannounced && (!before.Stale || !before.Shows(theirs)) {
		d := record.Difference{Purchase: ours.ID, Ours: summarize(ours), Stripe: summarize(theirs)}
		if before.Exists() && before.Owner.Account != after.Owner.Account {
			d.Stripe += ", for another account"
		}
		c.differs(d, done)
	}
}

// purchase compares what a list page shows with what is stored. A page can be
// older than the record, so a difference is only a reason to read Stripe again.
func (c *comparison) purchase(ctx context.Context, ours *record.Purchase, listed billing.Listed) error {
	req := engine.Request{Customer: listed.Facts.Customer}
	switch {
	case listed.Err != nil:
	case ours.AwaitsRead(c.now()) && !c.run.DryRun:
	case awaitsOlderInvoice(ours.Facts):
	case ours.Exists():
		theirs, err := c.Reader.Preview(ctx, ours, listed.Facts)
		if err != nil || ours.Stale && ours.Shows(theirs) || asListed(ours.Facts).Equal(asListed(theirs)) {
			return err
		}
	case c.run.DryRun:
		c.differs(record.Difference{Purchase: ours.ID, Ours: neverSeen, Stripe: summarize(listed.Facts)}, repaired{})
		return c.Reader.CheckPack(ctx, listed.Facts, c.catalog, c.cause())
	case listed.Facts.Created <= c.run.Started: // Any later, and its Checkout was not on the pages.
		return c.adopt(ctx, ours, listed.Facts)
	}
	return c.repair(ctx, ours, req)
}

func (c *comparison) adopt(ctx context.Context, ours *record.Purchase, listed entitlement.Facts) error {
	done, err := c.apply(ctx, func(syncer *engine.Syncer) (engine.Result, error) {
		facts, err := c.Stripe.Complete(ctx, listed)
		if err != nil {
			return engine.Result{}, err
		}
		return syncer.Adopt(ctx, facts, c.request(ours, engine.Request{Customer: facts.Customer}))
	})
	if done.Changed {
		c.changed(ours, done)
	}
	return err
}

func (c *comparison) request(ours *record.Purchase, req engine.Request) engine.Request {
	req.Purchase, req.Cause = ours.ID, c.cause()
	return req
}

func (c *comparison) sync(ctx context.Context, ours *record.Purchase, req engine.Request) (repaired, error) {
	return c.apply(ctx, func(syncer *engine.Syncer) (engine.Result, error) {
		return syncer.SyncPurchase(ctx, c.request(ours, req))
	})
}

// repair reads a purchase by id, and reports and mends whatever differs.
func (c *comparison) repair(ctx context.Context, ours *record.Purchase, req engine.Request) error {
	done, err := c.sync(ctx, ours, req)
	if done.Changed {
		c.changed(ours, done)
	}
	return err
}

// awaitsOlderInvoice reports whether access hangs on an invoice that a list page does not show,
// and that can be settled with no new charge and no change of status.
func awaitsOlderInvoice(f entitlement.Facts) bool {
	if f.Kind != entitlement.KindSubscription || len(f.Subscription.Invoices) == 0 {
		return false
	}
	sub := f.Subscription
	return slices.ContainsFunc(sub.Invoices[:len(sub.Invoices)-1], func(i entitlement.Invoice) bool {
		return i.State == entitlement.Processing || i.Outstanding() && (sub.Status == entitlement.Active || sub.Status == entitlement.PastDue)
	})
}

// asListed cuts facts down to what a list page shows.
func asListed(f entitlement.Facts) entitlement.Facts {
	if f.Kind == entitlement.KindOrder {
		f.Order = new(*f.Order)
		f.Order.Payment.Disputes = nil
	}
	if sub := f.Subscription; f.Kind == entitlement.KindSubscription && len(sub.Invoices) > 0 {
		latest := sub.Invoices[len(sub.Invoices)-1]
		latest.Disputes = nil
		f.Subscription = new(*sub)
		f.Subscription.Invoices, f.Subscription.Migrated, f.Subscription.Origins = []entitlement.Invoice{latest}, nil, nil
	}
	return f
}

const neverSeen = "never seen"

func summarize(f entitlement.Facts) string { return cmp.Or(f.Summary(), neverSeen) }
