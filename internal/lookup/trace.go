// Package lookup follows whatever a customer can quote, an account id, an email address
// or a Stripe id, to the purchases that bear on it, and reads what an account holds.
package lookup

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/record"
)

const (
	// maxCustomersAsked bounds the calls made for an account that has many Stripe customers.
	maxCustomersAsked = 5
	// MaxHistory is how much of an account's history is shown, and searched for purchases that have left it.
	MaxHistory = 200
)

// Stripe is what a lookup asks of Stripe.
type Stripe interface {
	Read(ctx context.Context, q billing.Query) (billing.Reading, error)
	Locate(ctx context.Context, kind billing.ObjectKind, id string) (billing.Target, error)
	PurchasesOf(ctx context.Context, customer string) ([]string, error)
	Customer(ctx context.Context, id, accountKey string) (billing.Customer, error)
	ByEmail(ctx context.Context, email string) ([]string, error)
	Event(ctx context.Context, id string) ([]byte, error)
	SubscriptionOf(ctx context.Context, item string) (string, error)
	InvoiceNumbered(ctx context.Context, number string) (string, error)
	NextInvoice(ctx context.Context, subscription string) (invoice entitlement.Invoice, whole bool, err error)
	Checkouts(ctx context.Context, w billing.Window, accountKey string) (billing.Page[billing.ListedSession], error)
	Subscriptions(ctx context.Context, w billing.Window, accountKey string) (billing.Page[billing.Listed], error)
}

// Finder holds what a lookup reads. It writes nothing.
type Finder struct {
	Store  record.Store
	Now    func() time.Time
	Reader *engine.Reader
	Stripe Stripe
	// CheckLink fails for a customer that neither we nor Stripe know.
	CheckLink func(ctx context.Context, stripeID string) error
	// Live is the mode of the events that are ours.
	Live bool
}

// Trail is where an id leads.
type Trail struct {
	// Account is set when the id is taken to be an account's.
	Account entitlement.AccountID
	// Named is the purchase that the id is, or is part of.
	Named     string
	Purchases []string
	Customers []string
	Invoices  []string
	// StripeErr is why Stripe could not be asked. What is stored has still been followed.
	StripeErr error
}

func add(list *[]string, ids ...string) {
	for _, id := range ids {
		if id != "" && !slices.Contains(*list, id) {
			*list = append(*list, id)
		}
	}
}

// Asked notes the outcome of a call to Stripe, and reports whether it succeeded.
// An id that Stripe does not know is an answer, not a failure.
func (t *Trail) Asked(err error) bool {
	if err != nil && !errors.Is(err, billing.ErrNotFound) {
		t.StripeErr = cmp.Or(t.StripeErr, err)
	}
	return err == nil
}

// Follow follows an account's or a grant's id, an email address or any Stripe id to the purchases that bear on it.
func (f *Finder) Follow(ctx context.Context, id string) (*Trail, error) {
	t := &Trail{}
	if strings.HasPrefix(id, record.GrantPrefix) {
		grant, err := record.Fetch(ctx, f.Store, record.NewGrant(id))
		if err != nil {
			return nil, err
		}
		id = cmp.Or(string(grant.Account), id)
	}
	account, err := record.Fetch(ctx, f.Store, record.NewAccount(entitlement.AccountID(id)))
	if err != nil {
		return nil, err
	}
	if address := addressIn(id); account.ID == "" && len(address) < len(id) && strings.Contains(address, "@") {
		return f.Follow(ctx, address) // The app may know its users by their addresses.
	}
	if account.ID == "" {
		if meant, err := f.meant(ctx, t, id); err != nil {
			return nil, err
		} else if meant != id {
			return f.Follow(ctx, meant)
		}
	}
	if err := f.followStripeID(ctx, t, strings.TrimSpace(id), account.ID != ""); err != nil {
		return nil, err
	}
	// An account id is opaque, so it may look like anything: what leads nowhere else is taken to be one.
	if nowhere := len(t.Purchases)+len(t.Customers) == 0; nowhere || account.ID != "" && strings.Contains(id, "@") {
		t.Account = entitlement.AccountID(id)
		if err := f.followAccount(ctx, t, account); err != nil {
			return nil, err
		}
	}
	return t, f.followCustomers(ctx, t)
}

// PaidBy is Follow for text that is not an account's id.
func (f *Finder) PaidBy(ctx context.Context, id string) (*Trail, error) {
	t := &Trail{}
	if err := f.followStripeID(ctx, t, strings.TrimSpace(id), false); err != nil {
		return nil, err
	}
	return t, f.followCustomers(ctx, t)
}

