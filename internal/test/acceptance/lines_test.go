package acceptance

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

// A year bought at the start gives access until these.
const (
	yLeeway = "2028-01-04 09:00"
	yGrace  = "2028-01-08 09:00"
)

// annsLimit applies the new events, and gives Ann's limit on a feature.
func annsLimit(w *apptest.World, feature string) int64 {
	w.Flush()
	return w.Access("ann").Features[feature].Limit
}

// agrees fails unless a comparison finds nothing, and nothing needs a person.
func agrees(t *testing.T, w *apptest.World) {
	t.Helper()
	equal(t, "differences from Stripe", compare(t, w, dryRun).Differences, compare(t, w, daily).Differences[:0])
	equal(t, "findings", findings(t, w), nil)
}

func seats(n int64) []stripefake.Item { return []stripefake.Item{{Price: sample.Seat, Quantity: n}} }

// toYearly has Ann pay for a month of Basic, and switch to a year of Pro in flexible billing mode.
func toYearly(t *testing.T) (w *apptest.World, month stripefake.Bought, yearsCharge string) {
	w = apptest.New(t)
	month = w.Buy("ann", sample.Basic)
	w.Advance(10 * day)
	invoice := w.Shop.InvoiceState(w.Shop.Upgrade(month.Subscription, stripefake.One(sample.ProYearly), stripefake.Succeeds))
	for _, line := range invoice.Lines {
		equal(t, "a line is a proration", line.Proration, true)
	}
	w.Flush()
	return w, month, invoice.Charges[0].ID
}

func TestCase31And32MonthlyToYearly(t *testing.T) {
	t.Parallel()
	w, month, _ := toYearly(t)
	w.Expect("ann", "export", yLeeway)
	agrees(t, w)
	renewal := renew(w, month.Subscription)
	w.Expect("ann", "export", yLeeway)
	w.Shop.Decline(renewal)
	w.Flush()
	w.Expect("ann", "export", yGrace)
}

func TestCase33ReversingEitherSideOfASwitch(t *testing.T) {
	t.Parallel()
	for name, reverse := range map[string]func(*stripefake.Stripe, string){
		"refund":  func(s *stripefake.Stripe, charge string) { s.Refund(charge, 0) },
		"dispute": func(s *stripefake.Stripe, charge string) { s.SetDisputeStatus(s.Dispute(charge), "lost") },
	} {
		t.Run(name+" of the year", func(t *testing.T) {
			t.Parallel()
			w, _, year := toYearly(t)
			reverse(w.Shop, year)
			equal(t, "projects", annsLimit(w, "projects"), 10)
			w.Shop.AdvanceTo(apptest.Start.AddDate(0, 1, 3).Add(-time.Second))
			equal(t, "projects to the end of the leeway", annsLimit(w, "projects"), 10)
			w.Advance(time.Second)
			equal(t, "projects after it", annsLimit(w, "projects"), 1)
			agrees(t, w)
		})
		t.Run(name+" of the month", func(t *testing.T) {
			t.Parallel()
			w, month, _ := toYearly(t)
			reverse(w.Shop, month.Charge)
			w.Flush()
			w.Expect("ann", "export", yLeeway)
		})
	}
}

func TestCase34ASwitchInTheFourthMonth(t *testing.T) {
	t.Parallel()
	for _, start := range []stripefake.SwitchStart{stripefake.FromAnchor, stripefake.FromPeriod, stripefake.FromChange} {
		w := apptest.New(t)
		sub := w.Buy("ann", sample.Pro).Subscription
		for range 3 {
			w.Shop.Pay(renew(w, sub))
		}
		w.Advance(10 * day)
		w.Shop.Change(sub, stripefake.Change{Items: stripefake.One(sample.ProYearly), Proration: stripefake.AlwaysInvoice, SwitchStart: start})
		w.Flush()
		w.Expect("ann", "export", yLeeway)
		renew(w, sub)
		w.Expect("ann", "export", yLeeway)
	}
}

