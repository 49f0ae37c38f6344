package stripeapi

import (
	"cmp"
	"context"

	"github.com/stripe/stripe-go/v76"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
)

const invoices = "/v1/invoices"

var invoiceFields = []string{"charge.refunds", "payment_intent"}

// invoiceRead is an invoice, converted with its refunds and no disputes.
type invoiceRead struct {
	entitlement.Invoice
	// oneTime holds the lines that are no part of a subscription.
	oneTime []entitlement.Line
	// lastIsWhole is set if the last of its lines is no proration.
	lastIsWhole bool
}

func (c *Client) invoiceFacts(ctx context.Context, raw *stripe.Invoice) (invoiceRead, error) {
	invoice := invoiceRead{Invoice: entitlement.Invoice{
		Payment: entitlement.Payment{
			ID: raw.ID, State: invoiceState(raw), Created: entitlement.Time(raw.Created),
			Amount: raw.AmountDue, Currency: string(raw.Currency), Attempts: raw.AttemptCount, CreditNotes: raw.PostPaymentCreditNotesAmount,
		},
		Reason: invoiceReason(raw.BillingReason),
		Due:    entitlement.Time(raw.DueDate),
		Total:  raw.Total,
		Held:   raw.Status == stripe.InvoiceStatusDraft && !raw.AutoAdvance && raw.LastFinalizationError == nil,
	}}
	switch {
	case invoice.State == "" || invoice.Created == 0:
		return invoice, incomplete(raw.ID, "its status or date")
	case raw.Lines == nil || len(raw.Lines.Data) == 0 && raw.AmountDue != 0:
		return invoice, incomplete(raw.ID, "its lines")
	case raw.PaymentIntent != nil && raw.PaymentIntent.Status == "" && raw.Status == stripe.InvoiceStatusOpen:
		return invoice, incomplete(raw.ID, "its payment's status")
	}
	if invoice.State != entitlement.Draft {
		invoice.FromBalance = max(min(-raw.StartingBalance, raw.Total), 0)
	}
	if invoice.State == entitlement.Paid {
		if err := c.addInvoiceCharges(ctx, &invoice.Payment, raw); err != nil {
			return invoice, err
		}
	}
	lines := raw.Lines.Data
	if raw.Lines.HasMore {
		var err error
		r := object(invoices, raw.ID)
		r.path += "/lines"
		if lines, err = all(ctx, c, r, func(l *stripe.InvoiceLineItem) string { return l.ID }); err != nil {
			return invoice, err
		} else if len(lines) < len(raw.Lines.Data) {
			return invoice, incomplete(raw.ID, "its lines")
		}
	}
	return invoice, invoice.readLines(lines, entitlement.Time(raw.PeriodEnd))
}

func invoiceState(raw *stripe.Invoice) entitlement.PaymentState {
	switch raw.Status {
	case stripe.InvoiceStatusDraft:
		return entitlement.Draft
	case stripe.InvoiceStatusPaid:
		return entitlement.Paid
	case stripe.InvoiceStatusVoid:
		return entitlement.Void
	case stripe.InvoiceStatusUncollectible:
		return entitlement.WrittenOff
	case stripe.InvoiceStatusOpen:
	default:
		return ""
	}
	intent := cmp.Or(raw.PaymentIntent, &stripe.PaymentIntent{})
	switch {
	case intent.Status == stripe.PaymentIntentStatusProcessing || intent.Status == stripe.PaymentIntentStatusSucceeded:
		return entitlement.Processing
	case intent.Status == stripe.PaymentIntentStatusRequiresAction:
		return entitlement.NeedsAction
	case raw.AttemptCount > 0 || intent.LastPaymentError != nil:
		return entitlement.Failed
	}
	return entitlement.Open
}

func invoiceReason(reason stripe.InvoiceBillingReason) entitlement.InvoiceReason {
	switch reason {
	case stripe.InvoiceBillingReasonSubscriptionCreate:
		return entitlement.FirstInvoice
	case stripe.InvoiceBillingReasonSubscriptionCycle, stripe.InvoiceBillingReasonSubscription:
		return entitlement.Renewal
	case stripe.InvoiceBillingReasonSubscriptionUpdate:
		return entitlement.PlanChange
	default:
		return entitlement.OtherInvoice
	}
}

