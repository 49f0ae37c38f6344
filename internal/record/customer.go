package record

import (
	"cmp"
	"maps"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// Limits on one customer. At both, its record still fits DynamoDB's 400 KB item.
const (
	MaxCustomerPurchases = 5000
	MaxNoted             = 500
)

// Customer is what a Stripe customer's purchases share. Its With methods return
// a changed copy, and leave the original and all that it points to as they are.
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
	// ReadEpoch dates reads of Stripe: one that began in an earlier epoch is stale, but see Excuses.
	// A list page's epoch is not known, so it is taken to be the first.
	ReadEpoch int64 `json:"touches,omitempty"`
	// Agreeing counts the latest epochs whose events left the account_key entry alone, or showed it to be Said.
	Agreeing int64 `json:"agreeing,omitempty"`
	Said     Pair  `json:"said,omitempty"`
	// PendingMove is set from a change of Link or First until the purchases have followed it.
	PendingMove *Cause `json:"unsettled,omitempty"`
}

// NewCustomer returns the unread record of a customer.
func NewCustomer(id string) *Customer {
	return &Customer{Meta: Meta{Key: Key{"customer#" + id, "customer"}}, ID: id}
}

// Place lists customers with a pending move apart, so that the reconciler finishes an interrupted one.
func (c *Customer) Place() Place {
	if c.PendingMove != nil {
		return Place{List: MovingCustomers}
	}
	return Place{List: Customers}
}

// Links is what decides whose one of the customer's purchases is, beside its facts. own is the purchase's link, if any.
func (c Customer) Links(own entitlement.AccountID) entitlement.Links {
	return entitlement.Links{Purchase: own, Customer: c.Link, FirstCheckout: c.First}
}

// WithReadsInvalidated makes stale every read of Stripe that has begun, for any of
// the customer's purchases. It follows an erasure, or a customer event that says too little.
func (c Customer) WithReadsInvalidated() Customer {
	c.ReadEpoch, c.Agreeing, c.Said = c.ReadEpoch+1, 0, ""
	return c
}

// WithEvent begins the epoch of a customer event that showed the account_key entry or, if said is empty, left it alone.
func (c Customer) WithEvent(said Pair) Customer {
	if said != "" && c.Said != "" && said != c.Said {
		c.Agreeing = 0
	}
	c.ReadEpoch, c.Agreeing, c.Said = c.ReadEpoch+1, c.Agreeing+1, cmp.Or(said, c.Said)
	return c
}

// Excuses reports whether a read that began in an earlier epoch, and saw that account_key entry, agrees with every event since.
// If the entry has changed again, that has an event still to come.
func (c Customer) Excuses(epoch int64, saw Pair) bool {
	return c.ReadEpoch-epoch <= c.Agreeing && (c.Said == "" || c.Said == saw)
}

// WithAdoptionBarred makes AllowsAdoption false for good. It follows a Checkout
// that could not be kept in Noted, without which a list page would give the wrong owner.
func (c Customer) WithAdoptionBarred() Customer { return c.WithReadsInvalidated() }

// AllowsAdoption reports whether a new purchase may be stored from a list page, with no read of its own.
func (c Customer) AllowsAdoption() bool { return c.ReadEpoch == 0 }

// WithPurchase lists a purchase, and drops the Checkout that was noted for it.
func (c Customer) WithPurchase(id string) Customer {
	if !slices.Contains(c.Purchases, id) {
		c.Purchases = slices.Concat(c.Purchases, []string{id})
	}
	if _, noted := c.Noted[id]; noted {
		c.Noted = maps.Clone(c.Noted)
		delete(c.Noted, id)
	}
	return c
}

// WithNoted keeps a Checkout until its subscription is stored.
func (c Customer) WithNoted(subscription string, checkout entitlement.Checkout) Customer {
	noted := map[string]entitlement.Checkout{}
	maps.Copy(noted, c.Noted)
	noted[subscription], c.Noted = checkout, noted
	return c
}
