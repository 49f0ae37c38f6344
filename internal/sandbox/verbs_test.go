package sandbox_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/client"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
)

func TestADeclinedRenewal(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	bought := b.do("buy", `{"account": "ann", "plan": "starter", "interval": "month"}`)
	equal(t, "projects in the answer", bought.Entitlements.Features["projects"].Limit, 3)
	b.advance("1y")
	b.expect("ann", "projects=3 until 2028-02-04")
	b.do("pay", `{"purchase": %q, "pay": "decline"}`, bought.Purchase)
	b.advance("1mo")
	b.expect("ann", "projects=3 until 2028-02-08, payment_failed")
	b.advance("1w")
	b.expect("ann", "payment_failed")
	b.do("pay", `{"purchase": %q, "pay": "card"}`, bought.CheckoutSession)
	b.expect("ann", "projects=3 until 2028-03-04")

	b.do("pay", `{"purchase": %q, "pay": "decline"}`, bought.Purchase)
	b.advance("1mo13d")
	equal(t, "the status on day 20", b.Shop.SubscriptionState(bought.Purchase).Status, "past_due")
	b.advance("1d")
	equal(t, "the status on day 21", b.Shop.SubscriptionState(bought.Purchase).Status, "canceled")
}

func TestADeclinedFirstPaymentIsTheAccountsAndCanBeMadeGood(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	bought := b.do("buy", `{"account": "ann", "plan": "starter", "interval": "month", "pay": "decline"}`)
	equal(t, "whose entitlements the verb answers", string(bought.Entitlements.Account), "ann")
	b.expect("ann", "payment_required")
	b.do("pay", `{"purchase": %q, "pay": "card"}`, bought.CheckoutSession)
	b.advance("1mo")
	b.expect("ann", "projects=3 until 2027-03-04")
}

func TestOrders(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	declined := b.do("buy", `{"account": "ann", "plan": "day-pass", "pay": "decline"}`).Purchase
	b.expect("ann", "")
	b.do("pay", `{"purchase": %q}`, declined)
	b.do("refund", `{"purchase": %q, "amount": 100}`, declined)
	b.expect("ann", "export until 2027-01-03")
	b.do("refund", `{"purchase": %q}`, declined)
	b.expect("ann", "")

	debit := b.do("buy", `{"account": "bob", "plan": "team", "interval": "once", "quantity": 2, "pay": "debit"}`).Purchase
	b.advance("4d")
	const team = "export, projects=300, seats=2"
	b.expect("bob", team)
	b.do("dispute", `{"purchase": %q, "outcome": "lost"}`, debit)
	b.expect("bob", "")
	b.do("dispute", `{"purchase": %q, "outcome": "won"}`, debit)
	b.expect("bob", team)

	nobodys := b.do("buy", `{"email": "cy@example.com", "plan": "starter"}`)
	equal(t, "who holds a purchase with no account", string(nobodys.Entitlements.Account), nobodys.Customer)
}

// story plays three accounts through most of the verbs, and returns what each has after every step.
func story(b box, afterStep func()) (told []string) {
	step := func(verb, format string, args ...any) string {
		b.t.Helper()
		purchase := b.do(verb, format, args...).Purchase
		afterStep()
		told = append(told, fmt.Sprintf("%s: %s | %s | %s", verb, b.access("ann"), b.access("bob"), b.access("cy")))
		return purchase
	}
	ann := step("buy", `{"account": "ann", "plan": "starter", "trial": "14d"}`)
	bob := step("buy", `{"account": "bob", "plan": "team", "quantity": 3, "pay": "debit"}`)
	step("advance", `{"by": "20d"}`)
	step("change", `{"purchase": %q, "plan": "growth"}`, ann)
	step("change", `{"purchase": %q, "quantity": 5, "pay": "card"}`, bob)
	cy := step("buy", `{"account": "cy", "plan": "team", "interval": "once"}`)
	step("pay", `{"purchase": %q, "pay": "decline"}`, ann)
	step("advance", `{"by": "27d"}`)
	step("dispute", `{"purchase": %q, "outcome": "open"}`, cy)
	step("advance", `{"by": "6d"}`)
	step("pay", `{"purchase": %q, "pay": "card"}`, ann)
	step("change", `{"purchase": %q, "interval": "year"}`, ann)
	step("dispute", `{"purchase": %q, "outcome": "won"}`, cy)
	step("refund", `{"purchase": %q}`, cy)
	step("cancel", `{"purchase": %q, "at_period_end": true}`, bob)
	step("advance", `{"by": "1y"}`)
	step("cancel", `{"purchase": %q}`, ann)
	return told
}

