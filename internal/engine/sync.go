package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// Billing is what a Syncer asks of Stripe.
type Billing interface {
	Read(ctx context.Context, q billing.Query) (billing.Reading, error)
	Locate(ctx context.Context, kind billing.ObjectKind, id string) (billing.Target, error)
	Payment(ctx context.Context, id string) (entitlement.Payment, error)
	Customer(ctx context.Context, id, accountKey string) (billing.Customer, error)
	FirstCheckout(ctx context.Context, customer, accountKey string) (entitlement.Checkout, error)
}

// Syncer makes the changes that start from a read of Stripe. It is safe for concurrent use.
type Syncer struct {
	reader  *Reader
	writer  *Writer
	store   record.Store
	billing Billing
}

// NewSyncer makes a Syncer that commits through w.
func NewSyncer(w *Writer, b Billing) *Syncer {
	return &Syncer{reader: w.reader, writer: w, store: w.store, billing: b}
}

// Request asks for one purchase to be brought into line with Stripe.
type Request struct {
	// Purchase is a subscription, a Checkout Session, or another order as Billing.Locate names it.
	// A session that made a subscription stands for it.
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
	// invoiceOf gives, by an event's object, the invoice that the event is about.
	invoiceOf map[string]string
	link      *purchaseLink
	// onlyAsking is set when the caller needs an answer and not a commit, so another's commit can serve.
	onlyAsking bool
}

// Result is what a Sync left behind.
type Result struct {
	Purchase *record.Purchase
	// Changed reports whether the facts, the payment history or the owner differ from before.
	Changed bool
	// NotOrder is set, and Purchase is nil, for a Checkout Session that is unfinished or bought nothing.
	NotOrder *billing.Session
}

// errStale means that a read of Stripe may be older than what is now stored.
var errStale = errors.New("the purchase changed while Stripe was being read")

