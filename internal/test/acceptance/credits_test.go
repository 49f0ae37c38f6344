package acceptance

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/credit"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

const (
	packPrice = "price_Pack"
	maxPrice  = "price_Max"

	creditPlans = `
plans:
  basic: {match: [prod_Basic], features: {tokens: {credits: 500, every: month}}}
  pro: {match: [prod_Pro], features: {export: true, tokens: {credits: 1000, every: month}}}
  max: {match: [prod_Max], features: {tokens: {credits: 5000, every: month}}}
  pack: {match: [price_Pack], features: {tokens: {credits: 500, expires: 365d}}}
`
	freeTokens = "free: {tokens: {credits: 20, every: month}}\n"
)

// creditShop is a world that sells tokens. Its methods act for ann, through the API.
type creditShop struct {
	*apptest.World
	t    *testing.T
	keys atomic.Int64
}

func sellCredits(t *testing.T, yaml string) *creditShop {
	t.Helper()
	w := apptest.New(t, func(o *local.Options) { o.Catalog = new(parse(t, yaml)) })
	w.Shop.AddPrice(stripefake.Price{ID: packPrice, Product: "prod_Pack", Amount: 5000})
	w.Shop.AddPrice(stripefake.Price{ID: maxPrice, Product: "prod_Max", Amount: 9900, Interval: stripefake.Month})
	return &creditShop{World: w, t: t}
}

type creditReply struct {
	Status  int
	ID      string
	Balance int64
}

// post sends a new idempotency key if it is given none.
func (c *creditShop) post(verb, key, body string) (r creditReply) {
	if key == "" {
		key = fmt.Sprint("key", c.keys.Add(1))
	}
	status, text := c.Call(http.MethodPost, "/v1/credits/"+verb, c.APIKey, body, "Idempotency-Key", key)
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		c.t.Error(err)
	}
	r.Status = status
	return r
}

func (c *creditShop) trySpend(key string, amount int) creditReply {
	return c.post("spend", key, fmt.Sprintf(`{"account":"ann","feature":"tokens","amount":%d}`, amount))
}

func (c *creditShop) spend(amount int) (id string) {
	c.t.Helper()
	r := c.trySpend("", amount)
	equal(c.t, fmt.Sprint("the status of a spend of ", amount), r.Status, http.StatusOK)
	return r.ID
}

func (c *creditShop) release(key, spend string, amount int) creditReply {
	return c.post("release", key, fmt.Sprintf(`{"account":"ann","spend":%q,"amount":%d}`, spend, amount))
}

func (c *creditShop) has(account string, want int64) {
	c.t.Helper()
	f, present := c.Access(account).Features["tokens"]
	if f.Balance != want || present != (want > 0) {
		c.t.Errorf("on %s, %s has %+v; want a balance of %d", c.Now().Format(time.DateTime), account, f, want)
	}
}

func (c *creditShop) statement() (s credit.Statement) {
	c.t.Helper()
	status, text := c.Call(http.MethodGet, "/v1/credits?account=ann&feature=tokens", c.APIKey, "")
	equal(c.t, "the statement's status", status, http.StatusOK)
	c.Must(json.Unmarshal([]byte(text), &s))
	return s
}

func (c *creditShop) renewAndPay(subscription string) (charge string) {
	charge = c.Shop.Pay(renew(c.World, subscription))
	c.Flush()
	return charge
}

func (c *creditShop) change(subscription, price string) {
	c.Shop.Advance(time.Minute)
	c.Shop.Upgrade(subscription, stripefake.One(price), stripefake.Succeeds)
	c.Flush()
}

func (c *creditShop) push(yaml string) {
	c.t.Helper()
	_, err := c.Rollout.Push(c.t.Context(), parse(c.t, yaml), rollout.Options{By: apptest.Tester, Force: true})
	c.Must(err)
}

func TestCase53EveryEventTwiceGivesOneAllowance(t *testing.T) {
	t.Parallel()
	c := sellCredits(t, creditPlans)
	c.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: "ann"})
	events := c.Shop.TakeEvents()
	backwards := slices.Clone(events)
	slices.Reverse(backwards)
	for _, event := range slices.Concat(backwards, events) {
		c.Deliver(event)
		c.Drain()
	}
	compare(t, c.World, reconcile.Options{})
	c.has("ann", 1000)
}

func TestCase54TheLotThatEndsFirstGoesFirst(t *testing.T) {
	t.Parallel()
	c := sellCredits(t, creditPlans)
	c.Buy("ann", packPrice)
	sub := c.Buy("ann", sample.Pro).Subscription
	c.Buy("ann", packPrice)
	version := c.Access("ann").Version
	c.spend(1200)
	c.has("ann", 800)
	equal(t, "the version after a spend", c.Access("ann").Version, version)
	first := c.statement().Lots[0]
	equal(t, "the first lot", fmt.Sprint(first.Source, " ", first.Left), sub+" 0")
	c.renewAndPay(sub)
	c.has("ann", 1800)
}

