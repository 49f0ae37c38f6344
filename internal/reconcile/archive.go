package reconcile

import (
	"context"
	"errors"

	"github.com/paidup-dev/paidup/internal/record"
)

// archiveOld walks the accounts once, and archives the ended sources of those that format 1 stored.
// Any other is listed as due when it has something to archive. Those are not until they are next written.
func (r *Reconciler) archiveOld(ctx context.Context) error {
	walk, err := record.Fetch(ctx, r.Store, record.NewArchiveWalk())
	if err != nil || walk.Done {
		return err
	}
	save := func() error { return r.Store.Commit(ctx, record.Put(walk)) }
	for page, err := range record.Pages[record.Account](ctx, r.Store, r.Store.List(ctx, record.Range{List: record.Accounts, After: walk.After})) {
		for _, account := range page.Records {
			if err == nil && len(account.Archivable(r.now())) > 0 {
				err = r.Writer.PassTime(ctx, account.ID, func(t record.Trigger) error {
					_, err := r.Ledger.Accept(ctx, t)
					return err
				})
			}
		}
		if walk.After = page.Cursor; err == nil {
			err = save()
		}
		if err != nil {
			return unlessOvertaken(err)
		}
	}
	walk.Done = true
	return unlessOvertaken(save())
}

// unlessOvertaken drops the conflict that means that another run is making the same walk.
func unlessOvertaken(err error) error {
	if errors.Is(err, record.ErrConflict) {
		return nil
	}
	return err
}
