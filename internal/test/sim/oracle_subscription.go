package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// judge says what one subscription gives, under one reading.
type judge struct {
	*reading
	*book
	entitlement.Policy
	catalog entitlement.Catalog
	sub     stripefake.SubscriptionState
	fates   map[*bill]fate
}

func judgeSubscription(b *book, sub stripefake.SubscriptionState, c entitlement.Catalog) []verdict {
	return everyReading(func(r *reading) verdict {
		j := judge{r, b, c.Policy, c, sub, map[*bill]fate{}}
		for _, bill := range b.bills {
			j.fates[bill] = j.fateOf(bill)
		}
		v := j.verdict()
		if j.tangled() {
			v = j.widen(v)
		}
		if slices.IndexFunc(b.items, func(it heldItem) bool { return it.Price == usage }) > 0 && j.either(usageGoesAlong) {
			v.holdings = j.withUsageAlong(v.holdings)
		}
		for i := range v.holdings {
			if h := &v.holdings[i]; !sub.CancelAt.IsZero() && sub.CancelAt.Before(h.until) {
				h.until = sub.CancelAt
			}
		}
		return v
	})
}

// withUsageAlong makes usage end with the first or the last of the other holdings.
func (j judge) withUsageAlong(holdings []holding) []holding {
	others := slices.DeleteFunc(holdings, func(h holding) bool { return h.plan == "usage" || h.quantity == 0 })
	if len(others) == 0 {
		return nil
	}
	slices.SortStableFunc(others, func(a, b holding) int { return a.until.Compare(b.until) })
	if j.either(ownPeriod) {
		slices.Reverse(others)
	}
	return append(others, holding{plan: "usage", quantity: 1, until: others[0].until})
}

func (j judge) verdict() verdict {
	switch j.sub.Status {
	case "trialing":
		if !j.unfinishedSetup || j.UnfinishedTrial != entitlement.Revoke {
			return verdict{holdings: j.current()}
		}
		if j.either(noticeGiven) {
			return verdict{notice: "payment_required"}
		}
	case "active":
		return j.active()
	case "past_due":
		return verdict{j.pastDue(), "payment_failed"}
	case "incomplete":
		return verdict{notice: "payment_required"}
	case "unpaid":
		return verdict{notice: "payment_failed"}
	case "canceled":
		if j.Canceled == entitlement.KeepPaidTime && !j.neverPaid() {
			return verdict{holdings: j.paidTimeOnly()}
		}
	}
	return verdict{}
}

func (j judge) hold(it stripefake.Item, until time.Time) holding {
	return holding{plan: planOf(j.catalog, it.Price), quantity: it.Quantity, until: until}
}

// current is what good standing gives.
func (j judge) current() []holding {
	var holdings []holding
	for _, it := range j.items {
		until := j.end()
		if it.until.After(until) && j.either(ownPeriod) {
			until = it.until
		}
		holdings = append(holdings, j.hold(it.Item, until.Add(j.RenewalLeeway)))
	}
	return holdings
}

// monthly is what an item costs for a month, leaving out the discount for a year.
func monthly(it stripefake.Item) int64 {
	if isYearly(it.Price) {
		return prices[it.Price].Amount * it.Quantity / 10
	}
	return prices[it.Price].Amount * it.Quantity
}

// paidFor gives what was last paid for in each slot, until end says.
func (j judge) paidFor(end func(*term) time.Time) []holding {
	var holdings []holding
	standing := j.terms(stands)
	for _, t := range standing {
		last, credited := j.lastPaid(t.slot), creditedBy(standing, t)
		overlaps := t.until.After(last.until) || t.Price != last.Price && t.until.After(last.from) || last.Quantity == 0
		if t.Quantity == 0 || t != last && (credited || !overlaps || !j.either(uncreditedLasts)) {
			continue
		}
		var now stripefake.Item
		if i := slices.IndexFunc(j.items, func(it heldItem) bool { return it.slot == t.slot }); i >= 0 {
			now = j.items[i].Item
		}
		outrun := slices.ContainsFunc(standing, func(later *term) bool { return !later.from.Before(t.until) })
		shortened := isYearly(t.Price) && prices[now.Price].Interval == stripefake.Month && t.bill != j.bills[len(j.bills)-1]
		if (outrun || shortened) && j.either(leftBehind) {
			continue
		}
		kept := t.Item
		if monthly(now) < monthly(kept) && j.either(lesserKept) {
			kept = now
		}
		holdings = append(holdings, j.hold(kept, end(t)))
	}
	return holdings
}

