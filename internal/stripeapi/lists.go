package stripeapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/stripe/stripe-go/v76"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/entitlement"
)

func subscriptionID(s *stripe.Subscription) string { return s.ID }

func (r *request) within(w billing.Window) *request {
	if w.From != 0 {
		r.with("created[gte]", unix(w.From))
	}
	if w.Until != 0 {
		r.with("created[lt]", unix(w.Until))
	}
	return r
}

// convertPage reads one page, as large as Stripe can give in time, and converts each object on it.
func convertPage[Raw, T any](ctx context.Context, c *Client, r *request, after string, id func(*Raw) string, convert func(*Raw) T) (billing.Page[T], error) {
	var out billing.Page[T]
	size := c.pageSizes.of(r.path)
	found, err := page[Raw](ctx, c, r, after, size)
	c.pageSizes.learn(r.path, size, err)
	if err != nil {
		return out, err
	}
	for _, raw := range found.Data {
		out.Items = append(out.Items, convert(raw))
	}
	if found.HasMore {
		out.Next = id(found.Data[len(found.Data)-1])
	}
	return out, ctx.Err()
}

// Subscriptions reads a page of all the account's subscriptions, canceled ones too.
func (c *Client) Subscriptions(ctx context.Context, w billing.Window, accountKey string) (billing.Page[billing.Listed], error) {
	r := get(subscriptions).with("status", "all").expand("data.", subscriptionFields...)
	return convertPage(ctx, c, r.within(w), w.After, subscriptionID, func(raw *stripe.Subscription) billing.Listed {
		facts, err := c.subscriptionFacts(ctx, raw, accountKey)
		return billing.Listed{Facts: facts, Err: err}
	})
}

// Checkouts reads a page of all the account's completed Checkout Sessions.
func (c *Client) Checkouts(ctx context.Context, w billing.Window, accountKey string) (billing.Page[billing.ListedSession], error) {
	r := get(sessions).with("status", "complete").expand("data.", orderFields...)
	return convertPage(ctx, c, r.within(w), w.After, sessionID, func(raw *stripe.CheckoutSession) billing.ListedSession {
		listed := billing.ListedSession{Session: sessionOf(raw, accountKey)}
		if isOrder(raw) {
			facts, err := c.orderFacts(ctx, raw, accountKey)
			listed.Order = &billing.Listed{Facts: facts, Err: err}
		}
		return listed
	})
}

// Reversals reads a page of all the account's refunds or disputes.
func (c *Client) Reversals(ctx context.Context, kind billing.ObjectKind, after string) (billing.Page[billing.Reversal], error) {
	r := get("/v1/"+string(kind)+"s").expand("data.", "charge.invoice", "charge.refunds")
	return convertPage(ctx, c, r, after, func(raw *reversal) string { return raw.ID }, func(raw *reversal) billing.Reversal {
		return billing.Reversal{ID: raw.ID, Status: raw.Status, ListedCharge: c.listedCharge(ctx, cmp.Or(raw.Charge, &stripe.Charge{}))}
	})
}

// Charges reads a page of the charges made since a time.
func (c *Client) Charges(ctx context.Context, since entitlement.Time, after string) (billing.Page[billing.ListedCharge], error) {
	r := get(charges).with("created[gte]", unix(since)).expand("data.", "invoice", "refunds")
	return convertPage(ctx, c, r, after, chargeID, func(raw *stripe.Charge) billing.ListedCharge { return c.listedCharge(ctx, raw) })
}

func (c *Client) listedCharge(ctx context.Context, charge *stripe.Charge) billing.ListedCharge {
	listed := billing.ListedCharge{
		Charge: charge.ID, Created: entitlement.Time(charge.Created), State: chargeState(charge), Target: targetOf(charge),
	}
	paid := charge.Invoice
	if listed.Invoice != "" && paid.Status == stripe.InvoiceStatusPaid && paid.Charge != nil && paid.Charge.ID == charge.ID {
		paid.Charge = charge
		// An invoice that does not convert is left to a Sync, which reports why.
		if invoice, err := c.invoiceFacts(ctx, paid); err == nil {
			listed.Payment = new(invoice.Itemized())
		}
	}
	return listed
}

// rawEvent keeps an event as it was made. Each is in its own API version, which stripe.Event may not decode.
type rawEvent struct {
	stripe.APIResource
	id   string
	body []byte
}

func (e *rawEvent) UnmarshalJSON(body []byte) error {
	var head struct {
		ID string `json:"id"`
	}
	err := json.Unmarshal(body, &head)
	e.id, e.body = head.ID, bytes.Clone(body)
	return err
}

// Events reads a page of the events of those types made since a time, as their bodies.
func (c *Client) Events(ctx context.Context, types []string, since entitlement.Time, after string) (billing.Page[[]byte], error) {
	r := get("/v1/events").with("created[gte]", unix(since))
	for _, t := range types {
		r.with("types[]", t)
	}
	return convertPage(ctx, c, r, after, func(e *rawEvent) string { return e.id }, func(e *rawEvent) []byte { return e.body })
}

// Event reads the body of one event from the last 30 days.
func (c *Client) Event(ctx context.Context, id string) ([]byte, error) {
	event, err := fetch[rawEvent](ctx, c, object("/v1/events", id))
	return event.body, err
}

// Products lists the account's active products, with their active prices.
func (c *Client) Products(ctx context.Context) ([]catalog.Product, error) {
	found, err := all(ctx, c, get("/v1/products").with("active", "true"), func(p *stripe.Product) string { return p.ID })
	if err != nil {
		return nil, err
	}
	prices, err := all(ctx, c, get("/v1/prices").with("active", "true"), func(p *stripe.Price) string { return p.ID })
	if err != nil {
		return nil, err
	}
	byProduct := map[string][]catalog.Price{}
	for _, price := range slices.Backward(prices) {
		product := cmp.Or(price.Product, &stripe.Product{}).ID
		byProduct[product] = append(byProduct[product], catalog.Price{ID: price.ID, LookupKey: price.LookupKey, Recurring: price.Recurring != nil, Named: price.Metadata[entitlement.PlanKey]})
	}
	var products []catalog.Product
	for _, product := range slices.Backward(found) {
		products = append(products, catalog.Product{ID: product.ID, Name: product.Name, Prices: byProduct[product.ID]})
	}
	return products, nil
}
