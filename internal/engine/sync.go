package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// Request asks for one purchase to be brought into line with Stripe.
type Request struct {
	// Purchase is a subscription or a Checkout Session. A session that made a subscription stands for it.
	Purchase string
	// Customer is a hint that can save a call.
	Customer string
	// Invoices lists invoices to read again, however old. AllInvoices asks for every one.
	Invoices    []string
	AllInvoices bool
	// Checkout is the session said to have made the subscription.
	Checkout string
	// LookAgain repeats the searches for Checkouts whose answers are stored.
	LookAgain bool
	Cause     record.Cause

	// events are marked done in the same transaction.
	events []*record.Event
	link   *purchaseLink
	// located lists the objects that Stripe has been asked to place.
	located []string
}

// Result is what a Sync left behind.
type Result struct {
	Purchase *record.Purchase
	// Changed reports whether the facts, the payment history or the owner differ from before.
	Changed bool
	// NotOrder is set, and Purchase is nil, for a Checkout Session that is unfinished or bought nothing.
	NotOrder *billing.Session
}

// ErrNotPurchase means that something which needs a purchase was given a
// Checkout Session that is unfinished or bought nothing.
var ErrNotPurchase = errors.New("not a purchase")

func notPurchase(s *billing.Session) error {
	return fmt.Errorf("%s, so it is %w", s.Outcome(), ErrNotPurchase)
}

// SyncPurchase is Sync for a caller that needs a purchase. Anything else is ErrNotPurchase.
func (e *Engine) SyncPurchase(ctx context.Context, req Request) (Result, error) {
	result, err := e.Sync(ctx, req)
	if result.NotOrder != nil {
		return Result{}, notPurchase(result.NotOrder)
	}
	return result, err
}

// errStale means that a read of Stripe may be older than what is now stored.
var errStale = errors.New("the purchase changed while Stripe was being read")

// Sync reads a purchase from Stripe and commits what follows from it.
func (e *Engine) Sync(ctx context.Context, req Request) (Result, error) {
	var result Result
	err := record.Retry(func() (err error) {
		result, err = e.readAndCommit(ctx, &req)
		if session := result.NotOrder; session != nil && session.MadeSubscription() {
			req.Purchase, req.Checkout, req.Customer = session.Subscription, session.ID, session.Customer
			result, err = e.readAndCommit(ctx, &req)
		}
		if errors.Is(err, errStale) {
			return record.ErrConflict
		}
		return err
	})
	if err != nil {
		return Result{}, err
	}
	return result, nil
}

// readAndCommit is one read of Stripe. Stripe's objects carry no update time, so
// the revisions are taken before the read, and the result is committed only if they
// have not moved. Losing a race for anything else is retried with the same read.
func (e *Engine) readAndCommit(ctx context.Context, req *Request) (Result, error) {
	s, err := e.load(ctx, req.Purchase, req.Customer)
	if err != nil {
		return Result{}, err
	}
	rev, touches, accountKey := s.purchase.Rev, s.customer.Touches, s.catalog.AccountKey
	reading, err := e.Billing.Read(ctx, req.query(s, e.now()))
	if err != nil || reading.NotOrder != nil {
		return Result{NotOrder: reading.NotOrder}, err
	}
	req.Customer = reading.Facts.Customer

	var first *entitlement.Checkout
	u := update{
		facts: reading.Facts, older: reading.Older, fresh: true, cause: req.Cause,
		link: req.link, searchAgain: req.LookAgain,
		search: func() (entitlement.Checkout, error) {
			if first == nil {
				found, err := e.Billing.FirstCheckout(ctx, req.Customer, accountKey)
				if err != nil {
					return found, err
				}
				first = &found
			}
			return *first, nil
		},
	}
	var result Result
	current := s.customer.ID == req.Customer
	err = record.Retry(func() (err error) {
		eventsMoved := false
		if !current {
			if s, err = e.load(ctx, req.Purchase, req.Customer); err != nil {
				return err
			}
			if eventsMoved, err = e.reloadEvents(ctx, req); err != nil {
				return err
			}
		}
		current = false
		if s.purchase.Rev != rev || s.customer.Touches != touches || s.catalog.AccountKey != accountKey || eventsMoved {
			return errStale
		}
		u.extra = e.finishing(req.events, record.Done, "", req.Purchase)
		result, err = e.apply(ctx, s, u)
		return err
	})
	return result, err
}

