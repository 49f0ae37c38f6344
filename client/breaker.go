package client

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

const (
	// tripAfter quick failures in a row open the breaker. One alone may be a dropped connection, and has kept nobody waiting.
	tripAfter = 5
	// probeEvery is how often a call is let through an open breaker, to see whether paidup is back.
	probeEvery = time.Second
	// failuresLapse keeps a quiet app's next call from being judged by an outage that may be long over.
	failuresLapse = time.Minute
)

// breaker fails calls at once while paidup is down. One timeout opens it, and any answer closes it.
type breaker struct {
	mu                sync.Mutex
	failures          int
	last              error
	lastAt, nextProbe time.Time
}

// admit returns an error for a call that is not to be sent. A probe is one that is sent although the breaker is open.
func (b *breaker) admit(now time.Time) (probe bool, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if now.Sub(b.lastAt) >= failuresLapse {
		b.failures = 0
	}
	switch {
	case b.failures < tripAfter:
		return false, nil
	case now.Before(b.nextProbe):
		// The cause is given as text, since it was the answer to another call.
		return false, fmt.Errorf("paidup was not asked, since it is not answering: %s", b.last.Error())
	}
	b.nextProbe = now.Add(probeEvery)
	return true, nil
}

// record takes the outcome of a call that was sent.
func (b *breaker) record(now time.Time, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err == nil || !retryable(err) || answered(err).Code == "stripe_unavailable" {
		b.failures = 0
		return
	}
	if b.failures < tripAfter {
		b.nextProbe = now.Add(probeEvery)
	}
	b.failures, b.last, b.lastAt = b.failures+1, err, now
	if errors.Is(err, context.DeadlineExceeded) {
		b.failures = tripAfter
	}
}
