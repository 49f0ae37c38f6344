package reply

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
)

// ErrNotOneObject marks a body that is wrong as a whole, and not in one field's value.
var ErrNotOneObject = errors.New("the body must be one JSON object")

// The kinds of JSON value, by the Go kind that takes them and by encoding/json's word for them.
var (
	wanted = map[reflect.Kind]string{
		reflect.String: "a string", reflect.Int64: "a whole number", reflect.Bool: "true or false", reflect.Slice: "an array",
	}
	given = map[string]string{"string": "a string", "number": "a number", "bool": "true or false", "array": "an array", "object": "an object"}
)

// Decode reads a request's JSON body, and words what is wrong with it. It wraps an error of the reader's,
// and io.EOF for no body. An unknown field is refused: a misspelt one would otherwise be silently dropped.
func Decode[T any](body io.Reader, into T) error {
	decoder := json.NewDecoder(body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if err == nil {
		if _, err = decoder.Token(); errors.Is(err, io.EOF) {
			return nil
		}
		err = cmp.Or(err, errors.New("it has more than one value"))
	}
	wrong, mistyped := errors.AsType[*json.UnmarshalTypeError](err)
	if !mistyped {
		return fmt.Errorf("%w: %w", ErrNotOneObject, bare{err})
	}
	got := cmp.Or(given[wrong.Value], strings.TrimPrefix(wrong.Value, "number "))
	if wrong.Field == "" {
		return fmt.Errorf("%w, not %s", ErrNotOneObject, got)
	}
	return fmt.Errorf("%q must be %s, not %s", wrong.Field, cmp.Or(wanted[wrong.Type.Kind()], "an object"), got)
}

// bare is an error of encoding/json without the package's name.
type bare struct{ error }

func (b bare) Error() string { return strings.TrimPrefix(b.error.Error(), "json: ") }
func (b bare) Unwrap() error { return b.error }
