package engine

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// Outcome is what some work does to one account that it writes.
type Outcome struct {
	Account entitlement.AccountID
	entitlement.Difference
	// After is the account's access once the work is done.
	After entitlement.Access
}

// Work makes changes with the writer and the syncer that it is given.
type Work func(*Writer, *Syncer) error

// Rehearse says what work would change, in order of account, and writes nothing. The work runs
// as it really would, reads of Stripe included, but its commits are kept in memory and then dropped.
func (s *Syncer) Rehearse(ctx context.Context, work Work) ([]Outcome, error) {
	return s.observe(ctx, &draft{Store: s.store, written: map[record.Key]drafted{}}, work)
}

// Watch does work, and says what it changed, in order of account.
func (s *Syncer) Watch(ctx context.Context, work Work) ([]Outcome, error) {
	return s.observe(ctx, s.store, work)
}

func (s *Syncer) observe(ctx context.Context, store record.Store, work Work) (outcomes []Outcome, err error) {
	seen := &witness{Store: store, read: map[record.Key]entitlement.Access{}, changed: map[entitlement.AccountID]*revised{}}
	reader := NewReader(seen, s.reader.clock, s.reader.catalogLag)
	reader.catalog, reader.catalogChecked = s.reader.cachedCatalog()
	writer := NewWriter(reader, s.writer.channels)
	if err := work(writer, NewSyncer(writer, s.billing)); err != nil {
		return nil, err
	}
	for _, id := range slices.Sorted(maps.Keys(seen.changed)) {
		account := seen.changed[id]
		catalog, err := reader.CatalogVersion(ctx, account.catalog)
		if err != nil {
			return nil, err
		}
		before, after := entitlement.Position{Access: account.before, Free: catalog.Free}, entitlement.Position{Access: account.after, Free: catalog.Free}
		outcomes = append(outcomes, Outcome{id, entitlement.WhatChanges(before, after, writer.now()), account.after})
	}
	return outcomes, nil
}

// witness is a Store that notes how each account was before its first commit, and is after its last.
type witness struct {
	record.Store
	mu      sync.Mutex
	read    map[record.Key]entitlement.Access
	changed map[entitlement.AccountID]*revised
}

type revised struct {
	before, after entitlement.Access
	catalog       int64
}

func (w *witness) Get(ctx context.Context, records ...record.Record) error {
	err := w.Store.Get(ctx, records...)
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, r := range records {
		if account, is := r.(*record.Account); is {
			w.read[account.Key] = account.Access
		}
	}
	return err
}

func (w *witness) Commit(ctx context.Context, writes ...record.Write) error {
	if err := w.Store.Commit(ctx, writes...); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, write := range writes {
		if account, is := write.Record.(*record.Account); is && write.Op == record.OpPut && account.ID != "" {
			if w.changed[account.ID] == nil {
				w.changed[account.ID] = &revised{before: w.read[account.Key]}
			}
			w.changed[account.ID].after, w.changed[account.ID].catalog = account.Access, account.Catalog
		}
	}
	return nil
}

// draft is a Store whose commits reach only its own later Gets. Its lists are those of the table.
type draft struct {
	record.Store
	mu      sync.Mutex
	written map[record.Key]drafted
}

// drafted is a record's JSON and revision. It is zero for one that was deleted.
type drafted struct {
	body []byte
	rev  int64
}

func (d *draft) Get(ctx context.Context, records ...record.Record) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	var stored []record.Record
	for _, r := range records {
		if own, written := d.written[r.Header().Key]; !written {
			stored = append(stored, r)
		} else if own.rev > 0 {
			if err := json.Unmarshal(own.body, r); err != nil {
				return err
			}
			r.Header().Rev = own.rev
		}
	}
	return d.Store.Get(ctx, stored...)
}

func (d *draft) Commit(_ context.Context, writes ...record.Write) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, write := range writes {
		switch meta := write.Record.Header(); write.Op {
		case record.OpPut, record.OpSet:
			body, err := json.Marshal(write.Record)
			if err != nil {
				return err
			}
			meta.Rev++
			d.written[meta.Key] = drafted{body, meta.Rev}
		case record.OpDelete:
			d.written[meta.Key] = drafted{}
		case record.OpCheck:
		}
	}
	return nil
}
