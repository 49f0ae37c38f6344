// Simulate runs paidup under seeded faults and checks its guarantees.
package main

import (
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/paidup-dev/paidup/internal/test/sim"
)

// gcPercent trades memory for speed: a run keeps little and allocates much.
const gcPercent = 800

func main() {
	seed := flag.Uint64("seed", 0, "run this one seed")
	seeds := flag.Uint64("seeds", 200, "how many seeds to run")
	from := flag.Uint64("from", 1, "the first seed")
	maxFailures := flag.Int("failures", 1, "stop after this many seeds have failed")
	verbose := flag.Bool("v", false, "print every step of the seed given with -seed")
	flag.Parse()
	one := false
	flag.Visit(func(f *flag.Flag) { one = one || f.Name == "seed" })
	if flag.NArg() > 0 || *verbose && !one || *seeds == 0 {
		fmt.Fprintln(os.Stderr, "usage: simulate -seed N [-v], or simulate [-from N] [-seeds N] [-failures N] with at least one seed")
		os.Exit(2)
	}
	if one {
		*from, *seeds = *seed, 1
	}
	debug.SetGCPercent(gcPercent)

	var (
		began    = time.Now()
		tally    sim.Tally
		failures []*sim.Failure
	)
	if *verbose {
		var failure *sim.Failure
		if tally, failure = sim.Run(*seed, os.Stdout); failure != nil {
			failures = append(failures, failure)
		}
	} else {
		tally, failures = sim.RunMany(*from, *seeds, *maxFailures)
	}
	for _, failure := range failures {
		fmt.Println(failure)
	}
	if len(failures) > 0 {
		os.Exit(1)
	}
	fmt.Printf("seeds %d to %d passed in %s: %s\n", *from, *from+*seeds-1, time.Since(began).Round(time.Millisecond), tally)
}
