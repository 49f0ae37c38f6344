package stripefake

const (
	refundPending   = "pending"
	refundSucceeded = "succeeded"
	refundFailed    = "failed"
	refundCanceled  = "canceled"
)

type refund struct {
	header
	charge *charge
	amount int64
	status string
}

type dispute struct {
	header
	charge *charge
	status string
}

// returned adds up the refunds that have not failed or been canceled.
func (ch *charge) returned() int64 {
	var sum int64
	for _, r := range ch.refunds.all() {
		if r.status != refundFailed && r.status != refundCanceled {
			sum += r.amount
		}
	}
	return sum
}

// Refund refunds part of a successful charge, or the rest of it if amount is 0.
// The refund has succeeded, or for a bank debit is pending.
func (s *Stripe) Refund(chargeID string, amount int64) (refundID string) {
	s.lock()
	defer s.mu.Unlock()
	return s.refund(s.successfulCharge("refund", chargeID), amount).id
}

func (s *Stripe) refund(ch *charge, amount int64) *refund {
	rest := ch.amount - ch.returned()
	if amount == 0 {
		amount = rest
	}
	if amount <= 0 || amount > rest {
		misuse("cannot refund %d of charge %s: %d is left", amount, ch.id, rest)
	}
	r := &refund{charge: ch, amount: amount, status: refundSucceeded}
	if ch.debit {
		r.status = refundPending
	}
	s.register(r, s.nextID("re"))
	s.refunds.add(r)
	ch.refunds.add(r)
	s.countRefunds(ch)
	s.emit("refund.created", r)
	s.emit("charge.refunded", ch)
	return r
}

// SetRefundStatus gives a refund any status, such as "pending" or "failed".
func (s *Stripe) SetRefundStatus(id, status string) {
	s.lock()
	defer s.mu.Unlock()
	s.setRefundStatus(must[*refund](s, "refund", id), status)
}

func (s *Stripe) setRefundStatus(r *refund, status string) {
	r.status = status
	s.countRefunds(r.charge)
	s.emit("charge.refund.updated", r)
	s.emit("refund.updated", r)
}

func (s *Stripe) countRefunds(ch *charge) {
	if returned := ch.returned(); returned > ch.refunded || !s.config.StaleAmountRefunded {
		ch.refunded = returned
	}
}

// Dispute opens a dispute, with the status needs_response, on a successful charge.
func (s *Stripe) Dispute(chargeID string) (disputeID string) {
	s.lock()
	defer s.mu.Unlock()
	d := s.openDispute(s.successfulCharge("dispute", chargeID), "needs_response")
	s.emit("charge.dispute.funds_withdrawn", d)
	return d.id
}

// PreventDispute records a dispute that was stopped before it became a chargeback.
// If that was done by giving the money back, the rest of the charge is refunded.
func (s *Stripe) PreventDispute(chargeID string, refunded bool) (disputeID string) {
	s.lock()
	defer s.mu.Unlock()
	ch := s.successfulCharge("dispute", chargeID)
	if refunded {
		s.refund(ch, 0)
	}
	d := s.openDispute(ch, "prevented")
	s.emit("charge.dispute.closed", d)
	return d.id
}

func (s *Stripe) openDispute(ch *charge, status string) *dispute {
	d := &dispute{charge: ch, status: status}
	s.register(d, s.nextID("dp"))
	s.disputes.add(d)
	d.charge.disputes.add(d)
	s.emit("charge.dispute.created", d)
	return d
}

// SetDisputeStatus gives a dispute any status. The charge reads the same whichever it is.
func (s *Stripe) SetDisputeStatus(id, status string) {
	s.lock()
	defer s.mu.Unlock()
	d := must[*dispute](s, "dispute", id)
	d.status = status
	switch status {
	case "won":
		s.emit("charge.dispute.closed", d)
		s.emit("charge.dispute.funds_reinstated", d)
	case "lost", "warning_closed", "prevented":
		s.emit("charge.dispute.closed", d)
	default:
		s.emit("charge.dispute.updated", d)
	}
}

func (s *Stripe) successfulCharge(verb, id string) *charge {
	ch := must[*charge](s, "charge", id)
	if ch.status != chargeSucceeded {
		misuse("cannot %s charge %s: its status is %s", verb, id, ch.status)
	}
	if ch.held {
		misuse("cannot %s charge %s: it has not been captured", verb, id)
	}
	return ch
}
