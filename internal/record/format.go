package record

import (
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Format is the newest storage format that this build reads and writes.
//
// A write replaces a record's whole body, so a build must not touch a record with fields that it does not know.
// Each record is therefore stored with the lowest format that can hold it, and a build refuses any above its own.
// Struct tags say which format that is:
//
//	Seats int `json:"seats,omitempty" since:"2"`        // format 2 unless it is zero or empty
//	Kind Kind `json:"kind" since:"2" implied:"order"`   // the same, and unless it is "order"
//	Meta      `json:"-" since:"2"`                      // a kind of record that format 2 added
//
// An older build drops an implied value, so the reader must be able to work it out again.
// The first stored field to be added after a release raises Format by one.
const Format = 2

// ErrNewerFormat means that a newer build wrote the record. This one neither reads, replaces nor deletes it.
var ErrNewerFormat = errors.New("a newer paidup wrote this record: upgrade paidup")

// FormatOf returns the lowest format that can hold r.
func FormatOf(r Record) int64 { return formatOf(reflect.ValueOf(r)) }

func formatOf(v reflect.Value) int64 {
	format := int64(1)
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		return formatOf(v.Elem())
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			format = max(format, formatOf(v.Index(i)))
		}
	case reflect.Map:
		for entry := v.MapRange(); entry.Next(); {
			format = max(format, formatOf(entry.Value()))
		}
	case reflect.Struct:
		for _, field := range fieldsOf(v.Type()) {
			value := v.FieldByIndex(field.Index)
			if field.since > format && needsStoring(field.StructField, value) {
				format = field.since
			}
			if field.stored {
				format = max(format, formatOf(value))
			}
		}
	default:
	}
	return format
}

// taggedField is a struct's field with its tags read.
type taggedField struct {
	reflect.StructField
	since  int64
	stored bool
}

// taggedFields caches fieldsOf by type, since the receiver asks for the format of every event.
var taggedFields sync.Map

func fieldsOf(t reflect.Type) []taggedField {
	if known, ok := taggedFields.Load(t); ok {
		return known.([]taggedField)
	}
	var fields []taggedField
	for field := range t.Fields() {
		since, _ := strconv.ParseInt(field.Tag.Get("since"), 10, 64) // Zero without a tag. TestSinceTags checks the rest.
		fields = append(fields, taggedField{field, since, field.Tag.Get("json") != "-"})
	}
	taggedFields.Store(t, fields)
	return fields
}

// needsStoring reports whether something would be lost if an older build dropped the field.
func needsStoring(field reflect.StructField, v reflect.Value) bool {
	switch kind := v.Kind(); {
	case field.Type == reflect.TypeFor[Meta]():
		return true
	case kind == reflect.Slice, kind == reflect.Map:
		return v.Len() > 0
	case kind == reflect.String && slices.Contains(strings.Split(field.Tag.Get("implied"), ","), v.String()):
		return false
	}
	return !v.IsZero()
}
