package acceptance

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/notify"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

var freeze = flag.Bool("freeze", false, "write testdata/formatN.jsonl for the present storage format, if it is absent")

type storedValue struct {
	S string `json:",omitempty"`
	N string `json:",omitempty"`
	B []byte `json:",omitempty"`
}

// recordTypes gives the type of record that each shape of key holds.
var recordTypes = map[string]func() record.Record{
	`^event#.* event$`:                     func() record.Record { return &record.Event{} },
	`^purchase#.* (subscription|order)$`:   func() record.Record { return &record.Purchase{} },
	`^purchase#.* payment#`:                func() record.Record { return &record.Payment{} },
	`^customer#.* customer$`:               func() record.Record { return &record.Customer{} },
	`^charge#.* owner$`:                    func() record.Record { return &record.ChargeOwner{} },
	`^account#.* entitlement$`:             func() record.Record { return &record.Account{} },
	`^account#.* history#`:                 func() record.Record { return &record.Change{} },
	`^account#.* flag$`:                    func() record.Record { return &record.Flag{} },
	`^account#.* outbox#`:                  func() record.Record { return &record.Notification{} },
	`^(audit#.* audit$|account#.* audit#)`: func() record.Record { return &record.Audit{} },
	`^grant#.* grant$`:                     func() record.Record { return &record.Grant{} },
	`^keys `:                               func() record.Record { return &record.APIKey{} },
	`^catalog head$`:                       func() record.Record { return &record.CatalogHead{} },
	`^catalog version#`:                    func() record.Record { return &record.Catalog{} },
	`^email template$`:                     func() record.Record { return &record.EmailTemplate{} },
	`^outbox lease$`:                       func() record.Record { return &record.Lease{} },
	`^reconcile schedule$`:                 func() record.Record { return &record.Schedule{} },
	`^reconcile events$`:                   func() record.Record { return &record.CatchUp{} },
	`^run#.* report$`:                      func() record.Record { return &record.Run{} },
	`^run#.* seen#`:                        func() record.Record { return &record.Seen{} },
}

// fill puts every kind of record into a table.
func fill(t *testing.T, w *apptest.World) {
	t.Helper()
	ctx := t.Context()
	w.Out.AppAnswers(http.StatusBadGateway)
	w.Chores()
	ann := w.Buy("ann", sample.Basic)
	w.Shop.Refund(ann.Charge, 100)
	w.Shop.Upgrade(ann.Subscription, stripefake.One(sample.Pro), stripefake.Declines)
	w.Shop.Dispute(w.Buy("bob", sample.Pass).Charge)
	link(t, w, w.Buy("", sample.Unmapped).Customer, "cy")
	w.Buy("erased", sample.Lifetime)
	_, err := grant(t, w, support.GrantRequest{Account: "dee", Forever: true, Payment: ann.Charge, Evidence: "ticket 1", Notified: true})
	w.Must(err)
	w.Must(w.Desk.Erase(ctx, "erased", "tester"))
	w.Must(notify.SetTemplate(ctx, w.Store, "Subject: x\n\n{{.URL}}", apptest.Tester, w.Now()))
	unseen(w, "eve", sample.Seat)
	compare(t, w, daily)
	w.Chores()
	w.Shop.CancelAtPeriodEnd(ann.Subscription)
	w.Deliver(w.Shop.TakeEvents()...)
}

func writeTable(t *testing.T, w *apptest.World, path string) {
	t.Helper()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	w.Must(err)
	out, err := dynamodb.NewFromConfig(config.EmulatorAWS(w.Settings.AWSEndpoint)).Scan(t.Context(), &dynamodb.ScanInput{TableName: &w.Settings.Table})
	w.Must(err)
	for _, item := range out.Items {
		line := map[string]storedValue{}
		for name, value := range item {
			switch v := value.(type) {
			case *types.AttributeValueMemberS:
				line[name] = storedValue{S: v.Value}
			case *types.AttributeValueMemberN:
				line[name] = storedValue{N: v.Value}
			case *types.AttributeValueMemberB:
				line[name] = storedValue{B: v.Value}
			}
		}
		w.Must(json.NewEncoder(file).Encode(line))
	}
	w.Must(file.Close())
}

