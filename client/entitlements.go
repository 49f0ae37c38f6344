package client

import (
	"context"
	"errors"
	"maps"
	"net/url"
	"slices"
	"time"
)

// Entitlements is what an account may use.
type Entitlements struct {
	Account string `json:"account"`
	// Version grows when stored access or its notices change. Time passing does not change it.
	Version int64 `json:"version"`
	// Features holds, by name, only what the account has.
	Features map[string]Feature `json:"features"`
	Notices  []Notice           `json:"notices"`
}

// Has reports whether the account had the feature when paidup answered.
func (e *Entitlements) Has(feature string) bool {
	_, has := e.Features[feature]
	return has
}

// Feature is how much of one feature an account has, and until when.
type Feature struct {
	// Limit is zero for a feature that has none.
	Limit int64 `json:"limit"`
	// Until is when the feature ends if nothing else happens. The zero time is never.
	Until time.Time `json:"until"`
	// Sources names up to 50 of the purchases and grants that give it, and "free".
	Sources []string `json:"sources"`
	// Balance is set for credits. With none left, the feature is absent.
	Balance int64 `json:"balance"`
	// RefillsAt is when the next lot of credits is due, or the zero time if none is.
	RefillsAt time.Time `json:"refills_at"`
}

// Notice is something to tell the customer about one of their purchases.
type Notice struct {
	Kind   NoticeKind `json:"kind"`
	Source string     `json:"source"`
}

// NoticeKind says what a notice is about.
type NoticeKind string

// The kinds of notice.
const (
	NoticePaymentFailed   NoticeKind = "payment_failed"
	NoticePaymentPending  NoticeKind = "payment_pending"
	NoticePaymentRequired NoticeKind = "payment_required"
	NoticeDisputeOpen     NoticeKind = "dispute_open"
)

// Entitlements says what an account has now. An account that paidup has never
// seen has the free features. The result is the caller's to keep or change.
//
// An answer is reused for up to Config.CacheTTL, and never past the Until or RefillsAt of any
// of its features. Errors are not cached, and an expired answer is never used in place of one.
func (c *Client) Entitlements(ctx context.Context, account string) (*Entitlements, error) {
	cached, asked := c.cache.get(account)
	if cached != nil {
		return cached.clone(), nil
	}
	e, err := get[Entitlements](ctx, c, "/v1/entitlements", url.Values{"account": {account}})
	if err != nil {
		return nil, err
	}
	// Some other server's 200 must not read as "no access".
	if e.Account != account || e.Features == nil {
		return nil, errors.New("paidup: the reply is not that account's entitlements; check the URL")
	}
	c.cache.put(e.clone(), asked)
	return e, nil
}

// Forget drops an account from the cache. Call it on a notification; this client's own writes do it themselves.
func (c *Client) Forget(account string) { c.cache.forget(account) }

func (e *Entitlements) clone() *Entitlements {
	copied := *e
	copied.Features, copied.Notices = maps.Clone(e.Features), slices.Clone(e.Notices)
	for name, f := range copied.Features {
		f.Sources = slices.Clone(f.Sources)
		copied.Features[name] = f
	}
	return &copied
}
