package entitlement

import (
	"cmp"
	"slices"
)

// Decision is what one purchase gives under a policy, and why. Its readers only put it into words.
type Decision struct {
	Rule Rule `json:"rule"`
	// Until is when access ends if nothing else happens. Zero is no access.
	Until Time `json:"until,omitempty"`
	// PaidUntil is where a subscription's leeway or grace begins.
	PaidUntil Time `json:"paid_until,omitempty"`
	// Start is when an order was paid for, or a grant made.
	Start Time `json:"start,omitempty"`
	// LastPaid is when money was last paid for a subscription.
	LastPaid Time `json:"last_paid,omitempty"`
	// Failed is when an order failed for good.
	Failed Time `json:"failed,omitempty"`
	// Canceling is set for a subscription that has ended or is set to, and Scheduled if that brought an item's end forward.
	Canceling bool `json:"canceling,omitempty"`
	Scheduled bool `json:"scheduled,omitempty"`
	// OldPlan is set when the items are those last paid for, and not the subscription's present ones.
	OldPlan bool `json:"old_plan,omitempty"`
	// RevokedBy names the rule that took back a payment, when others still give something.
	RevokedBy Rule         `json:"revoked_by,omitempty"`
	Awaits    Awaited      `json:"awaits,omitzero"`
	Notices   []NoticeKind `json:"notices,omitempty"`
}

// Awaited is the oldest invoice that a subscription's access waits for. It is zero if there is none, or only a draft.
type Awaited struct {
	Invoice string        `json:"invoice"`
	Reason  InvoiceReason `json:"reason"`
	State   PaymentState  `json:"state"`
	Created Time          `json:"created"`
	// Due is set if it was emailed.
	Due Time `json:"due,omitempty"`
}

// Outstanding reports whether the invoice may still be paid.
func (a Awaited) Outstanding() bool { return Payment{State: a.State}.Outstanding() }

// Overdue reports whether it was emailed, and at t is past its due date with no debit under way.
func (a Awaited) Overdue(t Time) bool { return a.Due != 0 && a.Due < t && a.State != Processing }

// Lacks says why the purchase gives nothing, or will once its time is up.
func (d Decision) Lacks() Lack {
	lack := rules[cmp.Or(d.RevokedBy, d.Rule)].lack
	if lack == LackOfFirstPayment && d.Awaits.State == Processing {
		return LackWhilePending
	}
	return lack
}

// Reversed reports whether a refund or a dispute has taken back a payment that the purchase would otherwise give time for.
func (d Decision) Reversed() bool { return d.Lacks() == LackByRefund || d.Lacks() == LackByDispute }

// Reason says in words why the decision is what it is.
func (d Decision) Reason() string {
	reason := rules[d.Rule].reason
	if d.RevokedBy != "" {
		// The rule's own words would call the period paid.
		reason = rules[d.RevokedBy].reason + " Access runs to the end of the time that other payments bought, plus any leeway or grace."
	}
	if d.OldPlan {
		reason += " Not all of its present items are paid for, so the features are those last paid for."
	}
	if d.Scheduled {
		reason += " It is set to cancel, and access ends then."
	}
	return reason
}

// Decide applies the rules to one purchase.
func Decide(f Facts, policy Policy) Decision {
	var v verdict
	switch f.Kind {
	case KindOrder:
		if v = decideOrder(*f.Order, policy); f.Order.Payment.HasDispute(DisputeOpen) {
			v = v.with(NoticeDisputeOpen)
		}
	case KindSubscription:
		v = FoldOf(f, policy).decide()
	case KindGrant: // A grant has no facts: see GrantSource.
	}
	return v.Decision
}

// decide adds to a subscription's access what else its readers need.
func (f Fold) decide() verdict {
	v := f.byStatus()
	v.Canceling = f.CancelAt != 0 || f.Status.Ended()
	for _, b := range f.Bills {
		if b.State == Paid && b.Amount > 0 {
			v.LastPaid = max(v.LastPaid, b.PaidAt())
		}
	}
	for _, e := range slices.Backward(f.waiting) {
		if i := e.Bill.Cause; i.Outstanding() || i.Standing == Declined && i.State != Draft && !v.Awaits.Outstanding() {
			if v.Awaits = (Awaited{Invoice: i.ID, Reason: i.Reason, State: i.State, Created: i.Created}); f.emailed(i) {
				v.Awaits.Due = i.Due
			}
		}
	}
	if n := len(f.Invoices); n > 0 && f.Invoices[n-1].HasDispute(DisputeOpen) || slices.ContainsFunc(f.held, f.disputed) {
		v = v.with(NoticeDisputeOpen)
	}
	return v
}

// disputed reports whether a dispute is open on one of an item's invoices since its last paid renewal.
func (f Fold) disputed(t *Timeline) (open bool) {
	for _, e := range t.Entries {
		open = e.Bill.HasDispute(DisputeOpen) || open && (!e.renews() || !f.settledBy(e.Bill.Invoice))
	}
	return open
}

// verdict is a decision, and the subscription's items that it gives.
type verdict struct {
	Decision
	items []Given
}

// Given is an item that a subscription gives, until its line's end. Its leeway or grace begins at PaidUntil.
type Given struct {
	Line
	PaidUntil Time
}

func give(item Item, paidUntil, until Time) Given {
	return Given{Line{Item: item, Until: until}, paidUntil}
}

func nothing(rule Rule, notices ...NoticeKind) verdict {
	return verdict{Decision: Decision{Rule: rule, Notices: notices}}
}

// with adds a notice, unless it is empty.
func (v verdict) with(notice NoticeKind) verdict {
	if notice != "" {
		v.Notices = append(v.Notices, notice)
	}
	return v
}
