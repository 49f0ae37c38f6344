// Package explain says why an account has the access that it has, what is in the way,
// and what a mend would take from whom. It writes nothing.
package explain

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/credit"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/lookup"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support"
)

// maxShown bounds the purchases that one explanation reads from Stripe, so that it answers in seconds.
const maxShown = 20

// Explainer holds what an explanation reads.
type Explainer struct {
	Store  record.Store
	Now    func() time.Time
	Reader *engine.Reader
	Finder *lookup.Finder
	Ledger *ledger.Ledger
}

// Explanation is what an account has, why, and what is in the way.
type Explanation struct {
	Query string
	// Found is false if the query led to no account, customer or purchase. Near then lists stored ids that are spelt almost the same.
	Found bool
	Near  []string
	// Diagnoses is never empty. The first is the answer.
	Diagnoses []Diagnosis
	// Notes is what else bears on the answer.
	Notes []Note
	// Forecast is what happens next if nothing else does and every coming payment succeeds, in order of time.
	Forecast []Step
	// Entitlements is for the account that the query led to. Its account is empty if it led to none.
	Entitlements entitlement.Answer
	Purchases    []Purchase
	// MorePurchases counts older ones that are left out.
	MorePurchases int
	Grants        []*record.Grant
	// Credits has a statement for each feature that the account has had credits of.
	Credits []credit.Statement
	// Timeline is the account's history, newest first, and Story is the same in words.
	Timeline []*record.Change
	Story    []Entry
	// StripeError is set if Stripe could not be read. What is stored is still shown.
	StripeError string
	At          record.Time
	// Features says how long each of the account's features lasts in its present amount.
	Features []Feature
	// Stints lays out in time what the purchases gave the account, and will.
	Stints []Stint
}

// inquiry is one explanation in the making.
type inquiry struct {
	*Explainer
	Explanation
	trail   *lookup.Trail
	catalog entitlement.Catalog
	// unfinished is the failed events, then the pending ones.
	unfinished []*record.Event
	// accounts holds the access of each account that has been read, with its ended sources.
	accounts map[entitlement.AccountID]entitlement.Access
	// findings is the account's own, with what has been dismissed.
	findings []record.Finding
}

func (e *Explainer) begin(ctx context.Context) (*inquiry, error) {
	current, err := e.Reader.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	return &inquiry{
		Explainer: e, Explanation: Explanation{At: entitlement.At(e.Now()), Purchases: []Purchase{}},
		catalog: current.Catalog, accounts: map[entitlement.AccountID]entitlement.Access{},
	}, nil
}

// Explain answers "I paid but have no access" from an account id, an email
// address or any Stripe id. The address is never stored.
func (e *Explainer) Explain(ctx context.Context, id string) (Explanation, error) {
	if err := support.CheckQuery(id); err != nil {
		return Explanation{}, err
	}
	q, err := e.begin(ctx)
	if err != nil {
		return Explanation{}, err
	}
	q.Query = id
	if q.trail, err = e.Finder.Follow(ctx, id); err != nil {
		return Explanation{}, err
	}
	for _, step := range []func(context.Context) error{q.readEvents, q.readPurchases, q.readAccount, q.readCredits, q.readLinks, q.readForecast, q.readNear} {
		if err := step(ctx); err != nil {
			return Explanation{}, err
		}
	}
	if q.trail.StripeErr != nil {
		q.StripeError = q.trail.StripeErr.Error()
	}
	changes := q.completed()
	q.Story, q.Stints = q.story(changes), q.stints(changes)
	q.Diagnoses = q.diagnose()
	q.Notes = append(q.creditNotes(), q.notes()...)
	return q.Explanation, nil
}

// account is the one that the explanation is about.
func (q *inquiry) account() entitlement.AccountID { return q.Entitlements.Account }

func (q *inquiry) accessOf(ctx context.Context, id entitlement.AccountID) (entitlement.Access, error) {
	if access, read := q.accounts[id]; read {
		return access, nil
	}
	account, err := record.Fetch(ctx, q.Store, record.NewAccount(id))
	if err == nil {
		q.accounts[id], err = q.Reader.AllSources(ctx, account)
	}
	return q.accounts[id], err
}

func (q *inquiry) readPurchases(ctx context.Context) error {
	stored := record.NewPurchases(q.trail.Purchases)
	if err := record.GetAll(ctx, q.Store, stored); err != nil {
		return err
	}
	// One that we have never seen is the likeliest cause, so it is never among those left out.
	slices.SortStableFunc(stored, func(a, b *record.Purchase) int {
		return cmp.Compare(cmp.Or(b.Created, entitlement.Forever), cmp.Or(a.Created, entitlement.Forever))
	})
	return q.add(ctx, stored)
}

func (q *inquiry) add(ctx context.Context, purchases []*record.Purchase) error {
	for _, p := range purchases {
		if len(q.Purchases) == maxShown {
			q.MorePurchases++
			continue
		}
		view, err := q.examine(ctx, p)
		if err != nil {
			return err
		}
		q.Purchases = append(q.Purchases, view)
	}
	return nil
}

func (q *inquiry) readAccount(ctx context.Context) error {
	id := cmp.Or(q.trail.Account, q.likeliestAccount())
	account, err := record.Fetch(ctx, q.Store, record.NewAccount(id))
	if err != nil {
		return err
	}
	if q.trail.Account == "" {
		others, err := q.Finder.PurchasesOf(ctx, account)
		if err == nil {
			err = q.add(ctx, slices.DeleteFunc(others, func(p *record.Purchase) bool { return slices.Contains(q.trail.Purchases, p.ID) }))
		}
		if err != nil {
			return err
		}
	}
	if _, err := q.accessOf(ctx, id); err != nil {
		return err
	}
	q.Found = account.ID != "" || len(q.Purchases)+len(q.trail.Customers) > 0
	q.Entitlements = account.Answer(id, account.Version, q.At, q.catalog.Free)
	q.Features, q.findings = featureTerms(account.Access, q.At, q.catalog.Free), account.Findings(q.At)
	if q.Grants, err = q.Finder.GrantsOf(ctx, account); err != nil {
		return err
	}
	q.Timeline, err = q.Finder.History(ctx, id, lookup.MaxHistory)
	return err
}

// likeliestAccount picks the account that a Stripe id or an email is about: the owner of the
// purchase that it names, or of the newest that is live or unseen, or else of the newest.
func (q *inquiry) likeliestAccount() entitlement.AccountID {
	var named, live, newest entitlement.AccountID
	for _, p := range q.Purchases {
		if p.ID == q.trail.Named {
			named = p.Owner.Account
		}
		if p.Ends > q.At || p.Ours == nil {
			live = cmp.Or(live, p.Owner.Account)
		}
		newest = cmp.Or(newest, p.Owner.Account)
	}
	return cmp.Or(named, live, newest)
}

func (q *inquiry) readNear(ctx context.Context) (err error) {
	if !q.Found {
		q.Near, err = q.Finder.Near(ctx, q.Query)
	}
	return err
}
