package explain

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// StepKind says what a step of the forecast is.
type StepKind string

// The kinds of step.
const (
	// Owed is the invoices that are waiting to be paid now. Gives is what the subscription gives once they are.
	Owed StepKind = "owed"
	// Lapses is when the plans in Gives end if those invoices stay as they are. It is the only step that assumes no payment.
	Lapses StepKind = "lapses"
	// Renews is the next invoice. Gives is what the subscription gives once it is paid.
	Renews StepKind = "renews"
	// Begins and Ends are when the source starts or stops giving the plans in Gives.
	Begins StepKind = "begins"
	Ends   StepKind = "ends"
	// Refills is when more of the credits in Credits arrive, and Expires when that many go unless they are spent.
	Refills StepKind = "refills"
	Expires StepKind = "expires"
)

// Step is one thing that happens next.
type Step struct {
	At   record.Time `json:"at"`
	Kind StepKind    `json:"kind"`
	// Source is the purchase or grant. It is empty for a step about a whole balance.
	Source string `json:"source,omitempty"`
	// Amount is in the currency's smallest unit. Currency is empty if there is none, or Stripe could not say.
	Amount   int64  `json:"amount,omitempty"`
	Currency string `json:"currency,omitempty"`
	// Estimate is set if usage, or a balance that another subscription draws on first, may change the amount.
	Estimate bool `json:"estimate,omitempty"`
	// Invoices lists those that are owed.
	Invoices []string `json:"invoices,omitempty"`
	Gives    []Gift   `json:"gives,omitempty"`
	// Credits is, by feature, how many arrive or expire. It is zero for a refill, whose size is not forecast.
	Credits map[string]int64 `json:"credits,omitempty"`
	Text    string           `json:"text"`

	bills []entitlement.Invoice
}

// Gift is a plan that a source gives.
type Gift struct {
	Plan     string      `json:"plan"`
	Quantity int64       `json:"quantity"`
	Until    record.Time `json:"until"`
}

func giftsOf(held []record.Held) (gifts []Gift) {
	for _, h := range held {
		gifts = append(gifts, Gift{h.Plan, h.Quantity, h.Until})
	}
	return gifts
}

// readForecast runs the account forward. A subscription's coming payments are committed in a rehearsal, so the rules that will apply are those that forecast.
func (q *inquiry) readForecast(ctx context.Context) error {
	account := q.accounts[q.account()]
	for i := range q.Purchases {
		p := &q.Purchases[i]
		switch {
		case !q.owns(*p) || p.Ours == nil || p.Differs || p.usedUp || p.pack:
		case p.Ours.Kind == entitlement.KindSubscription && p.Ours.UnknownStatus == "":
			if err := q.runForward(ctx, p); err != nil {
				return fmt.Errorf("forecast %s: %w", p.ID, err)
			}
		default:
			p.steps = q.turns(p.ID, Ends, p.held)
		}
	}
	q.markSharedBalances()
	for i, p := range q.Purchases {
		for j, step := range p.steps {
			p.steps[j].Text = q.wordStep(p, step)
		}
		q.Forecast = append(q.Forecast, q.Purchases[i].steps...)
	}
	var others []Step
	for _, grant := range q.Grants {
		if grant.Plan != "" {
			others = append(others, q.turns(grant.ID, Ends, heldBy(record.HeldIn(account), grant.ID))...)
		}
	}
	paidUp, err := q.oncePaid(ctx)
	if err != nil {
		return err
	}
	for _, step := range append(others, q.creditSteps(paidUp)...) {
		step.Text = q.wordStep(Purchase{}, step)
		q.Forecast = append(q.Forecast, step)
	}
	slices.SortStableFunc(q.Forecast, func(a, b Step) int { return cmp.Compare(a.At, b.At) })
	return nil
}

// oncePaid is the account's access as it will be when all that it owes is paid.
func (q *inquiry) oncePaid(ctx context.Context) (entitlement.Access, error) {
	var readings []engine.Supposed
	for _, p := range q.Purchases {
		if len(p.steps) > 0 && p.steps[0].Kind == Owed {
			readings = append(readings, engine.Supposed{At: q.At, Facts: p.Ours.Paying(p.steps[0].bills, q.At)})
		}
	}
	access := q.accounts[q.account()]
	outcomes, err := q.Reader.Suppose(ctx, readings...)
	for _, o := range slices.Concat(outcomes...) {
		access = o.After
	}
	return access, err
}

