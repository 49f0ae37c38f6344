package acceptance

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/google/go-cmp/cmp"

	"github.com/paidup-dev/paidup/internal/aws/lambdaio"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/ops/metric"
	"github.com/paidup-dev/paidup/internal/ops/secret"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
	"github.com/paidup-dev/paidup/internal/web/webhook"
)

const (
	day = apptest.Day
	// A month bought at the start is paid until t1, and gives access for the leeway beyond.
	t1       = "2027-02-01 09:00"
	t1Leeway = "2027-02-04 09:00"
	t1Grace  = "2027-02-08 09:00"
	t2Leeway = "2027-03-04 09:00"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, what, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("%s is %q; want it to contain %q", what, got, want)
	}
}

// subscribe buys Pro for ann and returns the subscription's first event, undelivered.
func subscribe(w *apptest.World) (stripefake.Bought, stripefake.Event) {
	bought := w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: "ann"})
	return bought, only(w.Shop.TakeEvents(), "customer.subscription.created")[0]
}

func only(all []stripefake.Event, types ...string) (found []stripefake.Event) {
	for _, kind := range types {
		for _, event := range all {
			if event.Type == kind {
				found = append(found, event)
			}
		}
	}
	return found
}

func send(t *testing.T, w *apptest.World, header, signature, body string, base64Encoded bool) int {
	t.Helper()
	event := events.APIGatewayV2HTTPRequest{RawPath: webhook.Path, Headers: map[string]string{header: signature}, Body: body, IsBase64Encoded: base64Encoded}
	event.RequestContext.HTTP.Method = http.MethodPost
	response, err := lambdaio.HTTP(w.Receiver)(t.Context(), event)
	w.Must(err)
	return response.StatusCode
}

func sendSigned(t *testing.T, w *apptest.World, body []byte, signature string) int {
	t.Helper()
	return send(t, w, "stripe-signature", signature, string(body), false)
}

func ledgerSize(t *testing.T, w *apptest.World) int {
	t.Helper()
	all, err := w.Ledger.List(t.Context(), ledger.Filter{})
	w.Must(err)
	return len(all)
}

func TestCase01RawBytesAreVerified(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	bought, _ := subscribe(w)
	body := fmt.Sprintf("{\n  \"type\": \"customer.subscription.updated\",\n  \"id\": \"evt_1\",\n  \"data\": {\n    \"object\": {\n"+
		"      \"id\": %q,\n      \"object\": \"subscription\",\n      \"description\": \"专业版 🎉\"\n    }\n  }\n}", bought.Subscription)
	signature := stripefake.Sign([]byte(body), w.Now(), sample.WebhookSecret)

	var compact bytes.Buffer
	w.Must(json.Compact(&compact, []byte(body)))
	equal(t, "re-serialised", sendSigned(t, w, compact.Bytes(), signature), 400)
	equal(t, "events written by it", ledgerSize(t, w), 0)
	equal(t, "plain", sendSigned(t, w, []byte(body), signature), 200)
	equal(t, "base64", send(t, w, "stripe-signature", signature, base64.StdEncoding.EncodeToString([]byte(body)), true), 200)
	w.Drain()
	w.Expect("ann", "export", t1Leeway)
}

func TestCase02HeaderIsNotSplitAtCommas(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	_, event := subscribe(w)
	signature := stripefake.Sign(event.Body, w.Now(), sample.WebhookSecret) + ",v0=junk,secret=whsec_***abc=="
	for _, header := range []string{"stripe-signature", "Stripe-Signature"} {
		equal(t, header, send(t, w, header, signature, string(event.Body), false), 200)
	}
}

func TestCase03RolledSecrets(t *testing.T) {
	t.Parallel()
	for _, held := range []string{"whsec_old", "whsec_new\n", "whsec_old, whsec_new"} {
		w := apptest.New(t, func(o *local.Options) { o.WebhookSecret = held })
		_, event := subscribe(w)
		equal(t, "old first, holding "+held, sendSigned(t, w, event.Body, stripefake.Sign(event.Body, w.Now(), "whsec_old", "whsec_new")), 200)
		equal(t, "new first, holding "+held, sendSigned(t, w, event.Body, stripefake.Sign(event.Body, w.Now(), "whsec_new", "whsec_old")), 200)

		w.Must(w.Secrets.Put(t.Context(), secret.WebhookSecret, "whsec_newest"))
		w.Advance(10 * time.Second)
		equal(t, "a warm function, just after the change", sendSigned(t, w, event.Body, stripefake.Sign(event.Body, w.Now(), "whsec_newest")), 200)
		equal(t, "the withdrawn secrets", sendSigned(t, w, event.Body, stripefake.Sign(event.Body, w.Now(), "whsec_old", "whsec_new")), 400)
	}
}

