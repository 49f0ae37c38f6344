package stripefake

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

type nameJSON struct {
	Name string `json:"name"`
}

// orEmpty makes a nil slice encode as an empty array.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

func decimal(n int64) string { return strconv.FormatInt(n, 10) }

func (p *product) translate(s *Stripe, f fields, x expansion) {
	f.set("description", orNull(p.description))
	f.set("default_price", link(s, p.defaultPrice, x["default_price"]))
	f.set("images", orEmpty(p.images))
	f.set("updated", p.updated)
	f.set("marketing_features", orEmpty(convert(p.features, func(name string) nameJSON { return nameJSON{name} })))
	if s.shape == before {
		f.move("marketing_features", f, "features")
	}
}

func (p *price) translate(s *Stripe, f fields, _ expansion) {
	f.set("nickname", orNull(p.nickname))
	if len(p.tiers) == 0 {
		f.set("unit_amount_decimal", decimal(p.amount))
	}
	if p.recurs() {
		f.set("recurring", s.outlined(partRecurring, fieldsOf(f["recurring"])))
	}
}

// plan returns a recurring price in the older form that Stripe still shows beside it.
func (p *price) plan(s *Stripe, x expansion) fields {
	f := fieldsOf(s.render(p, x))
	f.set("object", kindPlan)
	f.move("unit_amount", f, "amount")
	f.move("unit_amount_decimal", f, "amount_decimal")
	f.fill(fieldsOf(f["recurring"]))
	f.drop("recurring", "type", "lookup_key", "tax_behavior", "custom_unit_amount", "transform_quantity")
	return s.outlined(kindPlan, f)
}

func (sub *subscription) translate(s *Stripe, f fields, x expansion) {
	f.set("description", orNull(sub.description))
	f.set("trial_settings", fields{"end_behavior": encode(fields{"missing_payment_method": encode(cmp.Or(sub.withoutCard, billAnyway))})})
	if only := sub.items[0]; len(sub.items) == 1 {
		f.set("plan", only.price.plan(s, x["plan"]))
		f.set("quantity", only.quantity)
	}
	if sub.pending != nil {
		f.set("pending_update", s.outlined(partPending, fieldsOf(f["pending_update"])))
	}
	if s.shape == since {
		f.drop("current_period_start", "current_period_end")
		f.set("cancellation_details", fieldsOf(f["cancellation_details"]).fill(nulls("feedback_option")))
		f.set("billing_mode", fields{"type": encode(sub.mode), "flexible": nil})
	}
}

func (it *item) translate(s *Stripe, f fields, x expansion) {
	f.set("plan", it.price.plan(s, x["plan"]))
	if s.shape == since {
		f.set("current_period_start", it.period.start)
		f.set("current_period_end", it.period.end)
	}
}

func (inv *invoice) translate(s *Stripe, f fields, x expansion) {
	f.set("customer_name", orNull(inv.customer.name))
	f.set("effective_at", orNull(inv.finalizedAt))
	f["subtotal_excluding_tax"], f["total_excluding_tax"] = f["subtotal"], f["total"]
	if inv.status != invoiceDraft {
		f.set("invoice_pdf", s.pageURL("invoice", InvoicePath+inv.id+PDFSuffix))
	}
	if at := inv.nextRetry(); s.config.Billing && at != 0 {
		f.set("next_payment_attempt", at)
	}
	if s.shape == before {
		return
	}
	if inv.subscription != nil {
		details := fieldsOf(f["subscription_details"])
		details.set("subscription", link(s, inv.subscription, x["parent"]["subscription_details"]["subscription"]))
		f.set("parent", fields{"type": encode("subscription_details"), "subscription_details": encode(details), "quote_details": nil})
	}
	f.set("amount_paid_off_stripe", 0)
	if inv.outOfBand {
		f.set("amount_paid_off_stripe", inv.amountDue()-inv.amountPaid())
	}
	if expand := x["payments"]; expand != nil {
		q := embedded("/v1/invoice_payments", expand)
		f.set("payments", cut(q, inv.intents(), func(pi *intent) any { return pi.asPayment(s, q.expand) }))
	}
	if x["confirmation_secret"] != nil {
		f["confirmation_secret"] = nil
		if inv.intent != nil {
			f.set("confirmation_secret", fields{"type": encode(kindIntent), "client_secret": encode(inv.intent.secret())})
		}
	}
	f.drop("charge", "payment_intent", "subscription", "subscription_details", "paid", "paid_out_of_band")
}

