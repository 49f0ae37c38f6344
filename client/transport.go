package client

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"net/http"
	"net/url"
	"time"
	"unicode/utf8"
)

const (
	// maxReply is Lambda's limit on a reply.
	maxReply = 6 << 20
	// sandboxHeader marks a reply from paidup dev's sandbox, where a test must see each step's result at once.
	sandboxHeader = "Paidup-Sandbox-Time"
)

// Error is an answer other than success. Any other error from a Client means that no usable answer came.
type Error struct {
	// Status is the HTTP status. With 429 and from 500 up, the same call may succeed later.
	Status int `json:"-"`
	// Code is for programs, such as "not_your_purchase". It is empty if something in front of paidup answered.
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (e *Error) Error() string { return fmt.Sprintf("paidup answered %d: %s", e.Status, e.Message) }

// answered returns paidup's answer in an error, or the zero Error if there is none.
func answered(err error) Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return *e
	}
	return Error{}
}

// retryable reports whether a call that failed may succeed later.
func retryable(err error) bool {
	status := answered(err).Status
	return status == 0 || status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}

// request is one call. With a body it is a POST.
type request struct {
	path           string
	query          url.Values
	body           []byte
	idempotencyKey string
	// timeout is slowTimeout if it is zero.
	timeout time.Duration
	// admitted is set for a call that is not to ask the breaker.
	admitted bool
}

// read makes a GET that paidup answers from one account's records, and so quickly.
func read[T any](ctx context.Context, c *Client, path string, query url.Values) (*T, error) {
	return call[T](ctx, c, request{path: path, query: query, timeout: c.readTimeout})
}

// post sends a body about an account.
func post[Reply, Body any](ctx context.Context, c *Client, r request, account string, body Body) (reply *Reply, err error) {
	// JSON would replace the bad bytes, and so name another account.
	if !utf8.ValidString(account) {
		return nil, errors.New("paidup: the account id is not valid UTF-8")
	}
	if r.body, err = json.Marshal(body); err != nil {
		return nil, fmt.Errorf("paidup: %w", err)
	}
	return call[Reply](ctx, c, r)
}

// paged yields a list's items, fetching each page when the loop reaches it. It ends after an error.
func paged[Page, Item any](ctx context.Context, c *Client, path string, filter url.Values, open func(*Page) (items []Item, next string)) iter.Seq2[Item, error] {
	return func(yield func(Item, error) bool) {
		for cursor := ""; ; {
			query := url.Values{"cursor": {cursor}}
			maps.Copy(query, filter)
			page, err := call[Page](ctx, c, request{path: path, query: query})
			if err != nil {
				yield(*new(Item), err)
				return
			}
			items, next := open(page)
			for _, item := range items {
				if !yield(item, nil) {
					return
				}
			}
			if cursor = next; cursor == "" {
				return
			}
		}
	}
}

// call sends a request unless the breaker is open, and tells the breaker how it went.
func call[T any](ctx context.Context, c *Client, r request) (*T, error) {
	timeout := cmp.Or(r.timeout, slowTimeout)
	if !r.admitted {
		probe, err := c.breaker.admit(c.now())
		if err != nil {
			return nil, err
		}
		if probe {
			timeout = c.readTimeout
		}
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	body, err := c.send(limited, r)
	// A caller who gave up has learnt nothing about paidup.
	if err == nil || ctx.Err() == nil {
		c.breaker.record(c.now(), err)
	}
	if answered(err).Status == http.StatusUnauthorized {
		c.cache.forgetAll()
	}
	if err != nil {
		return nil, err
	}
	var reply T
	if err := json.Unmarshal(body, &reply); err != nil {
		return nil, fmt.Errorf("paidup: decode the reply: %w; check the URL", err)
	}
	return &reply, nil
}

// send returns the body of a successful reply. It leaves out the parameters that are empty.
func (c *Client) send(ctx context.Context, r request) ([]byte, error) {
	method := http.MethodGet
	if r.body != nil {
		method = http.MethodPost
	}
	req, err := http.NewRequestWithContext(ctx, method, c.url+r.path, bytes.NewReader(r.body))
	if err != nil {
		return nil, fmt.Errorf("paidup: %w", err)
	}
	maps.DeleteFunc(r.query, func(name string, _ []string) bool { return r.query.Get(name) == "" })
	req.URL.RawQuery = r.query.Encode()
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
		c.sandbox.Store(true)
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
	return body, nil
}
