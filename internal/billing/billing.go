// Package billing is the vocabulary in which paidup asks Stripe things: the
// questions, the answers and the ways of failing. It lets the use cases be
// written without Stripe's own types.
package billing

import (
	"errors"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// The ways in which a call can fail. None of them is ever a reason to end access.
var (
	// ErrUnavailable means that Stripe is down, slow or rate-limiting, or gave an answer with parts missing.
	ErrUnavailable = errors.New("no usable answer from Stripe")
	// ErrRateLimited is part of an ErrUnavailable when the account has made too many calls.
	ErrRateLimited = errors.New("over Stripe's rate limit")
	// ErrNotFound means that Stripe has no such object, as also happens with another account's key.
	ErrNotFound = errors.New("not found in Stripe")
	// ErrRefused means that the key is wrong or lacks a permission.
	ErrRefused = errors.New("the key was refused by Stripe")
	// ErrRejected means that the request itself is wrong, so repeating it will not help.
	ErrRejected = errors.New("the request was rejected by Stripe")
)

// Query asks for one purchase.
type Query struct {
	Purchase string
	// AccountKey is the metadata key that names the account.
	AccountKey string
	// Invoices lists invoices to read as well, however old. AllInvoices asks for every one.
	Invoices    []string
	AllInvoices bool
	// FindCheckout asks for a subscription's Checkout Session, and Checkout says which it is thought to be.
	FindCheckout bool
	Checkout     string
	// CheckoutOptional waives FindCheckout for a subscription whose own metadata names an account.
	CheckoutOptional bool
	// Renewing is a hint that the latest invoice alone will not be enough.
	Renewing bool
	// JustPaid is a hint that it may be enough after all, and JustBought that the subscription is new.
	JustPaid, JustBought bool
	// SeemsNamed is a hint that the subscription's own metadata names an account.
	SeemsNamed bool
	// FollowSession asks, of a Checkout Session that made a subscription, for that subscription's facts.
	FollowSession bool
}

// Reading is what Stripe says about a purchase.
type Reading struct {
	Facts entitlement.Facts
	// Older holds the invoices asked for that are not among the facts.
	Older []entitlement.Invoice
	// Unread says, by id, why each of the other invoices asked for could not be read. The facts do not depend on them.
	Unread map[string]error
	// NotOrder is set, and the rest is empty, when the id is of a Checkout Session
	// that is not an order: it is unfinished, made a subscription, or bought nothing.
	NotOrder *Session
}

// Session is a Checkout Session.
type Session struct {
	entitlement.Checkout
	Customer string
	// CustomerAccount is from the customer's metadata.
	CustomerAccount entitlement.AccountID
	Subscription    string
	// Setup is set for a session that only saves a payment method.
	Setup    bool
	Complete bool
	Expired  bool
}

// MadeSubscription reports whether the session completed and stands for a subscription.
func (s Session) MadeSubscription() bool { return s.Complete && s.Subscription != "" }

// Outcome says in words what became of a session that is not an order.
func (s Session) Outcome() string {
	switch {
	case s.Expired:
		return "the Checkout Session " + s.ID + " expired"
	case !s.Complete:
		return "the Checkout Session " + s.ID + " is not complete"
	case s.Subscription != "":
		return "the Checkout Session " + s.ID + " made the subscription " + s.Subscription
	default:
		return "the Checkout Session " + s.ID + " bought nothing"
	}
}

// Target is the purchase that some other Stripe object belongs to. Purchase is empty if there is none.
type Target struct {
	Purchase string
	Customer string
	// Invoice is the subscription's invoice that the object is part of.
	Invoice string
	// Other is set when the purchase is an order that is no Checkout: an invoice, a PaymentIntent or a charge.
	Other bool
	// ViaCharge is set by Locate, for a charge or for its refund or dispute.
	ViaCharge string
}

// Customer is what Stripe says about a customer.
type Customer struct {
	Account entitlement.AccountID
	Deleted bool
	Payer   entitlement.Payer
}

// Bill is what an email about an unpaid invoice needs. It is never stored.
type Bill struct {
	Email    string
	Name     string
	Number   string
	URL      string
	Amount   int64
	Currency string
	// Owed is false once the invoice is paid, being paid or withdrawn.
	Owed bool
}

// Window is what is left to read of a list: objects made from From until just before Until, that follow the one with the id After.
// The zero Window is the whole list.
type Window struct {
	From  entitlement.Time `json:"from,omitempty"`
	Until entitlement.Time `json:"until,omitempty"`
	After string           `json:"after,omitempty"`
}

// Page is one page of a list, newest first. Next is empty on the last.
type Page[T any] struct {
	Items []T
	Next  string
}

// Listed is a purchase as a list page shows it: its latest invoice only, and no
// disputes. If Err is set it could not be read, and its facts are only those read before that.
type Listed struct {
	Facts entitlement.Facts
	Err   error
}

// ListedSession is a completed Checkout Session on a list page. Order is set if it is one.
type ListedSession struct {
	Session
	Order *Listed
}

// ListedCharge is a charge on a list page.
type ListedCharge struct {
	Charge  string
	Created entitlement.Time
	State   entitlement.PaymentState
	// Target is what the page can tell. If it is Other, the charge may yet be a Checkout's: see Locate.
	Target
	// Payment is set if the charge paid a subscription's invoice. It has no disputes.
	Payment *entitlement.Payment
}

// Reversal is a refund or a dispute on a list page, with its charge.
type Reversal struct {
	ID     string
	Status string
	ListedCharge
}

// IsIn reports whether the payment already holds the refund or dispute, in that status.
func (r Reversal) IsIn(p entitlement.Payment) bool {
	return slices.Contains(p.Disputes, entitlement.Dispute{ID: r.ID, Status: r.Status}) ||
		slices.ContainsFunc(p.Refunds, func(ours entitlement.Refund) bool { return ours.ID == r.ID && ours.Status == r.Status })
}

// MaxEventTypes is the most that one listing of events can ask for.
const MaxEventTypes = 20