// readLines sorts an invoice's lines into time billed, time credited and one-time
// items. renewed is the invoice's own period_end, which ends the period before.
func (i *invoiceRead) readLines(lines []*stripe.InvoiceLineItem, renewed entitlement.Time) error {
	var whole []entitlement.Line
	for _, raw := range lines {
		recurring := raw.Type == stripe.InvoiceLineItemTypeSubscription || raw.Proration
		line, err := lineOf(i.ID, raw, recurring)
		credited := cmp.Or(raw.ProrationDetails, &stripe.InvoiceLineItemProrationDetails{}).CreditedItems
		if recurring || line.Metered {
			line.ID, line.ItemID = raw.ID, cmp.Or(raw.SubscriptionItem, &stripe.SubscriptionItem{}).ID
		}
		switch credit := raw.Amount < 0 || credited != nil; {
		case err != nil:
			return err
		case credit && (!raw.Proration || line.Metered):
		case line.Metered:
			line.From, line.Until = i.Created, i.Created
			i.addLine(line, true)
		case !recurring:
			i.oneTime = append(i.oneTime, line)
		case credit:
			if credited != nil && len(credited.InvoiceLineItems) > 0 {
				line.Of = credited.InvoiceLineItems
			}
			i.Credits = append(i.Credits, line)
		default:
			i.addLine(line, !raw.Proration)
			// A period that is cut short to meet a billing anchor or a scheduled end is billed
			// as a proration. A renewal's other prorations are for changes made before it.
			if !raw.Proration || i.Reason == entitlement.FirstInvoice || i.Reason == entitlement.Renewal && renewed != 0 && line.From >= renewed {
				whole = append(whole, line)
			}
		}
	}
	i.PeriodStart, i.PeriodEnd = periodOf(whole)
	i.OneTime = len(i.oneTime) > 0 && i.State != entitlement.Draft
	return nil
}

// addLine adds a debit. A tiered price has a line for each tier of a whole period, and those are joined.
func (i *invoiceRead) addLine(line entitlement.Line, whole bool) {
	if n := len(i.Lines) - 1; whole && i.lastIsWhole {
		if last := &i.Lines[n]; last.ItemID == line.ItemID && last.Price == line.Price && last.From == line.From && last.Until == line.Until {
			if last.Amount += line.Amount; !line.Metered {
				last.Quantity += line.Quantity
			}
			return
		}
	}
	i.Lines, i.lastIsWhole = append(i.Lines, line), whole
}

// lineOf converts a line. A one-time line has a span only if it was given a service period, and may have no price.
func lineOf(invoice string, raw *stripe.InvoiceLineItem, recurring bool) (line entitlement.Line, err error) {
	line = entitlement.Line{Item: entitlement.Item{Quantity: 1}, Amount: raw.Amount}
	if recurring || raw.Price != nil {
		if line.Item, err = itemOf(invoice, raw.Price, raw.Quantity); err != nil {
			return line, err
		}
	}
	period := cmp.Or(raw.Period, &stripe.Period{})
	switch {
	case line.Metered:
	case recurring && period.End == 0:
		return line, incomplete(invoice, "a line's period")
	case line.Quantity == 0 && raw.Amount != 0 && raw.Price.BillingScheme != stripe.PriceBillingSchemeTiered:
		return line, incomplete(invoice, "a line's quantity")
	case recurring || period.End > period.Start:
		line.From, line.Until = entitlement.Time(period.Start), entitlement.Time(period.End)
	}
	return line, nil
}

// periodOf finds the period that lines for whole periods share. A backdated
// subscription also has lines for periods that are over, which do not count.
func periodOf(lines []entitlement.Line) (start, end entitlement.Time) {
	for _, line := range lines {
		start = max(start, line.From)
	}
	for _, line := range lines {
		if line.Until > start {
			end = min(cmp.Or(end, entitlement.Forever), line.Until)
		}
	}
	return start, end
}

// Bill reads what an email about an invoice needs.
func (c *Client) Bill(ctx context.Context, invoice string) (billing.Bill, error) {
	raw, err := fetch[stripe.Invoice](ctx, c, object(invoices, invoice).expand("", "customer", "payment_intent"))
	if err != nil {
		return billing.Bill{}, err
	}
	state, customer := invoiceState(raw), cmp.Or(raw.Customer, &stripe.Customer{})
	return billing.Bill{
		// The invoice's copy of the address is frozen when it is finalized.
		Email: cmp.Or(customer.Email, raw.CustomerEmail), Name: cmp.Or(customer.Name, raw.CustomerName),
		Number: raw.Number, URL: raw.HostedInvoiceURL, Amount: raw.AmountDue, Currency: string(raw.Currency),
		Owed: (state == entitlement.Failed || state == entitlement.NeedsAction) && !customer.Deleted,
	}, nil
}
