package stripefake

import "slices"

// pendingUpdateLife is how long Stripe says that a pending update lasts.
const pendingUpdateLife = 23 * 60 * 60

// pendingUpdate is a plan that applies when its invoice is paid.
type pendingUpdate struct {
	plan
	invoice *invoice
}

// Upgrade changes a subscription's items and invoices the difference at once.
// The change applies even if the payment fails. A change of interval restarts
// the period. If there is nothing to invoice, as when the items are the same,
// it returns "".
func (s *Stripe) Upgrade(id string, items []Item, payment Outcome) (invoice string) {
	return s.upgrade(id, items, payment, false)
}

// UpgradeIfPaid is like Upgrade, but the change waits in pending_update until
// its invoice is paid, and a failed payment leaves the status alone. Voiding
// the invoice, renewing or changing the items again discards it.
func (s *Stripe) UpgradeIfPaid(id string, items []Item, payment Outcome) (invoice string) {
	return s.upgrade(id, items, payment, payment.leavesUnpaid())
}

func (s *Stripe) upgrade(id string, items []Item, payment Outcome, wait bool) string {
	s.lock()
	defer s.mu.Unlock()
	payment.check()
	sub, wanted := s.liveSubscription(id), s.resolveRecurring(items)
	s.discardPending(sub)
	next, lines := s.replan(sub, wanted)
	if len(lines) == 0 {
		s.updateSubscription(sub, func() { s.adopt(sub, next) })
		return ""
	}
	s.updateSubscription(sub, func() {
		if !wait {
			lines = append(sub.takeUnbilled(), lines...)
		}
		inv := s.draftInvoice(sub, reasonUpdate, period{s.now, s.now}, lines)
		sub.latestInvoice = inv
		if wait {
			inv.conditional = true
			sub.pending = &pendingUpdate{next, inv}
		} else {
			s.adopt(sub, next)
		}
	})
	s.emit("invoice.created", sub.latestInvoice)
	s.attempt(sub.latestInvoice, payment)
	return sub.latestInvoice.id
}

// ChangeItems changes a subscription's items with no invoice now. The
// prorations go on the next invoice. A change of interval is not prorated, and
// takes effect when the period ends.
func (s *Stripe) ChangeItems(id string, items []Item) {
	s.lock()
	defer s.mu.Unlock()
	sub, wanted := s.liveSubscription(id), s.resolveRecurring(items)
	s.discardPending(sub)
	s.updateSubscription(sub, func() {
		if sub.status == subTrialing || sub.changesInterval(wanted) {
			current := sub.period()
			sub.items = s.matchItems(sub, wanted)
			for i := range sub.items {
				sub.items[i].period = current
			}
			return
		}
		next, lines := s.replan(sub, wanted)
		sub.unbilled = append(sub.unbilled, lines...)
		s.adopt(sub, next)
	})
}

func (s *Stripe) adopt(sub *subscription, next plan) {
	sub.plan = next
	if end := next.period().end; sub.cancelAtPeriodEnd && sub.cancelAt != end {
		s.scheduleEnd(sub, end)
	}
}

// discardPending drops a pending update and voids its invoice, unless a bank
// debit for it is under way.
func (s *Stripe) discardPending(sub *subscription) {
	if sub.pending == nil {
		return
	}
	inv := sub.pending.invoice
	if sub.ended() {
		sub.pending = nil
	} else {
		s.updateSubscription(sub, func() { sub.pending = nil })
	}
	if inv.status == invoiceOpen && !inv.processing() {
		s.waive(inv, invoiceVoid)
	}
}

// changesInterval reports whether the shortest interval differs in wanted.
func (p plan) changesInterval(wanted []pricedItem) bool {
	was := slices.ContainsFunc(p.items, func(it item) bool { return it.price.interval == Month })
	return was != slices.ContainsFunc(wanted, func(it pricedItem) bool { return it.price.interval == Month })
}

// matchItems returns wanted as items. Each takes over the current item with its
// price, or else one that is left over, as a swap of price does at Stripe.
func (s *Stripe) matchItems(sub *subscription, wanted []pricedItem) []item {
	items := make([]item, len(wanted))
	spare := slices.Clone(sub.items)
	for i, w := range wanted {
		if j := slices.IndexFunc(spare, func(it item) bool { return it.price == w.price }); j >= 0 {
			items[i] = spare[j]
			spare = slices.Delete(spare, j, j+1)
		}
	}
	for i, w := range wanted {
		it := &items[i]
		switch {
		case it.id != "":
		case len(spare) > 0:
			*it, spare = spare[0], spare[1:]
		default:
			*it = item{id: s.nextID("si"), created: s.now}
		}
		if it.price == nil || it.price.interval != w.price.interval {
			it.period = w.price.interval.periodFrom(sub.period().start, sub.anchor)
		}
		it.pricedItem = w
	}
	return items
}

// replan returns the plan for wanted and the lines that bill the change:
// credits for unused time, then debits. It does not change sub.
func (s *Stripe) replan(sub *subscription, wanted []pricedItem) (plan, []*line) {
	next := plan{items: s.matchItems(sub, wanted), anchor: sub.anchor}
	current := sub.period()
	at := max(s.now, current.start) // Renew can put the period ahead of the clock
	trial := sub.status == subTrialing
	restart := !trial && sub.changesInterval(wanted)
	if restart {
		next.anchor = at
	}

	var lines []*line
	for _, old := range sub.items {
		if !trial && !old.price.metered && (restart || !next.has(old)) {
			credit := old.prorate(at)
			credit.amount, credit.credit, credit.credited = -credit.amount, true, old.billedBy
			lines = append(lines, credit)
		}
	}
	for i := range next.items {
		switch it := &next.items[i]; {
		case restart:
			it.period = it.price.interval.periodFrom(at, at)
			lines = append(lines, it.billInAdvance(false))
		case sub.has(*it):
		case trial:
			it.period = current
			lines = append(lines, it.billInAdvance(true))
		case !it.price.metered:
			it.billedBy = it.prorate(at)
			lines = append(lines, it.billedBy)
		}
	}
	return next, lines
}

// has reports whether the plan holds the item with the same price and quantity.
func (p plan) has(it item) bool {
	return slices.ContainsFunc(p.items, func(own item) bool { return own.id == it.id && own.pricedItem == it.pricedItem })
}

// prorate returns a debit for the rest of the item's period.
func (it *item) prorate(at int64) *line {
	rest := period{min(at, it.period.end), it.period.end}
	share := float64(rest.end-rest.start) / float64(it.period.end-it.period.start)
	return &line{item: it.id, pricedItem: it.pricedItem, amount: int64(float64(it.total()) * share), period: rest, proration: true}
}
