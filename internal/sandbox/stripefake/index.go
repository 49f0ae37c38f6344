package stripefake

import (
	"cmp"
	"iter"
	"slices"
)

// position orders objects by creation time, then by insertion.
type position struct{ created, sequence int64 }

func (p position) compare(q position) int {
	return cmp.Or(cmp.Compare(p.created, q.created), cmp.Compare(p.sequence, q.sequence))
}

// chunkSize bounds how much one insertion or removal moves, so that backdated
// objects and status changes stay cheap in a large account.
const chunkSize = 256

// index is a set of objects sorted by position. The zero value is empty.
type index[T object] struct {
	chunks [][]T // none is empty
}

// seek finds the first object at or after p, or else the end of the last chunk.
// The index must not be empty.
func (x *index[T]) seek(p position) (chunk, offset int, found bool) {
	chunk, _ = slices.BinarySearchFunc(x.chunks[:len(x.chunks)-1], p, func(c []T, p position) int {
		return c[len(c)-1].head().compare(p)
	})
	offset, found = slices.BinarySearchFunc(x.chunks[chunk], p, func(o T, p position) int {
		return o.head().compare(p)
	})
	return chunk, offset, found
}

func (x *index[T]) add(o T) {
	if len(x.chunks) == 0 {
		x.chunks = [][]T{{o}}
		return
	}
	c, i, _ := x.seek(o.head().position)
	chunk := slices.Insert(x.chunks[c], i, o)
	x.chunks[c] = chunk
	if len(chunk) >= chunkSize {
		x.chunks[c] = slices.Clone(chunk[:chunkSize/2])
		x.chunks = slices.Insert(x.chunks, c+1, chunk[:copy(chunk, chunk[chunkSize/2:])])
	}
}

func (x *index[T]) remove(o T) {
	if len(x.chunks) == 0 {
		return
	}
	c, i, found := x.seek(o.head().position)
	if !found {
		return
	}
	x.chunks[c] = slices.Delete(x.chunks[c], i, i+1)
	if len(x.chunks[c]) == 0 {
		x.chunks = slices.Delete(x.chunks, c, c+1)
	}
}

// all returns a copy of the objects, oldest first.
func (x *index[T]) all() []T { return slices.Concat(x.chunks...) }

// from yields the objects at or after p, oldest first.
func (x *index[T]) from(p position) iter.Seq[T] {
	return func(yield func(T) bool) {
		if len(x.chunks) == 0 {
			return
		}
		for c, i, _ := x.seek(p); c < len(x.chunks); c, i = c+1, 0 {
			for _, o := range x.chunks[c][i:] {
				if !yield(o) {
					return
				}
			}
		}
	}
}

// before yields the objects before p, newest first.
func (x *index[T]) before(p position) iter.Seq[T] {
	return func(yield func(T) bool) {
		if len(x.chunks) == 0 {
			return
		}
		first, offset, _ := x.seek(p)
		for c := first; c >= 0; c-- {
			chunk := x.chunks[c]
			if c == first {
				chunk = chunk[:offset]
			}
			for _, o := range slices.Backward(chunk) {
				if !yield(o) {
					return
				}
			}
		}
	}
}

// indexOf returns an index that holds o, or nothing if o is nil.
func indexOf[T comparableObject](o T) *index[T] {
	x := &index[T]{}
	if idOf(o) != "" {
		x.add(o)
	}
	return x
}

// groups holds one index for each value of a field.
type groups[T object] map[string]*index[T]

func (g groups[T]) add(value string, o T) {
	if g[value] == nil {
		g[value] = &index[T]{}
	}
	g[value].add(o)
}

func (g groups[T]) remove(value string, o T) {
	if x := g[value]; x != nil {
		x.remove(o)
	}
}

// where returns the indexes of the matching values, in no particular order.
func (g groups[T]) where(match func(value string) bool) []*index[T] {
	var found []*index[T]
	for value, x := range g {
		if match(value) {
			found = append(found, x)
		}
	}
	return found
}
