package laws

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/support/advice"
	"github.com/paidup-dev/paidup/internal/support/explain"
	"github.com/paidup-dev/paidup/internal/support/findings"
)

const (
	adviceMends      law = "following advice ends the problem, and rings no new alarm"
	adviceKeepsTime  law = "following advice takes no time that is paid for"
	adviceSavesMoney law = "following advice costs no payer money that they should keep"
)

// replaced is the kind of the advice about a failed subscription that another has taken the place of.
const replaced = "replaced"

// TestAdvice does what each finding and each cause says, in each of the ways that it offers.
func TestAdvice(t *testing.T) {
	var followed sync.Map
	s := suite{
		catalog: mustParse(tellingYAML), opening: subscribe, maxSteps: 10, verbs: stocked(everyday, mishaps),
		watch: func(w *world) { w.atEnd = append(w.atEnd, func() { w.checkAdvice(&followed) }) },
	}
	s.run(t)
	wanted := []string{
		replaced, string(explain.EventFailed), string(explain.EventDismissed), string(explain.EventNeverCame),
		string(explain.Unlinked), string(explain.LinkedElsewhere), string(explain.PriceNotInCatalog),
	}
	for _, kind := range findings.Kinds() {
		wanted = append(wanted, string(kind))
	}
	for _, kind := range wanted {
		if _, met := followed.Load(kind); !met && *stories >= 200 {
			t.Errorf("no story met %s, so its advice was not followed", kind)
		}
	}
}

// problem is a finding or a diagnosis, with its ways.
type problem struct {
	kind, subject, words string
	ways                 []advice.Way
	rings                bool
}

func (w *world) problems() (all []problem) {
	listed, err := w.app.Findings.List(ctx, findings.Query{})
	w.must(err)
	queries := []string{home}
	for _, f := range listed {
		all = append(all, problem{string(f.Kind), f.Subject, f.Summary + " " + f.NextStep, f.Ways, f.Alarm})
		if f.Kind == entitlement.UnlinkedPayer {
			queries = append(queries, f.Subject)
		}
	}
	for _, query := range queries {
		for _, d := range w.explained(query).Diagnoses {
			p := problem{kind: string(d.Cause), subject: d.Purchase + d.Mend.Subject, words: d.Summary + " " + d.Next, ways: d.Ways}
			switch {
			case !d.OursToMend() && d.Ways != nil && strings.Contains(d.Next, "in its place"):
				p.kind = replaced
			case !d.OursToMend(), slices.ContainsFunc(all, func(f problem) bool { return f.kind == p.kind && f.subject == d.Purchase }):
				continue
			case d.Ways == nil:
				p.ways = []advice.Way{{Steps: []advice.Step{d.Mend}}}
			}
			all = append(all, p)
		}
	}
	return all
}

func (w *world) checkAdvice(followed *sync.Map) {
	all := w.problems()
	// Any other advice is about facts that are known to be out of date.
	if i := slices.IndexFunc(all, func(p problem) bool { return p.kind == string(explain.EventNeverCame) }); i >= 0 {
		all = all[i : i+1]
	}
	// Each way needs the story played again, so a story has only two of its problems followed.
	if n := len(all); n > 2 {
		all = []problem{all[len(w.steps)%n], all[(len(w.steps)+n/2)%n]}
	}
	for _, p := range all {
		w.demand(adviceMends, len(p.ways) > 0, "%s has no advice: %s", p.kind, p.words)
		for _, way := range p.ways {
			followed.Store(p.kind, true)
			w.twinFor(func(twin *world) { twin.follow(p, way) })
		}
	}
}

func (w *world) follow(p problem, way advice.Way) {
	before, paid := w.problems(), w.paidAndGiven()
	w.tell("paidup says of %s: %s", p.kind, p.words)
	w.tell("support follows this: %s", way)
	for _, step := range way.Steps {
		w.passTo(w.now().Add(time.Second))
		if refused := stripefake.Try(func() { w.do(step) }); refused != nil {
			w.demand(adviceMends, false, "Stripe refuses to %s: %v", step, refused)
		}
		w.deliver()
	}
	for _, left := range w.problems() {
		same := func(other problem) bool { return other.kind == left.kind && other.subject == left.subject }
		// A read of Stripe brings news, which is not of the advice's making.
		fresh := left.rings && !slices.ContainsFunc(before, same) && !does(way, advice.Sync)
		w.demand(adviceMends, !same(p) && !fresh, "it says of %s: %s", left.kind, left.words)
	}
	if !does(way, advice.Sync, advice.Link) {
		w.checkTimeIsKept(paid, way)
	}
	w.checkMoney(way)
}

