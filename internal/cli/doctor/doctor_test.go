package doctor_test

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/aws/stack"
	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/cli/doctor"
	"github.com/paidup-dev/paidup/internal/cli/setup"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/ops/secret"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

// patient is a healthy deployment with one customer. Its URL is never dialled: requests go to gateway.
type patient struct {
	*apptest.World
	t        *testing.T
	ctx      context.Context
	endpoint string
	bought   stripefake.Bought
	gateway  http.Handler
	audience stack.Audience
	// quota of zero cannot be read.
	quota int
}

func healthy(t *testing.T) *patient {
	p := &patient{World: apptest.New(t), t: t, ctx: t.Context(), audience: stack.Audience{Confirmed: 1}, quota: 1000}
	p.Settings.URL, p.Settings.AlarmTopic, p.gateway = "https://paidup.example", "arn:aws:sns:us-east-1:000000000000:alarms", p.Routes()
	p.addEndpoint()
	p.setUp()
	p.Shop.ArchivePrice(sample.Unmapped)
	p.Advance(time.Minute)
	p.bought = p.Buy("user_1", sample.Pro)
	p.Chores()
	_, err := p.Reconciler.Compare(p.ctx, reconcile.Options{Kind: record.Import})
	p.Must(err)
	p.Advance(time.Minute)
	return p
}

func (p *patient) setUp() {
	_, err := setup.Run(p.ctx, p.App, setup.Options{By: apptest.Tester})
	p.Must(err)
}

func (p *patient) addEndpoint() {
	var err error
	p.endpoint, _, err = p.Stripe.CreateEndpoint(p.ctx, setup.WebhookURL(p.Settings), "", ledger.EventTypes())
	p.Must(err)
}

func (p *patient) RoundTrip(r *http.Request) (*http.Response, error) {
	if p.gateway == nil {
		return nil, errors.New("no such host")
	}
	w := httptest.NewRecorder()
	p.gateway.ServeHTTP(w, r)
	return w.Result(), nil
}

func (p *patient) examine() doctor.Report {
	report, err := doctor.Doctor{
		App: p.App, Transport: p, Audience: func(context.Context, string) (stack.Audience, error) { return p.audience, nil },
		Concurrency: func(context.Context) (stack.Concurrency, error) {
			if p.quota == 0 {
				return stack.Concurrency{}, errors.New("access denied")
			}
			return stack.Concurrency{Quota: p.quota, Unreserved: p.quota}, nil
		},
	}.Examine(p.ctx)
	p.Must(err)
	return report
}

func (p *patient) store(name secret.Name, value string) { p.Must(p.Secrets.Put(p.ctx, name, value)) }

func (p *patient) remove(name secret.Name) {
	parameter := name.Under(p.Settings.SecretsPath)
	_, err := ssm.NewFromConfig(config.EmulatorAWS(p.Settings.AWSEndpoint)).DeleteParameter(p.ctx, &ssm.DeleteParameterInput{Name: &parameter})
	p.Must(err)
}

func (p *patient) subscribe(events ...string) {
	p.Must(p.Stripe.UpdateEndpoint(p.ctx, p.endpoint, events))
}

func (p *patient) push(c entitlement.Catalog) {
	_, err := p.Rollout.Push(p.ctx, c, rollout.Options{By: apptest.Tester, Force: true})
	p.Must(err)
}

func (p *patient) schedule(s record.Schedule) {
	s.Meta = record.NewSchedule().Meta
	p.Must(p.Store.Commit(p.ctx, record.Set(&s)))
}

func (p *patient) loseASale(ago time.Duration) {
	p.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro)})
	p.Lose()
	p.Advance(ago)
}

func (p *patient) appIsDown(since time.Duration) {
	p.Out.AppAnswers(http.StatusBadGateway)
	p.Buy("user_2", sample.Pro)
	p.Chores()
	p.Advance(since)
}

func TestAHealthyDeploymentPassesEveryCheck(t *testing.T) {
	report := healthy(t).examine()
	for _, c := range report.Checks {
		if c.Status != doctor.OK || c.Mend != "" {
			t.Errorf("%+v", c)
		}
	}
	if !report.Healthy || len(report.Checks) != 20 {
		t.Errorf("healthy is %t after %d checks", report.Healthy, len(report.Checks))
	}
}

