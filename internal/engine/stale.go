package engine

import (
	"context"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// A stale purchase's facts hold less than the rules use, so its account keeps the decision
// that it has until Stripe is read again. What that read changes is an ordinary change.

// refreshes reports whether an update does no more than bring a stale purchase up to date.
func (s stored) refreshes(u update) bool {
	return s.purchase.Stale && u.fromStripe && (u.cause == record.ByUpgrade() || s.purchase.Shows(s.merged(u).Facts))
}

// carriedOver is the source that a stale purchase takes to a new owner: the one that it had,
// but for whether it is anybody's. decided is what the rules make of the stale facts.
func carriedOver(previous, decided entitlement.Source) entitlement.Source {
	unlinked := func(p entitlement.Problem) bool { return p.Kind == entitlement.UnlinkedPayer }
	previous.Problems = slices.DeleteFunc(slices.Clone(previous.Problems), unlinked)
	if i := slices.IndexFunc(decided.Problems, unlinked); i >= 0 {
		previous.Problems = append(previous.Problems, decided.Problems[i])
	}
	return previous
}

// isOldNews reports whether a payment is seen for the first time only because a stale purchase is now read further back.
func (s stored) isOldNews(entry record.Payment, p entitlement.Payment) bool {
	known := slices.ContainsFunc(s.purchase.Payments(), func(ours entitlement.Payment) bool { return ours.ID == p.ID })
	return s.purchase.Stale && !entry.Exists() && !known && p.Created < s.purchase.Synced
}

// NoteFailedRead makes a finding of a run's failure to read a purchase or a charge.
// A dismissal of an earlier one holds, unless the purchase was read in between.
func (w *Writer) NoteFailedRead(ctx context.Context, id, run string, failure error) error {
	return record.Retry(func() error {
		failed, purchase := record.NewFailedRead(id), record.NewPurchase(id)
		if err := w.store.Get(ctx, failed, purchase); err != nil {
			return err
		}
		if failed.Over(purchase) {
			failed.Dismissed = ""
		}
		failed.Reason, failed.Run, failed.At, failed.PurchaseRev = failure.Error(), run, w.now(), purchase.Rev
		return w.store.Commit(ctx, record.Put(failed))
	})
}
