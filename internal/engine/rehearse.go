package engine

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// Outcome is what some work does to one account that it writes.
type Outcome struct {
	Account       entitlement.AccountID
	Before, After entitlement.Access

	free entitlement.Features
	at   record.Time
}

// Difference compares the whole account before and after. That takes many answers' work, so it is done only when asked for.
func (o Outcome) Difference() entitlement.Difference {
	return entitlement.WhatChanges(entitlement.Position{Access: o.Before, Free: o.free}, entitlement.Position{Access: o.After, Free: o.free}, o.at)
}

// Parts is an engine on a store of its own, for work that is rehearsed or watched.
type Parts struct {
	Store  record.Store
	Reader *Reader
	Writer *Writer
	Syncer *Syncer
}

// Rehearse says what work would change, in order of account, and writes nothing. The work runs
// as it really would, reads of Stripe included, but its commits are kept in memory and then dropped.
func (s *Syncer) Rehearse(ctx context.Context, work func(Parts) error) ([]Outcome, error) {
	return s.reader.observe(ctx, setting{newDraft(s.store), s.reader.clock, nil, s.billing}, work)
}

// Watch does work, and says what it changed, in order of account.
func (s *Syncer) Watch(ctx context.Context, work func(Parts) error) ([]Outcome, error) {
	return s.reader.observe(ctx, setting{s.store, s.reader.clock, s.writer.channels, s.billing}, work)
}

// Supposed is what Stripe may say of a purchase at some moment.
type Supposed struct {
	At    record.Time
	Facts entitlement.Facts
}

// Suppose rehearses the commit of each reading in turn, at its own time, and says what each would change.
func (r *Reader) Suppose(ctx context.Context, readings ...Supposed) ([][]Outcome, error) {
	store, all := newDraft(r.store), make([][]Outcome, len(readings))
	for i, reading := range readings {
		var err error
		if all[i], err = r.observe(ctx, setting{store: store, clock: reading.At.UTC}, func(p Parts) error {
			current, err := p.Reader.loadPurchase(ctx, reading.Facts.ID, reading.Facts.Customer)
			if err == nil {
				_, err = p.Writer.commitPurchase(ctx, current, update{facts: reading.Facts, fromStripe: true})
			}
			return err
		}); err != nil {
			return nil, err
		}
	}
	return all, nil
}

// SupposeLink rehearses a link of a stored purchase.
func (r *Reader) SupposeLink(ctx context.Context, purchase string, to entitlement.AccountID) ([]Outcome, error) {
	return r.observe(ctx, setting{store: newDraft(r.store), clock: r.clock}, func(p Parts) error {
		return p.Writer.reassign(ctx, purchase, "", &purchaseLink{account: to}, record.Cause{})
	})
}

// setting is what observed work runs on.
type setting struct {
	store    record.Store
	clock    func() time.Time
	channels []record.Channel
	billing  Billing
}

func (r *Reader) observe(ctx context.Context, on setting, work func(Parts) error) (outcomes []Outcome, err error) {
	seen := &witness{Store: on.store, read: map[record.Key]entitlement.Access{}, changed: map[entitlement.AccountID]*revised{}}
	reader := NewReader(seen, on.clock, r.catalogLag)
	reader.catalog, reader.catalogChecked = r.cachedCatalog()
	writer := NewWriter(reader, on.channels)
	if err := work(Parts{seen, reader, writer, NewSyncer(writer, on.billing)}); err != nil {
		return nil, err
	}
	for _, id := range slices.Sorted(maps.Keys(seen.changed)) {
		account := seen.changed[id]
		catalog, err := reader.CatalogVersion(ctx, account.catalog)
		if err != nil {
			return nil, err
		}
		outcomes = append(outcomes, Outcome{id, account.before, account.after, catalog.Free, writer.now()})
	}
	return outcomes, nil
}

// HeldForPayer reports whether the account was only the Stripe id under which unlinked purchases are held. What it loses is nobody's loss.
func (o Outcome) HeldForPayer() bool {
	return slices.ContainsFunc(o.Before.Sources, func(s entitlement.Source) bool {
		return slices.Contains(s.Problems, entitlement.Problem{Kind: entitlement.UnlinkedPayer, Subject: string(o.Account)})
	})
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

func newDraft(store record.Store) *draft {
	return &draft{Store: store, written: map[record.Key]drafted{}}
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
