package entitlement

import (
	"cmp"
	"slices"
)

// Ledger is all that a source's lots are worked out from, with the catalogue: what was billed or held, and what was spent.
// It moves and is archived with its source. It is empty unless the catalogue, or the grant, has had credits.
type Ledger struct {
	// Began is when the source did, and Seen is the catalogue's version when it first had parts.
	Began Time  `json:"began,omitempty"`
	Seen  int64 `json:"seen,omitempty"`
	// Parts outlast a subscription's facts, which reach back only to its last paid renewal. Those that ended by Through have been let go.
	Parts   []Part `json:"parts,omitempty"`
	Through Time   `json:"through,omitempty"`
	// Paid and Refunded are set for an order of which some has gone back.
	Paid     int64 `json:"paid,omitempty"`
	Refunded int64 `json:"refunded,omitempty"`
	// Prior is set for an order paid before the catalogue's CreditsFrom.
	Prior   bool    `json:"prior,omitempty"`
	Tallies []Tally `json:"tallies,omitempty"`
}

// PartKind says why a part gives credits, and so how many.
type PartKind string

// The kinds of part.
const (
	// PartDebit is an invoice's line, and gives its share of each window. PartCredit takes the same share back.
	PartDebit  PartKind = "debit"
	PartCredit PartKind = "credit"
	// PartHeld is an item for the time that it was seen to be held. It gives whatever its share is above the lines'.
	PartHeld PartKind = "held"
	// PartGift is PartHeld for time that nothing bills in advance: usage, a migrated period, or free time after a payment. It makes no debt.
	PartGift PartKind = "gift"
	// PartTrial is a trial before any payment, and PartWhole an order, a grant or the free allowance. They give whole lots.
	PartTrial PartKind = "trial"
	PartWhole PartKind = "whole"
	// PartKept gives the least that a lot holds. Only a migration makes one.
	PartKept PartKind = "kept"
)

// PartState says why an invoice's line gives nothing. It is empty if the line counts.
type PartState string

// The states of a line that does not count.
const (
	// PartAwaited has not been tried yet, and is as good as not billed.
	PartAwaited  PartState = "awaited"
	PartFailed   PartState = "failed"
	PartDisputed PartState = "disputed"
	PartRefunded PartState = "refunded"
)

// Part is a quantity of something over a span of time. That is the item's price, unless it names a plan or has features of its own.
type Part struct {
	Kind PartKind `json:"kind"`
	Item
	Plan string `json:"plan,omitempty"`
	// Own is by origin.
	Own   Features `json:"own,omitempty"`
	From  Time     `json:"from,omitempty"`
	Until Time     `json:"until,omitempty"`
	// Anchor is where a subscription's windows counted from at the time.
	Anchor  Time      `json:"anchor,omitempty"`
	Invoice string    `json:"invoice,omitempty"`
	State   PartState `json:"state,omitempty"`
	// Waits is set if the state comes from another invoice, whose line this one credits or was paid for with.
	// Behind is set in its place if this line's own payment does not stand either.
	Waits  string `json:"waits,omitempty"`
	Behind string `json:"behind,omitempty"`
	// Recycled is the share of a debit that was paid by credit lines or the customer's balance, from 0 to 1. A credit has that of the line that it cuts.
	Recycled float64 `json:"recycled,omitempty"`
	// Gratis is set for time whose price is nothing, and Renews for an item that is due to be billed again at Until.
	Gratis bool `json:"gratis,omitempty"`
	Renews bool `json:"renews,omitempty"`
}

func (p Part) is(kinds ...PartKind) bool { return slices.Contains(kinds, p.Kind) }

// gives reports whether the part adds to lots.
func (p Part) gives() bool { return p.Kind != PartCredit && p.State == "" }

// wasPaid reports whether a line counts, or did until its payment was taken back.
func (p Part) wasPaid() bool { return p.State != PartAwaited && p.State != PartFailed }

// wasCredited reports whether a credit line's own invoice was paid, even if the line that it takes back was not.
func (p Part) wasCredited() bool {
	return p.Kind == PartCredit && (p.wasPaid() || p.State == PartAwaited && p.Waits != "")
}