// ailment is a harm, and what one check must then say.
type ailment struct {
	check        string
	status       doctor.Status
	detail, mend string
	harm         func(p *patient)
}

func diagnose(t *testing.T, ailments []ailment) {
	for _, a := range ailments {
		t.Run(a.check+"/"+a.detail, func(t *testing.T) {
			p := healthy(t)
			a.harm(p)
			report := p.examine()
			got := report.Checks[slices.IndexFunc(report.Checks, func(c doctor.Check) bool { return c.Name == a.check })]
			if got.Status != a.status || !strings.Contains(got.Detail, a.detail) || !strings.Contains(got.Mend, a.mend) {
				t.Errorf("got %+v; want %s with %q and %q", got, a.status, a.detail, a.mend)
			}
			if report.Healthy == (a.status == doctor.Problem) {
				t.Errorf("healthy is %t: %+v", report.Healthy, report.Checks)
			}
		})
	}
}

const (
	problem    = doctor.Problem
	warning    = doctor.Warning
	notChecked = doctor.NotChecked
)

func TestSecrets(t *testing.T) {
	diagnose(t, []ailment{
		{"Stripe key", problem, "none is stored", "paidup setup", func(p *patient) { p.remove(secret.StripeKey) }},
		{"Stripe key", problem, "a live key, and this is a test stack", "--replace-key", func(p *patient) { p.store(secret.StripeKey, "rk_live_x") }},
		{"Stripe key", problem, "publishable", "--replace-key", func(p *patient) { p.store(secret.StripeKey, "pk_test_x") }},
		{"Stripe key", problem, "the check failed: read /paidup/", "AWS credentials", func(p *patient) {
			p.AWS.Break(func(string) apptest.Fault { return apptest.Unreachable })
		}},
		{"permissions", problem, "wrong, expired or revoked", "--replace-key", func(p *patient) { p.store(secret.StripeKey, "rk_test_x") }},
		{"permissions", problem, "no usable answer from Stripe", "again", func(p *patient) {
			p.Shop.Intercept(func(*http.Request) *stripefake.Fault { return &stripefake.Fault{Status: http.StatusBadGateway} })
		}},
		{"Stripe account", problem, "another Stripe account's", "--replace-key", func(p *patient) { p.Shop.AnswerAsOtherAccount(true) }},
		{"signing secret", problem, "none is stored", "paidup setup", func(p *patient) { p.remove(secret.WebhookSecret) }},
		{"signing secret", problem, "does not look like", "--rotate-secret", func(p *patient) { p.store(secret.WebhookSecret, "we_123") }},
		{"signing secret", warning, "2 are accepted", "--drop-old-secrets", func(p *patient) { p.store(secret.WebhookSecret, sample.WebhookSecret+",whsec_old") }},
		{"signing secret", warning, "blank entry", "--drop-old-secrets", func(p *patient) { p.store(secret.WebhookSecret, sample.WebhookSecret+",") }},
		{"notification secret", problem, "none is stored", "paidup setup", func(p *patient) { p.remove(secret.NotifySecret) }},
		{"notification secret", problem, "base64", "/notification-secret", func(p *patient) { p.store(secret.NotifySecret, "not base64") }},
		{"notification secret", notChecked, "are off", "", func(p *patient) {
			p.Settings.NotifyURL = ""
			p.remove(secret.NotifySecret)
			p.remove("parameters")
		}},
		{"notification secret", warning, "2 sign", "--drop-old-notification-secrets", func(p *patient) { p.store(secret.NotifySecret, "whsec_bmV3,whsec_b2xk") }},
	})
}

