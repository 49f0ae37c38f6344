package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// The choices that the rules leave about a subscription. Each is worded as its "yes".
const (
	// In good standing, an item on a longer interval lasts to its own period's end, not the subscription's.
	ownPeriod choice = 1 << iota
	// After a downgrade that no standing bill covers, the lesser item is the one kept.
	lesserKept
	// Paid time keeps its leeway or grace when what followed it was revoked.
	leewayBeforeRevoked
	// Paid time that no standing bill credited stands beside what replaced it.
	uncreditedLasts
	// A bill that failed or was revoked stops mattering once all that it was for has been bought again.
	boughtAgain
	// The current items are given for a bill on its way, though another has failed or was revoked.
	trustedAgain
	// Paid time that runs past an unsettled bill's start is followed by that bill's wait, not by leeway.
	waitFollowsPaidTime
	// A failed bill's grace counts from the earliest change that it carries, not from its own period.
	graceFromChange
	// An overdue emailed bill still gives the current items.
	overdueTrusted
	// Paying for usage, or having that payment revoked, bears on the period that follows.
	usageLooksAhead
	// Usage goes by its own dates on a bill that is also for something in advance.
	usageApart
	// An older bill that was given up on counts as the oldest unsettled one.
	olderCounts
	// The present period stays waived when something billed after it leaves the subscription past due or canceled.
	waiverLasts
	// A revoked period is not "the period before" once a gap has followed it.
	lapseForgotten
	// Trading a term in for the very same thing buys nothing.
	evenSwapIsNothing
	// An item at a price that was never paid for has the paid time of the one that it replaced.
	inheritsPaidTime
	// Or else it has that of another item which has gone.
	borrowsPaidTime
	// The oldest unsettled bill is waited for as a debit, though it is a later one that is clearing.
	anyDebitCounts
	// Usage ends with one of the other items.
	usageGoesAlong
	// A renewal that carries a change falls as the change would.
	renewalFalls
	// Time that was left behind, for a shorter interval or by a later period's start, is forgotten with its leeway.
	leftBehind
	// A pending update is taken for a change that was applied, or such a change for one that never was.
	updateMistaken
	// A tangle gives the most that it might, not the least.
	generous
	// A change that is on its way adds a notice.
	changeNoticed
)

// fate is what became of a bill.
type fate int

const (
	// stands is paid or waived, and not revoked.
	stands fate = iota
	onItsWay
	failed
	revoked
	// forgone was waived under a policy that gives nothing for that.
	forgone
	// moot is for a change that has not happened.
	moot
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
		if j.either(changeNoticed) {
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
		if j.Canceled == entitlement.KeepPaidTime {
			return verdict{holdings: j.paidTimeOnly()}
		}
	}
	return verdict{}
}

func (j judge) invoice(b *bill) stripefake.InvoiceState {
	if b.invoice == "" {
		return stripefake.InvoiceState{Status: "paid"}
	}
	return j.sub.Invoices[slices.IndexFunc(j.sub.Invoices, func(i stripefake.InvoiceState) bool { return i.ID == b.invoice })]
}

// givenUp reports whether nobody is trying to collect an invoice any more.
func givenUp(invoice stripefake.InvoiceState) bool {
	return invoice.Status == "void" || invoice.Status == "uncollectible" || invoice.Status == "draft" && !invoice.AutoAdvance
}

// fateOf needs the fates of the bills before.
func (j judge) fateOf(b *bill) fate {
	invoice := j.invoice(b)
	switch {
	case invoice.Status == "paid" && (takenBack(invoice.PaymentState, j.Policy) || j.fallsWithAnother(b)):
		return revoked
	case invoice.Status == "paid":
		return stands
	case b.unapplied != (j.mistakable(b, invoice) && j.either(updateMistaken)):
		return moot
	case givenUp(invoice) && (b.purpose == forRenewal || b.purpose == forOpening && j.emailed):
		// Stripe may write the last period off when it stops collecting, which is no gift.
		later := j.bills[slices.Index(j.bills, b)+1:]
		if j.WaivedPeriod == entitlement.Keep && (j.sub.Status == "active" || slices.ContainsFunc(later, isRenewal) || len(later) > 0 && j.either(waiverLasts)) {
			return stands
		}
		return forgone
	case givenUp(invoice):
		return failed
	case invoice.Status == "draft", invoice.IntentStatus == "processing" && (invoice.AttemptCount == 1 || b == j.bills[0]), j.emailed && j.sub.Status == "active":
		return onItsWay
	}
	return failed
}

// mistakable reports whether an unpaid change may count as applied though it is not, or the other way round.
// Stripe does not mark a pending update's invoice, so unless paidup saw each step, it can only go by what has been held.
func (j judge) mistakable(b *bill, invoice stripefake.InvoiceState) bool {
	sells := func(items []stripefake.Item) bool {
		return slices.ContainsFunc(b.terms, func(t *term) bool { return slices.Contains(items, t.Item) && !creditedBy(b.terms, t) })
	}
	if b.unapplied {
		return invoice.Status == "open" || !j.watched && sells(j.everHeld)
	}
	return b.purpose == forChange && !j.watched && !sells(j.asked())
}

