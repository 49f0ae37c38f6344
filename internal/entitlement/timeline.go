package entitlement

import (
	"cmp"
	"slices"
	"time"
)

// This file lays a subscription's invoice lines out by item. Nothing in it depends on what was paid: fold.go adds that.

// sameChange is how far apart Stripe may date the parts of one request, such as a subscription and its first items.
const sameChange = time.Minute

// Timeline is the history of one subscription item, and of the items that it took the place of.
type Timeline struct {
	// Held is the item now. It is nil if it has been removed.
	Held    *SubscriptionItem
	Entries []*Entry
	// Paid is the line that gives the item's paid time, if one does, and Waiting the lines after it, none of which stands.
	Paid    *Entry
	Waiting []*Entry
}

// Entry is a line or a credit on a timeline.
type Entry struct {
	Line
	Bill          *Bill
	Credit, Trial bool
	// Cut is the line that a credit takes back, if it was read.
	Cut *Entry
	// End is Until, or sooner if a credit that stands has cut the line or its trial was ended early.
	End Time
	// order is by invoice, credits first. It is negative for migrated time.
	order int
}

func (e *Entry) renews() bool { return !e.Credit && e.Bill.renews(e.Line) }

func compareEntries(a, b *Entry) int { return cmp.Or(cmp.Compare(a.From, b.From), a.order-b.order) }

// layOut makes the timelines, and joins each credit to the lines that it cuts.
func (s Subscription) layOut() (timelines []*Timeline, bills []*Bill) {
	byItem, byID := map[string]*Timeline{}, map[string]*Entry{}
	// A line that names no item goes with the item that has its price.
	timelineOf := func(id, price string) *Timeline {
		t := byItem[cmp.Or(id, price)]
		if t == nil {
			t = &Timeline{}
			timelines = append(timelines, t)
		}
		byItem[id], byItem[price] = t, t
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
				latest, e.Bill.debits = e, e.Bill.debits+e.Amount
				continue
			}
			if latest != nil && latest.Until > e.From {
				e.Cut = latest
			}
			for _, id := range e.Of {
				e.Cut = cmp.Or(byID[id], e.Cut)
			}
			if e.Cut != nil && e.Cut.Bill == e.Bill {
				e.Bill.debits += e.Amount
			} else {
				e.Bill.met, e.Bill.credits = e.Bill.met-e.Amount, append(e.Bill.credits, e)
			}
		}
	}
	return timelines, bills
}

// entries lists the lines and credits of the invoices that count, in order.
func (s Subscription) entries() (entries []*Entry, bills []*Bill) {
	for _, l := range s.Migrated {
		entries = append(entries, &Entry{Line: l, Bill: &Bill{Invoice: &Invoice{}}, End: l.Until, order: -1})
	}
	for i := range s.Invoices {
		if s.Invoices[i].Unapplied {
			continue
		}
		bill := &Bill{Invoice: &s.Invoices[i]}
		lines, credits := bill.net()
		for n, l := range slices.Concat(credits, lines) {
			e := &Entry{Line: l, Bill: bill, Credit: n < len(credits), End: l.Until, order: 2*i + 1}
			if entries = append(entries, e); e.Credit {
				e.order--
			} else if l.Amount == 0 && l.From < s.TrialEnd {
				e.Trial, e.End = true, min(e.End, s.TrialEnd)
			}
		}
		bills = append(bills, bill)
	}
	slices.SortStableFunc(entries, compareEntries)
	return entries, bills
}

// join continues the timeline of each removed item with the item that was added in its place, on the best evidence first.
func (s Subscription) join(timelines []*Timeline) []*Timeline {
	slices.SortStableFunc(timelines, func(a, b *Timeline) int { return compareEntries(s.beginning(a), s.beginning(b)) })
	for kind := range kindsOfEvidence {
		var joined []*Timeline
		for _, t := range timelines {
			continued := func(old *Timeline) bool { return old.Held == nil && s.follows(s.beginning(t), old.last(), kind) }
			if i := slices.IndexFunc(joined, continued); i >= 0 {
				joined[i].Held, joined[i].Entries = t.Held, append(joined[i].Entries, t.Entries...)
			} else {
				joined = append(joined, t)
			}
		}
		timelines = joined
	}
	return timelines
}

func (t *Timeline) last() *Entry { return t.Entries[len(t.Entries)-1] }

// beginning is the timeline's first entry or, if the item was added before that, a stand-in for its being added.
func (s Subscription) beginning(t *Timeline) *Entry {
	if len(t.Entries) > 0 && (t.Held == nil || t.Held.Added == 0 || t.Entries[0].From <= t.Held.Added.Add(sameChange)) {
		return t.Entries[0]
	}
	return &Entry{Line: Line{Item: t.Held.Item, ItemID: t.Held.ID, From: cmp.Or(t.Held.Added, Forever)}, order: 2 * len(s.Invoices)}
}

// kindsOfEvidence counts, best first: a credit and the same product, a credit, a swap that paidup saw, the same product, and order alone.
const kindsOfEvidence = 5

// follows reports whether one kind of evidence says that the item that begins with first was added as the one that ends with last was removed.
func (s Subscription) follows(first, last *Entry, kind int) bool {
	alike, origin := last.Product == first.Product, s.Origins[first.ItemID]
	evidence := [kindsOfEvidence]bool{last.Credit && alike, last.Credit, origin != "" && origin == s.origin(last.ItemID), origin == "" && alike, origin == "" && !last.Trial}
	// With no credit, all that is known is that the item was gone by the first renewal that should have billed it.
	missed := func(i Invoice) bool {
		return i.Reason == Renewal && max(last.From+1, last.Until) <= i.PeriodStart && i.PeriodStart < first.From
	}
	return evidence[kind] && last.Metered == first.Metered && compareEntries(last, first) < 0 &&
		(last.Credit && first.From <= last.From.Add(sameChange) || !last.Credit && !slices.ContainsFunc(s.Invoices, missed))
}
