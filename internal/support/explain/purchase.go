package explain

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/record"
)

const (
	// maxPayments is how much of a purchase's payment history is read: ten years of months.
	maxPayments = 120
	// maxEvents bounds the events of one status that are searched for a purchase's own.
	maxEvents = 1000
)

// Purchase is one purchase as we have it, beside what Stripe says now.
type Purchase struct {
	ID       string
	Customer string
	Owner    entitlement.Owner
	// Link is who made the link that decides its owner, and why.
	Link   *record.Audit
	Erased bool
	// Plans is what its items match in the catalogue, whether or not it gives them.
	Plans []string
	// Ours is nil if we have never seen the purchase, and Stripe is nil if it could not be read.
	Ours   *entitlement.Facts
	Stripe *entitlement.Facts
	// StripeSays is set when Stripe answered, but not with a purchase.
	StripeSays string
	Differs    bool
	Synced     record.Time
	// Source is the stored decision, and Reason is its rule in words.
	Source entitlement.Source
	Reason string
	// Ends is when the purchase's access ends, passes laid out; zero if it gives none.
	Ends     record.Time
	Payments []entitlement.Payment
	// Events lists its pending and failed events.
	Events []*record.Event

	// held is what it gives its owner, past and to come.
	held []record.Held
	// pack is set for an order of credits alone, and usedUp once it has none left.
	pack, usedUp bool
	// next is the source that reading Stripe would store, and nextOwner whose it would be. Both are set if it differs.
	next      entitlement.Source
	nextOwner entitlement.Owner
	// ifRead is what that would change, and ifLinked what a link to the account that was asked about would take.
	ifRead   []engine.Outcome
	ifLinked string
	// steps is its part of the forecast.
	steps []Step
	// dismissed is an event for it that failed and was set aside since it was last read.
	dismissed *record.Event
	// checkout is set for a Checkout Session that bought nothing.
	checkout *billing.Session
}

// Facts is what we have of the purchase, or else what Stripe has. It has no kind if neither is known.
func (p Purchase) Facts() entitlement.Facts { return *cmp.Or(p.Ours, p.Stripe, &entitlement.Facts{}) }

// Noun says what sort of purchase it is.
func (p Purchase) Noun() string {
	switch f := p.Facts(); {
	case f.Kind == entitlement.KindSubscription:
		return "subscription"
	case p.checkout != nil:
		return "unfinished Checkout"
	case f.Kind == entitlement.KindOrder:
		return orderNouns[f.Order.Origin]
	}
	return "purchase"
}

var orderNouns = map[entitlement.Origin]string{
	entitlement.FromCheckout: "order", entitlement.FromInvoice: "invoice", entitlement.FromSubscription: "one-time charge",
	entitlement.FromPaymentIntent: "payment", entitlement.FromCharge: "payment",
}

func (q *inquiry) readEvents(ctx context.Context) error {
	for _, status := range []record.EventStatus{record.Failed, record.Pending} {
		found, err := q.Ledger.List(ctx, ledger.Filter{Status: status, Limit: maxEvents})
		if err != nil {
			return err
		}
		q.unfinished = append(q.unfinished, found...)
	}
	return nil
}

// examine puts what is stored of a purchase beside what Stripe says.
func (q *inquiry) examine(ctx context.Context, p *record.Purchase) (view Purchase, err error) {
	view = Purchase{ID: p.ID, Owner: p.Owner, Erased: p.Erased, Synced: p.Synced}
	if p.Exists() {
		view.Ours = &p.Facts
	}
	if q.trail.StripeErr == nil {
		if err := q.addStripe(ctx, &view, p); err != nil {
			return view, err
		}
	}
	view.Customer, view.Plans = view.Facts().Customer, q.plansOf(view.Facts())
	if view.Payments, err = q.Finder.PaymentsOf(ctx, p.ID, maxPayments); err != nil {
		return view, err
	}
	for _, step := range []func(context.Context, *Purchase) error{q.addDecision, q.addLink, q.addEvents} {
		if err := step(ctx, &view); err != nil {
			return view, err
		}
	}
	return view, nil
}

