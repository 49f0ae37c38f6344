package engine

import (
	"context"
	"slices"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// CheckoutStatus is what a success page should tell the buyer.
type CheckoutStatus string

// The statuses. Active means that the purchase gives something: now, or from the end of a pass that it follows.
// Pending means that it yet may, once a payment clears or the catalogue has a plan for it.
const (
	CheckoutActive  CheckoutStatus = "active"
	CheckoutPending CheckoutStatus = "pending"
	CheckoutFailed  CheckoutStatus = "failed"
)

// Checkout is what has come of a Checkout Session.
type Checkout struct {
	Status CheckoutStatus
	// Purchase is nil while the session is unfinished.
	Purchase *record.Purchase
}

// SyncCheckout serves the buyer who arrives before the webhook. Arriving grants
// nothing and links nothing: it only makes paidup read Stripe now.
func (s *Syncer) SyncCheckout(ctx context.Context, session string, account entitlement.AccountID, cause record.Cause) (Checkout, error) {
	result, err := s.Sync(ctx, Request{Purchase: session, Cause: cause, onlyAsking: true})
	switch {
	case err != nil:
		return Checkout{}, err
	case result.NotOrder != nil && result.NotOrder.Complete:
		return Checkout{}, NotPurchase(result.NotOrder)
	case result.NotOrder != nil:
		status, err := s.unfinishedCheckout(ctx, *result.NotOrder, account)
		return Checkout{Status: status}, err
	case result.Purchase.Owner.Account != account:
		return Checkout{}, ErrNotYours
	}
	owner, err := record.Fetch(ctx, s.store, record.NewAccount(account))
	if err != nil {
		return Checkout{}, wrap("load the account", err)
	}
	access, err := s.reader.AllSources(ctx, owner)
	return Checkout{statusOf(result.Purchase.Facts, access, s.writer.now()), result.Purchase}, err
}

// statusOf goes by what the account has from a purchase, and from the one-time lines of its invoices.
func statusOf(f entitlement.Facts, access entitlement.Access, now record.Time) CheckoutStatus {
	var end record.Time
	payments := f.Payments()
	for _, span := range access.Spans() {
		if span.Source == f.ID || slices.ContainsFunc(payments, func(p entitlement.Payment) bool { return p.ID == span.Source }) {
			end = max(end, span.Until)
		}
	}
	source, _ := access.Source(f.ID)
	awaited := source.Rule == entitlement.RuleOrderPending || source.Rule == entitlement.RuleIncomplete || source.Rule == entitlement.RuleDebitPending
	switch {
	case access.UsedUp()[f.ID]:
	case end > now:
		return CheckoutActive
	case awaited, end == 0 && source.Until > now:
		return CheckoutPending
	}
	return CheckoutFailed
}

func (s *Syncer) unfinishedCheckout(ctx context.Context, session billing.Session, account entitlement.AccountID) (CheckoutStatus, error) {
	customer := record.NewCustomer(session.Customer)
	catalog, err := s.reader.catalogWith(ctx, customer)
	if err != nil {
		return "", err
	}
	owner := catalog.OwnerOf(
		entitlement.Facts{ID: session.ID, Customer: session.Customer, Names: entitlement.Names{Checkout: &session.Checkout, Customer: session.CustomerAccount}},
		customer.Links(""),
	)
	switch {
	case owner.Account != account:
		return "", ErrNotYours
	case session.Expired:
		return CheckoutFailed, nil
	}
	return CheckoutPending, nil
}
