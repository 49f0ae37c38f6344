package advice

import (
	"fmt"
	"maps"
	"slices"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

func (c Case) fold() entitlement.Fold { return entitlement.FoldOf(c.Facts, c.Catalog.Policy) }

// granting makes up for what the subscription does not give of some lines, and dismisses the finding, which a grant leaves standing.
func (c Case) granting(lines []entitlement.Line) (way Way) {
	spans := c.Access.Spans()
	for _, line := range lines {
		plan, matches := c.Catalog.Match(line.Item)
		short := line.Quantity
		for _, span := range spans {
			if span.Source == c.Source.ID && span.Plan == plan && span.Until >= line.Until {
				short -= span.Quantity
			}
		}
		if matches && short > 0 && line.Until > c.Now {
			way.Steps = append(way.Steps, Step{Act: Grant, Account: c.Account, Plan: plan, Quantity: short, Until: line.Until})
		}
	}
	way.Steps = append(way.Steps, c.step(Dismiss))
	return way
}

func (c Case) paidSubscription() Advice {
	fold := c.fold()
	var lines []entitlement.Line
	var refund Way
	refundable := true
	for _, e := range fold.Withheld(c.Source, c.Catalog) {
		lines = append(lines, entitlement.Line{Item: e.Item, Until: e.End})
		// A refund gives back only new money, and takes away whatever else that invoice pays for.
		refundable = refundable && e.Bill.Amount > 0 && e.Bill.FromBalance == 0 && !e.Bill.OneTime && !fold.Supports(e.Bill.ID, c.Now)
		if step := (Step{Act: Refund, Subject: e.Bill.ID}); !slices.Contains(refund.Steps, step) {
			refund.Steps = append(refund.Steps, step)
		}
	}
	if !refundable {
		refund = Way{}
	}
	grant := c.granting(lines)
	switch c.Source.Rule {
	case entitlement.RuleCanceled:
		return advise("An invoice was paid after the subscription had been canceled, so it gives nothing. Under canceled: keep_paid_time, it would.",
			grant, refund.when("If they do not want it"))
	case entitlement.RulePaused:
		return advise("The subscription is paused and gives nothing, though some of its time is paid for.",
			do(c.step(Resume)).when("If the pause was not meant"), grant.when("If they should have that time meanwhile"), c.dismiss("If they asked for the pause"))
	default:
		return advise("Some of this subscription's time is paid for, and is not given. "+c.Source.Reason(), grant, refund.when("If they do not want it"))
	}
}

func (c Case) activeWithoutAccess() Advice {
	const summary = "Stripe calls this subscription active, but its access has ended or is about to."
	sub := c.Facts.Subscription
	var lines []entitlement.Line
	for _, item := range sub.Items {
		lines = append(lines, entitlement.Line{Item: item.Item, Until: sub.PeriodEnd})
	}
	var collect Way
	for _, invoice := range c.Facts.Coming(c.Catalog.Policy, c.Now) {
		if invoice.State == entitlement.Draft {
			return advise(summary+" Its invoice is still a draft.", do(Step{Act: Finalize, Subject: invoice.ID}, Step{Act: Collect, Subject: invoice.ID}))
		}
		if c.Facts.GivesIfPaid(invoice.ID, c.Catalog.Policy, c.Now) {
			collect.Steps = append(collect.Steps, Step{Act: Collect, Subject: invoice.ID})
		}
	}
	if len(collect.Steps) > 0 {
		return advise(summary+" It waits for a payment.", collect, c.granting(lines).when("If they should have access without paying"))
	}
	return advise(summary+" No payment stands for the present period, and none is being asked for.",
		c.granting(lines).when("If they should have access"), c.dismiss(""))
}

func (c Case) unpaidInvoiceCredited() Advice {
	credit, invoices := c.fold().UnpaidCredit(c.With), c.Facts.Subscription.Invoices
	invoice := invoices[max(slices.IndexFunc(invoices, func(i entitlement.Invoice) bool { return i.ID == c.With }), 0)]
	summary := fmt.Sprintf("A change put %s into their Stripe balance for time that the invoice %s billed, though that invoice is %s. The balance will pay for later invoices.",
		billing.Money(credit, invoice.Currency), c.With, invoice.Standing())
	// While the invoice can be paid, taking the credit back could leave them paying for that time twice.
	if invoice.Outstanding() {
		var collect Way
		for _, i := range invoices { // An earlier invoice's credit may have paid for part of it.
			if i.Outstanding() && !i.Unapplied && i.Created <= invoice.Created {
				collect.Steps = append(collect.Steps, Step{Act: Collect, Subject: i.ID})
			}
		}
		return advise(summary, collect, c.dismiss("If you forgive it"))
	}
	return advise(summary, do(Step{Act: DebitBalance, Subject: c.Facts.Customer, Amount: credit, Currency: invoice.Currency}, c.step(Dismiss)), c.dismiss("If you forgive it"))
}

func (c Case) creditsUnpaid() Advice {
	const summary = "They have used far more credits than they paid for: "
	var owed []string
	balances := c.Access.Balances(c.Now, c.Catalog.Free)
	for _, feature := range slices.Sorted(maps.Keys(balances)) {
		if n := balances[feature].Owed; n > 0 {
			owed = append(owed, prose.Number(n)+" "+feature)
		}
	}
	if len(owed) > 0 {
		return advise(summary+prose.List(owed)+" were spent, and their price was then credited back or never billed.",
			c.dismiss("Once you have charged for that use in Stripe, or chosen not to"))
	}
	const failed = summary + "a payment failed or went back after its credits were spent. paidup takes nothing more from them for that."
	var collect Way
	for _, invoice := range c.Facts.Subscription.Invoices {
		// Paying such an invoice also pays for time, so it is asked for only where they would get that.
		if invoice.Outstanding() && c.Facts.GivesIfPaid(invoice.ID, c.Catalog.Policy, c.Now) && !invoice.Unapplied {
			collect.Steps = append(collect.Steps, Step{Act: Collect, Subject: invoice.ID})
		}
	}
	if len(collect.Steps) == 0 || c.Source.Reversed() {
		return advise(failed, c.dismiss("Once you have charged for that use in Stripe, or chosen not to"))
	}
	return advise(failed, collect, c.dismiss("If you forgive it"))
}

func (c Case) unclearChange() Advice {
	var lines []entitlement.Line
	var back Way
	for _, t := range c.fold().Timelines {
		i := slices.IndexFunc(t.Waiting, func(e *entitlement.Entry) bool { return e.Bill.ID == c.With })
		if t.Held == nil || i < 0 {
			continue
		}
		lines = append(lines, t.Waiting[i].Line)
		// Going back to another interval would make Stripe bill afresh.
		if t.Paid != nil && t.Paid.Interval == t.Held.Interval && t.Paid.Item != t.Held.Item {
			back.Steps = append(back.Steps, Step{Act: ChangeBack, Subject: c.Subject, Item: t.Held.ID, To: t.Paid.Item})
		}
	}
	if len(back.Steps) < len(lines) {
		back = c.dismiss("")
	}
	return advise("The subscription holds what the voided invoice "+c.With+" sold. Stripe does not say whether that was forgiven, so they keep what they last paid for until a later invoice is paid.",
		c.granting(lines).when("If they should have the change now"), back)
}

// Replaced advises on a subscription whose payment has failed, and in whose place they have paid for another purchase, c.With.
func Replaced(c Case) Advice {
	end := c.step(End)
	if c.Source.PaidUntil > c.Now {
		end.Until = c.Source.PaidUntil
	}
	return advise("They have since paid for "+c.With+" in its place.", c.ending(end).when("So that they are not charged for both"))
}

// ending ends the subscription, and then voids what Stripe would go on trying to collect. The other way round, a voided renewal would be a gift.
func (c Case) ending(end Step) Way {
	way := do(end)
	for _, invoice := range c.Facts.Subscription.Invoices {
		// A debit cannot be stopped, and the invoice of a pending update lapses by itself.
		if invoice.Outstanding() && invoice.State != entitlement.Processing && !invoice.Unapplied {
			way.Steps = append(way.Steps, Step{Act: Void, Subject: invoice.ID})
		}
	}
	return way
}
