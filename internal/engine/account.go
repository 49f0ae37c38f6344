package engine

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// accountSet reads each account at most once for one commit.
type accountSet struct {
	engine *Engine
	read   map[entitlement.AccountID]*record.Account
	// created is set once an account that was not listed has been revised.
	created bool
}

func (e *Engine) newAccounts() *accountSet {
	return &accountSet{engine: e, read: map[entitlement.AccountID]*record.Account{}}
}

func (s *accountSet) get(ctx context.Context, id entitlement.AccountID) (*record.Account, error) {
	if account, ok := s.read[id]; ok {
		return account, nil
	}
	account, err := record.Fetch(ctx, s.engine.Store, record.NewAccount(id))
	if err == nil {
		s.read[id] = account
	}
	return account, err
}

// erasedSince reports whether the account was erased at or after t.
func (s *accountSet) erasedSince(ctx context.Context, id entitlement.AccountID, t record.Time) (bool, error) {
	account, err := s.get(ctx, id)
	return account.Erased != 0 && account.Erased >= t, err
}

// forget drops the accounts that have been erased since the names were given.
func (s *accountSet) forget(ctx context.Context, names entitlement.Names, given record.Time) (entitlement.Names, error) {
	for _, id := range names.Accounts() {
		if erased, err := s.erasedSince(ctx, id, given); err != nil {
			return names, err
		} else if erased {
			names = names.Without(id)
		}
	}
	return names, nil
}

func (s *accountSet) forgetCheckout(ctx context.Context, checkout entitlement.Checkout) (entitlement.Checkout, error) {
	names, err := s.forget(ctx, entitlement.Names{Checkout: &checkout}, checkout.Created)
	return *names.Checkout, err
}

// revision is a change to one of an account's sources. With no id it changes
// none, and only brings the account to the catalogue.
type revision struct {
	id string
	// source is nil to remove it.
	source *entitlement.Source
	what   string
	cause  record.Cause
}

// revise returns the writes that make a revision. The account is among them
// even if its access is unchanged: its revision is what tells a concurrent
// change of catalogue that one of its purchases has moved on.
func (s *accountSet) revise(ctx context.Context, id entitlement.AccountID, catalog *record.Catalog, r revision) ([]record.Write, error) {
	e := s.engine
	account, err := s.get(ctx, id)
	if err != nil {
		return nil, err
	}
	if account.Catalog > catalog.Version {
		return nil, record.ErrConflict
	}
	before, now := account.Access, e.now()
	sources := slices.DeleteFunc(slices.Clone(before.Sources), func(s entitlement.Source) bool { return s.ID == r.id })
	if account.Catalog != catalog.Version {
		if sources, err = e.Redecide(ctx, sources, catalog.Catalog); err != nil {
			return nil, err
		}
	}
	if r.source != nil {
		sources = append(sources, *r.source)
	}
	account.Access, account.Catalog = entitlement.Combine(sources, catalog.Catalog), catalog.Version
	// A new catalogue must reach every account, so only a source is ever refused.
	if err := account.Check(); err != nil && r.source != nil {
		return nil, fmt.Errorf("%s is %w: %w", r.id, ErrLimit, err)
	}
	if account.ID == "" {
		account.ID, account.Announced, account.Rechecked, s.created = id, now, now, true
	}

	writes := []record.Write{record.Put(account)}
	differs := !before.Same(account.Access)
	if differs {
		account.Version++
		account.Announced = now
		if !r.cause.Quiet {
			writes = append(writes, e.announce(account, r.cause.Kind, "")...)
		}
	}
	if differs || r.id != "" {
		change := &record.Change{At: now, Cause: r.cause, Source: r.id, What: r.what, Version: account.Version}
		if change.Key = account.NextChangeKey(); r.source != nil {
			change.Decision = r.source.Decision
		}
		writes = append(writes, record.Set(change))
	}
	switch flag := record.FlagFor(id, account.Access); flag.Worst {
	case record.FlagFor(id, before).Worst:
	case "":
		writes = append(writes, record.Delete(flag))
	default:
		writes = append(writes, record.Set(flag))
	}
	return writes, nil
}

