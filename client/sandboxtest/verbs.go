package sandboxtest

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/paidup-dev/paidup/client"
)

// Interval is how often a purchase is billed.
type Interval string

// The intervals.
const (
	Month Interval = "month"
	Year  Interval = "year"
	Once  Interval = "once"
)

// Method is how a customer pays.
type Method string

// The ways to pay. A debit clears after four days.
const (
	Card    Method = "card"
	Decline Method = "decline"
	Debit   Method = "debit"
)

// Outcome is where a dispute stands.
type Outcome string

// The outcomes of a dispute.
const (
	Open Outcome = "open"
	Won  Outcome = "won"
	Lost Outcome = "lost"
)

// Mode is what becomes of Stripe's events.
type Mode string

// The webhook modes.
const (
	Normal    Mode = "normal"
	Drop      Mode = "drop"
	Duplicate Mode = "duplicate"
	Shuffle   Mode = "shuffle"
)

// Proration is how a change is billed.
type Proration string

// Stripe's proration behaviours.
const (
	AlwaysInvoice    Proration = "always_invoice"
	CreateProrations Proration = "create_prorations"
	NoProration      Proration = "none"
)

// Buy describes a Checkout. Only Account and Plan are required.
type Buy struct {
	Account string `json:"account,omitempty"`
	// Email with no Account makes a purchase that belongs to nobody.
	Email    string   `json:"email,omitempty"`
	Plan     string   `json:"plan"`
	Interval Interval `json:"interval,omitempty"`
	Quantity int64    `json:"quantity,omitempty"`
	// Trial is a number of days or weeks, such as "14d".
	Trial string `json:"trial,omitempty"`
	// Pay holds for the renewals too.
	Pay Method `json:"pay,omitempty"`
}

// Change describes a change to a subscription. What is left out stays as it is.
type Change struct {
	Purchase string   `json:"purchase"`
	Plan     string   `json:"plan,omitempty"`
	Interval Interval `json:"interval,omitempty"`
	Quantity int64    `json:"quantity,omitempty"`
	Pay      Method   `json:"pay,omitempty"`
	// Proration defaults to AlwaysInvoice.
	Proration Proration `json:"proration_behavior,omitempty"`
	// NewAnchor starts a new period now, bills it in full, and ends any trial.
	NewAnchor bool `json:"new_anchor,omitempty"`
}

// Price declares a price that the app uses and the catalogue does not name, such as one of a product that it matches.
type Price struct {
	ID        string   `json:"id"`
	Product   string   `json:"product,omitempty"`
	LookupKey string   `json:"lookup_key,omitempty"`
	Interval  Interval `json:"interval"`
	// Amount is in cents.
	Amount int64 `json:"amount"`
}

// Result is what a verb leaves.
type Result struct {
	// Now is the sandbox's time.
	Now time.Time `json:"now"`
	// Purchase is the subscription or order that the verb was about. Only Buy gives Customer and CheckoutSession.
	Purchase        string `json:"purchase"`
	Customer        string `json:"customer"`
	CheckoutSession string `json:"checkout_session"`
	// Entitlements are those of the purchase's account, if it has one.
	Entitlements *client.Entitlements `json:"entitlements"`
}

// arguments holds the fields of the verbs that have no type of their own.
type arguments struct {
	Purchase    string  `json:"purchase,omitempty"`
	AtPeriodEnd bool    `json:"at_period_end,omitempty"`
	Pay         Method  `json:"pay,omitempty"`
	Amount      *int64  `json:"amount,omitempty"`
	Outcome     Outcome `json:"outcome,omitempty"`
	By          string  `json:"by,omitempty"`
	Mode        Mode    `json:"mode,omitempty"`
}

// Buy checks out a plan of the catalogue.
func (s *Sandbox) Buy(b Buy) Result {
	s.t.Helper()
	return play(s, "buy", b)
}

// Change changes a subscription, and by default invoices the difference at once.
func (s *Sandbox) Change(c Change) Result {
	s.t.Helper()
	return play(s, "change", c)
}

// Cancel ends a subscription now.
func (s *Sandbox) Cancel(purchase string) Result {
	s.t.Helper()
	return play(s, "cancel", arguments{Purchase: purchase})
}

// CancelAtPeriodEnd ends a subscription when its period does.
func (s *Sandbox) CancelAtPeriodEnd(purchase string) Result {
	s.t.Helper()
	return play(s, "cancel", arguments{Purchase: purchase, AtPeriodEnd: true})
}

// Pay says how a purchase's payments go from now. Card also settles what is open or clearing.
func (s *Sandbox) Pay(purchase string, method Method) Result {
	s.t.Helper()
	return play(s, "pay", arguments{Purchase: purchase, Pay: method})
}

// Refund gives back what is left of a purchase's latest payment.
func (s *Sandbox) Refund(purchase string) Result {
	s.t.Helper()
	return play(s, "refund", arguments{Purchase: purchase})
}

// RefundPart gives back some cents of a purchase's latest payment.
func (s *Sandbox) RefundPart(purchase string, cents int64) Result {
	s.t.Helper()
	return play(s, "refund", arguments{Purchase: purchase, Amount: &cents})
}

// Dispute opens a dispute on a purchase's latest payment, or closes the one that is open.
func (s *Sandbox) Dispute(purchase string, outcome Outcome) Result {
	s.t.Helper()
	return play(s, "dispute", arguments{Purchase: purchase, Outcome: outcome})
}

// Advance moves the clock by a span such as "12h", "3d", "1mo" or "1y", and lives through all that falls due.
func (s *Sandbox) Advance(by string) Result {
	s.t.Helper()
	return play(s, "advance", arguments{By: by})
}

// Webhooks says what becomes of Stripe's events from now.
func (s *Sandbox) Webhooks(mode Mode) Result {
	s.t.Helper()
	return play(s, "webhooks", arguments{Mode: mode})
}

// Price declares a price. It outlasts Reset.
func (s *Sandbox) Price(p Price) Result {
	s.t.Helper()
	return play(s, "price", p)
}

// Reconcile compares everything with Stripe and repairs what differs, as a deployment does daily.
func (s *Sandbox) Reconcile() Result {
	s.t.Helper()
	return play(s, "reconcile", arguments{})
}

// Reset removes every customer and account, and takes the clock back.
func (s *Sandbox) Reset() Result {
	s.t.Helper()
	return play(s, "reset", arguments{})
}

// Now returns the sandbox's time.
func (s *Sandbox) Now() time.Time {
	s.t.Helper()
	return play(s, "clock", arguments{}).Now
}

func play[Body Buy | Change | Price | arguments](s *Sandbox, verb string, body Body) Result {
	s.t.Helper()
	must := func(err error) {
		if s.t.Helper(); err != nil {
			s.t.Fatalf("sandboxtest: %s: %v", verb, err)
		}
	}
	text, err := json.Marshal(body)
	must(err)
	req, err := http.NewRequestWithContext(context.WithoutCancel(s.t.Context()), http.MethodPost, s.URL+"/sandbox/"+verb, bytes.NewReader(text))
	must(err)
	req.Header.Set("Authorization", "Bearer "+s.APIKey)
	res, err := http.DefaultClient.Do(req)
	must(err)
	defer res.Body.Close()
	var answer struct {
		Result
		Error *client.Error
	}
	must(json.NewDecoder(res.Body).Decode(&answer))
	if answer.Error != nil {
		s.t.Fatalf("sandboxtest: %s: %s", verb, answer.Error.Message)
	}
	return answer.Result
}
