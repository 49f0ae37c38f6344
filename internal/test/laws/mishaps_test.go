package laws

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/support"
)

// mishaps lead to the findings and causes that everyday billing does not.
var mishaps = []*verb{
	unheard(payLate), unheard(buyOnce),
	mishap("buys a price that is in no plan", func(w *world, _ *dice) {
		w.shop.CheckOut(stripefake.Checkout{Customer: w.customer, Items: stripefake.One(strayPrice)})
	}),
	mishap("a guest buys", func(w *world, d *dice) {
		w.shop.CheckOut(stripefake.Checkout{Items: stripefake.One(roll(d, lifePrice, priceID(basic, stripefake.Month)))})
	}),
	mishap("pays with no price", func(w *world, d *dice) {
		paid := w.shop.TakePayment(stripefake.Payment{Customer: w.customer, Amount: 900, Metadata: map[string]string{"account_id": home, entitlement.PlanKey: roll(d, "", "gold")}})
		_, err := w.app.Desk.Sync(ctx, paid.PaymentIntent, operator)
		w.must(err)
	}),
	mishap("pays an invoice that the catalogue only reports", func(w *world, _ *dice) {
		w.edit(func(c *entitlement.Catalog) { c.Policy.OtherPayments = entitlement.Report })
		w.shop.Bill(stripefake.Invoice{Customer: w.customer, Lines: []stripefake.Line{{Price: passPrice}}})
	}),
	mishap("a plan leaves the catalogue after it was granted", func(w *world, _ *dice) {
		w.edit(func(c *entitlement.Catalog) { c.Plans["old"] = c.Plans["legacy"] })
		_, err := w.app.Desk.Grant(ctx, support.GrantRequest{Account: home, Plan: "old", For: "90d", Reason: "a deal"}, operator.Operator, w.uniqueKey())
		w.must(err)
		w.edit(func(c *entitlement.Catalog) { delete(c.Plans, "old") })
	}),
	mishap("a grant's payment is refunded", func(w *world, _ *dice) {
		charge := w.shop.CheckOut(stripefake.Checkout{Customer: w.customer, Items: stripefake.One(passPrice)}).Charge
		_, err := w.app.Desk.Grant(ctx, support.GrantRequest{Account: home, Plan: "legacy", For: "90d", Reason: "paid", Payment: charge}, operator.Operator, w.uniqueKey())
		w.must(err)
		w.shop.Refund(charge, 0)
	}),
	mishap("one of an invoice's two payments is refunded", func(w *world, _ *dice) {
		bought := w.shop.Subscribe(stripefake.Subscription{Items: stripefake.One(priceID(extra, stripefake.Year)), DaysUntilDue: 10, Metadata: map[string]string{"account_id": home}})
		first := w.shop.PayPart(bought.Invoice, 1000)
		w.shop.PayPart(bought.Invoice, w.shop.InvoiceState(bought.Invoice).AmountDue-1000)
		w.deliver()
		w.shop.Refund(first, 0)
	}),
	mishap("another subscription's renewal cannot be finalized", func(w *world, _ *dice) {
		id := w.shop.Subscribe(stripefake.Subscription{Customer: w.customer, Items: stripefake.One(priceID(extra, stripefake.Month))}).Subscription
		w.passTo(w.shop.PeriodEnd(id).Add(-time.Second))
		w.shop.FailFinalization(w.shop.Renew(id))
		w.passTo(w.now().Add(3 * day))
		w.deliver()
		_, err := w.app.Desk.Sync(ctx, id, operator)
		w.must(err)
	}),
	mishap("another subscription gets a status that is new", func(w *world, _ *dice) {
		id := w.shop.Subscribe(stripefake.Subscription{Customer: w.customer, Items: stripefake.One(priceID(extra, stripefake.Year))}).Subscription
		w.deliver()
		w.shop.SetStatus(id, "frozen")
	}),
	mishap("an order is linked to another account by mistake, and the subscriptions end", func(w *world, _ *dice) {
		session := w.shop.CheckOut(stripefake.Checkout{Customer: w.customer, Items: stripefake.One(lifePrice)}).Session
		w.deliver()
		w.must(w.app.Desk.Link(ctx, session, away, operator))
		for _, sub := range w.allSubscriptions() {
			if sub.EndedAt.IsZero() {
				w.shop.Cancel(sub.ID)
			}
		}
	}),
	mishap("the events of a purchase fail", func(w *world, d *dice) {
		session := w.shop.CheckOut(stripefake.Checkout{Customer: w.customer, Items: stripefake.One(passPrice)}).Session
		trigger := record.Trigger{ID: "evt_" + w.uniqueKey(), Type: "checkout.session.completed", Kind: billing.KindCheckout, Object: session, Purchase: session}
		w.shop.TakeEvents()
		_, err := w.app.Ledger.Accept(ctx, trigger)
		w.must(err)
		w.shop.Intercept(func(*http.Request) *stripefake.Fault { return &stripefake.Fault{Status: http.StatusBadRequest} })
		w.app.Processor.Process(ctx, w.queue)
		w.shop.Intercept(nil)
		if w.queue = nil; d.oneIn(2) {
			w.must(w.app.Ledger.Dismiss(ctx, trigger.ID, operator))
		}
	}),
	mishap("a comparison cannot read a purchase", func(w *world, _ *dice) {
		id := w.shop.Subscribe(stripefake.Subscription{Customer: w.customer, Items: stripefake.One(priceID(extra, stripefake.Year))}).Subscription
		w.deliver()
		w.shop.SetMetadata(id, "account_id", home)
		w.shop.TakeEvents()
		w.shop.Intercept(func(r *http.Request) *stripefake.Fault {
			if strings.Contains(r.URL.String(), id) {
				return &stripefake.Fault{Status: http.StatusBadRequest}
			}
			return nil
		})
		_, err := w.app.Reconciler.Compare(ctx, reconcile.Options{Kind: record.Reconcile})
		w.must(err)
		w.shop.Intercept(nil)
		w.shop.SetMetadata(id, "account_id", "")
		w.shop.TakeEvents()
	}),
	onLive(2, func(w *world, sub *subscription, d *dice) string {
		if sub.Status != "active" {
			return ""
		}
		w.shop.SetPayments(sub.ID, stripefake.Declines)
		w.passTo(sub.PeriodEnd.Add(roll(d, day, 9*day)))
		w.shop.Subscribe(stripefake.Subscription{Customer: w.customer, Items: sub.held.items()})
		return "the renewal is declined, and they subscribe to the same again"
	}),
	onLive(2, func(w *world, sub *subscription, d *dice) string {
		small, large := sub.held, sub.held
		large[mainPlan].Quantity += 20
		told := w.change(sub, large, stripefake.Change{Proration: stripefake.AlwaysInvoice, Payment: d.outcome()})
		if told == "" {
			return ""
		}
		w.deliver()
		w.request(http.MethodPost, "/v1/credits/spend", `{"account": "ann", "feature": "tokens", "amount": 999999, "partial": true}`, new(struct{}), "Idempotency-Key", w.uniqueKey())
		if w.passTo(w.now().Add(time.Minute)); d.oneIn(2) {
			return told + "; spends all; " + w.changeCard(sub, d)
		}
		return told + "; spends all; " + w.change(sub, small, stripefake.Change{Proration: stripefake.AlwaysInvoice})
	}),
	onLive(3, func(w *world, sub *subscription, d *dice) string {
		wanted := sub.held
		wanted[mainPlan].Quantity += roll[int64](d, 5, 1)
		told := w.change(sub, wanted, stripefake.Change{Proration: stripefake.AlwaysInvoice, Payment: stripefake.Declines})
		invoices := w.shop.SubscriptionState(sub.ID).Invoices
		if told == "" || len(invoices) == 0 || !collectable(w, invoices[len(invoices)-1]) {
			return told
		}
		w.deliver()
		if w.passTo(w.now().Add(time.Minute)); d.oneIn(2) {
			return fmt.Sprint(told, "; then ", w.giveUp(invoices[len(invoices)-1], d))
		}
		return fmt.Sprint(told, "; then ", roll(d, subscribeAgain.do, cancel.do, changeQuantity.do)(w, &dice{slices.Repeat(d.rolls, 2)}))
	}),
}

func mishap(words string, do func(*world, *dice)) *verb {
	return &verb{1, func(w *world, d *dice) string {
		do(w, d)
		return words
	}}
}
