package rollout

import (
	"context"
	"errors"
	"fmt"

	"github.com/paidup-dev/paidup/internal/record"
)

// ErrNothingEarlier means that there is no version to roll back to.
var ErrNothingEarlier = errors.New("no catalogue has been pushed, so there is nothing to roll back")

// Rollback restores the catalogue before the one in force, as a new version. If the last
// rollback was interrupted it finishes that one instead, even if the reconciler has done the work.
func (r *Rollout) Rollback(ctx context.Context, o Options) (Outcome, error) {
	current, err := r.Reader.Catalog(ctx)
	if err != nil {
		return Outcome{}, err
	}
	if wasRollback := current.Version > 0 && current.Previous != current.Version-1; wasRollback {
		open, err := record.Fetch(ctx, r.Store, record.NewOpenRollback(current.Version))
		if err != nil {
			return Outcome{}, fmt.Errorf("look for an interrupted rollback: %w", err)
		}
		// Accounts left behind also show that it was interrupted.
		if outcome, err := r.resume(ctx, current, o); err != nil || open.Exists() || outcome.Recomputed > 0 {
			outcome.Resumed = true
			return r.closeRollback(ctx, outcome, err)
		}
	}
	if current.Implicit {
		return Outcome{}, ErrNothingEarlier
	}
	earlier, err := r.Reader.CatalogVersion(ctx, current.Previous)
	if err != nil {
		return Outcome{}, err
	}
	return r.restore(ctx, current, earlier, o)
}

// RollbackTo restores a version's catalogue, as a new version. Version 0 is having none.
// If that catalogue is in force it only finishes the accounts, so it can always be repeated.
func (r *Rollout) RollbackTo(ctx context.Context, version int64, o Options) (Outcome, error) {
	current, err := r.Reader.Catalog(ctx)
	if err != nil {
		return Outcome{}, err
	}
	if version < 0 || version > current.Version {
		return Outcome{}, fmt.Errorf("the catalogue has no version %d; the newest is %d", version, current.Version)
	}
	earlier, err := r.Reader.CatalogVersion(ctx, version)
	if err != nil {
		return Outcome{}, err
	}
	if record.Same(current.Catalog, earlier.Catalog) {
		outcome, err := r.resume(ctx, current, o)
		return r.closeRollback(ctx, outcome, err)
	}
	return r.restore(ctx, current, earlier, o)
}

func (r *Rollout) restore(ctx context.Context, current, earlier *record.Catalog, o Options) (Outcome, error) {
	open := record.Set(record.NewOpenRollback(current.Version + 1))
	outcome, err := r.replace(ctx, current, earlier.Catalog, earlier.Previous, record.ActionCatalogRollback, o, open)
	outcome.Restores = new(earlier.Version)
	return r.closeRollback(ctx, outcome, err)
}

// closeRollback lets the next rollback go further back, unless this one failed.
func (r *Rollout) closeRollback(ctx context.Context, outcome Outcome, failure error) (Outcome, error) {
	if failure == nil {
		// An error here would invite a rerun, which would go back twice if the delete did go through.
		// A record left behind costs only one rollback that says it has finished this one.
		_ = r.Store.Commit(context.WithoutCancel(ctx), record.Delete(record.NewOpenRollback(outcome.Version)))
	}
	return outcome, failure
}
