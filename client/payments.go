package client

import (
	"context"
	"errors"
	"net/url"
	"time"
)

// PaymentState says where a payment stands.
type PaymentState string

// The states of a payment.
const (
	PaymentStateOpen           PaymentState = "open"
	PaymentStateProcessing     PaymentState = "processing"
	PaymentStateNeedsAction    PaymentState = "needs_action"
	PaymentStateFailed         PaymentState = "failed"
	PaymentStatePaid           PaymentState = "paid"
	PaymentStatePartlyRefunded PaymentState = "partly_refunded"
	PaymentStateRefunded       PaymentState = "refunded"
	PaymentStateDisputed       PaymentState = "disputed"
	PaymentStateVoid           PaymentState = "void"
	PaymentStateWrittenOff     PaymentState = "written_off"
)

// Payment is an invoice, or an order that has none. Amounts are in the currency's smallest unit.
type Payment struct {
	ID       string       `json:"id"`
	Purchase string       `json:"purchase"`
	Created  time.Time    `json:"created"`
	Amount   int64        `json:"amount"`
	Currency string       `json:"currency"`
	State    PaymentState `json:"state"`
	// Refunded has gone back, or is on its way.
	Refunded int64 `json:"refunded"`
	// CreditNotes is the total of those issued after it was paid, refunded or not.
	CreditNotes int64 `json:"credit_notes"`
	// Payable says whether to offer "pay now": its page takes the payment, and paying would give something.
	Payable bool `json:"payable"`
}

// PaymentPage is up to 100 payments, newest first.
type PaymentPage struct {
	Payments []Payment `json:"payments"`
	// Next is the cursor of the next page, and is empty on the last.
	Next string `json:"next"`
}

// Payments returns a page of an account's payments. An empty cursor is the first.
func (c *Client) Payments(ctx context.Context, account, cursor string) (*PaymentPage, error) {
	return read[PaymentPage](ctx, c, "/v1/payments", url.Values{"account": {account}, "cursor": {cursor}})
}

// PaymentURL returns Stripe's page on which to make a payment, or its receipt. The link expires, so ask when the customer
// clicks. The id may come from the browser: another account's payment is an [Error] with the code "not_found".
func (c *Client) PaymentURL(ctx context.Context, account, payment string) (string, error) {
	if payment == "" {
		return "", errors.New("paidup: the payment id is empty")
	}
	reply, err := call[struct{ URL string }](ctx, c, request{path: "/v1/payments/" + url.PathEscape(payment) + "/url", query: url.Values{"account": {account}}})
	if err != nil {
		return "", err
	}
	return reply.URL, nil
}
