package entitlement

import (
	"cmp"
	"slices"
)

// standing is what has become of an invoice. Its lines share it.
type standing int

const (
	// paid and waived lines stand.
	paid standing = iota
	waived
	// onItsWay is a draft, an invoice not yet tried or not yet due, or a first debit.
	onItsWay
	failed
	// forgone was let go unpaid, under a policy that waives nothing.
	forgone
	// revoked was paid, and then taken back by a refund or a dispute.
	revoked
)

// billed is a line, with what has become of its invoice.
type billed struct {
	Line
	invoice  Invoice
	standing standing
	// revokedBy is the rule that revoked it.
	revokedBy Rule
	// fell is set if it was revoked with a line that it credits, though its own payment stands.
	fell bool
	// funded is set if money was paid for it, or for a line whose credit went towards it.
	funded bool
}

func (b billed) stands() bool { return b.standing == paid || b.standing == waived }

func (b billed) unsettled() bool { return !b.stands() && b.standing != revoked }

// books is a subscription's invoices, replayed under a policy.
type books struct {
	Subscription
	policy Policy
	// lines is those that nothing later has replaced or outlasted, oldest first.
	lines []billed
	// usage is the bills for usage alone since the last invoice that was paid. They have no Line.
	usage []billed
	// firstFailed is set if the first payment failed and none has been made since.
	firstFailed bool
}

func openBooks(s Subscription, policy Policy) books {
	b := books{Subscription: s, policy: policy}
	var (
		begun    Time   // the start of the latest time that was paid for or waived
		tradedIn []Line // the credits that stand
	)
	for i, invoice := range s.Invoices {
		if invoice.Unapplied {
			continue
		}
		entry := b.judge(i)
		sold, credits := invoice.net()
		// A scheduled end can be credited ahead of time, and ends access by itself.
		credits = slices.DeleteFunc(credits, func(c Line) bool { return s.CancelAt != 0 && c.From >= s.CancelAt })
		// A proration can wait for a later invoice than the one that credits it.
		sold = slices.DeleteFunc(sold, func(l Line) bool { return slices.ContainsFunc(tradedIn, l.cutShortBy) })
		if entry.stands() {
			tradedIn = append(tradedIn, credits...)
		}
		if entry.standing == paid {
			entry = b.fallWithCredited(entry, sold, credits)
			entry.funded = invoice.Amount > 0 || slices.ContainsFunc(b.where(is(paid)), func(old billed) bool {
				return old.funded && slices.ContainsFunc(credits, func(c Line) bool { return c.replaces(old.Line) })
			})
		}
		b.lines = slices.DeleteFunc(b.lines, func(l billed) bool {
			return l.givesWayTo(sold, credits) && (entry.stands() || entry.fell && l.standing == revoked)
		})
		switch {
		case invoice.State == Paid:
			b.usage, b.firstFailed = nil, false
		case invoice.Reason == FirstInvoice:
			b.firstFailed = entry.standing == failed
		case len(invoice.Lines) == 0:
			b.usage = append(b.usage, entry)
		}
		for _, entry.Line = range sold {
			if b.isTrial(entry) {
				// A change during a trial credits nothing, since nothing was paid.
				entry.Until = min(entry.Until, s.TrialEnd)
				b.lines = b.where(func(l billed) bool { return !b.isTrial(l) || b.stillHeld(l) || l.invoice.ID == invoice.ID })
			}
			if b.lines = append(b.lines, entry); !entry.unsettled() {
				begun = max(begun, entry.From)
			}
		}
	}
	// Time that ended before the latest began is past, unless its own renewal was owed by then.
	owed := b.where(func(l billed) bool { return l.unsettled() && l.From <= begun && begun < l.Until })
	b.lines = b.where(func(l billed) bool {
		return l.Until > begun || slices.ContainsFunc(owed, func(o billed) bool { return o.Price == l.Price && o.From == l.Until })
	})
	return b
}

// judge says what has become of the i-th invoice.
func (b books) judge(i int) billed {
	invoice := b.Invoices[i]
	entry := billed{invoice: invoice, standing: failed}
	switch rule, taken := invoice.revokedBy(b.policy); {
	case invoice.State == Paid && taken:
		entry.standing, entry.revokedBy = revoked, rule
	case invoice.State == Paid:
		entry.standing = paid
	case b.letGo(i) && b.policy.WaivedPeriod == Keep:
		entry.standing = waived
	case b.letGo(i):
		entry.standing = forgone
	case invoice.State == Draft, invoice.State == Open, invoice.State == Processing && invoice.Attempts <= 1:
		entry.standing = onItsWay
	case invoice.State == Processing && invoice.Reason == FirstInvoice:
		entry.standing = onItsWay // The attempts before were by card, since a failed debit voids a first invoice.
	case b.SendInvoice && invoice.Outstanding():
		entry.standing = onItsWay // Stripe says when it is overdue, by the subscription's status.
	}
	return entry
}

