package acceptance

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/ops/metric"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

var (
	daily     = reconcile.Options{Kind: record.Reconcile}
	dryRun    = reconcile.Options{Kind: record.Reconcile, DryRun: true}
	importAll = reconcile.Options{Kind: record.Import}
)

func compare(t *testing.T, w *apptest.World, o reconcile.Options) record.Report {
	t.Helper()
	report, err := w.Reconciler.Compare(t.Context(), o)
	w.Must(err)
	equal(t, "the run finished", report.Finished, true)
	return report
}

func tick(t *testing.T, w *apptest.World) {
	t.Helper()
	w.Must(w.Reconciler.Tick(t.Context()))
	w.Drain()
}

func unseen(w *apptest.World, account, price string) stripefake.Bought {
	defer w.Lose()
	return w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(price), ClientReferenceID: account})
}

func TestCase27EventsLostForWeeks(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	left := w.Buy("left", sample.ProYearly)
	tick(t, w)
	joined := unseen(w, "joined", sample.ProYearly)
	w.Shop.Cancel(left.Subscription)
	w.Lose()
	w.Advance(45 * day)

	before := dump(t, w)
	equal(t, "differences in a dry run", compare(t, w, dryRun).DifferenceCount, 2)
	equal(t, "the table after a dry run", dump(t, w), before)

	tick(t, w)
	w.Expect("joined", "export", "2028-01-04 09:00")
	w.Expect("left", "export", "none")
	equal(t, "drift measured", w.Out.Last(metric.Drift), 2)
	reports, err := w.Reconciler.Reports(t.Context(), 1)
	w.Must(err)
	const state = ", period ends 2028-01-01, latest invoice paid, price_ProYearly"
	slices.SortFunc(reports[0].Differences, func(a, b record.Difference) int { return strings.Compare(a.Action, b.Action) })
	year := record.Extent{Quantity: 1, Until: entitlement.At(apptest.Start.AddDate(1, 0, 3))}
	equal(t, "the stored report", reports[0].Differences, []record.Difference{
		{Purchase: joined.Subscription, Ours: "never seen", Stripe: "active" + state, Action: "added", Accounts: []string{record.Digest("joined")}, Changes: []record.PlanChange{{Account: record.Digest("joined"), Plan: "pro", Is: year}}},
		{Purchase: left.Subscription, Ours: "active" + state, Stripe: "canceled" + state, Action: "repaired", Accounts: []string{record.Digest("left")}, Changes: []record.PlanChange{{Account: record.Digest("left"), Plan: "pro", Was: year}}},
	})
	equal(t, "cause", export(t, w, "left").History[0].Cause, record.Cause{Kind: record.ByReconcile, Ref: reports[0].ID})
	w.Chores()
	equal(t, "notifications", len(w.Out.Notifications()), 3)
}

func TestCase28AnotherAccountsKey(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	w.Buy("ann", sample.Pro)
	w.Buy("bob", sample.Lifetime)
	w.Shop.AnswerAsOtherAccount(true)
	w.Advance(time.Hour)
	equal(t, "the tick's error", errors.Is(w.Reconciler.Tick(t.Context()), reconcile.ErrOtherAccount), true)
	w.Expect("ann", "export", t1Leeway)
	w.Expect("bob", "export", "never")
	equal(t, "unknown purchases measured", w.Out.Sum(metric.PurchasesUnknown), 2)
	equal(t, "findings", len(findings(t, w)), 2)

	w.Shop.ResetCalls()
	w.Advance(time.Minute)
	tick(t, w)
	equal(t, "Stripe calls at the next tick", w.Shop.Calls(), 0)
	w.Shop.AnswerAsOtherAccount(false)
	compare(t, w, daily)
	equal(t, "findings once the key is right", findings(t, w), nil)
}

