package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/paidup-dev/paidup/internal/billing"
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
	Repairs   []reconcile.Repair
	Check     checkRow
	Requested bool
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
		if view.Repairs, err = v.Reconciler.Repairs(ctx, view.Open.Report); err != nil {
			return err
		}
		view.Latest = id == schedule.Latest
	}
	if view.Check.Check, err = v.Health.Reconcile(ctx); err != nil {
		return err
	}
	// paidup dev has no schedule, so a request that its own comparison did not meet would wait for ever.
	if !v.Health.Local() {
		if view.Requested, err = v.Reconciler.Requested(ctx); err != nil {
			return err
		}
	}
	if view.Check.Status != health.Problem {
		view.Check = checkRow{}
	}
	return show(v, "reconcile", "Reconcile", failed, view)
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
