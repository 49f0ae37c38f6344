package record

import "errors"

// Format is the storage format that this build writes. A write replaces a record's whole body, so
// a build refuses any record of a newer format, and package migrate makes an older one current.
//
// The first change to what is stored after a release raises Format by one, and adds a step to migrate.
const Format = 3

// ErrNewerFormat means that a newer build wrote the record. This one neither reads, replaces nor deletes it.
var ErrNewerFormat = errors.New("a newer paidup wrote this record: upgrade paidup")
