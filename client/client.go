// Package client is how a Go app talks to paidup: it checks access, gates HTTP handlers,
// spends credits, serves Checkout's success page and a billing page, and verifies notifications.
//
// "No access" and "could not ask" are different results. The first is a feature
// that is absent from [Entitlements]. The second is an error, and says nothing
// about what the account has.
//
// Structs gain fields and string types gain values over time. Write struct
// literals with field names, and pass over values that you do not know.
package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const (
	// defaultCacheTTL serves a page's many requests from one answer, and is short enough that a refund shows soon.
	defaultCacheTTL = 10 * time.Second
	// defaultTimeout is the gateway's own limit, which a Sync that waits on Stripe can need.
	defaultTimeout = 30 * time.Second
	// maxReply is Lambda's limit on a reply.
	maxReply = 6 << 20
	// sandboxHeader marks a reply from paidup dev's sandbox, where a test must see each step's result at once.
	sandboxHeader = "Paidup-Sandbox-Time"
)

// Config says how to reach paidup.
type Config struct {
	// URL is the installation's address, without /v1.
	URL string
	// APIKey needs the read scope for Entitlements, billing for the other reads, and write for the rest.
	APIKey string
	// CacheTTL is the longest that an answer is reused. Zero is 10 seconds, and a negative value turns the cache off.
	// It is always off against the sandbox of paidup dev.
	CacheTTL time.Duration
	// HTTPClient defaults to one with a timeout of 30 seconds.
	HTTPClient *http.Client
}

// Client calls paidup's API, once for each call and with no retries. It is safe for concurrent use.
type Client struct {
	url, key string
	http     *http.Client
	cache    cache
}

// New checks the configuration and returns a client. It makes no request.
func New(config Config) (*Client, error) {
	base, key := strings.TrimRight(strings.TrimSpace(config.URL), "/"), strings.TrimSpace(config.APIKey)
	if u, err := url.Parse(base); err != nil || u.Host == "" || u.Scheme != "https" && u.Scheme != "http" {
		return nil, fmt.Errorf("paidup: the URL %q must start with https:// or http://", config.URL)
	}
	if key == "" {
		return nil, errors.New("paidup: the API key is empty")
	}
	return &Client{
		url: base, key: key, http: cmp.Or(config.HTTPClient, &http.Client{Timeout: defaultTimeout}),
		cache: cache{ttl: cmp.Or(config.CacheTTL, defaultCacheTTL), now: time.Now, entries: map[string]entry{}},
	}, nil
}

// Error is an answer other than success. Any other error from a Client means that no usable answer came.
type Error struct {
	// Status is the HTTP status. With 429 and from 500 up, the same call may succeed later.
	Status int `json:"-"`
	// Code is for programs, such as "not_your_purchase". It is empty if something in front of paidup answered.
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return fmt.Sprintf("paidup answered %d: %s", e.Status, e.Message) }

// request is one call. With a body it is a POST.
type request struct {
	path           string
	body           []byte
	idempotencyKey string
}

// get makes a GET with the parameters that are not empty.
func get[T any](ctx context.Context, c *Client, path string, query url.Values) (*T, error) {
	maps.DeleteFunc(query, func(name string, _ []string) bool { return query.Get(name) == "" })
	return call[T](ctx, c, request{path: path + "?" + query.Encode()})
}

func call[T any](ctx context.Context, c *Client, r request) (*T, error) {
	method := http.MethodGet
	if r.body != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, method, c.url+r.path, bytes.NewReader(r.body))
	if err != nil {
		return nil, fmt.Errorf("paidup: %w", err)
	}
	req.Header.Set("Authorization", "Bearer "+c.key)
	if r.body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if r.idempotencyKey != "" {
		req.Header.Set("Idempotency-Key", r.idempotencyKey)
	}
	res, err := c.http.Do(req)
	if err != nil {
		return nil, fmt.Errorf("paidup: %w", err)
	}
	defer res.Body.Close()
	if res.Header.Get(sandboxHeader) != "" {
		c.cache.switchOff()
	}
	body, err := io.ReadAll(io.LimitReader(res.Body, maxReply))
	if err != nil {
		return nil, fmt.Errorf("paidup: read the reply: %w", err)
	}
	if res.StatusCode/100 != 2 {
		failure := struct{ Error Error }{Error{Status: res.StatusCode, Message: http.StatusText(res.StatusCode)}}
		_ = json.Unmarshal(body, &failure) // A gateway's own errors have another shape.
		return nil, &failure.Error
	}
	var reply T
	if err := json.Unmarshal(body, &reply); err != nil {
		return nil, fmt.Errorf("paidup: decode the reply: %w", err)
	}
	return &reply, nil
}
