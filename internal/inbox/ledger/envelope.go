package ledger

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// ErrNotEvent means that a body is not a Stripe event.
var ErrNotEvent = errors.New("the body is not a Stripe event")

// envelope is the part of a snapshot or thin event that is the same in every API version.
type envelope struct {
	ID       string `json:"id"`
	Type     string `json:"type"`
	Livemode bool   `json:"livemode"`
	Account  string `json:"account"`
	Context  string `json:"context"`
	Data     struct {
		Object struct {
			ID            string             `json:"id"`
			Kind          billing.ObjectKind `json:"object"`
			Customer      reference          `json:"customer"`
			Subscription  reference          `json:"subscription"`
			Invoice       reference          `json:"invoice"`
			CaptureMethod string             `json:"capture_method"`
			Status        string             `json:"status"`
			BillingReason string             `json:"billing_reason"`
			Collection    string             `json:"collection_method"`
			AutoAdvance   bool               `json:"auto_advance"`
			Attempts      int                `json:"attempt_count"`
			Metadata      map[string]string  `json:"metadata"`
			Parent        struct {
				Details subscriptionDetails `json:"subscription_details"`
			} `json:"parent"`
			Details subscriptionDetails `json:"subscription_details"`
		} `json:"object"`
		Previous map[string]json.RawMessage `json:"previous_attributes"`
	} `json:"data"`
	Related struct {
		ID   string             `json:"id"`
		Kind billing.ObjectKind `json:"type"`
	} `json:"related_object"`
}

// subscriptionDetails is what an invoice says of its subscription.
type subscriptionDetails struct {
	Subscription reference         `json:"subscription"`
	Metadata     map[string]string `json:"metadata"`
}

// reference is a field that holds an id. Anything else reads as empty, and the
// processor then asks Stripe.
type reference string

func (r reference) id() string {
	if !usable(string(r)) {
		return ""
	}
	return string(r)
}

// usable reports whether s can be a Stripe id.
func usable(s string) bool {
	return s != "" && len(s) <= billing.MaxID && !strings.ContainsFunc(s, func(r rune) bool { return r <= ' ' || r > '~' })
}

// Parse takes the ids from an event of any API version. If the event is of no
// use to a stack in that mode, ignore says why.
func Parse(body []byte, live bool) (t record.Trigger, ignore string, err error) {
	var e envelope
	// A field whose type changes in some API version is skipped, and the rest still decode.
	if syntax, broken := errors.AsType[*json.SyntaxError](json.Unmarshal(body, &e)); broken {
		line := 1 + bytes.Count(body[:max(syntax.Offset-1, 0)], []byte("\n"))
		return t, "", fmt.Errorf("%w: it is not valid JSON, at line %d: %w", ErrNotEvent, line, syntax)
	}
	if !usable(e.ID) || !usable(e.Type) {
		return t, "", fmt.Errorf("%w: it needs an id and a type", ErrNotEvent)
	}

	t = record.Trigger{ID: e.ID, Type: e.Type}
	object := e.Data.Object
	kind, id := cmp.Or(object.Kind, e.Related.Kind), cmp.Or(object.ID, e.Related.ID)
	if kind == kindCreditNote && object.Invoice.id() != "" {
		kind, id = billing.KindInvoice, object.Invoice.id()
	}
	switch {
	case e.Livemode != live:
		return t, fmt.Sprintf("a %s-mode event at a %s stack", modeName(e.Livemode), modeName(live)), nil
	case e.Account != "" || strings.Contains(e.Context, "/"):
		return t, "an event from a connected account", nil
	case !slices.Contains(usedKinds, kind):
		return t, "about a kind of object that does not bear on access", nil
	case !usable(id) || e.Type == "invoice.upcoming" || strings.HasSuffix(e.Type, "invoice.deleted"):
		return t, "about an object that Stripe does not keep", nil
	case e.is("payment_intent.succeeded") && object.Metadata[entitlement.PlanKey] == "" && object.CaptureMethod != "manual":
		// Every renewal sends one, and newer payloads do not say whether it has an invoice.
		return t, "about a payment that names no plan, which its own events or the daily comparison will find", nil
	}

	t.Kind, t.Object, t.Customer, t.Shared = kind, id, object.Customer.id(), e.Context != ""
	t.Hints = record.Hints{
		Routine: e.isRoutine(), Edit: e.isEdit(), Step: e.step(),
		SameMetadata: e.keepsMetadata(), OnlyKeys: e.onlyKeys(), Pairs: e.pairs(), SubscriptionKeys: e.subscriptionKeys(),
	}
	switch kind {
	case billing.KindSubscription:
		t.Purchase = id
	case billing.KindCheckout:
		t.Purchase = cmp.Or(object.Subscription.id(), id)
	case billing.KindInvoice:
		t.Purchase = cmp.Or(object.Subscription.id(), object.Parent.Details.Subscription.id())
	case billing.KindCustomer:
		t.Customer = id
	default:
	}
	return t, e.noise(), nil
}

// kindCreditNote is followed to its invoice by the payload alone, since reading one needs a further permission.
const kindCreditNote billing.ObjectKind = "credit_note"

var usedKinds = []billing.ObjectKind{
	billing.KindSubscription, billing.KindCheckout, billing.KindInvoice, billing.KindCharge,
	billing.KindPaymentIntent, billing.KindRefund, billing.KindDispute, billing.KindCustomer,
}

func modeName(live bool) string {
	if live {
		return "live"
	}
	return "test"
}

// EventTypes lists the events that a webhook endpoint must send. It leaves out
// invoice.created on purpose: while that goes unanswered, Stripe delays billing.
func EventTypes() []string {
	return []string{
		"checkout.session.completed", "checkout.session.async_payment_succeeded", "checkout.session.async_payment_failed",
		"customer.subscription.created", "customer.subscription.updated", "customer.subscription.deleted",
		"customer.subscription.paused", "customer.subscription.resumed",
		"invoice.paid", "invoice.payment_failed", "invoice.payment_action_required", "invoice.finalized",
		"invoice.voided", "invoice.marked_uncollectible", "invoice.finalization_failed",
		"charge.refunded", "charge.refund.updated", "refund.updated",
		"charge.dispute.created", "charge.dispute.updated", "charge.dispute.closed", "charge.dispute.funds_reinstated",
		"payment_intent.processing", "payment_intent.succeeded", "payment_intent.payment_failed", "charge.captured", "credit_note.created",
		"customer.updated", "customer.deleted",
	}
}
