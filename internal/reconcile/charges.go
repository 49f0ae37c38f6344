package reconcile

import (
	"context"
	"errors"
	"slices"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// firstLookBack is how far back the first run lists charges.
const firstLookBack = 30 * entitlement.Day

// startCharges tells a new run where the last finished one left off.
func (r *Reconciler) startCharges(ctx context.Context, run *record.Run) error {
	mark, schedule := record.NewChargeMark(), record.NewSchedule()
	if err := r.Store.Get(ctx, mark, schedule); err != nil {
		return err
	}
	run.Previous = mark.Watermark
	run.Next.Since = run.Started.Add(-catchUpOverlap)
	switch {
	case run.History:
		run.Previous = record.Watermark{}
	case !mark.Exists():
		run.Previous.Since = max(run.Started.Add(-firstLookBack), schedule.Finished)
	}
	return nil
}

// charges compares a page of the charges made since the last run with our payments, so that
// no money goes unexplained. It is how a payment that sends no event we take is found.
func (c *comparison) charges(ctx context.Context, p *progress) error {
	if err := c.loadSeen(ctx); err != nil {
		return err
	}
	page, err := withRetry(ctx, c.Reconciler, func() (billing.Page[billing.ListedCharge], error) {
		return c.Stripe.Charges(ctx, c.run.Previous.Since, c.run.Cursor)
	})
	if err != nil {
		return err
	}
	if c.run.Cursor == "" && len(page.Items) > 0 {
		c.run.Next.Newest = page.Items[0].Charge
	}
	p.next, p.checked.Charges = page.Next, p.checked.Charges+len(page.Items)
	if slices.ContainsFunc(page.Items, func(charge billing.ListedCharge) bool { return charge.Charge == c.run.Previous.Newest }) {
		p.next = ""
	}

	if err := c.comeBackForDebits(ctx, page.Items); err != nil {
		return err
	}
	listed := slices.DeleteFunc(page.Items, func(charge billing.ListedCharge) bool { return !c.needsExplaining(charge) })
	entries := make([]*record.Payment, len(listed))
	for i, charge := range listed {
		entries[i] = paymentOf(charge.Target)
	}
	if err := record.GetAll(ctx, c.Store, entries); err != nil {
		return err
	}
	return c.inParallel(ctx, len(listed), func(i int) (string, error) { return subjectOf(listed[i]), c.charge(ctx, listed[i], entries[i]) })
}

// comeBackForDebits has the next run list again each subscription's debit that is still clearing, since it would
// be too old to list once it is paid. One that the stored subscription shows needs no listing: it is compared with that.
func (c *comparison) comeBackForDebits(ctx context.Context, charges []billing.ListedCharge) error {
	debits := slices.DeleteFunc(slices.Clone(charges), func(charge billing.ListedCharge) bool {
		return charge.Other || charge.Invoice == "" || charge.State != entitlement.Processing
	})
	stored := make([]*record.Purchase, len(debits))
	for i, debit := range debits {
		stored[i] = record.NewPurchase(debit.Purchase)
	}
	if err := record.GetAll(ctx, c.Store, stored); err != nil {
		return err
	}
	for i, debit := range debits {
		if !slices.ContainsFunc(stored[i].Payments(), func(p entitlement.Payment) bool { return p.ID == debit.Invoice && p.State == entitlement.Processing }) {
			c.run.Next.Since, c.run.Next.Newest = min(c.run.Next.Since, debit.Created), ""
		}
	}
	return nil
}

// needsExplaining leaves out failed charges, and those that the earlier phases have dealt with.
// A debit or a hold outside any subscription is taken now, since it will be too old to list once it is paid.
func (c *comparison) needsExplaining(charge billing.ListedCharge) bool {
	if !charge.Other {
		return charge.Purchase != "" && charge.State == entitlement.Paid && !c.isUnreadable(charge.Purchase)
	}
	return charge.State != entitlement.Failed && !c.ignoreOthers && !c.paidForCheckout(charge.Charge)
}

// subjectOf is the id under which a failure to compare a charge is reported and tried again.
func subjectOf(charge billing.ListedCharge) string {
	if charge.Other {
		return charge.Charge
	}
	return charge.Purchase
}

func (c *comparison) paidForCheckout(charge string) bool {
	return c.seen[hashOf(record.NewPurchase(charge).Key)]
}

// charge sees that one charge is in its purchase's history, of which entry is its place.
func (c *comparison) charge(ctx context.Context, charge billing.ListedCharge, entry *record.Payment) error {
	recorded := slices.Contains(entry.Charges(), charge.Charge)
	if charge.Other {
		if recorded {
			return nil
		}
		return c.otherCharge(ctx, charge)
	}
	ours, oneTime := record.NewPurchase(charge.Purchase), record.NewPurchase(charge.Invoice)
	hasOrder := charge.Payment != nil && charge.Payment.OneTime && !c.ignoreOthers
	if recorded && !hasOrder {
		return nil
	}
	if err := c.Store.Get(ctx, ours, oneTime); err != nil || recorded && oneTime.Exists() {
		return err
	}
	if adopted, err := c.adoptPayment(ctx, ours, entry, charge); adopted || err != nil {
		return err
	}
	return c.repairPayment(ctx, ours, charge.Target, "charge "+charge.Charge+" is paid")
}

// adoptPayment saves an import a read, by taking an old invoice's payment off the page.
func (c *comparison) adoptPayment(ctx context.Context, ours *record.Purchase, entry *record.Payment, charge billing.ListedCharge) (bool, error) {
	payment := charge.Payment
	if c.run.Kind != record.Import || c.run.DryRun || !ours.Exists() || entry.Exists() || payment == nil || payment.Disputed || payment.OneTime {
		return false, nil
	}
	err := c.Writer.AdoptPayment(ctx, ours.ID, *payment)
	if errors.Is(err, record.ErrConflict) {
		return false, nil
	}
	return err == nil, err
}

// otherCharge stores the order behind a charge that is no subscription's, and that no listed Checkout showed.
func (c *comparison) otherCharge(ctx context.Context, charge billing.ListedCharge) error {
	target, err := withRetry(ctx, c.Reconciler, func() (billing.Target, error) { return c.Stripe.Locate(ctx, billing.KindCharge, charge.Charge) })
	if err != nil || target.Purchase == "" {
		return err
	}
	ours, err := record.Fetch(ctx, c.Store, record.NewPurchase(target.Purchase))
	if err != nil {
		return err
	}
	return c.repair(ctx, ours, engine.Request{Customer: target.Customer})
}
