package console

import (
	"context"

	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support/health"
)

// overviewRows is how much of each list the first page shows.
const overviewRows = 6

// checkRow is a check as the overview shows it.
type checkRow struct {
	health.Check
	Label string
	// Page is the address, under Path, that has more about it, if there is one.
	Page string
}

// Address is where Page is.
func (c checkRow) Address() string { return Path + "/" + c.Page }

// Tone names the check's colour. One that could not look at anything has none.
func (c checkRow) Tone() string {
	return map[health.Status]string{health.OK: "good", health.Warning: "warn", health.Problem: "bad"}[c.Status]
}

var checkRows = map[string]checkRow{
	health.AccessCheck:        {Label: "Access checks"},
	health.StripeCheck:        {Label: "Stripe", Page: "events?status=done"},
	health.EventsCheck:        {Label: "Events", Page: "events"},
	health.DeadLettersCheck:   {Label: "Dead letters", Page: "events"},
	health.FindingsCheck:      {Label: "Findings", Page: "findings"},
	health.ReconcileCheck:     {Label: "Daily comparison", Page: "reconcile"},
	health.NotificationsCheck: {Label: "Notifications", Page: "notifications"},
}

type overviewView struct {
	Checks             []checkRow
	Problems, Warnings int
	Latest             []eventRow
	Audit              []auditRow
}

// notifications lists the first of the messages that are waiting to be delivered.
func (v *visit) notifications(ctx context.Context) error {
	waiting, err := v.Health.Outbox.Waiting(ctx, pageRows)
	if err != nil {
		return err
	}
	return show(v, "notifications", "Notifications", attempt{}, waiting)
}

func (v *visit) overview(ctx context.Context) error {
	var view overviewView
	for _, check := range v.Health.All(ctx, func(err error) { v.Log.ErrorContext(ctx, "a check failed", "error", err) }) {
		row := checkRows[check.Name]
		row.Check = check
		view.Checks = append(view.Checks, row)
		switch check.Status {
		case health.Problem:
			view.Problems++
		case health.Warning:
			view.Warnings++
		case health.OK, health.NotChecked:
		}
	}
	latest, err := v.eventsIn(ctx, v.list("events"), record.Done, overviewRows)
	if err != nil {
		return err
	}
	actions, err := v.auditRows(ctx, v.list("audit"), overviewRows)
	if err != nil {
		return err
	}
	view.Latest, view.Audit = latest.Rows, actions.Rows
	return show(v, "overview", "Overview", attempt{}, view)
}