func TestCase04EmptySecretVerifiesNothing(t *testing.T) {
	t.Parallel()
	for held, want := range map[string]int{"": 503, " ": 503, " , ": 503, "whsec_real,": 400} {
		w := apptest.New(t, func(o *local.Options) { o.WebhookSecret = held })
		_, event := subscribe(w)
		equal(t, fmt.Sprintf("status holding %q", held), sendSigned(t, w, event.Body, stripefake.Sign(event.Body, w.Now(), "")), want)
		equal(t, "events written", ledgerSize(t, w), 0)
		equal(t, "failed deliveries", w.Out.Sum(metric.DeliveriesFailed), 1)
		if want == 400 {
			contains(t, "the log", w.Out.Log(), "blank entry")
		} else {
			contains(t, "the log", w.Out.Log(), "run paidup setup")
		}
	}
}

func TestCase05TimestampTolerance(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	_, event := subscribe(w)
	for offset, want := range map[time.Duration]int{-301 * time.Second: 400, 301 * time.Second: 400, -5 * time.Minute: 200, 5 * time.Minute: 200} {
		equal(t, offset.String(), sendSigned(t, w, event.Body, stripefake.Sign(event.Body, w.Now().Add(offset), sample.WebhookSecret)), want)
	}
}

func TestCase06RedriveAfterRotation(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	_, event := subscribe(w)
	w.Shop.Intercept(func(*http.Request) *stripefake.Fault { return &stripefake.Fault{Status: 400} })
	w.Deliver(event)
	w.Drain()
	equal(t, "status", w.Event(event.ID).Status, record.Failed)
	dead, err := w.Ledger.Peek(t.Context(), w.DeadLetters)
	w.Must(err)
	equal(t, "dead letters", len(dead), 1)

	w.Shop.Intercept(nil)
	w.Advance(3 * day)
	w.Chores()
	w.Expect("ann", "export", "none")
	w.Must(w.Secrets.Put(t.Context(), secret.WebhookSecret, "whsec_rotated"))
	moved, _, err := w.Ledger.Redrive(t.Context(), w.DeadLetters, apptest.Tester)
	w.Must(err)
	equal(t, "redriven", moved, []string{event.ID})
	w.Drain()
	w.Expect("ann", "export", t1Leeway)
	equal(t, "dead letters", w.DeadLetterCount(), 0)
}

func TestCase07AnyEnvelope(t *testing.T) {
	t.Parallel()
	for name, shape := range map[string]string{
		"2011":          `{"id":"evt_1","type":"invoice.paid","api_version":"2011-01-01","request":"req_1","data":{"object":{"id":"INVOICE","object":"invoice","lines":{"subscriptions":[]}}}}`,
		"with a parent": `{"id":"evt_1","type":"invoice.paid","api_version":"2026-12-16.endive","data":{"object":{"id":"INVOICE","object":"invoice","parent":{"subscription_details":{"subscription":"SUB"}}}}}`,
		"null parent":   `{"id":"evt_1","type":"invoice.paid","data":{"object":{"id":"INVOICE","object":"invoice","parent":null,"customer":null}}}`,
		"yet to come":   `{"id":"evt_1","type":"invoice.blessed","created":[1],"data":{"object":{"parent":"x","customer":{"ref":1},"subscription":[2],"id":"INVOICE","object":"invoice"}}}`,
		"thin":          `{"id":"evt_1","object":"v2.core.event","type":"v1.invoice.paid","created":"2027-01-01T09:00:00Z","related_object":{"id":"INVOICE","type":"invoice","url":"/v1/elsewhere"}}`,
		"thin checkout": `{"id":"evt_1","object":"v2.core.event","type":"v1.checkout.session.completed","related_object":{"id":"SESSION","type":"checkout.session"}}`,
		"500 KB":        `{"id":"evt_1","type":"invoice.paid","data":{"object":{"id":"INVOICE","object":"invoice","footer":"` + strings.Repeat("x", 500<<10) + `"}}}`,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := apptest.New(t)
			bought, _ := subscribe(w)
			body := strings.NewReplacer("INVOICE", bought.Invoice, "SUB", bought.Subscription, "SESSION", bought.Session).Replace(shape)
			equal(t, "status", w.Post([]byte(body)), 200)
			w.Drain()
			w.Expect("ann", "export", t1Leeway)
			event := w.Event("evt_1")
			equal(t, "the ledger's entry", []string{string(event.Status), event.Purchase}, []string{"done", bought.Subscription})
		})
	}
}

