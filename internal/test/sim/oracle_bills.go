package sim

import (
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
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
	case invoice.Status == "paid" && usageOnly(b) && takenBack(invoice.PaymentState, j.Policy) && j.either(usageStaysPaid):
		return stands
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
// Stripe does not mark a pending update's invoice, so unless paidup saw each step within this period, it can only go by what has been held.
func (j judge) mistakable(b *bill, invoice stripefake.InvoiceState) bool {
	sells := func(such func(stripefake.Item) bool) bool {
		return slices.ContainsFunc(b.terms, func(t *term) bool { return such(t.Item) && !creditedBy(b.terms, t) })
	}
	remembered := j.watched && !slices.ContainsFunc(j.bills[slices.Index(j.bills, b):], isRenewal)
	if b.unapplied {
		return invoice.Status == "open" || !remembered && sells(func(it stripefake.Item) bool { return slices.Contains(j.everHeld, it) })
	}
	return b.purpose == forChange && !remembered && sells(func(it stripefake.Item) bool { return !slices.Contains(j.asked(), it) })
}

// fallsWithAnother reports whether a change was paid for with revoked time, and buys none beyond it.
func (j judge) fallsWithAnother(b *bill) bool {
	return slices.ContainsFunc(b.terms, func(t *term) bool {
		credited := t.credits
		for credited != nil && credited.bill == nil && j.either(creditReachesBack) {
			credited = credited.credits
		}
		return credited != nil && j.fates[credited.bill] == revoked &&
			!slices.ContainsFunc(b.terms, func(own *term) bool {
				return own.Quantity > 0 && own.until.After(credited.until) && !creditedBy(b.terms, own)
			})
	}) && (b.purpose == forChange || j.either(renewalFalls))
}

func creditedBy(terms []*term, t *term) bool {
	return slices.ContainsFunc(terms, func(later *term) bool { return later.credits == t })
}

func (j judge) bearsOnPresent(b *bill) bool {
	return slices.ContainsFunc(b.terms, func(t *term) bool {
		tradedIn := slices.ContainsFunc(j.bills, func(later *bill) bool { return j.invoice(later).Status == "paid" && creditedBy(later.terms, t) })
		return t.until.After(j.present) && (!tradedIn || !j.either(tradedInIsPast))
	}) && (!b.buysNothing() || !j.either(evenSwapIsNothing))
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
	for _, t := range slices.Backward(slices.Clone(terms)) {
		if trades, old := t.evenSwap(); old != nil && j.fates[old.bill] != f && j.either(evenSwapIsNothing) {
			terms = slices.DeleteFunc(terms, func(other *term) bool { return slices.Contains(trades, other) })
		}
	}
	return terms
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
