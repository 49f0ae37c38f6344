package acceptance

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

// These stories come from the simulator and the laws, whose seeds change with the code.

// annSubscribes starts a subscription through Stripe's API, and applies its events.
func annSubscribes(w *apptest.World, spec stripefake.Subscription) stripefake.Bought {
	spec.Metadata = map[string]string{"account_id": "ann"}
	bought := w.Shop.Subscribe(spec)
	w.Flush()
	return bought
}

func hasFinding(t *testing.T, w *apptest.World, kind string) bool {
	t.Helper()
	w.Flush()
	return slices.ContainsFunc(findings(t, w), func(f string) bool { return strings.HasPrefix(f, kind+" ") })
}

func TestAWrittenOffYearIsPaidAfterItWasReplaced(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	year := annSubscribes(w, stripefake.Subscription{Items: stripefake.One(sample.ProYearly), DaysUntilDue: 14})
	w.Shop.WriteOff(year.Invoice)
	w.Advance(5 * day)
	w.Shop.Change(year.Subscription, stripefake.Change{Items: stripefake.One(sample.Pro), Proration: stripefake.NoProration})
	w.Shop.PauseCollection(year.Subscription, "mark_uncollectible")
	renew(w, year.Subscription)
	w.Advance(51 * day)
	w.Shop.Pay(year.Invoice)
	w.Flush()
	equal(t, "findings", findings(t, w), []string{"active_without_access " + year.Subscription + " ×1"})
	w.Expect("ann", "export", "none")
}

func TestAPausedYearWhoseChangesWereInvoicedOutOfOrder(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	basicYearly := w.Shop.AddPrice(stripefake.Price{Product: "prod_Basic", Amount: 9000, Interval: stripefake.Year})
	sub := annSubscribes(w, stripefake.Subscription{Items: stripefake.One(basicYearly), BillingMode: stripefake.Classic}).Subscription
	w.Shop.Pay(renew(w, sub))
	w.Advance(6 * day)
	w.Shop.ChangeItems(sub, stripefake.One(sample.ProYearly))
	w.Advance(3 * day)
	w.Shop.UpgradeIfPaid(sub, stripefake.One(basicYearly), stripefake.Declines)
	w.Advance(2 * day)
	w.Shop.InvoicePending(sub, stripefake.Succeeds)
	equal(t, "Basic's projects", annsLimit(w, "projects"), 10)
	w.Shop.Pause(sub)
	equal(t, "the paid time is a finding", hasFinding(t, w, "paid_without_access"), true)
}

func TestUnbilledSeatsDoNotBorrowAYearThatWasLeft(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	year := w.Buy("ann", sample.ProYearly)
	w.Advance(2 * day)
	w.Shop.Change(year.Subscription, stripefake.Change{Items: stripefake.One(sample.Pro), Proration: stripefake.NoProration})
	w.Shop.Dispute(year.Charge)
	w.Shop.Pay(renew(w, year.Subscription))
	w.Advance(6 * day)
	w.Shop.ChangeItems(year.Subscription, append(stripefake.One(sample.Pro), seats(3)...))
	renew(w, year.Subscription)
	w.Expect("ann", "seats", "2027-03-04 09:00")
	w.Expect("ann", "export", "2027-03-04 09:00")
}

func TestAPendingUpdateThatLapsedUnseenIsMadeAgain(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := w.Buy("ann", sample.Basic).Subscription
	w.Advance(day)
	w.Shop.Void(w.Shop.UpgradeIfPaid(sub, stripefake.One(sample.Pro), stripefake.Declines))
	w.Lose()
	w.Advance(day)
	w.Shop.Upgrade(sub, stripefake.One(sample.Pro), stripefake.Succeeds)
	w.Flush()
	w.Expect("ann", "export", "2027-02-04 09:00")
	equal(t, "notices", notices(w, "ann"), nil)
	agrees(t, w)
}

func TestAWrittenOffPendingUpdateIsStillPending(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := w.Buy("ann", sample.Basic).Subscription
	w.Advance(day)
	w.Shop.WriteOff(w.Shop.UpgradeIfPaid(sub, stripefake.One(sample.Pro), stripefake.Declines))
	w.Lose()
	compare(t, w, daily)
	w.Shop.Change(sub, stripefake.Change{Items: stripefake.One(sample.Pro), Proration: stripefake.NoProration})
	w.Flush()
	w.Expect("ann", "export", "2027-02-04 09:00")
}

