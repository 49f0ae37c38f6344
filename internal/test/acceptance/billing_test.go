package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/paidup-dev/paidup/internal/account"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

func TestBillingPagesShowWhatFormat1Stored(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, func(o *local.Options) { o.Catalog = nil })
	readTable(t, w, "testdata/format1.jsonl")
	shown := map[accountID][]string{}
	for _, id := range []accountID{"ann", "bob", "dee", "erased"} {
		overview, err := w.Accounts.Overview(t.Context(), id)
		w.Must(err)
		page, err := w.Accounts.Payments(t.Context(), id, "")
		w.Must(err)
		for _, p := range overview.Purchases {
			shown[id] = append(shown[id], fmt.Sprint(p.Kind, " ", p.Plans[0].Plan, " ", p.State))
		}
		for _, g := range overview.Grants {
			shown[id] = append(shown[id], fmt.Sprint("grant ", *g.Plan, " ", g.Quantity, " ", g.State))
		}
		for _, p := range page.Payments {
			shown[id] = append(shown[id], fmt.Sprint(p.State, " ", p.Refunded))
		}
	}
	equal(t, "the pages", shown, map[accountID][]string{
		"ann": {"subscription pro payment_failed", "failed 0", "partly_refunded 100"},
		"bob": {"order pass disputed", "disputed 0"},
		"dee": {"grant pro 1 active"},
	})
	equal(t, "calls to Stripe", w.Shop.Calls(), 0)
}

func TestAClaimLeavesNoAddressBehind(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	for _, price := range []string{sample.Pro, sample.Lifetime} {
		w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(price), Email: "Zebedee@Example.com"})
	}
	w.Flush()
	claimed, err := w.Accounts.Claim(t.Context(), account.Claim{Account: "ann", Email: "zebedee@example.com"}, "key:web")
	w.Must(err)
	equal(t, "purchases claimed", len(claimed), 2)
	equal(t, "the address is in the table or the log", strings.Contains(strings.ToLower(fmt.Sprint(dump(t, w), w.Out.Log())), "zebedee"), false)
}
