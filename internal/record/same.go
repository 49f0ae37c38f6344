package record

import (
	"bytes"
	"encoding/json"
)

// Same reports whether two values would be stored alike. It ignores what storage
// does not keep, such as a revision, or whether an omitted list was nil or empty.
func Same[T any](a, b T) bool {
	x, errX := json.Marshal(a)
	y, errY := json.Marshal(b)
	return errX == nil && errY == nil && bytes.Equal(x, y)
}
