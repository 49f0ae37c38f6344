package stripefake

// Card is where a new subscription's payment method stands. It decides what the
// API shows, not how payments go.
type Card int

// The places of a payment method.
const (
	CardSaved      Card = iota // the subscription's default_payment_method
	CardOnCustomer             // only the customer's invoice_settings.default_payment_method
	CardPending                // none yet: the subscription has a pending_setup_intent
	NoCard                     // none, and none was asked for
)

type paymentMethod struct {
	header
	customer *customer
	declines bool
}

type setupIntent struct {
	header
	customer *customer
	method   *paymentMethod // nil until the setup has succeeded
}

// What becomes of a trial that ends with no payment method.
const (
	billAnyway        = "create_invoice"
	cancelWithoutCard = "cancel"
	pauseWithoutCard  = "pause"
)

func (sub *subscription) hasCard() bool { return sub.method != nil || sub.customer.method != nil }

// outcome is how payments by a method go. With none they succeed, because a buyer has no way to enter a card.
func (m *paymentMethod) outcome() Outcome {
	if m != nil && m.declines {
		return Declines
	}
	return Succeeds
}

func (s *Stripe) newMethod(c *customer) *paymentMethod {
	return s.saveMethod(&paymentMethod{customer: c})
}

// saveMethod attaches a payment method to its customer, unless it is nil or attached already.
func (s *Stripe) saveMethod(m *paymentMethod) *paymentMethod {
	if m != nil && m.id == "" {
		s.register(m, s.nextID("pm"))
		m.customer.methods.add(m)
	}
	return m
}

// placeCard sets up a subscription that has not been announced.
func (s *Stripe) placeCard(sub *subscription, card Card) {
	switch c := sub.customer; card {
	case CardSaved:
		if sub.daysUntilDue == 0 {
			sub.method = s.newMethod(c)
		}
	case CardOnCustomer:
		s.update("customer.updated", c, func() { c.method = s.newMethod(c) })
	case CardPending:
		sub.setup = &setupIntent{customer: c}
		s.register(sub.setup, s.nextID("seti"))
	case NoCard:
	}
}

// SaveCard gives a customer or a subscription a default payment method. For a
// subscription it also finishes the pending setup, if there is one.
func (s *Stripe) SaveCard(id string) {
	s.lock()
	defer s.mu.Unlock()
	if _, ok := s.objects[id].(*customer); ok {
		c := s.liveCustomer(id)
		s.update("customer.updated", c, func() { c.method = s.newMethod(c) })
		return
	}
	sub := s.liveSubscription(id)
	method := s.newMethod(sub.customer)
	if sub.setup != nil {
		sub.setup.method = method
		s.emit("setup_intent.succeeded", sub.setup)
	}
	s.updateSubscription(sub, func() { sub.method, sub.setup = method, nil })
}

func (m *paymentMethod) wire(s *Stripe, x expansion) any {
	return struct {
		commonJSON
		Customer expandable `json:"customer"`
		Type     string     `json:"type"`
	}{s.common(m, kindMethod, nil), link(s, m.customer, x["customer"]), "card"}
}

func (si *setupIntent) wire(s *Stripe, x expansion) any {
	status := intentNeedsMethod
	if si.method != nil {
		status = intentSucceeded
	}
	return struct {
		commonJSON
		Customer expandable `json:"customer"`
		Method   expandable `json:"payment_method"`
		Status   string     `json:"status"`
	}{s.common(si, kindSetup, nil), link(s, si.customer, x["customer"]), link(s, si.method, x["payment_method"]), status}
}
