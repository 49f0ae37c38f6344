package memtable

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
)

const (
	targetHeader = "X-Amz-Target"
	targetPrefix = "DynamoDB_20120810."
	// maxRequest is DynamoDB's limit.
	maxRequest = 16 << 20
)

// IsRequest reports whether an AWS request is one for DynamoDB.
func IsRequest(r *http.Request) bool {
	return strings.HasPrefix(r.Header.Get(targetHeader), targetPrefix)
}

// wireItem is an item in DynamoDB's JSON.
type wireItem map[string]wireValue

type wireValue struct {
	S, N *string `json:",omitempty"`
	B    []byte  `json:",omitempty"`
}

func (w wireItem) item() item {
	it := item{}
	for name, v := range w {
		switch {
		case v.S != nil:
			it[name] = &types.AttributeValueMemberS{Value: *v.S}
		case v.N != nil:
			it[name] = &types.AttributeValueMemberN{Value: *v.N}
		default:
			it[name] = &types.AttributeValueMemberB{Value: v.B}
		}
	}
	return it
}

func toWire(it item) wireItem {
	w := wireItem{}
	for name, v := range it {
		switch v := v.(type) {
		case *types.AttributeValueMemberS:
			w[name] = wireValue{S: &v.Value}
		case *types.AttributeValueMemberN:
			w[name] = wireValue{N: &v.Value}
		case *types.AttributeValueMemberB:
			w[name] = wireValue{B: v.Value}
		}
	}
	return w
}

func each[From, To any](from []From, f func(From) To) []To {
	to := make([]To, len(from))
	for i, v := range from {
		to[i] = f(v)
	}
	return to
}

// request has the fields of every operation's input.
type request struct {
	Key, Item, ExclusiveStartKey wireItem
	Values                       wireItem `json:"ExpressionAttributeValues"`
	Condition                    *string  `json:"ConditionExpression"`

	IndexName                                *string
	UpdateExpression, KeyConditionExpression string
	ConsistentRead, ScanIndexForward         *bool
	Limit                                    *int32

	Keys          []wireItem
	RequestItems  map[string]request
	TransactItems []transactItem
}

type transactItem struct{ Put, Delete, ConditionCheck *request }

// response has the fields of every operation's output, and of a failure.
type response struct {
	Item, LastEvaluatedKey wireItem              `json:",omitempty"`
	Items                  []wireItem            `json:",omitempty"`
	Responses              map[string][]wireItem `json:",omitempty"`

	Type                string   `json:"__type,omitempty"`
	Message             string   `json:"message,omitempty"`
	CancellationReasons []reason `json:",omitempty"`
}

type reason struct{ Code *string }

// ServeHTTP speaks DynamoDB's protocol, so that other processes can use the table. It answers to any table name.
func (t *Table) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var in request
	var out response
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequest)).Decode(&in)
	if err == nil {
		out, err = t.serve(r.Context(), strings.TrimPrefix(r.Header.Get(targetHeader), targetPrefix), in)
	}
	w.Header().Set("Content-Type", "application/x-amz-json-1.0")
	if err != nil {
		out = failure(err)
		w.WriteHeader(http.StatusBadRequest)
	}
	_ = json.NewEncoder(w).Encode(out) // A client that has gone needs no answer.
}

func failure(err error) response {
	out := response{Type: "ValidationException", Message: err.Error()}
	if failed, ok := errors.AsType[*types.ConditionalCheckFailedException](err); ok {
		out.Type = failed.ErrorCode()
	}
	if canceled, ok := errors.AsType[*types.TransactionCanceledException](err); ok {
		out.Type = canceled.ErrorCode()
		out.CancellationReasons = each(canceled.CancellationReasons, func(r types.CancellationReason) reason { return reason{r.Code} })
	}
	return out
}

func (t *Table) serve(ctx context.Context, operation string, in request) (out response, err error) {
	switch operation {
	case "GetItem":
		var got *dynamodb.GetItemOutput
		if got, err = t.GetItem(ctx, &dynamodb.GetItemInput{Key: in.Key.item(), ConsistentRead: in.ConsistentRead}); err == nil {
			out.Item = toWire(got.Item)
		}
	case "BatchGetItem":
		return t.serveBatch(ctx, in)
	case "Query":
		return t.serveQuery(ctx, in)
	case "PutItem":
		_, err = t.PutItem(ctx, &dynamodb.PutItemInput{Item: in.Item.item(), ConditionExpression: in.Condition, ExpressionAttributeValues: in.Values.item()})
	case "UpdateItem":
		_, err = t.UpdateItem(ctx, &dynamodb.UpdateItemInput{
			Key: in.Key.item(), UpdateExpression: &in.UpdateExpression, ConditionExpression: in.Condition, ExpressionAttributeValues: in.Values.item(),
		})
	case "TransactWriteItems":
		_, err = t.TransactWriteItems(ctx, &dynamodb.TransactWriteItemsInput{TransactItems: each(in.TransactItems, transactItem.action)})
	default:
		err = fmt.Errorf("%w: the table of paidup dev has only the operations that paidup uses, and not %s", ErrInvalid, operation)
	}
	return out, err
}

func (t *Table) serveBatch(ctx context.Context, in request) (response, error) {
	asked := map[string]types.KeysAndAttributes{}
	for name, r := range in.RequestItems {
		asked[name] = types.KeysAndAttributes{Keys: each(r.Keys, wireItem.item), ConsistentRead: r.ConsistentRead}
	}
	got, err := t.BatchGetItem(ctx, &dynamodb.BatchGetItemInput{RequestItems: asked})
	if err != nil {
		return response{}, err
	}
	out := response{Responses: map[string][]wireItem{}}
	for name, items := range got.Responses {
		out.Responses[name] = each(items, toWire)
	}
	return out, nil
}

func (t *Table) serveQuery(ctx context.Context, in request) (response, error) {
	query := &dynamodb.QueryInput{
		IndexName: in.IndexName, KeyConditionExpression: &in.KeyConditionExpression, ExpressionAttributeValues: in.Values.item(),
		ConsistentRead: in.ConsistentRead, ScanIndexForward: in.ScanIndexForward, Limit: in.Limit,
	}
	if in.ExclusiveStartKey != nil {
		query.ExclusiveStartKey = in.ExclusiveStartKey.item()
	}
	got, err := t.Query(ctx, query)
	if err != nil {
		return response{}, err
	}
	return response{Items: each(got.Items, toWire), LastEvaluatedKey: toWire(got.LastEvaluatedKey)}, nil
}

func (w transactItem) action() (action types.TransactWriteItem) {
	if r := w.Put; r != nil {
		action.Put = &types.Put{Item: r.Item.item(), ConditionExpression: r.Condition, ExpressionAttributeValues: r.Values.item()}
	}
	if r := w.Delete; r != nil {
		action.Delete = &types.Delete{Key: r.Key.item(), ConditionExpression: r.Condition, ExpressionAttributeValues: r.Values.item()}
	}
	if r := w.ConditionCheck; r != nil {
		action.ConditionCheck = &types.ConditionCheck{Key: r.Key.item(), ConditionExpression: r.Condition, ExpressionAttributeValues: r.Values.item()}
	}
	return action
}
