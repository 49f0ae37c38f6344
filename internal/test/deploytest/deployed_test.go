//go:build deployed

package deploytest

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/notify"
	"github.com/paidup-dev/paidup/internal/ops/secret"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
	"github.com/paidup-dev/paidup/internal/web/console"
	"github.com/paidup-dev/paidup/internal/web/webhook"
)

func TestDeployed(t *testing.T) {
	built := build(t)

	t.Run("with the default parameters", func(t *testing.T) {
		t.Parallel()
		b := &business{deployment: deploy(t, built, parameters{})}
		checkTranslated(t, b.translated)
		b.checkSettings()
		b.checkSampleEnv()
		b.run()
		status, _, _ := exchange(t, http.MethodGet, b.gateway+console.Path, http.Header{}, "")
		expect(t, "the console, switched off", status, http.StatusNotFound)
	})

	t.Run("with everything switched on", func(t *testing.T) {
		t.Parallel()
		var notified atomic.Int64
		var down atomic.Bool
		// Plain HTTP needs no certificate. moto does not apply the parameter's pattern, which asks for HTTPS.
		listener := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if notified.Add(1); down.Load() {
				w.WriteHeader(http.StatusBadGateway)
			}
		}))
		defer listener.Close()
		b := &business{deployment: deploy(t, built, parameters{"NotifyUrl": listener.URL, "EmailFrom": "billing@example.com", "Console": "true"})}
		b.checkSettings()
		b.run()
		expect(t, "the app was notified", notified.Load() > 0, true)
		b.notifyTheApp(&notified, &down)
		b.useConsole()
	})

	t.Run("the reconciler meets archives", func(t *testing.T) {
		t.Parallel()
		b := &business{deployment: deploy(t, built, parameters{})}
		b.setUp()
		b.importOldPasses()
		b.pushOverEndedSubscriptions()
	})

	t.Run("the command", func(t *testing.T) { operate(t, built) })
	t.Run("the workflow", func(t *testing.T) { followWorkflow(t, built) })

	t.Run("sam local", func(t *testing.T) { followSamLocal(t, built) })
}

// business takes a deployment through its usual work, with each call to AWS held against its function's role.
type business struct {
	*deployment
	key string
}

// checkSettings expects the CLI to find, in the stack, the settings that the functions were given.
func (b *business) checkSettings() {
	want, err := config.FromEnv(func(name string) string { return b.variables[name] })
	must(b.t, err)
	want.URL, want.AlarmTopic = "http://gateway.invalid", b.admin.Settings.AlarmTopic
	want.Rates = config.Rates{API: 500, Webhooks: 50}
	expect(b.t, "the stack's settings", b.admin.Settings, want)
	expect(b.t, "the alarm topic is an ARN", strings.HasPrefix(want.AlarmTopic, arn("sns", want.Stack)), true)
}

// checkSampleEnv expects events/env.json, once its names are filled in, to give a function what the stack does.
func (b *business) checkSampleEnv() {
	filled := strings.NewReplacer(stackName, b.admin.Settings.Stack, "YOUR_TABLE_NAME", b.admin.Settings.Table).Replace(string(read(b.t, "events/env.json")))
	expect(b.t, "events/env.json", decode[samEnv](b.t, []byte(filled)).Parameters, b.variables)
}

func (b *business) run() {
	b.skipDelay()
	b.setUp()
	b.sell()
	b.sellOldPasses()
	b.serveTheApp()
	b.reopenArchive()
	b.meetFailures()
	b.reconcile()
}

// skipDelay saves the test from waiting out the routine queue's delay.
func (b *business) skipDelay() {
	_, err := sqs.NewFromConfig(config.EmulatorAWS(motoURL(b.t))).SetQueueAttributes(b.t.Context(), &sqs.SetQueueAttributesInput{
		QueueUrl: new(b.queues["RoutineQueue"]), Attributes: map[string]string{"DelaySeconds": "0"},
	})
	must(b.t, err)
}

func (b *business) buy(account, price string) stripefake.Bought {
	bought := b.shop.CheckOut(stripefake.Checkout{Items: stripefake.One(price), ClientReferenceID: account, Email: "buyer@example.com"})
	b.flush()
	return bought
}

// flush delivers the stand-in's new events through the gateway, and runs the processor.
func (b *business) flush() {
	for _, delivery := range b.shop.Deliver(b.t.Context(), b.shop.TakeEvents()...) {
		expect(b.t, "the answer to "+delivery.Event.Type, delivery.Status, http.StatusOK)
	}
	b.drain()
}

