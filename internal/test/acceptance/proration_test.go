package acceptance

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

const (
	basicPrice = "price_Small"
	bigPrice   = "price_Big"

	// tiers sells Basic at $20 and Big at $200, so that each gives 50 credits for a dollar.
	tiers = `
plans:
  basic: {match: [prod_Small], features: {tokens: {credits: 1000, every: month}}}
  big: {match: [prod_Big], features: {tokens: {credits: 10000, every: month}}}
  pack: {match: [price_Pack], features: {tokens: {credits: 500}}}
`
)

var rollingTiers = strings.ReplaceAll(tiers, "every: month", "every: month, expires: 90d")

// sellTiers starts on 1 April, so that the first month has 30 days.
func sellTiers(t *testing.T, yaml string) *creditShop {
	t.Helper()
	c := sellCredits(t, yaml)
	c.Shop.AddPrice(stripefake.Price{ID: basicPrice, Product: "prod_Small", Amount: 2000, Interval: stripefake.Month})
	c.Shop.AddPrice(stripefake.Price{ID: bigPrice, Product: "prod_Big", Amount: 20000, Interval: stripefake.Month})
	c.Shop.AdvanceTo(time.Date(2027, time.April, 1, 9, 0, 0, 0, time.UTC))
	return c
}

func (c *creditShop) subscribe(price string, spec stripefake.Subscription) stripefake.Bought {
	spec.Items, spec.Metadata = stripefake.One(price), map[string]string{"account_id": "ann"}
	bought := c.Shop.Subscribe(spec)
	c.Flush()
	return bought
}

// goTo changes a subscription's price, if one is given, and returns the invoice that this makes.
func (c *creditShop) goTo(subscription, price string, how stripefake.Change) (invoice string) {
	if price != "" {
		how.Items = stripefake.One(price)
	}
	invoice = c.Shop.Change(subscription, how)
	c.Flush()
	return invoice
}

func (c *creditShop) spendAll() int64 {
	return c.take("spend", `"feature":"tokens","amount":9000000000,"partial":true`).Taken
}

func (c *creditShop) owes(want int64) {
	c.t.Helper()
	equal(c.t, "what is owed", c.statement().Owed, want)
}

func (c *creditShop) isUnpaid() bool {
	return slices.ContainsFunc(findings(c.t, c.World), func(f string) bool { return strings.HasPrefix(f, "credits_unpaid") })
}

var (
	atOnce     = stripefake.Change{Proration: stripefake.AlwaysInvoice}
	later      = stripefake.Change{Proration: stripefake.CreateProrations}
	unprorated = stripefake.Change{Proration: stripefake.NoProration}
)

// inBothModes tells a story in classic and in flexible billing mode, the second with items replaced and credits that name no line.
func inBothModes(t *testing.T, yaml, price string, story func(c *creditShop, bought stripefake.Bought, like func(stripefake.Change) stripefake.Change)) {
	t.Helper()
	t.Parallel()
	for name, mode := range map[string]stripefake.BillingMode{"classic": stripefake.Classic, "flexible": stripefake.Flexible} {
		flexible := mode == stripefake.Flexible
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := sellTiers(t, yaml)
			story(c, c.subscribe(price, stripefake.Subscription{BillingMode: mode}), func(how stripefake.Change) stripefake.Change {
				how.ReplaceItems, how.HideCredited = flexible, flexible
				return how
			})
		})
	}
}

type manners = func(stripefake.Change) stripefake.Change

func TestCase73CreditsOfARenewalPaidAfterStripeGaveUp(t *testing.T) {
	inBothModes(t, tiers, basicPrice, func(c *creditShop, b stripefake.Bought, _ manners) {
		c.spend(1000)
		invoice := renew(c.World, b.Subscription)
		c.Shop.Decline(invoice)
		c.Advance(20 * day)
		c.Shop.CancelWith(b.Subscription, stripefake.Cancellation{Reason: stripefake.PaymentFailed})
		c.Flush()
		c.has("ann", 0)
		c.Shop.Pay(invoice)
		c.Flush()
		c.has("ann", 1000)
	})
}

