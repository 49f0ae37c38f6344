package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// sameRequest is how far apart two moments may be, and still be taken for one change.
const sameRequest = time.Minute

// heldItem is one of Stripe's subscription items.
type heldItem struct {
	stripefake.Item
	id string
}

// itemTimeline is what has been billed and paid for an item, and for those that it continues.
type itemTimeline struct {
	// heldItem is zero if the item was removed.
	heldItem
	// opening is its first line. If the item was added before that, it is a line on no bill.
	opening *line
	lines   []*line
	// paid is nil if the item has no paid line.
	paid *line
	// waits holds the debits after the paid line.
	waits []*line
}

func (j *judge) held() (items []heldItem) {
	for i, id := range j.sub.ItemIDs {
		items = append(items, heldItem{j.sub.Items[i], id})
	}
	return items
}

// itemsEverBilled gives a timeline for each of Stripe's items that is held or has a line, in the order in which they began.
func (j *judge) itemsEverBilled() (all []*itemTimeline) {
	byID := map[string]*itemTimeline{}
	for _, it := range j.held() {
		added := stripefake.LineState{SubscriptionItem: it.id, Price: it.Price, Metered: it.Price == usage, PeriodStart: j.added[it.id]}
		byID[it.id] = &itemTimeline{heldItem: it, opening: &line{LineState: added, bill: &bill{index: len(j.sub.Invoices)}}}
		all = append(all, byID[it.id])
	}
	for _, l := range j.lines {
		t := byID[l.SubscriptionItem]
		if t == nil {
			t = &itemTimeline{opening: l}
			byID[l.SubscriptionItem], all = t, append(all, t)
		}
		if t.lines = append(t.lines, l); len(t.lines) == 1 && l.PeriodStart.Sub(t.opening.PeriodStart) <= sameRequest {
			t.opening = l
		}
	}
	slices.SortStableFunc(all, func(a, b *itemTimeline) int { return compareLines(a.opening, b.opening) })
	return all
}

// pair continues each removed item's timeline with that of an item that was added in its place.
func (j *judge) pair(all []*itemTimeline) []*itemTimeline {
	type evidence func(last, opening *line) bool
	credited := func(last, _ *line) bool { return last.Credit }
	sameProduct := func(last, opening *line) bool { return prices[last.Price].Product == prices[opening.Price].Product }
	both := func(last, opening *line) bool { return credited(last, opening) && sameProduct(last, opening) }
	seenToFollow := func(last, opening *line) bool {
		return j.origins[opening.SubscriptionItem] == cmp.Or(j.origins[last.SubscriptionItem], last.SubscriptionItem)
	}
	unseen := func(opening *line) bool { return j.origins[opening.SubscriptionItem] == "" }
	byProduct := func(last, opening *line) bool { return unseen(opening) && sameProduct(last, opening) }
	inOrder := func(last, opening *line) bool { return unseen(opening) && !last.trial }
	for _, suits := range []evidence{both, credited, seenToFollow, byProduct, inOrder} {
		for i := 0; i < len(all); i++ {
			added := all[i]
			for _, old := range all[:i] {
				if old.id == "" && suits(old.lines[len(old.lines)-1], added.opening) && j.removedFor(old.lines[len(old.lines)-1], added.opening) {
					old.heldItem, old.lines = added.heldItem, append(old.lines, added.lines...)
					all, i = slices.Delete(all, i, i+1), i-1
					break
				}
			}
		}
	}
	return all
}

// removedFor reports whether the item with that last line can have gone as the one with that opening came.
func (j *judge) removedFor(last, opening *line) bool {
	switch {
	case last.Metered != opening.Metered || compareLines(last, opening) >= 0:
		return false
	case last.Credit:
		return opening.PeriodStart.Sub(last.PeriodStart) <= sameRequest
	}
	return !slices.ContainsFunc(j.lines, func(l *line) bool {
		return l.renews() && !l.Metered && l.PeriodStart.After(last.PeriodStart) && !l.PeriodStart.Before(last.PeriodEnd) && l.PeriodStart.Before(opening.PeriodStart)
	})
}

// matchCredits finds the debit that each of an item's credits cuts: the last that it names, or else the item's latest.
func (j *judge) matchCredits(t *itemTimeline) {
	var latestDebit *line
	for _, l := range t.lines {
		for _, id := range l.Credited {
			if i := slices.IndexFunc(j.lines, func(debit *line) bool { return debit.ID == id }); i >= 0 {
				l.credited = j.lines[i]
			}
		}
		if !l.Credit {
			latestDebit = l
		} else if l.credited == nil && latestDebit != nil && latestDebit.PeriodEnd.After(l.PeriodStart) {
			l.credited = latestDebit
		}
	}
}

// run finds the item's paid line, and those that it waits for.
func (j *judge) run(t *itemTimeline) {
	var billedUntil time.Time
	forgetUnpayable := func() {
		t.waits = slices.DeleteFunc(t.waits, func(l *line) bool { return l.bill.standing >= withdrawn && !l.Metered })
	}
	for _, l := range t.lines {
		s := l.bill.standing
		switch {
		case l.Credit, !l.Metered && !l.until.After(l.PeriodStart), l.Metered && s.onItsWay() && !j.overdue(l.bill.awaited):
			continue
		case s.stands(), l.Metered && s == revoked:
			t.paid, t.waits, billedUntil = l, nil, time.Time{}
			continue
		case j.settles(l) && (j.stopped() || takenBack(l.bill.PaymentState, j.Policy)), s == revoked && t.paid != nil && t.paid.until.Add(j.RenewalLeeway).Before(l.PeriodStart):
			t.paid, t.waits, billedUntil = nil, nil, time.Time{}
		case l.PeriodStart.After(billedUntil):
			forgetUnpayable()
		}
		t.waits, billedUntil = append(t.waits, l), latest(billedUntil, l.PeriodEnd)
	}
	overtaken := slices.ContainsFunc(j.lines, func(l *line) bool { return l.opens() && !l.PeriodStart.Before(billedUntil) })
	invoicedSince := slices.ContainsFunc(j.bills, func(b *bill) bool { return !b.Created.Before(billedUntil) })
	if overtaken || invoicedSince || !j.sub.PeriodStart.Before(billedUntil) {
		forgetUnpayable()
	}
}

func (j *judge) overdue(b *bill) bool {
	return j.isEmailed(b) && j.sub.Status != "active"
}

// paidUntil is zero if the item has no paid line.
func (t *itemTimeline) paidUntil() time.Time {
	if t.paid == nil {
		return time.Time{}
	}
	return t.paid.until
}
