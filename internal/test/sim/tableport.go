package sim

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/paidup-dev/paidup/internal/aws/dynamo"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/memtable"
)

const tableName = "paidup"

// watchedStore is the production adapter. It notes each commit's records, for
// the audit to be shown them at the instant that the table takes them.
type watchedStore struct {
	*dynamo.Table
	w *world
}

func (w *world) newStore() watchedStore {
	adapter := dynamo.New(tablePort{w}, tableName)
	adapter.Sleep = func(time.Duration) { w.travel(0) }
	return watchedStore{adapter, w}
}

func (s watchedStore) Commit(ctx context.Context, writes ...record.Write) error {
	s.w.running.writes = writes
	err := s.Table.Commit(ctx, writes...)
	if errors.Is(err, record.ErrConflict) {
		s.w.tally.Conflicts++
	}
	return err
}

type (
	item   = map[string]types.AttributeValue
	option = func(*dynamodb.Options)
)

// tablePort is the network between a process and the table.
type tablePort struct{ w *world }

func callTable[Out any](ctx context.Context, w *world, what string, serve func() (*Out, error)) (out *Out, err error) {
	err = w.call(ctx, dynamoDB, what, func() (err error) {
		if out, err = serve(); errors.Is(err, memtable.ErrInvalid) {
			w.fail(Progress, "%v", err)
		}
		return err
	})
	return out, err
}

// describe names items for the trace, leaving out audit entries' ids, which are random.
func (p tablePort) describe(verb string, items ...item) string {
	if p.w.trace == nil {
		return verb
	}
	words := []string{verb}
	for _, it := range items {
		key := p.w.table.KeyOf(it)
		if strings.HasPrefix(key.Sort, "audit") {
			key = record.Key{Partition: "audit", Sort: "entry"}
		}
		words = append(words, key.Partition[:min(len(key.Partition), 28)]+"/"+key.Sort[:min(len(key.Sort), 22)])
	}
	return strings.Join(words, " ")
}

func (p tablePort) GetItem(ctx context.Context, in *dynamodb.GetItemInput, _ ...option) (*dynamodb.GetItemOutput, error) {
	return callTable(ctx, p.w, p.describe("get", in.Key), func() (*dynamodb.GetItemOutput, error) { return p.w.table.GetItem(ctx, in) })
}

// BatchGetItem can leave keys unprocessed. That is also how it shows that a batch is no snapshot.
func (p tablePort) BatchGetItem(ctx context.Context, in *dynamodb.BatchGetItemInput, _ ...option) (*dynamodb.BatchGetItemOutput, error) {
	now, later := in.RequestItems[tableName], types.KeysAndAttributes{}
	if keys := now.Keys; len(keys) > 1 && p.w.fault(p.w.weather.Split) {
		p.w.rand.Shuffle(len(keys), func(i, j int) { keys[i], keys[j] = keys[j], keys[i] })
		now.Keys, later.Keys = keys[:len(keys)/2], keys[len(keys)/2:]
	}
	return callTable(ctx, p.w, p.describe("get", now.Keys...), func() (*dynamodb.BatchGetItemOutput, error) {
		out, err := p.w.table.BatchGetItem(ctx, &dynamodb.BatchGetItemInput{RequestItems: map[string]types.KeysAndAttributes{tableName: now}})
		if err == nil {
			out.UnprocessedKeys = map[string]types.KeysAndAttributes{tableName: later}
		}
		return out, err
	})
}

func (p tablePort) Query(ctx context.Context, in *dynamodb.QueryInput, _ ...option) (*dynamodb.QueryOutput, error) {
	what := "query " + memtable.Scalar(in.ExpressionAttributeValues[":p"])
	return callTable(ctx, p.w, what, func() (*dynamodb.QueryOutput, error) { return p.w.table.Query(ctx, in) })
}

// writeOne is a write outside a transaction. The SDK repeats one whose reply is
// lost, and the repeat can then fail the condition that the first try passed.
func writeOne[Out any](ctx context.Context, w *world, what string, write func() (*Out, error)) (*Out, error) {
	serve := func() (*Out, error) {
		if w.fault(w.weather.Meet) {
			return nil, &types.TransactionConflictException{}
		}
		return write()
	}
	out, err := callTable(ctx, w, what, serve)
	if errors.Is(err, errReplyLost) && w.chance(.5) {
		return callTable(ctx, w, what, serve)
	}
	return out, err
}

func (p tablePort) PutItem(ctx context.Context, in *dynamodb.PutItemInput, _ ...option) (*dynamodb.PutItemOutput, error) {
	return writeOne(ctx, p.w, p.describe("put", in.Item), func() (*dynamodb.PutItemOutput, error) {
		if p.w.meetsTransaction(false) {
			return nil, &types.TransactionConflictException{}
		}
		out, err := p.w.table.PutItem(ctx, in)
		if err == nil {
			p.w.committed(p.w.running)
		}
		return out, err
	})
}

func (p tablePort) UpdateItem(ctx context.Context, in *dynamodb.UpdateItemInput, _ ...option) (*dynamodb.UpdateItemOutput, error) {
	return writeOne(ctx, p.w, p.describe("admit", in.Key), func() (*dynamodb.UpdateItemOutput, error) { return p.w.table.UpdateItem(ctx, in) })
}

func (p tablePort) TransactWriteItems(ctx context.Context, in *dynamodb.TransactWriteItemsInput, _ ...option) (*dynamodb.TransactWriteItemsOutput, error) {
	var puts []item
	for _, action := range in.TransactItems {
		if action.Put != nil {
			puts = append(puts, action.Put.Item)
		}
	}
	return callTable(ctx, p.w, p.describe("commit", puts...), func() (*dynamodb.TransactWriteItemsOutput, error) {
		if p.w.fault(p.w.weather.Meet) || p.w.meetsTransaction(true) {
			return nil, &types.TransactionCanceledException{CancellationReasons: []types.CancellationReason{{Code: aws.String("TransactionConflict")}}}
		}
		out, err := p.w.table.TransactWriteItems(ctx, in)
		if err == nil {
			p.w.committed(p.w.running)
		}
		return out, err
	})
}