func TestCase35ResumedWithNoInvoice(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := w.Buy("ann", sample.Pro).Subscription
	w.Shop.Pause(sub)
	w.Flush()
	w.Advance(70 * day)
	equal(t, "the invoice", w.Shop.Resume(sub, stripefake.Resume{}), "")
	w.Flush()
	w.Expect("ann", "export", "2027-04-04 09:00")
	agrees(t, w)
	renew(w, sub)
	w.Expect("ann", "export", "2027-04-04 09:00")
}

func TestCase36AHeldDraftStaysWaived(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := w.Buy("ann", sample.Pro).Subscription
	w.Shop.PauseCollection(sub, "keep_as_draft")
	renew(w, sub)
	w.Advance(10 * day)
	w.Shop.ResumeCollection(sub)
	w.Flush()
	w.Expect("ann", "export", t2Leeway)
	agrees(t, w)
	push(t, w, "policy: {waived_period: revoke}\n")
	w.Expect("ann", "export", "none")
}

func TestCase37AYearlyPlanWithAMonthlyAddOn(t *testing.T) {
	t.Parallel()
	inApril := func(t *testing.T) (*apptest.World, stripefake.Bought) {
		w := apptest.New(t)
		bought := w.Shop.CheckOut(stripefake.Checkout{Items: append(seats(3), stripefake.One(sample.ProYearly)...), ClientReferenceID: "ann"})
		for range 3 {
			w.Shop.Pay(renew(w, bought.Subscription))
		}
		w.Advance(10 * day)
		w.Flush()
		w.Expect("ann", "export", yLeeway)
		w.Expect("ann", "seats", "2027-05-04 09:00")
		return w, bought
	}
	for _, proration := range []stripefake.Proration{stripefake.CreateProrations, stripefake.AlwaysInvoice, stripefake.NoProration} {
		t.Run(fmt.Sprint("removed, with proration ", proration), func(t *testing.T) {
			t.Parallel()
			w, bought := inApril(t)
			w.Shop.Change(bought.Subscription, stripefake.Change{Items: stripefake.One(sample.ProYearly), Proration: proration})
			w.Flush()
			w.Expect("ann", "export", yLeeway)
			w.Expect("ann", "seats", "none")
		})
	}
	t.Run("the year is lost", func(t *testing.T) {
		t.Parallel()
		w, bought := inApril(t)
		w.Shop.SetDisputeStatus(w.Shop.Dispute(bought.Charge), "lost")
		w.Flush()
		w.Expect("ann", "export", "none")
		w.Expect("ann", "seats", "2027-05-04 09:00")
		agrees(t, w)
	})
}

func TestCase38AnUpgradeWithNoInvoiceEarnsNoGrace(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := w.Buy("ann", sample.Basic).Subscription
	w.Advance(10 * day)
	w.Shop.ChangeItems(sub, stripefake.One(sample.Pro))
	equal(t, "projects at once", annsLimit(w, "projects"), 50)
	renewal := renew(w, sub)
	equal(t, "projects while the renewal is a draft", annsLimit(w, "projects"), 50)
	w.Shop.Decline(renewal)
	equal(t, "projects once it is declined", annsLimit(w, "projects"), 10)
	w.Advance(7*day - time.Second)
	equal(t, "projects to the end of the grace", annsLimit(w, "projects"), 10)
	w.Advance(time.Second)
	equal(t, "projects after it", annsLimit(w, "projects"), 1)
}

func TestCase39AVoidedPendingUpdateDoesNotCount(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		pending int64
		seen    bool
	}{{8, false}, {8, true}, {10, true}} {
		w := apptest.New(t)
		sub := w.Shop.CheckOut(stripefake.Checkout{Items: seats(5), ClientReferenceID: "ann"}).Subscription
		w.Advance(5 * day)
		w.Shop.Void(w.Shop.UpgradeIfPaid(sub, seats(tc.pending), stripefake.Declines))
		if tc.seen {
			equal(t, "seats meanwhile", annsLimit(w, "seats"), 5)
		}
		w.Advance(5 * day)
		w.Shop.ChangeItems(sub, seats(10))
		equal(t, fmt.Sprint("seats, after ", tc), annsLimit(w, "seats"), 10)
		agrees(t, w)
	}
}

