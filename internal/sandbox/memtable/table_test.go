package memtable_test

import (
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/google/go-cmp/cmp"

	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/aws/dynamo"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/memtable"
)

const tableName = "table"

func listed(entries iter.Seq2[record.Entry, error]) (all []string) {
	for entry, err := range entries {
		all = append(all, fmt.Sprint(entry.Key, entry.Cursor, err))
	}
	return all
}

// exercise puts a store through a fixed run of operations, and tells what each gave.
func exercise(t *testing.T, store record.Store) (told []string) {
	ctx, r := t.Context(), rand.New(rand.NewPCG(1, 1))
	tell := func(what ...any) { told = append(told, fmt.Sprintln(what...)) }
	for step := range record.Time(400) {
		event, payment := record.NewEvent(fmt.Sprint("evt_", r.IntN(12))), record.NewPayment("sub_1", fmt.Sprint("in_", r.IntN(6)))
		if r.IntN(4) > 0 { // Otherwise they are written as if absent.
			tell("get", store.Get(ctx, event, payment), event.Rev, event.Status, event.Received, payment.Rev, payment.Amount)
		}
		payment.Amount = int64(step)
		switch r.IntN(6) {
		case 0:
			unfinished, err := store.Admit(ctx, ledger.NewPending(event.Trigger, step.UTC()))
			tell("admit", unfinished, err)
		case 1:
			event.Finish(record.Done, "", step)
			tell("put", store.Commit(ctx, record.Put(event)))
		case 2, 3:
			ops := []func(record.Record) record.Write{record.Put, record.Check, record.Set, record.Delete}
			event.Status = record.Pending
			tell("commit", store.Commit(ctx, ops[r.IntN(4)](event), ops[r.IntN(4)](payment)))
		case 4:
			tell("list", listed(store.List(ctx, record.Range{
				List: record.EventList(record.Pending), After: record.Sortable(step / 4), Descending: r.IntN(2) == 0,
			})))
		default:
			tell("under", listed(store.Under(ctx, record.PaymentsOf("sub_1"))), store.Get(ctx, payment), payment.Rev)
		}
	}
	// More than one page of a query.
	for i := range 260 {
		tell("set", store.Commit(ctx, record.Set(record.NewPayment("sub_2", fmt.Sprint("in_", i)))))
	}
	return append(told, listed(store.Under(ctx, record.PaymentsOf("sub_2")))...)
}

func TestTheTableAgreesWithTheEmulator(t *testing.T) {
	settings, err := local.Provision(t.Context(), local.Emulator())
	if err != nil {
		t.Fatal(err)
	}
	want := exercise(t, dynamo.New(dynamodb.NewFromConfig(config.EmulatorAWS(local.Emulator())), settings.Table))
	server := httptest.NewServer(memtable.New(time.Now, memtable.NoLag))
	defer server.Close()
	for name, api := range map[string]dynamo.API{"called": memtable.New(time.Now, memtable.NoLag), "served": dynamodb.NewFromConfig(config.EmulatorAWS(server.URL))} {
		if d := cmp.Diff(want, exercise(t, dynamo.New(api, tableName))); d != "" {
			t.Errorf("-emulator +%s:\n%s", name, d)
		}
	}
	for _, outcome := range []string{"admit true", "admit false", "put <nil>", "put write", "commit <nil>", "commit write"} {
		if !strings.Contains(strings.Join(want, ""), outcome) {
			t.Errorf("no operation gave %q", outcome)
		}
	}
}

func TestTheTableHasDynamoDBsLimits(t *testing.T) {
	memory := memtable.New(time.Now, memtable.NoLag)
	store := dynamo.New(memory, tableName)
	var writes []record.Write
	for i := range record.MaxWrites + 1 {
		writes = append(writes, record.Set(record.NewCustomer(fmt.Sprint("cus_", i))))
	}
	// The adapter bounds a record's body, so only a key can take an item over the limit.
	large := record.NewChargeOwner(strings.Repeat("x", 400<<10))
	for name, writes := range map[string][]record.Write{
		"101 actions": writes, "one item twice": {writes[0], writes[0]}, "over 400 KB": {record.Set(large)},
	} {
		if err := store.Commit(t.Context(), writes...); !errors.Is(err, memtable.ErrInvalid) || len(memory.Items()) > 0 {
			t.Errorf("%s: got %v and %d items; want a refusal", name, err, len(memory.Items()))
		}
	}
	if err := store.Commit(t.Context(), writes[:record.MaxWrites]...); err != nil {
		t.Errorf("100 actions: %v", err)
	}
}

func TestAnIndexLags(t *testing.T) {
	now := time.Now()
	store := dynamo.New(memtable.New(func() time.Time { return now }, func() time.Duration { return time.Second }), tableName)
	if err := store.Commit(t.Context(), record.Put(record.NewCustomer("cus_1"))); err != nil {
		t.Fatal(err)
	}
	for want := range 2 {
		if got := listed(store.List(t.Context(), record.Range{List: record.Customers})); len(got) != want {
			t.Errorf("after %d s the list holds %v; want %d entries", want, got, want)
		}
		now = now.Add(time.Second)
	}
}

func TestDroppingItemsTakesThemOutOfTheLists(t *testing.T) {
	now := time.Now()
	memory := memtable.New(func() time.Time { return now }, memtable.NoLag)
	store := dynamo.New(memory, tableName)
	finished, kept, other := record.NewEvent("evt_1"), record.NewCustomer("cus_1"), record.NewCustomer("cus_2")
	finished.Finish(record.Done, "", record.Time(now.Unix()))
	if err := store.Commit(t.Context(), record.Put(finished), record.Put(kept), record.Put(other)); err != nil {
		t.Fatal(err)
	}
	expect := func(when string, want int) {
		t.Helper()
		inLists := len(listed(store.List(t.Context(), record.Range{List: record.Customers}))) +
			len(listed(store.List(t.Context(), record.Range{List: record.EventList(record.Done)})))
		if stored := len(memory.Items()); stored != want || inLists != want {
			t.Errorf("%s: %d stored and %d listed; want %d", when, stored, inLists, want)
		}
	}
	memory.DropExpired()
	expect("before the event expires", 3)
	now = now.Add(record.EventRetention)
	memory.DropExpired()
	expect("after", 2)
	memory.Clear(kept.Key.Partition)
	expect("after Clear", 1)
}
