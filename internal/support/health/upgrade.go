package health

import (
	"context"
	"time"

	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

const (
	// upgradeStalled is twice the wait with which an upgrade starts. After that it saves its place every minute.
	upgradeStalled = 30 * time.Minute
	// correctionsShown is how long after an upgrade the check points to what it corrected.
	correctionsShown = 7 * 24 * time.Hour
)

// Upgrade checks that the walk which follows a deploy of a new storage format has finished, or is moving.
func (c *Checker) Upgrade(ctx context.Context) (Check, error) {
	const follow = "follow it with paidup upgrade; until it has finished, accounts keep the access that they have and the catalogue cannot be changed"
	switch state, err := record.ReadUpgrade(ctx, c.Store); {
	case err != nil:
		return Check{}, err
	case state.Finished():
	case state.Stopped != "":
		return found(Problem, "it stopped while %s", state.Stopped).mend("put that right; the reconciler tries again each minute"), nil
	case state.Target == record.Format && c.older(state.Saved, upgradeStalled):
		return found(Problem, "it has not moved since %s", state.Saved).mend(readReconcilerLog + ", or run paidup upgrade --now"), nil
	case state.Step == "":
		return found(Warning, "it is waiting for the deploy to settle").mend(follow), nil
	default:
		return found(Warning, "it is %s, and has looked at %s", state.Step, prose.Count(state.Visited, "record")).mend(follow), nil
	}
	corrected, err := c.count(ctx, record.Range{List: record.Corrections, After: record.Sortable(c.now().Add(-correctionsShown))})
	if corrected.N > 0 {
		return found(Warning, "it has finished, and corrected the access of %s", corrected.Of("purchase")).mend("see them with paidup upgrade"), err
	}
	return found(OK, "the table is up to date, in storage format %d", record.Format), err
}
