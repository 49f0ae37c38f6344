package reconcile

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/record"
)

// Stripe gives a list one page after another. To read several at once, a long list is
// cut into windows of creation time as it is read, each with a cursor of its own.
const (
	// maxWidth is how many pages are read at once, unless there is only one worker. With lightCalls for each, a step still fits pageTime.
	maxWidth = 12
	// narrowSteps is how many steps come before any cut, so that a short list costs no extra call.
	narrowSteps = 10
	// windowPages is the size that a window is cut to. Each costs at most one extra call.
	windowPages = 12
	// lightCalls is the most calls by id, for each page, with which a wide step is still short.
	lightCalls = 10
)

// width is how many pages the next step may read. It starts from one in each invocation, and
// again after a step with much to repair, so that every step fits within the lease.
func (c *comparison) width() int { return min(c.lightSteps+1, maxWidth) }

// readWide reads the next page of each of the first windows, and returns their items and the next cursor.
func readWide[T any](ctx context.Context, c *comparison, created func(T) record.Time, read func(billing.Window) (billing.Page[T], error)) (items []T, next string, err error) {
	windows, err := decodeWindows(c.run.Cursor)
	if err != nil {
		return nil, "", err
	}
	pages := make([]billing.Page[T], min(len(windows), c.width()))
	var group errgroup.Group
	if c.Workers <= 1 {
		group.SetLimit(1)
	}
	for i := range pages {
		group.Go(func() (err error) {
			pages[i], err = withRetry(ctx, c.Reconciler, func() (billing.Page[T], error) { return read(windows[i]) })
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, "", err
	}
	c.pagesRead = len(pages)
	var left []billing.Window
	room := c.width() - len(windows)
	for _, page := range pages {
		if page.Next == "" {
			room++
		}
	}
	for i, page := range pages {
		if items = append(items, page.Items...); page.Next == "" {
			continue
		}
		w := windows[i]
		w.After = page.Next
		oldest := created(page.Items[len(page.Items)-1])
		span := windowPages * max(created(page.Items[0])-oldest, 1)
		if room > 0 && c.lightSteps >= narrowSteps && oldest-w.From > 2*span {
			left = append(left, billing.Window{From: w.From, Until: oldest - span})
			w.From, room = oldest-span, room-1
		}
		left = append(left, w)
	}
	next, err = encodeWindows(append(left, windows[len(pages):]...))
	return items, next, err
}

// encodeWindows makes a cursor. That of an uncut list is the id to go on after, as in any other phase.
func encodeWindows(windows []billing.Window) (string, error) {
	switch {
	case len(windows) == 0:
		return "", nil
	case len(windows) == 1 && windows[0] == billing.Window{After: windows[0].After}:
		return windows[0].After, nil
	}
	text, err := json.Marshal(windows)
	return string(text), err
}

func decodeWindows(cursor string) (windows []billing.Window, err error) {
	if !strings.HasPrefix(cursor, "[") {
		return []billing.Window{{After: cursor}}, nil
	}
	if err := json.Unmarshal([]byte(cursor), &windows); err != nil {
		return nil, fmt.Errorf("read the run's cursor: %w", err)
	}
	return windows, nil
}
