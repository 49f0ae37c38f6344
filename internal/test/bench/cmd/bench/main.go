// Command bench measures the real function binaries. Run it from the
// repository's root, on Linux, with aws-lambda-rie on PATH.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"

	"github.com/paidup-dev/paidup/internal/test/bench"
)

func main() {
	scale := flag.Int("scale", 1, "multiply the size of the burst, the comparisons and the sign-ups by this")
	headline := flag.Bool("headline", false, "run "+strings.Join(bench.Headline(), ", "))
	flag.Usage = func() {
		fmt.Fprintf(os.Stderr, "usage: bench [-scale N] [-headline] [%s]...\n", strings.Join(bench.Names(), " | "))
		flag.PrintDefaults()
	}
	flag.Parse()
	names := flag.Args()
	if *headline {
		names = append(bench.Headline(), names...)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := bench.Run(ctx, os.Stdout, *scale, names)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}
