package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/record"
)

// handle applies events that are all about one purchase or one other object.
func (e *Engine) handle(ctx context.Context, events []*record.Event) error {
	lead := events[len(events)-1]
	req := Request{Cause: record.Cause{Kind: record.ByEvent, Ref: lead.ID}, events: events}
	if lead.Kind == billing.KindCustomer {
		if err := e.SyncCustomer(ctx, lead.Object, req.Cause); err != nil {
			return err
		}
		return e.finish(ctx, req, record.Done, "")
	}
	for _, event := range events {
		if err := e.aim(ctx, &req, event.Trigger); err != nil {
			return err
		}
	}
	if req.Purchase == "" {
		return e.finish(ctx, req, record.Ignored, "about a payment that belongs to no subscription or order")
	}
	result, err := e.Sync(ctx, req)
	switch {
	case result.NotOrder == nil:
		return err
	case !result.NotOrder.Complete:
		return e.finish(ctx, req, record.Ignored, result.NotOrder.Outcome())
	}
	if err := e.Note(ctx, *result.NotOrder, req.Cause); err != nil {
		return err
	}
	return e.finish(ctx, req, record.Done, "")
}

// aim adds to a request what one trigger says to look at, asking Stripe if the trigger does not say.
func (e *Engine) aim(ctx context.Context, req *Request, t record.Trigger) error {
	target := billing.Target{Purchase: t.Purchase, Customer: t.Customer}
	switch {
	case t.Kind == billing.KindSubscription:
	case t.Kind == billing.KindCheckout:
		if t.Object != t.Purchase {
			req.Checkout = t.Object
		}
	case t.Kind == billing.KindInvoice && t.Purchase != "":
		target.Invoice = t.Object
	case slices.Contains(req.located, t.Object):
		return nil
	default:
		var err error
		if target, err = e.Billing.Locate(ctx, t.Kind, t.Object); err != nil {
			return err
		}
		req.located = append(req.located, t.Object)
	}
	req.Purchase, req.Customer = cmp.Or(req.Purchase, target.Purchase), cmp.Or(req.Customer, target.Customer)
	if target.Invoice != "" {
		req.Invoices = append(req.Invoices, target.Invoice)
	}
	return nil
}

// finish closes events that have no purchase's commit to go with.
func (e *Engine) finish(ctx context.Context, req Request, status record.EventStatus, reason string) error {
	return record.Retry(func() error {
		err := e.Store.Commit(ctx, e.finishing(req.events, status, reason, "")...)
		if errors.Is(err, record.ErrConflict) {
			if _, err := e.reloadEvents(ctx, &req); err != nil {
				return err
			}
		}
		return err
	})
}
