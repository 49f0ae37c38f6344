package setup_test

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/aws/lambdaio"
	"github.com/paidup-dev/paidup/internal/cli/setup"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/ops/metric"
	"github.com/paidup-dev/paidup/internal/ops/secret"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/stripeapi"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/test/apptest"
	"github.com/paidup-dev/paidup/internal/web/webhook"
)

// stackURL is never dialled: deliveries go straight to the receiver's handler.
const stackURL = "https://paidup.example"

// fresh is a stack just deployed, and its Stripe account.
type fresh struct {
	*app.App
	t    *testing.T
	shop *stripefake.Stripe
	aws  *apptest.Tap
}

func deploy(t *testing.T, mode config.Mode) *fresh {
	t.Helper()
	f := &fresh{t: t, aws: &apptest.Tap{}, shop: stripefake.New(stripefake.Config{Now: func() time.Time { return apptest.Start }, Live: mode == config.Live})}
	f.shop.AddPrice(stripefake.Price{ID: sample.Pro, Product: "prod_Pro", Amount: 2900, Interval: stripefake.Month})
	settings, err := local.Provision(t.Context(), apptest.Endpoint())
	f.must(err)
	settings.URL, settings.Mode, settings.StripeURL = stackURL, mode, "http://127.0.0.1"
	cfg := config.EmulatorAWS(settings.AWSEndpoint)
	f.aws.Attach(&cfg)
	ports := app.AWS(settings, cfg, slog.New(slog.DiscardHandler), metric.Discard)
	ports.Now, ports.StripeTransport = f.shop.Now, f.shop
	f.App = app.New(settings, ports)
	f.shop.SetDeliveryClient(&http.Client{Transport: f})
	return f
}

func (f *fresh) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	f.Receiver.ServeHTTP(w, r)
	return w.Result(), nil
}

func (f *fresh) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func answer(text string) func() (string, error) { return func() (string, error) { return text, nil } }

// run gives the stand-in's key if it is asked for one.
func (f *fresh) run(o setup.Options) (setup.Result, error) {
	if o.By = apptest.Tester; o.AskKey == nil {
		o.AskKey = answer(f.shop.Key())
	}
	return setup.Run(f.t.Context(), f.App, o)
}

func (f *fresh) succeeds(o setup.Options) setup.Result {
	f.t.Helper()
	result, err := f.run(o)
	f.must(err)
	return result
}

func (f *fresh) fails(o setup.Options, want ...string) {
	f.t.Helper()
	_, err := f.run(o)
	for _, text := range want {
		if err == nil || !strings.Contains(err.Error(), text) {
			f.t.Errorf("got %v; want an error with %q", err, text)
		}
	}
}

func (f *fresh) holds(name secret.Name, want string) {
	f.t.Helper()
	if got, err := setup.Stored(f.t.Context(), f.Secrets, name); err != nil || got != want {
		f.t.Errorf("%s is %q, %v; want %q", name, got, err, want)
	}
}

func (f *fresh) stripe() *stripeapi.Client { return f.Stripe.WithKey(f.shop.Key()) }

func (f *fresh) endpoints() []stripeapi.Endpoint {
	f.t.Helper()
	found, err := f.stripe().EndpointsAt(f.t.Context(), stackURL+webhook.Path)
	f.must(err)
	return found
}

// sale has the stand-in deliver a purchase to its newest endpoint, and fails unless that is acknowledged.
func (f *fresh) sale() stripefake.Bought {
	f.t.Helper()
	f.shop.Advance(10 * time.Minute)
	bought := f.shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: "user_1"})
	for _, d := range f.shop.Deliver(f.t.Context(), f.shop.TakeEvents()...) {
		if !d.OK() {
			f.t.Fatalf("%s was answered %d, %v", d.Event.Type, d.Status, d.Err)
		}
	}
	return bought
}

