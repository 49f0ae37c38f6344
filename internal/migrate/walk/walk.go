// Package walk does the part of an upgrade that needs other records, or Stripe. It goes through numbered steps a page
// at a time and saves its cursor after each, so it can be killed anywhere, and holds only one page in memory.
package walk

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

const (
	// Settle outlasts a deploy, during which functions of the release before may still write behind the cursor.
	Settle = 15 * time.Minute
	// pageSize is one batch read.
	pageSize = 100
	// patience is how many times a page is tried while Stripe gives no answer. After that
	// each purchase that fails becomes a finding, so that no one of them can hold up the rest.
	patience = 10
)

// Stripe is what the steps ask of Stripe, besides reading purchases.
type Stripe interface {
	Checkouts(ctx context.Context, w billing.Window, accountKey string) (billing.Page[billing.ListedSession], error)
	Charges(ctx context.Context, since entitlement.Time, after string) (billing.Page[billing.ListedCharge], error)
	Locate(ctx context.Context, kind billing.ObjectKind, id string) (billing.Target, error)
}

// Walker holds what the steps need. Syncer and Stripe should share one paced client.
type Walker struct {
	Store  record.Store
	Now    func() time.Time
	Reader *engine.Reader
	Writer *engine.Writer
	Syncer *engine.Syncer
	Stripe Stripe
	// Workers is how many of a page's items are in hand at once.
	Workers int
}

// step is one pass over a list. Doing any of it twice must be harmless.
type step struct {
	// format is the one that it helps to reach. Zero is every format.
	format int64
	// name is stored with the cursor, and shown to the operator.
	name string
	page func(t *turn, ctx context.Context) (progress, error)
}

// progress is what one page came to. next is empty after the last.
type progress struct {
	next    string
	visited int
}

// steps is in order. The last serves every upgrade whose migration marks subscriptions as stale.
var steps = []step{
	{2, "indexing the accounts that customers name", indexCustomers(record.Customers)},
	{2, "indexing the accounts that moving customers name", indexCustomers(record.MovingCustomers)},
	{2, "indexing the accounts that purchases name", (*turn).indexPurchases},
	{2, "listing the accounts that have ended purchases to archive", (*turn).relistAccounts},
	{2, "indexing guests' orders by payer", (*turn).indexGuests},
	{2, "loading the last month's other payments", (*turn).loadCharges},
	{2, "reading the payments that grants cite", (*turn).citeGrants},
	{0, "reading subscriptions again", (*turn).readSubscriptions},
}

// Options says how the walk is run.
type Options struct {
	// AtOnce does not wait for a deploy to settle.
	AtOnce bool
	// Progress, if set, is given the state after each page.
	Progress func(record.Upgrade)
}

// turn is one worker's turn at the walk.
type turn struct {
	*Walker
	state *record.Upgrade
}

func (w *Walker) now() record.Time { return entitlement.At(w.Now()) }

// Run goes on with the walk until it is done, a page fails or the context ends. If another worker gets ahead, it leaves the walk to that one.
func (w *Walker) Run(ctx context.Context, o Options) error {
	state, err := record.ReadUpgrade(ctx, w.Store)
	if err != nil || state.Finished() {
		return err
	}
	t := &turn{w, state}
	if state.Target != record.Format {
		err = t.begin(ctx)
	}
	if state.Step == "" && !o.AtOnce && w.now() < state.Began.Add(Settle) {
		return unlessOvertaken(err)
	}
	for err == nil && !state.Finished() {
		if err = t.advance(ctx); err == nil && o.Progress != nil {
			o.Progress(*state)
		}
	}
	return unlessOvertaken(err)
}

// begin starts the walk to this build's format. One that an earlier build left unfinished is done again as part of it.
func (t *turn) begin(ctx context.Context) error {
	reached, err := t.reachedBefore(ctx)
	if err != nil {
		return err
	}
	*t.state = record.Upgrade{Meta: t.state.Meta, Reached: reached, Target: record.Format, Began: t.now()}
	return t.save(ctx)
}

// advance does one page of the step in hand, and saves where to go on from or why it could not.
func (t *turn) advance(ctx context.Context) error {
	state := t.state
	due := slices.DeleteFunc(slices.Clone(steps), func(s step) bool { return s.format != 0 && s.format <= state.Reached })
	at := max(slices.IndexFunc(due, func(s step) bool { return s.name == state.Step }), 0)
	if state.Step != due[at].name {
		state.Step, state.Cursor = due[at].name, ""
	}
	p, err := due[at].page(t, ctx)
	if err != nil {
		if err = fmt.Errorf("%s: %w", state.Step, err); ctx.Err() != nil {
			return err
		}
		state.Stopped, state.Failures = err.Error(), state.Failures+1
		return cmp.Or(t.save(ctx), err)
	}
	state.Cursor, state.Visited, state.Stopped, state.Failures = p.next, state.Visited+p.visited, "", 0
	switch {
	case p.next != "":
	case at+1 < len(due):
		state.Step = due[at+1].name
	default:
		state.Step, state.Reached = "", state.Target
	}
	return t.save(ctx)
}

var errOvertaken = errors.New("another worker is ahead")

func unlessOvertaken(err error) error {
	if errors.Is(err, errOvertaken) {
		return nil
	}
	return err
}

func (t *turn) save(ctx context.Context) error {
	t.state.Saved = t.now()
	err := t.Store.Commit(ctx, record.Put(t.state))
	if errors.Is(err, record.ErrConflict) {
		return errOvertaken
	}
	return err
}

// visit calls fn for each record on the page of a list that follows the cursor.
func visit[T any, R record.Pointer[T]](ctx context.Context, t *turn, list record.List, fn func(R) error) (progress, error) {
	page, err := record.PageOf[T, R](ctx, t.Store, t.Store.List(ctx, record.Range{List: list, After: t.state.Cursor}), pageSize)
	if err != nil {
		return progress{}, err
	}
	return progress{page.Cursor, len(page.Records)}, inParallel(t, page.Records, fn)
}

// inParallel calls fn for every item, even after one has failed, and returns the first failure.
func inParallel[T any](t *turn, items []T, fn func(T) error) error {
	var group errgroup.Group
	group.SetLimit(max(t.Workers, 1))
	for _, item := range items {
		group.Go(func() error { return fn(item) })
	}
	return group.Wait()
}

// givesUpOn reports whether a failure to read something from Stripe is its own, so that the walk should go on without it.
func (t *turn) givesUpOn(err error) bool {
	return errors.Is(err, billing.ErrNotFound) || errors.Is(err, engine.ErrNotPurchase) || engine.IsPermanent(err) ||
		errors.Is(err, billing.ErrUnavailable) && t.state.Failures >= patience
}

// orFinding turns such a failure into a finding, which the daily comparison tries again. It returns any other.
func (t *turn) orFinding(ctx context.Context, id string, err error) error {
	if t.givesUpOn(err) {
		return t.Writer.NoteFailedRead(ctx, id, record.ByUpgrade().Ref, err)
	}
	return err
}

// readSubscriptions has the present rules decide each stale purchase that still matters. Few of those are orders.
func (t *turn) readSubscriptions(ctx context.Context) (progress, error) {
	return visit(ctx, t, record.Purchases, func(p *record.Purchase) error {
		if !p.AwaitsRead(t.now()) {
			return nil
		}
		_, err := t.Syncer.SyncPurchase(ctx, engine.Request{Purchase: p.ID, Customer: p.Customer, Cause: record.ByUpgrade()})
		return t.orFinding(ctx, p.ID, err)
	})
}
