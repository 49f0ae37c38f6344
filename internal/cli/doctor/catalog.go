package doctor

import (
	"context"
	"maps"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/support/findings"
)

func (v *visit) catalog(ctx context.Context) (Check, error) {
	const push = "paidup catalog push FILE"
	catalog, err := v.App.Reader.Catalog(ctx)
	if err != nil {
		return Check{}, err
	}
	if catalog.Implicit {
		return found(Warning, "none has been pushed, so each product gives one feature named by its id").mend("run paidup catalog init, edit the file, and run " + push), nil
	}
	unmapped, err := v.App.Findings.Scan(ctx, findings.Query{Kind: entitlement.UnmappedPrice})
	if err != nil {
		return Check{}, err
	}
	var paidFor []string
	for _, f := range unmapped.Findings {
		paidFor = append(paidFor, f.Subject)
	}
	if len(paidFor) > 0 {
		return found(Problem, "customers pay for %s and get nothing, since no plan matches", some(paidFor)).mend("add each to a plan's match, and run " + push), nil
	}
	if catalog.CreditsFrom > entitlement.At(v.App.Now()) {
		return found(Warning, "packs paid before %s give no credits", catalog.CreditsFrom).mend("if your app already asks paidup, set credits_from to the day on which it began, and run " + push), nil
	}
	if v.stripe == nil {
		return needsKey, nil
	}

	products, err := v.stripe.Products(ctx)
	if err != nil {
		return Check{}, err
	}
	var onSale []string
	unsold := maps.Clone(catalog.Plans)
	// A plan that matches nothing is for grants.
	maps.DeleteFunc(unsold, func(_ string, plan entitlement.Plan) bool { return len(plan.Match) == 0 })
	for _, product := range products {
		for _, price := range product.Prices {
			if plan, ok := catalog.Match(entitlement.Item{Price: price.ID, LookupKey: price.LookupKey, Product: product.ID, Named: price.Named}); ok {
				delete(unsold, plan)
			} else {
				onSale = append(onSale, price.ID)
			}
		}
	}
	switch {
	case len(onSale) > 0:
		return found(Warning, "no plan matches %s, on sale in Stripe", some(onSale)).mend("add each to a plan's match and run " + push + ", or archive it in Stripe"), nil
	case len(unsold) > 0:
		return found(Warning, "nothing on sale in Stripe matches the plan %s", some(slices.Sorted(maps.Keys(unsold)))).
			mend("unless it is retired, correct its match and run " + push + "; ids differ between test and live mode"), nil
	}
	return found(OK, "version %d maps every price that is paid for or on sale", catalog.Version), nil
}
