package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
)

// maxNotification is many times the largest notification, which holds only ids and numbers.
const maxNotification = 64 << 10

// NotificationType says what has happened.
type NotificationType string

// The types of notification.
const (
	EntitlementsChanged   NotificationType = "entitlements.changed"
	PaymentFailed         NotificationType = "payment.failed"
	PaymentActionRequired NotificationType = "payment.action_required"
	PaymentRefunded       NotificationType = "payment.refunded"
	DisputeOpened         NotificationType = "dispute.opened"
	DisputeClosed         NotificationType = "dispute.closed"
)

// The types that are sent only if the catalogue's notify lists them.
const (
	PaymentSucceeded      NotificationType = "payment.succeeded"
	TrialEnding           NotificationType = "trial.ending"
	SubscriptionCanceling NotificationType = "subscription.canceling"
	CreditsExhausted      NotificationType = "credits.exhausted"
)

// Notification is a message from paidup. Each comes at least once, in no particular order.
type Notification struct {
	// ID is the same in every delivery of one notification.
	ID        string           `json:"id"`
	Type      NotificationType `json:"type"`
	Timestamp time.Time        `json:"timestamp"`
	Data      NotificationData `json:"data"`
}

// NotificationData holds the fields of every type. Account is always set.
type NotificationData struct {
	Account string `json:"account"`

	// Version and Cause are set for EntitlementsChanged. When Cause is "clock", Version has not moved.
	Version int64  `json:"version"`
	Cause   string `json:"cause"`

	// Purchase, Payment, Amount and Currency are set for the types about a payment or a dispute.
	Purchase string `json:"purchase"`
	// Payment is the invoice, or the Checkout Session for an order.
	Payment string `json:"payment"`
	// Amount is in the currency's smallest unit: the refund's for PaymentRefunded, and otherwise the payment's.
	Amount   int64  `json:"amount"`
	Currency string `json:"currency"`
	// Attempt is set for PaymentFailed and PaymentActionRequired, and counts from 1.
	Attempt int64 `json:"attempt"`
	// Refund is set for PaymentRefunded.
	Refund string `json:"refund"`
	// Dispute and its Status in Stripe are set for DisputeOpened and DisputeClosed.
	Dispute string `json:"dispute"`
	Status  string `json:"status"`

	// EndsAt and Purchase are set for TrialEnding and SubscriptionCanceling.
	EndsAt time.Time `json:"ends_at"`
	// Feature is set for CreditsExhausted.
	Feature string `json:"feature"`
}

// Verifier checks that notifications come from paidup. It is safe for concurrent use.
type Verifier struct {
	webhook *standardwebhooks.Webhook
}

// NewVerifier takes the notification secret (whsec_…). One is enough during a rotation, when paidup signs with both.
func NewVerifier(secret string) (*Verifier, error) {
	webhook, err := standardwebhooks.NewWebhook(strings.TrimSpace(secret))
	if err != nil {
		return nil, errors.New("paidup: the notification secret must be whsec_ followed by base64")
	}
	return &Verifier{webhook}, nil
}

// Verify reads a request's body, and returns the notification if it was signed
// with the secret within five minutes of now. Answer an error with 400, and a
// notification with 2xx once it is dealt with: paidup retries until it gets one.
func (v *Verifier) Verify(r *http.Request) (*Notification, error) {
	body, err := io.ReadAll(http.MaxBytesReader(nil, r.Body, maxNotification))
	if err != nil {
		return nil, fmt.Errorf("paidup: read the notification: %w", err)
	}
	if err := v.webhook.Verify(body, r.Header); err != nil {
		return nil, fmt.Errorf("paidup: %w", err)
	}
	var n Notification
	if err := json.Unmarshal(body, &n); err != nil {
		return nil, fmt.Errorf("paidup: decode the notification: %w", err)
	}
	return &n, nil
}
