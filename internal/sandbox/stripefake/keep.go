package stripefake

// kept is an object that outlasts a restart. The order of the fields in keep is the stored format: see codec.
type kept interface {
	object
	keep(c *codec)
}

// blanks makes an empty object of each kind that is kept.
var blanks = map[kind]func() kept{
	kindBalanceEntry: blank[balanceEntry], kindCharge: blank[charge], kindCreditNote: blank[creditNote], kindCustomer: blank[customer],
	kindDispute: blank[dispute], kindEvent: blank[event], kindIntent: blank[intent], kindInvoice: blank[invoice],
	kindMethod: blank[paymentMethod], kindPortal: blank[portal], kindPortalConfig: blank[portalConfig], kindPrice: blank[price],
	kindProduct: blank[product], kindRefund: blank[refund], kindReplay: blank[replay], kindSession: blank[session],
	kindSetup: blank[setupIntent], kindSubscription: blank[subscription], kindTestClock: blank[testClock],
}

func blank[T any, P interface {
	*T
	kept
}]() kept {
	return P(new(T))
}

func (p *product) keep(c *codec) {
	text(c, &p.name, &p.description)
	c.metadata(&p.metadata)
	list(c, &p.images, func(url *string) { text(c, url) })
	list(c, &p.features, func(name *string) { text(c, name) })
	ref(c, &p.defaultPrice)
	number(c, &p.updated)
	c.flags(&p.archived, &p.inline)
}

func (p *price) keep(c *codec) {
	ref(c, &p.product)
	text(c, &p.lookupKey, &p.nickname, &p.currency)
	text(c, &p.interval.unit)
	number(c, &p.interval.count, &p.amount)
	c.metadata(&p.metadata)
	list(c, &p.tiers, func(t *Tier) { number(c, &t.UpTo, &t.Unit, &t.Flat) })
	c.flags(&p.metered, &p.volume, &p.archived, &p.inline)
}

func (c *customer) keep(to *codec) {
	text(to, &c.name, &c.email, &c.phone, &c.description)
	to.metadata(&c.address, &c.metadata)
	ref(to, &c.testClock)
	ref(to, &c.method)
	number(to, &c.balance)
	to.flags(&c.deleted)
}

func (p *pricedItem) keep(c *codec) {
	ref(c, &p.price)
	number(c, &p.quantity)
}

// lines keeps lines by value, so one that two objects share comes back as two: see relink.
func (c *codec) lines(lines *[]*line) {
	list(c, lines, func(pointer **line) {
		optional(c, pointer, func(l *line) {
			text(c, &l.id, &l.item)
			ref(c, &l.invoice)
			l.keep(c)
			number(c, &l.amount, &l.period.start, &l.period.end, &l.percentOff)
			c.flags(&l.proration, &l.credit, &l.invoiceItem)
			c.lines((*[]*line)(&l.credited))
		})
	})
}

func (p *plan) keep(c *codec) {
	number(c, &p.anchor, &p.trialStart, &p.trialEnd)
	list(c, &p.items, func(it *item) {
		text(c, &it.id)
		it.keep(c)
		number(c, &it.created, &it.period.start, &it.period.end)
		c.metadata(&it.metadata)
		c.lines((*[]*line)(&it.billedBy))
	})
}

func (sub *subscription) keep(c *codec) {
	ref(c, &sub.customer)
	ref(c, &sub.session)
	ref(c, &sub.testClock)
	ref(c, &sub.method)
	ref(c, &sub.setup)
	ref(c, &sub.latestInvoice)
	c.metadata(&sub.metadata)
	text(c, &sub.status, &sub.description, &sub.withoutCard, &sub.comment, &sub.feedback, &sub.pauseBehavior)
	text(c, &sub.mode)
	text(c, &sub.cancelReason)
	number(c, &sub.daysUntilDue)
	number(c, &sub.payments)
	number(c, &sub.started, &sub.percentOff, &sub.cancelAt, &sub.canceledAt, &sub.endedAt)
	c.flags(&sub.cancelAtPeriodEnd, &sub.announced)
	sub.plan.keep(c)
	c.lines(&sub.unbilled)
	optional(c, &sub.pending, func(u *pendingUpdate) {
		u.keep(c)
		ref(c, &u.invoice)
	})
}

