package stripeapi

import (
	"cmp"
	"context"
	"slices"
	"strconv"

	"github.com/stripe/stripe-go/v76"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

const charges = "/v1/charges"

func chargeID(c *stripe.Charge) string { return c.ID }

func unix(t entitlement.Time) string { return strconv.FormatInt(int64(t), 10) }

func chargeState(charge *stripe.Charge) entitlement.PaymentState {
	switch {
	case charge == nil:
		return entitlement.Open
	case charge.Status == stripe.ChargeStatusFailed, !charge.Captured && charge.Refunded:
		return entitlement.Failed
	case charge.Status == stripe.ChargeStatusSucceeded && charge.Captured:
		return entitlement.Paid
	}
	return entitlement.Processing
}

// addCharge records the charge that paid, with its refunds. A paid invoice can
// have no charge, or only a failed one.
func (c *Client) addCharge(ctx context.Context, p *entitlement.Payment, charge *stripe.Charge) error {
	switch {
	case charge == nil || charge.Status == stripe.ChargeStatusFailed:
		return nil
	case charge.Status == "":
		return incomplete(p.ID, "its charge")
	}
	p.Charge, p.Amount = charge.ID, charge.Amount
	return c.addReversals(ctx, p, charge)
}

func (c *Client) addReversals(ctx context.Context, p *entitlement.Payment, charge *stripe.Charge) error {
	p.Disputed = p.Disputed || charge.Disputed
	embedded := cmp.Or(charge.Refunds, &stripe.RefundList{})
	refunds := embedded.Data
	if embedded.HasMore {
		var err error
		if refunds, err = all(ctx, c, get("/v1/refunds").with("charge", charge.ID), func(r *stripe.Refund) string { return r.ID }); err != nil {
			return err
		}
	}
	if len(refunds) < len(embedded.Data) || len(refunds) == 0 && charge.AmountRefunded > 0 {
		return incomplete(charge.ID, "its refunds")
	}
	for _, refund := range slices.Backward(refunds) {
		p.Refunds = append(p.Refunds, entitlement.Refund{ID: refund.ID, Amount: refund.Amount, Status: string(refund.Status)})
	}
	return nil
}

// addInvoiceCharges records how a paid invoice was paid. It shows only one charge,
// so if that is not the whole amount, the rest are looked for among its customer's.
func (c *Client) addInvoiceCharges(ctx context.Context, p *entitlement.Payment, raw *stripe.Invoice) error {
	if err := c.addCharge(ctx, p, raw.Charge); err != nil {
		return err
	}
	p.Charged = entitlement.Time(cmp.Or(raw.StatusTransitions, &stripe.InvoiceStatusTransitions{}).PaidAt)
	switch {
	case p.Charge != "" && p.Amount >= raw.AmountPaid:
		p.Charged = entitlement.Time(raw.Charge.Created) // A debit is made days before its invoice is paid.
		return nil
	case raw.AmountPaid == 0 || raw.PaidOutOfBand || raw.Customer == nil:
		return nil
	}
	p.Split, p.Amount = true, raw.AmountPaid
	r := get(charges).with("customer", raw.Customer.ID).with("created[gte]", unix(p.Created)).expand("data.", "refunds")
	found, err := all(ctx, c, r, chargeID)
	if err != nil {
		return err
	}
	for _, charge := range slices.Backward(found) {
		if charge.ID != p.Charge && charge.Invoice != nil && charge.Invoice.ID == raw.ID && chargeState(charge) == entitlement.Paid {
			p.OtherCharges = append(p.OtherCharges, charge.ID)
			if err := c.addReversals(ctx, p, charge); err != nil {
				return err
			}
		}
	}
	return nil
}

// addDisputes lists a disputed payment's disputes: a charge reads the same whoever won.
func (c *Client) addDisputes(ctx context.Context, p *entitlement.Payment) error {
	if !p.Disputed {
		return nil
	}
	for _, charge := range p.Charges() {
		disputes, err := all(ctx, c, get("/v1/disputes").with("charge", charge), func(d *stripe.Dispute) string { return d.ID })
		if err != nil {
			return err
		}
		for _, dispute := range slices.Backward(disputes) {
			p.Disputes = append(p.Disputes, entitlement.Dispute{ID: dispute.ID, Status: string(dispute.Status)})
		}
	}
	if len(p.Disputes) == 0 {
		return incomplete(p.Charge, "its disputes")
	}
	return nil
}
