package acceptance

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

func TestAChoreThatRunsOutOfTimeIsLogged(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	w.Must(w.Reconciler.Chores(ctx))
	contains(t, "the log", w.Out.Log(), `ran out of time, and goes on at the next tick","chore":"act on the clock"`)
}

// eventsDown is a Stripe whose Events API fails.
type eventsDown struct {
	reconcile.Stripe
	err error
}

func (s eventsDown) Events(context.Context, []string, entitlement.Time, string) (billing.Page[[]byte], error) {
	return billing.Page[[]byte]{}, s.err
}

func TestACatchUpFailureIsReportedWhenTheDailyRunPauses(t *testing.T) {
	t.Parallel()
	for _, failure := range []error{billing.ErrRefused, fmt.Errorf("%w: %w", billing.ErrUnavailable, context.DeadlineExceeded)} {
		w := apptest.New(t)
		w.Reconciler.Stripe = eventsDown{w.Reconciler.Stripe, failure}
		ctx, cancel := context.WithTimeout(t.Context(), 35*time.Second) // Too short to start a page.
		err := w.Reconciler.Tick(ctx)
		cancel()
		equal(t, fmt.Sprintf("the tick's error %v is %v", err, failure), errors.Is(err, failure), true)
	}
}
