package explain

import (
	"context"
	"fmt"

	"github.com/paidup-dev/paidup/internal/credit"
)

// readCredits adds the lots and the latest spends. It reads nothing for an account that has never had credits.
func (q *inquiry) readCredits(ctx context.Context) (err error) {
	if id := q.account(); id != "" && len(q.accounts[id].Balances(q.At, q.catalog.Free)) > 0 {
		credits := credit.Service{Store: q.Store, Now: q.Now, Reader: q.Reader}
		q.Credits, err = credits.Statements(ctx, id)
	}
	for _, statement := range q.Credits {
		// An account that has only spent the free allowance has no purchase to be found by.
		q.Found = q.Found || len(statement.History) > 0
	}
	return err
}

// creditNotes says which credits have run out, since their feature is then missing though its purchase stands.
func (q *inquiry) creditNotes() (notes []Note) {
	for _, statement := range q.Credits {
		if statement.Balance == 0 && len(statement.History) > 0 {
			notes = append(notes, Note{Text: fmt.Sprintf("They have no %s left, so the app is told that they lack that feature.", statement.Feature)})
		}
	}
	return notes
}
