package explain

import (
	"cmp"
	"fmt"

	"github.com/paidup-dev/paidup/internal/entitlement"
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
		text = prose.Sentences(failure(s.Awaits), text)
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
