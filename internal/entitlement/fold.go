package entitlement

import "slices"

// This file adds what was paid to a subscription's timelines. docs/access-rules.md has its rules
// under "An invoice's standing" and "One timeline for each item".

// Standing is what has become of an invoice. Its lines share it.
type Standing int

// The standings, from best to worst.
const (
	// Stands is paid or waived.
	Stands Standing = iota
	// OnItsWay is a draft, an invoice not yet tried, a first debit, or an open emailed invoice.
	OnItsWay
	Declined
	// Withdrawn was let go unpaid, and is not waived.
	Withdrawn
	// Revoked was paid, and then taken back by a refund or a dispute.
	Revoked
)

// Bill is an invoice, with its standing.
type Bill struct {
	*Invoice
	Standing Standing
	// Cause is the bill that the standing is from: this one, or the one whose lines' credit paid for it.
	Cause *Bill
	// RevokedBy is the rule that revoked this invoice's own payment, if one did.
	RevokedBy Rule
	// Waived is set if the merchant chose not to collect it. The policy says whether it then stands.
	Waived bool

	order   int
	debits  int64
	credits []*Entry
}

func newBill(invoice *Invoice, order int) *Bill {
	b := &Bill{Invoice: invoice, order: order}
	b.Cause = b
	return b
}

// Credited gives the sum of the bill's lines, less what it credits of them itself, and how much of that was met by its credits for other invoices' lines.
func (b *Bill) Credited() (debits, met int64) {
	debits = b.debits
	for _, c := range b.credits {
		if len(c.Cuts) > 0 && c.Cuts[0].Bill == b {
			debits += c.Amount
		} else {
			met -= c.Amount
		}
	}
	return debits, met
}

func (b *Bill) mostlyCredit() bool {
	debits, met := b.Credited()
	return 2*met > debits
}

// unpaidCredit adds up the bill's credits for earlier invoices' lines that do not stand, and gives the worst of those lines' bills.
func (b *Bill) unpaidCredit() (sum int64, worst *Bill) {
	for _, c := range b.credits {
		i := slices.IndexFunc(c.Cuts, func(line *Entry) bool { return line.Bill.order < b.order && line.Bill.Standing != Stands })
		if i < 0 {
			continue
		}
		if sum -= c.Amount; worst == nil || c.Cuts[i].Bill.Standing > worst.Standing {
			worst = c.Cuts[i].Bill
		}
	}
	return sum, worst
}

// Fold is a subscription's timelines under a policy. Access, credits and findings all read it.
type Fold struct {
	Subscription
	// Timelines has one for each item that the subscription holds, and those of removed items.
	Timelines []*Timeline
	// Bills is the invoices that count, oldest first.
	Bills []*Bill

	policy Policy
}

// FoldOf folds the facts of a subscription.
func FoldOf(facts Facts, policy Policy) Fold {
	f := Fold{Subscription: *facts.Subscription, policy: policy}
	f.Timelines, f.Bills = f.layOut()
	for _, b := range f.Bills {
		f.judge(b)
	}
	for _, t := range f.Timelines {
		f.run(t)
	}
	return f
}

// judge gives a bill its standing, once the earlier ones have theirs, and makes its cuts if it stands.
func (f Fold) judge(b *Bill) {
	b.Waived = f.waives(b.Invoice)
	if b.Standing = f.standingOf(b.Invoice); b.Standing == Revoked {
		b.RevokedBy, _ = b.revokedBy(f.policy)
	}
	debits, _ := b.Credited()
	if unpaid, worst := b.unpaidCredit(); debits > 0 && 2*unpaid > debits && worst.Standing > b.Standing {
		b.Standing, b.Cause = worst.Standing, worst.Cause
	}
	for _, c := range b.credits {
		for _, line := range c.Cuts {
			if b.Standing == Stands {
				line.End = min(line.End, c.From)
			}
		}
	}
}

// standingOf is an invoice's own standing.
func (f Fold) standingOf(i *Invoice) Standing {
	switch _, taken := i.revokedBy(f.policy); {
	case i.State == Paid && taken:
		return Revoked
	case i.State == Paid, f.waives(i) && f.policy.WaivedPeriod == Keep:
		return Stands
	case f.waives(i), i.letGo() && i.Reason != Renewal && i.Reason != FirstInvoice:
		return Withdrawn
	// A failed debit voids a first invoice, so any attempts before one that is processing were by card.
	case i.State == Processing && (i.Attempts <= 1 || i.Reason == FirstInvoice), i.State == Draft, i.State == Open, f.emailed(i):
		return OnItsWay
	}
	return Declined
}

func (f Fold) emailed(i *Invoice) bool { return f.SendInvoice && i.Outstanding() }

// waives reports whether the merchant chose not to collect an invoice. When Stripe
// gives up on a customer it may write their invoices off too, which is no gift.
func (f Fold) waives(i *Invoice) bool {
	switch {
	case f.Status.stopped(), f.Status == PastDue && i == &f.Invoices[len(f.Invoices)-1], f.CancelAt != 0 && i.Attempts > 0:
		return false
	case i.Reason == Renewal:
		return i.letGo() || i.State == Draft && (i.Held || f.CollectionPaused)
	}
	return i.letGo() && i.Reason == FirstInvoice && f.SendInvoice
}

// run finds a timeline's paid line, and what it waits for.
func (f Fold) run(t *Timeline) {
	// reach is the end of the time that the waiting lines bill. Unbilled time after it leaves behind those that will never be paid.
	var reach Time
	forget := func() {
		t.Waiting = slices.DeleteFunc(t.Waiting, func(e *Entry) bool { return e.Bill.Standing >= Withdrawn && !e.Metered })
	}
	for _, e := range t.Entries {
		standing := e.Bill.Standing
		switch {
		case e.Credit, e.End <= e.From && e.End < e.Until:
			continue
		case e.Metered && standing == OnItsWay && (f.Status == Active || !f.emailed(e.Bill.Cause.Invoice)):
			continue
		case standing == Stands, e.Metered && standing == Revoked:
			if t.Paid != nil {
				t.Paid.replaced = e.From
			}
			t.Paid, t.Waiting, reach = e, nil, 0
			continue
		case e.renews() && (e.Bill.RevokedBy != "" || f.Status.stopped()), standing == Revoked && t.Paid != nil && t.Paid.End.Add(f.policy.RenewalLeeway) < e.From:
			t.Paid, t.Waiting = nil, nil
		case e.From > reach:
			forget()
		}
		t.Waiting, reach = append(t.Waiting, e), max(reach, e.Until)
	}
	if f.PeriodStart >= reach {
		forget()
	}
}

// held lists the timelines of the items that the subscription holds.
func (f Fold) held() []*Timeline {
	return slices.DeleteFunc(slices.Clone(f.Timelines), func(t *Timeline) bool { return t.Held == nil })
}

// waiting lists the lines that any of the subscription's items waits for, in order.
func (f Fold) waiting() (lines []*Entry) {
	for _, t := range f.held() {
		lines = append(lines, t.Waiting...)
	}
	slices.SortStableFunc(lines, compareEntries)
	return lines
}

// firstFailed reports whether the first payment failed, and none has stood since.
func (f Fold) firstFailed() bool {
	return len(f.Bills) > 0 && f.Bills[0].Reason == FirstInvoice && f.Bills[0].Standing == Declined &&
		!slices.ContainsFunc(f.Bills, func(b *Bill) bool { return b.State == Paid && b.Cause == b })
}
