package stripefake

import "slices"

// Statuses of an invoice.
const (
	invoiceDraft         = "draft"
	invoiceOpen          = "open"
	invoicePaid          = "paid"
	invoiceUncollectible = "uncollectible"
	invoiceVoid          = "void"
)

// Billing reasons.
const (
	reasonCreate = "subscription_create"
	reasonCycle  = "subscription_cycle"
	reasonManual = "manual"
	reasonUpdate = "subscription_update"
)

// minimumCharge is the least that Stripe charges in US dollars.
const minimumCharge = 50

type invoice struct {
	header
	customer     *customer
	subscription *subscription // nil for a one-off invoice
	order        *session      // the payment-mode Checkout that made it
	testClock    *testClock
	email        string
	metadata     metadata
	reason       string
	status       string
	period       period // what has just ended, not what the invoice pays for
	lines        []*line
	subtotal     int64
	intent       *intent
	parts        []*intent // payments beside its own PaymentIntent
	retries      int       // by the engine
	attempts     int
	changes      int

	subscriptionMetadata metadata // as it was when the invoice was made

	startingBalance               int64 // the customer's, at finalization
	creditedBefore, creditedAfter int64 // by credit notes, before and after payment

	percentOff int64 // its coupon

	outOfBand   bool
	autoAdvance bool
	stuck       bool // its last finalization failed
	conditional bool // it bills a pending update

	dueDate, finalizedAt, paidAt, voidedAt, writtenOffAt int64
}

// discount is what the coupon takes off the subtotal.
func (inv *invoice) discount() (sum int64) {
	if inv.percentOff > 0 {
		for _, l := range inv.lines {
			sum += l.discount()
		}
	}
	return sum
}

func (inv *invoice) total() int64 { return inv.subtotal - inv.discount() }

// balanceBefore is the customer's balance that the invoice draws on.
func (inv *invoice) balanceBefore() int64 {
	if inv.status == invoiceDraft && inv.order == nil {
		return inv.customer.balance
	}
	return inv.startingBalance
}

// balanceAfter is the credit that is left over, or else a debt too small to charge. Either goes to the next invoice.
func (inv *invoice) balanceAfter() int64 {
	if owed := inv.total() + inv.balanceBefore(); owed < minimumCharge && inv.order == nil {
		return owed
	}
	return 0
}

func (inv *invoice) amountDue() int64 {
	return inv.total() + inv.balanceBefore() - inv.balanceAfter() - inv.creditedBefore
}

// payments returns the PaymentIntents that have paid something towards the invoice.
func (inv *invoice) payments() []*intent {
	if own := inv.intent; own != nil && own.status == intentSucceeded && !slices.Contains(inv.parts, own) {
		return append(slices.Clip(inv.parts), own)
	}
	return inv.parts
}

// intents returns every PaymentIntent that the invoice shows, oldest first.
func (inv *invoice) intents() []*intent {
	if inv.intent == nil || slices.Contains(inv.parts, inv.intent) {
		return slices.Clone(inv.parts)
	}
	return append([]*intent{inv.intent}, inv.parts...)
}

func (inv *invoice) currency() string { return inv.lines[0].price.currency }

func (inv *invoice) amountPaid() (sum int64) {
	for _, pi := range inv.payments() {
		sum += pi.amount
	}
	return sum
}

func (inv *invoice) remaining() int64 {
	if inv.status == invoicePaid {
		return 0
	}
	return inv.amountDue() - inv.amountPaid()
}

func (inv *invoice) bought() Bought {
	return Bought{Customer: inv.customer.id, Invoice: inv.id, PaymentIntent: idOf(inv.intent), Charge: idOf(inv.latestCharge())}
}

func (inv *invoice) processing() bool {
	return inv.intent != nil && inv.intent.status == intentProcessing
}

func (inv *invoice) latestCharge() *charge {
	if inv.intent == nil {
		return nil
	}
	return inv.intent.latestCharge
}

// decidesStatus reports whether the invoice is its subscription's most recent
// one in force. Only that one moves the subscription's status.
func (inv *invoice) decidesStatus() bool {
	if inv.subscription == nil || inv.subscription.ended() || (inv.conditional && inv.status != invoicePaid) {
		return false
	}
	for later := range inv.subscription.invoices.from(inv.position) {
		inForce := later.status == invoicePaid ||
			(!later.conditional && later.status != invoiceDraft && later.status != invoiceVoid)
		if later != inv && inForce {
			return false
		}
	}
	return true
}

// draftFor makes a subscription's latest invoice and emits nothing. Prorations must come first in lines.
func (s *Stripe) draftFor(sub *subscription, reason string, past period, lines []*line) *invoice {
	sub.latestInvoice = s.draft(&invoice{
		customer: sub.customer, subscription: sub, subscriptionMetadata: sub.metadata, testClock: sub.testClock,
		reason: reason, period: past, lines: lines, percentOff: sub.percentOff,
	}, sub.daysUntilDue)
	sub.invoices.add(sub.latestInvoice)
	return sub.latestInvoice
}

// draft registers an invoice and emits nothing.
func (s *Stripe) draft(inv *invoice, daysUntilDue int) *invoice {
	inv.email, inv.autoAdvance = inv.customer.email, true
	s.register(inv, s.nextID("in"))
	for _, l := range inv.lines {
		l.id, l.invoice = s.nextID("il"), inv
		inv.subtotal += l.amount
	}
	if daysUntilDue > 0 {
		inv.dueDate = s.now + int64(daysUntilDue)*day
	}
	inv.customer.invoices.add(inv)
	s.moveInvoice(inv, invoiceDraft)
	return inv
}

func (s *Stripe) moveInvoice(inv *invoice, status string) {
	if inv.testClock == nil {
		s.invoices.remove(inv.status, inv)
		s.invoices.add(status, inv)
	}
	inv.status = status
}

// Finalize opens a draft invoice. One with nothing due becomes paid.
func (s *Stripe) Finalize(id string) {
	s.lock()
	defer s.mu.Unlock()
	inv := must[*invoice](s, "invoice", id)
	if inv.status != invoiceDraft {
		misuse("cannot finalize invoice %s: it is %s", id, inv.status)
	}
	s.finalize(inv)
}

// FailFinalization announces that a draft could not be finalized. It stays a draft,
// with a last_finalization_error, until a verb finalizes it.
func (s *Stripe) FailFinalization(id string) {
	s.lock()
	defer s.mu.Unlock()
	inv := must[*invoice](s, "invoice", id)
	if inv.status != invoiceDraft {
		misuse("cannot fail to finalize invoice %s: it is %s", id, inv.status)
	}
	inv.stuck = true
	s.emit("invoice.finalization_failed", inv)
}

func (s *Stripe) finalize(inv *invoice) {
	s.open(inv)
	if inv.amountDue() == 0 {
		s.markPaid(inv)
	}
}

func (s *Stripe) open(inv *invoice) {
	inv.finalizedAt, inv.stuck, inv.startingBalance = s.now, false, inv.customer.balance
	s.moveInvoice(inv, invoiceOpen)
	cause := byInvoice
	if inv.balanceAfter() > 0 {
		cause = byTooSmall
	}
	s.moveBalance(inv.customer, inv.balanceAfter()-inv.startingBalance, cause, inv)
	if inv.amountDue() > 0 {
		inv.intent = s.newIntent(&intent{customer: inv.customer, invoice: inv, amount: inv.amountDue()})
	}
	s.emit("invoice.finalized", inv)
}
