// Package dynamo keeps records in one DynamoDB table. It is the only Store:
// local mode, the tests and the simulator run it against an emulator.
package dynamo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/paidup-dev/paidup/internal/record"
)

const (
	// callTimeout bounds each call with its retries. The SDK has no read timeout of its own.
	callTimeout = 8 * time.Second
	// maxBatchGet is DynamoDB's limit on the keys in one batch read.
	maxBatchGet = 100
	// maxPause spreads out writers that met in a transaction, and readers that were throttled.
	maxPause = 40 * time.Millisecond
)

// API is the part of the DynamoDB client that a Table calls.
type API interface {
	GetItem(context.Context, *dynamodb.GetItemInput, ...func(*dynamodb.Options)) (*dynamodb.GetItemOutput, error)
	BatchGetItem(context.Context, *dynamodb.BatchGetItemInput, ...func(*dynamodb.Options)) (*dynamodb.BatchGetItemOutput, error)
	Query(context.Context, *dynamodb.QueryInput, ...func(*dynamodb.Options)) (*dynamodb.QueryOutput, error)
	PutItem(context.Context, *dynamodb.PutItemInput, ...func(*dynamodb.Options)) (*dynamodb.PutItemOutput, error)
	UpdateItem(context.Context, *dynamodb.UpdateItemInput, ...func(*dynamodb.Options)) (*dynamodb.UpdateItemOutput, error)
	TransactWriteItems(context.Context, *dynamodb.TransactWriteItemsInput, ...func(*dynamodb.Options)) (*dynamodb.TransactWriteItemsOutput, error)
}

// Table is a record.Store.
type Table struct {
	api  API
	name string
	// Sleep makes the pause after a collision. The simulator puts its own clock here.
	Sleep func(time.Duration)
}

var _ record.Store = (*Table)(nil)

// New returns the table of that name.
func New(api API, name string) *Table { return &Table{api: api, name: name, Sleep: time.Sleep} }

// call makes one request under callTimeout.
func call[In, Out any](ctx context.Context, op func(context.Context, *In, ...func(*dynamodb.Options)) (*Out, error), in *In) (*Out, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return op(ctx, in)
}

