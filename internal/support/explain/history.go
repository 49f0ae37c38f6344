package explain

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// Entry is a change in the account's history, in words.
type Entry struct {
	At     record.Time `json:"at"`
	Source string      `json:"source,omitempty"`
	// What is what happened, and Access what the purchase or grant gave as a result.
	What   string `json:"what"`
	Access string `json:"access,omitempty"`
	// By is who or what made the change, and Ref the id of the event or the run.
	By  string `json:"by,omitempty"`
	Ref string `json:"ref,omitempty"`

	// step is set if the plan changed.
	step string
}

// change is a history entry with what it takes to word it.
type change struct {
	record.Change
	// before is its source's decision until then, and noun what sort of purchase that is.
	before entitlement.Decision
	noun   string
}

// own is the part of the effect that is about the change's source, if it has one.
func (c change) own() (had, has []record.Held) {
	if c.Source == "" {
		return c.Had, c.Has
	}
	return heldBy(c.Had, c.Source), heldBy(c.Has, c.Source)
}

func (q *inquiry) purchase(id string) Purchase {
	if i := slices.IndexFunc(q.Purchases, func(p Purchase) bool { return p.ID == id }); i >= 0 {
		return q.Purchases[i]
	}
	return Purchase{ID: id}
}

// completed returns the timeline oldest first.
func (q *inquiry) completed() []change {
	var changes []change
	latest := map[string]entitlement.Decision{}
	for _, stored := range slices.Backward(q.Timeline) {
		c := change{Change: *stored, before: latest[stored.Source], noun: q.purchase(stored.Source).Noun()}
		c.Had, c.Has = q.named(c.Had), q.named(c.Has)
		changes = append(changes, c)
		latest[stored.Source] = stored.Decision
	}
	return changes
}

func (q *inquiry) story(changes []change) (entries []Entry) {
	for _, c := range slices.Backward(changes) {
		entry := Entry{At: c.At, Source: c.Source, What: q.happened(c), Access: q.outcome(c)}
		if entry.By, entry.Ref = author(c.Cause); c.Source != "" {
			entry.step = q.stepOf(c)
		}
		entries = append(entries, entry)
	}
	return entries
}

// stepOf words what a change did to a source's plans. Going back to those last paid for was nobody's choice.
func (q *inquiry) stepOf(c change) string {
	had, has := c.own()
	step := q.planChange(had, has)
	if step != "" && c.Decision.OldPlan && !c.before.OldPlan {
		return "Fell back to " + prose.List(amounts(has))
	}
	return step
}

// latestPlanChange tells of a purchase's last change of plan, if that was recent.
func (q *inquiry) latestPlanChange(source string) string {
	for _, entry := range q.Story {
		if entry.Source == source && entry.step != "" && entry.At > q.At.Add(-recently) {
			return fmt.Sprintf("%s on %s.", entry.step, prose.Day(entry.At))
		}
	}
	return ""
}

func author(cause record.Cause) (by, ref string) {
	switch cause.Kind {
	case record.ByEvent:
		return "Stripe", cause.Ref
	case record.ByReconcile:
		return "a comparison with Stripe", cause.Ref
	case record.ByCatalog:
		return "version " + cause.Ref + " of the catalogue", ""
	case record.ByOperator:
		return cause.Ref, ""
	case record.BySuccessPage:
		return "the app's success page", ""
	case record.ByClock:
		return "", ""
	}
	return prose.Words(cause.Kind), cause.Ref
}

// happened says what a change was.
func (q *inquiry) happened(c change) string {
	had, has := c.own()
	switch {
	case c.Cause.Kind == record.ByClock && len(had) > 0:
		return accessTo(planNames(had)) + " ran out."
	case c.Cause.Kind == record.ByClock && len(has) > 0:
		return accessTo(planNames(has)) + " began."
	case c.Decision.Rule == entitlement.RuleGrantRevoked:
		return "A grant was revoked."
	case c.Source == "", c.Kind == record.Noted, c.Decision.Rule == entitlement.RuleGranted:
		return prose.Sentence(c.What)
	case c.Kind == record.MovedOut:
		return "The " + c.noun + " was moved to another account."
	case c.Kind == record.MovedIn:
		return "The " + c.noun + " was moved to this account."
	case c.Kind == record.Added:
		return began(c)
	}
	var step string
	if step = q.stepOf(c); step != "" {
		step += "."
	}
	return cmp.Or(prose.Sentences(step, paymentNews(c), turn(c)), "Its details changed in Stripe.")
}

