package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// purchaseLink is a link on its way into a purchase's commit.
type purchaseLink struct {
	account entitlement.AccountID
	// audit is nil for one-time lines that follow their subscription's claim.
	audit *record.Audit
	claim bool
}

// CheckLink reports why Link would refuse an id, and writes nothing. It asks
// Stripe only about what is not stored, to catch a mistyped id.
func (s *Syncer) CheckLink(ctx context.Context, stripeID string) error {
	switch billing.KindOf(stripeID) {
	case billing.KindCustomer:
		customer, err := record.Fetch(ctx, s.store, record.NewCustomer(stripeID))
		if err == nil && !customer.Exists() {
			_, err = s.billing.Customer(ctx, stripeID, "")
		}
		return err
	case billing.KindSubscription, billing.KindCheckout:
		p, err := record.Fetch(ctx, s.store, record.NewPurchase(stripeID))
		if err != nil || p.Exists() {
			return err
		}
		reading, err := s.billing.Read(ctx, billing.Query{Purchase: stripeID})
		if session := reading.NotOrder; session != nil && !session.MadeSubscription() {
			return NotPurchase(session)
		}
		return err
	case billing.KindInvoice, billing.KindPaymentIntent, billing.KindCharge:
		return s.checkOrder(ctx, stripeID)
	default:
		return fmt.Errorf("%q: %w", stripeID, ErrNotLinkable)
	}
}

// checkOrder reports why an invoice, a PaymentIntent or a charge is not an order of its own.
func (s *Syncer) checkOrder(ctx context.Context, id string) error {
	p, err := record.Fetch(ctx, s.store, record.NewPurchase(id))
	if err != nil || p.Exists() {
		return err
	}
	switch target, err := s.billing.Locate(ctx, billing.KindOf(id), id); {
	case errors.Is(err, billing.ErrNotFound):
		return fmt.Errorf("%w; %w", err, ErrNotLinkable)
	case err != nil || target.Purchase == id:
		return err
	case target.Purchase == "":
		return fmt.Errorf("%s is a draft or has not been tried, so it is %w", id, ErrNotPurchase)
	default:
		return fmt.Errorf("%s is part of %s, so link that: %w", id, target.Purchase, ErrNotLinkable)
	}
}

// Link gives a customer or a purchase to an account, on the record. A link that
// is already in place is left as it is.
func (s *Syncer) Link(ctx context.Context, stripeID string, account entitlement.AccountID, by record.Actor) error {
	audit := record.NewAudit(s.writer.clock(), by, record.ActionLink, stripeID, account)
	kind := billing.KindOf(stripeID)
	if kind == billing.KindSubscription || kind == billing.KindCheckout {
		return s.linkPurchase(ctx, stripeID, &purchaseLink{account: account, audit: audit})
	}
	if err := s.CheckLink(ctx, stripeID); err != nil {
		return err
	} else if kind != billing.KindCustomer {
		return s.linkPurchase(ctx, stripeID, &purchaseLink{account: account, audit: audit})
	}
	_, err := s.writer.editCustomer(ctx, stripeID, func(c record.Customer) (record.Customer, error) {
		if c.Link != account {
			c.Link, c.PendingMove = account, new(by.Cause())
		}
		return c, nil
	}, record.Set(audit))
	if err != nil {
		return err
	}
	return s.writer.FinishMove(ctx, stripeID)
}

func (s *Syncer) linkPurchase(ctx context.Context, id string, link *purchaseLink) error {
	p, err := record.Fetch(ctx, s.store, record.NewPurchase(id))
	switch {
	case err != nil || p.Link == link.account:
	case p.Exists():
		err = s.writer.reassign(ctx, id, p.Customer, link, link.audit.Cause())
	default:
		_, err = s.SyncPurchase(ctx, Request{Purchase: id, link: link, Cause: link.audit.Cause()})
	}
	return err
}