func TestCase40ATrialEarnsNoGrace(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: "ann", TrialDays: 14}).Subscription
	w.Shop.Decline(renew(w, sub))
	w.Flush()
	w.Expect("ann", "export", "2027-01-18 09:00")
	equal(t, "notices", notices(w, "ann"), []string{"payment_failed"})
}

func TestCase41Net30PaidByDebit(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	bought := w.Shop.Subscribe(stripefake.Subscription{Items: stripefake.One(sample.Pro), DaysUntilDue: 30, Metadata: map[string]string{"account_id": "ann"}})
	w.Flush()
	w.Advance(20 * day)
	w.Shop.Attempt(bought.Invoice, stripefake.Processing)
	w.Flush()
	w.Expect("ann", "export", "2027-02-07 09:00")
	equal(t, "notices", notices(w, "ann"), []string{"payment_pending"})
}

func TestAnInvoicePaidAfterARequestedCancellationIsAFinding(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := w.Buy("ann", sample.Pro).Subscription
	invoice := renew(w, sub)
	w.Shop.Decline(invoice)
	w.Advance(20 * day)
	w.Shop.Cancel(sub)
	w.Flush()
	equal(t, "findings", findings(t, w), nil)
	w.Advance(day)
	w.Shop.Pay(invoice)
	w.Flush()
	w.Expect("ann", "export", "none")
	equal(t, "findings", findings(t, w), []string{"paid_without_access " + sub + " ×1"})
	expectFinding(t, w, "ann, 29.00 USD, rings", "Grant pro until 1 Mar 2027", "paidup grant --until 2027-03-01T09:00:00Z --reason REASON ann pro")
	push(t, w, "policy: {canceled: keep_paid_time}\n")
	w.Expect("ann", "export", "2027-03-01 09:00")
	expectNoFinding(t, w)
}

func TestCase50APreventedDispute(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	push(t, w, "policy: {open_dispute: revoke}\n")
	w.Shop.PreventDispute(w.Buy("kept", sample.Pro).Charge, false)
	w.Shop.PreventDispute(w.Buy("refunded", sample.Pro).Charge, true)
	w.Flush()
	w.Expect("kept", "export", t1Leeway)
	w.Expect("refunded", "export", "none")
	equal(t, "notices", append(notices(w, "kept"), notices(w, "refunded")...), nil)
}

func TestCase51ACreditNoteWithNoRefund(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	bought := w.Buy("ann", sample.Pro)
	w.Shop.CreditNote(bought.Invoice, 0, stripefake.ToBalance)
	w.Flush()
	w.Expect("ann", "export", t1Leeway)
	payment := explained(t, w, "ann").Purchases[0].Payments[0]
	equal(t, "the payment", fmt.Sprint(payment.Standing(), " of ", payment.CreditNotes), "paid, with a credit note of 2900")
	agrees(t, w)
}

func TestCase52ARenewalThatCannotBeFinalized(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := w.Buy("ann", sample.Pro).Subscription
	invoice := renew(w, sub)
	w.Shop.FailFinalization(invoice)
	w.Flush()
	w.Advance(3*day - time.Hour - time.Second)
	w.Chores()
	equal(t, "findings before the last read", findings(t, w), nil)
	w.Advance(time.Second)
	w.Chores()
	w.Expect("ann", "export", t1Leeway)
	equal(t, "findings", findings(t, w), []string{"active_without_access " + sub + " ×1"})
	expectFinding(t, w, "ann, 29.00 USD, rings", "Open the invoice "+invoice, "paidup explain "+sub)
	w.Shop.Pay(invoice)
	w.Flush()
	expectNoFinding(t, w)
	agrees(t, w)
}

