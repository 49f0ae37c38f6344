package reconcile

import (
	"math/rand/v2"
	"sort"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/record"
)

func TestALongListIsReadOnceInFewRounds(t *testing.T) {
	const objects, perPage, perInvocation = 100000, 100, 120
	for name, c := range map[string]struct {
		// gap is the seconds between the n-th newest object and the next.
		gap           func(n int, r *rand.Rand) int
		rounds, calls int
	}{
		"steady":                 {func(_ int, r *rand.Rand) int { return r.IntN(2000) }, 112, 1100},
		"growing":                {func(n int, r *rand.Rand) int { return r.IntN(100 + n/20) }, 112, 1100},
		"with a day's migration": {func(n int, r *rand.Rand) int { return r.IntN(2 + 2000*min(n/20000%4, 1)*min(n/20000%2, 1)) }, 112, 1100},
		"all in one second":      {func(int, *rand.Rand) int { return 0 }, 1000, 1001},
	} {
		created, random := []record.Time{1.8e9}, rand.New(rand.NewPCG(1, 1))
		for n := range objects - 1 {
			created = append(created, created[n]-record.Time(c.gap(n, random)))
		}
		before := func(t record.Time) int { return sort.Search(objects, func(n int) bool { return created[n] < t }) }
		var calls atomic.Int64
		read := func(w billing.Window) (page billing.Page[int], _ error) {
			calls.Add(1)
			n := 0
			if w.Until != 0 {
				n = before(w.Until)
			}
			if after, err := strconv.Atoi(w.After); err == nil {
				n = after + 1
			}
			for end := before(w.From); n < end; n++ {
				if len(page.Items) == perPage {
					page.Next = strconv.Itoa(n - 1)
					break
				}
				page.Items = append(page.Items, n)
			}
			return page, nil
		}

		run, seen, rounds := &record.Run{}, make([]int, objects), 0
		for ; rounds == 0 || run.Cursor != ""; rounds++ {
			worker := &comparison{Reconciler: &Reconciler{Workers: 2}, run: run, lightSteps: rounds % perInvocation}
			items, next, err := readWide(t.Context(), worker, func(n int) record.Time { return created[n] }, read)
			if run.Cursor = next; err != nil {
				t.Fatal(err)
			}
			for _, n := range items {
				seen[n]++
			}
		}
		for n, times := range seen {
			if times != 1 {
				t.Fatalf("%s: object %d was read %d times", name, n, times)
			}
		}
		t.Logf("%s: %d rounds, %d calls", name, rounds, calls.Load())
		if rounds > c.rounds || int(calls.Load()) > c.calls {
			t.Errorf("%s: want at most %d rounds and %d calls", name, c.rounds, c.calls)
		}
	}
}

func TestAWideStepHasAllOfItsPagesInFlightAtOnce(t *testing.T) {
	windows := make([]billing.Window, maxWidth)
	cursor, err := encodeWindows(windows)
	if err != nil {
		t.Fatal(err)
	}
	var asked atomic.Int64
	all := make(chan struct{})
	worker := &comparison{Reconciler: &Reconciler{Workers: 2}, run: &record.Run{Cursor: cursor}, lightSteps: maxWidth}
	_, _, err = readWide(t.Context(), worker, func(int) record.Time { return 0 }, func(billing.Window) (billing.Page[int], error) {
		if asked.Add(1) == maxWidth {
			close(all)
		}
		select {
		case <-all:
		case <-time.After(time.Minute):
			t.Error("a page was asked for only after another had been answered")
		}
		return billing.Page[int]{}, nil
	})
	if err != nil || asked.Load() != maxWidth {
		t.Errorf("%d pages were read, with the error %v", asked.Load(), err)
	}
}