// signedWith posts an event once any cached secret has expired.
func (f *fresh) signedWith(signing string) (int, string) {
	f.shop.Advance(10 * time.Minute)
	const body = `{"id":"evt_1","type":"ping"}`
	r, w := httptest.NewRequestWithContext(f.t.Context(), http.MethodPost, webhook.Path, strings.NewReader(body)), httptest.NewRecorder()
	r.Header.Set("Stripe-Signature", webhook.Sign([]byte(body), f.Now(), signing))
	f.Receiver.ServeHTTP(w, r)
	return w.Code, w.Body.String()
}

func (f *fresh) refuse(method string, status int) {
	f.shop.Intercept(func(r *http.Request) *stripefake.Fault {
		if r.Method == method {
			return &stripefake.Fault{Status: status}
		}
		return nil
	})
}

func TestUntilSetupTheStackFailsClosed(t *testing.T) {
	f := deploy(t, config.Test)
	for _, signing := range []string{"", "whsec_guess"} {
		if status, body := f.signedWith(signing); status != http.StatusServiceUnavailable || !strings.Contains(body, "run paidup setup") {
			t.Errorf("an event signed with %q got %d %s", signing, status, body)
		}
	}
	sync := func(key string) *httptest.ResponseRecorder {
		r := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/v1/sync", strings.NewReader(`{"account":"a","checkout_session":"cs_1"}`))
		r.Header.Set("Authorization", "Bearer "+key)
		w := httptest.NewRecorder()
		f.API.ServeHTTP(w, r)
		return w
	}
	if w := sync(""); w.Code != http.StatusUnauthorized {
		t.Errorf("without a key: %d %s", w.Code, w.Body)
	}
	_, key, err := f.Keys.Create(t.Context(), "early", record.ScopeWrite, apptest.Tester)
	f.must(err)
	if w := sync(key); w.Code != http.StatusServiceUnavailable || !strings.Contains(w.Body.String(), "run paidup setup") {
		t.Errorf("with a key: %d %s", w.Code, w.Body)
	}
	if calls := f.shop.Calls(); calls != 0 {
		t.Errorf("Stripe was called %d times", calls)
	}
}

func TestFromNothingToAPayingCustomer(t *testing.T) {
	for _, mode := range []config.Mode{config.Test, config.Live} {
		f := deploy(t, mode)
		result := f.succeeds(setup.Options{})
		f.holds(secret.StripeKey, f.shop.Key())
		f.holds(secret.NotifySecret, result.NotificationSecret)
		if found := f.endpoints(); len(found) != 1 || !slices.Equal(found[0].Events, ledger.EventTypes()) {
			t.Errorf("the endpoints are %+v", found)
		}
		if key, err := f.Keys.Check(t.Context(), result.APIKey); err != nil || key.Scope != record.ScopeWrite {
			t.Errorf("the API key is %+v, %v", key, err)
		}
		f.sale()
		f.must(local.NewPoller(f.Settings.AWSEndpoint, f.Settings.QueueURL, lambdaio.SQS(f.Processor.Process)).Drain(t.Context()))
		if access, err := f.Reader.Answer(t.Context(), "user_1", f.Now()); err != nil || !slices.Equal(access.Features.Names(), []string{"prod_Pro"}) {
			t.Errorf("the buyer has %+v, %v", access, err)
		}
		audit, err := f.Desk.Audit(t.Context(), support.AuditFilter{})
		if err != nil || len(audit) != len(result.Steps) || audit[0].Operator != apptest.Tester.Operator {
			t.Errorf("%d steps left %d audit entries, %v", len(result.Steps), len(audit), err)
		}
	}
}

func TestASecondRunChangesNothing(t *testing.T) {
	f := deploy(t, config.Test)
	first := f.succeeds(setup.Options{})
	f.aws.Take()
	f.refuse(http.MethodPost, http.StatusInternalServerError)
	second := f.succeeds(setup.Options{AskKey: func() (string, error) { return "", errors.New("asked again") }})
	if second.APIKey != "" || second.NotificationSecret != "" || slices.ContainsFunc(second.Steps, func(s setup.Step) bool { return s.Changed }) {
		t.Errorf("the second run gave %+v", second)
	}
	if calls := f.aws.Take(); slices.ContainsFunc(calls, func(op string) bool { return strings.Contains(op, "Put") || strings.Contains(op, "Write") }) {
		t.Errorf("the second run called %v", calls)
	}
	if shown := f.succeeds(setup.Options{ShowNotificationSecret: true}).NotificationSecret; shown != first.NotificationSecret {
		t.Errorf("the notification secret was %q and is %q", first.NotificationSecret, shown)
	}
}

