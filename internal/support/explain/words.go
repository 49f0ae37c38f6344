package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// plainly words a rule as one would to the customer. One that is missing reads well enough as the rule words itself.
var plainly = map[entitlement.Rule]string{
	entitlement.RuleTrial:          "They are on a free trial.",
	entitlement.RuleTrialUnpaid:    "The first payment after the trial failed.",
	entitlement.RuleWaived:         "This period is not being charged for.",
	entitlement.RulePaid:           "The subscription is paid up.",
	entitlement.RuleArrears:        "They are billed afterwards for what they use.",
	entitlement.RuleNothingBilled:  "The subscription is active, and nothing is owed.",
	entitlement.RuleDebitPending:   "Their bank debit has not cleared yet.",
	entitlement.RuleInvoiceOpen:    "Their invoice has been sent, and is not paid yet.",
	entitlement.RuleRenewing:       "The latest invoice is not paid yet.",
	entitlement.RulePastDue:        "The latest payment failed, or is overdue.",
	entitlement.RuleUnpaid:         "The renewal was never paid, and Stripe has stopped trying to collect it.",
	entitlement.RulePaidTimeKept:   "The subscription is canceled, and they keep the time that they paid for.",
	entitlement.RuleOrderUnmatched: "Nothing that it bought matches a plan, and its metadata names none.",
	entitlement.RuleOrderReported:  "It was not made through Checkout, and the catalogue gives no access for such payments.",
	entitlement.RuleOrderIgnored:   "It was not made through Checkout, and the catalogue ignores such payments.",
}

func plain(rule entitlement.Rule) string {
	return cmp.Or(plainly[rule], entitlement.Decision{Rule: rule}.Reason())
}

// why words a purchase's stored decision.
func why(p Purchase) string {
	s, sub := p.Source, p.Facts().Subscription
	text := plain(s.Rule)
	switch {
	case s.RevokedBy != "":
		return plain(s.RevokedBy) + " Only the time that other payments bought is left."
	case s.Rule == entitlement.RuleOrderPaid && p.Ends != entitlement.Forever && !p.pack:
		text = fmt.Sprintf("The %s of %s bought that much time.", p.Noun(), prose.Day(s.Start))
	case s.Rule == entitlement.RuleOrderPaid:
		text = fmt.Sprintf("The %s was paid on %s.", p.Noun(), prose.Day(s.Start))
	case s.Rule == entitlement.RulePastDue && sub.SendInvoice:
		text = "Their invoice is overdue."
	case s.Rule == entitlement.RulePastDue:
		text = cmp.Or(failure(s.Awaits), text)
	case s.Rule == entitlement.RuleCanceled, s.Rule == entitlement.RulePaidTimeKept:
		text = sentences(failure(s.Awaits), text)
	}
	if s.OldPlan {
		text += " Their latest change of plan is not paid for, so they have what they last paid for."
	}
	return text
}

// failure dates the payment that is awaited, if it was tried and not made.
func failure(a entitlement.Awaited) string {
	what := cmp.Or(map[entitlement.InvoiceReason]string{entitlement.Renewal: "renewal", entitlement.FirstInvoice: "first payment"}[a.Reason], "payment")
	switch a.State {
	case "", entitlement.Open:
		return ""
	case entitlement.NeedsAction:
		return fmt.Sprintf("The %s of %s is waiting for them to confirm it with their bank.", what, prose.Day(a.Created))
	default:
		return fmt.Sprintf("The %s of %s failed.", what, prose.Day(a.Created))
	}
}

const (
	stripeRetries = "Stripe will retry as its settings allow, and they can also pay the invoice themselves."
	debitClears   = "The debit clears or fails by itself, usually within days."
)

