package sim

import (
	"context"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/support/findings"
)

// listFindings asks, as support would, for the kinds of finding that name each purchase.
func (w *world) listFindings() map[string][]entitlement.ProblemKind {
	kinds := map[string][]entitlement.ProblemKind{}
	w.wait(w.weather.IndexLag, func() {
		w.spawn("findings", func(ctx context.Context, a *app.App) error {
			open, err := a.Findings.List(ctx, findings.Query{})
			for _, finding := range open {
				for _, id := range finding.Purchases {
					kinds[id] = append(kinds[id], finding.Kind)
				}
			}
			return err
		}, nil)
	})
	return kinds
}

// checkExplained demands that money is never silent, and that no alarm is false.
// It goes by what the account is given, which the check on access has found right.
func (w *world) checkExplained(id string, found []entitlement.ProblemKind) {
	var until time.Time
	for _, span := range read(w, record.NewAccount(read(w, record.NewPurchase(id)).Owner.Account)).Spans() {
		if span.Source == id {
			until = latest(until, span.Until.UTC())
		}
	}
	has := func(kind entitlement.ProblemKind) bool { return slices.Contains(found, kind) }
	var paidFor, active, falseAlarm bool
	if b := w.books[id]; b != nil {
		sub := w.shop.SubscriptionState(id)
		if slices.ContainsFunc(sub.Items, func(it stripefake.Item) bool { return planOf(w.audit.catalog.Catalog, it.Price) != "" }) {
			paidFor, active = w.paidAhead(b, sub), w.activeWithNoExcuse(b, sub)
		}
		live := sub.Status == "active" || sub.Status == "trialing"
		falseAlarm = has("active_without_access") && (!live || until.After(w.now.Add(2*time.Hour))) ||
			has("paid_without_access") && !slices.ContainsFunc(sub.Invoices, w.stands)
	} else {
		paidFor = w.orderPaidAhead(id)
		falseAlarm = has("active_without_access") || has("paid_without_access") && (until.After(w.now) || !w.stands(w.orderPayment(id)))
	}
	// What the clock has done since the last chores is not yet due to be found.
	silent := until.Before(w.now.Add(-choreGap)) && !has("paid_without_access") && !has("active_without_access") && !has("unmapped_price")
	switch {
	case silent && paidFor:
		w.fail(Explained, "a payment for %s stands, gives nothing and has no finding%s", id, w.retell(id))
	case silent && active:
		w.fail(Explained, "Stripe calls %s active, and it gives nothing and has no finding%s", id, w.retell(id))
	case falseAlarm:
		w.fail(Explained, "%s gives access until %s, and should not have the findings %v%s", id, until, found, w.retell(id))
	}
}

// stands reports whether something was paid, and no refund or dispute has revoked it.
func (w *world) stands(payment stripefake.InvoiceState) bool {
	return payment.Status == "paid" && !takenBack(payment.PaymentState, w.audit.catalog.Policy)
}

// kept reports whether a payment stands, and Stripe holds money for it.
func (w *world) kept(payment stripefake.InvoiceState) bool {
	charge := paidCharge(payment.PaymentState)
	lost := slices.ContainsFunc(charge.Disputes, func(d stripefake.DisputeState) bool { return d.Status == "lost" })
	return w.stands(payment) && charge.Refundable > 0 && !lost
}

// paidAhead reports whether money is kept for time on a subscription that has not yet run out.
// A payment made before a cancellation does not count, nor does one for an item since removed.
func (w *world) paidAhead(b *book, sub stripefake.SubscriptionState) bool {
	j := newJudge(b, sub, w.audit.catalog.Catalog)
	return slices.ContainsFunc(j.timelines, func(t *itemTimeline) bool {
		ahead := func(l *line) bool {
			return !l.Credit && !l.Metered && l.Amount > 0 && l.until.After(w.now) && planOf(j.catalog, l.Price) != ""
		}
		kept := false
		for _, l := range t.lines {
			late := !ended(sub) || paidCharge(l.bill.PaymentState).Created.After(sub.EndedAt)
			// A line that is paid for, or a renewal that settles, takes the place of those before it.
			if !l.Credit && (l.bill.Status == "paid" || j.settles(l)) {
				kept = w.kept(l.bill.InvoiceState) && late && ahead(l)
			}
		}
		return kept || !ended(sub) && t.paid != nil && t.paid.bill.Status == "paid" && t.paid.bill.Total != 0 && ahead(t.paid)
	})
}

// activeWithNoExcuse reports whether Stripe calls a subscription active or trialing,
// and no refund, dispute, failed first payment or setting could explain its giving nothing.
func (w *world) activeWithNoExcuse(b *book, sub stripefake.SubscriptionState) bool {
	c := w.audit.catalog.Catalog
	if sub.Status == "trialing" {
		return !b.unfinishedSetup || c.Policy.UnfinishedTrial != entitlement.Revoke
	}
	waives := c.Policy.WaivedPeriod == entitlement.Revoke
	return sub.Status == "active" && (!waives || sub.PauseBehavior == "") && !slices.ContainsFunc(sub.Invoices, func(invoice stripefake.InvoiceState) bool {
		return takenBack(invoice.PaymentState, c.Policy) || givenUp(invoice) && (waives || isFirst(invoice))
	})
}

// orderPaidAhead reports whether money is kept for an order that paidup must have seen, and whose time has not run out.
func (w *world) orderPaidAhead(id string) bool {
	o, payment, c := w.orders[id], w.orderPayment(id), w.audit.catalog.Catalog
	if !w.kept(payment) || w.outOfSight(id) || o.kind != byCheckout && c.Policy.OtherPayments == entitlement.Ignore {
		return false
	}
	if o.kind == byIntent && o.plan == "" {
		return w.mode == Daily // Only the comparison finds it.
	}
	c.Policy.OtherPayments = entitlement.Apply
	holdings := o.holdings(paidCharge(payment.PaymentState).Created, c)
	if len(holdings) == 0 {
		return o.kind != byExtras
	}
	return slices.ContainsFunc(holdings, func(h holding) bool {
		length := c.Plans[h.plan].Duration
		// A pack ends when it is used up, and the check on balances sees that it gives its credits.
		return h.plan != "pack" && h.until.After(w.now) && (length == 0 || h.paidAt.Add(length).After(w.now))
	})
}
