package stripeapi

import (
	"context"

	"github.com/stripe/stripe-go/v76"
	"golang.org/x/sync/errgroup"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// The ways of selling a subscription. A business mostly keeps to one, so each new subscription is read in the way that suited the last.
const (
	soldNothing int32 = iota
	soldByCheckout
	// soldNamed is without Checkout, and with the account in the subscription's metadata.
	soldNamed
	soldUnnamed
)

// justBought reads a new subscription and finds its Checkout. If it was sold as the last one was, that takes one
// call, or two side by side for soldUnnamed. A client's first also takes two side by side, if it may well have no Checkout.
// It returns no subscription if that is still to be fetched.
func (r *subscriptionRead) justBought(ctx context.Context) (sub *stripe.Subscription, err error) {
	c := r.client
	switch last := c.lastSale.Load(); {
	case last == soldNamed && r.query.CheckoutOptional:
		return nil, nil
	case last == soldByCheckout || last == soldNothing && !r.query.SeemsNamed || !c.config.Concurrent:
		return r.throughCheckouts(ctx)
	}
	var both errgroup.Group
	both.Go(func() (err error) {
		r.checkout, err = c.checkoutOf(ctx, r.query.Purchase, r.query.AccountKey)
		return err
	})
	both.Go(func() (err error) {
		sub, err = fetch[stripe.Subscription](ctx, c, object(subscriptions, r.query.Purchase).expand("", subscriptionFields...))
		return err
	})
	err = both.Wait()
	return sub, err
}

// addCheckout completes a subscription's names with its Checkout, unless the query can do without.
func (r *subscriptionRead) addCheckout(ctx context.Context, facts *entitlement.Facts) (err error) {
	q, named := r.query, facts.Names.Subscription != ""
	if waived := q.CheckoutOptional && named; q.FindCheckout && r.checkout == nil && !waived {
		if r.checkout, err = r.client.checkoutOf(ctx, facts.ID, q.AccountKey); err != nil {
			return err
		}
	}
	switch facts.Names.Checkout = r.checkout; {
	case r.checkout == nil || !q.JustBought && q.Checkout == "":
	case r.checkout.ID != "":
		r.client.lastSale.Store(soldByCheckout)
	case named:
		r.client.lastSale.Store(soldNamed)
	default:
		r.client.lastSale.Store(soldUnnamed)
	}
	return nil
}