func TestCase29RateLimitAndOneUnreadable(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, func(o *local.Options) { o.NotifyURL = "" })
	w.Shop.Mute(true)
	var subs []string
	for i := range 1000 {
		subs = append(subs, w.Shop.Subscribe(stripefake.Subscription{
			Customer: w.Shop.AddCustomer(stripefake.Customer{}), Items: stripefake.One(sample.Pro), Metadata: map[string]string{"account_id": fmt.Sprint(i)},
		}).Subscription)
	}
	w.Shop.Upgrade(subs[500], stripefake.One(sample.Basic), stripefake.Succeeds) // Its list page is not enough.
	var limited atomic.Bool
	limited.Store(true)
	w.Shop.Intercept(func(r *http.Request) *stripefake.Fault {
		switch {
		case limited.Load() && r.URL.Query().Get("starting_after") == subs[800]:
			return &stripefake.Fault{Status: 429}
		case strings.Contains(r.URL.String(), subs[500]) && r.URL.Path != "/v1/subscriptions":
			return &stripefake.Fault{Status: 500}
		}
		return nil
	})
	report, err := w.Reconciler.Compare(t.Context(), daily)
	equal(t, "it stopped for Stripe", errors.Is(err, billing.ErrUnavailable), true)
	equal(t, "subscriptions checked by then", report.Checked.Subscriptions, 200)

	limited.Store(false)
	w.Shop.ResetCalls()
	resumed := compare(t, w, daily)
	equal(t, "the run", resumed.ID, report.ID)
	equal(t, "Stripe calls: eight pages, four tries, ten pages of charges, refunds and disputes", w.Shop.Calls(), 24)
	equal(t, "checked, added and unreadable", []int{resumed.Checked.Subscriptions, resumed.DifferenceCount, resumed.UnreadableCount}, []int{1000, 999, 1})
	w.Expect("0", "export", t1Leeway)
	w.Expect("999", "export", t1Leeway)

	w.Shop.Intercept(nil)
	w.Drain()
	equal(t, "the last one's projects, once it can be read", w.Access("500").Features["projects"].Limit, 10)
}

// backlog makes one of everything that a run must find, and returns a check of the outcome.
func backlog(t *testing.T, w *apptest.World) func() {
	t.Helper()
	refunded, disputed, old := w.Buy("refunded", sample.Lifetime), w.Buy("disputed", sample.Lifetime), w.Buy("old", sample.Pro)
	dispute := w.Shop.Dispute(disputed.Charge)
	clocked := w.Shop.Subscribe(stripefake.Subscription{Customer: old.Customer, Items: stripefake.One(sample.Seat), TestClock: true})
	w.Shop.Pay(renew(w, old.Subscription))
	w.Flush()

	w.Advance(time.Minute)
	w.Shop.Refund(refunded.Charge, 0)
	w.Shop.SetDisputeStatus(dispute, "lost")
	w.Shop.Refund(old.Charge, 100)
	w.Shop.Cancel(clocked.Subscription)
	unseen(w, "new", sample.Pro)
	return func() {
		t.Helper()
		w.Expect("refunded", "export", "none")
		w.Expect("disputed", "export", "none")
		w.Expect("old", "seats", "none")
		w.Expect("new", "export", "2027-03-04 09:01")
		for _, p := range export(t, w, "old").Purchases {
			if p.ID == old.Subscription {
				equal(t, "January's payment", p.Payments[1].Standing(), "partly refunded")
			}
		}
		equal(t, "changes to the new account", w.Access("new").Version, 1)
	}
}