func TestEachPermission(t *testing.T) {
	p := healthy(t)
	for resource, name := range map[string]string{
		"charges": "Charges", "checkout/sessions": "Checkout Sessions", "customers": "Customers", "disputes": "Disputes", "events": "Events",
		"invoices": "Invoices", "payment_intents": "PaymentIntents", "prices": "Prices", "products": "Products", "refunds": "Refunds", "subscriptions": "Subscriptions",
	} {
		p.Shop.Deny(resource)
		if got := p.examine().Checks[1]; got.Status != problem || got.Detail != "it lacks Read on "+name || !strings.Contains(got.Mend, "Dashboard") {
			t.Errorf("without %s: %+v", resource, got)
		}
		p.Shop.Allow(resource)
	}
}

func TestRoutes(t *testing.T) {
	diagnose(t, []ailment{
		{"webhook endpoint", problem, "posts to https://moved.example/webhooks/stripe", "paidup setup", func(p *patient) { p.Settings.URL = "https://moved.example" }},
		{"webhook endpoint", problem, "is disabled", "paidup setup", func(p *patient) {
			r := httptest.NewRequestWithContext(p.ctx, http.MethodPost, "/v1/webhook_endpoints/"+p.endpoint+"?disabled=true", nil)
			r.SetBasicAuth(p.Shop.Key(), "")
			p.Shop.ServeHTTP(httptest.NewRecorder(), r)
		}},
		{"webhook endpoint", problem, "does not send checkout.session.completed", "paidup setup", func(p *patient) { p.subscribe(ledger.EventTypes()[1:]...) }},
		{"webhook endpoint", warning, "sends invoice.created", "paidup setup", func(p *patient) { p.subscribe("*") }},
		{"webhook endpoint", warning, "both we_000002 and we_000001", "--recreate-endpoint", (*patient).addEndpoint},
		{"webhook endpoint", notChecked, "may not read webhook endpoints", "", func(p *patient) { p.Shop.Deny("webhook_endpoints") }},
		{"webhook endpoint", notChecked, "local address", "", func(p *patient) { p.Settings.URL = "http://127.0.0.1:8080" }},
		{"round trip", problem, "did not answer: no such host", "deployment has finished", func(p *patient) { p.gateway = nil }},
		{"round trip", problem, "answered 404", "function's log", func(p *patient) { p.gateway = http.NotFoundHandler() }},
		{"round trip", problem, "more than 5 minutes from ours", "clock", func(p *patient) { p.Now = func() time.Time { return p.Shop.Now().Add(6 * time.Minute) } }},
		{"round trip", problem, "not in this stack's ledger", "leads to this stack", func(p *patient) { p.gateway = apptest.New(p.t).Routes() }},
		{"deliveries", problem, "never arrived", "--rotate-secret", func(p *patient) { p.loseASale(time.Minute) }},
		{"deliveries", warning, "never arrived", "--rotate-secret", func(p *patient) { p.loseASale(time.Minute); p.Shop.Deny("webhook_endpoints") }},
		{"deliveries", doctor.OK, "is in the ledger", "", func(p *patient) { p.loseASale(time.Second) }},
		{"deliveries", notChecked, "no event to deliver", "", func(p *patient) { p.loseASale(time.Minute); p.addEndpoint() }},
		{"API", problem, "asked without a key, answered 405", "function's log", func(p *patient) { p.gateway = p.Receiver }},
		{"API", problem, "no API key", "paidup setup", func(p *patient) { _, err := p.Keys.Revoke(p.ctx, "dev", apptest.Tester); p.Must(err) }},
	})
}

func TestCatalog(t *testing.T) {
	addPrice := func(p *patient) string {
		return p.Shop.AddPrice(stripefake.Price{ID: "price_New", Product: "prod_New", Amount: 100, Interval: stripefake.Month})
	}
	diagnose(t, []ailment{
		{"catalogue", warning, "none has been pushed", "catalog init", func(p *patient) { p.push(entitlement.NoCatalog()) }},
		{"catalogue", problem, "pay for price_New and get nothing", "catalog push", func(p *patient) { p.Buy("user_2", addPrice(p)) }},
		{"catalogue", warning, "no plan matches price_New", "archive it", func(p *patient) { addPrice(p) }},
		{"catalogue", warning, "matches the plan basic", "differ between test and live", func(p *patient) { p.Shop.ArchivePrice(sample.Basic) }},
	})
}

