package acceptance

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

// noise makes text that compresses as badly as Stripe's ids do.
func noise(length int) string {
	var text string
	for len(text) < length {
		text += rand.Text()
	}
	return text[:length]
}

// largestCatalog has 200 plans, 500 features and 5,000 entries, with names as long as its file has room for.
func largestCatalog(t *testing.T) entitlement.Catalog {
	t.Helper()
	names := make([]string, 500)
	for i := range names {
		names[i] = "f" + noise(31)
	}
	var yaml strings.Builder
	yaml.WriteString("plans:\n")
	for plan := range 200 {
		fmt.Fprintf(&yaml, "  plan%d%s:\n    match: [price_%d]\n    features:\n", plan, noise(20), plan)
		for i := range 25 {
			fmt.Fprintf(&yaml, "      %s: %d\n", names[(plan*37+i*19)%500], 1+plan*i)
		}
	}
	return parse(t, yaml.String())
}

// TestAnAccountAtEveryLimit stores all but the last purchase directly, since each Sync rewrites the whole account.
func TestAnAccountAtEveryLimit(t *testing.T) {
	t.Parallel()
	largest := largestCatalog(t)
	w := apptest.New(t, func(o *local.Options) { o.Catalog = &largest })
	items := func(n int) (bought []stripefake.Item) {
		for i := range entitlement.MaxHoldings / entitlement.MaxSources {
			bought = append(bought, stripefake.Item{Price: fmt.Sprint("price_", (n*7+i*41)%200), Quantity: int64(1 + n%9)})
		}
		return bought
	}
	for plan := range 200 {
		w.Shop.AddPrice(stripefake.Price{ID: fmt.Sprint("price_", plan), Product: "prod_Big", Amount: 100})
	}
	customer := record.NewCustomer(w.Shop.AddCustomer(stripefake.Customer{}))
	account := record.NewAccount("ann")
	var sources []entitlement.Source
	var writes []record.Write
	for n := range entitlement.MaxSources - 1 {
		p := record.NewPurchase("cs_live_" + noise(58))
		p.Customer, p.Owner = customer.ID, entitlement.Owner{Account: "ann", Basis: entitlement.ByReference}
		p.Kind = entitlement.KindOrder
		p.Order = &entitlement.Order{Payment: entitlement.Payment{ID: p.ID, State: entitlement.Paid, Created: entitlement.At(w.Now()) - entitlement.Time(n*86413)}}
		for _, item := range items(n) {
			p.Order.Items = append(p.Order.Items, entitlement.Line{Item: entitlement.Item{Price: item.Price, Quantity: item.Quantity}})
		}
		sources, customer.Purchases = append(sources, entitlement.SourceOf(p.Facts, p.Owner.Basis, p.Synced, largest)), append(customer.Purchases, p.ID)
		if writes = append(writes, record.Put(p)); len(writes) == record.MaxWrites {
			w.Must(w.Store.Commit(t.Context(), writes...))
			writes = nil
		}
	}
	account.ID, account.Catalog, account.Access = "ann", 1, entitlement.Combine(sources, largest)
	w.Must(w.Store.Commit(t.Context(), writes...))
	w.Must(w.Store.Commit(t.Context(), record.Put(account), record.Put(customer)))

	buy := func() *record.Event {
		w.Shop.CheckOut(stripefake.Checkout{Customer: customer.ID, Items: items(0), ClientReferenceID: "ann"})
		event := only(w.Shop.TakeEvents(), "checkout.session.completed")[0]
		w.Deliver(event)
		w.Drain()
		return w.Event(event.ID)
	}
	equal(t, "the last purchase that fits", buy().Status, record.Done)
	equal(t, "features", len(w.Access("ann").Features), 500)
	_, reply := w.Call(http.MethodGet, "/v1/entitlements?account=ann", w.APIKey, "")
	equal(t, "the reply fits Lambda's 6 MB", len(reply) < 5<<20, true)

	over := buy()
	equal(t, "one more", over.Status, record.Failed)
	contains(t, "its reason", over.Reason, "at most 2000 purchases and grants")

	outcome, err := w.Rollout.Push(t.Context(), largestCatalog(t), rollout.Options{By: apptest.Tester, Force: true})
	w.Must(err)
	equal(t, "accounts recomputed", outcome.Recomputed, 1)
	equal(t, "version", w.Access("ann").Version, 2)
}

func TestAHistoryLongerThanOneTransaction(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	w.Shop.Mute(true)
	sub := w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: "ann"}).Subscription
	for range 130 {
		w.Shop.AdvanceTo(w.Shop.PeriodEnd(sub))
		w.Shop.Pay(w.Shop.Renew(sub))
	}
	_, err := w.Syncer.Sync(t.Context(), engine.Request{Purchase: sub, AllInvoices: true})
	w.Must(err)
	equal(t, "payments", len(export(t, w, "ann").Purchases[0].Payments), 131)
	w.Expect("ann", "export", "2037-12-04 09:00")
}

func TestACustomerAtItsLimits(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	customer := record.NewCustomer(w.Shop.AddCustomer(stripefake.Customer{}))
	customer.Noted = map[string]entitlement.Checkout{}
	for range record.MaxCustomerPurchases - 1 {
		customer.Purchases = append(customer.Purchases, "cs_live_"+noise(58))
	}
	for range record.MaxNoted {
		customer.Noted["sub_"+noise(24)] = entitlement.Checkout{ID: "cs_live_" + noise(58), Account: accountID(noise(entitlement.MaxAccountLength))}
	}
	w.Must(w.Store.Commit(t.Context(), record.Put(customer)))
	for _, want := range []string{"<nil>", "at most 5000 purchases"} {
		bought := w.Shop.CheckOut(stripefake.Checkout{Customer: customer.ID, Items: stripefake.One(sample.Pass), ClientReferenceID: "ann"})
		_, err := w.Syncer.Sync(t.Context(), engine.Request{Purchase: bought.Session})
		contains(t, "the error", fmt.Sprint(err), want)
	}
}
