package entitlement

import (
	"cmp"
	"slices"
)

// Line is a quantity of one price over a span of time. A one-time item with no service
// period has no span. A line for usage starts and ends on its invoice's date.
type Line struct {
	Item
	From  Time `json:"start,omitempty"`
	Until Time `json:"end,omitempty"`
	// Amount is what an invoice asked for the line, before discounts. It is negative for a credit.
	Amount int64 `json:"amount,omitempty"`
	// ID is the invoice line's id, and ItemID its subscription item's, which Stripe may leave out. An order's lines have neither.
	ID     string `json:"id,omitempty"`
	ItemID string `json:"item,omitempty"`
	// Of lists the ids of the lines that a credit takes back, if Stripe says.
	Of []string `json:"of,omitempty"`
}

// sameItem reports whether both lines are for one quantity of one price, on one item as far as Stripe says.
func (l Line) sameItem(other Line) bool {
	return l.sameAs(other.Item) && (l.ItemID == other.ItemID || l.ItemID == "" || other.ItemID == "")
}

// InvoiceReason says why Stripe made an invoice.
type InvoiceReason string

// The reasons.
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
	// Lines is the time and the usage that it bills, and Credits the time that it takes back. One-time items are left out.
	Lines   []Line `json:"lines,omitempty"`
	Credits []Line `json:"credits,omitempty"`
	// Total is after discounts and tax, and before the customer's balance. If it is negative, it went to that balance.
	Total int64 `json:"total,omitempty"`
	// FromBalance is how much of the total the customer's balance met. It is zero until the invoice is finalized.
	FromBalance int64 `json:"from_balance,omitempty"`
	// Held is set for a draft that Stripe will not finalize by itself.
	Held bool `json:"held,omitempty"`
	// Unapplied is set for the unpaid invoice of a pending update. See markUnapplied.
	Unapplied bool `json:"unapplied,omitempty"`
}

// Opens reports whether the invoice bills a whole service period in advance.
func (i Invoice) Opens() bool { return i.PeriodEnd != 0 }

// renews reports whether one of the invoice's lines is a renewal's own, and not a proration that rides on it.
func (i Invoice) renews(l Line) bool {
	return i.Reason == Renewal && (l.Metered || i.Opens() && l.From >= i.PeriodStart)
}

// net leaves out each line that the invoice credits in full, with its credit, as when a change was undone within its own second.
func (i Invoice) net() (lines, credits []Line) {
	credits = slices.Clone(i.Credits)
	for _, l := range i.Lines {
		undoes := func(c Line) bool {
			return l.sameItem(c) && l.From == c.From && l.Until == c.Until && l.Amount == -c.Amount
		}
		if n := slices.IndexFunc(credits, undoes); n >= 0 {
			credits = slices.Delete(credits, n, n+1)
		} else {
			lines = append(lines, l)
		}
	}
	return lines, credits
}

// markUnapplied marks the invoices of pending updates, which Stripe does not do. What an earlier reading showed of an unpaid change still holds.
func (s *Subscription) markUnapplied(earlier []Invoice) {
	pending, heldSince := s.PendingUpdate, []Line{}
	for _, item := range s.Items {
		heldSince = append(heldSince, Line{Item: item.Item, ItemID: item.ID})
	}
	for i, invoice := range slices.Backward(s.Invoices) {
		lines, credits := invoice.net()
		// An invoice also sweeps up the prorations of earlier changes, which say nothing of its own.
		neverHeld := func(l Line) bool {
			return !l.Metered && !slices.ContainsFunc(lines, func(later Line) bool { return later.From > l.From }) && !slices.ContainsFunc(heldSince, l.sameItem)
		}
		switch seen := slices.IndexFunc(earlier, func(e Invoice) bool { return e.ID == invoice.ID }); {
		case invoice.Reason != PlanChange || invoice.State == Paid:
		case pending && invoice.State != Void:
			s.Invoices[i].Unapplied, pending = true, false
		case seen >= 0:
			s.Invoices[i].Unapplied = earlier[seen].Unapplied
		case invoice.State == Void:
			s.Invoices[i].Unapplied = slices.ContainsFunc(lines, neverHeld)
		}
		heldSince = append(append(heldSince, lines...), credits...)
	}
}

// unbilledFrom gives a line to each item that the subscription was created with, if no invoice has billed any time before a renewal that is still unpaid.
func (s Subscription) unbilledFrom(created Time) (lines []Line) {
	until := s.PeriodEnd
	inAdvance := func(l Line) bool { return !l.Metered }
	billsTime := func(i Invoice) bool { return !i.Unapplied && slices.ContainsFunc(i.Lines, inAdvance) }
	if i := slices.IndexFunc(s.Invoices, billsTime); i >= 0 {
		if until = cmp.Or(s.Invoices[i].PeriodStart, s.Invoices[i].Created); s.Invoices[i].Reason != Renewal || s.settledBy(&s.Invoices[i]) {
			return nil
		}
	}
	for _, item := range s.Items {
		if !item.Metered && item.Added != 0 && item.Added <= created.Add(sameChange) {
			lines = append(lines, Line{Item: item.Item, ItemID: item.ID, From: created, Until: until})
		}
	}
	return lines
}

// NeedsOlderInvoices reports whether the rules must see further back than the oldest invoice
// that s holds, under any policy: to each item's last paid renewal, and to the lines whose credit paid for others or outlasts them.
func (s Subscription) NeedsOlderInvoices() bool {
	if len(s.Invoices) == 0 || s.Invoices[0].Reason == FirstInvoice || !s.Status.Known() || s.Status == Incomplete || s.Status == IncompleteExpired {
		return false
	}
	s.Invoices = slices.Clone(s.Invoices)
	s.markUnapplied(nil)
	timelines, _ := s.layOut()
	return slices.ContainsFunc(timelines, func(t *Timeline) bool {
		// A new item may continue one that was billed by the year. The month is for a payment that was awaited since.
		longest := max(cmp.Or(t.Held, &SubscriptionItem{}).longest(), 366*Day) + 31*Day
		recent := !s.settledBy(&s.Invoices[0]) || s.Invoices[0].Created.Add(longest) >= s.PeriodStart
		return recent && (t.Held != nil && !s.reachesRenewal(t) || slices.ContainsFunc(t.Entries, (*Entry).needsItsLine))
	})
}

// needsItsLine reports whether an entry credits a line that was not read, and whose standing matters beyond its own time.
func (e *Entry) needsItsLine() bool {
	lastsAsLong := func(l Line) bool { return l.Until >= e.Until }
	return e.Credit && e.Cut == nil && (e.Bill.mostlyCredit() || !slices.ContainsFunc(e.Bill.Lines, lastsAsLong))
}

// settledBy reports whether an invoice is a renewal that ends its items' earlier lines, under any policy.
func (s Subscription) settledBy(i *Invoice) bool {
	return i.Reason == Renewal && (i.State == Paid || s.Status.stopped())
}

// reachesRenewal reports whether the timeline has a renewal of its present item before which nothing matters.
func (s Subscription) reachesRenewal(t *Timeline) bool {
	return t.Held.Metered && s.settledBy(&s.Invoices[0]) || slices.ContainsFunc(t.Entries, func(e *Entry) bool {
		own := e.ItemID != "" && e.ItemID == t.Held.ID || e.ItemID == "" && e.Price == t.Held.Price
		return own && e.renews() && s.settledBy(e.Bill.Invoice) && !e.Bill.mostlyCredit()
	})
}
