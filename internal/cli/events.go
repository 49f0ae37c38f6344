package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/text/prose"
	"github.com/paidup-dev/paidup/internal/text/when"
	"github.com/paidup-dev/paidup/internal/view"
)

func (s *session) eventsCommand() *cobra.Command {
	return family("events", "List, show, replay and dismiss the events in the ledger", s.eventsList(), s.eventsShow(), s.eventsReplay(), s.eventsDismiss())
}

// statusFlag takes an event's status.
type statusFlag struct{ into *record.EventStatus }

func (f statusFlag) Type() string   { return "STATUS" }
func (f statusFlag) String() string { return "" }

func (f statusFlag) Set(text string) error {
	if *f.into = record.EventStatus(strings.ToLower(text)); !slices.Contains(record.EventStatuses(), *f.into) {
		return errors.New("use pending, failed, done or ignored")
	}
	return nil
}

func filterFlags(cmd *cobra.Command, f *ledger.Filter) {
	cmd.Flags().Var(statusFlag{&f.Status}, "status", "only pending, failed, done or ignored events")
	sinceFlag(cmd, &f.Since)
	cmd.Flags().Var(timeFlag{&f.Until, when.End}, "until", "only before this time, or up to the end of this date")
}

func (s *session) eventsList() *cobra.Command {
	var f ledger.Filter
	cmd := &cobra.Command{
		Use: "list", Short: "List events, newest first", Args: takes(0, 0),
		RunE: s.reading(func(ctx context.Context, a *app.App, _ []string) error {
			events, err := a.Ledger.List(ctx, f)
			if err != nil {
				return err
			}
			s.noteLimit(len(events), f.Limit)
			return show(s, view.All(events, view.OfEvent), func() { s.printEvents(events, "No events.") })
		}),
	}
	filterFlags(cmd, &f)
	limitFlag(cmd, &f.Limit)
	return cmd
}

func (s *session) printEvents(events []*record.Event, empty string) {
	s.table("Received|Event|Type|Purchase|Status|Tries|Reason", empty, rowsOf(events, func(e *record.Event) []string {
		return []string{stamp(e.Received), e.ID, e.Type, e.Purchase, string(e.Status), strconv.Itoa(e.Attempts), e.Reason}
	}))
}

func (s *session) eventsShow() *cobra.Command {
	return &cobra.Command{
		Use: "show EVENT", Short: "Show one event", Args: takes(1, 1),
		RunE: s.reading(func(ctx context.Context, a *app.App, args []string) error {
			e, err := a.Ledger.Event(ctx, args[0])
			if err != nil {
				return fmt.Errorf("%w; to ask Stripe about it, run paidup explain", err)
			}
			return show(s, view.OfEvent(e), func() {
				s.table("", "", slices.DeleteFunc([][]string{
					{"Event", e.ID}, {"Type", e.Type}, {"About", e.Object}, {"Purchase", e.Purchase}, {"Customer", e.Customer},
					{"Received", stamp(e.Received)}, {"Status", string(e.Status)}, {"Reason", e.Reason},
					{"Attempts", strconv.Itoa(e.Attempts)}, {"Finished", stamp(e.Finished)},
				}, func(row []string) bool { return row[1] == "" }))
			})
		}),
	}
}

// queued lists the events that a command has put on the queue.
type queued struct {
	Queued []string `json:"queued"`
	// Dropped counts the dead letters whose events had already finished.
	Dropped int `json:"dropped,omitempty"`
}

func (s *session) showQueued(q queued) error {
	return show(s, q, func() {
		s.say("%s queued. Follow with: paidup events list", prose.Count(len(q.Queued), "event"))
		if q.Dropped > 0 {
			s.say("%s dropped, with nothing left to do.", prose.Count(q.Dropped, "dead letter"))
		}
	})
}

func (s *session) eventsReplay() *cobra.Command {
	var f ledger.Filter
	cmd := withReason(&cobra.Command{
		Use: "replay (EVENT... | --status STATUS | --since TIME)", Short: "Queue events again, which is always safe",
		RunE: s.acting(func(ctx context.Context, a *app.App, by record.Actor, ids []string) error {
			if named, filtered := len(ids) > 0, f != (ledger.Filter{}); named == filtered {
				return errors.New("name the events to replay, or select them with --status, --since and --until; not both")
			} else if filtered {
				f.OldestFirst = true
				events, err := a.Ledger.List(ctx, f)
				if err != nil {
					return err
				}
				for _, event := range events {
					if event.Kind != "" {
						ids = append(ids, event.ID)
					}
				}
			}
			progress := s.newBar()
			defer progress.clear()
			replay := a.Ledger.Replay
			if f.Status == record.Failed || f.Status == record.Pending {
				replay = a.Ledger.Retry // One that is dismissed while the rest are queued stays dismissed.
			}
			done := []string{}
			for i, id := range ids {
				if err := replay(ctx, id, by); err == nil {
					done = append(done, id)
				} else if !errors.Is(err, ledger.ErrFinished) {
					return fmt.Errorf("%w (%s queued before it)", err, prose.Count(len(done), "event"))
				}
				progress.set("Events queued", i+1, len(ids))
			}
			progress.clear()
			if err := a.Ledger.DropLetters(ctx, a.DeadLetters, done); err != nil {
				s.note("The events are queued, but their dead letters may remain (%v). To drop them: paidup dlq redrive", err)
			}
			return s.showQueued(queued{Queued: done})
		}),
	})
	filterFlags(cmd, &f)
	return cmd
}

func (s *session) eventsDismiss() *cobra.Command {
	return withReason(&cobra.Command{
		Use: "dismiss EVENT --reason TEXT", Short: "Give up on a failed event that can never be applied", Args: takes(1, 1),
		RunE: s.acting(func(ctx context.Context, a *app.App, by record.Actor, args []string) error {
			if err := a.Ledger.Dismiss(ctx, args[0], by); err != nil {
				return err
			}
			event, err := a.Ledger.Event(ctx, args[0])
			if err != nil {
				return err
			}
			return show(s, view.OfEvent(event), func() { s.say("%s is dismissed. To drop its dead letter: paidup dlq redrive", event.ID) })
		}),
	})
}

func (s *session) dlqCommand() *cobra.Command {
	return family("dlq", "List and redrive the dead letters",
		&cobra.Command{
			Use: "list", Short: "List the dead letters, and leave them in place", Args: takes(0, 0),
			RunE: s.reading(func(ctx context.Context, a *app.App, _ []string) error {
				events, err := a.Ledger.Peek(ctx, a.DeadLetters)
				if err != nil {
					return err
				}
				return show(s, view.All(events, view.OfEvent), func() { s.printEvents(events, "No dead letters.") })
			}),
		},
		withReason(&cobra.Command{
			Use: "redrive", Short: "Queue the dead letters again, and drop those whose events have since finished", Args: takes(0, 0),
			RunE: s.acting(func(ctx context.Context, a *app.App, by record.Actor, _ []string) error {
				moved, dropped, err := a.Ledger.Redrive(ctx, a.DeadLetters, by)
				if err != nil {
					return err
				}
				return s.showQueued(queued{moved, dropped})
			}),
		}),
	)
}