func TestCase55MonthlyLotsOnAYearlyPlan(t *testing.T) {
	t.Parallel()
	c := sellCredits(t, creditPlans)
	c.Shop.Advance(30 * apptest.Day)
	c.Buy("ann", sample.ProYearly)
	for _, next := range []string{"2027-02-28T09:00:00Z", "2027-03-31T09:00:00Z"} {
		c.spend(999)
		refill := *c.Access("ann").Features["tokens"].RefillsAt
		equal(t, "the next lot", refill.Format(time.RFC3339), next)
		equal(t, "the balance then", c.AccessAt("ann", refill).Features["tokens"].Balance, 1000)
		c.Shop.AdvanceTo(refill.Add(-time.Second))
		c.has("ann", 1)
		c.Shop.AdvanceTo(refill)
		c.has("ann", 1000)
	}
}

func TestCase56FiftySpendsAtOnce(t *testing.T) {
	t.Parallel()
	c := sellCredits(t, creditPlans)
	c.Buy("ann", sample.Pro)
	replies := make([]creditReply, 50)
	var all sync.WaitGroup
	for i := range replies {
		all.Go(func() { replies[i] = c.trySpend("", 30) })
	}
	all.Wait()
	statuses, balances := map[int]int{}, map[int64]bool{}
	for _, r := range replies {
		if statuses[r.Status]++; r.Status == http.StatusOK {
			balances[r.Balance] = true
		}
	}
	equal(t, "statuses", statuses, map[int]int{http.StatusOK: 33, http.StatusPaymentRequired: 17})
	equal(t, "different balances in the answers", len(balances), 33)
	c.has("ann", 10)
}

func TestCase57ALostReplyIsSpentOnce(t *testing.T) {
	t.Parallel()
	for name, after := range map[string]apptest.Fault{"the SDK's retry conflicts with it": apptest.NoFault, "the table is then unreachable": apptest.Unreachable} {
		t.Run(name, func(t *testing.T) {
			c := sellCredits(t, creditPlans)
			c.Buy("ann", sample.Pro)
			var lost atomic.Bool
			c.AWS.Break(func(operation string) apptest.Fault {
				if lost.Load() {
					return after
				}
				if lost.Store(operation == "TransactWriteItems"); lost.Load() {
					return apptest.ReplyLost
				}
				return apptest.NoFault
			})
			first := c.trySpend("job", 600)
			equal(t, "the first status", first.Status, map[apptest.Fault]int{apptest.NoFault: 200, apptest.Unreachable: 503}[after])
			c.AWS.Break(nil)

			var retries [2]creditReply
			var both sync.WaitGroup
			for i := range retries {
				both.Go(func() { retries[i] = c.trySpend("job", 600) })
			}
			both.Wait()
			history := c.statement().History
			equal(t, "spends", len(history), 1)
			want := creditReply{http.StatusOK, history[0].ID, 400}
			equal(t, "the retries", retries, [2]creditReply{want, want})
			equal(t, "the key with another amount", c.trySpend("job", 60).Status, http.StatusConflict)
			c.has("ann", 400)
		})
	}
}

// splitReads reads the first of several records last, and calls between just before that.
type splitReads struct {
	record.Store
	between func()
}

func (s splitReads) Get(ctx context.Context, records ...record.Record) error {
	if len(records) == 1 {
		return s.Store.Get(ctx, records...)
	}
	err := s.Store.Get(ctx, records[1:]...)
	s.between()
	return errors.Join(err, s.Store.Get(ctx, records[0]))
}

func TestARetryIsNotRefusedForWhatItsTwinTook(t *testing.T) {
	t.Parallel()
	c := sellCredits(t, creditPlans)
	c.Buy("ann", packPrice)
	var twin creditReply
	store := splitReads{c.Store, func() { twin = c.trySpend("job", 500) }}
	writer := engine.NewWriter(engine.NewReader(store, c.Now, 0), nil)
	receipt, err := writer.TrySpend(t.Context(), engine.Spend{Account: "ann", Key: "job", Feature: "tokens", Amount: 500})
	c.Must(err)
	equal(t, "the spend", receipt.Entry, twin.ID)
}

func TestCase58AReleaseGivesBackWhatTheSpendHolds(t *testing.T) {
	t.Parallel()
	c := sellCredits(t, creditPlans)
	sub := c.Buy("ann", sample.Pro).Subscription
	job := c.spend(300)
	for range 2 {
		equal(t, "the release", c.release("unused", job, 180), creditReply{Status: http.StatusOK, Balance: 880})
	}
	equal(t, "another key", c.release("again", job, 180).Status, http.StatusConflict)
	c.has("ann", 880)

	c.renewAndPay(sub)
	c.spend(50)
	equal(t, "a release to last month's lot", c.release("", job, 120), creditReply{Status: http.StatusOK, Balance: 950})
}

