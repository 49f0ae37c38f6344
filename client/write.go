package client

import (
	"context"
	"errors"
	"net/url"
	"strings"
	"time"
)

// SyncRequest names a Checkout Session and the account that is signed in.
type SyncRequest struct {
	Account         string `json:"account"`
	CheckoutSession string `json:"checkout_session"`
}

// SyncStatus is what a success page should tell the buyer.
type SyncStatus string

// The statuses.
const (
	// SyncActive means that the purchase gives access now.
	SyncActive SyncStatus = "active"
	// SyncPending means that the payment has not finished, as with a bank debit, or is for a price that gives nothing yet.
	SyncPending SyncStatus = "pending"
	// SyncFailed means that the payment failed, or that the purchase gives access no longer.
	SyncFailed SyncStatus = "failed"
)

// SyncResult is the state of a purchase, and all that its account now has.
type SyncResult struct {
	Status SyncStatus `json:"status"`
	// Reason is the cause that paidup explain gives, such as "has_access", "never_paid" or "price_not_in_catalog".
	Reason       string       `json:"reason"`
	Entitlements Entitlements `json:"entitlements"`
}

// Sync is for Checkout's success page, where the buyer can arrive before the
// webhook: it makes paidup read the purchase from Stripe now. If the purchase is
// another account's, the error is an [Error] with the code "not_your_purchase".
func (c *Client) Sync(ctx context.Context, r SyncRequest) (*SyncResult, error) {
	defer c.cache.expire(r.Account)
	return post[SyncResult](ctx, c, request{path: "/v1/sync"}, r.Account, r)
}

// LinkRequest gives a Stripe customer or one purchase to an account.
type LinkRequest struct {
	Account string `json:"account"`
	// StripeID is a customer (cus_…), a subscription (sub_…) or an order (cs_…, in_…, pi_…, ch_…).
	StripeID string `json:"stripe_id"`
	// Reason is optional, and goes in the audit list.
	Reason string `json:"reason,omitempty"`
}

// Link makes the link and returns what the account then has. It checks no
// ownership, so the Stripe id must never come from the browser.
func (c *Client) Link(ctx context.Context, r LinkRequest) (*Entitlements, error) {
	result, err := c.LinkAndReport(ctx, r)
	if err != nil {
		return nil, err
	}
	return &result.Entitlements, nil
}

// LinkResult is what a link did.
type LinkResult struct {
	// TakenFrom lists the accounts that lost a purchase, or the customer's link.
	TakenFrom []string `json:"taken_from"`
	// NotMoved lists the customer's purchases that stay elsewhere, because they name an account themselves.
	NotMoved     []string     `json:"not_moved"`
	Entitlements Entitlements `json:"entitlements"`
}

// LinkAndReport is [Client.Link], and also says which accounts lost a purchase.
func (c *Client) LinkAndReport(ctx context.Context, r LinkRequest) (*LinkResult, error) {
	result, err := post[LinkResult](ctx, c, request{path: "/v1/links"}, r.Account, r)
	// A call that fails may have taken effect, and no reply names the Stripe id that an unlinked purchase was held under.
	if c.cache.expireAll(); err != nil {
		return nil, err
	}
	for _, account := range result.TakenFrom {
		c.Forget(account)
	}
	return result, nil
}

// GrantRequest asks for access that was not bought. Set Plan, Features or both, and exactly one of For, Until and Forever.
type GrantRequest struct {
	Account string `json:"account"`
	Plan    string `json:"plan"`
	Reason  string `json:"reason"`

	// Features are the grant's own, beside the plan's.
	Features *Allowances `json:"features,omitempty"`
	// Quantity counts as a quantity bought would. Zero is one.
	Quantity int64 `json:"quantity,omitempty"`

	// From is when it starts. The zero time is now.
	From time.Time `json:"from,omitzero"`
	// For counts whole seconds from the start, or with AfterCurrent from the end of what is paid for.
	For          time.Duration `json:"-"`
	AfterCurrent bool          `json:"after_current,omitempty"`
	Until        time.Time     `json:"until,omitzero"`
	Forever      bool          `json:"forever,omitempty"`

	// Payment is an optional invoice, Checkout Session, PaymentIntent or charge, which Stripe must show as paid.
	Payment  string `json:"payment,omitempty"`
	Evidence string `json:"evidence,omitempty"`
	// Notified records that the customer has been told.
	Notified bool `json:"notified,omitempty"`
	// IdempotencyKey makes the call safe to repeat: the same key and request return the first grant.
	IdempotencyKey string `json:"-"`
}

// Grant is access given by hand.
type Grant struct {
	ID      string    `json:"id"`
	Account string    `json:"account"`
	Plan    string    `json:"plan"`
	Reason  string    `json:"reason"`
	Created time.Time `json:"created"`
	// Until is the zero time for a grant with no end, and Revoked for one that stands.
	Until   time.Time `json:"until"`
	Revoked time.Time `json:"revoked"`

	From     time.Time `json:"from"`
	Quantity int64     `json:"quantity"`
	// Features is nil for a grant that has only a plan.
	Features *Allowances `json:"features"`
	// Warning is for a person to read, a line for each doubt: the payment is cited by another grant, or is another account's.
	Warning string `json:"-"`
}

// Grant gives an account a plan from the catalogue, features of its own, or both.
func (c *Client) Grant(ctx context.Context, r GrantRequest) (*Grant, error) {
	defer c.cache.expire(r.Account)
	body := struct {
		GrantRequest
		For string `json:"for,omitempty"`
	}{GrantRequest: r}
	if r.For != 0 {
		body.For = seconds(r.For)
	}
	reply, err := post[struct {
		Grant
		Warnings []string
	}](ctx, c, request{path: "/v1/grants", idempotencyKey: r.IdempotencyKey}, r.Account, body)
	if err != nil {
		return nil, err
	}
	reply.Warning = strings.Join(reply.Warnings, "\n")
	return &reply.Grant, nil
}

// RevokeRequest names a grant to end, and why.
type RevokeRequest struct {
	GrantID string `json:"-"`
	Reason  string `json:"reason"`
}

// Revoke ends a grant now. One that is already revoked is returned as it is.
func (c *Client) Revoke(ctx context.Context, r RevokeRequest) (*Grant, error) {
	if r.GrantID == "" {
		return nil, errors.New("paidup: the grant id is empty")
	}
	grant, err := post[Grant](ctx, c, request{path: "/v1/grants/" + url.PathEscape(r.GrantID) + "/revoke"}, "", r)
	if err != nil {
		c.cache.expireAll() // It may have taken effect, on an account that only the reply would have named.
		return nil, err
	}
	c.Forget(grant.Account)
	return grant, nil
}