func TestTheLastReadIsMadeThoughItsTimeHasPassed(t *testing.T) {
	t.Parallel()
	for name, restate := range map[string]func(w *apptest.World, sub string){
		"a link": func(w *apptest.World, sub string) {
			w.Advance(2 * day)
			w.Must(w.Desk.Link(t.Context(), sub, "bob", apptest.Tester))
		},
		"a shorter leeway": func(w *apptest.World, _ string) { push(t, w, "policy: {renewal_leeway: 1d}\n") },
	} {
		w := apptest.New(t)
		sub := w.Buy("ann", sample.Pro).Subscription
		renew(w, sub)
		w.Advance(2 * day)
		w.Buy("ann", sample.Pass)
		w.Chores()
		restate(w, sub)
		w.Chores()
		equal(t, "findings after "+name, findings(t, w), []string{"active_without_access " + sub + " ×1"})
	}
}

func TestALateReadThatCrossesAPushIsStillAFinding(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := w.Buy("ann", sample.Pro).Subscription
	renew(w, sub)
	w.Advance(2 * day)
	w.Shop.AfterRead(func(*http.Request) {
		w.Shop.AfterRead(nil)
		push(t, w, "policy: {renewal_leeway: 1d}\n")
	})
	_, err := w.Syncer.Sync(t.Context(), engine.Request{Purchase: sub})
	w.Must(err)
	w.Chores()
	equal(t, "findings", findings(t, w), []string{"active_without_access " + sub + " ×1"})
}

func TestAComparisonSeesADebitClearBehindALaterInvoice(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := w.Buy("ann", sample.Pro).Subscription
	renewal := renew(w, sub)
	w.Shop.Attempt(renewal, stripefake.Processing)
	w.Shop.Upgrade(sub, append(seats(2), stripefake.One(sample.Pro)...), stripefake.Succeeds)
	w.Flush()
	w.Advance(day)
	compare(t, w, daily)
	w.Expect("ann", "export", "2027-02-15 09:00")
	w.Shop.SettleDebit(w.Shop.InvoiceState(renewal).PaymentIntent, true)
	w.Lose()
	w.Advance(day)
	compare(t, w, daily)
	w.Expect("ann", "export", t2Leeway)
}

func TestAnUnfinishedTrialWaitsForItsCard(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	push(t, w, "policy: {unfinished_trial: revoke}\n")
	trial := func(account string, card stripefake.Card) stripefake.Bought {
		defer w.Flush()
		return w.Shop.Subscribe(stripefake.Subscription{Items: stripefake.One(sample.Pro), TrialDays: 14, Card: card, Metadata: map[string]string{"account_id": account}})
	}
	ann, bob := trial("ann", stripefake.CardPending), trial("bob", stripefake.CardPending)
	trial("no card asked for", stripefake.NoCard)
	w.Expect("ann", "export", "none")
	agrees(t, w)
	w.Shop.SaveCard(ann.Subscription)
	w.Shop.SaveCard(bob.Customer)
	w.Flush()
	for _, account := range []string{"ann", "bob", "no card asked for"} {
		w.Expect(account, "export", "2027-01-18 09:00")
	}
}

func TestAnInvoicePaidInParts(t *testing.T) {
	t.Parallel()
	for _, shown := range []int{0, 1, 2} {
		w := apptest.New(t)
		bought := w.Shop.Subscribe(stripefake.Subscription{Items: stripefake.One(sample.Pro), DaysUntilDue: 10, Metadata: map[string]string{"account_id": "ann"}})
		charges := []string{w.Shop.PayPart(bought.Invoice, 900), w.Shop.PayPart(bought.Invoice, 2000), ""}
		w.Shop.ShowPayment(bought.Invoice, charges[shown])
		w.Flush()
		agrees(t, w)
		w.Shop.Refund(charges[1], 0)
		w.Flush()
		w.Expect("ann", "export", t1Leeway)
		equal(t, "findings", findings(t, w), []string{"unclear_payment " + bought.Subscription + " ×1"})
		w.Shop.Refund(charges[0], 0)
		w.Flush()
		w.Expect("ann", "export", "none")
	}
}
