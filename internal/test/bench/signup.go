package bench

import (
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

// signUpReply is how long Stripe takes, and signUpSeconds how long buyers keep coming.
const signUpReply, signUpSeconds = 200 * time.Millisecond, 5

// advised is what "Capacity" in docs/operations.md advises for 100 sign-ups a second.
func advised() local.Limits {
	limits := local.TemplateLimits()
	limits.Prompt = 16
	return limits
}

// signUps times sign-ups to the commit that gives access: each payload with the template's limits, and then a higher rate with wider ones.
func signUps(ctx context.Context, r *rig) error {
	for _, p := range payloads {
		if err := r.timeSignUps(ctx, local.TemplateLimits(), p, 25); err != nil {
			return err
		}
	}
	return r.timeSignUps(ctx, advised(), payloads[2], 100)
}

func (r *rig) timeSignUps(ctx context.Context, limits local.Limits, p payload, perSecond int) error {
	return runLive(ctx, limits, "", func(ctx context.Context, l *live) error {
		buyers := l.signUps(perSecond*signUpSeconds*r.scale, p)
		answerIn(l.shop, signUpReply)
		go l.Poll(ctx)
		lags, err := l.arrive(ctx, buyers, float64(perSecond))
		if err != nil {
			return err
		}
		l.ApplyQueued(ctx) // The routine lane's calls count too.
		err = l.awaitEmpty(ctx)
		median, p99 := percentile(lags, 50), percentile(lags, 99)
		r.printf("%3d a second, %-35s median %s (%.2f×), p99 %s (%.2f×), %.2f Stripe calls each", perSecond, p.name+":",
			median, float64(median)/float64(signUpReply), p99, float64(p99)/float64(signUpReply), float64(l.shop.Calls())/float64(len(buyers)))
		return err
	})
}

// arrive has buyers come at random moments with that mean rate, and gives their waits for access.
// A wait runs from the first event, or if they come apart from the first that says that the subscription is active.
func (l *live) arrive(ctx context.Context, buyers []signUp, perSecond float64) ([]time.Duration, error) {
	random, began, next := rand.New(rand.NewPCG(1, 1)), &moments{}, time.Now()
	var deliveries errgroup.Group
	for _, buyer := range buyers {
		next = next.Add(time.Duration(random.ExpFloat64() / perSecond * float64(time.Second)))
		time.Sleep(time.Until(next))
		events := buyer.events
		if buyer.gap == 0 {
			events = stripefake.Shuffled(events, random)
		}
		for i, event := range events {
			deliveries.Go(func() error {
				if time.Sleep(time.Duration(i) * buyer.gap); !buyer.untimed && (buyer.gap == 0 || event.Type == "customer.subscription.updated") {
					began.note(buyer.account)
				}
				return l.post(ctx, event)
			})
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
