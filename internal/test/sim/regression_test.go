package sim

import (
	"context"
	"errors"
	"testing"

	"github.com/paidup-dev/paidup/internal/app"
)

// Seeds change whenever the code makes one call more or fewer, so what a seed has found is kept here as a story.

func TestSupportsSyncReportsATableThatIsDown(t *testing.T) {
	w := newWorld(1, nil)
	w.weather = weather{stormy: true, down: [services]bool{dynamoDB: true}}
	var err error
	w.spawn("sync", func(ctx context.Context, a *app.App) error {
		_, err = a.Desk.Sync(ctx, "sub_000001", operator)
		return err
	}, nil)
	w.drain()
	if w.failure != nil || !errors.Is(err, errRefused) {
		t.Errorf("got %v and the failure %v; want the table's error alone", err, w.failure)
	}
}
