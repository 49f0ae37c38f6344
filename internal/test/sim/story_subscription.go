package sim

import (
	"slices"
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
	b := &book{classic: w.chance(.3), watched: w.mode == Calm}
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
	}
	if items[0].Price != usage && w.chance(.12) {
		b.extras = []sale{w.oneTimeSale()}
		spec.Items = append(slices.Clone(items), b.extras[0].Item)
		if spec.TrialDays > 0 {
			spec.Payment = stripefake.Succeeds // The stand-in would start the trial even if this failed.
		}
	}

	var bought stripefake.Bought
	if b.emailed || w.chance(.4) {
		bought = w.shop.Subscribe(spec)
	} else {
		bought = w.shop.CheckOut(stripefake.Checkout{
			Customer: spec.Customer, ClientReferenceID: w.someone(.4), Metadata: w.naming(.15), Items: spec.Items, Payment: spec.Payment,
			SubscriptionMetadata: spec.Metadata, TrialDays: spec.TrialDays, BillingMode: spec.BillingMode, Card: spec.Card,
		})
		// A Checkout that is left open does not show what it has made.
		made := w.shop.CustomerState(bought.Customer).Subscriptions
		bought.Subscription, bought.Invoice = made[len(made)-1], ""
		for _, invoice := range w.shop.SubscriptionState(bought.Subscription).Invoices {
			bought.Invoice = invoice.ID
		}
	}
	w.books[bought.Subscription] = b
	b.open(bought.Invoice, items, spec.TrialDays, w.shop.Now())
	w.bought(bought.Subscription, bought)
	w.billExtras(bought.Subscription, bought.Invoice)
	w.note("%v, classic %t, trial of %d days; %s", spec.Items, b.classic, spec.TrialDays, w.billedAs(bought.Invoice, spec.Payment))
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

// balance follows a pending change to its end, and demands that the books and the stand-in agree on what is held.
func (w *world) balance(b *book, sub stripefake.SubscriptionState) {
	if ended(sub) {
		return
	}
	if b.pendingBill != nil && w.shop.InvoiceState(b.pendingBill.invoice).Status == "paid" {
		b.applyPending()
	}
	if !slices.Equal(b.asked(), sub.Items) || !b.end().Equal(sub.PeriodEnd) {
		w.fail(Progress, "the story has %v to %s for %s, and Stripe %v to %s", b.asked(), b.end(), sub.ID, sub.Items, sub.PeriodEnd)
	}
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
	m.add(1, "a cancellation", func() { w.shop.Cancel(sub.ID) })
	switch sub.Status {
	case "incomplete", "unpaid":
		return
	case "paused":
		m.add(12, "", func() { w.resumeSubscription(b, sub.ID) })
		return
	case "past_due":
		m.add(1, "Stripe gives up", func() { w.shop.SetStatus(sub.ID, pick(w, "unpaid", "canceled")) })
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
			b.renew(invoice, w.shop.Now())
			w.billExtras(sub.ID, invoice)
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
	if sub.Status == "active" && !busy && b.pendingBill == nil {
		behavior := pick(w, "void", "mark_uncollectible", "keep_as_draft")
		m.add(1, "collection is paused with "+behavior, func() { w.shop.PauseCollection(sub.ID, behavior) })
		m.add(1, "the subscription is paused", func() { w.shop.Pause(sub.ID) })
	}
	if over || busy {
		return
	}
	if b.items[0].Price != usage {
		m.add(8, "", func() { w.change(b, sub, w.drawChange(b, sub)) })
	}
	if sub.Status != "active" {
		return
	}
	if b.items[0].Price != usage && w.chance(.3) {
		m.add(1, "changes enough for a second page of lines", func() {
			for range 6 {
				w.change(b, sub, stripefake.Change{})
			}
		})
	}
	if b.items[0].Price != usage && w.chance(.5) {
		m.add(1, "a one-time item waits for the next invoice", func() {
			b.extras = append(b.extras, w.oneTimeSale())
			w.shop.AddInvoiceItems(sub.ID, linesFor(b.extras[len(b.extras)-1:])...)
		})
	}
	if len(sub.Unbilled) > 0 && b.pendingBill == nil {
		outcome := w.outcomeFor(b)
		m.add(1, "what waits is invoiced, and "+outcomeWords[outcome], func() {
			invoice := w.shop.InvoicePending(sub.ID, outcome)
			terms, start := b.takeUnbilled(), w.shop.Now()
			if len(terms) > 0 {
				start = terms[len(terms)-1].from
			}
			b.addBill(invoice, forChange, w.shop.Now(), start, terms)
			w.billExtras(sub.ID, invoice)
		})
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
	b.resume(invoice, r, w.shop.Now())
	w.billExtras(id, invoice)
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
	c.IfPaid = c.Proration == stripefake.AlwaysInvoice && !b.emailed && sub.Status == "active" && w.chance(.3)
	return c
}

func (w *world) change(b *book, sub stripefake.SubscriptionState, c stripefake.Change) {
	wanted := w.drawWanted(b)
	c.Items = lineup{items: wanted}.asked()
	invoice := w.shop.Change(sub.ID, c)
	b.change(invoice, wanted, c, sub.Status == "trialing", w.shop.Now())
	if b.pendingBill == nil {
		w.billExtras(sub.ID, invoice)
	}
	w.note("a change to %v, %s, new anchor %t, if paid %t; %s", c.Items, prorationWords[c.Proration], c.ResetAnchor, c.IfPaid, w.billedAs(invoice, c.Payment))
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
func (w *world) drawWanted(b *book) []heldItem {
	items := slices.Clone(b.items)
	first, last := &items[0], &items[len(items)-1]
	var m moves
	if tiers := otherTier[first.Price]; tiers != nil {
		m.add(4, "tier", func() { first.Price = pick(w, tiers...) })
	}
	if !slices.ContainsFunc(items, func(it heldItem) bool { return it.Price == usage }) {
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
			items = append(items, heldItem{Item: seats, slot: b.newSlot()})
		})
	}
	pick(w, m...).do()
	return items
}