// letGo reports whether the merchant chose not to collect the i-th invoice.
func (b books) letGo(i int) bool {
	invoice := b.Invoices[i]
	withdrawn := invoice.State == Void || invoice.State == WrittenOff
	switch {
	case b.Status != Active && !slices.ContainsFunc(b.Invoices[i+1:], func(later Invoice) bool { return later.Opens() || b.inArrears() }):
		return false // When Stripe gives up on a customer it may write the last period off, which is no gift.
	case invoice.Reason == Renewal:
		return withdrawn || invoice.State == Draft && (invoice.Held || b.CollectionPaused)
	}
	return withdrawn && invoice.Reason == FirstInvoice && b.SendInvoice
}

// fallWithCredited revokes a change that was paid for with the credit for a
// revoked line, unless it buys time beyond that line's end.
func (b books) fallWithCredited(entry billed, sold, credits []Line) billed {
	for _, old := range b.where(is(revoked)) {
		credited := slices.ContainsFunc(credits, func(c Line) bool { return c.replaces(old.Line) && c.From < old.Until })
		if credited && !slices.ContainsFunc(sold, func(l Line) bool { return l.Until > old.Until }) {
			entry.standing, entry.revokedBy, entry.fell = revoked, old.revokedBy, true
		}
	}
	return entry
}

// isTrial reports whether the line is the free time of a trial.
func (b books) isTrial(l billed) bool { return l.Amount == 0 && l.From < b.TrialEnd }

func (b books) where(such func(billed) bool) []billed {
	return slices.DeleteFunc(slices.Clone(b.lines), func(l billed) bool { return !such(l) })
}

func is(standings ...standing) func(billed) bool {
	return func(l billed) bool { return slices.Contains(standings, l.standing) }
}

// present reports whether a line of one of those standings reaches into the current period.
func (b books) present(standings ...standing) bool {
	return slices.ContainsFunc(b.where(is(standings...)), func(l billed) bool { return l.Until > b.PeriodStart })
}

// unsettledSince is the start of the span that the oldest unsettled invoice bills, or zero.
// Prorations for earlier changes may ride on it, so that is the start of its last line.
func (b books) unsettledSince() Time {
	return earliest(b.where(billed.unsettled), func(l billed) Time {
		return slices.MaxFunc(l.invoice.Lines, func(a, b Line) int { return cmp.Compare(a.From, b.From) }).From
	})
}

// revokedBy names the rule that revoked the present period, or the one before
// those that are unsettled. It is empty if neither was.
func (b books) revokedBy() Rule {
	since := b.unsettledSince()
	for _, l := range slices.Backward(b.where(is(revoked))) {
		if l.Until > b.PeriodStart || since != 0 && l.Until >= since {
			return l.revokedBy
		}
	}
	return ""
}

// paidSinceRevoked reports whether an item's own line stands, and no later one was revoked.
func (b books) paidSinceRevoked(item Item) bool {
	own := slices.IndexFunc(b.lines, func(l billed) bool { return l.stands() && l.Price == item.Price })
	return own >= 0 && !slices.ContainsFunc(b.lines[own:], is(revoked))
}

// firstDue is the due date of an emailed subscription's oldest open invoice, or zero.
func (b books) firstDue() Time {
	return earliest(slices.Concat(b.lines, b.usage), func(l billed) Time {
		if b.SendInvoice && l.invoice.Outstanding() {
			return l.invoice.Due
		}
		return 0
	})
}

// paidTime is how far an item is paid for. One with no standing line of its own goes
// with the first to end of those that it may have replaced. Usage is paid for up to its oldest unpaid bill.
func (b books) paidTime(item Item) Time {
	owed := earliest(b.usage, func(u billed) Time {
		// A bill for one-time things is no bill for usage, and dates it only if nothing else can.
		extras := u.invoice.OneTime && u.invoice.Reason != Renewal && !b.inArrears()
		if item.Metered && !extras && (u.invoice.Outstanding() || u.standing == forgone) {
			return u.invoice.Created
		}
		return 0
	})
	standing := b.where(billed.stands)
	switch own := slices.IndexFunc(standing, func(l billed) bool { return l.Price == item.Price }); {
	case owed != 0 && (len(standing) > 0 || b.inArrears()):
		return owed
	case own >= 0:
		return standing[own].Until
	case b.inArrears():
		return b.PeriodStart
	}
	if item.Price != "" && !item.Metered {
		standing = slices.DeleteFunc(sinceReopened(standing), b.stillHeld)
	}
	return earliest(standing, func(l billed) Time { return l.Until })
}

// sinceReopened leaves out the lines from before the last change that opened a period: that change replaced them.
func sinceReopened(lines []billed) []billed {
	for _, last := range slices.Backward(lines) {
		if last.invoice.Reason == PlanChange && last.invoice.Opens() {
			return lines[slices.IndexFunc(lines, func(l billed) bool { return l.invoice.ID == last.invoice.ID }):]
		}
	}
	return lines
}

// stillHeld reports whether the subscription has the line's price now.
func (b books) stillHeld(l billed) bool { return b.holds(l.Price) }

// earliest is the least of the lines' times that is set, or zero.
func earliest(lines []billed, timeOf func(billed) Time) (first Time) {
	for _, l := range lines {
		if t := timeOf(l); t != 0 && (first == 0 || t < first) {
			first = t
		}
	}
	return first
}
