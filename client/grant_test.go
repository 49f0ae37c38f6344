package client_test

import (
	"strings"
	"testing"

	"github.com/paidup-dev/paidup/client"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

func TestAGrantHasEveryFormAQuantityAndAStart(t *testing.T) {
	r := newRig(t, 0)
	deal := client.Allowances{
		"sso": {Unlimited: true}, "projects": {Limit: 500}, "seats": {PerUnit: true}, "domains": {Add: 3},
		"tokens": {Credits: 200, Every: "month", Expires: "60d"}, "words": {UnlimitedCredits: true}, "support": {Text: "priority"},
	}
	grant := must(r.client.Grant(t.Context(), client.GrantRequest{
		Account: "acme", Features: &deal, Quantity: 5, From: february, For: 30 * apptest.Day, Reason: "a deal",
	}))
	same(t, true, strings.Contains(grant.Warning, "No plan has a feature named sso"))
	same(t, &client.Grant{
		ID: grant.ID, Warning: grant.Warning, Account: "acme", Features: &deal, Quantity: 5, Reason: "a deal",
		Created: apptest.Start, From: february, Until: february.Add(30 * apptest.Day),
	}, grant)
	same(t, deal, must(r.client.Account(t.Context(), "acme")).Grants[0].Features)
	same(t, false, r.ask("acme").Has("sso"))
	r.Shop.AdvanceTo(february)
	same(t, 5, r.ask("acme").Features["seats"].Limit)
}

func TestAnUnclearAllowanceGivesNothing(t *testing.T) {
	r := newRig(t, 0)
	for _, unclear := range []client.Allowance{{}, {Limit: 5, Unlimited: true}, {Limit: 5, Add: 1}, {Add: 1, Credits: 1}, {Limit: 5, Every: "day"}} {
		if _, err := r.client.Grant(t.Context(), client.GrantRequest{Account: "acme", Features: &client.Allowances{"sso": unclear}, Forever: true, Reason: "a deal"}); err == nil {
			t.Errorf("%+v was granted", unclear)
		}
	}
}

func TestAGrantPassesOnItsWarning(t *testing.T) {
	r := newRig(t, 0)
	payment := r.Buy("ann", sample.Lifetime).Session
	grant := must(r.client.Grant(t.Context(), client.GrantRequest{Account: "bob", Plan: "pro", Forever: true, Reason: "he says he paid", Payment: payment}))
	if !strings.Contains(grant.Warning, "ann") {
		t.Errorf("the warning is %q", grant.Warning)
	}
}
