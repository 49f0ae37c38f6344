package bench

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/cli"
	"github.com/paidup-dev/paidup/internal/entitlement"
	compare "github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/memtable"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/web/console"
)

const (
	// usualHistory is just over a page, so that both sizes return a whole one.
	usualHistory = 110
	// tableCall is what a call to DynamoDB is taken to cost.
	tableCall = 10 * time.Millisecond
)

// reads lists what is timed. The account seats has one subscription with many invoices, and passes has many orders that have ended.
// The console's page for an account does the work of explain.
var reads = []string{
	"/v1/entitlements?account=passes", "/v1/accounts",
	"/v1/account?account=seats", "/v1/account?account=passes", "/v1/payments?account=seats", "/v1/payments?account=passes",
	"/v1/payments/INVOICE/url?account=seats",
	"/console", "/console/events", "/console/findings", "/console/reconcile", "/console/audit",
	"check passes", "explain seats", "explain passes", "export seats", "export passes", "accounts", "findings", "events list", "audit",
}

// growth times each route, console page and command that reads, at a usual size and at ten times it.
func growth(ctx context.Context, r *rig) error {
	if err := r.compareReads(ctx, reads, stock{usualHistory, usualHistory}); err != nil {
		return err
	}
	// A page of this list holds ten times as many, so it takes that many more accounts to fill one.
	return r.compareReads(ctx, []string{"/v1/entitlements/all"}, stock{history: 1, accounts: 10 * usualHistory})
}

// stock is how many accounts a shop has, and how many invoices of one subscription and passes of one account.
type stock struct{ history, accounts int }

func (r *rig) compareReads(ctx context.Context, reads []string, size stock) error {
	usual, err := timeReads(ctx, reads, size)
	if err != nil {
		return err
	}
	large, err := timeReads(ctx, reads, stock{10 * size.history, 10 * size.accounts})
	for i := range large {
		r.printf("%-40s %6s, and %6s at ten times the history (%.1f×)", reads[i], usual[i].Round(time.Millisecond), large[i].Round(time.Millisecond), float64(large[i])/float64(usual[i]))
	}
	return err
}

// fill stocks the shop, and returns the oldest invoice. As many accounts as there are invoices send events too.
func (size stock) fill(shop *stripefake.Stripe) (invoice string) {
	const aMonth, apart = 10, 3 * entitlement.Day
	now, n := shop.Now(), size.history
	shop.Mute(true)
	shop.Advance(-time.Duration(n/aMonth+1) * 31 * entitlement.Day)
	seats := shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: "seats"})
	for i := 1; i <= n; i++ {
		shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pass), ClientReferenceID: "passes"})
		if i%aMonth == 0 {
			shop.AdvanceTo(shop.PeriodEnd(seats.Subscription))
			shop.Pay(shop.Renew(seats.Subscription))
		} else {
			shop.Advance(apart)
			shop.Upgrade(seats.Subscription, []stripefake.Item{{Price: sample.Pro, Quantity: int64(i + 1)}}, stripefake.Succeeds)
		}
	}
	shop.AdvanceTo(now)
	for i := range size.accounts {
		shop.Mute(i >= n)
		shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: accountID(i)})
	}
	return seats.Invoice
}

// timeReads gives the median time of each of reads.
func timeReads(ctx context.Context, reads []string, size stock) (times []time.Duration, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	shop := sample.Shop(time.Now)
	invoice := size.fill(shop)
	options := local.Options{Catalog: new(sample.Catalog())}
	for name, plan := range options.Catalog.Plans {
		plan.Duration = min(plan.Duration, entitlement.Day) // So that each pass ends before the next.
		options.Catalog.Plans[name] = plan
	}
	if err := local.ServeStandIn(ctx, shop, sample.WebhookSecret, &options); err != nil {
		return nil, err
	}
	options.Ports = func(p *app.Ports) { p.BulkPerSecond, p.Workers = 0, 1 } // Workers would only race for the one account.
	in, err := local.New(ctx, options)
	if err != nil {
		return nil, err
	}
	if _, err := in.Reconciler.Compare(ctx, compare.Options{Kind: record.Import, History: true}); err != nil {
		return nil, err
	}
	for _, event := range shop.TakeEvents() {
		if _, _, err := in.Ledger.Receive(ctx, event.Body); err != nil {
			return nil, err
		}
	}
	in.ApplyQueued(ctx)
	read, err := readerOf(ctx, in)
	if err != nil {
		return nil, err
	}
	for _, what := range reads {
		runs := make([]time.Duration, 3)
		for i := range runs {
			began := time.Now()
			if err := read(strings.Replace(what, "INVOICE", invoice, 1)); err != nil {
				return nil, err
			}
			runs[i] = time.Since(began)
		}
		times = append(times, slices.Sorted(slices.Values(runs))[1])
	}
	return times, nil
}

// readerOf returns a function that gets a path or runs a command, as another process would, with each call to AWS taking tableCall.
func readerOf(ctx context.Context, in *local.Instance) (func(what string) error, error) {
	endpoint, err := url.Parse(in.Settings.AWSEndpoint)
	if err != nil {
		return nil, err
	}
	settings, onward := in.Settings, httputil.NewSingleHostReverseProxy(endpoint)
	settings.AWSEndpoint, err = serve(ctx, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if time.Sleep(tableCall); memtable.IsRequest(r) {
			in.Table.ServeHTTP(w, r)
		} else {
			onward.ServeHTTP(w, r)
		}
	}))
	if err != nil {
		return nil, err
	}
	ports := app.AWS(settings, config.EmulatorAWS(settings.AWSEndpoint), in.Log, in.Metrics)
	ports.Now = in.Now
	a, loopback := app.New(settings, ports), console.NewLoopback("bench")
	pages := console.New(console.Config{
		Store: a.Store, Reader: a.Reader, Ledger: a.Ledger, Now: a.Now, Desk: a.Desk, Explainer: a.Explainer, Findings: a.Findings,
		Keys: a.Keys, Health: a.Health, Reconciler: a.Reconciler, Stack: settings.Stack, Mode: settings.Mode, Log: a.Log, Loopback: loopback,
	})
	var cookies []*http.Cookie
	get := func(path string) *httptest.ResponseRecorder {
		request, response := httptest.NewRequestWithContext(ctx, http.MethodGet, "http://127.0.0.1"+path, nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+in.APIKey)
		for _, cookie := range cookies {
			request.AddCookie(cookie)
		}
		if strings.HasPrefix(path, console.Path) {
			pages.ServeHTTP(response, request)
		} else {
			a.API.ServeHTTP(response, request)
		}
		return response
	}
	cookies = get(loopback.SignInPath()).Result().Cookies()

	env := map[string]string{}
	for _, line := range settings.Env() {
		name, value, _ := strings.Cut(line, "=")
		env[name] = value
	}
	return func(what string) error {
		if !strings.HasPrefix(what, "/") {
			var complaint strings.Builder
			// 1 is an answer too: no access, or something found.
			if cli.Run(ctx, cli.Process{Stdout: io.Discard, Stderr: &complaint, Getenv: func(name string) string { return env[name] }}, strings.Fields(what)) > 1 {
				return fmt.Errorf("paidup %s: %s", what, &complaint)
			}
			return nil
		}
		response := get(what)
		if response.Code != http.StatusOK {
			return fmt.Errorf("%s was answered with %d: %.200s", what, response.Code, response.Body)
		}
		return nil
	}, nil
}
