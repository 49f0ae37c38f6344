package engine

import (
	"context"
	"fmt"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// RecheckType is the type of the ledger entries that paidup makes for itself
// when a subscription's access is about to run out.
const RecheckType = "paidup.recheck"

// PassTime deals with what the clock has done to an account. It hands accept a
// trigger for each subscription about to run out, and records and announces
// each moment at which access changed by itself.
func (w *Writer) PassTime(ctx context.Context, id entitlement.AccountID, accept func(record.Trigger) error) error {
	for more := true; more; {
		err := record.Retry(func() (err error) {
			more, err = w.passOneTurn(ctx, id, accept)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *Writer) passOneTurn(ctx context.Context, id entitlement.AccountID, accept func(record.Trigger) error) (more bool, err error) {
	account, pl := record.NewAccount(id), w.planner()
	catalog, err := w.reader.catalogWith(ctx, account)
	if due := account.Place().Due; err != nil || due == 0 || due > pl.now {
		return false, wrap("load the account", err)
	}
	for _, recheck := range account.Rechecks() {
		if recheck.At > pl.now {
			continue
		}
		err := accept(record.Trigger{
			ID: fmt.Sprintf("recheck_%s_%d", recheck.Subscription, recheck.At), Type: RecheckType,
			Kind: billing.KindSubscription, Object: recheck.Subscription, Purchase: recheck.Subscription,
			Hints: record.Hints{Routine: true},
		})
		if err != nil {
			return false, wrap("queue a recheck of "+recheck.Subscription, err)
		}
	}
	after, writes := pl.planTurn(*account, catalog.Catalog)
	due := after.Place().Due
	return due != 0 && due <= pl.now, wrap("commit the account", w.store.Commit(ctx, writes...))
}

// planTurn marks the account's rechecks as asked for, reviews its findings, announces its trials,
// and deals with the first moment not yet announced at which one of its spans began or ended. It then archives what has ended.
func (pl planner) planTurn(before record.Account, catalog entitlement.Catalog) (*record.Account, []record.Write) {
	account := new(before)
	account.Rechecked = pl.now
	writes := append([]record.Write{record.Put(account)}, pl.planFindings(before, account, revision{})...)
	writes = append(writes, pl.announceTrials(account, catalog)...)
	if turns := account.Turns(account.Announced); len(turns) > 0 && turns[0] <= pl.now {
		turn := turns[0]
		account.Announced = turn
		if !account.At(turn-1, catalog.Free).SameLimits(account.At(turn, catalog.Free)) {
			change := &record.Change{At: turn, Cause: record.Cause{Kind: record.ByClock}, What: "time ran out", Version: account.Version}
			change.Key, change.Effect = account.NextChangeKey(), record.EffectOfTime(account.Access, turn)
			writes = append(append(writes, record.Set(change)), pl.announce(account, record.ByClock, turn.String())...)
		}
	}
	return account, append(writes, pl.archive(account, archivedByClock)...)
}