func TestCase74CreditsOfAVoidedLastRenewal(t *testing.T) {
	inBothModes(t, tiers, basicPrice, func(c *creditShop, b stripefake.Bought, _ manners) {
		c.spend(900)
		invoice := renew(c.World, b.Subscription)
		c.Shop.Decline(invoice)
		c.Shop.CancelAtPeriodEnd(b.Subscription)
		c.Shop.Void(invoice)
		c.Flush()
		c.has("ann", 100)
		c.Advance(8 * day)
		c.has("ann", 0)
	})
}

func TestCase75CreditsOutlastALookupKeysMove(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, "plans: {monthly: {match: monthly, features: {tokens: {credits: 1000}}}, pack: {match: pack, features: {tokens: {credits: 500}}}}")
	for _, id := range []string{"price_Old", "price_New"} {
		c.Shop.AddPrice(stripefake.Price{ID: id, Product: "prod_Keyed", Amount: 2000, Interval: stripefake.Month})
		c.Shop.AddPrice(stripefake.Price{ID: id + "Pack", Product: "prod_Keyed", Amount: 2000})
	}
	c.Shop.MoveLookupKey("monthly", "price_Old")
	c.Shop.MoveLookupKey("pack", "price_OldPack")
	sub, pack := c.Buy("ann", "price_Old").Subscription, c.Buy("ann", "price_OldPack")
	c.spend(1100)
	c.Shop.MoveLookupKey("monthly", "price_New")
	c.Shop.MoveLookupKey("pack", "price_NewPack")
	c.Shop.SetDisputeStatus(c.Shop.Dispute(pack.Charge), "won")
	c.renewAndPay(sub)
	c.has("ann", 1400)
}

func TestCase78ATrialIsNotOwed(t *testing.T) {
	t.Parallel()
	for _, spent := range []int{1000, 1} {
		c := sellTiers(t, rollingTiers)
		sub := c.subscribe(basicPrice, stripefake.Subscription{TrialDays: 14}).Subscription
		c.spend(spent)
		c.Advance(3 * day)
		c.goTo(sub, "", stripefake.Change{EndTrial: true})
		c.has("ann", 1000)
		c.owes(0)
	}
}

func TestCase79ANewAnchorStartsALotOfItsOwn(t *testing.T) {
	afresh := stripefake.Change{Proration: stripefake.NoProration, ResetAnchor: true}
	t.Run("spent", func(t *testing.T) {
		inBothModes(t, tiers, basicPrice, func(c *creditShop, b stripefake.Bought, like manners) {
			c.spend(1000)
			c.Advance(10 * day)
			c.goTo(b.Subscription, bigPrice, like(afresh))
			c.has("ann", 10000)
		})
	})
	t.Run("left until the end that it had", func(t *testing.T) {
		inBothModes(t, tiers, basicPrice, func(c *creditShop, b stripefake.Bought, like manners) {
			c.Advance(10 * day)
			c.goTo(b.Subscription, bigPrice, like(afresh))
			c.spend(100)
			c.has("ann", 10900)
			c.Advance(20 * day)
			c.has("ann", 10000)
		})
	})
	t.Run("rolled over", func(t *testing.T) {
		inBothModes(t, rollingTiers, basicPrice, func(c *creditShop, b stripefake.Bought, like manners) {
			c.spend(500)
			c.renewAndPay(b.Subscription)
			c.Advance(10 * day)
			c.goTo(b.Subscription, bigPrice, like(afresh))
			c.has("ann", 11500)
		})
	})
}

func TestCase80ADowngradeWithNoProrationOwesNothing(t *testing.T) {
	inBothModes(t, tiers, bigPrice, func(c *creditShop, b stripefake.Bought, like manners) {
		c.spend(9999)
		c.Advance(29 * day)
		c.goTo(b.Subscription, basicPrice, like(unprorated))
		c.has("ann", 1)
		c.spend(1)
		c.renewAndPay(b.Subscription)
		c.has("ann", 1000)
	})
}

