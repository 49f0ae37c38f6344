package client

import (
	"context"
	"net/url"
	"time"
)

// SpendRequest takes credits from an account.
type SpendRequest struct {
	Account string `json:"account"`
	Feature string `json:"feature"`
	Amount  int64  `json:"amount"`
	// Partial takes what there is, where too few would otherwise be refused.
	Partial bool `json:"partial,omitempty"`
	// Note is optional, and is shown in the history.
	Note string `json:"note,omitempty"`
	// IdempotencyKey is required, and is best the id of the job that the credits pay for.
	IdempotencyKey string `json:"-"`
}

// SpendResult names a spend, and says what was left just after it.
type SpendResult struct {
	ID string `json:"id"`
	// Taken can be below the amount for a partial spend, and for a settlement.
	Taken     int64 `json:"taken"`
	Balance   int64 `json:"balance"`
	Unlimited bool  `json:"unlimited"`
}

// Spend takes the whole amount or nothing, unless it is Partial. Too few credits is an [Error] with the code "insufficient_credits".
// After no answer, a 429 or a 5xx the credits may have been taken: repeat the same request, which takes them at most once.
func (c *Client) Spend(ctx context.Context, r SpendRequest) (*SpendResult, error) {
	defer c.cache.expire(r.Account)
	return post[SpendResult](ctx, c, request{path: "/v1/credits/spend", idempotencyKey: r.IdempotencyKey}, r.Account, r)
}

// ReleaseRequest gives back some or all of a spend.
type ReleaseRequest struct {
	Account string `json:"account"`
	// Spend is the ID of a SpendResult.
	Spend string `json:"spend"`
	// Amount is nil for all that the spend still holds. Zero is refused, so that a sum that comes to nothing does not give back everything.
	Amount *int64 `json:"amount,omitempty"`
	// IdempotencyKey is required, and must differ from the spend's.
	IdempotencyKey string `json:"-"`
}

// ReleaseResult says what the account has after a release.
type ReleaseResult struct {
	Balance int64 `json:"balance"`
}

// Release returns credits to the lots that they came from. It is safe to repeat, as Spend is.
// More than the spend holds is an [Error] with the code "over_release".
func (c *Client) Release(ctx context.Context, r ReleaseRequest) (*ReleaseResult, error) {
	defer c.cache.expire(r.Account)
	return post[ReleaseResult](ctx, c, request{path: "/v1/credits/release", idempotencyKey: r.IdempotencyKey}, r.Account, r)
}

// Credits explains one balance.
type Credits struct {
	Feature string `json:"feature"`
	Balance int64  `json:"balance"`
	// Unlimited is set for credits that never run out.
	Unlimited bool `json:"unlimited"`
	// Held is set aside by holds, and Owed will come out of the next credits to arrive.
	Held int64 `json:"held"`
	Owed int64 `json:"owed"`
	// RefillsAt is when the next lot is due, or the zero time if none is.
	RefillsAt time.Time `json:"refills_at"`
	// Lots has the usable ones in the order of spending, then recent ones that were spent from.
	Lots []Lot `json:"lots"`
	// History is a page of spends and releases, newest first. Next is the cursor of the next page, and is empty on the last.
	History []CreditEntry `json:"history"`
	Next    string        `json:"next"`
}

// LotState says whether a lot can be spent, and if not, why.
type LotState string

// The states of a lot.
const (
	LotUsable    LotState = "usable"
	LotExpired   LotState = "expired"
	LotRevoked   LotState = "revoked"
	LotEnded     LotState = "ended"
	LotSuspended LotState = "suspended"
)

// Lot is one source's credits for one window.
type Lot struct {
	// Source is a purchase, a grant or "free".
	Source  string   `json:"source"`
	State   LotState `json:"state"`
	Credits int64    `json:"credits"`
	Spent   int64    `json:"spent"`
	// Carried is the part of Spent that repaid what the account owed.
	Carried   int64     `json:"carried"`
	Left      int64     `json:"left"`
	ArrivedAt time.Time `json:"arrived_at"`
	// EndsAt is the zero time for a lot that never ends.
	EndsAt time.Time `json:"ends_at"`
}

// EntryKind says which way credits went.
type EntryKind string

// The kinds of entry.
const (
	EntrySpend   EntryKind = "spend"
	EntryRelease EntryKind = "release"
)

// CreditEntry is a spend or a release.
type CreditEntry struct {
	ID     string    `json:"id"`
	Kind   EntryKind `json:"kind"`
	At     time.Time `json:"at"`
	Amount int64     `json:"amount"`
	// Balance is what was left just after it.
	Balance int64  `json:"balance"`
	Note    string `json:"note"`
	// Released is how much of a spend has been given back. Spend is the spend that a release gives back.
	Released int64      `json:"released"`
	Spend    string     `json:"spend"`
	Lots     []LotShare `json:"lots"`
}

// LotShare is one lot's part in an entry.
type LotShare struct {
	Source    string    `json:"source"`
	ArrivedAt time.Time `json:"arrived_at"`
	Amount    int64     `json:"amount"`
}

// Credits returns a balance with its lots and a page of its history, and is never cached. An empty cursor is the first page.
func (c *Client) Credits(ctx context.Context, account, feature, cursor string) (*Credits, error) {
	return read[Credits](ctx, c, "/v1/credits", url.Values{"account": {account}, "feature": {feature}, "cursor": {cursor}})
}