func (r *Request) query(s stored, now record.Time) billing.Query {
	q := billing.Query{
		Purchase: r.Purchase, AccountKey: s.catalog.AccountKey, Invoices: slices.Clone(r.Invoices), AllInvoices: r.AllInvoices,
		Checkout: r.Checkout, FindCheckout: r.LookAgain || r.Checkout != "" || s.purchase.Names.Checkout == nil,
	}
	if s.purchase.Kind == entitlement.KindSubscription {
		sub := s.purchase.Subscription
		q.Renewing = !sub.Status.Ended() && (now >= sub.PeriodEnd || len(sub.Invoices) > 1)
		// An invoice that we last saw unpaid may have been paid unseen, and belongs in the history.
		for _, invoice := range sub.Invoices {
			if invoice.Outstanding() {
				q.Invoices = append(q.Invoices, invoice.ID)
			}
		}
	}
	return q
}

// stored is what a commit starts from. A guest's customer has no id, and is never written.
type stored struct {
	purchase *record.Purchase
	customer *record.Customer
	catalog  *record.Catalog
}

// load reads a purchase with its customer, in one call if the hint is right.
func (e *Engine) load(ctx context.Context, purchase, customerHint string) (s stored, err error) {
	s.purchase, s.customer = record.NewPurchase(purchase), record.NewCustomer(customerHint)
	records := []record.Record{s.purchase}
	if customerHint != "" {
		records = append(records, s.customer)
	}
	if s.catalog, err = e.catalogWith(ctx, records...); err != nil {
		return s, err
	}
	if customer := cmp.Or(s.purchase.Customer, customerHint); customer != customerHint {
		s.customer, err = record.Fetch(ctx, e.Store, record.NewCustomer(customer))
	}
	return s, err
}

// reloadEvents drops the events that are now finished, and reports whether any has been written to.
func (e *Engine) reloadEvents(ctx context.Context, req *Request) (moved bool, err error) {
	fresh := make([]*record.Event, len(req.events))
	for i, event := range req.events {
		fresh[i] = record.NewEvent(event.ID)
	}
	if err := record.GetAll(ctx, e.Store, fresh); err != nil {
		return false, err
	}
	for i, event := range req.events {
		if !fresh[i].Exists() {
			fresh[i] = event
		}
		moved = moved || fresh[i].Rev != event.Rev
	}
	req.events = slices.DeleteFunc(fresh, (*record.Event).IsFinished)
	return moved, nil
}

// finishing makes the writes that finish events, leaving the originals as they were read.
func (e *Engine) finishing(events []*record.Event, status record.EventStatus, reason, purchase string) []record.Write {
	var writes []record.Write
	for _, event := range events {
		finished := *event
		finished.Purchase = cmp.Or(purchase, event.Purchase)
		finished.Attempts++
		finished.Finish(status, reason, e.now())
		writes = append(writes, record.Put(&finished))
	}
	return writes
}

// Adopt writes a purchase that has never been seen, from facts taken off a list
// page. The caller vouches that Note has been or will be given every Checkout.
// If the purchase is no longer absent, or the page may be stale, it is synced instead.
func (e *Engine) Adopt(ctx context.Context, facts entitlement.Facts, req Request) (Result, error) {
	var result Result
	err := record.Retry(func() error {
		s, err := e.load(ctx, facts.ID, facts.Customer)
		if err != nil {
			return err
		}
		if s.purchase.Exists() || s.customer.Touches > 0 {
			return errStale
		}
		u := update{facts: facts, fresh: true, cause: req.Cause}
		u.search = func() (entitlement.Checkout, error) { return entitlement.Checkout{}, nil }
		if facts.Kind == entitlement.KindSubscription {
			u.facts.Names.Checkout = new(s.customer.Noted[facts.ID])
		}
		result, err = e.apply(ctx, s, u)
		return err
	})
	if errors.Is(err, errStale) {
		return e.SyncPurchase(ctx, req)
	}
	return result, err
}

// Preview returns the facts that a Sync would store, given that reading. It writes nothing.
func (e *Engine) Preview(ctx context.Context, p *record.Purchase, reading entitlement.Facts) (entitlement.Facts, error) {
	facts := reading.After(p.Facts)
	if reflect.DeepEqual(facts.Names, p.Names) {
		return facts, nil
	}
	var err error
	facts.Names, err = e.newAccounts().forget(ctx, facts.Names, facts.Created)
	return facts, err
}
