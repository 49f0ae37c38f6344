package record

import "github.com/paidup-dev/paidup/internal/entitlement"

// Payers lists every PaidBy.
const Payers List = "payers"

// PaidBy lets a purchase be found by its payer's address in any letter case. Stripe
// cannot do that for a guest, nor for a customer until its search has caught up.
type PaidBy struct {
	Meta     `json:"-"`
	Purchase string            `json:"purchase"`
	Customer string            `json:"customer,omitempty"`
	Payer    entitlement.Payer `json:"payer"`
}

// NewPaidBy returns the unread record for a purchase.
func NewPaidBy(purchase string) *PaidBy {
	return &PaidBy{Meta: Meta{Key: Key{"purchase#" + purchase, "payer"}}, Purchase: purchase}
}

// Place lists the records by payer.
func (p *PaidBy) Place() Place { return Place{List: Payers, Order: string(p.Payer)} }

// PaidByPayer selects one payer's records.
func PaidByPayer(payer entitlement.Payer) Range {
	return Range{List: Payers, After: string(payer), Before: string(payer) + "$"}
}
