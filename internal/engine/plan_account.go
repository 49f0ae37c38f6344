package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

type purchasesByID map[string]*record.Purchase

// revision is a change to one of an account's sources.
type revision struct {
	account entitlement.AccountID
	// sourceID is empty to change no source, and only bring the account to the catalogue.
	sourceID string
	// source is nil to remove it.
	source *entitlement.Source
	// read is when the source was last read from Stripe, if it is a purchase.
	read  record.Time
	what  string
	cause record.Cause
	// kind and payment go into the history: see record.Effect.
	kind    record.ChangeKind
	payment *entitlement.Payment
	change  factsChange
	// refresh is set if a stale purchase was only read again. That is no event in the history unless access changes, and what it finds rings no alarm.
	refresh bool
	// previous is the source's ledger as it was, in whichever account. If it is nil, this account has it.
	previous *entitlement.Ledger
	// facts are the purchase's, and older the invoices that were read with them. Stale facts leave a ledger as it is.
	facts entitlement.Facts
	older []entitlement.Invoice
	stale bool
}

// planAccount works out the writes for a revision. If the account is on an older
// catalogue, purchases must hold all of its purchases. It must have been reopened: see ended.go.
//
// The account is written even if its access is unchanged: its revision is what
// tells a concurrent change of catalogue that one of its purchases has moved on.
func (pl planner) planAccount(before record.Account, purchases purchasesByID, catalog *record.Catalog, r revision) ([]record.Write, error) {
	if before.Catalog > catalog.Version {
		return nil, record.ErrConflict
	}
	access, err := pl.revise(before, purchases, catalog, r)
	if err != nil {
		return nil, err
	}
	account := new(before)
	account.Access, account.Catalog = access, catalog.Version
	if account.ID == "" {
		account.ID, account.Announced, account.Rechecked = r.account, pl.now, pl.now
	}
	account.Rechecked = min(account.Rechecked, lastRead(account.Access, purchases, r))
	account.Trials = pl.trialsToAnnounce(before, account.Access, catalog.Catalog, r.cause)

	writes := []record.Write{record.Put(account)}
	differs := !before.Same(account.Access)
	if differs {
		account.Version++
		account.Announced = pl.now
		if !r.cause.Quiet {
			writes = append(writes, pl.announce(account, r.cause.Kind, "")...)
		}
	}
	if differs || r.sourceID != "" && !r.refresh {
		change := &record.Change{At: pl.now, Cause: r.cause, Source: r.sourceID, What: r.what, Correction: r.refresh, Version: account.Version}
		change.Effect = record.EffectOf(before.Access, account.Access, r.sourceID, pl.now).About(r.kind, r.payment)
		if change.Key = account.NextChangeKey(); r.source != nil {
			change.Decision = r.source.Decision
		}
		writes = append(writes, record.Set(change))
	}
	writes = append(append(writes, pl.planFindings(before, account, r)...), pl.archive(account, archivedByChange, r.sourceID)...)
	if r.sourceID != "" && r.source == nil && account.Archived != 0 {
		writes = append(writes, record.Delete(record.NewArchived(account.ID, r.sourceID)))
	}
	// A new catalogue must reach every account, and a refund every purchase, so only a source that adds something is ever refused.
	if was, had := before.Source(r.sourceID); r.source != nil && (!had || len(r.source.Holdings) > len(was.Holdings)) {
		if err := account.Check(); err != nil {
			return nil, fmt.Errorf("%s is %w: %w", r.sourceID, ErrLimit, err)
		}
	}
	return writes, nil
}

// lastRead is the oldest read of the subscriptions that a revision decides anew, or Forever. A link or a new
// catalogue can put the read that is due before access ends into the past, and it must then still be made.
func lastRead(access entitlement.Access, purchases purchasesByID, r revision) record.Time {
	oldest := entitlement.Forever
	for _, source := range access.Sources {
		switch p := purchases[source.ID]; {
		case source.Kind != entitlement.KindSubscription:
		case source.ID == r.sourceID:
			oldest = min(oldest, r.read)
		case p != nil:
			oldest = min(oldest, p.Synced)
		}
	}
	return oldest
}

// revise works out the account's access after a revision.
func (pl planner) revise(before record.Account, purchases purchasesByID, catalog *record.Catalog, r revision) (entitlement.Access, error) {
	tallied := before.Tallied(pl.now)
	sources := slices.DeleteFunc(slices.Clone(tallied.Sources), func(s entitlement.Source) bool { return s.ID == r.sourceID })
	if before.Catalog != catalog.Version {
		var err error
		if sources, err = redecide(sources, purchases, catalog.Catalog); err != nil {
			return entitlement.Access{}, err
		}
	}
	if r.source != nil {
		own, _ := tallied.Source(r.sourceID)
		reading := entitlement.Reading{Catalog: catalog.Catalog, Version: catalog.Version, Facts: r.facts, At: r.read, Older: r.older}
		sources = append(sources, succeeding(*r.source, *cmp.Or(r.previous, &own.Ledger), reading, r.stale))
	}
	return before.Recombine(sources, catalog.Catalog).Tallied(pl.now), nil
}

// succeeding gives a new decision its ledger. Stale facts say too little to replace one that a migration has made.
func succeeding(source entitlement.Source, before entitlement.Ledger, r entitlement.Reading, stale bool) entitlement.Source {
	if stale && len(before.Parts) > 0 {
		source.Ledger = before
		return source
	}
	return source.Succeeding(before, r)
}

// announce makes the notification for the account's current version, or for a moment within it.
func (pl planner) announce(account *record.Account, cause record.CauseKind, moment string) []record.Write {
	if !slices.Contains(pl.channels, record.ToApp) {
		return nil
	}
	change := strconv.FormatInt(account.Version, 10) + "\n" + moment + "\n" + string(account.ID)
	data := record.NotificationData{Account: account.ID, Version: account.Version, Cause: cause}
	return []record.Write{record.Set(record.NewNotification(record.ToApp, record.EntitlementsChanged, change, data, pl.now))}
}

// redecide works sources out again under a catalogue, from their purchases' stored facts.
func redecide(sources []entitlement.Source, purchases purchasesByID, catalog entitlement.Catalog) ([]entitlement.Source, error) {
	decided := make([]entitlement.Source, len(sources))
	for i, source := range sources {
		switch source.Kind {
		case entitlement.KindGrant:
			decided[i] = source
		case entitlement.KindSubscription, entitlement.KindOrder:
			p := purchases[source.ID]
			if !p.Exists() {
				return nil, fmt.Errorf("the purchase %s is missing from the table", source.ID)
			}
			reading := entitlement.Reading{Catalog: catalog, Facts: p.Facts, At: p.Synced}
			decided[i] = succeeding(entitlement.SourceOf(p.Facts, p.Owner.Basis, p.Synced, catalog), source.Ledger, reading, p.Stale)
		default:
			return nil, fmt.Errorf("%s is of the unknown kind %q", source.ID, source.Kind)
		}
	}
	return decided, nil
}
