package stripeapi

import (
	"context"

	"github.com/stripe/stripe-go/v76"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
)

// PaymentURL reads the address of a payment's receipt, or of an invoice's own page if no one
// charge has paid it. It is empty if there is neither. Stripe's links expire, so none is ever stored.
func (c *Client) PaymentURL(ctx context.Context, p entitlement.Payment) (string, error) {
	if p.Charge != "" && !p.Split {
		charge, err := fetch[stripe.Charge](ctx, c, object(charges, p.Charge))
		if err != nil || charge.ReceiptURL != "" {
			return charge.ReceiptURL, err
		}
	}
	if billing.KindOf(p.ID) != billing.KindInvoice {
		return "", nil
	}
	invoice, err := fetch[stripe.Invoice](ctx, c, object(invoices, p.ID))
	return invoice.HostedInvoiceURL, err
}
