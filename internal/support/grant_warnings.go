package support

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// UnknownFeatures says, a sentence each, which of a grant's own features are in no plan, and so are likely slips.
func (d *Desk) UnknownFeatures(ctx context.Context, names []string) (doubts []string, err error) {
	current, err := d.Reader.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		if _, known := current.Form(name); !known {
			doubts = append(doubts, fmt.Sprintf("No plan has a feature named %s. Unless the app asks for that very name, the customer gets nothing by it.", name))
		}
	}
	return doubts, nil
}

// GrantWarnings says what is odd about a grant's own features, and about the payment that it cites. The
// grant has been made by then, so a failure to check is one more warning.
func (d *Desk) GrantWarnings(ctx context.Context, grant *record.Grant) []string {
	warnings, err := d.UnknownFeatures(ctx, slices.Sorted(maps.Keys(grant.Features)))
	if err != nil {
		warnings = append(warnings, "Whether any plan has its features could not be checked.")
	}
	if grant.Payment == "" {
		return warnings
	}
	others, err := d.alsoCiting(ctx, grant)
	if err != nil {
		warnings = append(warnings, fmt.Sprintf("Whether another grant cites %s could not be checked.", grant.Payment))
	}
	for _, other := range others {
		warnings = append(warnings, fmt.Sprintf("The payment %s is also cited by the grant %s, to %s.", grant.Payment, other.ID, other.Account))
	}
	switch owner, err := d.ownerOfPayment(ctx, grant.Payment); {
	case err != nil:
		warnings = append(warnings, fmt.Sprintf("Whose payment %s is could not be checked.", grant.Payment))
	case owner.Account != "" && owner.Account != grant.Account && owner.Basis != entitlement.Unlinked:
		warnings = append(warnings, fmt.Sprintf("The payment %s belongs to another account, %s.", grant.Payment, owner.Account))
	}
	return warnings
}

// alsoCiting reads the other grants, not revoked, that cite the same payment by any of its ids.
func (d *Desk) alsoCiting(ctx context.Context, grant *record.Grant) ([]*record.Grant, error) {
	citations := grant.Citations()
	if err := record.GetAll(ctx, d.Store, citations); err != nil {
		return nil, err
	}
	var others []*record.Grant
	for _, citation := range citations {
		for _, id := range citation.Grants {
			if id != grant.ID && !slices.ContainsFunc(others, func(g *record.Grant) bool { return g.ID == id }) {
				others = append(others, record.NewGrant(id))
			}
		}
	}
	err := record.GetAll(ctx, d.Store, others)
	return slices.DeleteFunc(others, func(g *record.Grant) bool { return !g.Exists() || g.Revoked != 0 }), err
}

// ownerOfPayment says whose purchase a payment is part of, or whose it will be once it is stored.
func (d *Desk) ownerOfPayment(ctx context.Context, id string) (none entitlement.Owner, _ error) {
	trail, err := d.Finder.PaidBy(ctx, id)
	if err != nil {
		return none, err
	} else if trail.StripeErr != nil || trail.Named == "" {
		return none, trail.StripeErr
	}
	p, err := record.Fetch(ctx, d.Store, record.NewPurchase(trail.Named))
	if err != nil || p.Exists() {
		return p.Owner, err
	}
	current, err := d.Reader.Catalog(ctx)
	if err != nil {
		return none, err
	}
	reading, err := d.Finder.Stripe.Read(ctx, billing.Query{Purchase: p.ID, AccountKey: current.AccountKey, FindCheckout: true})
	if err != nil || reading.NotOrder != nil {
		return none, err
	}
	facts, err := d.Reader.Preview(ctx, p, reading.Facts)
	if err != nil {
		return none, err
	}
	customer, err := record.Fetch(ctx, d.Store, record.NewCustomer(facts.Customer))
	return current.OwnerOf(facts, customer.Links("")), err
}
