package stripeapi

import (
	"context"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/ops/metric"
)

// slowStripe answers any call with a customer after that long, and is its own key.
type slowStripe time.Duration

func (slowStripe) Get(context.Context) (string, error)     { return "sk_test_1", nil }
func (slowStripe) Refresh(context.Context) (string, error) { return "sk_test_1", nil }

func (s slowStripe) RoundTrip(r *http.Request) (*http.Response, error) {
	select {
	case <-r.Context().Done():
		return nil, r.Context().Err()
	case <-time.After(time.Duration(s)):
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(`{"id":"cus_1","metadata":{}}`))}, nil
	}
}

func TestPatienceIsForStripeAndNotForOurOwnAllowance(t *testing.T) {
	for reply, want := range map[time.Duration]error{2 * time.Second: nil, 4 * time.Second: context.DeadlineExceeded} {
		synctest.Test(t, func(t *testing.T) {
			stripe := slowStripe(reply)
			client := New(Config{Key: stripe, URL: "http://127.0.0.1", Transport: stripe, PerSecond: 0.1, Metrics: metric.Discard})
			ctx := billing.WithPatience(t.Context(), 3*time.Second)
			for call := range 2 { // The second waits several seconds for its turn.
				if _, err := client.Customer(ctx, "cus_1", "account_id"); !errors.Is(err, want) {
					t.Errorf("call %d, answered in %s, gave %v; want %v", call, reply, err, want)
				}
			}
		})
	}
}
