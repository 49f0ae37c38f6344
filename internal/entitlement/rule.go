package entitlement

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

// Lack is why a purchase gives nothing, or will once its time is up.
type Lack int

// The lacks.
const (
	// LackOfTime is the ordinary end: it ran out, was canceled or is paused.
	LackOfTime Lack = iota
	LackOfFirstPayment
	// LackOfPayment is a later payment that failed or is overdue.
	LackOfPayment
	LackWhilePending
	LackByRefund
	LackByDispute
	LackByPolicy
	LackUnknown
)

var rules = map[Rule]struct {
	lack   Lack
	reason string
}{
	RuleTrial:           {LackOfTime, "On trial: access runs to the trial's end, plus the renewal leeway."},
	RuleTrialUnfinished: {LackOfFirstPayment, "On trial, but the card setup is unfinished, and the policy gives nothing until it is done."},
	RuleTrialUnpaid:     {LackOfPayment, "The first payment after the trial failed: access runs to the trial's end, plus the renewal leeway."},
	RuleFirstFailed:     {LackOfFirstPayment, "The first payment failed and nothing has been paid since."},
	RuleWaived:          {LackOfTime, "This period was waived: access runs to its end, plus the renewal leeway."},
	RuleWaivedRevoked:   {LackByPolicy, "This period was waived, and the policy gives paid time only."},
	RulePaid:            {LackOfTime, "This period is paid: access runs to its end, plus the renewal leeway."},
	RuleArrears:         {LackOfTime, "Billed in arrears: access runs to the period's end, plus the renewal leeway."},
	RuleNothingBilled:   {LackOfTime, "Stripe calls it active and nothing is owed: access runs to the period's end, plus the renewal leeway."},
	RuleDebitPending:    {LackWhilePending, "A bank debit is processing: access is given while it clears."},
	RuleInvoiceOpen:     {LackOfTime, "The invoice is open: access runs to its due date, plus the grace period."},
	RuleRenewing:        {LackOfTime, "An invoice is not paid yet: access runs to the end of paid time, plus the renewal leeway."},
	RulePastDue:         {LackOfPayment, "A payment is overdue: access runs to the end of paid time, plus the grace period."},
	RuleIncomplete:      {LackOfFirstPayment, "The first payment has not been made."},
	RuleExpired:         {LackOfFirstPayment, "The first payment was never made, and the subscription expired."},
	RuleUnpaid:          {LackOfPayment, "Stripe has stopped trying to collect: access runs to the end of paid time."},
	RulePaused:          {LackOfTime, "The subscription is paused."},
	RuleCanceled:        {LackOfTime, "The subscription is canceled."},
	RulePaidTimeKept:    {LackOfTime, "The subscription is canceled: access runs to the end of paid time."},
	RuleUnknownStatus:   {LackUnknown, "Stripe gives a status that paidup does not know."},
	RuleOrderPaid:       {LackOfTime, "The order is paid."},
	RuleOrderPending:    {LackWhilePending, "The order's payment has not cleared yet."},
	RuleOrderFailed:     {LackOfFirstPayment, "The order's payment failed."},
	RuleOrderInvoiced:   {LackWhilePending, "The invoice is open, and gives nothing until it is paid."},
	RuleOrderWithdrawn:  {LackOfFirstPayment, "The invoice was voided or written off."},
	RuleOrderUnmatched:  {LackOfTime, "The payment stands, but no item of it matches a plan, and its paidup_plan metadata names none."},
	RuleOrderReported:   {LackByPolicy, "The payment stands and matches a plan, but it was not made through Checkout, and other_payments is report."},
	RuleOrderIgnored:    {LackByPolicy, "The payment was not made through Checkout, and other_payments is ignore."},
	RuleRefunded:        {LackByRefund, "The payment was refunded in full."},
	RulePartlyRefunded:  {LackByRefund, "The payment was refunded in part, and the policy ends access for that."},
	RuleDisputeOpen:     {LackByDispute, "The payment is disputed, and the policy ends access while a dispute is open."},
	RuleDisputeLost:     {LackByDispute, "A dispute of the payment was lost."},
	RuleGranted:         {LackOfTime, "Granted by hand."},
	RuleGrantRevoked:    {LackOfTime, "Granted by hand, then revoked."},
}
