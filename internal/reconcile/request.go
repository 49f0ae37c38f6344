package reconcile

import (
	"context"

	"github.com/paidup-dev/paidup/internal/record"
)

// Request asks, on the record, for a comparison at the next tick, or after the one under way.
func (r *Reconciler) Request(ctx context.Context, by record.Actor) error {
	schedule, err := record.Fetch(ctx, r.Store, record.NewSchedule())
	if err != nil {
		return err
	}
	request := record.NewRunRequest()
	request.After = schedule.Latest
	return r.Store.Commit(ctx, record.Set(request), record.Set(record.NewAudit(r.Now(), by, record.ActionReconcile, "", "")))
}

// Requested reports whether a comparison has been asked for and has not begun.
func (r *Reconciler) Requested(ctx context.Context) (bool, error) {
	schedule, request := record.NewSchedule(), record.NewRunRequest()
	err := r.Store.Get(ctx, schedule, request)
	return request.Exists() && request.After == schedule.Latest, err
}
