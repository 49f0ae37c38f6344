package bench

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/paidup-dev/paidup/internal/aws/lambdaio"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/rie"
	"github.com/paidup-dev/paidup/internal/web/webhook"
)

// timeout is the longest of the template's, the reconciler's.
const timeout = 300 * time.Second

// unpaced is an allowance of reads that no benchmark reaches.
const unpaced = 100000

// rig is one installation for the binaries to work on.
type rig struct {
	binaries string
	out      io.Writer
	scale    int

	*local.Instance
	shop *stripefake.Stripe
	// meter is all of AWS to the binaries.
	meter *meter
	env   []string
	stops []func()
	// notified counts what the app has been sent.
	notified atomic.Int64
}

func (r *rig) printf(format string, args ...any) { _, _ = fmt.Fprintf(r.out, format+"\n", args...) }

// with sets the rig up around a benchmark.
func (r *rig) with(ctx context.Context, benchmark func(context.Context, *rig) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	app, err := serve(ctx, http.HandlerFunc(func(http.ResponseWriter, *http.Request) { r.notified.Add(1) }))
	if err != nil {
		return err
	}
	r.shop = sample.Shop(time.Now)
	options := local.Options{Endpoint: local.Emulator(), Catalog: new(sample.Catalog()), NotifyURL: app, Limits: &local.Limits{ReadsPerSecond: unpaced}}
	if err := local.ServeStandIn(ctx, r.shop, sample.WebhookSecret, &options); err != nil {
		return err
	}
	if r.Instance, err = local.New(ctx, options); err != nil {
		return err
	}
	settings := r.Settings
	r.meter = &meter{emulator: settings.AWSEndpoint}
	if settings.AWSEndpoint, err = serve(ctx, r.meter); err != nil {
		return err
	}
	r.env = append(settings.Env(), "SECRET="+sample.WebhookSecret)
	defer func() {
		for _, stop := range r.stops {
			stop()
		}
	}()
	return benchmark(ctx, r)
}

func serve(ctx context.Context, h http.Handler) (url string, err error) {
	server, err := local.Listen(ctx, local.AnyPort)
	if err != nil {
		return "", err
	}
	go server.Serve(h) //nolint:errcheck // If it stops, the next request says so.
	return server.URL, nil
}

// start runs functions until the benchmark ends, unless they are stopped before.
func (r *rig) start(ctx context.Context, names ...string) ([]*rie.Function, error) {
	var functions []*rie.Function
	for _, name := range names {
		f, err := rie.Start(ctx, filepath.Join(r.binaries, name), timeout, r.env, nil)
		if err != nil {
			return nil, err
		}
		functions, r.stops = append(functions, f), append(r.stops, f.Stop)
	}
	return functions, nil
}

// request invokes a function behind the gateway, which must answer 200. It returns how long the invocation took.
func request(ctx context.Context, f *rie.Function, event events.APIGatewayV2HTTPRequest) (time.Duration, error) {
	payload, err := json.Marshal(event)
	if err != nil {
		return 0, err
	}
	began := time.Now()
	result, err := f.Invoke(ctx, payload)
	took := time.Since(began)
	var response events.APIGatewayV2HTTPResponse
	if err == nil && (json.Unmarshal(result, &response) != nil || response.StatusCode != http.StatusOK) {
		err = fmt.Errorf("%s was answered with %s", event.RawPath, result)
	}
	return took, err
}

// deliver signs an event now and posts it to a receiver.
func deliver(ctx context.Context, f *rie.Function, event stripefake.Event) (time.Duration, error) {
	header := http.Header{"Stripe-Signature": {stripefake.Sign(event.Body, time.Now(), sample.WebhookSecret)}}
	return request(ctx, f, lambdaio.GatewayEvent(http.MethodPost, webhook.Path, header, event.Body))
}

// drain gives the processor all that is in its two queues, in batches of one, two and so on up to size.
func (r *rig) drain(ctx context.Context, processor *rie.Function, size int) error {
	return cmp.Or(r.drainQueue(ctx, r.Settings.QueueURL, processor, size), r.drainQueue(ctx, r.Settings.RoutineQueueURL, processor, size))
}

func (r *rig) drainQueue(ctx context.Context, url string, f *rie.Function, size int) error {
	for n := 0; ; n++ {
		batch := r.meter.receive(url, 1+n%size)
		if len(batch) == 0 {
			return nil
		}
		payload, err := json.Marshal(events.SQSEvent{Records: batch})
		if err != nil {
			return err
		}
		result, err := f.Invoke(ctx, payload)
		var response events.SQSEventResponse
		if err == nil && (json.Unmarshal(result, &response) != nil || len(response.BatchItemFailures) > 0) {
			err = fmt.Errorf("a batch was answered with %s", result)
		}
		if err != nil {
			return err
		}
	}
}

// accountID is as long as a UUID, which most apps use.
func accountID(n int) string {
	return fmt.Sprintf("%08x-5c1e-4b7a-9d3f-%012x", n*2654435761%(1<<32), n)
}

func (r *rig) buy(n int, price string) stripefake.Bought {
	return r.shop.CheckOut(stripefake.Checkout{Items: stripefake.One(price), ClientReferenceID: accountID(n)})
}