func TestARefundedYearMadeMonthlyAfterItsAddOnWasRemoved(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	year := annSubscribes(w, stripefake.Subscription{Items: append(stripefake.One(sample.ProYearly), seats(1)...)})
	for range 2 {
		w.Shop.Pay(renew(w, year.Subscription))
	}
	w.Shop.Refund(year.Charge, 0)
	w.Advance(day)
	w.Shop.Upgrade(year.Subscription, append(stripefake.One(sample.ProYearly), seats(2)...), stripefake.Succeeds)
	w.Advance(day)
	w.Shop.Change(year.Subscription, stripefake.Change{Items: stripefake.One(sample.Pro), Proration: stripefake.NoProration})
	w.Flush()
	w.Expect("ann", "export", "none")
	w.Shop.Pay(renew(w, year.Subscription))
	w.Flush()
	w.Expect("ann", "export", "2027-05-04 09:00")
}

func TestABarePaymentIntentsDebitFails(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	named := map[string]string{"account_id": "ann", "paidup_plan": "lifetime"}
	paid := w.Shop.TakePayment(stripefake.Payment{Amount: 10000, Metadata: named, Outcome: stripefake.Processing})
	w.Flush()
	equal(t, "notices while it clears", notices(w, "ann"), []string{"payment_pending"})
	w.Shop.SettleDebit(paid.PaymentIntent, false)
	w.Flush()
	equal(t, "notices once it has failed", notices(w, "ann"), []string{"payment_failed"})
}

func TestAPausedSubscriptionsUpgradeWasPaidAndItsMonthWasNot(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := annSubscribes(w, stripefake.Subscription{Items: seats(5), DaysUntilDue: 14}).Subscription
	w.Advance(day)
	w.Shop.Upgrade(sub, seats(6), stripefake.Succeeds)
	equal(t, "a finding while it gives the seats", hasFinding(t, w, "paid_without_access"), false)
	w.Shop.Pause(sub)
	equal(t, "a finding once it is paused", hasFinding(t, w, "paid_without_access"), true)
}

func TestPausedCollectionDoesNotHideADeclinedInvoice(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	push(t, w, "policy: {waived_period: revoke}\n")
	sub := w.Buy("ann", sample.Basic).Subscription
	w.Shop.Decline(renew(w, sub))
	w.Advance(day)
	w.Shop.Upgrade(sub, append(stripefake.One(sample.Basic), seats(1)...), stripefake.Succeeds)
	w.Shop.PauseCollection(sub, "void")
	w.Flush()
	equal(t, "notices", notices(w, "ann"), []string{"payment_failed"})
}

func TestARenewalPaidWithRefundedCreditLeavesTheLeeway(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := annSubscribes(w, stripefake.Subscription{Items: seats(1)}).Subscription
	w.Advance(day)
	more := w.Shop.Change(sub, stripefake.Change{Items: seats(4), ResetAnchor: true})
	w.Advance(day)
	w.Shop.ChangeItems(sub, seats(1))
	w.Shop.Refund(w.Shop.InvoiceState(more).Charges[0].ID, 0)
	w.Flush()
	w.Expect("ann", "seats", "2027-02-04 09:00")
	w.Shop.Pay(renew(w, sub))
	equal(t, "seats after the renewal", annsLimit(w, "seats"), 1)
}

func TestADebitThatWouldAddNoTimePromisesNone(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := annSubscribes(w, stripefake.Subscription{Items: seats(1)}).Subscription
	w.Advance(day)
	w.Shop.Upgrade(sub, seats(2), stripefake.Processing)
	w.Advance(day)
	more := w.Shop.Change(sub, stripefake.Change{Items: seats(9), ResetAnchor: true})
	w.Shop.Refund(w.Shop.InvoiceState(more).Charges[0].ID, 0)
	w.Flush()
	w.Expect("ann", "seats", "2027-02-04 09:00")
}

func TestAnAddOnDoesNotInheritAPlanThatWasOnlyTried(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := annSubscribes(w, stripefake.Subscription{Items: stripefake.One(sample.Basic), TrialDays: 7}).Subscription
	both := append(stripefake.One(sample.Basic), seats(1)...)
	for _, c := range []stripefake.Change{
		{Items: stripefake.One(sample.Pro), Proration: stripefake.AlwaysInvoice},
		{Items: append(stripefake.One(sample.Pro), seats(1)...)},
		{Items: both, Proration: stripefake.AlwaysInvoice},
		{EndTrial: true, Payment: stripefake.Declines},
	} {
		w.Advance(day)
		c.ReplaceItems = true
		w.Shop.Change(sub, c)
	}
	equal(t, "projects in the leeway", annsLimit(w, "projects"), 10)
}

