package health

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support/findings"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

const (
	// stuckAfter is longer than a brief outage and the first several retries.
	stuckAfter = 15 * time.Minute
	// slowAfter is far longer than an event usually waits.
	slowAfter = time.Minute
	// reconcileOverdue matches the alarm: the day between comparisons, and two hours for one to finish.
	reconcileOverdue = 26 * time.Hour
	// sample bounds the notifications read. The check needs only to know that some are stuck.
	sample = 100
	// CountUpTo bounds what is read for a count, to keep a page quick. Past it, the count is a floor.
	CountUpTo = 1000

	readReconcilerLog = "read the reconciler's log"
)

// DeadLetters checks that the dead-letter queue is empty.
func (c *Checker) DeadLetters(ctx context.Context) (Check, error) {
	depth, err := c.Letters.Depth(ctx)
	if depth > 0 {
		return found(Problem, "the queue holds %d", depth).mend("see why with paidup dlq list, put that right, and run paidup dlq redrive").
			means("%s set aside after failing", prose.Count(depth, "message")), err
	}
	return found(OK, "none").means("Nothing has been set aside"), err
}

// CountEvents counts the events in a status, up to CountUpTo. The index that it counts can lag by a moment.
func (c *Checker) CountEvents(ctx context.Context, status record.EventStatus) (prose.Tally, error) {
	return c.count(ctx, record.Range{List: record.EventList(status)})
}

func (c *Checker) count(ctx context.Context, r record.Range) (n prose.Tally, err error) {
	for _, err := range c.Store.List(ctx, r) {
		if n.Floor = n.N == CountUpTo; err != nil || n.Floor {
			return n, err
		}
		n.N++
	}
	return n, nil
}

// Events checks that no event has failed or is stuck.
func (c *Checker) Events(ctx context.Context) (Check, error) {
	failed, err := c.Ledger.List(ctx, ledger.Filter{Status: record.Failed, Limit: 1})
	if err != nil {
		return Check{}, err
	}
	if len(failed) > 0 {
		n, err := c.CountEvents(ctx, record.Failed)
		return found(Problem, "%s failed: %s", failed[0].ID, failed[0].Reason).
			mend("see them all with paidup events list --status failed, put the cause right, and run paidup events replay "+failed[0].ID).
			means("%s failed, so a customer may have the wrong access", n.Of("event")), err
	}
	pending, err := c.Ledger.List(ctx, ledger.Filter{Status: record.Pending, Limit: sample, OldestFirst: true})
	if err != nil || len(pending) == 0 {
		return found(OK, "none has failed or is stuck").means("None has failed or is waiting"), err
	}
	n, err := c.CountEvents(ctx, record.Pending)
	oldest := pending[0]
	waiting := fmt.Sprintf("%s waiting, the oldest (%s) for %s", n.Of("event"), oldest.Type, c.age(oldest.Received))
	check := found(Warning, "%s has been waiting since %s", oldest.ID, oldest.Received).mend("see paidup events show " + oldest.ID + ", and read the processor's log")
	switch retried := slices.IndexFunc(pending, func(e *record.Event) bool { return e.Reason != "" }); {
	case c.older(oldest.Received, stuckAfter):
		check.Status = Problem
		return check.means("%s, so a customer may have the wrong access", waiting), err
	case retried >= 0:
		return found(Warning, "%s is being retried: %s", pending[retried].ID, pending[retried].Reason).mend("see paidup events show "+pending[retried].ID).
			means("%s. Some have failed so far and are being retried, so a customer's access may be late", waiting), err
	case c.older(oldest.Received, slowAfter):
		return check.means("%s, so a customer's access may be late", waiting), err
	}
	return found(OK, "none has failed or is stuck").means("%s", waiting), err
}

// Notifications checks that none is stuck in the outbox.
func (c *Checker) Notifications(ctx context.Context) (Check, error) {
	waiting, err := c.Outbox.Waiting(ctx, sample)
	if len(c.Outbox.Senders) == 0 && len(waiting) == 0 {
		return found(NotChecked, "notifications and emails are off").means("Switched off"), err
	}
	count := prose.Tally{N: len(waiting), Floor: len(waiting) == sample}.Of("message") + " waiting"
	stuck := count + ". They are not getting through to your app or your customers. Access is not affected"
	check := found(OK, "none is stuck").means("%s, and none is stuck", count)
	if len(waiting) == 0 {
		check.Meaning = "None is waiting"
	}
	for _, n := range waiting {
		mend := "make NotifyUrl answer 2xx; it is retried until then"
		if n.Channel == record.ToCustomer {
			mend = "check that SES has verified EmailFrom in this region, and that the account is out of the SES sandbox"
		}
		switch old := c.older(n.Created, stuckAfter); {
		case c.Outbox.Senders[n.Channel] == nil:
			return found(Problem, "%s is waiting for a channel that is switched off", n.ID).
				mend("deploy with NotifyUrl or EmailFrom as it was; or, to discard what is waiting, run paidup setup --accept-parameters").means("%s", stuck), nil
		case old && n.Attempts == 0:
			return found(Problem, "%s has not been tried since it was made at %s", n.ID, n.Created).mend(readReconcilerLog).means("%s", stuck), nil
		case old:
			return found(Problem, "%s has been undelivered since %s: %s", n.ID, n.Created, n.Reason).mend(mend).means("%s", stuck), nil
		case n.Attempts > 0:
			check = found(Warning, "%s is being retried: %s", n.ID, n.Reason).mend(mend).means("%s, and some are being sent again. Access is not affected", count)
		}
	}
	return check, err
}

