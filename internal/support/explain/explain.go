// Package explain says why an account has the access that it has, and what is in the way. It writes nothing.
package explain

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/support/lookup"
)

const (
	// maxShown bounds the purchases that one explanation reads from Stripe, so that it answers in seconds.
	maxShown = 20
	// maxPayments is how much of a purchase's payment history is read: ten years of months.
	maxPayments = 120
	// maxUnfinished bounds the pending and the failed events searched for the account's own.
	maxUnfinished = 1000
)

// Explainer holds what an explanation reads.
type Explainer struct {
	Store  record.Store
	Now    func() time.Time
	Reader *engine.Reader
	Finder *lookup.Finder
	Ledger *ledger.Ledger
}

// Explanation is what an account has, why, and what is in the way.
type Explanation struct {
	Query string `json:"query"`
	// Diagnoses is never empty. The first is the answer.
	Diagnoses []Diagnosis `json:"diagnoses"`
	// Entitlements is for the account that the query led to. Its account is empty if it led to none.
	Entitlements entitlement.Answer `json:"entitlements"`
	Purchases    []Purchase         `json:"purchases"`
	// MorePurchases counts older ones that are left out.
	MorePurchases int             `json:"more_purchases,omitempty"`
	Grants        []*record.Grant `json:"grants"`
	// Timeline is the account's history, newest first.
	Timeline []*record.Change `json:"timeline"`
	// StripeError is set if Stripe could not be read. What is stored is still shown.
	StripeError string      `json:"stripe_error,omitempty"`
	At          record.Time `json:"at"`
	// Spans lays the account's access out in time, for drawing.
	Spans []entitlement.Span `json:"-"`
}

// Purchase is one purchase as we have it, beside what Stripe says now.
type Purchase struct {
	ID       string            `json:"id"`
	Customer string            `json:"customer,omitempty"`
	Owner    entitlement.Owner `json:"owner,omitzero"`
	Erased   bool              `json:"erased,omitempty"`
	// Ours is nil if we have never seen the purchase, and Stripe is nil if it could not be read.
	Ours   *entitlement.Facts `json:"ours"`
	Stripe *entitlement.Facts `json:"stripe"`
	// StripeSays is set when Stripe answered, but not with a purchase.
	StripeSays string      `json:"stripe_says,omitempty"`
	Differs    bool        `json:"differs"`
	Synced     record.Time `json:"synced,omitempty"`
	// Source is the stored decision, and Reason is its rule in words.
	Source entitlement.Source `json:"decision,omitzero"`
	Reason string             `json:"reason,omitempty"`
	// Ends is when the purchase's access ends, passes laid out; zero if it gives none.
	Ends     record.Time           `json:"ends,omitempty"`
	Payments []entitlement.Payment `json:"payments"`
	// Events lists its pending and failed events.
	Events []*record.Event `json:"events"`

	// checkout is set for a Checkout Session that bought nothing.
	checkout *billing.Session
}

// facts is the best that is known of the purchase, or nil.
func (p Purchase) facts() *entitlement.Facts { return cmp.Or(p.Stripe, p.Ours) }

// Explain answers "I paid but have no access" from an account id, an email
// address or any Stripe id. It writes nothing, and the address is never stored.
func (e *Explainer) Explain(ctx context.Context, id string) (Explanation, error) {
	if err := support.CheckQuery(id); err != nil {
		return Explanation{}, err
	}
	t, err := e.Finder.Follow(ctx, id)
	if err != nil {
		return Explanation{}, err
	}
	x := Explanation{Query: id, At: entitlement.At(e.Now()), Purchases: []Purchase{}}
	current, err := e.Reader.Catalog(ctx)
	if err != nil {
		return x, err
	}
	stored := record.NewPurchases(t.Purchases)
	if err := record.GetAll(ctx, e.Store, stored); err != nil {
		return x, err
	}
	// One that we have never seen is the likeliest cause, so it is never among those left out.
	slices.SortStableFunc(stored, func(a, b *record.Purchase) int {
		return cmp.Compare(cmp.Or(b.Created, entitlement.Forever), cmp.Or(a.Created, entitlement.Forever))
	})
	unfinished, err := e.unfinishedEvents(ctx)
	if err != nil {
		return x, err
	}
	show := func(purchases []*record.Purchase) error {
		for _, p := range purchases {
			switch {
			case slices.ContainsFunc(x.Purchases, func(shown Purchase) bool { return shown.ID == p.ID }):
			case len(x.Purchases) == maxShown:
				x.MorePurchases++
			default:
				view, err := e.examine(ctx, t, p, current.Catalog, unfinished)
				if err != nil {
					return err
				}
				x.Purchases = append(x.Purchases, view)
			}
		}
		return nil
	}
	if err := show(stored); err != nil {
		return x, err
	}

	x.Entitlements.Account = cmp.Or(t.Account, likeliestAccount(x.Purchases, x.At))
	account, err := record.Fetch(ctx, e.Store, record.NewAccount(x.Entitlements.Account))
	if err != nil {
		return x, err
	}
	if t.Account == "" {
		others, err := e.Finder.PurchasesOf(ctx, account)
		if err == nil {
			err = show(slices.DeleteFunc(others, func(p *record.Purchase) bool { return slices.Contains(t.Purchases, p.ID) }))
		}
		if err != nil {
			return x, err
		}
	}
	if err := e.describeAccount(ctx, &x, account, current.Catalog); err != nil {
		return x, err
	}
	if t.StripeErr != nil {
		x.StripeError = t.StripeErr.Error()
	}
	x.Diagnoses = diagnose(x, t)
	return x, nil
}

