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
func (e *Engine) PassTime(ctx context.Context, id entitlement.AccountID, accept func(record.Trigger) error) error {
	for more := true; more; {
		err := record.Retry(func() (err error) {
			more, err = e.passOneTurn(ctx, id, accept)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *Engine) passOneTurn(ctx context.Context, id entitlement.AccountID, accept func(record.Trigger) error) (more bool, err error) {
	account, now := record.NewAccount(id), e.now()
	catalog, err := e.catalogWith(ctx, account)
	if due := account.Place().Due; err != nil || due == 0 || due > now {
		return false, err
	}
	for _, recheck := range account.Rechecks() {
		if recheck.At > now {
			continue
		}
		err := accept(record.Trigger{
			ID: fmt.Sprintf("recheck_%s_%d", recheck.Subscription, recheck.At), Type: RecheckType,
			Kind: billing.KindSubscription, Object: recheck.Subscription, Purchase: recheck.Subscription,
		})
		if err != nil {
			return false, err
		}
	}
	account.Rechecked = now

	writes := []record.Write{record.Put(account)}
	if turns := account.Turns(account.Announced); len(turns) > 0 && turns[0] <= now {
		turn := turns[0]
		account.Announced = turn
		if !account.At(turn-1, catalog.Free).SameLimits(account.At(turn, catalog.Free)) {
			change := &record.Change{At: turn, Cause: record.Cause{Kind: record.ByClock}, What: "time ran out", Version: account.Version}
			change.Key = account.NextChangeKey()
			writes = append(append(writes, record.Set(change)), e.announce(account, record.ByClock, turn.String())...)
		}
	}
	due := account.Place().Due
	return due != 0 && due <= now, e.Store.Commit(ctx, writes...)
}
