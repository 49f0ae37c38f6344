package lookup

import (
	"context"
	"fmt"
	"slices"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// followEmail adds the customers who have an address, in any letter case, and the orders that guests placed with it.
func (f *Finder) followEmail(ctx context.Context, t *Trail, address string) error {
	ids, err := f.Stripe.ByEmail(ctx, address)
	t.Asked(err)
	for _, found := range ids {
		if billing.KindOf(found) == billing.KindCustomer {
			add(&t.Customers, found)
		} else {
			add(&t.Purchases, found)
		}
	}
	payer := entitlement.PayerOf(address)
	for paid, err := range record.Each[record.PaidBy](ctx, f.Store, f.Store.List(ctx, record.PaidByPayer(payer))) {
		switch {
		case err != nil:
			return fmt.Errorf("list an address's purchases: %w", err)
		case paid.Payer != payer, slices.Contains(t.Customers, paid.Customer):
		case paid.Customer == "":
			add(&t.Purchases, paid.Purchase)
		case t.StripeErr == nil:
			// A customer's address can have been changed since.
			switch customer, err := f.Stripe.Customer(ctx, paid.Customer, ""); {
			case customer.Deleted:
				add(&t.Purchases, paid.Purchase)
			case t.Asked(err) && customer.Payer == payer:
				add(&t.Customers, paid.Customer)
			}
		}
	}
	return nil
}
