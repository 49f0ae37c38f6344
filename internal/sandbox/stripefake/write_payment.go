package stripefake

import "slices"

// attachMethod gives a customer one of Stripe's test cards, which the path names.
func (s *Stripe) attachMethod(m *paymentMethod, p params) {
	p.only("customer")
	owner := required[*customer](s, p, "customer")
	if m.customer != nil && m.customer != owner {
		refuse(badRequest("", "", "The payment method has already been attached to a customer."))
	}
	m.customer = owner
	s.saveMethod(m)
}

// createIntent takes a bare payment. Without Stripe.js there is no way to confirm one later.
func (s *Stripe) createIntent(p params) *intent {
	p.only("amount", "currency", "customer", "payment_method", "confirm", "metadata", "automatic_payment_methods", "off_session", "description")
	if !p.flag("confirm", false) {
		refuse(badRequest("", "confirm", "The sandbox does not have a PaymentIntent that is confirmed later. Pass confirm=true and a payment_method."))
	}
	p.require("amount")
	p.require("payment_method")
	p.limitedTo("currency", defaultCurrency)
	pi := &intent{customer: referenced[*customer](s, p, "customer"), amount: p.integer("amount", minimumCharge, maxAmount), metadata: p.merged("metadata", nil)}
	outcome := s.card(p, "payment_method", pi.customer).outcome()
	if s.confirm(s.newIntent(pi), outcome); outcome == Declines {
		refuse(errDeclined) // As at Stripe, the attempt stands.
	}
	return pi
}

func (s *Stripe) captureIntent(pi *intent, p params) {
	p.only()
	s.capture(s.heldIntent("capture", pi.id))
}

func (s *Stripe) attachPayment(inv *invoice, p params) {
	p.only("payment_intent")
	part := required[*intent](s, p, "payment_intent")
	if part.status != intentSucceeded || part.invoice != nil || part.order != nil || part.customer != inv.customer || part.amount > s.openInvoice("pay part of", inv.id).remaining() {
		refuse(badRequest("", "payment_intent", "The sandbox does not have this attachment. It attaches the same customer's own successful PaymentIntent, for at most what is left."))
	}
	part.invoice = inv
	s.changed(part)
	s.addPart(inv, part)
}

// errDeclined answers a write whose payment fails.
var errDeclined = &apiError{status: 402, Type: "card_error", Code: "card_declined", Message: "Your card was declined."}

func (s *Stripe) payInvoice(inv *invoice, p params) {
	p.only("paid_out_of_band", "payment_method")
	outcome := inv.customer.method.outcome()
	switch {
	case p.flag("paid_out_of_band", false):
		outcome = OutOfBand
	case p.has("payment_method"):
		outcome = s.card(p, "payment_method", inv.customer).outcome()
	case inv.subscription != nil:
		outcome = inv.subscription.payments
	}
	if s.attempt(s.unsettled("pay", inv.id), outcome); inv.status != invoicePaid && !inv.processing() {
		refuse(errDeclined) // As at Stripe, the attempt stands.
	}
}

func (s *Stripe) voidInvoice(inv *invoice, p params) {
	if p.only(); inv.status == invoiceDraft {
		misuse("cannot void invoice %s: it is a draft", inv.id)
	}
	s.waive(s.unsettled("void", inv.id), invoiceVoid)
}

func (s *Stripe) createRefund(p params) *refund {
	p.only("charge", "payment_intent", "amount", "reason")
	var paid *charge
	if pi := referenced[*intent](s, p, "payment_intent"); pi == nil {
		paid = required[*charge](s, p, "charge")
	} else if paid = pi.latestCharge; paid == nil {
		misuse("cannot refund PaymentIntent %s: it has no charge", pi.id)
	}
	if slices.ContainsFunc(paid.disputes.all(), func(d *dispute) bool { return d.status != "won" }) {
		refuse(badRequest("charge_disputed", "", "Charge %s has been charged back, and cannot be refunded.", paid.id))
	}
	return s.refund(s.successfulCharge("refund", paid.id), p.integer("amount", 1, maxAmount))
}
