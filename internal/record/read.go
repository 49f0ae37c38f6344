package record

import (
	"context"
	"errors"
	"iter"
)

// maxConflicts bounds Retry. Each conflict means that another writer got
// through, so only a record with dozens of concurrent writers reaches it.
const maxConflicts = 40

// Retry runs a read-then-commit again for as long as it meets ErrConflict.
func Retry(attempt func() error) error {
	err := attempt()
	for n := 1; n < maxConflicts && errors.Is(err, ErrConflict); n++ {
		err = attempt()
	}
	return err
}

// Pointer is satisfied by a pointer to any record type.
type Pointer[T any] interface {
	*T
	Record
}

// GetAll reads many records of one type.
func GetAll[R Record](ctx context.Context, store Store, records []R) error {
	all := make([]Record, len(records))
	for i, r := range records {
		all[i] = r
	}
	return store.Get(ctx, all...)
}

// Fetch reads r and returns it, found or not.
func Fetch[R Record](ctx context.Context, store Store, r R) (R, error) {
	return r, store.Get(ctx, r)
}

// pageSize is DynamoDB's limit on one batch read.
const pageSize = 100

// Page is a run of records from a list, and the cursor of its last entry.
type Page[R Record] struct {
	Records []R
	Cursor  string
}

// Pages reads the records that entries nominate, a page at a time, leaving out those that are gone.
func Pages[T any, R Pointer[T]](ctx context.Context, store Store, entries iter.Seq2[Entry, error]) iter.Seq2[Page[R], error] {
	return func(yield func(Page[R], error) bool) {
		var page Page[R]
		var unread []R
		// A record that moves within a list while it is walked can be nominated twice.
		nominated := map[Key]bool{}
		flush := func() bool {
			err := GetAll(ctx, store, unread)
			found := Page[R]{Cursor: page.Cursor}
			for _, r := range page.Records {
				if r.Header().Exists() {
					found.Records = append(found.Records, r)
				}
			}
			page, unread = Page[R]{}, nil
			clear(nominated)
			return yield(found, err) && err == nil
		}
		for entry, err := range entries {
			if err != nil {
				yield(Page[R]{}, err)
				return
			}
			if !nominated[entry.Key] {
				r := R(new(T))
				r.Header().Key, nominated[entry.Key] = entry.Key, true
				if page.Records = append(page.Records, r); entry.Stored == nil {
					unread = append(unread, r)
				} else if err := entry.Stored.Decode(r); err != nil {
					yield(Page[R]{}, err)
					return
				}
			}
			page.Cursor = entry.Cursor
			if len(page.Records) == pageSize && !flush() {
				return
			}
		}
		if len(page.Records) > 0 {
			flush()
		}
	}
}

// Each reads the records that entries nominate, one after another.
func Each[T any, R Pointer[T]](ctx context.Context, store Store, entries iter.Seq2[Entry, error]) iter.Seq2[R, error] {
	return func(yield func(R, error) bool) {
		for page, err := range Pages[T, R](ctx, store, entries) {
			if err != nil {
				yield(nil, err)
				return
			}
			for _, r := range page.Records {
				if !yield(r, nil) {
					return
				}
			}
		}
	}
}

// Collect reads the first limit records that entries nominate; zero is all. The result is never nil.
func Collect[T any, R Pointer[T]](ctx context.Context, store Store, entries iter.Seq2[Entry, error], limit int) ([]R, error) {
	records := []R{}
	for r, err := range Each[T, R](ctx, store, entries) {
		if err != nil {
			return nil, err
		}
		if records = append(records, r); len(records) == limit {
			break
		}
	}
	return records, nil
}

// PageOf reads the records of the first n entries; zero is all. The cursor is empty if no entry follows them.
func PageOf[T any, R Pointer[T]](ctx context.Context, store Store, entries iter.Seq2[Entry, error], n int) (page Page[R], err error) {
	first := func(yield func(Entry, error) bool) {
		taken, last := 0, ""
		for entry, err := range entries {
			if err == nil && n > 0 && taken == n {
				page.Cursor = last
				return
			}
			if taken, last = taken+1, entry.Cursor; !yield(entry, err) {
				return
			}
		}
	}
	page.Records, err = Collect[T, R](ctx, store, first, 0)
	return page, err
}