func readTable(t *testing.T, w *apptest.World, path string) (keys []record.Key) {
	t.Helper()
	text, err := os.ReadFile(path)
	w.Must(err)
	client := dynamodb.NewFromConfig(config.EmulatorAWS(w.Settings.AWSEndpoint))
	for line := range bytes.Lines(text) {
		var values map[string]storedValue
		w.Must(json.Unmarshal(line, &values))
		item := map[string]types.AttributeValue{}
		for name, v := range values {
			switch {
			case v.N != "":
				item[name] = &types.AttributeValueMemberN{Value: v.N}
			case v.B != nil:
				item[name] = &types.AttributeValueMemberB{Value: v.B}
			default:
				item[name] = &types.AttributeValueMemberS{Value: v.S}
			}
		}
		_, err := client.PutItem(t.Context(), &dynamodb.PutItemInput{TableName: &w.Settings.Table, Item: item})
		w.Must(err)
		keys = append(keys, record.Key{Partition: values["pk"].S, Sort: values["sk"].S})
	}
	return keys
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

// The file is a table as format 1 wrote it. It is never written again.
func TestFormat1OpensWhole(t *testing.T) {
	t.Parallel()
	if *freeze {
		w := apptest.New(t)
		fill(t, w)
		writeTable(t, w, fmt.Sprintf("testdata/format%d.jsonl", record.Format))
	}
	w := apptest.New(t, func(o *local.Options) { o.Catalog = nil })
	met := map[string]bool{}
	for _, key := range readTable(t, w, "testdata/format1.jsonl") {
		known := false
		for shape, blank := range recordTypes {
			if !regexp.MustCompile(shape).MatchString(key.Partition + " " + key.Sort) {
				continue
			}
			typed, raw := blank(), &rawRecord{Meta: record.Meta{Key: key}}
			typed.Header().Key, met[shape], known = key, true, true
			w.Must(w.Store.Get(t.Context(), typed, raw))
			again, err := json.Marshal(typed)
			w.Must(err)
			kept := leaves(t, again)
			for path, value := range leaves(t, []byte(raw.body)) {
				if got, ok := kept[path]; (!ok || got != value) && !strings.Contains(path, ".credited.") {
					t.Errorf("%v: %s was %v, and reads as %v", key, path, value, got)
				}
			}
		}
		equal(t, fmt.Sprint(key, " is of a known kind"), known, true)
	}
	equal(t, "kinds of record met", len(met), len(recordTypes))

	// Today's keys and lists must find the records, and today's rules must read their facts.
	for range 2 {
		equal(t, "Ann's projects", w.Access("ann").Features["projects"].Limit, 10)
		equal(t, "Bob's notices", notices(w, "bob"), []string{"dispute_open"})
		w.Expect("bob", "export", "2027-01-31 09:00")
		w.Expect("dee", "export", "never")
		w.Expect("erased", "export", "none")
		equal(t, "findings", findings(t, w), []string{"unmapped_price " + sample.Unmapped + " ×1"})
		push(t, w, "policy: {pending_payment: 13d}\n")
	}
	pending, err := w.Ledger.List(t.Context(), ledger.Filter{Status: record.Pending})
	w.Must(err)
	equal(t, "pending events", len(pending), 1)
	equal(t, "Ann's payments", len(export(t, w, "ann").Purchases[0].Payments), 2)
	story, _ := told(explained(t, w, "bob"))
	equal(t, "Bob's story", story[:2], []string{"First seen, paid.", "Paid, now disputed."})
	equal(t, "the link's audit entry", export(t, w, "cy").Audit[0].Action, record.ActionLink)
}
