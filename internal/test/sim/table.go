package sim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/paidup-dev/paidup/internal/aws/dynamo"
)

// DynamoDB's limits.
const (
	maxActions  = 100
	maxItemSize = 400 << 10
)

// errInvalid is DynamoDB's ValidationException, and also any request that table does not understand.
var errInvalid = errors.New("invalid DynamoDB request")

type (
	item    = map[string]types.AttributeValue
	option  = func(*dynamodb.Options)
	itemKey struct{ partition, sort string }
)

// table is DynamoDB in memory, for the requests that dynamo.Table makes. It never drops an expired item.
type table struct {
	now     func() time.Time
	lag     func() time.Duration
	items   map[itemKey]item
	primary index
	indexes map[string]*index
	// unindexed holds, in order, the writes that the secondary indexes have yet to show.
	unindexed []change
}

type change struct {
	shown         time.Time
	before, after item
}

// index holds items by partition and then by sort key.
type index struct {
	partitionAttr, sortAttr string
	partitions              map[string]map[string]item
}

var _ dynamo.API = (*table)(nil)

func newTable(now func() time.Time, lag func() time.Duration) *table {
	newIndex := func(keys []types.KeySchemaElement) index {
		return index{*keys[0].AttributeName, *keys[1].AttributeName, map[string]map[string]item{}}
	}
	schema := dynamo.Schema(tableName)
	t := &table{now: now, lag: lag, items: map[itemKey]item{}, primary: newIndex(schema.KeySchema), indexes: map[string]*index{}}
	for _, gsi := range schema.GlobalSecondaryIndexes {
		t.indexes[*gsi.IndexName] = new(newIndex(gsi.KeySchema))
	}
	return t
}

func scalar(v types.AttributeValue) string {
	switch v := v.(type) {
	case *types.AttributeValueMemberS:
		return v.Value
	case *types.AttributeValueMemberN:
		return v.Value
	case *types.AttributeValueMemberB:
		return string(v.Value)
	}
	return ""
}

func (x *index) key(it item) itemKey {
	return itemKey{scalar(it[x.partitionAttr]), scalar(it[x.sortAttr])}
}

func (x *index) apply(c change) {
	old := x.key(c.before)
	delete(x.partitions[old.partition], old.sort)
	if key := x.key(c.after); key.partition != "" {
		if x.partitions[key.partition] == nil {
			x.partitions[key.partition] = map[string]item{}
		}
		x.partitions[key.partition][key.sort] = c.after
	}
}

// store replaces an item, or with nil removes it.
func (t *table) store(key itemKey, it item) {
	c := change{t.now().Add(t.lag()), t.items[key], it}
	t.items[key] = it
	t.primary.apply(c)
	t.unindexed = append(t.unindexed, c)
}

// holds evaluates a condition on a stored item.
func holds(it item, condition *string, values item) (bool, error) {
	if condition == nil {
		return true, nil
	}
	if name, ok := strings.CutPrefix(*condition, "attribute_not_exists("); ok {
		return it[strings.TrimSuffix(name, ")")] == nil, nil
	}
	if name, value, ok := strings.Cut(*condition, " = "); ok && values[value] != nil {
		return scalar(it[name]) == scalar(values[value]), nil
	}
	return false, fmt.Errorf("%w: the condition %q", errInvalid, *condition)
}

func (t *table) storable(it item) error {
	size := 0
	for name, value := range it {
		size += len(name) + len(scalar(value))
	}
	if key := t.primary.key(it); size > maxItemSize || key.partition == "" || key.sort == "" {
		return fmt.Errorf("%w: an item of %d bytes with the key %v", errInvalid, size, key)
	}
	return nil
}

func (t *table) GetItem(_ context.Context, in *dynamodb.GetItemInput, _ ...option) (*dynamodb.GetItemOutput, error) {
	if !aws.ToBool(in.ConsistentRead) {
		return nil, fmt.Errorf("%w: a read that may be stale", errInvalid)
	}
	return &dynamodb.GetItemOutput{Item: t.items[t.primary.key(in.Key)]}, nil
}

func (t *table) BatchGetItem(_ context.Context, in *dynamodb.BatchGetItemInput, _ ...option) (*dynamodb.BatchGetItemOutput, error) {
	out := &dynamodb.BatchGetItemOutput{Responses: map[string][]item{}}
	for name, request := range in.RequestItems {
		asked := map[itemKey]bool{}
		for _, key := range request.Keys {
			asked[t.primary.key(key)] = true
			if it := t.items[t.primary.key(key)]; it != nil {
				out.Responses[name] = append(out.Responses[name], it)
			}
		}
		if n := len(request.Keys); n == 0 || n > maxActions || n != len(asked) || !aws.ToBool(request.ConsistentRead) {
			return nil, fmt.Errorf("%w: a batch of %d keys, %d of them distinct", errInvalid, n, len(asked))
		}
	}
	return out, nil
}

