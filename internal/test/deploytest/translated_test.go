//go:build deployed

package deploytest

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

// routesOf gives the function behind each of the gateway's routes, such as "ANY /v1/{proxy+}".
func routesOf(t testing.TB, translated template) map[string]string {
	type operation struct {
		Integration struct{ Type, URI, PayloadFormatVersion string } `json:"x-amazon-apigateway-integration"`
	}
	api := decode[struct {
		Body struct {
			Paths map[string]map[string]operation
		}
	}](t, translated.Resources["Gateway"].Properties)
	routes := map[string]string{}
	for path, methods := range api.Body.Paths {
		for method, o := range methods {
			expect(t, path+"'s integration", o.Integration.Type+" "+o.Integration.PayloadFormatVersion, "aws_proxy 2.0")
			method = strings.ToUpper(strings.Replace(method, "x-amazon-apigateway-any-method", "ANY", 1))
			_, target, _ := strings.Cut(o.Integration.URI, "/functions/")
			routes[method+" "+path] = strings.TrimSuffix(target, ".Arn/invocations")
		}
	}
	return routes
}

// expectOnly checks that a template has one resource of a type, and that it has those properties.
func expectOnly[T any](t testing.TB, translated template, resourceType string, want T) {
	t.Helper()
	expect(t, resourceType, slices.Collect(maps.Values(ofType[T](t, translated, resourceType))), []T{want})
}

// checkTranslated checks what moto does not create: all that invokes a function, and the alarms.
func checkTranslated(t *testing.T, translated template) {
	expect(t, "the routes", routesOf(t, translated), map[string]string{
		"POST /webhooks/stripe": "Receiver", accessChecks: "Api", "ANY /v1/{proxy+}": "Api", "ANY /console": "Api", "ANY /console/{proxy+}": "Api",
	})
	// Any other stage would put its name at the front of every path.
	expectOnly(t, translated, "AWS::ApiGatewayV2::Stage", struct {
		StageName  string
		AutoDeploy bool
	}{"$default", true})
	expectOnly(t, translated, "AWS::ApiGatewayV2::Stage", stageOf(t, source(t, nil)))
	const url = "https://Gateway.execute-api.us-east-1.amazonaws.com"
	expect(t, "Url", translated.Outputs["Url"].Value, url)
	expect(t, "WebhookUrl", translated.Outputs["WebhookUrl"].Value, url+"/webhooks/stripe")

	var callers []string
	for _, p := range ofType[struct{ FunctionName, SourceArn string }](t, translated, "AWS::Lambda::Permission") {
		callers = append(callers, p.FunctionName+" by "+strings.TrimPrefix(p.SourceArn, arn("execute-api", "")))
	}
	slices.Sort(callers)
	expect(t, "who may invoke", callers, []string{
		"Api by Gateway/*/*/console", "Api by Gateway/*/*/console/*", "Api by Gateway/*/*/v1/*", "Api by Gateway/*/GET/v1/entitlements",
		"Receiver by Gateway/*/POST/webhooks/stripe", "Reconciler by ReconcilerTick.Arn",
	})

	type scaling struct{ MaximumConcurrency number }
	type mapping struct {
		EventSourceArn, FunctionName string
		BatchSize                    int
		FunctionResponseTypes        []string
		ScalingConfig                scaling
	}
	// An update keeps a mapping only while its id stays the same.
	expect(t, "the event sources", ofType[mapping](t, translated, "AWS::Lambda::EventSourceMapping"), map[string]mapping{
		"ProcessorEvents":  {"Queue.Arn", "Processor", 10, []string{"ReportBatchItemFailures"}, scaling{2}},
		"ProcessorRoutine": {"RoutineQueue.Arn", "Processor", 10, []string{"ReportBatchItemFailures"}, scaling{2}},
	})

	type target struct{ Arn string }
	expectOnly(t, translated, "AWS::Events::Rule", struct {
		ScheduleExpression string
		Targets            []target
	}{"rate(1 minute)", []target{{"Reconciler.Arn"}}})
	expectOnly(t, translated, "AWS::Lambda::EventInvokeConfig", struct {
		FunctionName         string
		MaximumRetryAttempts *int
	}{"Reconciler", new(0)})

	type runtime struct {
		Runtime, Handler string
		Architectures    []string
	}
	for id, got := range ofType[runtime](t, translated, "AWS::Lambda::Function") {
		expect(t, id, got, runtime{"provided.al2023", "bootstrap", []string{"arm64"}})
	}
	expect(t, "the alarms", string(encode(t, alarmsOf(t, translated))), string(encode(t, alarmsOf(t, source(t, nil)))))
}