func TestARunKilledAtEachStepResumes(t *testing.T) {
	t.Parallel()
	writes := func(operation string) bool { return operation == "PutItem" || operation == "TransactWriteItems" }
	for kill, finished := int64(1), false; !finished; kill++ {
		w := apptest.New(t)
		check := backlog(t, w)
		// From its kill-th write on, nothing that the run does reaches the table: not even giving up its lease.
		ctx, die := context.WithCancel(t.Context())
		var seen atomic.Int64
		w.AWS.Break(func(operation string) apptest.Fault {
			if writes(operation) && seen.Add(1) == kill {
				defer die()
				return apptest.ReplyLost
			} else if seen.Load() >= kill {
				return apptest.Unreachable
			}
			return apptest.NoFault
		})
		report, _ := w.Reconciler.Compare(ctx, daily)
		die()
		w.AWS.Break(nil)
		if finished = seen.Load() < kill; finished {
			equal(t, "differences when it is not killed", report.DifferenceCount, 5)
			equal(t, "there were steps to kill it at", kill > 10, true)
		} else {
			w.Advance(5 * time.Minute)
			compare(t, w, daily)
		}
		check()
	}
}

func TestOverlappingRunsDoTheWorkOnce(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	check := backlog(t, w)
	var first error
	resume := stall(w, "/v1/subscriptions", func() { _, first = w.Reconciler.Compare(t.Context(), daily) })
	_, err := w.Reconciler.Compare(t.Context(), daily)
	_, busy := errors.AsType[*reconcile.BusyError](err)
	equal(t, "the second is turned away", busy, true)

	w.Advance(5 * time.Minute)
	compare(t, w, daily)
	resume()
	_, busy = errors.AsType[*reconcile.BusyError](first)
	equal(t, "the first finds that it has been overtaken", busy, true)
	check()
}

func TestImportIsQuietAndComplete(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	w.Chores()
	veteran := unseen(w, "veteran", sample.Pro)
	w.Shop.Refund(veteran.Charge, 0)
	w.Shop.SetDisputeStatus(w.Shop.Dispute(unseen(w, "disputed", sample.Lifetime).Charge), "lost")
	w.Advance(time.Hour)
	w.Shop.CheckOut(stripefake.Checkout{Customer: veteran.Customer, Items: stripefake.One(sample.Lifetime)})
	for range 3 {
		w.Shop.AdvanceTo(w.Shop.PeriodEnd(veteran.Subscription))
		w.Shop.Pay(w.Shop.Renew(veteran.Subscription))
	}
	w.Lose()
	payments := func() int { return len(export(t, w, "veteran").Purchases[1].Payments) }

	report := compare(t, w, importAll)
	equal(t, "added, and Stripe calls", []int{report.DifferenceCount, int(report.StripeCalls)}, []int{3, 6})
	equal(t, "the veteran's projects", w.Access("veteran").Features["projects"].Limit, 50)
	w.Expect("veteran", "export", "never")
	w.Expect("disputed", "export", "none")
	equal(t, "payments: the latest and the refunded one", payments(), 2)
	equal(t, "findings", findings(t, w), nil)

	compare(t, w, reconcile.Options{Kind: record.Import, History: true})
	equal(t, "payments with history", payments(), 4)
	clean := compare(t, w, daily)
	equal(t, "differences, and Stripe calls", []int{clean.DifferenceCount, int(clean.StripeCalls)}, []int{0, 5})
	w.Advance(2 * time.Hour)
	tick(t, w)
	w.Chores()
	equal(t, "notifications", len(w.Out.Notifications()), 0)
}

// Stripe lists the newest first, so the order is met before the Checkout that names its account.
func TestAnImportMovesPurchasesQuietly(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	w.Reconciler.Workers = 1
	first := unseen(w, "ann", sample.Basic)
	w.Advance(time.Hour)
	w.Shop.CheckOut(stripefake.Checkout{Customer: first.Customer, Items: stripefake.One(sample.Lifetime)})
	w.Lose()

	compare(t, w, importAll)
	w.Chores()
	w.Expect("ann", "export", "never")
	equal(t, "what happened last under the customer's id", export(t, w, first.Customer).History[0].What, "moved to another account")
	equal(t, "notifications", len(w.Out.Notifications()), 0)
}

