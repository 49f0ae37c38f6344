package bench

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/aws/dynamo"
	"github.com/paidup-dev/paidup/internal/aws/lambdaio"
	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/memtable"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/rie"
)

// creditCatalog sells the sample's lifetime price as a pack.
const creditCatalog = `
plans:
  pro: {match: [prod_Pro], features: {export: true, tokens: {credits: 1000000, every: month}}}
  pack: {match: [price_Lifetime], features: {tokens: {credits: 500, expires: 365d}}}
`

// creditRig measures the api binary. What comes before a measurement is done in this process, on the same table in memory.
type creditRig struct {
	*rig
	table  *memtable.Table
	direct *app.App
	api    *rie.Function
	apiKey string
	units  *bill
	keys   int
}

var benchOperator = record.Actor{Operator: "bench"}

// credits counts the calls and units of checks and spends.
func credits(ctx context.Context, r *rig) error {
	return withCredits(ctx, r, (*creditRig).firstAndLater, (*creditRig).packADay, (*creditRig).largest)
}

// spends times spends that meet.
func spends(ctx context.Context, r *rig) error { return withCredits(ctx, r, (*creditRig).crowd) }

func withCredits(ctx context.Context, r *rig, steps ...func(*creditRig, context.Context) error) error {
	c := &creditRig{rig: r, table: memtable.New(time.Now, memtable.NoLag), units: &bill{stored: map[string]item{}}}
	url, err := serve(ctx, c.table)
	if err != nil {
		return err
	}
	r.meter.set(func() { r.meter.emulator, r.meter.bill = url, c.units })
	c.direct = c.appOn(c.table)
	plans, err := catalog.Parse("credits", []byte(creditCatalog))
	if err == nil {
		_, err = c.direct.Rollout.Push(ctx, plans, rollout.Options{By: benchOperator})
	}
	if err == nil {
		_, c.apiKey, err = c.direct.Keys.Create(ctx, "bench", record.ScopeWrite, benchOperator)
	}
	if err != nil {
		return err
	}
	functions, err := r.start(ctx, "api")
	if err != nil {
		return err
	}
	c.api = functions[0]
	r.shop.Mute(true)
	for _, step := range steps {
		if err := step(c, ctx); err != nil {
			return err
		}
	}
	return nil
}

// appOn is another process of the installation, on the stand-in's clock.
func (c *creditRig) appOn(table dynamo.API) *app.App {
	ports := c.Ports
	ports.Store, ports.Now, ports.Wait = dynamo.New(table, c.Settings.Table), c.shop.Now, app.Sleep
	return app.New(c.Settings, ports)
}

func (c *creditRig) purchase(ctx context.Context, account int, customer, price string) error {
	bought := c.shop.CheckOut(stripefake.Checkout{Customer: customer, Items: stripefake.One(price), ClientReferenceID: accountID(account)})
	_, err := c.direct.Syncer.Sync(ctx, engine.Request{Purchase: cmp.Or(bought.Subscription, bought.Session)})
	return err
}

func (c *creditRig) nextSpend(account int, amount int64) engine.Spend {
	c.keys++
	return engine.Spend{Account: entitlement.AccountID(accountID(account)), Key: strconv.Itoa(c.keys), Feature: "tokens", Amount: amount}
}

// requestCost is what one request cost.
type requestCost struct {
	calls, stripeCalls int
	reads, writes      float64
}

func (u requestCost) String() string {
	return fmt.Sprintf("%d DynamoDB calls, %.0f read units, %.0f write units, %d Stripe calls", u.calls, u.reads, u.writes, u.stripeCalls)
}

// measure makes a request twice, and counts the second. The first refreshes the function's keys, and shows the bill the account's size.
func (c *creditRig) measure(ctx context.Context, method, target, body string) (u requestCost, err error) {
	for range 2 {
		c.meter.take()
		c.units.take()
		c.shop.ResetCalls()
		header := http.Header{"Authorization": {"Bearer " + c.apiKey}, "Idempotency-Key": {c.nextSpend(0, 0).Key}}
		if _, err = request(ctx, c.api, lambdaio.GatewayEvent(method, target, header, []byte(body))); err != nil {
			return u, err
		}
	}
	_, u.calls = c.meter.take()
	u.reads, u.writes = c.units.take()
	u.stripeCalls = c.shop.Calls()
	return u, nil
}

