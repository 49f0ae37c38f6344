package engine

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// Erase removes an account's id, its grants, its history and the notes about it. What
// remains is a mark under a digest of the id, which keeps anything bought before now
// from naming the account again. Other accounts' notes are left alone: see BlankNotes.
// It is safe to interrupt and run again.
func (w *Writer) Erase(ctx context.Context, id entitlement.AccountID, operator string) error {
	// The mark goes first: from then on no Sync can write the id back.
	err := rewrite(ctx, w.store, record.NewAccount(id), func(account *record.Account) bool {
		account.Erased = w.now()
		return true
	})
	if err != nil {
		return wrap("mark the account as erased", err)
	}
	e := eraser{reader: w.reader, store: w.store, id: id}
	if err := e.eraseNames(ctx); err != nil {
		return wrap("erase the id from customers and purchases", err)
	}
	if err := e.emptyAccount(ctx); err != nil {
		return wrap("erase the account's purchases and grants", err)
	}
	if err := e.emptyPartition(ctx); err != nil {
		return wrap("erase the account's history", err)
	}
	audit := record.NewAudit(w.clock(), record.Actor{Operator: operator}, record.ActionErase, "", "")
	return wrap("record the erasure", w.store.Commit(ctx, record.Set(audit)))
}

// BlankNotes replaces each note with record.ErasedText, unless it has changed since it was read.
func (w *Writer) BlankNotes(ctx context.Context, notes []record.Note) error {
	for _, note := range notes {
		var err error
		if note.Grant != "" {
			err = rewrite(ctx, w.store, record.NewGrant(note.Grant), func(g *record.Grant) bool {
				return blank(note.Text, &g.Reason, &g.Evidence, &g.RevokeReason)
			})
		} else {
			err = rewrite(ctx, w.store, &record.Audit{Meta: record.Meta{Key: note.Key}}, func(a *record.Audit) bool {
				return blank(note.Text, &a.Reason)
			})
		}
		if err != nil {
			return wrap("blank a note", err)
		}
	}
	return nil
}

// blank replaces each field that holds the text, and reports whether any did.
func blank(text string, fields ...*string) (changed bool) {
	for _, field := range fields {
		if *field == text {
			*field, changed = record.ErasedText, true
		}
	}
	return changed
}

// rewrite reads the record with r's key, and writes it if edit reports a change.
func rewrite[T any, R record.Pointer[T]](ctx context.Context, store record.Store, r R, edit func(R) bool) error {
	return record.Retry(func() error {
		fresh := R(new(T))
		fresh.Header().Key = r.Header().Key
		if err := store.Get(ctx, fresh); err != nil || !edit(fresh) {
			return err
		}
		return store.Commit(ctx, record.Put(fresh))
	})
}

