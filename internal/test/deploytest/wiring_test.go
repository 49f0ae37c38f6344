package deploytest

import (
	"context"
	"errors"
	"io"
	"iter"
	"log/slog"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/notify"
	"github.com/paidup-dev/paidup/internal/ops/metric"
	"github.com/paidup-dev/paidup/internal/ops/secret"
	"github.com/paidup-dev/paidup/internal/record"
)

// prober makes, through a deployment's own adapters, every call to AWS that an exit can come to. The answers do not matter.
type prober struct {
	app.Ports
	ctx      context.Context //nolint:containedctx // It lives for one test.
	settings config.Settings
}

// anywhere is a record that no condition on keys allows. A key is data, so a call of the table is taken to be for any.
func anywhere(sort string) record.Record {
	return &record.Meta{Key: record.Key{Partition: "?", Sort: sort}}
}

func (p prober) commit(writes ...record.Write) { _ = p.Store.Commit(p.ctx, writes...) }

func (p prober) walk(entries iter.Seq2[record.Entry, error]) {
	for range entries { //nolint:revive // Only the calls matter.
	}
}

func (p prober) secret(name secret.Name) { _, _ = p.Secrets.Get(p.ctx, name) }

func (p prober) send(queues ...app.Queue) {
	for _, q := range queues {
		_ = q.Send(p.ctx, record.Trigger{ID: "evt_1"})
	}
}

func (p prober) delay(queues ...app.Queue) {
	for _, q := range queues {
		_ = q.Delay(p.ctx, ledger.Message{}, 0)
	}
}

func (p prober) receive(queues ...app.Queue) {
	for _, q := range queues {
		_, _ = q.Receive(p.ctx, 0)
	}
}

func (p prober) delete(queues ...app.Queue) {
	for _, q := range queues {
		_ = q.Delete(p.ctx, ledger.Message{})
	}
}

func (p prober) notificationSecret() {
	if p.settings.NotifyURL != "" {
		p.secret(secret.NotifySecret)
	}
}

func aNotification() *record.Notification {
	return record.NewNotification(record.ToApp, record.EntitlementsChanged, "1", record.NotificationData{Account: "ann"}, 1)
}

// probes has what each exit does, as app.New wires it. One with no caller is the same for every caller.
var probes = map[exit]func(prober){
	{to: "dynamo.Table.Get"}: func(p prober) {
		_ = errors.Join(p.Store.Get(p.ctx, anywhere("a")), p.Store.Get(p.ctx, anywhere("a"), anywhere("b")))
	},
	{to: "dynamo.Table.Commit"}: func(p prober) {
		p.commit(record.Put(anywhere("a")))
		p.commit(record.Put(anywhere("a")), record.Check(anywhere("b")), record.Set(anywhere("c")), record.Delete(anywhere("d")))
	},
	{to: "dynamo.Table.Admit"}: func(p prober) {
		_, _ = p.Store.Admit(p.ctx, ledger.NewPending(record.Trigger{ID: "evt_1"}, p.Now()))
	},
	{to: "dynamo.stored.Decode"}: func(prober) {}, // It decodes what a query has already fetched.
	{to: "dynamo.Table.Under"}:   func(p prober) { p.walk(p.Store.Under(p.ctx, anywhere("").Header().Key)) },
	{to: "dynamo.Table.Part"}:    func(p prober) { p.walk(p.Store.Part(p.ctx, anywhere("").Header().Key, record.Range{})) },
	{to: "dynamo.Table.List"}: func(p prober) {
		for _, r := range []record.Range{{List: record.Accounts}, {List: record.AccountsDue}} {
			p.walk(p.Store.List(p.ctx, r))
		}
	},

	{"ledger", "queue.Queue.Send"}:       func(p prober) { p.send(p.Queue, p.Routine) },
	{"ledger", "queue.Queue.Receive"}:    func(p prober) { p.receive(p.DeadLetters) },
	{"ledger", "queue.Queue.Delete"}:     func(p prober) { p.delete(p.DeadLetters) },
	{"ledger", "queue.Queue.Delay"}:      func(p prober) { p.delay(p.DeadLetters) },
	{to: "queue.Queue.Depth"}:            func(p prober) { _, _ = p.DeadLetters.Depth(p.ctx) },
	{"processor", "queue.Queue.Send"}:    func(p prober) { p.send(p.DeadLetters, p.Routine) },
	{"processor", "queue.Queue.Receive"}: func(p prober) { p.receive(p.Queue) },
	{"processor", "queue.Queue.Delete"}:  func(p prober) { p.delete(p.Queue) },
	{"processor", "queue.Queue.Delay"}:   func(p prober) { p.delay(p.Queue, p.Routine) },
	{to: "queue.Notifications.Send"}: func(p prober) {
		if p.Notifications != nil {
			_ = p.Notifications.Send(p.ctx, nil)
		}
	},

	{"stripeapi", "secret.Cached.Get"}:     func(p prober) { p.secret(secret.StripeKey) },
	{"stripeapi", "secret.Cached.Refresh"}: func(p prober) { p.secret(secret.StripeKey) },
	// These two are secret.Signing.
	{"secret", "secret.Cached.Get"}:     func(p prober) { p.secret(secret.WebhookSecret) },
	{"secret", "secret.Cached.Refresh"}: func(p prober) { p.secret(secret.WebhookSecret) },
	{"notify", "secret.Cached.Get"}:     prober.notificationSecret,
	{"notify", "secret.Cached.Refresh"}: prober.notificationSecret,
	{to: "mail.SES.Post"}: func(p prober) {
		if p.settings.EmailFrom != "" {
			_ = p.Post(p.ctx, notify.Mail{})
		}
	},
}

