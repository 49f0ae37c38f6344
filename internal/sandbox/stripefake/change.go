package stripefake

import "slices"

// pendingUpdateLife is how long Stripe says that a pending update lasts.
const pendingUpdateLife = 23 * 60 * 60

// Proration is Stripe's proration_behavior.
type Proration int

// The proration behaviours.
const (
	CreateProrations Proration = iota // the prorations wait for the next invoice; Stripe's default
	AlwaysInvoice                     // they are invoiced at once
	NoProration                       // there are none
)

// SwitchStart is where an item's period starts after a change of interval in
// flexible mode. Stripe does not say, so callers must cope with each. The period
// ends on the anchor's next anniversary whichever it is.
type SwitchStart int

// The possible starts.
const (
	FromAnchor SwitchStart = iota // a whole interval before the period's end
	FromPeriod                    // where the period before the change started
	FromChange                    // at the change
)

// Change describes an update to a subscription's items.
type Change struct {
	// Items are all the items that the subscription has afterwards.
	Items     []Item
	Proration Proration
	// Payment is how the change's invoice goes, if it makes one.
	Payment Outcome
	// IfPaid keeps the change in pending_update until its invoice is paid. A failed
	// payment then leaves the status alone. Voiding the invoice, renewing or
	// changing the items again discards the change.
	IfPaid bool
	// ResetAnchor restarts the period now, as billing_cycle_anchor=now does.
	ResetAnchor bool
	SwitchStart SwitchStart
}

// pendingUpdate is a plan that applies when its invoice is paid.
type pendingUpdate struct {
	plan
	invoice *invoice
}

// Change updates a subscription's items, and returns the invoice that this makes, or "".
//
// In flexible mode the anchor stays, even across a change of interval, and a credit
// takes back what was debited. In classic mode a credit is for the item as it is
// now, and a change of interval, or from free to paid, restarts the period. A
// restart is invoiced at once, whatever the proration behaviour.
func (s *Stripe) Change(id string, c Change) (invoice string) {
	s.lock()
	defer s.mu.Unlock()
	c.Payment.checkForInvoice()
	sub, wanted := s.liveSubscription(id), s.resolveRecurring(c.Items)
	sub.mode.checkIntervals(wanted)
	return idOf(s.change(sub, wanted, c))
}

// Upgrade is Change with AlwaysInvoice. The change applies even if the payment fails.
func (s *Stripe) Upgrade(id string, items []Item, payment Outcome) (invoice string) {
	return s.Change(id, Change{Items: items, Proration: AlwaysInvoice, Payment: payment})
}

// UpgradeIfPaid is Change with AlwaysInvoice and IfPaid.
func (s *Stripe) UpgradeIfPaid(id string, items []Item, payment Outcome) (invoice string) {
	return s.Change(id, Change{Items: items, Proration: AlwaysInvoice, Payment: payment, IfPaid: true})
}

// ChangeItems is Change with CreateProrations.
func (s *Stripe) ChangeItems(id string, items []Item) { s.Change(id, Change{Items: items}) }

