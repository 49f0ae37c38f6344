//go:build deployed

package deploytest

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/aws/lambdaio"
	"github.com/paidup-dev/paidup/internal/aws/stack"
	"github.com/paidup-dev/paidup/internal/ops/metric"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/memtable"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/web/webhook"
)

// created is what testdata/deploy.py prints.
type created struct {
	Translated json.RawMessage
	Functions  map[string]struct {
		function
		Statements []statement
		LogGroup   string
	}
}

// deployment is the template, created in moto, with its functions running.
type deployment struct {
	t          *testing.T
	translated template
	// admin works on the stack as the CLI does, with no role in its way.
	admin     *app.App
	shop      *stripefake.Stripe
	functions map[string]running
	roles     map[string]*role
	// variables are those that the template gives every function.
	variables map[string]string
	// pollers holds one for each event source, by its queue's logical id.
	pollers map[string]*local.Poller
	// queues gives each queue's URL by logical id.
	queues map[string]string
	// gateway and stripe are where the routes and the stand-in listen.
	gateway, stripe string
}

func motoURL(t *testing.T) string {
	address := os.Getenv("MOTO_URL")
	if !strings.HasPrefix(address, "http://127.0.0.1:") || os.Getenv("SAM_PYTHON") == "" {
		t.Fatal("the deployed tag needs MOTO_URL=http://127.0.0.1:PORT, and SAM_PYTHON set to a Python that has samtranslator: use .ci/run deployed")
	}
	return address
}

func deploy(t *testing.T, built binaries, given parameters) *deployment {
	d := &deployment{t: t, shop: sample.Shop(time.Now)}
	stripe := httptest.NewServer(d.shop)
	t.Cleanup(stripe.Close)
	d.stripe = stripe.URL
	d.create("paidup-"+strings.ToLower(rand.Text()[:8]), built, given)
	return d
}

// create makes a stack from the template, and runs the given binaries as its functions.
func (d *deployment) create(name string, built binaries, given parameters) {
	t, moto := d.t, motoURL(d.t)
	cmd := exec.CommandContext(t.Context(), os.Getenv("SAM_PYTHON"), "testdata/deploy.py", root+"/template.yaml", moto, name, string(encode(t, given)))
	cmd.Env, cmd.Stderr = []string{"AWS_DEFAULT_REGION=us-east-1", "AWS_EC2_METADATA_DISABLED=true"}, t.Output()
	printed, err := cmd.Output()
	must(t, err)
	made := decode[created](t, printed)

	cfg := config.EmulatorAWS(moto)
	settings, err := stack.Settings(t.Context(), cfg, name)
	must(t, err)
	d.translated = resolve(t, made.Translated, given)
	d.admin = app.New(settings, app.AWS(settings, cfg, slog.New(slog.DiscardHandler), metric.Discard))
	d.functions, d.roles, d.pollers = map[string]running{}, map[string]*role{}, map[string]*local.Poller{}
	d.queues = map[string]string{"Queue": settings.QueueURL, "RoutineQueue": settings.RoutineQueueURL, "NotificationQueue": settings.NotificationQueueURL}
	sources := ofType[struct{ EventSourceArn, FunctionName string }](t, d.translated, "AWS::Lambda::EventSourceMapping")

	var table sync.Mutex
	for id, f := range made.Functions {
		r := &role{t: t, function: id, statements: f.Statements}
		endpoint := r.proxy(moto, &table)
		var polled []string
		for _, source := range sources {
			if queue := strings.TrimSuffix(source.EventSourceArn, ".Arn"); source.FunctionName == id {
				d.pollers[queue] = local.NewPoller(endpoint, d.queues[queue], d.handler(id))
				polled = append(polled, path.Base(d.queues[queue]))
			}
		}
		r.hostedBy(f.LogGroup, polled...)

		d.variables = maps.Clone(f.Environment.Variables)
		f.Environment.Variables["PAIDUP_AWS_ENDPOINT"], f.Environment.Variables["PAIDUP_STRIPE_URL"] = endpoint, d.stripe
		d.roles[id], d.functions[id] = r, start(t, built[id], f.function)
	}
	d.serveGateway()
	d.shop.SetEndpoint(d.gateway+webhook.Path, sample.WebhookSecret)
}

// proxy returns an AWS endpoint that holds each call against the role, and passes it on.
func (r *role) proxy(endpoint string, table *sync.Mutex) string {
	target, err := url.Parse(endpoint)
	must(r.t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, call *http.Request) {
		r.check(call)
		// When moto cancels a transaction it puts back a copy of the whole table, and so undoes any write made meanwhile.
		if memtable.IsRequest(call) {
			table.Lock()
			defer table.Unlock()
		} else if call.Header.Get("X-Amz-Target") == "AmazonSQS.ReceiveMessage" {
			r.shortenPoll(call)
		}
		forward.ServeHTTP(w, call)
	}))
	r.t.Cleanup(server.Close)
	return server.URL
}

// shortenPoll saves the test from waiting out the second for which the processor polls at the end of each invocation.
func (r *role) shortenPoll(call *http.Request) {
	const pollWait, shortened = `"WaitTimeSeconds":1`, 100 * time.Millisecond
	body, err := io.ReadAll(call.Body)
	must(r.t, err)
	if bytes.Contains(body, []byte(pollWait+"}")) {
		time.Sleep(shortened)
		body = bytes.Replace(body, []byte(pollWait), []byte(`"WaitTimeSeconds":0`), 1)
	}
	call.Body = io.NopCloser(bytes.NewReader(body))
}

func (d *deployment) handler(id string) lambdaio.SQSHandler {
	return func(_ context.Context, event events.SQSEvent) (events.SQSEventResponse, error) {
		return decode[events.SQSEventResponse](d.t, d.functions[id].invoke(encode(d.t, event))), nil
	}
}

// drain has the functions take all that is ready on each queue.
func (d *deployment) drain() {
	for _, queue := range []string{"Queue", "RoutineQueue", "NotificationQueue"} {
		if poller := d.pollers[queue]; poller != nil {
			must(d.t, poller.Drain(d.t.Context()))
		}
	}
}

// serveGateway plays the HTTP API, with the routes that the translated template has.
func (d *deployment) serveGateway() {
	mux := http.NewServeMux()
	for route, id := range routesOf(d.t, d.translated) {
		mux.HandleFunc(strings.NewReplacer("ANY ", "", "+}", "...}").Replace(route), func(w http.ResponseWriter, r *http.Request) {
			body, err := io.ReadAll(r.Body)
			must(d.t, err)
			cookies := r.Header.Values("Cookie")
			r.Header.Del("Cookie")
			event := lambdaio.GatewayEvent(r.Method, r.URL.RequestURI(), r.Header, body)
			event.Cookies = cookies
			reply := decode[events.APIGatewayV2HTTPResponse](d.t, d.functions[id].invoke(encode(d.t, event)))
			for name, value := range reply.Headers {
				w.Header().Set(name, value)
			}
			w.Header()["Set-Cookie"] = reply.Cookies
			w.WriteHeader(reply.StatusCode)
			_, _ = io.WriteString(w, reply.Body)
		})
	}
	server := httptest.NewServer(mux)
	d.t.Cleanup(server.Close)
	d.gateway = server.URL
}