// OpenFindings checks that nothing needs a person. A finding that rings is a problem, and any other a warning.
func (c *Checker) OpenFindings(ctx context.Context) (Check, error) {
	const mend = "run paidup findings, which gives the next step for each"
	ringing, err := c.Reader.Ringing(ctx)
	if err != nil {
		return Check{}, err
	}
	listing, err := c.Findings.Scan(ctx, findings.Query{Window: CountUpTo})
	open := prose.Tally{N: len(listing.Findings), Floor: listing.Next != nil}
	switch {
	case ringing.Accounts > 0:
		return found(Problem, "money without access in %s", prose.Count(ringing.Accounts, "account")).mend(mend).
			means("%s, and someone has paid and has no access", open.Of("finding")), err
	case len(ringing.Prices) > 0:
		return found(Problem, "no plan matches %s", ringing.Prices[0]).mend(mend).
			means("%s, and someone pays for a price that gives nothing", open.Of("finding")), err
	case open.N > 0:
		return found(Warning, "%s open", open.Of("finding")).mend(mend).means("%s waiting for a person", open.Of("finding")), err
	case open.Floor:
		return found(NotChecked, "none rings, and none is open in the first %d accounts", CountUpTo).means("None is urgent. There are too many dismissed to count the rest"), err
	}
	return found(OK, "none is open").means("None is open"), err
}

// Reconcile checks that the comparisons with Stripe run, finish and agree.
func (c *Checker) Reconcile(ctx context.Context) (Check, error) {
	schedule, catchUp := record.NewSchedule(), record.NewCatchUp()
	if err := c.Store.Get(ctx, schedule, catchUp); err != nil {
		return Check{}, err
	}
	last := record.NewRun(schedule.Latest)
	if schedule.Latest != "" {
		if err := c.Store.Get(ctx, last); err != nil {
			return Check{}, err
		}
	}
	const stopped = "The last comparison with Stripe stopped before it finished"
	since, late := max(schedule.Finished, schedule.Installed), Problem
	if c.Local() {
		late = Warning
	}
	switch {
	case last.Ended != 0 && !last.Finished:
		return found(Problem, "the last %s gave up: %s", last.Kind, last.Stopped).mend("put that right, and run paidup reconcile").means(stopped), nil
	case c.Local() && schedule.Finished == 0 && last.Stopped == "":
		return found(NotChecked, "paidup dev compares with Stripe only when told to").means("Nothing has been compared with Stripe yet"), nil
	case !schedule.Exists():
		return found(Warning, "the reconciler has never run").mend("if the stack is more than a few minutes old, " + readReconcilerLog).
			means("Nothing has been compared with Stripe yet"), nil
	case c.older(since, reconcileOverdue):
		return found(late, "no comparison with Stripe has finished since %s", since).mend("run paidup reconcile, and "+readReconcilerLog).
			means("The daily comparison is overdue: none has finished since %s", prose.Day(since)), nil
	case last.Stopped != "" && !last.Paused:
		return found(Problem, "the last %s stopped: %s", last.Kind, last.Stopped).mend("put that right, and run paidup reconcile, which resumes it").means(stopped), nil
	case schedule.Finished == 0:
		return found(Warning, "the first import has not finished").mend("run paidup import, or wait for the reconciler to do it").
			means("The first import from Stripe has not finished, so some customers may be missing"), nil
	case last.UnreadableCount > 0:
		return found(Warning, "the last %s could not read %d of the purchases", last.Kind, last.UnreadableCount).mend("see paidup findings").
			means("The last comparison could not read %s", prose.Count(last.UnreadableCount, "purchase")), nil
	case !c.Local() && catchUp.Next != 0 && c.older(catchUp.Next, stuckAfter):
		return found(Warning, "the hourly catch-up has been due since %s", catchUp.Next).mend(readReconcilerLog).means("The hourly look for missed events is late"), nil
	case last.Finished && last.Kind == record.Reconcile && last.DifferenceCount > 0:
		return found(Warning, "the last reconcile repaired %s that came with no event", prose.Count(last.DifferenceCount, "difference")).
			mend("see paidup reconcile --last").means("The last comparison repaired %s", prose.Count(last.DifferenceCount, "difference")), nil
	case last.Finished && last.Checked.Total() == 0:
		return found(NotChecked, "the last %s found nothing in Stripe to compare", last.Kind).means("The last comparison found nothing in Stripe to compare"), nil
	}
	return found(OK, "last finished at %s", schedule.Finished).means("Last finished on %s", prose.Day(schedule.Finished)), nil
}
