// Package stripeapi is the only package that talks to Stripe. It uses stripe-go
// v76, so replies have the 2023-10-16 shape whatever version the endpoint sends.
package stripeapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/stripe/stripe-go/v76"
	"github.com/stripe/stripe-go/v76/form"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/ops/metric"
)

// callTimeout bounds one request. stripe-go's own is 80 seconds, longer than a function runs.
const callTimeout = 15 * time.Second

// Key supplies the API key. Refresh is called after Stripe has refused it.
type Key interface {
	Get(ctx context.Context) (string, error)
	Refresh(ctx context.Context) (string, error)
}

// Config says how to reach Stripe.
type Config struct {
	Key Key
	// Live is the mode that the key must be for.
	Live bool
	// URL replaces Stripe's address.
	URL string
	// Transport replaces the network.
	Transport http.RoundTripper
	// PerSecond, if set, paces the calls, and PerEndpoint those to any one endpoint.
	PerSecond, PerEndpoint float64
	// Concurrent lets one read make two calls at once. The simulator runs one goroutine at a time.
	Concurrent bool
	Metrics    metric.Sink
}

// Client reads Stripe. It never retries: its callers know how long they can wait.
type Client struct {
	config  Config
	backend stripe.Backend
	pace    *pace
	calls   atomic.Int64

	pageSizes pageSizes
	// lastSale is the way in which the last new subscription was sold, as far as that is known.
	lastSale atomic.Int32
}

// New returns a client. It makes no call.
func New(config Config) *Client {
	c := &Client{config: config, pace: newPace(config.PerSecond, config.PerEndpoint)}
	c.backend = stripe.GetBackendWithConfig(stripe.APIBackend, &stripe.BackendConfig{
		URL:               stripe.String(cmp.Or(config.URL, stripe.APIURL)),
		HTTPClient:        &http.Client{Transport: config.Transport, Timeout: callTimeout},
		MaxNetworkRetries: stripe.Int64(0),
		EnableTelemetry:   stripe.Bool(false),
		LeveledLogger:     &stripe.LeveledLogger{Level: stripe.LevelNull},
	})
	return c
}

// Calls counts the requests made so far.
func (c *Client) Calls() int64 { return c.calls.Load() }

// IsLiveKey reports whether an API key is for live mode.
func IsLiveKey(key string) bool { return strings.Contains(key, "_live_") }

// request is a path with its parameters.
type request struct {
	method, path string
	// endpoint is the path without its id.
	endpoint string
	values   form.Values
}

func get(path string) *request { return &request{method: http.MethodGet, path: path, endpoint: path} }

// object addresses one object. The id is escaped, and never empty: that would fetch the list.
func object(collection, id string) *request {
	r := get(collection + "/" + url.PathEscape(cmp.Or(id, "-")))
	r.endpoint = objectEndpoint(collection)
	return r
}

func objectEndpoint(collection string) string { return collection + "/ID" }

func (r *request) with(name, value string) *request {
	r.values.Add(name, value)
	return r
}

// expand asks for fields in full, each under the prefix.
func (r *request) expand(prefix string, fields ...string) *request {
	for _, field := range fields {
		r.with("expand[]", prefix+field)
	}
	return r
}

func (c *Client) do(ctx context.Context, r *request, into stripe.LastResponseSetter) error {
	key, err := c.config.Key.Get(ctx)
	if err != nil {
		return err
	}
	if IsLiveKey(key) != c.config.Live {
		return c.refused(ctx, errors.New("it is for the other mode, test or live, than this stack"))
	}
	if err := c.pace.wait(ctx, r.endpoint); err != nil {
		return cmp.Or(ctx.Err(), context.DeadlineExceeded)
	}
	if patience, bounded := billing.Patience(ctx); bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, patience)
		defer cancel()
	}
	c.calls.Add(1)
	if err := c.backend.CallRaw(r.method, r.path, key, &r.values, &stripe.Params{Context: ctx}, into); err != nil {
		return cmp.Or(ctx.Err(), c.classify(ctx, r, err))
	}
	return nil
}

// permission finds the name in a 403, which Stripe writes as rak_charge_read or as charge_read.
var permission = regexp.MustCompile(`\w+_(read|write)\b`)

