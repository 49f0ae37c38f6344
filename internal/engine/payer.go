package engine

import (
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// payerWrites lists a purchase under its payer if it is a guest's, or is nobody's and so may be claimed.
func payerWrites(p record.Purchase, payer entitlement.Payer) []record.Write {
	if payer == "" || p.Erased || p.Customer != "" && p.Owner.Basis != entitlement.Unlinked {
		return nil
	}
	paidBy := record.NewPaidBy(p.ID)
	paidBy.Customer, paidBy.Payer = p.Customer, payer
	return []record.Write{record.Set(paidBy)}
}
