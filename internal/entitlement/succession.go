package entitlement

import (
	"cmp"
	"slices"
	"time"
)

// slowestRead is how long after Stripe answered a reading can be dated: a function's longest run.
const slowestRead = 15 * time.Minute

// Reading is what a new decision on a source was made from.
type Reading struct {
	Catalog Catalog
	// Version is the catalogue's, or zero if only the catalogue has changed.
	Version int64
	// Facts are a purchase's, as Stripe showed them At a time. Older lists the invoices that were read with them, and are too old to be among them.
	Facts Facts
	At    Time
	Older []Invoice
}

// Succeeding returns s, a new decision on a purchase or a grant, with the ledger that it had before brought up to date.
func (s Source) Succeeding(before Ledger, r Reading) Source {
	l := r.ledger(s, before)
	switch {
	case len(before.Parts) > 0:
		l.Seen = before.Seen
	// A subscription keeps its parts even if they give nothing, since its facts could not bring them back for a rollback.
	case len(before.Tallies) == 0 && (len(l.Parts) == 0 || s.Kind != KindSubscription && !r.Catalog.anyCredits(l.Parts)):
		return s
	default:
		l.Seen = r.Version
	}
	l.Through, l.Tallies = before.Through, before.Tallies
	if s.Ledger = l; s.Kind == KindSubscription {
		s.Ledger.Parts = succeed(before.Parts, l.Parts, r.At)
		s.Ledger.Tallies = s.withDebts(before.Parts, r)
	}
	return s
}

// ledger is what the reading alone says of a source, whether or not that gives credits.
func (r Reading) ledger(s Source, before Ledger) Ledger {
	switch {
	case s.IsGrant() && len(before.Parts) > 0:
		return before
	case s.IsGrant():
		return Ledger{Began: s.Start, Parts: partsOf(s.Holdings, r.Catalog.FeatureNames)}
	case len(before.Parts) == 0 && !r.Catalog.hasCredits():
		return Ledger{}
	case s.Kind == KindOrder:
		return r.Facts.Order.ledger(r.Catalog)
	}
	l := FoldOf(r.Facts, r.Catalog.Policy).ledger(r.Facts)
	if len(r.Older) > 0 {
		all, facts := *r.Facts.Subscription, r.Facts
		all.Invoices = slices.SortedStableFunc(slices.Values(slices.Concat(r.Older, all.Invoices)), func(a, b Invoice) int { return cmp.Compare(a.Created, b.Created) })
		facts.Subscription = &all
		older := slices.DeleteFunc(FoldOf(facts, r.Catalog.Policy).ledger(facts).Parts, func(p Part) bool {
			return !slices.ContainsFunc(r.Older, func(i Invoice) bool { return i.ID == p.Invoice })
		})
		for i, p := range older {
			older[i] = p.stillBehind(slices.Concat(older, before.Parts))
		}
		l.Parts = append(older, l.Parts...)
	}
	return l
}

// stillBehind gives a line that was read without the invoice whose credit paid for it the state that the known parts have for that invoice.
func (p Part) stillBehind(known []Part) Part {
	was := slices.IndexFunc(known, func(k Part) bool {
		return k.Invoice == p.Invoice && k.Kind == p.Kind && cmp.Or(k.Waits, k.Behind) != ""
	})
	if was < 0 || cmp.Or(p.Waits, p.Behind) != "" {
		return p
	}
	cause := cmp.Or(known[was].Waits, known[was].Behind)
	switch i := slices.IndexFunc(known, func(k Part) bool { return k.Invoice == cause }); {
	case i < 0 || known[i].State == "":
	case p.State == "":
		p.State, p.Waits = known[i].State, cause
	default:
		p.Behind = cause
	}
	return p
}