// classify words a failure itself, since Stripe's text can quote the key, a body or an email address.
func (c *Client) classify(ctx context.Context, r *request, err error) error {
	call := r.method + " " + r.path
	if transport, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("%w: %s: %w", billing.ErrUnavailable, call, transport.Err)
	}
	refusal, ok := errors.AsType[*stripe.Error](err)
	if !ok {
		return fmt.Errorf("%w: %s: the reply could not be decoded", billing.ErrUnavailable, call)
	}
	call += clues(refusal)
	switch status := refusal.HTTPStatusCode; {
	case status == http.StatusUnauthorized:
		return c.refused(ctx, errors.New("it is wrong, expired or revoked"+clues(refusal)))
	case status == http.StatusForbidden:
		return c.refused(ctx, fmt.Errorf("%w %s for %s", ErrLacks, cmp.Or(permission.FindString(refusal.Msg), "a permission"), call))
	case status/100 == 4 && strings.Contains(refusal.Msg, "not supported on API version"):
		return fmt.Errorf("%w: %s: %w", billing.ErrRejected, call, ErrVersion)
	case status == http.StatusNotFound || refusal.Code == stripe.ErrorCodeResourceMissing:
		return fmt.Errorf("%w: %s", billing.ErrNotFound, call)
	case refusal.Code == stripe.ErrorCodeRateLimit, status == http.StatusTooManyRequests && refusal.Code != stripe.ErrorCodeLockTimeout:
		return fmt.Errorf("%w: %s answered %d: %w", billing.ErrUnavailable, call, status, billing.ErrRateLimited)
	case status == http.StatusBadRequest:
		return fmt.Errorf("%w: %s", billing.ErrRejected, call)
	default:
		return fmt.Errorf("%w: %s answered %d", billing.ErrUnavailable, call, status)
	}
}

// ErrVersion is part of a billing.ErrRejected when Stripe will not show an object in the API version that we read.
var ErrVersion = errors.New("it is not supported on API version " + stripe.APIVersion + ", which paidup reads; Managed Payments is one such feature")

// identifier is the shape of an error's code, parameter and request id. Anything else could be a person's data.
var identifier = regexp.MustCompile(`^[\w\[\]]{1,100}$`)

// clues gives what Stripe's support and its request logs go by: " (code x, parameter y, request z)".
func clues(refusal *stripe.Error) string {
	var parts []string
	for _, clue := range [][2]string{{"code", string(refusal.Code)}, {"parameter", refusal.Param}, {"request", refusal.RequestID}} {
		if identifier.MatchString(clue[1]) {
			parts = append(parts, clue[0]+" "+clue[1])
		}
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

func (c *Client) refused(ctx context.Context, why error) error {
	c.config.Metrics(metric.StripeRefused, 1)
	_, err := c.config.Key.Refresh(ctx)
	return errors.Join(fmt.Errorf("%w: %w", billing.ErrRefused, why), err)
}

// incomplete is the error for a reply that lacks something the rules depend on.
func incomplete(id, what string) error {
	return fmt.Errorf("%w: %s came without %s", billing.ErrUnavailable, id, what)
}

// fetch reads one object.
func fetch[T any, P interface {
	*T
	stripe.LastResponseSetter
}](ctx context.Context, c *Client, r *request) (P, error) {
	into := P(new(T))
	return into, c.do(ctx, r, into)
}

// pageSize is the most that Stripe gives at once.
const pageSize = 100

// list is one page of any list.
type list[T any] struct {
	stripe.APIResource
	Object  string `json:"object"`
	Data    []*T   `json:"data"`
	HasMore bool   `json:"has_more"`
}

// page reads up to limit objects that follow the one with the id after.
func page[T any](ctx context.Context, c *Client, r *request, after string, limit int) (*list[T], error) {
	paged := get(r.path).with("limit", strconv.Itoa(limit))
	values := r.values.ToValues()
	for _, name := range slices.Sorted(maps.Keys(values)) {
		for _, value := range values[name] {
			paged.with(name, value)
		}
	}
	if after != "" {
		paged.with("starting_after", after)
	}
	found, err := fetch[list[T]](ctx, c, paged)
	if err == nil && (found.Object != "list" || found.HasMore && len(found.Data) == 0 || slices.Contains(found.Data, nil)) {
		err = incomplete(r.path, "its list")
	}
	return found, err
}

// all reads a list to its end.
func all[T any](ctx context.Context, c *Client, r *request, id func(*T) string) ([]*T, error) {
	var items []*T
	for after := ""; ; after = id(items[len(items)-1]) {
		found, err := page[T](ctx, c, r, after, pageSize)
		if err != nil {
			return nil, err
		}
		if items = append(items, found.Data...); !found.HasMore {
			return items, nil
		}
	}
}
