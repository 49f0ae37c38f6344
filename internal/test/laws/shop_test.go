package laws

import (
	"slices"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// slot is an item as the customer thinks of it. It outlasts a change of price, of quantity and of Stripe's id.
type slot int

const (
	mainPlan slot = iota
	addOn
	slots
)

// The plans. Each has the product "prod_" and its name.
const basic, big, extra = "basic", "big", "extra"

var plansOf = [slots][]string{mainPlan: {basic, big}, addOn: {extra}}

type price struct {
	stripefake.Price
	plan string
	slot slot
}

var priceList = slices.Concat(pricesFor(basic, mainPlan, 2000), pricesFor(big, mainPlan, 20000), inTiers(pricesFor(extra, addOn, 500)))

// inTiers makes units after the second cheaper, for a flat fee, so that an invoice has several lines for one item.
func inTiers(prices []price) []price {
	for i, p := range prices {
		prices[i].Amount, prices[i].Tiers = 0, []stripefake.Tier{{UpTo: 2, Unit: p.Amount}, {Unit: p.Amount / 2, Flat: p.Amount / 5}}
	}
	return prices
}

// pricesFor gives a plan's prices. A year costs ten months.
func pricesFor(plan string, s slot, monthly int64) []price {
	return []price{
		{stripefake.Price{ID: priceID(plan, stripefake.Month), Product: "prod_" + plan, Amount: monthly, Interval: stripefake.Month}, plan, s},
		{stripefake.Price{ID: priceID(plan, stripefake.Year), Product: "prod_" + plan, Amount: 10 * monthly, Interval: stripefake.Year}, plan, s},
	}
}

func priceID(plan string, interval stripefake.Interval) string {
	if interval == stripefake.Year {
		return "price_" + plan + "Yearly"
	}
	return "price_" + plan + "Monthly"
}

// priceOf gives the zero price for an empty slot's "".
func priceOf(id string) price {
	if i := slices.IndexFunc(priceList, func(p price) bool { return p.ID == id }); i >= 0 {
		return priceList[i]
	}
	return price{}
}

func mustParse(yaml string) entitlement.Catalog {
	c, err := catalog.Parse("laws.yaml", []byte(yaml))
	if err != nil {
		panic(err)
	}
	return c
}
