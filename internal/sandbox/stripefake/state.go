package stripefake

import (
	"maps"
	"slices"
	"time"
)

// SubscriptionState is a copy of a subscription and all that it has billed.
// In it and the other states, slices are oldest first, statuses are Stripe's
// words, and what is not set is the zero value.
type SubscriptionState struct {
	ID, Customer, Status  string
	Session               string // the complete Checkout Session that made it
	Metadata              map[string]string
	Items, PendingItems   []Item
	ItemIDs               []string // of Items, in order
	CancelReason          CancelReason
	PercentOff            int64
	DaysUntilDue          int
	PauseBehavior         string
	TestClock             bool
	CancelAtPeriodEnd     bool
	Payments              Outcome // see SetPayments
	ClientReferenceID     string  // of its Checkout Session, complete or not
	BillingMode           BillingMode
	HasCard, SetupPending bool        // a card on the customer counts
	Unbilled              []LineState // what waits for the next invoice

	Created, PeriodStart, PeriodEnd, TrialEnd time.Time
	CancelAt, CanceledAt, EndedAt             time.Time
	Anchor, TrialStart                        time.Time

	Invoices []InvoiceState
	Changes  int
}

// InvoiceState is a copy of an invoice.
type InvoiceState struct {
	ID, Subscription, Status, BillingReason string
	Customer                                string
	Currency                                string
	Session                                 string // the payment-mode Checkout that made it
	Metadata                                map[string]string

	Subtotal, Total, AmountDue int64
	// The balances are negative for credit. A draft's EndingBalance is 0.
	StartingBalance, EndingBalance int64
	AmountPaid, Credited           int64 // Credited is by credit notes after payment
	AutoAdvance                    bool
	AttemptCount                   int
	OutOfBand                      bool
	PendingUpdate                  bool // it was made for a pending update

	Created, DueDate, PaidAt time.Time

	Lines []LineState
	PaymentState
	Parts []PaymentState // from PayPart
}

// LineState is a copy of an invoice's line.
type LineState struct {
	ID, Type, SubscriptionItem, Price, Description string

	Quantity, Amount, Discount int64
	Credited                   []string // the ids in credited_items
	Proration, Credit, Metered bool
	PeriodStart, PeriodEnd     time.Time
}

// PaymentState is a copy of a PaymentIntent and its attempts.
type PaymentState struct {
	PaymentIntent, IntentStatus string
	Charges                     []ChargeState
}

// ChargeState is a copy of a charge.
type ChargeState struct {
	ID, Status, Currency                      string
	PaymentIntent, Customer, Invoice, Session string            // Session is that of an order
	Metadata                                  map[string]string // its PaymentIntent's
	Captured                                  bool
	Amount                                    int64
	Refundable                                int64 // what Refund would still accept
	Created                                   time.Time
	Refunds                                   []RefundState
	Disputes                                  []DisputeState
}

// RefundState is a copy of a refund.
type RefundState struct {
	ID, Status string
	Amount     int64
	Created    time.Time
}

// DisputeState is a copy of a dispute.
type DisputeState struct {
	ID, Status string
	Created    time.Time
}

// OrderState is a copy of a Checkout Session, which is an order if its Mode is
// "payment" and its Status is "complete".
type OrderState struct {
	ID, Mode, Status, PaymentStatus, Currency        string
	Customer, Subscription, Email, ClientReferenceID string

	Metadata              map[string]string
	Items                 []Item
	Total                 int64
	Created, Completed    time.Time
	TrialDays             int
	TrialEnd              time.Time // if the trial was given by its end
	SuccessURL, CancelURL string

	PaymentState
	Changes int
}

// CustomerState is a copy of a customer. A deleted one has no email or metadata.
type CustomerState struct {
	ID, Email               string
	Metadata                map[string]string
	Deleted                 bool
	Credit                  int64
	Created                 time.Time
	Subscriptions, Sessions []string
}

