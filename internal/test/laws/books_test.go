package laws

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// subscription is what the customer did with one subscription, what they were billed, and what they paid.
type subscription struct {
	stripefake.SubscriptionState
	classic bool
	// migrated holds the time that it began with, if no invoice bills that.
	migrated []span
	// held has no quantity in an empty slot.
	held lineup
	// touched is when each item was last changed, paused or canceled by the merchant or the customer.
	touched [slots]time.Time
	// added lists when each slot was filled after it had been empty. Lines on either side of such a moment are for different items.
	added [slots][]time.Time
	// pending takes note of a pending update, once pendingInvoice is paid.
	pending        func()
	pendingInvoice string
	// lines is in order of their starts, credits first. It has those that wait for an invoice, and none of an update that is not applied.
	lines []*line
	// unbilled holds each stretch in which an item was on trial, or in good standing with no invoice for it.
	unbilled []span
}

type lineup [slots]stripefake.Item

func (l lineup) items() []stripefake.Item {
	return slices.DeleteFunc(l[:], func(it stripefake.Item) bool { return it.Quantity == 0 })
}

// span is a quantity of a price for a stretch of time.
type span struct {
	price
	quantity    int64
	from, until time.Time
}

func (s span) covers(t time.Time) bool { return !t.Before(s.from) && t.Before(s.until) }

type line struct {
	span
	credit bool
	item   string
	// amount is in cents, and is not negative.
	amount int64
	// invoice is nil while the line waits for one.
	invoice *invoice
	// credited is the debit whose unused time a credit gives back, if there was one.
	credited *line
}

type invoice struct {
	stripefake.InvoiceState
	lines    []*line
	standing standing
}

// standing is what has become of a line's payment.
type standing string

const (
	stands   standing = "stands"
	onItsWay standing = "is on its way"
	failed   standing = "has failed"
	revoked  standing = "is revoked"
	waiting  standing = "is not invoiced"
)

func (l *line) standing() standing {
	if l.invoice == nil {
		return waiting
	}
	return l.invoice.standing
}

func (s *subscription) ended() bool { return !s.EndedAt.IsZero() }

// live gives the subscription that has not ended, or nil.
func (w *world) live() *subscription {
	if n := len(w.subscriptions); n > 0 && !w.subscriptions[n-1].ended() {
		return w.subscriptions[n-1]
	}
	return nil
}

func (s *subscription) touchAll(t time.Time) { s.touched = [slots]time.Time{t, t} }

// update takes in what Stripe has billed and collected.
func (s *subscription) update(state stripefake.SubscriptionState, now time.Time) {
	s.SubscriptionState, s.lines = state, linesOf(state.Unbilled, nil)
	var invoices []*invoice
	for _, billed := range state.Invoices {
		if billed.PendingUpdate && billed.Status != "paid" {
			continue
		}
		if billed.ID == s.pendingInvoice {
			s.pending()
			s.pendingInvoice = ""
		}
		in := &invoice{InvoiceState: billed, standing: s.ownStanding(billed)}
		in.lines = linesOf(billed.Lines, in)
		invoices, s.lines = append(invoices, in), append(s.lines, in.lines...)
	}
	slices.SortStableFunc(s.lines, func(a, b *line) int { return a.from.Compare(b.from) })
	var last [slots]*line
	for _, l := range s.lines {
		// A credit whose debit is not yet invoiced cuts the item's latest that is.
		if debit := last[l.slot]; !l.credit && l.invoice != nil {
			last[l.slot] = l
		} else if l.credit && debit != nil && debit.covers(l.from) && s.sameItem(debit, l.from) {
			l.credited = debit
		}
	}
	// A debit can be invoiced after its credit, so one pass may not be enough.
	for slices.ContainsFunc(invoices, (*invoice).takeStandingOfCredits) {
		continue
	}
	s.noteUnbilled(now)
}

// sameItem reports whether the item that a line is for has not been followed by a separate one at t.
func (s *subscription) sameItem(l *line, t time.Time) bool {
	return !slices.ContainsFunc(s.added[l.slot], func(added time.Time) bool { return added.After(l.from) && !added.After(t) })
}

// linesOf joins the lines that tiers make for one item, and leaves out a debit and a credit for one item that only cancel each other.
func linesOf(billed []stripefake.LineState, in *invoice) (lines []*line) {
	for _, b := range billed {
		l := &line{span: span{priceOf(b.Price), b.Quantity, b.PeriodStart, b.PeriodEnd}, credit: b.Credit, item: b.SubscriptionItem, amount: max(b.Amount, -b.Amount), invoice: in}
		i := slices.IndexFunc(lines, func(tier *line) bool { return tier.ID == l.ID && tier.credit == l.credit && tier.from.Equal(l.from) })
		if i >= 0 {
			lines[i].quantity, lines[i].amount = lines[i].quantity+l.quantity, lines[i].amount+l.amount
		} else if l.plan != "" {
			lines = append(lines, l)
		}
	}
	all := slices.Clone(lines)
	return slices.DeleteFunc(lines, func(l *line) bool {
		return in != nil && slices.ContainsFunc(all, func(o *line) bool {
			return o.item == l.item && o.ID == l.ID && o.quantity == l.quantity && o.from.Equal(l.from) && o.until.Equal(l.until) && o.amount == l.amount && o.credit != l.credit
		})
	})
}

