package acceptance

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/ops/metric"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

const teamPlan = "  team:\n    match: [prod_Team]\n    features: {sso: true}\n"

func TestPushAndRollbackNeedNoStripe(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	w.Buy("ann", sample.Unmapped)
	w.Buy("bob", sample.Unmapped)
	w.Buy("cy", sample.Pro)
	w.Chores()
	equal(t, "findings", findings(t, w), []string{"unmapped_price " + sample.Unmapped + " ×2"})
	equal(t, "unmapped prices measured", w.Out.Last(metric.UnmappedPrices), 1)

	w.Shop.ResetCalls()
	push(t, w, teamPlan)
	w.Expect("ann", "sso", t1Leeway)
	equal(t, "findings", findings(t, w), nil)
	equal(t, "the version of an account that it did not touch", w.Access("cy").Version, 1)
	equal(t, "cause", export(t, w, "ann").History[0].Cause, record.Cause{Kind: record.ByCatalog, Ref: "2"})
	push(t, w, teamPlan+"policy: {renewal_leeway: 1d}\n")
	w.Expect("ann", "sso", "2027-02-02 09:00")

	force := rollout.Options{By: apptest.Tester, Force: true}
	for _, until := range []string{t1Leeway, "none"} {
		_, err := w.Rollout.Rollback(t.Context(), force)
		w.Must(err)
		w.Expect("ann", "sso", until)
	}
	equal(t, "Stripe calls", w.Shop.Calls(), 0)
}

func TestAPushThatTakesAccessFromManyNeedsForce(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	for i := range 19 {
		w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pass), ClientReferenceID: fmt.Sprint(i)})
	}
	w.Buy("ann", sample.Basic)
	lowered := parse(t, strings.Replace(string(sample.CatalogYAML), "projects: 10", "projects: 9", 1))
	impact, err := w.Rollout.Diff(t.Context(), lowered)
	w.Must(err)
	equal(t, "impact", impact, rollout.Impact{Accounts: 20, Paying: 20, Losing: 1, Changes: []rollout.Change{
		{Feature: "projects", Effect: entitlement.ShiftLowered, Accounts: 1, Examples: []accountID{"ann"}},
	}})
	equal(t, "one in twenty is drastic", impact.Drastic(), false)

	w.Buy("bob", sample.Basic)
	before := dump(t, w)
	_, err = w.Rollout.Push(t.Context(), lowered, rollout.Options{By: apptest.Tester})
	_, refused := errors.AsType[*rollout.DrasticError](err)
	equal(t, "two in twenty-one is refused", refused, true)
	equal(t, "the table", dump(t, w), before)
}

func TestTheFirstCatalogueMayReplaceProductFeatures(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, func(o *local.Options) { o.Catalog = nil })
	w.Buy("ann", sample.Pro)
	_, err := w.Rollout.Push(t.Context(), parse(t, "plans:\n"+teamPlan), rollout.Options{By: apptest.Tester})
	contains(t, "pushing one that leaves her nothing", fmt.Sprint(err), "1 of 1 paying accounts")
	_, err = w.Rollout.Push(t.Context(), sample.Catalog(), rollout.Options{By: apptest.Tester})
	w.Must(err)
	w.Expect("ann", "export", t1Leeway)
}

func TestAnInterruptedPushIsFinished(t *testing.T) {
	t.Parallel()
	for name, finish := range map[string]func(*apptest.World){
		"by pushing again":  func(w *apptest.World) { push(t, w, teamPlan) },
		"by the reconciler": (*apptest.World).Chores,
	} {
		w := apptest.New(t)
		w.Buy("ann", sample.Unmapped)
		commits := 0
		w.AWS.Break(func(operation string) apptest.Fault {
			if operation == "TransactWriteItems" {
				if commits++; commits > 1 {
					return apptest.Unreachable
				}
			}
			return apptest.NoFault
		})
		_, err := w.Rollout.Push(t.Context(), parse(t, string(sample.CatalogYAML)+teamPlan), rollout.Options{By: apptest.Tester})
		equal(t, "the push failed", err != nil, true)
		w.AWS.Break(nil)
		w.Expect("ann", "sso", "none")
		finish(w)
		equal(t, "access "+name, w.Until("ann", "sso"), t1Leeway)
		current, err := w.Reader.Catalog(t.Context())
		w.Must(err)
		equal(t, "version", current.Version, 2)
	}
}

func TestASyncRacingAPushEndsOnTheNewVersion(t *testing.T) {
	t.Parallel()
	for _, known := range []bool{false, true} {
		w := apptest.New(t)
		if known {
			w.Buy("ann", sample.Basic)
		}
		w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Unmapped), ClientReferenceID: "ann"})
		w.Deliver(only(w.Shop.TakeEvents(), "customer.subscription.created")...)
		resume := stall(w, "/v1/checkout/sessions", func() { equal(t, "the worker's error", w.Poller.Drain(t.Context()), nil) })
		push(t, w, teamPlan)
		resume()
		w.Expect("ann", "sso", t1Leeway)
	}
}
