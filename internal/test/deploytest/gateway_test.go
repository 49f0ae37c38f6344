package deploytest

import (
	"go/token"
	"go/types"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/paidup-dev/paidup/internal/aws/stack"
)

const accessChecks = "GET /v1/entitlements"

type throttle struct{ ThrottlingRateLimit, ThrottlingBurstLimit number }

// stage is what the template says of the gateway, which SAM passes on to its one stage.
type stage struct {
	DefaultRouteSettings throttle
	RouteSettings        map[string]throttle
	AccessLogSettings    struct{ DestinationArn, Format string }
}

func stageOf(t testing.TB, deployed template) stage {
	return decode[stage](t, deployed.Resources["Gateway"].Properties)
}

// filterTerm is one comparison in a log filter. What joins them is written as in Go.
var filterTerm = regexp.MustCompile(`\$\.(\w+) = "([^"]*)"`)

// gatewayAnswers writes the access log's line for a request, and counts it in each filter that it matches.
func (w *watched) gatewayAnswers(route string, status int) {
	deployed := source(w.t, nil)
	log := stageOf(w.t, deployed).AccessLogSettings
	line := strings.NewReplacer("$context.routeKey", route, "$context.status", strconv.Itoa(status)).Replace(log.Format)
	fields := decode[map[string]string](w.t, []byte(line))
	for _, filter := range ofType[struct {
		LogGroupName, FilterPattern string
		MetricTransformations       []struct {
			MetricNamespace, MetricName string
			MetricValue                 number
		}
	}](w.t, deployed, "AWS::Logs::MetricFilter") {
		condition := filterTerm.ReplaceAllStringFunc(strings.Trim(filter.FilterPattern, "{}"), func(term string) string {
			parts := filterTerm.FindStringSubmatch(term)
			matches, err := path.Match(parts[2], fields[parts[1]])
			must(w.t, err)
			return strconv.FormatBool(matches)
		})
		matches, err := types.Eval(token.NewFileSet(), nil, token.NoPos, condition)
		must(w.t, err)
		if matches.Value.String() == "true" && strings.HasSuffix(log.DestinationArn, ":log-group:"+filter.LogGroupName) {
			m := filter.MetricTransformations[0]
			w.cloud.put(metricName{Namespace: m.MetricNamespace, MetricName: m.MetricName}.series(), w.Shop.Now(), float64(m.MetricValue))
		}
	}
}

func TestEveryRouteIsThrottled(t *testing.T) {
	got := stageOf(t, source(t, parameters{"ApiRateLimit": "70", "WebhookRateLimit": "30"}))
	expect(t, "the routes under /v1", got.DefaultRouteSettings, throttle{70, 70})
	expect(t, "the others", got.RouteSettings, map[string]throttle{
		"POST /webhooks/stripe": {30, 30}, "ANY /console": {20, 50}, "ANY /console/{proxy+}": {20, 50},
	})
}

func TestTheDefaultsPromiseNoMoreDeliveriesThanANewAccountsQuotaAllows(t *testing.T) {
	limit := stageOf(t, source(t, nil)).RouteSettings["POST /webhooks/stripe"].ThrottlingRateLimit
	expect(t, "WebhookRateLimit", int(limit), stack.WebhookShare(stack.NewAccountQuota))
}

// A stage keeps the settings of a route that has gone, and every later update then fails on them.
// So a route that any release has given settings must stay, whatever the parameters. Never shorten this list.
func TestARouteWithSettingsIsNeverRemoved(t *testing.T) {
	released := []string{"ANY /console", "ANY /console/{proxy+}", "POST /webhooks/stripe"}
	for _, given := range everySetting() {
		deployed := source(t, given)
		expect(t, "the routes with settings", slices.Sorted(maps.Keys(stageOf(t, deployed).RouteSettings)), released)
		var routes []string
		for _, f := range ofType[struct {
			Events map[string]struct{ Properties struct{ Method, Path string } }
		}](t, deployed, "AWS::Serverless::Function") {
			for _, event := range f.Events {
				routes = append(routes, event.Properties.Method+" "+event.Properties.Path)
			}
		}
		for _, route := range released {
			if !slices.Contains(routes, route) {
				t.Errorf("with %v, %s has settings and no route", given, route)
			}
		}
	}
}

func TestLambdaLetsTheProcessorSendToItsOwnQueue(t *testing.T) {
	expect(t, "RecursiveLoop", decode[struct{ RecursiveLoop string }](t, source(t, nil).Resources["Processor"].Properties).RecursiveLoop, "Allow")
}

// The budget is the one under "Capacity" in docs/operations.md.
func TestTheDefaultsLeaveRoomForAccessChecksWhereTheQuotaIsTen(t *testing.T) {
	const quota, reconciler, receiver, accessChecks = 10, 2, 1, 3
	type limits struct {
		ReservedConcurrentExecutions *number
		Events                       map[string]struct {
			Type       string
			Properties struct {
				ScalingConfig struct{ MaximumConcurrency number }
			}
		}
	}
	var queues number
	for id, f := range ofType[limits](t, source(t, nil), "AWS::Serverless::Function") {
		expect(t, id+"'s reservation, which would fail the deploy", f.ReservedConcurrentExecutions, nil)
		for name, event := range f.Events {
			most := event.Properties.ScalingConfig.MaximumConcurrency
			if queues += most; event.Type == "SQS" && most == 0 {
				t.Errorf("%s's %s can take the whole quota", id, name)
			}
		}
	}
	if left := quota - reconciler - receiver - queues; left < accessChecks {
		t.Errorf("a backlog leaves %d for access checks; want %d", left, accessChecks)
	}
	reserved := decode[limits](t, source(t, parameters{"ApiReservedConcurrency": "50"}).Resources["Api"].Properties)
	expect(t, "a reservation that is asked for", reserved.ReservedConcurrentExecutions, new(number(50)))
}
