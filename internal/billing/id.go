package billing

import "strings"

// ObjectKind is the kind of Stripe object that an event is about, as Stripe spells it.
type ObjectKind string

// The kinds of object that can bear on access.
const (
	KindSubscription  ObjectKind = "subscription"
	KindCheckout      ObjectKind = "checkout.session"
	KindInvoice       ObjectKind = "invoice"
	KindCharge        ObjectKind = "charge"
	KindPaymentIntent ObjectKind = "payment_intent"
	KindRefund        ObjectKind = "refund"
	KindDispute       ObjectKind = "dispute"
	KindCustomer      ObjectKind = "customer"
)

// MaxID is Stripe's limit on the length of an id.
const MaxID = 255

// KindOf tells a Stripe object's kind from its id. It is empty for any other text.
// Nothing else parses a Stripe id.
func KindOf(id string) ObjectKind {
	prefix, rest, _ := strings.Cut(id, "_")
	if rest == "" || len(id) > MaxID || strings.ContainsFunc(rest, func(r rune) bool { return r <= ' ' || r > '~' || r == '@' }) {
		return ""
	}
	switch prefix {
	case "sub":
		return KindSubscription
	case "cs":
		return KindCheckout
	case "cus":
		return KindCustomer
	case "in":
		return KindInvoice
	case "ch", "py":
		return KindCharge
	case "pi":
		return KindPaymentIntent
	case "re", "pyr":
		return KindRefund
	case "dp", "du":
		return KindDispute
	}
	return ""
}
