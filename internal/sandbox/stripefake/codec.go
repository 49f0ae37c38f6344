package stripefake

import (
	"encoding/binary"
	"maps"
	"slices"
)

// codec writes an object's fields, or reads them back. One method of each object names
// its fields for both, in order. A field that is read past the end of a record is zero, so a
// release may add fields at the end of an object; any other change needs a new format of the data folder.
type codec struct {
	reading bool
	bytes   []byte
	// objects resolves ids while reading.
	objects map[string]object
}

func number[T ~int | ~int64](c *codec, values ...*T) {
	for _, v := range values {
		if !c.reading {
			c.bytes = binary.AppendVarint(c.bytes, int64(*v))
			continue
		}
		n, size := binary.Varint(c.bytes)
		*v, c.bytes = T(n), c.bytes[max(size, 0):]
	}
}

// length keeps the length of what follows, each part of which takes at least a byte.
func (c *codec) length(n int) int {
	if number(c, &n); c.reading && (n < 0 || n > len(c.bytes)) {
		misuse("a record is cut short")
	}
	return n
}

func text[T ~string | ~[]byte](c *codec, values ...*T) {
	for _, v := range values {
		if n := c.length(len(*v)); c.reading {
			*v, c.bytes = T(string(c.bytes[:n])), c.bytes[n:]
		} else {
			c.bytes = append(c.bytes, *v...)
		}
	}
}

func (c *codec) flags(values ...*bool) {
	for _, v := range values {
		var n int
		if *v {
			n = 1
		}
		if number(c, &n); c.reading {
			*v = n != 0
		}
	}
}

// ref keeps pointers to objects, as their ids.
func ref[T comparableObject](c *codec, values ...*T) {
	for _, v := range values {
		id := idOf(*v)
		if text(c, &id); !c.reading || id == "" {
			continue
		}
		var found bool
		if *v, found = c.objects[id].(T); !found {
			misuse("a record names %s, which is missing", id)
		}
	}
}

// list keeps a slice, each element as keep says.
func list[T any, S ~[]T](c *codec, elements *S, keep func(*T)) {
	if n := c.length(len(*elements)); c.reading && n > 0 {
		*elements = make(S, n)
	}
	for i := range *elements {
		keep(&(*elements)[i])
	}
}

// optional keeps what a pointer that may be nil points to.
func optional[T any](c *codec, pointer **T, keep func(*T)) {
	present := *pointer != nil
	if c.flags(&present); present && c.reading {
		*pointer = new(T)
	}
	if present {
		keep(*pointer)
	}
}

func dictionary[V any, M ~map[string]V](c *codec, entries *M, keep func(*V)) {
	keys := slices.Sorted(maps.Keys(*entries))
	if list(c, &keys, func(key *string) { text(c, key) }); c.reading && keys != nil {
		*entries = M{}
	}
	for _, key := range keys {
		value := (*entries)[key]
		if keep(&value); c.reading {
			(*entries)[key] = value
		}
	}
}

func (c *codec) metadata(all ...*metadata) {
	for _, m := range all {
		dictionary(c, m, func(value *string) { text(c, value) })
	}
}
