package engine

import (
	"context"
	"errors"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// ErrNotYours means that a Checkout Session belongs to another account, or to none.
var ErrNotYours = errors.New("the Checkout Session is not that account's")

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
func (e *Engine) SyncCheckout(ctx context.Context, session string, account entitlement.AccountID, cause record.Cause) (CheckoutStatus, error) {
	result, err := e.Sync(ctx, Request{Purchase: session, Cause: cause})
	switch {
	case err != nil:
		return "", err
	case result.NotOrder != nil && result.NotOrder.Complete:
		return "", notPurchase(result.NotOrder)
	case result.NotOrder != nil:
		return e.unfinishedCheckout(ctx, *result.NotOrder, account)
	case result.Purchase.Owner.Account != account:
		return "", ErrNotYours
	}
	catalog, err := e.Catalog(ctx)
	if err != nil {
		return "", err
	}
	switch decision, _ := entitlement.Decide(result.Purchase.Facts, catalog.Policy); {
	case decision.Until > e.now():
		return CheckoutActive, nil
	case decision.Rule == entitlement.RuleOrderPending, decision.Rule == entitlement.RuleIncomplete, decision.Rule == entitlement.RuleDebitPending:
		return CheckoutPending, nil
	}
	return CheckoutFailed, nil
}

func (e *Engine) unfinishedCheckout(ctx context.Context, s billing.Session, account entitlement.AccountID) (CheckoutStatus, error) {
	customer, err := record.Fetch(ctx, e.Store, record.NewCustomer(s.Customer))
	if err != nil {
		return "", err
	}
	owner := entitlement.OwnerOf(
		entitlement.Facts{ID: s.ID, Customer: s.Customer, Names: entitlement.Names{Checkout: &s.Checkout, Customer: s.CustomerAccount}},
		entitlement.Links{Customer: customer.Link, FirstCheckout: customer.First.Account},
	)
	switch {
	case owner.Account != account:
		return "", ErrNotYours
	case s.Expired:
		return CheckoutFailed, nil
	}
	return CheckoutPending, nil
}
