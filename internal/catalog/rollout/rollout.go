// Package rollout changes the catalogue: it shows who would gain or lose what,
// stores the new version, and brings every account to it. It never calls Stripe.
package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// Rollout changes the catalogue in force.
type Rollout struct {
	Store  record.Store
	Now    func() time.Time
	Reader *engine.Reader
	Writer *engine.Writer
	// Workers is how many accounts are recomputed at once.
	Workers int
}

// Options says how a change is made.
type Options struct {
	By record.Actor
	// Force allows a change that takes access from many paying accounts, or that is made during an upgrade.
	Force bool
	// Retroactive resizes the packs already sold. DropCredits hides balances under a name that no plan would have. A rollback has neither.
	Retroactive, DropCredits bool
	// Progress, if set, is told how many of the accounts are done.
	Progress func(done, total int)
}

// Outcome is what a push or a rollback did.
type Outcome struct {
	Version int64 `json:"version"`
	// Unchanged is set when that catalogue was already in force.
	Unchanged  bool   `json:"unchanged"`
	Recomputed int    `json:"recomputed"`
	Impact     Impact `json:"impact"`
	// Resumed is set when a rollback finished an interrupted one, and went no further back.
	Resumed bool `json:"resumed,omitempty"`
	// Restores is the version that a rollback goes back to. Version 0 is having no catalogue.
	Restores *int64 `json:"restores,omitempty"`
}

// ErrUpgrading refuses a change that would decide stale purchases by the present rules, before they have been read again.
var ErrUpgrading = errors.New("an upgrade has yet to read the subscriptions from Stripe again, so nothing was changed. " +
	"Try again when paidup upgrade says that it has finished. With --force, they are decided from what the earlier release stored until they are read")

// Push puts a catalogue in force. Pushing the same one again finishes an interrupted push.
func (r *Rollout) Push(ctx context.Context, catalog entitlement.Catalog, o Options) (Outcome, error) {
	current, catalog, err := r.withHistory(ctx, catalog, o)
	if err != nil {
		return Outcome{}, err
	}
	if record.Same(current.Catalog, catalog) {
		return r.resume(ctx, current, o)
	}
	return r.replace(ctx, current, catalog, current.Version, record.ActionCatalogPush, o)
}

// withHistory returns the catalogue in force, and another as it would be stored if it replaced that one now.
func (r *Rollout) withHistory(ctx context.Context, catalog entitlement.Catalog, o Options) (*record.Catalog, entitlement.Catalog, error) {
	current, err := r.Reader.Catalog(ctx)
	if err != nil {
		return nil, catalog, err
	}
	catalog, err = catalog.After(current.Catalog, entitlement.Push{Replaces: current.Version, At: entitlement.At(r.Now()), Retroactive: o.Retroactive})
	return current, catalog, err
}

func (r *Rollout) resume(ctx context.Context, current *record.Catalog, o Options) (Outcome, error) {
	done, err := r.Finish(ctx, func(done int) {
		if o.Progress != nil {
			o.Progress(done, 0)
		}
	})
	return Outcome{Version: current.Version, Unchanged: true, Recomputed: done, Impact: Impact{Changes: []Change{}}}, err
}

// replace stores a catalogue as the next version, with extra, and brings the accounts to it.
func (r *Rollout) replace(ctx context.Context, current *record.Catalog, catalog entitlement.Catalog, previous int64, action record.Action, o Options, extra ...record.Write) (Outcome, error) {
	if upgrade, err := record.ReadUpgrade(ctx, r.Store); err != nil {
		return Outcome{}, fmt.Errorf("read the state of the upgrade: %w", err)
	} else if !upgrade.Finished() && !o.Force {
		return Outcome{}, ErrUpgrading
	}
	impact, err := r.diff(ctx, current, catalog)
	outcome := Outcome{Version: current.Version, Impact: impact}
	if err != nil {
		return outcome, err
	}
	refusals := impact.Refusals(o)
	if action == record.ActionCatalogRollback {
		refusals = impact.crowding()
	}
	if len(refusals) > 0 {
		return outcome, &RefusedError{refusals}
	}
	if impact.Drastic() && !o.Force {
		return outcome, &DrasticError{impact}
	}

	next, head := record.NewCatalog(current.Version+1), record.NewCatalogHead()
	next.Catalog, next.Previous, head.Version = catalog, previous, next.Version
	audit := record.NewAudit(r.Now(), o.By, action, "version "+strconv.FormatInt(next.Version, 10), "")
	// The version is written only if absent, so of two pushes one fails.
	writes := append([]record.Write{record.Put(next), record.Set(head), record.Set(audit)}, extra...)
	moves, err := r.startMoves(ctx, current, next)
	if err != nil {
		return outcome, err
	}
	if err := r.Store.Commit(ctx, append(writes, moves...)...); errors.Is(err, record.ErrConflict) {
		return outcome, fmt.Errorf("the catalogue changed meanwhile; look at the diff and try again: %w", err)
	} else if err != nil {
		return outcome, fmt.Errorf("store version %d of the catalogue: %w", next.Version, err)
	}
	outcome.Version = next.Version
	outcome.Recomputed, err = r.Finish(ctx, func(done int) {
		if o.Progress != nil {
			o.Progress(done, impact.Accounts)
		}
	})
	return outcome, err
}

// Finish moves the purchases that account_from gives to other accounts. It then recomputes each account that
// is on an older catalogue, and says how many. Its cursors are in the table, so it can be stopped and run anywhere.
func (r *Rollout) Finish(ctx context.Context, progress func(done int)) (done int, err error) {
	store := r.Store
	current, err := r.Reader.Catalog(ctx)
	if err != nil || current.Version == 0 {
		return 0, err
	}
	behind := store.List(ctx, record.Range{List: record.Accounts, Before: record.Sortable(current.Version)})
	failure := r.finishMoves(ctx, current)
	for page, err := range record.Pages[record.Account](ctx, store, behind) {
		if err != nil {
			return done, fmt.Errorf("list the accounts to recompute: %w", err)
		}
		// One account that cannot be recomputed must not keep the rest behind.
		var group errgroup.Group
		group.SetLimit(max(r.Workers, 1))
		for _, account := range page.Records {
			if account.Catalog < current.Version {
				done++
				group.Go(func() error { return r.Writer.Recompute(ctx, account.ID) })
			}
		}
		failure = cmp.Or(failure, group.Wait())
		progress(done)
	}
	return done, failure
}
