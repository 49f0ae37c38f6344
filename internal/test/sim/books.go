package sim

import (
	"fmt"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// The story keeps its own books: what each customer asked for, for which span,
// and on which invoice. The oracle asks Stripe what became of an invoice, and
// never reads its lines or its billing reason.

// book is the story's account of one subscription.
type book struct {
	classic, emailed bool
	// watched is set if paidup reads the subscription after every step of its story.
	watched bool
	// unfinishedSetup is set while a trial's card has been asked for and not given.
	unfinishedSetup bool
	lineup
	// present is when the customer last renewed, resumed, or made a change that was billed or moved the period.
	present  time.Time
	bills    []*bill
	everHeld []stripefake.Item
	// changes holds when the items were changed, or the subscription was resumed.
	changes []time.Time
	// unbilled holds the changes that wait for the next invoice, and extras the one-time things that do.
	unbilled []*term
	extras   []sale
	// pending is a change that applies once pendingBill is paid.
	pending     lineup
	pendingBill *bill
	slots       int
}

// lineup is what a subscription has, and the date from which its periods are counted.
type lineup struct {
	items  []heldItem
	anchor time.Time
}

// heldItem is a quantity of a price. Its slot outlasts a swap of price or quantity.
type heldItem struct {
	stripefake.Item
	slot int
	// until is the end of its period.
	until time.Time
	// billed is the term that last billed it.
	billed *term
}

// purpose is why a customer was billed.
type purpose string

const (
	forOpening purpose = "the first period"
	forTrial   purpose = "a trial"
	forRenewal purpose = "a renewal"
	forChange  purpose = "a change"
)

// bill is an invoice, as the story meant it.
type bill struct {
	// invoice is empty for the first period of a subscription that bills only usage.
	invoice string
	purpose purpose
	// date is when it was made, and start when the period or the change that it is for began.
	date, start time.Time
	terms       []*term
	// unapplied is set for a change that waits for its payment, or never happened.
	unapplied bool
}

// term is an item bought for a span. One of no quantity gives the item up.
// Usage is billed afterwards, and its term is the period that follows the bill.
type term struct {
	stripefake.Item
	slot        int
	from, until time.Time
	bill        *bill
	// credits is the term whose unused time went towards this one.
	credits *term
}

func (t *term) hasPriceOf(it heldItem) bool { return t.Price == it.Price }

// evenSwap gives the trades on t's bill that led to t, if together they leave its slot with what it had before.
func (t *term) evenSwap() (trades []*term, old *term) {
	for trades, old = []*term{t}, t.credits; old != nil && old.bill == t.bill; old = old.credits {
		trades = append(trades, old)
	}
	if old == nil || old.Item != t.Item || !old.until.Equal(t.until) {
		return nil, nil
	}
	return trades, old
}

// buysNothing reports whether the bill only gives items up, or trades them for the very same.
func (b *bill) buysNothing() bool {
	return !slices.ContainsFunc(b.terms, func(t *term) bool {
		_, old := t.evenSwap()
		return old == nil && t.Quantity > 0 && !creditedBy(b.terms, t)
	})
}

// periodEnd is the first date after t that is a whole number of the price's intervals from the anchor.
func periodEnd(price string, anchor, t time.Time) time.Time {
	step := 1
	if isYearly(price) {
		step = 12
	}
	for months := step; ; months += step {
		end := anchor.AddDate(0, months, 0)
		if end.Day() != anchor.Day() { // The month is too short, so the period ends on its last day.
			end = end.AddDate(0, 0, -end.Day())
		}
		if end.After(t) {
			return end
		}
	}
}

func (h lineup) asked() []stripefake.Item {
	var asked []stripefake.Item
	for _, it := range h.items {
		asked = append(asked, it.Item)
	}
	return asked
}

// end is when the first of the items is next billed.
func (h lineup) end() time.Time {
	return slices.MinFunc(h.items, func(a, b heldItem) int { return a.until.Compare(b.until) }).until
}

// buy makes the term for the rest of the item's period.
func (it *heldItem) buy(from time.Time, credits *term) *term {
	it.billed = &term{Item: it.Item, slot: it.slot, from: from, until: it.until, credits: credits}
	return it.billed
}

func (b *book) newSlot() int {
	b.slots++
	return b.slots
}

func (b *book) addBill(invoice string, why purpose, now, start time.Time, terms []*term) *bill {
	made := &bill{invoice: invoice, purpose: why, date: now, start: start, terms: terms}
	for _, t := range terms {
		t.bill = made
	}
	b.bills = append(b.bills, made)
	return made
}

func (b *book) takeUnbilled() []*term {
	terms := b.unbilled
	b.unbilled = nil
	return terms
}

// open enters a new subscription.
func (b *book) open(invoice string, items []stripefake.Item, trialDays int, now time.Time) {
	b.anchor, b.present, b.everHeld = now.AddDate(0, 0, trialDays), now, slices.Clone(items)
	why := forOpening
	var terms []*term
	for _, asked := range items {
		it := heldItem{Item: asked, slot: b.newSlot(), until: periodEnd(asked.Price, now, now)}
		if trialDays > 0 {
			why, it.until = forTrial, b.anchor
		}
		terms = append(terms, it.buy(now, nil))
		b.items = append(b.items, it)
	}
	b.addBill(invoice, why, now, now, terms)
}

// renew enters the next period of each item that is due.
func (b *book) renew(invoice string, now time.Time) {
	start, terms := b.end(), b.takeUnbilled()
	for i := range b.items {
		if it := &b.items[i]; it.until.Equal(start) {
			it.until = periodEnd(it.Price, b.anchor, start)
			terms = append(terms, it.buy(start, nil))
		}
	}
	b.present, b.pendingBill = start, nil
	b.addBill(invoice, forRenewal, now, start, terms)
}

// change enters a change to the wanted items, which made that invoice or none.
func (b *book) change(invoice string, wanted []heldItem, c stripefake.Change, trial bool, now time.Time) {
	next := lineup{slices.Clone(wanted), b.anchor}
	restarts := !trial && (c.ResetAnchor || b.classic && isYearly(wanted[0].Price) != isYearly(b.items[0].Price))
	if restarts {
		next.anchor = now
	}
	prorates := c.Proration != stripefake.NoProration
	credit := func(it heldItem) *term {
		// Classic mode credits the price that is held, which an unprorated change may have parted from the one billed.
		if prorates && !trial && it.billed != nil && it.billed.until.After(now) && (!b.classic || slices.ContainsFunc(b.items, it.billed.hasPriceOf)) {
			return it.billed
		}
		return nil
	}
	var terms []*term
	for _, old := range b.items {
		if given := credit(old); given != nil && !slices.ContainsFunc(wanted, func(it heldItem) bool { return it.slot == old.slot }) {
			terms = append(terms, &term{slot: old.slot, from: now, until: given.until, credits: given})
		}
	}
	for i := range next.items {
		it := &next.items[i]
		same := slices.ContainsFunc(b.items, func(old heldItem) bool { return old.slot == it.slot && old.Item == it.Item })
		if it.until = periodEnd(it.Price, next.anchor, now); trial {
			it.until = b.anchor
		}
		if restarts || prorates && !same {
			terms = append(terms, it.buy(now, credit(*it)))
		}
	}

	b.pendingBill, b.changes = nil, append(b.changes, now)
	switch {
	case invoice == "" && trial:
	case invoice == "":
		b.unbilled = append(b.unbilled, terms...)
	case trial:
		b.addBill(invoice, forTrial, now, now, terms)
	case c.IfPaid && c.Payment != stripefake.Succeeds:
		b.pending, b.pendingBill = next, b.addBill(invoice, forChange, now, now, terms)
		b.pendingBill.unapplied = true
		return
	default:
		b.addBill(invoice, forChange, now, now, append(b.takeUnbilled(), terms...))
	}
	// A change that bills nothing and keeps the period does not put a refund or a dispute in the past.
	if invoice != "" || !next.end().Equal(b.end()) {
		b.present = now
	}
	b.lineup, b.everHeld = next, append(b.everHeld, next.asked()...)
}

// applyPending enters the change that has now been paid for.
func (b *book) applyPending() {
	b.lineup, b.present, b.everHeld = b.pending, b.pendingBill.start, append(b.everHeld, b.pending.asked()...)
	b.pendingBill.unapplied, b.pendingBill = false, nil
}

// resume enters the end of a pause, which made that invoice or none.
func (b *book) resume(invoice string, r stripefake.Resume, now time.Time) {
	if b.changes = append(b.changes, now); r.ResetAnchor {
		b.anchor = now
	}
	for i := range b.items {
		if it := &b.items[i]; r.ResetAnchor || !it.until.After(now) {
			it.until, it.billed, b.present = periodEnd(it.Price, b.anchor, now), nil, now
			if r.ResetAnchor || r.Proration != stripefake.NoProration {
				b.unbilled = append(b.unbilled, it.buy(now, nil))
			}
		}
	}
	if invoice != "" {
		b.addBill(invoice, forChange, now, now, b.takeUnbilled())
	}
}

// orderKind is how something was bought once.
type orderKind string

const (
	byCheckout orderKind = "a Checkout"
	byInvoice  orderKind = "a one-off invoice"
	byExtras   orderKind = "one-time lines of a subscription's invoice"
	byIntent   orderKind = "a bare PaymentIntent"
)

// order is the story's account of something bought once.
type order struct {
	kind     orderKind
	customer string
	// account and plan are what the merchant wrote on it, if anything.
	account, plan string
	sales         []sale
	// subscription is the one whose invoice it was on.
	subscription string
}

// sale is a quantity of a price or a product, with its service period if it has one.
type sale struct {
	stripefake.Item
	from, until time.Time
}

func (s sale) String() string {
	if s.until.IsZero() {
		return fmt.Sprint(s.Item)
	}
	return fmt.Sprint(s.Item, " from ", s.from.Format(time.DateOnly), " to ", s.until.Format(time.DateOnly))
}
