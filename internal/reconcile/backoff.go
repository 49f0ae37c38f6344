package reconcile

import (
	"errors"
	"time"

	"github.com/paidup-dev/paidup/internal/ops/secret"
)

// maxBackoff holds work that always fails to 120 attempts a month. Stripe may allow as few as 10,000 reads
// in that time, and one attempt can make 40: ten pages at once, each tried four times.
const maxBackoff = 6 * time.Hour

// backoff is how long the schedule leaves work after its n-th failure: a minute, then twice as long each time.
func backoff(n int) time.Duration { return min(time.Minute<<min(n-1, 10), maxBackoff) }

// backsOff reports whether an attempt that ended so counts as failed. Before setup there is no key, so Stripe was not called.
func backsOff(err error) bool { return err != nil && !errors.Is(err, secret.ErrNotSet) }
