package client_test

import (
	"net/http"
	"testing"

	"github.com/paidup-dev/paidup/client"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

func TestClaim(t *testing.T) {
	r := newRig(t, 0)
	session := r.Buy("", sample.Lifetime).Session
	guest := r.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Pro), Email: "bob@example.com"})
	r.Flush()
	for purchase, claim := range map[string]client.ClaimRequest{
		session:            {Account: "ann", CheckoutSession: session},
		guest.Subscription: {Account: "bob", Email: "Bob@example.com"},
	} {
		r.exports(claim.Account, false)
		result := must(r.client.Claim(t.Context(), claim))
		r.exports(claim.Account, true)
		same(t, &client.ClaimResult{Claimed: []string{purchase}, Entitlements: *r.ask(claim.Account)}, result)
	}
	_, err := r.client.Claim(t.Context(), client.ClaimRequest{Account: "bob", CheckoutSession: session})
	r.refused(err, http.StatusConflict, "already_claimed")
}

func TestALinkReportsWhatItTookAndWhatItLeft(t *testing.T) {
	r := newRig(t, 0)
	bought := r.Buy("ann", sample.Pro)
	same(t, []string{bought.Subscription}, must(r.client.LinkAndReport(t.Context(), client.LinkRequest{Account: "bob", StripeID: bought.Customer})).NotMoved)
	same(t, []string{"ann"}, must(r.client.LinkAndReport(t.Context(), client.LinkRequest{Account: "bob", StripeID: bought.Subscription})).TakenFrom)
}