// began words the first that was seen of a purchase.
func began(c change) string {
	_, has := c.own()
	plans, rule := prose.List(amounts(without(has, []record.Held{{}}))), c.Decision.Rule
	with := func(verb, joint string) string {
		if plans == "" {
			return verb + "."
		}
		return verb + joint + plans + "."
	}
	switch {
	case c.Cause.Kind == record.ByReconcile:
		return prose.Sentences(with("The "+c.noun+" was found in Stripe", ", for "), plain(rule))
	case c.Decision.Until == 0:
		return prose.Sentences("A new "+c.noun+".", plain(rule))
	case rule == entitlement.RuleTrial:
		return with("Started a trial", " of ")
	case rule != entitlement.RuleOrderPaid:
		return with("Subscribed", " to ")
	case plans == "":
		return "Paid for a new " + c.noun + "."
	}
	return "Bought " + plans + "."
}

func paymentNews(c change) string {
	p := c.Payment
	if p == nil {
		return ""
	}
	money := billing.Money(p.Amount, p.Currency)
	switch payment := "The payment of " + money; {
	case p.HasDispute(entitlement.DisputeLost):
		return payment + " was lost in a dispute."
	case p.HasDispute(entitlement.DisputeOpen):
		return payment + " was disputed."
	case p.FullyRefunded():
		return payment + " was refunded."
	case p.Refunded() > 0:
		return fmt.Sprintf("%s of the %s paid was refunded.", billing.Money(p.Refunded(), p.Currency), money)
	case p.CreditNotes > 0:
		return fmt.Sprintf("%s got a credit note for %s.", payment, billing.Money(p.CreditNotes, p.Currency))
	case len(p.Disputes) > 0:
		return fmt.Sprintf("%s stands. Its dispute: %s.", payment, prose.Words(p.Disputes[len(p.Disputes)-1].Status))
	case p.State == entitlement.Paid:
		return "Paid " + money + "."
	case p.State == entitlement.Failed:
		return payment + " failed."
	case p.State == entitlement.Draft, p.State == entitlement.Open:
		return "An invoice for " + money + " was made."
	default:
		return fmt.Sprintf("%s is %s.", payment, p.Standing())
	}
}

// turn words a change in a purchase's standing that its payment does not already tell.
func turn(c change) string {
	was, is := c.before, c.Decision
	switch {
	case is.Scheduled && !was.Scheduled:
		return "The subscription was set to cancel."
	case was.Scheduled && !is.Scheduled && is.Until != 0 && is.Rule != entitlement.RulePaidTimeKept:
		return "The cancellation was called off."
	case is.Rule == was.Rule:
		return ""
	case is.Rule == entitlement.RuleCanceled, is.Rule == entitlement.RulePaidTimeKept:
		return "The subscription was canceled."
	case is.Rule == entitlement.RulePaused:
		return "The subscription was paused."
	case was.Rule == entitlement.RulePaused:
		return "The subscription was resumed."
	case was.Rule == entitlement.RuleTrial:
		return "The trial ended."
	case c.Payment != nil && is.Rule != entitlement.RuleUnpaid:
		return ""
	}
	return plain(is.Rule)
}

// outcome says what a change left the account with, or took.
func (q *inquiry) outcome(c change) string {
	had, has := c.own()
	var gives, lost string
	if len(has) > 0 {
		gives = "Gives " + withTerms(has, c.At) + "."
	}
	if gone := without(had, has); len(gone) > 0 && (len(has) == 0 || c.Source == "") {
		lost = accessTo(planNames(gone)) + " ended."
	}
	switch {
	case c.Cause.Kind == record.ByClock:
		return gives
	case c.Kind == record.Noted && c.Decision.Until != 0:
		return ""
	case c.Source != "" && gives+lost == "":
		return "Gives no access."
	}
	return prose.Sentences(gives, lost)
}
