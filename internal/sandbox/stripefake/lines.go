package stripefake

import "slices"

// line is a line of an invoice, or an invoice item that waits to become one.
type line struct {
	id      string
	invoice *invoice
	item    string // empty for a one-time price
	pricedItem
	amount    int64 // before the invoice's coupon
	period    period
	proration bool
	credit    bool
	credited  debit // what credited_items names
	// percentOff is the coupon that a proration's amount already allows for.
	percentOff int64
	// invoiceItem is set on a line that is neither a proration nor a subscription item's own.
	invoiceItem bool
}

// coupon returns the percentage that was taken off the line, one way or the other.
func (l *line) coupon() int64 {
	if l.proration || l.invoice == nil {
		return l.percentOff
	}
	return l.invoice.percentOff
}

// discount is what the invoice's coupon takes off the amount. It takes nothing off a proration.
func (l *line) discount() int64 {
	if l.proration {
		return 0
	}
	return percentOf(l.amount, l.coupon())
}

func percentOf(amount, percent int64) int64 { return (amount*percent + 50) / 100 }

// debit holds the lines that bill one item for one span. Only tiers make more than one.
type debit []*line

// billed returns the price and the whole quantity, and what they cost after any coupon.
func (d debit) billed() (p pricedItem, cost int64) {
	for _, l := range d {
		p.price, p.quantity, cost = l.price, p.quantity+l.quantity, cost+l.amount-l.discount()
	}
	return p, cost
}

func (d debit) ids() []string { return convert(d, func(l *line) string { return l.id }) }

// named returns what a credit for d names: nothing, if d is still a pending invoice item.
func (d debit) named() debit {
	if len(d) == 0 || d[0].invoice == nil {
		return nil
	}
	return d
}

// periodLines returns the lines for the whole of the item's current period. A trial's are one line for nothing.
func (it *item) periodLines(trial bool) debit {
	if trial {
		return debit{{item: it.id, pricedItem: it.pricedItem, period: it.period}}
	}
	return convert(it.portions(), func(p portion) *line {
		return &line{item: it.id, pricedItem: pricedItem{it.price, p.quantity}, amount: p.amount, period: it.period}
	})
}

// billInAdvance returns the lines for the item's current period, and remembers them for a later credit.
func (it *item) billInAdvance(trial bool) debit {
	if it.price.metered {
		it.billedBy = debit{{item: it.id, pricedItem: pricedItem{price: it.price}, period: it.period}}
	} else {
		it.billedBy = it.periodLines(trial)
	}
	return slices.Clone(it.billedBy)
}

// billTheRest is billInAdvance for what is left of the period.
func (it *item) billTheRest(at, anchor, percentOff int64) *line {
	it.billedBy = debit{it.prorate(at, anchor, percentOff)}
	return it.billedBy[0]
}

// prorate returns a debit for the rest of the item's period. It is one line, even for a tiered price.
func (it *item) prorate(at, anchor, percentOff int64) *line {
	rest := period{min(at, it.period.end), it.period.end}
	whole := it.price.interval.periodAround(it.period.end-1, anchor)
	amount := rest.share(it.total()-percentOf(it.total(), percentOff), whole)
	return &line{item: it.id, pricedItem: it.pricedItem, amount: amount, period: rest, proration: true, percentOff: percentOff}
}

// openItem returns the lines, if any, for an item's first period on an anchor.
// Outside a trial, flexible mode writes no empty line for usage still to come.
func (sub *subscription) openItem(it *item, trial bool) []*line {
	if it.price.metered && sub.mode == Flexible && !trial {
		return nil
	}
	return it.billInAdvance(trial)
}

// closeItem returns the line, if any, for an item that stops at a time: a credit for its unused
// time or, in flexible mode, a debit for its usage so far. Whether that time was paid for does not matter.
func (sub *subscription) closeItem(old item, at int64) []*line {
	last := old.billedBy
	switch {
	case old.price.metered && sub.mode == Classic:
		return nil
	case old.price.metered:
		used := period{old.period.start, min(at, old.period.end)}
		return []*line{{item: old.id, pricedItem: old.pricedItem, amount: old.total(), period: used, invoiceItem: true}}
	case sub.mode == Classic:
		percentOff := sub.percentOff
		if last != nil {
			percentOff = last[0].coupon()
		}
		credit := old.prorate(at, sub.anchor, percentOff)
		credit.amount, credit.credit, credit.credited = -credit.amount, true, last.named()
		return []*line{credit}
	case last == nil || last[0].period.end <= at:
		return nil
	}
	rest := period{at, last[0].period.end}
	billed, cost := last.billed()
	return []*line{{
		item: old.id, pricedItem: billed, amount: -rest.share(cost, last[0].period), period: rest,
		proration: true, credit: true, credited: last.named(), percentOff: last[0].coupon(),
	}}
}
