package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// ApplyEvents answers events that are all about one purchase, or one other object,
// and marks them finished. After an error they are as they were, but see UnreadError.
func (s *Syncer) ApplyEvents(ctx context.Context, events []*record.Event) error {
	err := s.applyEvents(ctx, events)
	// Our key reads only our own account, which is how an organization's events are told apart.
	if errors.Is(err, billing.ErrNotFound) && !slices.ContainsFunc(events, func(e *record.Event) bool { return !e.Shared }) {
		return s.finish(ctx, events, record.Ignored, "about another of the organization's accounts")
	}
	return err
}

func (s *Syncer) applyEvents(ctx context.Context, events []*record.Event) error {
	last := events[len(events)-1]
	cause := record.Cause{Kind: record.ByEvent, Ref: last.ID}
	if last.Kind == billing.KindCustomer {
		return s.applyCustomerEvents(ctx, events, cause)
	}
	req, err := s.requestFor(ctx, events)
	if err != nil {
		return err
	}
	if req.Purchase == "" {
		return s.finish(ctx, events, record.Ignored, "about a payment that is no purchase yet, or that other_payments ignores")
	}
	req.Cause, req.events = cause, events
	result, err := s.Sync(ctx, req)
	switch {
	case result.NotOrder == nil:
		return err
	case !result.NotOrder.Complete:
		return s.finish(ctx, events, record.Ignored, result.NotOrder.Outcome())
	}
	if err := s.writer.NoteCheckout(ctx, *result.NotOrder, cause); err != nil {
		return err
	}
	return s.finish(ctx, events, record.Done, "")
}

// applyCustomerEvents answers one customer's events. A change to metadata that leaves the account's key alone voids no read.
func (s *Syncer) applyCustomerEvents(ctx context.Context, events []*record.Event, cause record.Cause) error {
	// If the key changes after this read, every read of Stripe under the new one is later than the events.
	catalog, err := s.reader.Catalog(ctx)
	if err != nil {
		return wrap("load the catalogue", err)
	}
	if !slices.ContainsFunc(events, func(e *record.Event) bool { return !e.Hints.OnlyKeys.Lacks(catalog.AccountKey) }) {
		return s.finish(ctx, events, record.Ignored, "about a customer's metadata that names no account")
	}
	news, err := s.customerNewsOf(ctx, events, catalog.AccountKey)
	if err != nil {
		return err
	}
	if err := s.syncCustomer(ctx, events[0].Object, catalog.AccountKey, news, cause); err != nil {
		return err
	}
	return s.finish(ctx, events, record.Done, "")
}

// requestFor gathers what the events say to look at. Stripe is asked, once for
// each object, about those that do not name their purchase. Grants that cite such an object's charge are checked on the way.
func (s *Syncer) requestFor(ctx context.Context, events []*record.Event) (Request, error) {
	req := Request{invoiceOf: map[string]string{}}
	var located []string
	for _, event := range events {
		target := billing.Target{Purchase: event.Purchase, Customer: event.Customer}
		switch {
		case event.Kind == billing.KindSubscription:
		case event.Kind == billing.KindCheckout:
			if event.Object != event.Purchase {
				req.Checkout = event.Object
			}
		case event.Kind == billing.KindInvoice && event.Purchase != "":
			target.Invoice = event.Object
		case slices.Contains(located, event.Object):
			continue
		default:
			var err error
			if target, err = s.billing.Locate(ctx, event.Kind, event.Object); err != nil {
				return req, err
			}
			located = append(located, event.Object)
			if target.ViaCharge != "" {
				if err := s.CheckCitation(ctx, target.ViaCharge, record.Cause{Kind: record.ByEvent, Ref: event.ID}); err != nil {
					return req, err
				}
			}
			if ignored, err := s.ignores(ctx, target); err != nil {
				return req, err
			} else if ignored {
				continue
			}
		}
		req.Purchase, req.Customer = cmp.Or(req.Purchase, target.Purchase), cmp.Or(req.Customer, target.Customer)
		if target.Invoice != "" {
			req.invoiceOf[event.Object] = target.Invoice
			req.Invoices = append(req.Invoices, target.Invoice)
		}
	}
	return req, nil
}

// ignores reports whether the target is an order that the policy says not to look at. One that is already stored is kept current.
func (s *Syncer) ignores(ctx context.Context, target billing.Target) (bool, error) {
	if !target.Other {
		return false, nil
	}
	order := record.NewPurchase(target.Purchase)
	catalog, err := s.reader.catalogWith(ctx, order)
	return err == nil && catalog.Policy.OtherPayments == entitlement.Ignore && !order.Exists(), wrap("load "+order.ID, err)
}

// finish closes events that have no purchase's commit to go with.
func (s *Syncer) finish(ctx context.Context, events []*record.Event, status record.EventStatus, reason string) error {
	return record.Retry(func() error {
		err := s.store.Commit(ctx, s.writer.planner().finishEvents(events, status, reason, "")...)
		if errors.Is(err, record.ErrConflict) {
			unfinished, _, err := s.reloadEvents(ctx, events)
			if err != nil {
				return err
			}
			events = unfinished
		}
		return wrap("finish the events", err)
	})
}

// reloadEvents returns the events that are still unfinished, and reports whether any has been written to.
func (s *Syncer) reloadEvents(ctx context.Context, events []*record.Event) (unfinished []*record.Event, moved bool, err error) {
	fresh := make([]*record.Event, len(events))
	for i, event := range events {
		fresh[i] = record.NewEvent(event.ID)
	}
	if err := record.GetAll(ctx, s.store, fresh); err != nil {
		return events, false, wrap("load the events", err)
	}
	for i, event := range events {
		if !fresh[i].Exists() {
			fresh[i] = event
		}
		moved = moved || fresh[i].Rev != event.Rev
	}
	return slices.DeleteFunc(fresh, (*record.Event).IsFinished), moved, nil
}

// finishEvents makes the writes that finish events, leaving the originals as they were read.
func (pl planner) finishEvents(events []*record.Event, status record.EventStatus, reason, purchase string) []record.Write {
	var writes []record.Write
	for _, event := range events {
		finished := *event
		finished.Purchase = cmp.Or(purchase, event.Purchase)
		finished.Attempts++
		finished.Finish(status, reason, pl.now)
		writes = append(writes, record.Put(&finished))
	}
	return writes
}
