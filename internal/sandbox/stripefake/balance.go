package stripefake

import (
	"slices"
	"strings"
)

// Why a customer's balance moved: the types of a customer balance transaction.
const (
	byAdjustment = "adjustment"
	byCreditNote = "credit_note"
	byInvoice    = "applied_to_invoice"
	byTooSmall   = "invoice_too_small"
	byVoid       = "unapplied_from_invoice"
)

// balanceEntry is a customer balance transaction.
type balanceEntry struct {
	header
	customer       *customer
	invoice        *invoice
	cause          string
	amount, ending int64
}

// CreditBalance adds to the credit that pays a customer's next invoices.
func (s *Stripe) CreditBalance(customer string, amount int64) {
	s.lock()
	defer s.mu.Unlock()
	c := s.liveCustomer(customer)
	if amount <= 0 {
		misuse("cannot credit %d", amount)
	}
	s.moveBalance(c, -amount, byAdjustment, nil)
}

// moveBalance adds an amount, negative for credit, to what a customer owes. The invoice may be nil.
func (s *Stripe) moveBalance(c *customer, amount int64, cause string, inv *invoice) {
	if amount == 0 || c.deleted {
		return
	}
	s.update("customer.updated", c, func() { c.balance += amount })
	entry := &balanceEntry{customer: c, invoice: inv, cause: cause, amount: amount, ending: c.balance}
	s.register(entry, s.nextID("cbtxn"))
	c.entries.add(entry)
}

func (e *balanceEntry) wire(s *Stripe, x expansion) any {
	currency := defaultCurrency
	if e.invoice != nil {
		currency = e.invoice.currency()
	}
	return struct {
		commonJSON
		Amount   int64      `json:"amount"`
		Currency string     `json:"currency"`
		Customer expandable `json:"customer"`
		Ending   int64      `json:"ending_balance"`
		Invoice  expandable `json:"invoice"`
		Type     string     `json:"type"`
	}{s.common(e, kindBalanceEntry, nil), e.amount, currency, link(s, e.customer, x["customer"]), e.ending, link(s, e.invoice, x["invoice"]), e.cause}
}

// The fee on a payment is Stripe's standard one for a US card: 2.9% and 30 cents.
const (
	feePerMille = 29
	feeFixed    = 30
)

// transaction is a movement of the account's own balance. It is worked out from its source, a charge or a refund.
type transaction struct {
	source      object
	currency    string
	amount, fee int64
}

func (ch *charge) transaction() transaction {
	return transaction{ch, ch.intent.currency(), ch.amount, (ch.amount*feePerMille+500)/1000 + feeFixed}
}

func (r *refund) transaction() transaction {
	return transaction{r, r.charge.intent.currency(), -r.amount, 0}
}

func (t transaction) id() string { return "txn_" + strings.Replace(idOf(t.source), "_", "", 1) }

func (t transaction) link(s *Stripe, x expansion) expandable {
	if x == nil {
		return t.id()
	}
	return t.wire(s, x)
}

type feeJSON struct {
	Amount      int64   `json:"amount"`
	Application *string `json:"application"`
	Currency    string  `json:"currency"`
	Description string  `json:"description"`
	Type        string  `json:"type"`
}

func (t transaction) wire(s *Stripe, x expansion) any {
	fees, created := []feeJSON{}, t.source.head().created
	if t.fee > 0 {
		fees = append(fees, feeJSON{t.fee, nil, t.currency, "Stripe processing fees", "stripe_fee"})
	}
	return s.outlined(kindTransaction, fieldsOf(struct {
		ID          string     `json:"id"`
		Object      kind       `json:"object"`
		Amount      int64      `json:"amount"`
		AvailableOn int64      `json:"available_on"`
		Created     int64      `json:"created"`
		Currency    string     `json:"currency"`
		Fee         int64      `json:"fee"`
		Fees        []feeJSON  `json:"fee_details"`
		Net         int64      `json:"net"`
		Category    kind       `json:"reporting_category"`
		Source      expandable `json:"source"`
		Status      string     `json:"status"`
		Type        kind       `json:"type"`
	}{
		t.id(), kindTransaction, t.amount, created, created, t.currency, t.fee, fees, t.amount - t.fee,
		kindOf(t.source), link(s, t.source, x["source"]), "available", kindOf(t.source),
	}))
}

func (s *Stripe) listTransactions(q query) listJSON {
	var all []transaction
	for ch := range s.charges.from(position{}) {
		if ch.captured() {
			all = append(append(all, ch.transaction()), convert(ch.refunds.all(), (*refund).transaction)...)
		}
	}
	all = slices.DeleteFunc(all, func(t transaction) bool {
		return !q.covers(t.source) || !q.allows("type", string(kindOf(t.source))) || !q.allows("source", idOf(t.source)) || !q.allows("currency", t.currency)
	})
	slices.SortFunc(all, func(a, b transaction) int { return b.source.head().compare(a.source.head().position) })
	return pageOf(q, all, transaction.id, func(t transaction) any { return t.wire(s, q.expand) })
}