// Sync reads a purchase from Stripe and commits what follows from it.
func (s *Syncer) Sync(ctx context.Context, req Request) (Result, error) {
	var result Result
	err := record.Retry(func() (err error) {
		result, err = s.readAndCommit(ctx, &req)
		if session := result.NotOrder; session != nil && session.MadeSubscription() {
			req.Purchase, req.Checkout, req.Customer = session.Subscription, session.ID, session.Customer
			result, err = s.readAndCommit(ctx, &req)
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

// SyncPurchase is Sync for a caller that needs a purchase. Anything else is ErrNotPurchase.
func (s *Syncer) SyncPurchase(ctx context.Context, req Request) (Result, error) {
	result, err := s.Sync(ctx, req)
	if result.NotOrder != nil {
		return Result{}, NotPurchase(result.NotOrder)
	}
	return result, err
}

// fence is taken before a read of Stripe. The read may be committed only while the fence is unchanged.
type fence struct {
	purchaseRev int64
	readEpoch   int64
	accountKey  string
}

func (s stored) fence() fence {
	return fence{purchaseRev: s.purchase.Rev, readEpoch: s.customer.ReadEpoch, accountKey: s.catalog.AccountKey}
}

// holds reports whether facts that were read behind the fence may still be committed.
func (f fence) holds(s stored, facts entitlement.Facts) bool {
	now := s.fence()
	// Any event about a customer may have brought the card that a trial waits for.
	if !awaitsCard(facts) && !facts.Names.CustomerDeleted && s.customer.Excuses(f.readEpoch, pairOf(f.accountKey, facts.Names.Customer)) {
		now.readEpoch = f.readEpoch
	}
	return now == f
}

// readAndCommit makes one read of Stripe, and commits it unless it has gone stale. Losing a
// race for any other record is retried with the same read. It leaves in req what the next
// attempt should start from: the customer, and the events as they are now stored.
func (s *Syncer) readAndCommit(ctx context.Context, req *Request) (Result, error) {
	current, err := s.reader.loadPurchase(ctx, req.Purchase, req.Customer)
	if err != nil {
		return Result{}, err
	}
	if answers(current.purchase, req.events) {
		return Result{Purchase: &current.purchase}, s.finish(ctx, req.events, record.Done, "")
	}
	beforeRead := current.fence()
	reading, err := s.billing.Read(ctx, req.query(current, s.writer.now()))
	if err != nil || reading.NotOrder != nil {
		return Result{NotOrder: reading.NotOrder}, err
	}
	req.Customer = reading.Facts.Customer
	if req.onlyAsking && reading.Facts.ID != req.Purchase {
		// A session stood for its subscription. The fence is that of a record never written,
		// so this read can commit only if the subscription has never been written either.
		req.Purchase, req.Checkout = reading.Facts.ID, req.Purchase
		if current, err = s.reader.loadPurchase(ctx, req.Purchase, req.Customer); err != nil {
			return Result{}, err
		}
	}
	if err := s.syncOneTimeLines(ctx, current, reading, req); err != nil {
		return Result{}, err
	}
	search := sync.OnceValues(func() (entitlement.Checkout, error) {
		return s.billing.FirstCheckout(ctx, req.Customer, beforeRead.accountKey)
	})

	var result Result
	reload := current.customer.ID != req.Customer
	err = record.Retry(func() (err error) {
		eventsMoved := false
		if reload {
			if current, err = s.reader.loadPurchase(ctx, req.Purchase, req.Customer); err != nil {
				return err
			}
			if req.events, eventsMoved, err = s.reloadEvents(ctx, req.events); err != nil {
				return err
			}
		}
		reload = true
		if !beforeRead.holds(current, reading.Facts) || eventsMoved {
			if p := current.purchase; req.onlyAsking && p.Exists() && p.Equal(reading.Facts.After(p.Facts)) {
				result = Result{Purchase: &p}
				return nil
			}
			return errStale
		}
		u := update{
			facts: reading.Facts, older: reading.Older, fromStripe: true, link: req.link, cause: req.Cause,
			extra: s.writer.planner().finishEvents(req.answeredBy(reading), record.Done, "", req.Purchase),
		}
		if current.needsFirstCheckout(u) && (!current.customer.Searched || req.LookAgain) {
			first, err := search()
			if err != nil {
				return err
			}
			u.firstCheckout = &first
		}
		result, err = s.writer.commitPurchase(ctx, current, u)
		return err
	})
	return result, cmp.Or(err, req.unread(reading))
}

// mayBeOfSignUp takes in any event about a subscription itself, since a thin one does not say which step it announces.
func mayBeOfSignUp(e *record.Event) bool {
	return e.Hints.Step != "" || e.Kind == billing.KindSubscription
}

func (r *Request) query(s stored, now record.Time) billing.Query {
	q := billing.Query{
		Purchase: r.Purchase, AccountKey: s.catalog.AccountKey, AllInvoices: r.AllInvoices,
		Checkout: r.Checkout, FindCheckout: r.LookAgain || r.Checkout != "" || s.purchase.Names.Checkout == nil,
		FollowSession: r.onlyAsking,
		JustPaid:      slices.ContainsFunc(r.events, func(e *record.Event) bool { return e.Hints.Step == record.InvoicePaid }),
		JustBought:    !s.purchase.Exists() && slices.ContainsFunc(r.events, mayBeOfSignUp),
		SeemsNamed:    slices.ContainsFunc(r.events, func(e *record.Event) bool { return e.Hints.SubscriptionKeys.Has(s.catalog.AccountKey) }),
	}
	// A Checkout that cannot decide the owner is left to its own event, or else to the daily comparison.
	q.CheckoutOptional = !r.LookAgain && r.Checkout == "" && (q.JustBought || s.purchase.Exists()) && s.catalog.MetadataComesFirst()
	// An invoice that we last saw unpaid may have been paid unseen, and belongs in the history.
	var unpaid []string
	if sub := s.purchase.Subscription; s.purchase.Kind == entitlement.KindSubscription {
		q.Renewing = !sub.Status.Ended() && (now >= sub.PeriodEnd || len(sub.Invoices) > 1)
		for _, invoice := range sub.Invoices {
			if invoice.Outstanding() {
				unpaid = append(unpaid, invoice.ID)
			}
		}
	}
	q.Invoices = slices.Concat(r.Invoices, unpaid)
	return q
}

// Adopt writes a purchase that has never been seen from facts taken off a list page.
// The caller vouches that NoteCheckout has been or will be given
// every Checkout. If the page may be stale, or the purchase brings an order with it, it is synced instead.
func (s *Syncer) Adopt(ctx context.Context, facts entitlement.Facts, req Request) (Result, error) {
	var result Result
	err := record.Retry(func() error {
		current, err := s.reader.loadPurchase(ctx, facts.ID, facts.Customer)
		if err != nil {
			return err
		}
		oneTime := slices.ContainsFunc(facts.Payments(), func(p entitlement.Payment) bool { return p.OneTime })
		if current.purchase.Exists() || !current.customer.AllowsAdoption() || oneTime && current.catalog.Policy.OtherPayments != entitlement.Ignore {
			return errStale
		}
		u := update{facts: facts, fromStripe: true, cause: req.Cause}
		if facts.Kind == entitlement.KindSubscription {
			u.facts.Names.Checkout = new(current.customer.Noted[facts.ID])
		}
		if current.needsFirstCheckout(u) {
			u.firstCheckout = &entitlement.Checkout{} // NoteCheckout stands in for the search.
		}
		result, err = s.writer.commitPurchase(ctx, current, u)
		return err
	})
	if errors.Is(err, errStale) {
		return s.SyncPurchase(ctx, req)
	}
	return result, err
}
