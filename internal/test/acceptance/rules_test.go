package acceptance

import (
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

func TestCase18RenewalLeavesNoGap(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	invoice := renew(w, w.Buy("ann", sample.Pro).Subscription)
	w.Expect("ann", "export", t1Leeway)
	equal(t, "version while the invoice is a draft", w.Access("ann").Version, 1)
	w.Advance(time.Hour)
	w.Shop.Pay(invoice)
	w.Flush()
	w.Expect("ann", "export", t2Leeway)
}

func TestCase19DeclinedYearlyRenewalThenCancel(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := w.Buy("ann", sample.ProYearly).Subscription
	w.Shop.Decline(renew(w, sub))
	w.Shop.CancelAtPeriodEnd(sub)
	w.Flush()
	w.Expect("ann", "export", "2028-01-08 09:00")
}

func TestCase20GraceHasAFixedLength(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	invoice := renew(w, w.Buy("ann", sample.Pro).Subscription)
	w.Shop.Decline(invoice)
	w.Flush()
	w.Expect("ann", "export", t1Grace)
	equal(t, "notices", notices(w, "ann"), []string{"payment_failed"})
	w.Advance(3 * day)
	w.Shop.Decline(invoice)
	w.Flush()
	w.Advance(4*day - time.Second)
	w.Expect("ann", "export", t1Grace)
	w.Advance(time.Second)
	w.Expect("ann", "export", "none")
	w.Advance(4 * day)
	w.Shop.Pay(invoice)
	w.Flush()
	w.Expect("ann", "export", t2Leeway)
	equal(t, "notices", notices(w, "ann"), nil)
}

func TestCase21DeclinedUpgrade(t *testing.T) {
	t.Parallel()
	projects := func(w *apptest.World) int64 {
		w.Flush()
		return w.Access("ann").Features["projects"].Limit
	}
	for name, tc := range map[string]struct {
		price   string
		upgrade func(*stripefake.Stripe, string, []stripefake.Item, stripefake.Outcome) string
		mode    stripefake.BillingMode
	}{
		"applied at once":            {sample.Pro, (*stripefake.Stripe).Upgrade, stripefake.Flexible},
		"pending update":             {sample.Pro, (*stripefake.Stripe).UpgradeIfPaid, stripefake.Flexible},
		"to a year":                  {sample.ProYearly, (*stripefake.Stripe).Upgrade, stripefake.Flexible},
		"to a year, in classic mode": {sample.ProYearly, (*stripefake.Stripe).Upgrade, stripefake.Classic},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := apptest.New(t)
			w.Shop.SetBillingMode(tc.mode)
			sub := w.Buy("ann", sample.Basic).Subscription
			w.Advance(10 * day)
			invoice := tc.upgrade(w.Shop, sub, stripefake.One(tc.price), stripefake.Declines)
			equal(t, "projects once declined", projects(w), 10)
			charge := w.Shop.Pay(invoice)
			equal(t, "projects once paid", projects(w), 50)
			w.Shop.Refund(charge, 0)
			equal(t, "projects once refunded", projects(w), 10)
			equal(t, "projects after the month that was paid for", w.AccessAt("ann", apptest.Start.Add(35*day)).Features["projects"].Limit, 1)
		})
	}
}

func TestCase22ScheduledEnd(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	leaves, stays := w.Buy("leaves", sample.Pro).Subscription, w.Buy("stays", sample.Pro).Subscription
	end := w.Shop.PeriodEnd(leaves)
	w.Shop.CancelAt(leaves, end)
	w.Shop.CancelAt(stays, end)
	w.Flush()
	w.Expect("stays", "export", t1)
	w.Shop.Uncancel(stays)
	w.Flush()

	w.Shop.AdvanceTo(end.Add(-time.Second))
	w.Expect("leaves", "export", t1)
	w.Advance(time.Second)
	w.Lose()
	w.Expect("leaves", "export", "none")
	w.Shop.Pay(renew(w, stays))
	w.Flush()
	w.Expect("stays", "export", t2Leeway)
}

