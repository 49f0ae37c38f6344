package stripeapi

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/stripe/stripe-go/v76"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
)

// ByEmail lists the ids of the customers with an address, and of the orders that guests placed with it.
// No one call finds them in any letter case. Filters need the exact case, and search lags and finds no
// guest, so it also reads the newest Checkouts. An older guest's in another case is left to record.PaidBy.
func (c *Client) ByEmail(ctx context.Context, email string) ([]string, error) {
	recent, err := page[stripe.CheckoutSession](ctx, c, get(sessions).with("status", "complete").expand("data.", "customer"), "", pageSize)
	if err != nil {
		return nil, err
	}
	checkouts := recent.Data
	customers, err := c.searchCustomers(ctx, email)
	if err != nil {
		return nil, err
	}
	for _, spelling := range slices.Compact([]string{email, strings.ToLower(email)}) {
		exact, err := all(ctx, c, get("/v1/customers").with("email", spelling), func(c *stripe.Customer) string { return c.ID })
		if err != nil {
			return nil, err
		}
		customers = append(exact, customers...)
		if recent.HasMore {
			older, err := all(ctx, c, get(sessions).with("customer_details[email]", spelling).with("status", "complete"), sessionID)
			if err != nil {
				return nil, err
			}
			checkouts = append(checkouts, older...)
		}
	}

	var ids []string
	add := func(id, address string) {
		if entitlement.PayerOf(address) == entitlement.PayerOf(email) && !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	for _, session := range checkouts {
		if session.Customer != nil {
			add(session.Customer.ID, session.Customer.Email)
		} else if isOrder(session) {
			add(session.ID, emailOn(session))
		}
	}
	for _, customer := range customers {
		add(customer.ID, customer.Email)
	}
	return ids, nil
}

// searchCustomers returns up to a page of customers whose address is like that one, in any letter case.
func (c *Client) searchCustomers(ctx context.Context, email string) ([]*stripe.Customer, error) {
	query := `email:"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(email) + `"`
	found, err := fetch[list[stripe.Customer]](ctx, c, get("/v1/customers/search").with("query", query).with("limit", strconv.Itoa(pageSize)))
	if errors.Is(err, billing.ErrRejected) {
		return nil, nil // Stripe does not offer search to every account.
	}
	return slices.DeleteFunc(found.Data, func(c *stripe.Customer) bool { return c == nil }), err
}

// emailOn is the address that the buyer gave at a Checkout.
func emailOn(session *stripe.CheckoutSession) string {
	return cmp.Or(session.CustomerDetails, &stripe.CheckoutSessionCustomerDetails{}).Email
}

// withGuest names the payer of a charge that has no customer.
func withGuest(facts entitlement.Facts, charge *stripe.Charge) entitlement.Facts {
	if facts.Customer == "" && charge != nil {
		facts.Names.Payer = entitlement.PayerOf(cmp.Or(charge.ReceiptEmail, cmp.Or(charge.BillingDetails, &stripe.ChargeBillingDetails{}).Email))
	}
	return facts
}
