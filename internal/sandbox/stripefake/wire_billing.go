package stripefake

import (
	"slices"
	"strings"
)

type subscriptionJSON struct {
	commonJSON
	Anchor            int64            `json:"billing_cycle_anchor"`
	CancelAt          *int64           `json:"cancel_at"`
	CancelAtPeriodEnd bool             `json:"cancel_at_period_end"`
	CanceledAt        *int64           `json:"canceled_at"`
	Cancellation      cancellationJSON `json:"cancellation_details"`
	CollectionMethod  string           `json:"collection_method"`
	Currency          string           `json:"currency"`
	PeriodEnd         int64            `json:"current_period_end"`
	PeriodStart       int64            `json:"current_period_start"`
	Customer          expandable       `json:"customer"`
	DaysUntilDue      *int             `json:"days_until_due"`
	Method            expandable       `json:"default_payment_method"`
	Source            expandable       `json:"default_source"`
	Setup             expandable       `json:"pending_setup_intent"`
	EndedAt           *int64           `json:"ended_at"`
	Items             listJSON         `json:"items"`
	LatestInvoice     expandable       `json:"latest_invoice"`
	PauseCollection   *pauseJSON       `json:"pause_collection"`
	PendingUpdate     *pendingJSON     `json:"pending_update"`
	StartDate         int64            `json:"start_date"`
	Status            string           `json:"status"`
	TestClock         expandable       `json:"test_clock"`
	TrialEnd          *int64           `json:"trial_end"`
	TrialStart        *int64           `json:"trial_start"`
}

type pauseJSON struct {
	Behavior  string `json:"behavior"`
	ResumesAt *int64 `json:"resumes_at"`
}

type cancellationJSON struct {
	Comment  *string       `json:"comment"`
	Feedback *string       `json:"feedback"`
	Reason   *CancelReason `json:"reason"`
}

type pendingJSON struct {
	Anchor    *int64 `json:"billing_cycle_anchor"`
	TrialEnd  *int64 `json:"trial_end"`
	ExpiresAt int64  `json:"expires_at"`
	Items     []any  `json:"subscription_items"`
}

func collectionMethod(emailed bool) string {
	if emailed {
		return "send_invoice"
	}
	return "charge_automatically"
}

func (sub *subscription) wire(s *Stripe, x expansion) any {
	current, items := sub.period(), embedded("/v1/subscription_items?subscription="+sub.id, x["items"])
	j := subscriptionJSON{
		commonJSON:        s.common(sub, kindSubscription, sub.metadata),
		Anchor:            sub.anchor,
		CancelAt:          orNull(sub.cancelAt),
		CancelAtPeriodEnd: sub.cancelAtPeriodEnd,
		CanceledAt:        orNull(sub.canceledAt),
		CollectionMethod:  collectionMethod(sub.daysUntilDue > 0),
		Currency:          sub.items[0].price.currency,
		PeriodEnd:         current.end,
		PeriodStart:       current.start,
		Customer:          link(s, sub.customer, x["customer"]),
		DaysUntilDue:      orNull(sub.daysUntilDue),
		Method:            link(s, sub.method, x["default_payment_method"]),
		Setup:             link(s, sub.setup, x["pending_setup_intent"]),
		EndedAt:           orNull(sub.endedAt),
		Items:             cut(items, sub.items, func(it item) any { return it.wire(s, sub, items.expand) }),
		LatestInvoice:     link(s, sub.latestInvoice, x["latest_invoice"]),
		PauseCollection:   orNull(pauseJSON{Behavior: sub.pauseBehavior}),
		StartDate:         sub.started,
		Status:            sub.status,
		TestClock:         link(s, sub.testClock, x["test_clock"]),
		TrialEnd:          orNull(sub.trialEnd),
		TrialStart:        orNull(sub.trialStart),
	}
	j.Cancellation.Comment, j.Cancellation.Feedback = orNull(sub.comment), orNull(sub.feedback)
	if sub.cancelReason != NoReason {
		j.Cancellation.Reason = orNull(sub.cancelReason)
	}
	if pending := sub.pending; pending != nil {
		j.PendingUpdate = &pendingJSON{ExpiresAt: sub.pendingExpiry()}
		if pending.anchor != sub.anchor {
			j.PendingUpdate.Anchor = new(pending.anchor)
		}
		if pending.trialEnd != sub.trialEnd {
			j.PendingUpdate.TrialEnd = new(pending.trialEnd)
		}
		for _, it := range pending.items {
			j.PendingUpdate.Items = append(j.PendingUpdate.Items, it.wire(s, sub, nil))
		}
	}
	return j
}

