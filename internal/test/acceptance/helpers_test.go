package acceptance

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

type accountID = entitlement.AccountID

func sqsEvent(t *testing.T, trigger record.Trigger) events.SQSEvent {
	t.Helper()
	body, err := json.Marshal(trigger)
	if err != nil {
		t.Fatal(err)
	}
	return events.SQSEvent{Records: []events.SQSMessage{{MessageId: "m1", Body: string(body)}}}
}

// renew moves to the end of the period, and returns the new draft invoice.
func renew(w *apptest.World, subscription string) string {
	w.Shop.AdvanceTo(w.Shop.PeriodEnd(subscription))
	invoice := w.Shop.Renew(subscription)
	w.Flush()
	return invoice
}

func notices(w *apptest.World, account string) (kinds []string) {
	for _, notice := range w.Access(account).Notices {
		kinds = append(kinds, string(notice.Kind))
	}
	return kinds
}

func findings(t *testing.T, w *apptest.World) (found []string) {
	t.Helper()
	all, err := w.Findings.List(t.Context(), everyFinding)
	w.Must(err)
	for _, f := range all {
		found = append(found, fmt.Sprintf("%s %s ×%d", f.Kind, f.Subject, f.Count))
	}
	return found
}

func parse(t *testing.T, yaml string) entitlement.Catalog {
	t.Helper()
	c, err := catalog.Parse("test.yaml", []byte(yaml))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// push forces the sample catalogue into force, with more YAML after it.
func push(t *testing.T, w *apptest.World, more string) {
	t.Helper()
	_, err := w.Rollout.Push(t.Context(), parse(t, string(sample.CatalogYAML)+more), rollout.Options{By: apptest.Tester, Force: true})
	w.Must(err)
}

// dump returns every item's keys and unpacked body, by its key.
func dump(t *testing.T, w *apptest.World) map[string]string {
	t.Helper()
	items := map[string]string{}
	client := dynamodb.NewFromConfig(config.EmulatorAWS(w.Settings.AWSEndpoint))
	for pages := dynamodb.NewScanPaginator(client, &dynamodb.ScanInput{TableName: &w.Settings.Table}); pages.HasMorePages(); {
		page, err := pages.NextPage(t.Context())
		w.Must(err)
		for _, item := range page.Items {
			raw := &rawRecord{Meta: record.Meta{Key: record.Key{
				Partition: item["pk"].(*types.AttributeValueMemberS).Value, Sort: item["sk"].(*types.AttributeValueMemberS).Value,
			}}}
			w.Must(w.Store.Get(t.Context(), raw))
			items[fmt.Sprint(raw.Key)] = fmt.Sprint(raw.Key, raw.Rev, raw.body)
		}
	}
	return items
}

type rawRecord struct {
	record.Meta
	body string
}

func (r *rawRecord) UnmarshalJSON(body []byte) error {
	r.body = string(body)
	return nil
}
