package stripeapi

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/stripe/stripe-go/v76"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
)

const (
	subscriptions = "/v1/subscriptions"
	// firstInvoicePage covers a renewal or a plan change, and keeps the usual reply small.
	firstInvoicePage = 4
	// maxInvoices bounds how far back a subscription is read for access. A year of
	// daily seat changes fits, and the record stays well within DynamoDB's item.
	maxInvoices = 1000
)

var subscriptionFields = []string{"customer", "latest_invoice.charge.refunds", "latest_invoice.payment_intent"}

// Read returns what Stripe says now about one purchase.
func (c *Client) Read(ctx context.Context, q billing.Query) (billing.Reading, error) {
	switch billing.KindOf(q.Purchase) {
	case billing.KindSubscription:
		r := subscriptionRead{client: c, query: q, invoices: invoiceWalk{client: c, subscription: q.Purchase}}
		return r.read(ctx)
	case billing.KindCheckout:
		return c.readCheckout(ctx, q)
	default:
		return c.readOther(ctx, q)
	}
}

// subscriptionRead gathers a subscription in as few calls as it can. When a
// Checkout or the list of invoices is needed anyway, the subscription rides
// along with it as an expansion.
type subscriptionRead struct {
	client   *Client
	query    billing.Query
	invoices invoiceWalk
	checkout *entitlement.Checkout
}

func (r *subscriptionRead) read(ctx context.Context) (billing.Reading, error) {
	sub, err := r.subscription(ctx)
	if err != nil {
		return billing.Reading{}, err
	}
	return r.readRest(ctx, sub)
}

func (r *subscriptionRead) readRest(ctx context.Context, sub *stripe.Subscription) (billing.Reading, error) {
	facts, err := r.client.subscriptionFacts(ctx, sub, r.query.AccountKey)
	if err != nil {
		return billing.Reading{}, err
	}
	if facts, err = r.client.complete(ctx, facts, &r.invoices); err != nil {
		return billing.Reading{}, err
	}
	if err := r.addCheckout(ctx, &facts); err != nil {
		return billing.Reading{}, err
	}
	return r.withOlder(ctx, facts)
}

func (r *subscriptionRead) subscription(ctx context.Context) (*stripe.Subscription, error) {
	q := r.query
	switch {
	case q.Checkout != "":
		session, err := fetch[stripe.CheckoutSession](ctx, r.client, object(sessions, q.Checkout).expand("subscription.", subscriptionFields...))
		if err != nil {
			return nil, err
		}
		if s := sessionOf(session, q.AccountKey); s.Complete && s.Subscription == q.Purchase && session.Subscription.Status != "" {
			r.checkout = &s.Checkout
			return session.Subscription, nil
		}
	case q.JustBought:
		if sub, err := r.justBought(ctx); sub != nil || err != nil {
			return sub, err
		}
	// A paid renewal takes one call either way, so the two endpoints share the load.
	case q.Renewing && (!q.JustPaid || !r.client.pace.isBusier(invoices, objectEndpoint(subscriptions))):
		r.invoices.withSubscription = true
		newest, err := r.invoices.at(ctx, 0)
		if err != nil {
			return nil, err
		}
		if newest != nil && newest.Subscription != nil && newest.Subscription.LatestInvoice != nil && newest.Subscription.LatestInvoice.ID == newest.ID {
			newest.Subscription.LatestInvoice = newest
			return newest.Subscription, nil
		}
		r.invoices = invoiceWalk{client: r.client, subscription: q.Purchase}
	}
	return fetch[stripe.Subscription](ctx, r.client, object(subscriptions, q.Purchase).expand("", subscriptionFields...))
}

