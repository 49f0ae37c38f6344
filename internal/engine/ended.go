package engine

import (
	"context"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// An account's record keeps only the sources that bear on access, and the rest are in its archive.
// A commit that an archived source could matter to first reopens the account, which brings such
// sources back in memory. Its plan then treats them like any other, and ends by archiving what it can.
// Every write to the archive is committed with the account, whose revision therefore vouches for both.

// How many sources one commit archives. A purchase's can have two accounts, and payments too.
const (
	archivedByChange = 20
	archivedByClock  = 50
)

// AllSources returns an account's access with every purchase and grant that it has, ended ones too.
// It reads nothing for an account that has no archive.
func (r *Reader) AllSources(ctx context.Context, account *record.Account) (entitlement.Access, error) {
	whole := *account
	err := r.reopenAll(ctx, &whole)
	return whole.Access, err
}

// reopenAll brings back all of an account's archived sources.
func (r *Reader) reopenAll(ctx context.Context, account *record.Account) error {
	if account.Archived == 0 {
		return nil
	}
	entries := r.store.Part(ctx, record.ArchiveOf(account.ID), record.Range{Descending: true, ToEnd: true})
	archive, err := record.Collect[record.Archived](ctx, r.store, entries, 0)
	if err == nil {
		err = r.restore(ctx, account, archive)
	}
	account.Sources = slices.Clone(account.Sources)
	for i, source := range account.Sources {
		account.Sources[i] = source.Unpinned()
	}
	return wrap("load the account's ended purchases and grants", err)
}

// reopen brings back what a change to one source needs: that source, or all of them if the catalogue has
// changed or if it is a pass that was bought while archived ones ran. next is what it becomes, if that is known.
func (r *Reader) reopen(ctx context.Context, account *record.Account, catalog *record.Catalog, id string, next *entitlement.Source) error {
	if account.Archived == 0 {
		return nil
	}
	if account.Catalog < catalog.Version {
		return r.reopenAll(ctx, account)
	}
	if _, has := account.Source(id); !has {
		archived, err := record.Fetch(ctx, r.store, record.NewArchived(account.ID, id))
		if err == nil && archived.Exists() {
			err = r.restore(ctx, account, []*record.Archived{archived})
		}
		if err != nil {
			return wrap("load the ended "+id, err)
		}
	}
	stacks := func(s entitlement.Source) bool { return s.Start < account.Archived && s.HoldsPass(catalog.Catalog) }
	if source, _ := account.Source(id); stacks(source) || next != nil && stacks(*next) {
		return r.reopenAll(ctx, account)
	}
	return nil
}

// restore adds archived sources to an account, decided under the catalogue that the account is on.
func (r *Reader) restore(ctx context.Context, account *record.Account, archive []*record.Archived) error {
	catalog, err := r.CatalogVersion(ctx, account.Catalog)
	if err != nil {
		return err
	}
	var stale []entitlement.Source
	sources, restored := slices.Clone(account.Sources), slices.Clone(account.Restored)
	for _, archived := range archive {
		if _, has := account.Source(archived.Source.ID); has {
			continue
		}
		if restored = append(restored, archived.Source.ID); archived.Catalog == account.Catalog {
			sources = append(sources, archived.Source)
		} else {
			stale = append(stale, archived.Source)
		}
	}
	for page := range slices.Chunk(stale, record.MaxWrites) {
		decided, err := r.Redecide(ctx, page, catalog.Catalog)
		if err != nil {
			return err
		}
		sources = append(sources, decided...)
	}
	account.Access, account.Restored = account.Recombine(sources, catalog.Catalog), restored
	return nil
}

// archive takes out of the account the sources that no longer bear on access, and returns the writes that
// store up to limit of them. One that was restored needs no write, unless it is among those changed.
func (pl planner) archive(account *record.Account, limit int, changed ...string) (writes []record.Write) {
	stored, leaving := map[string]bool{}, map[string]bool{}
	for _, id := range account.Restored {
		stored[id] = !slices.Contains(changed, id)
	}
	for _, ending := range account.Archivable(pl.now) {
		if !stored[ending.Source] {
			if len(writes) == limit {
				continue
			}
			archived := record.NewArchived(account.ID, ending.Source)
			archived.Source, _ = account.Source(ending.Source)
			archived.Catalog, writes = account.Catalog, append(writes, record.Set(archived))
		}
		leaving[ending.Source], account.Archived = true, max(account.Archived, ending.At, 1)
	}
	if account.Restored = nil; account.Archived != 0 {
		account.Access = account.Without(leaving, account.Archived)
	}
	return writes
}
