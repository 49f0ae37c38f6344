package stripeapi

import (
	"cmp"
	"context"
	"slices"

	"github.com/stripe/stripe-go/v76"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
)

// Customer reads one customer.
func (c *Client) Customer(ctx context.Context, id, accountKey string) (billing.Customer, error) {
	raw, err := fetch[stripe.Customer](ctx, c, object("/v1/customers", id))
	if err != nil {
		return billing.Customer{}, err
	}
	names, err := customerNames(raw, accountKey)
	return billing.Customer{Account: names.Customer, Deleted: names.CustomerDeleted, Payer: names.Payer}, err
}

// customerNames reads what a purchase's customer, if it has one, says of the
// account. Stripe always sends metadata, so a customer without any was not sent whole.
func customerNames(raw *stripe.Customer, accountKey string) (entitlement.Names, error) {
	switch {
	case raw == nil:
		return entitlement.Names{}, nil
	case raw.ID == "" || raw.Metadata == nil && !raw.Deleted:
		return entitlement.Names{}, incomplete(cmp.Or(raw.ID, "a customer"), "its metadata")
	}
	return entitlement.Names{Customer: accountIn(raw.Metadata[accountKey]), CustomerDeleted: raw.Deleted, Payer: entitlement.PayerOf(raw.Email)}, nil
}

// canPay reports whether the customer has a default way to pay.
func canPay(raw *stripe.Customer) bool {
	return raw.DefaultSource != nil || raw.InvoiceSettings != nil && raw.InvoiceSettings.DefaultPaymentMethod != nil
}

// PurchasesOf lists the ids of a customer's subscriptions and orders. Of those that are
// not Checkouts, it finds the ones paid by the customer's last hundred charges.
func (c *Client) PurchasesOf(ctx context.Context, customer string) ([]string, error) {
	subs, err := all(ctx, c, get("/v1/subscriptions").with("customer", customer).with("status", "all"), subscriptionID)
	if err != nil {
		return nil, err
	}
	checkouts, err := c.completedBy(ctx, customer)
	if err != nil {
		return nil, err
	}
	var ids []string
	for _, sub := range subs {
		ids = append(ids, sub.ID)
	}
	for _, session := range checkouts {
		if isOrder(session) {
			ids = append(ids, session.ID)
		}
	}
	recent, err := page[stripe.Charge](ctx, c, get(charges).with("customer", customer).expand("data.", "invoice"), "", pageSize)
	if err != nil {
		return nil, err
	}
	for _, charge := range recent.Data {
		throughCheckout := slices.ContainsFunc(checkouts, func(s *stripe.CheckoutSession) bool {
			return s.PaymentIntent != nil && charge.PaymentIntent != nil && s.PaymentIntent.ID == charge.PaymentIntent.ID
		})
		if target := targetOf(charge); target.Other && !throughCheckout && chargeState(charge) == entitlement.Paid {
			ids = append(ids, target.Purchase)
		}
	}
	return ids, nil
}
