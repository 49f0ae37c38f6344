package acceptance

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

// proGives is a catalogue in which Pro gives tokens in that form.
func proGives(form string) string {
	return strings.Replace(creditPlans, "{credits: 1000, every: month}", form, 1)
}

func TestAReleaseCancelsWhatIsOwed(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, tiers)
	sub := c.Buy("ann", bigPrice).Subscription
	job := c.spend(2600)
	c.goTo(sub, basicPrice, atOnce)
	c.owes(1600)
	equal(t, "the balance", c.release("", job, 1700).Balance, 100)
	c.owes(0)
}

func TestADowngradeAtTheRenewalLeavesNoDebt(t *testing.T) {
	t.Parallel()
	c := sellCredits(t, creditPlans)
	sub := c.Buy("ann", maxPrice).Subscription
	c.spend(4000)
	c.Shop.AdvanceTo(c.Shop.PeriodEnd(sub))
	c.Shop.ChangeItems(sub, stripefake.One(sample.Pro))
	c.renewAndPay(sub)
	c.has("ann", 1000)
}

func TestANewAnchorTakesBackWhatItCredits(t *testing.T) {
	t.Parallel()
	for _, yaml := range []string{tiers, strings.ReplaceAll(tiers, ", every: month", "")} {
		c := sellTiers(t, yaml)
		sub := c.Buy("ann", basicPrice).Subscription
		c.spend(700)
		c.Advance(15 * apptest.Day)
		c.goTo(sub, bigPrice, stripefake.Change{Proration: stripefake.AlwaysInvoice, ResetAnchor: true})
		c.has("ann", 9800)
		c.renewAndPay(sub)
		c.has("ann", 10000)
	}
}

func TestARevokedPeriodLeavesNoDebt(t *testing.T) {
	t.Parallel()
	c := sellCredits(t, creditPlans)
	bought := c.Buy("ann", sample.Pro)
	c.spend(900)
	c.Shop.Refund(bought.Charge, 2900)
	c.Flush()
	c.has("ann", 0)
	c.renewAndPay(bought.Subscription)
	c.has("ann", 1000)
}

func TestRollover(t *testing.T) {
	t.Parallel()
	c := sellCredits(t, strings.ReplaceAll(creditPlans, "every: month", "every: month, expires: 70d"))
	bought := c.Buy("ann", sample.Pro)
	c.spend(400)
	february := c.renewAndPay(bought.Subscription)
	c.has("ann", 1600)
	c.change(bought.Subscription, maxPrice)
	c.has("ann", 5600)
	c.change(bought.Subscription, sample.Pro)
	c.renewAndPay(bought.Subscription)
	c.spend(100)
	c.has("ann", 2500)
	c.Advance(11 * apptest.Day)
	c.has("ann", 2000)

	dispute := c.Shop.Dispute(february)
	c.Shop.SetDisputeStatus(dispute, "lost")
	c.Flush()
	c.has("ann", 1000)
	c.Shop.SetDisputeStatus(dispute, "won")
	c.Flush()
	c.has("ann", 2000)
	c.Shop.Cancel(bought.Subscription)
	c.Flush()
	c.has("ann", 0)
}

func TestUnpaidPeriodsThatBringTheirLots(t *testing.T) {
	t.Parallel()
	for name, spec := range map[string]stripefake.Subscription{
		"a trial": {TrialDays: 14}, "a clearing debit": {Payment: stripefake.Processing}, "an emailed invoice": {DaysUntilDue: 14},
	} {
		t.Run(name, func(t *testing.T) {
			c := sellCredits(t, creditPlans)
			spec.Items, spec.Metadata = stripefake.One(sample.Pro), map[string]string{"account_id": "ann"}
			sub := c.Shop.Subscribe(spec).Subscription
			c.Flush()
			c.spend(600)
			c.has("ann", 400)
			if spec.TrialDays > 0 {
				c.renewAndPay(sub)
				c.has("ann", 1000)
			}
		})
	}
}

func TestQuantityOfAPassWithCredits(t *testing.T) {
	t.Parallel()
	c := sellCredits(t, "plans: {pass: {match: price_Pass30, duration: 30d, features: {tokens: {credits: 10, every: day}, images: {credits: 7}}}}")
	c.Shop.CheckOut(stripefake.Checkout{Items: []stripefake.Item{{Price: sample.Pass, Quantity: 3}}, ClientReferenceID: "ann"})
	c.Flush()
	c.Shop.Advance(89 * apptest.Day)
	c.has("ann", 10)
	equal(t, "the single lot", c.Access("ann").Features["images"].Balance, 21)
	c.Shop.Advance(apptest.Day)
	c.has("ann", 0)
}

func TestAPushOfAnotherFormRefillsNothing(t *testing.T) {
	t.Parallel()
	c := sellCredits(t, creditPlans)
	c.Buy("ann", sample.Pro)
	c.Buy("ann", packPrice)
	c.spend(1200)
	c.Advance(time.Hour)
	for _, yaml := range []string{proGives("{credits: 1000, every: year}"), strings.ReplaceAll(creditPlans, "365d", "30d"), strings.ReplaceAll(creditPlans, " pack:", " top_up:")} {
		c.push(yaml)
		c.has("ann", 300)
	}
}

func TestTwoAllowancesAddUpThoughTheyArePayingTwice(t *testing.T) {
	t.Parallel()
	c := sellCredits(t, creditPlans)
	c.Buy("ann", sample.Pro)
	second := c.Buy("ann", sample.Pro).Subscription
	c.has("ann", 2000)
	equal(t, "findings", findings(t, c.World), []string{"paying_twice " + second + " ×1"})
}

func TestCreditsExhaustedIsSentOnlyIfListed(t *testing.T) {
	t.Parallel()
	for yaml, want := range map[string]int{creditPlans: 0, "notify: [credits.exhausted]" + creditPlans: 1} {
		c := sellCredits(t, yaml)
		c.Buy("ann", packPrice)
		c.spend(499)
		for _, key := range []string{"last", "last", "none left"} {
			c.trySpend(key, 1)
			c.Chores()
		}
		sent := 0
		for _, n := range c.Out.Notifications() {
			sent += strings.Count(string(n.Body), `"data":{"account":"ann","feature":"tokens"}`)
		}
		equal(t, "notifications", sent, want)
	}
}

func TestSpendsAreExportedAndErased(t *testing.T) {
	t.Parallel()
	c := sellCredits(t, creditPlans)
	pack := c.Buy("ann", packPrice).Session
	c.post("spend", "", `{"account":"ann","feature":"tokens","amount":500,"note":"a private prompt"}`)
	c.Chores()
	exported, err := json.Marshal(export(t, c.World, "ann").View())
	c.Must(err)
	contains(t, "the export", string(exported), "a private prompt")

	c.Must(c.Desk.Erase(t.Context(), "ann", "tester"))
	equal(t, "the table holds the note", strings.Contains(fmt.Sprint(dump(t, c.World)), "a private prompt"), false)
	link(t, c.World, pack, "ann")
	equal(t, "a spend from the used-up pack", c.trySpend("", 1).Status, http.StatusPaymentRequired)
}

func TestACatalogueWithNoCreditsStoresNothingOfThem(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	w.Shop.Refund(w.Buy("ann", sample.Lifetime).Charge, 100)
	w.Shop.Pay(renew(w, w.Buy("ann", sample.Pro).Subscription))
	w.Flush()
	table := fmt.Sprint(dump(t, w))
	for _, field := range []string{`"ledger"`, `spent"`, `"tariffs"`, `"credits"`} {
		equal(t, "the table holds "+field, strings.Contains(table, field), false)
	}
}