// report measures a spend and a check, and returns what the spend cost.
func (c *creditRig) report(ctx context.Context, when string, account int) (requestCost, error) {
	body := fmt.Sprintf(`{"account":%q,"feature":"tokens","amount":1,"note":"job 4f1c2a9e, a summary"}`, accountID(account))
	spend, err := c.measure(ctx, http.MethodPost, "/v1/credits/spend", body)
	if err != nil {
		return spend, err
	}
	check, err := c.measure(ctx, http.MethodGet, "/v1/entitlements?account="+accountID(account), "")
	c.printf("%s\n  a check: %s\n  a spend: %s", when, check, spend)
	return spend, err
}

func (c *creditRig) firstAndLater(ctx context.Context) error {
	const account, earlier = 1, 100_000
	if err := cmp.Or(c.purchase(ctx, account, "", sample.Pro), c.purchase(ctx, account, "", sample.Lifetime), c.purchase(ctx, account, "", sample.Lifetime)); err != nil {
		return err
	}
	first, err := c.report(ctx, "a subscription and two packs, at first", account)
	if err != nil {
		return err
	}
	calls := float64(first.calls)
	c.printf("  a million such spends: $%.2f", priceGateway+priceInvoke+calls*awsCallSeconds*functionGB*priceGBSecond+first.writes*priceWriteUnit+first.reads*priceReadUnit)
	for range earlier {
		if _, err := c.direct.Credits.Spend(ctx, c.nextSpend(account, 1)); err != nil {
			return err
		}
	}
	_, err = c.report(ctx, "after 100,000 spends", account)
	return err
}

// packADay has one customer buy and use up a pack each day, for a week and for ten years.
func (c *creditRig) packADay(ctx context.Context) error {
	for _, days := range []int{7, 3652} {
		account, customer := days, c.shop.AddCustomer(stripefake.Customer{})
		c.shop.Advance(-time.Duration(days) * entitlement.Day)
		for range days {
			if err := c.purchase(ctx, account, customer, sample.Lifetime); err != nil {
				return err
			}
			if _, err := c.direct.Credits.Spend(ctx, c.nextSpend(account, 500)); err != nil {
				return err
			}
			c.shop.Advance(entitlement.Day)
		}
		if err := c.purchase(ctx, account, customer, sample.Lifetime); err != nil {
			return err
		}
		if _, err := c.report(ctx, fmt.Sprintf("after a pack a day for %d days", days), account); err != nil {
			return err
		}
	}
	return nil
}

// largest checks an account at both of its limits, each of whose plans has as many features as a catalogue can.
func (c *creditRig) largest(ctx context.Context) error {
	features, plans := entitlement.Features{}, entitlement.Catalog{Plans: map[string]entitlement.Plan{}}
	for n := range catalog.MaxFeatures {
		features[fmt.Sprint("feature_", n)] = entitlement.PerUnit
		if n < catalog.MaxCreditFeatures {
			features[fmt.Sprint("feature_", n)] = entitlement.Allowance{Credits: 100, Every: entitlement.Monthly}
		}
	}
	var holdings []entitlement.Holding
	for n := range entitlement.MaxHoldings / entitlement.MaxSources {
		name := fmt.Sprint("plan_", n)
		plans.Plans[name], holdings = entitlement.Plan{Features: features}, append(holdings, entitlement.Holding{Plan: name, Quantity: 1})
	}
	var sources []entitlement.Source
	paid := entitlement.Decision{Rule: entitlement.RuleOrderPaid, Start: entitlement.At(time.Now()), Until: entitlement.Forever}
	for n := range entitlement.MaxSources {
		sources = append(sources, entitlement.Source{ID: "cs_live_" + record.Digest(strconv.Itoa(n)) + accountID(n)[:26], Kind: entitlement.KindOrder, Decision: paid, Holdings: holdings})
	}
	account := record.NewAccount("largest")
	account.ID, account.Catalog, account.Access = "largest", 1, entitlement.Combine(sources, plans)
	if err := c.direct.Store.Commit(ctx, record.Put(account)); err != nil {
		return err
	}
	if _, err := c.measure(ctx, http.MethodGet, "/v1/entitlements?account=largest", ""); err != nil {
		return err
	}
	used, err := c.api.Usage()
	c.printf("checks of an account at every limit: peak memory %.0f MB", megabytes(used.PeakMemory))
	return err
}
