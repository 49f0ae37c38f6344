package client

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// probeWait is how long a check waits for a probe: enough for a healthy paidup's answer. Without
// it, a function that is frozen between requests would never see one finish.
const probeWait = 250 * time.Millisecond

// Has reports whether an account has a feature now. An error means that paidup could not be
// asked and that no earlier answer still gives the feature: it is never reported as false.
func (c *Client) Has(ctx context.Context, account, feature string) (bool, error) {
	e, err := c.check(ctx, account)
	if e != nil && e.Has(feature) {
		return true, nil
	}
	return false, err
}

// Entitlements says what an account has now. An account that paidup has never
// seen has the free features. The result is the caller's to keep or change.
//
// An answer is reused for up to Config.CacheTTL, and never past a change or a refill that it foretells.
// If paidup cannot be asked, the result is what still holds of the last answer, marked Stale.
func (c *Client) Entitlements(ctx context.Context, account string) (*Entitlements, error) {
	e, err := c.check(ctx, account)
	if e == nil {
		return nil, err
	}
	return e.clone(), nil
}

// Forget drops an account's answer, which then serves neither as fresh nor as stale. Call it on a notification.
func (c *Client) Forget(account string) { c.cache.forget(account) }

// check returns an answer that must not be changed. With an error, it is stale or nil.
func (c *Client) check(ctx context.Context, account string) (*Entitlements, error) {
	if e := c.cache.fresh(account, c.now()); e != nil {
		return e, nil
	}
	e, err := c.ask(ctx, account)
	if err != nil {
		e = c.cache.stale(account, c.now())
	}
	return e, err
}

// ask waits for the account's request, and sends one if none is under way.
func (c *Client) ask(ctx context.Context, account string) (*Entitlements, error) {
	now := c.now()
	probe, err := c.breaker.admit(now)
	if err != nil {
		return nil, err
	}
	f, made := c.cache.join(account, now)
	if made {
		// Others may be waiting for it when this caller gives up.
		go c.fly(context.WithoutCancel(ctx), f)
	}
	var impatient <-chan time.Time
	if probe {
		impatient = time.After(probeWait)
	}
	select {
	case <-f.done:
		return f.answer, f.err
	case <-impatient:
		return nil, errors.New("paidup is still not answering")
	case <-ctx.Done():
		return nil, fmt.Errorf("paidup: %w", ctx.Err())
	}
}

func (c *Client) fly(ctx context.Context, f *flight) {
	defer close(f.done)
	f.answer, f.err = call[Entitlements](ctx, c, request{path: "/v1/entitlements", query: url.Values{"account": {f.account}}, timeout: c.readTimeout, admitted: true})
	// Some other server's 200 must not read as "no access".
	if f.err == nil && (f.answer.Account != f.account || f.answer.Features == nil) {
		f.answer, f.err = nil, errors.New("paidup: the reply is not that account's entitlements; check the URL")
	}
	if answered(f.err).Status == http.StatusForbidden {
		c.cache.forgetAll()
	}
	c.cache.land(f, !c.sandbox.Load())
}
