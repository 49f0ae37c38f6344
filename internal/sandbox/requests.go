package sandbox

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// Stripe's limits.
const (
	maxQuantity  = 999_999
	maxAmount    = 99_999_999
	maxTrialDays = 730
)

// Method is how a customer pays.
type Method string

// The ways to pay.
const (
	Card    Method = "card"
	Decline Method = "decline"
	Debit   Method = "debit"
)

var outcomes = map[Method]stripefake.Outcome{Card: stripefake.Succeeds, Decline: stripefake.Declines, Debit: stripefake.Processing}

func (m Method) outcome() (stripefake.Outcome, error) {
	return outcomes[m], oneOf("pay", m, Card, Decline, Debit)
}

// Proration is how a change is billed, in Stripe's words.
type Proration string

// The proration behaviours.
const (
	AlwaysInvoice    Proration = "always_invoice"
	CreateProrations Proration = "create_prorations"
	NoProration      Proration = "none"
)

func (p Proration) behavior() (stripefake.Proration, error) {
	return stripefake.Prorations[string(p)], oneOf("proration_behavior", p, AlwaysInvoice, CreateProrations, NoProration)
}

// WebhookMode is what becomes of the stand-in's events.
type WebhookMode string

// The modes.
const (
	Normal    WebhookMode = "normal"
	Drop      WebhookMode = "drop"
	Duplicate WebhookMode = "duplicate"
	Shuffle   WebhookMode = "shuffle"
)

var webhookModes = []WebhookMode{Normal, Drop, Duplicate, Shuffle}

// DisputeOutcome is where a dispute stands.
type DisputeOutcome string

// The outcomes of a dispute.
const (
	Open DisputeOutcome = "open"
	Won  DisputeOutcome = "won"
	Lost DisputeOutcome = "lost"
)

// The bodies of the verbs. docs/sandbox.md describes them.
type (
	// Buy checks out a plan. With an Email and no Account, the purchase is nobody's.
	Buy struct {
		Account  entitlement.AccountID `json:"account,omitempty"`
		Email    string                `json:"email,omitempty"`
		Plan     string                `json:"plan"`
		Interval Interval              `json:"interval,omitempty"`
		Quantity *int64                `json:"quantity,omitempty"`
		Trial    string                `json:"trial,omitempty"`
		Pay      Method                `json:"pay,omitempty"`
	}
	// Change changes a subscription's first item, or starts a new period.
	Change struct {
		Purchase  string    `json:"purchase"`
		Plan      string    `json:"plan,omitempty"`
		Interval  Interval  `json:"interval,omitempty"`
		Quantity  *int64    `json:"quantity,omitempty"`
		Pay       Method    `json:"pay,omitempty"`
		Proration Proration `json:"proration_behavior,omitempty"`
		NewAnchor bool      `json:"new_anchor,omitempty"`
	}
	// Cancel ends a subscription.
	Cancel struct {
		Purchase    string `json:"purchase"`
		AtPeriodEnd bool   `json:"at_period_end,omitempty"`
	}
	// Pay says how a purchase's payments go from now.
	Pay struct {
		Purchase string `json:"purchase"`
		Pay      Method `json:"pay,omitempty"`
	}
	// Refund gives back the rest of a purchase's latest payment, or an Amount of it in cents.
	Refund struct {
		Purchase string `json:"purchase"`
		Amount   *int64 `json:"amount,omitempty"`
	}
	// Dispute opens or closes a dispute.
	Dispute struct {
		Purchase string         `json:"purchase"`
		Outcome  DisputeOutcome `json:"outcome"`
	}
	// Advance moves the clock.
	Advance struct {
		By string `json:"by"`
	}
	// Webhooks sets the webhook mode.
	Webhooks struct {
		Mode WebhookMode `json:"mode"`
	}
	// Price declares a price. It outlasts Reset.
	Price struct {
		ID        string   `json:"id"`
		Product   string   `json:"product,omitempty"`
		LookupKey string   `json:"lookup_key,omitempty"`
		Interval  Interval `json:"interval"`
		Amount    int64    `json:"amount"`
	}
	// Reset removes every customer and account, and takes the clock back. Keys and the catalogue stay.
	Reset struct{}
	// Reconcile compares everything with the stand-in, as paidup reconcile does.
	Reconcile struct{}
	// Clock only asks the time.
	Clock struct{}
)

// Result is a verb's answer.
type Result struct {
	Now             time.Time `json:"now"`
	Purchase        string    `json:"purchase,omitempty"`
	Customer        string    `json:"customer,omitempty"`
	CheckoutSession string    `json:"checkout_session,omitempty"`
	// Entitlements are those of the purchase's account, if it has one.
	Entitlements *entitlement.Answer `json:"entitlements,omitempty"`
}

// Refusal is a verb's misuse. Nothing has changed.
type Refusal struct {
	Status        int
	Code, Message string
}

func (r *Refusal) Error() string { return r.Message }

// HTTPStatus lets the console answer with the status.
func (r *Refusal) HTTPStatus() int { return r.Status }

func badInput(format string, args ...any) error {
	return &Refusal{http.StatusBadRequest, "bad_request", fmt.Sprintf(format, args...)}
}

func notFound(format string, args ...any) error {
	return &Refusal{http.StatusNotFound, "not_found", fmt.Sprintf(format, args...)}
}

// impossible refuses what the purchase's state does not allow.
func impossible(format string, args ...any) error {
	return &Refusal{http.StatusConflict, "not_possible", fmt.Sprintf(format, args...)}
}

func oneOf[T ~string](field string, value T, allowed ...T) error {
	if slices.Contains(allowed, value) {
		return nil
	}
	return badInput("%s must be one of %s, not %q", field, listed(allowed), value)
}

func listed[T ~string](words []T) string {
	if len(words) == 0 {
		return "none"
	}
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = string(word)
	}
	return strings.Join(texts, ", ")
}

// quantityOr checks a quantity, of which nil means fallback.
func quantityOr(quantity *int64, fallback int64) (int64, error) {
	switch {
	case quantity == nil:
		return fallback, nil
	case *quantity < 1 || *quantity > maxQuantity:
		return 0, badInput("quantity must be from 1 to %d", maxQuantity)
	}
	return *quantity, nil
}
