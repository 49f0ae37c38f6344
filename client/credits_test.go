package client_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/client"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

// giveTokens grants ann 100 tokens a month.
func (r *rig) giveTokens() string {
	return must(r.client.Grant(r.t.Context(), client.GrantRequest{
		Account: "ann", Features: &client.Allowances{"tokens": {Credits: 100, Every: "month"}}, Forever: true, Reason: "a friend",
	})).ID
}

func (r *rig) tokens(want int64) {
	r.t.Helper()
	same(r.t, want, r.ask("ann").Features["tokens"].Balance)
}

func TestSpendAndRelease(t *testing.T) {
	r := newRig(t, 0)
	grant := r.giveTokens()
	r.tokens(100)
	job := client.SpendRequest{Account: "ann", Feature: "tokens", Amount: 30, Note: "a job", IdempotencyKey: "job-1"}
	spent := must(r.client.Spend(t.Context(), job))
	same(t, &client.SpendResult{ID: spent.ID, Taken: 30, Balance: 70}, must(r.client.Spend(t.Context(), job)))
	r.tokens(70)

	job.Amount, job.IdempotencyKey = 71, "job-2"
	_, err := r.client.Spend(t.Context(), job)
	r.refused(err, http.StatusPaymentRequired, "insufficient_credits")

	r.Advance(time.Second)
	unused := client.ReleaseRequest{Account: "ann", Spend: spent.ID, Amount: new(int64(0)), IdempotencyKey: "job-1-unused"}
	_, err = r.client.Release(t.Context(), unused)
	r.refused(err, http.StatusBadRequest, "invalid_request")
	r.tokens(70)
	*unused.Amount = 10
	same(t, 80, must(r.client.Release(t.Context(), unused)).Balance)
	r.tokens(80)

	got := must(r.client.Credits(t.Context(), "ann", "tokens", ""))
	share := func(amount int64) []client.LotShare {
		return []client.LotShare{{Source: grant, ArrivedAt: apptest.Start, Amount: amount}}
	}
	same(t, &client.Credits{
		Feature: "tokens", Balance: 80, RefillsAt: february,
		Lots: []client.Lot{{Source: grant, State: client.LotUsable, Credits: 100, Spent: 20, Left: 80, ArrivedAt: apptest.Start, EndsAt: february}},
		History: []client.CreditEntry{
			{ID: got.History[0].ID, Kind: client.EntryRelease, At: r.Shop.Now(), Amount: 10, Balance: 80, Spend: spent.ID, Lots: share(10)},
			{ID: spent.ID, Kind: client.EntrySpend, At: apptest.Start, Amount: 30, Balance: 70, Note: "a job", Released: 10, Lots: share(30)},
		},
	}, got)

	same(t, 100, must(r.client.Release(t.Context(), client.ReleaseRequest{Account: "ann", Spend: spent.ID, IdempotencyKey: "job-1-failed"})).Balance)
}