// turns lists when the plans that a source holds begin, and as steps of that kind when they end.
func (q *inquiry) turns(source string, ending StepKind, held []record.Held) (steps []Step) {
	add := func(kind StepKind, at record.Time, h record.Held) {
		if at <= q.At || at == entitlement.Forever {
			return
		}
		i := slices.IndexFunc(steps, func(s Step) bool { return s.Kind == kind && s.At == at })
		if i < 0 {
			i, steps = len(steps), append(steps, Step{At: at, Kind: kind, Source: source})
		}
		steps[i].Gives = append(steps[i].Gives, Gift{h.Plan, h.Quantity, h.Until})
	}
	for _, h := range held {
		add(Begins, h.From, h)
		add(ending, h.Until, h)
	}
	slices.SortStableFunc(steps, func(a, b Step) int { return cmp.Compare(a.At, b.At) })
	return steps
}

// runForward forecasts a subscription up to its next renewal.
func (q *inquiry) runForward(ctx context.Context, p *Purchase) error {
	facts, held := *p.Ours, p.held
	var readings []engine.Supposed
	var steps []Step
	if coming := facts.Coming(q.catalog.Policy, q.At); len(coming) > 0 {
		owed := Step{At: q.At, Kind: Owed, Source: p.ID, Currency: coming[0].Currency, bills: coming}
		for _, invoice := range coming {
			owed.Amount, owed.Invoices = owed.Amount+invoice.Amount, append(owed.Invoices, invoice.ID)
		}
		facts = facts.Paying(coming, q.At)
		readings, steps = append(readings, engine.Supposed{At: q.At, Facts: facts}), append(steps, owed)
	}
	renews := facts.Subscription.RenewsAt()
	if renews > q.At && !facts.Subscription.SetupUnfinished {
		step, whole := q.nextInvoice(ctx, *p, renews)
		if steps = append(steps, step); whole {
			readings = append(readings, engine.Supposed{At: renews, Facts: facts.Renewing(step.bills[0])})
		}
	}
	outcomes, err := q.Reader.Suppose(ctx, readings...)
	if err != nil {
		return err
	}
	for i, all := range outcomes {
		for _, o := range all {
			live, _ := split(heldBy(record.HeldIn(o.After), p.ID), readings[i].At)
			steps[i].Gives, steps[i].Credits = giftsOf(live), q.creditsBrought(o, p.ID, readings[i].At)
			if steps[i].Kind == Owed {
				held = live
			}
		}
	}
	p.steps = steps
	if len(steps) > 0 && steps[0].Kind == Owed {
		// What a payment would not lengthen does not hang on it, nor does what a renewal may carry on first, paid or waived.
		hanging := slices.DeleteFunc(slices.Clone(p.held), func(h record.Held) bool {
			return slices.Contains(held, h) || (renews != 0 || facts.Subscription.CollectionPaused) && facts.Subscription.PeriodEnd < h.Until
		})
		p.steps = slices.Insert(steps, 1, q.turns(p.ID, Lapses, hanging)...)
	}
	if renews == 0 && !facts.Subscription.CollectionPaused && (facts.Subscription.Status != entitlement.Trialing || facts.Subscription.CancelAt != 0) {
		p.steps = append(p.steps, q.turns(p.ID, Ends, held)...)
	}
	return nil
}

// nextInvoice asks Stripe what a renewal will bill. Without an answer the step has only its date.
func (q *inquiry) nextInvoice(ctx context.Context, p Purchase, at record.Time) (step Step, whole bool) {
	step = Step{At: at, Kind: Renews, Source: p.ID}
	if p.Stripe == nil {
		return step, false
	}
	invoice, whole, err := q.Finder.Stripe.NextInvoice(ctx, p.ID)
	if err != nil || invoice.Created != at {
		return step, false
	}
	step.Amount, step.Currency, step.bills = invoice.Amount, invoice.Currency, []entitlement.Invoice{invoice}
	step.Estimate = slices.ContainsFunc(p.Ours.Items(), func(item entitlement.Item) bool { return item.Metered })
	return step, whole
}

