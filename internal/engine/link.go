package engine

import (
	"context"
	"errors"
	"fmt"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// ErrNotLinkable means that an id is not of a kind that can be linked.
var ErrNotLinkable = errors.New("only a customer (cus_…), a subscription (sub_…) or a Checkout Session (cs_…) can be linked")

// purchaseLink is a link on its way into a purchase's commit.
type purchaseLink struct {
	account entitlement.AccountID
	audit   *record.Audit
}

// CheckLink reports why Link would refuse an id, and writes nothing. It asks
// Stripe only about what is not stored, to catch a mistyped id.
func (e *Engine) CheckLink(ctx context.Context, stripeID string) error {
	switch billing.KindOf(stripeID) {
	case billing.KindCustomer:
		customer, err := record.Fetch(ctx, e.Store, record.NewCustomer(stripeID))
		if err == nil && !customer.Exists() {
			_, err = e.Billing.Customer(ctx, stripeID, "")
		}
		return err
	case billing.KindSubscription, billing.KindCheckout:
		p, err := record.Fetch(ctx, e.Store, record.NewPurchase(stripeID))
		if err != nil || p.Exists() {
			return err
		}
		reading, err := e.Billing.Read(ctx, billing.Query{Purchase: stripeID})
		if session := reading.NotOrder; session != nil && !session.MadeSubscription() {
			return notPurchase(session)
		}
		return err
	default:
		return fmt.Errorf("%q: %w", stripeID, ErrNotLinkable)
	}
}

// Link gives a customer or a purchase to an account, on the record. A link that
// is already in place is left as it is.
func (e *Engine) Link(ctx context.Context, stripeID string, account entitlement.AccountID, by record.Actor) error {
	audit := record.NewAudit(e.Now(), by, record.ActionLink, stripeID, account)
	kind := billing.KindOf(stripeID)
	if kind == billing.KindSubscription || kind == billing.KindCheckout {
		return e.linkPurchase(ctx, stripeID, &purchaseLink{account, audit})
	}
	if err := e.CheckLink(ctx, stripeID); err != nil {
		return err
	}
	_, err := e.editCustomer(ctx, stripeID, func(c *record.Customer) error {
		if c.Link != account {
			c.Link, c.Unsettled = account, new(by.Cause())
		}
		return nil
	}, record.Set(audit))
	if err != nil {
		return err
	}
	return e.Settle(ctx, stripeID)
}

func (e *Engine) linkPurchase(ctx context.Context, id string, link *purchaseLink) error {
	p, err := record.Fetch(ctx, e.Store, record.NewPurchase(id))
	switch {
	case err != nil || p.Link == link.account:
	case p.Exists():
		err = e.restate(ctx, id, p.Customer, update{link: link, cause: link.audit.Cause()})
	default:
		_, err = e.SyncPurchase(ctx, Request{Purchase: id, link: link, Cause: link.audit.Cause()})
	}
	return err
}
