package entitlement

import (
	"testing"
)

func other(origin Origin, plan string, lines ...Line) Facts {
	payment := Payment{ID: "in_1", State: Paid, Amount: 1200000, Created: on("01-01")}
	return Facts{ID: "in_1", Kind: KindOrder, Order: &Order{Origin: origin, Items: lines, Plan: plan, Payment: payment}}.After(Facts{})
}

func TestOtherPayments(t *testing.T) {
	fee, nothingPlan := Line{Item: Item{Price: "price_fee", Quantity: 1}}, Line{Item: Item{Price: "price_none", Quantity: 1}}
	paidForNothing, unmapped := []ProblemKind{PaidWithoutAccess}, []ProblemKind{UnmappedPrice}
	type result struct {
		Plans    []string
		Problems []ProblemKind
	}
	gives := func(plan string) result { return result{Plans: []string{plan}} }
	for name, c := range map[string]struct {
		facts         Facts
		apply, report result
	}{
		"an invoice that matches":     {other(FromInvoice, "", Line{Item: pro}), gives("pro"), result{Problems: paidForNothing}},
		"one that also names a plan":  {other(FromInvoice, "basic", Line{Item: pro}), gives("pro"), gives("basic")},
		"one that only names a plan":  {other(FromInvoice, "basic", fee), gives("basic"), gives("basic")},
		"one that does neither":       {other(FromInvoice, "", fee), result{Problems: unmapped}, result{Problems: unmapped}},
		"one with no price":           {other(FromInvoice, "", Line{Item: Item{Quantity: 1}}), result{Problems: paidForNothing}, result{Problems: paidForNothing}},
		"a plan with no features":     {other(FromInvoice, "", nothingPlan), gives("none"), result{}},
		"a quantity of zero":          {other(FromInvoice, "", Line{Item: seats(0)}), result{}, result{}},
		"a setup fee":                 {other(FromSubscription, "", fee), result{}, result{}},
		"a lifetime item beside it":   {other(FromSubscription, "", fee, Line{Item: pro}), gives("pro"), result{Problems: paidForNothing}},
		"a PaymentIntent with a plan": {other(FromPaymentIntent, "pro"), gives("pro"), gives("pro")},
		"one with a misspelt plan":    {other(FromPaymentIntent, "Pro"), result{Problems: paidForNothing}, result{Problems: paidForNothing}},
		"one with none":               {other(FromPaymentIntent, ""), result{Problems: paidForNothing}, result{Problems: paidForNothing}},
	} {
		t.Run(name, func(t *testing.T) {
			for effect, want := range map[Effect]result{Apply: c.apply, "": c.report, Ignore: {}} {
				catalog := shop()
				catalog.Policy.OtherPayments, catalog.Plans["none"] = effect, Plan{Match: []string{"price_none"}}
				var got result
				source := SourceOf(c.facts, ByMetadata, 0, catalog)
				for _, holding := range source.Holdings {
					got.Plans = append(got.Plans, holding.Plan)
				}
				for _, problem := range source.Problems {
					got.Problems = append(got.Problems, problem.Kind)
				}
				same(t, got, want)
				same(t, source.Reason() != "", true)
			}
		})
	}
}

func TestACheckoutOfAnInlineProductGetsThePlanThatItNames(t *testing.T) {
	f := other(FromCheckout, "seats", Line{Item: Item{Price: "price_inline", Quantity: 4}})
	same(t, accessOf(shop(), f).At(on("01-02"), nil)["seats"], feature(4, "", "in_1"))
	same(t, accessOf(shop(), f).Problems(on("01-02")), nil)
}

func TestAServicePeriodGivesItsPlanForThatPeriod(t *testing.T) {
	c := shop()
	c.Policy.OtherPayments = Apply
	a := accessOf(c, other(FromInvoice, "", line(seats(40), on("02-01"), on("08-01")), line(passes(1), on("01-01"), on("06-01"))))
	same(t, a.At(on("01-15"), nil), FeatureSet{"export": feature(0, "06-01", "in_1")})
	same(t, a.At(on("07-01"), nil), FeatureSet{"seats": feature(40, "08-01", "in_1")})
	same(t, a.Turns(on("01-15")), []Time{on("02-01"), on("06-01"), on("08-01")})
}

func TestQuantityMultipliesTheLimitOrTheTime(t *testing.T) {
	c := shop()
	c.Plans["seats"] = Plan{Match: []string{"prod_seat"}, Duration: 10 * Day, Features: Features{"seats": PerUnit}}
	f := ordered("cs_1", "01-01", seats(3))
	same(t, accessOf(c, f).At(on("01-01"), nil)["seats"], feature(3, "01-11", "cs_1"))

	storedWithout := Facts{Kind: KindOrder, Order: &Order{}}
	same(t, accessOf(c, f.After(storedWithout)).At(on("01-01"), nil)["seats"], feature(3, "01-31", "cs_1"))
}
