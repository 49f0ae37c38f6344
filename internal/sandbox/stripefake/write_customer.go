package stripefake

import "slices"

// customerParams are those of a customer. The last two change nothing.
var customerParams = slices.Concat(
	[]string{"email", "name", "description", "phone", "metadata", "balance", "invoice_settings[default_payment_method]"},
	within("address", "city", "country", "line1", "line2", "postal_code", "state"), []string{"shipping", "preferred_locales"})

// profile is what an app says about a customer.
type profile struct {
	name, email, phone, description string
	address, metadata               metadata
}

func (old profile) edited(p params) profile {
	if len(p.under("address")) > 0 {
		old.address = nil // An address is replaced as a whole.
	}
	return profile{
		name: p.text("name", old.name), email: p.text("email", old.email), phone: p.text("phone", old.phone),
		description: p.text("description", old.description), address: p.merged("address", old.address), metadata: p.merged("metadata", old.metadata),
	}
}

// testCards says of each of Stripe's test payment methods that the stand-in has whether its payments are declined.
var testCards = map[string]bool{"pm_card_visa": false, "pm_card_chargeCustomerFail": true}

// card returns a customer's payment method that a parameter names, or nil if it is empty.
// For a test card it returns one that saveMethod has yet to give an id.
func (s *Stripe) card(p params, name string, owner *customer) *paymentMethod {
	if declines, isTest := testCards[p.get(name)]; isTest {
		return &paymentMethod{customer: owner, declines: declines}
	}
	method, ok := s.objects[p.get(name)].(*paymentMethod)
	if p.get(name) != "" && (!ok || method.customer != owner) {
		refuse(badRequest("resource_missing", name, "The customer has no payment method '%s'. Of Stripe's test cards, "+
			"the sandbox has only pm_card_visa and pm_card_chargeCustomerFail.", p.get(name)))
	}
	return method
}

const defaultMethod = "invoice_settings[default_payment_method]"

func (s *Stripe) createCustomer(p params) *customer {
	p.only(append([]string{"payment_method", "test_clock"}, customerParams...)...)
	c := &customer{profile: profile{}.edited(p), testClock: referenced[*testClock](s, p, "test_clock")}
	balance, attached, usual := p.integer("balance", -maxAmount, maxAmount), s.card(p, "payment_method", c), s.card(p, defaultMethod, c)
	if p.get("payment_method") != p.get(defaultMethod) {
		s.saveMethod(attached)
	}
	c.method = s.saveMethod(usual)
	s.enrol(c)
	s.moveBalance(c, balance, byAdjustment, nil)
	return c
}

func (s *Stripe) updateCustomer(c *customer, p params) {
	if c.deleted {
		refuse(noSuch(kindCustomer, c.id))
	}
	p.only(customerParams...)
	changed, balance, method := c.edited(p), p.integer("balance", -maxAmount, maxAmount), s.card(p, defaultMethod, c)
	s.byEmail.remove(c.email, c)
	s.update("customer.updated", c, func() {
		if c.profile = changed; p.has(defaultMethod) {
			c.method = s.saveMethod(method)
		}
	})
	s.indexEmail(c)
	for _, sub := range c.subscriptions.all() {
		if p.has(defaultMethod) && sub.method == nil {
			sub.payments = method.outcome()
			s.touch(sub)
		}
	}
	if p.has("balance") {
		s.moveBalance(c, balance-c.balance, byAdjustment, nil)
	}
}

func (s *Stripe) removeCustomer(c *customer, p params) {
	if p.only(); c.deleted {
		refuse(noSuch(kindCustomer, c.id))
	}
	s.deleteCustomer(c)
}
