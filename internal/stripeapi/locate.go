package stripeapi

import (
	"cmp"
	"context"
	"fmt"

	"github.com/stripe/stripe-go/v76"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
)

// checkoutLead is how long before its invoice a Checkout can have been made: a day to complete it, and a slow debit.
const checkoutLead = 31 * entitlement.Day

// Locate finds the purchase that an invoice, charge, PaymentIntent, refund or dispute belongs to.
// One payment is one purchase: a subscription's, else a Checkout's, else the invoice's, the PaymentIntent's or the charge's.
func (c *Client) Locate(ctx context.Context, kind billing.ObjectKind, id string) (billing.Target, error) {
	charge, err := c.chargeOf(ctx, kind, id)
	if err != nil {
		return billing.Target{}, err
	}
	target := targetOf(charge)
	target.ViaCharge = charge.ID
	if !target.Other {
		return target, nil
	}
	session, err := c.sessionFor(ctx, charge)
	if session != "" {
		target.Purchase, target.Other = session, false
	} else if intent := charge.PaymentIntent; kind == billing.KindPaymentIntent && charge.Invoice == nil && intent.LatestCharge == nil {
		target.Purchase, target.Other = "", false // Nobody has tried to pay it.
	}
	return target, err
}

// chargeOf reads an object, and gives what it refers to in the shape of a charge.
func (c *Client) chargeOf(ctx context.Context, kind billing.ObjectKind, id string) (*stripe.Charge, error) {
	switch kind {
	case billing.KindInvoice:
		invoice, err := fetch[stripe.Invoice](ctx, c, object(invoices, id))
		return &stripe.Charge{Invoice: invoice, PaymentIntent: invoice.PaymentIntent, Customer: invoice.Customer}, err
	case billing.KindPaymentIntent:
		intent, err := fetch[stripe.PaymentIntent](ctx, c, object(intents, id).expand("", "invoice"))
		return &stripe.Charge{Invoice: intent.Invoice, PaymentIntent: intent, Customer: intent.Customer}, err
	case billing.KindCharge:
		return fetch[stripe.Charge](ctx, c, object(charges, id).expand("", "invoice"))
	case billing.KindRefund, billing.KindDispute:
		raw, err := fetch[reversal](ctx, c, object("/v1/"+string(kind)+"s", id).expand("", "charge.invoice"))
		return cmp.Or(raw.Charge, &stripe.Charge{}), err
	default:
		return nil, fmt.Errorf("%w: a %q is not part of a purchase", billing.ErrRejected, kind)
	}
}

// sessionFor finds the Checkout Session that made a charge's PaymentIntent or invoice. It is empty if none did.
func (c *Client) sessionFor(ctx context.Context, charge *stripe.Charge) (string, error) {
	if charge.PaymentIntent != nil {
		found, err := all(ctx, c, get(sessions).with("payment_intent", charge.PaymentIntent.ID), sessionID)
		if err != nil {
			return "", err
		} else if len(found) > 0 {
			return found[0].ID, nil
		}
	}
	invoice := charge.Invoice
	if invoice == nil || invoice.Customer == nil {
		return "", nil
	}
	// A Checkout that cost nothing has an invoice and no PaymentIntent.
	since := entitlement.Time(invoice.Created).Add(-checkoutLead)
	found, err := all(ctx, c, get(sessions).with("customer", invoice.Customer.ID).with("created[gte]", unix(since)), sessionID)
	for _, session := range found {
		if session.Invoice != nil && session.Invoice.ID == invoice.ID {
			return session.ID, nil
		}
	}
	return "", err
}

// reversal is what a refund and a dispute have in common.
type reversal struct {
	stripe.APIResource
	ID     string         `json:"id"`
	Status string         `json:"status"`
	Charge *stripe.Charge `json:"charge"`
}

// targetOf names the purchase that a charge was for, unless that is a Checkout. A draft is no order yet.
func targetOf(charge *stripe.Charge) billing.Target {
	target := billing.Target{Customer: cmp.Or(charge.Customer, &stripe.Customer{}).ID}
	switch invoice := charge.Invoice; {
	case invoice != nil && invoice.Subscription != nil:
		target.Purchase, target.Invoice = invoice.Subscription.ID, invoice.ID
		return target
	case invoice != nil && invoice.Status == stripe.InvoiceStatusDraft:
	case invoice != nil:
		target.Purchase = invoice.ID
	case charge.PaymentIntent != nil:
		target.Purchase = charge.PaymentIntent.ID
	default:
		target.Purchase = charge.ID
	}
	target.Other = target.Purchase != ""
	return target
}

// Payment reads an invoice, Checkout Session, PaymentIntent or charge as a
// payment, whether or not it belongs to a purchase.
func (c *Client) Payment(ctx context.Context, id string) (entitlement.Payment, error) {
	p := entitlement.Payment{ID: id, State: entitlement.Open}
	var charge *stripe.Charge
	switch billing.KindOf(id) {
	case billing.KindInvoice:
		invoice, err := fetch[stripe.Invoice](ctx, c, object(invoices, id).expand("", invoiceFields...))
		if err != nil {
			return p, err
		}
		p.State, charge = invoiceState(invoice), invoice.Charge
	case billing.KindCheckout:
		session, err := fetch[stripe.CheckoutSession](ctx, c, object(sessions, id).expand("", "payment_intent.latest_charge.refunds", "invoice.charge.refunds"))
		if err != nil {
			return p, err
		}
		if s := sessionOf(session, ""); s.Complete && !s.Setup {
			p.State = orderState(session)
		}
		charge = cmp.Or(cmp.Or(session.PaymentIntent, &stripe.PaymentIntent{}).LatestCharge, cmp.Or(session.Invoice, &stripe.Invoice{}).Charge)
	case billing.KindPaymentIntent:
		intent, err := fetch[stripe.PaymentIntent](ctx, c, object(intents, id).expand("", "latest_charge.refunds"))
		if err != nil {
			return p, err
		}
		charge = intent.LatestCharge
		p.State = chargeState(charge)
	case billing.KindCharge:
		var err error
		if charge, err = fetch[stripe.Charge](ctx, c, object(charges, id).expand("", "refunds")); err != nil {
			return p, err
		}
		p.State = chargeState(charge)
	default:
		return p, fmt.Errorf("%w: %q is not an invoice, Checkout Session, PaymentIntent or charge", billing.ErrRejected, id)
	}
	if p.State != entitlement.Paid {
		return p, nil
	}
	if charge != nil {
		p.Currency, p.Created = string(charge.Currency), entitlement.Time(charge.Created)
	}
	if err := c.addCharge(ctx, &p, charge); err != nil {
		return p, err
	}
	return p, c.addDisputes(ctx, &p)
}
