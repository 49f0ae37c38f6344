package stripeapi

import (
	"context"
	"net/http"

	"github.com/stripe/stripe-go/v76"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/ops/metric"
)

// NextInvoice asks Stripe for the invoice that a subscription's next renewal would make. Stripe stores nothing.
// The invoice has no id, and has only its first lines if whole is false.
func (c *Client) NextInvoice(ctx context.Context, subscription string) (invoice entitlement.Invoice, whole bool, err error) {
	// GET /v1/invoices/upcoming, which this API version documents, refuses a subscription in flexible billing mode.
	r := get(invoices+"/create_preview").with("subscription", subscription)
	r.method = http.MethodPost
	// Nothing but a forecast needs this call, so a key that may not make it must ring no alarm.
	quiet := c.config
	quiet.Metrics = metric.Discard
	raw, err := fetch[stripe.Invoice](ctx, New(quiet), r)
	if err != nil {
		return invoice, false, err
	} else if raw.Lines == nil || raw.PeriodEnd == 0 {
		return invoice, false, incomplete(subscription, "its next invoice's lines or date")
	}
	whole = !raw.Lines.HasMore
	raw.ID, raw.Created, raw.Lines.HasMore = "", raw.PeriodEnd, false
	raw.Status, raw.BillingReason = stripe.InvoiceStatusOpen, stripe.InvoiceBillingReasonSubscriptionCycle
	read, err := c.invoiceFacts(ctx, raw)
	return read.Invoice, whole, err
}

// hasUnitAmount reports whether each unit of a price costs its unit_amount, in a subscription that is billed in that currency.
func hasUnitAmount(price *stripe.Price, billedIn stripe.Currency) bool {
	return price.Currency == billedIn && price.BillingScheme != stripe.PriceBillingSchemeTiered && price.TransformQuantity == nil && !isMetered(price) &&
		(price.UnitAmount != 0 || price.UnitAmountDecimal == 0)
}

// SubscriptionOf names the subscription that has an item.
func (c *Client) SubscriptionOf(ctx context.Context, item string) (string, error) {
	raw, err := fetch[stripe.SubscriptionItem](ctx, c, object("/v1/subscription_items", item))
	return raw.Subscription, err
}

// InvoiceNumbered names the invoice that has a number, which must hold no quotation mark. It is empty if none has.
func (c *Client) InvoiceNumbered(ctx context.Context, number string) (string, error) {
	found, err := fetch[list[stripe.Invoice]](ctx, c, get(invoices+"/search").with("query", `number:"`+number+`"`))
	if err != nil || len(found.Data) == 0 || found.Data[0] == nil {
		return "", err
	}
	return found.Data[0].ID, nil
}
