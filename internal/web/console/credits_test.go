package console_test

import (
	"net/http"
	"testing"

	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

func TestTheAccountPageShowsLotsAndSpends(t *testing.T) {
	s, catalog := signedIn(t), sample.Catalog()
	catalog.Plans["pro"].Features["tokens"] = entitlement.Allowance{Credits: 1000, Every: entitlement.Monthly}
	_, err := s.Rollout.Push(t.Context(), catalog, rollout.Options{By: apptest.Tester})
	s.Must(err)
	s.Buy("ann", sample.Pro)
	_, err = s.Credits.Spend(t.Context(), engine.Spend{Account: "ann", Key: "k", Feature: "tokens", Amount: 880, Note: "<b>a job</b>"})
	s.Must(err)
	page := s.search("ann")
	page.expect(http.StatusOK, "120 tokens left", "More on 1 Feb 2027", "880 of 1,000", "-880")
	page.lacks("<b>a job")
}