func (j judge) paidTimeOnly() []holding {
	return j.paidFor(func(t *term) time.Time {
		if t.Price == usage && !j.either(usageLooksAhead) {
			return time.Time{}
		}
		return t.until
	})
}

// paidAnd gives what was paid for and some time more, which counts from start for an item still held, if that is later.
func (j judge) paidAnd(more time.Duration, start func(slot int) time.Time) []holding {
	return j.paidFor(func(t *term) time.Time {
		switch lapsed := j.lapsed(t.slot, start(t.slot)); {
		case lapsed && !j.either(leewayBeforeRevoked):
			return t.until
		case t.bill.purpose == forTrial && !j.emailed:
			return t.until.Add(j.RenewalLeeway)
		case lapsed, !j.holdsSlot(t.slot) && !j.either(droppedWaitsToo):
			return t.until.Add(more)
		case usageOnly(t.bill) && !start(t.slot).IsZero():
			return start(t.slot).Add(more)
		}
		return latest(t.until, start(t.slot)).Add(more)
	})
}

// byUsage reports whether a bill's dates are those of usage, for a slot.
func (j judge) byUsage(b *bill, slot int) bool {
	metered := slices.ContainsFunc(b.terms, func(t *term) bool { return t.slot == slot && t.Price == usage })
	return b.purpose == forRenewal && metered && (usageOnly(b) || j.either(usageApart))
}

// graceStart is when the wait for a bill that has failed begins, for a slot. There may be no such bill.
func (j judge) graceStart(b *bill, slot int) time.Time {
	switch {
	case b == nil:
		return time.Time{}
	case j.emailed && j.invoice(b).Status == "open":
		return j.invoice(b).DueDate
	case j.byUsage(b, slot):
		return b.date
	case len(b.terms) > 0 && b.terms[0].from.Before(b.start) && j.either(graceFromChange):
		return b.terms[0].from
	}
	return b.start
}

// orOlder gives the oldest unsettled bill, if b is the oldest that is still being collected.
func (j judge) orOlder(b *bill) *bill {
	older := j.find(func(b *bill) bool { return !j.overtaken(b) || usageOnly(b) }, forgone, failed)
	if older != nil && (b == nil || older.start.Before(b.start)) && j.either(olderCounts) {
		return older
	}
	return b
}

func (j judge) pastDue() []holding {
	if j.neverPaid() {
		return nil
	}
	oldest := j.find(func(b *bill) bool {
		return j.invoice(b).Status == "open" && (!j.overtaken(b) || j.emailed && len(b.terms) == 0 && j.either(extrasCount))
	}, failed, onItsWay)
	oldest = j.orOlder(oldest)
	if oldest != nil && j.emailed && (len(j.terms(stands)) == 0 && oldest.purpose == forOpening || j.either(overdueTrusted)) {
		var holdings []holding
		for _, it := range j.items {
			if !j.lapsed(it.slot, oldest.start) {
				holdings = append(holdings, j.hold(it.Item, latest(j.lastPaid(it.slot).until, j.invoice(oldest).DueDate).Add(j.PastDueGrace)))
			}
		}
		return holdings
	}
	return j.paidAnd(j.PastDueGrace, func(slot int) time.Time { return j.graceStart(oldest, slot) })
}

// neverPaid reports whether the first payment failed, none has been made since, and that still counts.
func (j judge) neverPaid() bool {
	paidSince := slices.ContainsFunc(j.sub.Invoices, func(i stripefake.InvoiceState) bool { return i.Status == "paid" })
	first := j.bills[0]
	return j.fates[first] == failed && !j.emailed && !paidSince && (j.bearsOnPresent(first) || !j.either(trustedAgain))
}

