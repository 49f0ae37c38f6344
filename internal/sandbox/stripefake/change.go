package stripefake

import (
	"slices"
	"time"
)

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

// Prorations holds the behaviours by Stripe's names for them.
var Prorations = map[string]Proration{"create_prorations": CreateProrations, "always_invoice": AlwaysInvoice, "none": NoProration}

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

// Change describes an update to a subscription's items, its anchor or its trial.
type Change struct {
	// Items are all the items that the subscription has afterwards. If nil, they stay as they are.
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
	// ReplaceItems deletes each item whose price changes and adds one with a new id, as
	// Laravel Cashier's swap does. Without it the item keeps its id.
	ReplaceItems bool
	// HideCredited leaves credited_items null on this change's credits. It is null anyway
	// on a credit for a debit that has not been invoiced yet.
	HideCredited bool
	// TrialEnd, if set, starts a trial now or moves the end of this one, and is the new anchor.
	// The invoice has a line for nothing for each item, after any credit for unused time.
	TrialEnd time.Time
	// EndTrial ends the trial now and bills a whole period, as trial_end=now does.
	EndTrial bool

	also    func() // changes the rest of the subscription, in the same event
	mustPay bool   // a declined payment refuses the change
}

// restarts reports whether the change begins a new period.
func (c Change) restarts() bool { return c.ResetAnchor || c.EndTrial || !c.TrialEnd.IsZero() }

// pendingUpdate is a plan that applies when its invoice is paid.
type pendingUpdate struct {
	plan
	invoice *invoice
}

// pendingExpiry returns when the pending update lapses: after its time, or with the period.
func (sub *subscription) pendingExpiry() int64 {
	made := sub.pending.invoice.created
	return min(made+pendingUpdateLife, max(made, sub.period().end))
}

