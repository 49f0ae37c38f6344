// Package sim runs the production code against a simulated DynamoDB, queue and
// Stripe, under faults, and checks the guarantees in docs/guarantees.md.
//
// A seed decides everything: what customers do, which deliveries are lost or
// repeated, how long each call takes and which calls fail. Only one simulated
// process runs at a time, so a seed replays exactly.
package sim

import (
	"cmp"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/memtable"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// Mode says how much help the processor gets. Reconciling hides its faults, so
// most seeds run with less than a deployment has.
type Mode string

// The modes.
const (
	// Daily is a deployment. Deliveries are lost, and some changes make no event at all.
	Daily Mode = "daily comparison"
	// CatchUp loses deliveries, and has only the Events API to find them.
	CatchUp Mode = "catch-up only"
	// Webhooks loses no delivery, and never lists anything at Stripe.
	Webhooks Mode = "webhooks only"
	// Calm has no faults, and long stories that are checked after every step. It tries the rules.
	Calm Mode = "calm"
)

// ModeOf gives each mode every fourth seed.
func ModeOf(seed uint64) Mode { return [...]Mode{Daily, CatchUp, Webhooks, Calm}[seed%4] }

// Check names one of the checker's demands.
type Check string

// The checks. The first four are made as the run goes, the rest each time that faults have stopped.
const (
	Acknowledged Check = "acknowledged"
	Fresh        Check = "fresh"
	Atomic       Check = "atomic"
	Once         Check = "once"
	Finished     Check = "finished"
	Owner        Check = "owner"
	Access       Check = "access"
	Explained    Check = "explained"
	History      Check = "history"
	Notified     Check = "notified"
	Catalog      Check = "catalogue"
	// Progress fails on a panic, an endless loop, or an error with no fault to explain it.
	Progress Check = "progress"
)

// Failure is the first check that a seed failed.
type Failure struct {
	Seed   uint64
	Check  Check
	Detail string
}

func (f *Failure) Error() string {
	return fmt.Sprintf("seed %d (%s) failed the check %q: %s\n\treplay: go run ./internal/test/sim/cmd/simulate -seed %d -v",
		f.Seed, ModeOf(f.Seed), f.Check, f.Detail, f.Seed)
}

// Tally counts what happened, to show that a passing run did something.
type Tally struct{ Purchases, Deliveries, Calls, Faults, Crashes, Conflicts, Notifications, Spends int }

func (t *Tally) add(o Tally) {
	*t = Tally{
		t.Purchases + o.Purchases, t.Deliveries + o.Deliveries, t.Calls + o.Calls, t.Faults + o.Faults,
		t.Crashes + o.Crashes, t.Conflicts + o.Conflicts, t.Notifications + o.Notifications, t.Spends + o.Spends,
	}
}

func (t Tally) String() string {
	return fmt.Sprintf("%d purchases, %d deliveries, %d calls, %d faults, %d crashes, %d lost races, %d notifications, %d spends",
		t.Purchases, t.Deliveries, t.Calls, t.Faults, t.Crashes, t.Conflicts, t.Notifications, t.Spends)
}

// Run plays one seed. The failure is nil if it passed. Trace, if set, is told of every step.
func Run(seed uint64, trace io.Writer) (Tally, *Failure) {
	w := newWorld(seed, trace)
	w.install()
	if w.mode == Calm {
		w.liveCalmly()
	} else {
		w.weatherStorms()
	}
	w.tally.Purchases = len(w.purchases)
	return w.tally, w.failure
}

// RunMany plays count seeds on every core, until that many have failed. It returns the failures in order of seed.
func RunMany(from, count uint64, maxFailures int) (total Tally, failures []*Failure) {
	var (
		next    atomic.Uint64
		failed  atomic.Bool
		mu      sync.Mutex
		workers sync.WaitGroup
	)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for !failed.Load() {
				n := next.Add(1) - 1
				if n >= count {
					return
				}
				tally, failure := Run(from+n, nil)
				mu.Lock()
				total.add(tally)
				if failure != nil {
					failures = append(failures, failure)
					failed.Store(len(failures) >= maxFailures)
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	slices.SortFunc(failures, func(a, b *Failure) int { return cmp.Compare(a.Seed, b.Seed) })
	return total, failures
}

// world is one seed's run.
type world struct {
	seed    uint64
	mode    Mode
	rand    *rand.Rand
	trace   io.Writer
	tally   Tally
	failure *Failure
	// installed is when the stack was set up.
	installed time.Time

	scheduler
	weather weather

	shop                 *stripefake.Stripe
	table                *memtable.Table
	queue, routine, dead *fifo
	// idle holds warm processes' Apps, with their caches.
	idle       []*app.App
	processors int

	story
	asked    requests
	timeline timeline
	audit    audit
	credits  creditBooks
}

func newWorld(seed uint64, trace io.Writer) *world {
	w := &world{seed: seed, mode: ModeOf(seed), rand: rand.New(rand.NewPCG(seed, 0)), trace: trace, timeline: newTimeline(), audit: newAudit()}
	w.now, w.parked = time.Date(2027, time.January, 1, 9, 0, 0, 0, time.UTC), make(chan struct{})
	w.asked.links = map[string][]*linkRequest{}
	w.shop, w.story = newShop(w.clock), newStory()
	w.credits = creditBooks{terms: w.drawCreditTerms(), packLife: pick(w, 0, 40*day), spent: map[lotKey]int64{}, heldUntil: map[record.Key]time.Time{}}
	w.ignoresOtherPayments = w.chance(.1)
	w.table = memtable.New(w.clock, w.indexLag)
	w.dead = &fifo{now: w.clock}
	w.queue = &fifo{now: w.clock, deadLetters: w.dead}
	w.routine = &fifo{now: w.clock, deadLetters: w.dead}
	w.weather = w.drawWeather()
	w.log("%s; %+v", w.mode, w.weather.climate)
	return w
}

func (w *world) fail(check Check, format string, args ...any) {
	if w.failure == nil {
		w.failure = &Failure{w.seed, check, fmt.Sprintf(format, args...)}
		w.log("FAILED %s: %s", check, w.failure.Detail)
	}
}

func (w *world) log(format string, args ...any) {
	if w.trace == nil {
		return
	}
	who := "-"
	if w.running != nil {
		who = w.running.name
	}
	fmt.Fprintf(w.trace, "%s %-14s %s\n", w.now.Format("01-02 15:04:05.000"), who, fmt.Sprintf(format, args...))
}

func (w *world) chance(p float64) bool { return w.rand.Float64() < p }

// upTo draws a duration below d.
func (w *world) upTo(d time.Duration) time.Duration { return time.Duration(w.rand.Int64N(int64(d))) }

func pick[T any](w *world, options ...T) T { return options[w.rand.IntN(len(options))] }
