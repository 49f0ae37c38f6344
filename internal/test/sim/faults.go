package sim

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
)

// service is something that a process calls.
type service int

const (
	dynamoDB service = iota
	sqs
	stripe
	theApp
	services
)

// climate gives each fault's chance. Each seed draws its own, often with some
// at zero: one fault in plenty reaches states that a mix of all does not.
type climate struct {
	Refuse, LoseReply, Crash, Stall, StallStripe float64
	// Ambush is a purchase changing while a reply about it is held up, and Expire a process running out of time.
	Ambush, Expire float64
	// Meet is a write meeting a transaction, and Split a batch read that comes in parts.
	Meet, Split float64
	// Outage is the chance, in each storm, that a service is down for a while.
	Outage float64
	// NotFound is Stripe denying an object that it has.
	NotFound float64
	// These apply to events. One that is muted is not in the Events API either.
	Repeat, Thin, Late, Lose, Mute float64
	IndexLag                       time.Duration
	// PageSize, if set, cuts the pages of Stripe's lists short, so that a few purchases reach a second one.
	PageSize int
}

type weather struct {
	climate
	stormy bool
	// ambushes counts those left in this storm.
	ambushes int
	down     [services]bool
}

func (w *world) drawWeather() weather {
	c := climate{
		Refuse: pick(w, 0, .01, .08), LoseReply: pick(w, 0, .01, .08), Crash: pick(w, 0, .005, .03),
		Stall: pick(w, 0, .02, .1), StallStripe: pick(w, .05, .3), Meet: pick(w, 0, .05), Split: pick(w, 0, .3),
		Ambush: pick(w, 0, .1, .4), Expire: pick(w, 0, .01),
		Outage: pick(w, 0, .4), NotFound: pick(w, 0, 0, 0, .2),
		Repeat: pick(w, 0, .3), Thin: pick(w, 0, .3, 1), Late: pick(w, 0, .3),
		IndexLag: pick(w, time.Millisecond, time.Second, time.Minute), PageSize: pick(w, 0, 2, 3),
	}
	if w.mode == Daily || w.mode == CatchUp {
		c.Lose = pick(w, .1, .4, .9)
	}
	if w.mode == Daily {
		c.Mute = pick(w, 0, .2, .7)
	}
	return weather{climate: c}
}

// fault reports whether a fault with that chance strikes now.
func (w *world) fault(p float64) bool {
	strikes := w.weather.stormy && w.chance(p)
	if strikes {
		w.tally.Faults++
	}
	return strikes
}

func (w *world) indexLag() time.Duration { return w.upTo(w.weather.IndexLag) }

// travel takes a request to its service, or a reply back. The longest stalls
// outlast the queue's visibility timeout and every lease.
func (w *world) travel(stall float64) {
	d := w.upTo(40 * time.Millisecond)
	if w.fault(stall) {
		d = w.upTo(pick(w, time.Second, 3*time.Second, 10*time.Second, 30*time.Second, 30*time.Second, 10*time.Minute))
	}
	w.sleep(d)
}

// maxAmbushes bounds a storm's ambushes, each of which leads to more reads.
const maxAmbushes = 2

// ambush follows Stripe's reply to a request. If that was about one purchase, the
// purchase may change, or be linked or read by another, before the reply arrives.
func (w *world) ambush(request string) {
	i := slices.IndexFunc(w.purchases, func(id string) bool { return strings.Contains(request, id) })
	if i < 0 || w.weather.ambushes == 0 || !w.fault(w.weather.Ambush) {
		return
	}
	w.weather.ambushes--
	id := w.purchases[i]
	w.after(0, func() { w.atStripe(func() { w.actOn(id) }) })
	if w.chance(.5) {
		w.after(w.upTo(time.Second), func() {
			// Commands that meet may refuse each other, which only a storm excuses.
			if w.weather.stormy {
				pick(w, w.operate, w.operate, w.useCredits)()
			}
		})
	}
	w.sleep(time.Second + w.upTo(5*time.Second))
}

var (
	errCrashed   = errors.New("simulated: the process has crashed")
	errRefused   = errors.New("simulated: the request failed")
	errReplyLost = errors.New("simulated: the reply was lost")
)

// call is every call that a process makes. Serve is its effect, which happens at one instant or not at all.
func (w *world) call(ctx context.Context, s service, what string, serve func() error) error {
	p := w.running
	if w.tally.Calls++; w.tally.Calls > maxCalls {
		w.fail(Progress, "the run has made %d calls and is still going", maxCalls)
	}
	if p.crashed = p.crashed || w.failure != nil; p.crashed {
		return errCrashed
	}
	p.troubled = p.troubled || w.weather.stormy
	if w.fault(w.weather.Expire) {
		w.log("runs out of time")
		p.expire()
	}
	// A deadline is on the real clock, which must decide nothing.
	if errors.Is(ctx.Err(), context.Canceled) {
		return ctx.Err()
	}
	w.travel(w.weather.Stall)

	err := errRefused
	if !w.weather.down[s] && !w.fault(w.weather.Refuse) {
		if err = serve(); err == nil && w.fault(w.weather.LoseReply) {
			err = errReplyLost
		}
	}
	if err == nil {
		w.log("%s", what)
	} else {
		w.log("%s: %v", what, err)
	}
	if w.fault(w.weather.Crash) {
		w.log("crashes")
		w.tally.Crashes++
		p.crashed = true
		return errCrashed
	}
	if s == stripe {
		w.travel(w.weather.StallStripe)
	} else {
		w.travel(w.weather.Stall)
	}
	return err
}
