package acceptance

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// These stories of credits come from the laws, whose seeds change with the code.

var (
	weeklyTiers = strings.ReplaceAll(tiers, "month", "week")
	flexibly    = stripefake.Subscription{BillingMode: stripefake.Flexible}
	anchorNow   = stripefake.Change{Proration: stripefake.AlwaysInvoice, ResetAnchor: true}
	declined    = stripefake.Change{Proration: stripefake.AlwaysInvoice, Payment: stripefake.Declines}
)

func (c *creditShop) goToBasics(subscription string, quantity int64, how stripefake.Change) (invoice string) {
	c.Advance(5 * time.Minute)
	how.Items = []stripefake.Item{{Price: basicPrice, Quantity: quantity}}
	return c.goTo(subscription, "", how)
}

func (c *creditShop) chargeBack(invoice string) (dispute string) {
	dispute = c.Shop.Dispute(c.Shop.InvoiceState(invoice).Charges[0].ID)
	c.Shop.SetDisputeStatus(dispute, "lost")
	c.Flush()
	return dispute
}

// balanceIsRestored tells a story with and without its disputes, and demands the same balance once they are won.
func balanceIsRestored(t *testing.T, story func(c *creditShop, chargeBack func(invoice string))) {
	t.Helper()
	t.Parallel()
	calm, disputed := sellTiers(t, tiers), sellTiers(t, tiers)
	story(calm, func(string) {})
	var lost []string
	story(disputed, func(invoice string) { lost = append(lost, disputed.chargeBack(invoice)) })
	for _, dispute := range lost {
		disputed.Shop.SetDisputeStatus(dispute, "won")
		disputed.Flush()
	}
	equal(t, "the balance once the disputes are won", disputed.balanceOf("tokens"), calm.balanceOf("tokens"))
}

func TestFreeTimeAfterANewAnchorWaitsForThePaidTimeToEnd(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, tiers)
	sub := c.subscribe(basicPrice, flexibly).Subscription
	c.Advance(15 * day)
	c.goTo(sub, "", anchorNow)
	c.has("ann", 1500)
	c.Advance(day)
	c.goTo(sub, "", stripefake.Change{Proration: stripefake.NoProration, TrialEnd: c.Now().Add(40 * day)})
	c.has("ann", 1500)
}

func TestADisputeDoesNotMakeADeclinedLineLookPaid(t *testing.T) {
	balanceIsRestored(t, func(c *creditShop, chargeBack func(string)) {
		sub := c.subscribe(basicPrice, flexibly).Subscription
		paid := c.goToBasics(sub, 9, atOnce)
		c.goToBasics(sub, 10, declined)
		chargeBack(paid)
		c.goToBasics(sub, 10, stripefake.Change{Proration: stripefake.AlwaysInvoice, TrialEnd: c.Now().Add(38 * day)})
	})
}

func TestNoRefillIsPromisedThatAnOverduePaymentWouldTakeBack(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, weeklyTiers)
	sub := c.subscribe(basicPrice, flexibly).Subscription
	c.goToBasics(sub, 2, later)
	overdue := c.Shop.InvoicePending(sub, stripefake.Declines)
	c.goToBasics(sub, 2, anchorNow)
	anchor := c.Now()
	equal(t, "a refill while it is overdue", c.statement().RefillsAt, entitlement.Forever)
	c.Shop.Pay(overdue)
	c.Flush()
	equal(t, "the refill", c.statement().RefillsAt.UTC(), anchor.Add(7*day).UTC())
}

func TestCreditsAreNotPromisedForALostYearOnAnotherAnchor(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, weeklyTiers)
	yearly := c.Shop.AddPrice(stripefake.Price{Product: "prod_Small", Amount: 24000, Interval: stripefake.Year})
	year := c.subscribe(yearly, flexibly)
	c.Advance(time.Hour)
	c.goTo(year.Subscription, basicPrice, stripefake.Change{Proration: stripefake.NoProration, ResetAnchor: true})
	c.Advance(time.Hour)
	c.goTo(year.Subscription, yearly, unprorated)
	c.chargeBack(year.Invoice)
	c.Expect("ann", "tokens", "2027-04-15 10:00")
}