func TestCase23DelayedAndFreeOrders(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	order := func(account string, payment stripefake.Outcome) stripefake.Bought {
		defer w.Flush()
		return w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Lifetime), ClientReferenceID: account, Payment: payment})
	}
	clears, bounces := order("clears", stripefake.Processing), order("bounces", stripefake.Processing)
	w.Expect("clears", "export", "none")
	equal(t, "notices", notices(w, "clears"), []string{"payment_pending"})
	w.Shop.SettleDebit(clears.PaymentIntent, true)
	w.Shop.SettleDebit(bounces.PaymentIntent, false)
	order("coupon", stripefake.Free)
	w.Expect("clears", "export", "never")
	w.Expect("coupon", "export", "never")
	w.Expect("bounces", "export", "none")
	equal(t, "notices", notices(w, "bounces"), []string{"payment_failed"})
}

func TestCase24RefundsAddUpAndCanFail(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	charge := w.Buy("ann", sample.Lifetime).Charge
	after := func(state, until string) {
		t.Helper()
		w.Flush()
		w.Expect("ann", "export", until)
		equal(t, "the order", export(t, w, "ann").Purchases[0].State(), state)
	}
	w.Shop.Refund(charge, 3000)
	after("partly_refunded", "never")
	rest := w.Shop.Refund(charge, 7000)
	after("refunded", "none")
	w.Shop.SetRefundStatus(rest, "failed")
	after("partly_refunded", "never")
}

func TestCase25TwoDisputes(t *testing.T) {
	t.Parallel()
	for price, until := range map[string]string{sample.Lifetime: "never", sample.Pro: t1Leeway} {
		w := apptest.New(t)
		charge := w.Buy("ann", price).Charge
		first, second := w.Shop.Dispute(charge), w.Shop.Dispute(charge)
		w.Flush()
		w.Expect("ann", "export", until)
		equal(t, "notices", notices(w, "ann"), []string{"dispute_open"})
		w.Shop.SetDisputeStatus(first, "won")
		w.Shop.SetDisputeStatus(second, "lost")
		w.Flush()
		w.Expect("ann", "export", "none")
		w.Shop.SetDisputeStatus(second, "won")
		w.Flush()
		w.Expect("ann", "export", until)
		equal(t, "notices", notices(w, "ann"), nil)
	}
}

func TestAnOldDisputeIsRecordedAndLeavesTheNextPeriodAlone(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	january := w.Buy("ann", sample.Pro)
	w.Shop.Pay(renew(w, january.Subscription))
	w.Flush()
	w.Shop.SetDisputeStatus(w.Shop.Dispute(january.Charge), "lost")
	w.Flush()
	w.Expect("ann", "export", t2Leeway)
	payments := export(t, w, "ann").Purchases[0].Payments
	equal(t, "the payments", []string{payments[0].Standing(), payments[1].Standing()}, []string{"paid", "lost in a dispute"})
}

func TestARefundedPeriodGivesNoLeeway(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	bought := w.Buy("ann", sample.Pro)
	w.Shop.Refund(bought.Charge, 0)
	invoice := renew(w, bought.Subscription)
	w.Expect("ann", "export", "none")
	w.Shop.Pay(invoice)
	w.Flush()
	w.Expect("ann", "export", t2Leeway)
}

