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
}

// Credit is a line that takes back time.
type Credit struct {
	Line
	// Of lists the ids of the lines that it takes back, if Stripe says.
	Of []string `json:"of,omitempty"`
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
	Lines   []Line   `json:"lines,omitempty"`
	Credits []Credit `json:"credits,omitempty"`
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

// start is when the invoice began to be owed: the start of its period, whatever earlier prorations ride on it, or else its date.
func (i Invoice) start() Time { return cmp.Or(i.PeriodStart, i.Created) }

func (i Invoice) letGo() bool { return i.State == Void || i.State == WrittenOff }

// net leaves out each line that the invoice credits in full, with its credit, as when a change was undone within its own second.
func (i Invoice) net() (lines []Line, credits []Credit) {
	lines = slices.Clone(i.Lines)
	for _, c := range i.Credits {
		undone := slices.IndexFunc(lines, func(l Line) bool {
			return l.Item == c.Item && l.ItemID == c.ItemID && l.From == c.From && l.Until == c.Until && l.Amount == -c.Amount
		})
		if undone < 0 {
			credits = append(credits, c)
		} else {
			lines = slices.Delete(lines, undone, undone+1)
		}
	}
	return lines, credits
}

// markUnapplied returns the invoices with those of pending updates marked, which Stripe does not do.
// What an earlier reading showed of an unpaid change still holds.
func (s Subscription) markUnapplied(earlier []Invoice) []Invoice {
	invoices, pending := slices.Clone(s.Invoices), s.PendingUpdate
	var heldSince []Line
	for _, item := range s.Items {
		heldSince = append(heldSince, Line{Item: item.Item, ItemID: item.ID})
	}
	for i, invoice := range slices.Backward(invoices) {
		lines, credits := invoice.net()
		// An invoice also sweeps up the prorations of earlier changes, which say nothing of its own.
		neverHeld := func(l Line) bool {
			return !l.Metered && !slices.ContainsFunc(lines, func(later Line) bool { return later.From > l.From }) &&
				!slices.ContainsFunc(heldSince, func(held Line) bool {
					return held.sameAs(l.Item) && (held.ItemID == l.ItemID || held.ItemID == "" || l.ItemID == "")
				})
		}
		switch seen := slices.IndexFunc(earlier, func(e Invoice) bool { return e.ID == invoice.ID }); {
		case invoice.Reason != PlanChange || invoice.State == Paid:
		case pending && invoice.State != Void:
			invoices[i].Unapplied, pending = true, false
		case seen >= 0:
			invoices[i].Unapplied = earlier[seen].Unapplied
		case invoice.State == Void:
			invoices[i].Unapplied = slices.ContainsFunc(lines, neverHeld)
		}
		heldSince = append(heldSince, lines...)
		for _, credit := range credits {
			heldSince = append(heldSince, credit.Line)
		}
	}
	return invoices
}

// unbilledFrom gives a line to each item that the subscription was created with, if no invoice has billed any time before a renewal that is still unpaid.
func (s Subscription) unbilledFrom(created Time) (lines []Line) {
	until := s.PeriodEnd
	billsTime := func(i Invoice) bool {
		return !i.Unapplied && slices.ContainsFunc(i.Lines, func(l Line) bool { return !l.Metered })
	}
	if i := slices.IndexFunc(s.Invoices, billsTime); i >= 0 {
		if until = s.Invoices[i].start(); s.Invoices[i].Reason != Renewal || s.settledBy(&s.Invoices[i]) {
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
// that s holds, under any policy: to each item's last paid renewal, and to the lines whose credit paid for others.
func (s Subscription) NeedsOlderInvoices() bool {
	if len(s.Invoices) == 0 || s.Invoices[0].Reason == FirstInvoice || !s.Status.Known() || s.Status == Incomplete || s.Status == IncompleteExpired {
		return false
	}
	// A new item may continue one that was billed by the year. The month is for a payment that was awaited since.
	longest := Interval{Unit: Yearly}.longest()
	for _, item := range s.Items {
		longest = max(longest, item.longest())
	}
	if oldest := &s.Invoices[0]; s.settledBy(oldest) && oldest.Created.Add(longest+Interval{Unit: Monthly}.longest()) < s.PeriodStart {
		return false
	}
	s.Invoices = s.markUnapplied(nil)
	timelines, _ := s.layOut()
	return slices.ContainsFunc(timelines, func(t *Timeline) bool {
		return t.Held != nil && !s.reachesRenewal(t) || slices.ContainsFunc(t.Entries, func(e *Entry) bool {
			return e.Credit && len(e.Cuts) == 0 && e.Bill.mostlyCredit()
		})
	})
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

// Itemized is the invoice's payment, with the items that its lines bill.
func (i Invoice) Itemized() Payment {
	i.Billed = make([]Item, len(i.Lines))
	for n, line := range i.Lines {
		i.Billed[n] = line.Item
	}
	return i.Payment
}