// likeliestAccount picks the account that a Stripe id or an email is about: the
// owner of the newest purchase that is live or unseen, or else of the newest.
func likeliestAccount(purchases []Purchase, now record.Time) entitlement.AccountID {
	var newest entitlement.AccountID
	for _, p := range purchases {
		if p.Owner.Account != "" && (p.Ends > now || p.Ours == nil) {
			return p.Owner.Account
		}
		newest = cmp.Or(newest, p.Owner.Account)
	}
	return newest
}

func (e *Explainer) describeAccount(ctx context.Context, x *Explanation, account *record.Account, current entitlement.Catalog) (err error) {
	all, err := e.Reader.AllSources(ctx, account)
	if err != nil {
		return err
	}
	x.Spans = all.Spans()
	x.Entitlements.Version, x.Entitlements.Features, x.Entitlements.Notices = account.Version, account.At(x.At, current.Free), account.Notices()
	if x.Grants, err = e.Finder.GrantsOf(ctx, account); err != nil {
		return err
	}
	x.Timeline, err = e.Finder.History(ctx, x.Entitlements.Account, lookup.MaxHistory)
	return err
}

func (e *Explainer) unfinishedEvents(ctx context.Context) ([]*record.Event, error) {
	var events []*record.Event
	for _, status := range []record.EventStatus{record.Failed, record.Pending} {
		found, err := e.Ledger.List(ctx, ledger.Filter{Status: status, Limit: maxUnfinished})
		if err != nil {
			return nil, err
		}
		events = append(events, found...)
	}
	return events, nil
}

// examine puts what is stored of a purchase beside what Stripe says.
func (e *Explainer) examine(ctx context.Context, t *lookup.Trail, p *record.Purchase, current entitlement.Catalog, unfinished []*record.Event) (Purchase, error) {
	view := Purchase{ID: p.ID, Owner: p.Owner, Erased: p.Erased, Synced: p.Synced, Events: []*record.Event{}}
	if p.Exists() {
		view.Ours = &p.Facts
		if err := e.addDecision(ctx, &view); err != nil {
			return view, err
		}
	}
	if t.StripeErr == nil {
		if err := e.addStripe(ctx, t, &view, p, current.AccountKey); err != nil {
			return view, err
		}
	}
	var err error
	if view.Payments, err = e.Finder.PaymentsOf(ctx, p.ID, maxPayments); err != nil {
		return view, err
	}
	objects := []string{p.ID}
	if f := view.facts(); f != nil {
		view.Customer = f.Customer
		for _, payment := range slices.Concat(f.Payments(), view.Payments) {
			objects = append(objects, payment.ID, payment.Charge)
			for _, refund := range payment.Refunds {
				objects = append(objects, refund.ID)
			}
			for _, dispute := range payment.Disputes {
				objects = append(objects, dispute.ID)
			}
		}
		objects = append(objects, f.Customer, cmp.Or(f.Names.Checkout, &entitlement.Checkout{}).ID)
	}
	for _, event := range unfinished {
		if event.Purchase == p.ID || event.Object != "" && slices.Contains(objects, event.Object) {
			view.Events = append(view.Events, event)
		}
	}
	return view, nil
}

// addDecision copies the decision stored with the purchase's account. It is never worked out again here.
func (e *Explainer) addDecision(ctx context.Context, view *Purchase) error {
	owner, err := record.Fetch(ctx, e.Store, record.NewAccount(view.Owner.Account))
	if err != nil {
		return err
	}
	all, err := e.Reader.AllSources(ctx, owner)
	view.Source, _ = all.Source(view.ID)
	view.Reason = view.Source.Reason()
	for _, span := range all.Spans() {
		if span.Source == view.ID {
			view.Ends = max(view.Ends, span.Until)
		}
	}
	view.Ends = cmp.Or(view.Ends, view.Source.Until)
	return err
}

func (e *Explainer) addStripe(ctx context.Context, t *lookup.Trail, view *Purchase, p *record.Purchase, accountKey string) error {
	reading, err := e.Finder.Stripe.Read(ctx, billing.Query{Purchase: p.ID, AccountKey: accountKey, FindCheckout: true})
	switch session := reading.NotOrder; {
	case session != nil:
		view.StripeSays, view.checkout = session.Outcome(), session
		view.Owner.Account = cmp.Or(session.Account, session.CustomerAccount)
		return nil
	case errors.Is(err, billing.ErrNotFound):
		view.StripeSays = "Stripe does not know this purchase"
		return nil
	case !t.Asked(err):
		return nil
	}
	facts, err := e.Reader.Preview(ctx, p, reading.Facts)
	if err != nil {
		return err
	}
	view.Stripe, view.Differs = &facts, !p.Agrees(facts)
	if p.Exists() {
		return nil
	}
	customer, err := record.Fetch(ctx, e.Store, record.NewCustomer(facts.Customer))
	view.Owner = entitlement.OwnerOf(facts, entitlement.Links{Customer: customer.Link, FirstCheckout: customer.First.Account})
	return err
}