// fallsWithAnother reports whether a change was paid for with revoked time, and buys none beyond it.
func (j judge) fallsWithAnother(b *bill) bool {
	return slices.ContainsFunc(b.terms, func(t *term) bool {
		return t.credits != nil && j.fates[t.credits.bill] == revoked &&
			!slices.ContainsFunc(b.terms, func(own *term) bool {
				return own.Quantity > 0 && own.until.After(t.credits.until) && !creditedBy(b.terms, own)
			})
	}) && (b.purpose == forChange || j.either(renewalFalls))
}

func creditedBy(terms []*term, t *term) bool {
	return slices.ContainsFunc(terms, func(later *term) bool { return later.credits == t })
}

func (j judge) bearsOnPresent(b *bill) bool {
	return slices.ContainsFunc(b.terms, func(t *term) bool { return t.until.After(j.present) })
}

func isRenewal(b *bill) bool { return b.purpose == forRenewal }

func usageOnly(b *bill) bool {
	return len(b.terms) > 0 && !slices.ContainsFunc(b.terms, func(t *term) bool { return t.Price != usage })
}

// terms lists, oldest first, the terms of the bills with that fate.
func (j judge) terms(f fate) []*term {
	var terms []*term
	for _, b := range j.bills {
		if j.fates[b] == f {
			terms = append(terms, b.terms...)
		}
	}
	return slices.DeleteFunc(terms, func(t *term) bool {
		old := t.credits
		return old != nil && old.Item == t.Item && old.until.Equal(t.until) && j.fates[old.bill] != f && j.either(evenSwapIsNothing)
	})
}

// lastPaid is the last standing term of a slot, or an empty one.
func (j judge) lastPaid(slot int) *term {
	for _, t := range slices.Backward(j.terms(stands)) {
		if t.slot == slot {
			return t
		}
	}
	return &term{}
}

// overtaken reports whether all that a bill was for has since been bought on standing bills.
func (j judge) overtaken(b *bill) bool {
	return !slices.ContainsFunc(b.terms, func(t *term) bool {
		paid := j.lastPaid(t.slot)
		return slices.Index(j.bills, paid.bill) < slices.Index(j.bills, b) && j.holdsSlot(t.slot) && (t.Price != usage || usageOnly(b))
	})
}

func (j judge) holdsSlot(slot int) bool {
	return slices.ContainsFunc(j.items, func(it heldItem) bool { return it.slot == slot })
}

// find gives the oldest bill that has one of the fates and passes the test, or nil.
func (j judge) find(test func(*bill) bool, fates ...fate) *bill {
	for _, b := range j.bills {
		if slices.Contains(fates, j.fates[b]) && test(b) {
			return b
		}
	}
	return nil
}

func (j judge) matters(b *bill) bool {
	return j.bearsOnPresent(b) && (!j.overtaken(b) || !j.either(boughtAgain))
}

// lapsed reports whether the last time that was bought for a slot was revoked.
// If it ended before then, time that nobody billed lies between, and it may be forgotten.
func (j judge) lapsed(slot int, then time.Time) bool {
	paid := j.lastPaid(slot)
	return slices.ContainsFunc(j.terms(revoked), func(t *term) bool {
		return t.slot == slot && t.Quantity > 0 && t.until.After(paid.until) && slices.Index(j.bills, t.bill) > slices.Index(j.bills, paid.bill) &&
			(t.Price != usage || j.either(usageLooksAhead)) && (!t.until.Before(then) || !j.either(lapseForgotten))
	})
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
		overlaps := t.until.After(last.until) || t.Price != last.Price && t.until.After(last.from)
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
		case lapsed, !j.holdsSlot(t.slot):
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
	oldest := j.find(func(b *bill) bool { return j.invoice(b).Status == "open" && !j.overtaken(b) }, failed, onItsWay)
	oldest = j.orOlder(oldest)
	if oldest != nil && j.emailed && (oldest.purpose == forOpening || j.either(overdueTrusted)) {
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

func (j judge) active() verdict {
	paidSince := slices.ContainsFunc(j.sub.Invoices, func(i stripefake.InvoiceState) bool { return i.Status == "paid" })
	if first := j.bills[0]; j.fates[first] == failed && !paidSince && (j.bearsOnPresent(first) || !j.either(trustedAgain)) {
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
	if clearing != nil && (clearing == coming && clearing.purpose != forChange && j.bearsOnPresent(clearing) && len(v.holdings) > 0 || j.either(changeNoticed)) {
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
		gone := !slices.ContainsFunc(j.items, func(held heldItem) bool { return held.Price == t.Price })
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
