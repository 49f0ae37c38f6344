package laws

import (
	"fmt"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// What customers, merchants and banks do. A suite lists those that it wants.
var (
	subscribe = &verb{6, (*world).subscribe}
	wait      = &verb{14, (*world).wait}
	chores    = &verb{1, (*world).chores}

	changePlan     = changing(3, func(l *lineup, _ *dice) { l.swap(mainPlan, otherPlan[priceOf(l[mainPlan].Price).plan]) })
	changeQuantity = changing(4, func(l *lineup, d *dice) { l[mainPlan].Quantity = roll[int64](d, 2, 1, 9, 10, 99, 100) })
	changeInterval = changing(3, func(l *lineup, _ *dice) { l.flipInterval(mainPlan) })
	changeAnchor   = changing(1, nil)
	changeAddOn    = changing(4, func(l *lineup, d *dice) {
		if l[addOn].Quantity = roll[int64](d, 1, 0, 3); l[addOn].Quantity == 0 {
			l[addOn].Price = ""
		} else if l[addOn].Price == "" {
			l[addOn].Price = priceID(extra, stripefake.Month)
		}
	})
	changes = []*verb{changePlan, changeQuantity, changeInterval, changeAnchor, changeAddOn}

	moveTrial        = onLive(1, (*world).moveTrial)
	invoiceWhatWaits = onLive(2, (*world).invoiceWhatWaits)
	changeCard       = onLive(4, (*world).changeCard)
	payLate          = onInvoice(4, collectable, (*world).payLate)
	giveUp           = onInvoice(2, collectable, (*world).giveUp)
	refund           = onInvoice(2, reversible, (*world).refund)
	chargeBack       = onInvoice(1, reversible, (*world).chargeBack)

	cancel          = onLive(1, (*world).cancel)
	scheduleEnd     = onLive(1, (*world).scheduleEnd)
	markUnpaid      = onLive(1, (*world).markUnpaid)
	pause           = onLive(1, (*world).pause)
	resume          = onLive(8, (*world).resume)
	pauseCollection = onLive(1, (*world).pauseCollection)
)

var (
	otherPlan      = map[string]string{basic: big, big: basic}
	outcomeWords   = map[stripefake.Outcome]string{stripefake.Succeeds: "paid", stripefake.Declines: "declined", stripefake.Processing: "debited"}
	prorationWords = map[stripefake.Proration]string{
		stripefake.AlwaysInvoice: "always_invoice", stripefake.CreateProrations: "create_prorations", stripefake.NoProration: "no proration",
	}
)

func (d *dice) outcome() stripefake.Outcome {
	return roll(d, stripefake.Succeeds, stripefake.Declines, stripefake.Succeeds, stripefake.Declines, stripefake.Succeeds, stripefake.Processing)
}

func (d *dice) proration() stripefake.Proration {
	return roll(d, stripefake.AlwaysInvoice, stripefake.CreateProrations, stripefake.AlwaysInvoice, stripefake.NoProration)
}

func (l *lineup) swap(item slot, plan string) {
	l[item].Price = priceID(plan, priceOf(l[item].Price).Interval)
}

func (l *lineup) flipInterval(item slot) {
	p, other := priceOf(l[item].Price), stripefake.Year
	if p.Interval == other {
		other = stripefake.Month
	}
	l[item].Price = priceID(p.plan, other)
}

// fit gives the add-on the plan's interval in classic mode, which cannot mix them.
func (l *lineup) fit(classic bool) {
	if classic && l[addOn].Quantity > 0 && priceOf(l[addOn].Price).Interval != priceOf(l[mainPlan].Price).Interval {
		l.flipInterval(addOn)
	}
}

func onLive(weight int, do func(*world, *subscription, *dice) string) *verb {
	return &verb{weight, func(w *world, d *dice) string {
		if sub := w.live(); sub != nil {
			return do(w, sub, d)
		}
		return ""
	}}
}

// onInvoice picks one of the invoices that are fit, counting back from the newest.
func onInvoice(weight int, fit func(*world, stripefake.InvoiceState) bool, do func(*world, stripefake.InvoiceState, *dice) string) *verb {
	return &verb{weight, func(w *world, d *dice) string {
		var found []stripefake.InvoiceState
		for _, sub := range w.subscriptions {
			found = append(found, sub.Invoices...)
		}
		if found = slices.DeleteFunc(found, func(in stripefake.InvoiceState) bool { return !fit(w, in) }); len(found) == 0 {
			return ""
		}
		slices.Reverse(found)
		return do(w, roll(d, found...), d)
	}}
}

func collectable(_ *world, in stripefake.InvoiceState) bool {
	return (in.Status == "open" || in.Status == "uncollectible") && in.IntentStatus != "processing"
}

func reversible(w *world, in stripefake.InvoiceState) bool {
	charge := paidCharge(in)
	return charge.Amount > 1 && !slices.Contains(w.reversed, charge.ID)
}

func (w *world) subscribe(d *dice) string {
	if w.live() != nil {
		return ""
	}
	sub := &subscription{classic: d.oneIn(3)}
	interval := roll(d, stripefake.Month, stripefake.Month, stripefake.Year)
	sub.held[mainPlan] = stripefake.Item{Price: priceID(roll(d, basic, big), interval), Quantity: roll[int64](d, 1, 1, 10)}
	if d.oneIn(3) {
		sub.held[addOn] = stripefake.Item{Price: priceID(extra, stripefake.Month), Quantity: 1}
	}
	sub.held.fit(sub.classic)
	spec := stripefake.Subscription{Customer: w.customer, Items: sub.held.items(), BillingMode: stripefake.Flexible, TrialDays: roll(d, 0, 0, 0, 0, 7)}
	if sub.classic {
		spec.BillingMode = stripefake.Classic
	}
	if d.oneIn(4) {
		spec.Payment = d.outcome()
	}
	told := fmt.Sprintf("subscribes to %v, %s", spec.Items, spec.BillingMode)
	if spec.TrialDays > 0 {
		told += ", with a week's trial"
	} else if d.oneIn(6) {
		spec.Anchor, spec.Proration = w.now().Add(12*day), roll(d, stripefake.CreateProrations, stripefake.NoProration)
		told += ", with an anchor 12 days ahead and " + prorationWords[spec.Proration]
	}
	bought := w.shop.Subscribe(spec)
	if sub.ID = bought.Subscription; bought.Invoice == "" {
		for _, it := range spec.Items {
			sub.migrated = append(sub.migrated, span{priceOf(it.Price), it.Quantity, w.now(), spec.Anchor})
		}
	}
	w.subscriptions = append(w.subscriptions, sub)
	return told + w.billedAs(bought.Invoice, spec.Payment)
}

func (w *world) wait(d *dice) string {
	until := w.now().Add(roll(d, day, time.Hour, 4*day, 10*day, 25*day))
	if sub := w.live(); sub != nil && d.oneIn(2) {
		until = sub.PeriodEnd.Add(roll(d, time.Hour, -time.Hour, 4*day, -day))
	}
	if !until.After(w.now()) {
		return ""
	}
	w.passTo(until)
	return "time has passed"
}

func (w *world) chores(*dice) string {
	w.must(w.app.Reconciler.Chores(ctx))
	return "the reconciler does its chores"
}

// changing makes a verb that edits the items, and draws how that is billed. With no edit, it moves the anchor.
func changing(weight int, edit func(*lineup, *dice)) *verb {
	return onLive(weight, func(w *world, sub *subscription, d *dice) string {
		wanted := sub.held
		if edit != nil {
			edit(&wanted, d)
		}
		c := stripefake.Change{Proration: d.proration(), Payment: d.outcome(), ResetAnchor: d.oneIn(10) || edit == nil}
		c.SwitchStart = roll(d, stripefake.FromAnchor, stripefake.FromPeriod, stripefake.FromChange)
		c.IfPaid = d.oneIn(5) && c.Proration == stripefake.AlwaysInvoice && c.Payment != stripefake.Processing
		c.ReplaceItems, c.HideCredited = d.oneIn(3), d.oneIn(4)
		return w.change(sub, wanted, c)
	})
}

// change asks Stripe for the wanted items, unless that would change nothing or the subscription cannot be changed.
func (w *world) change(sub *subscription, wanted lineup, c stripefake.Change) string {
	wanted.fit(sub.classic)
	trial := sub.Status == "trialing"
	c.Items, c.ResetAnchor = wanted.items(), c.ResetAnchor && !trial
	restarts := c.ResetAnchor || c.EndTrial || !c.TrialEnd.IsZero()
	if wanted == sub.held && !restarts || !trial && sub.Status != "active" && sub.Status != "past_due" {
		return ""
	}
	asked, invoice := w.now(), w.shop.Change(sub.ID, c)
	newInterval := priceOf(wanted[mainPlan].Price).Interval != priceOf(sub.held[mainPlan].Price).Interval
	apply := func() {
		if restarts || sub.classic && newInterval && !trial {
			sub.touchAll(asked)
		}
		for item := range slots {
			if wanted[item].Quantity > 0 && sub.held[item].Quantity == 0 {
				sub.added[item] = append(sub.added[item], asked)
			}
			if wanted[item] != sub.held[item] {
				sub.held[item], sub.touched[item] = wanted[item], asked
			}
		}
	}
	told := fmt.Sprintf("changes to %v, %s", c.Items, prorationWords[c.Proration])
	for _, option := range []struct {
		set   bool
		words string
	}{
		{c.ResetAnchor, "on a new anchor"},
		{c.EndTrial, "ending the trial"},
		{!c.TrialEnd.IsZero(), "with a trial until " + when(c.TrialEnd)},
		{c.ReplaceItems, "with new item ids"},
		{c.HideCredited, "naming no credited line"},
	} {
		if option.set {
			told += ", " + option.words
		}
	}
	if invoice != "" && w.shop.InvoiceState(invoice).PendingUpdate {
		sub.pending, sub.pendingInvoice, told = apply, invoice, told+", if paid"
	} else {
		apply()
	}
	return told + w.billedAs(invoice, c.Payment)
}

func (w *world) billedAs(invoice string, outcome stripefake.Outcome) string {
	switch {
	case invoice == "":
		return ": no invoice"
	case w.shop.InvoiceState(invoice).AmountDue == 0:
		return ": " + invoice + " has nothing due"
	}
	return ": " + invoice + " is " + outcomeWords[outcome]
}

func (w *world) invoiceWhatWaits(sub *subscription, d *dice) string {
	if len(sub.Unbilled) == 0 || len(sub.PendingItems) > 0 {
		return ""
	}
	outcome := d.outcome()
	return "what waits is invoiced" + w.billedAs(w.shop.InvoicePending(sub.ID, outcome), outcome)
}

func (w *world) changeCard(sub *subscription, d *dice) string {
	outcome := roll(d, stripefake.Declines, stripefake.Succeeds, stripefake.Declines, stripefake.Processing)
	if outcome == sub.Payments {
		return ""
	}
	w.shop.SetPayments(sub.ID, outcome)
	return "from now renewals and retries are " + outcomeWords[outcome]
}

func (w *world) payLate(in stripefake.InvoiceState, _ *dice) string {
	w.shop.Pay(in.ID)
	return "pays " + in.ID
}

func (w *world) giveUp(in stripefake.InvoiceState, d *dice) string {
	if d.oneIn(2) && in.Status == "open" && !in.PendingUpdate && in.BillingReason != "subscription_create" {
		w.shop.WriteOff(in.ID)
		return in.ID + " is written off"
	}
	w.shop.Void(in.ID)
	return in.ID + " is voided"
}

func (w *world) refund(in stripefake.InvoiceState, d *dice) string {
	charge := paidCharge(in)
	amount := charge.Amount / roll[int64](d, 1, 1, 2)
	w.shop.Refund(charge.ID, amount)
	w.reversed = append(w.reversed, charge.ID)
	return fmt.Sprintf("%d of the %d paid for %s is refunded", amount, charge.Amount, in.ID)
}

func (w *world) chargeBack(in stripefake.InvoiceState, _ *dice) string {
	charge := paidCharge(in).ID
	w.shop.SetDisputeStatus(w.shop.Dispute(charge), "lost")
	w.reversed = append(w.reversed, charge)
	return in.ID + " is disputed and lost"
}

func (w *world) moveTrial(sub *subscription, d *dice) string {
	c := stripefake.Change{Proration: d.proration(), Payment: d.outcome(), EndTrial: sub.Status == "trialing" && !d.oneIn(3)}
	if !c.EndTrial {
		c.TrialEnd = roll(d, sub.PeriodEnd.Add(7*day), w.now().Add(7*day))
	}
	return w.change(sub, sub.held, c)
}

func (w *world) cancel(sub *subscription, d *dice) string {
	if d.oneIn(4) {
		w.shop.CancelWith(sub.ID, stripefake.Cancellation{Reason: stripefake.PaymentDisputed})
		return "Stripe cancels for a dispute"
	}
	prorate := d.oneIn(3) && sub.Status != "incomplete"
	invoice := w.shop.CancelWith(sub.ID, stripefake.Cancellation{Prorate: prorate, InvoiceNow: prorate})
	sub.touchAll(w.now())
	return fmt.Sprintf("cancels at once, prorated %t", prorate) + w.billedAs(invoice, stripefake.Succeeds)
}

func (w *world) scheduleEnd(sub *subscription, _ *dice) string {
	switch {
	case !sub.CancelAt.IsZero():
		w.shop.Uncancel(sub.ID)
		return "takes the cancellation back"
	case sub.Status == "paused" || sub.Status == "incomplete":
		return ""
	}
	w.shop.CancelAtPeriodEnd(sub.ID)
	return "cancels at the period's end"
}

func (w *world) markUnpaid(sub *subscription, _ *dice) string {
	if sub.Status != "past_due" {
		return ""
	}
	w.shop.SetStatus(sub.ID, "unpaid")
	return "Stripe marks the subscription unpaid"
}

func (w *world) pause(sub *subscription, _ *dice) string {
	if sub.Status != "active" || len(sub.PendingItems) > 0 {
		return ""
	}
	w.shop.Pause(sub.ID)
	sub.touchAll(w.now())
	return "pauses"
}

func (w *world) resume(sub *subscription, d *dice) string {
	if sub.Status != "paused" {
		return ""
	}
	r := stripefake.Resume{Proration: d.proration(), Payment: d.outcome(), ResetAnchor: d.oneIn(3)}
	return fmt.Sprintf("resumes, %s, new anchor %t", prorationWords[r.Proration], r.ResetAnchor) + w.billedAs(w.shop.Resume(sub.ID, r), r.Payment)
}

func (w *world) pauseCollection(sub *subscription, d *dice) string {
	switch {
	case sub.PauseBehavior != "":
		w.shop.ResumeCollection(sub.ID)
		return "collection resumes"
	case sub.Status != "active":
		return ""
	}
	behavior := roll(d, "void", "mark_uncollectible", "keep_as_draft")
	w.shop.PauseCollection(sub.ID, behavior)
	return "collection is paused with " + behavior
}
