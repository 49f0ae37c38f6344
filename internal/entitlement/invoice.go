package entitlement

import (
	"cmp"
	"slices"
)

// Line is a quantity of one price over a span of time. A one-time item with no
// service period has no span.
type Line struct {
	Item
	From  Time `json:"start,omitempty"`
	Until Time `json:"end,omitempty"`
	// Amount is what an invoice asked for the line, before discounts.
	Amount int64 `json:"amount,omitempty"`
}

// linesOf gives each item a line that ends at until.
func linesOf(items []Item, until Time) (lines []Line) {
	for _, item := range items {
		lines = append(lines, Line{Item: item, Until: until})
	}
	return lines
}

// replaces reports whether l, billed or credited later, takes the place of an
// earlier line. A subscription has one quantity of a price at a time.
func (l Line) replaces(earlier Line) bool { return l.Price == earlier.Price && l.Until > earlier.From }

// givesWayTo reports whether a later invoice's lines or credits replace l. A credit from before l began is for another line.
func (l Line) givesWayTo(sold, credits []Line) bool {
	return slices.ContainsFunc(sold, func(later Line) bool { return later.replaces(l) }) ||
		slices.ContainsFunc(credits, func(credit Line) bool { return credit.replaces(l) && credit.From >= l.From })
}

// cutShortBy reports whether a credit takes back the rest of the line, from some time after it began.
func (l Line) cutShortBy(credit Line) bool {
	return l.Item == credit.Item && l.Until == credit.Until && l.From < credit.From
}

// InvoiceReason says why Stripe made an invoice.
type InvoiceReason string

// The reasons. They say which invoices can be waived and how far back to read, never what was bought.
const (
	FirstInvoice InvoiceReason = "first"
	Renewal      InvoiceReason = "renewal"
	PlanChange   InvoiceReason = "change"
	OtherInvoice InvoiceReason = "other"
)

// Invoice is one of a subscription's invoices.
type Invoice struct {
	Payment
	Reason InvoiceReason `json:"reason"`
	Due    Time          `json:"due,omitempty"`
	// Lines is the time that it bills in advance, prorations too. Usage and one-time items are left out.
	Lines []Line `json:"lines,omitempty"`
	// Credits is the time that it takes back.
	Credits []Line `json:"credits,omitempty"`
	// Held is set for a draft that Stripe will not finalize by itself.
	Held bool `json:"held,omitempty"`
	// Unapplied is set for the unpaid invoice of a change that never took effect. See markUnapplied.
	Unapplied bool `json:"unapplied,omitempty"`
}

// Opens reports whether the invoice bills a whole service period in advance.
func (i Invoice) Opens() bool { return i.PeriodEnd != 0 }

// net leaves out what the invoice both bills and credits, as it does when several
// changes share it. It returns the last line sold of each price, and the credits for earlier invoices' lines.
func (i Invoice) net() (sold, credits []Line) {
	lines := slices.SortedStableFunc(slices.Values(i.Lines), func(a, b Line) int { return cmp.Compare(a.From, b.From) })
	for _, credit := range i.Credits {
		own := slices.IndexFunc(lines, func(l Line) bool {
			return l.cutShortBy(credit) || l == Line{credit.Item, credit.From, credit.Until, -credit.Amount} && !i.endsOn(l)
		})
		if own < 0 {
			credits = append(credits, credit)
		} else {
			lines = slices.Delete(lines, own, own+1)
		}
	}
	for _, line := range lines {
		sold = append(slices.DeleteFunc(sold, line.replaces), line)
	}
	return sold, credits
}

// endsOn reports whether l is the last line of a price that has more lines than credits.
// Changes within one second are told apart by nothing but their order.
func (i Invoice) endsOn(l Line) bool {
	ofPrice := func(lines []Line) []Line {
		return slices.DeleteFunc(slices.Clone(lines), func(other Line) bool { return other.Price != l.Price })
	}
	lines := ofPrice(i.Lines)
	return len(lines) > len(ofPrice(i.Credits)) && lines[len(lines)-1] == l
}

// clean reports whether the invoice stands under every policy.
func (i Invoice) clean() bool { return i.State == Paid && len(i.Refunds) == 0 && !i.Disputed }

// NeedsOlderInvoices reports whether the rules must see further back than the
// oldest invoice that s holds, under any policy.
func (s Subscription) NeedsOlderInvoices() bool {
	switch {
	case len(s.Invoices) == 0, s.Invoices[0].Reason == FirstInvoice:
		return false
	case !s.Status.Known(), s.Status == Incomplete, s.Status == IncompleteExpired:
		return false
	}
	return !s.startsAfresh(s.Invoices[0]) || slices.ContainsFunc(s.Items, s.mayBePaidEarlier) || s.creditsOlderLine() || s.mayBeCreditedEarlier()
}

