package explain

import (
	"context"
	"fmt"

	"github.com/paidup-dev/paidup/internal/credit"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/text/prose"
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

// creditNotes says, in words to pass on, why a balance is not what the purchases would suggest.
func (q *inquiry) creditNotes() (notes []Note) {
	note := func(format string, args ...any) { notes = append(notes, Note{Text: fmt.Sprintf(format, args...)}) }
	for _, s := range q.Credits {
		if s.Held > 0 {
			var last record.Time
			for _, hold := range q.accounts[q.account()].Holds.Open(q.At) {
				if hold.Feature == s.Feature {
					last = max(last, hold.Until)
				}
			}
			note("%s %s are set aside for work in progress, and are not in the balance. What that work does not use comes back when it ends, by %s UTC on %s at the latest.",
				prose.Number(s.Held), s.Feature, last.UTC().Format("15:04"), prose.Day(last))
		}
		if s.Owed > 0 {
			note("They used %s more %s than they ended up paying for, because part of a plan's price was credited back or never billed. "+
				"Later %[2]s that this credit pays for go to make that up. Those bought with new money, packs and gifts are never touched.", prose.Number(s.Owed), s.Feature)
		}
		if s.Unlimited {
			note("They have unlimited %s. While that lasts, what they use is recorded and is taken from no balance.", s.Feature)
		} else if s.Balance == 0 && s.Held == 0 && len(s.History) > 0 {
			note("They have no %s left, so the app is told that they lack that feature.", s.Feature)
		}
	}
	return notes
}
