package sim

import (
	"cmp"
	"os"
	"strconv"
	"strings"
	"testing"

	diff "github.com/google/go-cmp/cmp"
)

func TestSeeds(t *testing.T) {
	seeds, err := strconv.ParseUint(cmp.Or(os.Getenv("SIM_SEEDS"), "30"), 10, 64)
	if err != nil || seeds < 4 {
		t.Fatalf("SIM_SEEDS is %q; it must be a number, and at least 4 to cover each mode", os.Getenv("SIM_SEEDS"))
	}
	tally, failures := RunMany(1, seeds, 1)
	if len(failures) > 0 {
		t.Fatal(failures[0])
	}
	if min(tally.Purchases, tally.Deliveries, tally.Faults, tally.Crashes, tally.Conflicts, tally.Notifications, tally.Spends) == 0 {
		t.Errorf("the seeds left something untried: %s", tally)
	}
	t.Log(tally)
}

func TestASeedReplaysExactly(t *testing.T) {
	traceOf := func(seed uint64) []string {
		var trace strings.Builder
		if _, failure := Run(seed, &trace); failure != nil {
			t.Error(failure)
		}
		return strings.Split(trace.String(), "\n")
	}
	var previous []string
	for seed := range uint64(9) {
		first := traceOf(seed)
		if d := diff.Diff(first, traceOf(seed)); d != "" {
			t.Fatalf("seed %d ran differently the second time:\n%s", seed, d)
		}
		if diff.Equal(first, previous) {
			t.Fatalf("seed %d ran just as the one before", seed)
		}
		previous = first
	}
}
