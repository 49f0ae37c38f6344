package sandbox_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/sandbox"
	"github.com/paidup-dev/paidup/internal/sandbox/folder"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

var freeze = flag.Bool("freeze", false, "write the frozen sample of the data folder's format, which must have none yet")

const keptCatalog = ownCatalog + "  pack: {match: [price_1Pack], features: {tokens: {credits: 500}}}\n"

var teamSeed = catalog.Seed{{ID: "prod_T3am", Name: "Team", Metadata: map[string]string{"tier": "3"}, Prices: []catalog.SeedPrice{
	{ID: "price_Seats", LookupKey: "seats", Currency: "eur", Interval: "month", Default: true, Tiers: []catalog.SeedTier{{UpTo: 2, Flat: 3000}, {Amount: 1000}}},
	{ID: "price_Quarter", Currency: "eur", Interval: "month", IntervalCount: 3, Amount: 8000},
}}}

// openBox opens a sandbox on a data folder. Without a catalogue's text, it has the one in the folder.
func openBox(t *testing.T, dir, text string) box {
	t.Helper()
	b := newBox(t, func(o *sandbox.Options) {
		if o.Data, o.Catalog = dir, nil; text != "" {
			parsed, err := catalog.Parse("catalog.yaml", []byte(text))
			must(t, err)
			o.Catalog, o.Seed = &parsed, teamSeed
		}
	})
	t.Cleanup(func() { must(t, b.Close()) })
	return b
}

func (b box) spend(key string, amount int) response {
	return b.request(http.MethodPost, b.url+"/v1/credits/spend", b.APIKey, fmt.Sprintf(`{"account": "dee", "feature": "tokens", "amount": %d}`, amount), "Idempotency-Key", key)
}

// beginStory leaves something of every kind under way, and finishStory checks that it all carries on.
func (b box) beginStory() {
	ann := b.do("buy", `{"account": "ann", "plan": "team", "quantity": 3}`).Purchase
	b.do("pay", `{"purchase": %q, "pay": "decline"}`, b.do("buy", `{"account": "bob", "plan": "starter"}`).Purchase)
	b.do("dispute", `{"purchase": %q, "outcome": "open"}`, b.do("buy", `{"account": "cy", "plan": "growth"}`).Purchase)
	b.do("refund", `{"purchase": %q}`, b.do("buy", `{"account": "cy", "plan": "day-pass"}`).Purchase)
	b.do("buy", `{"account": "dee", "plan": "pack"}`)
	b.advance("1mo2w")
	b.spend("first", 120).is(b.t, 200, `"balance":380`)
	b.do("change", `{"purchase": %q, "quantity": 5, "proration_behavior": "create_prorations"}`, ann)
	b.do("cancel", `{"purchase": "sub_000003", "at_period_end": true}`)
	b.object("customers/cus_000001", "name=Ann&balance=-500", "Idempotency-Key", "k")
	b.object("billing_portal/sessions", "customer=cus_000001")
	b.object("checkout/sessions", starter+"&client_reference_id=eve")
	b.do("webhooks", `{"mode": "duplicate"}`)
}

func (b box) finishStory() {
	equal(b.t, "the time", b.Now(), start.AddDate(0, 1, 14))
	b.expect("bob", "payment_failed")
	b.spend("first", 120).is(b.t, 200, `"balance":380`)
	b.spend("second", 80).is(b.t, 200, `"balance":300`)
	b.stripe(http.MethodPost, "customers/cus_000001", "name=Other", "Idempotency-Key", "k").is(b.t, 400, "idempotency_error")
	b.visit(b.Settings.StripeURL+stripefake.PortalPath+"bps_000001").is(b.t, 200, "60.00 EUR a month")
	b.submit(b.object("checkout/sessions?status=open", "").Data[0].URL, "pay=card").is(b.t, 303, "")
	b.expect("eve", "projects=3 until 2027-03-18")
	equal(b.t, "the customer of ann's next purchase", b.do("buy", `{"account": "ann", "plan": "day-pass"}`).Customer, "cus_000001")

	b.advance("3w")
	b.expect("ann", "export until 2027-04-04, projects=300 until 2027-04-04, seats=5 until 2027-04-04")
	equal(b.t, "ann's renewal", b.Shop.SubscriptionState("sub_000001").Invoices[2].AmountPaid, 6000+1000-500)
	equal(b.t, "why bob's ended", b.Shop.SubscriptionState("sub_000002").CancelReason, stripefake.PaymentFailed)
	equal(b.t, "cy's status", b.Shop.SubscriptionState("sub_000003").Status, "canceled")
	b.stripe(http.MethodGet, "disputes", "").is(b.t, 200, "needs_response")
	b.stripe(http.MethodGet, "refunds", "").is(b.t, 200, "re_000001")
	b.do("reset", "")
	b.stripe(http.MethodGet, "products/prod_T3am", "").is(b.t, 200, `"default_price":"price_Seats"`)
}

