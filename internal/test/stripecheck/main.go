// Command stripecheck plays billing stories in a Stripe sandbox, and prints which of paidup's beliefs about Stripe held.
// It is a contributor's tool, and writes to the account: see docs/stripe-check.md.
package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
	"time"
)

func main() {
	standIn := flag.Bool("stand-in", false, "play against paidup's stand-in, in place of the sandbox whose key is in STRIPE_API_KEY")
	browser := flag.Bool("browser", false, "also play the stories in which you finish a page in your browser")
	only := flag.String("run", "", "play only the stories whose names match this `REGEXP`")
	flag.Parse()

	target := account{url: "https://api.stripe.com", key: strings.TrimSpace(os.Getenv("STRIPE_API_KEY")), client: &http.Client{Timeout: time.Minute}, pause: time.Second}
	if *browser {
		target.person = ask
	}
	if *standIn {
		target, _ = newStandIn()
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, target, *only, os.Stdout)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "stripecheck:", err)
		os.Exit(1)
	}
}

// ask has the contributor do something on a page.
func ask(ctx context.Context, t task) {
	fmt.Printf("\nOpen %s\n%s, and then press Enter here.\n", t.url, t.instruction)
	done := make(chan struct{})
	go func() {
		bufio.NewScanner(os.Stdin).Scan()
		close(done)
	}()
	select {
	case <-done:
	case <-ctx.Done():
	}
}

// testKey matches the keys of test mode and of sandboxes. Any other is refused, whatever it may be.
var testKey = regexp.MustCompile(`^(sk|rk|rkcs)_test_\w+$`)

// run plays the stories that match, and fails unless each was played or set aside, and every belief held.
func run(ctx context.Context, target account, only string, out io.Writer) error {
	wanted, err := regexp.Compile(only)
	switch {
	case err != nil:
		return fmt.Errorf("-run: %w", err)
	case target.key == "":
		return errors.New("set STRIPE_API_KEY to a sandbox's secret key, or give -stand-in")
	case !testKey.MatchString(target.key):
		return errors.New("STRIPE_API_KEY is not a sandbox's secret key, which starts sk_test_. This command makes customers and payments, so it takes no other")
	}
	r := report{out: out, counts: map[verdict]int{}}
	for _, s := range stories {
		if wanted.MatchString(s.name) && ctx.Err() == nil {
			r.title(s.name)
			(&play{ctx: ctx, account: target, report: &r}).through(s)
		}
	}
	if len(r.counts) == 0 && ctx.Err() == nil {
		return fmt.Errorf("no story's name matches %q", only)
	}
	r.title(fmt.Sprintf("%d held, %d did not, %d found, %d not tried, %d errors", r.counts[held], r.counts[broke], r.counts[found], r.counts[notTried], r.counts[failed]))
	if r.counts[broke]+r.counts[failed] > 0 {
		return errors.New("not every belief was seen to hold")
	}
	return ctx.Err()
}

type verdict string

const (
	held     verdict = "held"
	broke    verdict = "DID NOT HOLD"
	found    verdict = "found" // the answer to a question on which paidup has no belief
	notTried verdict = "not tried"
	failed   verdict = "ERROR"
)

type report struct {
	out    io.Writer
	counts map[verdict]int
}

func (r *report) title(text string) { _, _ = fmt.Fprintf(r.out, "\n%s\n", text) }

func (r *report) say(v verdict, format string, args ...any) {
	r.counts[v]++
	_, _ = fmt.Fprintf(r.out, "  %-12s  %s\n", v, fmt.Sprintf(format, args...))
}