func TestABadKeyIsNeitherStoredNorQuoted(t *testing.T) {
	f := deploy(t, config.Test)
	for key, want := range map[string]string{
		"pk_test_abc":       "publishable key",
		"whsec_abc":         "is a signing secret",
		"sk_live_abc":       "a live key, and this is a test stack",
		`"sk_test_standin"`: "no quotes or spaces",
		"rk_test_revoked":   "wrong, expired or revoked",
	} {
		if _, err := f.run(setup.Options{AskKey: answer(key)}); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), key) {
			t.Errorf("%s: got %v; want %q", key, err, want)
		}
	}
	f.shop.Deny("payment_intents")
	f.shop.Deny("disputes")
	f.fails(setup.Options{}, "was not stored", "lacks Read on Disputes, PaymentIntents")
	if calls := f.aws.Take(); slices.Contains(calls, "PutParameter") || len(f.endpoints()) > 0 {
		t.Errorf("something was stored or made: %v", calls)
	}
}

func TestReplacingTheKey(t *testing.T) {
	f := deploy(t, config.Live)
	f.succeeds(setup.Options{})
	_, err := f.Syncer.Sync(t.Context(), engine.Request{Purchase: f.sale().Subscription})
	f.must(err)
	f.must(f.Secrets.Put(t.Context(), secret.StripeKey, "rk_live_expired"))
	f.fails(setup.Options{}, "wrong, expired or revoked", "--replace-key")

	f.shop.AnswerAsOtherAccount(true)
	f.fails(setup.Options{ReplaceKey: true}, "another Stripe account's")
	f.holds(secret.StripeKey, "rk_live_expired")

	f.shop.AnswerAsOtherAccount(false)
	f.succeeds(setup.Options{ReplaceKey: true})
	f.holds(secret.StripeKey, f.shop.Key())
}

func TestTheEndpointIsMended(t *testing.T) {
	f := deploy(t, config.Test)
	f.succeeds(setup.Options{})
	for _, events := range [][]string{{"invoice.paid"}, {"*"}, append(ledger.EventTypes(), setup.DelaysBilling)} {
		f.must(f.stripe().UpdateEndpoint(t.Context(), f.endpoints()[0].ID, events))
		f.succeeds(setup.Options{})
		if found := f.endpoints(); len(found) != 1 || !slices.Equal(found[0].Events, ledger.EventTypes()) {
			t.Errorf("after %v the endpoints are %+v", events, found)
		}
	}
	disable := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/v1/webhook_endpoints/"+f.endpoints()[0].ID+"?disabled=true", nil)
	disable.SetBasicAuth(f.shop.Key(), "")
	if f.shop.ServeHTTP(httptest.NewRecorder(), disable); f.endpoints()[0].Enabled {
		t.Fatal("the endpoint could not be disabled")
	}
	f.succeeds(setup.Options{})
	f.sale()

	f.must(f.stripe().DeleteEndpoint(t.Context(), f.endpoints()[0].ID))
	f.succeeds(setup.Options{})
	f.sale()
}

func TestAnEndpointWhoseSecretIsNotStored(t *testing.T) {
	for _, wayOut := range []setup.Options{{RecreateEndpoint: true}, {OwnEndpoint: true}} {
		f := deploy(t, config.Test)
		id, signing, err := f.stripe().CreateEndpoint(t.Context(), stackURL+webhook.Path, "", ledger.EventTypes())
		f.must(err)
		f.fails(setup.Options{}, id, "--own-endpoint", "--recreate-endpoint")
		wayOut.AskSigningSecret = answer(signing)
		f.succeeds(wayOut)
		if found := f.endpoints(); len(found) != 1 || (found[0].ID == id) != wayOut.OwnEndpoint {
			t.Errorf("the endpoints are %+v", found)
		}
		f.sale()
	}
}

