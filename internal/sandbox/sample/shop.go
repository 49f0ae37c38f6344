// Package sample stocks the Stripe stand-in with a small shop, for paidup dev, the demo and the tests.
package sample

import (
	_ "embed"
	"time"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// The shop's prices. The catalogue maps all but Unmapped.
const (
	Basic     = "price_BasicMonthly"
	Pro       = "price_ProMonthly"
	ProYearly = "price_ProYearly"
	Seat      = "price_Seat"
	Pass      = "price_Pass30"
	Lifetime  = "price_Lifetime"
	Unmapped  = "price_TeamMonthly"
)

// WebhookSecret signs the stand-in's deliveries.
const WebhookSecret = "whsec_standin"

// CatalogYAML is the shop's catalogue file.
//
//go:embed catalog.yaml
var CatalogYAML []byte

// Catalog is CatalogYAML, parsed.
func Catalog() entitlement.Catalog {
	c, err := catalog.Parse("catalog.yaml", CatalogYAML)
	if err != nil {
		panic(err)
	}
	return c
}

// Shop returns a stand-in with the shop's prices and no customers.
func Shop(now func() time.Time) *stripefake.Stripe {
	stripe := stripefake.New(stripefake.Config{Now: now})
	for _, price := range Prices() {
		stripe.AddPrice(price)
	}
	return stripe
}

// Prices returns the shop's prices.
func Prices() []stripefake.Price {
	return []stripefake.Price{
		{ID: Basic, Product: "prod_Basic", ProductName: "Basic", Amount: 900, Interval: stripefake.Month},
		{ID: Pro, Product: "prod_Pro", ProductName: "Pro", LookupKey: "pro_monthly", Amount: 2900, Interval: stripefake.Month},
		{ID: ProYearly, Product: "prod_Pro", ProductName: "Pro", Amount: 29000, Interval: stripefake.Year},
		{ID: Seat, Product: "prod_Seat", ProductName: "Seat", Amount: 500, Interval: stripefake.Month},
		{ID: Pass, Product: "prod_Pass", ProductName: "30-day pass", Amount: 1500},
		{ID: Lifetime, Product: "prod_Lifetime", ProductName: "Lifetime", Amount: 10000},
		{ID: Unmapped, Product: "prod_Team", ProductName: "Team", Amount: 9900, Interval: stripefake.Month},
	}
}
