package health

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/ops/secret"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

const (
	// DeliveryWindow is how far back a missing event shows: the hourly catch-up fetches older ones.
	DeliveryWindow = time.Hour
	// deliveryTime is how long Stripe is given to deliver an event.
	deliveryTime = time.Minute
	// stripePatience keeps a page from waiting on a Stripe that is down.
	stripePatience = 5 * time.Second
)

// Connection checks, with one call, that Stripe answers to the key and that its events arrive.
func (c *Checker) Connection(ctx context.Context) (Check, error) {
	schedule, err := record.Fetch(ctx, c.Store, record.NewSchedule())
	if err != nil {
		return Check{}, err
	}
	call, cancel := context.WithTimeout(ctx, stripePatience)
	defer cancel()
	events, err := recentEvents(call, c.Stripe, ledger.EventTypes(), max(c.now().Add(-DeliveryWindow), schedule.Installed))
	sent := prose.Tally{N: len(events), Floor: len(events) >= sample}.Of("event") + " in the last hour"
	switch {
	case errors.Is(err, secret.ErrNotSet):
		return found(Problem, "no key is stored").mend("run paidup setup").means("paidup is not connected to Stripe, so no payment gives access"), nil
	case errors.Is(err, billing.ErrRefused):
		return found(Problem, "%v", err).mend("run paidup doctor, which says whether to edit the key or replace it").
			means("Stripe refuses paidup's key, so new payments give no access yet"), nil
	case errors.Is(err, billing.ErrUnavailable), call.Err() != nil && err != nil:
		return found(Problem, "%v", err).mend("see whether Stripe reports an outage; paidup catches up by itself afterwards").
			means("Stripe is not answering, so new payments give no access yet"), nil
	case err != nil:
		return Check{}, err
	case c.Local():
		return found(OK, "it answers to the key").means("Stripe is answering. %s", sent), nil
	}
	check, err := c.arrivalOf(ctx, events, Problem)
	if check.Status == NotChecked {
		check.Status = OK
	}
	check.Meaning += ". " + sent
	return check, err
}

// Deliveries looks in the ledger for Stripe's latest event of those types. Nothing else shows that the
// stored secret is the one Stripe signs with. An event that never arrived gives the status missed.
func (c *Checker) Deliveries(ctx context.Context, stripe Stripe, types []string, since record.Time, missed Status) (Check, error) {
	events, err := recentEvents(ctx, stripe, types, since)
	if err != nil {
		return Check{}, err
	}
	return c.arrivalOf(ctx, events, missed)
}

func recentEvents(ctx context.Context, stripe Stripe, types []string, since record.Time) ([][]byte, error) {
	page, err := stripe.Events(ctx, types[:min(len(types), billing.MaxEventTypes)], since, "")
	return page.Items, err
}

func (c *Checker) arrivalOf(ctx context.Context, newestFirst [][]byte, missed Status) (Check, error) {
	const (
		mend    = "see the endpoint's deliveries in the Dashboard; if they were answered 400, store its secret with paidup setup --rotate-secret"
		meaning = "Stripe's messages are not arriving, so payments take up to an hour to give access"
	)
	for _, body := range newestFirst {
		var event struct {
			ID, Type string
			Created  int64
		}
		if err := json.Unmarshal(body, &event); err != nil {
			return Check{}, fmt.Errorf("read one of Stripe's events: %w", err)
		}
		created := entitlement.Time(event.Created)
		switch ours, err := record.Fetch(ctx, c.Store, record.NewEvent(event.ID)); {
		case err != nil:
			return Check{}, err
		case ours.Fetched && ours.Received >= created.Add(deliveryTime):
			return found(Warning, "Stripe's event %s (%s) of %s had to be fetched by the hourly catch-up", event.ID, event.Type, created).mend(mend).means(meaning), nil
		case ours.Exists():
			return found(OK, "Stripe's recent event %s is in the ledger", event.ID).means("Stripe is answering, and its messages arrive"), nil
		case created.Add(deliveryTime) <= c.now():
			return found(missed, "Stripe's event %s (%s) of %s never arrived", event.ID, event.Type, created).mend(mend).means(meaning), nil
		}
	}
	return found(NotChecked, "Stripe has had no event to deliver lately").means("Stripe is answering"), nil
}
