package entitlement

import "slices"

// Decision is what one purchase gives under a policy, and why.
type Decision struct {
	Rule Rule `json:"rule"`
	// Until is when access ends if nothing else happens. Zero is no access.
	Until Time `json:"until,omitempty"`
	// PaidUntil is where paid time ends and leeway or grace begins.
	PaidUntil Time `json:"paid_until,omitempty"`
	// Start is when an order was paid for, or a grant made.
	Start Time `json:"start,omitempty"`
	// Scheduled is set when a scheduled cancellation brought Until forward.
	Scheduled bool `json:"scheduled,omitempty"`
	// OldPlan is set when the items are those last paid for, and not the subscription's present ones.
	OldPlan bool `json:"old_plan,omitempty"`
	// RevokedBy names the rule that took back a payment, when others still give something.
	RevokedBy Rule         `json:"revoked_by,omitempty"`
	Notices   []NoticeKind `json:"notices,omitempty"`
}

// Reason says in words why the decision is what it is.
func (d Decision) Reason() string {
	reason := reasons[d.Rule]
	if d.OldPlan {
		reason += " Not all of its present items are paid for, so the features are those last paid for."
	}
	if d.RevokedBy != "" {
		reason += " Another payment gives nothing. " + reasons[d.RevokedBy]
	}
	if d.Scheduled {
		reason += " It is set to cancel, and access ends then."
	}
	return reason
}

// NoticeKind is something that the app may want to tell its user.
type NoticeKind string

// The notices.
const (
	NoticePaymentFailed   NoticeKind = "payment_failed"
	NoticePaymentPending  NoticeKind = "payment_pending"
	NoticePaymentRequired NoticeKind = "payment_required"
	NoticeDisputeOpen     NoticeKind = "dispute_open"
)

// Rule names the rule behind a decision. The names are stored and shown in JSON.
type Rule string

// The rules.
const (
	RuleTrial           Rule = "trial"
	RuleTrialUnfinished Rule = "trial_setup_unfinished"
	RuleTrialUnpaid     Rule = "unpaid_after_trial"
	RuleFirstFailed     Rule = "first_payment_failed"
	RuleWaived          Rule = "period_waived"
	RuleWaivedRevoked   Rule = "waived_period_not_given"
	RulePaid            Rule = "period_paid"
	RuleArrears         Rule = "billed_in_arrears"
	RuleNothingBilled   Rule = "nothing_billed"
	RuleDebitPending    Rule = "debit_processing"
	RuleInvoiceOpen     Rule = "invoice_open"
	RuleRenewing        Rule = "renewal_under_way"
	RulePastDue         Rule = "past_due"
	RuleIncomplete      Rule = "incomplete"
	RuleExpired         Rule = "incomplete_expired"
	RuleUnpaid          Rule = "unpaid"
	RulePaused          Rule = "paused"
	RuleCanceled        Rule = "canceled"
	RulePaidTimeKept    Rule = "canceled_paid_time_kept"
	RuleUnknownStatus   Rule = "unknown_status"
	RuleOrderPaid       Rule = "order_paid"
	RuleOrderPending    Rule = "order_pending"
	RuleOrderFailed     Rule = "order_failed"
	RuleOrderInvoiced   Rule = "order_invoice_open"
	RuleOrderWithdrawn  Rule = "order_invoice_withdrawn"
	RuleOrderUnmatched  Rule = "order_matches_no_plan"
	RuleOrderReported   Rule = "order_not_applied"
	RuleOrderIgnored    Rule = "order_ignored"
	RuleRefunded        Rule = "refunded"
	RulePartlyRefunded  Rule = "partly_refunded"
	RuleDisputeOpen     Rule = "dispute_open"
	RuleDisputeLost     Rule = "dispute_lost"
	RuleGranted         Rule = "granted"
	RuleGrantRevoked    Rule = "grant_revoked"
)

