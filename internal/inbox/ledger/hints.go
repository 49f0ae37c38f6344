package ledger

import (
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/record"
)

// The functions here read a payload to decide how much work its event needs. They never decide
// access. A field that is missing, as in a thin event, always means more work and not less.

// bookkeepingFields are those of a customer that Stripe changes by itself as it bills.
var bookkeepingFields = []string{"next_invoice_sequence", "invoice_prefix", "currency", "balance", "delinquent"}

func (e *envelope) is(eventType string) bool { return strings.TrimPrefix(e.Type, "v1.") == eventType }

func (e *envelope) changed(field string) bool { return e.Data.Previous[field] != nil }

func (e *envelope) changedOnly(fields []string) bool {
	for field := range e.Data.Previous {
		if !slices.Contains(fields, field) {
			return false
		}
	}
	return len(e.Data.Previous) > 0
}

func (e *envelope) isRenewalInvoice() bool {
	return e.Data.Object.BillingReason == "subscription_cycle"
}

// noise says why an event that comes with every renewal needs no read. It is empty for any other.
// Such an event keeps its ids, so that it can be explained or replayed.
func (e *envelope) noise() string {
	switch object := e.Data.Object; {
	case e.is("customer.updated") && e.changedOnly(bookkeepingFields):
		return "about a change to a customer that does not bear on access"
	case e.is("invoice.finalized") && e.isRenewalInvoice() && object.Collection == "charge_automatically" && object.AutoAdvance:
		// The rules treat a draft and an invoice not yet attempted alike.
		return "about a renewal that Stripe is about to collect, whose outcome has its own event"
	}
	return ""
}

// isRoutine reports whether the event can wait behind others: it gives no access that is not there already.
func (e *envelope) isRoutine() bool {
	switch object := e.Data.Object; {
	case e.is("customer.subscription.created"):
		return object.Status == "incomplete"
	case e.is("customer.subscription.updated"):
		// A change of plan also makes an invoice, and that invoice's events are prompt.
		return object.Status == "active" && e.changed("latest_invoice") && !e.changed("status")
	case e.is("invoice.finalized"):
		return object.Collection == "charge_automatically" && (e.isRenewalInvoice() || object.BillingReason == "subscription_create")
	case e.is("invoice.paid"):
		return e.isRenewalInvoice() && object.Collection == "charge_automatically" && object.Attempts <= 1
	}
	return false
}

// keepsMetadata reports whether the event is known to leave a subscription's metadata as it was. A thin update does not say.
func (e *envelope) keepsMetadata() bool {
	return !e.is("customer.subscription.updated") || e.Data.Previous != nil && !e.changed("metadata")
}

// step is the step that the event announces, if it announces one.
func (e *envelope) step() record.Step {
	switch {
	case e.is("customer.subscription.created"):
		return record.SubscriptionCreated
	case e.is("customer.subscription.updated") && string(e.Data.Previous["status"]) == `"incomplete"`:
		return record.SubscriptionStarted
	case e.is("checkout.session.completed"):
		return record.CheckoutCompleted
	case e.is("invoice.finalized"):
		return record.InvoiceFinalized
	case e.is("invoice.paid"):
		return record.InvoicePaid
	}
	return ""
}