func TestAnUnbilledIncreaseIsPromisedOnlyUntilAnInvoiceThatMayNotStand(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, strings.ReplaceAll(tiers, ", every: month", ""))
	yearly := c.Shop.AddPrice(stripefake.Price{Product: "prod_Big", Amount: 240000, Interval: stripefake.Year})
	sub := c.subscribe(basicPrice, flexibly).Subscription
	c.spend(1000)
	c.Advance(time.Hour)
	c.Shop.Void(c.goTo(sub, yearly, declined))
	c.Advance(time.Hour)
	c.goTo(sub, bigPrice, later)
	c.Expect("ann", "tokens", "2027-05-01 09:00")
}

func TestACreditCountsAgainWhenTwoDisputesBehindItAreWon(t *testing.T) {
	balanceIsRestored(t, func(c *creditShop, chargeBack func(string)) {
		yearly := c.Shop.AddPrice(stripefake.Price{Product: "prod_Small", Amount: 20000, Interval: stripefake.Year})
		year := c.subscribe(yearly, flexibly)
		c.Advance(5 * day)
		moved := c.goTo(year.Subscription, "", anchorNow)
		c.goToBasics(year.Subscription, 1, anchorNow)
		chargeBack(moved)
		chargeBack(year.Invoice)
		c.renewAndPay(year.Subscription)
	})
}

func TestNoRefillIsPromisedForATrialThatAnOverduePaymentWouldMakeFreeTime(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, weeklyTiers)
	sub := c.subscribe(basicPrice, stripefake.Subscription{BillingMode: stripefake.Flexible, TrialDays: 7}).Subscription
	c.Shop.Attempt(renew(c.World, sub), stripefake.Declines)
	c.goToBasics(sub, 1, stripefake.Change{Proration: stripefake.AlwaysInvoice, TrialEnd: c.Now().Add(38 * day)})
	c.has("ann", 1000)
	equal(t, "a refill while it is overdue", c.statement().RefillsAt, entitlement.Forever)
}

func TestHowLongCreditsLastDoesNotDependOnWhenADebtWasLastStored(t *testing.T) {
	t.Parallel()
	until := func(readAgain bool) string {
		c := sellTiers(t, weeklyTiers)
		big := c.Shop.AddPrice(stripefake.Price{Product: "prod_Big", Amount: 200000, Interval: stripefake.Year})
		small := c.Shop.AddPrice(stripefake.Price{Product: "prod_Small", Amount: 20000, Interval: stripefake.Year})
		sub := c.subscribe(big, flexibly).Subscription
		c.Advance(time.Hour)
		c.goTo(sub, small, unprorated)
		c.spendAll()
		c.Advance(time.Hour)
		c.goTo(sub, "", stripefake.Change{Items: []stripefake.Item{{Price: small, Quantity: 2}}, Proration: stripefake.AlwaysInvoice})
		c.Advance(36 * day)
		if readAgain {
			c.spend(1)
		}
		return c.Until("ann", "tokens")
	}
	equal(t, "the end", until(false), until(true))
}

func TestCreditForUnpaidTimeMakesItsDebtAtOnce(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, tiers)
	first := c.subscribe(basicPrice, stripefake.Subscription{BillingMode: stripefake.Flexible, Payment: stripefake.Processing})
	c.spend(1000)
	c.Advance(3 * day)
	c.Shop.CancelWith(first.Subscription, stripefake.Cancellation{Prorate: true, InvoiceNow: true})
	c.Flush()
	c.owes(900)
	c.subscribe(basicPrice, stripefake.Subscription{BillingMode: stripefake.Flexible, Customer: first.Customer})
	c.has("ann", 100)
	c.Shop.SettleDebit(c.Shop.InvoiceState(first.Invoice).PaymentIntent, true)
	c.Flush()
	c.has("ann", 100)
}

func TestCreditForAChangeThatUnpaidTimePaidForMakesItsDebtAtOnce(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, tiers)
	first := c.subscribe(bigPrice, stripefake.Subscription{BillingMode: stripefake.Flexible, Payment: stripefake.Processing})
	c.spend(10000)
	c.Advance(3 * day)
	c.goTo(first.Subscription, basicPrice, atOnce)
	c.Shop.CancelWith(first.Subscription, stripefake.Cancellation{Prorate: true, InvoiceNow: true})
	c.Flush()
	const nineTenthsOfBig = 9000
	c.owes(nineTenthsOfBig)
	c.Shop.SettleDebit(c.Shop.InvoiceState(first.Invoice).PaymentIntent, true)
	c.Flush()
	c.owes(nineTenthsOfBig)
}

