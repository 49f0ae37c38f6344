package acceptance

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/account"
	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

func (c *creditShop) pushWith(yaml string, o rollout.Options) (rollout.Impact, error) {
	o.By, o.Force = apptest.Tester, true
	outcome, err := c.Rollout.Push(c.t.Context(), parse(c.t, yaml), o)
	return outcome.Impact, err
}

func (c *creditShop) refuses(yaml, because string) {
	c.t.Helper()
	_, err := c.pushWith(yaml, rollout.Options{})
	if _, refused := errors.AsType[*rollout.RefusedError](err); !refused || !strings.Contains(err.Error(), because) {
		c.t.Errorf("the push gave %v; want a refusal that says %q", err, because)
	}
}

func (c *creditShop) rollBack() {
	c.t.Helper()
	_, err := c.Rollout.Rollback(c.t.Context(), rollout.Options{By: apptest.Tester, Force: true})
	c.Must(err)
}

func (c *creditShop) grantOwn(feature, form string) string {
	c.t.Helper()
	request := support.GrantRequest{Account: "ann", Features: catalog.Forms{feature: catalog.Form(form)}, Forever: true, Reason: "goodwill"}
	grant, err := c.Desk.Grant(c.t.Context(), request, "tester", "")
	c.Must(err)
	return grant.ID
}

func (c *creditShop) balanceOf(feature string) int64 {
	return c.Access("ann").Features[feature].Balance
}

func TestCase87ARolledBackMistakeLosesNothing(t *testing.T) {
	inBothModes(t, rollingTiers, basicPrice, func(c *creditShop, b stripefake.Bought, _ manners) {
		c.spend(300)
		c.Advance(30*day - time.Hour)
		c.push(strings.Replace(rollingTiers, "prod_Small", "prod_Smal", 1))
		c.spend(100)
		c.renewAndPay(b.Subscription)
		c.has("ann", 0)
		c.Advance(time.Hour)
		c.rollBack()
		c.has("ann", 1600)
	})
}

func TestCase88APushRefillsNoPack(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, tiers)
	for range 10 {
		c.Buy("ann", packPrice)
	}
	c.spend(5000)
	c.Chores()
	larger := strings.Replace(tiers, "500", "600", 1)
	for _, yaml := range []string{strings.ReplaceAll(tiers, "tokens", "coins"), "renamed: {tokens: coins}" + strings.ReplaceAll(tiers, "tokens", "coins"), larger} {
		c.push(yaml)
		equal(t, "features", len(c.Access("ann").Features), 0)
		c.rollBack()
	}
	c.push(larger)
	c.Buy("ann", packPrice)
	c.has("ann", 600)
	for _, total := range []string{"[1000]", "[]"} {
		impact, err := c.pushWith(larger, rollout.Options{Retroactive: true})
		c.Must(err)
		totals := []int64{}
		for _, change := range impact.Changes {
			totals = append(totals, change.Credits)
		}
		equal(t, "the diff's totals", fmt.Sprint(totals), total)
		c.has("ann", 1600)
	}
	c.rollBack()
	c.has("ann", 600)
}

func TestCase89FreeRolloverCountsFromTheFirstSpend(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, "free: {tokens: {credits: 20, every: day, expires: 30d}}"+tiers)
	c.has("ann", 20)
	c.spend(5)
	c.Advance(2 * day)
	c.has("ann", 55)
	c.has("bob", 20)
	c.Advance(100 * day)
	c.has("ann", 600)
}

func TestCreditsAreRenamedWithTheirSpending(t *testing.T) {
	t.Parallel()
	before := freeTokens + tiers
	after := strings.ReplaceAll(before, "tokens", "coins")
	c := sellTiers(t, before)
	c.spend(15)
	c.Buy("ann", packPrice)
	c.grantOwn("tokens", "{credits: 40}")
	job, hold := c.spend(105), c.hold(50, "")
	c.refuses(after, "renamed: {tokens: NEW_NAME}")
	impact, err := c.pushWith("renamed: {tokens: coins}\n"+after, rollout.Options{})
	c.Must(err)
	equal(t, "changes", len(impact.Changes), 0)
	equal(t, "the balances", []int64{c.balanceOf("tokens"), c.balanceOf("coins")}, []int64{0, 390})
	c.settles(hold, 20, 20, 420)
	equal(t, "a release", c.release("", job, 100).Balance, 520)
	c.push(after + "  more: {features: {tokens: {credits: 5}}}")
	equal(t, "with the old name in use again", []int64{c.balanceOf("tokens"), c.balanceOf("coins")}, []int64{0, 520})
	c.rollBack()
	c.rollBack()
	c.has("ann", 520)
	equal(t, "entries", len(c.statement().History), 4)
}

func TestCreditsThatAreDroppedComeBackWithARollback(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, rollingTiers)
	sub := c.Buy("ann", basicPrice).Subscription
	c.Buy("ann", packPrice)
	c.spend(1100)
	c.refuses("plans: {}", "--drop-credits")
	impact, err := c.pushWith("plans: {}", rollout.Options{DropCredits: true})
	c.Must(err)
	equal(t, "the change", fmt.Sprint(impact.Changes[0].Effect, " ", impact.Changes[0].Credits), "loses -400")
	c.has("ann", 0)
	c.renewAndPay(sub)
	c.Chores()
	c.rollBack()
	c.has("ann", 1400)
}

func TestCreditsSpentUnderAnUndonePushAreNotOwed(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, tiers)
	sub := c.Buy("ann", basicPrice).Subscription
	c.push(strings.Replace(tiers, "1000,", "3000,", 1))
	c.spend(2500)
	c.rollBack()
	c.has("ann", 0)
	c.owes(0)
	c.renewAndPay(sub)
	c.has("ann", 1000)
}

