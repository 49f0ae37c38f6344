package laws

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

var (
	firstSeed = flag.Uint64("from", 1, "the seed of the first story")
	stories   = flag.Uint64("stories", 200, "how many stories each suite plays")
	retold    = flag.Int("retell", 1, "how many failing stories to shrink and retell for each law")
)

func TestMain(m *testing.M) {
	debug.SetGCPercent(800) // A story keeps little and allocates much.
	os.Exit(m.Run())
}

// suite is a kind of story, and the laws that it is held to.
type suite struct {
	catalog entitlement.Catalog
	// opening is every story's first step. The others are drawn from verbs.
	opening *verb
	verbs   []*verb
	// maxSteps bounds a story's length.
	maxSteps int
	// watch is called for each new world, and adds the laws' hooks to it.
	watch func(*world)
}

// verb is something that can happen. Do returns what happened in words, or "" if it cannot happen now.
// It must not ask paidup whether it can, so that a story is the same at Stripe with and without its detours.
type verb struct {
	weight int
	do     func(*world, *dice) string
}

// step is a verb and its choices. It can be played in any state, so a story stays playable as it shrinks.
type step struct {
	verb  *verb
	rolls [12]uint8
}

// dice deals out a step's choices. Shrinking turns rolls to zero, so put the plainest option first.
type dice struct {
	rolls []uint8
}

func roll[T any](d *dice, options ...T) T {
	n := int(d.rolls[0])
	d.rolls = d.rolls[1:]
	return options[n%len(options)]
}

// oneIn is true once in n rolls, and false for a roll of zero.
func (d *dice) oneIn(n int) bool { return roll(d, append(make([]bool, n-1), true)...) }

func drawStep(r *rand.Rand, v *verb) step {
	s := step{verb: v}
	for i := range s.rolls {
		s.rolls[i] = uint8(r.UintN(240)) // Most counts of options divide 240.
	}
	return s
}

// invent plays a seed's story. Each seed leaves out some verbs, so that the rest meet more often.
func (s *suite) invent(seed uint64) *world {
	r := rand.New(rand.NewPCG(seed, 0))
	var bag []*verb
	for _, v := range s.verbs {
		if r.IntN(4) > 0 {
			bag = append(bag, slices.Repeat([]*verb{v}, v.weight)...)
		}
	}
	w := newWorld(s, false)
	w.take(drawStep(r, s.opening))
	length := 3 + r.IntN(s.maxSteps-2)
	for try := 0; len(bag) > 0 && len(w.steps) < length && try < 10*length; try++ {
		w.take(drawStep(r, bag[r.IntN(len(bag))]))
	}
	w.finish()
	return w
}

// replay plays given steps to the end.
func (s *suite) replay(steps []step) *world {
	w := newWorld(s, false)
	for _, next := range steps {
		w.take(next)
	}
	w.finish()
	return w
}

// shrink drops steps and makes choices plainer for as long as the law still breaks.
func (s *suite) shrink(w *world, broken law) *world {
	try := func(steps []step) bool {
		shorter := s.replay(steps)
		if shorter.breaches[broken] != "" {
			w = shorter
		}
		return w == shorter
	}
	for progress := true; progress; {
		progress = false
		for i := len(w.steps) - 1; i >= 0; i-- {
			progress = i < len(w.steps) && try(slices.Delete(slices.Clone(w.steps), i, i+1)) || progress
		}
		for i := 0; i < len(w.steps); i++ {
			for j := range w.steps[i].rolls {
				if steps := slices.Clone(w.steps); i < len(steps) && steps[i].rolls[j] != 0 {
					steps[i].rolls[j] = 0
					progress = try(steps) || progress
				}
			}
		}
	}
	return w
}

// run plays the stories that the flags ask for, on every core.
func (s *suite) run(t *testing.T) {
	t.Helper()
	var (
		next    atomic.Uint64
		mu      sync.Mutex
		workers sync.WaitGroup
		failed  = map[law][]uint64{}
		tried   = map[law]int{}
	)
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for n := next.Add(1); n <= *stories; n = next.Add(1) {
				seed := *firstSeed + n - 1
				w := s.invent(seed)
				mu.Lock()
				for l := range w.breaches {
					failed[l] = append(failed[l], seed)
				}
				for l := range w.tried {
					tried[l]++
				}
				mu.Unlock()
			}
		})
	}
	workers.Wait()
	for _, l := range slices.Sorted(maps.Keys(tried)) {
		seeds := slices.Sorted(slices.Values(failed[l]))
		t.Logf("%s: tried by %d of %d stories, broken by %d %v", l, tried[l], *stories, len(seeds), seeds)
		for _, seed := range seeds[:min(len(seeds), *retold)] {
			w := s.shrink(s.invent(seed), l)
			t.Errorf("%s is broken by -from %d -stories 1, which shrinks to:\n%s", l, seed, w.breaches[l])
		}
		if len(seeds) > 0 {
			t.Fail()
		}
	}
}

// law names what a story can break.
type law string

// playable is broken by an error from paidup, since a story has no faults.
const playable law = "every request succeeds"

// demand notes that the story has put a law to the test, and retells it so far if that is the law's first breach.
func (w *world) demand(l law, holds bool, format string, args ...any) {
	if w.tried[l] = true; !holds && w.breaches[l] == "" {
		w.breaches[l] = fmt.Sprintf("%s\n%s BUT %s\n%s", strings.Join(w.diary, "\n"), when(w.now()), fmt.Sprintf(format, args...), w.invoicesInWords())
	}
}