func (q *inquiry) plansOf(f entitlement.Facts) (plans []string) {
	for _, item := range f.Items() {
		if plan, matches := q.catalog.Match(item); matches && !slices.Contains(plans, plan) {
			plans = append(plans, plan)
		}
	}
	if len(plans) == 0 && f.Kind == entitlement.KindOrder {
		if _, known := q.catalog.Plan(f.Order.Plan); known {
			return []string{f.Order.Plan}
		}
	}
	return plans
}

// addDecision copies the decision stored with the purchase's account. It is never worked out again here.
func (q *inquiry) addDecision(ctx context.Context, view *Purchase) error {
	access, err := q.accessOf(ctx, view.Owner.Account)
	view.Source, _ = access.Source(view.ID)
	view.Reason, view.held = view.Source.Reason(), heldBy(record.HeldIn(access), view.ID)
	view.Ends = cmp.Or(lastEnd(view.held), view.Source.Until)
	view.pack, view.usedUp = access.IsPack(view.ID), access.UsedUp()[view.ID]
	return err
}

func (q *inquiry) addStripe(ctx context.Context, view *Purchase, p *record.Purchase) error {
	reading, err := q.Finder.Stripe.Read(ctx, billing.Query{Purchase: p.ID, AccountKey: q.catalog.AccountKey, FindCheckout: true})
	switch session := reading.NotOrder; {
	case session != nil:
		view.StripeSays, view.checkout = session.Outcome(), session
		view.Owner.Account = cmp.Or(session.Account, session.CustomerAccount)
		return nil
	case errors.Is(err, billing.ErrNotFound):
		view.StripeSays = "Stripe does not know this purchase"
		return nil
	case !q.trail.Asked(err):
		return nil
	}
	facts, err := q.Reader.Preview(ctx, p, reading.Facts)
	if err != nil {
		return err
	}
	if view.Stripe, view.Differs = &facts, !p.Shows(facts); !view.Differs {
		return nil
	}
	customer, err := record.Fetch(ctx, q.Store, record.NewCustomer(facts.Customer))
	view.nextOwner = q.catalog.OwnerOf(facts, customer.Links(p.Link))
	view.next = entitlement.SourceOf(facts, view.nextOwner.Basis, q.At, q.catalog)
	if !p.Exists() {
		view.Owner = view.nextOwner
	}
	if err != nil {
		return err
	}
	return q.rehearse(ctx, view)
}

func (q *inquiry) addLink(ctx context.Context, view *Purchase) error {
	subjects := map[entitlement.Basis][]string{
		entitlement.ByPurchaseLink: {view.ID, cmp.Or(view.Facts().Names.Checkout, &entitlement.Checkout{}).ID},
		entitlement.ByCustomerLink: {view.Customer},
	}[view.Owner.Basis]
	if subjects == nil {
		return nil
	}
	entries, err := q.Finder.Audits(ctx, view.Owner.Account)
	if i := slices.IndexFunc(entries, func(a *record.Audit) bool {
		return (a.Action == record.ActionLink || a.Action == record.ActionClaim) && slices.Contains(subjects, a.Subject)
	}); i >= 0 {
		view.Link = entries[i]
	}
	return err
}

func (q *inquiry) addEvents(ctx context.Context, view *Purchase) error {
	f := *cmp.Or(view.Stripe, view.Ours, &entitlement.Facts{})
	objects := []string{view.ID, f.Customer, cmp.Or(f.Names.Checkout, &entitlement.Checkout{}).ID}
	for _, payment := range slices.Concat(f.Payments(), view.Payments) {
		objects = append(objects, payment.ID, payment.Charge)
		for _, refund := range payment.Refunds {
			objects = append(objects, refund.ID)
		}
		for _, dispute := range payment.Disputes {
			objects = append(objects, dispute.ID)
		}
	}
	unrelated := func(e *record.Event) bool {
		return e.Purchase != view.ID && (e.Object == "" || !slices.Contains(objects, e.Object))
	}
	view.Events = slices.DeleteFunc(append([]*record.Event{}, q.unfinished...), unrelated)
	if !view.Differs || len(view.Events) > 0 {
		return nil
	}
	ignored, err := q.Ledger.List(ctx, ledger.Filter{Status: record.Ignored, Since: cmp.Or(view.Synced, f.Created), Limit: maxEvents})
	if i := slices.IndexFunc(ignored, func(e *record.Event) bool { return !unrelated(e) && ledger.WasDismissed(e) }); i >= 0 {
		view.dismissed = ignored[i]
	}
	return err
}