func TestAKeyThatMayNotManageEndpoints(t *testing.T) {
	f := deploy(t, config.Test)
	f.refuse(http.MethodPost, http.StatusForbidden)
	f.fails(setup.Options{}, "Write on Webhook Endpoints", "--own-endpoint")
	f.shop.Deny("webhook_endpoints")
	f.fails(setup.Options{}, "Write on Webhook Endpoints")
	f.fails(setup.Options{OwnEndpoint: true, AskSigningSecret: answer("we_123")}, "starts with whsec_")
	f.succeeds(setup.Options{OwnEndpoint: true, AskSigningSecret: answer("whsec_mine")})
	if step := f.succeeds(setup.Options{}).Steps[1]; !strings.HasPrefix(step.Detail, "not checked") {
		t.Errorf("got %+v", step)
	}
	f.holds(secret.WebhookSecret, "whsec_mine")
}

func TestTheSigningSecretIsNeverLost(t *testing.T) {
	f := deploy(t, config.Test)
	f.must(f.Secrets.Put(t.Context(), secret.StripeKey, f.shop.Key()))
	f.aws.Break(func(operation string) apptest.Fault {
		if operation == "PutParameter" {
			return apptest.Unreachable
		}
		return apptest.NoFault
	})
	if f.fails(setup.Options{}, "the new endpoint was removed"); len(f.endpoints()) > 0 {
		t.Error("an endpoint whose secret is unknown was left")
	}
	f.refuse(http.MethodDelete, http.StatusInternalServerError)
	f.fails(setup.Options{}, "It is whsec_standin", "--rotate-secret")
	f.aws.Break(nil)
	f.refuse(http.MethodPost, http.StatusBadGateway)
	f.fails(setup.Options{RecreateEndpoint: true}, "may have made the endpoint all the same")

	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	f.shop.Intercept(func(r *http.Request) *stripefake.Fault {
		if r.Method == http.MethodPost {
			interrupt()
		}
		return nil
	})
	if _, err := setup.Run(ctx, f.App, setup.Options{RecreateEndpoint: true}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v; want an interruption", err)
	}
	f.sale()
}

func TestRotationOverlaps(t *testing.T) {
	f := deploy(t, config.Test)
	f.fails(setup.Options{DropOldSecrets: true}, "run paidup setup")
	f.succeeds(setup.Options{OwnEndpoint: true, AskSigningSecret: answer("whsec_old")})
	for range 2 {
		f.succeeds(setup.Options{RotateSecret: true, AskSigningSecret: answer("whsec_new")})
	}
	f.holds(secret.WebhookSecret, "whsec_new,whsec_old")
	expect := func(signing string, want int) {
		t.Helper()
		if status, body := f.signedWith(signing); status != want {
			t.Errorf("%s got %d %s; want %d", signing, status, body, want)
		}
	}
	expect("whsec_old", http.StatusOK)
	expect("whsec_new", http.StatusOK)
	f.succeeds(setup.Options{DropOldSecrets: true})
	expect("whsec_old", http.StatusBadRequest)
	expect("whsec_new", http.StatusOK)
}

func TestNoEndpointIsMadeForALocalAddress(t *testing.T) {
	for _, url := range []string{"http://127.0.0.1:8080", "http://localhost:8080", "http://[::1]:8080"} {
		f := deploy(t, config.Test)
		f.Settings.URL = url
		f.refuse(http.MethodPost, http.StatusBadRequest)
		f.succeeds(setup.Options{AskSigningSecret: answer("whsec_listen")})
		if step := f.succeeds(setup.Options{}).Steps[1]; !strings.Contains(step.Detail, "cannot reach "+url) {
			t.Errorf("got %+v", step)
		}
	}
}
