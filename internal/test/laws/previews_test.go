package laws

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support"
)

const (
	previewsAreExact   law = "a preview says all that then changes, and nothing else"
	previewsDoNothing  law = "a preview changes nothing"
	repairsAreReported law = "a repair is reported as the whole account saw it"
)

func TestPreviews(t *testing.T) {
	verbs := []*verb{
		previewing("a grant", func(w *world, d *dice) func(*support.Desk) error {
			r := w.drawGrant(d)
			return func(desk *support.Desk) error {
				_, err := desk.Grant(ctx, r, operator.Operator, w.uniqueKey())
				return err
			}
		}),
		previewing("a revocation", func(w *world, d *dice) func(*support.Desk) error {
			grants := w.explained(w.owner).Grants
			if len(grants) == 0 {
				return nil
			}
			id := roll(d, grants...).ID
			return func(desk *support.Desk) error {
				_, err := desk.Revoke(ctx, id, operator)
				return err
			}
		}),
		previewing("a link", func(w *world, d *dice) func(*support.Desk) error {
			id, to := roll(d, append([]string{w.customer}, w.shop.CustomerState(w.customer).Subscriptions...)...), roll[entitlement.AccountID](d, away, home)
			return func(desk *support.Desk) error { return desk.Link(ctx, id, to, operator) }
		}),
		previewing("a sync", func(w *world, _ *dice) func(*support.Desk) error {
			return func(desk *support.Desk) error {
				_, err := desk.Sync(ctx, w.customer, operator)
				return err
			}
		}),
		{4, (*world).compareWithStripe}, unheard(refund), unheard(cancel), unheard(changePlan), unheard(buyOnce), unheard(payLate),
	}
	s := suite{catalog: mustParse(tellingYAML), opening: subscribe, maxSteps: 14, verbs: stocked(verbs, everyday), watch: func(*world) {}}
	s.run(t)
}

func (w *world) bothAnswers() map[entitlement.AccountID]answer {
	return map[entitlement.AccountID]answer{home: w.accessAt(home, w.now()), away: w.accessAt(away, w.now())}
}

// previewing makes a verb that rehearses an act, as a confirmation does, and then does it.
func previewing(what string, choose func(*world, *dice) func(*support.Desk) error) *verb {
	return &verb{5, func(w *world, d *dice) string {
		act := choose(w, d)
		if act == nil {
			return ""
		}
		before := w.bothAnswers()
		outcomes, err := w.app.Desk.Rehearse(ctx, act)
		w.must(err)
		w.demand(previewsDoNothing, reflect.DeepEqual(before, w.bothAnswers()), "previewing %s changed %v", what, before)
		w.must(act(w.app.Desk))
		for account, after := range w.bothAnswers() {
			var said entitlement.Difference
			if i := slices.IndexFunc(outcomes, func(o engine.Outcome) bool { return o.Account == account }); i >= 0 {
				said = outcomes[i].Difference()
			}
			w.checkPreview(what, account, said.Features, before[account], after)
		}
		return fmt.Sprint(what, " is previewed and made: ", support.Changes(outcomes))
	}}
}

// checkPreview holds what was said of each feature against the API's answers before and after.
func (w *world) checkPreview(what string, account entitlement.AccountID, said []entitlement.FeatureDifference, before, after answer) {
	type amount struct {
		limit, balance int64
		until, refill  record.Time
	}
	answered := func(a answer, name string) amount {
		if f, has := a.Features[name]; has {
			return amount{f.Limit, f.Balance, endOf(f.Until), endOf(f.RefillsAt)}
		}
		return amount{until: entitlement.Forever, refill: entitlement.Forever}
	}
	shown := func(f entitlement.Feature) amount { return amount{f.Limit, f.Balance, f.End(), f.NextRefill()} }
	for _, name := range namesIn(before.Features, after.Features) {
		_, had := before.Features[name]
		_, has := after.Features[name]
		told := slices.ContainsFunc(said, func(d entitlement.FeatureDifference) bool { return d.Feature == name && d.From == 0 })
		was, is := answered(before, name), answered(after, name)
		w.demand(previewsAreExact, told == (was != is || had != has), "%s takes %s's %s from %v to %v, and the preview said %v", what, account, name, was, is, said)
	}
	for _, d := range said {
		then := after
		if d.From != 0 {
			then = w.accessAt(string(account), d.From.UTC())
		}
		holds := shown(d.Is) == answered(then, d.Feature) && (d.From != 0 || shown(d.Was) == answered(before, d.Feature))
		w.demand(previewsAreExact, holds, "%s leaves %s with %v, and the preview said %+v", what, account, then.Features, d)
	}
}

// compareWithStripe loses some events, and then makes a dry run and a real one. Where one purchase differs, both must say what the account saw.
func (w *world) compareWithStripe(roller *dice) string {
	w.tell("%s", unheard(roll(roller, cancel, refund, changePlan, buyOnce, changeQuantity, chargeBack)).do(w, &dice{slices.Repeat(roller.rolls, 2)}))
	before := w.bothAnswers()
	dry, err := w.app.Reconciler.Compare(ctx, reconcile.Options{Kind: record.Reconcile, DryRun: true})
	w.must(err)
	w.demand(previewsDoNothing, reflect.DeepEqual(before, w.bothAnswers()), "a dry run changed %v", before)
	report, err := w.app.Reconciler.Compare(ctx, reconcile.Options{Kind: record.Reconcile})
	if w.must(err); len(report.Differences) != 1 {
		return "everything is compared with Stripe"
	}
	d := report.Differences[0]
	for account, after := range w.bothAnswers() {
		digest, was, is := record.Digest(string(account)), before[account].Features["tokens"].Balance, after.Features["tokens"].Balance
		told := slices.Contains(d.Balances, record.BalanceChange{Account: digest, Feature: "tokens", Was: was, Is: is})
		w.demand(repairsAreReported, told == (was != is), "%s's tokens went from %d to %d, and the report says %+v", account, was, is, d)
		for _, plan := range []string{basic, big, extra, "life"} {
			_, had := before[account].Features[plan]
			_, has := after.Features[plan]
			i := slices.IndexFunc(d.Changes, func(c record.PlanChange) bool { return c.Account == digest && c.Plan == plan })
			lost := i >= 0 && d.Changes[i].Is == record.Extent{}
			w.demand(repairsAreReported, (!lost || !has) && (had == has || i >= 0), "%s had %s: %t, and has it: %t; the report says %+v", account, plan, had, has, d)
		}
	}
	if len(dry.Differences) == 1 && d.Action == "repaired" {
		foreseen := dry.Differences[0]
		w.demand(previewsAreExact, slices.Equal(foreseen.Changes, d.Changes) && slices.Equal(foreseen.Balances, d.Balances), "the dry run said %+v, and the run %+v", foreseen, d)
	}
	return "everything is compared with Stripe, and " + d.Purchase + " differs"
}