func (s *Stripe) change(sub *subscription, wanted []pricedItem, c Change) *invoice {
	s.discardPending(sub)
	trial := sub.status == subTrialing
	c.ResetAnchor = !trial && (c.ResetAnchor || sub.mode == Classic && sub.restartsInClassic(wanted))
	next, lines := s.replan(sub, wanted, c)
	if len(lines) == 0 || (c.Proration != AlwaysInvoice && !c.ResetAnchor) {
		s.updateSubscription(sub, func() {
			if !trial {
				sub.unbilled = append(sub.unbilled, lines...)
			}
			s.adopt(sub, next)
		})
		return nil
	}
	wait := c.IfPaid && c.Payment.leavesUnpaid()
	s.updateSubscription(sub, func() {
		if !wait {
			lines = append(sub.takeUnbilled(), lines...)
		}
		inv := s.draftFor(sub, reasonUpdate, period{s.now, s.now}, lines)
		if wait {
			inv.conditional = true
			sub.pending = &pendingUpdate{next, inv}
		} else {
			s.adopt(sub, next)
		}
	})
	inv := sub.latestInvoice
	s.emit("invoice.created", inv)
	s.attempt(inv, c.Payment)
	return inv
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

// restartsInClassic reports whether wanted has another interval, or is the first to have a price.
func (p plan) restartsInClassic(wanted []pricedItem) bool {
	wasFree := !slices.ContainsFunc(p.items, func(it item) bool { return it.price.amount > 0 })
	return p.items[0].price.interval != wanted[0].price.interval ||
		wasFree && slices.ContainsFunc(wanted, func(it pricedItem) bool { return it.price.amount > 0 })
}

// matchItems returns wanted as items. Each takes over the current item with its
// price, or else one that is left over, as a swap of price does at Stripe. One
// that is new, or has a new interval, gets the anchor's period around at.
func (s *Stripe) matchItems(sub *subscription, wanted []pricedItem, at int64, start SwitchStart) []item {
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
		around := w.price.interval.periodAround(min(at, sub.period().end-1), sub.anchor)
		switch {
		case sub.status == subTrialing:
			it.period = sub.period()
		case it.price == nil:
			it.period = around
		case it.price.interval == w.price.interval:
		case start == FromPeriod:
			it.period = period{max(around.start, it.period.start), around.end}
		case start == FromChange:
			it.period = period{min(at, around.end-1), around.end}
		default:
			it.period = around
		}
		it.pricedItem = w
	}
	return items
}

// replan returns the plan for wanted and the lines that bill the change:
// what closes the old items, then debits. It does not change sub.
func (s *Stripe) replan(sub *subscription, wanted []pricedItem, c Change) (plan, []*line) {
	at := max(s.now, sub.period().start) // Renew can put the period ahead of the clock
	next := plan{items: s.matchItems(sub, wanted, at, c.SwitchStart), anchor: sub.anchor}
	trial, prorates := sub.status == subTrialing, c.Proration != NoProration

	var lines []*line
	for _, old := range sub.items {
		if prorates && !trial && (c.ResetAnchor || !next.has(old)) {
			lines = append(lines, sub.closeItem(old, at)...)
		}
	}
	for i := range next.items {
		switch it := &next.items[i]; {
		case c.ResetAnchor:
			next.anchor, it.period = at, it.price.interval.periodFrom(at, at)
			lines = append(lines, sub.openItem(it)...)
		case sub.has(*it), !prorates:
		case trial:
			lines = append(lines, it.billInAdvance(true))
		case !it.price.metered:
			it.billedBy = it.prorate(at, sub.anchor)
			lines = append(lines, it.billedBy)
		}
	}
	return next, lines
}

// closeItem returns the line, if any, for an item that stops at a time: a credit
// for its unused time or, in flexible mode, a debit for its usage so far.
func (sub *subscription) closeItem(old item, at int64) []*line {
	debit := old.billedBy
	switch {
	case old.price.metered && sub.mode == Classic:
		return nil
	case old.price.metered:
		used := period{old.period.start, min(at, old.period.end)}
		return []*line{{item: old.id, pricedItem: old.pricedItem, amount: old.total(), period: used, invoiceItem: true}}
	case sub.mode == Classic:
		credit := old.prorate(at, sub.anchor)
		credit.amount, credit.credit, credit.credited = -credit.amount, true, debit
		return []*line{credit}
	case debit == nil || debit.period.end <= at:
		return nil
	}
	rest := period{at, debit.period.end}
	credit := &line{item: old.id, pricedItem: debit.pricedItem, period: rest, proration: true, credit: true, credited: debit}
	if debit.invoice == nil || !debit.invoice.discounted {
		credit.amount = -rest.share(debit.amount, debit.period)
	}
	return []*line{credit}
}

// has reports whether the plan holds the item with the same price and quantity.
func (p plan) has(it item) bool {
	return slices.ContainsFunc(p.items, func(own item) bool { return own.id == it.id && own.pricedItem == it.pricedItem })
}

// prorate returns a debit for the rest of the item's period.
func (it *item) prorate(at, anchor int64) *line {
	rest := period{min(at, it.period.end), it.period.end}
	whole := it.price.interval.periodAround(it.period.end-1, anchor)
	return &line{item: it.id, pricedItem: it.pricedItem, amount: rest.share(it.total(), whole), period: rest, proration: true}
}
