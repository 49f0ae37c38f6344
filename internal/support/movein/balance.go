package movein

import (
	"context"
	"errors"
	"fmt"

	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// balanceKey names the setting of a balance. Stored keys come from it, so its text must never change.
func (e entry) balanceKey(file string) string {
	return "balance " + record.Digest(fmt.Sprintf("%q %q %q", file, e.Account, e.Feature))
}

// checkReady refuses to set balances that the import would then add to, or after which a new pack would give nothing.
func (m *Mover) checkReady(ctx context.Context, c entitlement.Catalog) error {
	if c.CreditsFrom > entitlement.At(m.Now()) {
		return fmt.Errorf("nothing was granted: balances are set at the switch, and packs bought from now until credits_from, %s, would give nothing; set it to today, and push", c.CreditsFrom)
	}
	schedule, err := record.Fetch(ctx, m.Store, record.NewSchedule())
	if err == nil && schedule.Finished == 0 {
		return errors.New("nothing was granted: a balance counts the credits that subscriptions give, so let paidup import finish first")
	}
	return err
}

// carry brings an account's credits to a row's balance, once: it grants what is missing, or spends what
// the old system shows to have been used. The amount is stored first, so that a second attempt finishes the first.
func (m *Mover) carry(ctx context.Context, e entry, o GrantOptions) error {
	key := e.balanceKey(o.Key)
	mark, err := record.Fetch(ctx, m.Store, record.NewCarried(e.Account, key))
	if err != nil {
		return err
	}
	if !mark.Exists() {
		answer, err := m.Reader.Answer(ctx, e.Account, m.Now())
		if err != nil {
			return err
		}
		if mark.Balance = *e.Balance; !answer.Features[e.Feature].Unlimited {
			mark.Change = *e.Balance - answer.Features[e.Feature].Balance
		}
		mark.Done = mark.Change == 0
		if err := m.Store.Commit(ctx, record.Put(mark)); err != nil {
			return err
		}
	}
	switch {
	case mark.Done:
		return nil
	case mark.Change > 0:
		missing := entry{&Row{Account: e.Account, Feature: e.Feature, Until: e.Until}, entitlement.Allowance{Credits: mark.Change}}
		err = m.give(ctx, missing, key, o.By)
	default:
		_, err = m.Credits.Spend(ctx, engine.Spend{Account: e.Account, Feature: e.Feature, Amount: -mark.Change, Key: key, Note: "used before the move to paidup", Partial: true})
	}
	if err != nil {
		return err
	}
	mark.Done = true
	return m.Store.Commit(ctx, record.Put(mark))
}