func (l *line) description() string {
	name := fmt.Sprintf("%d × %s", l.quantity, l.price.product.name)
	switch after := timeOf(l.period.start).Format(" after 02 Jan 2006"); {
	case l.credit:
		return "Unused time on " + name + after
	case l.proration:
		return "Remaining time on " + name + after
	}
	return name
}

func (l *line) translate(s *Stripe, f fields, x expansion) {
	f.set("description", l.description())
	if l.lineType() == "subscription" {
		f.set("metadata", l.invoice.subscriptionMetadata.wire())
	}
	if s.shape == before {
		f["amount_excluding_tax"] = f["amount"]
		if l.price.recurs() {
			f.set("plan", l.price.plan(s, x["plan"]))
		}
		return
	}
	f["subtotal"] = f["amount"]
	f.set("quantity_decimal", decimal(l.quantity))
	sold := fields{"price": encode(link(s, l.price, x["pricing"]["price_details"]["price"])), "product": encode(l.price.product.id)}
	f.set("pricing", fields{"type": encode("price_details"), "price_details": encode(sold), "unit_amount_decimal": encode(decimal(l.price.amount))})

	details, source := fields{"subscription": encode(orNull(idOf(l.invoice.subscription))), "invoice_item": nil}, "invoice_item_details"
	f.move("proration", details, "proration")
	f.move("proration_details", details, "proration_details")
	if l.lineType() != "subscription" {
		details.set("invoice_item", "ii_"+strings.TrimPrefix(l.id, "il_"))
	}
	if l.item != "" {
		source = "subscription_item_details"
		details.set("subscription_item", l.item)
	}
	f.set("parent", fields{"type": encode(source), source: encode(details)}.fill(nulls("invoice_item_details subscription_item_details")))
	f.drop("price", "subscription_item", "type")
}

type invoicePaymentJSON struct {
	ID        string     `json:"id"`
	Object    kind       `json:"object"`
	Paid      *int64     `json:"amount_paid"`
	Requested int64      `json:"amount_requested"`
	Created   int64      `json:"created"`
	Currency  string     `json:"currency"`
	Invoice   expandable `json:"invoice"`
	IsDefault bool       `json:"is_default"`
	Livemode  bool       `json:"livemode"`
	Payment   struct {
		Intent expandable `json:"payment_intent"`
		Type   kind       `json:"type"`
	} `json:"payment"`
	Status      string `json:"status"`
	Transitions struct {
		CanceledAt *int64 `json:"canceled_at"`
		PaidAt     *int64 `json:"paid_at"`
	} `json:"status_transitions"`
}

func (pi *intent) paymentID() string { return "inpay_" + strings.TrimPrefix(pi.id, "pi_") }

// paymentStatus is the status of the invoice payment that a PaymentIntent is.
func (pi *intent) paymentStatus() string {
	switch pi.status {
	case intentSucceeded:
		return invoicePaid
	case intentCanceled:
		return intentCanceled
	}
	return invoiceOpen
}

// asPayment returns the object that has linked a PaymentIntent to its invoice since reshapedOn.
func (pi *intent) asPayment(s *Stripe, x expansion) invoicePaymentJSON {
	j := invoicePaymentJSON{
		ID: pi.paymentID(), Object: kindInvoicePayment, Requested: pi.amount, Created: pi.created, Currency: pi.currency(),
		Invoice: link(s, pi.invoice, x["invoice"]), IsDefault: pi == pi.invoice.intent, Livemode: s.config.Live, Status: pi.paymentStatus(),
	}
	j.Payment.Intent, j.Payment.Type = link(s, pi, x["payment"]["payment_intent"]), kindIntent
	if pi.status == intentSucceeded {
		j.Paid, j.Transitions.PaidAt = new(pi.amount), new(cmp.Or(pi.invoice.paidAt, pi.latestCharge.created))
	}
	j.Transitions.CanceledAt = orNull(pi.invoice.voidedAt)
	return j
}
