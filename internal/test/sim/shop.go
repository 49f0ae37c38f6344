package sim

import (
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

const (
	accountKey = "account_id"
	planKey    = "paidup_plan"
)

// The prices on sale. Only some catalogues map teamMonthly, and none maps setupFee.
const (
	basicMonthly = "price_BasicMonthly"
	basicYearly  = "price_BasicYearly"
	proMonthly   = "price_ProMonthly"
	proYearly    = "price_ProYearly"
	teamMonthly  = "price_TeamMonthly"
	seatMonthly  = "price_SeatMonthly"
	seatYearly   = "price_SeatYearly"
	usage        = "price_Usage"
	pass         = "price_Pass"
	classPass    = "price_ClassPass"
	lifetime     = "price_Lifetime"
	pack         = "price_Pack"
	setupFee     = "price_SetupFee"
	// seatProduct is also sold on one-off invoices, at a price made for the sale.
	seatProduct = "prod_Seat"
)

var priceList = []stripefake.Price{
	{ID: basicMonthly, Product: "prod_Basic", Amount: 900, Interval: stripefake.Month},
	{ID: basicYearly, Product: "prod_Basic", Amount: 9000, Interval: stripefake.Year},
	{ID: proMonthly, Product: "prod_Pro", Amount: 2900, Interval: stripefake.Month},
	{ID: proYearly, Product: "prod_Pro", Amount: 29000, Interval: stripefake.Year},
	{ID: teamMonthly, Product: "prod_Team", Amount: 9900, Interval: stripefake.Month},
	{ID: seatMonthly, Product: seatProduct, Tiers: []stripefake.Tier{{UpTo: 2, Unit: 500}, {Unit: 400, Flat: 100}}, Interval: stripefake.Month},
	{ID: seatYearly, Product: seatProduct, Amount: 5000, Interval: stripefake.Year},
	{ID: usage, Product: "prod_Usage", Amount: 700, Interval: stripefake.Month, Metered: true},
	{ID: pass, Product: "prod_Pass", Amount: 1500},
	{ID: classPass, Product: "prod_Class", Amount: 2000},
	{ID: lifetime, Product: "prod_Lifetime", Amount: 10000},
	{ID: pack, Product: "prod_Pack", Amount: 1000},
	{ID: setupFee, Product: "prod_Setup", Amount: 2500},
}

var prices = func() map[string]stripefake.Price {
	byID := map[string]stripefake.Price{}
	for _, price := range priceList {
		byID[price.ID] = price
	}
	return byID
}()

func isYearly(price string) bool { return prices[price].Interval == stripefake.Year }

func newShop(now func() time.Time) *stripefake.Stripe {
	shop := stripefake.New(stripefake.Config{Now: now})
	for _, price := range priceList {
		shop.AddPrice(price)
	}
	return shop
}

// featureNames lists the features of every catalogue, but for credits.
var featureNames = []string{"api", "export", "pass", "projects", "pupils", "seats", "team"}

// drawCatalog makes a catalogue with every setting drawn afresh, except that a
// seed ignores other payments always or never: what was ignored is not made up for.
func (w *world) drawCatalog() entitlement.Catalog {
	effect := func() entitlement.Effect { return pick(w, entitlement.Keep, entitlement.Revoke) }
	limit := func(options ...int64) entitlement.Allowance { return entitlement.Limit(pick(w, options...)) }
	type features = entitlement.Features
	on, perUnit := entitlement.Unlimited, entitlement.PerUnit
	c := entitlement.Catalog{
		AccountKey: accountKey, CreditsFrom: entitlement.CreditsAlways,
		Policy: entitlement.Policy{
			RenewalLeeway: pick(w, day, 3*day), PastDueGrace: pick(w, 7*day, 10*day), PendingPayment: 14 * day,
			Canceled: pick(w, entitlement.Revoke, entitlement.KeepPaidTime), WaivedPeriod: effect(),
			FullRefund: pick(w, entitlement.Revoke, effect()), PartialRefund: effect(), OpenDispute: effect(), LostDispute: pick(w, entitlement.Revoke, effect()),
			OtherPayments: pick(w, entitlement.Apply, entitlement.Apply, entitlement.Report), UnfinishedTrial: effect(),
		},
		Free: features{"projects": limit(1, 2), tokens: w.credits.terms.free},
		Plans: map[string]entitlement.Plan{
			"basic":    {Match: []string{basicMonthly, basicYearly}, Features: features{"projects": limit(10), tokens: w.credits.terms.basic}},
			"pro":      {Match: []string{"prod_Pro"}, Features: features{"export": on, "projects": limit(50, 60), "seats": limit(2), tokens: w.credits.terms.pro}},
			"seats":    {Match: []string{seatProduct}, Features: features{"seats": pick(w, perUnit, entitlement.Add(1), entitlement.Add(3))}},
			"usage":    {Match: []string{usage}, Features: features{"api": on}},
			"pass":     {Match: []string{pass}, Duration: pick(w, 20*day, 30*day), Features: features{"pass": on}},
			"class":    {Match: []string{classPass}, Duration: 30 * day, Features: features{"pupils": perUnit}},
			"pack":     {Match: []string{pack}, Features: features{tokens: {Credits: pick[int64](w, 250, 500), Expires: w.credits.packLife}}},
			"lifetime": {Match: []string{lifetime}, Features: features{"export": on, "projects": limit(20)}},
		},
	}
	if w.ignoresOtherPayments {
		c.Policy.OtherPayments = entitlement.Ignore
	}
	if w.chance(.5) {
		c.Plans["team"] = entitlement.Plan{Match: []string{teamMonthly}, Features: features{"team": on}}
	}
	return c
}