type itemJSON struct {
	ID           string     `json:"id"`
	Object       kind       `json:"object"`
	Created      int64      `json:"created"`
	Metadata     metadata   `json:"metadata"`
	Price        expandable `json:"price"`
	Quantity     *int64     `json:"quantity,omitempty"`
	Subscription string     `json:"subscription"`
}

func (it *item) wire(s *Stripe, sub *subscription, x expansion) any {
	j := itemJSON{it.id, kindItem, it.created, it.metadata.wire(), s.render(it.price, x["price"]), nil, sub.id}
	if !it.price.metered {
		j.Quantity = new(it.quantity)
	}
	return s.reshape(kindItem, j, func(f fields) { it.translate(s, f, x) })
}

type invoiceJSON struct {
	commonJSON
	AmountDue         int64           `json:"amount_due"`
	AmountPaid        int64           `json:"amount_paid"`
	AmountRemaining   int64           `json:"amount_remaining"`
	AttemptCount      int             `json:"attempt_count"`
	Attempted         bool            `json:"attempted"`
	AutoAdvance       bool            `json:"auto_advance"`
	BillingReason     string          `json:"billing_reason"`
	Charge            expandable      `json:"charge"`
	CollectionMethod  string          `json:"collection_method"`
	Currency          string          `json:"currency"`
	Customer          expandable      `json:"customer"`
	CustomerEmail     *string         `json:"customer_email"`
	DueDate           *int64          `json:"due_date"`
	StartingBalance   int64           `json:"starting_balance"`
	EndingBalance     *int64          `json:"ending_balance"`
	CreditedBefore    int64           `json:"pre_payment_credit_notes_amount"`
	CreditedAfter     int64           `json:"post_payment_credit_notes_amount"`
	FinalizationError *apiError       `json:"last_finalization_error"`
	HostedURL         *string         `json:"hosted_invoice_url"`
	Lines             listJSON        `json:"lines"`
	Number            *string         `json:"number"`
	Paid              bool            `json:"paid"`
	PaidOutOfBand     bool            `json:"paid_out_of_band"`
	PaymentIntent     expandable      `json:"payment_intent"`
	PeriodEnd         int64           `json:"period_end"`
	PeriodStart       int64           `json:"period_start"`
	Status            string          `json:"status"`
	Transitions       transitionsJSON `json:"status_transitions"`
	Subscription      expandable      `json:"subscription"`
	Details           struct {
		Metadata metadata `json:"metadata"`
	} `json:"subscription_details"`
	Subtotal  int64          `json:"subtotal"`
	TestClock expandable     `json:"test_clock"`
	Total     int64          `json:"total"`
	Discounts []discountJSON `json:"total_discount_amounts"`
}

type discountJSON struct {
	Amount   int64  `json:"amount"`
	Discount string `json:"discount"`
}

// discounts lists an amount that the invoice's coupon takes off, if it has one.
func (inv *invoice) discounts(amount int64) []discountJSON {
	if inv.percentOff == 0 {
		return []discountJSON{}
	}
	return []discountJSON{{amount, "di_" + strings.TrimPrefix(inv.id, "in_")}}
}

type transitionsJSON struct {
	FinalizedAt  *int64 `json:"finalized_at"`
	WrittenOffAt *int64 `json:"marked_uncollectible_at"`
	PaidAt       *int64 `json:"paid_at"`
	VoidedAt     *int64 `json:"voided_at"`
}

