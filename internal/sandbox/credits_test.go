package sandbox_test

import (
	"net/http"
	"testing"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/sandbox"
)

func TestCreditsRefillAndExpireOnTheSharedClock(t *testing.T) {
	t.Parallel()
	own, err := catalog.Parse("catalog.yaml", []byte(`
plans:
  pro: {match: [prod_Pro], features: {tokens: {credits: 1000, every: month}}}
  pack: {match: [price_1Qx], features: {tokens: {credits: 500, expires: 45d}}}
`))
	must(t, err)
	b := newBox(t, func(o *sandbox.Options) { o.Catalog = &own })
	balance := func(want string) {
		t.Helper()
		b.request(http.MethodGet, b.url+"/v1/entitlements?account=ann", b.APIKey, "").is(t, 200, `"balance":`+want)
	}
	b.do("buy", `{"account": "ann", "plan": "pro", "interval": "year"}`)
	b.request(http.MethodPost, b.url+"/v1/credits/spend", b.APIKey, `{"account": "ann", "feature": "tokens", "amount": 300}`, "Idempotency-Key", "1").is(t, 200, "700")
	pack := b.do("buy", `{"account": "ann", "plan": "pack"}`)
	equal(t, "the mode in which a pack is bought", b.Shop.OrderState(pack.CheckoutSession).Mode, "payment")
	balance("1200")
	b.advance("1mo")
	balance("1500")
	b.advance("2w")
	balance("1000")
}
