package sandbox

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

const (
	// tick is how soon the sandbox notices what no verb did: a grant, a replay, or time passing.
	tick = 100 * time.Millisecond
	// maxAdvanceYears bounds the work of one call.
	maxAdvanceYears = 10
	// maxRounds ends a verb's wait for an app that answers each event by causing another. The rest follow it.
	maxRounds = 10
	// sweepEvery is how often, by the shared clock, expired records are dropped.
	sweepEvery = 30 * entitlement.Day
)

// Run keeps the sandbox up to date between verbs, until the context ends.
func (s *Sandbox) Run(ctx context.Context) {
	for app.Sleep(ctx, tick) == nil {
		s.mu.Lock()
		err := cmp.Or(s.settle(ctx), s.flush(ctx))
		s.mu.Unlock()
		if err != nil && ctx.Err() == nil {
			s.Log.ErrorContext(ctx, "background work failed", "error", err)
		}
	}
}

// settle does all that is due by now: at Stripe, in the installation, and then in the app, which may answer with calls to Stripe.
func (s *Sandbox) settle(ctx context.Context) error {
	// A caller that gives up must not leave events taken and undelivered.
	ctx = context.WithoutCancel(ctx)
	for range maxRounds {
		if err := s.catchUp(ctx); err != nil {
			return err
		}
		if !s.noWorkers {
			s.NotifyQueued(ctx)
			if err := s.Outbox.Deliver(ctx); err != nil {
				return fmt.Errorf("send the notifications: %w", err)
			}
		}
		if sent, err := s.forward(ctx); err != nil || !sent {
			return err
		}
	}
	return nil
}

// catchUp is the part of settle that does not call the app.
func (s *Sandbox) catchUp(ctx context.Context) error {
	s.state.Lock()
	defer s.state.Unlock()
	s.Shop.RunDue()
	if err := s.apply(ctx); err != nil || s.noWorkers {
		return err
	}
	if err := s.Reconciler.Chores(ctx); err != nil {
		return fmt.Errorf("do the chores: %w", err)
	}
	s.ApplyQueued(ctx)
	if now := s.Now(); now.Sub(s.swept) > sweepEvery {
		s.Table.DropExpired()
		s.swept = now
	}
	return nil
}

// apply has the installation receive the stand-in's new events, and work through its queues.
func (s *Sandbox) apply(ctx context.Context) error {
	err := s.deliver(ctx)
	if err == nil && !s.noWorkers {
		s.ApplyQueued(ctx)
	}
	return err
}

// mistreat returns the events as the webhook mode has them arrive.
func (s *Sandbox) mistreat(events []stripefake.Event) []stripefake.Event {
	switch s.memory.Webhooks {
	case Drop:
		return nil
	case Duplicate:
		return stripefake.Duplicated(events)
	case Shuffle:
		return stripefake.Shuffled(events, s.shuffler)
	default:
		return events
	}
}

// deliver posts the stand-in's new events to the receiver.
func (s *Sandbox) deliver(ctx context.Context) error {
	events := s.mistreat(s.Shop.TakeEvents())
	for _, event := range events {
		if d := s.Shop.Deliver(ctx, event)[0]; !d.OK() {
			return fmt.Errorf("deliver %s: %w", event.Type, cmp.Or(d.Err, fmt.Errorf("the receiver answered %d", d.Status)))
		}
		// In one batch, their order and their repeats would make no difference.
		if s.memory.Webhooks != Normal {
			s.ApplyQueued(ctx)
		}
	}
	return nil
}

// advanceTo moves the clock, stopping at each moment when Stripe or the installation has something to do.
func (s *Sandbox) advanceTo(ctx context.Context, end time.Time) error {
	for {
		// The clock runs, so whatever falls due after this reading is for the next round.
		settled := s.Now()
		if err := cmp.Or(s.settle(ctx), ctx.Err()); err != nil || !settled.Before(end) {
			return err
		}
		next, err := s.nextDue(ctx, settled, end)
		if err != nil {
			return err
		}
		if next.After(s.Now()) {
			s.Shop.AdvanceTo(next)
		}
	}
}

// nextDue returns the first moment after one time at which something is due, or latest if that is sooner.
func (s *Sandbox) nextDue(ctx context.Context, after, latest time.Time) (time.Time, error) {
	if at := s.Shop.NextDue(); !at.IsZero() && at.Before(latest) {
		latest = at
	}
	from := record.Sortable(entitlement.At(after) + 1)
	for entry, err := range s.Store.List(ctx, record.Range{List: record.AccountsDue, After: from, Before: record.Sortable(entitlement.At(latest))}) {
		if err != nil {
			return latest, err
		}
		seconds, err := strconv.ParseInt(entry.Cursor[:len(from)], 10, 64)
		return time.Unix(seconds, 0), err
	}
	return latest, nil
}

var calendarSpan = regexp.MustCompile(`^(?:(\d{1,3})y)?\s*(?:(\d{1,3})mo)?\s*(.*)$`)

// later returns the time that is a span after from. A span is a duration as the
// catalogue has them, after any calendar years and months: 1y, 1mo, 1mo2d, 36h.
func later(from time.Time, span string) (time.Time, error) {
	wrong := badInput("by must be a span such as 1y, 1mo, 2w, 30d, 12h or 1mo2d, not %q", span)
	parts := calendarSpan.FindStringSubmatch(strings.TrimSpace(span))
	if parts == nil || parts[0] == "" {
		return from, wrong
	}
	years, _ := strconv.Atoi(parts[1]) // An absent one is zero.
	months, _ := strconv.Atoi(parts[2])
	rest, err := catalog.ParseDuration(cmp.Or(parts[3], "0"))
	if err != nil {
		return from, wrong
	}
	to := from.AddDate(years, months, 0)
	if to.Day() != from.Day() { // The month is too short: as in Stripe's billing, it is its last day.
		to = to.AddDate(0, 0, -to.Day())
	}
	if to = to.Add(rest); to.After(from.AddDate(maxAdvanceYears, 0, 0)) {
		return from, badInput("one advance can be at most %d years", maxAdvanceYears)
	}
	return to, nil
}