// lapsedAfter reports whether a line that failed or was taken back bills any time after t. Credit for that time can keep a later invoice from standing.
func (l Ledger) lapsedAfter(t Time) bool {
	return slices.ContainsFunc(l.Parts, func(p Part) bool { return p.Until > t && p.State != "" && p.State != PartAwaited })
}

// mayCreditLapsed is lapsedAfter, counting also the time before t that an invoice may still credit.
func (l Ledger) mayCreditLapsed(t Time) bool {
	return l.lapsedAfter(0) && l.lapsedAfter(min(t, l.awaitsCredit()))
}

// tariff names the terms that a part's price or plan has had.
func (p Part) tariff() string {
	if p.Plan != "" {
		return "plan " + p.Plan
	}
	if p.Named != "" {
		return p.Price + " " + p.LookupKey + " " + p.Product + " " + p.Named
	}
	return p.Price + " " + p.LookupKey + " " + p.Product
}

// ledger is an order's, as the catalogue maps it: by its items, or by the plan that it names.
func (o Order) ledger(c Catalog) Ledger {
	l := Ledger{Began: o.Payment.PaidAt(), Prior: o.Payment.PaidAt() < c.CreditsFrom}
	if p := o.Payment; p.Amount > 0 && p.Refunded() > 0 {
		l.Paid, l.Refunded = p.Amount, min(p.Refunded(), p.Amount)
	}
	matched, _ := c.sort(o.Items)
	if applies := o.Origin == FromCheckout || c.Policy.OtherPayments == Apply; o.Plan != "" && (len(matched) == 0 || !applies) {
		l.Parts = partsOf([]Holding{o.namedHolding()}, c.FeatureNames)
		return l
	}
	for _, line := range o.Items {
		l.Parts = append(l.Parts, Part{Kind: PartWhole, Item: line.Item, From: line.From, Until: line.Until})
	}
	return l
}

func partsOf(holdings []Holding, n FeatureNames) (parts []Part) {
	for _, h := range holdings {
		parts = append(parts, Part{Kind: PartWhole, Item: Item{Quantity: h.Quantity}, Plan: h.Plan, Own: n.byOrigin(h.Features), From: h.From, Until: h.Until})
	}
	return parts
}

// ledger is a subscription's, as far as its facts go: its invoices' lines, and the items that it holds now.
func (f Fold) ledger(facts Facts) Ledger {
	// What is held, and whether a line was ever paid, must not depend on a refund or a dispute, which can be undone.
	unreversed, lines := f, f.lines()
	if slices.ContainsFunc(f.Bills, func(b *Bill) bool { return b.Standing == Revoked }) {
		lenient := f.policy
		lenient.OpenDispute, lenient.LostDispute = Keep, Keep
		// A line that is behind both a dispute and a refund waits for the refund, so that winning the dispute does not bring it back.
		for i, p := range FoldOf(facts, lenient).lines() {
			if p.State != "" && p.Waits != "" && lines[i].Waits != "" {
				lines[i].State, lines[i].Waits = p.State, p.Waits
			}
		}
		lenient.FullRefund, lenient.PartialRefund = Keep, Keep
		unreversed = FoldOf(facts, lenient)
	}
	paid, given := unreversed.lines(), unreversed.decide().items
	for i, p := range paid {
		if !p.wasPaid() {
			lines[i].State, lines[i].Waits = p.State, p.Waits
		}
	}
	l := Ledger{Began: min(facts.Created, f.PeriodStart), Parts: lines}
	renews := !f.Status.stopped() && (!f.CollectionPaused || f.policy.WaivedPeriod == Keep) && !l.lapsedAfter(f.PeriodStart)
	for _, item := range f.Items {
		p := Part{Kind: PartGift, Item: item.Item, From: f.PeriodStart, Anchor: cmp.Or(f.Anchor, f.PeriodStart)}
		p.Interval = cmp.Or(p.Interval, Interval{Unit: Monthly})
		// Access can run on to an earlier invoice's due date, but a period that is being billed is no gift.
		renewing := slices.ContainsFunc(unreversed.waiting, func(e *Entry) bool {
			return e.renews() && !e.Metered && e.From == f.PeriodStart && e.Price == item.Price
		})
		if i := slices.IndexFunc(given, func(g Given) bool { return g.sameAs(item.Item) }); i >= 0 && !renewing {
			p.Until = min(given[i].PaidUntil, f.PeriodEnd)
		}
		switch line, billed := f.presentLine(paid, p.Interval); {
		case f.Status == Trialing, f.Status == Canceled && f.TrialEnd > f.PeriodStart:
			p.Kind = PartTrial
		case f.Status != Active && f.Status != PastDue && (billed || p.Metered):
			continue
		case billed && !p.Metered:
			p.Kind, p.From, p.Until, p.Anchor = PartHeld, line.From, min(line.Until, cmp.Or(f.CancelAt, Forever)), line.Anchor
		}
		due := p.Until == f.PeriodEnd || p.Until > f.PeriodEnd && Interval{Unit: Monthly}.turnsAt(f.Anchor, p.Until)
		if p.Renews = renews && due && (f.CancelAt == 0 || f.CancelAt > p.Until); p.From < p.Until {
			l.Parts = append(l.Parts, p)
		}
	}
	return l
}

