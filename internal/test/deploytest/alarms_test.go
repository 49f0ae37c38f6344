package deploytest

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/ops/metric"
	"github.com/paidup-dev/paidup/internal/ops/secret"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
	"github.com/paidup-dev/paidup/internal/web/webhook"
)

// Five of AWS's own metrics. A test gives them the values that AWS would.
const (
	queued            series = "AWS/SQS ApproximateNumberOfMessagesVisible QueueName=Queue.QueueName"
	deadLetters       series = "AWS/SQS ApproximateNumberOfMessagesVisible QueueName=DeadLetterQueue.QueueName"
	receiverErrors    series = "AWS/Lambda Errors FunctionName=Receiver"
	reconcilerErrors  series = "AWS/Lambda Errors FunctionName=Reconciler"
	receiverThrottles series = "AWS/Lambda Throttles FunctionName=Receiver"
)

// watched is an installation whose metrics go, as EMF, to the template's alarms.
type watched struct {
	*apptest.World
	t      *testing.T
	cloud  *cloudWatch
	alarms map[string]alarm
}

// watch starts a healthy installation, in which ann has subscribed and a first comparison has finished.
func watch(t *testing.T) *watched {
	stack := source(t, nil)
	w := &watched{t: t, cloud: &cloudWatch{t: t, points: map[series][]point{}, deployed: apptest.Start}, alarms: alarmsOf(t, stack)}
	w.World = apptest.New(t, func(o *local.Options) {
		wire := o.Ports
		o.Ports = func(p *app.Ports) {
			wire(p)
			p.Metrics = metric.EMF(w.cloud, stack.Globals.Function.Environment.Variables["PAIDUP_STACK_NAME"], p.Now)
		}
	})
	receiver := httptest.NewServer(w.Receiver)
	t.Cleanup(receiver.Close)
	w.Shop.SetEndpoint(receiver.URL+webhook.Path, sample.WebhookSecret)
	w.Buy("ann", sample.Pro)
	w.after(time.Hour)
	w.expectRinging()
	return w
}

// after lets time pass, and then does what the queue and the schedule would.
func (w *watched) after(d time.Duration) {
	w.Advance(d)
	if err := w.Reconciler.Tick(w.t.Context()); err != nil {
		w.t.Log("the reconciler failed:", err)
		w.cloud.put(reconcilerErrors, w.Shop.Now(), 1)
	}
	w.Drain()
	w.cloud.put(deadLetters, w.Shop.Now(), float64(w.DeadLetterCount()))
}

// step is the longest back-off, and the alarms' shortest period.
const step = 5 * time.Minute

// quietFor lets time pass a step at a time, and expects no alarm at any.
func (w *watched) quietFor(d time.Duration) {
	w.t.Helper()
	for range d / step {
		w.after(step)
		w.expectRinging()
	}
}

func (w *watched) expectRinging(sections ...string) {
	w.t.Helper()
	expect(w.t, "the alarms at "+w.Shop.Now().Format(time.DateTime), w.cloud.ringing(w.alarms, w.Shop.Now()), sections)
}

func (w *watched) store(name secret.Name, value string) {
	must(w.t, w.Secrets.Put(w.t.Context(), name, value))
}

func (w *watched) stripeIsDown() {
	w.Shop.Intercept(func(*http.Request) *stripefake.Fault { return &stripefake.Fault{Status: http.StatusServiceUnavailable} })
}

