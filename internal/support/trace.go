package support

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/record"
)

const (
	// maxCustomersAsked bounds the calls made for an account that has many Stripe customers.
	maxCustomersAsked = 5
	// maxHistory is how much of an account's history is shown, and searched for purchases that have left it.
	maxHistory = 200
	// maxQuery is the longest email address; ids are shorter.
	maxQuery = 320
)

// trail is where an id leads.
type trail struct {
	// account is set when the id is taken to be an account's.
	account entitlement.AccountID
	// named is the purchase that the id is, or is part of.
	named     string
	purchases []string
	customers []string
	invoices  []string
	// stripeErr is why Stripe could not be asked. What is stored has still been followed.
	stripeErr error
}

func add(list *[]string, ids ...string) {
	for _, id := range ids {
		if id != "" && !slices.Contains(*list, id) {
			*list = append(*list, id)
		}
	}
}

// asked notes the outcome of a call to Stripe, and reports whether it succeeded.
// An id that Stripe does not know is an answer, not a failure.
func (t *trail) asked(err error) bool {
	if err != nil && !errors.Is(err, billing.ErrNotFound) {
		t.stripeErr = cmp.Or(t.stripeErr, err)
	}
	return err == nil
}

// trace follows an account's or a grant's id, an email address or any Stripe id to the purchases that bear on it.
func (d *Desk) trace(ctx context.Context, id string) (*trail, error) {
	if n := len([]rune(id)); n == 0 || n > maxQuery {
		return nil, invalid("give an account id, an email address or a Stripe id, of at most %d characters", maxQuery)
	}
	t := &trail{}
	if strings.HasPrefix(id, grantPrefix) {
		grant, err := record.Fetch(ctx, d.Store, record.NewGrant(id))
		if err != nil {
			return nil, err
		}
		id = cmp.Or(string(grant.Account), id)
	}
	account, err := record.Fetch(ctx, d.Store, record.NewAccount(entitlement.AccountID(id)))
	if err != nil {
		return nil, err
	}
	if err := d.followStripeID(ctx, t, strings.TrimSpace(id), account.ID != ""); err != nil {
		return nil, err
	}
	// An account id is opaque, so it may look like anything: what leads nowhere else is taken to be one.
	if nowhere := len(t.purchases)+len(t.customers) == 0; nowhere || account.ID != "" && strings.Contains(id, "@") {
		t.account = entitlement.AccountID(id)
		if err := d.followAccount(ctx, t, account); err != nil {
			return nil, err
		}
	}
	return t, d.followCustomers(ctx, t)
}

func (d *Desk) followStripeID(ctx context.Context, t *trail, id string, isAccount bool) error {
	trigger := record.Trigger{Kind: billing.KindOf(id), Object: id}
	switch {
	case strings.Contains(id, "@"):
		ids, err := d.Stripe.ByEmail(ctx, id)
		t.asked(err)
		for _, found := range ids {
			if billing.KindOf(found) == billing.KindCustomer {
				add(&t.customers, found)
			} else {
				add(&t.purchases, found)
			}
		}
	case strings.HasPrefix(id, "evt_") && !isAccount:
		event, err := record.Fetch(ctx, d.Store, record.NewEvent(id))
		if err != nil {
			return err
		}
		if trigger = event.Trigger; !event.Exists() {
			if body, err := d.Stripe.Event(ctx, id); t.asked(err) {
				trigger, _, _ = ledger.Parse(body, d.Ledger.Live) // One that does not parse leads nowhere.
			}
		}
	}

	switch trigger.Kind {
	case "":
		return nil
	case billing.KindCustomer:
		if t.asked(d.Syncer.CheckLink(ctx, trigger.Object)) {
			add(&t.customers, trigger.Object)
		}
		return nil
	case billing.KindSubscription, billing.KindCheckout:
		return d.followPurchase(ctx, t, cmp.Or(trigger.Purchase, trigger.Object))
	default:
		target, err := d.Stripe.Locate(ctx, trigger.Kind, trigger.Object)
		t.asked(err)
		add(&t.invoices, target.Invoice)
		if target.Invoice != "" {
			// Its one-time lines, if it has any, are an order of their own.
			if order, err := record.Fetch(ctx, d.Store, record.NewPurchase(target.Invoice)); err != nil {
				return err
			} else if order.Exists() {
				add(&t.purchases, target.Purchase)
				target.Purchase = order.ID
			}
		}
		if purchase := cmp.Or(target.Purchase, trigger.Purchase); purchase != "" {
			return d.followPurchase(ctx, t, purchase)
		}
		add(&t.customers, target.Customer)
		return nil
	}
}