// succeed joins a subscription's parts as they were read at a time to those known before.
// An invoice that was read replaces its earlier self, and an item that is no longer held ends then.
func succeed(before, read []Part, now Time) (parts []Part) {
	before, read = slices.Clone(before), slices.Clone(read)
	for i, p := range read {
		read[i].Anchor = cmp.Or(anchorAmong(before, p), p.Anchor)
	}
	for _, p := range before {
		if p.Invoice != "" && !slices.ContainsFunc(read, func(r Part) bool { return r.Invoice == p.Invoice }) {
			parts = append(parts, p)
		}
	}
	recoverWith(read, parts)
	held := slices.DeleteFunc(slices.Clone(read), func(p Part) bool { return p.Invoice != "" })
	parts = append(parts, slices.DeleteFunc(read, func(p Part) bool { return p.Invoice == "" })...)
	lines, first := len(parts), len(before) == 0
	unseen := slices.DeleteFunc(slices.Clone(parts), func(p Part) bool {
		return slices.ContainsFunc(before, func(b Part) bool { return b.Invoice == p.Invoice })
	})
	before = slices.DeleteFunc(before, func(p Part) bool { return p.Invoice != "" })
	trialing := slices.ContainsFunc(held, func(p Part) bool { return p.Kind == PartTrial })

	var continued []int
	for _, p := range held {
		if p.Kind == PartTrial {
			var goesOn bool
			if p, goesOn = trialAfter(p, before, parts[:lines]); !goesOn {
				continue
			}
		}
		same := slices.IndexFunc(before, func(b Part) bool {
			return b.is(PartHeld, PartGift) && b.sameAs(p.Item) && b.turnsAt(b.Anchor, p.Anchor) && (b.Until > max(now, p.From) || b.Until == p.Until)
		})
		switch {
		case p.Kind == PartTrial:
		case same >= 0 && trialing && before[same].From > now:
			// Free time that has not begun follows the end of paid time, which a late payment can move.
			p.Kind, p.From, continued = before[same].Kind, max(p.From, now), append(continued, same)
		case same >= 0:
			p.Kind, p.From, continued = before[same].Kind, before[same].From, append(continued, same)
		case p.Kind == PartGift && slices.ContainsFunc(before, func(b Part) bool { return b.is(PartHeld, PartGift) && b.Until == p.Until }):
			p.Kind, p.From = PartHeld, max(p.From, now)
		case p.Kind == PartHeld, !first && !slices.ContainsFunc(before, func(b Part) bool { return b.Until >= p.From }):
			p.From = max(p.From, now)
		}
		parts = append(parts, p)
	}
	for i, p := range before {
		switch {
		case slices.Contains(continued, i), p.Kind == PartTrial && trialing:
			continue
		case p.Kind == PartKept && p.Gratis && trialing:
		case p.Kind == PartKept:
			p.Until, p.Renews = min(p.Until, now+1), false
		case p.Kind == PartHeld:
			// A slow reading can date an item after the credit that ended it.
			early := p
			early.From = p.From.Add(-slowestRead)
			p.Until, p.Renews = min(p.Until, now, creditedAt(p, parts[:lines]), creditedAt(early, unseen)), false
		default:
			p.Until, p.Renews = min(p.Until, now), false
		}
		parts = append(parts, p)
	}
	return slices.DeleteFunc(parts, func(p Part) bool { return p.Until <= p.From })
}

// recoverWith lets each of the unread lines count again if the invoice that it waits for does, and then those that wait for it in turn.
func recoverWith(read, unread []Part) {
	for i, p := range unread {
		if p.Waits != "" && slices.ContainsFunc(read, func(r Part) bool { return r.Invoice == p.Waits && r.gives() }) {
			unread[i].State, unread[i].Waits = "", ""
			recoverWith(unread[i:i+1], unread)
		}
	}
}

// trialAfter makes a trial that follows a payment into free time, from where paid time ends. Any other keeps the start
// that it was first seen with. It reports false if the trial's lots are kept ones.
func trialAfter(p Part, before, lines []Part) (Part, bool) {
	for _, b := range before {
		switch {
		case b.Kind == PartKept && b.Gratis && b.Until > p.From:
			return p, false
		case b.Kind == PartTrial && b.Until >= p.From:
			p.From = min(p.From, b.From)
		case b.Kind == PartGift && b.Until == p.Until:
			p.Kind = PartGift
		}
	}
	began := p.From
	for _, line := range lines {
		if line.Kind == PartDebit && line.wasPaid() && !line.Gratis && line.From <= began {
			p.Kind, p.From = PartGift, max(p.From, min(line.Until, creditedAt(line, lines), periodCreditedAt(line, lines)))
		}
	}
	return p, true
}

