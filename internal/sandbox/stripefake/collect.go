package stripefake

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
	outcome.checkForInvoice()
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

// collectFirst is attempt for a new purchase's invoice: by default an emailed one is only sent.
func (s *Stripe) collectFirst(inv *invoice, outcome Outcome) {
	if inv.dueDate != 0 && outcome == Succeeds {
		outcome = Awaited
	}
	s.attempt(inv, outcome)
}

func (s *Stripe) attempt(inv *invoice, outcome Outcome) *charge {
	if outcome == Free {
		if inv.status != invoiceDraft {
			misuse("a coupon cannot cover invoice %s: it is %s", inv.id, inv.status)
		}
		inv.percentOff, outcome = wholePrice, Succeeds
	}
	if inv.status == invoiceDraft {
		s.finalize(inv)
	}
	if inv.status == invoicePaid || outcome == Awaited {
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
		if sub := inv.subscription; sub != nil && sub.status == subIncomplete {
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

// holdsUpdate reports whether a pending update waits for the invoice.
func (inv *invoice) holdsUpdate() bool {
	return inv.conditional && inv.subscription.pending != nil && inv.subscription.pending.invoice == inv
}

func (s *Stripe) markPaid(inv *invoice) {
	inv.paidAt, inv.autoAdvance = s.now, false
	s.moveInvoice(inv, invoicePaid)
	if sub := inv.subscription; inv.holdsUpdate() {
		s.updateSubscription(sub, func() {
			s.adopt(sub, sub.pending.plan)
			sub.pending = nil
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
	if sub := inv.subscription; inv.decidesStatus() && sub.status == subActive && inv.status == invoiceOpen {
		s.setStatus(sub, subPastDue)
	}
}

// reactivate makes the subscription active if inv, now settled, was holding it back.
func (s *Stripe) reactivate(inv *invoice) {
	sub := inv.subscription
	if inv.decidesStatus() && (sub.status == subPastDue || sub.status == subUnpaid || sub.status == subIncomplete) {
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
	s.moveBalance(inv.customer, inv.startingBalance-inv.balanceAfter(), byVoid, inv)
	s.cancelIntent(inv.intent)
	s.emit("invoice.voided", inv)
	switch sub := inv.subscription; {
	case inv.holdsUpdate():
		s.discardPending(sub)
		s.emit("customer.subscription.pending_update_expired", sub)
	case inv.reason == reasonCreate && sub.status == subIncomplete:
		s.setStatus(sub, subExpired)
	default:
		s.reactivate(inv)
	}
}