func TestFreeTimeBeginsWhenADisputedPeriodIsCredited(t *testing.T) {
	balanceIsRestored(t, func(c *creditShop, chargeBack func(string)) {
		first := c.subscribe(basicPrice, stripefake.Subscription{BillingMode: stripefake.Classic})
		chargeBack(first.Invoice)
		c.goToBasics(first.Subscription, 2, stripefake.Change{Proration: stripefake.NoProration})
		c.goToBasics(first.Subscription, 2, stripefake.Change{Proration: stripefake.AlwaysInvoice, TrialEnd: c.Now().Add(38 * day)})
		c.Advance(10 * day)
	})
}

func TestALotIsPromisedToStandInForOnlyOneWindowOfALostYear(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, tiers)
	year := c.subscribe(c.Shop.AddPrice(stripefake.Price{Product: "prod_Small", Amount: 20000, Interval: stripefake.Year}), flexibly)
	c.Advance(day)
	c.goTo(year.Subscription, basicPrice, later)
	c.Advance(time.Hour)
	c.Shop.InvoicePending(year.Subscription, stripefake.Succeeds)
	c.Flush()
	c.renewAndPay(year.Subscription)
	c.chargeBack(year.Invoice)
	c.Expect("ann", "tokens", "2027-06-01 09:00")
}

func TestCreditsArePromisedOnlyUntilTheInvoiceThatCreditsRefundedTime(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, tiers)
	sub := c.subscribe(basicPrice, flexibly).Subscription
	c.Advance(2 * day)
	upgrade := c.goTo(sub, bigPrice, anchorNow)
	c.goToBasics(sub, 1, later)
	c.Shop.Refund(c.Shop.InvoiceState(upgrade).Charges[0].ID, 0)
	c.Flush()
	c.Expect("ann", "tokens", "2027-05-03 09:00")
}

func TestPayingALateRenewalDoesNotShrinkTheWeekThatStraddlesIt(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, weeklyTiers)
	sub := c.subscribe(bigPrice, flexibly).Subscription
	c.goToBasics(sub, 1, unprorated)
	renewal := renew(c.World, sub)
	c.Shop.Attempt(renewal, stripefake.Declines)
	c.Flush()
	const twoDaysOfBigAndFiveOfBasic = 3571
	c.has("ann", twoDaysOfBigAndFiveOfBasic)
	c.Shop.Pay(renewal)
	c.Flush()
	c.has("ann", twoDaysOfBigAndFiveOfBasic)
}

func TestADowngradeBehindALateRenewalSizesTheStraddlingWeekAtOnce(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, weeklyTiers)
	sub := c.subscribe(bigPrice, flexibly).Subscription
	renewal := renew(c.World, sub)
	c.Shop.Attempt(renewal, stripefake.Declines)
	c.Shop.AdvanceTo(time.Date(2027, time.May, 2, 9, 0, 0, 0, time.UTC))
	c.goTo(sub, basicPrice, atOnce)
	const threeDaysOfBigAndFourOfBasic = 4857
	c.has("ann", threeDaysOfBigAndFourOfBasic)
	c.Shop.Pay(renewal)
	c.Flush()
	c.has("ann", threeDaysOfBigAndFourOfBasic)
}

func TestCreditsArePromisedOnlyUntilARefundedMonthBeforeAPauseIsCredited(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, tiers)
	bought := c.subscribe(bigPrice, flexibly)
	c.goToBasics(bought.Subscription, 1, later)
	c.Shop.Pause(bought.Subscription)
	c.Flush()
	c.Advance(31 * day)
	c.Shop.Refund(bought.Charge, 0)
	c.Shop.Resume(bought.Subscription, stripefake.Resume{Proration: stripefake.NoProration})
	c.Flush()
	c.Expect("ann", "tokens", "2027-06-01 09:00")
}

// withAddOn sells Big's product at $200 a month as an add-on to Basic.
func withAddOn(quantity int64, how stripefake.Change) stripefake.Change {
	how.Items = []stripefake.Item{{Price: basicPrice, Quantity: 1}, {Price: bigPrice, Quantity: quantity}}
	return how
}