func TestAnImportDoesNotSilenceAnInterruptedLink(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	unnamed := w.Buy("", sample.Pro)
	w.Shop.CheckOut(stripefake.Checkout{Customer: unnamed.Customer, Items: stripefake.One(sample.Basic), ClientReferenceID: "ann"})
	w.Lose()
	customer, err := record.Fetch(t.Context(), w.Store, record.NewCustomer(unnamed.Customer))
	w.Must(err)
	customer.Link, customer.PendingMove = "bob", &record.Cause{Kind: record.ByOperator, Ref: "support"}
	w.Must(w.Store.Commit(t.Context(), record.Put(customer)))

	compare(t, w, importAll)
	w.Chores()
	w.Expect("bob", "export", t1Leeway)
	var causes []record.CauseKind
	for _, n := range w.Out.Notifications() {
		if n.Data.Account == "bob" {
			causes = append(causes, n.Data.Cause)
		}
	}
	equal(t, "the causes of bob's notifications", causes, []record.CauseKind{record.ByOperator})
}

func TestTheHourlyCatchUp(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	tick(t, w)
	w.Advance(time.Minute)
	w.Buy("delivered", sample.Pro)
	w.Shop.Dispute(unseen(w, "lost", sample.Pro).Charge)
	w.Lose()
	w.Shop.ResetCalls()
	w.Advance(58 * time.Minute)
	tick(t, w)
	equal(t, "Stripe calls within the hour", w.Shop.Calls(), 0)
	w.Advance(time.Minute)
	tick(t, w)
	w.Expect("lost", "export", "2027-02-04 09:01")
	equal(t, "notices", notices(w, "lost"), []string{"dispute_open"})
	missed, err := w.Reconciler.CatchUp(t.Context())
	w.Must(err)
	equal(t, "events missing afterwards", missed, 0)
}

func TestARenewalNeverHeardOfIsReadBeforeLeewayEnds(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := w.Buy("ann", sample.Pro).Subscription
	w.Shop.AdvanceTo(w.Shop.PeriodEnd(sub))
	w.Shop.Pay(w.Shop.Renew(sub))
	w.Lose()
	w.Advance(3*day - 61*time.Minute)
	w.Chores()
	w.Expect("ann", "export", t1Leeway)
	w.Advance(time.Minute)
	w.Chores()
	w.Expect("ann", "export", t2Leeway)
}

func TestGaugesAge(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, func(o *local.Options) { o.StripeKey = "" })
	tick(t, w)
	contains(t, "the log before setup", w.Out.Log(), "until paidup setup has run")
	w.Post([]byte(`{"id":"evt_1","type":"customer.subscription.updated","data":{"object":{"id":"sub_1","object":"subscription"}}}`))
	w.Advance(27 * time.Hour)
	tick(t, w)
	equal(t, "ages", []int64{w.Out.Last(metric.ReconcileAge), w.Out.Last(metric.OldestEventAge)}, []int64{27 * 3600, 27 * 3600})
}

func TestARunNearItsDeadlinePausesBetweenPages(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	unseen(w, "ann", sample.Pro)
	ctx, cancel := context.WithTimeout(t.Context(), 35*time.Second)
	defer cancel()
	w.Must(w.Reconciler.Tick(ctx))
	reports, err := w.Reconciler.Reports(t.Context(), 1)
	w.Must(err)
	contains(t, "why it stopped", reports[0].Stopped, "paused until the next invocation")
	tick(t, w)
	w.Expect("ann", "export", t1Leeway)
}

func TestUnlistedRecordsAreReadPastOnePage(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	customer := w.Buy("ann", sample.Pro).Customer
	var clocked []string
	for range 101 {
		clocked = append(clocked, w.Shop.Subscribe(stripefake.Subscription{Customer: customer, Items: stripefake.One(sample.Seat), TestClock: true}).Subscription)
	}
	w.Flush()
	for _, sub := range clocked {
		w.Shop.Cancel(sub)
	}
	report := compare(t, w, daily)
	equal(t, "read by id, and repaired", []int{report.Checked.Unlisted, report.DifferenceCount}, []int{101, 101})
	w.Expect("ann", "seats", "none")
}
