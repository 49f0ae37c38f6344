package entitlement

import "slices"

// This file adds what was paid to a subscription's timelines. docs/access-rules.md has its rules
// under "An invoice's standing" and "One timeline for each item".

// Standing is what has become of an invoice. Its lines share it.
type Standing int

// The standings, from best to worst. Those between Stands and Declined are on their way.
const (
	Stands    Standing = iota // paid or waived
	Untried                   // a draft, or not yet tried
	Emailed                   // emailed, and open
	Clearing                  // on its first bank debit
	Declined                  // any other that is unpaid
	Withdrawn                 // let go unpaid, and not waived
	Revoked                   // paid, and then taken back by a refund or a dispute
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

	// debits is the sum of its lines, less what it credits of them itself. met is the sum of its other credits.
	debits, met int64
	credits     []*Entry
}

func (b *Bill) mostlyCredit() bool { return 2*b.met > b.debits }

// unpaidCredit adds up the bill's credits for lines that do not stand, and gives the worst of those lines' bills.
// hollow says that they met over half of its debits, which its other credits meet first.
func (b *Bill) unpaidCredit() (sum int64, worst *Bill, hollow bool) {
	for _, c := range b.credits {
		if c.Cut != nil && c.Cut.Bill.Standing != Stands {
			if sum -= c.Amount; worst == nil || c.Cut.Bill.Standing > worst.Standing {
				worst = c.Cut.Bill
			}
		}
	}
	return sum, worst, b.debits > 0 && 2*min(sum, b.debits-(b.met-sum)) > b.debits
}

// carry gives a hollow bill the standing of the lines that paid for it, and reports whether that made it worse.
func (b *Bill) carry() bool {
	_, worst, hollow := b.unpaidCredit()
	if hollow = hollow && worst.Standing > b.Standing; hollow {
		b.Standing, b.Cause = worst.Standing, worst.Cause
	}
	return hollow
}

// Fold is a subscription's timelines under a policy. Access, credits and findings all read it.
type Fold struct {
	Subscription
	// Timelines has one for each item that the subscription holds, and those of removed items.
	Timelines []*Timeline
	// Bills is the invoices that count, oldest first.
	Bills []*Bill

	policy Policy
	// held is the timelines of the items that the subscription holds, usage last, and waiting the lines that any of them waits for, in order.
	held    []*Timeline
	waiting []*Entry
}

// FoldOf folds the facts of a subscription.
func FoldOf(facts Facts, policy Policy) Fold {
	f := Fold{Subscription: *facts.Subscription, policy: policy}
	f.Timelines, f.Bills = f.layOut()
	begun := f.PeriodStart // It can move back, as when a yearly plan loses its monthly add-on.
	for _, b := range f.Bills {
		f.judge(b)
		begun = max(begun, b.PeriodStart, b.Created)
	}
	for slices.ContainsFunc(f.Bills, (*Bill).carry) {
		continue // A debit can be invoiced after its credit, so one pass may not be enough.
	}
	for _, t := range f.Timelines {
		for _, e := range t.Entries {
			if e.Cut != nil && e.Bill.Standing == Stands {
				e.Cut.End = min(e.Cut.End, e.From)
			}
		}
	}
	for _, t := range f.Timelines {
		if f.run(t, begun); t.Held != nil && t.Held.Metered {
			f.held, f.waiting = append(f.held, t), append(f.waiting, t.Waiting...)
		} else if t.Held != nil {
			f.held, f.waiting = slices.Insert(f.held, 0, t), append(f.waiting, t.Waiting...)
		}
	}
	slices.SortStableFunc(f.waiting, compareEntries)
	return f
}

// judge gives a bill its own standing.
func (f Fold) judge(b *Bill) {
	letGo := b.State == Void || b.State == WrittenOff || b.State == Draft && b.Reason == Renewal && (b.Held || f.CollectionPaused)
	// When Stripe gives up on a customer it may write their invoices off too, which is no gift.
	givenUp := f.Status.stopped() || f.Status == PastDue && b.Invoice == &f.Invoices[len(f.Invoices)-1] || f.CancelAt != 0 && b.Attempts > 0
	b.Cause, b.Waived = b, letGo && !givenUp && (b.Reason == Renewal || b.Reason == FirstInvoice && f.SendInvoice)
	switch rule, taken := b.revokedBy(f.policy); {
	case b.State == Paid && taken:
		b.Standing, b.RevokedBy = Revoked, rule
	case b.State == Paid, b.Waived && f.policy.WaivedPeriod == Keep:
		b.Standing = Stands
	case b.Waived, letGo && b.Reason != Renewal && b.Reason != FirstInvoice:
		b.Standing = Withdrawn
	// A failed debit voids a first invoice, so any attempts before one that is processing were by card.
	case b.State == Processing && (b.Attempts <= 1 || b.Reason == FirstInvoice || f.SendInvoice):
		b.Standing = Clearing
	case f.emailed(b):
		b.Standing = Emailed
	case b.State == Open, b.State == Draft && !letGo:
		b.Standing = Untried
	default:
		b.Standing = Declined
	}
}

func (f Fold) emailed(b *Bill) bool { return f.SendInvoice && b.Outstanding() }

func unpayable(e *Entry) bool { return e.Bill.Standing >= Withdrawn && !e.Metered }

// run finds a timeline's paid line, and what it waits for. begun is the start of the latest period, or the latest invoice's date.
func (f Fold) run(t *Timeline, begun Time) {
	// reach is the end of the time that the waiting lines bill. Unbilled time after it leaves behind those that will never be paid.
	var reach Time
	for _, e := range t.Entries {
		switch standing := e.Bill.Standing; {
		case e.Credit, e.End <= e.From && e.End < e.Until:
			continue
		case standing == Stands, e.Metered && standing == Revoked:
			t.Paid, t.Waiting, reach = e, nil, 0
			continue
		case e.Metered && standing < Declined && (f.Status == Active || !f.emailed(e.Bill.Cause)):
			continue
		case e.renews() && (e.Bill.RevokedBy != "" || f.Status.stopped()), standing == Revoked && t.Paid != nil && t.Paid.End.Add(f.policy.RenewalLeeway) < e.From:
			t.Paid, t.Waiting, reach = nil, nil, 0
		case e.From > reach:
			t.Waiting = slices.DeleteFunc(t.Waiting, unpayable)
		}
		t.Waiting, reach = append(t.Waiting, e), max(reach, e.Until)
	}
	if begun >= reach {
		t.Waiting = slices.DeleteFunc(t.Waiting, unpayable)
	}
}
