package entitlement

import (
	"cmp"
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
	onlyPaid = []fate{{Paid, ""}}
	reversed = []fate{{Paid, ""}, {Paid, ""}, {Paid, "full"}, {Paid, "partial"}, {Paid, "open"}, {Paid, "lost"}}
	anyFate  = append([]fate{{Draft, ""}, {Open, ""}, {Processing, ""}, {NeedsAction, ""}, {Failed, ""}, {Void, ""}, {WrittenOff, ""}}, reversed...)
)

// bought is time that the customer asked for. good says that it was paid for with money that the policy lets stand.
type bought struct {
	Line
	state PaymentState
	good  bool
}

// history is a subscription with all its invoices, and the customer's own account of it.
type history struct {
	Subscription
	bought []bought
	now    Time

	t      *rapid.T
	policy Policy
	fates  []fate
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
	h.Items = pick(t, "items", []Item{basic}, []Item{seats(1)}, []Item{basic, seats(1)}, []Item{proYear}, []Item{proYear, seats(1)})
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
	h.Status = pick(t, "status", Active, Active, Active, PastDue, PastDue, Canceled, Unpaid, Paused, Incomplete, IncompleteExpired)
	h.CollectionPaused, h.CancelAt = pick(t, "paused", false, false, false, true), pick(t, "cancel at", 0, 0, 0, h.PeriodEnd, h.now.Add(Day))
	return h
}