func TestCase81ACreditLineIsOwedOutOfWhatItPaysFor(t *testing.T) {
	for name, how := range map[string]stripefake.Change{"at once": atOnce, "at the renewal": later} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, tiers, bigPrice, func(c *creditShop, b stripefake.Bought, like manners) {
				c.spend(10000)
				c.Advance(29 * day)
				c.goTo(b.Subscription, basicPrice, like(how))
				for _, want := range []int64{700, 1000} {
					c.renewAndPay(b.Subscription)
					c.has("ann", want)
					c.owes(0)
				}
			})
		})
	}
}

func TestCase82AnUpgradeGivesItsShare(t *testing.T) {
	for name, how := range map[string]stripefake.Change{"at once": atOnce, "at the renewal": later, "never billed": unprorated} {
		t.Run(name, func(t *testing.T) {
			inBothModes(t, tiers, basicPrice, func(c *creditShop, b stripefake.Bought, like manners) {
				c.spend(400)
				c.Advance(20 * day)
				c.goTo(b.Subscription, bigPrice, like(how))
				c.has("ann", 3600)
				invoice := renew(c.World, b.Subscription)
				c.has("ann", 3600)
				c.Shop.Pay(invoice)
				c.Flush()
				c.has("ann", 10000)
			})
		})
	}
}

func TestCase83AnHoursUpgradeIsNoCheaper(t *testing.T) {
	inBothModes(t, tiers, basicPrice, func(c *creditShop, b stripefake.Bought, like manners) {
		spent := c.spendAll()
		for range 3 {
			c.Shop.AdvanceTo(c.Shop.PeriodEnd(b.Subscription).Add(-time.Hour))
			c.goTo(b.Subscription, bigPrice, like(atOnce))
			spent += c.spendAll()
			c.renewAndPay(b.Subscription)
			spent += c.spendAll()
			c.Advance(time.Minute)
			c.goTo(b.Subscription, basicPrice, like(atOnce))
			spent += c.spendAll()
		}
		// $20, $200 and twice $20 were paid, and 25 cents for each hour.
		if spent < 13000 || spent > 13000+3*13 {
			c.t.Errorf("%d credits were spent; want 50 for each of the 260 dollars", spent)
		}
	})
}

func TestCase84TheBalancePaysForNothingTwice(t *testing.T) {
	inBothModes(t, tiers, basicPrice, func(c *creditShop, b stripefake.Bought, like manners) {
		c.goTo(b.Subscription, bigPrice, like(atOnce))
		c.spend(10000)
		c.goTo(b.Subscription, basicPrice, like(atOnce))
		c.owes(9000)
		equal(c.t, "credits_unpaid", c.isUnpaid(), true)
		c.Shop.Cancel(b.Subscription)
		c.Buy("ann", packPrice)
		c.spend(500)
		sub := c.subscribe(basicPrice, stripefake.Subscription{Customer: b.Customer}).Subscription
		for month := range int64(9) {
			c.has("ann", 0)
			c.owes(8000 - 1000*month)
			c.renewAndPay(sub)
		}
		c.has("ann", 1000)
		equal(c.t, "credits_unpaid", c.isUnpaid(), false)
	})
}

func TestCase85FreeTimeGivesItsShareWhenPaidTimeEnds(t *testing.T) {
	inBothModes(t, tiers, basicPrice, func(c *creditShop, b stripefake.Bought, _ manners) {
		t1 := c.Shop.PeriodEnd(b.Subscription)
		c.spend(1000)
		c.Advance(2 * day)
		c.goTo(b.Subscription, "", stripefake.Change{Proration: stripefake.NoProration, TrialEnd: t1.Add(7 * day)})
		c.Advance(6 * day)
		c.has("ann", 0)
		equal(c.t, "the refill", c.statement().RefillsAt.UTC(), t1)
		c.Shop.AdvanceTo(t1)
		c.has("ann", 233)
		c.renewAndPay(b.Subscription)
		c.has("ann", 1000)
	})
}

