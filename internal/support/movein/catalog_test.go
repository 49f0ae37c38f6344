package movein_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

func (w world) push(yaml string, force bool) (rollout.Outcome, error) {
	c, err := catalog.Parse("catalog.yaml", []byte(yaml))
	w.Must(err)
	again, err := catalog.Parse("shown.yaml", catalog.Render(c))
	if w.Must(err); string(catalog.Render(again)) != string(catalog.Render(c)) {
		w.t.Errorf("the catalogue does not read back as it is shown:\n%s", catalog.Render(c))
	}
	return w.Rollout.Push(w.t.Context(), again, rollout.Options{By: apptest.Tester, Force: force})
}

func (w world) expectOwner(want string, others ...string) {
	w.t.Helper()
	for _, account := range others {
		if _, has := w.Access(account).Features["export"]; has != (account == want) {
			w.t.Errorf("the purchase should be %s's, and %s having it is %t", want, account, has)
		}
	}
}

func TestAccountFromSaysWhichNamesCount(t *testing.T) {
	w := open(t)
	customer := w.Shop.AddCustomer(stripefake.Customer{Metadata: map[string]string{"account_id": "team"}})
	w.Shop.CheckOut(stripefake.Checkout{Customer: customer, Items: stripefake.One(sample.Pro), ClientReferenceID: "user", Metadata: map[string]string{"account_id": "project"}})
	w.Flush()
	all := []string{"team", "user", "project"}
	w.expectOwner("project", all...)

	outcome, err := w.push("account_from: [customer]"+plans, false)
	if _, drastic := errors.AsType[*rollout.DrasticError](err); !drastic || outcome.Impact.Moved != 1 {
		t.Errorf("got %+v, %v", outcome, err)
	}
	for _, step := range [][2]string{{"[customer, metadata]", "team"}, {"[client_reference_id, metadata]", "user"}, {"metadata", "project"}} {
		_, err := w.push("account_from: "+step[0]+plans, true)
		w.Must(err)
		w.expectOwner(step[1], all...)
	}
	_, err = w.Rollout.Rollback(t.Context(), rollout.Options{By: apptest.Tester, Force: true})
	w.Must(err)
	w.expectOwner("user", all...)

	// A name that does not count gives nothing even if it is the only one, and a person's link always counts.
	_, err = w.push("account_from: [metadata]"+plans, true)
	w.Must(err)
	bought := w.Buy("visitor", sample.Pro)
	w.expectOwner(bought.Customer, "visitor", bought.Customer)
	w.Must(w.Desk.Link(t.Context(), bought.Customer, "linked", apptest.Tester))
	w.expectOwner("linked", "visitor", "linked")

	w.Must(w.Desk.Writer.Erase(t.Context(), "user", "tester"))
	_, err = w.push("account_from: [client_reference_id, metadata]"+plans, true)
	w.Must(err)
	w.expectOwner("project", all...)
}

func TestTheReconcilerFinishesAMoveThatAPushBegan(t *testing.T) {
	w := open(t)
	customer := w.Shop.AddCustomer(stripefake.Customer{Metadata: map[string]string{"account_id": "team"}})
	w.Shop.CheckOut(stripefake.Checkout{Customer: customer, Items: stripefake.One(sample.Pro), ClientReferenceID: "user"})
	w.Flush()
	stored := false
	w.AWS.Break(func(operation string) apptest.Fault {
		if stored {
			return apptest.Unreachable
		}
		stored = strings.HasPrefix(operation, "TransactWrite")
		return apptest.NoFault
	})
	if _, err := w.push("account_from: [customer]"+plans, true); err == nil {
		t.Fatal("the push was not cut off")
	}
	w.AWS.Break(nil)
	w.expectOwner("user", "user", "team")
	w.Chores()
	w.expectOwner("team", "user", "team")
}
