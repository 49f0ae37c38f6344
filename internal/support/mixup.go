package support

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support/shell"
	"github.com/paidup-dev/paidup/internal/view"
)

// UnknownAccount is an id that no account has. Any text can be an account id, so a
// command given an email address by mistake would otherwise succeed and do nothing.
type UnknownAccount struct {
	// LeadsTo lists the accounts that hold its purchases, if it is an email address or a Stripe id.
	LeadsTo []entitlement.AccountID
}

// UnknownAccount returns nil if an account has the id. With Stripe down, an email address leads nowhere.
func (d *Desk) UnknownAccount(ctx context.Context, id entitlement.AccountID) (*UnknownAccount, error) {
	if err := input.CheckAccount(id); err != nil {
		return nil, err
	}
	account, err := record.Fetch(ctx, d.Store, record.NewAccount(id))
	if err != nil || account.ID != "" {
		return nil, err
	}
	// One that has only used the free allowance has spends or holds, and no id in its record.
	for _, prefix := range []record.Key{record.CreditsOf(id, ""), record.HoldsOf(id)} {
		for _, err := range d.Store.Under(ctx, prefix) {
			return nil, err
		}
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

// Doubts says, a sentence each, why an id may not be the one by which the app knows a customer.
// It has none about an account that has bought something.
func (d *Desk) Doubts(ctx context.Context, id entitlement.AccountID) ([]string, error) {
	if err := input.CheckAccount(id); err != nil {
		return nil, err
	}
	account, err := record.Fetch(ctx, d.Store, record.NewAccount(id))
	if err != nil {
		return nil, err
	}
	purchases, err := d.Finder.PurchasesOf(ctx, account)
	if err != nil || slices.ContainsFunc(purchases, func(p *record.Purchase) bool { return p.Owner.Basis != entitlement.Unlinked }) {
		return nil, err
	}
	var doubts []string
	switch text := string(id); {
	case text == shell.AnyAccount:
		doubts = append(doubts, text+" is the word that a suggested command leaves for you to replace.")
	case billing.KindOf(text) != "":
		doubts = append(doubts, text+" is a Stripe id. Unless the app asks about that very id, the customer gets nothing.")
	case strings.Contains(text, "@"):
		doubts = append(doubts, text+" is an email address. Unless the app asks about that very address, the customer gets nothing.")
	}
	unknown, err := d.UnknownAccount(ctx, id)
	if err != nil || unknown == nil {
		return doubts, err
	}
	doubts = append(doubts, fmt.Sprintf("paidup has never seen the account %s. That is right only for someone who has yet to pay or be granted anything.", id))
	for _, owner := range unknown.LeadsTo {
		doubts = append(doubts, fmt.Sprintf("%s paid for the account %s.", id, owner))
	}
	near, err := d.Finder.Near(ctx, string(id))
	for _, other := range near {
		doubts = append(doubts, fmt.Sprintf("Did you mean %s?", other))
	}
	return doubts, err
}

// Unmoved is a purchase that a link to its customer did not move, because the purchase itself names an account.
type Unmoved struct {
	Purchase string     `json:"purchase"`
	Owner    view.Owner `json:"owner"`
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
			unmoved = append(unmoved, Unmoved{p.ID, view.OfOwner(p.Owner), shell.Link(p.ID, account)})
		}
	}
	return unmoved, err
}