func TestCase08EventsOfNoUse(t *testing.T) {
	t.Parallel()
	subscription := `"type":"customer.subscription.updated","data":{"object":{"id":"sub_1","object":"subscription"}}`
	for name, tc := range map[string]struct{ key, fields string }{
		"another kind":       {"sk_test_1", `"type":"invoice.paid","data":{"object":{"id":"txi_1","object":"tax_id"}}`},
		"upcoming invoice":   {"sk_test_1", `"type":"invoice.upcoming","data":{"object":{"object":"invoice","subscription":"sub_1"}}`},
		"thin, no object":    {"sk_test_1", `"type":"v2.core.event_destination.ping"`},
		"live at test":       {"sk_test_1", `"livemode":true,` + subscription},
		"test at live":       {"rk_live_1", `"livemode":false,` + subscription},
		"Connect":            {"sk_test_1", `"account":"acct_1",` + subscription},
		"Connect by context": {"sk_test_1", `"context":"acct_1/acct_2",` + subscription},
	} {
		w := apptest.New(t, func(o *local.Options) { o.StripeKey = tc.key })
		equal(t, name, w.Post([]byte(`{"id":"evt_1",`+tc.fields+`}`)), 200)
		w.Drain()
		equal(t, name+": status", w.Event("evt_1").Status, record.Ignored)
		equal(t, name+": Stripe calls", w.Shop.Calls(), 0)
	}
}

func TestCase09NothingIsLostBetweenPutAndSend(t *testing.T) {
	t.Parallel()
	failSends := func(operation string) apptest.Fault {
		if operation == "SendMessage" {
			return apptest.Unreachable
		}
		return apptest.NoFault
	}
	t.Run("the send fails and Stripe retries", func(t *testing.T) {
		t.Parallel()
		w := apptest.New(t)
		_, event := subscribe(w)
		w.AWS.Break(failSends)
		equal(t, "status", w.Post(event.Body), 503)
		w.AWS.Break(nil)
		w.Advance(time.Minute)
		w.Deliver(event)
		w.Drain()
		w.Expect("ann", "export", t1Leeway)
		equal(t, "first received", w.Event(event.ID).Received.UTC(), apptest.Start)
	})
	t.Run("the put's reply is lost", func(t *testing.T) {
		t.Parallel()
		w := apptest.New(t)
		_, event := subscribe(w)
		var once sync.Once
		w.AWS.Break(func(operation string) (fault apptest.Fault) {
			if operation == "UpdateItem" {
				once.Do(func() { fault = apptest.ReplyLost })
			}
			return fault
		})
		w.Deliver(event)
		w.Drain()
		w.Expect("ann", "export", t1Leeway)
	})
	t.Run("a crash between the two, and no retry", func(t *testing.T) {
		t.Parallel()
		w := apptest.New(t)
		_, event := subscribe(w)
		ctx, crash := context.WithCancel(t.Context())
		w.AWS.Break(func(operation string) apptest.Fault {
			if operation == "SendMessage" {
				crash()
			}
			return failSends(operation)
		})
		header := http.Header{"Stripe-Signature": {stripefake.Sign(event.Body, w.Now(), sample.WebhookSecret)}}
		_, err := lambdaio.HTTP(w.Receiver)(ctx, lambdaio.GatewayEvent(http.MethodPost, webhook.Path, header, event.Body))
		w.Must(err)
		w.AWS.Break(nil)
		w.Chores()
		w.Expect("ann", "export", "none")
		w.Advance(ledger.Overdue)
		w.Chores()
		w.Expect("ann", "export", t1Leeway)
	})
}

func TestCase10TableDownAtReceipt(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	_, event := subscribe(w)
	w.AWS.Break(func(operation string) apptest.Fault {
		if operation == "GetParameter" {
			return apptest.NoFault
		}
		return apptest.Unreachable
	})
	equal(t, "status", w.Post(event.Body), 503)
	equal(t, "status of an event of no use", w.Post([]byte(`{"id":"evt_2","type":"ping"}`)), 503)
	equal(t, "failed deliveries", w.Out.Sum(metric.DeliveriesFailed), 2)
	status, _ := w.Call(http.MethodGet, "/v1/entitlements?account=ann", w.APIKey, "")
	equal(t, "status of an access check", status, 503)
}

func TestBadRequestsWriteNothing(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	padded := func(size int) []byte {
		body := `{"id":"evt_big","type":"ping"}`
		return []byte(body + strings.Repeat(" ", size-len(body)))
	}
	for body, want := range map[string]int{"": 400, "[]": 400, "{": 400, `{"id":"evt_1"}`: 400, `{"id":7,"type":"x"}`: 400, string(padded(webhook.MaxBody + 1)): 413} {
		equal(t, body[:min(len(body), 20)], w.Post([]byte(body)), want)
	}
	noise := w.Out.Sum(metric.DeliveriesFailed)
	for _, signature := range []string{"", "junk", "t=1", "t=x,v1=00", fmt.Sprintf("t=%d,v1=abcd", w.Now().Unix())} {
		equal(t, signature, sendSigned(t, w, []byte(`{"id":"evt_1","type":"ping"}`), signature), 400)
	}
	equal(t, "failed deliveries after a scanner's noise", w.Out.Sum(metric.DeliveriesFailed), noise)
	equal(t, "events written", ledgerSize(t, w), 0)
	equal(t, "a body of exactly the limit", w.Post(padded(webhook.MaxBody)), 200)
}
