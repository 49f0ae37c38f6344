package ledger

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// The functions here read a payload to decide how much work its event needs. They never decide
// access. A field that is missing, as in a thin event, always means more work and not less.

var (
	// cardFields hold a customer's default way to pay, which only a trial that is waiting for one depends on.
	// With metadata they are all of a customer that bears on access.
	cardFields = []string{"invoice_settings", "default_source"}
	// collectionFields are those of a subscription that Checkout fills in after it has started. Once it is active, none bears on access.
	collectionFields = []string{"default_payment_method", "default_source", "payment_settings", "automatic_tax", "default_tax_rates", "description"}
)

func (e *envelope) is(eventType string) bool { return strings.TrimPrefix(e.Type, "v1.") == eventType }

func (e *envelope) changed(field string) bool { return e.Data.Previous[field] != nil }

// mayHaveChanged is changed for any of the fields, and is true as well if the payload does not say.
func (e *envelope) mayHaveChanged(fields ...string) bool {
	return len(e.Data.Previous) == 0 || slices.ContainsFunc(fields, e.changed)
}

func (e *envelope) isThin() bool { return e.Related.ID != "" }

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

// noise says why an event that comes with every sign-up or renewal needs no read. It is empty for any other.
// Such an event keeps its ids, so that it can be explained or replayed.
func (e *envelope) noise() string {
	switch object := e.Data.Object; {
	case e.is("customer.updated") && !e.mayHaveChanged(cardFields...) && !e.changed("metadata"):
		return "about a change to a customer that does not bear on access"
	case e.is("customer.subscription.updated") && object.Status == "active" && e.changedOnly(collectionFields):
		return "about a change to a subscription that does not bear on access"
	case e.is("invoice.finalized") && e.isRenewalInvoice() && object.Collection == "charge_automatically" && object.AutoAdvance:
		// The rules treat a draft and an invoice not yet attempted alike.
		return "about a renewal that Stripe is about to collect, whose outcome has its own event"
	case e.is("payment_intent.payment_failed") && object.Metadata[entitlement.PlanKey] == "" && !e.isThin():
		return "about a failed payment that names no plan; an invoice and a Checkout announce their own"
	}
	return ""
}

// isRoutine reports whether the event can wait behind others: it gives no access that is not there already.
func (e *envelope) isRoutine() bool {
	switch object := e.Data.Object; {
	case e.is("customer.updated"):
		// Only a trial that lacks a card waits for one, and nearly every thin one is for an invoice's number.
		return !e.changed("metadata")
	case e.is("customer.subscription.created"):
		return object.Status == "incomplete"
	case e.is("customer.subscription.updated"):
		// A change of plan also makes an invoice, and that invoice's events are prompt.
		return object.Status == "active" && e.changed("latest_invoice") && !e.changed("status")
	case e.is("invoice.finalized"):
		return e.isThin() || object.Collection == "charge_automatically" && (e.isRenewalInvoice() || object.BillingReason == "subscription_create")
	case e.is("invoice.paid"):
		return e.isRenewalInvoice() && object.Collection == "charge_automatically" && object.Attempts <= 1
	}
	return false
}

// isEdit reports whether the event may be one of a bulk change. A new purchase, or a change of status, is not.
// Thin events that only repeat a new subscription's own count too: each takes a call just to find its purchase.
func (e *envelope) isEdit() bool {
	switch {
	case e.is("customer.updated"):
		return true
	case e.is("customer.subscription.updated"):
		return !e.changed("status")
	case e.is("invoice.finalized"), e.is("invoice.paid"):
		return e.isThin() || e.Data.Object.BillingReason == "subscription_update"
	case e.is("checkout.session.completed"):
		return e.isThin()
	}
	return false
}

// keepsMetadata reports whether the event is known to leave its subscription's or customer's metadata as it was.
// A thin update does not say, and a customer that is deleted loses it.
func (e *envelope) keepsMetadata() bool {
	if e.is("customer.subscription.updated") || e.is("customer.updated") {
		return !e.mayHaveChanged("metadata")
	}
	return cmp.Or(e.Data.Object.Kind, e.Related.Kind) != billing.KindCustomer
}

// maxKeys is twice Stripe's limit on an object's metadata: every key removed, and as many added.
const maxKeys = 100

// onlyKeys lists the keys that may have changed, if metadata is all that a customer's change has to do with access.
func (e *envelope) onlyKeys() record.KeySet {
	var previous map[string]*string
	if !e.is("customer.updated") || e.mayHaveChanged(cardFields...) || json.Unmarshal(e.Data.Previous["metadata"], &previous) != nil {
		return ""
	}
	keys := slices.Collect(maps.Keys(previous))
	// Stripe lists the keys that changed, with null for a new one. Without a null this could as well be the whole of the old metadata.
	if !slices.Contains(slices.Collect(maps.Values(previous)), nil) {
		keys = slices.AppendSeq(keys, maps.Keys(e.Data.Object.Metadata))
	}
	return keySet(keys)
}

// pairs digests a customer's metadata, if that is what has changed.
func (e *envelope) pairs() record.Pairs {
	if !e.is("customer.updated") || !e.changed("metadata") || len(e.Data.Object.Metadata) > maxKeys {
		return ""
	}
	return record.NewPairs(e.Data.Object.Metadata)
}

// subscriptionKeys lists the keys of the subscription's metadata, as its own event or its invoice's shows them.
func (e *envelope) subscriptionKeys() record.KeySet {
	object := e.Data.Object
	if object.Kind == billing.KindSubscription {
		return keySet(slices.Collect(maps.Keys(object.Metadata)))
	}
	return keySet(slices.AppendSeq(slices.Collect(maps.Keys(object.Details.Metadata)), maps.Keys(object.Parent.Details.Metadata)))
}

func keySet(keys []string) record.KeySet {
	if slices.Sort(keys); len(keys) > maxKeys {
		return ""
	}
	return record.NewKeySet(slices.Compact(keys)...)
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
