package stripefake

import "strings"

func (c *customer) translate(s *Stripe, f fields, x expansion) {
	f.set("description", orNull(c.description))
	f.set("phone", orNull(c.phone))
	f.set("invoice_settings", s.outlined(partSettings, fieldsOf(f["invoice_settings"])))
	if len(c.address) > 0 {
		f.set("address", s.outlined(partAddress, fieldsOf(c.address)))
	}
	if expand := x["subscriptions"]; expand != nil {
		live := func(sub *subscription) bool { return !sub.ended() }
		f.set("subscriptions", merge(s, embedded("/v1/customers/"+c.id+"/subscriptions", expand), live, &c.subscriptions))
	}
}

// contact returns a payer's billing_details or customer_details. A guest has only an email address.
func (s *Stripe) contact(part kind, c *customer, email string) fields {
	if c == nil {
		c = &customer{}
	}
	return s.outlined(part, fields{
		"email": encode(orNull(email)), "name": encode(orNull(c.name)), "phone": encode(orNull(c.phone)),
		"address": encode(s.outlined(partAddress, fieldsOf(c.address.wire()))),
	})
}

// cardLife is how many years a made-up card is valid for.
const cardLife = 4

func (m *paymentMethod) translate(s *Stripe, f fields, _ expansion) {
	f.set("billing_details", s.contact(partBilling, m.customer, m.customer.email))
	last4 := "4242"
	if m.declines {
		last4 = "0341"
	}
	f.set("card", s.outlined(partCard, fields{"last4": encode(last4), "exp_year": encode(timeOf(m.created).Year() + cardLife)}))
}

func (pi *intent) secret() string { return pi.id + "_secret_standin" }

func (pi *intent) translate(s *Stripe, f fields, _ expansion) {
	f.set("client_secret", pi.secret())
	if s.shape == since {
		f.drop("invoice")
	}
}

func (ch *charge) translate(s *Stripe, f fields, x expansion) {
	f.set("billing_details", s.contact(partBilling, ch.intent.customer, ch.intent.email))
	if ch.captured() {
		f.set("balance_transaction", ch.transaction().link(s, x["balance_transaction"]))
	}
	if s.shape == since {
		f.drop("invoice")
	}
}

func (r *refund) translate(s *Stripe, f fields, x expansion) {
	f.set("balance_transaction", r.transaction().link(s, x["balance_transaction"]))
	if s.shape == since {
		f.set("customer", orNull(idOf(r.charge.intent.customer)))
	}
}

func (n *creditNote) translate(s *Stripe, f fields, x expansion) {
	f["subtotal"] = f["total"]
	f.set("number", "CN-"+strings.TrimPrefix(n.id, "cn_"))
	f.set("pdf", s.pageURL("invoice", InvoicePath+n.invoice.id+PDFSuffix))
	f.set("lines", listJSON{Object: "list", Data: []any{}, URL: "/v1/credit_notes/" + n.id + "/lines"})
	if s.shape == before {
		return
	}
	f.set("pre_payment_amount", n.amount)
	f.set("post_payment_amount", 0)
	if n.postPayment {
		f["pre_payment_amount"], f["post_payment_amount"] = f["post_payment_amount"], f["pre_payment_amount"]
	}
	if f.drop("refund"); n.refund != nil {
		f.set("refunds", []fields{{
			"refund": encode(link(s, n.refund, x["refund"])), "amount_refunded": f["amount"], "type": encode(kindRefund), "payment_record_refund": nil,
		}})
	}
}

func (cs *session) translate(s *Stripe, f fields, _ expansion) {
	f.set("customer_email", orNull(cs.email))
	if cs.status != sessionOpen {
		f.set("customer_details", s.contact(partContact, cs.customer, cs.email))
	}
	if cs.mode == modePayment {
		data := nulls("account_tax_ids custom_fields description footer issuer rendering_options")
		data.set("metadata", cs.invoiceMetadata.wire())
		f.set("invoice_creation", fields{"enabled": encode(cs.makesInvoice), "invoice_data": encode(data)})
	}
}
