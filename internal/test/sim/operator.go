package sim

import (
	"cmp"
	"context"
	"errors"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
)

var operator = record.Actor{Operator: "simulator", Reason: "the seed said so"}

// operate starts one command. Only grants and revocations are tried again, so
// that the reconciler is left to finish links and pushes that were cut short.
func (w *world) operate() {
	var m moves
	m.add(3, "push", w.pushCatalog)
	m.add(2, "grant", w.grant)
	if len(w.asked.grants) > 0 {
		m.add(1, "revoke", w.revoke)
	}
	if len(w.purchases) > 0 {
		m.add(1, "link", func() { w.link(pick(w, w.purchases...)) })
		m.add(3, "sync", func() { w.sync(cmp.Or(w.focus, w.purchases[0])) })
	}
	if len(w.customers) > 0 {
		m.add(3, "link", func() { w.link(pick(w, w.customers...)) })
	}
	if len(w.sessions) > 0 {
		m.add(2, "success page", func() { w.successPage(pick(w, w.sessions...)) })
	}
	if w.mode == Daily {
		m.add(2, "reconcile", w.compare)
	}
	pick(w, m...).do()
}

func (w *world) successPage(session string) {
	account := entitlement.AccountID(w.someone(1))
	w.spawn("success", func(ctx context.Context, a *app.App) error {
		_, err := a.Syncer.SyncCheckout(ctx, session, account, record.Cause{Kind: record.BySuccessPage})
		if errors.Is(err, engine.ErrNotYours) {
			return nil
		}
		return err
	}, nil)
}

func (w *world) sync(id string) {
	w.spawn("sync", func(ctx context.Context, a *app.App) error {
		_, err := a.Desk.Sync(ctx, id, operator)
		return err
	}, nil)
}

func (w *world) compare() {
	w.spawn("reconcile", func(ctx context.Context, a *app.App) error {
		_, err := a.Reconciler.Compare(ctx, reconcile.Options{Kind: record.Reconcile})
		return err
	}, nil)
}

func (w *world) pushCatalog() {
	c := w.drawCatalog()
	w.spawn("push", func(ctx context.Context, a *app.App) error {
		w.log("pushes %+v", c.Policy)
		_, err := a.Rollout.Push(ctx, c, rollout.Options{By: operator, Force: true, Retroactive: true})
		return err
	}, nil)
}
