package record

// PlanChange is what a repair did to how much of one plan an account has, from all of its sources.
type PlanChange struct {
	// Account is a digest of the account's id, so that erasure need not search the reports.
	Account string `json:"account_digest"`
	Plan    string `json:"plan"`
	// Was and Is are zero for not held.
	Was Extent `json:"was,omitzero"`
	Is  Extent `json:"is,omitzero"`
}

// BalanceChange is what a repair did to an account's credits of one feature.
type BalanceChange struct {
	Account string `json:"account_digest"`
	Feature string `json:"feature"`
	Was     int64  `json:"was"`
	Is      int64  `json:"is"`
}

// Extent is how much of a plan is held, and for how long.
type Extent struct {
	Quantity int64 `json:"quantity"`
	Until    Time  `json:"until"`
}

// NewAccountByDigest returns the unread record of the account whose id has that digest.
func NewAccountByDigest(digest string) *Account {
	return &Account{Meta: Meta{Key: Key{accountPrefix + digest, NewAccount("").Key.Sort}}}
}

// RunRequest is a person's request for a comparison ahead of the daily one.
type RunRequest struct {
	Meta `json:"-"`
	// After is the run that was the newest then. The request is met once there is a newer one.
	After string `json:"after"`
}

// NewRunRequest returns the unread request.
func NewRunRequest() *RunRequest { return &RunRequest{Meta: Meta{Key: Key{"reconcile", "request"}}} }
