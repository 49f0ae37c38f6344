package reconcile

import (
	"cmp"
	"context"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// reversals compares a page of refunds or disputes with the payment history.
// That is how a change to an old payment is found, which no other list shows.
func (c *comparison) reversals(ctx context.Context, kind billing.ObjectKind, p *progress, count *int) error {
	if err := c.loadSeen(ctx); err != nil {
		return err
	}
	page, err := withRetry(ctx, c.Reconciler, func() (billing.Page[billing.Reversal], error) {
		return c.Stripe.Reversals(ctx, kind, c.run.Cursor)
	})
	if err != nil {
		return err
	}
	p.next, *count = page.Next, *count+len(page.Items)
	for _, reversal := range page.Items {
		if err := c.reportFailure(ctx, subjectOf(reversal.ListedCharge), c.reversal(ctx, kind, reversal)); err != nil {
			return err
		}
	}
	return c.citedReversals(ctx, page.Items)
}

func (c *comparison) reversal(ctx context.Context, kind billing.ObjectKind, r billing.Reversal) (err error) {
	if r.Other && c.paidForCheckout(r.Charge) {
		if kind == billing.KindRefund {
			return nil // A Checkout's refunds came with it.
		}
		r.Purchase, err = c.orderOf(ctx, r.Charge)
		r.Other = false
	}
	if err != nil || r.Purchase == "" {
		return err
	}
	ours, entry := record.NewPurchase(r.Purchase), paymentOf(r.Target)
	if err := c.Store.Get(ctx, ours, entry); err != nil {
		return err
	}
	switch {
	case r.Other && !ours.Exists():
		return nil // It is ignored, or older than the charges that were listed.
	case r.IsIn(entry.Payment):
		return nil
	case r.State == entitlement.Failed:
		return nil // A hold that is released shows as a refund, of a charge that paid for nothing.
	}
	if c.run.Kind == record.Import {
		if adopted, err := c.adoptPayment(ctx, ours, entry, r.ListedCharge); adopted || err != nil {
			return err
		}
	}
	return c.repairPayment(ctx, ours, r.Target, string(kind)+" "+r.ID+" is "+r.Status)
}

// paymentOf returns the unread entry that a charge has in its purchase's history.
func paymentOf(target billing.Target) *record.Payment {
	return record.NewPayment(target.Purchase, cmp.Or(target.Invoice, target.Purchase))
}

// repairPayment reads a purchase again, with the invoice of which Stripe says something that we lack.
func (c *comparison) repairPayment(ctx context.Context, ours *record.Purchase, target billing.Target, stripeSays string) error {
	difference := record.Difference{Purchase: ours.ID, Ours: summarize(ours.Facts), Stripe: stripeSays}
	if c.run.DryRun && !ours.Exists() {
		return nil
	}
	req := engine.Request{Customer: target.Customer}
	if target.Invoice != "" {
		req.Invoices = []string{target.Invoice}
	}
	done, err := c.sync(ctx, ours, req)
	if done.Changed {
		c.differs(difference, done)
	}
	return err
}

// orderOf finds the Checkout that a charge paid for, asking Stripe only if noteDisputed has not recorded it.
func (c *comparison) orderOf(ctx context.Context, charge string) (string, error) {
	owner, err := record.Fetch(ctx, c.Store, record.NewChargeOwner(charge))
	if err != nil || owner.Exists() {
		return owner.Purchase, err
	}
	target, err := withRetry(ctx, c.Reconciler, func() (billing.Target, error) { return c.Stripe.Locate(ctx, billing.KindCharge, charge) })
	return target.Purchase, err
}