// rewriteAll applies edit to every record in a list.
func rewriteAll[T any, R record.Pointer[T]](ctx context.Context, store record.Store, list record.List, edit func(R) bool) error {
	for r, err := range record.Each[T, R](ctx, store, store.List(ctx, record.Range{List: list})) {
		if err == nil && edit(r) {
			err = rewrite(ctx, store, r, edit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type eraser struct {
	reader *Reader
	store  record.Store
	id     entitlement.AccountID
}

// eraseNames erases the id from customers and purchases, any of which can name an account that does
// not own it. It reads them all only during an upgrade, when some may have no mention yet.
func (e eraser) eraseNames(ctx context.Context) error {
	upgrade, err := record.ReadUpgrade(ctx, e.store)
	if err != nil {
		return err
	}
	if err := e.followMentions(ctx); err != nil || upgrade.Finished() {
		return err
	}
	for _, list := range []record.List{record.MovingCustomers, record.Customers} {
		if err := rewriteAll(ctx, e.store, list, e.fromCustomer); err != nil {
			return err
		}
	}
	return rewriteAll(ctx, e.store, record.Purchases, e.fromPurchase)
}

func (e eraser) fromAudit(entry *record.Audit) bool {
	if entry.Account != e.id {
		return false
	}
	entry.Account, entry.Reason = "", record.ErasedText
	return true
}

func (e eraser) fromPurchase(p *record.Purchase) bool {
	owned, named := p.Owner.Account == e.id, slices.Contains(p.Names.Accounts(), e.id)
	if owned {
		p.Owner, p.Link, p.Claimed, p.Erased = entitlement.Owner{}, "", false, true
	}
	p.Names = p.Names.Without(e.id)
	return owned || named
}

func (e eraser) fromCustomer(c *record.Customer) (changed bool) {
	for _, name := range []*entitlement.AccountID{&c.Link, &c.Named, &c.First.Account, &c.First.Reference} {
		if *name == e.id {
			*name, changed = "", true
		}
	}
	noted := len(c.Noted)
	maps.DeleteFunc(c.Noted, func(_ string, checkout entitlement.Checkout) bool { return checkout.Without(e.id) != checkout })
	if changed = changed || len(c.Noted) < noted; changed {
		*c = c.WithReadsInvalidated()
	}
	return changed
}

// emptyAccount erases the purchases and grants that the account's record lists, and then
// empties it. A list can lag behind a new purchase; the record cannot.
func (e eraser) emptyAccount(ctx context.Context) error {
	return record.Retry(func() error {
		account, err := record.Fetch(ctx, e.store, record.NewAccount(e.id))
		if err != nil {
			return err
		}
		all, err := e.reader.AllSources(ctx, account)
		if err != nil {
			return err
		}
		for _, source := range all.Sources {
			if source.IsGrant() {
				err = e.store.Commit(ctx, record.Delete(record.NewGrant(source.ID)))
			} else {
				err = e.ownPurchase(ctx, source)
			}
			if err != nil {
				return err
			}
		}
		if !account.Same(entitlement.Access{}) {
			account.Version++
		}
		mark := &record.Account{Meta: account.Meta, Version: account.Version, Erased: account.Erased}
		mark.Wallet = account.Wallet
		mark.Holds = nil
		return e.store.Commit(ctx, record.Put(mark))
	})
}

func (e eraser) ownPurchase(ctx context.Context, source entitlement.Source) error {
	id, customer := source.ID, ""
	err := rewrite(ctx, e.store, record.NewPurchase(id), func(p *record.Purchase) bool {
		customer = p.Customer
		changed := e.fromPurchase(p)
		if p.Owner.Account == "" && len(source.Ledger.Parts)+len(source.Ledger.Tallies) > 0 {
			p.Ledger, changed = source.Ledger, true
		}
		return changed
	})
	if err != nil {
		return err
	}
	if err := e.store.Commit(ctx, record.Delete(record.NewPaidBy(id))); err != nil {
		return err
	}
	return rewrite(ctx, e.store, record.NewCustomer(customer), e.fromCustomer)
}

// emptyPartition removes the history, the flag and undelivered notifications, and blanks the audit entries.
func (e eraser) emptyPartition(ctx context.Context) error {
	var deletes []record.Write
	for entry, err := range e.store.Under(ctx, record.Within(e.id)) {
		switch {
		case err != nil:
			return err
		case entry.Key == record.NewAccount(e.id).Key:
		case strings.HasPrefix(entry.Key.Sort, record.AuditOf(e.id).Sort):
			if err := rewrite(ctx, e.store, &record.Audit{Meta: record.Meta{Key: entry.Key}}, e.fromAudit); err != nil {
				return err
			}
		default:
			deletes = append(deletes, record.Delete(&record.Meta{Key: entry.Key}))
		}
	}
	for batch := range slices.Chunk(deletes, record.MaxWrites) {
		if err := record.Retry(func() error { return e.store.Commit(ctx, batch...) }); err != nil {
			return err
		}
	}
	return nil
}
