package apptest

import (
	"errors"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
)

// Fault is what happens to a call to AWS.
type Fault int

// The faults. The SDK retries both, as it would on a real network.
const (
	NoFault Fault = iota
	// Unreachable fails the call before it arrives.
	Unreachable
	// ReplyLost lets the call take effect, and fails it afterwards.
	ReplyLost
)

// Tap stands between the AWS SDK and the emulator.
type Tap struct {
	next aws.HTTPClient

	mu    sync.Mutex
	calls []string
	fault func(operation string) Fault
}

// Attach routes a configuration's calls through the tap, and takes the waiting out of the SDK's retries.
func (t *Tap) Attach(cfg *aws.Config) {
	t.next, cfg.HTTPClient = cfg.HTTPClient, t
	cfg.Retryer = func() aws.Retryer {
		return retry.NewStandard(func(o *retry.StandardOptions) {
			o.RateLimiter = ratelimit.None
			o.Backoff = retry.BackoffDelayerFunc(func(int, error) (time.Duration, error) { return 0, nil })
		})
	}
}

// Break decides the fate of each call from now on, by its operation's name. Nil mends all.
func (t *Tap) Break(fault func(operation string) Fault) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.fault = fault
}

// Take returns the operations called since the last Take.
func (t *Tap) Take() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	calls := t.calls
	t.calls = nil
	return calls
}

// Do implements aws.HTTPClient.
func (t *Tap) Do(r *http.Request) (*http.Response, error) {
	_, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	t.mu.Lock()
	t.calls = append(t.calls, operation)
	decide := t.fault
	t.mu.Unlock()

	fault := NoFault
	if decide != nil {
		fault = decide(operation)
	}
	if fault == Unreachable {
		return nil, errors.New("connection reset")
	}
	response, err := t.next.Do(r)
	if err == nil && fault == ReplyLost {
		return nil, errors.Join(errors.New("connection reset"), response.Body.Close())
	}
	return response, err
}
