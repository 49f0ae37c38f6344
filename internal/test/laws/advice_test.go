package laws

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/support"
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
		catalog: mustParse(tellingYAML), opening: openShop, maxSteps: 10, verbs: slices.Concat(everyday, mishaps),
		watch: func(w *world) { w.atEnd = append(w.atEnd, func() { w.checkAdvice(&followed) }) },
	}
	s.run(t)
	wanted := []string{replaced, string(explain.EventNeverCame), string(explain.Unlinked), string(explain.LinkedElsewhere), string(explain.PriceNotInCatalog)}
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

// do is what a person would do on reading a step.
func (w *world) do(s advice.Step) {
	var err error
	switch desk := w.app.Desk; s.Act {
	case advice.Sync:
		_, err = desk.Sync(ctx, s.Subject, operator)
	case advice.Replay:
		err = w.app.Ledger.Retry(ctx, s.Subject, operator)
	case advice.Link:
		err = desk.Link(ctx, s.Subject, cmp.Or(s.Account, "someone else"), operator)
	case advice.Grant:
		r := support.GrantRequest{Account: s.Account, Plan: cmp.Or(s.Plan, basic), Quantity: new(max(s.Quantity, 1)), Until: cmp.Or(s.Until, entitlement.At(w.now().Add(7*day))).String(), Reason: "advised"}
		_, err = desk.Grant(ctx, r, operator.Operator, "")
	case advice.Revoke:
		_, err = desk.Revoke(ctx, s.Subject, operator)
	case advice.Dismiss:
		_, err = w.app.Findings.Dismiss(ctx, s.Subject, "", operator)
	case advice.ImportHistory:
		_, err = w.app.Reconciler.Compare(ctx, reconcile.Options{Kind: record.Import, History: true})
	case advice.MapPrice:
		w.edit(func(c *entitlement.Catalog) {
			c.Plans["stray"] = entitlement.Plan{Match: []string{s.Subject}, Features: c.Plans["life"].Features}
		})
	case advice.AddPlan:
		w.edit(func(c *entitlement.Catalog) {
			c.Plans[s.Plan] = entitlement.Plan{Features: entitlement.Features{s.Plan: entitlement.Unlimited}}
		})
	case advice.ApplyOthers:
		w.edit(func(c *entitlement.Catalog) { c.Policy.OtherPayments = entitlement.Apply })
	default:
		w.doInStripe(s)
	}
	w.must(err)
}

func (w *world) edit(change func(*entitlement.Catalog)) {
	current, err := w.app.Reader.Catalog(ctx)
	w.must(err)
	next := current.Catalog
	next.Plans = maps.Clone(next.Plans)
	change(&next)
	w.push(next)
}

func (w *world) doInStripe(s advice.Step) {
	switch s.Act {
	case advice.Upgrade: // A release that knows the status is played by a status that this one knows.
		w.shop.SetStatus(s.Subject, "active")
	case advice.NamePlan:
		w.shop.SetMetadata(s.Subject, entitlement.PlanKey, "life")
	case advice.Refund:
		for _, charge := range w.shop.Charges() {
			if (charge.Invoice == s.Subject || charge.Session == s.Subject || charge.PaymentIntent == s.Subject) && charge.Refundable > 0 {
				w.shop.Refund(charge.ID, charge.Refundable)
			}
		}
	case advice.Collect:
		if in := w.shop.InvoiceState(s.Subject); in.Status != "paid" {
			w.settle(in)
		}
	case advice.Finalize:
		w.shop.Finalize(s.Subject)
	case advice.Void:
		w.shop.Void(s.Subject)
	case advice.Resume:
		w.shop.Resume(s.Subject, stripefake.Resume{Proration: stripefake.NoProration})
	case advice.EndAtRenewal:
		w.shop.CancelAtPeriodEnd(s.Subject)
	case advice.End:
		if s.Until == 0 {
			w.shop.Cancel(s.Subject)
		} else {
			w.shop.CancelAt(s.Subject, s.Until.UTC())
		}
	case advice.RemoveItem, advice.ChangeBack:
		sub, proration := w.shop.SubscriptionState(s.Subject), stripefake.NoProration
		i := slices.Index(sub.ItemIDs, s.Item)
		if sub.Items[i] = (stripefake.Item{Price: s.To.Price, Quantity: s.To.Quantity}); s.Act == advice.RemoveItem {
			sub.Items, proration = slices.Delete(sub.Items, i, i+1), stripefake.CreateProrations
		}
		w.shop.Change(s.Subject, stripefake.Change{Items: sub.Items, Proration: proration})
	case advice.DebitBalance: // No rule reads the balance. checkMoney judges the amount.
	default:
		w.demand(adviceMends, false, "nobody knows how to %s", s)
	}
}

