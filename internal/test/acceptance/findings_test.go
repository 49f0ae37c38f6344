package acceptance

import (
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/ops/metric"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/support"
	finding "github.com/paidup-dev/paidup/internal/support/findings"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

var everyFinding finding.Query

// gauges runs a tick's chores, and gives the gauges of money without access and of unmapped prices.
func gauges(w *apptest.World) [2]int64 {
	w.Chores()
	return [2]int64{w.Out.Last(metric.MoneyWithoutAccess), w.Out.Last(metric.UnmappedPrices)}
}

// expectFinding checks the only finding: its "account, amount, rings or silent", part of its next step, and its command.
func expectFinding(t *testing.T, w *apptest.World, want, step, command string) {
	t.Helper()
	all, err := w.Findings.List(t.Context(), everyFinding)
	if w.Must(err); len(all) != 1 {
		t.Fatalf("findings: %+v, want one", all)
	}
	f := all[0]
	equal(t, "the finding", fmt.Sprintf("%s, %s, %s", f.Account, f.Money(), map[bool]string{true: "rings", false: "silent"}[f.Alarm]), want)
	equal(t, fmt.Sprintf("the next step, %q, has %q", f.NextStep, step), strings.Contains(f.NextStep, step), true)
	equal(t, "the command", f.Command, command)
	equal(t, "a gauge is raised", gauges(w) != [2]int64{}, f.Alarm)
}

func expectNoFinding(t *testing.T, w *apptest.World) {
	t.Helper()
	equal(t, "findings", findings(t, w), nil)
	equal(t, "the gauges", gauges(w), [2]int64{})
}

func dismiss(t *testing.T, w *apptest.World, subject string) {
	t.Helper()
	_, err := w.Findings.Dismiss(t.Context(), subject, "", record.Actor{Operator: "tester", Reason: "as agreed on the phone"})
	w.Must(err)
}

func flagCount(t *testing.T, w *apptest.World) (n int) {
	t.Helper()
	for _, err := range w.Store.List(t.Context(), record.Range{List: record.Flags}) {
		w.Must(err)
		n++
	}
	return n
}

func TestTheClockClearsAFindingThatHasRunOut(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	push(t, w, reportOthers)
	w.Shop.Bill(stripefake.Invoice{Customer: annsCustomer(w), Lines: []stripefake.Line{
		{Product: "prod_Seat", Amount: 3000, From: apptest.Start, Until: apptest.Start.Add(10 * day)},
	}})
	w.Flush()
	w.Advance(10*day - time.Second)
	equal(t, "the gauges", gauges(w), [2]int64{1, 0})
	w.Advance(time.Second)
	w.Chores()
	expectNoFinding(t, w)
	equal(t, "flags", flagCount(t, w), 0)
}

func TestADismissalLastsUntilTheFactsChange(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	paid := payFor(w, "ann", "platinum", stripefake.Succeeds)
	w.Flush()
	expectFinding(t, w, "ann, 49.00 USD, rings", "under paidup_plan", "paidup sync "+paid.PaymentIntent)
	version := w.Access("ann").Version
	dismiss(t, w, paid.PaymentIntent)
	equal(t, "the account's version", w.Access("ann").Version, version)

	w.Buy("ann", sample.Pro)
	push(t, w, "policy: {pending_payment: 13d}\n")
	w.Advance(day)
	compare(t, w, daily)
	expectNoFinding(t, w)
	hidden, err := w.Findings.List(t.Context(), finding.Query{Dismissed: true})
	w.Must(err)
	equal(t, "the dismissal", record.Actor{Operator: hidden[0].Dismissal.Operator, Reason: hidden[0].Dismissal.Reason}, record.Actor{Operator: "tester", Reason: "as agreed on the phone"})
	equal(t, "the audit entry", export(t, w, "ann").Audit[0].Action, record.ActionDismissFinding)

	for subject, by := range map[string]record.Actor{paid.PaymentIntent: {Reason: "again"}, "sub_nope": {Reason: "why"}, "ann": {}} {
		_, err = w.Findings.Dismiss(t.Context(), subject, "", by)
		_, refused := errors.AsType[input.Error](err)
		equal(t, "dismissing "+subject+" is refused", refused, true)
	}

	w.Shop.Refund(paid.Charge, 100)
	w.Flush()
	equal(t, "the gauges after a refund of part", gauges(w), [2]int64{1, 0})

	dismiss(t, w, paid.PaymentIntent)
	w.Must(w.Desk.Erase(t.Context(), "ann", "tester"))
	table := fmt.Sprint(dump(t, w))
	equal(t, "the table has the account or a dismissal", strings.Contains(table, `"ann"`) || strings.Contains(table, "on the phone") || strings.Contains(table, "mutes"), false)
}

func TestPayingTwice(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	first, second := w.Buy("ann", sample.Pro).Subscription, w.Buy("ann", sample.Pro).Subscription
	expectFinding(t, w, "ann, 29.00 USD, silent", "Set "+second+" in Stripe to cancel", "paidup link "+second+" ACCOUNT")
	dismiss(t, w, second)
	w.Shop.Pay(renew(w, first))
	w.Shop.Pay(renew(w, second))
	w.Flush()
	equal(t, "findings after a renewal", findings(t, w), nil)
	w.Shop.Cancel(first)
	w.Flush()
	equal(t, "flags", flagCount(t, w), 0)
	third := w.Buy("ann", sample.Pro).Subscription
	equal(t, "findings", findings(t, w), []string{"paying_twice " + third + " ×1"})
}

func TestADismissedPriceRingsForItsNextBuyer(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	w.Buy("ann", sample.Unmapped)
	w.Buy("bob", sample.Unmapped)
	dismiss(t, w, sample.Unmapped)
	expectNoFinding(t, w)
	w.Buy("cy", sample.Unmapped)
	payFor(w, "cy", "platinum", stripefake.Succeeds)
	w.Flush()
	equal(t, "the gauges", gauges(w), [2]int64{1, 1})
	equal(t, "the price's finding", findings(t, w)[1], "unmapped_price "+sample.Unmapped+" ×1")
}

func TestWhatAnImportFindsIsListedAndHidesNoAlarm(t *testing.T) {
	t.Parallel()
	const old = 110 // More than any sample that a gauge takes.
	w := apptest.New(t)
	for i := range old {
		payFor(w, fmt.Sprint("old", i), "", stripefake.Succeeds)
	}
	unseen(w, "eve", sample.Unmapped)
	w.Lose()
	w.Advance(time.Hour)
	compare(t, w, reconcile.Options{Kind: record.Import})
	push(t, w, "policy: {pending_payment: 13d}\n")
	equal(t, "findings", len(findings(t, w)), old+1)
	equal(t, "the gauges", gauges(w), [2]int64{})

	payFor(w, "old7", "platinum", stripefake.Succeeds)
	w.Buy("new", sample.Unmapped)
	equal(t, "the gauges", gauges(w), [2]int64{1, 1})

	listed, q := 0, finding.Query{Kind: entitlement.PaidWithoutAccess, Window: 50}
	for windows := 1; ; windows++ {
		listing, err := w.Findings.Scan(t.Context(), q)
		w.Must(err)
		if listed += len(listing.Findings); listing.Next == nil {
			equal(t, "windows, and findings in them", [2]int{windows, listed}, [2]int{3, old + 1})
			break
		}
		q.From = *listing.Next
	}
}

func TestAGrantWhosePaymentIsReversed(t *testing.T) {
	t.Parallel()
	refund := func(w *apptest.World, charge string) { w.Shop.Refund(charge, 0) }
	lose := func(w *apptest.World, charge string) { w.Shop.SetDisputeStatus(w.Shop.Dispute(charge), "lost") }
	for name, c := range map[string]struct {
		reverse   func(w *apptest.World, charge string)
		eventLost bool
	}{
		"a refund's event":         {reverse: refund},
		"a dispute's event":        {reverse: lose},
		"a refund, by comparison":  {reverse: refund, eventLost: true},
		"a dispute, by comparison": {reverse: lose, eventLost: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := apptest.New(t)
			push(t, w, "policy: {other_payments: ignore}\n") // So the payment is no purchase.
			paid := payFor(w, "ann", "", stripefake.Succeeds)
			g, err := grant(t, w, support.GrantRequest{Account: "ann", Forever: true, Payment: paid.PaymentIntent})
			w.Must(err)
			w.Shop.Refund(paid.Charge, 100)
			w.Flush()
			expectNoFinding(t, w)
			if c.reverse(w, paid.Charge); c.eventLost {
				w.Lose()
				compare(t, w, daily)
			}
			w.Flush()
			push(t, w, "policy: {other_payments: ignore, pending_payment: 13d}\n")
			expectFinding(t, w, "ann, 49.00 USD, silent", "Revoke the grant", "paidup revoke "+g.ID+" --reason REASON")
			w.Expect("ann", "export", "never")
			_, err = w.Desk.Revoke(t.Context(), g.ID, record.Actor{Operator: "tester", Reason: "refunded"})
			w.Must(err)
			expectNoFinding(t, w)
		})
	}
}

