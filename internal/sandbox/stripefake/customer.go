package stripefake

import "maps"

// Customer describes a new customer.
type Customer struct {
	Email    string
	Name     string
	Metadata map[string]string
}

type customer struct {
	header
	profile
	testClock *testClock
	deleted   bool
	balance   int64 // negative for credit, as at Stripe
	method    *paymentMethod
	changes   int

	subscriptions index[*subscription]
	invoices      index[*invoice]
	sessions      index[*session]
	intents       index[*intent]
	charges       index[*charge]
	methods       index[*paymentMethod]
	entries       index[*balanceEntry]
}

// metadata is never changed in place, so replies and other objects can share it.
type metadata map[string]string

// noMetadata is what nil metadata looks like on the wire.
var noMetadata = metadata{}

func (m metadata) wire() metadata {
	if m == nil {
		return noMetadata
	}
	return m
}

// with returns a copy in which key has value. An empty value removes the key.
func (m metadata) with(key, value string) metadata {
	changed := maps.Clone(m.wire())
	if value == "" {
		delete(changed, key)
	} else {
		changed[key] = value
	}
	return changed
}

// AddCustomer adds a customer and returns its id.
func (s *Stripe) AddCustomer(c Customer) string {
	s.lock()
	defer s.mu.Unlock()
	return s.addCustomer(c).id
}

func (s *Stripe) addCustomer(c Customer) *customer {
	return s.enrol(&customer{profile: profile{name: c.Name, email: c.Email, metadata: maps.Clone(c.Metadata)}})
}

func (s *Stripe) enrol(c *customer) *customer {
	s.register(c, s.nextID("cus"))
	s.customers.add(c)
	s.indexEmail(c)
	s.emit("customer.created", c)
	return c
}

func (s *Stripe) indexEmail(c *customer) {
	if c.email != "" {
		s.byEmail.add(c.email, c)
	}
}

// SetMetadata sets a key on a customer, a subscription, an invoice, a Checkout Session or a
// PaymentIntent. An empty value removes the key. No event announces a change to the last two.
func (s *Stripe) SetMetadata(id, key, value string) {
	s.lock()
	defer s.mu.Unlock()
	switch o := s.objects[id].(type) {
	case *customer:
		s.liveCustomer(id)
		s.update("customer.updated", o, func() { o.metadata = o.metadata.with(key, value) })
	case *subscription:
		s.updateSubscription(o, func() { o.metadata = o.metadata.with(key, value) })
	case *session:
		o.metadata = o.metadata.with(key, value)
		s.changed(o)
	case *invoice:
		s.update("invoice.updated", o, func() { o.metadata = o.metadata.with(key, value) })
	case *intent:
		o.metadata = o.metadata.with(key, value)
		s.changed(o)
	default:
		misuse("no such object with metadata: %q", id)
	}
}

// DeleteCustomer deletes a customer and cancels its subscriptions.
func (s *Stripe) DeleteCustomer(id string) {
	s.lock()
	defer s.mu.Unlock()
	s.deleteCustomer(s.liveCustomer(id))
}

func (s *Stripe) deleteCustomer(c *customer) {
	for _, sub := range c.subscriptions.all() {
		if !sub.ended() {
			s.cancelNow(sub, Cancellation{})
		}
	}
	s.emit("customer.deleted", c)
	s.customers.remove(c)
	s.byEmail.remove(c.email, c)
	c.deleted, c.profile = true, profile{}
}

func (s *Stripe) liveCustomer(id string) *customer {
	c := must[*customer](s, "customer", id)
	if c.deleted {
		misuse("customer %s is deleted", id)
	}
	return c
}

// optionalCustomer returns nil for the empty id.
func (s *Stripe) optionalCustomer(id string) *customer {
	if id == "" {
		return nil
	}
	return s.liveCustomer(id)
}
