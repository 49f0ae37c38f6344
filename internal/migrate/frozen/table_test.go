package frozen

import (
	"encoding/json"
	"net/http"
	"net/url"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/test/apptest"
	"github.com/paidup-dev/paidup/internal/view"
)

// row is a line of table.jsonl: an item in DynamoDB's own JSON.
type row map[string]value

type value struct {
	S string `json:",omitempty"`
	N string `json:",omitempty"`
	B []byte `json:",omitempty"`
}

func client(w *apptest.World) *dynamodb.Client {
	return dynamodb.NewFromConfig(config.EmulatorAWS(w.Settings.AWSEndpoint))
}

// scan reads the whole table.
func scan(t *testing.T, w *apptest.World) (rows []row) {
	t.Helper()
	for pages := dynamodb.NewScanPaginator(client(w), &dynamodb.ScanInput{TableName: &w.Settings.Table}); pages.HasMorePages(); {
		page, err := pages.NextPage(t.Context())
		w.Must(err)
		for _, item := range page.Items {
			r := row{}
			for name, attribute := range item {
				switch v := attribute.(type) {
				case *types.AttributeValueMemberS:
					r[name] = value{S: v.Value}
				case *types.AttributeValueMemberN:
					r[name] = value{N: v.Value}
				case *types.AttributeValueMemberB:
					r[name] = value{B: v.Value}
				}
			}
			rows = append(rows, r)
		}
	}
	return rows
}

// answers is the file answers.json. APIKey is one that the table has, and opens nothing else.
type answers struct {
	APIKey  string                     `json:"api_key"`
	Answers map[string]json.RawMessage `json:"answers"`
}

// ask puts to an installation every question about some accounts, and asks for the audit list.
func ask(t *testing.T, w *apptest.World, format int, ids []string) map[string]json.RawMessage {
	t.Helper()
	all := map[string]json.RawMessage{}
	keep := func(question string, answer any) {
		text, err := json.Marshal(answer)
		w.Must(err)
		all[question] = text
	}
	get := func(question, path string, query url.Values) {
		status, body := w.Call(http.MethodGet, path+"?"+query.Encode(), w.APIKey, "")
		if status != http.StatusOK {
			t.Fatalf("%s was answered with %d: %s", question, status, body)
		}
		keep(question, json.RawMessage(body))
	}
	for _, id := range ids {
		get(id+" check", "/v1/entitlements", url.Values{"account": {id}})
		for _, at := range []string{"2027-03-20", "2027-04-20", "2028-03-01"} {
			get(id+" check "+at, "/v1/entitlements", url.Values{"account": {id}, "at": {at + "T00:00:00Z"}})
		}
		if format >= 2 {
			get(id+" credits", "/v1/credits", url.Values{"account": {id}, "feature": {"tokens"}})
			get(id+" payments", "/v1/payments", url.Values{"account": {id}})
		}
		export, err := w.Desk.Export(t.Context(), entitlement.AccountID(id))
		w.Must(err)
		keep(id+" export", export.View())
	}
	audit, err := w.Desk.Audit(t.Context(), support.AuditFilter{})
	w.Must(err)
	keep("audit", view.All(audit, view.OfAudit))
	return all
}