// SubscriptionState returns a copy of a subscription.
func (s *Stripe) SubscriptionState(id string) SubscriptionState {
	s.lock()
	defer s.mu.Unlock()
	sub := must[*subscription](s, "subscription", id)
	state := SubscriptionState{
		ID: id, Customer: sub.customer.id, Status: sub.status, Metadata: maps.Clone(sub.metadata),
		Items: sub.publicItems(), DaysUntilDue: sub.daysUntilDue, PauseBehavior: sub.pauseBehavior,
		TestClock: sub.testClock != nil, CancelAtPeriodEnd: sub.cancelAtPeriodEnd,
		Created: timeOf(sub.created), PeriodStart: timeOf(sub.period().start), PeriodEnd: timeOf(sub.period().end),
		TrialEnd: timeOf(sub.trialEnd), CancelAt: timeOf(sub.cancelAt), CanceledAt: timeOf(sub.canceledAt),
		EndedAt: timeOf(sub.endedAt), Invoices: convert(sub.invoices.all(), (*invoice).state), Changes: sub.changes,
		Payments: sub.payments, BillingMode: sub.mode, HasCard: sub.hasCard(), SetupPending: sub.setup != nil,
		Unbilled: convert(sub.unbilled, (*line).state), ItemIDs: convert(sub.items, func(it item) string { return it.id }),
		CancelReason: sub.cancelReason, PercentOff: sub.percentOff, Anchor: timeOf(sub.anchor), TrialStart: timeOf(sub.trialStart),
	}
	if sub.session != nil && sub.session.status == sessionComplete {
		state.Session = sub.session.id
	}
	if sub.session != nil {
		state.ClientReferenceID = sub.session.reference
	}
	if sub.pending != nil {
		state.PendingItems = sub.pending.publicItems()
	}
	return state
}

// OrderState returns a copy of a Checkout Session of any mode.
func (s *Stripe) OrderState(id string) OrderState {
	s.lock()
	defer s.mu.Unlock()
	cs := must[*session](s, "Checkout Session", id)
	sub, _ := cs.shown()
	_, total := cs.totals()
	return OrderState{
		ID: id, Currency: cs.currency(), Mode: cs.mode, Status: cs.status, PaymentStatus: cs.paymentStatus,
		Customer: idOf(cs.customer), Subscription: idOf(sub), Email: cs.email, ClientReferenceID: cs.reference,
		Metadata: maps.Clone(cs.metadata), Items: convert(cs.items, sessionItem.public), Total: total,
		TrialDays: cs.terms.TrialDays, TrialEnd: cs.terms.TrialEnd, SuccessURL: cs.successURL, CancelURL: cs.cancelURL,
		Created: timeOf(cs.created), Completed: timeOf(cs.completedAt), PaymentState: cs.intent.state(), Changes: cs.changes,
	}
}

// CustomerState returns a copy of a customer.
func (s *Stripe) CustomerState(id string) CustomerState {
	s.lock()
	defer s.mu.Unlock()
	c := must[*customer](s, "customer", id)
	return CustomerState{
		ID: id, Email: c.email, Metadata: maps.Clone(c.metadata), Deleted: c.deleted, Credit: -c.balance, Created: timeOf(c.created),
		Subscriptions: convert(c.subscriptions.all(), idOf), Sessions: convert(c.sessions.all(), idOf),
	}
}

// InvoiceState returns a copy of an invoice.
func (s *Stripe) InvoiceState(id string) InvoiceState {
	s.lock()
	defer s.mu.Unlock()
	return must[*invoice](s, "invoice", id).state()
}

// ChargeState returns a copy of a charge.
func (s *Stripe) ChargeState(id string) ChargeState {
	s.lock()
	defer s.mu.Unlock()
	return must[*charge](s, "charge", id).state()
}

// Charges returns a copy of every charge, oldest first.
func (s *Stripe) Charges() []ChargeState {
	s.lock()
	defer s.mu.Unlock()
	return convert(s.charges.all(), (*charge).state)
}

// PaymentState returns a copy of a PaymentIntent.
func (s *Stripe) PaymentState(id string) PaymentState {
	s.lock()
	defer s.mu.Unlock()
	return must[*intent](s, "PaymentIntent", id).state()
}

// Purchases returns the ids of all subscriptions and complete payment-mode Checkouts, oldest first.
func (s *Stripe) Purchases() []string {
	s.lock()
	defer s.mu.Unlock()
	var found []*header
	for _, o := range s.objects {
		cs, isSession := o.(*session)
		if kindOf(o) == kindSubscription || (isSession && cs.mode == modePayment && cs.status == sessionComplete) {
			found = append(found, o.head())
		}
	}
	slices.SortFunc(found, func(a, b *header) int { return a.compare(b.position) })
	return convert(found, func(h *header) string { return h.id })
}

