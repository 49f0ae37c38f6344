package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

const (
	// maxAtOnce is how many events one form acts on, to finish within the gateway's 30 seconds.
	maxAtOnce = 200
	// letterPatience is how much of those goes on clearing dead letters.
	letterPatience = 12 * time.Second
)

// eventRow is an event and whose it is. Account is empty if that is not known, as before a purchase's first read.
type eventRow struct {
	*record.Event
	Account entitlement.AccountID
}

// eventGroup is a page of the events in one status.
type eventGroup struct {
	rows[eventRow]
	Status record.EventStatus
	// Count is of the whole status, and is left out for finished events and under a filter.
	Count prose.Tally
}

type eventsView struct {
	List        list
	Groups      []eventGroup
	DeadLetters int
	// Ticked holds the events that were chosen in a form that failed.
	Ticked map[string]bool
}

func (v *visit) events(ctx context.Context) error { return v.eventsPage(ctx, attempt{}) }

func (v *visit) eventsPage(ctx context.Context, failed attempt) (err error) {
	view := eventsView{List: v.list("events"), Ticked: map[string]bool{}}
	statuses := []record.EventStatus{record.Failed, record.Pending}
	if asked := record.EventStatus(view.List.Get("status")); slices.Contains(record.EventStatuses(), asked) {
		statuses = []record.EventStatus{asked}
	}
	for _, status := range statuses {
		group := eventGroup{Status: status}
		if group.rows, err = v.eventsIn(ctx, view.List.with("status", string(status)), status, pageRows); err != nil {
			return err
		}
		if (status == record.Failed || status == record.Pending) && !view.List.with("status", "").Filtered() {
			if group.Count, err = v.Health.CountEvents(ctx, status); err != nil {
				return err
			}
		}
		view.Groups = append(view.Groups, group)
	}
	if view.DeadLetters, err = v.Health.Letters.Depth(ctx); err != nil {
		return err
	}
	for _, id := range failed.values["event"] {
		view.Ticked[id] = true
	}
	return show(v, "events", "Events", failed, view)
}

func (v *visit) eventsIn(ctx context.Context, l list, status record.EventStatus, size int) (rows[eventRow], error) {
	result := rows[eventRow]{List: l}
	r, err := l.newestFirst(record.EventList(status))
	if err != nil {
		return result, err
	}
	isWanted, err := v.eventFilter(ctx, l.Account)
	if err != nil {
		return result, err
	}
	page, err := pageOf(ctx, v.Store, v.Store.List(ctx, r), size, func(e *record.Event) bool { return e.Status == status && isWanted(e) })
	if err != nil {
		return result, fmt.Errorf("list the %s events: %w", status, err)
	}
	result.Next = l.next(page.Cursor)
	result.Rows, err = v.withAccounts(ctx, page.Records)
	return result, err
}

// eventFilter selects the events about an account's purchases, or about a Stripe id typed in its place.
func (v *visit) eventFilter(ctx context.Context, id entitlement.AccountID) (func(*record.Event) bool, error) {
	if id == "" {
		return func(*record.Event) bool { return true }, nil
	}
	account, err := record.Fetch(ctx, v.Store, record.NewAccount(id))
	if err != nil {
		return nil, err
	}
	access, err := v.Reader.AllSources(ctx, account)
	return func(e *record.Event) bool {
		_, owned := access.Source(e.Group())
		return owned || slices.Contains([]string{e.ID, e.Object, e.Purchase, e.Customer}, string(id))
	}, err
}

// withAccounts names each event's account from its purchase, or else from its customer.
func (v *visit) withAccounts(ctx context.Context, events []*record.Event) ([]eventRow, error) {
	purchases, customers := map[string]*record.Purchase{}, map[string]*record.Customer{}
	var unread []record.Record
	for _, e := range events {
		if purchases[e.Group()] == nil {
			purchases[e.Group()] = record.NewPurchase(e.Group())
			unread = append(unread, purchases[e.Group()])
		}
		if customers[e.Customer] == nil {
			customers[e.Customer] = record.NewCustomer(e.Customer)
			unread = append(unread, customers[e.Customer])
		}
	}
	if err := v.Store.Get(ctx, unread...); err != nil {
		return nil, fmt.Errorf("find the events' accounts: %w", err)
	}
	named := make([]eventRow, len(events))
	for i, e := range events {
		p, c := purchases[e.Group()], customers[e.Customer]
		if named[i] = (eventRow{e, p.Owner.Account}); !p.Exists() {
			named[i].Account = cmp.Or(c.Link, c.Named, c.First.Account)
		}
	}
	return named, nil
}

