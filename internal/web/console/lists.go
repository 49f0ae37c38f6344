package console

import (
	"context"

	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/support/findings"
)

const (
	// maxRows keeps a list's page quick to read from the table. The CLI lists the rest.
	maxRows = 200
	// overviewRows is how much of each list the first page shows.
	overviewRows = 6
	// maxReports is about a week of daily runs.
	maxReports = 8
)

// listing is the start of a list, and whether there is more.
type listing[T any] struct {
	Rows []T
	More bool
}

// firstRows makes a listing of a read that asked for one more than maxRows.
func firstRows[T any](rows []T, err error) (listing[T], error) {
	return listing[T]{rows[:min(len(rows), maxRows)], len(rows) > maxRows}, err
}

func (v *visit) eventsIn(ctx context.Context, status record.EventStatus) (listing[*record.Event], error) {
	return firstRows(v.Ledger.List(ctx, ledger.Filter{Status: status, Limit: maxRows + 1}))
}

type overviewView struct {
	Failed   listing[*record.Event]
	Findings []findings.Finding
	Reports  []record.Report
	Latest   []*record.Event
	Audit    []*record.Audit
}

func (v *visit) overview(ctx context.Context) (err error) {
	var view overviewView
	if view.Failed, err = v.eventsIn(ctx, record.Failed); err != nil {
		return err
	}
	if view.Findings, err = v.Findings.List(ctx, findings.Query{Window: maxRows}); err != nil {
		return err
	}
	if view.Reports, err = v.Reports(ctx, 1); err != nil {
		return err
	}
	if view.Latest, err = v.Ledger.List(ctx, ledger.Filter{Status: record.Done, Limit: overviewRows}); err != nil {
		return err
	}
	if view.Audit, err = v.Desk.Audit(ctx, support.AuditFilter{Limit: overviewRows}); err != nil {
		return err
	}
	return show(v, "overview", "Overview", attempt{}, view)
}

type eventsView struct{ Failed, Pending listing[*record.Event] }

func (v *visit) events(ctx context.Context) error { return v.eventsPage(ctx, attempt{}) }

func (v *visit) eventsPage(ctx context.Context, failed attempt) (err error) {
	var view eventsView
	if view.Failed, err = v.eventsIn(ctx, record.Failed); err != nil {
		return err
	}
	if view.Pending, err = v.eventsIn(ctx, record.Pending); err != nil {
		return err
	}
	return show(v, "events", "Events", failed, view)
}

func (v *visit) findings(ctx context.Context) error {
	found, err := v.Findings.List(ctx, findings.Query{Window: maxRows})
	if err != nil {
		return err
	}
	// The limit is on accounts read, and each of those counts in at least one finding.
	touched := 0
	for _, f := range found {
		touched += f.Count
	}
	return show(v, "findings", "Findings", attempt{}, listing[findings.Finding]{found, touched >= maxRows})
}

func (v *visit) reconcile(ctx context.Context) error {
	reports, err := v.Reports(ctx, maxReports)
	if err != nil {
		return err
	}
	return show(v, "reconcile", "Reconcile", attempt{}, reports)
}

func (v *visit) audit(ctx context.Context) error {
	entries, err := firstRows(v.Desk.Audit(ctx, support.AuditFilter{Limit: maxRows + 1}))
	if err != nil {
		return err
	}
	return show(v, "audit", "Audit", attempt{}, entries)
}
