package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/aws/dynamo"
	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/entitlement"
	compare "github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/memtable"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

const (
	subscriptions = 10000
	orders        = 2000
)

// stock fills the shop with customers who bought through Checkout and have
// renewed once. Of the subscriptions, 5% are canceled and 1% each are past due,
// upgraded and refunded for an earlier month; 0.2% are disputed. Of the orders,
// 3% are refunded and 0.5% disputed.
func (r *rig) stock() {
	const age, spread = 45 * entitlement.Day, 10 * entitlement.Day
	r.shop.Mute(true)
	r.shop.Advance(-age)
	bought := make([]stripefake.Bought, subscriptions*r.scale)
	for n := range bought {
		bought[n] = r.buy(n, sample.Basic)
		r.shop.Advance(spread / time.Duration(len(bought)))
	}
	r.shop.Advance(age - spread - time.Hour)
	for n, b := range bought {
		invoice := r.shop.Renew(b.Subscription)
		if n%100 == 0 {
			r.shop.Decline(invoice)
			continue
		}
		switch charge := r.shop.Pay(invoice); {
		case n%100 == 1:
			r.shop.Upgrade(b.Subscription, stripefake.One(sample.Pro), stripefake.Succeeds)
		case n%100 == 2:
			r.shop.Refund(b.Charge, 0)
		case n%500 == 3:
			r.shop.Dispute(charge)
		case n%20 == 4:
			r.shop.Cancel(b.Subscription)
		}
	}
	for n := range orders * r.scale {
		switch order := r.buy(len(bought)+n, sample.Lifetime); {
		case n%100 < 3:
			r.shop.Refund(order.Charge, 0)
		case n%200 == 3:
			r.shop.Dispute(order.Charge)
		}
		r.shop.Advance(time.Hour / time.Duration(orders*r.scale))
	}
}

// comparison is a run of the reconciler, what it should find, and how long Stripe takes over each reply.
type comparison struct {
	kind        record.RunKind
	differences int
	reply       time.Duration
}

// reconcile has the reconciler's binary import the shop and then compare it.
func reconcile(ctx context.Context, r *rig) error {
	r.stock()
	return r.timeRuns(ctx, comparison{record.Import, (subscriptions + orders) * r.scale, 0}, comparison{record.Reconcile, 0, 0}, comparison{record.Reconcile, 0, 2 * time.Second})
}

// daily times only the clean comparison. This process makes the import, at no pace.
func daily(ctx context.Context, r *rig) error {
	r.stock()
	table := memtable.New(time.Now, memtable.NoLag)
	url, err := serve(ctx, table)
	if err != nil {
		return err
	}
	r.meter.set(func() { r.meter.table = url })
	ports := r.Ports
	ports.Store, ports.BulkPerSecond, ports.Notifications = dynamo.New(table, "bench"), 0, nil
	r.App = app.New(r.Settings, ports)
	if _, err := r.Rollout.Push(ctx, sample.Catalog(), rollout.Options{By: local.Operator}); err != nil {
		return err
	}
	if _, err := r.Reconciler.Compare(ctx, compare.Options{Kind: record.Import}); err != nil {
		return err
	}
	if err := r.Reconciler.Request(ctx, local.Operator); err != nil {
		return err
	}
	return r.timeRuns(ctx, comparison{record.Reconcile, 0, 0})
}

// timeRuns has the binary make each run, at its real pace and over as many invocations as that takes.
func (r *rig) timeRuns(ctx context.Context, runs ...comparison) error {
	functions, err := r.start(ctx, "reconciler")
	if err != nil {
		return err
	}
	for i, want := range runs {
		answerIn(r.shop, want.reply)
		before, err := functions[0].Usage()
		if err != nil && i > 0 { // Until its first invocation it has no process.
			return err
		}
		r.shop.ResetCalls()
		run, began, invocations := &record.Run{}, time.Now(), 0
		for ; run.Kind != want.kind || !run.Finished; invocations++ {
			if _, err := functions[0].Invoke(ctx, []byte("{}")); err != nil {
				return err
			}
			schedule, err := record.Fetch(ctx, r.Store, record.NewSchedule())
			if err != nil {
				return err
			}
			if run, err = record.Fetch(ctx, r.Store, record.NewRun(schedule.Latest)); err != nil {
				return err
			}
		}
		if run.DifferenceCount != want.differences || run.UnreadableCount != 0 {
			return fmt.Errorf("the %s found %d differences, not %d, and %d unreadable", run.Kind, run.DifferenceCount, want.differences, run.UnreadableCount)
		}
		usage, err := functions[0].Usage()
		if err != nil {
			return err
		}
		r.printf("%-9s  %d subscriptions, %d orders and %d charges, replies in %s: %d Stripe calls, %d invocations, %s, %.1f s of CPU, peak memory %.0f MB", run.Kind,
			run.Checked.Subscriptions, run.Checked.Orders, run.Checked.Charges, want.reply, r.shop.Calls(), invocations, time.Since(began).Round(time.Second), (usage.CPU - before.CPU).Seconds(), megabytes(usage.PeakMemory))

		// The run is made a day old, so that the next is due.
		run.Started = run.Started.Add(-entitlement.Day)
		if err := r.Store.Commit(ctx, record.Put(run)); err != nil {
			return err
		}
	}
	return nil
}
