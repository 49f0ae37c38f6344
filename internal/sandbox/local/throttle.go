package local

import (
	"fmt"
	"net/http"
	"time"

	"golang.org/x/time/rate"

	"github.com/paidup-dev/paidup/internal/aws/stack"
)

// throttle is a rate that may be spent a second's worth at once. The zero value has no limit.
type throttle struct{ limiter *rate.Limiter }

func newThrottle(perSecond int) throttle {
	if perSecond == 0 {
		return throttle{}
	}
	return throttle{rate.NewLimiter(rate.Limit(perSecond), perSecond)}
}

// count spends one request, even past the limit. Lambda's poller waits for its turn, so it is the callers of routes who are turned away.
func (t throttle) count() {
	if t.limiter != nil {
		t.limiter.Reserve()
	}
}

// guard turns away the requests past the limit, with the status and the shape of body that the gateway would give.
func (t throttle) guard(next http.Handler, now func() time.Time, status int, limit string) http.Handler {
	if t.limiter == nil {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if t.limiter.AllowN(now(), 1) {
			next.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = fmt.Fprintf(w, `{"message":"%s: %s allows %d requests a second. paidup dev --quota changes that"}`+"\n", http.StatusText(status), limit, t.limiter.Burst())
	})
}

// throttles are AWS's limits on requests for a concurrency quota.
type throttles struct {
	// lambda is for all invocations together, and webhooks is the gateway's for Stripe's route.
	lambda, webhooks throttle
	now              func() time.Time
}

func newThrottles(quota int) throttles {
	return throttles{newThrottle(quota * stack.RequestsPerUnit), newThrottle(stack.WebhookShare(quota)), time.Now}
}

func (t throttles) function(h http.Handler) http.Handler {
	return t.lambda.guard(h, t.now, http.StatusServiceUnavailable, "Lambda's concurrency quota")
}

func (t throttles) receiver(h http.Handler) http.Handler {
	return t.webhooks.guard(t.function(h), t.now, http.StatusTooManyRequests, "WebhookRateLimit")
}