func TestCase86AChargebackTakesItsShareOfAnOldLot(t *testing.T) {
	inBothModes(t, rollingTiers, basicPrice, func(c *creditShop, b stripefake.Bought, _ manners) {
		increase := c.goTo(b.Subscription, "", stripefake.Change{Proration: stripefake.AlwaysInvoice, Items: []stripefake.Item{{Price: basicPrice, Quantity: 10}}})
		c.renewAndPay(b.Subscription)
		c.has("ann", 20000)
		dispute := c.Shop.Dispute(c.Shop.InvoiceState(increase).Charges[0].ID)
		for _, step := range []struct {
			status string
			lot    int64
		}{{"lost", 1000}, {"won", 10000}} {
			c.Shop.SetDisputeStatus(dispute, step.status)
			c.Flush()
			equal(c.t, "the first month's lot", c.statement().Lots[0].Credits, step.lot)
			c.has("ann", 10000+step.lot)
		}
	})
}

func TestCase90ATrialIsForAQuantityOfOne(t *testing.T) {
	t.Parallel()
	for form, want := range map[string]int64{"": 10000, ", trial: 300": 300, ", trial: 0": 0} {
		c := sellTiers(t, strings.Replace(tiers, "10000", "10000"+form, 1))
		sub := c.subscribe(bigPrice, stripefake.Subscription{TrialDays: 14}).Subscription
		c.goTo(sub, "", stripefake.Change{Items: []stripefake.Item{{Price: bigPrice, Quantity: 1000}}})
		c.has("ann", want)
		c.goTo(sub, basicPrice, stripefake.Change{})
		c.has("ann", 1000)
	}
}

func TestCreditsOfAnUndoneIncreaseAreOwedOnlyOutOfTheNext(t *testing.T) {
	inBothModes(t, tiers, basicPrice, func(c *creditShop, b stripefake.Bought, like manners) {
		c.goTo(b.Subscription, bigPrice, like(unprorated))
		c.spend(10000)
		c.Advance(10 * day)
		c.goTo(b.Subscription, basicPrice, like(unprorated))
		c.owes(6000)
		c.renewAndPay(b.Subscription)
		c.has("ann", 1000)
		c.goTo(b.Subscription, bigPrice, like(later))
		c.has("ann", 4000)
		c.owes(0)
		c.renewAndPay(b.Subscription)
		c.has("ann", 10000)
	})
}

func TestCreditsOfAFailedDebitAreNotOwed(t *testing.T) {
	inBothModes(t, tiers, basicPrice, func(c *creditShop, b stripefake.Bought, like manners) {
		invoice := c.goTo(b.Subscription, bigPrice, like(stripefake.Change{Proration: stripefake.AlwaysInvoice, Payment: stripefake.Processing}))
		c.spend(5000)
		c.Shop.SettleDebit(c.Shop.InvoiceState(invoice).PaymentIntent, false)
		c.Flush()
		c.has("ann", 0)
		c.owes(0)
		equal(c.t, "credits_unpaid", c.isUnpaid(), true)
		c.Shop.Pay(invoice)
		c.Flush()
		c.has("ann", 5000)
		equal(c.t, "credits_unpaid", c.isUnpaid(), false)
	})
}

func TestCreditsOfAWindowThatStraddlesARenewalArriveWhole(t *testing.T) {
	inBothModes(t, strings.ReplaceAll(tiers, "month", "week"), basicPrice, func(c *creditShop, b stripefake.Bought, _ manners) {
		c.Advance(28 * day)
		c.spend(100)
		c.has("ann", 900)
		c.renewAndPay(b.Subscription)
		c.has("ann", 900)
		c.Advance(5 * day)
		c.has("ann", 1000)
	})
}

func TestCreditsOfAShortFirstPeriodAreItsShare(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, tiers)
	c.Advance(20 * day)
	c.subscribe(basicPrice, stripefake.Subscription{Anchor: c.Now().Add(10 * day)})
	c.has("ann", 333)
}

