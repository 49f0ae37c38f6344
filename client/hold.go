package client

import (
	"context"
	"fmt"
	"time"
)

// HoldRequest sets credits aside for work whose cost is not known yet.
type HoldRequest struct {
	Account string `json:"account"`
	Feature string `json:"feature"`
	Amount  int64  `json:"amount"`
	// Ahead asks for up to that many more, and gets at most an eighth of what is free after Amount.
	Ahead int64 `json:"ahead,omitempty"`
	// For counts whole seconds, and is at most a day. A hold that is not settled by then ends, and takes nothing.
	For time.Duration `json:"-"`
	// Partial holds what there is, where too few would otherwise be refused.
	Partial bool `json:"partial,omitempty"`
	// Note is optional, and is shown in the history.
	Note string `json:"note,omitempty"`
	// IdempotencyKey is required.
	IdempotencyKey string `json:"-"`
}

// HoldResult names a hold. Taken is what it set aside, and Balance what was free just after it.
type HoldResult struct {
	ID        string    `json:"id"`
	Taken     int64     `json:"taken"`
	Balance   int64     `json:"balance"`
	Unlimited bool      `json:"unlimited"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Hold sets credits aside until Settle. It is refused, and is safe to repeat, as Spend is.
func (c *Client) Hold(ctx context.Context, r HoldRequest) (*HoldResult, error) {
	defer c.cache.expire(r.Account)
	body := struct {
		HoldRequest
		For string `json:"for"`
	}{r, seconds(r.For)}
	return post[HoldResult](ctx, c, request{path: "/v1/credits/hold", idempotencyKey: r.IdempotencyKey}, r.Account, body)
}

func seconds(d time.Duration) string { return fmt.Sprintf("%ds", d/time.Second) }

// SettleRequest ends a hold.
type SettleRequest struct {
	Account string `json:"account"`
	// Hold is the ID of a HoldResult.
	Hold string `json:"hold"`
	// Amount is what the work cost, and may be zero.
	Amount int64 `json:"amount"`
	// IdempotencyKey is required, and must differ from the hold's.
	IdempotencyKey string `json:"-"`
}

// Settle spends an amount of a hold and frees the rest. For an amount above the hold, or a hold that has
// ended, it takes what the balance allows: see the result's Taken. It is safe to repeat, as Spend is.
func (c *Client) Settle(ctx context.Context, r SettleRequest) (*SpendResult, error) {
	return c.settle(ctx, r, false)
}

func (c *Client) settle(ctx context.Context, r SettleRequest, admitted bool) (*SpendResult, error) {
	defer c.cache.expire(r.Account)
	return post[SpendResult](ctx, c, request{path: "/v1/credits/settle", idempotencyKey: r.IdempotencyKey, admitted: admitted}, r.Account, r)
}
