package stripeapi

import (
	"cmp"
	"context"
	"slices"

	"github.com/stripe/stripe-go/v76"

	"github.com/paidup-dev/paidup/internal/catalog"
)

// Seed returns the account's active products, each with its active prices, oldest first. A fraction of a cent is rounded down.
func (c *Client) Seed(ctx context.Context) (catalog.Seed, error) {
	products, err := all(ctx, c, get("/v1/products").with("active", "true"), func(p *stripe.Product) string { return p.ID })
	if err != nil {
		return nil, err
	}
	prices, err := all(ctx, c, get("/v1/prices").with("active", "true").expand("data.", "tiers"), func(p *stripe.Price) string { return p.ID })
	if err != nil {
		return nil, err
	}
	byProduct := map[string][]*stripe.Price{}
	for _, price := range slices.Backward(prices) {
		product := cmp.Or(price.Product, &stripe.Product{}).ID
		byProduct[product] = append(byProduct[product], price)
	}
	var seed catalog.Seed
	for _, p := range slices.Backward(products) {
		product := catalog.SeedProduct{ID: p.ID, Name: p.Name, Description: p.Description, Metadata: p.Metadata}
		for _, feature := range p.Features {
			product.Features = append(product.Features, feature.Name)
		}
		for _, price := range byProduct[p.ID] {
			product.Prices = append(product.Prices, seedPrice(price, p.DefaultPrice))
		}
		seed = append(seed, product)
	}
	return seed, nil
}

func seedPrice(p, usual *stripe.Price) catalog.SeedPrice {
	price := catalog.SeedPrice{
		ID: p.ID, LookupKey: p.LookupKey, Nickname: p.Nickname, Currency: string(p.Currency), Amount: cmp.Or(p.UnitAmount, int64(p.UnitAmountDecimal)), Metadata: p.Metadata,
		Volume: p.TiersMode == stripe.PriceTiersModeVolume, Default: usual != nil && usual.ID == p.ID,
	}
	if r := p.Recurring; r != nil {
		price.Interval, price.IntervalCount, price.Metered = string(r.Interval), r.IntervalCount, r.UsageType == stripe.PriceRecurringUsageTypeMetered
	}
	for _, t := range p.Tiers {
		price.Tiers = append(price.Tiers, catalog.SeedTier{UpTo: t.UpTo, Amount: int64(t.UnitAmountDecimal), Flat: int64(t.FlatAmountDecimal)})
	}
	return price
}
