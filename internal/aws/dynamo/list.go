package dynamo

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/paidup-dev/paidup/internal/record"
)

// The table's two indexes. Both hold keys only.
const (
	listIndex = "lists"
	dueIndex  = "due"
)

// queryPage is how many entries a query returns, and is more than any page of ours. For an index that is about one read unit per 40.
const queryPage = 250

// stored is a record.Stored.
type stored item

func (s stored) Decode(r record.Record) error { return decode(s, r) }

// walk pages through one partition of the table or an index. It resumes from
// the last sort key rather than from DynamoDB's token, so that a cursor can be
// stored and outlive the record it came from.
type walk struct {
	index                   *string
	partitionAttr, sortAttr string
	partition               string
	bounds                  record.Range
	page                    []record.Entry
	begun, done             bool
}

// peek returns the next entry without taking it, or nil at the end.
func (w *walk) peek(ctx context.Context, t *Table) (*record.Entry, error) {
	for len(w.page) == 0 && !w.done {
		if err := w.fetch(ctx, t); err != nil {
			return nil, fmt.Errorf("list %s: %w", w.partition, err)
		}
	}
	if len(w.page) == 0 {
		return nil, nil
	}
	return &w.page[0], nil
}

func (w *walk) fetch(ctx context.Context, t *Table) error {
	// Sort keys are printable ASCII, so these defaults lie outside all of them.
	low, high := cmp.Or(w.bounds.After, " "), cmp.Or(w.bounds.Before, "\x7f")
	if low >= high {
		w.done = true
		return nil
	}
	in := &dynamodb.QueryInput{
		TableName: &t.name, IndexName: w.index, Limit: aws.Int32(queryPage),
		KeyConditionExpression:    aws.String(w.partitionAttr + " = :p AND " + w.sortAttr + " BETWEEN :low AND :high"),
		ExpressionAttributeValues: item{":p": text(w.partition), ":low": text(low), ":high": text(high)},
		ScanIndexForward:          aws.Bool(!w.bounds.Descending),
	}
	if w.index == nil {
		// DynamoDB bills for whole items whatever is projected, so they are asked for, and need no second read.
		// A caller that is past the first page is reading to the end too, and gets DynamoDB's megabyte at a time.
		if in.ConsistentRead = aws.Bool(true); w.begun || w.bounds.ToEnd {
			in.Limit = nil
		}
	}
	w.begun = true
	out, err := call(ctx, t.api.Query, in)
	if err != nil {
		return err
	}
	for _, it := range out.Items {
		if cursor := textOf(it, w.sortAttr); cursor != low && cursor != high {
			entry := record.Entry{Key: keyOf(it), Cursor: cursor}
			if w.index == nil {
				entry.Stored = new(stored(it))
			}
			w.page = append(w.page, entry)
		}
	}
	switch {
	case len(out.LastEvaluatedKey) == 0 || len(w.page) == 0:
		w.done = true
	case w.bounds.Descending:
		w.bounds.Before = w.page[len(w.page)-1].Cursor
	default:
		w.bounds.After = w.page[len(w.page)-1].Cursor
	}
	return nil
}

// merge yields the entries of several walks in one order.
func (t *Table) merge(ctx context.Context, walks []walk) iter.Seq2[record.Entry, error] {
	return func(yield func(record.Entry, error) bool) {
		walks := slices.Clone(walks)
		for {
			var from *walk
			for i := range walks {
				w := &walks[i]
				next, err := w.peek(ctx, t)
				if err != nil {
					yield(record.Entry{}, err)
					return
				}
				if next != nil && (from == nil || next.Cursor < from.page[0].Cursor != w.bounds.Descending) {
					from = w
				}
			}
			if from == nil || !yield(from.page[0], nil) {
				return
			}
			from.page = from.page[1:]
		}
	}
}

// List implements record.Store.
func (t *Table) List(ctx context.Context, r record.Range) iter.Seq2[record.Entry, error] {
	w := walk{index: aws.String(listIndex), partitionAttr: attrList, sortAttr: attrListOrder, bounds: r}
	if r.List == record.AccountsDue {
		w.index, w.partitionAttr, w.sortAttr = aws.String(dueIndex), attrDue, attrDueOrder
	}
	var walks []walk
	for shard := range uint64(shards) {
		w.partition = shardKey(r.List, shard)
		walks = append(walks, w)
	}
	return t.merge(ctx, walks)
}

// Part implements record.Store. It queries the table, which a role allows apart from the indexes that List queries.
func (t *Table) Part(ctx context.Context, prefix record.Key, r record.Range) iter.Seq2[record.Entry, error] {
	r.After, r.Before = cmp.Or(r.After, prefix.Sort), cmp.Or(r.Before, prefix.Sort+"\x7f")
	return t.merge(ctx, []walk{{partitionAttr: attrPartition, sortAttr: attrSort, partition: prefix.Partition, bounds: r}})
}

// Under implements record.Store.
func (t *Table) Under(ctx context.Context, prefix record.Key) iter.Seq2[record.Entry, error] {
	return t.Part(ctx, prefix, record.Range{Descending: true})
}
