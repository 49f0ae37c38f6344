package stripeapi

import (
	"context"

	"github.com/stripe/stripe-go/v76"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// Price reads one price, archived or not, as an item of one unit.
func (c *Client) Price(ctx context.Context, id string) (entitlement.Item, error) {
	raw, err := fetch[stripe.Price](ctx, c, object("/v1/prices", id))
	if err != nil {
		return entitlement.Item{}, err
	}
	return itemOf(id, raw, 1)
}