// eventAction is a form that acts on events, on their own page or on a customer's.
func eventAction(work func(*visit, context.Context) (string, error)) handler {
	return func(v *visit, ctx context.Context) error {
		if v.place.Query != "" {
			return action(work)(v, ctx)
		}
		return v.list("events").act(ctx, work, v.eventsPage)
	}
}

// chosenEvents reads which events a form is about: a row's own, those ticked, or all that have failed.
func (v *visit) chosenEvents(ctx context.Context) (ids []string, err error) {
	switch ids = v.r.PostForm["event"]; {
	case v.field("only") != "":
		return []string{v.field("only")}, nil
	case len(ids) > maxAtOnce:
		return nil, input.Error(fmt.Sprintf("choose at most %d events at once", maxAtOnce))
	case len(ids) > 0:
		return ids, nil
	case v.field("all") == "":
		return nil, input.Error("tick at least one event")
	}
	failed, err := v.Ledger.List(ctx, ledger.Filter{Status: record.Failed, Limit: maxAtOnce, OldestFirst: true})
	for _, event := range failed {
		ids = append(ids, event.ID)
	}
	return ids, err
}

// eachEvent acts on the chosen events and clears their dead letters. It passes over one
// that someone else has dealt with meanwhile, and the words that it returns say so.
func (v *visit) eachEvent(ctx context.Context, ids []string, do func(context.Context, string, record.Actor) error) (done []string, remarks string, err error) {
	for _, id := range ids {
		if err := do(ctx, id, v.actor()); err == nil {
			done = append(done, id)
		} else if !errors.Is(err, ledger.ErrFinished) && !errors.Is(err, ledger.ErrNotFailed) {
			return done, "", err
		}
	}
	if passed := len(ids) - len(done); passed > 0 {
		remarks = fmt.Sprintf(" Left alone, since someone had dealt with it meanwhile: %s.", prose.Count(passed, "event"))
	}
	patient, cancel := context.WithTimeout(ctx, letterPatience)
	defer cancel()
	if err := v.Ledger.DropLetters(patient, v.Health.Letters, done); err != nil {
		v.Log.WarnContext(ctx, "dead letters were left in the queue", "error", err)
		remarks += " Some dead letters could not be cleared yet."
	}
	return done, remarks, nil
}

func (v *visit) replay(ctx context.Context) (string, error) {
	ids, err := v.chosenEvents(ctx)
	if err != nil {
		return "", err
	}
	done, remarks, err := v.eachEvent(ctx, ids, v.Ledger.Retry)
	if len(done) == 0 {
		return "Nothing was queued." + remarks, err
	}
	what := prose.Count(len(done), "event")
	if len(done) == 1 {
		what = done[0]
	}
	return "Queued " + what + " again. Reload in a few seconds to see how it went." + remarks, err
}

func (v *visit) dismissEvents(ctx context.Context) (string, error) {
	ids, err := v.chosenEvents(ctx)
	if err == nil && v.actor().Reason == "" {
		err = input.Error("give a reason for dismissing, for the audit list")
	}
	if err = cmp.Or(err, support.CheckReason(v.actor().Reason)); err != nil {
		return "", err
	}
	done, remarks, err := v.eachEvent(ctx, ids, v.Ledger.Dismiss)
	return "Dismissed " + prose.Count(len(done), "event") + "." + remarks, err
}

// redrive empties the dead-letter queue of what no failed event accounts for.
func (v *visit) redrive(ctx context.Context) (string, error) {
	patient, cancel := context.WithTimeout(ctx, letterPatience)
	defer cancel()
	moved, dropped, err := v.Ledger.Redrive(patient, v.Health.Letters, v.actor())
	notice := fmt.Sprintf("Queued %s again, and dropped %s with nothing left to do.", prose.Count(len(moved), "event"), prose.Count(dropped, "dead letter"))
	if patient.Err() != nil {
		return notice + " There are more: do it again.", nil
	}
	return notice, err
}
