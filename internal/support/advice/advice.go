// Package advice says what each problem means and what to do about it. Findings, explain and the
// console all print it. Its steps are data, so that internal/test/laws can follow them and see the problem go.
package advice

import (
	"fmt"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// UnreadablePurchase is the finding for a purchase that a comparison could not read.
const UnreadablePurchase entitlement.ProblemKind = "unreadable_purchase"

// Case is a problem, with all that its advice is made from.
type Case struct {
	entitlement.Problem
	Account entitlement.AccountID
	// Access is the whole account's, and Source the purchase or grant that has the problem.
	Access entitlement.Access
	Source entitlement.Source
	// Facts is set for a purchase, and Grant for a grant.
	Facts   entitlement.Facts
	Grant   *record.Grant
	Catalog entitlement.Catalog
	Now     entitlement.Time
	// Failure is why an unreadable purchase could not be read.
	Failure string
}

// Advice is what a problem means, in words for someone who is not an engineer, and the ways to mend it. Any one is enough.
type Advice struct {
	Summary string
	Ways    []Way
}

// NextStep writes the ways as sentences.
func (a Advice) NextStep() string {
	var said []string
	for i, way := range a.Ways {
		if i > 0 && way.If == "" {
			way.If = "Otherwise"
		}
		said = append(said, way.String())
	}
	return prose.Sentences(said...)
}

// First is the first step that has a command, other than a dismissal. It is zero if there is none.
func (a Advice) First() Step {
	for _, way := range a.Ways {
		if i := slices.IndexFunc(way.Steps, func(s Step) bool { return s.Command() != "" && s.Act != Dismiss }); i >= 0 {
			return way.Steps[i]
		}
	}
	return Step{}
}

func advise(summary string, ways ...Way) Advice {
	return Advice{summary, slices.DeleteFunc(ways, func(w Way) bool { return len(w.Steps) == 0 })}
}

func (c Case) step(act Act) Step { return Step{Act: act, Subject: c.Subject} }

func (c Case) dismiss(condition string) Way { return do(c.step(Dismiss)).when(condition) }

// For advises on a problem.
func For(c Case) Advice {
	switch c.Kind {
	case entitlement.PaidWithoutAccess:
		if c.Facts.Kind == entitlement.KindOrder {
			return c.paidOrder()
		}
		return c.paidSubscription()
	case entitlement.ActiveWithoutAccess:
		return c.activeWithoutAccess()
	case entitlement.PayingTwice:
		return c.payingTwice()
	case entitlement.UnpaidInvoiceCredited:
		return c.unpaidInvoiceCredited()
	case entitlement.CreditsUnpaid:
		return c.creditsUnpaid()
	case entitlement.UnclearChange:
		return c.unclearChange()
	case entitlement.UnmappedPrice:
		return advise(fmt.Sprintf("The price %s is paid for and matches no plan, so it gives nothing. If it is not meant to, it belongs in a plan with no features.", c.Subject),
			do(c.step(MapPrice)))
	case entitlement.UnknownStatus:
		return advise("Stripe gives this subscription a status that paidup does not know. Its access is unchanged.",
			do(c.step(Upgrade), c.step(Sync)), do(Step{Act: Grant, Account: c.Account}, c.step(Dismiss)).when("If their access would end before then"))
	case entitlement.UnclearPayment:
		payments := c.Facts.Payments()
		invoice := payments[max(slices.IndexFunc(payments, entitlement.Payment.Unclear), 0)].ID
		return advise("The invoice "+invoice+" was paid in several payments, and part of the money has gone back. Access is kept, since nothing says what that part bought.",
			c.dismiss("If they should keep it"), do(Step{Act: Refund, Subject: invoice}))
	case entitlement.GrantPaymentReversed:
		return advise(fmt.Sprintf("This grant of %s cites the payment %s, which has since been %s. The grant still gives access.", c.Grant.Gives(), c.Grant.Payment, c.Grant.Cited.Standing()),
			do(c.step(Revoke)), c.dismiss("If it should stand"))
	case entitlement.GrantWithoutPlan:
		return advise("This grant's plan, "+c.Grant.Plan+", is not in the catalogue, so it gives nothing.",
			do(Step{Act: AddPlan, Subject: c.Subject, Plan: c.Grant.Plan}), do(c.step(Revoke)).when("If the plan is gone for good"))
	case entitlement.UnlinkedPayer:
		return advise("Nothing says whose payment this is, so the access is held under "+c.Subject+".", do(c.step(Link)))
	}
	return advise("A comparison with Stripe could not read it, so its access is unchanged. "+prose.Sentence(c.Failure)+" A key for another Stripe account or mode can cause that.",
		do(c.step(Sync)))
}

func (c Case) paidOrder() Advice {
	const outside = "This payment gives nothing, because it was not made through Checkout and "
	switch plan := c.Facts.Order.Plan; {
	case c.Source.Rule == entitlement.RuleOrderReported:
		return advise(outside+"other_payments is report.", do(c.step(ApplyOthers)).when("If every such payment should give its plan"),
			do(Step{Act: Grant, Account: c.Account}, c.step(Dismiss)).when("If only this one should"), c.dismiss(""))
	case c.Source.Rule == entitlement.RuleOrderIgnored:
		return advise(outside+"the catalogue ignores such payments.", do(c.step(ApplyOthers), c.step(ImportHistory)).when("If they should give access"))
	case plan != "":
		return advise(fmt.Sprintf("This payment names the plan %q, which is not in the catalogue, so it gives nothing.", plan),
			do(c.step(NamePlan), c.step(Sync)).when("If that name is a mistake"), do(Step{Act: AddPlan, Subject: c.Subject, Plan: plan}))
	}
	return advise("This payment does not say which plan it bought, so it gives nothing.", do(c.step(NamePlan), c.step(Sync)), c.dismiss("If it needs no access"))
}

func (c Case) payingTwice() Advice {
	summary := fmt.Sprintf("They pay twice: %s gives the same plan as %s, or adds nothing to it.", c.Subject, c.With)
	elsewhere := do(c.step(Link)).when("If it was bought for someone else")
	other, _ := c.Access.Source(c.With)
	var remove []Step
	if c.Facts.Kind == entitlement.KindSubscription {
		for _, item := range c.Facts.Subscription.Items {
			if plan, _ := c.Catalog.Match(item.Item); slices.ContainsFunc(other.Holdings, func(h entitlement.Holding) bool { return h.Plan == plan }) && !c.adds(plan) {
				remove = append(remove, Step{Act: RemoveItem, Subject: c.Subject, Item: item.ID})
			}
		}
	}
	switch needed := c.givesMore(); {
	case needed && len(remove) > 0 && len(remove) < len(c.Facts.Items()):
		return advise(summary+" It also gives something that the other does not.", do(remove...), elsewhere)
	case needed:
		return advise(summary+" It also gives something that the other does not, so ending it would take that away.", c.dismiss("Once any refund of the doubled part is agreed"), elsewhere)
	case c.Facts.Kind == entitlement.KindOrder:
		return advise(summary, do(c.step(Refund)), elsewhere)
	}
	return advise(summary+" Ending it costs them least, and they keep the time that they paid for.", c.ending(c.step(EndAtRenewal)), elsewhere)
}

// adds reports whether a second unit of a plan raises a limit.
func (c Case) adds(name string) bool {
	plan, _ := c.Catalog.Plan(name)
	for _, allowance := range plan.Features {
		if allowance == entitlement.PerUnit || allowance.Add != 0 {
			return true
		}
	}
	return false
}

// givesMore reports whether, without the source, the account would lack a feature or have a lower limit.
func (c Case) givesMore() bool {
	without := c.Access
	without.Sources = slices.DeleteFunc(slices.Clone(without.Sources), func(s entitlement.Source) bool { return s.ID == c.Source.ID })
	d := entitlement.WhatChanges(entitlement.Position{Access: c.Access, Free: c.Catalog.Free}, entitlement.Position{Access: without, Free: c.Catalog.Free}, c.Now)
	return slices.ContainsFunc(d.Features, func(f entitlement.FeatureDifference) bool {
		return f.From == 0 && f.Was.Balance == 0 && (f.Shift == entitlement.ShiftLoses || f.Shift == entitlement.ShiftLowered)
	})
}
