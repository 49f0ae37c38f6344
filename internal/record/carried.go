package record

import "github.com/paidup-dev/paidup/internal/entitlement"

// Carried records that a file brought an account's credits to a balance, so that a second
// run does not give back what has been spent since. It is written before the credits change.
type Carried struct {
	Meta    `json:"-"`
	Balance int64 `json:"balance"`
	// Change is what had to be granted to reach it or, if negative, spent.
	Change int64 `json:"change,omitempty"`
	Done   bool  `json:"done,omitempty"`
}

// NewCarried returns the unread record under one of an account's keys.
func NewCarried(account entitlement.AccountID, key string) *Carried {
	return &Carried{Meta: Meta{Key: within(account, "carried#"+Digest(key))}}
}
