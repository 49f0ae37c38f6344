package local

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/paidup-dev/paidup/internal/aws/dynamo"
)

// distant is a table at the end of a network. Each call takes effect halfway through its latency.
type distant struct {
	table   dynamo.API
	latency time.Duration
}

type option = func(*dynamodb.Options)

func far[In, Out any](ctx context.Context, d distant, call func(context.Context, *In, ...option) (*Out, error), in *In) (*Out, error) {
	began := time.Now()
	time.Sleep(d.latency / 2)
	out, err := call(ctx, in)
	time.Sleep(d.latency - time.Since(began))
	return out, err
}

func (d distant) GetItem(ctx context.Context, in *dynamodb.GetItemInput, _ ...option) (*dynamodb.GetItemOutput, error) {
	return far(ctx, d, d.table.GetItem, in)
}

func (d distant) BatchGetItem(ctx context.Context, in *dynamodb.BatchGetItemInput, _ ...option) (*dynamodb.BatchGetItemOutput, error) {
	return far(ctx, d, d.table.BatchGetItem, in)
}

func (d distant) Query(ctx context.Context, in *dynamodb.QueryInput, _ ...option) (*dynamodb.QueryOutput, error) {
	return far(ctx, d, d.table.Query, in)
}

func (d distant) PutItem(ctx context.Context, in *dynamodb.PutItemInput, _ ...option) (*dynamodb.PutItemOutput, error) {
	return far(ctx, d, d.table.PutItem, in)
}

func (d distant) UpdateItem(ctx context.Context, in *dynamodb.UpdateItemInput, _ ...option) (*dynamodb.UpdateItemOutput, error) {
	return far(ctx, d, d.table.UpdateItem, in)
}

func (d distant) TransactWriteItems(ctx context.Context, in *dynamodb.TransactWriteItemsInput, _ ...option) (*dynamodb.TransactWriteItemsOutput, error) {
	return far(ctx, d, d.table.TransactWriteItems, in)
}
