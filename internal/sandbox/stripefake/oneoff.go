package stripefake

import (
	"maps"
	"time"
)

// Invoice describes an invoice that belongs to no subscription.
type Invoice struct {
	Customer string // a new customer if empty
	Lines    []Line
	Metadata map[string]string
	// DaysUntilDue, if positive, selects send_invoice. When Payment is the zero
	// value, the invoice then stays open.
	DaysUntilDue int
	Payment      Outcome
	// Draft leaves the invoice a draft, whatever Payment is.
	Draft bool
}

// Line is an invoice item. Stripe takes only one-time prices for it.
type Line struct {
	// Price, if empty, is made inline from Amount and Product. So is the product, if that is empty.
	Price    string
	Product  string
	Amount   int64 // for each unit
	Quantity int64 // 1 if zero
	// From and Until are the service period. Without one, both are when the item was made.
	From, Until time.Time
}

// Bill makes a one-off invoice, and finalizes and collects it as spec says.
func (s *Stripe) Bill(spec Invoice) Bought {
	s.lock()
	defer s.mu.Unlock()
	spec.Payment.checkForInvoice()
	if len(spec.Lines) == 0 {
		misuse("at least one line is required")
	}
	c := s.optionalCustomer(spec.Customer)
	lines := s.invoiceItems(spec.Lines)
	if c == nil {
		c = s.addCustomer(Customer{})
	}
	inv := s.draft(&invoice{
		customer: c, metadata: maps.Clone(spec.Metadata), reason: reasonManual, period: period{s.now, s.now}, lines: lines,
	}, spec.DaysUntilDue)
	inv.autoAdvance = !spec.Draft
	s.emit("invoice.created", inv)
	if !spec.Draft {
		s.collectFirst(inv, spec.Payment)
	}
	return inv.bought()
}

// AddInvoiceItems puts one-time lines on a subscription's next invoice.
func (s *Stripe) AddInvoiceItems(id string, lines ...Line) {
	s.lock()
	defer s.mu.Unlock()
	sub := s.liveSubscription(id)
	sub.unbilled = append(sub.unbilled, s.invoiceItems(lines)...)
	s.touch(sub)
}

// InvoicePending invoices a subscription's waiting prorations and invoice items now,
// as an app can, even once it has ended. The invoice's billing_reason is manual. It returns "" if nothing waits.
func (s *Stripe) InvoicePending(id string, payment Outcome) (invoice string) {
	s.lock()
	defer s.mu.Unlock()
	payment.checkForInvoice()
	sub := must[*subscription](s, "subscription", id)
	if len(sub.unbilled) == 0 {
		return ""
	}
	s.updateSubscription(sub, func() { s.draftFor(sub, reasonManual, period{s.now, s.now}, sub.takeUnbilled()) })
	inv := sub.latestInvoice
	s.emit("invoice.created", inv)
	s.attempt(inv, payment)
	return inv.id
}

func (s *Stripe) invoiceItems(specs []Line) []*line {
	for _, spec := range specs {
		switch {
		case spec.Price != "" && must[*price](s, "price", spec.Price).recurs():
			misuse("price %s recurs, so it cannot be an invoice item; give its Product and an Amount", spec.Price)
		case spec.Quantity < 0, spec.Amount < 0:
			misuse("an invoice item has a negative quantity or amount")
		case spec.From.IsZero() != spec.Until.IsZero(), spec.Until.Before(spec.From):
			misuse("a service period needs a start, and an end that is not before it")
		}
	}
	return convert(specs, func(spec Line) *line {
		p, ok := s.objects[spec.Price].(*price)
		if !ok {
			p = s.addPrice(Price{Product: spec.Product, Amount: spec.Amount, Inline: true})
		}
		l := s.oneTimeLine(pricedItem{p, max(spec.Quantity, 1)})
		if !spec.From.IsZero() {
			l.period = period{spec.From.Unix(), spec.Until.Unix()}
		}
		return l
	})
}

func (s *Stripe) oneTimeLine(p pricedItem) *line {
	return &line{pricedItem: p, amount: p.total(), period: period{s.now, s.now}, invoiceItem: true}
}

// invoiceOrder makes the paid invoice of a Checkout that asked for one. It shares
// the Checkout's PaymentIntent, and takes nothing from the customer's balance.
func (s *Stripe) invoiceOrder(cs *session) {
	inv := s.draft(&invoice{
		customer: cs.customer, metadata: cs.invoiceMetadata, reason: reasonManual, period: period{s.now, s.now},
		lines:      convert(cs.items, func(it sessionItem) *line { return s.oneTimeLine(it.pricedItem) }),
		percentOff: cs.payment.coupon(cs.terms.PercentOff), intent: cs.intent,
	}, 0)
	cs.invoice, inv.order = inv, cs
	if cs.intent != nil {
		cs.intent.invoice = inv
	}
	s.emit("invoice.created", inv)
	inv.finalizedAt = s.now
	s.moveInvoice(inv, invoiceOpen)
	s.emit("invoice.finalized", inv)
	s.markPaid(inv)
}
