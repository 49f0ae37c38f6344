package bench

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// signUps times sign-ups from their first event to the commit that gives access, with the template's limits and with a wider prompt lane.
func signUps(ctx context.Context, r *rig) error {
	const reply, wide = 200 * time.Millisecond, 16
	limits := local.TemplateLimits()
	for _, limits.Prompt = range []int{limits.Prompt, wide} {
		for _, load := range []struct{ perSecond, count int }{{5, 100}, {25, 250}} {
			err := runLive(ctx, limits, "", func(ctx context.Context, l *live) error {
				buyers := l.checkOut(load.count*r.scale, sample.Pro)
				answerIn(l.shop, reply)
				go l.Poll(ctx)
				lags, err := l.arrive(ctx, buyers, float64(load.perSecond))
				if err = cmp.Or(err, l.awaitEmpty(ctx)); err != nil {
					return err
				}
				median, p99 := percentile(lags, 50), percentile(lags, 99)
				r.printf("ProcessorConcurrency %2d, %2d a second: median %s (%.2f×), p99 %s (%.2f×), %.2f Stripe calls each", limits.Prompt, load.perSecond,
					median, float64(median)/float64(reply), p99, float64(p99)/float64(reply), float64(l.shop.Calls())/float64(len(buyers)))
				return nil
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// arrive sends each buyer's events all at once, at random moments with that mean rate, and gives their waits for access.
func (l *live) arrive(ctx context.Context, buyers []signUp, perSecond float64) ([]time.Duration, error) {
	random, began, next := rand.New(rand.NewPCG(1, 1)), &moments{}, time.Now()
	var deliveries errgroup.Group
	for _, buyer := range buyers {
		next = next.Add(time.Duration(random.ExpFloat64() / perSecond * float64(time.Second)))
		time.Sleep(time.Until(next))
		began.note(buyer.account)
		for _, event := range stripefake.Shuffled(buyer.events, random) {
			deliveries.Go(func() error { return l.post(ctx, event) })
		}
	}
	if err := deliveries.Wait(); err != nil {
		return nil, err
	}
	return l.committed.lagBehind(ctx, began)
}

// awaitEmpty waits until every event is finished.
func (l *live) awaitEmpty(ctx context.Context) error {
	for {
		if age, err := l.Ledger.OldestUnfinished(ctx); err != nil || age == 0 {
			return err
		}
		if err := app.Sleep(ctx, 200*time.Millisecond); err != nil {
			return err
		}
	}
}

// successPages makes 50 calls at once for one Checkout.
func successPages(ctx context.Context, r *rig) error {
	const calls = 50
	return runLive(ctx, local.TemplateLimits(), "", func(ctx context.Context, l *live) error {
		buyer := l.checkOut(1, sample.Pro)[0]
		answerIn(l.shop, 200*time.Millisecond)
		body := fmt.Sprintf(`{"account":%q,"checkout_session":%q}`, buyer.account, buyer.Session)
		var pages errgroup.Group
		var failed atomic.Int64
		for range calls {
			pages.Go(func() error {
				request, response := httptest.NewRequestWithContext(ctx, http.MethodPost, "/v1/sync", strings.NewReader(body)), httptest.NewRecorder()
				request.Header.Set("Authorization", "Bearer "+l.APIKey)
				if l.API.ServeHTTP(response, request); response.Code != http.StatusOK {
					failed.Add(1)
				}
				return nil
			})
		}
		err := pages.Wait()
		r.printf("%d calls at once: %d Stripe calls, %d not answered with 200", calls, l.shop.Calls(), failed.Load())
		return err
	})
}
