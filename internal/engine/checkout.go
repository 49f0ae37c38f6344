package engine

import (
	"context"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// CheckoutStatus is what a success page should tell the buyer.
type CheckoutStatus string

// The statuses. Active means that the purchase gives access now.
const (
	CheckoutActive  CheckoutStatus = "active"
	CheckoutPending CheckoutStatus = "pending"
	CheckoutFailed  CheckoutStatus = "failed"
)

// SyncCheckout serves the buyer who arrives before the webhook. Arriving grants
// nothing and links nothing: it only makes paidup read Stripe now.
func (s *Syncer) SyncCheckout(ctx context.Context, session string, account entitlement.AccountID, cause record.Cause) (CheckoutStatus, error) {
	result, err := s.Sync(ctx, Request{Purchase: session, Cause: cause, onlyAsking: true})
	switch {
	case err != nil:
		return "", err
	case result.NotOrder != nil && result.NotOrder.Complete:
		return "", NotPurchase(result.NotOrder)
	case result.NotOrder != nil:
		return s.unfinishedCheckout(ctx, *result.NotOrder, account)
	case result.Purchase.Owner.Account != account:
		return "", ErrNotYours
	}
	catalog, err := s.reader.Catalog(ctx)
	if err != nil {
		return "", err
	}
	switch decision, _ := entitlement.Decide(result.Purchase.Facts, catalog.Policy); {
	case decision.Until > s.writer.now():
		return CheckoutActive, nil
	case decision.Rule == entitlement.RuleOrderPending, decision.Rule == entitlement.RuleIncomplete, decision.Rule == entitlement.RuleDebitPending:
		return CheckoutPending, nil
	}
	return CheckoutFailed, nil
}

func (s *Syncer) unfinishedCheckout(ctx context.Context, session billing.Session, account entitlement.AccountID) (CheckoutStatus, error) {
	customer, err := record.Fetch(ctx, s.store, record.NewCustomer(session.Customer))
	if err != nil {
		return "", err
	}
	owner := entitlement.OwnerOf(
		entitlement.Facts{ID: session.ID, Customer: session.Customer, Names: entitlement.Names{Checkout: &session.Checkout, Customer: session.CustomerAccount}},
		entitlement.Links{Customer: customer.Link, FirstCheckout: customer.First.Account},
	)
	switch {
	case owner.Account != account:
		return "", ErrNotYours
	case session.Expired:
		return CheckoutFailed, nil
	}
	return CheckoutPending, nil
}
