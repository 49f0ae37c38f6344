package explain

import (
	"fmt"
	"maps"
	"slices"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// This file words the forecast. Every date and amount in it is a step's.

// next says what will become of a purchase.
func (q *inquiry) next(p Purchase) string {
	said := []string{q.standing(p)}
	for _, step := range p.steps {
		// The summary says until when it gives access.
		if step.Kind != Begins && step.Kind != Ends {
			said = append(said, step.Text)
		}
	}
	return prose.Sentences(said...)
}

// Later lists the steps of the forecast that the answer does not tell.
func (x Explanation) Later() []Step {
	answer := x.Diagnoses[0]
	return slices.DeleteFunc(slices.Clone(x.Forecast), func(s Step) bool { return s.Source != "" && s.Source == answer.source })
}

// Naming says which subscription a step is about, where its words do not.
func (x Explanation) Naming(s Step) string {
	if s.Kind != Owed && s.Kind != Lapses && s.Kind != Renews {
		return ""
	}
	return x.SourceName(s.Source)
}

// SourceName names a purchase or a grant as one would to the customer: "The subscription of pro".
func (x Explanation) SourceName(id string) string {
	for _, p := range x.Purchases {
		if p.ID == id && len(p.Plans) > 0 {
			return "The " + p.Noun() + " of " + prose.List(p.Plans)
		}
	}
	for _, grant := range x.Grants {
		if grant.ID == id {
			return "The grant of " + grant.Gives()
		}
	}
	if id == entitlement.FreeSource {
		return "The free allowance"
	}
	return "A purchase"
}

// standing says what a purchase waits for, where no step does.
func (q *inquiry) standing(p Purchase) string {
	s, sub, live := p.Source, p.Facts().Subscription, p.Ends > q.At
	switch {
	case s.Lacks() == entitlement.LackUnknown:
		return ""
	case s.Rule == entitlement.RuleDisputeOpen:
		return "Access returns by itself if the dispute is won."
	case s.Rule == entitlement.RuleOrderInvoiced:
		return "Access starts by itself when they pay it."
	case s.Rule == entitlement.RuleOrderPending:
		return "A bank debit clears by itself, usually within days, and a held payment when you capture it. Access then starts by itself."
	case s.Kind != entitlement.KindSubscription || sub.Status.Ended():
		return q.afterTheEnd(p, live)
	case s.Rule == entitlement.RulePaused:
		return "Access returns when it is resumed in Stripe."
	case s.Rule == entitlement.RuleTrialUnfinished:
		return "Access starts by itself when they finish giving a card."
	case sub.SetupUnfinished:
		return fmt.Sprintf("The trial ends on %s. They have not finished giving a card, so Stripe cannot charge them yet.", prose.Day(sub.TrialEnd))
	case sub.CollectionPaused:
		return "Collection is paused in Stripe, so they are not charged until it is resumed."
	case sub.CancelAt != 0 && sub.RenewsAt() == 0:
		return fmt.Sprintf("It is set to cancel on %s, and will not renew.", prose.Day(sub.CancelAt))
	case sub.RenewsAt() != 0 && sub.RenewsAt() <= q.At:
		return fmt.Sprintf("It was due to renew on %s, and Stripe has yet to do that.", prose.Day(sub.PeriodEnd))
	case sub.PendingUpdate:
		return "A change that they asked for applies only if they pay its invoice, and otherwise lapses."
	case !live && sub.RenewsAt() != 0 && !slices.ContainsFunc(p.steps, func(s Step) bool { return s.Kind == Owed }):
		return "The subscription is not canceled, and they have nothing to pay before it renews. For access sooner, cancel it and have them subscribe again."
	}
	return ""
}

func (q *inquiry) afterTheEnd(p Purchase, live bool) string {
	missed := slices.DeleteFunc(slices.Clone(p.Plans), func(plan string) bool {
		return slices.Contains(planNames(q.liveIn(p.Owner.Account)), plan) || !fallsShort(q.Entitlements.Features, q.featuresOf(record.Held{Plan: plan, Quantity: 1}))
	})
	switch {
	case p.Ends == entitlement.Forever:
		return ""
	case live:
		return "It does not renew."
	case len(p.steps) > 0:
		return ""
	case len(missed) > 0:
		return "To have " + prose.List(missed) + ", they need to buy again."
	}
	return ""
}

// wordStep words a step of a purchase, or of none.
func (q *inquiry) wordStep(p Purchase, s Step) string {
	day := prose.Day(s.At)
	var plans []string
	for _, gift := range s.Gives {
		plans = append(plans, gift.Plan)
	}
	what := prose.List(plans)
	if p.ID == "" {
		what = "the grant of " + what
	} else {
		what = "access to " + what
	}
	switch s.Kind {
	case Owed:
		return prose.Sentences(wordOwed(p, s), then("Once that is paid, it gives", s))
	case Lapses:
		return fmt.Sprintf("Unless it is paid, %s ends on %s.", what, day)
	case Renews:
		return wordRenewal(p, s)
	case Begins:
		return prose.Sentence(fmt.Sprintf("%s begins on %s", what, day))
	case Ends:
		if p.ID != "" {
			what += " by the " + p.Noun() + " of " + prose.Day(p.Facts().Created)
		}
		return prose.Sentence(fmt.Sprintf("%s ends on %s", what, day))
	case Refills:
		return fmt.Sprintf("More %s arrive on %s.", prose.List(slices.Sorted(maps.Keys(s.Credits))), day)
	case Expires:
		return fmt.Sprintf("%s expire on %s, unless they are spent.", credits(s), day)
	}
	return ""
}

func wordOwed(p Purchase, s Step) string {
	money, last, sub := billing.Money(s.Amount, s.Currency), s.bills[len(s.bills)-1], p.Ours.Subscription
	owe := fmt.Sprintf("They owe %s, on the invoice of %s.", money, prose.Day(last.Created))
	if len(s.bills) > 1 {
		owe = fmt.Sprintf("They owe %s, on %d invoices.", money, len(s.bills))
	}
	switch {
	case len(s.bills) == 1 && last.State == entitlement.Draft:
		return fmt.Sprintf("Stripe has drafted an invoice for %s, and usually sends or collects it within an hour or two.", money)
	case len(s.bills) == 1 && last.State == entitlement.Processing:
		return fmt.Sprintf("Their bank debit of %s clears or fails by itself, usually within days.", money)
	case last.State == entitlement.Failed && sub.Status == entitlement.PastDue && !sub.SendInvoice:
		return owe + " Stripe will retry as its settings allow, and they can also pay it themselves."
	}
	return owe + " They can pay it themselves."
}

func wordRenewal(p Purchase, s Step) string {
	sub, money := p.Ours.Subscription, billing.Money(s.Amount, s.Currency)
	if s.Estimate {
		money = "about " + money
	}
	var bills string
	switch {
	case s.Currency == "" && sub.SendInvoice:
		bills = "sends them an invoice"
	case s.Currency == "":
		bills = "charges them"
	case s.Amount == 0 && !s.Estimate:
		bills = "has nothing to charge"
	case sub.SendInvoice:
		bills = "sends them an invoice for " + money
	default:
		bills = "charges them " + money
	}
	text := fmt.Sprintf("It renews on %s, when Stripe %s.", prose.Day(s.At), bills)
	if sub.Status == entitlement.Trialing {
		text = fmt.Sprintf("The trial ends on %s, when Stripe %s.", prose.Day(s.At), bills)
	} else if p.steps[0].Kind == Owed {
		text = fmt.Sprintf("If what they owe is paid, it renews on %s, when Stripe %s.", prose.Day(s.At), bills)
	}
	// A renewal that only goes on with what they have needs no more words.
	live, _ := split(p.held, s.At-1)
	if slices.EqualFunc(s.Gives, live, func(g Gift, h record.Held) bool { return g.Plan == h.Plan && g.Quantity == h.Quantity }) || p.steps[0].Kind == Owed {
		if len(s.Credits) > 0 {
			return text + " That brings " + credits(s) + "."
		}
		return text
	}
	return prose.Sentences(text, then("It then gives", s))
}

// then words what a payment leads to. It is empty if that is nothing, or is not known.
func then(opening string, s Step) string {
	var gives []string
	for _, gift := range s.Gives {
		gives = append(gives, prose.Plan(gift.Plan, gift.Quantity)+" "+prose.Until(gift.Until))
	}
	switch {
	case len(gives) == 0:
		return ""
	case len(s.Credits) > 0:
		return fmt.Sprintf("%s %s, and brings %s.", opening, prose.List(gives), credits(s))
	}
	return opening + " " + prose.List(gives) + "."
}

func credits(s Step) string {
	var amounts []string
	for _, feature := range slices.Sorted(maps.Keys(s.Credits)) {
		amounts = append(amounts, prose.Number(s.Credits[feature])+" "+feature)
	}
	return prose.List(amounts)
}
