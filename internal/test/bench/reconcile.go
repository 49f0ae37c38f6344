package bench

import (
	"context"
	"fmt"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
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

// reconcile has the reconciler's binary import the shop and then compare it, at its real pace and over as many invocations as that takes.
func reconcile(ctx context.Context, r *rig) error {
	r.stock()
	functions, err := r.start(ctx, "reconciler")
	if err != nil {
		return err
	}
	purchases := (subscriptions + orders) * r.scale
	for _, want := range []struct {
		kind        record.RunKind
		differences int
		reply       time.Duration
	}{{record.Import, purchases, 0}, {record.Reconcile, 0, 0}, {record.Reconcile, 0, 2 * time.Second}} {
		answerIn(r.shop, want.reply)
		before, err := functions[0].Usage()
		if err != nil && want.kind != record.Import { // Until its first invocation it has no process.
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
