package memtable

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/paidup-dev/paidup/internal/record"
)

// Restore fills an empty table from records that TakeChanges gave, and has it note its changes from then on.
func (t *Table) Restore(records map[string][]byte) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.unsaved = map[record.Key]bool{}
	indexes := []*index{&t.primary}
	for _, x := range t.indexes {
		indexes = append(indexes, x)
	}
	for name, encoded := range records {
		it, ok := decodeItem(encoded)
		if !ok {
			return fmt.Errorf("the item %q cannot be read", name)
		}
		for _, x := range indexes {
			if key := x.key(it); key.Partition != "" {
				x.partitions[key.Partition] = append(x.partitions[key.Partition], entry{key.Sort, it})
			}
		}
	}
	for _, x := range indexes {
		for _, entries := range x.partitions {
			slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.sort, b.sort) })
		}
	}
	return nil
}

// TakeChanges returns a record for each item that has been written since the last call, and nil for each that has gone.
func (t *Table) TakeChanges() map[string][]byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	changes := make(map[string][]byte, len(t.unsaved))
	for key := range t.unsaved {
		changes[strconv.Itoa(len(key.Partition))+" "+key.Partition+key.Sort] = encodeItem(t.primary.get(key))
	}
	t.unsaved = map[record.Key]bool{}
	return changes
}

func (t *Table) touch(key record.Key) {
	if t.unsaved != nil {
		t.unsaved[key] = true
	}
}

// encodeItem writes each attribute as two fields, each after its length: its type's letter with its name, and its value.
func encodeItem(it item) (encoded []byte) {
	for name, value := range it {
		letter := "B"
		switch value.(type) {
		case *types.AttributeValueMemberS:
			letter = "S"
		case *types.AttributeValueMemberN:
			letter = "N"
		}
		for _, field := range []string{letter + name, Scalar(value)} {
			encoded = append(binary.AppendUvarint(encoded, uint64(len(field))), field...)
		}
	}
	return encoded
}

func decodeItem(encoded []byte) (it item, ok bool) {
	it, text := item{}, string(encoded)
	for at := 0; at < len(text); {
		var fields [2]string
		for i := range fields {
			length, size := binary.Uvarint(encoded[at:])
			if at += size; size <= 0 || length > uint64(len(text)-at) || i == 0 && length == 0 {
				return nil, false
			}
			fields[i], at = text[at:at+int(length)], at+int(length)
		}
		switch name, value := fields[0][1:], fields[1]; fields[0][0] {
		case 'S':
			it[name] = &types.AttributeValueMemberS{Value: value}
		case 'N':
			it[name] = &types.AttributeValueMemberN{Value: value}
		default:
			it[name] = &types.AttributeValueMemberB{Value: []byte(value)}
		}
	}
	return it, true
}