func TestAnOlderInvoicesDebitClearsWithItsEventsLost(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := w.Buy("ann", sample.Pro).Subscription
	february := renew(w, sub)
	w.Shop.Decline(february)
	w.Advance(day)
	w.Shop.Upgrade(sub, append(stripefake.One(sample.Pro), seats(1)...), stripefake.Declines)
	w.Flush()
	w.Shop.Attempt(february, stripefake.Processing)
	for range 4 {
		w.Lose()
		w.Advance(day)
		compare(t, w, daily)
	}
	w.Shop.SettleDebit(w.Shop.InvoiceState(february).PaymentIntent, true)
	w.Lose()
	w.Expect("ann", "export", "2027-02-08 09:00")
	w.Advance(day)
	compare(t, w, daily)
	w.Expect("ann", "export", "2027-03-04 09:00")
}

func TestAPastDueSubscriptionsOlderInvoiceIsVoidedWithItsEventsLost(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := w.Buy("ann", sample.Pro).Subscription
	february := renew(w, sub)
	w.Shop.Decline(february)
	w.Advance(day)
	w.Shop.Upgrade(sub, append(stripefake.One(sample.Pro), seats(1)...), stripefake.Declines)
	w.Flush()
	w.Expect("ann", "export", "2027-02-08 09:00")
	w.Shop.Void(february)
	w.Lose()
	w.Advance(day)
	compare(t, w, daily)
	w.Expect("ann", "export", "2027-03-04 09:00")
}

func TestAPaidYearThatAWaivedMonthCutsShortHasAFinding(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := w.Buy("ann", sample.ProYearly).Subscription
	w.Advance(day)
	w.Shop.Change(sub, stripefake.Change{Items: stripefake.One(sample.Pro), ResetAnchor: true, Proration: stripefake.NoProration, Payment: stripefake.Declines})
	waived := renew(w, sub)
	w.Shop.Decline(waived)
	w.Shop.Decline(renew(w, sub))
	w.Flush()
	equal(t, "findings while the year is given", len(findings(t, w)), 0)
	w.Shop.WriteOff(waived)
	w.Flush()
	equal(t, "findings", findings(t, w), []string{"paid_without_access " + sub + " ×1"})
}

func TestAYearsDebitDoesNotVouchForTheMonthThatReplacedIt(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := w.Buy("ann", sample.ProYearly).Subscription
	w.Advance(day)
	w.Shop.Upgrade(sub, units(sample.ProYearly, 2), stripefake.Processing)
	w.Advance(day)
	w.Shop.ChangeItems(sub, stripefake.One(sample.Pro))
	w.Flush()
	w.Expect("ann", "export", "2027-02-15 09:00")
}

func TestAFailedOrdersNoticeDoesNotComeBackWhenThePaymentIsForgotten(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := w.Buy("ann", sample.Pro).Subscription
	w.Advance(25 * day)
	order := w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Lifetime), ClientReferenceID: "ann", Payment: stripefake.Processing})
	w.Shop.SettleDebit(order.PaymentIntent, false)
	w.Flush()
	equal(t, "notices after the failure", notices(w, "ann"), []string{"payment_failed"})
	w.Advance(day)
	w.Shop.Upgrade(sub, units(sample.Pro, 2), stripefake.Succeeds)
	w.Flush()
	w.Shop.Attempt(renew(w, sub), stripefake.Free)
	w.Flush()
	equal(t, "notices after a payment and a free renewal", notices(w, "ann"), nil)
}

func TestAFailedOrdersNoticeDoesNotComeBackWhenPurchasesAreArchived(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	order := w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Lifetime), ClientReferenceID: "ann", Payment: stripefake.Processing})
	w.Shop.SettleDebit(order.PaymentIntent, false)
	w.Flush()
	for range 6 {
		w.Advance(day)
		w.Shop.Refund(w.Buy("ann", sample.Pass).Charge, 0)
		w.Flush()
		equal(t, "notices", notices(w, "ann"), nil)
	}
}