func TestCreditForAnAddOnThatWasNeverBilledTakesNothingFromThePlan(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, tiers)
	sub := c.subscribe(basicPrice, stripefake.Subscription{BillingMode: stripefake.Classic}).Subscription
	c.Advance(15 * day)
	c.goTo(sub, "", withAddOn(1, unprorated))
	c.goTo(sub, basicPrice, atOnce)
	c.goTo(sub, "", stripefake.Change{Proration: stripefake.NoProration, TrialEnd: c.Now().Add(40 * day)})
	c.has("ann", 1000)
}

func TestWhatACreditedLineRepaidIsOwedAgain(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, tiers)
	sub := c.subscribe(basicPrice, flexibly).Subscription
	c.goTo(sub, "", withAddOn(1, unprorated))
	c.spendAll()
	c.Advance(27 * day)
	c.goTo(sub, basicPrice, unprorated)
	c.owes(1000)
	c.Advance(3*day - time.Second)
	c.Shop.Change(sub, withAddOn(2, unprorated))
	c.renewAndPay(sub)
	c.owes(1000)
	c.Advance(15*day + 12*time.Hour)
	c.goTo(sub, "", withAddOn(1, atOnce))
	c.owes(0)
	c.Advance(time.Second)
	c.goTo(sub, basicPrice, atOnce)
	c.owes(1000)
	c.has("ann", 11000)
}

func TestCreditForADeclinedAddOnTakesNothingFromThePlan(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, tiers)
	sub := c.subscribe(basicPrice, flexibly).Subscription
	c.goTo(sub, "", withAddOn(3, declined))
	c.Advance(time.Second)
	c.goTo(sub, "", withAddOn(1, later))
	c.Advance(time.Second)
	c.goTo(sub, basicPrice, atOnce)
	c.has("ann", 1000)
}

func TestFreeTimeComesForwardWhenALatePaymentCreditsThePaidTime(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, weeklyTiers)
	sub := c.subscribe(basicPrice, flexibly).Subscription
	c.Advance(time.Hour)
	upgrade := c.goTo(sub, bigPrice, declined)
	c.Advance(time.Hour)
	c.goTo(sub, "", stripefake.Change{Proration: stripefake.AlwaysInvoice, TrialEnd: c.Now().Add(42 * day)})
	equal(t, "a refill while it is overdue", c.statement().RefillsAt, entitlement.Forever)
	c.Advance(day)
	c.Shop.Pay(upgrade)
	c.Flush()
	c.Advance(14 * day)
	c.has("ann", 10000)
}

func TestFreeTimeBeginsAtOnceWhenItsCreditNamesAPlanThatWasNeverBilled(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, weeklyTiers)
	sub := c.subscribe(basicPrice, stripefake.Subscription{BillingMode: stripefake.Classic}).Subscription
	c.Advance(time.Hour)
	c.goTo(sub, bigPrice, unprorated)
	c.Advance(time.Hour)
	c.goTo(sub, "", stripefake.Change{Proration: stripefake.AlwaysInvoice, TrialEnd: c.Now().Add(42 * day)})
	c.Advance(15 * day)
	c.has("ann", 10000)
}

func TestWhatADisputedLineRepaidDoesNotFallOnThePlan(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, tiers)
	year := stripefake.One(c.Shop.AddPrice(stripefake.Price{Product: "prod_Small", Amount: 20000, Interval: stripefake.Year}))
	sub := c.subscribe(year[0].Price, flexibly).Subscription
	both := append(stripefake.One(bigPrice), year...)
	change := func(items []stripefake.Item, how stripefake.Change) string {
		c.Advance(time.Second)
		how.Items = items
		return c.goTo(sub, "", how)
	}
	addOn := change(both, atOnce)
	c.spendAll()
	change(year, later)
	c.Advance(27 * day)
	change(both, unprorated)
	c.renewAndPay(sub)
	c.has("ann", 2000)
	c.chargeBack(addOn)
	c.has("ann", 1000)
}

