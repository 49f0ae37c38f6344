package dynamo_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/google/go-cmp/cmp"

	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/aws/dynamo"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T) (*dynamo.Table, *dynamodb.Client, string) {
	t.Helper()
	client, name := dynamodb.NewFromConfig(config.EmulatorAWS(apptest.Endpoint())), "t"+rand.Text()
	_, err := client.CreateTable(t.Context(), dynamo.Schema(name))
	must(t, err)
	return dynamo.New(client, name), client, name
}

// note is a record that can be placed anywhere.
type note struct {
	record.Meta `json:"-"`
	Text        string
	At          record.Place
}

func (n *note) Place() record.Place { return n.At }

func named(partition, sort string) *note {
	return &note{Meta: record.Meta{Key: record.Key{Partition: partition, Sort: sort}}}
}

func TestOneOfManyWritersWins(t *testing.T) {
	table, _, _ := open(t)
	for round := range int64(2) {
		var notes []*note
		for range 8 {
			n, err := record.Fetch(t.Context(), table, named("a", "a"))
			must(t, err)
			notes = append(notes, n)
		}
		var wins atomic.Int64
		var group sync.WaitGroup
		for _, n := range notes {
			group.Go(func() {
				if err := table.Commit(t.Context(), record.Put(n)); err == nil {
					wins.Add(1)
				} else if !errors.Is(err, record.ErrConflict) {
					t.Error(err)
				}
			})
		}
		group.Wait()
		stored, err := record.Fetch(t.Context(), table, named("a", "a"))
		must(t, err)
		if wins.Load() != 1 || stored.Rev != round+1 {
			t.Fatalf("round %d: %d writers won and the revision is %d", round, wins.Load(), stored.Rev)
		}
	}
}

func TestCommitIsAllOrNothing(t *testing.T) {
	table, _, _ := open(t)
	ctx := t.Context()
	guard, doomed := named("guard", "a"), named("doomed", "a")
	must(t, table.Commit(ctx, record.Put(guard), record.Set(doomed)))
	present := func() []bool {
		put, set, deleted := named("put", "a"), named("set", "a"), named("doomed", "a")
		must(t, table.Get(ctx, put, set, deleted))
		return []bool{put.Exists(), set.Exists(), deleted.Exists()}
	}
	commit := func(check *note) error {
		return table.Commit(ctx, record.Put(named("put", "a")), record.Set(named("set", "a")), record.Delete(doomed), record.Check(check))
	}
	if err := commit(named("guard", "a")); !errors.Is(err, record.ErrConflict) || !slices.Equal(present(), []bool{false, false, true}) {
		t.Fatalf("with a stale check: error %v, present %v", err, present())
	}
	if err := commit(guard); err != nil || !slices.Equal(present(), []bool{true, true, false}) {
		t.Fatalf("with a good check: error %v, present %v", err, present())
	}
}

func TestAdmitKeepsWhatIsThere(t *testing.T) {
	table, _, _ := open(t)
	ctx, trigger := t.Context(), record.Trigger{ID: "evt_1", Type: "invoice.paid"}
	admit := func(want bool) *record.Event {
		t.Helper()
		unfinished, err := table.Admit(ctx, ledger.NewPending(trigger, apptest.Start.AddDate(0, 0, 1)))
		if err != nil || unfinished != want {
			t.Fatalf("Admit = %v, %v; want %v", unfinished, err, want)
		}
		stored, err := record.Fetch(ctx, table, record.NewEvent("evt_1"))
		must(t, err)
		return stored
	}
	event := admit(true)
	event.Status, event.Attempts, event.Received, event.Reason = record.Failed, 3, 1000, strings.Repeat("long enough to be packed ", 50)
	must(t, table.Commit(ctx, record.Put(event)))
	if diff := cmp.Diff(event, admit(true)); diff != "" {
		t.Errorf("a repeat changed a failed event:\n%s", diff)
	}
	event.Finish(record.Done, "", 4e9)
	must(t, table.Commit(ctx, record.Put(event)))
	if diff := cmp.Diff(event, admit(false)); diff != "" {
		t.Errorf("a repeat changed a finished event:\n%s", diff)
	}
}

func sorts(t *testing.T, entries iter.Seq2[record.Entry, error]) (found []string) {
	t.Helper()
	for entry, err := range entries {
		must(t, err)
		found = append(found, entry.Key.Sort)
	}
	return found
}