func TestCreditForADebitThatIsInvoicedLaterFallsWithIt(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := annSubscribes(w, stripefake.Subscription{Items: seats(1)}).Subscription
	w.Advance(day)
	w.Shop.Change(sub, stripefake.Change{Items: seats(100), Proration: stripefake.CreateProrations})
	w.Advance(day)
	w.Shop.UpgradeIfPaid(sub, seats(2), stripefake.Declines) // It costs nothing, so it applies.
	w.Advance(day)
	invoice := w.Shop.InvoicePending(sub, stripefake.Declines)
	equal(t, "seats while the hundred are not paid for", annsLimit(w, "seats"), 1)
	w.Shop.Pay(invoice)
	equal(t, "seats once they are", annsLimit(w, "seats"), 2)
}

// Only the order in which paidup saw the items tells these two apart.
func TestAnUnbilledSwapIsNotMistakenForAnAddOn(t *testing.T) {
	t.Parallel()
	with := func(plan string, n int64) []stripefake.Item { return append(stripefake.One(plan), seats(n)...) }
	change := func(w *apptest.World, sub string, items []stripefake.Item, proration stripefake.Proration, payment stripefake.Outcome) {
		w.Advance(day)
		w.Shop.Change(sub, stripefake.Change{Items: items, Proration: proration, Payment: payment, ReplaceItems: true})
		w.Flush()
	}

	w := apptest.New(t)
	bought := annSubscribes(w, stripefake.Subscription{Items: stripefake.One(sample.Basic)})
	w.Shop.Refund(bought.Charge, 0)
	change(w, bought.Subscription, with(sample.Basic, 1), stripefake.AlwaysInvoice, stripefake.Succeeds)
	change(w, bought.Subscription, stripefake.One(sample.Basic), stripefake.AlwaysInvoice, stripefake.Succeeds)
	change(w, bought.Subscription, stripefake.One(sample.Pro), stripefake.NoProration, stripefake.Succeeds)
	w.Expect("ann", "export", "none")

	w = apptest.New(t)
	sub := annSubscribes(w, stripefake.Subscription{Items: stripefake.One(sample.Pro)}).Subscription
	change(w, sub, seats(1), stripefake.NoProration, stripefake.Succeeds)
	change(w, sub, with(sample.Basic, 1), stripefake.NoProration, stripefake.Succeeds)
	change(w, sub, with(sample.Basic, 2), stripefake.AlwaysInvoice, stripefake.Succeeds)
	change(w, sub, with(sample.Basic, 3), stripefake.AlwaysInvoice, stripefake.Declines)
	equal(t, "seats", annsLimit(w, "seats"), 2)
	w.Expect("ann", "export", "none")
}

func TestADeclinedAddOnLeavesAnUpgradeWhoseDebitIsClearing(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := w.Buy("ann", sample.Basic).Subscription
	w.Advance(day)
	w.Shop.Upgrade(sub, stripefake.One(sample.Pro), stripefake.Processing)
	w.Advance(day)
	w.Shop.Upgrade(sub, append(stripefake.One(sample.Pro), seats(1)...), stripefake.Declines)
	w.Flush()
	w.Expect("ann", "export", "2027-02-15 09:00")
}

func TestAWaivedRenewalIsGivenThoughTheFirstDebitFailed(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	bought := annSubscribes(w, stripefake.Subscription{Items: stripefake.One(sample.Pro), Payment: stripefake.Processing})
	w.Shop.SettleDebit(bought.PaymentIntent, false)
	w.Flush()
	w.Expect("ann", "export", "none")
	w.Shop.Void(renew(w, bought.Subscription))
	w.Flush()
	w.Expect("ann", "export", "2027-03-04 09:00")
}

func TestAPaidChangeThatWaitsForAnOverdueInvoiceIsAFinding(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	bought := annSubscribes(w, stripefake.Subscription{Items: seats(4), DaysUntilDue: 14})
	w.Advance(day)
	w.Shop.Upgrade(bought.Subscription, seats(5), stripefake.Succeeds)
	equal(t, "a finding before it is due", hasFinding(t, w, "paid_without_access"), false)
	w.Advance(14 * day)
	w.Shop.SetStatus(bought.Subscription, "past_due")
	equal(t, "a finding once it is overdue", hasFinding(t, w, "paid_without_access"), true)
}

