package sim

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// drawItems draws what a new subscription is for. Only flexible mode can mix intervals.
func (w *world) drawItems(classic bool) []stripefake.Item {
	plan := pick(w, basicMonthly, basicMonthly, proMonthly, proMonthly, teamMonthly, basicYearly, proYearly)
	seats, metered := stripefake.Item{Price: seatMonthly, Quantity: 1 + w.rand.Int64N(5)}, stripefake.Item{Price: usage, Quantity: 1}
	if isYearly(plan) && (classic || w.chance(.3)) {
		seats.Price = seatYearly
	}
	items := stripefake.One(plan)
	switch draw := w.rand.IntN(10); {
	case draw < 3:
		return append(items, seats)
	case draw == 3:
		return []stripefake.Item{seats}
	case draw == 4:
		return []stripefake.Item{metered}
	case draw == 5 && !isYearly(plan):
		return append(items, metered)
	}
	return items
}

func (w *world) subscribe() {
	b := &book{classic: w.chance(.3), added: map[string]time.Time{}, changed: w.shop.Now()}
	items := w.drawItems(b.classic)
	spec := stripefake.Subscription{Customer: w.buyer(), Items: items, Metadata: w.naming(.25), Payment: pick(w, w.outcome(), stripefake.Succeeds)}
	if b.classic {
		spec.BillingMode = stripefake.Classic
	}
	switch w.rand.IntN(6) {
	case 0:
		b.emailed, spec.DaysUntilDue, spec.Payment = true, pick(w, 14, 30), stripefake.Awaited
	case 1:
		spec.TrialDays, spec.Card = 7, pick(w, stripefake.CardSaved, stripefake.CardPending, stripefake.NoCard)
		b.unfinishedSetup = spec.Card == stripefake.CardPending
	case 2:
		if w.chance(.5) {
			spec.Anchor, spec.Proration = w.shop.Now().Add(12*day), pick(w, stripefake.CreateProrations, stripefake.NoProration)
			b.migrated = spec.Proration == stripefake.NoProration
		}
	}
	if w.chance(.1) {
		spec.PercentOff = pick[int64](w, 25, 100)
	}
	if items[0].Price != usage && w.chance(.12) {
		b.extras = []sale{w.oneTimeSale()}
		spec.Items = append(slices.Clone(items), b.extras[0].Item)
		if spec.TrialDays > 0 {
			spec.Payment = stripefake.Succeeds // The stand-in would start the trial even if this failed.
		}
	}

	var bought stripefake.Bought
	if b.emailed || !spec.Anchor.IsZero() || w.chance(.4) {
		bought = w.shop.Subscribe(spec)
	} else {
		bought = w.shop.CheckOut(stripefake.Checkout{
			Customer: spec.Customer, ClientReferenceID: w.someone(.4), Metadata: w.naming(.15), Items: spec.Items, Payment: spec.Payment,
			SubscriptionMetadata: spec.Metadata, TrialDays: spec.TrialDays, BillingMode: spec.BillingMode, Card: spec.Card, PercentOff: spec.PercentOff,
		})
		// A Checkout that is left open does not show what it has made.
		made := w.shop.CustomerState(bought.Customer).Subscriptions
		bought.Subscription, bought.Invoice = made[len(made)-1], ""
		for _, invoice := range w.shop.SubscriptionState(bought.Subscription).Invoices {
			bought.Invoice = invoice.ID
		}
	}
	w.books[bought.Subscription] = b
	for i, id := range w.shop.SubscriptionState(bought.Subscription).ItemIDs {
		if b.migrated && w.mode == Calm && items[i].Price != usage {
			b.given = append(b.given, stripefake.LineState{SubscriptionItem: id, Price: items[i].Price, Quantity: items[i].Quantity, PeriodStart: w.shop.Now(), PeriodEnd: spec.Anchor})
		}
	}
	w.bought(bought.Subscription, bought)
	w.note("%v, classic %t, trial of %d days, migrated %t, %d%% off; %s", spec.Items, b.classic, spec.TrialDays, b.migrated, spec.PercentOff, w.billedAs(bought.Invoice, spec.Payment))
}

