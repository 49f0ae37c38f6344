package frozen

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

// upgraded is this build, just deployed over a frozen table.
type upgraded struct {
	*apptest.World
	t      *testing.T
	format int
	rows   []row
	// gave is what the release answered.
	gave map[string]json.RawMessage
}

// eachFormat runs a test over each frozen table.
func eachFormat(t *testing.T, test func(*testing.T, *upgraded), adjust ...func(*local.Options)) {
	t.Parallel()
	for _, format := range []int{1, 2} {
		t.Run(fmt.Sprint("format ", format), func(t *testing.T) {
			t.Parallel()
			test(t, open(t, format, adjust...))
		})
	}
}

type replay struct{}

func (replay) settle()                    {}
func (replay) push(string)                {}
func (replay) post(string, string) string { return "" }
func (replay) operate()                   {}

func open(t *testing.T, format int, adjust ...func(*local.Options)) *upgraded {
	w := apptest.New(t, append(adjust, func(o *local.Options) { o.Catalog = nil })...)
	play(w.Shop, replay{}, format)
	w.Lose()
	for _, r := range scan(t, w) {
		w.Must(w.Store.Commit(t.Context(), record.Delete(&record.Meta{Key: r.key()})))
	}
	read := func(name string) []byte {
		text, err := os.ReadFile(fmt.Sprintf("testdata/format%d/%s", format, name))
		w.Must(err)
		return text
	}
	var frozen answers
	w.Must(json.Unmarshal(read("answers.json"), &frozen))
	w.APIKey = frozen.APIKey
	u, table := &upgraded{World: w, t: t, format: format, gave: frozen.Answers}, client(w)
	for line := range bytes.Lines(read("table.jsonl")) {
		var r row
		w.Must(json.Unmarshal(line, &r))
		_, err := table.PutItem(t.Context(), &dynamodb.PutItemInput{TableName: &w.Settings.Table, Item: r.item()})
		w.Must(err)
		u.rows = append(u.rows, r)
	}
	return u
}

func (r row) key() record.Key { return record.Key{Partition: r["pk"].S, Sort: r["sk"].S} }

func (r row) item() map[string]types.AttributeValue {
	item := map[string]types.AttributeValue{}
	for name, v := range r {
		switch {
		case v.N != "":
			item[name] = &types.AttributeValueMemberN{Value: v.N}
		case v.B != nil:
			item[name] = &types.AttributeValueMemberB{Value: v.B}
		default:
			item[name] = &types.AttributeValueMemberS{Value: v.S}
		}
	}
	return item
}

func (r row) kind() string {
	partition, _, _ := strings.Cut(r["pk"].S, "#")
	sort, _, _ := strings.Cut(r["sk"].S, "#")
	if partition == "keys" {
		return partition
	}
	return partition + "/" + sort
}

func blank[T any, R record.Pointer[T]]() record.Record { return R(new(T)) }

// kinds gives the type that holds each kind of record. The cursors of format 2's own backfills have none.
var kinds = map[string]func() record.Record{
	"account/audit": blank[record.Audit], "account/credit": blank[record.CreditEntry], "account/ended": blank[record.Archived],
	"account/entitlement": blank[record.Account], "account/flag": blank[record.Flag], "account/history": blank[record.Change],
	"account/mention": blank[record.Mention], "account/outbox": blank[record.Notification], "account/receipt": blank[record.Receipt],
	"audit/audit": blank[record.Audit], "catalog/head": blank[record.CatalogHead], "catalog/rollback": blank[record.OpenRollback],
	"catalog/version": blank[record.Catalog], "charge/grants": blank[record.Citation], "charge/owner": blank[record.ChargeOwner],
	"customer/customer": blank[record.Customer], "email/template": blank[record.EmailTemplate], "event/event": blank[record.Event],
	"grant/grant": blank[record.Grant], "keys": blank[record.APIKey], "outbox/lease": blank[record.Lease],
	"purchase/order": blank[record.Purchase], "purchase/payer": blank[record.PaidBy], "purchase/payment": blank[record.Payment],
	"purchase/subscription": blank[record.Purchase], "purchase/unreadable": blank[record.FailedRead],
	"reconcile/charges": blank[record.ChargeMark], "reconcile/events": blank[record.CatchUp], "reconcile/request": blank[record.RunRequest],
	"reconcile/schedule": blank[record.Schedule], "run/report": blank[record.Run], "run/seen": blank[record.Seen],
	"reconcile/archive": nil, "reconcile/grants": nil, "reconcile/mentions": nil,
}

// migrated is a record's JSON as the migration leaves it.
type migrated struct {
	record.Meta
	json.RawMessage
}

// leaves lists every value in a JSON text by its path.
func leaves(t *testing.T, text []byte) map[string]any {
	t.Helper()
	var root any
	if err := json.Unmarshal(text, &root); err != nil {
		t.Fatal(err)
	}
	found := map[string]any{}
	var walk func(path string, node any)
	walk = func(path string, node any) {
		switch node := node.(type) {
		case map[string]any:
			for name, child := range node {
				walk(path+"."+name, child)
			}
		case []any:
			for i, child := range node {
				walk(fmt.Sprint(path, ".", i), child)
			}
		default:
			found[path] = node
		}
	}
	walk("", root)
	return found
}

// A field that today's types lack would be lost at the record's next write, so a step must move or delete it on purpose.
// A record that is listed differently today would be missing from its list until then.
func TestEveryRecordOpensWhole(t *testing.T) {
	eachFormat(t, func(t *testing.T, u *upgraded) {
		before, met := map[record.Key]row{}, map[string]bool{}
		for _, r := range u.rows {
			newRecord, known := kinds[r.kind()]
			if met[r.kind()] = true; !known {
				t.Errorf("%v is of no known kind", r.key())
			}
			if newRecord == nil {
				continue
			}
			typed, raw := newRecord(), &migrated{Meta: record.Meta{Key: r.key()}}
			typed.Header().Key, before[r.key()] = r.key(), r
			u.Must(u.Store.Get(t.Context(), typed, raw))
			again, err := json.Marshal(typed)
			u.Must(err)
			kept := leaves(t, again)
			for path, was := range leaves(t, raw.RawMessage) {
				if is, has := kept[path]; is != was && (has || !isZero(was)) {
					t.Errorf("%v: %s was %v, and reads as %v", r.key(), path, was, is)
				}
			}
			u.Must(u.Store.Commit(t.Context(), record.Put(typed)))
		}
		if u.format == 2 && len(met) != len(kinds) {
			t.Errorf("the table has %d of the %d kinds of record", len(met), len(kinds))
		}
		for _, r := range scan(t, u.World) {
			was, rewritten := before[r.key()]
			for _, name := range []string{"lpk", "lsk", "expires"} {
				if rewritten && (r[name].S != was[name].S || r[name].N != was[name].N) {
					t.Errorf("%v: %s was %v, and is %v", r.key(), name, was[name], r[name])
				}
			}
			if rewritten && r["fmt"].N != fmt.Sprint(record.Format) {
				t.Errorf("%v was written in format %s", r.key(), r["fmt"].N)
			}
		}
		u.expectTheSameAnswers("with every record written again")
	})
}

func isZero(v any) bool { return v == "" || v == false || v == 0.0 }
