package engine

import (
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
	what   string
	cause  record.Cause
	// kind and payment go into the history: see record.Effect.
	kind    record.ChangeKind
	payment *entitlement.Payment
	change  factsChange
}

// planAccount works out the writes for a revision. If the account is on an older
// catalogue, purchases must hold all of its purchases.
//
// The account is written even if its access is unchanged: its revision is what
// tells a concurrent change of catalogue that one of its purchases has moved on.
func (pl planner) planAccount(before record.Account, purchases purchasesByID, catalog *record.Catalog, r revision) ([]record.Write, error) {
	if before.Catalog > catalog.Version {
		return nil, record.ErrConflict
	}
	var sources []entitlement.Source
	for _, source := range before.Sources {
		if source.ID != r.sourceID {
			sources = append(sources, source)
		}
	}
	if before.Catalog != catalog.Version {
		var err error
		if sources, err = redecide(sources, purchases, catalog.Catalog); err != nil {
			return nil, err
		}
	}
	if r.source != nil {
		sources = append(sources, *r.source)
	}
	account := new(before)
	account.Access, account.Catalog = entitlement.Combine(sources, catalog.Catalog), catalog.Version
	// A new catalogue must reach every account, so only a source is ever refused.
	if err := account.Check(); err != nil && r.source != nil {
		return nil, fmt.Errorf("%s is %w: %w", r.sourceID, ErrLimit, err)
	}
	if account.ID == "" {
		account.ID, account.Announced, account.Rechecked = r.account, pl.now, pl.now
	}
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
	if differs || r.sourceID != "" {
		change := &record.Change{At: pl.now, Cause: r.cause, Source: r.sourceID, What: r.what, Version: account.Version}
		change.Effect = record.EffectOf(before.Access, account.Access, r.sourceID, pl.now).About(r.kind, r.payment)
		if change.Key = account.NextChangeKey(); r.source != nil {
			change.Decision = r.source.Decision
		}
		writes = append(writes, record.Set(change))
	}
	return append(writes, pl.planFindings(before, account, r)...), nil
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
			decided[i] = entitlement.SourceOf(p.Facts, p.Owner.Basis, p.Synced, catalog)
		default:
			return nil, fmt.Errorf("%s is of the unknown kind %q", source.ID, source.Kind)
		}
	}
	return decided, nil
}
