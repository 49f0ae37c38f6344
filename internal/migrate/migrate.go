// Package migrate is the only code that knows what earlier releases stored.
//
// Body makes one record current as it is decoded, by numbered steps. A step works on the record's JSON
// and uses no type of today's, so it keeps its meaning when those change. Once released, it is never edited.
// Whatever needs other records, or Stripe, is a step of the walk: see package walk.
package migrate

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// kind names a kind of record by the fixed parts of its keys: "purchase#sub_1" and "payment#in_1" give "purchase/payment".
type kind string

// The kinds that some step changes.
const (
	subscription kind = "purchase/subscription"
	order        kind = "purchase/order"
	account      kind = "account/entitlement"
	archived     kind = "account/ended"
	change       kind = "account/history"
	schedule     kind = "reconcile/schedule"
	run          kind = "run/report"
	catalog      kind = "catalog/version"
)

func kindOf(partition, sort string) kind {
	partition, _, _ = strings.Cut(partition, "#")
	sort, _, _ = strings.Cut(sort, "#")
	return kind(partition + "/" + sort)
}

// step lists, for each kind of record, the edits that bring it to a format from the one before. They run in order.
type step map[kind][]func(object)

// steps holds the step to each format.
var steps = []step{2: toFormat2, 3: toFormat3}

// Body returns the JSON of a record in the current format, given its keys and the format that it was stored in.
func Body(partition, sort string, format int64, body []byte) ([]byte, error) {
	if format <= 2 {
		// A record marked 2 can have parts that are still in format 1, so toFormat2 leaves alone what is already done.
		format = 1
	}
	var edits []func(object)
	for _, s := range steps[min(int(format)+1, len(steps)):] {
		edits = append(edits, s[kindOf(partition, sort)]...)
	}
	if len(edits) == 0 {
		return body, nil
	}
	var record object
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	if err := decoder.Decode(&record); err != nil {
		return nil, fmt.Errorf("migrate from format %d: %w", format, err)
	}
	for _, edit := range edits {
		edit(record)
	}
	return json.Marshal(record)
}
