package stripefake

import (
	"maps"
	"slices"
)

// Modes, statuses and payment statuses of a Checkout Session.
const (
	modePayment      = "payment"
	modeSetup        = "setup"
	modeSubscription = "subscription"

	sessionComplete = "complete"
	sessionExpired  = "expired"
	sessionOpen     = "open"

	paymentNotRequired = "no_payment_required"
	paymentPaid        = "paid"
	paymentUnpaid      = "unpaid"
)

// Checkout describes a buyer's visit to Stripe Checkout.
type Checkout struct {
	// Customer, if empty, means a new customer for a subscription and a guest otherwise.
	Customer             string
	Email                string
	Items                []Item
	ClientReferenceID    string
	Metadata             map[string]string
	SubscriptionMetadata map[string]string
	TrialDays            int
	PercentOff           int64       // a coupon, which a subscription keeps
	BillingMode          BillingMode // the account's if empty
	Card                 Card
	// Payment must not be OutOfBand or Awaited. Declines and NeedsAction leave the session
	// open and its subscription, if any, incomplete. Authorizes, for an order
	// only, completes it unpaid.
	Payment Outcome
	// IntentMetadata goes on an order's PaymentIntent.
	IntentMetadata map[string]string
	// MakeInvoice has an order make an invoice, with InvoiceMetadata, once it is paid.
	// A guest then becomes a customer.
	MakeInvoice     bool
	InvoiceMetadata map[string]string
	// Setup selects setup mode, which buys nothing and ignores Items.
	Setup bool
	// LeaveOpen leaves the session open, with nothing bought, until CompleteCheckout.
	LeaveOpen bool
}

type session struct {
	header
	mode, status, paymentStatus string

	customer  *customer
	email     string
	reference string
	metadata  metadata
	items     []sessionItem

	payment                         Outcome
	terms                           Subscription // of the subscription that it makes
	intentMetadata, invoiceMetadata metadata
	successURL, cancelURL           string
	makesCustomer, makesInvoice     bool
	holds                           bool // a card that would succeed is only authorized

	subscription *subscription // hidden from the API until the session is complete
	invoice      *invoice
	intent       *intent // in payment mode only
	completedAt  int64
	changes      int
}

type sessionItem struct {
	id string
	pricedItem
}

// amounts returns what an item costs at checkout, before and after any coupon.
func (cs *session) amounts(it sessionItem) (subtotal, total int64) {
	if it.price.metered || (cs.terms.trialEnd(cs.created) != 0 && it.price.recurs()) {
		return 0, 0
	}
	return it.total(), it.total() - percentOf(it.total(), cs.payment.coupon(cs.terms.PercentOff))
}

func (cs *session) currency() string {
	if cs.mode == modeSetup {
		return ""
	}
	return cs.items[0].price.currency
}

func (cs *session) totals() (subtotal, total int64) {
	for _, it := range cs.items {
		before, after := cs.amounts(it)
		subtotal, total = subtotal+before, total+after
	}
	return subtotal, total
}

// CheckOut makes a Checkout Session and, unless LeaveOpen is set, pays for it.
// Any recurring price makes it a subscription; otherwise it is an order.
func (s *Stripe) CheckOut(spec Checkout) Bought {
	s.lock()
	defer s.mu.Unlock()
	cs := s.openSession(spec)
	if !spec.LeaveOpen {
		s.submit(cs)
	}
	return cs.bought()
}

func (s *Stripe) openSession(spec Checkout) *session {
	spec.Payment.check("a Checkout", OutOfBand, Awaited)
	checkCoupon(spec.PercentOff)
	cs := &session{
		mode: modeSetup, status: sessionOpen, paymentStatus: paymentNotRequired,
		customer: s.optionalCustomer(spec.Customer), email: spec.Email,
		reference: spec.ClientReferenceID, metadata: maps.Clone(spec.Metadata),
		payment: spec.Payment, intentMetadata: maps.Clone(spec.IntentMetadata),
		makesInvoice: spec.MakeInvoice, invoiceMetadata: maps.Clone(spec.InvoiceMetadata),
		terms: Subscription{
			Metadata: maps.Clone(spec.SubscriptionMetadata), TrialDays: spec.TrialDays,
			BillingMode: s.modeOr(spec.BillingMode), Card: spec.Card, PercentOff: spec.PercentOff,
		},
	}
	if !spec.Setup {
		recurring, oneTime := s.resolve(spec.Items)
		cs.mode, cs.paymentStatus = modePayment, paymentUnpaid
		if len(recurring) > 0 {
			spec.Payment.checkForInvoice()
			cs.terms.BillingMode.checkIntervals(recurring)
			cs.mode, cs.makesInvoice = modeSubscription, false
		}
		for _, p := range slices.Concat(recurring, oneTime) {
			cs.items = append(cs.items, sessionItem{s.nextID("li"), p})
		}
	}
	s.register(cs, s.nextID("cs_"+s.mode()))
	s.sessions.add(cs.status, cs)
	s.changed(cs)
	if cs.customer != nil {
		cs.customer.sessions.add(cs)
		if cs.email == "" {
			cs.email = cs.customer.email
		}
	}
	return cs
}