func TestListsPageInOrderAcrossShards(t *testing.T) {
	table, _, _ := open(t)
	ctx := t.Context()
	var want []string
	var writes []record.Write
	for i := range int64(1100) {
		n := named("p", fmt.Sprintf("n#%04d", i))
		n.At = record.Place{List: record.Purchases, Order: record.Sortable(i)}
		if i == 7 {
			n.At.Due = 99
		}
		want, writes = append(want, n.Key.Sort), append(writes, record.Put(n))
	}
	for batch := range slices.Chunk(append(writes, record.Put(named("p", "other"))), record.MaxWrites) {
		must(t, table.Commit(ctx, batch...))
	}
	backward := slices.Clone(want)
	slices.Reverse(backward)
	for name, tc := range map[string]struct {
		entries iter.Seq2[record.Entry, error]
		want    []string
	}{
		"all":        {table.List(ctx, record.Range{List: record.Purchases}), want},
		"descending": {table.List(ctx, record.Range{List: record.Purchases, Descending: true}), backward},
		"bounded":    {table.List(ctx, record.Range{List: record.Purchases, After: record.Sortable(int64(5)), Before: record.Sortable(int64(8))}), want[5:8]},
		"inside out": {table.List(ctx, record.Range{List: record.Purchases, After: "2", Before: "1"}), nil},
		"due":        {table.List(ctx, record.Range{List: record.AccountsDue}), want[7:8]},
		"under":      {table.Under(ctx, record.Key{Partition: "p", Sort: "n#"}), backward},
	} {
		if diff := cmp.Diff(tc.want, sorts(t, tc.entries)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}

	for page, err := range record.Pages[note](ctx, table, table.List(ctx, record.Range{List: record.Purchases})) {
		must(t, err)
		must(t, table.Commit(ctx, record.Delete(page.Records[99])))
		if diff := cmp.Diff(want[100:], sorts(t, table.List(ctx, record.Range{List: record.Purchases, After: page.Cursor}))); diff != "" {
			t.Errorf("after a cursor whose record is gone:\n%s", diff)
		}
		break
	}
}

func TestSizeLimit(t *testing.T) {
	table, _, _ := open(t)
	random := func(size int) *note {
		var text strings.Builder
		for text.Len() < size {
			text.WriteString(rand.Text())
		}
		n := named("big", fmt.Sprint(size))
		n.Text = text.String()
		return n
	}
	// Over DynamoDB's 400 KB until it is packed. It leaves a third to spare,
	// because moto counts a binary value by the length of its base64.
	fits := random(450 << 10)
	must(t, table.Commit(t.Context(), record.Put(fits)))
	first, second := named("big", fits.Key.Sort), named("big", fits.Key.Sort)
	if must(t, table.Get(t.Context(), first, second)); first.Text != fits.Text || second.Text != fits.Text {
		t.Error("a packed record did not read back")
	}
	if err := table.Commit(t.Context(), record.Put(random(700<<10))); !errors.Is(err, record.ErrTooLarge) {
		t.Errorf("an oversize record gave %v", err)
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	table, client, name := open(t)
	_, err := client.PutItem(t.Context(), &dynamodb.PutItemInput{TableName: &name, Item: map[string]types.AttributeValue{
		"pk": &types.AttributeValueMemberS{Value: "a"}, "sk": &types.AttributeValueMemberS{Value: "a"}, "body": &types.AttributeValueMemberS{Value: "{}"},
		"rev": &types.AttributeValueMemberN{Value: "1"}, "fmt": &types.AttributeValueMemberN{Value: fmt.Sprint(record.Format + 1)},
	}})
	must(t, err)
	if err := table.Get(t.Context(), named("a", "a")); !strings.Contains(fmt.Sprint(err), "upgrade paidup") {
		t.Errorf("Get gave %v", err)
	}
	for name, writes := range map[string][]record.Write{
		"Set":                  {record.Set(named("a", "a"))},
		"Delete":               {record.Delete(named("a", "a"))},
		"Set in a transaction": {record.Put(named("b", "b")), record.Set(named("a", "a"))},
	} {
		if err := table.Commit(t.Context(), writes...); !errors.Is(err, record.ErrNewerFormat) {
			t.Errorf("%s gave %v", name, err)
		}
	}
	if err := table.Commit(t.Context(), record.Set(named("b", "b")), record.Put(named("a", "a"))); !errors.Is(err, record.ErrConflict) {
		t.Errorf("Put gave %v", err)
	}
}
