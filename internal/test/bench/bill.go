package bench

import (
	"cmp"
	"encoding/json"
	"math"
	"regexp"
	"strings"
	"sync"
)

// value is a DynamoDB attribute on the wire. The table uses no other types.
type value struct {
	S, N string
	B    []byte
}

type item map[string]value

func (it item) key() string { return it["pk"].S + "\n" + it["sk"].S }

// Real ids are longer than the stand-in's, by this much.
var (
	standInID = regexp.MustCompile(`\b(cs_test|cs|sub|in|ch|evt|cus|price|prod)_[A-Za-z0-9]+`)
	realID    = map[string]int{"cs_test": 66, "cs": 66, "sub": 28, "in": 27, "ch": 27, "evt": 28, "cus": 18, "price": 30, "prod": 19}
)

// size is what DynamoDB would bill the item as, had it real ids. A packed body
// is allowed for by packedIDs, since its ids cannot be seen.
func (it item) size() (bytes int) {
	const packedIDs = 170 // A subscription's eight ids, at six bits a character.
	for name, v := range it {
		bytes += len(name) + len(v.S) + len(v.B) + (len(v.N)+3)/2
		if len(v.B) > 0 {
			bytes += packedIDs
		}
		for _, id := range standInID.FindAllStringSubmatch(v.S, -1) {
			bytes += max(realID[id[1]]-len(id[0]), 0)
		}
	}
	return bytes
}

// bill adds up DynamoDB's request units by its published rules.
type bill struct {
	mu            sync.Mutex
	stored        map[string]item
	reads, writes float64
}

type action struct{ Item, Key item }

type call struct {
	action
	ExpressionAttributeValues item
	IndexName                 string
	RequestItems              map[string]struct{ Keys []item }
	TransactItems             []struct{ Put, Delete, ConditionCheck *action }
}

func units(bytes, per int) float64 { return math.Ceil(float64(max(bytes, 1)) / float64(per)) }

func (b *bill) add(operation string, request, reply []byte) error {
	var c call
	if err := json.Unmarshal(request, &c); err != nil {
		return err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	switch operation {
	case "GetItem":
		b.reads += units(b.stored[c.Key.key()].size(), 4<<10)
	case "BatchGetItem":
		for _, table := range c.RequestItems {
			for _, key := range table.Keys {
				b.reads += units(b.stored[key.key()].size(), 4<<10)
			}
		}
	case "Query":
		if cost := units(len(reply), 4<<10); c.IndexName == "" {
			b.reads += cost
		} else {
			b.reads += cost / 2
		}
	case "PutItem":
		b.write(c.Item.key(), c.Item, 1)
	case "DeleteItem":
		b.write(c.Key.key(), nil, 1)
	case "UpdateItem":
		for name, v := range c.ExpressionAttributeValues {
			c.Key[strings.TrimPrefix(name, ":")] = v
		}
		b.write(c.Key.key(), c.Key, 1)
	case "TransactWriteItems":
		for _, t := range c.TransactItems {
			switch key := cmp.Or(t.Put, t.Delete, t.ConditionCheck); {
			case t.Put != nil:
				b.write(key.Item.key(), key.Item, 2)
			case t.Delete != nil:
				b.write(key.Key.key(), nil, 2)
			default:
				b.write(key.Key.key(), b.stored[key.Key.key()], 2)
			}
		}
	}
	return nil
}

// write bills the larger of the old and the new item, and one unit for each index entry removed or added.
func (b *bill) write(key string, next item, factor float64) {
	previous := b.stored[key]
	b.writes += factor * units(max(previous.size(), next.size()), 1<<10)
	for _, index := range [][2]string{{"lpk", "lsk"}, {"dpk", "dsk"}} {
		was, is := previous[index[0]].S+previous[index[1]].S, next[index[0]].S+next[index[1]].S
		for _, entry := range []string{was, is} {
			if was != is && entry != "" {
				b.writes++
			}
		}
	}
	b.stored[key] = next
}

// take returns the units since the last take.
func (b *bill) take() (reads, writes float64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	reads, writes, b.reads, b.writes = b.reads, b.writes, 0, 0
	return reads, writes
}
