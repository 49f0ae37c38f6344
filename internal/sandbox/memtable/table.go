// Package memtable is DynamoDB in memory, for the requests that dynamo.Table makes.
// Unlike the embedded emulator's, its queries do not slow as the table grows.
package memtable

import (
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/paidup-dev/paidup/internal/aws/dynamo"
	"github.com/paidup-dev/paidup/internal/record"
)

// ErrInvalid is DynamoDB's ValidationException, and also any request that a Table does not understand.
var ErrInvalid = errors.New("invalid DynamoDB request")

type item = map[string]types.AttributeValue

// Table is safe for concurrent use. It keeps an expired item until DropExpired.
type Table struct {
	now func() time.Time
	lag func() time.Duration

	mu      sync.Mutex
	primary index
	indexes map[string]*index
	// unindexed holds, in order, the writes that the secondary indexes have yet to show.
	unindexed []change
	// unsaved holds the keys of the items that TakeChanges has yet to give. It is nil until Restore.
	unsaved map[record.Key]bool
}

var _ dynamo.API = (*Table)(nil)

type change struct {
	shown         time.Time
	before, after item
}

// New returns an empty table. Its secondary indexes show each write after what lag then returns.
func New(now func() time.Time, lag func() time.Duration) *Table {
	newIndex := func(keys []types.KeySchemaElement) index {
		return index{*keys[0].AttributeName, *keys[1].AttributeName, map[string][]entry{}}
	}
	schema := dynamo.Schema("")
	t := &Table{now: now, lag: lag, primary: newIndex(schema.KeySchema), indexes: map[string]*index{}}
	for _, gsi := range schema.GlobalSecondaryIndexes {
		t.indexes[*gsi.IndexName] = new(newIndex(gsi.KeySchema))
	}
	return t
}

// NoLag is the lag of indexes that are always up to date.
func NoLag() time.Duration { return 0 }

// Items returns every item by its key. Callers must not change an item.
func (t *Table) Items() map[record.Key]map[string]types.AttributeValue {
	t.mu.Lock()
	defer t.mu.Unlock()
	items := map[record.Key]item{}
	for partition, entries := range t.primary.partitions {
		for _, e := range entries {
			items[record.Key{Partition: partition, Sort: e.sort}] = e.item
		}
	}
	return items
}

// KeyOf returns the primary key that an item, or a request's Key, holds.
func (t *Table) KeyOf(it map[string]types.AttributeValue) record.Key { return t.primary.key(it) }

// Clear removes every item outside the given partitions.
func (t *Table) Clear(keep ...string) {
	t.removeIf(func(it item) bool { return !slices.Contains(keep, t.primary.key(it).Partition) })
}

// DropExpired removes the items whose time to live has run out. It reads the whole table.
func (t *Table) DropExpired() {
	now := t.now().Unix()
	t.removeIf(func(it item) bool {
		expires, _ := strconv.ParseInt(Scalar(it[dynamo.ExpiresAttribute]), 10, 64) // Zero if it has none.
		return expires != 0 && expires <= now
	})
}

func (t *Table) removeIf(doomed func(item) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.catchUp()
	t.primary.removeIf(func(it item) (gone bool) {
		if gone = doomed(it); gone {
			t.touch(t.primary.key(it))
		}
		return gone
	})
	for _, x := range t.indexes {
		x.removeIf(doomed)
	}
}

// store replaces an item, or with nil removes it.
func (t *Table) store(key record.Key, it item) {
	c := change{t.now().Add(t.lag()), t.primary.get(key), it}
	t.primary.apply(c)
	t.touch(key)
	t.unindexed = append(t.unindexed, c)
}

// catchUp shows in the secondary indexes the writes whose lag is over.
func (t *Table) catchUp() {
	for now := t.now(); len(t.unindexed) > 0 && !t.unindexed[0].shown.After(now); t.unindexed = t.unindexed[1:] {
		for _, x := range t.indexes {
			x.apply(t.unindexed[0])
		}
		t.unindexed[0] = change{}
	}
}

// Scalar returns a string, a number or a binary value as text, and "" for any other.
func Scalar(v types.AttributeValue) string {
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

// index holds items by partition, each in the order of its sort keys.
type index struct {
	partitionAttr, sortAttr string
	partitions              map[string][]entry // none is empty
}

type entry struct {
	sort string
	item item
}

func (x *index) key(it item) record.Key {
	return record.Key{Partition: Scalar(it[x.partitionAttr]), Sort: Scalar(it[x.sortAttr])}
}

// seek returns a key's partition, and where the key is or would go in it.
func (x *index) seek(key record.Key) (entries []entry, at int, found bool) {
	entries = x.partitions[key.Partition]
	at, found = slices.BinarySearchFunc(entries, key.Sort, func(e entry, sort string) int { return strings.Compare(e.sort, sort) })
	return entries, at, found
}

func (x *index) get(key record.Key) item {
	if entries, at, found := x.seek(key); found {
		return entries[at].item
	}
	return nil
}

// between returns the entries of a partition from low to high, both included.
func (x *index) between(partition, low, high string) []entry {
	_, from, _ := x.seek(record.Key{Partition: partition, Sort: low})
	entries, to, _ := x.seek(record.Key{Partition: partition, Sort: high + "\x00"})
	return entries[from:to]
}

func (x *index) apply(c change) {
	old := x.key(c.before)
	if entries, at, found := x.seek(old); found {
		x.set(old.Partition, slices.Delete(entries, at, at+1))
	}
	if key := x.key(c.after); key.Partition != "" {
		entries, at, _ := x.seek(key)
		x.set(key.Partition, slices.Insert(entries, at, entry{key.Sort, c.after}))
	}
}

func (x *index) removeIf(doomed func(item) bool) {
	for partition, entries := range x.partitions {
		x.set(partition, slices.DeleteFunc(entries, func(e entry) bool { return doomed(e.item) }))
	}
}

func (x *index) set(partition string, entries []entry) {
	if len(entries) == 0 {
		delete(x.partitions, partition)
	} else {
		x.partitions[partition] = entries
	}
}
