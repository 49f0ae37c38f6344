// Package reconcile does what no webhook will ask for: it requeues what is
// overdue, acts on the clock, catches missed events and compares everything with
// Stripe. Its cursors are in the table, so runs may overlap or be killed.
package reconcile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/migrate/walk"
	"github.com/paidup-dev/paidup/internal/notify"
	"github.com/paidup-dev/paidup/internal/ops/metric"
	"github.com/paidup-dev/paidup/internal/ops/secret"
	"github.com/paidup-dev/paidup/internal/record"
)

const (
	compareEvery = entitlement.Day
	// choreBudget keeps one long chore from starving the others. Each resumes at the next tick.
	choreBudget = 55 * time.Second
	// wrapUp is the time kept back before a deadline to save a cursor and give up a lease.
	wrapUp = 20 * time.Second
	// gaugeSample bounds the records read for a gauge. An alarm needs only to know that there are some.
	gaugeSample = 100
)

// Stripe is what a comparison asks of Stripe.
type Stripe interface {
	Checkouts(ctx context.Context, w billing.Window, accountKey string) (billing.Page[billing.ListedSession], error)
	Subscriptions(ctx context.Context, w billing.Window, accountKey string) (billing.Page[billing.Listed], error)
	Charges(ctx context.Context, since entitlement.Time, after string) (billing.Page[billing.ListedCharge], error)
	Reversals(ctx context.Context, kind billing.ObjectKind, after string) (billing.Page[billing.Reversal], error)
	Events(ctx context.Context, types []string, since entitlement.Time, after string) (billing.Page[[]byte], error)
	Complete(ctx context.Context, facts entitlement.Facts) (entitlement.Facts, error)
	Read(ctx context.Context, q billing.Query) (billing.Reading, error)
	Locate(ctx context.Context, kind billing.ObjectKind, id string) (billing.Target, error)
	Calls() int64
}

// Reconciler holds what the scheduled work needs. Syncer and Stripe should share
// one paced client, apart from the one that serves live events.
type Reconciler struct {
	Store   record.Store
	Now     func() time.Time
	Reader  *engine.Reader
	Writer  *engine.Writer
	Syncer  *engine.Syncer
	Stripe  Stripe
	Ledger  *ledger.Ledger
	Rollout *rollout.Rollout
	Upgrade *walk.Walker
	Outbox  *notify.Outbox
	Wait    func(ctx context.Context, d time.Duration) error
	Metrics metric.Sink
	Log     *slog.Logger
	// Workers is how many of a page's purchases are in hand at once.
	Workers int
	// NewID names a run.
	NewID func(now time.Time) string
}

func (r *Reconciler) now() record.Time { return entitlement.At(r.Now()) }

// Tick is one scheduled invocation: the chores, the notifications, a turn at any upgrade, and then as
// much of any comparison that is due as fits before the context's deadline.
func (r *Reconciler) Tick(ctx context.Context) error {
	if deadline, ok := ctx.Deadline(); ok {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline.Add(-wrapUp))
		defer cancel()
	}
	return errors.Join(
		r.Chores(ctx), r.Outbox.Deliver(ctx), r.upgrade(ctx),
		r.failureOf(ctx, "catch up on missed events", r.catchUpIfDue(ctx)),
		r.failureOf(ctx, "compare with Stripe", r.dailyIfDue(ctx)),
	)
}

// Chores does the frequent work that needs no call to Stripe. One failing does not stop the rest.
func (r *Reconciler) Chores(ctx context.Context) error {
	var failures error
	for _, chore := range []struct {
		name string
		do   func(context.Context) error
	}{
		{"measure", r.measure},
		{"requeue overdue events", func(ctx context.Context) error { _, err := r.Ledger.Sweep(ctx); return err }},
		{"act on the clock", r.passTime},
		{"finish moving purchases", r.finishMoves},
		{"finish a catalogue change", func(ctx context.Context) error { _, err := r.Rollout.Finish(ctx, func(int) {}); return err }},
	} {
		choreCtx, cancel := context.WithTimeout(ctx, choreBudget)
		failures = errors.Join(failures, r.failureOf(choreCtx, chore.name, chore.do(choreCtx)))
		cancel()
	}
	return failures
}

func (r *Reconciler) upgrade(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, choreBudget)
	defer cancel()
	return r.failureOf(ctx, "upgrade the table", r.Upgrade.Run(ctx, walk.Options{}))
}

// failureOf names a chore in its error. An error that only means that the work must wait is logged instead.
func (r *Reconciler) failureOf(ctx context.Context, chore string, err error) error {
	switch {
	case err == nil, errors.Is(err, errPaused), errors.Is(ctx.Err(), context.Canceled):
	case ctx.Err() != nil:
		r.Log.WarnContext(ctx, "a chore ran out of time, and goes on at the next tick", "chore", chore, "error", err)
	case errors.Is(err, secret.ErrNotSet):
		r.Log.WarnContext(ctx, "nothing is compared with Stripe until paidup setup has run", "chore", chore)
	case errors.Is(err, billing.ErrUnavailable):
		r.Log.WarnContext(ctx, "Stripe did not answer, and a later tick tries again", "chore", chore, "error", err)
	default:
		return fmt.Errorf("%s: %w", chore, err)
	}
	return nil
}

