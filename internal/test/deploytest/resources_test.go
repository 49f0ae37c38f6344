package deploytest

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/google/go-cmp/cmp"

	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/aws/dynamo"
	"github.com/paidup-dev/paidup/internal/inbox/processor"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

func expect[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func TestTableIsTheOneThatTheCodeIsTestedOn(t *testing.T) {
	// CloudFormation names a table's properties as CreateTable does.
	got := decode[dynamodb.CreateTableInput](t, source(t, nil).Resources["Table"].Properties)
	want := dynamo.Schema("")
	got.TableName = want.TableName
	expect(t, "the table", string(encode(t, got)), string(encode(t, want)))
}

func TestTableOutlivesAMistake(t *testing.T) {
	for _, existing := range []string{"", "restored"} {
		table := source(t, parameters{"ExistingTable": existing}).Resources["Table"]
		expect(t, "on deletion", table.DeletionPolicy, "RetainExceptOnCreate")
		expect(t, "on replacement", table.UpdateReplacePolicy, "Retain")
		backups := decode[struct {
			PointInTimeRecoverySpecification struct{ PointInTimeRecoveryEnabled bool }
		}](t, table.Properties)
		expect(t, "point-in-time recovery", backups.PointInTimeRecoverySpecification.PointInTimeRecoveryEnabled, true)
	}
}

func TestTableExpiresItemsByTheAttributeThatTheCodeWrites(t *testing.T) {
	ttl := decode[struct {
		TimeToLiveSpecification struct {
			AttributeName string
			Enabled       bool
		}
	}](t, source(t, nil).Resources["Table"].Properties).TimeToLiveSpecification
	expect(t, "TTL is on", ttl.Enabled, true)

	w := apptest.New(t)
	event := record.NewEvent("evt_finished")
	event.Finish(record.Done, "", 1000)
	must(t, w.Store.Commit(t.Context(), record.Put(event)))
	stored, err := dynamodb.NewFromConfig(config.EmulatorAWS(w.Settings.AWSEndpoint)).GetItem(t.Context(), &dynamodb.GetItemInput{
		TableName: &w.Settings.Table, Key: map[string]types.AttributeValue{
			"pk": &types.AttributeValueMemberS{Value: event.Key.Partition}, "sk": &types.AttributeValueMemberS{Value: event.Key.Sort},
		},
	})
	must(t, err)
	if expiry, ok := stored.Item[ttl.AttributeName].(*types.AttributeValueMemberN); !ok || expiry.Value != "7777000" {
		t.Errorf("a finished event's %q is %+v; want the number of seconds 90 days after it finished", ttl.AttributeName, expiry)
	}
}

func TestQueuesSuitTheProcessor(t *testing.T) {
	type queue struct {
		QueueName, DeduplicationScope, FifoThroughputLimit string
		FifoQueue                                          bool
		VisibilityTimeout, MessageRetentionPeriod          int
		RedrivePolicy                                      struct {
			DeadLetterTargetArn string
			MaxReceiveCount     int
		}
	}
	stack := source(t, nil)
	queues := ofType[queue](t, stack, "AWS::SQS::Queue")
	dead := queues["DeadLetterQueue"]
	for _, events := range []queue{queues["Queue"], queues["RoutineQueue"]} {
		for _, q := range []queue{events, dead} {
			if !q.FifoQueue || !strings.HasSuffix(q.QueueName, ".fifo") {
				t.Errorf("%q is not a FIFO queue", q.QueueName)
			}
		}
		if events.RedrivePolicy.MaxReceiveCount <= processor.MaxReceives {
			t.Errorf("SQS gives up after %d receives, before the processor can record why at %d", events.RedrivePolicy.MaxReceiveCount, processor.MaxReceives)
		}
		expect(t, "where dead letters go", events.RedrivePolicy.DeadLetterTargetArn, "DeadLetterQueue.Arn")
		expect(t, "visibility", events.VisibilityTimeout, 6*decode[function](t, stack.Resources["Processor"].Properties).Timeout)
		expect(t, "high-throughput mode", []string{events.DeduplicationScope, events.FifoThroughputLimit}, []string{"messageGroup", "perMessageGroupId"})
	}
	expect(t, "how long dead letters are kept", time.Duration(dead.MessageRetentionPeriod)*time.Second, 14*apptest.Day)
}

func TestLocalModeHasTheTemplatesLimits(t *testing.T) {
	type sources struct {
		Events map[string]struct {
			Properties struct {
				ScalingConfig struct{ MaximumConcurrency number }
			}
		}
	}
	stack := source(t, notifying)
	most := func(function, event string) int {
		return int(decode[sources](t, stack.Resources[function].Properties).Events[event].Properties.ScalingConfig.MaximumConcurrency)
	}
	delay := time.Duration(decode[struct{ DelaySeconds int }](t, stack.Resources["RoutineQueue"].Properties).DelaySeconds) * time.Second
	expect(t, "the limits", local.TemplateLimits(), local.Limits{
		Prompt: most("Processor", "Events"), Routine: most("Processor", "Routine"), Notifications: most("Notifier", "Notifications"), RoutineDelay: delay,
	})
}

func TestFunctionsAreGivenTheirSettings(t *testing.T) {
	variables := source(t, parameters{
		"StripeMode": "live", "NotifyUrl": "https://example.com/hook", "EmailFrom": "billing@example.com", "Console": "true",
	}).Globals.Function.Environment.Variables
	unread := maps.Clone(variables)
	got, err := config.FromEnv(func(name string) string {
		delete(unread, name)
		return variables[name]
	})
	must(t, err)
	expect(t, "the settings", got, config.Settings{
		Stack: stackName, Mode: config.Live, Table: "Table", QueueURL: "Queue", DeadLetterURL: "DeadLetterQueue",
		RoutineQueueURL: "RoutineQueue", NotificationQueueURL: "NotificationQueue", RoutineConcurrency: 2,
		SecretsPath: "/paidup/" + stackName, NotifyURL: "https://example.com/hook", EmailFrom: "billing@example.com", Console: true,
	})
	expect(t, "variables that nothing reads", unread, map[string]string{})
}

func TestExistingTableTakesTheTablesPlaceEverywhere(t *testing.T) {
	const arn = "arn:aws:dynamodb:us-east-1:123456789012:table/restored"
	given := parameters{"Console": "true", "NotifyUrl": notifying["NotifyUrl"]}
	own := source(t, given)
	given["ExistingTable"] = "restored"
	restored := source(t, given)
	expect(t, "the functions' table", restored.Globals.Function.Environment.Variables[config.TableVariable], "restored")
	expect(t, "the CLI's table", restored.Outputs["TableName"].Value, "restored")
	for _, id := range functions {
		role := string(own.Resources[id+"Role"].Properties)
		expect(t, id+"'s role", string(restored.Resources[id+"Role"].Properties), strings.ReplaceAll(role, "Table.Arn", arn))
	}
}

func TestEachFunctionIsBuiltFromItsOwnDirectory(t *testing.T) {
	built := ofType[function](t, source(t, notifying), "AWS::Serverless::Function")
	expect(t, "the functions", slices.Sorted(maps.Keys(built)), slices.Sorted(slices.Values(functions)))
	for id, f := range built {
		expect(t, id+"'s code", f.CodeURI, "functions/"+strings.ToLower(id))
	}
}

func TestTheDashboardIsInThePartitionsOwnConsole(t *testing.T) {
	for _, c := range []struct{ partition, region, host string }{
		{"aws", "eu-west-1", "console.aws.amazon.com"},
		{"aws-cn", "cn-north-1", "console.amazonaws.cn"},
		{"aws-us-gov", "us-gov-west-1", "console.amazonaws-us-gov.com"},
	} {
		got := source(t, parameters{"AWS::Partition": c.partition, "AWS::Region": c.region}).Outputs["DashboardUrl"].Value
		expect(t, c.partition, got, "https://"+c.host+"/cloudwatch/home?region="+c.region+"#dashboards:name=Dashboard")
	}
}