// announce makes the notification for the account's current version, or for a moment within it.
func (e *Engine) announce(account *record.Account, cause record.CauseKind, moment string) []record.Write {
	if !slices.Contains(e.Channels, record.ToApp) {
		return nil
	}
	change := strconv.FormatInt(account.Version, 10) + "\n" + moment + "\n" + string(account.ID)
	data := record.NotificationData{Account: account.ID, Version: account.Version, Cause: cause}
	return []record.Write{record.Set(record.NewNotification(record.ToApp, record.EntitlementsChanged, change, data, e.now()))}
}

// Redecide works sources out again under a catalogue, from stored facts alone. It writes nothing.
func (e *Engine) Redecide(ctx context.Context, sources []entitlement.Source, catalog entitlement.Catalog) ([]entitlement.Source, error) {
	var decided []entitlement.Source
	var purchases []*record.Purchase
	for _, source := range sources {
		if source.IsGrant() {
			decided = append(decided, source)
		} else {
			purchases = append(purchases, record.NewPurchase(source.ID))
		}
	}
	if err := record.GetAll(ctx, e.Store, purchases); err != nil {
		return nil, err
	}
	for _, p := range purchases {
		if !p.Exists() {
			return nil, fmt.Errorf("the purchase %s is missing from the table", p.ID)
		}
		decided = append(decided, entitlement.SourceOf(p.Facts, p.Owner.Basis, catalog))
	}
	return decided, nil
}

// Recompute brings an account to the catalogue in force, with no call to Stripe.
func (e *Engine) Recompute(ctx context.Context, id entitlement.AccountID) error {
	return record.Retry(func() error {
		accounts, account := e.newAccounts(), record.NewAccount(id)
		catalog, err := e.catalogWith(ctx, account)
		if err != nil || account.ID == "" || account.Catalog == catalog.Version {
			return err
		}
		accounts.read[id] = account
		writes, err := accounts.revise(ctx, id, catalog, revision{
			what: "the catalogue changed", cause: record.Cause{Kind: record.ByCatalog, Ref: strconv.FormatInt(catalog.Version, 10)},
		})
		if err != nil {
			return err
		}
		return e.Store.Commit(ctx, writes...)
	})
}

// catchUp follows the creation of an account. A push walks the accounts that
// are listed, so it can finish without meeting one made under the version before.
func (e *Engine) catchUp(ctx context.Context, id entitlement.AccountID, version int64) error {
	catalog, err := e.Catalog(ctx)
	if err != nil || catalog.Version == version {
		return err
	}
	return e.Recompute(ctx, id)
}

// CommitGrant stores a new or revoked grant with its effect on the account and
// its audit entry. It fails with record.ErrConflict if either has moved on.
func (e *Engine) CommitGrant(ctx context.Context, grant *record.Grant, audit *record.Audit) error {
	accounts, account := e.newAccounts(), record.NewAccount(grant.Account)
	catalog, err := e.catalogWith(ctx, account)
	if err != nil {
		return err
	}
	accounts.read[grant.Account] = account
	r := revision{
		id: grant.ID, what: "granted " + grant.Plan, cause: audit.Cause(),
		source: new(entitlement.GrantSource(grant.ID, grant.Plan, grant.Created, grant.Until, grant.Revoked != 0)),
	}
	if grant.Revoked != 0 {
		r.what = "revoked"
	}
	writes, err := accounts.revise(ctx, grant.Account, catalog, r)
	if err != nil {
		return err
	}
	if err := e.Store.Commit(ctx, append(writes, record.Put(grant), record.Set(audit))...); err != nil {
		return err
	}
	if accounts.created {
		_ = e.catchUp(ctx, grant.Account, catalog.Version) // Failing that, the reconciler does it.
	}
	return nil
}
