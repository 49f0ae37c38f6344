package advice

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/support/shell"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// Act is something that a person can do about a problem.
type Act string

// What is done in paidup.
const (
	Sync    Act = "sync"
	Replay  Act = "replay"
	Link    Act = "link"
	Grant   Act = "grant"
	Revoke  Act = "revoke"
	Dismiss Act = "dismiss"
	Upgrade Act = "upgrade"
)

// What is done in the catalogue, and then pushed.
const (
	MapPrice    Act = "map_price"
	AddPlan     Act = "add_plan"
	ApplyOthers Act = "apply_other_payments"
	// ImportHistory follows ApplyOthers where such payments were ignored, and so never stored.
	ImportHistory Act = "import_history"
)

// What is done in Stripe.
const (
	NamePlan     Act = "name_plan"
	Refund       Act = "refund"
	Collect      Act = "collect"
	Finalize     Act = "finalize"
	Void         Act = "void"
	Resume       Act = "resume"
	EndAtRenewal Act = "end_at_renewal"
	// End cancels a subscription at Until, or at once if that is zero.
	End          Act = "end"
	RemoveItem   Act = "remove_item"
	ChangeBack   Act = "change_back"
	DebitBalance Act = "debit_balance"
)

// Step is an act with its particulars. Its words and its command are made from them, so neither can say anything else.
type Step struct {
	Act Act
	// Subject is the id of what is acted on.
	Subject string
	// Account is whom to link or grant to. It is empty if that is for the person to find out.
	Account entitlement.AccountID
	// Plan, Quantity and Until are a grant's. With no plan, the person chooses the terms.
	Plan     string
	Quantity int64
	Until    entitlement.Time
	// Item is the subscription's item to remove or change, and To what it goes back to.
	Item string
	To   entitlement.Item
	// Amount is in the currency's smallest unit.
	Amount   int64
	Currency string
}

// Way is steps that together mend a problem.
type Way struct {
	// If is when this is the right way, as in "If it needs no access". It is empty for always.
	If    string
	Steps []Step
}

func do(steps ...Step) Way { return Way{Steps: steps} }

func (w Way) when(condition string) Way { return Way{condition, w.Steps} }

// String writes the way as a sentence.
func (w Way) String() string {
	var clauses []string
	for _, step := range w.Steps {
		clauses = append(clauses, step.String())
	}
	if w.If != "" {
		return w.If + ", " + strings.Join(clauses, ", then ") + "."
	}
	return prose.Sentence(strings.Join(clauses, ", then "))
}

// String writes the step as a clause in the imperative.
func (s Step) String() string {
	id := s.Subject
	switch s.Act {
	case Sync:
		return "sync it"
	case Replay:
		return "replay the event"
	case Link:
		return "link " + id + " to the id by which the app knows them"
	case Grant:
		if s.Plan == "" {
			return "grant access"
		}
		return "grant " + prose.Plan(s.Plan, s.Quantity) + " " + prose.Until(s.Until)
	case Revoke:
		return "revoke the grant"
	case Dismiss:
		return "dismiss the finding"
	case Upgrade:
		return "upgrade paidup"
	case MapPrice:
		return "add " + id + " to a plan's match and push the catalogue"
	case AddPlan:
		return "put the plan " + s.Plan + " in the catalogue and push it"
	case ApplyOthers:
		return "set other_payments to apply under policy and push the catalogue"
	case ImportHistory:
		return "run paidup import --history"
	case NamePlan:
		return "put the plan's name under " + entitlement.PlanKey + " in its metadata in Stripe"
	case Refund:
		return "refund " + id + " in full in Stripe"
	case Collect:
		return "have them pay the invoice " + id
	case Finalize:
		return "open the invoice " + id + " in Stripe, mend what stops it, such as a missing tax address, and finalise it"
	case Void:
		return "void the invoice " + id
	case Resume:
		return "resume " + id + " in Stripe, with its billing date unchanged and no proration"
	case EndAtRenewal:
		return "set " + id + " in Stripe to cancel at the end of its period"
	case End:
		if s.Until == 0 {
			return "cancel " + id + " in Stripe, with no proration"
		}
		return fmt.Sprintf("set %s in Stripe to cancel on %s at %s UTC, when its paid time ends, with no proration", id, prose.Day(s.Until), s.Until.UTC().Format("15:04"))
	case RemoveItem:
		return "remove the item " + s.Item + " from " + id + " in Stripe, with proration"
	case ChangeBack:
		return fmt.Sprintf("change the item %s of %s back to %s in Stripe, with no proration", s.Item, id, prose.Plan(s.To.Price, s.To.Quantity))
	case DebitBalance:
		return fmt.Sprintf("take %s of credit off the balance of %s in Stripe", billing.Money(s.Amount, s.Currency), id)
	}
	return string(s.Act)
}

// Command is the paidup command that does the step. It is empty for one that is done elsewhere.
func (s Step) Command() string {
	switch s.Act {
	case Sync:
		return shell.Command("sync", s.Subject)
	case Replay:
		return shell.Command("events", "replay", s.Subject)
	case Link:
		return shell.Link(s.Subject, s.Account)
	case Grant:
		if s.Plan == "" {
			return shell.Grant(s.Account, "PLAN", "--for", "7d")
		}
		terms := []string{"--until", s.Until.UTC().Format(time.RFC3339)}
		if s.Until == entitlement.Forever {
			terms = []string{"--forever"}
		}
		if s.Quantity > 1 {
			terms = append(terms, "--quantity", strconv.FormatInt(s.Quantity, 10))
		}
		return shell.Grant(s.Account, s.Plan, terms...)
	case Revoke:
		return shell.Command("revoke", s.Subject, "--reason", "REASON")
	case Dismiss:
		return shell.Command("findings", "dismiss", s.Subject, "--reason", "REASON")
	case MapPrice, AddPlan, ApplyOthers:
		return shell.Push
	default:
		return ""
	}
}