// wiring is what a function's main hands to Lambda.
type wiring struct {
	entries, never []string
	// narrow gives the only calls of the table, word for word, of a function whose role allows only some keys.
	narrow map[string]func(prober)
}

func wiringOf(function string, s config.Settings) wiring {
	switch function {
	case "Receiver":
		return wiring{entries: []string{"webhook.Handler.ServeHTTP"}, narrow: map[string]func(prober){
			"l.Store.Commit(ctx, record.Put(event))": func(p prober) { p.commit(record.Put(record.NewEvent("evt_1"))) },
		}}
	case "Processor":
		// Its two queues are never a ledger.Lanes.
		return wiring{entries: []string{"processor.Lanes.Serve"}, never: []string{"ledger.Lanes."}}
	case "Notifier":
		// Only the app's notifications are queued.
		return wiring{entries: []string{"notify.Outbox.DeliverNew"}, never: []string{"notify.Email."}, narrow: map[string]func(prober){
			"record.Fetch(ctx, o.Store, &record.Notification{…})": func(p prober) { _ = p.Store.Get(p.ctx, aNotification()) },
			"o.Store.Commit(ctx, record.Put(n))":                  func(p prober) { p.commit(record.Put(aNotification())) },
			"o.Store.Commit(ctx, record.Delete(n))":               func(p prober) { p.commit(record.Delete(aNotification())) },
		}}
	case "Reconciler":
		return wiring{entries: []string{"reconcile.Reconciler.Tick"}}
	}
	if s.Console {
		// Only paidup dev's console compares with Stripe itself. A deployed one asks the reconciler to.
		return wiring{entries: []string{"api.", "console."}, never: []string{"reconcile.Reconciler.Compare"}}
	}
	return wiring{entries: []string{"api."}}
}

// Do turns every call away, once the role has been asked.
func (r *role) Do(call *http.Request) (*http.Response, error) {
	r.check(call)
	return &http.Response{StatusCode: http.StatusBadRequest, Header: http.Header{}, Body: io.NopCloser(strings.NewReader("{}"))}, nil
}

var queueArn = regexp.MustCompile(`(\w*Queue)\.Arn`)

// roleOf reads a function's role from the template, in which a resource's name is its logical id.
func roleOf(t *testing.T, stack template, function string) *role {
	text := strings.ReplaceAll(string(stack.Resources[function+"Role"].Properties), "Table.Arn", arn("dynamodb", "table/Table"))
	r := &role{t: t, function: function}
	for _, policy := range decode[struct {
		Policies []struct {
			PolicyDocument struct{ Statement []statement }
		}
	}](t, []byte(queueArn.ReplaceAllString(text, arn("sqs", "$1")))).Policies {
		r.statements = append(r.statements, policy.PolicyDocument.Statement...)
	}
	return r
}

// The calls come from the source, not from a story, so a path that no test takes is checked too.
func TestEachRoleAllowsWhatItsFunctionCanCallAndNoMore(t *testing.T) {
	code := loadFunctions(t)
	for _, given := range everySetting() {
		stack := source(t, given)
		t.Run("with "+strings.Join(slices.Sorted(maps.Keys(given)), " "), func(t *testing.T) {
			for function := range ofType[function](t, stack, "AWS::Serverless::Function") {
				checkRole(t, code, stack, function)
			}
		})
	}
}

func checkRole(t *testing.T, code *program, stack template, function string) {
	settings, err := config.FromEnv(func(name string) string { return stack.Globals.Function.Environment.Variables[name] })
	must(t, err)
	r, cfg := roleOf(t, stack, function), config.EmulatorAWS("http://127.0.0.1")
	cfg.HTTPClient = r
	p := prober{app.AWS(settings, cfg, slog.New(slog.DiscardHandler), metric.Discard), t.Context(), settings}

	var polled []string
	for _, event := range decode[struct {
		Events map[string]struct{ Properties struct{ Queue string } }
	}](t, stack.Resources[function].Properties).Events {
		if queue, ok := strings.CutSuffix(event.Properties.Queue, ".Arn"); ok {
			polled = append(polled, queue)
		}
	}
	r.hostedBy(arn("logs", "log-group:"+function+"Logs:*"), polled...)

	w := wiringOf(function, settings)
	for e, where := range code.exits(reach{w.entries, w.never, slices.Collect(maps.Keys(w.narrow))}) {
		r.function = function + ", at " + where.String() + ","
		if probe, ok := w.narrow[e.to]; ok {
			probe(p)
		} else if probe, ok := probes[e]; ok {
			probe(p)
		} else if probe, ok := probes[exit{to: e.to}]; ok {
			probe(p)
		} else {
			t.Errorf("%s calls %s from package %s: say in probes what that asks of AWS", r.function, e.to, e.from)
		}
	}
	expect(t, "what "+function+" may do and has no code for", r.unused(), nil)
}

func TestThePublicReceiverCanReachNeitherStripesKeyNorAnAccount(t *testing.T) {
	receiver := roleOf(t, source(t, nil), "Receiver")
	for _, req := range []request{
		{action: "ssm:GetParameter", resource: arn("ssm", "parameter"+secret.StripeKey.Under("/paidup/"+stackName))},
		{"dynamodb:PutItem", arn("dynamodb", "table/Table"), map[string]string{"dynamodb:LeadingKeys": record.NewAccount("ann").Key.Partition}},
	} {
		if _, allowed := receiver.grantFor(req); allowed {
			t.Errorf("the receiver is allowed %+v", req)
		}
	}
}
