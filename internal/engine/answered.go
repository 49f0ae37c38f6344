package engine

import (
	"maps"
	"slices"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// areSteps reports whether there are events, and each announces a record.Step.
func areSteps(events []*record.Event) bool {
	return len(events) > 0 && !slices.ContainsFunc(events, func(e *record.Event) bool { return e.Hints.Step == "" })
}

// answers reports whether the read that is stored has already answered all of the events. It has if
// it shows each one's step, and so was made after it. That orders reads and events with no clock.
func answers(p record.Purchase, events []*record.Event) bool {
	if !areSteps(events) || p.Kind != entitlement.KindSubscription || p.Stale || p.UnknownStatus != "" {
		return false
	}
	return !slices.ContainsFunc(events, func(e *record.Event) bool { return !shows(p, e) })
}

func shows(p record.Purchase, e *record.Event) bool {
	state := entitlement.Draft
	if i := slices.IndexFunc(p.Subscription.Invoices, func(invoice entitlement.Invoice) bool { return invoice.ID == e.Object }); i >= 0 {
		state = p.Subscription.Invoices[i].State
	}
	switch e.Hints.Step {
	case record.SubscriptionCreated:
		return true
	case record.SubscriptionStarted:
		return p.Subscription.Status != entitlement.Incomplete
	case record.CheckoutCompleted:
		return p.Names.Checkout != nil && p.Names.Checkout.ID == e.Object
	case record.InvoiceFinalized:
		return state != entitlement.Draft
	case record.InvoicePaid:
		return state == entitlement.Paid
	}
	return false
}

// UnreadError means that the purchase was committed without old invoices that were asked for and could not be read.
type UnreadError struct {
	// Events says, by id, why each event about those invoices is unfinished. The other events are done.
	Events map[string]error
	first  error
}

func (e *UnreadError) Error() string { return e.first.Error() }

func (e *UnreadError) Unwrap() error { return e.first }

// answeredBy returns the request's events, less those about an invoice that the reading lacks.
func (r *Request) answeredBy(reading billing.Reading) []*record.Event {
	return slices.DeleteFunc(slices.Clone(r.events), func(e *record.Event) bool { return reading.Unread[r.invoiceOf[e.Object]] != nil })
}

// unread returns an UnreadError if the reading lacks an invoice that the request names. One that
// was read only because we last saw it unpaid is passed over: if it has been paid, that has its own event.
func (r *Request) unread(reading billing.Reading) error {
	for _, id := range slices.Sorted(maps.Keys(reading.Unread)) {
		if !r.AllInvoices && !slices.Contains(r.Invoices, id) {
			continue
		}
		err := &UnreadError{Events: map[string]error{}, first: reading.Unread[id]}
		for _, event := range r.events {
			err.Events[event.ID] = reading.Unread[r.invoiceOf[event.Object]]
		}
		return err
	}
	return nil
}