// troubles has a story for each alarm, by its runbook section. Each ends with that alarm ringing.
var troubles = map[string]func(w *watched){
	"Dead letters": func(w *watched) {
		w.Shop.Intercept(func(*http.Request) *stripefake.Fault { return &stripefake.Fault{Status: http.StatusBadRequest} })
		w.Buy("bob", sample.Pro)
		w.after(time.Minute)
		w.expectRinging("Dead letters")
	},
	"Deliveries failing": func(w *watched) {
		w.store(secret.WebhookSecret, "whsec_mistyped")
		w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: "bob"})
		events := w.Shop.TakeEvents()
		for failures := 1; failures <= 4; failures++ {
			w.expectRinging()
			expect(w.t, "the answer under the wrong secret", w.Shop.Deliver(w.t.Context(), events[0])[0].Status, http.StatusBadRequest)
		}
		w.expectRinging("Deliveries failing")
	},
	"Access checks failing": func(w *watched) {
		for _, harmless := range []int{http.StatusOK, http.StatusBadRequest, http.StatusUnauthorized} {
			w.gatewayAnswers(accessChecks, harmless)
		}
		w.gatewayAnswers("ANY /v1/{proxy+}", http.StatusServiceUnavailable)
		w.AWS.Break(func(string) apptest.Fault { return apptest.Unreachable })
		tableDown, _ := w.Call(http.MethodGet, "/v1/entitlements?account=ann", w.APIKey, "")
		for _, status := range []int{tableDown, http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusServiceUnavailable, http.StatusGatewayTimeout} {
			w.expectRinging()
			w.gatewayAnswers(accessChecks, status)
		}
		w.expectRinging("Access checks failing")
	},
	"Money without access": func(w *watched) {
		paid := w.Shop.TakePayment(stripefake.Payment{Amount: 4900, Metadata: map[string]string{"account_id": "bob"}})
		w.after(apptest.Day)
		w.after(step)
		w.expectRinging("Money without access")
		_, err := w.Findings.Dismiss(w.t.Context(), paid.PaymentIntent, "", record.Actor{Operator: "tester", Reason: "a donation"})
		must(w.t, err)
		w.after(2 * step)
		w.expectRinging()

		w.Shop.Refund(paid.Charge, 100)
		w.Flush()
		w.after(step)
		w.expectRinging("Money without access")
	},
	"Events stuck": func(w *watched) {
		w.stripeIsDown()
		w.Buy("bob", sample.Pro)
		w.after(90 * time.Minute)
		w.expectRinging()
		w.after(time.Minute)
		w.expectRinging("Events stuck")
	},
	"Stripe refuses the key": func(w *watched) {
		w.store(secret.StripeKey, "sk_test_revoked")
		w.after(step)
		w.Buy("bob", sample.Pro)
		w.quietFor(step)
		w.after(step)
		w.expectRinging("Stripe refuses the key")
	},
	"Stripe does not know our purchases": func(w *watched) {
		w.Shop.AnswerAsOtherAccount(true)
		w.after(apptest.Day)
		w.expectRinging("Stripe does not know our purchases")
	},
	"Reconcile overdue": func(w *watched) {
		w.stripeIsDown()
		w.after(26 * time.Hour)
		w.expectRinging()
		w.after(time.Minute)
		w.expectRinging("Reconcile overdue")
	},
	"Reconciler failing": func(w *watched) {
		w.AWS.Break(func(operation string) apptest.Fault {
			return map[string]apptest.Fault{"Query": apptest.Unreachable}[operation]
		})
		for range 3 {
			w.expectRinging()
			w.after(time.Minute)
		}
		w.expectRinging("Reconciler failing")
	},
	"Drift found": func(w *watched) {
		w.Shop.Mute(true)
		w.Buy("bob", sample.Pro)
		w.after(apptest.Day)
		w.expectRinging("Drift found")
	},
	"Price with no plan": func(w *watched) {
		w.Buy("bob", sample.Unmapped)
		w.after(time.Minute)
		w.expectRinging("Price with no plan")
	},
	"Notifications stuck": func(w *watched) {
		w.Out.AppAnswers(http.StatusInternalServerError)
		w.Buy("bob", sample.Pro)
		w.after(2 * time.Hour)
		w.expectRinging()
		w.after(time.Minute)
		w.expectRinging("Notifications stuck")
	},
}

// fromAWS lists the metrics that AWS emits for the stack's resources, with no option switched on.
func fromAWS(stack template) (emitted []series) {
	kinds := map[string]struct {
		namespace, dimension, attribute string
		names                           []string
	}{
		"AWS::Serverless::Function": {"AWS/Lambda", "FunctionName", "", []string{"Errors", "Throttles", "Duration"}},
		"AWS::Serverless::HttpApi":  {"AWS/ApiGateway", "ApiId", "", []string{"Count", "4xx", "5xx"}},
		"AWS::SQS::Queue":           {"AWS/SQS", "QueueName", ".QueueName", []string{"ApproximateNumberOfMessagesVisible"}},
	}
	for id, r := range stack.Resources {
		kind := kinds[r.Type]
		for _, name := range kind.names {
			emitted = append(emitted, metricName{kind.namespace, name, []dimension{{kind.dimension, id + kind.attribute}}}.series())
		}
	}
	return emitted
}

// dashboard gives the metrics and the alarms that the dashboard shows.
func dashboard(t *testing.T, stack template) (metrics []series, alarms []string) {
	body := decode[struct{ DashboardBody string }](t, stack.Resources["Dashboard"].Properties).DashboardBody
	for _, widget := range decode[struct {
		Widgets []struct {
			Properties struct {
				Metrics [][]string
				Alarms  []string
			}
		}
	}](t, []byte(body)).Widgets {
		alarms = append(alarms, widget.Properties.Alarms...)
		for _, row := range widget.Properties.Metrics {
			m := metricName{Namespace: row[0], MetricName: row[1]}
			for pair := range slices.Chunk(row[2:], 2) {
				m.Dimensions = append(m.Dimensions, dimension{pair[0], pair[1]})
			}
			metrics = append(metrics, m.series())
		}
	}
	return metrics, alarms
}

