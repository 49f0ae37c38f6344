package bench

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/paidup-dev/paidup/internal/sandbox/memtable"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
)

// callTime is awsCallSeconds.
const callTime = 10 * time.Millisecond

// slowTable takes callTime over each call of a spend, and cancels a transaction that meets another, as
// DynamoDB does and no emulator does. All of its transactions are taken to be on one account.
type slowTable struct {
	*memtable.Table
	calls atomic.Int64
	held  sync.Mutex
}

func (t *slowTable) BatchGetItem(ctx context.Context, in *dynamodb.BatchGetItemInput, _ ...func(*dynamodb.Options)) (*dynamodb.BatchGetItemOutput, error) {
	t.calls.Add(1)
	time.Sleep(callTime / 2)
	defer time.Sleep(callTime / 2)
	return t.Table.BatchGetItem(ctx, in)
}

func (t *slowTable) TransactWriteItems(ctx context.Context, in *dynamodb.TransactWriteItemsInput, _ ...func(*dynamodb.Options)) (*dynamodb.TransactWriteItemsOutput, error) {
	t.calls.Add(1)
	if !t.held.TryLock() {
		time.Sleep(callTime)
		return nil, &types.TransactionCanceledException{CancellationReasons: []types.CancellationReason{{Code: aws.String("TransactionConflict")}}}
	}
	defer t.held.Unlock()
	time.Sleep(callTime)
	return t.Table.TransactWriteItems(ctx, in)
}

// crowd starts fifty spends on one account at once, several times over. Each has its own App, as it would have
// its own instance of the function, and the balance covers them all, so that none is let off with a refusal.
func (c *creditRig) crowd(ctx context.Context) error {
	const account, size, times = 2, 50, 5
	if err := c.purchase(ctx, account, "", sample.Pro); err != nil {
		return err
	}
	table := &slowTable{Table: c.table}
	took, failures := make([]time.Duration, size*times), make([]error, size*times)
	for round := range times {
		var all sync.WaitGroup
		start := make(chan struct{})
		for i := round * size; i < (round+1)*size; i++ {
			instance, spend := c.appOn(table), c.nextSpend(account, 30)
			// A warm instance has the catalogue already.
			if _, err := instance.Reader.Catalog(ctx); err != nil {
				return err
			}
			all.Go(func() {
				<-start
				began := time.Now()
				_, failures[i] = instance.Credits.Spend(ctx, spend)
				took[i] = time.Since(began)
			})
		}
		close(start)
		all.Wait()
	}
	slices.Sort(took)
	c.printf("%d spends at once, %d times: %.2f calls each; answered in a median of %.1f s, and at most %.1f s",
		size, times, float64(table.calls.Load())/float64(len(took)), took[len(took)/2].Seconds(), took[len(took)-1].Seconds())
	return errors.Join(failures...)
}
