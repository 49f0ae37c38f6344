package entitlement

import (
	"cmp"
	"slices"
	"strings"
)

// PaymentState is how far an invoice or an order's payment has got.
type PaymentState string

// The states of a payment. Open is an invoice that is final and not yet attempted.
const (
	Draft       PaymentState = "draft"
	Open        PaymentState = "open"
	Processing  PaymentState = "processing"
	NeedsAction PaymentState = "needs_action"
	Failed      PaymentState = "failed"
	Paid        PaymentState = "paid"
	Void        PaymentState = "void"
	WrittenOff  PaymentState = "written_off"
)

// Payment is an invoice's or an order's payment, with its refunds and disputes.
type Payment struct {
	// ID is the invoice's id, or else the order's.
	ID    string       `json:"id"`
	State PaymentState `json:"state"`
	// Created is when the invoice was made; for any other payment, when it was charged.
	Created  Time   `json:"created"`
	Amount   int64  `json:"amount"`
	Currency string `json:"currency,omitempty"`
	Attempts int64  `json:"attempts,omitempty"`
	// PeriodStart and PeriodEnd are the service period billed in advance, if any.
	PeriodStart Time `json:"start,omitempty"`
	PeriodEnd   Time `json:"end,omitempty"`
	// Charge is the charge that paid, if one did.
	Charge   string    `json:"charge,omitempty"`
	Refunds  []Refund  `json:"refunds,omitempty"`
	Disputed bool      `json:"disputed,omitempty"`
	Disputes []Dispute `json:"disputes,omitempty"`
	// Charged is when a paid invoice's payment was made. See PaidAt.
	Charged Time `json:"charged,omitempty"`
	// Split is set for an invoice that no one charge paid in full. OtherCharges
	// lists the rest that were found, whose refunds and disputes count with Charge's.
	Split        bool     `json:"split,omitempty"`
	OtherCharges []string `json:"other_charges,omitempty"`
	// OneTime is set for a finalized invoice with one-time lines, which are an order with the same id.
	OneTime bool `json:"one_time,omitempty"`
	// CreditNotes is the total of the credit notes issued after it was paid. They change access only by a refund.
	CreditNotes int64 `json:"credit_notes,omitempty"`
	// Billed is what a subscription's invoice asked to be paid for. It is set by Itemized, for the history, which has no lines.
	Billed []Item `json:"billed,omitzero"`
}

// PaidAt is when a payment that is paid was made.
func (p Payment) PaidAt() Time { return cmp.Or(p.Charged, p.Created) }

// Charges lists the charges that paid.
func (p Payment) Charges() []string {
	if p.Charge == "" {
		return p.OtherCharges
	}
	return append([]string{p.Charge}, p.OtherCharges...)
}

// Unclear reports whether part of a split payment has gone back. Nothing says what that part bought.
func (p Payment) Unclear() bool {
	return p.Split && !p.FullyRefunded() && (p.Refunded() > 0 || p.HasDispute(DisputeLost))
}

// Refund is one refund of a payment.
type Refund struct {
	ID     string `json:"id"`
	Amount int64  `json:"amount"`
	Status string `json:"status"`
}

// Counts reports whether the money has gone back, or is on its way.
func (r Refund) Counts() bool { return r.Status == "succeeded" || r.Status == "pending" }

// Dispute is one dispute of a payment.
type Dispute struct {
	ID     string `json:"id"`
	Status string `json:"status"`
}

// DisputeStage groups Stripe's dispute statuses by what they mean for access.
type DisputeStage int

// The stages of a dispute.
const (
	DisputeOpen DisputeStage = iota
	DisputeInquiry
	DisputeWon
	DisputeLost
	// DisputePrevented was stopped before it became a chargeback. A refund that stopped it counts as any other.
	DisputePrevented
)

// Stage groups the dispute's status. One that we do not know counts as open.
func (d Dispute) Stage() DisputeStage {
	switch {
	case d.Status == "won":
		return DisputeWon
	case d.Status == "lost":
		return DisputeLost
	case d.Status == "prevented":
		return DisputePrevented
	case strings.HasPrefix(d.Status, "warning_"):
		return DisputeInquiry
	}
	return DisputeOpen
}

// Closed reports whether the dispute has been decided or dropped.
func (d Dispute) Closed() bool {
	return d.Stage() != DisputeOpen && (d.Stage() != DisputeInquiry || d.Status == "warning_closed")
}

// Standing says in a few words where the payment stands.
func (p Payment) Standing() string {
	switch {
	case p.HasDispute(DisputeLost):
		return "lost in a dispute"
	case p.HasDispute(DisputeOpen):
		return "disputed"
	case p.FullyRefunded():
		return "refunded"
	case p.Refunded() > 0:
		return "partly refunded"
	case p.CreditNotes > 0:
		return "paid, with a credit note"
	case p.State == NeedsAction:
		return "awaiting authentication"
	}
	return strings.ReplaceAll(string(p.State), "_", " ")
}

// Refunded adds up the refunds that count.
func (p Payment) Refunded() int64 {
	var sum int64
	for _, refund := range p.Refunds {
		if refund.Counts() {
			sum += refund.Amount
		}
	}
	return sum
}

// FullyRefunded reports whether all of the money has gone back.
func (p Payment) FullyRefunded() bool { return p.Amount > 0 && p.Refunded() >= p.Amount }

// HasDispute reports whether any of the payment's disputes is at that stage.
func (p Payment) HasDispute(stage DisputeStage) bool {
	return slices.ContainsFunc(p.Disputes, func(d Dispute) bool { return d.Stage() == stage })
}

// Outstanding reports whether the payment is asked for and may still be made.
func (p Payment) Outstanding() bool {
	return p.State == Open || p.State == Processing || p.State == NeedsAction || p.State == Failed
}

// revokedBy names the rule under which the policy takes back what the payment bought.
func (p Payment) revokedBy(policy Policy) (Rule, bool) {
	switch {
	case p.Split && !p.FullyRefunded():
		return "", false
	case policy.LostDispute == Revoke && p.HasDispute(DisputeLost):
		return RuleDisputeLost, true
	case policy.OpenDispute == Revoke && p.HasDispute(DisputeOpen):
		return RuleDisputeOpen, true
	case p.FullyRefunded():
		return RuleRefunded, policy.FullRefund == Revoke
	case p.Refunded() > 0:
		return RulePartlyRefunded, policy.PartialRefund == Revoke
	}
	return "", false
}
