package sim

import (
	"cmp"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// lookBack is how long before the period a renewal must be to leave every earlier invoice unread.
const lookBack = (366 + 31) * day

// standing is what has become of a bill. A higher one is worse.
type standing int

const (
	paid standing = iota
	waived
	untried
	emailed
	clearing
	declined
	withdrawn
	revoked
)

func (s standing) stands() bool { return s <= waived }

func (s standing) onItsWay() bool { return !s.stands() && s < declined }

// bill is an invoice that counts.
type bill struct {
	stripefake.InvoiceState
	index    int
	lines    []*line
	standing standing
	// awaited is the bill whose payment decides its standing: itself, or one whose credit paid for it.
	awaited *bill
	// forgone is set if it is withdrawn only because the policy gives nothing for a waived period.
	forgone bool
}

// line is all that a bill has for one item, price and period.
type line struct {
	stripefake.LineState
	bill  *bill
	trial bool
	// until is its end, less the time that a standing credit, or the early end of a trial, has taken back.
	until time.Time
	// credited is the debit whose unused time a credit gives back, if that is on a bill.
	credited *line
}

func (l *line) item() stripefake.Item { return stripefake.Item{Price: l.Price, Quantity: l.Quantity} }

func (l *line) renews() bool { return isRenewal(l.bill.InvoiceState) && !l.Proration }

// opens reports whether a line bills a period in advance. A first period can be a short one.
func (l *line) opens() bool {
	return l.bill.ID != "" && !l.Credit && !l.Metered && (!l.Proration || isFirst(l.bill.InvoiceState))
}

func isRenewal(invoice stripefake.InvoiceState) bool {
	return invoice.BillingReason == "subscription_cycle"
}

func isFirst(invoice stripefake.InvoiceState) bool {
	return invoice.BillingReason == "subscription_create"
}

// givenUp reports whether nobody is trying to collect an invoice any more.
func givenUp(invoice stripefake.InvoiceState) bool {
	return invoice.Status == "void" || invoice.Status == "uncollectible" || invoice.Status == "draft" && !invoice.AutoAdvance
}

// start is when the period that the bill opens began, or else its date.
func (b *bill) start() time.Time {
	if i := slices.IndexFunc(b.lines, (*line).opens); i >= 0 {
		return b.lines[i].PeriodStart
	}
	return b.Created
}

func newBill(invoice stripefake.InvoiceState, index int) *bill {
	b := &bill{InvoiceState: invoice, index: index}
	for _, l := range invoice.Lines {
		l.Credit = l.Amount < 0 || len(l.Credited) > 0
		if n := len(b.lines); n > 0 && !l.Proration && !b.lines[n-1].Proration && b.lines[n-1].SubscriptionItem == l.SubscriptionItem {
			b.lines[n-1].Quantity += l.Quantity
			b.lines[n-1].Amount += l.Amount
		} else if l.SubscriptionItem != "" {
			if l.Metered {
				l.PeriodStart, l.PeriodEnd = invoice.Created, invoice.Created
			}
			b.lines = append(b.lines, &line{LineState: l, bill: b, until: l.PeriodEnd})
		}
	}
	// A debit that the same bill credits in full was never there.
	for _, credit := range slices.Clone(b.lines) {
		undone := slices.IndexFunc(b.lines, func(l *line) bool {
			return credit.Credit && !l.Credit && l.SubscriptionItem == credit.SubscriptionItem && l.item() == credit.item() &&
				l.PeriodStart.Equal(credit.PeriodStart) && l.PeriodEnd.Equal(credit.PeriodEnd) && l.Amount == -credit.Amount
		})
		if undone >= 0 {
			b.lines = slices.DeleteFunc(slices.Delete(b.lines, undone, undone+1), func(l *line) bool { return l == credit })
		}
	}
	return b
}

// readBills fills in the bills that count, and all their lines in order of time.
func (j *judge) readBills() {
	for _, given := range j.given {
		j.lines = append(j.lines, &line{LineState: given, bill: &bill{index: -1}, until: given.PeriodEnd})
	}
	for i, invoice := range j.sub.Invoices {
		if isRenewal(invoice) && (invoice.Status == "paid" || j.stopped()) && j.sub.PeriodStart.Sub(invoice.Created) > lookBack {
			j.bills, j.lines = nil, nil
		}
		b := newBill(invoice, i)
		for _, l := range b.lines {
			if l.trial = !l.Credit && l.Amount == 0 && l.PeriodStart.Before(j.sub.TrialEnd); l.trial {
				l.until = earliest(l.until, j.sub.TrialEnd)
			}
		}
		if j.counts(b) {
			j.bills, j.lines = append(j.bills, b), append(j.lines, b.lines...)
		}
	}
	slices.SortStableFunc(j.lines, compareLines)
}

func compareLines(a, b *line) int {
	return cmp.Or(a.PeriodStart.Compare(b.PeriodStart), a.bill.index-b.bill.index, creditsFirst(a)-creditsFirst(b))
}

func creditsFirst(l *line) int {
	if l.Credit {
		return 0
	}
	return 1
}

// judgeBills gives each bill its standing, and makes the cuts of those that stand.
func (j *judge) judgeBills() {
	for _, b := range j.bills {
		b.standing, b.awaited = j.ownStanding(b), b
		if b.forgone = b.standing == waived && j.WaivedPeriod == entitlement.Revoke; b.forgone {
			b.standing = withdrawn
		}
	}
	for again := true; again; {
		again = slices.ContainsFunc(j.bills, (*bill).carry)
	}
	for _, l := range j.lines {
		if l.credited != nil && l.bill.standing.stands() {
			l.credited.until = earliest(l.credited.until, l.PeriodStart)
		}
	}
}

// counts reports whether a bill is anything but the unpaid invoice of a pending update, as far as that can be told.
func (j *judge) counts(b *bill) bool {
	s, stored := j.sightings[b.ID]
	switch {
	case b.Status == "paid" || b.BillingReason != "subscription_update":
		return true
	case !stored:
		return !b.PendingUpdate
	case !s.voidAtFirst:
		return !b.PendingUpdate || !s.whilePending
	}
	// It counts if the subscription was seen to hold all that its own change sold.
	held := slices.Clone(s.held)
	for _, later := range j.sub.Invoices[b.index+1:] {
		for _, l := range newBill(later, 0).lines {
			if later.ID <= s.latest {
				held = append(held, heldItem{l.item(), l.SubscriptionItem})
			}
		}
	}
	return !slices.ContainsFunc(b.lines, func(l *line) bool {
		sweptUp := slices.ContainsFunc(b.lines, func(later *line) bool { return !later.Credit && later.PeriodStart.After(l.PeriodStart) })
		return !l.Credit && !sweptUp && !l.Metered && !slices.Contains(held, heldItem{l.item(), l.SubscriptionItem})
	})
}

func (j *judge) ownStanding(b *bill) standing {
	renewal, first := isRenewal(b.InvoiceState), isFirst(b.InvoiceState)
	switch {
	case b.Status == "paid" && takenBack(b.PaymentState, j.Policy):
		return revoked
	case b.Status == "paid":
		return paid
	case givenUp(b.InvoiceState) && (renewal || first && j.emailed):
		if j.stopped() || j.sub.Status == "past_due" && b.index == len(j.sub.Invoices)-1 || !j.sub.CancelAt.IsZero() && b.AttemptCount > 0 {
			return declined
		}
		return waived
	case givenUp(b.InvoiceState) && !first:
		return withdrawn
	case givenUp(b.InvoiceState):
	case b.IntentStatus == "processing" && (b.AttemptCount == 1 || first || j.emailed):
		return clearing
	case j.isEmailed(b):
		return emailed
	case b.AttemptCount == 0:
		return untried
	}
	return declined
}

func (j *judge) isEmailed(b *bill) bool { return j.emailed && b.Status == "open" }

// carry gives a bill the standing of the lines whose credit met over half of its debits, and reports whether that changed it.
func (b *bill) carry() bool {
	var debits, hollow, sound int64
	worst := b
	for _, l := range b.lines {
		switch {
		case !l.Credit, l.credited != nil && l.credited.bill == b:
			debits += l.Amount
		case l.credited != nil && !l.credited.bill.standing.stands():
			if hollow -= l.Amount; l.credited.bill.standing > worst.standing {
				worst = l.credited.bill
			}
		default:
			sound -= l.Amount
		}
	}
	if debits <= 0 || 2*hollow <= debits || 2*sound >= debits || worst == b {
		return false
	}
	b.standing, b.awaited = worst.standing, worst.awaited
	return true
}
