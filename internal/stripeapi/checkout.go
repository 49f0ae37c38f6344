package stripeapi

import (
	"cmp"
	"context"

	"github.com/stripe/stripe-go/v76"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
)

const sessions = "/v1/checkout/sessions"

var orderFields = []string{"customer", "line_items", "payment_intent.latest_charge.refunds"}

func sessionID(s *stripe.CheckoutSession) string { return s.ID }

func sessionOf(raw *stripe.CheckoutSession, accountKey string) billing.Session {
	s := billing.Session{
		Checkout: entitlement.Checkout{ID: raw.ID, Created: entitlement.Time(raw.Created), Account: accountIn(raw.Metadata[accountKey])},
		Setup:    raw.Mode == stripe.CheckoutSessionModeSetup,
		Complete: raw.Status == stripe.CheckoutSessionStatusComplete,
		Expired:  raw.Status == stripe.CheckoutSessionStatusExpired,
	}
	if reference := accountIn(raw.ClientReferenceID); s.Account == "" && reference != "" {
		s.Account, s.ByReference = reference, true
	} else if reference != s.Account {
		s.Reference = reference
	}
	if raw.Customer != nil {
		s.Customer, s.CustomerAccount = raw.Customer.ID, accountIn(raw.Customer.Metadata[accountKey])
	}
	if raw.Subscription != nil {
		s.Subscription = raw.Subscription.ID
	}
	return s
}

func isOrder(raw *stripe.CheckoutSession) bool {
	return raw.Mode == stripe.CheckoutSessionModePayment && raw.Status == stripe.CheckoutSessionStatusComplete
}

func (c *Client) readCheckout(ctx context.Context, q billing.Query) (billing.Reading, error) {
	r := object(sessions, q.Purchase).expand("", orderFields...)
	if q.FollowSession {
		r.expand("subscription.", subscriptionFields...)
	}
	raw, err := fetch[stripe.CheckoutSession](ctx, c, r)
	session := sessionOf(raw, q.AccountKey)
	switch {
	case err != nil:
		return billing.Reading{}, err
	case raw.ID == "" || raw.Mode == "" || raw.Status == "":
		return billing.Reading{}, incomplete(q.Purchase, "its mode or status")
	case q.FollowSession && session.MadeSubscription() && raw.Subscription.Status != "":
		made := subscriptionRead{client: c, query: q, invoices: invoiceWalk{client: c, subscription: session.Subscription}, checkout: &session.Checkout}
		return made.readRest(ctx, raw.Subscription)
	case !isOrder(raw):
		return billing.Reading{NotOrder: &session}, nil
	}
	facts, err := c.orderFacts(ctx, raw, q.AccountKey)
	if err == nil {
		facts, err = c.Complete(ctx, facts)
	}
	return billing.Reading{Facts: facts}, err
}

// orderFacts converts an order with its refunds, and no disputes.
func (c *Client) orderFacts(ctx context.Context, raw *stripe.CheckoutSession, accountKey string) (entitlement.Facts, error) {
	s := sessionOf(raw, accountKey)
	order := &entitlement.Order{Plan: raw.Metadata[entitlement.PlanKey], Payment: entitlement.Payment{
		ID: raw.ID, State: orderState(raw), Created: s.Created, Amount: raw.AmountTotal, Currency: string(raw.Currency),
	}}
	facts := entitlement.Facts{
		ID: raw.ID, Kind: entitlement.KindOrder, Customer: s.Customer, Created: s.Created, Order: order,
	}
	var err error
	if facts.Names, err = customerNames(raw.Customer, accountKey); err != nil {
		return facts, err
	}
	facts.Names.Checkout, facts.Names.Payer = &s.Checkout, cmp.Or(facts.Names.Payer, entitlement.PayerOf(emailOn(raw)))
	if intent := raw.PaymentIntent; order.Payment.State == entitlement.Paid && intent != nil && intent.LatestCharge != nil {
		if err := c.addOrderCharge(ctx, &order.Payment, intent.LatestCharge); err != nil {
			return facts, err
		}
	}
	switch {
	case order.Payment.State == "" || order.Payment.Created == 0:
		return facts, incomplete(raw.ID, "its payment's status or date")
	case raw.LineItems == nil || len(raw.LineItems.Data) == 0:
		return facts, incomplete(raw.ID, "its line items")
	}

	lines := raw.LineItems.Data
	if raw.LineItems.HasMore {
		r := object(sessions, raw.ID)
		r.path += "/line_items"
		if lines, err = all(ctx, c, r, func(l *stripe.LineItem) string { return l.ID }); err != nil {
			return facts, err
		} else if len(lines) < len(raw.LineItems.Data) {
			return facts, incomplete(raw.ID, "its line items")
		}
	}
	for _, line := range lines {
		item, err := itemOf(raw.ID, line.Price, line.Quantity)
		if err != nil {
			return facts, err
		} else if item.Quantity == 0 && line.AmountTotal != 0 {
			return facts, incomplete(raw.ID, "an item's quantity")
		}
		order.Items = append(order.Items, entitlement.Line{Item: item})
	}
	return facts, nil
}

// orderState reads the PaymentIntent too, since a Checkout has no failed state of its own.
func orderState(raw *stripe.CheckoutSession) entitlement.PaymentState {
	intent := cmp.Or(raw.PaymentIntent, &stripe.PaymentIntent{})
	switch raw.PaymentStatus {
	case stripe.CheckoutSessionPaymentStatusPaid, stripe.CheckoutSessionPaymentStatusNoPaymentRequired:
		if intent.Status == "" {
			return entitlement.Paid
		}
		// Whether a session is called paid before or after a manual capture is not documented.
		return intentState(intent)
	case stripe.CheckoutSessionPaymentStatusUnpaid:
		return intentState(intent)
	}
	return ""
}

// checkoutOf finds the completed Checkout that made a subscription. It is empty if there is none.
func (c *Client) checkoutOf(ctx context.Context, subscription, accountKey string) (*entitlement.Checkout, error) {
	found, err := all(ctx, c, get(sessions).with("subscription", subscription), sessionID)
	for _, raw := range found {
		if s := sessionOf(raw, accountKey); s.Complete {
			return &s.Checkout, nil
		}
	}
	return &entitlement.Checkout{}, err
}

func (c *Client) completedBy(ctx context.Context, customer string) ([]*stripe.CheckoutSession, error) {
	return all(ctx, c, get(sessions).with("customer", customer).with("status", "complete"), sessionID)
}

// FirstCheckout finds the customer's earliest completed Checkout that names an account, if any.
func (c *Client) FirstCheckout(ctx context.Context, customer, accountKey string) (entitlement.Checkout, error) {
	found, err := c.completedBy(ctx, customer)
	var first entitlement.Checkout
	for _, raw := range found {
		first = first.Earlier(sessionOf(raw, accountKey).Checkout)
	}
	return first, err
}
