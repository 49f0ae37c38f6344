package client

import (
	"context"
	"iter"
	"net/url"
	"time"
)

// State is what to tell the customer about a purchase or a grant. It does not say whether there is access.
type State string

// The states.
const (
	StateTrialing       State = "trialing"
	StateActive         State = "active"
	StateCanceling      State = "canceling"
	StatePaymentPending State = "payment_pending"
	StatePaymentFailed  State = "payment_failed"
	// StateOverdue is for an emailed invoice.
	StateOverdue  State = "overdue"
	StatePaused   State = "paused"
	StateEnded    State = "ended"
	StateRefunded State = "refunded"
	StateDisputed State = "disputed"
	// StateScheduled is for a grant that has yet to start.
	StateScheduled State = "scheduled"
)

// Kind says what gives an account a plan.
type Kind string

// The kinds.
const (
	KindSubscription Kind = "subscription"
	KindOrder        Kind = "order"
	KindGrant        Kind = "grant"
)

// Account is what a billing page shows. In each list, what is not over comes first, and then the newest.
type Account struct {
	Account      string       `json:"account"`
	Entitlements Entitlements `json:"entitlements"`
	// Customers are the purchases' Stripe customers.
	Customers []string       `json:"customers"`
	Purchases []Purchase     `json:"purchases"`
	Grants    []AccountGrant `json:"grants"`
	// MorePurchases and MoreGrants count those past the first 2,000, which are left out.
	MorePurchases int `json:"more_purchases"`
	MoreGrants    int `json:"more_grants"`
}

// Purchase is a subscription or an order.
type Purchase struct {
	ID   string `json:"id"`
	Kind Kind   `json:"kind"`
	// Customer is empty for a guest.
	Customer string    `json:"customer"`
	Created  time.Time `json:"created"`
	State    State     `json:"state"`
	// Plans is what was bought, whether or not it gives access.
	Plans []PurchasedPlan `json:"plans"`
	// RenewsAt, EndsAt and TrialEndsAt are the dates to tell the customer. Each is the zero time if there is none.
	RenewsAt    time.Time `json:"renews_at"`
	EndsAt      time.Time `json:"ends_at"`
	TrialEndsAt time.Time `json:"trial_ends_at"`
	HasAccess   bool      `json:"has_access"`
	// AccessUntil has leeway and grace in it. It is the zero time both for good and for no access.
	AccessUntil time.Time `json:"access_until"`
	// Gives is what it gives now. It differs from Plans while a change is unpaid.
	Gives []GivenPlan `json:"gives"`
	// Owed is zero unless it has a payable invoice. RenewsAt then holds only if that is paid.
	Owed Owed `json:"owed"`
}

// GivenPlan is a plan that a purchase gives now.
type GivenPlan struct {
	Plan     string `json:"plan"`
	Quantity int64  `json:"quantity"`
	// Until has leeway and grace in it. It is the zero time for good.
	Until time.Time `json:"until"`
}

// Owed is the total of a purchase's payable invoices, in the currency's smallest unit.
type Owed struct {
	Amount   int64  `json:"amount"`
	Currency string `json:"currency"`
	// Payment is the oldest of them, to offer as "pay now".
	Payment string `json:"payment"`
}

// PurchasedPlan is one item of a purchase.
type PurchasedPlan struct {
	Plan     string `json:"plan"`
	Price    string `json:"price"`
	Quantity int64  `json:"quantity"`
	// Interval is "day", "week", "month" or "year", or empty for a one-time price. IntervalCount is zero unless it is above one.
	Interval      string `json:"interval"`
	IntervalCount int64  `json:"interval_count"`
	// UnitAmount is the list price of one unit of a subscription's item. Currency is empty where there is no one such amount.
	UnitAmount int64  `json:"unit_amount"`
	Currency   string `json:"currency"`
}

// AccountGrant is a grant without support's notes.
type AccountGrant struct {
	ID string `json:"id"`
	// Plan is empty for a grant of features alone.
	Plan     string     `json:"plan"`
	Features Allowances `json:"features"`
	Quantity int64      `json:"quantity"`
	State    State      `json:"state"`
	From     time.Time  `json:"from"`
	// Until is the zero time for a grant with no end.
	Until time.Time `json:"until"`
}

// Account returns an account's purchases and grants, and is never cached. One that paidup has never seen has empty lists.
func (c *Client) Account(ctx context.Context, account string) (*Account, error) {
	return read[Account](ctx, c, "/v1/account", url.Values{"account": {account}})
}

// AccountFilter narrows the list of accounts. An empty field lets all through.
type AccountFilter struct {
	Plan  string
	State State
}

// AccountRow is one plan that an account has from one purchase or grant.
type AccountRow struct {
	Account  string    `json:"account"`
	Plan     string    `json:"plan"`
	Quantity int64     `json:"quantity"`
	State    State     `json:"state"`
	RenewsAt time.Time `json:"renews_at"`
	EndsAt   time.Time `json:"ends_at"`
	Customer string    `json:"customer"`
	// Source is the purchase or the grant.
	Source string `json:"source"`
	Kind   Kind   `json:"kind"`
	// HasAccess says whether that purchase or grant gives anything now.
	HasAccess bool `json:"has_access"`
	// Unlinked marks a purchase that is nobody's. Account is then the Stripe id that it is held under.
	Unlinked bool `json:"unlinked"`
}

// Accounts lists who is on what, in no particular order. It fetches each page when the loop reaches it, and ends after an error.
func (c *Client) Accounts(ctx context.Context, filter AccountFilter) iter.Seq2[AccountRow, error] {
	type page struct {
		Accounts []AccountRow
		Next     string
	}
	query := url.Values{"plan": {filter.Plan}, "state": {string(filter.State)}}
	return paged(ctx, c, "/v1/accounts", query, func(p *page) ([]AccountRow, string) { return p.Accounts, p.Next })
}
