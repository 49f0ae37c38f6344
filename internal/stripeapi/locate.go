package stripeapi

import (
	"cmp"
	"context"
	"fmt"

	"github.com/stripe/stripe-go/v76"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
)

// Locate finds the purchase that an invoice, charge, PaymentIntent, refund or dispute belongs to.
func (c *Client) Locate(ctx context.Context, kind billing.ObjectKind, id string) (billing.Target, error) {
	var charge *stripe.Charge
	switch kind {
	case billing.KindInvoice:
		invoice, err := fetch[stripe.Invoice](ctx, c, object("/v1/invoices", id))
		if err != nil {
			return billing.Target{}, err
		}
		charge = &stripe.Charge{Invoice: invoice, PaymentIntent: invoice.PaymentIntent, Customer: invoice.Customer}
	case billing.KindPaymentIntent:
		intent, err := fetch[stripe.PaymentIntent](ctx, c, object("/v1/payment_intents", id).expand("", "invoice"))
		if err != nil {
			return billing.Target{}, err
		}
		charge = &stripe.Charge{Invoice: intent.Invoice, PaymentIntent: intent, Customer: intent.Customer}
	case billing.KindCharge:
		var err error
		if charge, err = fetch[stripe.Charge](ctx, c, object("/v1/charges", id).expand("", "invoice")); err != nil {
			return billing.Target{}, err
		}
	case billing.KindRefund, billing.KindDispute:
		raw, err := fetch[reversal](ctx, c, object("/v1/"+string(kind)+"s", id).expand("", "charge.invoice"))
		if err != nil {
			return billing.Target{}, err
		}
		charge = cmp.Or(raw.Charge, &stripe.Charge{})
	default:
		return billing.Target{}, fmt.Errorf("%w: a %q is not part of a purchase", billing.ErrRejected, kind)
	}

	target := targetOf(charge)
	if target.Purchase != "" || charge.PaymentIntent == nil {
		return target, nil
	}
	found, err := all(ctx, c, get(sessions).with("payment_intent", charge.PaymentIntent.ID), sessionID)
	if len(found) > 0 {
		target.Purchase = found[0].ID
	}
	return target, err
}

// reversal is what a refund and a dispute have in common.
type reversal struct {
	stripe.APIResource
	ID     string         `json:"id"`
	Status string         `json:"status"`
	Charge *stripe.Charge `json:"charge"`
}

// targetOf names the subscription whose invoice a charge was for, if any.
func targetOf(charge *stripe.Charge) billing.Target {
	var target billing.Target
	if charge.Customer != nil {
		target.Customer = charge.Customer.ID
	}
	if invoice := charge.Invoice; invoice != nil && invoice.Subscription != nil {
		target.Purchase, target.Invoice = invoice.Subscription.ID, invoice.ID
	}
	return target
}

// Payment reads an invoice, Checkout Session, PaymentIntent or charge as a
// payment, whether or not it belongs to a purchase.
func (c *Client) Payment(ctx context.Context, id string) (entitlement.Payment, error) {
	p := entitlement.Payment{ID: id, State: entitlement.Open}
	var charge *stripe.Charge
	switch billing.KindOf(id) {
	case billing.KindInvoice:
		invoice, err := fetch[stripe.Invoice](ctx, c, object("/v1/invoices", id).expand("", invoiceFields...))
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
		intent, err := fetch[stripe.PaymentIntent](ctx, c, object("/v1/payment_intents", id).expand("", "latest_charge.refunds"))
		if err != nil {
			return p, err
		}
		charge = intent.LatestCharge
		p.State = chargeState(charge)
	case billing.KindCharge:
		var err error
		if charge, err = fetch[stripe.Charge](ctx, c, object("/v1/charges", id).expand("", "refunds")); err != nil {
			return p, err
		}
		p.State = chargeState(charge)
	default:
		return p, fmt.Errorf("%w: %q is not an invoice, Checkout Session, PaymentIntent or charge", billing.ErrRejected, id)
	}
	if p.State != entitlement.Paid {
		return p, nil
	}
	if err := c.addCharge(ctx, &p, charge); err != nil {
		return p, err
	}
	return p, c.addDisputes(ctx, &p)
}

func chargeState(charge *stripe.Charge) entitlement.PaymentState {
	switch {
	case charge == nil:
		return entitlement.Open
	case charge.Status == stripe.ChargeStatusFailed:
		return entitlement.Failed
	case charge.Status == stripe.ChargeStatusSucceeded && charge.Captured:
		return entitlement.Paid
	}
	return entitlement.Processing
}
