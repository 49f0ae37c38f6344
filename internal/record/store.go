// Package record defines what paidup stores: each kind of record, its key, the
// lists it appears in, and the Store that keeps them.
//
// A record is stored as its JSON. Field names and key shapes are the storage
// format: see Format before changing one.
package record

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// Time is a moment in Unix seconds.
type Time = entitlement.Time

// Key locates a record. Records that belong together share a partition.
type Key struct{ Partition, Sort string }

// Meta is embedded in every record, and kept by the Store beside its JSON.
type Meta struct {
	Key Key
	// Rev counts the record's writes. It is zero for a record that is not stored.
	Rev int64
}

// Header gives the Store access to the key and revision.
func (m *Meta) Header() *Meta { return m }

// Exists reports whether the record was found, or has been written.
func (m *Meta) Exists() bool { return m.Rev > 0 }

// Place puts a record in no list and never lets it expire.
func (*Meta) Place() Place { return Place{} }

// Record is anything that the Store keeps.
type Record interface {
	Header() *Meta
	Place() Place
}

// Place says where a record is listed, and when it may be dropped.
type Place struct {
	List List
	// Order sorts the record within List.
	Order string
	// Due, if set, also lists the record in AccountsDue.
	Due Time
	// Expires, if set, lets the table drop the record some time after it.
	Expires Time
}

// List names an index of records. Lists lag behind writes, so they only
// nominate records: decisions are taken on what Get then returns.
type List string

// The lists. Events are listed by status: see EventList.
const (
	Purchases       List = "purchases"
	Customers       List = "customers"
	MovingCustomers List = "unsettled"
	Accounts        List = "accounts"
	AccountsDue     List = "due"
	Flags           List = "flags"
	Outbox          List = "outbox"
	AuditTrail      List = "audit"
	Runs            List = "runs"
)

// Sortable writes a time or a version so that text order is number order.
func Sortable[N ~int64](n N) string { return fmt.Sprintf("%012d", int64(n)) }

// Range selects part of a list, or of a partition.
type Range struct {
	List List
	// After and Before are exclusive bounds on the cursor; empty is unbounded. A
	// cursor is its record's Order and a suffix, so After: Sortable(t) includes t
	// and Before: Sortable(t) leaves it out.
	After, Before string
	Descending    bool
	// ToEnd says that the walk of a partition will not be cut short, so that its first call may take all that one can.
	ToEnd bool
}

// Entry is a record's place in a list.
type Entry struct {
	Key    Key
	Cursor string
	// Stored is set for an entry within a partition. Such a walk has read the record itself, consistently.
	Stored Stored
}

// Stored is a record as the Store holds it.
type Stored interface {
	// Decode fills r as Get would.
	Decode(r Record) error
}

// ErrConflict means that a record changed between reading and committing.
// Nothing was written, unless by an earlier try of the same call whose reply was lost.
var ErrConflict = errors.New("a record changed while it was being updated")

// ErrContended is an ErrConflict in which the write met another under way, and so learnt nothing of what is stored.
var ErrContended = fmt.Errorf("%w", ErrConflict)

// ErrTooLarge means that a record cannot be stored. Retrying will not help.
var ErrTooLarge = errors.New("the record is too large to store")

// Store keeps records. Get and Under are strongly consistent.
type Store interface {
	// Get fills each record from its key, and leaves one that is absent as it is.
	Get(ctx context.Context, records ...Record) error
	// Commit applies all of the writes or none, and advances the Rev of what it wrote.
	Commit(ctx context.Context, writes ...Write) error
	// Admit stores a pending event if it is absent and reports whether it is
	// unfinished, in one write. An event already there is left as it is.
	Admit(ctx context.Context, event *Event) (unfinished bool, err error)
	// List walks part of a list in order.
	List(ctx context.Context, r Range) iter.Seq2[Entry, error]
	// Part walks a range of a partition's records whose sort key starts with prefix.Sort. It is strongly consistent, and a cursor is a sort key.
	Part(ctx context.Context, prefix Key, r Range) iter.Seq2[Entry, error]
	// Under is Part for all of those records, last first.
	Under(ctx context.Context, prefix Key) iter.Seq2[Entry, error]
}

// MaxWrites is DynamoDB's limit on one transaction.
const MaxWrites = 100

// Op is what a Write does.
type Op int

// The operations. The first two fail with ErrConflict unless the stored Rev is the record's.
// The others fail only with ErrNewerFormat.
const (
	OpPut Op = iota
	OpCheck
	OpSet
	OpDelete
)

// Write is one part of a commit.
type Write struct {
	Op     Op
	Record Record
}

// Put writes r on condition that it is unchanged since it was read, or still absent.
func Put(r Record) Write { return Write{OpPut, r} }

// Check makes the commit depend on r being unchanged, without writing it.
func Check(r Record) Write { return Write{OpCheck, r} }

// Set writes r whatever revision is there.
func Set(r Record) Write { return Write{OpSet, r} }

// Delete removes r if it is there.
func Delete(r Record) Write { return Write{OpDelete, r} }