func (b *business) call(method, target, body string, wantStatus int) []byte {
	b.t.Helper()
	status, _, reply := exchange(b.t, method, b.gateway+target, http.Header{"Authorization": {"Bearer " + b.key}}, body)
	if status != wantStatus {
		b.t.Fatalf("%s %s was answered with %d: %s", method, target, status, reply)
	}
	return []byte(reply)
}

func (b *business) canExport(account string) bool {
	b.t.Helper()
	_, has := decode[entitlement.Answer](b.t, b.call(http.MethodGet, "/v1/entitlements?account="+account, "", http.StatusOK)).Features["export"]
	return has
}

func (b *business) newKey(scope record.Scope) string {
	_, key, err := b.admin.Keys.Create(b.t.Context(), string(scope), scope, apptest.Tester)
	must(b.t, err)
	return key
}

// setUp does what paidup setup does.
func (b *business) setUp() {
	for name, value := range map[secret.Name]string{
		secret.StripeKey: b.shop.Key(), secret.WebhookSecret: sample.WebhookSecret, secret.NotifySecret: notify.NewSecret(),
	} {
		must(b.t, b.admin.Secrets.Put(b.t.Context(), name, value))
	}
	_, err := b.admin.Rollout.Push(b.t.Context(), sample.Catalog(), rollout.Options{By: apptest.Tester})
	must(b.t, err)
	b.call(http.MethodGet, "/v1/entitlements?account=ann", "", http.StatusUnauthorized)
	b.key = b.newKey(record.ScopeWrite)
}

// mend moves a subscription to a price that has a plan, and to another account.
// Applying that deletes a flag and checks the customer, which ordinary events do not.
func (b *business) mend(bought stripefake.Bought, account string) {
	b.shop.Upgrade(bought.Subscription, stripefake.One(sample.ProYearly), stripefake.Succeeds)
	b.shop.SetMetadata(bought.Subscription, sample.Catalog().AccountKey, account)
}

func (b *business) sell() {
	expect(b.t, "ann can export before buying", b.canExport("ann"), false)
	ann := b.buy("ann", sample.Pro)
	expect(b.t, "ann can export after buying", b.canExport("ann"), true)
	b.shop.Decline(b.shop.Renew(ann.Subscription))
	b.flush()

	b.mend(b.buy("bob-by-mistake", sample.Unmapped), "bob")
	b.flush()
	expect(b.t, "bob can export once his subscription is mended", b.canExport("bob"), true)

	body := `{"id": "evt_payout", "type": "payout.paid", "data": {"object": {"id": "po_1", "object": "payout"}}}`
	signed := http.Header{"Stripe-Signature": {webhook.Sign([]byte(body), time.Now(), sample.WebhookSecret)}}
	_, _, receipt := exchange(b.t, http.MethodPost, b.gateway+webhook.Path, signed, body)
	expect(b.t, "an event of no use", string(decode[webhook.Receipt](b.t, []byte(receipt)).Status), "ignored")
}

func (b *business) serveTheApp() {
	early := b.shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Lifetime), ClientReferenceID: "cat"})
	b.call(http.MethodPost, "/v1/sync", `{"account": "cat", "checkout_session": "`+early.Session+`"}`, http.StatusOK)
	expect(b.t, "cat can export before any webhook", b.canExport("cat"), true)

	unnamed := b.buy("", sample.Pro)
	b.call(http.MethodPost, "/v1/links", `{"account": "dan", "stripe_id": "`+unnamed.Subscription+`"}`, http.StatusOK)
	expect(b.t, "dan can export once linked", b.canExport("dan"), true)
	for _, target := range []string{"/v1/account?account=dan", "/v1/payments?account=dan", "/v1/payments/" + unnamed.Invoice + "/url?account=dan", "/v1/accounts"} {
		b.call(http.MethodGet, target, "", http.StatusOK)
	}

	b.call(http.MethodPost, "/v1/claims", `{"account": "dan", "email": "dan@example.com"}`, http.StatusOK)

	grant := b.call(http.MethodPost, "/v1/grants", `{"account": "eve", "plan": "pro", "for": "7d", "reason": "a trial"}`, http.StatusCreated)
	expect(b.t, "eve can export by a grant", b.canExport("eve"), true)
	b.call(http.MethodPost, "/v1/grants/"+decode[struct{ ID string }](b.t, grant).ID+"/revoke", `{"reason": "it is over"}`, http.StatusOK)
	expect(b.t, "eve can export once it is revoked", b.canExport("eve"), false)
}

