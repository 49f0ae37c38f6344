package sim

import (
	"context"
	"runtime/debug"
	"slices"
	"strconv"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/record"
)

// maxCalls is far beyond the few thousand that a seed makes.
const maxCalls = 400_000

// scheduler is the simulated clock, and what is waiting for it.
type scheduler struct {
	now time.Time
	// timers is in order of time, and then of arrival.
	timers []timer
	// running is the one process that is not parked, and parked is how it hands control back.
	running *process
	parked  chan struct{}
	spawned int
}

type timer struct {
	at   time.Time
	fire func()
}

// process is one invocation of a function, or one command.
type process struct {
	name string
	wake chan struct{}
	// expire ends its context.
	expire func()
	// A crashed process runs on to its end, but none of its calls arrives and its result is dropped.
	crashed bool
	// troubled is set once it has run while there were faults.
	troubled bool
	// began is the timeline's moment when it started, so no read of its own is older.
	began int
	// writes is the commit that it is making.
	writes []record.Write
	// importing is set once it has taken an import, which notifies nobody.
	importing bool
}

func (s *scheduler) clock() time.Time { return s.now }

func (s *scheduler) after(d time.Duration, fire func()) {
	at := s.now.Add(d)
	i, _ := slices.BinarySearchFunc(s.timers, at, func(t timer, at time.Time) int {
		if t.at.After(at) {
			return 1
		}
		return -1
	})
	s.timers = slices.Insert(s.timers, i, timer{at, fire})
}

// drain runs until nothing is waiting.
func (w *world) drain() {
	for w.observe(); len(w.timers) > 0; w.observe() {
		next := w.timers[0]
		w.timers, w.now = w.timers[1:], next.at
		next.fire()
	}
}

// spawn starts a process, and returns once it has parked. Done, if set, runs when it ends.
func (w *world) spawn(role string, body func(context.Context, *app.App) error, done func(ok bool)) {
	if w.failure != nil {
		return
	}
	w.spawned++
	w.observe()
	ctx, cancel := context.WithCancel(context.Background())
	p := &process{expire: cancel, name: role + strconv.Itoa(w.spawned), wake: make(chan struct{}), began: w.timeline.moment}
	a := w.warmApp()
	go func() {
		<-p.wake
		defer func() {
			if r := recover(); r != nil {
				w.fail(Progress, "%s panicked: %v\n%s", p.name, r, debug.Stack())
			}
			w.parked <- struct{}{}
		}()
		err := body(ctx, a)
		if !p.crashed {
			w.log("ends: %v", err)
			w.idle = append(w.idle, a)
			if err != nil && !p.troubled {
				w.fail(Progress, "%s failed with no fault to explain it: %v", p.name, err)
			}
		}
		if done != nil {
			w.after(0, func() { done(err == nil && !p.crashed) })
		}
	}()
	w.resume(p)
}

func (w *world) resume(p *process) {
	w.running = p
	p.wake <- struct{}{}
	<-w.parked
	w.running = nil
}

// sleep parks the running process while whatever is due within d takes its turn.
func (w *world) sleep(d time.Duration) {
	p := w.running
	if until := w.now.Add(d); len(w.timers) == 0 || w.timers[0].at.After(until) {
		w.now = until
		return
	}
	w.after(d, func() { w.resume(p) })
	w.parked <- struct{}{}
	<-p.wake
}
