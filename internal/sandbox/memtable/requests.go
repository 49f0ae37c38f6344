package memtable

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/paidup-dev/paidup/internal/record"
)

// DynamoDB's limits.
const (
	maxActions  = 100
	maxItemSize = 400 << 10
)

type option = func(*dynamodb.Options)

// holds evaluates a condition on a stored item.
func holds(it item, condition *string, values item) (bool, error) {
	if condition == nil {
		return true, nil
	}
	if either, or, ok := strings.Cut(*condition, " OR "); ok {
		first, firstErr := holds(it, &either, values)
		second, secondErr := holds(it, &or, values)
		return first || second, errors.Join(firstErr, secondErr)
	}
	if name, value, ok := strings.Cut(*condition, " <= "); ok && values[value] != nil {
		stored, absent := strconv.ParseInt(Scalar(it[name]), 10, 64)
		most, err := strconv.ParseInt(Scalar(values[value]), 10, 64)
		return absent == nil && stored <= most, err
	}
	if name, ok := strings.CutPrefix(*condition, "attribute_not_exists("); ok {
		return it[strings.TrimSuffix(name, ")")] == nil, nil
	}
	if name, value, ok := strings.Cut(*condition, " = "); ok && values[value] != nil {
		return Scalar(it[name]) == Scalar(values[value]), nil
	}
	return false, fmt.Errorf("%w: the condition %q", ErrInvalid, *condition)
}

func (t *Table) storable(it item) error {
	size := 0
	for name, value := range it {
		size += len(name) + len(Scalar(value))
	}
	if key := t.primary.key(it); size > maxItemSize || key.Partition == "" || key.Sort == "" {
		return fmt.Errorf("%w: an item of %d bytes with the key %v", ErrInvalid, size, key)
	}
	return nil
}

// GetItem implements dynamo.API.
func (t *Table) GetItem(_ context.Context, in *dynamodb.GetItemInput, _ ...option) (*dynamodb.GetItemOutput, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !aws.ToBool(in.ConsistentRead) {
		return nil, fmt.Errorf("%w: a read that may be stale", ErrInvalid)
	}
	return &dynamodb.GetItemOutput{Item: t.primary.get(t.primary.key(in.Key))}, nil
}

// BatchGetItem implements dynamo.API.
func (t *Table) BatchGetItem(_ context.Context, in *dynamodb.BatchGetItemInput, _ ...option) (*dynamodb.BatchGetItemOutput, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	out := &dynamodb.BatchGetItemOutput{Responses: map[string][]item{}}
	for name, request := range in.RequestItems {
		asked := map[record.Key]bool{}
		for _, key := range request.Keys {
			asked[t.primary.key(key)] = true
			if it := t.primary.get(t.primary.key(key)); it != nil {
				out.Responses[name] = append(out.Responses[name], it)
			}
		}
		if n := len(request.Keys); n == 0 || n > maxActions || n != len(asked) || !aws.ToBool(request.ConsistentRead) {
			return nil, fmt.Errorf("%w: a batch of %d keys, %d of them distinct", ErrInvalid, n, len(asked))
		}
	}
	return out, nil
}

// Query implements dynamo.API.
func (t *Table) Query(_ context.Context, in *dynamodb.QueryInput, _ ...option) (*dynamodb.QueryOutput, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.catchUp()
	x, values := &t.primary, in.ExpressionAttributeValues
	if in.IndexName != nil {
		x = t.indexes[*in.IndexName]
	}
	low, high := Scalar(values[":low"]), Scalar(values[":high"])
	if x == nil || low > high || aws.ToBool(in.ConsistentRead) != (in.IndexName == nil) || in.ExclusiveStartKey != nil ||
		*in.KeyConditionExpression != x.partitionAttr+" = :p AND "+x.sortAttr+" BETWEEN :low AND :high" {
		return nil, fmt.Errorf("%w: the query %q", ErrInvalid, *in.KeyConditionExpression)
	}
	entries, inOrder := x.between(Scalar(values[":p"]), low, high), slices.Backward[[]entry]
	if aws.ToBool(in.ScanIndexForward) {
		inOrder = slices.All
	}
	out := &dynamodb.QueryOutput{}
	for _, e := range inOrder(entries) {
		keys := item{}
		for _, name := range []string{t.primary.partitionAttr, t.primary.sortAttr, x.partitionAttr, x.sortAttr} {
			keys[name] = e.item[name]
		}
		found := keys
		if in.IndexName == nil {
			found = e.item
		}
		if out.Items = append(out.Items, found); len(out.Items) == int(aws.ToInt32(in.Limit)) {
			out.LastEvaluatedKey = keys
			break
		}
	}
	return out, nil
}

// put stores one item outside a transaction.
func (t *Table) put(it item, condition *string, values item) error {
	key := t.primary.key(it)
	ok, err := holds(t.primary.get(key), condition, values)
	if err := errors.Join(err, t.storable(it)); err != nil {
		return err
	}
	if !ok {
		return &types.ConditionalCheckFailedException{}
	}
	t.store(key, it)
	return nil
}

// PutItem implements dynamo.API.
func (t *Table) PutItem(_ context.Context, in *dynamodb.PutItemInput, _ ...option) (*dynamodb.PutItemOutput, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return &dynamodb.PutItemOutput{}, t.put(in.Item, in.ConditionExpression, in.ExpressionAttributeValues)
}

// UpdateItem implements dynamo.API.
func (t *Table) UpdateItem(_ context.Context, in *dynamodb.UpdateItemInput, _ ...option) (*dynamodb.UpdateItemOutput, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	it := maps.Clone(in.Key)
	maps.Copy(it, t.primary.get(t.primary.key(in.Key)))
	sets := strings.TrimSuffix(strings.TrimPrefix(*in.UpdateExpression, "SET "), ")")
	for set := range strings.SplitSeq(sets, "), ") {
		name, _, _ := strings.Cut(set, " ")
		value := in.ExpressionAttributeValues[strings.TrimPrefix(set, name+" = if_not_exists("+name+", ")]
		if value == nil {
			return nil, fmt.Errorf("%w: the update %q", ErrInvalid, *in.UpdateExpression)
		}
		if it[name] == nil {
			it[name] = value
		}
	}
	return &dynamodb.UpdateItemOutput{}, t.put(it, in.ConditionExpression, in.ExpressionAttributeValues)
}

// TransactWriteItems implements dynamo.API.
func (t *Table) TransactWriteItems(_ context.Context, in *dynamodb.TransactWriteItemsInput, _ ...option) (*dynamodb.TransactWriteItemsOutput, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var (
		keys     []record.Key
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
		ok, err := holds(t.primary.get(key), condition, values)
		if err := errors.Join(err, t.storable(subject)); err != nil {
			return nil, err
		}
		if slices.Contains(keys, key) || len(keys) == maxActions {
			return nil, fmt.Errorf("%w: a transaction with %v twice, or over %d actions", ErrInvalid, key, maxActions)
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
