package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// maxPurchases is small, so that most of what happens happens to something already in play.
const maxPurchases = 5

// accounts are few, so that purchases share them.
var accounts = []string{"ann", "bob", "cat"}

// story is what customers have done so far.
type story struct {
	// purchases holds the ids of books and orders, oldest first.
	purchases, customers, sessions []string
	books                          map[string]*book
	orders                         map[string]*order
	// focus is the purchase last acted on.
	focus string
	// diary holds what has happened to each purchase, for a failure to quote.
	diary                map[string][]string
	ignoresOtherPayments bool
}

func newStory() story {
	return story{books: map[string]*book{}, orders: map[string]*order{}, diary: map[string][]string{}}
}

// move is something that could happen next at Stripe. One with no name writes its own entry in the diary.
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

func (w *world) subscriptions() []string {
	return slices.DeleteFunc(slices.Clone(w.purchases), func(id string) bool { return w.books[id] == nil })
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
	purchase = w.billedTo(purchase)
	if w.focus = purchase; w.books[purchase] != nil {
		w.subscriptionMoves(&m, w.books[purchase], w.shop.SubscriptionState(purchase))
	} else if purchase != "" {
		w.orderMoves(&m, purchase)
	}
	if len(m) == 0 {
		m.add(1, "", w.buy)
	}
	chosen := pick(w, m...)
	if chosen.do(); chosen.name != "" {
		w.note("%s", chosen.name)
	}
	if b := w.books[w.focus]; b != nil {
		b.enter(w.shop.SubscriptionState(w.focus))
	}
	w.observe()
}

// note adds to the diary of the purchase in focus.
func (w *world) note(format string, args ...any) {
	entry := fmt.Sprintf(format, args...)
	w.log("at Stripe: %s (%s)", entry, w.focus)
	w.diary[w.focus] = append(w.diary[w.focus], w.now.Format(time.DateTime)+" "+entry)
}

// someone names an account, with that chance.
func (w *world) someone(p float64) string {
	if w.chance(p) {
		return pick(w, accounts...)
	}
	return ""
}

func (w *world) naming(p float64) map[string]string { return metadata(w.someone(p), "") }

func metadata(account, plan string) map[string]string {
	m := map[string]string{}
	if account != "" {
		m[accountKey] = account
	}
	if plan != "" {
		m[planKey] = plan
	}
	return m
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
	w.focus = ""
	var m moves
	m.add(12, "a subscription", w.subscribe)
	m.add(4, string(byCheckout), w.checkOut)
	m.add(2, string(byInvoice), w.billOnce)
	m.add(2, string(byIntent), w.takePayment)
	m.add(1, "a saved card", func() {
		w.bought("", w.shop.CheckOut(stripefake.Checkout{Customer: w.buyer(), ClientReferenceID: w.someone(.4), Metadata: w.naming(.15), Setup: true}))
	})
	pick(w, m...).do()
}

// bought takes note of a new purchase, or with no id of a Checkout that made none.
func (w *world) bought(id string, b stripefake.Bought) {
	if b.Customer != "" && !slices.Contains(w.customers, b.Customer) {
		w.customers = append(w.customers, b.Customer)
	}
	if id == "" {
		return
	}
	w.focus, w.purchases = id, append(w.purchases, id)
	if b.Session != "" {
		w.sessions = append(w.sessions, b.Session)
		if w.weather.stormy && w.chance(.5) {
			w.after(0, func() { w.successPage(b.Session) })
		}
	}
}

func (w *world) customerMoves(m *moves, id string) {
	if id == "" || w.shop.CustomerState(id).Deleted || w.mode == Calm {
		return
	}
	m.add(3, "the customer's metadata changes", func() { w.shop.SetMetadata(id, accountKey, w.someone(.7)) })
	if w.chance(.3) {
		m.add(1, "the customer is deleted", func() { w.shop.DeleteCustomer(id) })
	}
}