// mayBeCreditedEarlier reports whether a proration that still runs, for a price since given up, dates from before the invoices held.
func (s Subscription) mayBeCreditedEarlier() bool {
	return slices.ContainsFunc(s.Invoices, func(invoice Invoice) bool {
		sold, _ := invoice.net()
		return slices.ContainsFunc(sold, func(l Line) bool {
			return l.From < s.Invoices[0].PeriodStart && l.Until > s.PeriodStart && !s.holds(l.Price)
		})
	})
}

// creditsOlderLine reports whether an invoice would fall with a line that it credits, and that line's own invoice is not held.
func (s Subscription) creditsOlderLine() bool {
	var held []Line
	for _, invoice := range s.Invoices {
		sold, credits := invoice.net()
		for _, credit := range credits {
			beyond := slices.ContainsFunc(sold, func(l Line) bool { return l.Until > credit.Until })
			found := slices.ContainsFunc(held, func(l Line) bool { return credit.replaces(l) && l.Until > credit.From })
			if !beyond && !found && s.Invoices[0].Created.Add(credit.longest()) >= credit.Until {
				return true
			}
		}
		held = append(held, sold...)
	}
	return false
}

// startsAfresh reports whether no older invoice for the same items can bear on access.
func (s Subscription) startsAfresh(i Invoice) bool {
	switch {
	case !i.Opens() && !s.inArrears():
		return false
	case i.Reason == Renewal:
		// A subscription that has stopped gets no grace, so the period before an unpaid one is of no use to it.
		return i.State == Paid || s.Status == Canceled || s.Status == Unpaid || s.Status == Paused
	}
	return i.Opens() && i.clean()
}

// mayBePaidEarlier reports whether an invoice older than those held could bear on an item, as a yearly
// plan's does beside a monthly add-on. An item that no invoice accounts for may have replaced a yearly one.
func (s Subscription) mayBePaidEarlier(item Item) bool {
	if item.Metered {
		return false
	}
	for _, invoice := range s.Invoices {
		sold, _ := invoice.net()
		for _, line := range sold {
			renewed := invoice.Reason == Renewal && line.From >= invoice.PeriodStart && s.startsAfresh(invoice)
			replaced := line.Interval == item.Interval && !s.holds(line.Price) && !s.ItemRemoved
			if line.Price == item.Price && (renewed || invoice.clean()) || renewed && replaced {
				return false
			}
		}
	}
	return s.Invoices[0].Created.Add(max(item.longest(), Interval{Unit: "year"}.longest())) > s.PeriodStart
}

// holds reports whether the subscription has the price now.
func (s Subscription) holds(price string) bool {
	return slices.ContainsFunc(s.Items, func(item Item) bool { return item.Price == price })
}

// inArrears reports whether there is nothing to pay in advance.
func (s Subscription) inArrears() bool {
	return len(s.Items) > 0 && !slices.ContainsFunc(s.Items, func(i Item) bool { return !i.Metered })
}

// markUnapplied returns the invoices with Unapplied set. Stripe does not mark the
// invoice of a pending update, so it is known by selling something that the
// subscription never came to hold, or by crediting something that it went on holding.
// A later change can blur the first of those, so the first verdict on it is kept.
func (s Subscription) markUnapplied(stored *Subscription) []Invoice {
	var before []Invoice
	if stored != nil {
		before = stored.Invoices
	}
	invoices := slices.Clone(s.Invoices)
	held := slices.Clone(s.Items)
	for i, invoice := range slices.Backward(invoices) {
		sold, credits := invoice.net()
		switch seen := slices.IndexFunc(before, func(b Invoice) bool { return b.ID == invoice.ID && b.State != Paid }); {
		case invoice.Reason != PlanChange || invoice.State == Paid:
		case slices.ContainsFunc(credits, func(c Line) bool { return stillHeldBy(invoices[i+1:], c) }):
			invoices[i].Unapplied = true
		case seen >= 0:
			invoices[i].Unapplied = before[seen].Unapplied
		default:
			// An invoice also sweeps up the prorations of earlier changes, which say nothing of its own.
			invoices[i].Unapplied = slices.ContainsFunc(sold, func(l Line) bool {
				return !slices.Contains(held, l.Item) && !slices.ContainsFunc(sold, func(later Line) bool { return later.From > l.From })
			})
		}
		for _, line := range slices.Concat(invoice.Lines, invoice.Credits) {
			held = append(held, line.Item)
		}
	}
	return invoices
}

// stillHeldBy reports whether the next of the invoices to touch a credited price shows that the item
// was never given up: it credits the same time again, or bills the item from where that time ended.
func stillHeldBy(later []Invoice, credit Line) bool {
	for _, invoice := range later {
		if _, credits := invoice.net(); slices.ContainsFunc(credits, func(c Line) bool { return c.Item == credit.Item && c.Until == credit.Until }) {
			return true
		}
		if i := slices.IndexFunc(invoice.Lines, func(l Line) bool { return l.Price == credit.Price }); i >= 0 {
			return invoice.Lines[i].Item == credit.Item && invoice.Lines[i].From == credit.Until
		}
	}
	return false
}