func (j judge) active() verdict {
	if j.neverPaid() {
		return verdict{notice: "payment_failed"}
	}
	withheld := j.find(func(b *bill) bool { return j.matters(b) || usageOnly(b) && !j.overtaken(b) && j.either(olderCounts) }, forgone)
	if withheld != nil || j.WaivedPeriod == entitlement.Revoke && j.sub.PauseBehavior != "" {
		return verdict{holdings: j.paidTimeOnly()}
	}
	ahead := func(b *bill) bool { return !usageOnly(b) || j.either(usageLooksAhead) }
	unsettled := func(b *bill) bool { return !j.overtaken(b) }
	trouble := j.find(func(b *bill) bool { return j.matters(b) && ahead(b) }, failed, revoked)
	coming := j.find(func(b *bill) bool { return j.matters(b) && ahead(b) }, onItsWay)
	if coming != nil {
		coming = j.find(func(b *bill) bool { return b == coming || unsettled(b) }, onItsWay)
	}
	clearing := j.clearing()

	var v verdict
	switch doubted := trouble != nil || j.find(unsettled, revoked) != nil; {
	case coming == nil && trouble == nil:
		v.holdings = j.current()
	case coming != nil && (!doubted || j.either(trustedAgain)):
		v.holdings = j.whileWaiting(coming)
	case cmp.Or(coming, clearing) != nil && j.either(waitFollowsPaidTime):
		v.holdings = j.paidFor(func(t *term) time.Time { return j.waitEnd(cmp.Or(coming, clearing), t.slot, t.until) })
	default:
		unpaid := j.find(j.matters, failed)
		v.holdings = j.paidAnd(j.RenewalLeeway, func(slot int) time.Time { return j.graceStart(unpaid, slot) })
	}
	if clearing != nil && (clearing == coming && clearing.purpose != forChange && j.bearsOnPresent(clearing) && len(v.holdings) > 0 || j.either(noticeGiven)) {
		v.notice = "payment_pending"
	}
	return v
}

// clearing gives the oldest bill whose bank debit is under way, or nil.
func (j judge) clearing() *bill {
	return j.find(func(b *bill) bool { return j.invoice(b).IntentStatus == "processing" }, onItsWay, moot, failed)
}

// whileWaiting gives the current items for as long as a bill on its way is waited for.
func (j judge) whileWaiting(b *bill) []holding {
	var holdings []holding
	for _, it := range j.items {
		if paid := j.lastPaid(it.slot); j.lapsed(it.slot, b.start) {
			holdings = append(holdings, j.hold(paid.Item, paid.until))
		} else {
			holdings = append(holdings, j.hold(it.Item, j.waitEnd(b, it.slot, j.paidUntil(it))))
		}
	}
	return holdings
}

// paidUntil is the end of a current item's paid time.
func (j judge) paidUntil(it heldItem) time.Time {
	if paid := j.lastPaid(it.slot); paid.Price == it.Price || paid.Quantity > 0 && j.either(inheritsPaidTime) {
		return paid.until
	}
	var until time.Time
	for _, t := range j.terms(stands) {
		gone := t.Price == it.Price || !slices.ContainsFunc(j.items, t.hasPriceOf)
		if gone && t.Quantity > 0 && t == j.lastPaid(t.slot) && j.either(borrowsPaidTime) {
			until = latest(until, t.until)
		}
	}
	return until
}

// waitEnd is when the wait for a bill on its way ends, for a slot that is paid for until then.
func (j judge) waitEnd(b *bill, slot int, paid time.Time) time.Time {
	invoice, start := j.invoice(b), j.orOlder(b).start
	switch {
	case j.lapsed(slot, b.start):
		start, invoice.DueDate = time.Time{}, time.Time{}
	case !j.byUsage(b, slot):
	case invoice.Status == "draft":
		start = j.end()
	default:
		start = b.date
	}
	wait := func(from time.Time, length time.Duration) time.Time {
		if paid.After(from) && !j.either(waitFollowsPaidTime) {
			return latest(from.Add(length), paid.Add(j.RenewalLeeway))
		}
		return latest(from, paid).Add(length)
	}
	until := wait(start, j.RenewalLeeway)
	if invoice.IntentStatus == "processing" || j.clearing() != nil && j.either(anyDebitCounts) {
		until = wait(start, j.PendingPayment)
	}
	if j.emailed && invoice.Status == "open" {
		until = latest(until, wait(invoice.DueDate, j.PastDueGrace))
	}
	return until
}
