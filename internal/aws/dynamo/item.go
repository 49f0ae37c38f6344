package dynamo

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"hash/fnv"
	"io"
	"strconv"
	"sync"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/paidup-dev/paidup/internal/migrate"
	"github.com/paidup-dev/paidup/internal/record"
)

type item = map[string]types.AttributeValue

// The attributes of an item. None is a DynamoDB reserved word.
const (
	attrPartition = "pk"
	attrSort      = "sk"
	attrRev       = "rev"
	attrFormat    = "fmt"
	attrBody      = "body"
	attrExpires   = "expires"
	attrList      = "lpk"
	attrListOrder = "lsk"
	attrDue       = "dpk"
	attrDueOrder  = "dsk"
)

const (
	// shards spreads each list over index partitions, which take 1,000 writes a
	// second each. It is part of the storage format.
	shards = 4
	// compressOver keeps a typical item within the 1 KB that one write unit buys.
	// A smaller body is stored as plain JSON, which the AWS console can show.
	compressOver = 800
	// maxBody leaves room for keys within DynamoDB's 400 KB.
	maxBody = 396 << 10
)

// A gzip writer is over a megabyte, far more than anything it compresses here.
var compressors = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}

func text(s string) types.AttributeValue { return &types.AttributeValueMemberS{Value: s} }

func number(n int64) types.AttributeValue {
	return &types.AttributeValueMemberN{Value: strconv.FormatInt(n, 10)}
}

func textOf(it item, name string) string {
	if s, ok := it[name].(*types.AttributeValueMemberS); ok {
		return s.Value
	}
	return ""
}

func numberOf(it item, name string) (int64, error) {
	if n, ok := it[name].(*types.AttributeValueMemberN); ok {
		return strconv.ParseInt(n.Value, 10, 64)
	}
	return 0, fmt.Errorf("no number in %q", name)
}

func keyItem(key record.Key) item {
	return item{attrPartition: text(key.Partition), attrSort: text(key.Sort)}
}

func keyOf(it item) record.Key {
	return record.Key{Partition: textOf(it, attrPartition), Sort: textOf(it, attrSort)}
}

func shardKey(list record.List, shard uint64) string {
	return string(list) + "#" + strconv.FormatUint(shard, 10)
}

// encode makes the item for r's next revision.
func encode(r record.Record) (item, error) {
	meta, place := r.Header(), r.Place()
	it := keyItem(meta.Key)
	it[attrRev], it[attrFormat] = number(meta.Rev+1), number(record.Format)
	var err error
	if it[attrBody], err = encodeBody(r); err != nil {
		return nil, fmt.Errorf("encode %s: %w", meta.Key.Partition, err)
	}

	// The key's hash picks the shard, and makes the order unique so that it can serve as a cursor.
	hash := fnv.New64a()
	hash.Write([]byte(meta.Key.Partition + "\n" + meta.Key.Sort))
	shard, suffix := hash.Sum64()>>32%shards, "#"+strconv.FormatUint(hash.Sum64(), 36)
	if place.List != "" {
		it[attrList], it[attrListOrder] = text(shardKey(place.List, shard)), text(place.Order+suffix)
	}
	if place.Due != 0 {
		it[attrDue], it[attrDueOrder] = text(shardKey(record.AccountsDue, shard)), text(record.Sortable(place.Due)+suffix)
	}
	if place.Expires != 0 {
		it[attrExpires] = number(int64(place.Expires))
	}
	return it, nil
}

func encodeBody(r record.Record) (types.AttributeValue, error) {
	body, err := json.Marshal(r)
	if err != nil || len(body) <= compressOver {
		return text(string(body)), err
	}
	var packed bytes.Buffer
	w := compressors.Get().(*gzip.Writer)
	defer compressors.Put(w)
	w.Reset(&packed)
	if _, err := w.Write(body); err != nil {
		return nil, err
	}
	if err := w.Close(); err != nil {
		return nil, err
	}
	if packed.Len() > maxBody {
		return nil, record.ErrTooLarge
	}
	return &types.AttributeValueMemberB{Value: packed.Bytes()}, nil
}

func decode(it item, r record.Record) error {
	if err := decodeInto(it, r); err != nil {
		return fmt.Errorf("decode %s: %w", keyOf(it).Partition, err)
	}
	return nil
}

func decodeInto(it item, r record.Record) error {
	format, err := numberOf(it, attrFormat)
	if err != nil {
		return err
	}
	if format > record.Format {
		return fmt.Errorf("it has format %d and this build reads up to %d: %w", format, record.Format, record.ErrNewerFormat)
	}
	if r.Header().Rev, err = numberOf(it, attrRev); err != nil {
		return err
	}
	body, err := bodyOf(it)
	if err != nil {
		return err
	}
	key := keyOf(it)
	if body, err = migrate.Body(key.Partition, key.Sort, format, body); err != nil {
		return err
	}
	return json.Unmarshal(body, r)
}

func bodyOf(it item) ([]byte, error) {
	packed, compressed := it[attrBody].(*types.AttributeValueMemberB)
	if !compressed {
		return []byte(textOf(it, attrBody)), nil
	}
	body, err := gzip.NewReader(bytes.NewReader(packed.Value))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(body)
}
