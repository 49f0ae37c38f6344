package reconcile

import (
	"context"

	"github.com/paidup-dev/paidup/internal/record"
)

// Request asks, on the record, for a comparison at the next tick, or after the one under way.
// One that failed and is being left for a while is resumed at the next tick.
func (r *Reconciler) Request(ctx context.Context, by record.Actor) error {
	schedule, last, err := r.latest(ctx)
	if err != nil {
		return err
	}
	request := record.NewRunRequest()
	request.After = schedule.Latest
	writes := []record.Write{record.Set(request), record.Set(record.NewAudit(r.Now(), by, record.ActionReconcile, "", ""))}
	if last != nil && last.RetryAt > r.now() {
		last.RetryAt, writes = 0, append(writes, record.Put(last))
	}
	return r.Store.Commit(ctx, writes...)
}

// Requested reports whether a comparison has been asked for and has not begun.
func (r *Reconciler) Requested(ctx context.Context) (bool, error) {
	schedule, request := record.NewSchedule(), record.NewRunRequest()
	err := r.Store.Get(ctx, schedule, request)
	return request.Exists() && request.After == schedule.Latest, err
}
