package entitlement

import (
	"cmp"
	"slices"
)

// This file says how a subscription's facts will stand once its coming payments have succeeded.
// It decides nothing: a forecast is what the ordinary rules make of those facts.

// RenewsAt is when Stripe next bills the subscription. It is zero if it is not set to.
func (s Subscription) RenewsAt() Time {
	billing := s.Status == Trialing || s.Status == Active || s.Status == PastDue
	if billing && !s.CollectionPaused && s.PeriodEnd < cmp.Or(s.CancelAt, Forever) {
		return s.PeriodEnd
	}
	return 0
}

// Coming lists, oldest first, the invoices that Stripe is collecting, and those whose payment would give something.
// A change that waits for its invoice is not coming: Stripe lets it lapse.
func (f Facts) Coming(policy Policy, now Time) (coming []Invoice) {
	sub := f.Subscription
	for _, invoice := range sub.Invoices {
		collecting := !sub.Status.stopped() && !sub.CollectionPaused
		switch {
		case invoice.Unapplied:
		case invoice.State == Draft && !invoice.Held && collecting, invoice.Outstanding() && (collecting || f.GivesIfPaid(invoice.ID, policy, now)):
			coming = append(coming, invoice)
		}
	}
	return coming
}

// Paying returns a subscription's facts as they will be if those of its invoices are paid at t.
func (f Facts) Paying(invoices []Invoice, t Time) Facts {
	f = f.clone()
	sub := f.Subscription
	// Stripe takes the status from the latest invoice that is in force.
	latestPaid := false
	for i := range sub.Invoices {
		invoice := &sub.Invoices[i]
		pays := slices.ContainsFunc(invoices, func(paid Invoice) bool { return paid.ID == invoice.ID })
		if pays {
			invoice.State, invoice.Charged = Paid, t
		}
		if invoice.State != Draft && invoice.State != Void && !invoice.Unapplied {
			latestPaid = pays
		}
	}
	if latestPaid && (sub.Status == PastDue || sub.Status == Unpaid || sub.Status == Incomplete) {
		sub.Status = Active
	}
	return f
}

// Renewing returns a subscription's facts as they will be once its next invoice, as Stripe previews it, is paid.
func (f Facts) Renewing(next Invoice) Facts {
	f = f.clone()
	sub := f.Subscription
	next.ID, next.State = "next_"+f.ID, Paid
	sub.Status, sub.PendingUpdate, sub.PeriodStart, sub.PeriodEnd = Active, false, sub.PeriodEnd, Forever
	// An item that the invoice does not bill is on a longer interval, unless a schedule drops it now.
	var items []SubscriptionItem
	timelines, _ := sub.layOut()
	for _, t := range timelines {
		billed := func(l Line) bool { return next.renews(l) && (l.ItemID == t.Held.ID || l.Price == t.Held.Price) }
		if t.Held == nil || slices.ContainsFunc(next.Lines, billed) {
			continue
		}
		if len(t.Entries) == 0 || t.last().Interval != t.Held.Interval || t.last().Until > sub.PeriodStart {
			items = append(items, *t.Held)
		}
	}
	for _, l := range next.Lines {
		if !next.renews(l) {
			continue
		}
		item := SubscriptionItem{Item: l.Item, ID: l.ItemID, Added: sub.PeriodStart}
		if i := slices.IndexFunc(sub.Items, func(held SubscriptionItem) bool { return held.ID == l.ItemID }); i >= 0 {
			item.Added = sub.Items[i].Added
		}
		_, end := l.window(cmp.Or(sub.Anchor, sub.PeriodStart), sub.PeriodStart)
		if !l.Metered {
			end = l.Until
		}
		items, sub.PeriodEnd = append(items, item), min(sub.PeriodEnd, end)
	}
	sub.Items, sub.Invoices = items, append(sub.Invoices, next)
	return f
}

// GivesIfPaid reports whether paying one of a purchase's open invoices would give more of
// something, or give it for longer: by itself, or as one of several that must all be paid.
func (f Facts) GivesIfPaid(id string, policy Policy, now Time) bool {
	if f.Kind != KindSubscription {
		return f.Order.Payment.Outstanding()
	}
	open := slices.DeleteFunc(slices.Clone(f.Subscription.Invoices), func(i Invoice) bool { return !i.Outstanding() })
	i := slices.IndexFunc(open, func(invoice Invoice) bool { return invoice.ID == id })
	switch {
	case i < 0:
		return false
	case open[i].OneTime:
		return true
	case open[i].Unapplied:
		return f.Subscription.PendingUpdate && !f.Subscription.Status.Ended()
	}
	given := func(paid []Invoice) []Given { return FoldOf(f.Paying(paid, now), policy).decide().items }
	givesMore := func(with, without []Given) bool {
		return slices.ContainsFunc(with, func(g Given) bool {
			return g.Until > now && !slices.ContainsFunc(without, func(had Given) bool { return had.sameAs(g.Item) && had.Until >= g.Until })
		})
	}
	return givesMore(given(open[i:i+1]), given(nil)) || givesMore(given(open), given(slices.Concat(open[:i], open[i+1:])))
}
