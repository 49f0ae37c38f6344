package walk

import (
	"context"
	"fmt"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/view"
)

// Report is where the walk stands, and whose access it has corrected.
type Report struct {
	Format   int64     `json:"format"`
	Finished bool      `json:"finished"`
	Began    view.Time `json:"began,omitempty"`
	// Step is empty until the deploy has had time to settle, and Stopped unless the step is failing.
	Step    string `json:"step,omitempty"`
	Visited int    `json:"visited"`
	Stopped string `json:"stopped,omitempty"`
	// Corrections is oldest first.
	Corrections []Correction `json:"corrections"`
}

// Correction is a change that the present rules made to an account's access when one of its purchases was read again.
type Correction struct {
	Account entitlement.AccountID `json:"account"`
	view.Change
	// Reason is the new decision in words.
	Reason string `json:"reason"`
}

// Report reads the state of the latest walk, and every correction since it began.
func (w *Walker) Report(ctx context.Context) (Report, error) {
	state, err := record.ReadUpgrade(ctx, w.Store)
	if err != nil {
		return Report{}, fmt.Errorf("read the state of the upgrade: %w", err)
	}
	r := Report{
		Format: record.Format, Finished: state.Finished(), Began: state.Began,
		Step: state.Step, Visited: state.Visited, Stopped: state.Stopped, Corrections: []Correction{},
	}
	// Events can reach the new functions before the reconciler first runs.
	since := record.Range{List: record.Corrections, After: record.Sortable(max(state.Began.Add(-Settle), 0))}
	for page, err := range record.Pages[record.Change](ctx, w.Store, w.Store.List(ctx, since)) {
		accounts := view.All(page.Records, (*record.Change).Account)
		if err == nil {
			err = record.GetAll(ctx, w.Store, accounts)
		}
		if err != nil {
			return Report{}, fmt.Errorf("read the corrections: %w", err)
		}
		for i, change := range page.Records {
			r.Corrections = append(r.Corrections, Correction{accounts[i].ID, view.OfChange(change), change.Decision.Reason()})
		}
	}
	return r, nil
}
