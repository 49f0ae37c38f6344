package doctor

import (
	"context"
	"time"

	"github.com/paidup-dev/paidup/internal/cli/setup"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/record"
)

const (
	// stuckAfter is longer than a brief outage and the first several retries.
	stuckAfter = 15 * time.Minute
	// reconcileOverdue matches the alarm: the day between comparisons, and two hours for one to finish.
	reconcileOverdue = 26 * time.Hour

	readReconcilerLog = "read the reconciler's log"
)

func (v *visit) older(t record.Time, than time.Duration) bool {
	return t.Add(than) < entitlement.At(v.App.Now())
}

func (v *visit) deadLetters(ctx context.Context) (Check, error) {
	depth, err := v.App.DeadLetters.Depth(ctx)
	if depth > 0 {
		return found(Problem, "the queue holds %d", depth).mend("see why with paidup dlq list, put that right, and run paidup dlq redrive"), err
	}
	return found(OK, "none"), err
}

func (v *visit) events(ctx context.Context) (Check, error) {
	failed, err := v.App.Ledger.List(ctx, ledger.Filter{Status: record.Failed, Limit: 1})
	if err != nil {
		return Check{}, err
	}
	if len(failed) > 0 {
		return found(Problem, "%s failed: %s", failed[0].ID, failed[0].Reason).
			mend("see them all with paidup events list --status failed, put the cause right, and run paidup events replay " + failed[0].ID), nil
	}
	pending, err := v.App.Ledger.List(ctx, ledger.Filter{Status: record.Pending, Limit: 1, OldestFirst: true})
	if len(pending) > 0 && v.older(pending[0].Received, stuckAfter) {
		return found(Problem, "%s has been waiting since %s", pending[0].ID, pending[0].Received).
			mend("see paidup events show " + pending[0].ID + ", and read the processor's log"), nil
	}
	return found(OK, "none has failed or is stuck"), err
}

func (v *visit) notifications(ctx context.Context) (Check, error) {
	waiting, err := v.App.Outbox.Waiting(ctx, sample)
	if s := v.App.Settings; s.NotifyURL == "" && s.EmailFrom == "" && len(waiting) == 0 {
		return found(NotChecked, "notifications and emails are off"), err
	}
	check := found(OK, "none is stuck")
	for _, n := range waiting {
		mend := "make NotifyUrl answer 2xx; it is retried until then"
		if n.Channel == record.ToCustomer {
			mend = "check that SES has verified EmailFrom in this region, and that the account is out of the SES sandbox"
		}
		switch stuck := v.older(n.Created, stuckAfter); {
		case v.App.Outbox.Senders[n.Channel] == nil:
			return found(Problem, "%s is waiting for a channel that is switched off", n.ID).
				mend("deploy with NotifyUrl or EmailFrom as it was; or, to discard what is waiting, " + acceptParameters), nil
		case stuck && n.Attempts == 0:
			return found(Problem, "%s has not been tried since it was made at %s", n.ID, n.Created).mend(readReconcilerLog), nil
		case stuck:
			return found(Problem, "%s has been undelivered since %s: %s", n.ID, n.Created, n.Reason).mend(mend), nil
		case n.Attempts > 0:
			check = found(Warning, "%s is being retried: %s", n.ID, n.Reason).mend(mend)
		}
	}
	return check, err
}

func (v *visit) reconcile(ctx context.Context) (Check, error) {
	schedule, err := record.Fetch(ctx, v.App.Store, record.NewSchedule())
	if err != nil {
		return Check{}, err
	}
	last := record.NewRun(schedule.Latest)
	if schedule.Latest != "" {
		if err := v.App.Store.Get(ctx, last); err != nil {
			return Check{}, err
		}
	}
	switch local := setup.IsLocal(v.App.Settings); {
	case last.Ended != 0 && !last.Finished:
		return found(Problem, "the last %s gave up: %s", last.Kind, last.Stopped).mend("put that right, and run paidup reconcile"), nil
	case local && schedule.Finished == 0:
		return found(NotChecked, "paidup dev compares with Stripe only when told to"), nil
	case !schedule.Exists():
		return found(Warning, "the reconciler has never run").mend("if the stack is more than a few minutes old, " + readReconcilerLog), nil
	case !local && v.older(max(schedule.Finished, schedule.Installed), reconcileOverdue):
		return found(Problem, "no comparison with Stripe has finished since %s", max(schedule.Finished, schedule.Installed)).
			mend("run paidup reconcile, and " + readReconcilerLog), nil
	case schedule.Finished == 0:
		return found(Warning, "the first import has not finished").mend("run paidup import, or wait for the reconciler to do it"), nil
	case last.UnreadableCount > 0:
		return found(Warning, "the last %s could not read %d of the purchases", last.Kind, last.UnreadableCount).mend("see paidup findings"), nil
	}
	return found(OK, "last finished at %s", schedule.Finished), nil
}