// nextWith says what will become of a purchase that gives access.
func nextWith(p Purchase, now record.Time) string {
	s, sub := p.Source, p.Facts().Subscription
	unlessPaid := "Unless it is paid, " + firstToEnd(p, now)
	switch {
	case s.Kind != entitlement.KindSubscription && p.Ends == entitlement.Forever:
		return ""
	case s.Kind != entitlement.KindSubscription, s.Rule == entitlement.RulePaidTimeKept:
		return "It does not renew."
	case s.Scheduled:
		return fmt.Sprintf("It is set to cancel on %s, and will not renew.", prose.Day(sub.CancelAt))
	case s.RevokedBy != "", s.Rule == entitlement.RuleWaivedRevoked:
		return "The next period gives access once it is paid."
	case s.Rule == entitlement.RuleTrial && sub.SetupUnfinished:
		return fmt.Sprintf("The trial ends on %s. They have not finished giving a card, so Stripe cannot charge them yet.", prose.Day(sub.TrialEnd))
	case s.Rule == entitlement.RuleTrial:
		return fmt.Sprintf("The trial ends on %s, and Stripe then %s.", prose.Day(sub.TrialEnd), collects(sub))
	case s.Rule == entitlement.RuleDebitPending:
		return debitClears + " Nothing needs doing."
	case s.Rule == entitlement.RulePastDue && !sub.SendInvoice, s.Rule == entitlement.RuleTrialUnpaid:
		return stripeRetries + " " + unlessPaid
	case s.Rule == entitlement.RulePastDue, s.Rule == entitlement.RuleInvoiceOpen, s.Rule == entitlement.RuleUnpaid:
		return unlessPaid
	case s.Rule == entitlement.RuleRenewing:
		return "Stripe usually collects it within an hour or two. " + unlessPaid
	case sub.CollectionPaused:
		return "Collection is paused in Stripe, so they are not charged until it is resumed."
	case sub.PeriodEnd <= now:
		return fmt.Sprintf("It was due to renew on %s, and Stripe has yet to do that.", prose.Day(sub.PeriodEnd))
	}
	return fmt.Sprintf("It renews on %s, when Stripe %s.", prose.Day(sub.PeriodEnd), collects(sub))
}

// firstToEnd words the next end among a purchase's items, of which one has yet to come.
func firstToEnd(p Purchase, now record.Time) string {
	live, _ := split(p.held, now)
	end := slices.MinFunc(live, func(a, b record.Held) int { return cmp.Compare(a.Until, b.Until) }).Until
	if rest, first := split(live, end); len(rest) > 0 {
		return fmt.Sprintf("access to %s ends on %s.", list(planNames(first)), prose.Day(end))
	}
	return fmt.Sprintf("access ends on %s.", prose.Day(end))
}

func collects(sub *entitlement.Subscription) string {
	if sub.SendInvoice {
		return "sends them an invoice"
	}
	return "charges them"
}

// nextWithout says what would make a purchase give access again.
func nextWithout(p Purchase) string {
	sub := p.Facts().Subscription
	renews := p.Source.Kind == entitlement.KindSubscription && !sub.Status.Ended()
	switch causeOf(p.Source.Decision) {
	case PaymentPending:
		if p.Source.Rule == entitlement.RuleOrderInvoiced {
			return "Access starts by itself when they pay it."
		}
		return "A bank debit clears by itself, usually within days, and a held payment when you capture it. Access then starts by itself."
	case Refunded, Disputed:
		if renews {
			return fmt.Sprintf("The subscription is not canceled: on %s Stripe %s again, and that payment restores access.", prose.Day(sub.PeriodEnd), collects(sub))
		}
	case Unknown:
		return ""
	default:
	}
	switch {
	case p.Source.Rule == entitlement.RuleDisputeOpen:
		return "Access returns by itself if the dispute is won."
	case !renews:
		return "To have access, they need to buy again."
	case p.Source.Rule == entitlement.RulePaused:
		return "Access returns when it is resumed in Stripe."
	case p.Source.Rule == entitlement.RuleTrialUnfinished:
		return "Access starts by itself when they finish giving a card."
	case sub.Status == entitlement.PastDue && !sub.SendInvoice:
		return stripeRetries + " Access returns by itself once it is paid."
	}
	return "Access follows by itself once the invoice is paid."
}