// Get implements record.Store.
func (t *Table) Get(ctx context.Context, records ...record.Record) error {
	if len(records) == 1 {
		key := records[0].Header().Key
		out, err := call(ctx, t.api.GetItem, &dynamodb.GetItemInput{TableName: &t.name, Key: keyItem(key), ConsistentRead: aws.Bool(true)})
		if err != nil {
			return fmt.Errorf("read %s: %w", key.Partition, err)
		}
		if len(out.Item) == 0 {
			return nil
		}
		return decode(out.Item, records[0])
	}
	for batch := range slices.Chunk(records, maxBatchGet) {
		if err := t.getBatch(ctx, batch); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table) getBatch(ctx context.Context, records []record.Record) error {
	wanted := map[record.Key][]record.Record{}
	var keys []item
	for _, r := range records {
		key := r.Header().Key
		if wanted[key] == nil {
			keys = append(keys, keyItem(key))
		}
		wanted[key] = append(wanted[key], r)
	}
	for {
		out, err := call(ctx, t.api.BatchGetItem, &dynamodb.BatchGetItemInput{
			RequestItems: map[string]types.KeysAndAttributes{t.name: {Keys: keys, ConsistentRead: aws.Bool(true)}},
		})
		if err != nil {
			return fmt.Errorf("read %d records: %w", len(keys), err)
		}
		for _, found := range out.Responses[t.name] {
			for _, r := range wanted[keyOf(found)] {
				if err := decode(found, r); err != nil {
					return err
				}
			}
		}
		if keys = out.UnprocessedKeys[t.name].Keys; len(keys) == 0 {
			return nil
		}
		t.pause()
	}
}

// Admit implements record.Store. Only a finished event has an expiry.
func (t *Table) Admit(ctx context.Context, event *record.Event) (bool, error) {
	fields, err := encode(event)
	if err != nil {
		return false, err
	}
	in := &dynamodb.UpdateItemInput{
		TableName: &t.name, Key: keyItem(event.Key),
		ConditionExpression:       aws.String("attribute_not_exists(" + attrExpires + ")"),
		ExpressionAttributeValues: item{},
	}
	var sets []string
	for _, name := range []string{attrBody, attrRev, attrFormat, attrList, attrListOrder} {
		sets = append(sets, name+" = if_not_exists("+name+", :"+name+")")
		in.ExpressionAttributeValues[":"+name] = fields[name]
	}
	in.UpdateExpression = aws.String("SET " + strings.Join(sets, ", "))

	for attempt := 1; ; attempt++ {
		_, err = call(ctx, t.api.UpdateItem, in)
		// A repeated delivery can meet the transaction that is finishing its event.
		if !is[*types.TransactionConflictException](err) || attempt == maxAdmitAttempts {
			break
		}
		t.pause()
	}
	switch {
	case is[*types.ConditionalCheckFailedException](err):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("record event %s: %w", event.ID, err)
	}
	return true, nil
}

// maxAdmitAttempts outlasts one transaction; after that Stripe's own retry takes over.
const maxAdmitAttempts = 4

// Commit implements record.Store.
func (t *Table) Commit(ctx context.Context, writes ...record.Write) error {
	if len(writes) == 0 {
		return nil
	}
	actions := make([]types.TransactWriteItem, len(writes))
	for i, w := range writes {
		var err error
		if actions[i], err = t.action(w); err != nil {
			return err
		}
	}
	var err error
	if put := actions[0].Put; len(actions) == 1 && put != nil {
		// Outside a transaction a write costs half as much.
		_, err = call(ctx, t.api.PutItem, &dynamodb.PutItemInput{
			TableName: put.TableName, Item: put.Item,
			ConditionExpression: put.ConditionExpression, ExpressionAttributeValues: put.ExpressionAttributeValues,
		})
	} else {
		_, err = call(ctx, t.api.TransactWriteItems, &dynamodb.TransactWriteItemsInput{TransactItems: actions})
	}
	for i, w := range writes {
		if ignoresRev(w) && conditionFailed(err, i) {
			return fmt.Errorf("write %s: %w", w.Record.Header().Key.Partition, record.ErrNewerFormat)
		}
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", writes[0].Record.Header().Key.Partition, t.asConflict(err))
	}
	for _, w := range writes {
		if w.Op == record.OpPut || w.Op == record.OpSet {
			w.Record.Header().Rev++
		}
	}
	return nil
}

func ignoresRev(w record.Write) bool { return w.Op == record.OpSet || w.Op == record.OpDelete }

// conditionOf guards a write. A revision can only have come from a read, which has checked the format.
func conditionOf(w record.Write) (*string, item) {
	absent := "attribute_not_exists(" + attrPartition + ")"
	switch meta := w.Record.Header(); {
	case ignoresRev(w):
		return aws.String(absent + " OR " + attrFormat + " <= :fmt"), item{":fmt": number(record.Format)}
	case meta.Exists():
		return aws.String(attrRev + " = :rev"), item{":rev": number(meta.Rev)}
	}
	return &absent, nil
}

// conditionFailed reports whether err says that the condition of a commit's i-th write failed.
func conditionFailed(err error, i int) bool {
	if canceled, ok := errors.AsType[*types.TransactionCanceledException](err); ok {
		return i < len(canceled.CancellationReasons) && aws.ToString(canceled.CancellationReasons[i].Code) == "ConditionalCheckFailed"
	}
	return is[*types.ConditionalCheckFailedException](err)
}

func (t *Table) action(w record.Write) (types.TransactWriteItem, error) {
	key := keyItem(w.Record.Header().Key)
	condition, values := conditionOf(w)
	switch w.Op {
	case record.OpCheck:
		return types.TransactWriteItem{ConditionCheck: &types.ConditionCheck{
			TableName: &t.name, Key: key, ConditionExpression: condition, ExpressionAttributeValues: values,
		}}, nil
	case record.OpDelete:
		return types.TransactWriteItem{Delete: &types.Delete{
			TableName: &t.name, Key: key, ConditionExpression: condition, ExpressionAttributeValues: values,
		}}, nil
	case record.OpPut, record.OpSet:
	}
	fields, err := encode(w.Record)
	return types.TransactWriteItem{Put: &types.Put{
		TableName: &t.name, Item: fields, ConditionExpression: condition, ExpressionAttributeValues: values,
	}}, err
}

// asConflict turns DynamoDB's three ways of saying "someone else wrote" into record.ErrConflict.
func (t *Table) asConflict(err error) error {
	failed, met := is[*types.ConditionalCheckFailedException](err), is[*types.TransactionConflictException](err)
	if canceled, ok := errors.AsType[*types.TransactionCanceledException](err); ok {
		for _, reason := range canceled.CancellationReasons {
			failed = failed || aws.ToString(reason.Code) == "ConditionalCheckFailed"
			met = met || aws.ToString(reason.Code) == "TransactionConflict"
		}
	}
	if met {
		t.pause()
		return record.ErrContended
	}
	if failed {
		return record.ErrConflict
	}
	return err
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func (t *Table) pause() { t.Sleep(rand.N(maxPause)) }
