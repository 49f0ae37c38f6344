package bench

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

const (
	burstEvents = 10000
	// batchSize is the template's.
	batchSize = 10
	// mixed is how many Checkouts have their events shuffled together, so that batches do not line up with purchases.
	mixed = 20
)

// burst receives every event of many checkouts before any is processed, and then checks that nothing was lost.
func burst(ctx context.Context, r *rig) error {
	functions, err := r.start(ctx, "receiver", "processor")
	if err != nil {
		return err
	}
	random := rand.New(rand.NewPCG(1, 1))
	var entries []*record.Event
	var accounts []*record.Account
	for len(entries) < burstEvents*r.scale {
		for range mixed {
			r.buy(len(accounts), sample.Pro)
			accounts = append(accounts, record.NewAccount(entitlement.AccountID(accountID(len(accounts)))))
		}
		for _, event := range stripefake.Shuffled(r.shop.TakeEvents(), random) {
			if _, err := deliver(ctx, functions[0], event); err != nil {
				return err
			}
			entries = append(entries, record.NewEvent(event.ID))
		}
	}
	_, receiverCalls := r.meter.take()
	if err := r.drain(ctx, functions[1], batchSize); err != nil {
		return err
	}
	_, processorCalls := r.meter.take()

	if err := cmp.Or(record.GetAll(ctx, r.Store, entries), record.GetAll(ctx, r.Store, accounts)); err != nil {
		return err
	}
	for _, event := range entries {
		if !event.IsFinished() {
			return fmt.Errorf("the event %s is %q", event.ID, event.Status)
		}
	}
	for n, account := range accounts {
		if !account.Paying(entitlement.At(time.Now())) {
			return fmt.Errorf("the account %s has no access", accountID(n))
		}
	}
	n := float64(len(entries))
	r.printf("%d events are finished and %d accounts have access; %.3f Stripe calls per event", len(entries), len(accounts), float64(r.shop.Calls())/n)
	for i, calls := range []int{receiverCalls, processorCalls} {
		usage, err := functions[i].Usage()
		if err != nil {
			return err
		}
		r.printf("%-9s  %.3f AWS calls and %4.0f µs of CPU per event, peak memory %.1f MB",
			[]string{"receiver", "processor"}[i], float64(calls)/n, float64(usage.CPU.Microseconds())/n, megabytes(usage.PeakMemory))
	}
	return nil
}
