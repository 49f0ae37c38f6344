package acceptance

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/support/explain"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

// story is a world in which every change of plan is made in one of the ways that Stripe allows.
type story struct {
	*apptest.World
	t       *testing.T
	manner  stripefake.Change
	sub     string
	invoice string
}

// inEveryManner tells a story in both billing modes, with item ids kept and replaced, and with credits that do and do not name their lines.
func inEveryManner(t *testing.T, tell func(*story)) {
	t.Parallel()
	for _, mode := range []stripefake.BillingMode{stripefake.Flexible, stripefake.Classic} {
		for _, manner := range []stripefake.Change{{}, {ReplaceItems: true}, {HideCredited: true}, {ReplaceItems: true, HideCredited: true}} {
			t.Run(fmt.Sprintf("%s replaced=%t hidden=%t", mode, manner.ReplaceItems, manner.HideCredited), func(t *testing.T) {
				s := &story{World: apptest.New(t), t: t, manner: manner}
				s.Shop.SetBillingMode(mode)
				s.Shop.AddPrice(stripefake.Price{ID: yearlySeat, Product: "prod_Seat", Amount: 5000, Interval: stripefake.Year})
				tell(s)
				equal(t, "differences from Stripe", compare(t, s.World, dryRun).DifferenceCount, 0)
			})
		}
	}
}

const yearlySeat = "price_SeatYearly"

func units(price string, n int64) []stripefake.Item {
	return []stripefake.Item{{Price: price, Quantity: n}}
}

func (s *story) subscribe(items []stripefake.Item) {
	s.sub = s.Shop.CheckOut(stripefake.Checkout{Items: items, ClientReferenceID: "ann"}).Subscription
	s.Flush()
}

// migrate starts a subscription whose first invoice is its renewal in a month.
func (s *story) migrate(items []stripefake.Item) {
	s.sub = s.Shop.Subscribe(stripefake.Subscription{
		Items: items, Anchor: apptest.Start.AddDate(0, 1, 0), Proration: stripefake.NoProration, Metadata: map[string]string{"account_id": "ann"},
	}).Subscription
	s.Flush()
}

func (s *story) change(items []stripefake.Item, proration stripefake.Proration, payment stripefake.Outcome) string {
	c := s.manner
	c.Items, c.Proration, c.Payment = items, proration, payment
	defer s.Flush()
	return s.Shop.Change(s.sub, c)
}

func (s *story) declineRenewal() {
	s.invoice = renew(s.World, s.sub)
	s.Shop.Decline(s.invoice)
	s.Flush()
}

func (s *story) hasSeats(n int64, until string, wantNotices ...string) {
	s.t.Helper()
	equal(s.t, "seats", annsLimit(s.World, "seats"), n)
	s.Expect("ann", "seats", until)
	equal(s.t, "notices", notices(s.World, "ann"), wantNotices)
}

func TestCase67SeatsBoughtWithCreditForUnpaidSeats(t *testing.T) {
	inEveryManner(t, func(s *story) {
		s.subscribe(seats(1))
		s.Advance(day)
		declined := s.change(units(yearlySeat, 100), stripefake.AlwaysInvoice, stripefake.Declines)
		s.Advance(day)
		equal(s.t, "the second invoice", s.Shop.InvoiceState(s.change(units(yearlySeat, 99), stripefake.AlwaysInvoice, stripefake.Succeeds)).Status, "paid")
		s.hasSeats(1, t1Grace, "payment_failed")
		equal(s.t, "findings", findings(s.t, s.World), []string{"unpaid_invoice_credited " + s.sub + " ×1"})
		s.Shop.Pay(declined)
		equal(s.t, "seats once the first is paid", annsLimit(s.World, "seats"), 99)
		expectNoFinding(s.t, s.World)
	})
}

func TestChangesThatCancelOutDoNotDiluteUnpaidCredit(t *testing.T) {
	inEveryManner(t, func(s *story) {
		s.subscribe(seats(1))
		s.change(units(yearlySeat, 100), stripefake.AlwaysInvoice, stripefake.Declines)
		for _, n := range []int64{101, 100} {
			s.Advance(time.Hour)
			s.change(units(yearlySeat, n), stripefake.CreateProrations, stripefake.Succeeds)
		}
		s.Advance(time.Hour)
		s.change(units(yearlySeat, 99), stripefake.AlwaysInvoice, stripefake.Succeeds)
		s.hasSeats(1, t1Grace, "payment_failed")
	})
}