func (f *Finder) followStripeID(ctx context.Context, t *Trail, id string, isAccount bool) error {
	trigger := record.Trigger{Kind: billing.KindOf(id), Object: id}
	switch {
	case strings.Contains(id, "@"):
		return f.followEmail(ctx, t, addressIn(id))
	case strings.HasPrefix(id, "evt_") && !isAccount:
		event, err := record.Fetch(ctx, f.Store, record.NewEvent(id))
		if err != nil {
			return err
		}
		if trigger = event.Trigger; !event.Exists() {
			if body, err := f.Stripe.Event(ctx, id); t.Asked(err) {
				trigger, _, _ = ledger.Parse(body, f.Live) // One that does not parse leads nowhere.
			}
		}
	}

	switch trigger.Kind {
	case "":
		return nil
	case billing.KindCustomer:
		if t.Asked(f.CheckLink(ctx, trigger.Object)) {
			add(&t.Customers, trigger.Object)
		}
		return nil
	case billing.KindSubscription, billing.KindCheckout:
		return f.followPurchase(ctx, t, cmp.Or(trigger.Purchase, trigger.Object))
	default:
		target, err := f.Stripe.Locate(ctx, trigger.Kind, trigger.Object)
		t.Asked(err)
		add(&t.Invoices, target.Invoice)
		if target.Invoice != "" {
			// Its one-time lines, if it has any, are an order of their own.
			if order, err := record.Fetch(ctx, f.Store, record.NewPurchase(target.Invoice)); err != nil {
				return err
			} else if order.Exists() {
				add(&t.Purchases, target.Purchase)
				target.Purchase = order.ID
			}
		}
		if purchase := cmp.Or(target.Purchase, trigger.Purchase); purchase != "" {
			return f.followPurchase(ctx, t, purchase)
		}
		add(&t.Customers, target.Customer)
		return nil
	}
}

// followPurchase adds a purchase that we or Stripe know. A Checkout leads to its subscription.
func (f *Finder) followPurchase(ctx context.Context, t *Trail, id string) error {
	p, err := record.Fetch(ctx, f.Store, record.NewPurchase(id))
	if err != nil {
		return err
	}
	if !p.Exists() {
		reading, err := f.Stripe.Read(ctx, billing.Query{Purchase: id})
		if session := reading.NotOrder; session != nil && session.MadeSubscription() {
			id = session.Subscription
		} else if !t.Asked(err) && errors.Is(err, billing.ErrNotFound) {
			return nil
		}
	}
	t.Named = id
	add(&t.Purchases, id)
	return nil
}

// followAccount adds what the account holds, what it once held, its customers,
// and any recent purchase in Stripe that names it.
func (f *Finder) followAccount(ctx context.Context, t *Trail, account *record.Account) error {
	purchases, err := f.PurchasesOf(ctx, account)
	if err != nil {
		return err
	}
	for _, p := range purchases {
		add(&t.Purchases, p.ID)
		add(&t.Customers, p.Customer)
	}
	history, err := f.History(ctx, t.Account, MaxHistory)
	if err != nil {
		return err
	}
	for _, change := range history {
		if billing.KindOf(change.Source) != "" {
			add(&t.Purchases, change.Source)
		}
	}
	audits, err := f.Audits(ctx, t.Account)
	if err != nil {
		return err
	}
	for _, entry := range audits {
		if billing.KindOf(entry.Subject) == billing.KindCustomer {
			add(&t.Customers, entry.Subject)
		}
	}
	if t.StripeErr == nil && !account.Paying(entitlement.At(f.Now())) {
		return f.followRecent(ctx, t)
	}
	return nil
}

// followRecent looks through Stripe's newest page of Checkouts and of
// subscriptions. Stripe cannot search by client_reference_id, and whoever writes in has usually just paid.
func (f *Finder) followRecent(ctx context.Context, t *Trail) error {
	current, err := f.Reader.Catalog(ctx)
	if err != nil {
		return err
	}
	checkouts, err := f.Stripe.Checkouts(ctx, billing.Window{}, current.AccountKey)
	if !t.Asked(err) {
		return nil
	}
	for _, s := range checkouts.Items {
		if !s.Setup && (s.Account == t.Account || s.CustomerAccount == t.Account) {
			add(&t.Purchases, cmp.Or(s.Subscription, s.ID))
		}
	}
	subscriptions, err := f.Stripe.Subscriptions(ctx, billing.Window{}, current.AccountKey)
	t.Asked(err)
	for _, listed := range subscriptions.Items {
		if slices.Contains(listed.Facts.Names.Accounts(), t.Account) {
			add(&t.Purchases, listed.Facts.ID)
		}
	}
	return nil
}

func (f *Finder) followCustomers(ctx context.Context, t *Trail) error {
	customers := make([]*record.Customer, len(t.Customers))
	for i, id := range t.Customers {
		customers[i] = record.NewCustomer(id)
	}
	if err := record.GetAll(ctx, f.Store, customers); err != nil {
		return err
	}
	for i, customer := range customers {
		if i < maxCustomersAsked && t.StripeErr == nil {
			ids, err := f.Stripe.PurchasesOf(ctx, customer.ID)
			t.Asked(err)
			add(&t.Purchases, ids...)
		}
		add(&t.Purchases, customer.Purchases...)
	}
	return nil
}