// Change updates a subscription, and returns the invoice that this makes, or "".
//
// In flexible mode the anchor stays, even across a change of interval, and a credit
// takes back what was debited. In classic mode a credit is for the item as it is
// now, and a change of interval, or from free to paid, restarts the period. A
// restart is invoiced at once, whatever the proration behaviour.
func (s *Stripe) Change(id string, c Change) (invoice string) {
	s.lock()
	defer s.mu.Unlock()
	c.Payment.checkForInvoice()
	sub := s.liveSubscription(id)
	wanted := convert(sub.items, func(it item) pricedItem { return it.pricedItem })
	if c.Items != nil {
		wanted = s.resolveRecurring(c.Items)
	}
	return idOf(s.change(sub, sub.pair(wanted, c.ReplaceItems), c))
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

func (s *Stripe) change(sub *subscription, wanted []wish, c Change) *invoice {
	trial, prices := sub.status == subTrialing, convert(wanted, wish.priced)
	sub.mode.checkIntervals(prices)
	for _, w := range wanted {
		sub.items[0].price.checkCurrency(w.price)
	}
	if c.also == nil {
		c.also = func() {}
	}
	switch {
	case c.EndTrial && (!trial || !c.TrialEnd.IsZero()):
		misuse("subscription %s has no trial to end", sub.id)
	case !c.TrialEnd.IsZero() && c.TrialEnd.Unix() <= max(s.now, sub.period().start):
		misuse("the trial of subscription %s must end in the future", sub.id)
	}
	c.ResetAnchor = !trial && (c.ResetAnchor || sub.mode == Classic && sub.restartsInClassic(prices))
	next, lines := s.replan(sub, wanted, c)
	invoiced := len(lines) > 0 && (c.Proration == AlwaysInvoice || c.restarts())
	if invoiced && c.mustPay && c.Payment == Declines && sub.wouldOwe(lines) {
		refuse(errDeclined)
	}
	s.discardPending(sub)
	if !invoiced {
		s.updateSubscription(sub, func() {
			if !trial {
				sub.unbilled = append(sub.unbilled, lines...)
			}
			s.adopt(sub, next)
			c.also()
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
		c.also()
		inv.subscriptionMetadata = sub.metadata
	})
	inv := sub.latestInvoice
	s.emit("invoice.created", inv)
	s.attempt(inv, c.Payment)
	return inv
}

// wouldOwe reports whether an invoice of lines, and of what is waiting, would have anything to charge.
func (sub *subscription) wouldOwe(lines []*line) bool {
	owed := sub.customer.balance
	for _, l := range slices.Concat(sub.unbilled, lines) {
		owed += l.amount
	}
	return owed >= minimumCharge
}

func (s *Stripe) adopt(sub *subscription, next plan) {
	switch inTrial := next.trialEnd > next.period().start; {
	case inTrial && next.trialEnd != sub.trialEnd:
		s.moveSubscription(sub, subTrialing)
	case !inTrial && next.trialEnd != 0 && sub.status == subTrialing:
		s.moveSubscription(sub, subActive)
	}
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
	wasFree := !slices.ContainsFunc(p.items, func(it item) bool { return !it.price.free() })
	return p.items[0].price.interval != wanted[0].price.interval ||
		wasFree && slices.ContainsFunc(wanted, func(it pricedItem) bool { return !it.price.free() })
}

// wish is an item as a change wants it.
type wish struct {
	keeps string // the id of the item that it changes, or "" for a new one
	pricedItem
	metadata metadata
}

func (w wish) priced() pricedItem { return w.pricedItem }

// pair has each of wanted take over the current item with its price or else, as a
// swap of price does at Stripe and unless replace is set, one that is left over.
func (p plan) pair(wanted []pricedItem, replace bool) []wish {
	wishes, spare := make([]wish, len(wanted)), slices.Clone(p.items)
	for i, w := range wanted {
		wishes[i].pricedItem = w
		if j := slices.IndexFunc(spare, func(it item) bool { return it.price == w.price }); j >= 0 {
			wishes[i].keeps, wishes[i].metadata = spare[j].id, spare[j].metadata
			spare = slices.Delete(spare, j, j+1)
		}
	}
	for i := range wishes {
		if w := &wishes[i]; w.keeps == "" && len(spare) > 0 && !replace {
			w.keeps, w.metadata, spare = spare[0].id, spare[0].metadata, spare[1:]
		}
	}
	return wishes
}

// itemsFor returns wanted as items. One that is new, or has a new interval, gets the anchor's period around at.
func (s *Stripe) itemsFor(sub *subscription, wanted []wish, at int64, c Change) []item {
	items := make([]item, len(wanted))
	for i, w := range wanted {
		it := &items[i]
		if j := slices.IndexFunc(sub.items, func(own item) bool { return own.id == w.keeps }); j >= 0 {
			*it = sub.items[j]
		} else {
			*it = item{id: s.nextID("si"), created: s.now}
		}
		around := w.price.interval.periodAround(min(at, sub.period().end-1), sub.anchor)
		around.start = max(around.start, sub.started)
		switch {
		case sub.status == subTrialing:
			it.period = sub.period()
		case it.price == nil:
			it.period = around
		case it.price.interval == w.price.interval:
		case c.SwitchStart == FromPeriod:
			it.period = period{max(around.start, it.period.start), around.end}
		case c.SwitchStart == FromChange:
			it.period = period{min(at, around.end-1), around.end}
		default:
			it.period = around
		}
		it.pricedItem, it.metadata = w.pricedItem, w.metadata
	}
	return items
}

// replan returns the plan for wanted and the lines that bill the change:
// what closes the old items, then debits. It does not change sub.
func (s *Stripe) replan(sub *subscription, wanted []wish, c Change) (plan, []*line) {
	at := max(s.now, sub.period().start) // Renew can put the period ahead of the clock
	next := sub.plan
	next.items = s.itemsFor(sub, wanted, at, c)
	trial, prorates, restarts := sub.status == subTrialing, c.Proration != NoProration, c.restarts()

	var lines []*line
	for _, old := range sub.items {
		if prorates && !trial && (restarts || !next.has(old)) {
			lines = append(lines, sub.closeItem(old, at)...)
		}
	}
	if c.HideCredited {
		for _, l := range lines {
			l.credited = nil
		}
	}
	switch {
	case !c.TrialEnd.IsZero():
		next.anchor, next.trialEnd = c.TrialEnd.Unix(), c.TrialEnd.Unix()
		if next.trialStart == 0 || !trial && sub.mode == Flexible {
			next.trialStart = at
		}
	case c.EndTrial:
		next.anchor, next.trialEnd = at, at
	case c.ResetAnchor:
		next.anchor = at
	}
	for i := range next.items {
		switch it := &next.items[i]; {
		case !c.TrialEnd.IsZero():
			it.period = period{at, next.trialEnd}
			lines = append(lines, sub.openItem(it, true)...)
		case restarts:
			it.period = it.price.interval.periodFrom(at, at)
			lines = append(lines, sub.openItem(it, false)...)
		case sub.has(*it), !prorates:
		case trial:
			lines = append(lines, it.billInAdvance(true)...)
		case it.price.metered:
			it.billedBy = nil
		default:
			lines = append(lines, it.billTheRest(at, sub.anchor, c.Payment.coupon(sub.percentOff)))
		}
	}
	return next, lines
}

// has reports whether the plan holds the item with the same price and quantity.
func (p plan) has(it item) bool {
	return slices.ContainsFunc(p.items, func(own item) bool { return own.id == it.id && own.pricedItem == it.pricedItem })
}