func (t *table) Query(_ context.Context, in *dynamodb.QueryInput, _ ...option) (*dynamodb.QueryOutput, error) {
	for ; len(t.unindexed) > 0 && !t.unindexed[0].shown.After(t.now()); t.unindexed = t.unindexed[1:] {
		for _, x := range t.indexes {
			x.apply(t.unindexed[0])
		}
	}
	x, values := &t.primary, in.ExpressionAttributeValues
	if in.IndexName != nil {
		x = t.indexes[*in.IndexName]
	}
	low, high := scalar(values[":low"]), scalar(values[":high"])
	if x == nil || low > high || aws.ToBool(in.ConsistentRead) != (in.IndexName == nil) || in.ExclusiveStartKey != nil ||
		*in.KeyConditionExpression != x.partitionAttr+" = :p AND "+x.sortAttr+" BETWEEN :low AND :high" {
		return nil, fmt.Errorf("%w: the query %q", errInvalid, *in.KeyConditionExpression)
	}
	partition := x.partitions[scalar(values[":p"])]
	order := slices.Sorted(maps.Keys(partition))
	if !aws.ToBool(in.ScanIndexForward) {
		slices.Reverse(order)
	}
	out := &dynamodb.QueryOutput{}
	for _, sort := range order {
		if sort < low || sort > high {
			continue
		}
		keys := item{}
		for _, name := range []string{t.primary.partitionAttr, t.primary.sortAttr, x.partitionAttr, x.sortAttr} {
			keys[name] = partition[sort][name]
		}
		if out.Items = append(out.Items, keys); len(out.Items) == int(aws.ToInt32(in.Limit)) {
			out.LastEvaluatedKey = keys
			break
		}
	}
	return out, nil
}

// put stores one item outside a transaction.
func (t *table) put(it item, condition *string, values item) error {
	key := t.primary.key(it)
	ok, err := holds(t.items[key], condition, values)
	if err := errors.Join(err, t.storable(it)); err != nil {
		return err
	}
	if !ok {
		return &types.ConditionalCheckFailedException{}
	}
	t.store(key, it)
	return nil
}

func (t *table) PutItem(_ context.Context, in *dynamodb.PutItemInput, _ ...option) (*dynamodb.PutItemOutput, error) {
	return &dynamodb.PutItemOutput{}, t.put(in.Item, in.ConditionExpression, in.ExpressionAttributeValues)
}

func (t *table) UpdateItem(_ context.Context, in *dynamodb.UpdateItemInput, _ ...option) (*dynamodb.UpdateItemOutput, error) {
	it := maps.Clone(in.Key)
	maps.Copy(it, t.items[t.primary.key(in.Key)])
	sets := strings.TrimSuffix(strings.TrimPrefix(*in.UpdateExpression, "SET "), ")")
	for set := range strings.SplitSeq(sets, "), ") {
		name, _, _ := strings.Cut(set, " ")
		value := in.ExpressionAttributeValues[strings.TrimPrefix(set, name+" = if_not_exists("+name+", ")]
		if value == nil {
			return nil, fmt.Errorf("%w: the update %q", errInvalid, *in.UpdateExpression)
		}
		if it[name] == nil {
			it[name] = value
		}
	}
	return &dynamodb.UpdateItemOutput{}, t.put(it, in.ConditionExpression, in.ExpressionAttributeValues)
}

func (t *table) TransactWriteItems(_ context.Context, in *dynamodb.TransactWriteItemsInput, _ ...option) (*dynamodb.TransactWriteItemsOutput, error) {
	var (
		keys     []itemKey
		reasons  []types.CancellationReason
		canceled bool
	)
	for _, action := range in.TransactItems {
		var (
			subject, values item
			condition       *string
		)
		switch {
		case action.Put != nil:
			subject, condition, values = action.Put.Item, action.Put.ConditionExpression, action.Put.ExpressionAttributeValues
		case action.Delete != nil:
			subject, condition, values = action.Delete.Key, action.Delete.ConditionExpression, action.Delete.ExpressionAttributeValues
		case action.ConditionCheck != nil:
			check := action.ConditionCheck
			subject, condition, values = check.Key, check.ConditionExpression, check.ExpressionAttributeValues
		}
		key := t.primary.key(subject)
		ok, err := holds(t.items[key], condition, values)
		if err := errors.Join(err, t.storable(subject)); err != nil {
			return nil, err
		}
		if slices.Contains(keys, key) || len(keys) == maxActions {
			return nil, fmt.Errorf("%w: a transaction with %v twice, or over %d actions", errInvalid, key, maxActions)
		}
		code := "None"
		if !ok {
			code, canceled = "ConditionalCheckFailed", true
		}
		keys, reasons = append(keys, key), append(reasons, types.CancellationReason{Code: &code})
	}
	if canceled {
		return nil, &types.TransactionCanceledException{CancellationReasons: reasons}
	}
	for i, action := range in.TransactItems {
		if action.Put != nil {
			t.store(keys[i], action.Put.Item)
		} else if action.Delete != nil {
			t.store(keys[i], nil)
		}
	}
	return &dynamodb.TransactWriteItemsOutput{}, nil
}