func TestCase68ADeclinedYearIsChangedForNothing(t *testing.T) {
	inEveryManner(t, func(s *story) {
		s.subscribe(units(yearlySeat, 10))
		s.declineRenewal()
		s.Advance(day)
		s.change(units(yearlySeat, 9), stripefake.AlwaysInvoice, stripefake.Succeeds)
		s.hasSeats(10, yGrace, "payment_failed")
		s.Advance(10 * day)
		s.hasSeats(0, "none", "payment_failed")
		s.Shop.Pay(s.invoice)
		s.hasSeats(9, "2029-01-04 09:00")
	})
}

func TestCase69PayingForAnAddOnLeavesThePlanItsGrace(t *testing.T) {
	inEveryManner(t, func(s *story) {
		s.subscribe(units(sample.Pro, 1))
		s.declineRenewal()
		s.Advance(3 * day)
		s.change(append(units(sample.Pro, 1), seats(2)...), stripefake.AlwaysInvoice, stripefake.Succeeds)
		equal(s.t, "Stripe's status", s.Shop.SubscriptionState(s.sub).Status, "active")
		s.Expect("ann", "export", t1Grace)
		s.hasSeats(2, t2Leeway, "payment_failed")
	})
}

func TestCase70ANewPriceDoesNotCountTwice(t *testing.T) {
	inEveryManner(t, func(s *story) {
		s.Shop.AddPrice(stripefake.Price{ID: "price_SeatNew", Product: "prod_Seat", Amount: 600, Interval: stripefake.Month})
		s.subscribe(seats(10))
		s.Advance(day)
		s.change(units("price_SeatNew", 10), stripefake.NoProration, stripefake.Succeeds)
		s.Advance(day)
		s.change(units("price_SeatNew", 11), stripefake.AlwaysInvoice, stripefake.Succeeds)
		s.declineRenewal()
		s.hasSeats(11, t1Grace, "payment_failed")
	})
}

func TestCase71AMigratedSubscriptionEarnsGrace(t *testing.T) {
	inEveryManner(t, func(s *story) {
		s.migrate(seats(3))
		s.hasSeats(3, t1Leeway)
		s.Advance(day)
		s.change(append(seats(3), units(sample.Pro, 1)...), stripefake.NoProration, stripefake.Succeeds)
		s.declineRenewal()
		s.hasSeats(3, t1Grace, "payment_failed")
		s.Expect("ann", "export", "none")
	})
}

func TestAMigratedItemKeepsItsTimeWhenAChangeIsDeclined(t *testing.T) {
	inEveryManner(t, func(s *story) {
		s.migrate(seats(3))
		s.Advance(day)
		s.change(units(yearlySeat, 50), stripefake.AlwaysInvoice, stripefake.Declines)
		s.hasSeats(3, t1Grace, "payment_failed")
	})
}

func TestCase72StripeCancelsAfterADeclinedSwitch(t *testing.T) {
	inEveryManner(t, func(s *story) {
		s.subscribe(seats(2))
		s.Advance(day)
		s.change(units(yearlySeat, 5), stripefake.AlwaysInvoice, stripefake.Declines)
		s.Advance(21 * day)
		s.Shop.CancelWith(s.sub, stripefake.Cancellation{Reason: stripefake.PaymentFailed})
		s.hasSeats(2, t1)
		expectNoFinding(s.t, s.World)
	})
}

func TestCase43And73PaidAfterStripeGaveUp(t *testing.T) {
	inEveryManner(t, func(s *story) {
		s.subscribe(seats(2))
		s.declineRenewal()
		s.Advance(20 * day)
		s.Shop.CancelWith(s.sub, stripefake.Cancellation{Reason: stripefake.PaymentFailed})
		s.hasSeats(0, "none")
		s.Advance(day)
		s.Shop.Pay(s.invoice)
		s.hasSeats(2, "2027-03-01 09:00")
		expectNoFinding(s.t, s.World)
	})
}

