package acceptance

import (
	"context"
	"testing"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

// unlucky is a store at which a purchase's first commits lose their races.
type unlucky struct {
	record.Store
	losses int
}

func (s *unlucky) Commit(ctx context.Context, writes ...record.Write) error {
	for _, w := range writes {
		if _, isPurchase := w.Record.(*record.Purchase); isPurchase && s.losses > 0 {
			s.losses--
			return record.ErrConflict
		}
	}
	return s.Store.Commit(ctx, writes...)
}

func TestAnImportFinishesThoughAPurchaseLosesEveryRaceForItsAccount(t *testing.T) {
	t.Parallel()
	store := &unlucky{}
	_ = record.Retry(func() error { // It loses as often as one commit is tried.
		store.losses++
		return record.ErrConflict
	})
	w := apptest.New(t, func(o *local.Options) {
		wire := o.Ports
		o.Ports = func(p *app.Ports) {
			wire(p)
			store.Store, p.Store = p.Store, store
		}
	})
	w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Lifetime), ClientReferenceID: "ann"})
	_, err := w.Reconciler.Compare(t.Context(), reconcile.Options{Kind: record.Import})
	w.Must(err)
	equal(t, "races left to lose", store.losses, 0)
	w.Expect("ann", "export", "never")
}