// throughCheckouts looks for the subscription's Checkout, and returns the subscription too if that brings all of it.
// Its latest invoice's refunds lie deeper than Stripe expands, so that must be the session's own invoice.
func (r *subscriptionRead) throughCheckouts(ctx context.Context) (*stripe.Subscription, error) {
	list := get(sessions).with("subscription", r.query.Purchase).expand("data.", "subscription.customer").expand("data.invoice.", invoiceFields...)
	found, err := all(ctx, r.client, list, sessionID)
	r.checkout = &entitlement.Checkout{}
	for _, raw := range found {
		s := sessionOf(raw, r.query.AccountKey)
		if !s.Complete {
			continue
		}
		r.checkout = &s.Checkout
		sub := cmp.Or(raw.Subscription, &stripe.Subscription{})
		if first := raw.Invoice; sub.Status != "" && first != nil && sub.LatestInvoice != nil && sub.LatestInvoice.ID == first.ID {
			sub.LatestInvoice = first
			return sub, nil
		}
		break
	}
	return nil, err
}

// withOlder reads the invoices that the query names and the facts do not hold.
func (r *subscriptionRead) withOlder(ctx context.Context, facts entitlement.Facts) (billing.Reading, error) {
	wanted := slices.Clone(r.query.Invoices)
	for i := 0; r.query.AllInvoices; i++ {
		invoice, err := r.invoices.at(ctx, i)
		if err != nil {
			return billing.Reading{}, err
		} else if invoice == nil {
			break
		}
		wanted = append(wanted, invoice.ID)
	}
	slices.Sort(wanted)
	held := facts.Payments()
	reading := billing.Reading{Facts: facts, Unread: map[string]error{}}
	var limited error
	for _, id := range slices.Compact(wanted) {
		if slices.ContainsFunc(held, func(p entitlement.Payment) bool { return p.ID == id }) {
			continue
		}
		err := limited
		if err == nil {
			err = r.addOlder(ctx, &reading, id)
		}
		if errors.Is(err, billing.ErrRateLimited) {
			limited = err
		}
		if err != nil {
			reading.Unread[id] = err
		}
	}
	return reading, nil
}

// addOlder reads one old invoice. It takes no more than half of the time left, so that the facts can still be committed.
func (r *subscriptionRead) addOlder(ctx context.Context, reading *billing.Reading, id string) error {
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	raw, err := r.invoices.byID(ctx, id)
	if err != nil || raw.Subscription == nil || raw.Subscription.ID != reading.Facts.ID {
		return err
	}
	invoice, err := r.client.invoiceFacts(ctx, raw)
	if err == nil {
		err = r.client.addDisputes(ctx, &invoice.Payment)
	}
	if err == nil {
		reading.Older = append(reading.Older, invoice.Invoice)
	}
	return err
}

// invoiceWalk reads a subscription's invoices, newest first, as far as it is asked to.
type invoiceWalk struct {
	client           *Client
	subscription     string
	withSubscription bool
	read             []*stripe.Invoice
	done             bool
}

// at returns the i-th newest invoice, or nil past the oldest.
func (w *invoiceWalk) at(ctx context.Context, i int) (*stripe.Invoice, error) {
	for i >= len(w.read) && !w.done {
		r := get(invoices).with("subscription", w.subscription).expand("data.", invoiceFields...)
		after, limit := "", firstInvoicePage
		if len(w.read) > 0 {
			after, limit = w.read[len(w.read)-1].ID, pageSize
		} else if w.withSubscription {
			r.expand("data.", "subscription.customer")
		}
		found, err := page[stripe.Invoice](ctx, w.client, r, after, limit)
		if err != nil {
			return nil, err
		}
		w.read, w.done = append(w.read, found.Data...), !found.HasMore
	}
	if i >= len(w.read) {
		return nil, nil
	}
	return w.read[i], nil
}

func (w *invoiceWalk) byID(ctx context.Context, id string) (*stripe.Invoice, error) {
	if i := slices.IndexFunc(w.read, func(invoice *stripe.Invoice) bool { return invoice.ID == id }); i >= 0 {
		return w.read[i], nil
	}
	return fetch[stripe.Invoice](ctx, w.client, object(invoices, id).expand("", invoiceFields...))
}

// Complete adds what a list page leaves out of a purchase: its disputes, and
// the older invoices that the rules need. For most purchases it makes no call.
func (c *Client) Complete(ctx context.Context, facts entitlement.Facts) (entitlement.Facts, error) {
	return c.complete(ctx, facts, &invoiceWalk{client: c, subscription: facts.ID})
}