func paidCharge(in stripefake.InvoiceState) stripefake.ChargeState {
	if i := slices.IndexFunc(in.Charges, func(c stripefake.ChargeState) bool { return c.Captured }); i >= 0 {
		return in.Charges[i]
	}
	return stripefake.ChargeState{}
}

// ownStanding goes by the invoice's own payment, under the default settings.
func (s *subscription) ownStanding(in stripefake.InvoiceState) standing {
	charge, refunded := paidCharge(in), int64(0)
	for _, refund := range charge.Refunds {
		refunded += refund.Amount
	}
	lost := slices.ContainsFunc(charge.Disputes, func(d stripefake.DisputeState) bool { return d.Status == "lost" })
	givenUp := in.Status == "void" || in.Status == "uncollectible" || in.Status == "draft" && !in.AutoAdvance
	switch {
	case lost || refunded > 0 && refunded == charge.Amount:
		return revoked
	case in.Status == "paid" || givenUp && s.waives(in):
		return stands
	case !givenUp && (in.AttemptCount == 0 || in.AttemptCount == 1 && in.IntentStatus == "processing"):
		return onItsWay
	}
	return failed
}

// waives reports whether an invoice that nobody is collecting is a gift.
func (s *subscription) waives(in stripefake.InvoiceState) bool {
	stopped := s.ended() || s.Status == "unpaid" || s.Status == "paused"
	givingUp := s.Status == "past_due" && in.ID == s.Invoices[len(s.Invoices)-1].ID
	leaving := !s.CancelAt.IsZero() && in.AttemptCount > 0
	return in.BillingReason == "subscription_cycle" && !stopped && !givingUp && !leaving
}

// takeStandingOfCredits reports whether the invoice has lost its standing, by being paid mostly with time that was not paid for.
func (in *invoice) takeStandingOfCredits() bool {
	var debits, hollow, sound int64
	worst := onItsWay
	for _, l := range in.lines {
		switch {
		case !l.credit:
			debits += l.amount
		case l.credited != nil && l.credited.invoice == in:
			debits -= l.amount
		case l.credited != nil && l.credited.standing() != stands:
			if hollow += l.amount; l.credited.standing() != onItsWay {
				worst = l.credited.standing()
			}
		default:
			sound += l.amount
		}
	}
	if in.standing != stands || debits <= 0 || 2*hollow <= debits || 2*sound >= debits {
		return false
	}
	in.standing = worst
	return true
}

// debits lists an item's debits that have been invoiced.
func (s *subscription) debits(item slot) []*line {
	return slices.DeleteFunc(slices.Clone(s.lines), func(l *line) bool { return l.slot != item || l.credit || l.invoice == nil })
}

// sinceLastStanding lists an item's debits after the last that stands.
func (s *subscription) sinceLastStanding(item slot) []*line {
	debits := s.debits(item)
	for i, l := range slices.Backward(debits) {
		if l.standing() == stands {
			return debits[i+1:]
		}
	}
	return debits
}

// uncredited is a debit's span, less what a credit that stands has taken back.
func (s *subscription) uncredited(debit *line) span {
	left := debit.span
	for _, l := range s.lines {
		if l.credited == debit && l.standing() == stands {
			left.until = earliest(left.until, l.from)
		}
	}
	return left
}

// periodEnd is when Stripe next bills an item.
func (s *subscription) periodEnd(item slot) time.Time {
	if priceOf(s.held[item].Price).Interval == stripefake.Month || s.Status == "trialing" {
		return s.PeriodEnd
	}
	end := s.Anchor
	for years := 1; end.Before(s.PeriodEnd); years++ {
		end = s.Anchor.AddDate(years, 0, 0)
	}
	return end
}

// noteUnbilled ends the unbilled stretches that were running, and starts one for each item that is in one now.
func (s *subscription) noteUnbilled(now time.Time) {
	for i := range s.unbilled {
		s.unbilled[i].until = earliest(s.unbilled[i].until, now)
	}
	for item, held := range s.held {
		item := slot(item)
		end := s.periodEnd(item)
		billed := slices.ContainsFunc(s.debits(item), func(l *line) bool { return !l.from.Before(s.touched[item]) && !l.until.Before(end) })
		troubled := slices.ContainsFunc(s.sinceLastStanding(item), func(l *line) bool {
			return l.standing() != onItsWay && l.until.After(now) && s.sameItem(l, now)
		})
		if held.Quantity > 0 && (s.Status == "trialing" || s.Status == "active" && !billed && !troubled) {
			s.unbilled = append(s.unbilled, span{priceOf(held.Price), held.Quantity, now, end})
		}
	}
}

// invoicesInWords ends a failure's report.
func (w *world) invoicesInWords() string {
	var text strings.Builder
	for _, sub := range w.subscriptions {
		fmt.Fprintf(&text, "  %s is %s", sub.ID, sub.Status)
		for _, in := range sub.Invoices {
			fmt.Fprintf(&text, "\n    %s %s, %d due:", in.ID, in.Status, in.AmountDue)
			for _, l := range in.Lines {
				sign := map[bool]string{false: "+", true: "-"}[l.Credit]
				fmt.Fprintf(&text, " %s%d %s %s/%s", sign, l.Quantity, strings.TrimPrefix(l.Price, "price_"), l.PeriodStart.Format("Jan2"), l.PeriodEnd.Format("Jan2'06"))
			}
		}
		text.WriteString("\n")
	}
	return text.String()
}