// Changes returns a counter for a subscription, a Checkout Session, an invoice or a PaymentIntent. It rises,
// muted or not, whenever the purchase, its customer, or one of its invoices,
// payments, refunds or disputes changes. By how much is not specified.
func (s *Stripe) Changes(purchase string) int {
	s.lock()
	defer s.mu.Unlock()
	switch o := s.objects[purchase].(type) {
	case *subscription:
		return o.changes
	case *invoice:
		return o.changes + o.customer.changes
	case *intent:
		if o.customer != nil {
			return o.changes + o.customer.changes
		}
		return o.changes
	}
	return must[*session](s, "purchase", purchase).changes
}

// countChange raises the counter of each purchase that o bears on.
func countChange(o object) {
	switch o := o.(type) {
	case *subscription:
		o.changes++
	case *session:
		o.changes++
		if o.subscription != nil {
			o.subscription.changes++
		}
	case *customer:
		o.changes++
		for _, sub := range o.subscriptions.all() {
			sub.changes++
		}
		for _, cs := range o.sessions.all() {
			cs.changes++
		}
	case *invoice:
		o.changes++
		if o.subscription != nil {
			o.subscription.changes++
		} else if o.order != nil {
			o.order.changes++
		}
	case *intent:
		o.changes++
		if o.invoice != nil {
			countChange(o.invoice)
		} else if o.order != nil {
			countChange(o.order)
		}
	case *charge:
		countChange(o.intent)
	case *refund:
		countChange(o.charge)
	case *dispute:
		countChange(o.charge)
	}
}

func (p pricedItem) public() Item { return Item{p.price.id, p.quantity} }

func (p plan) publicItems() []Item { return convert(p.items, item.public) }

func (inv *invoice) state() InvoiceState {
	state := InvoiceState{
		ID: inv.id, Subscription: idOf(inv.subscription), Status: inv.status, BillingReason: inv.reason,
		Subtotal: inv.subtotal, StartingBalance: inv.balanceBefore(), Total: inv.total(), AmountDue: inv.amountDue(), AttemptCount: inv.attempts,
		Currency: inv.currency(), Customer: inv.customer.id, Session: idOf(inv.order), Metadata: maps.Clone(inv.metadata),
		AmountPaid: inv.amountPaid(), Credited: inv.creditedAfter, AutoAdvance: inv.autoAdvance, Parts: convert(inv.parts, (*intent).state),
		OutOfBand: inv.outOfBand, PendingUpdate: inv.conditional,
		Created: timeOf(inv.created), DueDate: timeOf(inv.dueDate), PaidAt: timeOf(inv.paidAt),
		Lines: convert(inv.lines, (*line).state), PaymentState: inv.intent.state(),
	}
	if inv.status != invoiceDraft {
		state.EndingBalance = inv.balanceAfter()
	}
	return state
}

func (l *line) state() LineState {
	return LineState{
		ID: l.id, Type: l.lineType(), SubscriptionItem: l.item, Price: l.price.id, Description: l.description(), Quantity: l.quantity, Amount: l.amount,
		Proration: l.proration, Credit: l.credit, Metered: l.price.metered, Discount: l.discount(), Credited: l.credited.ids(),
		PeriodStart: timeOf(l.period.start), PeriodEnd: timeOf(l.period.end),
	}
}

func (pi *intent) state() PaymentState {
	if pi == nil {
		return PaymentState{}
	}
	return PaymentState{pi.id, pi.status, convert(pi.charges.all(), (*charge).state)}
}

func (ch *charge) state() ChargeState {
	state := ChargeState{
		ID: ch.id, Status: ch.status, Currency: ch.intent.currency(), Amount: ch.amount, Created: timeOf(ch.created), Captured: ch.captured(),
		PaymentIntent: ch.intent.id, Customer: idOf(ch.intent.customer), Invoice: idOf(ch.intent.invoice), Session: idOf(ch.intent.order),
		Metadata: maps.Clone(ch.intent.metadata),
		Refunds: convert(ch.refunds.all(), func(r *refund) RefundState {
			return RefundState{r.id, r.status, r.amount, timeOf(r.created)}
		}),
		Disputes: convert(ch.disputes.all(), func(d *dispute) DisputeState {
			return DisputeState{d.id, d.status, timeOf(d.created)}
		}),
	}
	if state.Captured {
		state.Refundable = max(state.Amount-ch.returned(), 0)
	}
	return state
}

func convert[From, To any](from []From, f func(From) To) []To {
	var to []To
	for _, v := range from {
		to = append(to, f(v))
	}
	return to
}
