package sandbox

import (
	"cmp"
	"slices"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// shopSeed returns the sample shop's prices, but for those whose id or lookup key the stand-in has already.
func (s *Sandbox) shopSeed() (seed catalog.Seed) {
	own := priceList{shop: s.Shop}
	for _, p := range sample.Prices() {
		if own.has(p.LookupKey) {
			p.LookupKey = ""
		}
		if !own.has(p.ID) {
			price := catalog.SeedPrice{ID: p.ID, LookupKey: p.LookupKey, Amount: p.Amount, Interval: string(p.Interval)}
			seed = append(seed, catalog.SeedProduct{ID: p.Product, Name: p.ProductName, Prices: []catalog.SeedPrice{price}})
		}
	}
	return seed
}

func stripePrice(product string, p catalog.SeedPrice) stripefake.Price {
	price := stripefake.Price{
		ID: p.ID, Product: product, LookupKey: p.LookupKey, Nickname: p.Nickname, Metadata: p.Metadata, Amount: p.Amount, Currency: cmp.Or(p.Currency, "usd"),
		Interval: stripefake.Interval(p.Interval), Metered: p.Metered, Volume: p.Volume, Default: p.Default,
	}
	if p.Interval != "" {
		price.IntervalCount = max(p.IntervalCount, 1)
	}
	for _, t := range p.Tiers {
		price.Tiers = append(price.Tiers, stripefake.Tier{UpTo: t.UpTo, Unit: t.Amount, Flat: t.Flat})
	}
	return price
}

// sameTerms reports whether two prices agree in all that Stripe never lets change.
func sameTerms(a, b stripefake.Price) bool {
	return a.Product == b.Product && a.Amount == b.Amount && a.Currency == b.Currency && a.Interval == b.Interval &&
		a.IntervalCount == b.IntervalCount && a.Metered == b.Metered && a.Volume == b.Volume && slices.Equal(a.Tiers, b.Tiers)
}

// declare gives the stand-in the products and prices that it lacks, now and after each reset. A new price takes its lookup key from any other.
func (s *Sandbox) declare(seed catalog.Seed) error {
	for _, product := range seed {
		for _, p := range product.Prices {
			if known, exists := s.Shop.Price(p.ID); exists && !sameTerms(known, stripePrice(product.ID, p)) {
				return impossible("price %s already has the product %s, the interval %s and the amount %d. Declare a price before it is first used, or give it a new id",
					p.ID, known.Product, intervalOf(known), known.Amount)
			} else if !exists && (s.Shop.Has(p.ID) || p.ID == product.ID) {
				return impossible("the id %q is taken", p.ID)
			}
		}
	}
	if misuse := stripefake.Try(func() { s.stock(seed) }); misuse != nil {
		return impossible("%v", misuse)
	}
	declared := map[string]bool{}
	for _, product := range s.memory.Declared {
		declared[product.ID] = true
		for _, p := range product.Prices {
			declared[p.ID] = true
		}
	}
	for _, product := range seed {
		product.Prices = slices.DeleteFunc(slices.Clone(product.Prices), func(p catalog.SeedPrice) bool { return declared[p.ID] })
		if len(product.Prices) > 0 || !declared[product.ID] {
			s.memory.Declared = append(s.memory.Declared, product)
		}
	}
	return nil
}

func (s *Sandbox) stock(seed catalog.Seed) {
	for _, product := range seed {
		s.Shop.AddProduct(stripefake.Product{ID: product.ID, Name: product.Name, Description: product.Description, Metadata: product.Metadata, Features: product.Features})
		for _, p := range product.Prices {
			if _, exists := s.Shop.Price(p.ID); !exists {
				s.Shop.AddPrice(stripePrice(product.ID, p))
			}
		}
	}
}
