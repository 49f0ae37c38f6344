package stripeapi

import (
	"cmp"
	"context"
	"fmt"

	"github.com/stripe/stripe-go/v76"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
)

const intents = "/v1/payment_intents"

// readOther reads an order that is not a Checkout. Locate must have named it, since
// only that tells it from the invoice or the PaymentIntent of some other purchase.
func (c *Client) readOther(ctx context.Context, q billing.Query) (billing.Reading, error) {
	var facts entitlement.Facts
	var err error
	switch kind := billing.KindOf(q.Purchase); kind {
	case billing.KindInvoice:
		facts, err = c.invoiceOrder(ctx, q)
	case billing.KindPaymentIntent:
		facts, err = c.intentOrder(ctx, q)
	case billing.KindCharge:
		facts, err = c.chargeOrder(ctx, q)
	default:
		err = fmt.Errorf("%w: %q is not the id of a purchase", billing.ErrRejected, q.Purchase)
	}
	if err == nil {
		facts, err = c.Complete(ctx, facts)
	}
	return billing.Reading{Facts: facts}, err
}

// otherOrder makes the facts of an order from its Stripe object's customer and metadata.
func otherOrder(order entitlement.Order, created int64, customer *stripe.Customer, metadata map[string]string, accountKey string) (entitlement.Facts, error) {
	id := order.Payment.ID
	if id == "" || created == 0 || metadata == nil {
		return entitlement.Facts{}, incomplete(cmp.Or(id, "a payment"), "its date or metadata")
	}
	names, err := customerNames(customer, accountKey)
	names.Subscription, names.Checkout, order.Plan = accountIn(metadata[accountKey]), &entitlement.Checkout{}, metadata[entitlement.PlanKey]
	return entitlement.Facts{
		ID: id, Kind: entitlement.KindOrder, Customer: cmp.Or(customer, &stripe.Customer{}).ID,
		Created: entitlement.Time(created), Order: &order, Names: names,
	}, err
}

// invoiceOrder reads an invoice's one-time lines. On a subscription's invoice they
// go to the account that the subscription names, unless the invoice names another.
func (c *Client) invoiceOrder(ctx context.Context, q billing.Query) (entitlement.Facts, error) {
	raw, err := fetch[stripe.Invoice](ctx, c, object(invoices, q.Purchase).expand("", "customer", "subscription").expand("", invoiceFields...))
	if err != nil {
		return entitlement.Facts{}, err
	}
	invoice, err := c.invoiceFacts(ctx, raw)
	if err != nil {
		return entitlement.Facts{}, err
	}
	order := entitlement.Order{Origin: entitlement.FromInvoice, Items: invoice.oneTime, Payment: invoice.Payment}
	if raw.Subscription != nil {
		order.Origin, order.Subscription = entitlement.FromSubscription, raw.Subscription.ID
	}
	facts, err := otherOrder(order, raw.Created, raw.Customer, raw.Metadata, q.AccountKey)
	if err != nil || raw.Subscription == nil {
		return facts, err
	} else if raw.Subscription.Metadata == nil {
		return facts, incomplete(raw.ID, "its subscription")
	}
	facts.Names.Subscription = cmp.Or(facts.Names.Subscription, accountIn(raw.Subscription.Metadata[q.AccountKey]))
	facts.Names.Checkout, err = c.checkoutOf(ctx, raw.Subscription.ID, q.AccountKey)
	return facts, err
}

func (c *Client) intentOrder(ctx context.Context, q billing.Query) (entitlement.Facts, error) {
	raw, err := fetch[stripe.PaymentIntent](ctx, c, object(intents, q.Purchase).expand("", "customer", "latest_charge.refunds"))
	if err != nil {
		return entitlement.Facts{}, err
	}
	payment := entitlement.Payment{
		ID: raw.ID, State: intentState(raw), Created: entitlement.Time(raw.Created), Amount: raw.Amount, Currency: string(raw.Currency),
	}
	switch {
	case raw.Status == "", payment.State == entitlement.Paid && raw.LatestCharge == nil:
		return entitlement.Facts{}, incomplete(q.Purchase, "its status or charge")
	case payment.State == entitlement.Paid:
		if err := c.addOrderCharge(ctx, &payment, raw.LatestCharge); err != nil {
			return entitlement.Facts{}, err
		}
	}
	facts, err := otherOrder(entitlement.Order{Origin: entitlement.FromPaymentIntent, Payment: payment}, raw.Created, raw.Customer, raw.Metadata, q.AccountKey)
	return withGuest(facts, raw.LatestCharge), err
}

// intentState counts a payment that is authorized and not yet captured as on its way.
func intentState(raw *stripe.PaymentIntent) entitlement.PaymentState {
	switch raw.Status {
	case stripe.PaymentIntentStatusSucceeded:
		return entitlement.Paid
	case stripe.PaymentIntentStatusRequiresPaymentMethod, stripe.PaymentIntentStatusCanceled:
		return entitlement.Failed
	default:
		return entitlement.Processing
	}
}

func (c *Client) chargeOrder(ctx context.Context, q billing.Query) (entitlement.Facts, error) {
	raw, err := fetch[stripe.Charge](ctx, c, object(charges, q.Purchase).expand("", "customer", "refunds"))
	if err != nil {
		return entitlement.Facts{}, err
	}
	payment := entitlement.Payment{ID: raw.ID, State: chargeState(raw), Created: entitlement.Time(raw.Created), Amount: raw.Amount, Currency: string(raw.Currency)}
	if raw.Status == "" || payment.State == entitlement.Paid {
		if err := c.addOrderCharge(ctx, &payment, raw); err != nil {
			return entitlement.Facts{}, err
		}
	}
	facts, err := otherOrder(entitlement.Order{Origin: entitlement.FromCharge, Payment: payment}, raw.Created, raw.Customer, raw.Metadata, q.AccountKey)
	return withGuest(facts, raw), err
}

// addOrderCharge records the charge that paid for an order, and dates the payment by it.
func (c *Client) addOrderCharge(ctx context.Context, p *entitlement.Payment, charge *stripe.Charge) error {
	p.Created = entitlement.Time(charge.Created)
	return c.addCharge(ctx, p, charge)
}
