package health

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

const (
	// noteEvery and notePatience keep the noting of failures from adding to an outage, or from slowing more than one check.
	noteEvery    = 30 * time.Second
	notePatience = 500 * time.Millisecond
	// failuresShown is how long after the last failed access check the overview tells of it.
	failuresShown = time.Hour
)

// checkLog holds the access checks that have failed in this process and are not yet in the table, which may be what failed.
type checkLog struct {
	mu      sync.Mutex
	unsaved record.FailedChecks
	tried   record.Time
}

// joined adds a later run of failures to an earlier one, unless that is long over.
func joined(run, later record.FailedChecks) record.FailedChecks {
	if later.Count == 0 {
		return run
	}
	if run.Last.Add(failuresShown) < later.Since {
		run.Count, run.Since = 0, 0
	}
	run.Count, run.Since = run.Count+later.Count, min(cmp.Or(run.Since, later.Since), later.Since)
	if later.Last >= run.Last {
		run.Last, run.Reason = later.Last, later.Reason
	}
	return run
}

// NoteCheck is told of each access check, with why it failed if it did. While none fails it makes no call.
func (c *Checker) NoteCheck(ctx context.Context, failure string) {
	log, now := &c.checks, c.now()
	log.mu.Lock()
	if failure != "" {
		log.unsaved = joined(log.unsaved, record.FailedChecks{Count: 1, Since: now, Last: now, Reason: failure})
	}
	saving := log.unsaved
	due := saving.Count > 0 && now >= log.tried.Add(noteEvery)
	if due {
		log.tried, log.unsaved = now, record.FailedChecks{}
	}
	log.mu.Unlock()
	if !due {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), notePatience)
	defer cancel()
	stored, err := record.Fetch(ctx, c.Store, record.NewFailedChecks())
	if err == nil {
		err = c.Store.Commit(ctx, record.Put(new(joined(*stored, saving))))
	}
	if err != nil {
		log.mu.Lock()
		defer log.mu.Unlock()
		log.unsaved = joined(saving, log.unsaved)
	}
}

// AccessChecks checks that the app's access checks are being answered. It cannot see one that never reached the function.
func (c *Checker) AccessChecks(ctx context.Context) (Check, error) {
	stored, err := record.Fetch(ctx, c.Store, record.NewFailedChecks())
	if err != nil {
		return Check{}, err
	}
	c.checks.mu.Lock()
	failed := joined(*stored, c.checks.unsaved)
	c.checks.mu.Unlock()
	if c.older(failed.Last, failuresShown) {
		return found(OK, "none has failed in the last hour").means("None has failed in the last hour"), nil
	}
	check := found(Problem, "the last failed at %s: %s", failed.Last, failed.Reason).mend("read the api function's log, and see that the app has a key that is in force").
		means("%s failed, the last %s ago, because %s. The app may be turning customers away", prose.Tally{N: failed.Count, Floor: true}.Of("access check"), c.age(failed.Last), failed.Reason)
	if c.older(failed.Last, stuckAfter) {
		check.Status = Warning
		check = check.means("%s failed, and none has for %s", prose.Tally{N: failed.Count, Floor: true}.Of("access check"), c.age(failed.Last))
	}
	return check, nil
}
