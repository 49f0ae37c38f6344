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
	// Claimed is set if Link came from a claim. A subscription's one-time lines then follow it.
	Claimed bool `json:"claimed,omitempty"`
	// Erased is set when its account was erased. It then has no owner until it is linked.
	Erased bool `json:"erased,omitempty"`
	Synced Time `json:"synced"`
	// Stale is set by a migration when the facts hold less than the rules use. The next read of Stripe clears it.
	Stale bool `json:"stale,omitempty"`
	// Ledger keeps its credits while it has no owner. Otherwise the owner's record does.
	Ledger entitlement.Ledger `json:"ledger,omitzero"`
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

// IsNobodys reports whether nothing names the purchase's account. An erased account's purchase has no owner, and is not nobody's.
func (p *Purchase) IsNobodys() bool { return p.Owner.Basis == entitlement.Unlinked }

// Shows reports whether the stored facts say what a reading does. Stale ones hold less than any reading, so only their summary counts.
func (p *Purchase) Shows(reading entitlement.Facts) bool {
	if p.Stale {
		return p.Summary() == reading.Summary() && p.Names.Equal(reading.Names)
	}
	return p.Equal(reading)
}

// Place lists every purchase, oldest first.
func (p *Purchase) Place() Place { return Place{List: Purchases, Order: Sortable(p.Created)} }

// Payment is an entry in a purchase's payment history.
type Payment struct {
	Meta `json:"-"`
	entitlement.Payment
	// Notified lists the turns in this payment's life that have been notified.
	Notified []string `json:"told,omitempty"`
}

// NewPayment returns the unread record of a payment.
func NewPayment(purchase, id string) *Payment {
	prefix := PaymentsOf(purchase)
	return &Payment{Meta: Meta{Key: Key{prefix.Partition, prefix.Sort + id}}}
}

// PaymentsOf is the prefix of a purchase's payments.
func PaymentsOf(purchase string) Key { return Key{"purchase#" + purchase, "payment#"} }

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