// paymentMoves adds what can befall a payment, whose id goes in the diary.
func (w *world) paymentMoves(m *moves, id string, payment stripefake.PaymentState) {
	if payment.IntentStatus == "processing" {
		m.add(5, "the bank debit clears for "+id, func() { w.shop.SettleDebit(payment.PaymentIntent, true) })
		m.add(3, "the bank debit fails for "+id, func() { w.shop.SettleDebit(payment.PaymentIntent, false) })
	}
	charge := paidCharge(payment)
	if charge.Refundable > 1 {
		m.add(1, "a refund of "+id, func() { w.shop.Refund(charge.ID, 0) })
		m.add(1, "a refund of some or all of "+id, func() { w.shop.Refund(charge.ID, pick(w, 0, charge.Refundable/2)) })
	}
	for _, refund := range charge.Refunds {
		if refund.Status != "failed" {
			m.add(2, "a refund fails for "+id, func() { w.shop.SetRefundStatus(refund.ID, "failed") })
		}
		if refund.Status == "pending" {
			m.add(2, "a refund succeeds for "+id, func() { w.shop.SetRefundStatus(refund.ID, "succeeded") })
		}
	}
	if charge.Captured && len(charge.Disputes) < 2 {
		m.add(1, "a dispute of "+id, func() { w.shop.Dispute(charge.ID) })
		if w.chance(.2) {
			m.add(1, "a prevented dispute of "+id, func() { w.shop.PreventDispute(charge.ID, charge.Refundable > 0 && w.chance(.5)) })
		}
	}
	for _, dispute := range charge.Disputes {
		if dispute.Status != "won" && dispute.Status != "prevented" {
			status := pick(w, "won", "lost", "lost", "under_review", "warning_closed")
			m.add(4, "the dispute of "+id+" is "+status, func() { w.shop.SetDisputeStatus(dispute.ID, status) })
		}
	}
}

// invoiceMoves adds what can become of an invoice and its payment.
func (w *world) invoiceMoves(m *moves, invoice stripefake.InvoiceState, live bool) {
	id, emailed := invoice.ID, !invoice.DueDate.IsZero()
	w.paymentMoves(m, id, invoice.PaymentState)
	attempt := func(weight int, outcome stripefake.Outcome) {
		m.add(weight, "", func() {
			w.shop.Attempt(id, outcome)
			w.note("%s", w.billedAs(id, outcome))
		})
	}
	switch {
	case invoice.Status == "paid":
		if invoice.AmountPaid > 0 && invoice.Credited == 0 && w.chance(.3) {
			m.add(1, "a credit note, with no refund, on "+id, func() { w.shop.CreditNote(id, 0, pick(w, stripefake.ToBalance, stripefake.OutsideStripe)) })
		}
	case invoice.Status == "void" || invoice.IntentStatus == "processing":
	case invoice.Status == "draft" && !invoice.AutoAdvance:
	case invoice.Status == "draft" && emailed:
		m.add(12, id+" is sent", func() { w.shop.Finalize(id) })
	case invoice.Status == "draft":
		attempt(16, w.outcome())
		m.add(1, id+" cannot be finalised", func() { w.shop.FailFinalization(id) })
	case invoice.Status == "uncollectible" || !live:
		attempt(1, stripefake.Succeeds)
	default:
		if emailed {
			attempt(6, pick(w, stripefake.Succeeds, stripefake.OutOfBand, stripefake.Processing))
		} else {
			attempt(7, w.outcome())
		}
		m.add(1, id+" is voided", func() { w.shop.Void(id) })
		m.add(1, id+" is written off", func() { w.shop.WriteOff(id) })
	}
}

var outcomeWords = map[stripefake.Outcome]string{
	stripefake.Succeeds: "is paid", stripefake.Declines: "is declined", stripefake.NeedsAction: "needs authentication",
	stripefake.Processing: "is put to a bank debit", stripefake.Free: "is covered by a coupon", stripefake.OutOfBand: "is paid outside Stripe",
	stripefake.Authorizes: "is authorised", stripefake.Awaited: "is sent",
}