func (c *Client) complete(ctx context.Context, facts entitlement.Facts, walk *invoiceWalk) (entitlement.Facts, error) {
	if facts.Kind == entitlement.KindOrder {
		facts.Order = new(*facts.Order)
		return facts, c.addDisputes(ctx, &facts.Order.Payment)
	}
	sub := *facts.Subscription
	sub.Invoices = slices.Clone(sub.Invoices)
	facts.Subscription = &sub
	if err := c.addOlderInvoices(ctx, facts.ID, &sub, walk); err != nil {
		return facts, err
	}
	for i := range sub.Invoices {
		if err := c.addDisputes(ctx, &sub.Invoices[i].Payment); err != nil {
			return facts, err
		}
	}
	return facts, nil
}

func (c *Client) addOlderInvoices(ctx context.Context, id string, sub *entitlement.Subscription, walk *invoiceWalk) error {
	// Invoices made since the subscription was read are passed over: each brings its own event.
	reached := len(sub.Invoices) == 0
	for i := 0; (len(sub.Invoices) == 0 || sub.NeedsOlderInvoices()) && i < maxInvoices; i++ {
		raw, err := walk.at(ctx, i)
		switch {
		case err != nil:
			return err
		case raw == nil && !reached:
			return incomplete(id, "its invoices")
		case raw == nil:
			return nil
		case !reached:
			reached = raw.ID == sub.Invoices[0].ID
		default:
			invoice, err := c.invoiceFacts(ctx, raw)
			if err != nil {
				return err
			}
			sub.Invoices = slices.Insert(sub.Invoices, 0, invoice.Invoice)
		}
	}
	return nil
}

// subscriptionFacts converts a subscription with its latest invoice, and no disputes.
func (c *Client) subscriptionFacts(ctx context.Context, raw *stripe.Subscription, accountKey string) (entitlement.Facts, error) {
	facts := entitlement.Facts{ID: raw.ID, Kind: entitlement.KindSubscription, Created: entitlement.Time(raw.Created)}
	sub := &entitlement.Subscription{
		Status:      entitlement.Status(raw.Status),
		PeriodStart: entitlement.Time(raw.CurrentPeriodStart), PeriodEnd: entitlement.Time(raw.CurrentPeriodEnd),
		CancelAt:         entitlement.Time(raw.CancelAt),
		SendInvoice:      raw.CollectionMethod == stripe.SubscriptionCollectionMethodSendInvoice,
		CollectionPaused: raw.PauseCollection != nil && raw.PauseCollection.Behavior != "",
		TrialEnd:         entitlement.Time(raw.TrialEnd), EndedAt: entitlement.Time(raw.EndedAt), Anchor: entitlement.Time(raw.BillingCycleAnchor),
		PendingUpdate: raw.PendingUpdate != nil,
	}
	if details := raw.CancellationDetails; details != nil && sub.Status == entitlement.Canceled {
		sub.CanceledByStripe = details.Reason == stripe.SubscriptionCancellationDetailsReasonPaymentFailed ||
			details.Reason == stripe.SubscriptionCancellationDetailsReasonPaymentDisputed
	}
	if raw.CancelAtPeriodEnd {
		sub.CancelAt = min(cmp.Or(sub.CancelAt, sub.PeriodEnd), sub.PeriodEnd)
	}
	switch {
	case raw.ID == "" || sub.Status == "" || raw.Customer == nil:
		return facts, incomplete(raw.ID, "its status or customer")
	case !sub.Status.Ended() && (sub.PeriodStart == 0 || sub.PeriodEnd == 0), sub.Status == entitlement.Trialing && sub.TrialEnd == 0:
		return facts, incomplete(raw.ID, "its period")
	case raw.Items == nil || len(raw.Items.Data) == 0 && !sub.Status.Ended():
		return facts, incomplete(raw.ID, "its items")
	}
	names, err := customerNames(raw.Customer, accountKey)
	if err != nil {
		return facts, err
	} else if raw.Metadata == nil {
		return facts, incomplete(raw.ID, "its metadata")
	}
	names.Subscription = accountIn(raw.Metadata[accountKey])
	facts.Subscription, facts.Customer, facts.Names = sub, raw.Customer.ID, names
	sub.SetupUnfinished = sub.Status == entitlement.Trialing && raw.PendingSetupIntent != nil &&
		raw.DefaultPaymentMethod == nil && raw.DefaultSource == nil && !canPay(raw.Customer)

	items := raw.Items.Data
	if raw.Items.HasMore {
		r := get("/v1/subscription_items").with("subscription", raw.ID)
		if items, err = all(ctx, c, r, func(i *stripe.SubscriptionItem) string { return i.ID }); err != nil {
			return facts, err
		}
	}
	if len(items) < len(raw.Items.Data) {
		return facts, incomplete(raw.ID, "its items")
	}
	for _, listed := range items {
		item, err := itemOf(raw.ID, listed.Price, listed.Quantity)
		if err != nil {
			return facts, err
		}
		held := entitlement.SubscriptionItem{Item: item, ID: listed.ID, Added: entitlement.Time(listed.Created)}
		if hasUnitAmount(listed.Price, raw.Currency) {
			held.UnitAmount, held.Currency = listed.Price.UnitAmount, string(raw.Currency)
		}
		sub.Items = append(sub.Items, held)
	}
	if first := slices.IndexFunc(sub.Items, func(i entitlement.SubscriptionItem) bool { return !i.Metered }); len(sub.Items) > 0 {
		item := &sub.Items[max(first, 0)]
		item.Named = cmp.Or(item.Named, raw.Metadata[entitlement.PlanKey])
	}
	if slices.ContainsFunc(sub.Items, func(i entitlement.SubscriptionItem) bool { return i.Quantity == 0 }) {
		if err := c.confirmQuantities(ctx, raw.ID); err != nil {
			return facts, err
		}
	}
	if raw.LatestInvoice != nil {
		invoice, err := c.invoiceFacts(ctx, raw.LatestInvoice)
		if err != nil {
			return facts, err
		}
		sub.Invoices = []entitlement.Invoice{invoice.Invoice}
	}
	return facts, nil
}

