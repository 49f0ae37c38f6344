package sim

import (
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// The rules are stated for one trouble at a time, with a change or two beside it.
// Where more than that overlap, the oracle holds them to the principles alone.
const maxKnots = 3

// tangled reports whether a bill does not stand, and such bills and changes are more
// than maxKnots since the items were last paid for in the ordinary way.
func (j judge) tangled() bool {
	since, standing := j.present, j.terms(stands)
	for _, it := range j.items {
		var ordinary time.Time
		for _, t := range standing {
			if t.slot == it.slot && t.bill.purpose != forChange && t.from.Equal(t.bill.start) {
				ordinary = t.from
			}
		}
		since = earliest(since, ordinary)
	}
	for _, t := range standing {
		if t.until.After(j.present) {
			since = earliest(since, t.from)
		}
	}
	var troubles, changes int
	for _, b := range j.bills {
		if j.fates[b] != stands && (!b.start.Before(since) || j.bearsOnPresent(b)) {
			troubles++
		}
	}
	for _, t := range j.changes {
		if !t.Before(since) {
			changes++
		}
	}
	// Nor do they say what is left of a trial that was invoiced more than once, since Stripe credits none of it.
	changedTrial := len(j.bills) > 1 && j.bills[1].purpose == forTrial && since.Before(j.sub.TrialEnd)
	return troubles > 0 && troubles+changes > maxKnots || changedTrial
}

// widen replaces a verdict with the least or the most that the principles allow.
// Good standing, and a status that gives nothing, are never in doubt.
func (j judge) widen(v verdict) verdict {
	active, keepsPaidTime := j.sub.Status == "active", j.sub.Status == "canceled" && j.Canceled == entitlement.KeepPaidTime
	unsettled := j.find(func(b *bill) bool { return j.bearsOnPresent(b) || !j.overtaken(b) }, onItsWay, failed, revoked, forgone)
	if active && unsettled == nil && j.sub.PauseBehavior == "" || !active && !keepsPaidTime && j.sub.Status != "past_due" {
		return v
	}
	if v.notice != "payment_failed" && j.clearing() != nil && active {
		if v.notice = ""; j.either(noticeGiven) {
			v.notice = "payment_pending"
		}
	}
	v.holdings = nil
	if j.either(generous) {
		v.holdings = j.atMost(keepsPaidTime)
		return v
	}
	// An item that is held, and whose own renewal or first period is paid for, is given for that time.
	for _, it := range j.items {
		if t := it.billed; t != nil && t.Item == it.Item && t.Price != usage && t.bill != nil && t.bill.purpose != forChange &&
			j.fates[t.bill] == stands && j.invoice(t.bill).Status == "paid" && t.from.Equal(t.bill.start) {
			until := t.until
			if active {
				until = earliest(until, j.end()) // Good standing gives no more.
			}
			v.holdings = append(v.holdings, j.hold(t.Item, until))
		}
	}
	return v
}

// atMost gives all that was paid for or waived and not taken back, and the current items unless
// a bill for them has failed or was revoked. Unless it has ended, each has the longest wait after it.
func (j judge) atMost(ended bool) []holding {
	var (
		holdings []holding
		wait     time.Duration
		from     time.Time
	)
	if !ended {
		wait, from = max(j.PendingPayment, j.PastDueGrace), j.present
		for _, invoice := range j.sub.Invoices {
			from = latest(from, invoice.DueDate, invoice.Created)
		}
	}
	last := latest(from, j.end())
	for _, b := range j.bills {
		invoice := j.invoice(b)
		if takenBack(invoice.PaymentState, j.Policy) || invoice.Status != "paid" && (!givenUp(invoice) || j.fates[b] == failed) {
			continue
		}
		for _, t := range b.terms {
			holdings, last = append(holdings, j.hold(t.Item, latest(t.until, from).Add(wait))), latest(last, t.until)
		}
	}
	trouble := j.find(func(b *bill) bool { return j.bearsOnPresent(b) && !j.overtaken(b) && !usageOnly(b) }, failed, revoked)
	trusted := j.sub.Status == "active" && (trouble == nil || j.find(j.bearsOnPresent, onItsWay) != nil) || j.emailed && !ended
	for _, it := range j.items {
		if trusted || it.Price == usage {
			holdings = append(holdings, j.hold(it.Item, latest(last, it.until).Add(wait)))
		}
	}
	return holdings
}
