package entitlement

import (
	"cmp"
	"slices"
	"time"
)

// This file lays a subscription's invoice lines out by item. Nothing in it depends on what was paid: fold.go adds that.

// sameChange is how far apart Stripe may date the parts of one request, such as a subscription and its first items.
const sameChange = time.Minute

// The orders of the bills that stand for no invoice: for migrated time, and for an item's being added with no line.
const (
	migrated  = -1
	noInvoice = 1<<31 - 1
)

// Timeline is the history of one subscription item, and of the items that it took the place of.
type Timeline struct {
	// Held is the item now. It is nil if it has been removed.
	Held *SubscriptionItem
	// Entries is in order of start, then of invoice, credits first.
	Entries []*Entry

	// Paid is the line that gives the item's paid time, if one does, and Waiting the lines after it, none of which stands.
	Paid    *Entry
	Waiting []*Entry
}

// Entry is a line or a credit on a timeline.
type Entry struct {
	Line
	Bill *Bill
	// Credit is set for a credit, and Cuts lists the lines that it takes back, if they were read.
	Credit bool
	Cuts   []*Entry
	// Trial is set for a trial's free time.
	Trial bool
	// End is Until, or sooner if a credit that stands has cut the line or its trial was ended early.
	End Time

	names []string
	// replaced is when a later line took its place as the paid line, if one has.
	replaced Time
}

func (e *Entry) renews() bool { return !e.Credit && e.Bill.renews(e.Line) }

// Migrated reports whether the entry is for time that the subscription began with, and no invoice billed.
func (e *Entry) Migrated() bool { return e.Bill.order == migrated }

// prorated reports whether the entry is a debit for part of a period.
func (e *Entry) prorated() bool {
	return !e.Credit && e.Bill.order != noInvoice && (!e.Bill.Opens() || e.From < e.Bill.PeriodStart)
}

func compareEntries(a, b *Entry) int {
	return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.Bill.order, b.Bill.order))
}

// layOut makes the timelines, and joins each credit to the lines that it cuts.
func (s Subscription) layOut() (timelines []*Timeline, bills []*Bill) {
	byItem, byPrice, byID := map[string]*Timeline{}, map[string]*Timeline{}, map[string]*Entry{}
	// A line that names no item goes with the item that has its price.
	timelineOf := func(id, price string) *Timeline {
		t := byItem[id]
		if id == "" {
			t = byPrice[price]
		}
		if t == nil {
			t = &Timeline{}
			timelines = append(timelines, t)
		}
		byItem[id], byPrice[price] = t, t
		return t
	}
	for i, item := range s.Items {
		timelineOf(item.ID, item.Price).Held = &s.Items[i]
	}
	entries, bills := s.entries()
	for _, e := range entries {
		t := timelineOf(e.ItemID, e.Price)
		t.Entries, byID[e.ID] = append(t.Entries, e), e
	}
	timelines = s.join(timelines)
	for _, t := range timelines {
		var latest *Entry
		for _, e := range t.Entries {
			if !e.Credit {
				latest = e
				continue
			}
			for _, id := range e.names {
				if named := byID[id]; named != nil {
					e.Cuts = append(e.Cuts, named)
				}
			}
			if len(e.Cuts) == 0 && latest != nil && latest.Until > e.From {
				e.Cuts = []*Entry{latest}
			}
			e.Bill.credits = append(e.Bill.credits, e)
		}
	}
	return timelines, bills
}

// entries lists the lines and credits of the invoices that count, in order.
func (s Subscription) entries() (entries []*Entry, bills []*Bill) {
	for _, l := range s.Migrated {
		entries = append(entries, &Entry{Line: l, Bill: newBill(&Invoice{}, migrated), End: l.Until})
	}
	for i := range s.Invoices {
		if s.Invoices[i].Unapplied {
			continue
		}
		bill := newBill(&s.Invoices[i], i)
		bills = append(bills, bill)
		lines, credits := bill.net()
		for _, c := range credits {
			entries = append(entries, &Entry{Line: c.Line, Bill: bill, Credit: true, End: c.Until, names: c.Of})
		}
		for _, l := range lines {
			e := &Entry{Line: l, Bill: bill, End: l.Until, Trial: l.Amount == 0 && l.From < s.TrialEnd}
			if e.Trial {
				e.End = min(e.End, s.TrialEnd)
			}
			entries, bill.debits = append(entries, e), bill.debits+l.Amount
		}
	}
	slices.SortStableFunc(entries, compareEntries)
	return entries, bills
}

// join continues the timeline of each removed item with the item that was added in its place: by product, and then in order.
// An item that began with a proration comes last, since a swap that was prorated would have credited the old item.
func (s Subscription) join(timelines []*Timeline) []*Timeline {
	// An item that is known only by its credit comes before the one that the same change added.
	slices.SortStableFunc(timelines, func(a, b *Timeline) int {
		x, y := a.beginning(), b.beginning()
		return cmp.Or(compareEntries(x, y), cmp.Compare(min(x.Amount, 0), min(y.Amount, 0)))
	})
	for _, suits := range []func(last, first *Entry) bool{
		func(last, first *Entry) bool { return last.Product == first.Product },
		func(last, first *Entry) bool { return last.Credit || !first.prorated() },
		func(_, _ *Entry) bool { return true },
	} {
		var joined []*Timeline
		for _, t := range timelines {
			first := t.beginning()
			i := slices.IndexFunc(joined, func(old *Timeline) bool {
				return old.Held == nil && suits(old.last(), first) && s.wasRemovedFor(old.last(), first)
			})
			if i < 0 {
				joined = append(joined, t)
			} else {
				joined[i].Held, joined[i].Entries = t.Held, append(joined[i].Entries, t.Entries...)
			}
		}
		timelines = joined
	}
	return timelines
}

func (t *Timeline) last() *Entry { return t.Entries[len(t.Entries)-1] }

// beginning is the timeline's first entry or, if the item was added before that, a stand-in for its being added.
func (t *Timeline) beginning() *Entry {
	if len(t.Entries) > 0 && (t.Held == nil || t.Held.Added == 0 || t.Entries[0].From <= t.Held.Added.Add(sameChange)) {
		return t.Entries[0]
	}
	return &Entry{Line: Line{Item: t.Held.Item, From: cmp.Or(t.Held.Added, Forever)}, Bill: &Bill{order: noInvoice}}
}

// wasRemovedFor reports whether the item that ends with last can have been removed as the one that begins with first was added.
func (s Subscription) wasRemovedFor(last, first *Entry) bool {
	switch {
	case last.Metered != first.Metered, compareEntries(last, first) > 0:
		return false
	case last.Credit:
		return first.From <= last.From.Add(sameChange) && (first.Bill == last.Bill || first.Bill.order == noInvoice)
	}
	// With no credit, all that is known is that it was gone by the first renewal that should have billed it.
	return compareEntries(last, first) < 0 && !slices.ContainsFunc(s.Invoices, func(i Invoice) bool {
		return i.Reason == Renewal && i.Opens() && last.Until <= i.PeriodStart && last.From < i.PeriodStart && i.PeriodStart < first.From
	})
}
