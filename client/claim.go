package client

import "context"

// ClaimRequest names purchases that belong to nobody. Set exactly one of CheckoutSession and Email.
type ClaimRequest struct {
	Account string `json:"account"`
	// CheckoutSession may come from the browser, as it does on the success page.
	CheckoutSession string `json:"checkout_session,omitempty"`
	// Email must be an address that you have verified: whoever can pass one here gets its purchases.
	Email string `json:"email,omitempty"`
}

// ClaimResult is what a claim moved, and all that the account then has.
type ClaimResult struct {
	// Claimed is empty if nothing matched, and for a repeat.
	Claimed      []string     `json:"claimed"`
	Entitlements Entitlements `json:"entitlements"`
}

// Claim gives an account what was bought before it existed. It is safe to repeat, and never takes a purchase
// from an account: another's Checkout Session is an [Error] with the code "already_claimed".
func (c *Client) Claim(ctx context.Context, r ClaimRequest) (*ClaimResult, error) {
	defer c.cache.expire(r.Account)
	return post[ClaimResult](ctx, c, request{path: "/v1/claims"}, r.Account, r)
}