func TestCreditsWithoutLimitTakeFromNoLot(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, strings.Replace(tiers, "10000, every: month", "unlimited", 1))
	c.Buy("ann", packPrice)
	sub := c.Buy("ann", bigPrice).Subscription
	_, answer := c.Call(http.MethodGet, "/v1/entitlements?account=ann", c.APIKey, "")
	contains(t, "the answer", answer, `"tokens":{"unlimited":true,"until":null,"changes_at":"2027-05-04T09:00:00Z"`)
	spend := c.take("spend", `"feature":"tokens","amount":9000`)
	equal(t, "the spend", spend, takenReply{http.StatusOK, spend.ID, 9000, 500, true})
	c.settles(c.hold(9000, ""), 10000, 10000, 500)
	equal(t, "entries", len(c.statement().History), 2)
	c.Shop.Cancel(sub)
	c.Flush()
	c.has("ann", 500)
}

func TestCreditsCostTheSameAfterTenYearsOfChanges(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, rollingTiers)
	sub, sizes := c.Buy("ann", basicPrice).Subscription, []int{}
	for month := range 120 {
		c.Advance(10 * day)
		c.goTo(sub, []string{bigPrice, basicPrice}[month%2], []stripefake.Change{atOnce, later, unprorated}[month%3])
		c.renewAndPay(sub)
		c.Access("ann")
		c.AWS.Take()
		c.Access("ann")
		c.spendAll()
		equal(t, "the calls of a check and a spend", c.AWS.Take(), []string{"GetItem", "BatchGetItem", "TransactWriteItems"})
		body, err := json.Marshal(annsRecord(t, c.World))
		c.Must(err)
		sizes = append(sizes, len(body))
	}
	if second, tenth := slices.Max(sizes[12:24]), slices.Max(sizes[108:]); tenth > second*11/10 {
		t.Errorf("the record has %d bytes in the tenth year; in the second it had %d", tenth, second)
	}
}

func TestCreditsUnderAFullCouponAreNotMinted(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, tiers)
	sub := c.subscribe(basicPrice, stripefake.Subscription{PercentOff: 100}).Subscription
	for _, price := range []string{bigPrice, basicPrice, bigPrice, basicPrice} {
		c.Advance(3 * day)
		c.goTo(sub, price, later)
	}
	c.has("ann", 2800)
	c.Shop.InvoicePending(sub, stripefake.Succeeds)
	c.Flush()
	c.has("ann", 2800)
}

func TestCreditsAreNotOwedWhileTheirCreditLineIsRevoked(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, tiers)
	sub := c.Buy("ann", basicPrice).Subscription
	c.spend(15)
	change := c.goTo(sub, maxPrice, atOnce)
	c.owes(15)
	dispute := c.Shop.Dispute(c.Shop.InvoiceState(change).Charges[0].ID)
	for _, step := range []struct {
		status     string
		has, owing int64
	}{{"lost", 985, 0}, {"won", 0, 15}} {
		c.Shop.SetDisputeStatus(dispute, step.status)
		c.Flush()
		c.has("ann", step.has)
		c.owes(step.owing)
	}
}

func TestCreditsOfAYearsWindowArriveAsItsMonthsArePaid(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, strings.ReplaceAll(tiers, "1000, every: month", "3660, every: year"))
	sub := c.Buy("ann", basicPrice).Subscription
	c.has("ann", 300)
	c.renewAndPay(sub)
	c.has("ann", 610)
}

func TestCreditsAreOwedForACreditLineThatWaitsAYear(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, tiers)
	yearly := func(product string, amount int64) string {
		return c.Shop.AddPrice(stripefake.Price{Product: product, Amount: amount, Interval: stripefake.Year})
	}
	sub, began := c.Buy("ann", yearly("prod_Big", 240000)).Subscription, c.Now()
	c.Advance(time.Minute)
	c.goTo(sub, yearly("prod_Small", 24000), later)
	for month := range 12 {
		c.Shop.AdvanceTo(began.AddDate(0, month, 1))
		c.spend(10000)
	}
	c.Shop.AdvanceTo(c.Shop.PeriodEnd(sub))
	if invoice := c.Shop.Renew(sub); c.Shop.InvoiceState(invoice).Status != "paid" {
		c.Shop.Pay(invoice)
	}
	c.Flush()
	c.has("ann", 0)
	c.owes(12*9000 - 1000)
}

