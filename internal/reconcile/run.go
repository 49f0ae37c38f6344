package reconcile

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/ops/metric"
	"github.com/paidup-dev/paidup/internal/record"
)

const (
	// leaseLength outlasts the slowest page, and is how long a killed run waits to be resumed.
	leaseLength = 3 * time.Minute
	// pageTime is how much time a page is started with. One that is cut off is done
	// again, but what it was committing at that moment is missing from the report.
	pageTime = 20 * time.Second
	// maxRunAge is when an unfinished run's first pages are too old to be worth resuming.
	maxRunAge = 3 * entitlement.Day
)

// Options says what kind of run to make.
type Options struct {
	Kind record.RunKind
	// DryRun writes nothing, not even the report.
	DryRun bool
	// History also loads every subscription's older invoices, at a call or more for each.
	History bool
	// Progress, if set, is given the report after each page.
	Progress func(record.Report)
}

// BusyError means that another worker has the run in hand.
type BusyError struct{ Report record.Report }

func (e *BusyError) Error() string {
	return fmt.Sprintf("another %s is under way and has checked %d objects; it needs no help, and if it was killed it can be resumed within %.0f minutes",
		e.Report.Kind, e.Report.Checked.Total(), leaseLength.Minutes())
}

// Compare compares everything with Stripe in both directions, and repairs each
// difference through Sync. It resumes an unfinished run if there is one. After
// an error the report says how far it got, and the next call goes on from there.
func (r *Reconciler) Compare(ctx context.Context, o Options) (record.Report, error) {
	run, err := r.claim(ctx, o)
	if err != nil {
		return record.Report{}, err
	}
	c := &comparison{Reconciler: r, run: run, callsCounted: r.Stripe.Calls()}
	for run.Phase != record.PhaseDone && err == nil {
		if deadline, ok := ctx.Deadline(); ok && time.Until(deadline) < pageTime {
			err = errPaused
		} else if err = c.step(ctx); err == nil && o.Progress != nil {
			o.Progress(run.Report)
		}
	}
	if err == nil && run.OldPacks > 0 {
		err = engine.OldPacksError(run.OldPacks)
	}
	if errors.Is(err, errOvertaken) {
		return run.Report, &BusyError{run.Report}
	}
	// The run is closed even if the context has ended, so that it can be resumed at once.
	run.Paused = err != nil && (errors.Is(err, errPaused) || ctx.Err() != nil)
	return c.close(context.WithoutCancel(ctx), err)
}

// claim takes the lease on the unfinished run, or starts another.
func (r *Reconciler) claim(ctx context.Context, o Options) (*record.Run, error) {
	now := r.now()
	run := record.NewRun("run_" + r.NewID(r.Now()))
	run.Report = record.Report{
		ID: run.ID, Kind: o.Kind, DryRun: o.DryRun, History: o.History, Started: now, Phase: record.PhaseCheckouts,
		Differences: []record.Difference{}, Unreadable: []record.Unreadable{},
	}
	if err := r.startCharges(ctx, run); err != nil || o.DryRun {
		return run, err
	}
	schedule, last, err := r.latest(ctx)
	if err != nil {
		return nil, err
	}
	var writes []record.Write
	switch unfinished := last != nil && last.Ended == 0; {
	case unfinished && last.Leased > now:
		return nil, &BusyError{last.Report}
	// An import does all that a reconcile does, but not the other way round.
	case unfinished && now < last.Started.Add(maxRunAge) && (last.Kind == o.Kind || last.Kind == record.Import) && (last.History || !o.History):
		run = last
	case unfinished:
		last.Ended, last.Stopped, last.Paused = now, "replaced by "+run.ID, false
		writes = append(writes, record.Put(last))
	}
	run.Leased, run.RetryAt, run.Stopped, schedule.Latest = now.Add(leaseLength), 0, "", run.ID
	err = r.Store.Commit(ctx, append(writes, record.Put(run), record.Put(schedule))...)
	if errors.Is(err, record.ErrConflict) {
		err = &BusyError{run.Report}
	}
	return run, err
}

// latest reads the schedule and the newest run, which is nil if there has been none.
func (r *Reconciler) latest(ctx context.Context) (*record.Schedule, *record.Run, error) {
	schedule, err := record.Fetch(ctx, r.Store, record.NewSchedule())
	if !schedule.Exists() {
		schedule.Installed = r.now()
	}
	if err != nil || schedule.Latest == "" {
		return schedule, nil, err
	}
	run, err := record.Fetch(ctx, r.Store, record.NewRun(schedule.Latest))
	return schedule, run, err
}

// errPaused means that too little time is left to start a page.
var errPaused = fmt.Errorf("paused until the next invocation: %w", context.DeadlineExceeded)

// errOvertaken means that the lease ran out and another worker took the run.
var errOvertaken = errors.New("another worker has taken over the run")

// save commits the run as it stands, and renews or gives up its lease.
func (c *comparison) save(ctx context.Context, leased record.Time, extra ...record.Write) error {
	calls := c.Stripe.Calls()
	c.run.StripeCalls, c.callsCounted, c.run.Leased = c.run.StripeCalls+calls-c.callsCounted, calls, leased
	if c.run.DryRun {
		return nil
	}
	err := c.Store.Commit(ctx, append(extra, record.Put(c.run))...)
	if errors.Is(err, record.ErrConflict) {
		return errOvertaken
	}
	return err
}

// close records how the run ended or why it paused.
func (c *comparison) close(ctx context.Context, cause error) (record.Report, error) {
	run := c.run
	var extra []record.Write
	switch _, oldPacks := errors.AsType[engine.OldPacksError](cause); {
	case oldPacks, errors.Is(cause, ErrOtherAccount):
		run.Ended, run.Stopped = c.now(), cause.Error()
	case cause != nil:
		run.Stopped = cause.Error()
		if !run.Paused && backsOff(cause) {
			run.Failures++
			run.RetryAt = c.now().Add(backoff(run.Failures))
		}
	default:
		schedule, err := record.Fetch(ctx, c.Store, record.NewSchedule())
		if err != nil {
			return run.Report, err
		}
		run.Ended, run.Finished, schedule.Finished = c.now(), true, c.now()
		extra = append(extra, record.Put(schedule))
		mark := record.NewChargeMark()
		mark.Watermark, extra = run.Next, append(extra, record.Set(mark))
	}
	if err := c.save(ctx, 0, extra...); err != nil {
		if errors.Is(cause, errPaused) {
			cause = nil // A pause is passed over in silence, and must not take this failure with it.
		}
		return run.Report, errors.Join(cause, fmt.Errorf("save the run: %w", err))
	}
	switch {
	case !run.Finished || run.DryRun:
	case run.Kind == record.Reconcile:
		c.Metrics(metric.Drift, int64(run.DifferenceCount))
	default:
		// All that came before the import is in it, and must not be notified by a catch-up.
		cause = c.skipEventsBefore(ctx, run.Started+1)
	}
	return run.Report, cause
}

// Reports returns the newest runs' reports, newest first.
func (r *Reconciler) Reports(ctx context.Context, limit int) ([]record.Report, error) {
	store := r.Store
	runs, err := record.Collect[record.Run](ctx, store, store.List(ctx, record.Range{List: record.Runs, Descending: true}), limit)
	reports := make([]record.Report, len(runs))
	for i, run := range runs {
		reports[i] = run.Report
	}
	return reports, err
}
