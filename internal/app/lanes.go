package app

import (
	"cmp"
	"math/rand/v2"
	"time"

	"golang.org/x/time/rate"

	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/inbox/processor"
	"github.com/paidup-dev/paidup/internal/stripeapi"
)

const (
	// The default reads a second: two fifths of Stripe's limit in each mode, which the user's own app shares.
	liveReads, testReads = 40, 10
	// endpointReads is under Stripe's limit of 25 a second for one endpoint.
	endpointReads = 20
	// defaultConcurrency is each lane's in the template.
	defaultConcurrency = 2
	// One instance keeps this many purchases' edits in the prompt lane: more than people make by hand,
	// and a quarter of its default allowance. A script that edits every subscription makes up to 25 a second.
	editsPerSecond, editsAtOnce = 5, 10
	// patience is ten times a usual read of Stripe, and leaves room for a cold start's handshakes.
	patience = 3 * time.Second
)

// lanes wires a processor for each queue. stripe makes a client with its own allowance of calls a second.
func (a *App) lanes(writer *engine.Writer, stripe func(perSecond, perEndpoint float64) *stripeapi.Client) processor.Lanes {
	lane := func(queue Queue, client *stripeapi.Client) *processor.Processor {
		p := &processor.Processor{
			Apply: engine.NewSyncer(writer, client).ApplyEvents, Store: a.Store, Now: a.Now, Queue: queue, DeadLetters: a.DeadLetters,
			Metrics: a.Metrics, Log: a.Log, Wait: a.Wait, Workers: a.Workers, Owed: client.Owed, Jitter: rand.N[time.Duration],
		}
		if a.Routine != nil {
			p.Routine, p.Patience = a.Routine, a.Patience
		}
		return p
	}
	if a.Routine == nil {
		return processor.Lanes{Prompt: lane(a.Queue, a.Stripe)}
	}
	var reads, perEndpoint float64
	if a.BulkPerSecond > 0 {
		reads = float64(cmp.Or(a.Settings.ReadsPerSecond, map[config.Mode]int{config.Live: liveReads, config.Test: testReads}[a.Settings.Mode]))
		perEndpoint = max(endpointReads, reads/2)
	}
	// Lambda runs that many batches at once, each in its own process, so each takes its share.
	shares := float64(cmp.Or(a.Settings.RoutineConcurrency, defaultConcurrency))
	// The prompt lane's share does not shrink as it is widened: it is widened so that no buyer waits.
	lanes := processor.Lanes{Prompt: lane(a.Queue, stripe(reads/defaultConcurrency, 0)), Routine: lane(a.Routine, stripe(reads/shares, perEndpoint/shares))}
	lanes.Prompt.Edits, lanes.Routine.Paced = rate.NewLimiter(editsPerSecond, editsAtOnce), true
	return lanes
}
