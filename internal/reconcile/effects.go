package reconcile

import (
	"context"
	"fmt"
	"slices"

	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// maxEffects keeps a report of the most differences within one item.
const maxEffects = 6

// repaired is what a read of one purchase did or, in a dry run, would do.
type repaired struct {
	engine.Result
	outcomes []engine.Outcome
}

// apply does the work for one purchase, or in a dry run rehearses it.
func (c *comparison) apply(ctx context.Context, work func(*engine.Syncer) (engine.Result, error)) (repaired, error) {
	observe := c.Syncer.Watch
	if c.run.DryRun {
		observe = c.Syncer.Rehearse
	}
	return withRetry(ctx, c.Reconciler, func() (done repaired, err error) {
		done.outcomes, err = observe(ctx, func(p engine.Parts) (err error) {
			done.Result, err = work(p.Syncer)
			return err
		})
		return done, err
	})
}

// describe adds to a difference who gained or lost what.
func (r repaired) describe(d record.Difference) record.Difference {
	for _, o := range r.outcomes {
		account, changed := record.Digest(string(o.Account)), o.Difference()
		d.Accounts = append(d.Accounts, account)
		for _, p := range changed.Plans[:min(len(changed.Plans), maxEffects-len(d.Changes))] {
			was, is := record.Extent{Quantity: p.Was.Quantity, Until: p.Was.Until}, record.Extent{Quantity: p.Is.Quantity, Until: p.Is.Until}
			d.Changes = append(d.Changes, record.PlanChange{Account: account, Plan: p.Plan, Was: was, Is: is})
		}
		for _, f := range changed.Features {
			if f.From == 0 && f.Was.Balance != f.Is.Balance && len(d.Balances) < maxEffects {
				d.Balances = append(d.Balances, record.BalanceChange{Account: account, Feature: f.Feature, Was: f.Was.Balance, Is: f.Is.Balance})
			}
		}
	}
	return d
}

// Repair is a difference, with what it meant for access in words.
type Repair struct {
	record.Difference
	// Access is empty if the report does not say.
	Access []AccessChange
}

// AccessChange is one thing that a repair did to an account. Account is empty if it has been erased since.
type AccessChange struct {
	Account entitlement.AccountID
	// What has the account as its subject.
	What       string
	Less, More bool
}

// Repairs names the accounts behind a report's differences, which it stores only as digests.
func (r *Reconciler) Repairs(ctx context.Context, report record.Report) ([]Repair, error) {
	accounts, repairs := map[string]*record.Account{}, make([]Repair, len(report.Differences))
	var unread []*record.Account
	for _, d := range report.Differences {
		for _, digest := range digestsIn(d) {
			if accounts[digest] == nil {
				accounts[digest] = record.NewAccountByDigest(digest)
				unread = append(unread, accounts[digest])
			}
		}
	}
	if err := record.GetAll(ctx, r.Store, unread); err != nil {
		return nil, fmt.Errorf("find the repaired accounts: %w", err)
	}
	for i, d := range report.Differences {
		repairs[i].Difference = d
		for _, digest := range digestsIn(d) {
			for _, change := range changesTo(digest, d) {
				if account := accounts[digest]; !account.Exists() {
					change.Account = "a new account" // Only a dry run names one that is not stored.
				} else if !account.ErasedSince(report.Started) {
					change.Account = account.ID
				}
				repairs[i].Access = append(repairs[i].Access, change)
			}
		}
	}
	return repairs, nil
}

func digestsIn(d record.Difference) []string {
	digests := slices.Clone(d.Accounts)
	for _, change := range d.Changes {
		if !slices.Contains(digests, change.Account) {
			digests = append(digests, change.Account)
		}
	}
	return digests
}

func changesTo(digest string, d record.Difference) (changes []AccessChange) {
	for _, c := range d.Changes {
		if c.Account == digest {
			was, is := entitlement.Extent{Quantity: c.Was.Quantity, Until: c.Was.Until}, entitlement.Extent{Quantity: c.Is.Quantity, Until: c.Is.Until}
			less := is.Quantity < was.Quantity || is.Until < was.Until
			changes = append(changes, AccessChange{What: prose.PlanDifference(entitlement.PlanDifference{Plan: c.Plan, Was: was, Is: is}), Less: less, More: !less})
		}
	}
	for _, b := range d.Balances {
		if b.Account == digest {
			what := fmt.Sprintf("goes from %s to %s %s", prose.Number(b.Was), prose.Number(b.Is), b.Feature)
			changes = append(changes, AccessChange{What: what, Less: b.Is < b.Was, More: b.Is > b.Was})
		}
	}
	if len(changes) == 0 {
		return []AccessChange{{What: "has the same plans and credits as before"}}
	}
	return changes
}