// creditedAt is when the first credit whose own invoice was paid takes back a part's item, or Forever.
// An invoice that moves the anchor credits the item as it bills it again, and that credit is for the line before.
func creditedAt(p Part, lines []Part) Time {
	at := Forever
	for _, c := range lines {
		later := p.From < c.From || p.From == c.From && p.Invoice != c.Invoice
		if c.Kind == PartCredit && (c.wasPaid() || c.Waits != "") && c.sameAs(p.Item) && later && c.From < p.Until {
			at = min(at, c.From)
		}
	}
	return at
}

// periodCreditedAt is when a line's period has had a credit for each of its paid lines, or Forever.
// A credit can name a price or a quantity that no line has, if the item was changed with no proration.
func periodCreditedAt(line Part, lines []Part) Time {
	at, uncredited := line.From, 0
	for _, p := range lines {
		switch {
		case p.Until != line.Until || p.Interval != line.Interval:
		case !p.wasPaid() && !slices.ContainsFunc(lines, func(cut Part) bool { return p.wasCredited() && cut.Invoice == p.Waits && cut.wasPaid() }):
		case p.Kind == PartCredit:
			at, uncredited = max(at, p.From), uncredited-1
		default:
			uncredited++
		}
	}
	if uncredited > 0 {
		return Forever
	}
	return at
}

// withDebts returns the source's tallies, in which whatever this reading's new credits and undone increases have left overspent is owed.
// It compares the lots with and without those two, under one catalogue and as if no payment had been taken back and all credited time had been paid for, so that nothing else makes a debt.
func (s Source) withDebts(before []Part, r Reading) []Tally {
	if len(s.Ledger.Tallies) == 0 || !slices.ContainsFunc(before, func(p Part) bool { return p.Kind != PartKept }) {
		return s.Ledger.Tallies
	}
	unshrunk := s
	unshrunk.Ledger.Parts = slices.DeleteFunc(slices.Clone(s.Ledger.Parts), func(p Part) bool {
		return p.Kind == PartHeld || p.wasCredited() && !slices.ContainsFunc(before, func(b Part) bool { return b.Invoice == p.Invoice && b.wasCredited() })
	})
	for _, p := range before {
		if p.Kind == PartHeld {
			unshrunk.Ledger.Parts = append(unshrunk.Ledger.Parts, p)
		}
	}
	since := Ledger{Parts: before}.awaitsCredit()
	counts := func(p Part) bool {
		credits := func(c Part) bool {
			return c.wasCredited() && c.Waits != "" && (c.Waits == p.Invoice || c.Waits == p.Waits)
		}
		return p.wasPaid() || p.wasCredited() || slices.ContainsFunc(s.Ledger.Parts, credits)
	}
	lotsOf := func(s Source) *supply {
		s.Ledger.Parts = slices.Clone(s.Ledger.Parts)
		for i, p := range s.Ledger.Parts {
			if counts(p) {
				s.Ledger.Parts[i].State = ""
			}
		}
		return Combine([]Source{s}, r.Catalog).supplies(nil, r.At)[0].reckon(r.At, since)
	}
	now := lotsOf(s)
	for _, was := range lotsOf(unshrunk).lots {
		is := cmp.Or(now.lot(was.key), &lot{key: was.key, arrived: was.arrived})
		// What a credited line had repaid is owed again, and does not fall on the share that new money paid for.
		overspent, unrepaid := min(was.spent, was.credits)-is.credits, max(min(was.repaid, was.recycled)-is.recycled, 0)
		if debt := max(overspent, min(unrepaid, was.spent)); debt > 0 && !was.key.Trial {
			y := now.tally(is)
			y.Spent, y.Repaid, y.Owed, y.Since = y.Spent-debt, max(y.Repaid-unrepaid, 0), y.Owed+debt, r.At
			if overspent > 0 {
				y.Spared = max(is.recycled-y.Repaid, 0)
			}
		}
	}
	return now.Ledger.Tallies
}

// PaymentsOf lists the invoices' payments.
func PaymentsOf(invoices []Invoice) (payments []Payment) {
	for _, invoice := range invoices {
		payments = append(payments, invoice.Itemized())
	}
	return payments
}