func TestAGrantWithoutItsPlanGoesWithTheGrant(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	push(t, w, "  beta: {features: {export: true}}\n")
	g, err := w.Desk.Grant(t.Context(), support.GrantRequest{Account: "ann", Plan: "beta", For: "7d", Reason: "a tester"}, "tester", "")
	w.Must(err)
	push(t, w, "")
	equal(t, "findings", findings(t, w), []string{"grant_without_plan " + g.ID + " ×1"})
	expectFinding(t, w, "ann, , silent", "Put the plan beta in the catalogue", "paidup catalog push FILE")
	w.Advance(7 * day)
	expectNoFinding(t, w)
	equal(t, "flags", flagCount(t, w), 0)
}

func TestAnUnreadablePurchaseStaysUntilItIsReadOrErased(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	ann, bob, cy := w.Buy("ann", sample.Pro).Subscription, w.Buy("bob", sample.Pro).Subscription, w.Buy("cy", sample.Pro).Subscription
	w.Buy("dee", sample.Pro)
	fail := func() {
		w.Advance(time.Hour)
		_, err := w.Reconciler.Compare(t.Context(), daily)
		equal(t, "the run failed", err != nil, true)
	}
	w.Shop.AnswerAsOtherAccount(true)
	fail()
	dismiss(t, w, cy)
	fail()
	w.Shop.AnswerAsOtherAccount(false)
	w.Shop.Intercept(func(*http.Request) *stripefake.Fault { return &stripefake.Fault{Status: http.StatusUnauthorized} })
	fail()
	equal(t, "findings after a run that stopped early", len(findings(t, w)), 3)
	w.Shop.Intercept(nil)

	w.Must(w.Desk.Erase(t.Context(), "dee", "tester"))
	_, err := w.Desk.Sync(t.Context(), bob, apptest.Tester)
	w.Must(err)
	expectFinding(t, w, "ann, 29.00 USD, silent", "Sync it", "paidup sync "+ann)
	compare(t, w, daily)
	expectNoFinding(t, w)
}