// presentLine finds a line that was paid for the present period of the items with an interval. One that was credited under an earlier anchor is not.
func (f Fold) presentLine(lines []Part, interval Interval) (Part, bool) {
	var end Time
	for _, line := range slices.Backward(lines) {
		if line.Kind != PartDebit || line.Interval != interval || line.Until <= f.PeriodStart {
			continue
		}
		if end = cmp.Or(end, line.Until); line.Until == end && line.gives() {
			return line, line.Anchor == f.Anchor || creditedAt(line, lines) == Forever
		}
	}
	return Part{}, false
}

// lines gives a part to each debit and credit for time, but for a trial's, in order.
func (f Fold) lines() (parts []Part) {
	var entries []*Entry
	for _, t := range f.Timelines {
		if f.beginsWithUnbilledCredit(t) {
			entries = append(entries, t.Entries[1:]...)
		} else {
			entries = append(entries, t.Entries...)
		}
	}
	slices.SortStableFunc(entries, compareEntries)
	for _, e := range entries {
		if e.Metered || e.Trial || e.order < 0 || e.Until <= e.From || e.saysNothing() {
			continue
		}
		p := Part{Kind: PartDebit, Item: e.Item, From: e.From, Until: e.Until, Invoice: e.Bill.ID, State: f.stateOf(e.Bill), Gratis: e.Amount == 0}
		p.Interval = cmp.Or(p.Interval, Interval{Unit: Monthly})
		p.Anchor = cmp.Or(anchorAmong(parts, p), f.anchorOf(p))
		itself := Bill{Invoice: e.Bill.Invoice}
		f.judge(&itself)
		if _, worst, hollow := e.Bill.unpaidCredit(); hollow && itself.Standing == Stands {
			p.Waits = e.Bill.Cause.ID
		} else if hollow {
			p.Behind = worst.Cause.ID
		}
		if !e.Credit {
			p.Recycled = e.recycled()
		} else if p.Kind = PartCredit; p.State == "" && f.creditsNothing(e) {
			p.State, p.Waits = PartAwaited, e.Cut.Bill.Cause.ID
		} else if e.Cut != nil {
			p.Recycled = e.Cut.recycled()
		}
		parts = append(parts, p)
	}
	return parts
}

// beginsWithUnbilledCredit reports whether a timeline begins with a credit for an item that was added within a period and never billed,
// as Stripe makes in classic billing mode. That takes nothing from what was paid for the other items.
func (f Fold) beginsWithUnbilledCredit(t *Timeline) bool {
	if len(t.Entries) == 0 || !t.Entries[0].Credit || t.Entries[0].Cut != nil {
		return false
	}
	c := t.Entries[0]
	samePeriod := func(l Line) bool { return l.Interval == c.Interval && l.Until == c.Until && l.From < c.From }
	return slices.ContainsFunc(f.Bills, func(b *Bill) bool {
		return b.Opens() && b.PeriodStart < c.From && slices.ContainsFunc(b.Lines, samePeriod)
	})
}

// saysNothing reports whether an entry is a proration for $0, or credits one. Under a full coupon Stripe
// may write a credit just as it writes a debit, so such a change counts as not billed, and what is held gives its credits.
func (e *Entry) saysNothing() bool {
	if e.Credit {
		return e.Amount == 0 && (e.Cut == nil || e.Cut.saysNothing())
	}
	every := cmp.Or(e.Interval, Interval{Unit: Monthly})
	prorated := !e.Bill.Opens() || e.From < e.Bill.PeriodStart
	return e.Amount == 0 && e.Bill.Reason != FirstInvoice && (prorated || !every.turnsAt(e.From, e.Until) && !every.turnsAt(e.Until, e.From))
}

