package engine

import (
	"context"
	"errors"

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

// NoteGuest lists a guest's stored order under its payer, if it was stored without that, as in format 1.
func (w *Writer) NoteGuest(ctx context.Context, order *record.Purchase, payer entitlement.Payer) error {
	writes := payerWrites(*order, payer)
	if !order.Exists() || order.Customer != "" || len(writes) == 0 {
		return nil
	}
	noted, err := record.Fetch(ctx, w.store, record.NewPaidBy(order.ID))
	if err != nil || noted.Payer == payer {
		return wrap("load the payer of "+order.ID, err)
	}
	// An order that has changed since it was read may have been erased. The next comparison looks again.
	if err := w.store.Commit(ctx, append(writes, record.Check(order))...); !errors.Is(err, record.ErrConflict) {
		return wrap("commit the payer of "+order.ID, err)
	}
	return nil
}
