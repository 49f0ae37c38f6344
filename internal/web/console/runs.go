package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support/health"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// runRows is two weeks of daily runs. Each record holds its whole report.
const runRows = 14

type runsView struct {
	rows[*record.Run]
	// Open is the run that is shown in full, if there is one, and Latest says whether it is the newest.
	Open      *record.Run
	Latest    bool
	Repairs   []repairRow
	Check     checkRow
	Requested bool
}

type repairRow struct {
	record.Difference
	Access []accessChange
}

// accessChange is a record.PlanChange in words. Account is empty if it has been erased.
type accessChange struct {
	Account    entitlement.AccountID
	What, Tone string
}

func (v *visit) reconcile(ctx context.Context) error { return v.runsPage(ctx, attempt{}) }

func (v *visit) runsPage(ctx context.Context, failed attempt) error {
	l := v.list("reconcile")
	r, err := l.newestFirst(record.Runs)
	if err != nil {
		return err
	}
	page, err := pageOf(ctx, v.Store, v.Store.List(ctx, r), runRows, func(run *record.Run) bool {
		return l.Get("status") == "" || !run.Finished || run.DifferenceCount+run.UnreadableCount > 0
	})
	if err != nil {
		return fmt.Errorf("list the runs: %w", err)
	}
	view := runsView{rows: rows[*record.Run]{l, page.Records, l.next(page.Cursor)}}
	schedule, err := record.Fetch(ctx, v.Store, record.NewSchedule())
	if err != nil {
		return err
	}
	if id := cmp.Or(v.r.URL.Query().Get("run"), schedule.Latest); len(id) > billing.MaxID {
		return errNoPage
	} else if id != "" {
		if view.Open, err = record.Fetch(ctx, v.Store, record.NewRun(id)); err != nil {
			return err
		} else if !view.Open.Exists() {
			return refusal{http.StatusNotFound, "There is no such run."}
		}
		if view.Repairs, err = v.repairsOf(ctx, view.Open.Report); err != nil {
			return err
		}
		view.Latest = id == schedule.Latest
	}
	if view.Check.Check, err = v.Health.Reconcile(ctx); err != nil {
		return err
	}
	if view.Requested, err = v.Reconciler.Requested(ctx); err != nil {
		return err
	}
	if view.Check.Status != health.Problem {
		view.Check = checkRow{}
	}
	return show(v, "reconcile", "Reconcile", failed, view)
}

func (v *visit) repairsOf(ctx context.Context, report record.Report) ([]repairRow, error) {
	accounts := map[string]*record.Account{}
	var unread []*record.Account
	for _, d := range report.Differences {
		for _, e := range d.Changes {
			if accounts[e.Account] == nil {
				accounts[e.Account] = record.NewAccountByDigest(e.Account)
				unread = append(unread, accounts[e.Account])
			}
		}
	}
	if err := record.GetAll(ctx, v.Store, unread); err != nil {
		return nil, fmt.Errorf("find the repaired accounts: %w", err)
	}
	repairs := make([]repairRow, len(report.Differences))
	for i, d := range report.Differences {
		repairs[i].Difference = d
		for _, e := range d.Changes {
			change := changeOf(e)
			if account := accounts[e.Account]; !account.ErasedSince(report.Started) {
				change.Account = account.ID
			}
			repairs[i].Access = append(repairs[i].Access, change)
		}
	}
	return repairs, nil
}

func changeOf(e record.PlanChange) accessChange {
	held := func(h record.Extent) string {
		if h.Quantity > 1 {
			return fmt.Sprintf("%d × %s %s", h.Quantity, e.Plan, prose.Until(h.Until))
		}
		return e.Plan + " " + prose.Until(h.Until)
	}
	switch {
	case e.Was == record.Extent{}:
		return accessChange{What: "gained " + held(e.Is), Tone: "good"}
	case e.Is == record.Extent{}:
		return accessChange{What: "lost " + e.Plan, Tone: "bad"}
	}
	return accessChange{What: "had " + held(e.Was) + ", and now has " + held(e.Is), Tone: "warn"}
}

func (v *visit) compareAction(ctx context.Context) error {
	return v.act(ctx, (*visit).startRun, "reconcile", v.runsPage)
}

// startRun leaves the work to the reconciler, since a run can outlast a request. paidup dev has no schedule, so there it is done now.
func (v *visit) startRun(ctx context.Context) (string, error) {
	if err := v.Reconciler.Request(ctx, v.actor()); err != nil || !v.Health.Local() {
		return "A comparison will start within a minute, or after the one under way. Reload to follow it.", err
	}
	report, err := v.Reconciler.Compare(ctx, reconcile.Options{Kind: record.Reconcile})
	if busy, ok := errors.AsType[*reconcile.BusyError](err); ok {
		return "", refusal{http.StatusConflict, busy.Error()}
	}
	return "Compared with Stripe, and found " + prose.Count(report.DifferenceCount, "difference") + ".", err
}