func (f Fold) stateOf(b *Bill) PartState {
	switch cause := b.Cause; {
	case b.Standing == Stands:
		return ""
	case b.Standing == Revoked && (cause.RevokedBy == RuleDisputeLost || cause.RevokedBy == RuleDisputeOpen):
		return PartDisputed
	case b.Standing == Revoked:
		return PartRefunded
	case b.Standing >= Declined, f.Status.stopped():
		return PartFailed
	case b.Standing == Untried:
		return PartAwaited
	}
	return ""
}

// creditsNothing reports whether a credit is for a line that gave no credits, and paid for no line that takes the whole of its time.
func (f Fold) creditsNothing(credit *Entry) bool {
	if credit.Cut == nil || f.stateOf(credit.Cut.Bill) == "" {
		return false
	}
	b := credit.Bill
	unpaid, _, _ := b.unpaidCredit()
	return b.debits <= b.met-unpaid || !slices.ContainsFunc(b.Lines, func(l Line) bool { return l.From == credit.From && l.Until >= credit.Until })
}

// recycled is the share of a debit that its invoice's credits and the customer's balance met, tax aside.
// They meet the prorations that ride on a renewal first, so a renewal after an upgrade is paid with new money.
func (e *Entry) recycled() float64 {
	b := e.Bill
	debits, met := b.debits, b.met
	// A sum too small to charge goes onto the balance, where a later credit can meet it.
	fromBalance := float64(max(b.FromBalance, b.Total-b.Amount, 0))
	if b.Total > 0 {
		fromBalance = min(fromBalance, fromBalance/float64(b.Total)*float64(max(debits-met, 0)))
	}
	var renewal int64
	for _, l := range b.Lines {
		if b.renews(l) {
			renewal += l.Amount
		}
	}
	paid, asked := float64(met)+fromBalance, float64(max(debits-renewal, 0))
	if e.renews() {
		paid, asked = paid-asked, float64(renewal)
	}
	if asked <= 0 {
		return 0
	}
	return max(min(paid/asked, 1), 0)
}

// anchorOf is the subscription's anchor if a line ends on its schedule. Otherwise the anchor has moved since, and the line's own span shows where it was.
func (f Fold) anchorOf(p Part) Time {
	switch anchor := cmp.Or(f.Anchor, f.PeriodStart); {
	case p.turnsAt(anchor, p.Until), p.Until == f.CancelAt:
		return anchor
	case p.turnsAt(p.From, p.Until):
		return p.From
	}
	return p.Until
}

// anchorAmong is the anchor of a line for the same billing period as p, or zero. Time that no line bills also keeps the anchor that it was held under.
func anchorAmong(parts []Part, p Part) Time {
	for _, line := range parts {
		if (line.Kind == PartDebit || p.Kind == PartGift && line.is(PartHeld, PartGift)) && line.Until == p.Until && line.Interval == p.Interval {
			return line.Anchor
		}
	}
	return 0
}

// awaitsCredit is the start of the oldest line whose item was changed and not credited, or Forever.
// Until a later period is paid, an invoice may still credit the rest of that line, however many windows have passed.
func (l Ledger) awaitsCredit() Time {
	since := Forever
	for _, p := range l.Parts {
		settled := func(o Part) bool {
			return o.Kind == PartHeld && o.sameAs(p.Item) && o.Until >= p.Until || o.Kind == PartDebit && o.wasPaid() && o.From >= p.Until
		}
		if p.Kind == PartDebit && p.wasPaid() && p.From < since && creditedAt(p, l.Parts) == Forever && !slices.ContainsFunc(l.Parts, settled) {
			since = p.From
		}
	}
	return since
}

// anyCredits reports whether any of the parts gives credits under the catalogue, or did under one before it.
func (c Catalog) anyCredits(parts []Part) bool {
	return slices.ContainsFunc(parts, func(p Part) bool { return p.Own != nil || c.hasCredits() && c.termsOf(p) != nil })
}
