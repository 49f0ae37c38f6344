package stripefake

type sessionJSON struct {
	commonJSON
	AmountSubtotal  *int64       `json:"amount_subtotal"`
	AmountTotal     *int64       `json:"amount_total"`
	Reference       *string      `json:"client_reference_id"`
	Currency        *string      `json:"currency"`
	Customer        expandable   `json:"customer"`
	CustomerDetails *contactJSON `json:"customer_details"`
	ExpiresAt       int64        `json:"expires_at"`
	Invoice         expandable   `json:"invoice"`
	InvoiceCreation *enabledJSON `json:"invoice_creation"`
	LineItems       *listJSON    `json:"line_items,omitempty"`
	Mode            string       `json:"mode"`
	PaymentIntent   expandable   `json:"payment_intent"`
	PaymentStatus   string       `json:"payment_status"`
	Status          string       `json:"status"`
	Subscription    expandable   `json:"subscription"`
	SuccessURL      *string      `json:"success_url"`
	CancelURL       *string      `json:"cancel_url"`
	URL             *string      `json:"url"`
}

type enabledJSON struct {
	Enabled bool `json:"enabled"`
}

type contactJSON struct {
	Email *string `json:"email"`
}

// shown returns the subscription and invoice that the API shows for the session.
func (cs *session) shown() (*subscription, *invoice) {
	if cs.status != sessionComplete {
		return nil, nil
	}
	return cs.subscription, cs.invoice
}

func (cs *session) wire(s *Stripe, x expansion) any {
	sub, inv := cs.shown()
	j := sessionJSON{
		commonJSON:    s.common(cs, kindSession, cs.metadata),
		Reference:     orNull(cs.reference),
		Customer:      link(s, cs.customer, x["customer"]),
		ExpiresAt:     cs.created + sessionLife,
		Invoice:       link(s, inv, x["invoice"]),
		SuccessURL:    orNull(cs.successURL),
		CancelURL:     orNull(cs.cancelURL),
		Mode:          cs.mode,
		PaymentIntent: link(s, cs.intent, x["payment_intent"]),
		PaymentStatus: cs.paymentStatus,
		Status:        cs.status,
		Subscription:  link(s, sub, x["subscription"]),
	}
	if cs.mode != modeSetup {
		subtotal, total := cs.totals()
		j.AmountSubtotal, j.AmountTotal, j.Currency = &subtotal, &total, new(cs.currency())
	}
	if cs.mode == modePayment {
		j.InvoiceCreation = &enabledJSON{cs.makesInvoice}
	}
	if cs.status == sessionOpen {
		j.URL = new(s.pageURL("checkout", CheckoutPath+cs.id))
	} else {
		j.CustomerDetails = &contactJSON{orNull(cs.email)}
	}
	if expand := x["line_items"]; expand != nil {
		q := embedded("/v1/checkout/sessions/"+cs.id+"/line_items", expand)
		j.LineItems = new(cut(q, cs.items, func(it sessionItem) any { return it.wire(s, cs, q.expand) }))
	}
	return j
}

type sessionItemJSON struct {
	ID             string     `json:"id"`
	Object         kind       `json:"object"`
	AmountDiscount int64      `json:"amount_discount"`
	AmountSubtotal int64      `json:"amount_subtotal"`
	AmountTotal    int64      `json:"amount_total"`
	Currency       string     `json:"currency"`
	Description    string     `json:"description"`
	Price          expandable `json:"price"`
	Quantity       int64      `json:"quantity"`
}

func (it sessionItem) wire(s *Stripe, cs *session, x expansion) any {
	subtotal, total := cs.amounts(it)
	return s.reshape(kindSessionItem, sessionItemJSON{
		ID: it.id, Object: kindSessionItem, AmountDiscount: subtotal - total, AmountSubtotal: subtotal, AmountTotal: total,
		Currency: it.price.currency, Description: it.price.product.name, Price: s.render(it.price, x["price"]), Quantity: it.quantity,
	}, func(fields) {})
}

type intentJSON struct {
	commonJSON
	Amount         int64      `json:"amount"`
	Capturable     int64      `json:"amount_capturable"`
	CaptureMethod  string     `json:"capture_method"`
	ReceiptEmail   *string    `json:"receipt_email"`
	AmountReceived int64      `json:"amount_received"`
	Currency       string     `json:"currency"`
	Customer       expandable `json:"customer"`
	Invoice        expandable `json:"invoice"`
	LastError      *apiError  `json:"last_payment_error"`
	LatestCharge   expandable `json:"latest_charge"`
	MethodTypes    []string   `json:"payment_method_types"`
	Status         string     `json:"status"`
}