func TestCase74VoidingALeaversDeclinedRenewalIsNoGift(t *testing.T) {
	inEveryManner(t, func(s *story) {
		s.subscribe(seats(2))
		s.declineRenewal()
		s.Shop.CancelAtPeriodEnd(s.sub)
		s.Shop.Void(s.invoice)
		s.hasSeats(2, t1Grace, "payment_failed")
	})
}

func TestCase75ALookupKeyMoves(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	w.Shop.AddPrice(stripefake.Price{ID: "price_Old", Product: "prod_Other", LookupKey: "forever", Amount: 9000})
	w.Shop.AddPrice(stripefake.Price{ID: "price_New", Product: "prod_Other", Amount: 9900})
	w.Shop.AddPrice(stripefake.Price{ID: "price_ProNew", Product: "prod_Pro", Amount: 3900, Interval: stripefake.Month})
	byKey := parse(t, "plans:\n  pro: {match: pro_monthly, features: {export: true}}\n  life: {match: forever, features: {export: true}}\n")
	_, err := w.Rollout.Push(t.Context(), byKey, rollout.Options{By: apptest.Tester, Force: true})
	w.Must(err)
	sub, order := w.Buy("ann", sample.Pro).Subscription, w.Buy("bob", "price_Old")
	w.Shop.MoveLookupKey("pro_monthly", "price_ProNew")
	w.Shop.MoveLookupKey("forever", "price_New")
	agrees(t, w)
	w.Shop.Pay(renew(w, sub))
	w.Shop.Refund(order.Charge, 100)
	w.Buy("cy", "price_ProNew")
	w.Expect("ann", "export", t2Leeway)
	w.Expect("bob", "export", "never")
	w.Expect("cy", "export", t2Leeway)
	agrees(t, w)
}

func TestCase76AFailedOrdersNoticeEnds(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	var debits []string
	for _, account := range []string{"pays", "waits"} {
		debits = append(debits, w.Shop.CheckOut(stripefake.Checkout{Items: units(sample.Pass, 1), ClientReferenceID: account, Payment: stripefake.Processing}).PaymentIntent)
	}
	w.Flush()
	w.Advance(4 * day)
	for _, debit := range debits {
		w.Shop.SettleDebit(debit, false)
	}
	w.Flush()
	w.Advance(day)
	equal(t, "notices before a payment", notices(w, "pays"), []string{"payment_failed"})
	w.Buy("pays", sample.Pro)
	equal(t, "notices after it", notices(w, "pays"), nil)
	w.Advance(13*day - time.Second)
	agrees(t, w)
	equal(t, "notices to the end of 14 days", notices(w, "waits"), []string{"payment_failed"})
	w.Advance(time.Second)
	equal(t, "notices after them", notices(w, "waits"), nil)
}

func TestCase77AGrantFollowsPaidTime(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	w.Shop.AddPrice(stripefake.Price{ID: "price_Tokens", Product: "prod_Tokens", Amount: 500})
	push(t, w, "  tokens: {match: price_Tokens, features: {tokens: {credits: 500, expires: 365d}}}\n")
	w.Shop.CheckOut(stripefake.Checkout{Items: append(seats(3), units(sample.ProYearly, 1)...), ClientReferenceID: "ann"})
	w.Buy("bob", "price_Tokens")
	for _, tc := range []struct {
		account     accountID
		plan, until string
	}{{"ann", "pro", "2028-01-31"}, {"ann", "seats", "2027-03-03"}, {"ann", "basic", "2028-01-31"}, {"bob", "pro", "2027-01-31"}} {
		g, err := grant(t, w, support.GrantRequest{Account: tc.account, Plan: tc.plan, For: "30d", AfterCurrent: true})
		w.Must(err)
		equal(t, fmt.Sprint("the end of ", tc), g.Until.UTC().Format(time.DateOnly), tc.until)
	}
}