func TestCreditsOfAFreePeriodThatIsFirstReadOnceCanceled(t *testing.T) {
	t.Parallel()
	for name, spec := range map[string]stripefake.Subscription{
		"a coupon": {PercentOff: 100}, "a migration": {Proration: stripefake.NoProration}, "a trial": {TrialDays: 10},
	} {
		c := sellTiers(t, freeTokens+tiers+"policy: {canceled: keep_paid_time}\n")
		c.Advance(20 * day)
		want := int64(1000)
		if spec.TrialDays == 0 {
			spec.Anchor, want = c.Now().Add(10*day), 333
		}
		spec.Items, spec.Metadata = stripefake.One(basicPrice), map[string]string{"account_id": "ann"}
		c.Shop.Cancel(c.Shop.Subscribe(spec).Subscription)
		c.Flush()
		equal(t, "the balance after "+name, c.Access("ann").Features["tokens"].Balance, want)
	}
}

func TestCreditsBoughtWithARefundedMonthStayGoneWhenTheirOwnDisputeIsWon(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, rollingTiers)
	bought := c.Buy("ann", basicPrice)
	c.Advance(day)
	c.Shop.Refund(bought.Charge, 0)
	anew := c.goTo(bought.Subscription, "", stripefake.Change{Proration: stripefake.AlwaysInvoice, ResetAnchor: true})
	dispute := c.Shop.Dispute(c.Shop.InvoiceState(anew).Charges[0].ID)
	c.Shop.SetDisputeStatus(dispute, "lost")
	c.renewAndPay(bought.Subscription)
	c.Shop.SetDisputeStatus(dispute, "won")
	c.Flush()
	c.has("ann", 1000)
}

func TestCreditsOfADraftRenewalDoNotArriveOnAnEarlierDueDate(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, tiers)
	sub := c.subscribe(basicPrice, stripefake.Subscription{DaysUntilDue: 45}).Subscription
	c.spend(1000)
	invoice := renew(c.World, sub)
	c.has("ann", 0)
	c.Shop.Finalize(invoice)
	c.Flush()
	c.has("ann", 1000)
}

func TestCreditsAreNotPromisedForTimeThatALostPaymentCovers(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, strings.ReplaceAll(tiers, "month", "week"))
	yearly := c.Shop.AddPrice(stripefake.Price{Product: "prod_Small", Amount: 24000, Interval: stripefake.Year})
	bought := c.subscribe(yearly, stripefake.Subscription{BillingMode: stripefake.Flexible})
	c.Advance(time.Hour)
	c.goTo(bought.Subscription, basicPrice, unprorated)
	c.Shop.SetDisputeStatus(c.Shop.Dispute(bought.Charge), "lost")
	c.renewAndPay(bought.Subscription)
	c.Advance(time.Hour)
	c.goTo(bought.Subscription, yearly, unprorated)
	c.Expect("ann", "tokens", "2027-05-13 09:00")
}

func TestCreditsOfAMigratedPeriodOutlastADeclinedNewAnchor(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, tiers)
	c.Advance(20 * day)
	sub := c.subscribe(basicPrice, stripefake.Subscription{Proration: stripefake.NoProration, Anchor: c.Now().Add(10 * day), BillingMode: stripefake.Flexible}).Subscription
	c.Advance(day)
	c.goTo(sub, "", stripefake.Change{Proration: stripefake.AlwaysInvoice, ResetAnchor: true, Payment: stripefake.Declines})
	equal(t, "the balance", c.Access("ann").Features["tokens"].Balance, 333)
}
