package entitlement

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// fate is what becomes of one invoice.
type fate struct {
	state      PaymentState
	afterwards string
}

var (
	reversed = []fate{{Paid, ""}, {Paid, ""}, {Paid, "full"}, {Paid, "partial"}, {Paid, "open"}, {Paid, "lost"}}
	anyFate  = append([]fate{{Draft, ""}, {Open, ""}, {Processing, ""}, {NeedsAction, ""}, {Failed, ""}, {Void, ""}, {WrittenOff, ""}}, reversed...)
)

// history is a subscription with all its invoices.
type history struct {
	Subscription
	now Time

	t      *rapid.T
	policy Policy
	fates  []fate
	label  func(Item) string
	items  []Item
	// ends is when each item's present period ends, and waiting holds the prorations for the next invoice.
	ends    map[Item]Time
	waiting Invoice
}

func (t Time) after(i Interval) Time {
	if i == annual {
		return At(t.UTC().AddDate(1, 0, 0))
	}
	return At(t.UTC().AddDate(0, 1, 0))
}

// drawHistory lives a subscription: a plan, monthly or yearly, perhaps with monthly seats, that renews and is changed.
func drawHistory(t *rapid.T, policy Policy, fates []fate) *history {
	h := &history{t: t, policy: policy, fates: fates, now: on("01-01"), ends: map[Item]Time{}}
	h.label = pick(t, "item ids", labels[1:]...)
	h.items = pick(t, "items", []Item{basic}, []Item{seats(1)}, []Item{basic, seats(1)}, []Item{proYear}, []Item{proYear, seats(1)})
	h.SendInvoice = pick(t, "invoiced", false, false, true)
	h.renew(FirstInvoice)
	for range rapid.IntRange(0, 7).Draw(t, "steps") {
		if pick(t, "step", "renew", "change") == "renew" {
			h.now = h.PeriodEnd
			h.renew(Renewal)
		} else {
			h.change()
		}
	}
	h.Status = pick(t, "status", Active, Active, Active, PastDue, PastDue, Canceled, Unpaid, Paused)
	h.CollectionPaused, h.CancelAt = pick(t, "paused", false, false, false, true), pick(t, "cancel at", 0, 0, 0, h.PeriodEnd, h.now.Add(Day))
	h.Subscription = h.of(h.items...).labelled(h.label)
	return h
}

func (h *history) renew(reason InvoiceReason) {
	h.waiting.PeriodStart, h.waiting.PeriodEnd = h.now, Forever
	for _, item := range h.items {
		if h.ends[item] <= h.now {
			h.ends[item] = h.now.after(item.Interval)
			h.waiting.Lines, h.waiting.PeriodEnd = append(h.waiting.Lines, line(item, h.now, h.ends[item])), min(h.waiting.PeriodEnd, h.ends[item])
		}
	}
	h.PeriodStart = h.now
	h.invoice(reason)
}

// change swaps an item two days on, as flexible billing does: a switch to yearly keeps the period's start.
func (h *history) change() {
	h.now, h.items = h.now.Add(2*Day), slices.Clone(h.items)
	i := rapid.IntRange(0, len(h.items)-1).Draw(h.t, "item")
	old, until := h.items[i], h.ends[h.items[i]]
	next, proration := seats(old.Quantity+1), pick(h.t, "proration", "always_invoice", "always_invoice", "create_prorations", "none")
	switch old {
	case proYear:
		return
	case basic:
		next = pick(h.t, "plan", pro, proYear)
	case pro:
		next = pick(h.t, "plan", basic, proYear)
	}
	if h.items[i], h.ends[next] = next, until; next == proYear {
		h.ends[next] = h.PeriodStart.after(annual)
	}
	if proration != "none" {
		h.waiting.Credits, h.waiting.Lines = append(h.waiting.Credits, credit(line(old, h.now, until), pick[int64](h.t, "credit", 1000, 9000, 30000))), append(h.waiting.Lines, line(next, h.now, h.ends[next]))
	}
	if proration == "always_invoice" {
		h.invoice(PlanChange)
	}
	h.setPeriodEnd()
}

func (h *history) setPeriodEnd() {
	h.PeriodEnd = Forever
	for _, item := range h.items {
		h.PeriodEnd = min(h.PeriodEnd, h.ends[item])
	}
}

func (h *history) invoice(reason InvoiceReason) {
	i, f := h.waiting, pick(h.t, "fate", h.fates...)
	i.ID, i.Reason, i.State, i.Created, i.Amount, i.Due = fmt.Sprint("in_", len(h.Invoices)), reason, f.state, h.now, 10000, h.now.Add(14*Day)
	switch f.afterwards {
	case "full":
		i = i.refunded(10000, "succeeded")
	case "partial":
		i = i.refunded(1, "pending")
	case "open":
		i = i.disputed("under_review")
	case "lost":
		i = i.disputed("lost")
	}
	h.Invoices, h.waiting = append(h.Invoices, i), Invoice{}
	h.setPeriodEnd()
}

func (h *history) String() string {
	text := fmt.Sprintf("%s %v in %s to %s, emailed %v, paused %v, %+v", h.Status, h.Items, h.PeriodStart, h.PeriodEnd, h.SendInvoice, h.CollectionPaused, h.policy)
	for _, i := range h.Invoices {
		text += fmt.Sprintf("\n%s %s", i.Reason, i.Standing())
		for _, l := range i.Lines {
			text += fmt.Sprintf(", %d %s %.10s to %.10s", l.Quantity, l.Price, l.From, l.Until)
		}
	}
	return text
}

func checkHistories(t *testing.T, fates []fate, check func(*rapid.T, *history)) {
	t.Helper()
	rapid.Check(t, func(t *rapid.T) { check(t, drawHistory(t, drawPolicy(t), fates)) })
}

func TestInvoicesThatAreNotAskedForChangeNothing(t *testing.T) {
	checkHistories(t, anyFate, func(t *rapid.T, h *history) {
		c := shop()
		c.Policy = h.policy
		short := accessOf(c, h.read()).Answer("", 0, h.now, nil)
		whole := accessOf(c, Facts{ID: "sub_1", Kind: KindSubscription, Subscription: &h.Subscription}.After(Facts{})).Answer("", 0, h.now, nil)
		if !reflect.DeepEqual(short, whole) {
			t.Fatalf("%s\nthe invoices asked for give %+v, and all of them give %+v", h, short, whole)
		}
	})
}