func does(way advice.Way, acts ...advice.Act) bool {
	return slices.ContainsFunc(way.Steps, func(s advice.Step) bool { return slices.Contains(acts, s.Act) })
}

// paidLine is a line that was paid for, and a moment at which the account was to have its plan.
type paidLine struct {
	stripefake.LineState
	subscription, invoice string
	at                    time.Time
}

// paidAndGiven lists the present and the last moment of each paid line of a subscription, if that subscription gives its plan then.
func (w *world) paidAndGiven() (paid []paidLine) {
	for _, sub := range w.allSubscriptions() {
		gives := w.givenBy(sub.ID)
		for _, in := range sub.Invoices {
			for _, l := range in.Lines {
				for _, at := range []time.Time{w.now().Add(time.Minute), l.PeriodEnd.Add(-time.Second)} {
					given := slices.ContainsFunc(gives, func(g explain.Gift) bool { return g.Plan == priceOf(l.Price).plan && g.Until.UTC().After(at) })
					if line := (paidLine{l, sub.ID, in.ID, at}); in.Status == "paid" && l.Amount > 0 && given && at.After(w.now()) && at.Before(l.PeriodEnd) && !w.givenBack(line) {
						paid = append(paid, line)
					}
				}
			}
		}
	}
	return paid
}

// givenBack reports whether the money for a line has been refunded, lost or credited, or its time was met by credit and not by money.
func (w *world) givenBack(l paidLine) bool {
	own, sub := w.shop.InvoiceState(l.invoice), w.shop.SubscriptionState(l.subscription)
	later := sub.Unbilled
	for _, in := range sub.Invoices {
		if in.Status == "paid" {
			later = append(later, in.Lines...)
		}
	}
	charge := paidCharge(own)
	return own.AmountPaid == 0 || len(charge.Refunds)+len(charge.Disputes) > 0 || slices.ContainsFunc(later, func(c stripefake.LineState) bool {
		return c.Credit && priceOf(c.Price).slot == priceOf(l.Price).slot && !c.PeriodStart.Before(l.PeriodStart)
	})
}

func (w *world) checkTimeIsKept(paid []paidLine, way advice.Way) {
	for _, l := range paid {
		plan := priceOf(l.Price).plan
		_, has := w.accessAt(home, l.at).Features[plan]
		// Paying for a change that they asked for rightly ends what it replaces.
		changed := does(way, advice.Collect) && !slices.ContainsFunc(w.shop.SubscriptionState(l.subscription).Items, func(it stripefake.Item) bool { return it.Price == l.Price })
		w.demand(adviceKeepsTime, has || changed || w.givenBack(l), "at %s they lack %s, which %s paid for", when(l.at), plan, l.invoice)
	}
	for _, step := range way.Steps {
		if step.Act == advice.Grant && step.Plan != "" {
			_, has := w.accessAt(string(step.Account), step.Until.UTC().Add(-time.Second)).Features[step.Plan]
			w.demand(adviceKeepsTime, has, "the grant does not give %s until %s", step.Plan, step.Until)
		}
	}
}

// checkMoney sees that what was to be ended is not charged for again, and that no more credit is taken than was given.
func (w *world) checkMoney(way advice.Way) {
	advised := w.now()
	for _, step := range way.Steps {
		switch step.Act {
		case advice.DebitBalance:
			var credited int64
			for _, sub := range w.allSubscriptions() {
				for _, in := range sub.Invoices {
					credited -= min(in.Total, 0)
				}
			}
			w.demand(adviceSavesMoney, step.Amount > 0 && step.Amount <= credited, "their invoices have credited only %d", credited)
		case advice.End, advice.EndAtRenewal:
			w.setAllPayments(stripefake.Succeeds)
			w.passTo(latest(w.now().Add(25*day), w.shop.PeriodEnd(step.Subject).Add(day)))
			for _, in := range w.shop.SubscriptionState(step.Subject).Invoices {
				renewed := slices.ContainsFunc(in.Lines, func(l stripefake.LineState) bool { return !l.Proration && l.Amount > 0 })
				w.demand(adviceSavesMoney, !renewed || !in.PaidAt.After(advised) || wasUnderWay(in, advised), "they have been charged again, by %s", in.ID)
			}
		default:
		}
	}
}

// wasUnderWay reports whether a bank debit, which nobody can stop, had begun for an invoice by then.
func wasUnderWay(in stripefake.InvoiceState, t time.Time) bool {
	return !paidCharge(in).Created.After(t)
}