func TestCase91ASubscriptionThatReplacesAnotherIsNotPayingTwice(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	failed := w.Buy("ann", sample.Pro).Subscription
	w.Shop.Decline(renew(w, failed))
	w.Advance(day)
	w.Buy("ann", sample.Pro)
	expectNoFinding(t, w)
	var advice []string
	for _, d := range explained(t, w, "ann").Diagnoses {
		if strings.Contains(d.Next, "cancel "+d.Purchase) {
			advice = append(advice, d.Purchase)
		}
	}
	equal(t, "the subscriptions to cancel", advice, []string{failed})
	equal(t, "the cause", explained(t, w, "ann").Diagnoses[0].Cause, explain.HasAccess)

	month := w.Buy("bob", sample.Pro).Subscription
	year := w.Buy("bob", sample.ProYearly).Subscription
	expectFinding(t, w, "bob, 29.00 USD, silent", "Set "+month+" in Stripe to cancel", "paidup link "+month+" ACCOUNT")
	listed, err := w.Findings.List(t.Context(), everyFinding)
	w.Must(err)
	equal(t, "the other purchase", listed[0].With, year)
	w.Shop.CancelAtPeriodEnd(month)
	w.Flush()
	expectNoFinding(t, w)
}

func TestCase92PayingTwiceForGoodOrForLess(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	w.Buy("ann", sample.Lifetime)
	w.Advance(day)
	again := w.Buy("ann", sample.Lifetime)
	equal(t, "findings", findings(t, w), []string{"paying_twice " + again.Session + " ×1"})
	w.Shop.Refund(again.Charge, 0)
	small := w.Buy("bob", sample.Basic).Subscription
	expectNoFinding(t, w)
	w.Buy("bob", sample.Pro)
	equal(t, "findings", findings(t, w), []string{"paying_twice " + small + " ×1"})
	w.Shop.CancelAtPeriodEnd(small)
	w.Flush()
	expectNoFinding(t, w)
}

func TestTiersAreOneLine(t *testing.T) {
	inEveryManner(t, func(s *story) {
		s.Shop.AddPrice(stripefake.Price{ID: "price_Tiered", Product: "prod_Seat", Interval: stripefake.Month, Tiers: []stripefake.Tier{{UpTo: 5, Unit: 700, Flat: 1000}, {Unit: 500}}})
		s.subscribe(units("price_Tiered", 12))
		s.Advance(day)
		s.change(units("price_Tiered", 20), stripefake.AlwaysInvoice, stripefake.Declines)
		s.hasSeats(12, t1Grace, "payment_failed")
	})
}

func TestTenYearsOfChangesCostNoMoreThanAMonth(t *testing.T) {
	t.Parallel()
	s := &story{World: apptest.New(t), t: t}
	s.subscribe(seats(1))
	var sizes []int
	for month := range int64(120) {
		s.Advance(10 * day)
		s.change(seats(1+month%2*8), stripefake.Proration(month%3), stripefake.Succeeds)
		if invoice := renew(s.World, s.sub); s.Shop.InvoiceState(invoice).Status != "paid" {
			s.Shop.Pay(invoice)
		}
		if s.Flush(); month%114 == 5 {
			for key, item := range dump(t, s.World) {
				if strings.Contains(key, "entitlement") {
					sizes = append(sizes, len(item))
				}
			}
		}
	}
	equal(t, fmt.Sprint("the record that a check reads has grown by only its counters' digits: ", sizes), sizes[1]-sizes[0] <= 4, true)
}

func TestCreditForALostYearBuysNothingThroughASwapThatWasNotBilled(t *testing.T) {
	inEveryManner(t, func(s *story) {
		year := s.Shop.CheckOut(stripefake.Checkout{Items: units(sample.ProYearly, 1), ClientReferenceID: "ann"})
		s.sub = year.Subscription
		s.Advance(day)
		s.change(units(yearlySeat, 5), stripefake.NoProration, stripefake.Succeeds)
		s.Shop.SetDisputeStatus(s.Shop.Dispute(year.Charge), "lost")
		s.Advance(day)
		invoice := s.change(seats(5), stripefake.AlwaysInvoice, stripefake.Succeeds)
		// Where Stripe credits nothing for an item that it never billed, the month is paid for with new money.
		if len(s.Shop.InvoiceState(invoice).Charges) == 0 {
			s.hasSeats(0, "none")
		} else {
			equal(s.t, "seats", annsLimit(s.World, "seats"), 5)
		}
	})
}
