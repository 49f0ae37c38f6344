package stripefake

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
	reasonUpdate = "subscription_update"
)

type invoice struct {
	header
	subscription *subscription
	email        string
	metadata     metadata // the subscription's, when the invoice was made
	reason       string
	status       string
	period       period // what has just ended, not what the invoice pays for
	lines        []*line
	subtotal     int64
	intent       *intent
	attempts     int

	discounted  bool // by a 100% coupon
	outOfBand   bool
	autoAdvance bool
	conditional bool // it bills a pending update

	dueDate, finalizedAt, paidAt, voidedAt, writtenOffAt int64
}

type line struct {
	id      string
	invoice *invoice
	item    string // empty for a one-time price
	pricedItem
	amount    int64
	period    period
	proration bool
	credit    bool
	credited  *line
}

func (inv *invoice) total() int64 {
	if inv.discounted {
		return 0
	}
	return inv.subtotal
}

func (inv *invoice) amountDue() int64 { return max(inv.total(), 0) }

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
	if inv.subscription.ended() || (inv.conditional && inv.status != invoicePaid) {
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

// draftInvoice makes an invoice and emits nothing. Prorations must come first in lines.
func (s *Stripe) draftInvoice(sub *subscription, reason string, past period, lines []*line) *invoice {
	inv := &invoice{
		subscription: sub, email: sub.customer.email, metadata: sub.metadata,
		reason: reason, period: past, lines: lines, autoAdvance: true,
	}
	s.register(inv, s.nextID("in"))
	for _, l := range lines {
		l.id, l.invoice = s.nextID("il"), inv
		inv.subtotal += l.amount
	}
	if sub.daysUntilDue > 0 {
		inv.dueDate = s.now + int64(sub.daysUntilDue)*day
	}
	sub.invoices.add(inv)
	sub.customer.invoices.add(inv)
	s.moveInvoice(inv, invoiceDraft)
	return inv
}

func (s *Stripe) moveInvoice(inv *invoice, status string) {
	if inv.subscription.testClock == nil {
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

// FailFinalization announces that a draft could not be finalized. It stays a draft.
func (s *Stripe) FailFinalization(id string) {
	s.lock()
	defer s.mu.Unlock()
	inv := must[*invoice](s, "invoice", id)
	if inv.status != invoiceDraft {
		misuse("cannot fail to finalize invoice %s: it is %s", id, inv.status)
	}
	s.emit("invoice.finalization_failed", inv)
}

func (s *Stripe) finalize(inv *invoice) {
	s.open(inv)
	if inv.amountDue() == 0 {
		s.markPaid(inv)
	}
}

func (s *Stripe) open(inv *invoice) {
	inv.finalizedAt = s.now
	s.moveInvoice(inv, invoiceOpen)
	if inv.amountDue() > 0 {
		inv.intent = s.newIntent(&intent{customer: inv.subscription.customer, invoice: inv, amount: inv.amountDue()})
	}
	s.emit("invoice.finalized", inv)
}

// Pay is Attempt with Succeeds.
func (s *Stripe) Pay(id string) (charge string) { return s.Attempt(id, Succeeds) }

// Decline is Attempt with Declines.
func (s *Stripe) Decline(id string) (charge string) { return s.Attempt(id, Declines) }

// Attempt finalizes an invoice if need be and tries to collect it. It returns
// the charge, or "" if the attempt made none. An invoice with nothing due is
// paid whatever the outcome.
//
// Unless a later invoice is in force, payment makes a past_due, unpaid or
// incomplete subscription active, and failure makes an active one past_due.
func (s *Stripe) Attempt(id string, outcome Outcome) (charge string) {
	s.lock()
	defer s.mu.Unlock()
	outcome.check()
	return idOf(s.attempt(s.unsettled("pay", id), outcome))
}

func (s *Stripe) unsettled(verb, id string) *invoice {
	inv := must[*invoice](s, "invoice", id)
	if inv.status == invoicePaid || inv.status == invoiceVoid {
		misuse("cannot %s invoice %s: it is %s", verb, id, inv.status)
	}
	if inv.processing() {
		misuse("cannot %s invoice %s: its bank debit %s is processing", verb, id, inv.intent.id)
	}
	return inv
}

func (s *Stripe) attempt(inv *invoice, outcome Outcome) *charge {
	inv.discounted = outcome == Free
	if inv.status == invoiceDraft {
		s.finalize(inv)
	}
	if inv.status == invoicePaid {
		return nil
	}
	if inv.amountDue() == 0 || outcome == OutOfBand {
		inv.outOfBand = outcome == OutOfBand
		s.cancelIntent(inv.intent)
		s.markPaid(inv)
		return nil
	}

	inv.attempts++
	made := s.confirm(inv.intent, outcome)
	switch outcome {
	case Succeeds:
		s.markPaid(inv)
	case Processing:
		if sub := inv.subscription; sub.status == subIncomplete {
			s.setStatus(sub, subActive)
		}
		s.checkoutPaid(inv)
	case NeedsAction:
		s.emit("invoice.payment_action_required", inv)
		s.markFailed(inv)
	default:
		s.markFailed(inv)
	}
	return made
}

func (s *Stripe) markPaid(inv *invoice) {
	inv.paidAt, inv.autoAdvance = s.now, false
	s.moveInvoice(inv, invoicePaid)
	sub := inv.subscription
	if pending := sub.pending; pending != nil && pending.invoice == inv {
		s.updateSubscription(sub, func() {
			sub.pending = nil
			s.adopt(sub, pending.plan)
		})
		s.emit("customer.subscription.pending_update_applied", sub)
	}
	s.reactivate(inv)
	s.emit("invoice.paid", inv)
	if !inv.outOfBand {
		s.emit("invoice.payment_succeeded", inv)
	}
	s.checkoutPaid(inv)
}

func (s *Stripe) markFailed(inv *invoice) {
	s.emit("invoice.payment_failed", inv)
	if sub := inv.subscription; sub.status == subActive && inv.status == invoiceOpen && inv.decidesStatus() {
		s.setStatus(sub, subPastDue)
	}
}

// reactivate makes the subscription active if inv, now settled, was holding it back.
func (s *Stripe) reactivate(inv *invoice) {
	sub := inv.subscription
	if (sub.status == subPastDue || sub.status == subUnpaid || sub.status == subIncomplete) && inv.decidesStatus() {
		s.setStatus(sub, subActive)
	}
}

// Void finalizes an invoice if need be and voids it. A past_due or unpaid
// subscription becomes active; an incomplete one expires.
func (s *Stripe) Void(id string) {
	s.lock()
	defer s.mu.Unlock()
	s.waive(s.unsettled("void", id), invoiceVoid)
}

// WriteOff finalizes an invoice if need be and marks it uncollectible. A
// past_due, unpaid or incomplete subscription becomes active. The invoice can
// still be paid or voided.
func (s *Stripe) WriteOff(id string) {
	s.lock()
	defer s.mu.Unlock()
	inv := s.unsettled("write off", id)
	if inv.status == invoiceUncollectible {
		misuse("cannot write off invoice %s: it is %s", id, inv.status)
	}
	s.waive(inv, invoiceUncollectible)
}

// waive gives up on an invoice; status is invoiceVoid or invoiceUncollectible.
func (s *Stripe) waive(inv *invoice, status string) {
	if inv.status == invoiceDraft {
		s.open(inv)
	}
	inv.autoAdvance = false
	s.moveInvoice(inv, status)
	if status == invoiceUncollectible {
		inv.writtenOffAt = s.now
		s.emit("invoice.marked_uncollectible", inv)
		s.reactivate(inv)
		return
	}

	inv.voidedAt = s.now
	s.cancelIntent(inv.intent)
	s.emit("invoice.voided", inv)
	switch sub := inv.subscription; {
	case sub.pending != nil && sub.pending.invoice == inv:
		s.discardPending(sub)
		s.emit("customer.subscription.pending_update_expired", sub)
	case sub.status == subIncomplete && inv.reason == reasonCreate:
		s.setStatus(sub, subExpired)
	default:
		s.reactivate(inv)
	}
}
