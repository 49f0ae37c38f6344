// Package secret reads paidup's secrets at run time and caches them, so that a
// new one takes effect without a deploy.
package secret

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"
)

// Name is the last part of a secret's parameter name.
type Name string

// The secrets.
const (
	StripeKey     Name = "stripe-api-key"
	WebhookSecret Name = "stripe-webhook-secret"
	NotifySecret  Name = "notification-secret"
)

// Under returns the secret's full parameter name, given a path with no trailing slash.
func (n Name) Under(path string) string { return path + "/" + string(n) }

// ErrNotSet means that a secret is absent or blank.
var ErrNotSet = errors.New("is not set: run paidup setup")

// Source is where secrets are kept. Get returns ErrNotSet for one that is absent.
type Source interface {
	Get(ctx context.Context, name Name) (string, error)
}

const (
	// lifetime is how long a withdrawn secret can go on being used.
	lifetime = 5 * time.Minute
	// minRefresh keeps a stream of bad signatures from becoming a stream of SSM calls.
	minRefresh = 5 * time.Second
)

// Cached is one secret, read when first needed and again when it is old or in doubt.
type Cached struct {
	Source Source
	Name   Name
	Now    func() time.Time

	mu    sync.Mutex
	value string
	err   error
	read  time.Time
}

// Get returns the secret, without surrounding space.
func (c *Cached) Get(ctx context.Context) (string, error) { return c.noOlderThan(ctx, lifetime) }

// Refresh is Get for a caller that has just seen the secret fail.
func (c *Cached) Refresh(ctx context.Context) (string, error) { return c.noOlderThan(ctx, minRefresh) }

func (c *Cached) noOlderThan(ctx context.Context, age time.Duration) (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		age = minRefresh
	}
	if !c.read.IsZero() && c.Now().Sub(c.read).Abs() < age {
		return c.value, c.err
	}
	value, err := c.Source.Get(ctx, c.Name)
	switch value = strings.TrimSpace(value); {
	case err == nil && value != "":
		c.value, c.err = value, nil
	case err == nil || errors.Is(err, ErrNotSet):
		c.value, c.err = "", fmt.Errorf("the secret %s %w", c.Name, ErrNotSet)
	case c.value == "":
		return "", err
	}
	// If the source is down, the last value serves for another while.
	c.read = c.Now()
	return c.value, c.err
}

// Split reads a comma-separated list of signing secrets, and says whether it had a blank entry.
func Split(list string) (secrets []string, blank bool) {
	for entry := range strings.SplitSeq(list, ",") {
		if entry = strings.TrimSpace(entry); entry == "" {
			blank = true
		} else {
			secrets = append(secrets, entry)
		}
	}
	return secrets, blank
}

// Signing is the list of webhook signing secrets.
type Signing struct {
	List *Cached
	Log  *slog.Logger
}

// Try reports whether verify accepts the secrets, reading them afresh before it says no.
func (s *Signing) Try(ctx context.Context, verify func(secrets []string) bool) (bool, error) {
	for _, read := range []func(context.Context) (string, error){s.List.Get, s.List.Refresh} {
		list, err := read(ctx)
		if err != nil {
			return false, err
		}
		secrets, blank := Split(list)
		if len(secrets) == 0 {
			return false, fmt.Errorf("the secret %s %w", s.List.Name, ErrNotSet)
		}
		if blank {
			s.Log.ErrorContext(ctx, "the list of signing secrets has a blank entry, which verifies nothing: remove the extra comma")
		}
		if verify(secrets) {
			return true, nil
		}
	}
	return false, nil
}
