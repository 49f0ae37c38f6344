package sandbox

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/sandbox/folder"
	"github.com/paidup-dev/paidup/internal/sandbox/memtable"
	"github.com/paidup-dev/paidup/internal/web/reply"
)

// The keys of a data folder's records: the sandbox's own, and the prefixes of the others.
const (
	ownRecord    = "sandbox"
	stripePrefix = "stripe/"
	tablePrefix  = "table/"
)

// memory is what the sandbox knows beyond its table and its Stripe. Its JSON is part of the data folder's format.
type memory struct {
	APIKey        string      `json:"api_key"`
	NotifySecret  string      `json:"notify_secret"`
	StripeAddress string      `json:"stripe_address"`
	Webhooks      WebhookMode `json:"webhooks"`
	// Customers holds the customer that buy made for each account.
	Customers map[string]string `json:"customers"`
	// Declared holds the prices that outlast a reset: the shop's, the seed's and those of the verb.
	Declared catalog.Seed `json:"declared"`
}

// disk is a data folder, and what has yet to reach it.
type disk struct {
	*folder.Folder
	// stripe and table are the records that it was opened with, until they have been restored.
	stripe, table map[string][]byte
	own           []byte
	unsaved       folder.Records
	// ready is set once a new sandbox is whole, so that a kill before then leaves the folder new.
	ready, closed bool
}

// openDisk opens a data folder, and reads into known what the sandbox had there.
func openDisk(dir string, known *memory) (*disk, error) {
	opened, records, err := folder.Open(dir)
	if err != nil {
		return nil, err
	}
	d := &disk{Folder: opened, stripe: map[string][]byte{}, table: make(map[string][]byte, len(records)), own: records[ownRecord], unsaved: folder.Records{}}
	for key, value := range records {
		if id, ok := strings.CutPrefix(key, stripePrefix); ok {
			d.stripe[id] = value
		} else if name, ok := strings.CutPrefix(key, tablePrefix); ok {
			d.table[name] = value
		}
	}
	if err := json.Unmarshal(d.own, known); err != nil && len(records) > 0 {
		return nil, errors.Join(d.Damaged(err), d.Close())
	}
	return d, nil
}

// restore fills the stand-in and a table from the folder.
func (s *Sandbox) restore(table *memtable.Table) error {
	d := s.disk
	defer func() { d.stripe, d.table = nil, nil }()
	var restoring errgroup.Group
	restoring.Go(func() error { return s.Shop.Restore(d.stripe) })
	restoring.Go(func() error { return table.Restore(d.table) })
	if err := restoring.Wait(); err != nil {
		return d.Damaged(err)
	}
	return nil
}

// save commits all that has changed, if there is a data folder. s.state must be held.
func (s *Sandbox) save() error {
	d := s.disk
	switch {
	case d == nil || !d.ready:
		return nil
	case d.closed:
		return errors.New("the sandbox has stopped")
	}
	// The table is read first, so that it is never ahead of the Stripe that it describes.
	for name, value := range s.Table.TakeChanges() {
		d.unsaved[tablePrefix+name] = value
	}
	for id, value := range s.Shop.TakeChanges() {
		d.unsaved[stripePrefix+id] = value
	}
	if s.learned {
		own, err := json.Marshal(s.memory)
		if err != nil {
			return err
		}
		if s.learned = false; !bytes.Equal(own, d.own) {
			d.unsaved[ownRecord], d.own = own, own
		}
	}
	err := d.Commit(d.unsaved)
	if err == nil && len(d.unsaved) > 0 {
		d.unsaved = folder.Records{}
	}
	return err
}

// Close saves what is left, and lets go of the data folder.
func (s *Sandbox) Close() error {
	s.state.Lock()
	defer s.state.Unlock()
	if s.disk == nil || s.disk.closed {
		return nil
	}
	err := errors.Join(s.save(), s.disk.Close())
	s.disk.closed = true
	return err
}

// flush applies the events and the messages that are waiting, since no queue is saved, and then saves. It never waits for the app.
func (s *Sandbox) flush(ctx context.Context) error {
	s.state.Lock()
	defer s.state.Unlock()
	if err := s.apply(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	return s.save()
}

// flushing holds back a handler's answer until what it did has been applied and saved.
func (s *Sandbox) flushing(h http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			h.ServeHTTP(w, r)
			return
		}
		answer := httptest.NewRecorder()
		h.ServeHTTP(answer, r)
		if err := s.flush(r.Context()); err != nil {
			refusal := s.refusalFor(r, err)
			reply.Error(w, refusal.Status, refusal.Code, refusal.Message)
			return
		}
		maps.Copy(w.Header(), answer.Header())
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w) // A client that has gone needs no answer.
	})
}

// durable is flushing if there is a data folder.
func (s *Sandbox) durable(h http.Handler) http.Handler {
	if s.disk == nil {
		return h
	}
	return s.flushing(h)
}