func TestAWaitThatEndsBeforeItsInvoiceIsDueIsAFinding(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	bought := annSubscribes(w, stripefake.Subscription{Items: stripefake.One(sample.Basic), DaysUntilDue: 14})
	w.Shop.Pay(bought.Invoice)
	w.Advance(28 * day)
	addOn := w.Shop.Upgrade(bought.Subscription, append(stripefake.One(sample.Basic), seats(3)...), stripefake.Awaited)
	w.Shop.Upgrade(bought.Subscription, append(stripefake.One(sample.Pro), seats(3)...), stripefake.Awaited)
	w.Shop.WriteOff(addOn)
	w.Flush()
	equal(t, "a finding while it gives the plan", hasFinding(t, w, "active_without_access"), false)
	w.Advance(6*day - time.Hour)
	w.Chores()
	equal(t, "a finding an hour before it ends", hasFinding(t, w, "active_without_access"), true)
}

func TestAnAddOnsRefundDoesNotExcuseTheEndOfAPaidYear(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := annSubscribes(w, stripefake.Subscription{Items: stripefake.One(sample.ProYearly), BillingMode: stripefake.Flexible}).Subscription
	w.Advance(day)
	addOn := w.Shop.Upgrade(sub, append(stripefake.One(sample.ProYearly), seats(2)...), stripefake.Succeeds)
	w.Advance(day)
	w.Shop.ChangeItems(sub, append(stripefake.One(sample.Pro), seats(2)...))
	w.Shop.Refund(w.Shop.InvoiceState(addOn).Charges[0].ID, 0)
	w.Shop.FailFinalization(renew(w, sub))
	w.Flush()
	w.Expect("ann", "export", "2027-03-04 09:00")
	w.Advance(31 * day)
	w.Chores()
	equal(t, "a finding", hasFinding(t, w, "active_without_access"), true)
}

func TestASwapIsRememberedUntilItsProrationsAreInvoiced(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	bought := annSubscribes(w, stripefake.Subscription{Items: stripefake.One(sample.Pro), BillingMode: stripefake.Flexible})
	swap := func(price string, how stripefake.Proration) {
		w.Advance(time.Hour)
		w.Shop.Change(bought.Subscription, stripefake.Change{Items: stripefake.One(price), Proration: how, ReplaceItems: true})
		w.Flush()
	}
	swap(sample.Basic, stripefake.CreateProrations)
	w.Shop.Refund(bought.Charge, 0)
	swap(sample.Pro, stripefake.NoProration)
	w.Shop.InvoicePending(bought.Subscription, stripefake.Succeeds)
	w.Flush()
	w.Expect("ann", "export", "none")
}

func TestRemovingAnAddOnDoesNotBringBackAChargebackFromMonthsAgo(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	bought := annSubscribes(w, stripefake.Subscription{Items: stripefake.One(sample.Pro), BillingMode: stripefake.Flexible})
	w.Advance(time.Hour)
	w.Shop.Change(bought.Subscription, stripefake.Change{Items: stripefake.One(sample.ProYearly), Proration: stripefake.NoProration})
	w.Shop.SetDisputeStatus(w.Shop.Dispute(bought.Charge), "lost")
	w.Advance(350 * day)
	for _, items := range [][]stripefake.Item{append(stripefake.One(sample.ProYearly), seats(2)...), stripefake.One(sample.ProYearly)} {
		w.Advance(time.Hour)
		w.Shop.Upgrade(bought.Subscription, items, stripefake.Succeeds)
		w.Flush()
		w.Expect("ann", "export", "2028-01-04 09:00")
	}
}

func TestARefundedChangeDoesNotHoldUpALaterUpgradeByDebit(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := annSubscribes(w, stripefake.Subscription{Items: stripefake.One(sample.Basic), BillingMode: stripefake.Flexible}).Subscription
	w.Advance(5 * day)
	moved := w.Shop.Change(sub, stripefake.Change{Proration: stripefake.AlwaysInvoice, ResetAnchor: true})
	w.Shop.Refund(w.Shop.InvoiceState(moved).Charges[0].ID, 0)
	w.Advance(time.Hour)
	w.Shop.Change(sub, stripefake.Change{Proration: stripefake.NoProration, ResetAnchor: true, Payment: stripefake.Processing})
	w.Advance(time.Hour)
	w.Shop.Upgrade(sub, stripefake.One(sample.Pro), stripefake.Processing)
	w.Flush()
	w.Expect("ann", "export", "2027-02-09 10:00")
}
