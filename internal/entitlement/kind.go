package entitlement

// Kind says what sort of thing gives access. It is stored, and is never worked
// out from an id or from which fields are set.
type Kind string

// The kinds. Subscriptions and orders are purchases.
const (
	KindSubscription Kind = "subscription"
	KindOrder        Kind = "order"
	KindGrant        Kind = "grant"
)
