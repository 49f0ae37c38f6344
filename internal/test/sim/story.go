package sim

import (
	"slices"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

const (
	accountKey = "account_id"
	// maxPurchases is small, so that most of what happens happens to something already in play.
	maxPurchases = 5
)

// accounts are few, so that purchases share them.
var accounts = []string{"ann", "bob", "cat"}

// story is what customers have done so far.
type story struct {
	purchases, customers, sessions []string
	// focus is the purchase last acted on.
	focus string
	// replanned holds the paid invoices in whose period the plan has been changed.
	replanned []string
}

// move is something that could happen next at Stripe.
type move struct {
	name string
	do   func()
}

type moves []move

func (m *moves) add(weight int, name string, do func()) {
	for range weight {
		*m = append(*m, move{name, do})
	}
}

func isSubscription(id string) bool { return strings.HasPrefix(id, "sub_") }

func (w *world) subscriptions() []string {
	return slices.DeleteFunc(slices.Clone(w.purchases), func(id string) bool { return !isSubscription(id) })
}

// atStripe makes a change, which in a storm may leave no event.
func (w *world) atStripe(change func()) {
	w.shop.Mute(w.fault(w.weather.Mute))
	change()
	w.shop.Mute(false)
}

// act makes one thing happen at Stripe.
func (w *world) act() {
	switch {
	case len(w.purchases) == 0 || len(w.purchases) < maxPurchases && w.chance(.25):
		w.actOn("")
	case w.focus == "" || w.chance(.4):
		w.actOn(pick(w, w.purchases...))
	default:
		w.actOn(w.focus)
	}
}

// actOn makes something happen to a purchase. With none, or if nothing can, someone buys.
func (w *world) actOn(purchase string) {
	var m moves
	if w.focus = purchase; isSubscription(purchase) {
		w.subscriptionMoves(&m, w.shop.SubscriptionState(purchase))
	} else if purchase != "" {
		order := w.shop.OrderState(purchase)
		w.paymentMoves(&m, order.PaymentState)
		w.customerMoves(&m, order.Customer)
	}
	if len(m) == 0 {
		m.add(1, "a purchase", w.buy)
	}
	chosen := pick(w, m...)
	chosen.do()
	w.log("at Stripe: %s (%s)", chosen.name, w.focus)
	w.purchases = w.shop.Purchases()
	w.observe()
}

// someone names an account, with that chance.
func (w *world) someone(p float64) string {
	if w.chance(p) {
		return pick(w, accounts...)
	}
	return ""
}

func (w *world) naming(p float64) map[string]string {
	if account := w.someone(p); account != "" {
		return map[string]string{accountKey: account}
	}
	return nil
}

func (w *world) plan() []stripefake.Item {
	seats := stripefake.Item{Price: sample.Seat, Quantity: 1 + w.rand.Int64N(5)}
	return pick(w, stripefake.One(sample.Basic), stripefake.One(sample.Pro), stripefake.One(sample.Unmapped),
		[]stripefake.Item{seats}, append(stripefake.One(sample.Pro), seats))
}

func (w *world) outcome() stripefake.Outcome {
	return pick(w, stripefake.Succeeds, stripefake.Succeeds, stripefake.Succeeds, stripefake.Succeeds,
		stripefake.Declines, stripefake.Declines, stripefake.Processing, stripefake.NeedsAction)
}

// buyer picks a returning customer, a new one, or none.
func (w *world) buyer() string {
	if len(w.customers) > 0 && w.chance(.6) {
		if id := pick(w, w.customers...); !w.shop.CustomerState(id).Deleted {
			return id
		}
	}
	if w.chance(.6) {
		return w.shop.AddCustomer(stripefake.Customer{Metadata: w.naming(.4)})
	}
	return ""
}

func (w *world) buy() {
	var bought stripefake.Bought
	checkout := stripefake.Checkout{Customer: w.buyer(), ClientReferenceID: w.someone(.4), Metadata: w.naming(.15), Payment: w.outcome()}
	switch w.rand.IntN(10) {
	case 0, 1, 2:
		checkout.Items, checkout.SubscriptionMetadata, checkout.TrialDays = w.plan(), w.naming(.2), pick(w, 0, 0, 0, 7)
		bought = w.shop.CheckOut(checkout)
	case 3, 4:
		bought = w.shop.Subscribe(stripefake.Subscription{Customer: checkout.Customer, Items: w.plan(), Metadata: w.naming(.3), Payment: checkout.Payment})
	case 5:
		bought = w.shop.Subscribe(stripefake.Subscription{Customer: checkout.Customer, Items: w.plan(), DaysUntilDue: pick(w, 0, 14)})
	case 6:
		checkout.Setup = true
		bought = w.shop.CheckOut(checkout)
	default:
		checkout.Items = []stripefake.Item{{Price: pick(w, sample.Pass, sample.Pass, sample.Lifetime), Quantity: pick[int64](w, 1, 1, 2)}}
		checkout.Payment = pick(w, stripefake.Succeeds, stripefake.Succeeds, stripefake.Succeeds, stripefake.Processing, stripefake.Free)
		bought = w.shop.CheckOut(checkout)
		w.focus = bought.Session
	}
	if bought.Subscription != "" {
		w.focus = bought.Subscription
	}
	if bought.Customer != "" && !slices.Contains(w.customers, bought.Customer) {
		w.customers = append(w.customers, bought.Customer)
	}
	if bought.Session != "" && !checkout.Setup {
		w.sessions = append(w.sessions, bought.Session)
		if w.weather.stormy && w.chance(.5) {
			w.after(0, func() { w.successPage(bought.Session) })
		}
	}
}

func (w *world) customerMoves(m *moves, id string) {
	if id == "" || w.shop.CustomerState(id).Deleted {
		return
	}
	m.add(3, "the customer's metadata changes", func() { w.shop.SetMetadata(id, accountKey, w.someone(.7)) })
	if w.chance(.3) {
		m.add(1, "the customer is deleted", func() { w.shop.DeleteCustomer(id) })
	}
}

func (w *world) paymentMoves(m *moves, payment stripefake.PaymentState) {
	if payment.IntentStatus == "processing" {
		m.add(8, "a bank debit ends", func() { w.shop.SettleDebit(payment.PaymentIntent, w.chance(.6)) })
	}
	for _, charge := range payment.Charges {
		if charge.Refundable > 1 {
			m.add(2, "a refund", func() { w.shop.Refund(charge.ID, pick(w, 0, 0, charge.Refundable/2)) })
		}
		for _, refund := range charge.Refunds {
			if refund.Status != "failed" {
				m.add(2, "a refund fails", func() { w.shop.SetRefundStatus(refund.ID, "failed") })
			}
			if refund.Status == "pending" {
				m.add(2, "a refund succeeds", func() { w.shop.SetRefundStatus(refund.ID, "succeeded") })
			}
		}
		if charge.Status == "succeeded" && len(charge.Disputes) < 2 {
			m.add(1, "a dispute", func() { w.shop.Dispute(charge.ID) })
		}
		for _, dispute := range charge.Disputes {
			if dispute.Status != "won" {
				m.add(4, "a dispute moves on", func() {
					w.shop.SetDisputeStatus(dispute.ID, pick(w, "won", "lost", "lost", "under_review", "warning_closed"))
				})
			}
		}
	}
}

func (w *world) invoiceMoves(m *moves, sub stripefake.SubscriptionState, invoice stripefake.InvoiceState) {
	switch {
	case invoice.Status == "draft" && sub.DaysUntilDue > 0:
		m.add(12, "an invoice is sent", func() { w.shop.Finalize(invoice.ID) })
	case invoice.Status == "draft":
		m.add(16, "a renewal is attempted", func() { w.shop.Attempt(invoice.ID, w.outcome()) })
	case invoice.Status != "open" || invoice.IntentStatus == "processing":
	case sub.DaysUntilDue > 0:
		m.add(5, "an invoice is paid", func() { w.shop.Attempt(invoice.ID, pick(w, stripefake.Succeeds, stripefake.OutOfBand)) })
	default:
		m.add(7, "a payment is tried again", func() { w.shop.Attempt(invoice.ID, w.outcome()) })
		m.add(1, "an invoice is voided", func() { w.shop.Void(invoice.ID) })
		if invoice.BillingReason != "subscription_create" {
			m.add(1, "an invoice is written off", func() { w.shop.WriteOff(invoice.ID) })
		}
	}
}

// changeOfMind takes a subscription from X to Y and back, with a read while it is Y.
func (w *world) changeOfMind(sub stripefake.SubscriptionState) {
	w.shop.SetMetadata(sub.ID, accountKey, w.someone(1))
	w.after(0, func() { w.sync(sub.ID) })
	w.after(w.upTo(time.Second), func() {
		w.log("at Stripe: the change is undone (%s)", sub.ID)
		w.atStripe(func() { w.shop.SetMetadata(sub.ID, accountKey, sub.Metadata[accountKey]) })
	})
}

func (w *world) subscriptionMoves(m *moves, sub stripefake.SubscriptionState) {
	w.customerMoves(m, sub.Customer)
	for _, invoice := range sub.Invoices {
		w.paymentMoves(m, invoice.PaymentState)
	}
	if sub.Status == "canceled" || sub.Status == "incomplete_expired" {
		return
	}
	for _, invoice := range sub.Invoices {
		w.invoiceMoves(m, sub, invoice)
	}
	m.add(2, "the subscription's metadata changes", func() { w.shop.SetMetadata(sub.ID, accountKey, w.someone(.6)) })
	if w.weather.stormy {
		m.add(3, "a change of mind", func() { w.changeOfMind(sub) })
	}
	m.add(1, "a cancellation", func() { w.shop.Cancel(sub.ID) })
	if sub.Status == "incomplete" || sub.Status == "unpaid" {
		return
	}
	if sub.Status == "past_due" {
		m.add(1, "Stripe gives up", func() { w.shop.SetStatus(sub.ID, "unpaid") })
	}

	if sub.PauseBehavior != "" {
		m.add(3, "collection resumes", func() { w.shop.ResumeCollection(sub.ID) })
	} else if sub.Status == "active" {
		m.add(1, "collection is paused", func() { w.shop.PauseCollection(sub.ID, pick(w, "void", "mark_uncollectible")) })
	}

	latest, over := sub.Invoices[len(sub.Invoices)-1], !w.now.Before(sub.PeriodEnd)
	collecting := latest.Status == "draft" || latest.IntentStatus == "processing" || latest.Status == "open" && sub.DaysUntilDue > 0
	switch {
	case !sub.CancelAt.IsZero():
		m.add(5, "a cancellation is undone", func() { w.shop.Uncancel(sub.ID) })
	case !over:
		m.add(1, "a cancellation at the period's end", func() { w.shop.CancelAtPeriodEnd(sub.ID) })
		m.add(1, "a cancellation at a date", func() { w.shop.CancelAt(sub.ID, sub.PeriodEnd) })
	case !collecting:
		m.add(30, "a renewal", func() { w.shop.Renew(sub.ID) })
	}

	// One change of plan in a paid period leaves no doubt about what was last paid for.
	paidUp := sub.Status == "active" && latest.Status == "paid" && latest.BillingReason != "subscription_update"
	if paidUp && !over && sub.DaysUntilDue == 0 && !slices.Contains(w.replanned, latest.ID) {
		m.add(4, "a change of plan", func() {
			if w.replanned = append(w.replanned, latest.ID); w.chance(.75) {
				pick(w, w.shop.Upgrade, w.shop.Upgrade, w.shop.UpgradeIfPaid)(sub.ID, w.plan(), w.outcome())
			} else {
				w.shop.ChangeItems(sub.ID, w.plan())
			}
		})
	}
}
