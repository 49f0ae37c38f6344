package bench

import (
	"context"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

const (
	coldStarts = 101
	warmEvents = 10000
)

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}

// receiver holds the receiver against the floor. They take turns at every event,
// so that both meet the same noise, and AWS is a canned answer.
func receiver(ctx context.Context, r *rig) error {
	r.meter.set(func() { r.meter.canned = true })
	r.buy(0, sample.Pro)
	events := r.shop.TakeEvents()
	report := func(what string, ours, floor time.Duration) {
		r.printf("%-34s receiver %8s   floor %8s   ratio %.2f", what, ours.Round(time.Microsecond), floor.Round(time.Microsecond), float64(ours)/float64(floor))
	}

	var cold [2][]time.Duration
	for range coldStarts {
		for i, name := range []string{"receiver", "floor"} {
			took, err := r.coldStart(ctx, name, events[0])
			if err != nil {
				return err
			}
			cold[i] = append(cold[i], took)
		}
	}
	report("cold start to first answer, median", median(cold[0]), median(cold[1]))

	functions, err := r.start(ctx, "receiver", "floor")
	if err != nil {
		return err
	}
	var warm [2][]time.Duration
	var cpu [2]time.Duration
	for n := range warmEvents + 1 {
		for i, f := range functions {
			took, err := deliver(ctx, f, events[n%len(events)])
			if err != nil {
				return err
			}
			if n > 0 {
				warm[i] = append(warm[i], took)
			}
			if n == 0 || n == warmEvents {
				usage, err := f.Usage()
				if cpu[i] = usage.CPU - cpu[i]; err != nil {
					return err
				}
			}
		}
	}
	report("warm invocation, median", median(warm[0]), median(warm[1]))
	report("warm, its own CPU per event", cpu[0]/warmEvents, cpu[1]/warmEvents)
	return nil
}

func (r *rig) coldStart(ctx context.Context, name string, event stripefake.Event) (time.Duration, error) {
	functions, err := r.start(ctx, name)
	if err != nil {
		return 0, err
	}
	defer functions[0].Stop()
	return deliver(ctx, functions[0], event)
}