func TestEachAlarmRingsForItsTroubleAndEveryMetricNamedIsEmitted(t *testing.T) {
	stack := source(t, nil)
	named, _ := dashboard(t, stack)
	emitted := fromAWS(stack)
	for id, a := range alarmsOf(t, stack) {
		stats, _ := a.inputs()
		for _, m := range stats {
			named = append(named, m.Metric.series())
		}
		t.Run(id, func(t *testing.T) {
			story, ok := troubles[a.section()]
			if !ok {
				t.Fatalf("no story makes %q ring", a.section())
			}
			w := watch(t)
			story(w)
			delete(w.cloud.points, deadLetters)
			emitted = slices.AppendSeq(emitted, maps.Keys(w.cloud.points))
		})
	}
	expect(t, "the number of alarms", len(alarmsOf(t, stack)), len(troubles))
	for _, s := range named {
		if !slices.Contains(emitted, s) {
			t.Errorf("the template names %q, which nothing emits", s)
		}
	}
}

func TestEachAlarmReachesAPersonAndSaysWhatToDo(t *testing.T) {
	stack := source(t, parameters{"AlarmEmail": "ops@example.com"})
	type subscription struct{ TopicArn, Protocol, Endpoint string }
	topic := stack.Outputs["AlarmTopicArn"].Value
	expect(t, "the subscription", decode[subscription](t, stack.Resources["AlarmSubscription"].Properties), subscription{topic, "email", "ops@example.com"})

	var headings []string
	for line := range strings.Lines(string(read(t, "docs/operations.md"))) {
		if strings.HasPrefix(line, "#") {
			headings = append(headings, strings.TrimSpace(strings.TrimLeft(line, "#")))
		}
	}
	_, shown := dashboard(t, stack)
	for id, a := range alarmsOf(t, stack) {
		expect(t, id+" notifies", a.AlarmActions, []string{topic})
		expect(t, id+" is on the dashboard", slices.Contains(shown, id+".Arn"), true)
		if !slices.Contains(headings, a.section()) {
			t.Errorf("docs/operations.md has no section %q, which %s names", a.section(), id)
		}
	}
}

func TestMendingTheSigningSecretIsEnough(t *testing.T) {
	w := watch(t)
	troubles["Deliveries failing"](w)
	w.Expect("bob", "export", "none")

	w.store(secret.WebhookSecret, sample.WebhookSecret)
	w.after(time.Minute)
	retries := w.Shop.RetryFailed(t.Context())
	if len(retries) == 0 || slices.ContainsFunc(retries, func(d stripefake.Delivery) bool { return !d.OK() }) {
		t.Errorf("Stripe's retries: %+v", retries)
	}
	w.Drain()
	w.Expect("bob", "export", "2027-02-04 10:00")
	w.expectRinging()
}

func TestAReceiverThatCannotRunRingsToo(t *testing.T) {
	w := watch(t)
	w.cloud.put(receiverErrors, w.Shop.Now(), 2)
	w.expectRinging()
	w.cloud.put(receiverThrottles, w.Shop.Now(), 2)
	w.expectRinging("Deliveries failing")
}

func TestASilentReconcilerRings(t *testing.T) {
	w := watch(t)
	w.Advance(15 * time.Minute)
	w.expectRinging("Reconcile overdue")
}

func TestANewStackRingsOnlyIfItsReconcilerNeverStarts(t *testing.T) {
	cloud, alarms := &cloudWatch{t: t, deployed: apptest.Start}, alarmsOf(t, source(t, nil))
	for minutes := range time.Duration(10) {
		expect(t, "the alarms before the first tick", cloud.ringing(alarms, apptest.Start.Add(minutes*time.Minute)), nil)
	}
	expect(t, "the alarms if it never comes", cloud.ringing(alarms, apptest.Start.Add(15*time.Minute)), []string{"Reconcile overdue"})
}

func TestAnHoursOutageAtStripeNeedsNoPerson(t *testing.T) {
	w := watch(t)
	w.stripeIsDown()
	w.Buy("bob", sample.Pro)
	w.quietFor(time.Hour)
	w.Expect("bob", "export", "none")
	w.Shop.Intercept(nil)
	w.quietFor(time.Hour)
	w.Expect("bob", "export", "2027-02-04 10:00")
}

func TestTheDocumentedBillCountsTheTemplatesAlarms(t *testing.T) {
	alarms, metrics := alarmsOf(t, source(t, nil)), 0
	for _, a := range alarms {
		stats, _ := a.inputs()
		metrics += len(stats)
	}
	row := fmt.Sprintf("| %d metrics read by %d alarms × $0.10 | $%.2f |", metrics, len(alarms), 0.10*float64(metrics))
	if !strings.Contains(string(read(t, "docs/operations.md")), row) {
		t.Errorf("the monthly bill in docs/operations.md should have the row %q, and totals to match", row)
	}
}
