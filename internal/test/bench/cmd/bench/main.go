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
	scale := flag.Int("scale", 1, "multiply the size of the burst and of the reconcile by this")
	flag.Usage = func() {
		fmt.Fprintf(os.Stderr, "usage: bench [-scale N] [%s]...\n", strings.Join(bench.Names(), " | "))
		flag.PrintDefaults()
	}
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := bench.Run(ctx, os.Stdout, *scale, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}
