package stripefake

// Outcome is how a payment goes.
type Outcome int

// The outcomes of a payment.
const (
	Succeeds    Outcome = iota
	Declines            // the card is declined
	NeedsAction         // the buyer must authenticate; there is no charge yet
	Processing          // a bank debit begins; SettleDebit ends it
	Free                // a 100% coupon covers this one payment
	OutOfBand           // the invoice is marked as paid outside Stripe
)

func (o Outcome) check() {
	if o < Succeeds || o > OutOfBand {
		misuse("unknown outcome %d", o)
	}
}

func (o Outcome) leavesUnpaid() bool { return o == Declines || o == NeedsAction || o == Processing }

// Statuses of a PaymentIntent and of a charge.
const (
	intentCanceled    = "canceled"
	intentNeedsAction = "requires_action"
	intentNeedsMethod = "requires_payment_method"
	intentProcessing  = "processing"
	intentSucceeded   = "succeeded"

	chargeFailed    = "failed"
	chargePending   = "pending"
	chargeSucceeded = "succeeded"
)

// intent is a PaymentIntent. It pays for an invoice, an order or neither.
type intent struct {
	header
	customer     *customer // nil for a guest
	invoice      *invoice
	order        *session
	amount       int64
	status       string
	charges      index[*charge]
	latestCharge *charge
}

type charge struct {
	header
	intent   *intent
	status   string
	debit    bool
	refunded int64 // what amount_refunded shows
	refunds  index[*refund]
	disputes index[*dispute]
}

func (s *Stripe) newIntent(pi *intent) *intent {
	pi.status = intentNeedsMethod
	s.register(pi, s.nextID("pi"))
	s.intents.add(pi)
	if pi.customer != nil {
		pi.customer.intents.add(pi)
	}
	s.emit("payment_intent.created", pi)
	return pi
}

// confirm tries a payment. It returns the new charge, or nil for NeedsAction.
func (s *Stripe) confirm(pi *intent, outcome Outcome) *charge {
	if outcome == NeedsAction {
		pi.status = intentNeedsAction
		s.emit("payment_intent.requires_action", pi)
		return nil
	}
	ch := &charge{intent: pi, debit: outcome == Processing}
	s.register(ch, s.nextID("ch"))
	s.charges.add(ch)
	pi.charges.add(ch)
	if pi.customer != nil {
		pi.customer.charges.add(ch)
	}
	pi.latestCharge = ch
	if ch.debit {
		ch.status, pi.status = chargePending, intentProcessing
		s.emit("charge.pending", ch)
		s.emit("payment_intent.processing", pi)
	} else {
		s.conclude(pi, outcome == Succeeds)
	}
	return ch
}

// conclude settles the latest charge.
func (s *Stripe) conclude(pi *intent, succeeds bool) {
	ch := pi.latestCharge
	if succeeds {
		ch.status, pi.status = chargeSucceeded, intentSucceeded
		s.emit("charge.succeeded", ch)
		s.emit("payment_intent.succeeded", pi)
	} else {
		ch.status, pi.status = chargeFailed, intentNeedsMethod
		s.emit("charge.failed", ch)
		s.emit("payment_intent.payment_failed", pi)
	}
}

func (s *Stripe) cancelIntent(pi *intent) {
	if pi != nil {
		pi.status = intentCanceled
		s.emit("payment_intent.canceled", pi)
	}
}

// SettleDebit ends a bank debit that is processing. If a subscription's first
// debit fails, its invoice is voided and it stays active. If a later one fails,
// it becomes past_due.
func (s *Stripe) SettleDebit(paymentIntent string, succeeds bool) {
	s.lock()
	defer s.mu.Unlock()
	pi := must[*intent](s, "PaymentIntent", paymentIntent)
	if pi.status != intentProcessing {
		misuse("cannot settle PaymentIntent %s: its status is %s", pi.id, pi.status)
	}
	s.conclude(pi, succeeds)
	switch inv := pi.invoice; {
	case inv == nil:
		s.settleCheckout(pi.order, succeeds)
	case succeeds:
		s.markPaid(inv)
	case inv.reason == reasonCreate:
		s.emit("invoice.payment_failed", inv)
		s.waive(inv, invoiceVoid)
		if cs := inv.subscription.session; cs != nil {
			s.settleCheckout(cs, false)
		}
	default:
		s.markFailed(inv)
	}
}

// Charge takes a payment that belongs to no purchase. The customer may be "".
func (s *Stripe) Charge(customer string, amount int64) (charge string) {
	s.lock()
	defer s.mu.Unlock()
	if amount <= 0 {
		misuse("cannot charge %d", amount)
	}
	return s.confirm(s.newIntent(&intent{customer: s.optionalCustomer(customer), amount: amount}), Succeeds).id
}
