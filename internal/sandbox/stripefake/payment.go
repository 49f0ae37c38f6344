package stripefake

import (
	"cmp"
	"slices"
)

// Outcome is how a payment goes.
type Outcome int

// The outcomes of a payment.
const (
	Succeeds    Outcome = iota
	Declines            // the card is declined
	NeedsAction         // the buyer must authenticate; there is no charge yet
	Processing          // a bank debit begins; SettleDebit ends it
	Free                // a 100% coupon covers this one draft; earlier prorations on it are paid by card
	OutOfBand           // the invoice is marked as paid outside Stripe
	Authorizes          // the card is held for Capture; not for an invoice
	Awaited             // the invoice is finalized, and nobody tries to pay it yet
)

// wholePrice is the percentage that Free takes off.
const wholePrice = 100

// coupon returns the percentage off an invoice that goes this way, if its subscription has the usual one.
func (o Outcome) coupon(usual int64) int64 {
	if o == Free {
		return wholePrice
	}
	return usual
}

// check refuses an unknown outcome, and those that what cannot have.
func (o Outcome) check(what string, refused ...Outcome) {
	if o < Succeeds || o > Awaited || slices.Contains(refused, o) {
		misuse("%s cannot have the outcome %d", what, o)
	}
}

func (o Outcome) checkForInvoice() { o.check("an invoice", Authorizes) }
func (o Outcome) checkForIntent()  { o.check("a PaymentIntent", Free, OutOfBand, Awaited) }

func (o Outcome) leavesUnpaid() bool {
	return o == Declines || o == NeedsAction || o == Processing || o == Awaited
}

// Statuses of a PaymentIntent and of a charge.
const (
	intentCanceled     = "canceled"
	intentNeedsAction  = "requires_action"
	intentNeedsCapture = "requires_capture"
	intentNeedsMethod  = "requires_payment_method"
	intentProcessing   = "processing"
	intentSucceeded    = "succeeded"

	chargeFailed    = "failed"
	chargePending   = "pending"
	chargeSucceeded = "succeeded"
)

// intent is a PaymentIntent. It pays for an invoice, an order, both or neither.
type intent struct {
	header
	customer     *customer // nil for a guest
	invoice      *invoice
	order        *session
	amount       int64
	status       string
	charges      index[*charge]
	latestCharge *charge
	email        string
	metadata     metadata
	manual       bool // its capture_method
	changes      int
}

type charge struct {
	header
	intent   *intent
	status   string
	amount   int64
	metadata metadata // its PaymentIntent's, when it was made
	debit    bool
	held     bool  // authorized and not captured
	refunded int64 // what amount_refunded shows
	refunds  index[*refund]
	disputes index[*dispute]
}

func (pi *intent) currency() string {
	switch {
	case pi.invoice != nil:
		return pi.invoice.currency()
	case pi.order != nil:
		return pi.order.currency()
	}
	return defaultCurrency
}

func (s *Stripe) newIntent(pi *intent) *intent {
	pi.status = intentNeedsMethod
	s.register(pi, s.nextID("pi"))
	s.intents.add(pi)
	if pi.customer != nil {
		pi.customer.intents.add(pi)
		pi.email = cmp.Or(pi.email, pi.customer.email)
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
	ch := &charge{intent: pi, amount: pi.amount, metadata: pi.metadata, debit: outcome == Processing, held: outcome == Authorizes}
	s.register(ch, s.nextID("ch"))
	s.indexCharge(ch)
	pi.latestCharge = ch
	switch {
	case ch.held:
		ch.status, pi.status, pi.manual = chargeSucceeded, intentNeedsCapture, true
		s.emit("charge.succeeded", ch)
		s.emit("payment_intent.amount_capturable_updated", pi)
	case ch.debit:
		ch.status, pi.status = chargePending, intentProcessing
		s.emit("charge.pending", ch)
		s.emit("payment_intent.processing", pi)
	default:
		s.conclude(pi, outcome == Succeeds)
	}
	return ch
}

func (s *Stripe) indexCharge(ch *charge) {
	s.charges.add(ch)
	ch.intent.charges.add(ch)
	if c := ch.intent.customer; c != nil {
		c.charges.add(ch)
	}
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
	s.settleDebit(pi, succeeds)
}

func (s *Stripe) settleDebit(pi *intent, succeeds bool) {
	s.conclude(pi, succeeds)
	switch inv := pi.invoice; {
	case pi.order != nil:
		s.settleCheckout(pi.order, succeeds)
	case inv == nil:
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

func (ch *charge) captured() bool { return ch.status == chargeSucceeded && !ch.held }
