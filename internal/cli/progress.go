package cli

import (
	"sync"
	"time"

	"github.com/jedib0t/go-pretty/v6/progress"
	"golang.org/x/time/rate"
)

const (
	// redrawEvery is also the longest that a command waits for its bar to go.
	redrawEvery = 100 * time.Millisecond
	// logEvery is how often progress is written where it cannot be redrawn.
	logEvery = 5 * time.Second
)

// bar shows progress on stderr: redrawn in place on a terminal, and as an occasional line elsewhere.
type bar struct {
	s       *session
	log     rate.Sometimes
	tracker *progress.Tracker
	drawing sync.WaitGroup
}

func (s *session) newBar() *bar { return &bar{s: s, log: rate.Sometimes{Interval: logEvery}} }

// set shows that done of total are finished. With a total of zero, the end is not known.
func (b *bar) set(label string, done, total int) {
	if _, is := terminal(b.s.Stderr); !is {
		b.log.Do(func() {
			if total > 0 {
				b.s.note("%s: %d of %d", label, done, total)
			} else {
				b.s.note("%s: %d", label, done)
			}
		})
		return
	}
	if b.tracker == nil || b.tracker.Message != label {
		b.clear()
		b.tracker = &progress.Tracker{Message: label, Total: int64(total), RemoveOnCompletion: true}
		w := progress.NewWriter()
		w.SetOutputWriter(b.s.Stderr)
		w.SetUpdateFrequency(redrawEvery)
		w.SetAutoStop(true)
		w.Style().Visibility.Percentage = total > 0
		w.AppendTracker(b.tracker)
		b.drawing.Go(w.Render)
	}
	b.tracker.SetValue(int64(done))
}

// clear removes the bar, to make way for the result.
func (b *bar) clear() {
	if b.tracker != nil {
		b.tracker.MarkAsDone()
		b.drawing.Wait()
	}
}
