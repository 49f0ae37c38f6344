package engine

import (
	"context"
	"slices"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// mayRename reports whether the event could be a change to the account that a subscription names.
func mayRename(e *record.Event) bool {
	return e.Kind == billing.KindSubscription && !e.Hints.SameMetadata
}

// syncOneTimeLines brings up to date the orders that ride on a subscription's invoices. No event names
// them, so they are synced before the subscription's own commit finishes its events.
func (s *Syncer) syncOneTimeLines(ctx context.Context, current stored, reading billing.Reading, req *Request) error {
	if reading.Facts.Kind != entitlement.KindSubscription || current.catalog.Policy.OtherPayments == entitlement.Ignore {
		return nil
	}
	sub := reading.Facts.After(current.purchase.Facts)
	payments := map[string]entitlement.Payment{}
	var ids []string
	for _, payment := range slices.Concat(entitlement.PaymentsOf(reading.Older), reading.Facts.Payments()) {
		if payment.OneTime {
			payments[payment.ID], ids = payment, append(ids, payment.ID)
		}
	}
	// They go to the account that the subscription names, however old their invoices are.
	// A change that was undone shows in no read, and a slower read that saw it must still be fenced out.
	renamed := slices.ContainsFunc(req.events, mayRename)
	if renamed || !sub.Names.SameForPurchase(current.purchase.Names) {
		for _, id := range current.customer.Purchases {
			if billing.KindOf(id) == billing.KindInvoice && !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
	}
	orders := record.NewPurchases(ids)
	if err := record.GetAll(ctx, s.store, orders); err != nil {
		return wrap("load the one-time lines of "+sub.ID, err)
	}
	for _, order := range orders {
		if order.Exists() {
			payment, read := payments[order.ID]
			upToDate := !renamed && order.Names.SameForPurchase(sub.Names) && (!read || payment.Equal(order.Order.Payment))
			if order.Order.Subscription != sub.ID || upToDate {
				continue
			}
		}
		// An order that can never be stored must not hold up the subscription. The comparison of charges reports it.
		if _, err := s.Sync(ctx, Request{Purchase: order.ID, Customer: sub.Customer, Cause: req.Cause, onlyAsking: req.onlyAsking}); err != nil && !IsPermanent(err) {
			return err
		}
	}
	if !current.purchase.Claimed || len(orders) == 0 {
		return nil
	}
	_, err := s.writer.followClaim(ctx, sub.ID, sub.Customer, req.Cause)
	return err
}
