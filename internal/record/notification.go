package record

import (
	"strings"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// Topic is the type of a notification.
type Topic = entitlement.Topic

// The topics that are always sent. The rest are entitlement.OptionalTopics.
const (
	EntitlementsChanged   Topic = "entitlements.changed"
	PaymentFailed         Topic = "payment.failed"
	PaymentActionRequired Topic = "payment.action_required"
	PaymentRefunded       Topic = "payment.refunded"
	DisputeOpened         Topic = "dispute.opened"
	DisputeClosed         Topic = "dispute.closed"
)

// Channel is where a notification goes.
type Channel string

// The channels.
const (
	ToApp      Channel = "app"
	ToCustomer Channel = "email"
)

// NotificationData is the "data" of a notification, as the app receives it.
type NotificationData struct {
	Account entitlement.AccountID `json:"account"`
	// Version and Cause are set for entitlements.changed.
	Version int64     `json:"version,omitempty"`
	Cause   CauseKind `json:"cause,omitempty"`

	Purchase string `json:"purchase,omitempty"`
	// Payment is the invoice, or the Checkout Session for an order.
	Payment string `json:"payment,omitempty"`
	// Amount is in the currency's smallest unit: the refund's, or else the payment's.
	Amount   int64  `json:"amount,omitempty"`
	Currency string `json:"currency,omitempty"`
	Attempt  int64  `json:"attempt,omitempty"`
	Refund   string `json:"refund,omitempty"`
	Dispute  string `json:"dispute,omitempty"`
	// EndsAt is when the trial, or the subscription, ends.
	EndsAt Time `json:"ends_at,omitempty"`
	// Status is the dispute's in Stripe.
	Status string `json:"status,omitempty"`
	// Feature is set for credits.exhausted.
	Feature string `json:"feature,omitempty"`
}

// Notification waits in the outbox until it is delivered, and is then deleted.
type Notification struct {
	Meta     `json:"-"`
	ID       string           `json:"id"`
	Channel  Channel          `json:"channel"`
	Topic    Topic            `json:"topic"`
	Data     NotificationData `json:"data"`
	Created  Time             `json:"created"`
	Due      Time             `json:"due"`
	Attempts int              `json:"attempts,omitempty"`
	// Reason says why the last attempt failed.
	Reason string `json:"reason,omitempty"`
}

// NewNotification makes a notification whose id follows from change, which must
// name what changed and nothing about how we learnt of it.
func NewNotification(channel Channel, topic Topic, change string, data NotificationData, now Time) *Notification {
	id := "msg_" + Digest(string(topic)+"\n"+change)
	return &Notification{
		Meta: Meta{Key: within(data.Account, OutboxOf(data.Account).Sort+id+"#"+string(channel))},
		ID:   id, Channel: channel, Topic: topic, Data: data, Created: now, Due: now,
	}
}

// ChannelOf reads a notification's channel from its key.
func ChannelOf(key Key) Channel { return Channel(key.Sort[strings.LastIndex(key.Sort, "#")+1:]) }

// OutboxOf is the prefix of an account's undelivered notifications.
func OutboxOf(account entitlement.AccountID) Key { return within(account, "outbox#") }

// Place lists notifications by when they are next to be tried.
func (n *Notification) Place() Place { return Place{List: Outbox, Order: Sortable(n.Due)} }

// EmailTemplate is the user's own wording for emails. Empty text means the built-in one.
type EmailTemplate struct {
	Meta `json:"-"`
	Text string `json:"text"`
}

// NewEmailTemplate returns the unread template.
func NewEmailTemplate() *EmailTemplate {
	return &EmailTemplate{Meta: Meta{Key: Key{"email", "template"}}}
}

// Lease keeps overlapping runs from doing one job twice. It ends by the clock, never by expiry from the table.
type Lease struct {
	Meta  `json:"-"`
	Until Time `json:"until"`
}

// NewOutboxLease returns the unread lease on delivering notifications.
func NewOutboxLease() *Lease { return &Lease{Meta: Meta{Key: Key{"outbox", "lease"}}} }
