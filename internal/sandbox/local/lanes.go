package local

import (
	"context"
	"sync"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/aws/lambdaio"
)

// Limits is how many batches Lambda takes from each queue at once, and how long the routine queue delays a message.
type Limits struct {
	Prompt, Routine, Notifications int
	RoutineDelay                   time.Duration
	// ReadsPerSecond is the template's StripeReadsPerSecond.
	ReadsPerSecond int
}

// TemplateLimits returns the template's defaults.
func TemplateLimits() Limits {
	return Limits{Prompt: 2, Routine: 2, Notifications: 2, RoutineDelay: 5 * time.Second}
}

// addQueues makes the queues that a deployment has besides those of Provision.
func addQueues(ctx context.Context, s *config.Settings, limits Limits) (err error) {
	s.RoutineConcurrency, s.ReadsPerSecond = limits.Routine, limits.ReadsPerSecond
	if s.RoutineQueueURL, err = createQueue(ctx, s.AWSEndpoint, s.Stack+"-routine.fifo", limits.RoutineDelay); err != nil || s.NotifyURL == "" {
		return err
	}
	s.NotificationQueueURL, err = createQueue(ctx, s.AWSEndpoint, s.Stack+"-notifications", 0)
	return err
}

// Poll works on every queue until the context ends. As in Lambda, batches that run at once share no App.
func (in *Instance) Poll(ctx context.Context) {
	processor := func(a *app.App) lambdaio.SQSHandler { return lambdaio.SQS(a.Processor.Process) }
	notifier := func(a *app.App) lambdaio.SQSHandler { return lambdaio.Notifications(a.Outbox.DeliverNew) }
	var pollers sync.WaitGroup
	start := func(url string, concurrency int, handler func(*app.App) lambdaio.SQSHandler) {
		for i := 0; i < concurrency && url != ""; i++ {
			poller := NewPoller(in.Settings.AWSEndpoint, url, handler(app.New(in.Settings, in.ports)))
			pollers.Go(func() {
				for ctx.Err() == nil {
					// The emulator's long poll does not wake when a delay runs out, so it is the shortest.
					if _, err := poller.Once(ctx, time.Second); err != nil && ctx.Err() == nil {
						in.Log.ErrorContext(ctx, "background work failed", "error", err)
						_ = app.Sleep(ctx, time.Second)
					}
				}
			})
		}
	}
	start(in.Settings.QueueURL, in.limits.Prompt, processor)
	start(in.Settings.RoutineQueueURL, in.limits.Routine, processor)
	start(in.Settings.NotificationQueueURL, in.limits.Notifications, notifier)
	pollers.Wait()
}