// billedAs words a new invoice for the diary.
func (w *world) billedAs(invoice string, outcome stripefake.Outcome) string {
	switch {
	case invoice == "":
		return "no invoice"
	case w.shop.InvoiceState(invoice).AmountDue == 0:
		return invoice + " has nothing due"
	}
	return invoice + " " + outcomeWords[outcome]
}

func ended(sub stripefake.SubscriptionState) bool {
	return sub.Status == "canceled" || sub.Status == "incomplete_expired"
}

// collecting reports whether Stripe is still at work on an invoice, which takes less than a period.
func collecting(invoice stripefake.InvoiceState) bool {
	return invoice.Status == "draft" && invoice.AutoAdvance || invoice.IntentStatus == "processing"
}

// changeOfMind takes a subscription from X to Y and back, with a read while it is Y.
func (w *world) changeOfMind(sub stripefake.SubscriptionState) {
	w.shop.SetMetadata(sub.ID, accountKey, w.someone(1))
	w.after(0, func() { w.sync(sub.ID) })
	w.after(w.upTo(time.Second), func() {
		w.log("at Stripe: the change is undone (%s)", sub.ID)
		w.atStripe(func() { w.shop.SetMetadata(sub.ID, accountKey, sub.Metadata[accountKey]) })
	})
}

func (w *world) subscriptionMoves(m *moves, b *book, sub stripefake.SubscriptionState) {
	w.customerMoves(m, sub.Customer)
	for i, invoice := range sub.Invoices {
		// Old invoices get less attention, or a long story would be about nothing else.
		if i >= len(sub.Invoices)-2 || collecting(invoice) || w.chance(.3) {
			w.invoiceMoves(m, invoice, !ended(sub))
		}
	}
	if ended(sub) {
		return
	}
	if w.mode != Calm {
		m.add(2, "the subscription's metadata changes", func() { w.shop.SetMetadata(sub.ID, accountKey, w.someone(.6)) })
	}
	if w.weather.stormy {
		m.add(3, "a change of mind", func() { w.changeOfMind(sub) })
	}
	m.add(1, "", func() { w.cancel(b, sub) })
	switch sub.Status {
	case "incomplete", "unpaid":
		return
	case "paused":
		m.add(12, "", func() { w.resumeSubscription(b, sub.ID) })
		return
	case "past_due":
		status := pick(w, "unpaid", "canceled")
		m.add(1, "Stripe gives up, and calls it "+status, func() { w.shop.SetStatus(sub.ID, status) })
		m.add(1, "Stripe cancels for the failed payment", func() { w.shop.CancelWith(sub.ID, stripefake.Cancellation{Reason: stripefake.PaymentFailed}) })
	}
	if b.unfinishedSetup {
		m.add(4, "the card is saved", func() { b.unfinishedSetup = false; w.shop.SaveCard(sub.ID) })
	}
	w.periodMoves(m, b, sub)
}