// refundAnAddOnAfterGoingMonthly buys a year of Big, adds a year of Basic an hour later, changes both to monthly after another hour, and refunds the add-on.
func (c *creditShop) refundAnAddOnAfterGoingMonthly(mode stripefake.BillingMode, beforeTheChange func(yearsInvoice string)) (subscription string) {
	small := c.Shop.AddPrice(stripefake.Price{Product: "prod_Small", Amount: 20000, Interval: stripefake.Year})
	big := c.Shop.AddPrice(stripefake.Price{Product: "prod_Big", Amount: 200000, Interval: stripefake.Year})
	year := c.subscribe(big, stripefake.Subscription{BillingMode: mode})
	c.Advance(time.Hour)
	addOn := c.goTo(year.Subscription, "", stripefake.Change{Items: append(stripefake.One(big), stripefake.One(small)...), Proration: stripefake.AlwaysInvoice})
	beforeTheChange(year.Invoice)
	c.Advance(time.Hour)
	c.goTo(year.Subscription, "", stripefake.Change{Items: append(stripefake.One(bigPrice), stripefake.One(basicPrice)...), Proration: stripefake.AlwaysInvoice})
	c.Shop.Refund(c.Shop.InvoiceState(addOn).Charges[0].ID, 0)
	c.Flush()
	return year.Subscription
}

func TestWinningADisputeDoesNotUndoARefundBehindTheSameLine(t *testing.T) {
	balanceIsRestored(t, func(c *creditShop, chargeBack func(string)) {
		c.renewAndPay(c.refundAnAddOnAfterGoingMonthly(stripefake.Classic, chargeBack))
	})
}

func TestCreditForPaidTimeMeetsAChangeBeforeCreditForRefundedTime(t *testing.T) {
	t.Parallel()
	// Classic mode begins a new month at the change, and flexible mode keeps the anchor.
	const aMonthOfBoth, twoHoursOfBig, twoHoursOfBasic = 11000, 28, 3
	for mode, want := range map[stripefake.BillingMode]int64{stripefake.Classic: aMonthOfBoth + twoHoursOfBig, stripefake.Flexible: aMonthOfBoth - twoHoursOfBasic} {
		c := sellTiers(t, tiers)
		sub := c.refundAnAddOnAfterGoingMonthly(mode, func(string) {})
		c.has("ann", want)
		equal(t, "a finding for the refunded credit", slices.ContainsFunc(findings(t, c.World), func(f string) bool { return strings.HasPrefix(f, "unpaid_invoice_credited") }), true)
		c.renewAndPay(sub)
		c.has("ann", aMonthOfBoth)
	}
}

func TestADowngradeThatPaidTimeCoversStandsThoughItCreditsARefundedAddOn(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, tiers)
	sub := c.subscribe(basicPrice, flexibly).Subscription
	c.goTo(sub, "", stripefake.Change{Items: []stripefake.Item{{Price: basicPrice, Quantity: 3}}, Proration: stripefake.AlwaysInvoice})
	both := stripefake.Change{Items: []stripefake.Item{{Price: basicPrice, Quantity: 3}, {Price: bigPrice, Quantity: 1}}, Proration: stripefake.AlwaysInvoice}
	c.Shop.Refund(c.Shop.InvoiceState(c.goTo(sub, "", both)).Charges[0].ID, 0)
	c.Advance(15 * day)
	c.goTo(sub, basicPrice, atOnce)
	const halfOfThreeAndHalfOfOne = 2000
	c.has("ann", halfOfThreeAndHalfOfOne)
}

func TestCreditForARefundedYearTakesNothingFromLaterMonths(t *testing.T) {
	t.Parallel()
	// The credit is on an invoice of its own, or rides on the first monthly renewal.
	for _, proration := range []stripefake.Proration{stripefake.AlwaysInvoice, stripefake.CreateProrations} {
		c := sellTiers(t, tiers)
		year := c.subscribe(c.Shop.AddPrice(stripefake.Price{Product: "prod_Small", Amount: 20000, Interval: stripefake.Year}), flexibly)
		c.Advance(time.Hour)
		c.goTo(year.Subscription, "", stripefake.Change{Items: []stripefake.Item{{Price: bigPrice, Quantity: 3}}, Proration: proration})
		c.Shop.Refund(year.Charge, 0)
		for range 2 {
			c.renewAndPay(year.Subscription)
			c.has("ann", 30000)
		}
	}
}