func (h *history) renew(reason InvoiceReason) {
	h.waiting.PeriodStart, h.waiting.PeriodEnd = h.now, Forever
	for _, item := range h.Items {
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
	h.now, h.Items = h.now.Add(2*Day), slices.Clone(h.Items)
	i := rapid.IntRange(0, len(h.Items)-1).Draw(h.t, "item")
	old, until := h.Items[i], h.ends[h.Items[i]]
	next, proration := seats(old.Quantity+1), pick(h.t, "proration", "always_invoice", "always_invoice", "create_prorations", "none")
	switch old {
	case proYear:
		return
	case basic:
		next = pick(h.t, "plan", pro, proYear)
	case pro:
		next = pick(h.t, "plan", basic, proYear)
	}
	if h.Items[i], h.ends[next] = next, until; next == proYear {
		h.ends[next] = h.PeriodStart.after(annual)
	}
	if proration != "none" {
		h.waiting.Credits, h.waiting.Lines = append(h.waiting.Credits, line(old, h.now, until)), append(h.waiting.Lines, line(next, h.now, h.ends[next]))
	}
	if proration == "always_invoice" {
		h.invoice(PlanChange)
	}
	h.setPeriodEnd()
}

func (h *history) setPeriodEnd() {
	h.PeriodEnd = Forever
	for _, item := range h.Items {
		h.PeriodEnd = min(h.PeriodEnd, h.ends[item])
	}
}

func (h *history) invoice(reason InvoiceReason) {
	i, f, good := h.waiting, pick(h.t, "fate", h.fates...), true
	i.ID, i.Reason, i.State, i.Created, i.Amount, i.Due = fmt.Sprint("in_", len(h.Invoices)), reason, f.state, h.now, 10000, h.now.Add(14*Day)
	switch f.afterwards {
	case "full":
		i, good = i.refunded(10000, "succeeded"), h.policy.FullRefund == Keep
	case "partial":
		i, good = i.refunded(1, "pending"), h.policy.PartialRefund == Keep
	case "open":
		i, good = i.disputed("under_review"), h.policy.OpenDispute == Keep
	case "lost":
		i, good = i.disputed("lost"), h.policy.LostDispute == Keep
	}
	for _, l := range i.Lines {
		h.bought = append(h.bought, bought{l, f.state, good && f.state == Paid})
	}
	h.Invoices, h.waiting = append(h.Invoices, i), Invoice{}
	h.setPeriodEnd()
}

// given lists what the rules give, each item with its end.
func (h *history) given() (Decision, []Line) {
	d, lines := Decide(h.read(), h.policy)
	lines = slices.Clone(lines)
	for i := range lines {
		lines[i].Until = cmp.Or(lines[i].Until, d.Until)
	}
	return d, lines
}

// paidUntil is the end of the last time of the item that was paid for and stands.
func (h *history) paidUntil(item Item) (end Time) {
	for _, b := range h.bought {
		if b.good && b.Item == item {
			end = max(end, b.Until)
		}
	}
	return end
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

func TestAnActiveCustomerWhoseInvoicesAllStandHasThePlan(t *testing.T) {
	checkHistories(t, onlyPaid, func(t *rapid.T, h *history) {
		h.Status, h.CancelAt, h.CollectionPaused = Active, 0, false
		if _, lines := h.given(); !slices.Equal(lines, linesOf(h.Items, h.PeriodEnd.Add(h.policy.RenewalLeeway))) {
			t.Fatalf("%s\ngives %v", h, lines)
		}
		// Nor is there a gap while the renewal is on its way.
		h.now, h.fates = h.PeriodEnd, []fate{{Draft, ""}}
		h.renew(Renewal)
		_, lines := h.given()
		if !slices.Equal(itemsOf(lines), h.Items) || slices.ContainsFunc(lines, func(l Line) bool { return l.Until < h.now.Add(h.policy.RenewalLeeway) }) {
			t.Fatalf("%s\ngives %v", h, lines)
		}
	})
}

func TestAfterAReversalOnlyWhatStandsIsGiven(t *testing.T) {
	checkHistories(t, reversed, func(t *rapid.T, h *history) {
		h.Status, h.CollectionPaused = Active, false
		// The reversal must be of something that the customer has now, and has not paid for again.
		if !slices.ContainsFunc(h.bought, func(b bought) bool {
			return !b.good && b.Until > h.now && slices.Contains(h.Items, b.Item) && h.paidUntil(b.Item) <= h.now
		}) {
			return
		}
		_, lines := h.given()
		for _, l := range lines {
			if l.Until > h.paidUntil(l.Item).Add(h.policy.RenewalLeeway) {
				t.Fatalf("%s\ngives %+v", h, l)
			}
		}
	})
}

// allowed is the latest end of access that any one invoice could justify.
func (h *history) allowed() (latest Time) {
	p := h.policy
	if h.Status != Active && h.Status != PastDue && (h.Status != Canceled || p.Canceled == Revoke) {
		return 0
	}
	extra := map[Status]Time{Active: Time(0).Add(p.RenewalLeeway), PastDue: Time(0).Add(p.PastDueGrace)}[h.Status]
	troubled := false
	for _, b := range h.bought {
		if h.Status == Active && b.state == Processing {
			extra = max(extra, Time(0).Add(p.PendingPayment))
		}
		if h.Status != Canceled && h.SendInvoice && (Payment{State: b.state}).Outstanding() {
			extra, latest = max(extra, Time(0).Add(p.PastDueGrace)), max(latest, h.now.Add(14*Day))
		}
		waivable := b.state == Void || b.state == WrittenOff || b.state == Draft && h.CollectionPaused
		switch {
		case b.good, waivable && p.WaivedPeriod == Keep:
			latest = max(latest, b.Until)
		case b.state != Paid:
			latest = max(latest, b.From)
		}
		troubled = troubled || !b.good && b.Until > h.now && slices.Contains(h.Items, b.Item) && !waivable && h.paidUntil(b.Item) <= h.now
	}
	if h.Status == Active && !troubled {
		latest = max(latest, h.PeriodEnd)
	}
	return min(latest+extra, cmp.Or(h.CancelAt, Forever))
}

func TestNoUnpaidPeriodGivesAccessBeyondThePolicy(t *testing.T) {
	checkHistories(t, anyFate, func(t *rapid.T, h *history) {
		if d, _ := h.given(); d.Until > h.allowed() {
			t.Fatalf("%s\n%s gives access until %s; the policy allows %s", h, d.Rule, d.Until, h.allowed())
		}
	})
}

func TestAPaidPeriodIsNeverCutShort(t *testing.T) {
	checkHistories(t, anyFate, func(t *rapid.T, h *history) {
		h.now, h.fates = h.PeriodEnd, onlyPaid
		h.renew(Renewal)
		h.Status, h.CancelAt = pick(t, "running", Active, PastDue), 0
		_, lines := h.given()
		for _, renewed := range h.Invoices[len(h.Invoices)-1].Lines {
			if renewed.From == h.now && !slices.ContainsFunc(lines, func(l Line) bool { return l.Item == renewed.Item && l.Until >= h.PeriodEnd }) {
				t.Fatalf("%s\ngives %v", h, lines)
			}
		}
	})
}

func TestInvoicesThatAreNotAskedForChangeNothing(t *testing.T) {
	checkHistories(t, anyFate, func(t *rapid.T, h *history) {
		c := shop()
		c.Policy = h.policy
		short := accessOf(c, h.read()).At(h.now, nil)
		whole := accessOf(c, Facts{ID: "sub_1", Kind: KindSubscription, Subscription: &h.Subscription}.After(Facts{})).At(h.now, nil)
		if !reflect.DeepEqual(short, whole) {
			t.Fatalf("%s\nthe invoices asked for give %+v, and all of them give %+v", h, short, whole)
		}
	})
}