var reasons = map[Rule]string{
	RuleTrial:           "On trial: access runs to the trial's end, plus the renewal leeway.",
	RuleTrialUnfinished: "On trial, but the card setup is unfinished, and the policy gives nothing until it is done.",
	RuleTrialUnpaid:     "The first payment after the trial failed: access runs to the trial's end, plus the renewal leeway.",
	RuleFirstFailed:     "The first payment failed and nothing has been paid since.",
	RuleWaived:          "This period was waived: access runs to its end, plus the renewal leeway.",
	RuleWaivedRevoked:   "This period was waived, and the policy gives paid time only.",
	RulePaid:            "This period is paid: access runs to its end, plus the renewal leeway.",
	RuleArrears:         "Billed in arrears: access runs to the period's end, plus the renewal leeway.",
	RuleNothingBilled:   "Stripe calls it active and nothing is owed: access runs to the period's end, plus the renewal leeway.",
	RuleDebitPending:    "A bank debit is processing: access is given while it clears.",
	RuleInvoiceOpen:     "The invoice is open: access runs to its due date, plus the grace period.",
	RuleRenewing:        "This period is not paid yet: access runs to the end of paid time, plus the renewal leeway.",
	RulePastDue:         "A payment is overdue: access runs to the end of paid time, plus the grace period.",
	RuleIncomplete:      "The first payment has not been made.",
	RuleExpired:         "The first payment was never made, and the subscription expired.",
	RuleUnpaid:          "Stripe has stopped trying to collect.",
	RulePaused:          "The subscription is paused.",
	RuleCanceled:        "The subscription is canceled.",
	RulePaidTimeKept:    "The subscription is canceled: access runs to the end of paid time.",
	RuleUnknownStatus:   "Stripe gives a status that paidup does not know.",
	RuleOrderPaid:       "The order is paid.",
	RuleOrderPending:    "The order's payment has not cleared yet.",
	RuleOrderFailed:     "The order's payment failed.",
	RuleOrderInvoiced:   "The invoice is open, and gives nothing until it is paid.",
	RuleOrderWithdrawn:  "The invoice was voided or written off.",
	RuleOrderUnmatched:  "The payment stands, but no item of it matches a plan, and its paidup_plan metadata names none.",
	RuleOrderReported:   "The payment stands and matches a plan, but it was not made through Checkout, and other_payments is report.",
	RuleOrderIgnored:    "The payment was not made through Checkout, and other_payments is ignore.",
	RuleRefunded:        "The payment was refunded in full.",
	RulePartlyRefunded:  "The payment was refunded in part, and the policy ends access for that.",
	RuleDisputeOpen:     "The payment is disputed, and the policy ends access while a dispute is open.",
	RuleDisputeLost:     "A dispute of the payment was lost.",
	RuleGranted:         "Granted by hand.",
	RuleGrantRevoked:    "Granted by hand, then revoked.",
}

// Decide applies the rules to one purchase. It returns the decision and the
// items that it gives access to. One with no end of its own lasts as long as the decision.
func Decide(f Facts, policy Policy) (Decision, []Line) {
	var v verdict
	switch f.Kind {
	case KindOrder:
		v = decideOrder(*f.Order, policy)
	case KindSubscription:
		v = decideSubscription(*f.Subscription, policy)
	case KindGrant: // A grant has no facts: see GrantSource.
	}
	if slices.ContainsFunc(f.Payments(), func(p Payment) bool { return p.HasDispute(DisputeOpen) }) {
		v = v.with(NoticeDisputeOpen)
	}
	return v.Decision, v.items
}

// verdict is a decision, and the items that it gives.
type verdict struct {
	Decision
	items []Line
}

func nothing(rule Rule, notices ...NoticeKind) verdict {
	return verdict{Decision: Decision{Rule: rule, Notices: notices}}
}

func (v verdict) with(notice NoticeKind) verdict {
	v.Notices = append(v.Notices, notice)
	return v
}
