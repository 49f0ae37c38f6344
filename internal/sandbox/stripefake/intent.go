package stripefake

import "maps"

// Payment describes a PaymentIntent that belongs to no Checkout and no invoice.
type Payment struct {
	Customer string // a guest if empty
	Email    string // the customer's if empty
	Amount   int64
	Metadata map[string]string
	// Outcome must not be Free, OutOfBand or Awaited.
	Outcome Outcome
}

// TakePayment makes a bare PaymentIntent and confirms it.
func (s *Stripe) TakePayment(spec Payment) Bought {
	s.lock()
	defer s.mu.Unlock()
	spec.Outcome.checkForIntent()
	if spec.Amount <= 0 {
		misuse("cannot charge %d", spec.Amount)
	}
	pi := s.newIntent(&intent{
		customer: s.optionalCustomer(spec.Customer), email: spec.Email, amount: spec.Amount, metadata: maps.Clone(spec.Metadata),
	})
	s.confirm(pi, spec.Outcome)
	return Bought{Customer: spec.Customer, PaymentIntent: pi.id, Charge: idOf(pi.latestCharge)}
}

// Charge is TakePayment with no metadata. The customer may be "".
func (s *Stripe) Charge(customer string, amount int64) (charge string) {
	return s.TakePayment(Payment{Customer: customer, Amount: amount}).Charge
}

// RetryPayment confirms a bare PaymentIntent again, and returns the new charge, or "".
func (s *Stripe) RetryPayment(paymentIntent string, outcome Outcome) (charge string) {
	s.lock()
	defer s.mu.Unlock()
	outcome.checkForIntent()
	pi := must[*intent](s, "PaymentIntent", paymentIntent)
	switch {
	case pi.invoice != nil || pi.order != nil:
		misuse("PaymentIntent %s belongs to an invoice or a Checkout", pi.id)
	case pi.status != intentNeedsMethod && pi.status != intentNeedsAction:
		misuse("cannot confirm PaymentIntent %s: its status is %s", pi.id, pi.status)
	}
	return idOf(s.confirm(pi, outcome))
}

// Capture takes the money that Authorizes put on hold. No Checkout event follows.
func (s *Stripe) Capture(paymentIntent string) {
	s.lock()
	defer s.mu.Unlock()
	s.capture(s.heldIntent("capture", paymentIntent))
}

func (s *Stripe) capture(pi *intent) {
	pi.status, pi.latestCharge.held = intentSucceeded, false
	if pi.order != nil {
		pi.order.paymentStatus = paymentPaid
	}
	s.emit("charge.captured", pi.latestCharge)
	s.emit("payment_intent.succeeded", pi)
	if pi.order != nil && pi.order.makesInvoice {
		s.invoiceOrder(pi.order)
	}
}

// ReleaseHold cancels a payment that was never captured. In this API version its
// charge then reads as refunded.
func (s *Stripe) ReleaseHold(paymentIntent string) {
	s.lock()
	defer s.mu.Unlock()
	pi := s.heldIntent("release", paymentIntent)
	s.cancelIntent(pi)
	s.refund(pi.latestCharge, 0)
}

func (s *Stripe) heldIntent(verb, id string) *intent {
	pi := must[*intent](s, "PaymentIntent", id)
	if pi.status != intentNeedsCapture {
		misuse("cannot %s PaymentIntent %s: its status is %s", verb, id, pi.status)
	}
	return pi
}