// visit calls fn for each record in a range. It goes on past a record that fails, and returns the first failure.
func visit[T any, R record.Pointer[T]](ctx context.Context, store record.Store, where record.Range, fn func(R) error) (failure error) {
	for r, err := range record.Each[T, R](ctx, store, store.List(ctx, where)) {
		if err != nil {
			return err
		}
		failure = cmp.Or(failure, fn(r))
	}
	return failure
}

func (r *Reconciler) passTime(ctx context.Context) error {
	due := record.Range{List: record.AccountsDue, Before: record.Sortable(r.now() + 1)}
	return visit(ctx, r.Store, due, func(account *record.Account) error {
		return r.Writer.PassTime(ctx, account.ID, func(t record.Trigger) error {
			_, err := r.Ledger.Accept(ctx, t)
			return err
		})
	})
}

func (r *Reconciler) finishMoves(ctx context.Context) error {
	return visit(ctx, r.Store, record.Range{List: record.MovingCustomers}, func(c *record.Customer) error {
		return r.Writer.FinishMove(ctx, c.ID)
	})
}

// measure emits the gauges. They go out at every tick, so that silence is itself an alarm.
func (r *Reconciler) measure(ctx context.Context) error {
	store, now := r.Store, r.now()
	schedule, cursor := record.NewSchedule(), record.NewCatchUp()
	if err := store.Get(ctx, schedule, cursor); err != nil {
		return err
	}
	var first []record.Write
	if !schedule.Exists() {
		schedule.Installed, first = now, append(first, record.Put(schedule))
	}
	if !cursor.Exists() {
		cursor.Since, first = now, append(first, record.Put(cursor))
	}
	if err := store.Commit(ctx, first...); err != nil && !errors.Is(err, record.ErrConflict) {
		return err
	}
	r.Metrics(metric.ReconcileAge, int64(now-max(schedule.Finished, schedule.Installed)))

	age, err := r.Ledger.OldestUnfinished(ctx)
	if err != nil {
		return err
	}
	r.Metrics(metric.OldestEventAge, int64(age/time.Second))

	waiting, err := r.Outbox.Waiting(ctx, gaugeSample)
	if err != nil {
		return err
	}
	oldest := now
	for _, n := range waiting {
		oldest = min(oldest, n.Created)
	}
	r.Metrics(metric.OldestNotificationAge, int64(now-oldest))

	ringing, err := r.Reader.Ringing(ctx)
	if err == nil {
		r.Metrics(metric.UnmappedPrices, int64(len(ringing.Prices)))
		r.Metrics(metric.MoneyWithoutAccess, int64(ringing.Accounts))
	}
	return err
}

func (r *Reconciler) catchUpIfDue(ctx context.Context) error {
	cursor, err := r.catchUpCursor(ctx)
	if err != nil || cursor.Next > r.now() {
		return err
	}
	missed, err := r.catchUp(ctx, cursor)
	if missed > 0 {
		r.Log.WarnContext(ctx, "events had not reached the ledger", "count", missed)
	}
	if ctx.Err() == nil && backsOff(err) {
		cursor.Failures++
		cursor.Next = r.now().Add(backoff(cursor.Failures))
		if err := r.Store.Commit(ctx, record.Put(cursor)); err != nil {
			r.Log.WarnContext(ctx, "a failed catch-up could not be put off", "error", err)
		}
	}
	return err
}

func (r *Reconciler) dailyIfDue(ctx context.Context) error {
	schedule, last, err := r.latest(ctx)
	if err != nil {
		return err
	}
	if last != nil && last.Ended != 0 && r.now() < last.Started.Add(compareEvery) {
		if requested, err := r.Requested(ctx); err != nil || !requested {
			return err
		}
	}
	if last != nil && last.Ended == 0 && r.now() < last.RetryAt {
		return nil
	}
	// Until one run has finished, what Stripe has and we lack is old news, and is loaded without notifications.
	o := Options{Kind: record.Reconcile}
	if schedule.Finished == 0 {
		o.Kind = record.Import
	}
	if last != nil && last.Ended == 0 {
		o.Kind = last.Kind
	}
	report, err := r.Compare(ctx, o)
	if _, busy := errors.AsType[*BusyError](err); busy {
		return nil
	}
	r.Log.InfoContext(ctx, "compared with Stripe", "run", report.ID, "finished", report.Finished,
		"checked", report.Checked.Total(), "differences", report.DifferenceCount, "unreadable", report.UnreadableCount)
	return err
}
