package laws

import (
	"cmp"
	"maps"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/support/advice"
)

// do is what a person would do on reading a step.
func (w *world) do(s advice.Step) {
	var err error
	switch desk := w.app.Desk; s.Act {
	case advice.Sync:
		_, err = desk.Sync(ctx, s.Subject, operator)
	case advice.Replay:
		err = w.app.Ledger.Retry(ctx, s.Subject, operator)
	case advice.Link:
		err = desk.Link(ctx, s.Subject, cmp.Or(s.Account, "someone else"), operator)
	case advice.Grant:
		r := support.GrantRequest{Account: s.Account, Plan: cmp.Or(s.Plan, basic), Quantity: new(max(s.Quantity, 1)), Until: cmp.Or(s.Until, entitlement.At(w.now().Add(7*day))).String(), Reason: "advised"}
		_, err = desk.Grant(ctx, r, operator.Operator, "")
	case advice.Revoke:
		_, err = desk.Revoke(ctx, s.Subject, operator)
	case advice.Dismiss:
		_, err = w.app.Findings.Dismiss(ctx, s.Subject, "", operator)
	case advice.ImportHistory:
		_, err = w.app.Reconciler.Compare(ctx, reconcile.Options{Kind: record.Import, History: true})
	case advice.MapPrice:
		w.edit(func(c *entitlement.Catalog) {
			c.Plans["stray"] = entitlement.Plan{Match: []string{s.Subject}, Features: c.Plans["life"].Features}
		})
	case advice.AddPlan:
		w.edit(func(c *entitlement.Catalog) {
			c.Plans[s.Plan] = entitlement.Plan{Features: entitlement.Features{s.Plan: entitlement.Unlimited}}
		})
	case advice.ApplyOthers:
		w.edit(func(c *entitlement.Catalog) { c.Policy.OtherPayments = entitlement.Apply })
	default:
		w.doInStripe(s)
	}
	w.must(err)
}

func (w *world) edit(change func(*entitlement.Catalog)) {
	current, err := w.app.Reader.Catalog(ctx)
	w.must(err)
	next := current.Catalog
	next.Plans = maps.Clone(next.Plans)
	change(&next)
	w.push(next)
}

func (w *world) doInStripe(s advice.Step) {
	switch s.Act {
	case advice.Upgrade: // A release that knows the status is played by a status that this one knows.
		w.shop.SetStatus(s.Subject, "active")
	case advice.NamePlan:
		w.shop.SetMetadata(s.Subject, entitlement.PlanKey, "life")
	case advice.Refund:
		for _, charge := range w.shop.Charges() {
			if (charge.Invoice == s.Subject || charge.Session == s.Subject || charge.PaymentIntent == s.Subject) && charge.Refundable > 0 {
				w.shop.Refund(charge.ID, charge.Refundable)
			}
		}
	case advice.Collect:
		if in := w.shop.InvoiceState(s.Subject); in.Status != "paid" {
			w.settle(in)
		}
	case advice.Finalize:
		w.shop.Finalize(s.Subject)
	case advice.Void:
		w.shop.Void(s.Subject)
	case advice.Resume:
		w.shop.Resume(s.Subject, stripefake.Resume{Proration: stripefake.NoProration})
	case advice.EndAtRenewal:
		w.shop.CancelAtPeriodEnd(s.Subject)
	case advice.End:
		if s.Until == 0 {
			w.shop.Cancel(s.Subject)
		} else {
			w.shop.CancelAt(s.Subject, s.Until.UTC())
		}
	case advice.RemoveItem, advice.ChangeBack:
		sub, proration := w.shop.SubscriptionState(s.Subject), stripefake.NoProration
		i := slices.Index(sub.ItemIDs, s.Item)
		if sub.Items[i] = (stripefake.Item{Price: s.To.Price, Quantity: s.To.Quantity}); s.Act == advice.RemoveItem {
			sub.Items, proration = slices.Delete(sub.Items, i, i+1), stripefake.CreateProrations
		}
		w.shop.Change(s.Subject, stripefake.Change{Items: sub.Items, Proration: proration})
	case advice.DebitBalance: // No rule reads the balance. checkMoney judges the amount.
	default:
		w.demand(adviceMends, false, "nobody knows how to %s", s)
	}
}
