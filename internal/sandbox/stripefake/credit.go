package stripefake

// CreditTo is where a credit note on a paid invoice sends the money.
type CreditTo int

// The places that a credit can go.
const (
	ToBalance     CreditTo = iota // the customer's credit balance
	OutsideStripe                 // the merchant pays it back some other way
	ToCard                        // a refund of the invoice's charge
)

type creditNote struct {
	header
	invoice     *invoice
	amount      int64
	postPayment bool
	outOfBand   bool
	refund      *refund
}

// CreditNote credits part of an invoice, or the rest of it if amount is 0. On a paid
// invoice it counts in post_payment_credit_notes_amount. On an open one it lowers
// what is due, whatever to is, and the invoice is paid if nothing is left.
func (s *Stripe) CreditNote(id string, amount int64, to CreditTo) (creditNoteID string) {
	s.lock()
	defer s.mu.Unlock()
	inv := must[*invoice](s, "invoice", id)
	paid, rest := inv.status == invoicePaid, inv.total()-inv.creditedBefore-inv.creditedAfter
	if !paid {
		rest = s.openInvoice("credit", id).remaining()
	}
	if amount == 0 {
		amount = rest
	}
	if amount <= 0 || amount > rest {
		misuse("cannot credit %d of invoice %s: %d is left", amount, id, rest)
	}
	note := &creditNote{invoice: inv, amount: amount, postPayment: paid, outOfBand: paid && to == OutsideStripe}
	if paid && to == ToCard {
		note.refund = s.refund(s.successfulCharge("refund", idOf(inv.latestCharge())), amount)
	}
	s.register(note, s.nextID("cn"))
	s.creditNotes.add(note)
	s.update("invoice.updated", inv, func() {
		if paid {
			inv.creditedAfter += amount
		} else {
			inv.creditedBefore += amount
		}
	})
	s.emit("credit_note.created", note)
	switch {
	case !paid:
		s.lowerWhatIsDue(inv)
	case to == ToBalance:
		s.moveBalance(inv.customer, -amount, byCreditNote, inv)
	}
	return note.id
}

// PayPart pays part of an open invoice with a PaymentIntent of its own. The part
// that covers the rest makes the invoice paid, and is then the invoice's charge.
// What this API version shows for such an invoice is unconfirmed: see ShowPayment.
func (s *Stripe) PayPart(id string, amount int64) (charge string) {
	s.lock()
	defer s.mu.Unlock()
	inv := s.openInvoice("pay part of", id)
	if amount <= 0 || amount > inv.remaining() {
		misuse("cannot pay %d of invoice %s: %d is left", amount, id, inv.remaining())
	}
	part := s.newIntent(&intent{customer: inv.customer, invoice: inv, amount: amount})
	made := s.confirm(part, Succeeds)
	s.addPart(inv, part)
	return made.id
}

// addPart counts a payment that has succeeded towards an open invoice.
func (s *Stripe) addPart(inv *invoice, part *intent) {
	inv.parts = append(inv.parts, part)
	if inv.remaining() > 0 {
		s.lowerWhatIsDue(inv)
		s.emit("invoice.updated", inv)
		return
	}
	s.cancelIntent(inv.intent)
	inv.intent = part
	s.markPaid(inv)
}

// ShowPayment chooses which payment a paid invoice with several names as its charge
// and payment_intent. With the empty id it names none.
func (s *Stripe) ShowPayment(id, chargeID string) {
	s.lock()
	defer s.mu.Unlock()
	inv := must[*invoice](s, "invoice", id)
	if inv.status != invoicePaid || len(inv.parts) == 0 {
		misuse("invoice %s was not paid in parts", id)
	}
	var shown *intent
	if chargeID != "" {
		if shown = s.successfulCharge("show", chargeID).intent; shown.invoice != inv {
			misuse("charge %s did not pay invoice %s", chargeID, id)
		}
	}
	inv.parts, inv.intent = inv.payments(), shown
	s.changed(inv)
}

func (s *Stripe) openInvoice(verb, id string) *invoice {
	inv := s.unsettled(verb, id)
	if inv.status != invoiceOpen {
		misuse("cannot %s invoice %s: it is %s", verb, id, inv.status)
	}
	return inv
}

// lowerWhatIsDue brings an open invoice's own PaymentIntent down to what remains.
func (s *Stripe) lowerWhatIsDue(inv *invoice) {
	if inv.remaining() > 0 {
		inv.intent.amount = inv.remaining()
		return
	}
	s.cancelIntent(inv.intent)
	s.markPaid(inv)
}

func (n *creditNote) wire(s *Stripe, x expansion) any {
	j := struct {
		commonJSON
		Amount    int64      `json:"amount"`
		Currency  string     `json:"currency"`
		Customer  expandable `json:"customer"`
		Invoice   expandable `json:"invoice"`
		OutOfBand *int64     `json:"out_of_band_amount"`
		Refund    expandable `json:"refund"`
		Status    string     `json:"status"`
		Total     int64      `json:"total"`
		Type      string     `json:"type"`
	}{
		commonJSON: s.common(n, kindCreditNote, nil), Amount: n.amount, Currency: n.invoice.currency(),
		Customer: link(s, n.invoice.customer, x["customer"]), Invoice: link(s, n.invoice, x["invoice"]),
		Refund: link(s, n.refund, x["refund"]), Status: "issued", Total: n.amount, Type: "pre_payment",
	}
	if n.postPayment {
		j.Type = "post_payment"
	}
	if n.outOfBand {
		j.OutOfBand = new(n.amount)
	}
	return j
}