func TestCase59AChargebackTakesThePackAndAWinRestoresIt(t *testing.T) {
	t.Parallel()
	c := sellCredits(t, creditPlans)
	pack := c.Buy("ann", packPrice)
	c.spend(100)
	c.has("ann", 400)
	dispute := c.Shop.Dispute(pack.Charge)
	c.Shop.SetDisputeStatus(dispute, "lost")
	c.Flush()
	c.has("ann", 0)
	equal(t, "a spend", c.trySpend("", 1).Status, http.StatusPaymentRequired)
	lot := c.statement().Lots[0]
	equal(t, "the lot", fmt.Sprint(lot.State, " ", lot.Spent), "revoked 100")
	c.Shop.SetDisputeStatus(dispute, "won")
	c.Flush()
	c.has("ann", 400)
}

func TestCase60APartialRefundTakesItsShare(t *testing.T) {
	t.Parallel()
	c := sellCredits(t, creditPlans)
	pack := c.Buy("ann", packPrice)
	c.spend(100)
	for i, left := range []int64{200, 0} {
		c.Shop.Refund(pack.Charge, 2000)
		c.Flush()
		c.has("ann", left)
		equal(t, "the version", c.Access("ann").Version, int64(2+i))
	}
}

func TestCase61NoLotArrivesUntilTheRenewalIsPaid(t *testing.T) {
	t.Parallel()
	c := sellCredits(t, creditPlans)
	sub := c.Buy("ann", sample.Pro).Subscription
	c.spend(700)
	invoice := renew(c.World, sub)
	c.has("ann", 300)
	c.Shop.Decline(invoice)
	c.Flush()
	c.has("ann", 300)
	c.Advance(5 * apptest.Day)
	c.spend(100)
	c.has("ann", 200)
	c.Shop.Pay(invoice)
	c.Flush()
	c.has("ann", 1000)
}

func TestCase62APlanChangeResizesTheLot(t *testing.T) {
	t.Parallel()
	c := sellCredits(t, creditPlans)
	sub := c.Buy("ann", sample.Pro).Subscription
	c.spend(900)
	c.Advance(31 * apptest.Day / 2)
	for _, step := range []struct {
		price string
		left  int64
	}{{maxPrice, 2100}, {sample.Basic, 0}, {sample.Pro, 100}} {
		c.goTo(sub, step.price, atOnce)
		c.has("ann", step.left)
	}
}

func TestCase63SpendingFollowsTheLot(t *testing.T) {
	t.Parallel()
	c := sellCredits(t, creditPlans)
	pack := c.Buy("ann", packPrice).Session
	job := c.spend(400)
	link(t, c.World, pack, "bob")
	c.has("ann", 0)
	c.has("bob", 100)
	equal(t, "ann's release", c.release("", job, 50), creditReply{Status: http.StatusOK})
	c.has("bob", 150)

	c.Must(c.Desk.Erase(t.Context(), "bob", "tester"))
	equal(t, "a release to a purchase with no owner", c.release("", job, 25).Status, http.StatusOK)
	link(t, c.World, pack, "cat")
	c.has("cat", 175)
}

func TestCase64TheFreeAllowanceIsNotGivenTwice(t *testing.T) {
	t.Parallel()
	c := sellCredits(t, freeTokens+creditPlans)
	c.spend(20)
	sub := c.Buy("ann", sample.Pro).Subscription
	c.has("ann", 1000)
	c.Shop.Cancel(sub)
	c.Flush()
	c.has("ann", 0)
	c.Shop.AdvanceTo(time.Date(2027, time.February, 1, 0, 0, 0, 0, time.UTC))
	c.has("ann", 20)
	c.Buy("ann", packPrice)
	c.has("ann", 520)
}

func TestCase65APushResizesTheLot(t *testing.T) {
	t.Parallel()
	c := sellCredits(t, creditPlans)
	c.Buy("ann", sample.Pro)
	c.spend(600)
	raised := strings.Replace(creditPlans, "1000", "2000", 1)
	impact, err := c.Rollout.Diff(t.Context(), parse(t, raised))
	c.Must(err)
	equal(t, "the changes", impact.Changes, []rollout.Change{{Feature: "tokens", Effect: entitlement.ShiftMore, Accounts: 1, Credits: 1000, NextCredits: 1000, Examples: []entitlement.AccountID{"ann"}}})
	c.push(raised)
	c.has("ann", 1400)

	c.spend(1400)
	for _, lowered := range []string{creditPlans, strings.Replace(raised, "2000, every: month", "2000, every: year", 1)} {
		_, err = c.Rollout.Push(t.Context(), parse(t, lowered), rollout.Options{By: apptest.Tester})
		contains(t, "lowering, even with none left", fmt.Sprint(err), "1 of 1 paying accounts")
	}
}