func (inv *invoice) wire(s *Stripe, x expansion) any {
	sub, lines := inv.subscription, embedded("/v1/invoices/"+inv.id+"/lines", x["lines"])
	j := invoiceJSON{
		commonJSON:       s.common(inv, kindInvoice, inv.metadata),
		AmountPaid:       inv.amountPaid(),
		AmountRemaining:  inv.remaining(),
		StartingBalance:  inv.balanceBefore(),
		CreditedBefore:   inv.creditedBefore,
		CreditedAfter:    inv.creditedAfter,
		AmountDue:        inv.amountDue(),
		AttemptCount:     inv.attempts,
		Attempted:        inv.attempts > 0 || inv.status == invoicePaid,
		AutoAdvance:      inv.autoAdvance,
		BillingReason:    inv.reason,
		Charge:           link(s, inv.latestCharge(), x["charge"]),
		CollectionMethod: collectionMethod(inv.dueDate != 0),
		Currency:         inv.currency(),
		Customer:         link(s, inv.customer, x["customer"]),
		CustomerEmail:    orNull(inv.email),
		DueDate:          orNull(inv.dueDate),
		Lines:            cut(lines, inv.lines, func(l *line) any { return l.wire(s, lines.expand) }),
		Paid:             inv.status == invoicePaid,
		PaidOutOfBand:    inv.outOfBand,
		PaymentIntent:    link(s, inv.intent, x["payment_intent"]),
		PeriodEnd:        inv.period.end,
		PeriodStart:      inv.period.start,
		Status:           inv.status,
		Transitions:      transitionsJSON{orNull(inv.finalizedAt), orNull(inv.writtenOffAt), orNull(inv.paidAt), orNull(inv.voidedAt)},
		Subscription:     link(s, sub, x["subscription"]),
		Subtotal:         inv.subtotal,
		TestClock:        link(s, inv.testClock, x["test_clock"]),
		Total:            inv.total(),
		Discounts:        inv.discounts(inv.discount()),
	}
	if sub != nil {
		j.Details.Metadata = inv.subscriptionMetadata.wire()
	}
	if inv.stuck {
		j.FinalizationError = badRequest("customer_tax_location_invalid", "", "The customer's location is not enough to work out tax.")
	}
	if inv.status != invoiceDraft {
		j.EndingBalance = new(inv.balanceAfter())
		j.HostedURL = new(s.pageURL("invoice", InvoicePath+inv.id))
		j.Number = new("INV-" + strings.TrimPrefix(inv.id, "in_"))
	}
	return j
}

type lineJSON struct {
	ID           string         `json:"id"`
	Object       kind           `json:"object"`
	Amount       int64          `json:"amount"`
	Currency     string         `json:"currency"`
	Discountable bool           `json:"discountable"`
	Discounts    []discountJSON `json:"discount_amounts"`
	Invoice      string         `json:"invoice"`
	Livemode     bool           `json:"livemode"`
	Metadata     metadata       `json:"metadata"`
	Period       struct {
		End   int64 `json:"end"`
		Start int64 `json:"start"`
	} `json:"period"`
	Price     expandable `json:"price"`
	Proration bool       `json:"proration"`
	Details   struct {
		Credited *creditedJSON `json:"credited_items"`
	} `json:"proration_details"`
	Quantity     int64      `json:"quantity"`
	Subscription expandable `json:"subscription"`
	Item         expandable `json:"subscription_item,omitempty"`
	Type         string     `json:"type"`
}

type creditedJSON struct {
	Invoice string   `json:"invoice"`
	Lines   []string `json:"invoice_line_items"`
}

func (l *line) lineType() string {
	if l.proration || l.invoiceItem {
		return "invoiceitem"
	}
	return "subscription"
}

func (l *line) wire(s *Stripe, x expansion) any {
	sub := l.invoice.subscription
	j := lineJSON{
		ID: l.id, Object: kindLine, Amount: l.amount, Currency: l.price.currency, Invoice: l.invoice.id,
		Livemode: s.config.Live, Metadata: noMetadata, Price: s.render(l.price, x["price"]), Proration: l.proration,
		Quantity: l.quantity, Subscription: link(s, sub, x["subscription"]), Type: l.lineType(),
		Discountable: !l.proration, Discounts: l.invoice.discounts(l.discount()),
	}
	j.Period.Start, j.Period.End = l.period.start, l.period.end
	if l.credited != nil {
		j.Details.Credited = &creditedJSON{l.credited[0].invoice.id, l.credited.ids()}
	}
	if l.item != "" {
		j.Item = l.item
	}
	if expand := x["subscription_item"]; expand != nil && sub != nil {
		if i := slices.IndexFunc(sub.items, func(it item) bool { return it.id == l.item }); i >= 0 {
			j.Item = sub.items[i].wire(s, sub, expand)
		}
	}
	return s.reshape(kindLine, j, func(f fields) { l.translate(s, f, x) })
}