// followPurchase adds a purchase that we or Stripe know. A Checkout leads to its subscription.
func (d *Desk) followPurchase(ctx context.Context, t *trail, id string) error {
	p, err := record.Fetch(ctx, d.Store, record.NewPurchase(id))
	if err != nil {
		return err
	}
	if !p.Exists() {
		reading, err := d.Stripe.Read(ctx, billing.Query{Purchase: id})
		if session := reading.NotOrder; session != nil && session.MadeSubscription() {
			id = session.Subscription
		} else if !t.asked(err) && errors.Is(err, billing.ErrNotFound) {
			return nil
		}
	}
	t.named = id
	add(&t.purchases, id)
	return nil
}

// followAccount adds what the account holds, what it once held, its customers,
// and any recent purchase in Stripe that names it.
func (d *Desk) followAccount(ctx context.Context, t *trail, account *record.Account) error {
	purchases, err := d.purchasesOf(ctx, account)
	if err != nil {
		return err
	}
	for _, p := range purchases {
		add(&t.purchases, p.ID)
		add(&t.customers, p.Customer)
	}
	history, err := d.history(ctx, t.account, maxHistory)
	if err != nil {
		return err
	}
	for _, change := range history {
		if billing.KindOf(change.Source) != "" {
			add(&t.purchases, change.Source)
		}
	}
	audits, err := d.Audit(ctx, AuditFilter{Account: t.account, Limit: maxHistory})
	if err != nil {
		return err
	}
	for _, entry := range audits {
		if billing.KindOf(entry.Subject) == billing.KindCustomer {
			add(&t.customers, entry.Subject)
		}
	}
	if t.stripeErr == nil && !account.Paying(d.now()) {
		return d.followRecent(ctx, t)
	}
	return nil
}

// followRecent looks through Stripe's newest page of Checkouts and of
// subscriptions. Stripe cannot search by client_reference_id, and whoever writes in has usually just paid.
func (d *Desk) followRecent(ctx context.Context, t *trail) error {
	current, err := d.Reader.Catalog(ctx)
	if err != nil {
		return err
	}
	checkouts, err := d.Stripe.Checkouts(ctx, "", current.AccountKey)
	if !t.asked(err) {
		return nil
	}
	for _, s := range checkouts.Items {
		if !s.Setup && (s.Account == t.account || s.CustomerAccount == t.account) {
			add(&t.purchases, cmp.Or(s.Subscription, s.ID))
		}
	}
	subscriptions, err := d.Stripe.Subscriptions(ctx, "", current.AccountKey)
	t.asked(err)
	for _, listed := range subscriptions.Items {
		if slices.Contains(listed.Facts.Names.Accounts(), t.account) {
			add(&t.purchases, listed.Facts.ID)
		}
	}
	return nil
}

func (d *Desk) followCustomers(ctx context.Context, t *trail) error {
	customers := make([]*record.Customer, len(t.customers))
	for i, id := range t.customers {
		customers[i] = record.NewCustomer(id)
	}
	if err := record.GetAll(ctx, d.Store, customers); err != nil {
		return err
	}
	for i, customer := range customers {
		if i < maxCustomersAsked && t.stripeErr == nil {
			ids, err := d.Stripe.PurchasesOf(ctx, customer.ID)
			t.asked(err)
			add(&t.purchases, ids...)
		}
		add(&t.purchases, customer.Purchases...)
	}
	return nil
}

// history reads an account's changes, newest first; a limit of zero is all.
func (d *Desk) history(ctx context.Context, account entitlement.AccountID, limit int) ([]*record.Change, error) {
	return record.Collect[record.Change](ctx, d.Store, d.Store.Under(ctx, record.HistoryOf(account)), limit)
}