func TestBacklog(t *testing.T) {
	failAnEvent := func(p *patient) {
		p.Post([]byte(`{"id":"evt_bad","type":"customer.subscription.updated","data":{"object":{"id":"sub_bad","object":"subscription"}}}`))
		p.Shop.Intercept(func(*http.Request) *stripefake.Fault { return &stripefake.Fault{Status: http.StatusBadRequest} })
		p.Drain()
		p.Shop.Intercept(nil)
	}
	compare := func(p *patient) error {
		_, err := p.Reconciler.Compare(p.ctx, reconcile.Options{Kind: record.Reconcile})
		return err
	}
	diagnose(t, []ailment{
		{"dead letters", problem, "holds 1", "dlq redrive", failAnEvent},
		{"events", problem, "evt_bad failed: the request was rejected", "events replay evt_bad", failAnEvent},
		{"events", problem, "has been waiting since", "processor's log", func(p *patient) {
			p.Shop.Cancel(p.bought.Subscription)
			p.Deliver(p.Shop.TakeEvents()...)
			p.Shop.Advance(16 * time.Minute)
		}},
		{"notifications", warning, "being retried: the app answered 502", "NotifyUrl", func(p *patient) { p.appIsDown(time.Minute) }},
		{"notifications", problem, "undelivered since", "NotifyUrl", func(p *patient) { p.appIsDown(16 * time.Minute) }},
		{"notifications", problem, "has not been tried", "reconciler's log", func(p *patient) { p.Buy("user_2", sample.Pro); p.Advance(16 * time.Minute) }},
		{"notifications", problem, "address is not verified", "SES", func(p *patient) {
			n := record.NewNotification(record.ToCustomer, record.PaymentFailed, "in_1", record.NotificationData{Account: "user_1"}, entitlement.At(p.Now()))
			n.Attempts, n.Reason = 4, "address is not verified"
			p.Must(p.Store.Commit(p.ctx, record.Put(n)))
			p.Advance(16 * time.Minute)
		}},
		{"reconcile", problem, "has finished since 2027-01-01T09:01:00Z", "paidup reconcile", func(p *patient) { p.Advance(27 * time.Hour) }},
		{"reconcile", problem, "gave up: none of our purchases", "paidup reconcile", func(p *patient) {
			p.Shop.AnswerAsOtherAccount(true)
			if err := compare(p); !errors.Is(err, reconcile.ErrOtherAccount) {
				p.t.Fatal(err)
			}
		}},
		{"reconcile", warning, "could not read 1", "paidup findings", func(p *patient) {
			gone := record.NewPurchase("sub_gone")
			gone.Subscription = &entitlement.Subscription{}
			p.Must(cmp.Or(p.Store.Commit(p.ctx, record.Put(gone)), compare(p)))
		}},
		{"reconcile", warning, "first import has not finished", "paidup import", func(p *patient) { p.schedule(record.Schedule{Installed: entitlement.At(p.Now())}) }},
		{"reconcile", warning, "has never run", "reconciler's log", func(p *patient) { p.Must(p.Store.Commit(p.ctx, record.Delete(record.NewSchedule()))) }},
		{"reconcile", notChecked, "only when told to", "", func(p *patient) { p.schedule(record.Schedule{}); p.Settings.URL = "http://localhost:8080" }},
		{"findings", problem, "money without access in 1 account", "paidup findings", func(p *patient) {
			p.Shop.TakePayment(stripefake.Payment{Amount: 4900, Metadata: map[string]string{"account_id": "bob", "paidup_plan": "platinum"}})
			p.Flush()
		}},
		{"findings", warning, "1 finding open", "paidup findings", func(p *patient) { p.Buy("", sample.Pro) }},
		{"alarms", problem, "nobody is subscribed", "AlarmEmail", func(p *patient) { p.audience = stack.Audience{} }},
		{"alarms", problem, "has not been confirmed", "follow the link", func(p *patient) { p.audience = stack.Audience{Pending: 1} }},
		{"alarms", notChecked, "no alarms", "", func(p *patient) { p.Settings.AlarmTopic = "" }},
	})
}