func TestCreditsThatAPushLowersChangeWithTheNextWindow(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, freeTokens+tiers)
	c.spend(1)
	sub := c.Buy("bob", basicPrice).Subscription
	c.push(strings.NewReplacer("1000,", "100,", "20,", "2,").Replace(freeTokens + tiers))
	c.Buy("cat", basicPrice)
	for account, want := range map[string]int64{"ann": 19, "bob": 1000, "cat": 100} {
		c.has(account, want)
	}
	c.renewAndPay(sub)
	c.has("ann", 2)
	c.has("bob", 100)
}

func TestCreditsOfAPackWithNoPlanAreTheFirstThatItGets(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, strings.Replace(tiers, "price_Pack", "price_Pak", 1))
	c.Buy("ann", packPrice)
	for _, size := range []string{"500", "50"} {
		c.Advance(time.Hour)
		c.push(strings.Replace(tiers, "500", size, 1))
		c.has("ann", 500)
	}
}

func TestCreditsKeepTheirFormUnderALiveGrant(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, tiers)
	limit, credits := c.grantOwn("seats", "5"), c.grantOwn("images", "{credits: 5}")
	c.refuses(tiers+"  more: {features: {seats: {credits: 1}}}", limit)
	c.refuses(tiers+"  more: {features: {images: true}}", credits)
}

func TestCreditsOfAGrantAddToTheFreeOnes(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, freeTokens+tiers)
	c.grantOwn("tokens", "{credits: 100, every: month}")
	c.has("ann", 120)
}

func TestCreditsThatExpireBesideOtherFeaturesAreAnnounced(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, strings.Replace(tiers, "{credits: 500}", "{credits: 500, expires: 10d}, export: true", 1))
	c.Buy("ann", packPrice)
	for range 2 {
		c.Chores()
		c.Advance(10 * day)
	}
	equal(t, "notifications", len(c.Out.Notifications("entitlements.changed")), 2)
}

func TestCreditsOfAGrantEndItWhenTheyExpire(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, tiers)
	c.grantOwn("tokens", "{credits: 100, expires: 10d}")
	for _, want := range []account.State{account.Active, account.Ended} {
		overview, err := c.Accounts.Overview(t.Context(), "ann")
		c.Must(err)
		equal(t, "the grant's state", overview.Grants[0].State, want)
		c.Advance(10 * day)
	}
}

func TestCreditsSpentOnlyFromFreeMakeAnAccountKnown(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, freeTokens+tiers)
	known := func() bool {
		missing, err := c.Desk.UnknownAccount(t.Context(), "ann")
		c.Must(err)
		return missing == nil
	}
	equal(t, "known at first", known(), false)
	c.settles(c.hold(5, ""), 5, 5, 15)
	equal(t, "known after a spend", known(), true)
	equal(t, "the exported hold's note", export(t, c.World, "ann").Holds[0].Note, "a job")
	c.Must(c.Desk.Erase(t.Context(), "ann", "tester"))
	equal(t, "known after an erasure", known(), false)
}

func TestAGrantsKeyBelongsToItsAccount(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, tiers)
	trial := func(account accountID, operator string) string {
		grant, err := c.Desk.Grant(t.Context(), support.GrantRequest{Account: account, Plan: "basic", For: "14d", Reason: "trial"}, operator, "trial")
		c.Must(err)
		return grant.ID
	}
	equal(t, "the grant under another API key", trial("ann", "key:new"), trial("ann", "key:old"))
	trial("bob", "key:old")
	c.has("ann", 1000)
	c.has("bob", 1000)

	// An id that a release made from the operator and the key.
	earlier := record.NewGrant(record.GrantPrefix + record.Digest("key:old\ntrial")[:20])
	request, err := record.Fetch(t.Context(), c.Store, record.NewGrant(trial("bob", "key:old")))
	c.Must(err)
	earlier.Account, earlier.Operator, earlier.Plan, earlier.Request = "bob", "key:old", "basic", request.Request
	earlier.ID, earlier.Created, earlier.Until = record.GrantPrefix+record.Digest("key:old\ntrial")[:20], request.Created, request.Until
	c.Must(c.Desk.Writer.CommitGrant(t.Context(), earlier, record.NewAudit(c.Now(), apptest.Tester, record.ActionGrant, earlier.ID, "bob")))
	equal(t, "a release's grant under another API key", trial("bob", "key:new"), earlier.ID)
}

func TestCreditsRevivedByAPushBlockNoPayment(t *testing.T) {
	t.Parallel()
	c := sellTiers(t, tiers)
	session := c.Buy("ann", packPrice).Session
	c.spend(500)
	// Copies of that used-up pack stand in for two thousand purchases.
	ann := annsRecord(t, c.World)
	pack, err := record.Fetch(t.Context(), c.Store, record.NewPurchase(session))
	c.Must(err)
	var writes []record.Write
	for n := range entitlement.MaxSources - 1 {
		source, purchase := ann.Sources[0], *pack
		source.ID = fmt.Sprintf("%s_%04d", session, n)
		purchase.Meta, purchase.ID = record.NewPurchase(source.ID).Meta, source.ID
		ann.Sources, writes = append(ann.Sources, source), append(writes, record.Set(&purchase))
	}
	for batch := range slices.Chunk(append(writes, record.Put(ann)), record.MaxWrites) {
		c.Must(c.Store.Commit(t.Context(), batch...))
	}
	_, err = c.pushWith(strings.Replace(tiers, "500", "600", 1), rollout.Options{Retroactive: true})
	contains(t, "the refusal", fmt.Sprint(err), "could block its next payment")
}