// periodMoves adds the renewals, pauses and changes of a subscription that is being billed.
func (w *world) periodMoves(m *moves, b *book, sub stripefake.SubscriptionState) {
	over, busy := !w.shop.Now().Before(sub.PeriodEnd), slices.ContainsFunc(sub.Invoices, collecting)
	switch {
	case !sub.CancelAt.IsZero():
		m.add(5, "a cancellation is undone", func() { w.shop.Uncancel(sub.ID) })
		return
	case !over:
		m.add(1, "a cancellation at the period's end", func() {
			pick(w, w.shop.CancelAtPeriodEnd, func(id string) { w.shop.CancelAt(id, sub.PeriodEnd) })(sub.ID)
		})
	case !busy:
		m.add(30, "", func() {
			invoice := w.shop.Renew(sub.ID)
			w.note("a renewal makes %s", invoice)
		})
	}
	overdue := func(invoice stripefake.InvoiceState) bool {
		return b.emailed && invoice.Status == "open" && !collecting(invoice) && invoice.DueDate.Before(w.now)
	}
	if n := len(sub.Invoices); sub.Status == "active" && n > 0 && overdue(sub.Invoices[n-1]) {
		m.add(8, "an emailed invoice falls overdue", func() { w.shop.SetStatus(sub.ID, "past_due") })
	}
	if sub.PauseBehavior != "" {
		m.add(3, "collection resumes", func() { w.shop.ResumeCollection(sub.ID) })
		return
	}
	if sub.Status == "active" && !busy && len(sub.PendingItems) == 0 {
		behavior := pick(w, "void", "mark_uncollectible", "keep_as_draft")
		m.add(1, "collection is paused with "+behavior, func() { w.shop.PauseCollection(sub.ID, behavior) })
		m.add(1, "the subscription is paused", func() { w.shop.Pause(sub.ID) })
	}
	if over || busy {
		return
	}
	onlyUsage := sub.Items[0].Price == usage
	if !onlyUsage {
		m.add(8, "", func() { w.change(b, sub.ID, w.drawChange(b, sub)) })
	}
	if sub.Status != "active" {
		return
	}
	if !onlyUsage && w.chance(.3) {
		m.add(1, "changes enough for a second page of lines", func() {
			for range 6 {
				w.change(b, sub.ID, stripefake.Change{})
			}
		})
	}
	if !onlyUsage && w.chance(.5) {
		m.add(1, "a one-time item waits for the next invoice", func() {
			b.extras = append(b.extras, w.oneTimeSale())
			w.shop.AddInvoiceItems(sub.ID, linesFor(b.extras[len(b.extras)-1:])...)
		})
	}
	if len(sub.Unbilled) > 0 && len(sub.PendingItems) == 0 {
		outcome := w.outcomeFor(b)
		m.add(1, "what waits is invoiced, and "+outcomeWords[outcome], func() { w.shop.InvoicePending(sub.ID, outcome) })
	}
}

// outcomeFor draws how an invoice goes that is made and collected at once.
func (w *world) outcomeFor(b *book) stripefake.Outcome {
	if b.emailed {
		return stripefake.Awaited
	}
	return w.outcome()
}

func (w *world) resumeSubscription(b *book, id string) {
	r := stripefake.Resume{ResetAnchor: w.chance(.3), Proration: w.proration(), Payment: w.outcomeFor(b)}
	invoice := w.shop.Resume(id, r)
	b.irregular, b.everChanged = true, true
	w.note("resumed, new anchor %t, %s; %s", r.ResetAnchor, prorationWords[r.Proration], w.billedAs(invoice, r.Payment))
}

var prorationWords = map[stripefake.Proration]string{
	stripefake.CreateProrations: "create_prorations", stripefake.AlwaysInvoice: "always_invoice", stripefake.NoProration: "no proration",
}

func (w *world) proration() stripefake.Proration {
	return pick(w, stripefake.CreateProrations, stripefake.CreateProrations, stripefake.AlwaysInvoice, stripefake.AlwaysInvoice, stripefake.AlwaysInvoice, stripefake.NoProration)
}

// drawChange draws how a change is billed.
func (w *world) drawChange(b *book, sub stripefake.SubscriptionState) stripefake.Change {
	c := stripefake.Change{
		Proration: w.proration(), Payment: w.outcomeFor(b), ResetAnchor: w.chance(.1),
		SwitchStart: pick(w, stripefake.FromAnchor, stripefake.FromPeriod, stripefake.FromChange),
	}
	c.ReplaceItems, c.HideCredited = w.chance(.3), w.chance(.2)
	switch {
	case c.Proration == stripefake.AlwaysInvoice && !b.emailed && sub.Status == "active" && w.chance(.3):
		c.IfPaid = true
	case sub.Status == "trialing":
		c.EndTrial = w.chance(.3) && w.shop.Now().After(sub.TrialStart)
	case sub.Status == "active" && w.chance(.05):
		c.ResetAnchor, c.TrialEnd = false, w.shop.Now().Add(pick(w, 7*day, 40*day))
	}
	return c
}

