// Package client is how a Go app talks to paidup: it checks access, gates HTTP handlers,
// spends and meters credits, serves Checkout's success page and a billing page, and verifies notifications.
//
// "No access" and "could not ask" are different results. [Client.Has] gives false for the first, and an
// error for the second, which says nothing about what the account has. While paidup cannot be asked,
// an account keeps what its last answer gave it.
//
// Structs gain fields and string types gain values over time. Write struct
// literals with field names, and pass over values that you do not know.
package client

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
)

const (
	// defaultCacheTTL serves a page's many requests from one answer, and is short enough that a refund shows soon.
	defaultCacheTTL = 10 * time.Second
	// defaultStaleFor outlasts an outage that begins while everyone is asleep.
	defaultStaleFor = 24 * time.Hour
	// defaultCacheSize is some tens of megabytes.
	defaultCacheSize = 50_000
	// defaultReadTimeout allows for a cold start.
	defaultReadTimeout = 2 * time.Second
	// slowTimeout is the gateway's own limit, which a call that waits on Stripe or for its turn can need.
	slowTimeout = 30 * time.Second
)

// Config says how to reach paidup. Only URL and APIKey are required.
type Config struct {
	// URL is the installation's address, without /v1.
	URL string
	// APIKey needs the read scope for Has and Entitlements, billing for the other reads, and write for the rest.
	APIKey string
	// CacheTTL is the longest that an answer is reused without asking. Zero is 10 seconds, and with a
	// negative value every check asks. So does every check against the sandbox of paidup dev.
	CacheTTL time.Duration
	// StaleFor is the greatest age at which an answer serves while paidup cannot be asked.
	// Zero is 24 hours, and with a negative value none does.
	StaleFor time.Duration
	// CacheSize is how many accounts' answers are kept. Zero is 50,000.
	CacheSize int
	// ReadTimeout is the longest wait for a read about one account, and for a Meter. Zero is 2 seconds. Other calls have 30.
	ReadTimeout time.Duration
	// HTTPClient defaults to http.DefaultClient.
	HTTPClient *http.Client
	// Clock replaces the system's, for tests. It does not drive timeouts or a Meter's timer.
	Clock Clock
}

// Clock tells the time.
type Clock interface{ Now() time.Time }

// Client calls paidup's API, once for each call and with no retries. Make one and share it: it holds
// the cache, and is safe for concurrent use.
type Client struct {
	url, key    string
	http        *http.Client
	now         func() time.Time
	readTimeout time.Duration
	cache       cache
	breaker     breaker
	// sandbox is set once a reply shows that the server is paidup dev's sandbox.
	sandbox atomic.Bool
}

// New checks the configuration and returns a client. It makes no request.
func New(config Config) (*Client, error) {
	base, key := strings.TrimRight(strings.TrimSpace(config.URL), "/"), strings.TrimSpace(config.APIKey)
	switch u, err := url.Parse(base); {
	case base == "":
		return nil, errors.New("paidup: the URL is not set")
	case err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http":
		return nil, fmt.Errorf("paidup: the URL %q must start with https:// or http://", config.URL)
	case key == "":
		return nil, errors.New("paidup: the API key is not set")
	case config.CacheSize < 0 || config.ReadTimeout < 0:
		return nil, errors.New("paidup: CacheSize and ReadTimeout cannot be negative")
	}
	c := &Client{
		url: base, key: key, http: cmp.Or(config.HTTPClient, http.DefaultClient),
		now: time.Now, readTimeout: cmp.Or(config.ReadTimeout, defaultReadTimeout),
		cache: cache{
			ttl: cmp.Or(config.CacheTTL, defaultCacheTTL), staleFor: cmp.Or(config.StaleFor, defaultStaleFor),
			size: cmp.Or(config.CacheSize, defaultCacheSize), slots: map[string]*slot{},
		},
	}
	if config.Clock != nil {
		c.now = config.Clock.Now
	}
	return c, nil
}
