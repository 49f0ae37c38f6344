package sim

import (
	"context"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
)

const (
	day = 24 * time.Hour
	// choreGap outlasts every lease, backoff and pause between requeues.
	choreGap = 31 * time.Minute
	// maxSettling bounds the passes of chores that may follow a storm.
	maxSettling = 6
	// rounds is enough for a subscription to be bought, renewed twice and then disputed.
	rounds = 4
	// calmSteps makes a calm seed cost about as much as a stormy one.
	calmSteps = 30
)

// install sets a new stack up. Under the daily comparison Stripe may have
// customers already, and their import races with the first storm.
func (w *world) install() {
	w.shop.Mute(true)
	for w.mode == Daily && w.chance(.8) {
		w.act()
		w.now = w.now.Add(w.upTo(10 * day))
	}
	w.observe()
	w.shop.Mute(false)
	w.installed = w.now
	w.pushCatalog()
	w.drain()
	w.chores(false)
	w.drain()
}

func (w *world) weatherStorms() {
	for round := 0; round < rounds && w.failure == nil; round++ {
		if round > 0 {
			w.skipAhead()
		}
		w.storm()
		w.settle()
		w.check()
	}
}

// liveCalmly follows one purchase at a time, for as long as it has some life in it.
func (w *world) liveCalmly() {
	for step := 0; step < calmSteps && w.failure == nil; step++ {
		gap, live := w.upTo(pick(w, time.Hour, 5*day)), false
		if w.books[w.focus] != nil {
			sub := w.shop.SubscriptionState(w.focus)
			left := sub.PeriodEnd.Sub(w.now)
			if live = !ended(sub) && sub.Status != "unpaid"; live && left > 0 && w.chance(.3) {
				gap = left + w.upTo(time.Hour)
			}
		}
		w.wait(gap, func() {
			switch {
			case w.focus == "" || !live && w.chance(.4):
				w.actOn("")
			case w.chance(.05):
				w.pushCatalog()
			default:
				w.actOn(w.focus)
			}
		})
		if w.chance(.3) {
			w.wait(time.Minute, w.useCredits)
		}
		w.settle()
		w.check()
	}
}

// storm packs customers' doings, operators' commands and the reconciler into a
// few seconds, so that they meet, and keeps faults going for a while after.
func (w *world) storm() {
	w.log("a storm begins")
	w.weather.stormy, w.weather.ambushes = true, maxAmbushes
	length := pick(w, 3*time.Second, 10*time.Second, time.Minute)
	for range 3 + w.rand.IntN(6) {
		w.after(w.upTo(length), func() { w.atStripe(w.act) })
	}
	for range w.rand.IntN(5) {
		w.after(w.upTo(length), w.operate)
	}
	for range w.rand.IntN(5) {
		w.after(w.upTo(length), w.useCredits)
	}
	for range w.rand.IntN(3) {
		w.after(w.upTo(length), w.tick)
	}
	end := length + w.upTo(pick(w, time.Second, time.Minute, 10*time.Minute))
	w.after(w.upTo(end), w.tick)
	if w.fault(w.weather.Outage) {
		s := pick(w, dynamoDB, sqs, stripe, stripe, theApp)
		w.after(w.upTo(length), func() { w.weather.down[s] = true })
	}
	w.after(end, func() {
		w.log("faults stop")
		w.weather = weather{climate: w.weather.climate}
	})
	w.drain()
}

// settle gives the stack the time that its guarantees ask for, with no faults.
func (w *world) settle() {
	switch w.mode {
	case Daily:
		// A comparison that the storm interrupted is finished first, from pages that may be stale.
		w.wait(choreGap, w.tick)
		w.wait(day, w.tick)
	case CatchUp:
		// So is a walk through the events.
		w.wait(choreGap, w.tick)
		w.wait(choreGap, w.tick)
	case Webhooks, Calm:
	}
	for pass, again := 0, true; pass < maxSettling && (again || w.unsettled()); pass++ {
		// The chores finish a push after they have looked at the clock, so what it brings due waits for the next.
		again = w.pushUnfinished()
		// Only Stripe's denying an object may make a dead letter, and that needs a person.
		if len(w.dead.messages) > 0 && w.weather.NotFound > 0 {
			w.wait(choreGap, w.redrive)
		}
		w.wait(choreGap, func() { w.chores(false) })
	}
}

func (w *world) unsettled() bool {
	return len(w.dead.messages) > 0 || len(w.audit.outbox) > 0 || w.unfinishedEvent() != ""
}

func (w *world) pushUnfinished() bool {
	for _, account := range w.audit.accounts {
		if account.Catalog != w.audit.catalog.Version {
			return true
		}
	}
	return false
}

func (w *world) wait(d time.Duration, then func()) {
	w.after(d, then)
	w.drain()
}

func (w *world) redrive() {
	w.spawn("redrive", func(ctx context.Context, a *app.App) error {
		_, _, err := a.Ledger.Redrive(ctx, a.DeadLetters, operator)
		return err
	}, nil)
}

// skipAhead moves to the next round: often to when some subscription's period ends.
func (w *world) skipAhead() {
	gap := w.upTo(pick(w, time.Hour, 10*day, 35*day))
	if subs := w.subscriptions(); len(subs) > 0 && w.chance(.7) {
		if left := w.shop.PeriodEnd(pick(w, subs...)).Sub(w.now); left > 0 && (left < 35*day || w.chance(.3)) {
			gap = left + w.upTo(time.Hour)
		}
	}
	w.wait(gap, func() {})
}