// confirmQuantities fails unless Stripe gives a quantity for each licensed item.
// stripe-go reads a missing one as zero, which would take the plan away.
func (c *Client) confirmQuantities(ctx context.Context, subscription string) error {
	type item struct {
		ID       string        `json:"id"`
		Price    *stripe.Price `json:"price"`
		Quantity *int64        `json:"quantity"`
	}
	items, err := all(ctx, c, get("/v1/subscription_items").with("subscription", subscription), func(i *item) string { return i.ID })
	if slices.ContainsFunc(items, func(i *item) bool { return i.Quantity == nil && !isMetered(i.Price) }) {
		return incomplete(subscription, "an item's quantity")
	}
	return err
}

// itemOf converts a quantity of a price, which the object with that id holds.
func itemOf(id string, price *stripe.Price, quantity int64) (entitlement.Item, error) {
	if price == nil || price.ID == "" || price.Product == nil {
		return entitlement.Item{}, incomplete(id, "an item's price or product")
	}
	item := entitlement.Item{Price: price.ID, Product: price.Product.ID, LookupKey: price.LookupKey, Named: price.Metadata[entitlement.PlanKey], Quantity: quantity}
	if price.Recurring != nil {
		if item.Unit = string(price.Recurring.Interval); price.Recurring.IntervalCount > 1 {
			item.Count = price.Recurring.IntervalCount
		}
	}
	if isMetered(price) {
		item.Metered, item.Quantity = true, 1
	}
	return item, nil
}

func isMetered(price *stripe.Price) bool {
	return price != nil && price.Recurring != nil && price.Recurring.UsageType == stripe.PriceRecurringUsageTypeMetered
}

// accountIn reads an account id from Stripe. Text that cannot be one names nobody.
func accountIn(text string) entitlement.AccountID {
	if id := entitlement.AccountID(text); id.Check() == nil {
		return id
	}
	return ""
}