func (w *world) change(b *book, id string, c stripefake.Change) {
	c.Items = w.drawWanted(b, w.shop.SubscriptionState(id).Items)
	invoice := w.shop.Change(id, c)
	b.changed, b.everChanged = w.shop.Now(), true
	b.irregular = b.irregular || c.Proration != stripefake.AlwaysInvoice || c.IfPaid || c.HideCredited
	b.enter(w.shop.SubscriptionState(id))
	options := map[string]bool{
		"new anchor": c.ResetAnchor, "if paid": c.IfPaid, "new ids": c.ReplaceItems, "credits name nothing": c.HideCredited,
		"trial ends": c.EndTrial, "new trial": !c.TrialEnd.IsZero(), prorationWords[c.Proration]: true,
	}
	maps.DeleteFunc(options, func(_ string, set bool) bool { return !set })
	w.note("a change to %v, %s; %s", c.Items, strings.Join(slices.Sorted(maps.Keys(options)), ", "), w.billedAs(invoice, c.Payment))
}

// cancel ends a subscription now, in one of the ways that Stripe has.
func (w *world) cancel(b *book, sub stripefake.SubscriptionState) {
	c := stripefake.Cancellation{Reason: pick(w, stripefake.Requested, stripefake.Requested, stripefake.PaymentDisputed)}
	if c.Reason == stripefake.Requested && sub.Status != "incomplete" && w.chance(.3) {
		b.everChanged = true
		c.Prorate, c.InvoiceNow, c.Payment = w.chance(.7), true, w.outcomeFor(b)
	}
	invoice := w.shop.CancelWith(sub.ID, c)
	w.note("canceled as %s, prorated %t; %s", c.Reason, c.Prorate, w.billedAs(invoice, c.Payment))
}

// otherTier and otherInterval give what a price can be swapped for.
var (
	otherTier = map[string][]string{
		basicMonthly: {proMonthly, proMonthly, teamMonthly}, proMonthly: {basicMonthly, basicMonthly, teamMonthly}, teamMonthly: {basicMonthly, proMonthly},
		basicYearly: {proYearly}, proYearly: {basicYearly},
	}
	otherInterval = map[string]string{
		basicMonthly: basicYearly, basicYearly: basicMonthly, proMonthly: proYearly, proYearly: proMonthly, teamMonthly: proYearly,
		seatMonthly: seatYearly, seatYearly: seatMonthly,
	}
)

// drawWanted changes one thing about the items: the tier, the interval, or the seats, which come last.
func (w *world) drawWanted(b *book, items []stripefake.Item) []stripefake.Item {
	first, last := &items[0], &items[len(items)-1]
	var m moves
	if tiers := otherTier[first.Price]; tiers != nil {
		m.add(4, "tier", func() { first.Price = pick(w, tiers...) })
	}
	if !slices.ContainsFunc(items, func(it stripefake.Item) bool { return it.Price == usage }) {
		m.add(2, "interval", func() {
			if first.Price = otherInterval[first.Price]; isYearly(last.Price) != isYearly(first.Price) && (b.classic || w.chance(.5)) {
				last.Price = otherInterval[last.Price]
			}
		})
	}
	if prices[last.Price].Product == seatProduct {
		m.add(3, "more or fewer seats", func() { last.Quantity = 1 + (last.Quantity+w.rand.Int64N(5))%6 })
		if first != last {
			m.add(1, "no seats", func() { items = items[:len(items)-1] })
		}
	} else {
		m.add(2, "seats", func() {
			seats := stripefake.Item{Price: seatMonthly, Quantity: 1 + w.rand.Int64N(5)}
			if b.classic && isYearly(first.Price) {
				seats.Price = seatYearly
			}
			items = append(items, seats)
		})
	}
	pick(w, m...).do()
	return items
}