func (inv *invoice) keep(c *codec) {
	ref(c, &inv.customer)
	ref(c, &inv.subscription)
	ref(c, &inv.order)
	ref(c, &inv.testClock)
	ref(c, &inv.intent)
	list(c, &inv.parts, func(pi **intent) { ref(c, pi) })
	text(c, &inv.email, &inv.reason, &inv.status)
	c.metadata(&inv.metadata, &inv.subscriptionMetadata)
	c.lines(&inv.lines)
	number(c, &inv.retries, &inv.attempts)
	number(c, &inv.period.start, &inv.period.end, &inv.subtotal, &inv.startingBalance, &inv.creditedBefore, &inv.creditedAfter, &inv.percentOff,
		&inv.dueDate, &inv.finalizedAt, &inv.paidAt, &inv.voidedAt, &inv.writtenOffAt)
	c.flags(&inv.outOfBand, &inv.autoAdvance, &inv.stuck, &inv.conditional)
}

func (cs *session) keep(c *codec) {
	ref(c, &cs.customer)
	ref(c, &cs.subscription)
	ref(c, &cs.invoice)
	ref(c, &cs.intent)
	text(c, &cs.mode, &cs.status, &cs.paymentStatus, &cs.email, &cs.reference, &cs.successURL, &cs.cancelURL)
	c.metadata(&cs.metadata, &cs.intentMetadata, &cs.invoiceMetadata)
	list(c, &cs.items, func(it *sessionItem) {
		text(c, &it.id)
		it.keep(c)
	})
	number(c, &cs.payment)
	number(c, &cs.completedAt)
	c.flags(&cs.makesCustomer, &cs.makesInvoice)

	terms := &cs.terms
	c.metadata((*metadata)(&terms.Metadata))
	text(c, &terms.description, &terms.withoutCard)
	text(c, &terms.BillingMode)
	number(c, &terms.TrialDays)
	number(c, &terms.Card)
	trialEnd := max(terms.TrialEnd.Unix(), 0)
	if number(c, &terms.PercentOff, &trialEnd); c.reading {
		terms.TrialEnd = timeOf(trialEnd)
	}
	c.flags(&cs.holds)
}

func (pi *intent) keep(c *codec) {
	ref(c, &pi.customer)
	ref(c, &pi.invoice)
	ref(c, &pi.order)
	ref(c, &pi.latestCharge)
	text(c, &pi.status, &pi.email)
	c.metadata(&pi.metadata)
	number(c, &pi.amount)
	c.flags(&pi.manual)
}

func (ch *charge) keep(c *codec) {
	ref(c, &ch.intent)
	text(c, &ch.status)
	c.metadata(&ch.metadata)
	number(c, &ch.amount, &ch.refunded)
	c.flags(&ch.debit, &ch.held)
}

func (r *refund) keep(c *codec) {
	ref(c, &r.charge)
	text(c, &r.status)
	number(c, &r.amount)
}

func (d *dispute) keep(c *codec) {
	ref(c, &d.charge)
	text(c, &d.status)
}

func (n *creditNote) keep(c *codec) {
	ref(c, &n.invoice)
	ref(c, &n.refund)
	number(c, &n.amount)
	c.flags(&n.postPayment, &n.outOfBand)
}

func (e *balanceEntry) keep(c *codec) {
	ref(c, &e.customer)
	ref(c, &e.invoice)
	text(c, &e.cause)
	number(c, &e.amount, &e.ending)
}

func (m *paymentMethod) keep(c *codec) {
	ref(c, &m.customer)
	c.flags(&m.declines)
}

func (si *setupIntent) keep(c *codec) {
	ref(c, &si.customer)
	ref(c, &si.method)
}

func (p *portal) keep(c *codec) {
	ref(c, &p.customer)
	ref(c, &p.config)
	text(c, &p.returnURL)
}

func (c *portalConfig) keep(to *codec) {
	text(to, &c.form)
	to.flags(&c.isDefault, &c.inactive)
}

func (e *event) keep(c *codec) {
	text(c, &e.eventType)
	text(c, &e.body)
}

func (r *replay) keep(c *codec) {
	text(c, &r.request)
	text(c, &r.body)
}

func (*testClock) keep(*codec) {}

// keep holds what belongs to no object.
func (s *Stripe) keep(c *codec) {
	offset := s.offset.Load()
	if number(c, &offset, &s.sequence); c.reading {
		s.offset.Store(offset)
	}
	dictionary(c, &s.counters, func(n *int) { number(c, n) })
	for _, events := range []*[]Event{&s.untaken, &s.forwarded} {
		list(c, events, func(e *Event) {
			created := e.Created.Unix()
			text(c, &e.ID, &e.Type)
			text(c, &e.Body)
			number(c, &created)
			e.Created = timeOf(created)
		})
	}
}
