package acceptance

import (
	"testing"

	"github.com/paidup-dev/paidup/internal/account"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/support/explain"
)

func TestAPackIsOverOnceItGivesNothing(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		end  func(c *creditShop, charge string)
		said string
	}{
		"expired":  {func(c *creditShop, _ string) { c.Advance(365 * day) }, "Access to pack ended on 1 Jan 2028"},
		"spent":    {func(c *creditShop, _ string) { c.spend(400) }, "all spent or refunded"},
		"refunded": {func(c *creditShop, charge string) { c.Shop.Refund(charge, 4000) }, "all spent or refunded"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			shop := sellCredits(t, creditPlans)
			pack := shop.Buy("ann", packPrice)
			stands := func(state account.State, status engine.CheckoutStatus) {
				t.Helper()
				overview, err := shop.Accounts.Overview(t.Context(), "ann")
				shop.Must(err)
				equal(t, "the state", overview.Purchases[0].State, state)
				equal(t, "has_access", overview.Purchases[0].HasAccess, state == account.Active)
				checkout, err := shop.Syncer.SyncCheckout(t.Context(), pack.Session, "ann", record.Cause{Kind: record.BySuccessPage})
				shop.Must(err)
				equal(t, "the success page", checkout.Status, status)
			}
			shop.spend(100)
			stands(account.Active, engine.CheckoutActive)
			answers(t, shop.World, "ann", explain.HasAccess, "until 1 Jan 2028")

			c.end(shop, pack.Charge)
			shop.Flush()
			shop.Chores()
			stands(account.Ended, engine.CheckoutFailed)
			answers(t, shop.World, "ann", explain.Expired, c.said)
		})
	}
}

func TestASubscriptionIsExplainedBeforeAPackThatOutlastsIt(t *testing.T) {
	t.Parallel()
	shop := sellCredits(t, creditPlans)
	shop.Buy("ann", packPrice)
	answers(t, shop.World, "ann", explain.HasAccess, "ann has the credits of pack until 1 Jan 2028. The order was paid on 1 Jan 2027.")
	shop.Buy("ann", sample.Pro)
	answers(t, shop.World, "ann", explain.HasAccess, "on pro.", "They also have pack until 1 Jan 2028.")
}

func TestTheAppHearsWhenAPacksCreditsExpire(t *testing.T) {
	t.Parallel()
	shop := sellCredits(t, creditPlans)
	shop.Buy("ann", packPrice)
	shop.Chores()
	equal(t, "notifications of the purchase", len(shop.Out.Notifications("entitlements.changed")), 1)
	shop.Advance(365 * day)
	shop.Chores()
	news := shop.Out.Notifications("entitlements.changed")
	equal(t, "notifications", len(news), 2)
	equal(t, "the cause of the last", news[len(news)-1].Data.Cause, record.ByClock)
}