func TestAStoryGivesTheSameAnswersHoweverItsEventsArrive(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	want := story(b, func() {})
	if distinct := len(slices.Compact(slices.Sorted(slices.Values(want)))); distinct < len(want)-1 {
		t.Fatalf("only %d of the story's answers differ:\n%s", distinct, strings.Join(want, "\n"))
	}
	for mode, afterStep := range map[string]func(){"duplicate": func() {}, "shuffle": func() {}, "drop": func() { b.do("reconcile", "") }} {
		b.do("reset", "")
		b.do("webhooks", `{"mode": %q}`, mode)
		equal(t, mode, story(b, afterStep), want)
	}
	b.do("reset", "")
	b.do("webhooks", `{"mode": "drop"}`)
	equal(t, "features when a purchase's events are dropped", len(b.do("buy", `{"account": "ann", "plan": "starter"}`).Entitlements.Features), 0)
}

func TestNotificationsGoAtTheirTimeAndVerifyByTheRealClock(t *testing.T) {
	t.Parallel()
	var (
		mu       sync.Mutex
		verifier *client.Verifier
		got      []string
	)
	app := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if n, err := verifier.Verify(r); err != nil {
			t.Error(err)
		} else {
			got = append(got, fmt.Sprint(n.Type, " ", n.Timestamp.Format(time.DateOnly)))
		}
	}))
	defer app.Close()
	b := newBox(t, func(o *sandbox.Options) { o.NotifyURL = app.URL })
	var err error
	verifier, err = client.NewVerifier(b.NotifySecret)
	must(t, err)
	b.do("buy", `{"account": "ann", "plan": "day-pass"}`)
	b.advance("1y")
	mu.Lock()
	defer mu.Unlock()
	equal(t, "notifications", got, []string{"entitlements.changed 2027-01-01", "entitlements.changed 2027-01-03"})
}