func (pi *intent) wire(s *Stripe, x expansion) any {
	j := intentJSON{
		commonJSON:    s.common(pi, kindIntent, pi.metadata),
		CaptureMethod: "automatic",
		ReceiptEmail:  orNull(pi.email),
		Amount:        pi.amount,
		Currency:      pi.currency(),
		Customer:      link(s, pi.customer, x["customer"]),
		Invoice:       link(s, pi.invoice, x["invoice"]),
		LatestCharge:  link(s, pi.latestCharge, x["latest_charge"]),
		MethodTypes:   []string{"card", "us_bank_account"},
		Status:        pi.status,
	}
	if pi.manual {
		j.CaptureMethod = "manual"
	}
	if pi.status == intentNeedsCapture {
		j.Capturable = pi.amount
	}
	if pi.status == intentSucceeded {
		j.AmountReceived = pi.amount
	}
	if pi.status == intentNeedsMethod && pi.latestCharge != nil {
		j.LastError = pi.latestCharge.failure()
	}
	return j
}

func (ch *charge) failure() *apiError {
	if ch.debit {
		return &apiError{Type: "card_error", Code: "insufficient_funds", Message: "The account has insufficient funds."}
	}
	return &apiError{Type: "card_error", Code: "card_declined", Message: "Your card was declined."}
}

type chargeJSON struct {
	commonJSON
	Amount         int64       `json:"amount"`
	AmountCaptured int64       `json:"amount_captured"`
	AmountRefunded int64       `json:"amount_refunded"`
	Billing        contactJSON `json:"billing_details"`
	ReceiptURL     *string     `json:"receipt_url"`
	Captured       bool        `json:"captured"`
	Currency       string      `json:"currency"`
	Customer       expandable  `json:"customer"`
	Disputed       bool        `json:"disputed"`
	FailureCode    *string     `json:"failure_code"`
	FailureMessage *string     `json:"failure_message"`
	Invoice        expandable  `json:"invoice"`
	Paid           bool        `json:"paid"`
	PaymentIntent  expandable  `json:"payment_intent"`
	Method         struct {
		Type string `json:"type"`
	} `json:"payment_method_details"`
	Refunded bool      `json:"refunded"`
	Refunds  *listJSON `json:"refunds,omitempty"`
	Status   string    `json:"status"`
}

func (ch *charge) wire(s *Stripe, x expansion) any {
	pi := ch.intent
	j := chargeJSON{
		commonJSON:     s.common(ch, kindCharge, ch.metadata),
		Amount:         ch.amount,
		Billing:        contactJSON{orNull(pi.email)},
		AmountRefunded: ch.refunded,
		Currency:       pi.currency(),
		Customer:       link(s, pi.customer, x["customer"]),
		Disputed:       len(ch.disputes.chunks) > 0,
		Invoice:        link(s, pi.invoice, x["invoice"]),
		PaymentIntent:  link(s, pi, x["payment_intent"]),
		Refunded:       ch.refunded >= ch.amount,
		Status:         ch.status,
	}
	j.Method.Type = "card"
	if ch.debit {
		j.Method.Type = "us_bank_account"
	}
	switch ch.status {
	case chargeSucceeded:
		j.Paid, j.ReceiptURL = true, new(s.pageURL("pay", ReceiptPath+ch.id))
		if !ch.held {
			j.AmountCaptured, j.Captured = ch.amount, true
		}
	case chargeFailed:
		failure := ch.failure()
		j.FailureCode, j.FailureMessage = &failure.Code, &failure.Message
	}
	if expand := x["refunds"]; expand != nil {
		j.Refunds = new(merge(s, embedded("/v1/charges/"+ch.id+"/refunds", expand), nil, &ch.refunds))
	}
	return j
}

type refundJSON struct {
	ID            string     `json:"id"`
	Object        kind       `json:"object"`
	Amount        int64      `json:"amount"`
	Charge        expandable `json:"charge"`
	Created       int64      `json:"created"`
	Currency      string     `json:"currency"`
	Metadata      metadata   `json:"metadata"`
	PaymentIntent expandable `json:"payment_intent"`
	Status        string     `json:"status"`
}

func (r *refund) wire(s *Stripe, x expansion) any {
	return refundJSON{
		ID: r.id, Object: kindRefund, Amount: r.amount, Charge: link(s, r.charge, x["charge"]), Created: r.created,
		Currency: r.charge.intent.currency(), Metadata: noMetadata, PaymentIntent: link(s, r.charge.intent, x["payment_intent"]), Status: r.status,
	}
}

type disputeJSON struct {
	commonJSON
	Amount        int64      `json:"amount"`
	Charge        expandable `json:"charge"`
	Currency      string     `json:"currency"`
	PaymentIntent expandable `json:"payment_intent"`
	Reason        string     `json:"reason"`
	Status        string     `json:"status"`
}

func (d *dispute) wire(s *Stripe, x expansion) any {
	return disputeJSON{
		commonJSON: s.common(d, kindDispute, nil), Amount: d.charge.amount,
		Charge: link(s, d.charge, x["charge"]), Currency: d.charge.intent.currency(),
		PaymentIntent: link(s, d.charge.intent, x["payment_intent"]), Reason: "fraudulent", Status: d.status,
	}
}
