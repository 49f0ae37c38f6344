package sim

import (
	"slices"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// oneTimeSale draws something that is bought once.
func (w *world) oneTimeSale() sale {
	return sale{Item: stripefake.Item{Price: pick(w, pass, pass, pack, pack, classPass, lifetime, setupFee), Quantity: pick[int64](w, 1, 1, 2)}}
}

// namedPlan draws what the merchant writes under paidup_plan, with that chance.
func (w *world) namedPlan(p float64) string {
	if w.chance(p) {
		return pick(w, "pass", "lifetime")
	}
	return ""
}

func (w *world) ordered(id string, o *order, b stripefake.Bought, payment stripefake.Outcome) {
	o.customer, w.orders[id] = b.Customer, o
	w.bought(id, b)
	w.note("%s for %v, with the plan %q, %s", o.kind, o.sales, o.plan, outcomeWords[payment])
}

func (w *world) checkOut() {
	o := &order{kind: byCheckout, account: w.someone(.15), sales: []sale{w.oneTimeSale()}}
	if o.sales[0].Price == setupFee {
		o.sales[0].Quantity, o.plan = 1, w.namedPlan(.7)
	}
	checkout := stripefake.Checkout{
		Customer: w.buyer(), ClientReferenceID: w.someone(.4), Metadata: metadata(o.account, o.plan), Items: []stripefake.Item{o.sales[0].Item},
		Payment: pick(w, stripefake.Succeeds, stripefake.Succeeds, stripefake.Succeeds, stripefake.Processing, stripefake.Free, stripefake.Authorizes),
		// Neither the invoice nor the PaymentIntent is a further order, whatever is written on it.
		MakeInvoice: w.chance(.3), InvoiceMetadata: metadata("", w.namedPlan(.3)), IntentMetadata: metadata("", w.namedPlan(.3)),
	}
	if o.sales[0].Price == setupFee && o.plan == "" {
		checkout.InvoiceMetadata, checkout.IntentMetadata = nil, nil
	}
	bought := w.shop.CheckOut(checkout)
	w.ordered(bought.Session, o, bought, checkout.Payment)
}

func (w *world) billOnce() {
	o := &order{kind: byInvoice, account: w.someone(.4), sales: []sale{w.oneTimeSale()}}
	switch {
	case o.sales[0].Price == setupFee:
		o.sales[0].Quantity, o.plan = 1, w.namedPlan(.7)
	case w.chance(.5):
		from := w.shop.Now().Add(pick(w, 0, 0, -5*day, 5*day))
		o.sales = append(o.sales[:w.rand.IntN(2)], sale{stripefake.Item{Price: seatProduct, Quantity: 40}, from, from.Add(pick(w, 30*day, 365*day))})
	}
	invoice := stripefake.Invoice{Customer: w.buyer(), Lines: linesFor(o.sales), Metadata: metadata(o.account, o.plan), Payment: w.outcome()}
	if w.chance(.5) {
		invoice.DaysUntilDue, invoice.Payment = 30, stripefake.Awaited
	}
	bought := w.shop.Bill(invoice)
	w.ordered(bought.Invoice, o, bought, invoice.Payment)
}

func linesFor(sales []sale) []stripefake.Line {
	var lines []stripefake.Line
	for _, s := range sales {
		line := stripefake.Line{Price: s.Price, Quantity: s.Quantity, From: s.from, Until: s.until}
		if s.Price == seatProduct {
			line.Price, line.Product, line.Amount = "", seatProduct, 30000
		}
		lines = append(lines, line)
	}
	return lines
}

func (w *world) takePayment() {
	o := &order{kind: byIntent, account: w.someone(.6), plan: w.namedPlan(.7)}
	outcome := pick(w, stripefake.Succeeds, stripefake.Succeeds, stripefake.Succeeds, stripefake.Processing, stripefake.Authorizes, stripefake.Declines)
	bought := w.shop.TakePayment(stripefake.Payment{Customer: w.buyer(), Amount: 4200, Metadata: metadata(o.account, o.plan), Outcome: outcome})
	w.ordered(bought.PaymentIntent, o, bought, outcome)
}

// billExtras enters the one-time things that waited, once an invoice has them.
func (w *world) billExtras(sub stripefake.SubscriptionState) {
	b := w.books[sub.ID]
	for _, invoice := range sub.Invoices {
		if w.orders[invoice.ID] == nil && slices.ContainsFunc(invoice.Lines, func(l stripefake.LineState) bool { return l.SubscriptionItem == "" }) {
			w.orders[invoice.ID] = &order{kind: byExtras, customer: sub.Customer, sales: b.extras, subscription: sub.ID}
			w.purchases, b.extras = append(w.purchases, invoice.ID), nil
		}
	}
}

// billedTo gives the subscription on whose invoice an order was, and for any other purchase its own id.
func (w *world) billedTo(id string) string {
	if o := w.orders[id]; o != nil && o.kind == byExtras {
		return o.subscription
	}
	return id
}

// orderPayment gives what became of an order's payment, in the shape of an invoice whatever its kind.
func (w *world) orderPayment(id string) stripefake.InvoiceState {
	payment := stripefake.InvoiceState{ID: id}
	switch w.orders[id].kind {
	case byInvoice, byExtras:
		return w.shop.InvoiceState(id)
	case byCheckout:
		session := w.shop.OrderState(id)
		if payment.PaymentState = session.PaymentState; session.PaymentStatus != "unpaid" {
			payment.Status, payment.PaidAt = "paid", session.Created
		}
	case byIntent:
		if payment.PaymentState = w.shop.PaymentState(id); payment.IntentStatus == "succeeded" {
			payment.Status = "paid"
		}
	}
	return payment
}

func (w *world) orderMoves(m *moves, id string) {
	o, payment := w.orders[id], w.orderPayment(id)
	w.customerMoves(m, o.customer)
	switch {
	case o.kind == byInvoice:
		w.invoiceMoves(m, payment, !w.shop.CustomerState(o.customer).Deleted)
	case payment.IntentStatus == "requires_capture":
		m.add(8, "the payment is captured", func() { w.shop.Capture(payment.PaymentIntent) })
	case o.kind == byIntent && payment.IntentStatus == "requires_payment_method":
		m.add(5, "the payment is tried again, and succeeds", func() { w.shop.RetryPayment(id, stripefake.Succeeds) })
	default:
		w.paymentMoves(m, id, payment.PaymentState)
	}
}