// CompleteCheckout pays for an open session with the outcome that it was made
// with. If that has been tried and has failed, this attempt succeeds.
func (s *Stripe) CompleteCheckout(id string) Bought {
	s.lock()
	defer s.mu.Unlock()
	cs := s.payableSession(id)
	if cs.invoice != nil || cs.intent != nil {
		cs.payment = Succeeds
	}
	s.submit(cs)
	return cs.bought()
}

// PayCheckout tries to pay for an open session, with Succeeds, Declines or Processing.
func (s *Stripe) PayCheckout(id string, outcome Outcome) Bought {
	s.lock()
	defer s.mu.Unlock()
	outcome.check("this payment", NeedsAction, Free, OutOfBand, Authorizes, Awaited)
	cs := s.payableSession(id)
	cs.payment = outcome
	s.submit(cs)
	return cs.bought()
}

func (s *Stripe) payableSession(id string) *session {
	cs := must[*session](s, "Checkout Session", id)
	if cs.status != sessionOpen {
		misuse("cannot complete Checkout Session %s: it is %s", id, cs.status)
	}
	s.optionalCustomer(idOf(cs.customer))
	if cs.invoice != nil {
		s.unsettled("pay", cs.invoice.id)
	}
	return cs
}

func (s *Stripe) expire(cs *session) {
	s.sessions.remove(cs.status, cs)
	cs.status = sessionExpired
	s.sessions.add(cs.status, cs)
	s.emit("checkout.session.expired", cs)
}

func (cs *session) bought() Bought {
	if cs.subscription != nil {
		return cs.subscription.bought()
	}
	b := Bought{Session: cs.id, Customer: idOf(cs.customer), Invoice: idOf(cs.invoice)}
	if cs.intent != nil {
		b.PaymentIntent, b.Charge = cs.intent.id, idOf(cs.intent.latestCharge)
	}
	return b
}

// submit is the buyer pressing the button.
func (s *Stripe) submit(cs *session) {
	s.touch(cs)
	if cs.customer == nil && (cs.mode == modeSubscription || cs.makesInvoice || cs.makesCustomer) {
		cs.customer = s.addCustomer(Customer{Email: cs.email})
		cs.customer.sessions.add(cs)
	}
	if cs.mode == modeSubscription && cs.subscription == nil {
		s.subscribeThrough(cs)
	}
	if cs.invoice != nil {
		s.attempt(cs.invoice, cs.payment)
		return
	}
	_, total := cs.totals()
	if total == 0 {
		s.complete(cs, paymentNotRequired)
		return
	}
	if cs.intent == nil {
		cs.intent = s.newIntent(&intent{customer: cs.customer, order: cs, amount: total, email: cs.email, metadata: cs.intentMetadata})
	}
	outcome := cs.payment
	if cs.holds && outcome == Succeeds {
		outcome = Authorizes
	}
	s.confirm(cs.intent, outcome)
	switch cs.intent.status {
	case intentSucceeded:
		s.complete(cs, paymentPaid)
	case intentProcessing, intentNeedsCapture:
		s.complete(cs, paymentUnpaid)
	}
}

func (s *Stripe) subscribeThrough(cs *session) {
	var recurring, oneTime []pricedItem
	for _, it := range cs.items {
		if !it.price.recurs() {
			oneTime = append(oneTime, it.pricedItem)
		} else {
			recurring = append(recurring, it.pricedItem)
		}
	}
	sub := s.startSubscription(cs.customer, cs.terms, recurring, oneTime)
	sub.session, cs.subscription, cs.invoice = cs, sub, sub.latestInvoice
	s.announce(sub)
	if cs.invoice != nil {
		s.emit("invoice.created", cs.invoice)
	}
}

// checkoutPaid tells the session behind inv, if any, that inv is paid or that its debit has begun.
func (s *Stripe) checkoutPaid(inv *invoice) {
	if inv.subscription == nil {
		return
	}
	switch cs := inv.subscription.session; {
	case cs == nil || cs.invoice != inv:
	case cs.status == sessionComplete:
		s.settleCheckout(cs, true)
	case inv.processing():
		s.complete(cs, paymentUnpaid)
	case inv.amountDue() == 0:
		s.complete(cs, paymentNotRequired)
	default:
		s.complete(cs, paymentPaid)
	}
}

func (s *Stripe) complete(cs *session, paymentStatus string) {
	s.sessions.remove(cs.status, cs)
	cs.status, cs.paymentStatus, cs.completedAt = sessionComplete, paymentStatus, s.now
	s.sessions.add(cs.status, cs)
	if cs.makesInvoice && paymentStatus != paymentUnpaid {
		s.invoiceOrder(cs)
	}
	s.emit("checkout.session.completed", cs)
}

// settleCheckout records the end of a complete session's bank debit.
func (s *Stripe) settleCheckout(cs *session, succeeds bool) {
	if succeeds {
		cs.paymentStatus = paymentPaid
		if cs.makesInvoice {
			s.invoiceOrder(cs)
		}
		s.emit("checkout.session.async_payment_succeeded", cs)
	} else {
		s.emit("checkout.session.async_payment_failed", cs)
	}
}
