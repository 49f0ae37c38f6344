package support

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/record"
)

// Linked is what a link did to other accounts. Neither list is nil.
type Linked struct {
	// TakenFrom lists the accounts that lost a purchase, or the customer's link.
	TakenFrom []entitlement.AccountID `json:"taken_from"`
	// NotMoved lists the customer's purchases that stay elsewhere, because they name an account themselves.
	NotMoved []string `json:"not_moved"`
}

// LinkAndReport is Link, for a caller who is to be told whom it affected.
func (d *Desk) LinkAndReport(ctx context.Context, stripeID string, account entitlement.AccountID, by record.Actor) (Linked, error) {
	if err := cmp.Or(input.CheckAccount(account), CheckReason(by.Reason)); err != nil {
		return Linked{}, err
	}
	before, linkedTo, err := d.behindLink(ctx, stripeID)
	if err != nil {
		return Linked{}, err
	}
	if err := d.Link(ctx, stripeID, account, by); err != nil {
		return Linked{}, err
	}
	unmoved, err := d.Unmoved(ctx, stripeID, account)
	linked := Linked{TakenFrom: []entitlement.AccountID{}, NotMoved: []string{}}
	for _, u := range unmoved {
		linked.NotMoved = append(linked.NotMoved, u.Purchase)
	}
	losers := []entitlement.AccountID{linkedTo}
	for _, p := range before {
		if !p.IsNobodys() && !slices.Contains(linked.NotMoved, p.ID) {
			losers = append(losers, p.Owner.Account)
		}
	}
	slices.Sort(losers)
	for _, loser := range slices.Compact(losers) {
		if loser != "" && loser != account {
			linked.TakenFrom = append(linked.TakenFrom, loser)
		}
	}
	return linked, err
}

// behindLink reads the purchases that a link to an id could move, and for a customer the account that it is linked to.
func (d *Desk) behindLink(ctx context.Context, stripeID string) ([]*record.Purchase, entitlement.AccountID, error) {
	customer := &record.Customer{Purchases: []string{stripeID}}
	switch billing.KindOf(stripeID) {
	case "":
		return nil, "", nil
	case billing.KindCustomer:
		var err error
		if customer, err = record.Fetch(ctx, d.Store, record.NewCustomer(stripeID)); err != nil {
			return nil, "", fmt.Errorf("load %s: %w", stripeID, err)
		}
	case billing.KindCheckout:
		// It may stand for a subscription.
		trail, err := d.Finder.PaidBy(ctx, stripeID)
		if err != nil {
			return nil, "", err
		} else if trail.StripeErr != nil {
			return nil, "", trail.StripeErr
		}
		customer.Purchases = trail.Purchases
	default:
	}
	purchases := record.NewPurchases(customer.Purchases)
	return purchases, customer.Link, record.GetAll(ctx, d.Store, purchases)
}
