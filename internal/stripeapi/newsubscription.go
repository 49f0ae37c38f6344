package stripeapi

import (
	"context"

	"github.com/stripe/stripe-go/v76"
	"golang.org/x/sync/errgroup"
)

// justBought reads a new subscription and finds its Checkout. One made through Checkout takes one call.
// Any other takes two, which go side by side if the last one was such too: a business mostly sells one way.
// It returns no subscription if that is still to be fetched.
func (r *subscriptionRead) justBought(ctx context.Context) (sub *stripe.Subscription, err error) {
	c := r.client
	defer func() {
		if err == nil {
			c.lastHadNoCheckout.Store(r.checkout.ID == "")
		}
	}()
	if !c.config.Concurrent || !c.lastHadNoCheckout.Load() {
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