func TestMisuseSaysWhatIsPossibleAndChangesNothing(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	buy := func(terms string) string { return b.do("buy", `{"account": "ann", %s}`, terms).Purchase }
	bounced := b.do("pay", `{"purchase": %q, "pay": "decline"}`, buy(`"plan": "day-pass", "pay": "debit"`)).Purchase
	b.advance("5d")
	disputed := b.do("dispute", `{"purchase": %q, "outcome": "open"}`, buy(`"plan": "day-pass"`)).Purchase
	ids := strings.NewReplacer("BOUNCED", bounced, "DISPUTED", disputed, "SUB", buy(`"plan": "starter"`), "ORDER", buy(`"plan": "day-pass"`), "TRIAL", buy(`"plan": "team", "trial": "1w"`),
		"UNPAID", buy(`"plan": "growth", "pay": "decline"`), "ENDED", b.do("cancel", `{"purchase": %q}`, buy(`"plan": "growth"`)).Purchase)
	stripeState := func() string {
		return b.request(http.MethodGet, b.Settings.StripeURL+"/v1/events?limit=1", b.Shop.Key(), "").body
	}
	before := stripeState()
	for _, c := range []struct {
		verb, body string
		status     int
		want       string
	}{
		{"sell", `{}`, 404, "it has advance, buy,"},
		{"buy", `{"account": "ann", "plan": "gold"}`, 400, "it has day-pass, starter, growth, team"},
		{"buy", `{"plan": "team"}`, 400, "give an account"},
		{"buy", `{"acount": "ann"}`, 400, "fields are: account, email, plan"},
		{"buy", `{"account": "new", "plan": "team", "interval": "week"}`, 400, "month, year, once"},
		{"buy", `{"account": "new", "plan": "starter", "interval": "year"}`, 400, "Declare one with the verb price"},
		{"buy", `{"account": "new", "plan": "team", "interval": "year", "quantity": 0}`, 400, "from 1 to"},
		{"buy", `{"account": "new", "plan": "team", "quantity": "two"}`, 400, "must be a whole number, not a string"},
		{"buy", `{"account": "new", "plan": "team", "quantity": 1.5}`, 400, "must be a whole number, not 1.5"},
		{"buy", `[]`, 400, "one JSON object, not an array"},
		{"buy", `{"account": "new", "plan": "team", "trial": "12h"}`, 400, "such as 14d"},
		{"buy", `{"account": "new", "plan": "day-pass", "trial": "1d"}`, 400, "has no trial"},
		{"buy", `{"account": "new", "plan": "team", "pay": "cash"}`, 400, "card, decline, debit"},
		{"buy", `{"account": "` + strings.Repeat("a", 20_000) + `"}`, 413, "over 16 KiB"},
		{"change", `{"purchase": "SUB"}`, 400, "at least one of"},
		{"change", `{"purchase": "SUB", "interval": "once"}`, 400, "month or year"},
		{"change", `{"purchase": "ORDER", "quantity": 2}`, 409, "paid, refunded or disputed"},
		{"change", `{"purchase": "UNPAID", "quantity": 2}`, 409, "pay for it"},
		{"cancel", `{"purchase": "ENDED"}`, 409, "buy again"},
		{"cancel", ``, 400, "purchase is missing"},
		{"pay", `{"purchase": "cus_000001"}`, 404, "the one that buy answered"},
		{"pay", `{"purchase": "ENDED"}`, 409, "buy again"},
		{"pay", `{"purchase": "BOUNCED"}`, 409, "buy again"},
		{"refund", `{"purchase": "DISPUTED"}`, 409, "is disputed"},
		{"refund", `{"purchase": "TRIAL"}`, 409, "no successful payment"},
		{"refund", `{"purchase": "SUB", "amount": 2001}`, 400, "from 1 to 2000"},
		{"dispute", `{"purchase": "SUB"}`, 400, "open, won, lost"},
		{"advance", `{"by": "-1d"}`, 400, "such as 1y"},
		{"advance", `{}`, 400, "such as 1y"},
		{"advance", `{"by": "11y"}`, 400, "at most 10 years"},
		{"advance", `{"by": "1d"} {}`, 400, "more than one value"},
		{"webhooks", `{"mode": "lose"}`, 400, "normal, drop"},
		{"price", `{"id": "price_1Starter", "interval": "year"}`, 409, "before it is first used"},
		{"price", `{"id": "SUB", "interval": "year"}`, 409, "is taken"},
	} {
		b.request(http.MethodPost, b.url+sandbox.Path+c.verb, b.APIKey, ids.Replace(c.body)).is(t, c.status, c.want)
	}
	equal(t, "the stand-in's last event", stripeState(), before)
	equal(t, "the time", b.Now(), start.AddDate(0, 0, 5))
}

func TestTheVerbsNeedAWriteKeyOnLoopback(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	_, readKey, err := b.Keys.Create(t.Context(), "reader", record.ScopeRead, local.Operator)
	must(t, err)
	b.request(http.MethodPost, b.url+"/sandbox/reset", "", "").is(t, 401, "API key")
	b.request(http.MethodPost, b.url+"/sandbox/reset", readKey, "").is(t, 403, "write key")
	b.request(http.MethodGet, b.url+"/sandbox/reset", b.APIKey, "").is(t, 405, "POST")

	w, fromElsewhere := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/sandbox/reset", nil)
	fromElsewhere.Header.Set("Authorization", "Bearer "+b.APIKey)
	b.Handler(nil).ServeHTTP(w, fromElsewhere)
	response{status: w.Code, body: w.Body.String()}.is(t, 403, "only on loopback")
}

