//go:build deployed

package deploytest

import (
	"context"
	"errors"
	"iter"
	"net/http"

	"github.com/paidup-dev/paidup/internal/account"
	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

// sellOldPasses has the processor hear of passes that ended long ago. It archives
// the first, and must list the archive to work out when the last one ran.
func (b *business) sellOldPasses() {
	const ago, passes = 400 * entitlement.Day, record.KeptEnded + 2
	for range passes {
		b.shop.Advance(-ago)
		b.shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pass), ClientReferenceID: "max"})
		b.shop.Advance(ago)
		b.flush()
	}
	overview := decode[account.Overview](b.t, b.call(http.MethodGet, "/v1/account?account=max", "", http.StatusOK))
	expect(b.t, "passes on the billing page", len(overview.Purchases), passes)
}

// importOldPasses has the reconciler's first run meet an account with 12 passes that ended long ago.
func (b *business) importOldPasses() {
	const ago, passes = 400 * entitlement.Day, 12
	b.shop.Advance(-ago)
	for range passes {
		b.shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pass), ClientReferenceID: "max"})
	}
	b.shop.Advance(ago)
	b.shop.TakeEvents()
	b.functions["Reconciler"].invoke(read(b.t, "events/reconciler.json"))

	reports, err := b.admin.Reconciler.Reports(b.t.Context(), 1)
	must(b.t, err)
	expect(b.t, "the import finished", reports[0].Finished, true)
	overview := decode[account.Overview](b.t, b.call(http.MethodGet, "/v1/account?account=max", "", http.StatusOK))
	expect(b.t, "passes on the billing page", len(overview.Purchases), passes)
}

// pushOverEndedSubscriptions leaves the reconciler to finish a push, for an account with 5 ended subscriptions.
func (b *business) pushOverEndedSubscriptions() {
	const ago, subscriptions = 400 * entitlement.Day, 5
	ctx := b.t.Context()
	for range subscriptions {
		b.shop.Advance(-ago)
		b.shop.Cancel(b.shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), ClientReferenceID: "zoe"}).Subscription)
		b.shop.Advance(ago)
	}
	b.flush()
	before, err := record.Fetch(ctx, b.admin.Store, record.NewAccount("zoe"))
	must(b.t, err)
	expect(b.t, "zoe has an archive", before.Archived != 0, true)

	changed := sample.Catalog()
	delete(changed.Plans, "basic")
	interrupted := *b.admin.Rollout
	interrupted.Store = unlisted{interrupted.Store, before.Catalog}
	_, err = interrupted.Push(ctx, changed, rollout.Options{By: apptest.Tester})
	expect(b.t, "the push was interrupted", errors.Is(err, errInterrupted), true)
	b.functions["Reconciler"].invoke(read(b.t, "events/reconciler.json"))

	after, err := record.Fetch(ctx, b.admin.Store, record.NewAccount("zoe"))
	must(b.t, err)
	expect(b.t, "zoe's catalogue", after.Catalog, before.Catalog+1)
}

var errInterrupted = errors.New("interrupted")

// unlisted is a store that lists nothing once the catalogue has passed a version.
type unlisted struct {
	record.Store
	version int64
}

func (s unlisted) List(ctx context.Context, r record.Range) iter.Seq2[record.Entry, error] {
	if head, err := record.Fetch(ctx, s.Store, record.NewCatalogHead()); err == nil && head.Version == s.version {
		return s.Store.List(ctx, r)
	}
	return func(yield func(record.Entry, error) bool) { yield(record.Entry{}, errInterrupted) }
}
