package acceptance

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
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
		if errors.Is(failure, billing.ErrUnavailable) { // An outage needs no person, so it must not ring as the function's error.
			equal(t, "the tick's error", err, nil)
			equal(t, "the outage is logged", strings.Contains(w.Out.Log(), failure.Error()), true)
		} else {
			equal(t, fmt.Sprintf("the tick's error %v is %v", err, failure), errors.Is(err, failure), true)
		}
	}
}

func TestScheduledWorkThatAlwaysFailsStaysWithinStripesAllowance(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	w.Shop.Intercept(func(*http.Request) *stripefake.Fault { return &stripefake.Fault{Status: http.StatusServiceUnavailable} })
	tick := func(after time.Duration) (calls int64) {
		before := w.Reconciler.Stripe.Calls()
		w.Shop.Advance(after)
		w.Must(w.Reconciler.Tick(t.Context()))
		return w.Reconciler.Stripe.Calls() - before
	}
	attempt := tick(0)
	for _, minutes := range []time.Duration{1, 2, 4, 8, 16, 32, 64, 128, 256, 360, 360} {
		equal(t, "calls before the wait is over", tick(minutes*time.Minute-time.Second), 0)
		equal(t, "calls when it is", tick(time.Second), attempt)
	}
	equal(t, "a month of such attempts is within 10,000 reads", attempt > 0 && 120*attempt < 10000, true)

	w.Shop.Intercept(nil)
	w.Must(w.Reconciler.Request(t.Context(), apptest.Tester))
	tick(time.Minute)
	reports, err := w.Reconciler.Reports(t.Context(), 1)
	w.Must(err)
	equal(t, "the run finishes when it is asked for, once Stripe is back", reports[0].Finished, true)
}