func TestWaysOfPayingForASubscription(t *testing.T) {
	t.Parallel()
	type bought = stripefake.Bought
	for name, tc := range map[string]struct {
		spec    stripefake.Subscription
		then    func(*apptest.World, bought)
		until   string
		notices []string
	}{
		"trial":        {spec: stripefake.Subscription{TrialDays: 14}, until: "2027-01-18 09:00"},
		"coupon":       {spec: stripefake.Subscription{Payment: stripefake.Free}, until: t1Leeway},
		"out of band":  {spec: stripefake.Subscription{Payment: stripefake.OutOfBand}, until: t1Leeway},
		"incomplete":   {spec: stripefake.Subscription{Payment: stripefake.NeedsAction}, until: "none", notices: []string{"payment_required"}},
		"bank debit":   {spec: stripefake.Subscription{Payment: stripefake.Processing}, until: "2027-01-15 09:00", notices: []string{"payment_pending"}},
		"net 30":       {spec: stripefake.Subscription{DaysUntilDue: 30}, until: "2027-02-07 09:00"},
		"paused":       {then: func(w *apptest.World, b bought) { w.Shop.SetStatus(b.Subscription, "paused") }, until: "none"},
		"unpaid":       {then: func(w *apptest.World, b bought) { w.Shop.SetStatus(b.Subscription, "unpaid") }, until: t1, notices: []string{"payment_failed"}},
		"voided month": {then: func(w *apptest.World, b bought) { i := renew(w, b.Subscription); w.Shop.Finalize(i); w.Shop.Void(i) }, until: t2Leeway},
		"first debit bounces": {
			spec: stripefake.Subscription{Payment: stripefake.Processing}, until: "none", notices: []string{"payment_failed"},
			then: func(w *apptest.World, b bought) { w.Shop.SettleDebit(b.PaymentIntent, false) },
		},
		"renewal by debit": {
			then:  func(w *apptest.World, b bought) { w.Shop.Attempt(renew(w, b.Subscription), stripefake.Processing) },
			until: "2027-02-15 09:00", notices: []string{"payment_pending"},
		},
		"back from months of paused collection": {until: "2027-08-04 09:00", then: func(w *apptest.World, b bought) {
			w.Shop.PauseCollection(b.Subscription, "keep_as_draft")
			for range 6 {
				renew(w, b.Subscription)
			}
			w.Shop.ResumeCollection(b.Subscription)
			renew(w, b.Subscription)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := apptest.New(t)
			tc.spec.Items = stripefake.One(sample.Pro)
			tc.spec.Customer = w.Shop.AddCustomer(stripefake.Customer{Metadata: map[string]string{"account_id": "ann"}})
			b := w.Shop.Subscribe(tc.spec)
			w.Flush()
			if tc.then != nil {
				tc.then(w, b)
				w.Flush()
			}
			w.Expect("ann", "export", tc.until)
			equal(t, "notices", notices(w, "ann"), tc.notices)
			equal(t, "differences from Stripe", compare(t, w, dryRun).DifferenceCount, 0)
		})
	}
}

func TestSeatsAddUpAndPassesStack(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	buy := func(price string, quantity int64) stripefake.Bought {
		defer w.Flush()
		return w.Shop.CheckOut(stripefake.Checkout{Items: []stripefake.Item{{Price: price, Quantity: quantity}}, ClientReferenceID: "ann"})
	}
	buy(sample.Seat, 3)
	sub := buy(sample.Seat, 4).Subscription
	equal(t, "seats", w.Access("ann").Features["seats"].Limit, 7)
	w.Shop.Upgrade(sub, []stripefake.Item{{Price: sample.Seat, Quantity: 9}}, stripefake.Declines)
	w.Flush()
	equal(t, "seats when more are not paid for", w.Access("ann").Features["seats"].Limit, 7)

	first := buy(sample.Pass, 2)
	w.Advance(10 * day)
	buy(sample.Pass, 1)
	w.Expect("ann", "export", "2027-04-01 09:00")
	w.Shop.Refund(first.Charge, 0)
	w.Flush()
	w.Expect("ann", "export", "2027-02-10 09:00")
}

func TestWithNoCatalogueAProductIsAFeature(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, func(o *local.Options) { o.Catalog = nil })
	w.Buy("ann", sample.Pro)
	w.Expect("ann", "prod_Pro", t1Leeway)
	equal(t, "a missing's access", w.Access("bob"), entitlement.Answer{Account: "bob", Features: entitlement.FeatureSet{}, Notices: []entitlement.Notice{}})
}

func TestAnUnknownStatusChangesNothing(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	sub := w.Buy("ann", sample.Pro).Subscription
	w.Shop.SetStatus(sub, "hibernating")
	w.Flush()
	w.Expect("ann", "export", t1Leeway)
	equal(t, "findings", findings(t, w), []string{"unknown_status " + sub + " ×1"})
	equal(t, "differences from Stripe", compare(t, w, dryRun).DifferenceCount, 0)
	w.Shop.SetStatus(sub, "active")
	w.Flush()
	equal(t, "findings", findings(t, w), nil)
	equal(t, "version", w.Access("ann").Version, 1)
}