// markSharedBalances makes an estimate of each renewal that draws on a customer's balance after another
// of their subscriptions has, or has added to it. Stripe previews each as if it came first.
func (q *inquiry) markSharedBalances() {
	movesBalance := func(s Step) bool { return s.Kind == Renews && len(s.bills) > 0 && s.bills[0].Total != s.Amount }
	for _, p := range q.Purchases {
		for i, step := range p.steps {
			for _, other := range q.Purchases {
				if other.Customer != p.Customer || step.Kind != Renews {
					continue
				}
				if p.steps[i].Estimate = p.steps[i].Estimate || holdsBalance(other); other.ID == p.ID {
					continue
				}
				// Stripe makes an invoice, which takes from the balance, even where it does not collect it.
				sub := other.Facts().Subscription
				invoicedFirst := sub != nil && !sub.Status.Ended() && sub.PeriodEnd <= step.At && sub.PeriodEnd < cmp.Or(sub.CancelAt, entitlement.Forever)
				if invoicedFirst && movesBalance(step) || q.settlesAChange(other, step.At) ||
					slices.ContainsFunc(other.steps, func(first Step) bool { return first.At <= step.At && movesBalance(first) }) {
					p.steps[i].Estimate = true
				}
			}
		}
	}
}

// holdsBalance reports whether the invoice of a pending update has taken from the customer's balance, which gets that back if the update lapses.
func holdsBalance(p Purchase) bool {
	f := p.Facts()
	return f.Kind == entitlement.KindSubscription && slices.ContainsFunc(f.Subscription.Invoices, func(i entitlement.Invoice) bool {
		return i.Unapplied && i.Outstanding() && i.FromBalance > 0
	})
}

// settlesAChange reports whether a subscription ends by t with a change that is not billed yet, and so may move the balance.
func (q *inquiry) settlesAChange(p Purchase, t record.Time) bool {
	f := p.Facts()
	if f.Kind != entitlement.KindSubscription || f.Subscription.Status.Ended() || f.Subscription.CancelAt == 0 || f.Subscription.CancelAt > t {
		return false
	}
	return slices.ContainsFunc(entitlement.FoldOf(f, q.catalog.Policy).Timelines, func(line *entitlement.Timeline) bool {
		if len(line.Entries) == 0 {
			return true
		}
		last := line.Entries[len(line.Entries)-1]
		return !last.Credit && last.Until > q.At && (line.Held == nil || line.Held.Item != last.Item)
	})
}

// creditsBrought is, by feature, how many more credits a source has to spend at t for an outcome.
func (q *inquiry) creditsBrought(o engine.Outcome, source string, t record.Time) (brought map[string]int64) {
	left := func(access entitlement.Access, feature string, counts func(entitlement.Lot) bool) (sum int64) {
		for _, lot := range access.Balance(feature, t, q.catalog.Free).Lots {
			if lot.Source == source && counts(lot) {
				sum += lot.Left
			}
		}
		return sum
	}
	for feature := range o.After.Balances(t, q.catalog.Free) {
		var more int64
		if every := func(entitlement.Lot) bool { return true }; t == q.At {
			more = left(o.After, feature, every) - left(o.Before, feature, every)
		} else {
			more = left(o.After, feature, func(lot entitlement.Lot) bool { return lot.Arrived == t })
		}
		if more > 0 {
			if brought == nil {
				brought = map[string]int64{}
			}
			brought[feature] = more
		}
	}
	return brought
}

// creditSteps lists each balance's next refill, unless a renewal brings credits by then, and the first of its credits to expire with none to follow them.
func (q *inquiry) creditSteps(account entitlement.Access) (steps []Step) {
	balances := account.Balances(q.At, q.catalog.Free)
	for _, feature := range slices.Sorted(maps.Keys(balances)) {
		b := balances[feature]
		told := slices.ContainsFunc(q.Forecast, func(s Step) bool { return s.Kind == Renews && s.At <= b.RefillsAt && s.Credits[feature] > 0 })
		if b.RefillsAt != entitlement.Forever && !told && !b.Unlimited {
			steps = append(steps, Step{At: b.RefillsAt, Kind: Refills, Credits: map[string]int64{feature: 0}})
		}
		single := slices.DeleteFunc(slices.Clone(b.Lots), func(lot entitlement.Lot) bool {
			source, _ := account.Source(lot.Source)
			return source.Kind != entitlement.KindOrder && !source.IsGrant() || lot.Ends == b.RefillsAt
		})
		if credits, at := firstToExpire(single); credits > 0 {
			steps = append(steps, Step{At: at, Kind: Expires, Credits: map[string]int64{feature: credits}})
		}
	}
	return steps
}
