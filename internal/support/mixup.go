package support

import (
	"context"
	"fmt"
	"slices"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support/shell"
)

// UnknownAccount is an id that no account has. Any text can be an account id, so a
// command given an email address by mistake would otherwise succeed and do nothing.
type UnknownAccount struct {
	// LeadsTo lists the accounts that hold its purchases, if it is an email address or a Stripe id.
	LeadsTo []entitlement.AccountID
}

// UnknownAccount returns nil if an account has the id. With Stripe down, an email address leads nowhere.
func (d *Desk) UnknownAccount(ctx context.Context, id entitlement.AccountID) (*UnknownAccount, error) {
	if err := CheckAccount(id); err != nil {
		return nil, err
	}
	account, err := record.Fetch(ctx, d.Store, record.NewAccount(id))
	if err != nil || account.ID != "" {
		return nil, err
	}
	t, err := d.Finder.PaidBy(ctx, string(id))
	if err != nil {
		return nil, err
	}
	purchases, missing := record.NewPurchases(t.Purchases), &UnknownAccount{}
	err = record.GetAll(ctx, d.Store, purchases)
	for _, p := range purchases {
		if owner := p.Owner.Account; owner != "" && !slices.Contains(missing.LeadsTo, owner) {
			missing.LeadsTo = append(missing.LeadsTo, owner)
		}
	}
	return missing, err
}

// Unmoved is a purchase that a link to its customer did not move, because the purchase itself names an account.
type Unmoved struct {
	Purchase string            `json:"purchase"`
	Owner    entitlement.Owner `json:"owner"`
	// Command would move it.
	Command string `json:"command"`
}

func (u Unmoved) String() string {
	return fmt.Sprintf("%s stays with %s, by %s.", u.Purchase, u.Owner.Account, u.Owner.Basis.Words())
}

// Unmoved lists what a link that has been made leaves with other accounts.
func (d *Desk) Unmoved(ctx context.Context, stripeID string, account entitlement.AccountID) ([]Unmoved, error) {
	if billing.KindOf(stripeID) != billing.KindCustomer {
		return nil, nil
	}
	customer, err := record.Fetch(ctx, d.Store, record.NewCustomer(stripeID))
	if err != nil {
		return nil, err
	}
	purchases := record.NewPurchases(customer.Purchases)
	err = record.GetAll(ctx, d.Store, purchases)
	var unmoved []Unmoved
	for _, p := range purchases {
		if p.Owner.Account != "" && p.Owner.Account != account {
			unmoved = append(unmoved, Unmoved{p.ID, p.Owner, shell.Link(p.ID, account)})
		}
	}
	return unmoved, err
}