func TestResetKeepsOnlyKeysTheCatalogueAndDeclaredPrices(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.do("price", `{"id": "price_TeamYear", "product": "prod_T3am", "interval": "year", "amount": 12345}`)
	first := b.do("buy", `{"account": "ann", "plan": "starter", "interval": "month"}`)
	b.advance("1y")
	equal(t, "the time after a reset", b.do("reset", "").Now, start)
	b.expect("ann", "")
	b.request(http.MethodPost, b.url+"/sandbox/cancel", b.APIKey, `{"purchase": "`+first.Purchase+`"}`).is(t, 404, "no purchase")
	b.do("buy", `{"account": "ann", "plan": "starter", "interval": "year"}`)
	b.expect("ann", "projects=3 until 2028-01-04")
	team := b.do("buy", `{"account": "bob", "plan": "team", "interval": "year"}`)
	equal(t, "the declared amount", b.Shop.OrderState(team.CheckoutSession).Total, 12345)
}

func TestAMonthFromALongMonthsLastDay(t *testing.T) {
	t.Parallel()
	b := newBox(t)
	b.advance("30d")
	equal(t, "a month after 31 January", b.do("advance", `{"by": "1mo"}`).Now.Format(time.DateOnly), "2027-02-28")
}

func TestTheSamplesBuyFromTheUsersCatalogue(t *testing.T) {
	t.Parallel()
	b := newBox(t, func(o *sandbox.Options) { o.Empty = false })
	for account, want := range map[string]string{"paying": "projects=300", "trial": "projects=300", "granted": "projects=300", "past-due": "payment_failed", "lost-event": "projects=3 "} {
		if got := b.access(account); !strings.Contains(got, want) {
			t.Errorf("%s has %q; want %q in it", account, got, want)
		}
	}
	b.expect("refunded", "")
	b.expect("unmapped-price", "")
	// The samples have not settled the interval of the catalogue's own price.
	b.do("buy", `{"account": "ann", "plan": "starter", "interval": "once"}`)
	b.advance("1mo")
	b.expect("past-due", "")
	b.expect("paying", "export until 2027-02-23, projects=300 until 2027-02-23, seats=1 until 2027-02-23")
}

func TestAChangeIsBilledAsAsked(t *testing.T) {
	b := newBox(t)
	for options, want := range map[string][]int64{
		`"proration_behavior": "always_invoice"`:           {2000, 2000, 4000},
		`"proration_behavior": "create_prorations"`:        {2000, 6000},
		`"proration_behavior": "none"`:                     {2000, 4000},
		`"new_anchor": true`:                               {2000, 2000, 4000},
		`"new_anchor": true, "proration_behavior": "none"`: {2000, 4000, 4000},
	} {
		purchase := b.do("buy", `{"account": "ann", "plan": "starter"}`).Purchase
		b.do("change", `{"purchase": %q, "quantity": 2, %s}`, purchase, options)
		b.advance("1mo")
		var totals []int64
		for _, invoice := range b.Shop.SubscriptionState(purchase).Invoices {
			totals = append(totals, invoice.Total)
		}
		equal(t, options, totals, want)
	}

	trial := b.do("buy", `{"account": "bob", "plan": "starter", "trial": "14d"}`).Purchase
	b.request(http.MethodPost, b.url+sandbox.Path+"change", b.APIKey, `{"purchase": "`+trial+`", "quantity": 2, "proration_behavior": "later"}`).
		is(t, http.StatusBadRequest, "always_invoice, create_prorations, none")
	b.advance("3d")
	b.do("change", `{"purchase": %q, "new_anchor": true}`, trial)
	ended := b.Shop.SubscriptionState(trial)
	equal(t, "the status", ended.Status, "active")
	equal(t, "the period's end", ended.PeriodEnd, b.Now().AddDate(0, 1, 0))
}