// reopenArchive has an account with ended grants buy before a catalogue push has reached it.
func (b *business) reopenArchive() {
	for range 6 {
		grant := b.call(http.MethodPost, "/v1/grants", `{"account": "max", "plan": "pro", "for": "7d", "reason": "a trial"}`, http.StatusCreated)
		b.call(http.MethodPost, "/v1/grants/"+decode[struct{ ID string }](b.t, grant).ID+"/revoke", `{"reason": "it is over"}`, http.StatusOK)
	}
	account, err := record.Fetch(b.t.Context(), b.admin.Store, record.NewAccount("max"))
	must(b.t, err)
	expect(b.t, "max has an archive", account.Archived != 0, true)
	account.Catalog--
	must(b.t, b.admin.Store.Commit(b.t.Context(), record.Put(account)))
	b.buy("max", sample.Lifetime)
	expect(b.t, "max can export", b.canExport("max"), true)
}

func (b *business) meetFailures() {
	answer := func(status int) {
		b.shop.Intercept(func(*http.Request) *stripefake.Fault { return &stripefake.Fault{Status: status} })
	}
	answer(http.StatusServiceUnavailable)
	b.buy("fay", sample.Lifetime)
	expect(b.t, "fay can export while Stripe is down", b.canExport("fay"), false)
	b.shop.Intercept(nil)
	eventually(b.t, "the processor to try again", func() bool {
		b.flush()
		return b.canExport("fay")
	})

	b.setAside()

	answer(http.StatusBadRequest)
	b.buy("gus", sample.Lifetime)
	b.buy("guy", sample.Lifetime) // A replay of one must put the other back.
	b.shop.Intercept(nil)
	dead, err := b.admin.DeadLetters.Depth(b.t.Context())
	must(b.t, err)
	expect(b.t, "dead letters", dead, 2)
}

// setAside has Stripe hang for a purchase, and then fail for it in the routine lane.
func (b *business) setAside() {
	var calls atomic.Int64
	b.shop.Intercept(func(r *http.Request) *stripefake.Fault {
		if calls.Add(1) == 1 {
			<-r.Context().Done()
		}
		return &stripefake.Fault{Status: http.StatusServiceUnavailable}
	})
	b.buy("kit", sample.Lifetime)
	waiting, err := b.admin.Queue.Depth(b.t.Context())
	must(b.t, err)
	expect(b.t, "events left in the prompt lane", waiting, 0)
	eventually(b.t, "the routine lane to try", func() bool {
		b.drain()
		return calls.Load() > 1
	})
	b.shop.Intercept(nil)
	eventually(b.t, "the routine lane to try again", func() bool {
		b.drain()
		return b.canExport("kit")
	})
}

func (b *business) reconcile() {
	renewed := b.buy("lee", sample.Pro)
	hal := b.buy("hal-by-mistake", sample.Unmapped)
	// The first catch-up starts at the first tick, so these events must bear a later time.
	b.shop.Advance(patience)
	b.mend(hal, "hal")
	b.shop.Renew(renewed.Subscription)
	lost := b.shop.TakeEvents()

	b.functions["Reconciler"].invoke(read(b.t, "events/reconciler.json"))
	expect(b.t, "hal can export though the events were lost", b.canExport("hal"), true)
	b.flush()
	caught, err := b.admin.Ledger.Event(b.t.Context(), lost[0].ID)
	must(b.t, err)
	expect(b.t, "a lost event", caught.Status, record.Done)
	waiting, err := b.admin.Outbox.Waiting(b.t.Context(), 0)
	must(b.t, err)
	expect(b.t, "notifications still waiting", len(waiting), 0)
}

// notifyTheApp follows a notification by the queue, one that the reconciler must retry, and one that the reconciler makes.
func (b *business) notifyTheApp(notified *atomic.Int64, down *atomic.Bool) {
	t, before := b.t, notified.Load()
	ida := b.buy("ida", sample.Pro)
	expect(t, "notifications of a purchase, with no run of the reconciler", notified.Load()-before, 1)
	down.Store(true)
	b.buy("jo", sample.Pro)
	down.Store(false)

	b.shop.Cancel(ida.Subscription)
	b.shop.TakeEvents()
	schedule, err := record.Fetch(t.Context(), b.admin.Store, record.NewSchedule())
	must(t, err)
	run, err := record.Fetch(t.Context(), b.admin.Store, record.NewRun(schedule.Latest))
	must(t, err)
	run.Started = run.Started.Add(-entitlement.Day)
	must(t, b.admin.Store.Commit(t.Context(), record.Put(run)))
	eventually(t, "every notification to be delivered", func() bool {
		b.functions["Reconciler"].invoke(read(t, "events/reconciler.json"))
		b.drain()
		waiting, err := b.admin.Outbox.Waiting(t.Context(), 0)
		must(t, err)
		return len(waiting) == 0
	})
	expect(t, "attempts, with the one that failed", notified.Load()-before, 4)
}