func TestADataFolderCarriesEverythingOn(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := openBox(t, dir, keptCatalog)
	first.beginStory()
	must(t, first.Close())
	if *freeze {
		writeFrozen(t, dir)
	}
	second := openBox(t, dir, "")
	equal(t, "the secrets", second.APIKey+second.NotifySecret, first.APIKey+first.NotifySecret)
	second.finishStory()
	must(t, second.Close())

	third := openBox(t, dir, strings.Replace(keptCatalog, "projects: 3}", "projects: 2}", 1))
	third.expect("ann", "")
	third.do("buy", `{"account": "bob", "plan": "starter"}`)
	third.expect("bob", "projects=2 until 2027-02-04")
}

func frozenPath(format int) string { return fmt.Sprintf("testdata/format-%d.data.gz", format) }

func writeFrozen(t *testing.T, dir string) {
	content, err := os.ReadFile(filepath.Join(dir, folder.DataFile))
	must(t, err)
	file, err := os.OpenFile(frozenPath(folder.Format), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	must(t, err)
	packer := gzip.NewWriter(file)
	_, err = packer.Write(content)
	must(t, errors.Join(err, packer.Close(), file.Close()))
}

func TestAFolderOfEveryFormatOpensWhole(t *testing.T) {
	t.Parallel()
	for format := 1; format <= folder.Format; format++ {
		packed, err := os.ReadFile(frozenPath(format))
		must(t, err)
		unpacker, err := gzip.NewReader(bytes.NewReader(packed))
		must(t, err)
		content, err := io.ReadAll(unpacker)
		must(t, err)
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, folder.DataFile), content, 0o600))
		openBox(t, dir, "").finishStory()
	}
}

func TestASeedCannotChangeAPriceThatIsKept(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, openBox(t, dir, keptCatalog).Close())
	before, _ := os.ReadFile(filepath.Join(dir, folder.DataFile))
	dearer := catalog.Seed{{ID: "prod_T3am", Prices: []catalog.SeedPrice{{ID: "price_Quarter", Interval: "year", Amount: 1}}}}
	_, err := sandbox.New(t.Context(), sandbox.Options{Now: func() time.Time { return start }, Data: dir, Seed: dearer})
	if after, _ := os.ReadFile(filepath.Join(dir, folder.DataFile)); err == nil || !strings.Contains(err.Error(), "give it a new id") || !bytes.Equal(before, after) {
		t.Errorf("got %v, with the folder unchanged: %t", err, bytes.Equal(before, after))
	}
	openBox(t, dir, "")
}

func TestEventsAreForwardedAsTheWebhookModeSays(t *testing.T) {
	t.Parallel()
	var paid atomic.Int64
	app := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); bytes.Contains(body, []byte(`"type":"invoice.paid"`)) && bytes.Contains(body, []byte(`"paid_out_of_band"`)) {
			paid.Add(1)
		}
		w.WriteHeader(http.StatusInternalServerError)
	}))
	b := newBox(t, func(o *sandbox.Options) {
		o.Empty, o.Forward = false, sandbox.Forward{URL: app.URL, Secret: "whsec_app", Version: "2024-06-20"}
	})
	for mode, want := range map[string]int64{"normal": 1, "drop": 0, "duplicate": 2} {
		b.do("webhooks", `{"mode": %q}`, mode)
		b.do("buy", `{"account": "ann", "plan": "starter"}`)
		equal(t, "the payments heard of under "+mode, paid.Swap(0), want)
	}
	app.Close()
	b.do("webhooks", `{"mode": "normal"}`)
	b.do("buy", `{"account": "bob", "plan": "starter"}`)
	b.expect("bob", "projects=3 until 2027-02-04")
}

func TestASeededSandboxSellsOnlyTheSeedsPrices(t *testing.T) {
	t.Parallel()
	b := newBox(t, func(o *sandbox.Options) { o.Empty, o.Seed = false, teamSeed })
	equal(t, "the prices for sale", len(b.object("prices?active=true", "").Data), 2)
	equal(t, "the products", len(b.object("products", "").Data), 1)
	if got := b.access("paying"); !strings.Contains(got, "projects=300") {
		t.Errorf("the sample customer has %q", got)
	}
}

func TestAnAppCanWriteFromInsideANotification(t *testing.T) {
	t.Parallel()
	var b box
	var answered sync.Once
	app := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		answered.Do(func() {
			b.spend("welcome", 5).is(t, 200, `"balance":495`)
			b.object("customers/cus_000001", "name=Dee")
		})
	}))
	defer app.Close()
	withPack, err := catalog.Parse("catalog.yaml", []byte(strings.Replace(keptCatalog, "{tokens:", "{export: true, tokens:", 1)))
	must(t, err)
	dir := t.TempDir()
	b = newBox(t, func(o *sandbox.Options) { o.Data, o.Catalog, o.NotifyURL = dir, &withPack, app.URL })
	b.do("buy", `{"account": "dee", "plan": "pack"}`)
	b.stripe(http.MethodGet, "customers/cus_000001", "").is(t, 200, `"name":"Dee"`)
	must(t, b.Close())
}
