package billing

import (
	"context"
	"time"
)

type patienceKey struct{}

// WithPatience bounds each call to Stripe made under the context. The time runs
// from when the request is sent, so a wait for our own allowance does not count.
func WithPatience(ctx context.Context, d time.Duration) context.Context {
	return context.WithValue(ctx, patienceKey{}, d)
}

// Patience returns the bound that WithPatience set, if any.
func Patience(ctx context.Context) (time.Duration, bool) {
	d, ok := ctx.Value(patienceKey{}).(time.Duration)
	return d, ok
}