// mishaps lead to the findings and causes that everyday billing does not.
var mishaps = []*verb{
	unheard(payLate), unheard(buyOnce),
	mishap("buys a price that is in no plan", func(w *world, _ *dice) {
		w.shop.CheckOut(stripefake.Checkout{Customer: w.customer, Items: stripefake.One(strayPrice)})
	}),
	mishap("a guest buys", func(w *world, d *dice) {
		w.shop.CheckOut(stripefake.Checkout{Items: stripefake.One(roll(d, lifePrice, priceID(basic, stripefake.Month)))})
	}),
	mishap("pays with no price", func(w *world, d *dice) {
		paid := w.shop.TakePayment(stripefake.Payment{Customer: w.customer, Amount: 900, Metadata: map[string]string{"account_id": home, entitlement.PlanKey: roll(d, "", "gold")}})
		_, err := w.app.Desk.Sync(ctx, paid.PaymentIntent, operator)
		w.must(err)
	}),
	mishap("pays an invoice that the catalogue only reports", func(w *world, _ *dice) {
		w.edit(func(c *entitlement.Catalog) { c.Policy.OtherPayments = entitlement.Report })
		w.shop.Bill(stripefake.Invoice{Customer: w.customer, Lines: []stripefake.Line{{Price: passPrice}}})
	}),
	mishap("a plan leaves the catalogue after it was granted", func(w *world, _ *dice) {
		w.edit(func(c *entitlement.Catalog) { c.Plans["old"] = c.Plans["legacy"] })
		_, err := w.app.Desk.Grant(ctx, support.GrantRequest{Account: home, Plan: "old", For: "90d", Reason: "a deal"}, operator.Operator, w.uniqueKey())
		w.must(err)
		w.edit(func(c *entitlement.Catalog) { delete(c.Plans, "old") })
	}),
	mishap("a grant's payment is refunded", func(w *world, _ *dice) {
		charge := w.shop.CheckOut(stripefake.Checkout{Customer: w.customer, Items: stripefake.One(passPrice)}).Charge
		_, err := w.app.Desk.Grant(ctx, support.GrantRequest{Account: home, Plan: "legacy", For: "90d", Reason: "paid", Payment: charge}, operator.Operator, w.uniqueKey())
		w.must(err)
		w.shop.Refund(charge, 0)
	}),
	mishap("one of an invoice's two payments is refunded", func(w *world, _ *dice) {
		bought := w.shop.Subscribe(stripefake.Subscription{Items: stripefake.One(priceID(extra, stripefake.Year)), DaysUntilDue: 10, Metadata: map[string]string{"account_id": home}})
		first := w.shop.PayPart(bought.Invoice, 1000)
		w.shop.PayPart(bought.Invoice, w.shop.InvoiceState(bought.Invoice).AmountDue-1000)
		w.deliver()
		w.shop.Refund(first, 0)
	}),
	mishap("another subscription's renewal cannot be finalized", func(w *world, _ *dice) {
		id := w.shop.Subscribe(stripefake.Subscription{Customer: w.customer, Items: stripefake.One(priceID(extra, stripefake.Month))}).Subscription
		w.passTo(w.shop.PeriodEnd(id).Add(-time.Second))
		w.shop.FailFinalization(w.shop.Renew(id))
		w.passTo(w.now().Add(3 * day))
		w.deliver()
		_, err := w.app.Desk.Sync(ctx, id, operator)
		w.must(err)
	}),
	mishap("another subscription gets a status that is new", func(w *world, _ *dice) {
		id := w.shop.Subscribe(stripefake.Subscription{Customer: w.customer, Items: stripefake.One(priceID(extra, stripefake.Year))}).Subscription
		w.deliver()
		w.shop.SetStatus(id, "frozen")
	}),
	mishap("an order is linked to another account by mistake, and the subscriptions end", func(w *world, _ *dice) {
		session := w.shop.CheckOut(stripefake.Checkout{Customer: w.customer, Items: stripefake.One(lifePrice)}).Session
		w.deliver()
		w.must(w.app.Desk.Link(ctx, session, away, operator))
		for _, sub := range w.allSubscriptions() {
			if sub.EndedAt.IsZero() {
				w.shop.Cancel(sub.ID)
			}
		}
	}),
	mishap("a comparison cannot read a purchase", func(w *world, _ *dice) {
		id := w.shop.Subscribe(stripefake.Subscription{Customer: w.customer, Items: stripefake.One(priceID(extra, stripefake.Year))}).Subscription
		w.deliver()
		w.shop.SetMetadata(id, "account_id", home)
		w.shop.TakeEvents()
		w.shop.Intercept(func(r *http.Request) *stripefake.Fault {
			if strings.Contains(r.URL.String(), id) {
				return &stripefake.Fault{Status: http.StatusBadRequest}
			}
			return nil
		})
		_, err := w.app.Reconciler.Compare(ctx, reconcile.Options{Kind: record.Reconcile})
		w.must(err)
		w.shop.Intercept(nil)
		w.shop.SetMetadata(id, "account_id", "")
		w.shop.TakeEvents()
	}),
	onLive(2, func(w *world, sub *subscription, d *dice) string {
		if sub.Status != "active" {
			return ""
		}
		w.shop.SetPayments(sub.ID, stripefake.Declines)
		w.passTo(sub.PeriodEnd.Add(roll(d, day, 9*day)))
		w.shop.Subscribe(stripefake.Subscription{Customer: w.customer, Items: sub.held.items()})
		return "the renewal is declined, and they subscribe to the same again"
	}),
	onLive(3, func(w *world, sub *subscription, d *dice) string {
		wanted := sub.held
		wanted[mainPlan].Quantity += roll[int64](d, 5, 1)
		told := w.change(sub, wanted, stripefake.Change{Proration: stripefake.AlwaysInvoice, Payment: stripefake.Declines})
		invoices := w.shop.SubscriptionState(sub.ID).Invoices
		if told == "" || len(invoices) == 0 || !collectable(w, invoices[len(invoices)-1]) {
			return told
		}
		w.deliver()
		if w.passTo(w.now().Add(time.Minute)); d.oneIn(2) {
			return fmt.Sprint(told, "; then ", w.giveUp(invoices[len(invoices)-1], d))
		}
		return fmt.Sprint(told, "; then ", roll(d, subscribeAgain.do, cancel.do, changeQuantity.do)(w, &dice{slices.Repeat(d.rolls, 2)}))
	}),
}

func mishap(words string, do func(*world, *dice)) *verb {
	return &verb{1, func(w *world, d *dice) string {
		do(w, d)
		return words
	}}
}
