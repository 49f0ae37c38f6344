package sim

import (
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// judge says what one subscription gives.
type judge struct {
	*book
	entitlement.Policy
	catalog entitlement.Catalog
	sub     stripefake.SubscriptionState
	bills   []*bill
	lines   []*line
	// timelines has one for each item that is held.
	timelines []*itemTimeline
	// waits holds the lines that any item waits for.
	waits []*line
}

func newJudge(b *book, sub stripefake.SubscriptionState, c entitlement.Catalog) *judge {
	j := &judge{book: b, Policy: c.Policy, catalog: c, sub: sub}
	j.readBills()
	all := j.pair(j.itemsEverBilled())
	for _, t := range all {
		j.matchCredits(t)
	}
	j.judgeBills()
	for _, t := range all {
		if t.id != "" {
			j.run(t)
			j.timelines, j.waits = append(j.timelines, t), append(j.waits, t.waits...)
		}
	}
	return j
}

func (j *judge) stopped() bool {
	return j.sub.Status == "canceled" || j.sub.Status == "unpaid" || j.sub.Status == "paused"
}

func (j *judge) waitsFor(such func(*bill) bool) bool {
	return slices.ContainsFunc(j.waits, func(l *line) bool { return such(l.bill.awaited) })
}

// troubled reports whether any item waits for a line that is not on its way.
func (j *judge) troubled() bool {
	return j.waitsFor(func(b *bill) bool { return b.standing >= declined })
}

func (j *judge) verdict() verdict {
	v := j.byStatus()
	for i := range v.holdings {
		if !j.sub.CancelAt.IsZero() {
			v.holdings[i].until = earliest(v.holdings[i].until, j.sub.CancelAt)
		}
	}
	n := len(j.sub.Invoices)
	v.disputed = n > 0 && hasOpenDispute(j.sub.Invoices[n-1]) || slices.ContainsFunc(j.timelines, j.disputed)
	return v
}

// disputed reports whether a dispute is open on one of an item's bills that no renewal has left behind.
func (j *judge) disputed(t *itemTimeline) (open bool) {
	for _, l := range t.lines {
		open = hasOpenDispute(l.bill.InvoiceState) || open && !j.settles(l)
	}
	return open
}

// settles reports whether a line is a renewal that leaves all before it in the past.
func (j *judge) settles(l *line) bool { return l.renews() && (l.bill.Status == "paid" || j.stopped()) }

func (j *judge) byStatus() (v verdict) {
	switch j.sub.Status {
	case "trialing":
		if j.unfinishedSetup && j.UnfinishedTrial == entitlement.Revoke {
			return verdict{notice: "payment_required"}
		}
		for _, it := range j.sub.Items {
			v.holdings = append(v.holdings, j.hold(it, j.sub.TrialEnd.Add(j.RenewalLeeway)))
		}
	case "active", "past_due":
		return j.live()
	case "incomplete":
		v.notice = "payment_required"
	case "unpaid":
		v.holdings, v.notice = j.each(j.paidTimeOnly), "payment_failed"
	case "canceled":
		if reason := j.sub.CancelReason; j.Canceled == entitlement.KeepPaidTime || reason == stripefake.PaymentFailed || reason == stripefake.PaymentDisputed {
			v.holdings = j.each(j.paidTimeOnly)
		}
	}
	return v
}

func (j *judge) live() (v verdict) {
	redeemed := func(b *bill) bool {
		present := slices.ContainsFunc(b.lines, func(l *line) bool { return l.opens() && !l.PeriodStart.Before(j.sub.PeriodStart) })
		return b.Status == "paid" && b.awaited == b || b.standing.stands() && (j.sub.Status == "active" || present)
	}
	firstDeclined := len(j.bills) > 0 && isFirst(j.bills[0].InvoiceState) && j.bills[0].standing == declined
	if firstDeclined && !slices.ContainsFunc(j.bills, redeemed) {
		return verdict{notice: "payment_failed"}
	}
	switch {
	case j.sub.Status == "past_due" || j.waitsFor(func(b *bill) bool { return b.standing == declined }):
		v.notice = "payment_failed"
	case j.waitsFor(func(b *bill) bool { return b.standing == clearing }):
		v.notice = "payment_pending"
	}
	forgone := slices.ContainsFunc(j.waits, func(l *line) bool { return l.bill.forgone && (l.Metered || l.PeriodEnd.After(j.sub.PeriodStart)) })
	if j.sub.Status == "active" && j.WaivedPeriod == entitlement.Revoke && (j.sub.PauseBehavior != "" || forgone) {
		v.holdings = j.each(j.paidTimeOnly)
	} else {
		v.holdings = j.each(j.whileLive)
	}
	return v
}

func (j *judge) hold(it stripefake.Item, until time.Time) holding {
	return holding{plan: planOf(j.catalog, it.Price), quantity: it.Quantity, until: until}
}

// each asks what every item gives, and ends usage with the last of the others.
func (j *judge) each(gives func(*itemTimeline) holding) (holdings []holding) {
	var othersEnd time.Time
	for _, t := range j.timelines {
		if holdings = append(holdings, gives(t)); t.Price != usage {
			othersEnd = latest(othersEnd, holdings[len(holdings)-1].until)
		}
	}
	for i, t := range j.timelines {
		if t.Price == usage && (len(j.timelines) > 1 || j.stopped()) {
			holdings[i].until = earliest(holdings[i].until, othersEnd)
		}
	}
	return holdings
}

func (j *judge) paidTimeOnly(t *itemTimeline) holding {
	switch {
	case t.Price == usage && len(t.waits) > 0:
		return j.hold(t.Item, t.waits[0].PeriodStart)
	case t.Price == usage && len(j.timelines) > 1:
		return j.hold(t.Item, forever)
	case t.Price == usage || t.paid == nil:
		return holding{}
	}
	return j.hold(t.paid.item(), t.paid.until)
}

func (j *judge) whileLive(t *itemTimeline) holding {
	trusted := j.sub.Status == "active" && !j.troubled() || t.Price == usage
	vouched := t.paidUntil()
	if t.paid != nil && isYearly(t.paid.Price) != isYearly(t.Price) {
		vouched = earliest(vouched, j.sub.PeriodEnd)
	}
	switch {
	case trusted && len(t.waits) == 0:
		return j.hold(t.Item, latest(vouched, j.sub.PeriodEnd).Add(j.RenewalLeeway))
	case trusted:
		return j.hold(t.Item, j.waitEnd(t, earliest(vouched, t.waits[len(t.waits)-1].PeriodEnd)))
	case t.beingCollected():
		last := t.waits[len(t.waits)-1]
		return j.hold(last.item(), j.waitEnd(t, earliest(t.paidUntil(), last.PeriodEnd)))
	case t.paid != nil:
		return j.hold(t.paid.item(), j.waitEnd(t, t.paid.until))
	case len(t.waits) > 0 && isFirst(t.waits[0].bill.InvoiceState) && j.isEmailed(t.waits[0].bill):
		return j.hold(t.waits[0].item(), j.waitEnd(t, time.Time{}))
	}
	return holding{}
}

// beingCollected reports whether the item waits, and the last line that was tried, if any, is clearing. With no paid line, none may be withdrawn or revoked.
func (t *itemTimeline) beingCollected() bool {
	collected := len(t.waits) > 0
	for _, l := range t.waits {
		if s := l.bill.standing; s >= withdrawn && t.paid == nil {
			return false
		} else if s != untried {
			collected = s == clearing
		}
	}
	return collected
}

// waitEnd is the base plus the longest of the item's waits.
func (j *judge) waitEnd(t *itemTimeline, paidUntil time.Time) time.Time {
	waits := t.waits
	if len(waits) == 0 {
		waits = j.waits
	}
	base := paidUntil
	if len(waits) > 0 {
		base = latest(base, slices.MinFunc(waits, func(a, b *line) int { return a.bill.index - b.bill.index }).bill.start())
	}
	var dueDates []time.Time
	for _, l := range t.waits {
		if j.isEmailed(l.bill.awaited) && !l.PeriodStart.After(base) {
			dueDates = append(dueDates, l.bill.awaited.DueDate)
		}
	}
	end, due := base.Add(j.RenewalLeeway), base
	if dueDates != nil {
		due = latest(base, earliest(dueDates...))
	}
	for _, l := range t.waits {
		var own time.Time
		switch s := l.bill.standing; {
		case s == clearing:
			own = base.Add(j.PendingPayment)
		case s == declined && (t.paid == nil || !t.paid.trial):
			own = base.Add(j.PastDueGrace)
		}
		if j.isEmailed(l.bill.awaited) {
			own = latest(own, due.Add(j.PastDueGrace))
		}
		if !l.Metered && j.waitsFor(func(b *bill) bool { return b.standing >= withdrawn }) {
			own = earliest(own, l.PeriodEnd.Add(j.RenewalLeeway))
		}
		end = latest(end, own)
	}
	return end
}
