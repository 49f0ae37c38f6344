package record

import (
	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
)

// Purchase is a subscription or an order: what Stripe last said, and whose it is.
// Every Sync advances its Rev, whether or not anything changed.
type Purchase struct {
	Meta `json:"-"`
	entitlement.Facts
	Owner entitlement.Owner     `json:"owner,omitzero"`
	Link  entitlement.AccountID `json:"link,omitempty"`
	// Erased is set when its account was erased. It then has no owner until it is linked.
	Erased bool `json:"erased,omitempty"`
	Synced Time `json:"synced"`
}

// NewPurchase returns the unread record of a subscription or an order.
func NewPurchase(id string) *Purchase {
	// The key must follow from the id alone. It is not the purchase's Kind, which is stored.
	sort := "order"
	if billing.KindOf(id) == billing.KindSubscription {
		sort = "subscription"
	}
	return &Purchase{Meta: Meta{Key: Key{"purchase#" + id, sort}}, Facts: entitlement.Facts{ID: id}}
}

// NewPurchases returns the unread records of several.
func NewPurchases(ids []string) []*Purchase {
	purchases := make([]*Purchase, len(ids))
	for i, id := range ids {
		purchases[i] = NewPurchase(id)
	}
	return purchases
}

// Place lists every purchase, oldest first.
func (p *Purchase) Place() Place { return Place{List: Purchases, Order: Sortable(p.Created)} }

// Payment is an entry in a purchase's payment history.
type Payment struct {
	Meta `json:"-"`
	entitlement.Payment
	// Told lists the turns in this payment's life that have been notified.
	Told []string `json:"told,omitempty"`
}

// NewPayment returns the unread record of a payment.
func NewPayment(purchase, id string) *Payment {
	prefix := PaymentsOf(purchase)
	return &Payment{Meta: Meta{Key: Key{prefix.Partition, prefix.Sort + id}}}
}

// PaymentsOf is the prefix of a purchase's payments.
func PaymentsOf(purchase string) Key { return Key{"purchase#" + purchase, "payment#"} }

// Limits on one customer. At both, its record still fits DynamoDB's 400 KB item.
const (
	MaxCustomerPurchases = 5000
	MaxNoted             = 500
)

// Customer is what a Stripe customer's purchases share.
type Customer struct {
	Meta      `json:"-"`
	ID        string                `json:"id"`
	Purchases []string              `json:"purchases,omitempty"`
	Link      entitlement.AccountID `json:"link,omitempty"`
	// Named is the account last seen in the customer's metadata, kept for when the customer is deleted.
	Named entitlement.AccountID `json:"named,omitempty"`
	// First is the earliest Checkout seen that names an account, and Searched says
	// that all of the customer's Checkouts have been seen.
	First    entitlement.Checkout `json:"first,omitzero"`
	Searched bool                 `json:"searched,omitempty"`
	// Noted holds, by subscription, Checkouts that a comparison met before their subscriptions.
	Noted map[string]entitlement.Checkout `json:"noted,omitempty"`
	// Touches counts events about the customer. A read of Stripe that began before one is stale.
	Touches int64 `json:"touches,omitempty"`
	// Unsettled is set from a change of Link or First until the purchases have followed it.
	Unsettled *Cause `json:"unsettled,omitempty"`
}

// NewCustomer returns the unread record of a customer.
func NewCustomer(id string) *Customer {
	return &Customer{Meta: Meta{Key: Key{"customer#" + id, "customer"}}, ID: id}
}

// Place lists unsettled customers apart, so that the reconciler finishes an interrupted move.
func (c *Customer) Place() Place {
	if c.Unsettled != nil {
		return Place{List: UnsettledCustomers}
	}
	return Place{List: Customers}
}

// ChargeOwner remembers which order a disputed charge paid for, which Stripe's
// list of disputes does not say. Purchase is empty if it paid for none.
type ChargeOwner struct {
	Meta     `json:"-"`
	Purchase string `json:"purchase,omitempty"`
}

// NewChargeOwner returns the unread record for a charge.
func NewChargeOwner(charge string) *ChargeOwner {
	return &ChargeOwner{Meta: Meta{Key: Key{"charge#" + charge, "owner"}}}
}
