package acceptance

import (
	"fmt"
	"testing"

	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

var forced = rollout.Options{By: apptest.Tester, Force: true}

// threeCatalogues gives Ann no sso under version 1, sso under version 2, and less of it under version 3.
func threeCatalogues(t *testing.T) *apptest.World {
	w := apptest.New(t)
	w.Buy("ann", sample.Unmapped)
	push(t, w, teamPlan)
	push(t, w, teamPlan+"policy: {renewal_leeway: 1d}\n")
	return w
}

func TestRerunningAnInterruptedRollbackGoesBackOnce(t *testing.T) {
	t.Parallel()
	for name, meanwhile := range map[string]func(*apptest.World){
		"at once":                             func(*apptest.World) {},
		"once the reconciler has finished it": (*apptest.World).Chores,
	} {
		t.Run(name, func(t *testing.T) {
			w := threeCatalogues(t)
			commits := 0
			w.AWS.Break(func(operation string) apptest.Fault {
				if commits > 0 {
					return apptest.Unreachable
				}
				if operation == "TransactWriteItems" {
					commits++
				}
				return apptest.NoFault
			})
			_, err := w.Rollout.Rollback(t.Context(), forced)
			equal(t, "the rollback failed", err != nil, true)
			w.AWS.Break(nil)
			meanwhile(w)

			outcome, err := w.Rollout.Rollback(t.Context(), forced)
			w.Must(err)
			equal(t, "the version after the rerun", outcome.Version, 4)
			w.Expect("ann", "sso", t1Leeway)

			_, err = w.Rollout.Rollback(t.Context(), forced)
			w.Must(err)
			w.Expect("ann", "sso", "none")
		})
	}
}

func TestRollingBackToAVersionCanBeRepeated(t *testing.T) {
	t.Parallel()
	w := threeCatalogues(t)
	for range 2 {
		outcome, err := w.Rollout.RollbackTo(t.Context(), 1, forced)
		w.Must(err)
		equal(t, "version", outcome.Version, 4)
		w.Expect("ann", "sso", "none")
	}
	_, err := w.Rollout.RollbackTo(t.Context(), 3, forced)
	w.Must(err)
	w.Expect("ann", "sso", "2027-02-02 09:00")
	for _, version := range []int64{-1, 6} {
		_, err = w.Rollout.RollbackTo(t.Context(), version, forced)
		contains(t, "going to a version that there is not", fmt.Sprint(err), "the newest is 5")
	}
}

func TestErasureLeavesOtherAccountsNotes(t *testing.T) {
	t.Parallel()
	const reason = "Paid $30.00 by bank transfer"
	w := apptest.New(t)
	_, err := grant(t, w, support.GrantRequest{Account: "7002", For: "9d", Reason: reason, Evidence: "ticket 300"})
	w.Must(err)
	_, err = grant(t, w, support.GrantRequest{Account: "30", For: "9d", Reason: "30 asked"})
	w.Must(err)
	notes := func() []string {
		x := export(t, w, "7002")
		return []string{x.Grants[0].Reason, x.Grants[0].Evidence, x.Audit[0].Reason}
	}

	plan, err := w.Desk.PlanErasure(t.Context(), "30")
	w.Must(err)
	var listed []string
	for _, note := range plan.Mentions {
		listed = append(listed, string(note.Account)+": "+note.Text)
	}
	equal(t, "mentions, in the audit entry and the grant", listed, []string{"7002: " + reason, "7002: " + reason})
	w.Must(w.Desk.Erase(t.Context(), "30", "tester"))
	equal(t, "notes after erasing", notes(), []string{reason, "ticket 300", reason})
	w.Must(w.Desk.BlankNotes(t.Context(), plan.Mentions))
	equal(t, "notes after blanking", notes(), []string{"(erased)", "ticket 300", "(erased)"})
}
