package catalog

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

func TestDraftKeepsProductNamesAsText(t *testing.T) {
	names := []struct{ product, plan string }{
		{"Pro Plan", "pro_plan"},
		{"pro-plan!", "pro_plan_2"},
		{"x\nfree: {admin: true}\r---\u2028#", "x_free_admin_true"},
		{"Null", "null"},
		{"2024", "2024"},
		{"🎉\xff\x00", "plan"},
		{"", "plan_2"},
		{"a" + strings.Repeat("专", 250), "a" + strings.Repeat("专", 15)},
	}
	var products []Product
	want := entitlement.Catalog{AccountKey: "account_id", Policy: draftedPolicy(), Plans: map[string]entitlement.Plan{}}
	for i, name := range names {
		id := fmt.Sprint("prod_", i)
		products = append(products, Product{ID: id, Name: name.product, Prices: []Price{{ID: "price_1", LookupKey: name.product}}})
		want.Plans[name.plan] = entitlement.Plan{Match: []string{id}, Features: entitlement.Features{name.plan: entitlement.Unlimited}}
	}
	same(t, parse(t, string(Draft(append(products, products[0])))), want)
}

func TestDraftOfNoProducts(t *testing.T) {
	same(t, parse(t, string(Draft(nil))), entitlement.Catalog{AccountKey: "account_id", Policy: draftedPolicy()})
}

func TestDraftOffersADurationForOneTimePrices(t *testing.T) {
	for _, recurring := range []bool{false, true} {
		draft := string(Draft([]Product{{ID: "prod_1", Name: "Pass", Prices: []Price{{ID: "price_1", Recurring: recurring}}}}))
		plan := parse(t, strings.Replace(draft, "# duration", "duration", 1)).Plans["pass"]
		same(t, plan.Duration == 30*entitlement.Day, !recurring)
	}
}

func TestDraftSaysWhatItLeavesOut(t *testing.T) {
	for _, prices := range [][]Price{nil, slices.Repeat([]Price{{ID: "price_1", LookupKey: strings.Repeat("专", 200)}}, 50)} {
		var products []Product
		for i := range 300 {
			products = append(products, Product{ID: fmt.Sprint("prod_", i), Name: "Item", Prices: prices})
		}
		draft := string(Draft(products))
		plans := len(parse(t, draft).Plans)
		if prices == nil && plans != 200 || !strings.Contains(draft, fmt.Sprintf("limits: %d.", 300-plans)) {
			t.Errorf("%d plans, and the draft ends %q", plans, draft[len(draft)-150:])
		}
	}
}

func draftedPolicy() entitlement.Policy {
	policy := entitlement.DefaultPolicy()
	policy.OtherPayments = entitlement.Apply
	return policy
}
