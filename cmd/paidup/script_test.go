package main

import (
	"context"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/paidup-dev/paidup/internal/cli"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/web/webhook"
)

func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"paidup": main}) }

// TestScripts runs the command as a user would. Besides testscript's own commands, a script has:
//
//	exits CODE ARGS...  run paidup and check its exit code
//	install             start an installation on the stand-in, and put it in the environment
//	stripe VERB ...     act on the stand-in; buy sets $SUB, $CS, $CUS and $CH, and deliver sets $EVT
//	loadenv FILE        wait for an env file, and load it
//	capture NAME PREFIX set $NAME to the first word in stdout with that prefix
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("AWS_EC2_METADATA_DISABLED", "true")
			env.Values[shopKey{}] = &installation{}
			return os.WriteFile(env.WorkDir+"/catalog.yaml", sample.CatalogYAML, 0o600)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "install": install, "stripe": stripe, "loadenv": loadEnv, "capture": capture,
		},
	})
}

type shopKey struct{}

type installation struct {
	*local.Instance
	shop *stripefake.Stripe
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	process := cli.Process{Stdin: strings.NewReader(ts.Getenv("ANSWER")), Stdout: ts.Stdout(), Stderr: ts.Stderr(), Getenv: ts.Getenv}
	if code := cli.Run(ctx, process, args[1:]); string(rune('0'+code)) != args[0] {
		ts.Fatalf("paidup exited with %d", code)
	}
}

func setEnv(ts *testscript.TestScript, lines []string) {
	for _, line := range lines {
		name, value, _ := strings.Cut(line, "=")
		ts.Setenv(name, value)
	}
}

func install(ts *testscript.TestScript, _ bool, _ []string) {
	ctx, stop := context.WithCancel(context.Background())
	ts.Defer(stop)
	in, options := ts.Value(shopKey{}).(*installation), local.Options{Catalog: new(sample.Catalog())}
	in.shop = sample.Shop(time.Now)
	ts.Check(local.ServeStandIn(ctx, in.shop, sample.WebhookSecret, &options))
	server, err := local.Listen(ctx, local.AnyPort)
	ts.Check(err)
	in.Instance, err = local.New(ctx, options)
	ts.Check(err)
	ts.Check(in.Reconciler.Chores(ctx))
	go server.Serve(in.Routes()) //nolint:errcheck // If it stops, the script's next step fails.
	in.Settings.URL = server.URL
	in.shop.SetEndpoint(server.URL+webhook.Path, sample.WebhookSecret)
	setEnv(ts, in.Settings.Env())
}

func stripe(ts *testscript.TestScript, _ bool, args []string) {
	ctx, in := context.Background(), ts.Value(shopKey{}).(*installation)
	switch args[0] {
	case "buy":
		b := in.shop.CheckOut(stripefake.Checkout{Items: stripefake.One(args[1]), ClientReferenceID: args[2], Email: "buyer@example.com"})
		setEnv(ts, []string{"SUB=" + b.Subscription, "CS=" + b.Session, "CUS=" + b.Customer, "CH=" + b.Charge})
	case "refund":
		in.shop.Refund(args[1], 0)
	case "lose":
		in.shop.TakeEvents()
	case "answers":
		in.shop.Intercept(func(*http.Request) *stripefake.Fault {
			return map[string]*stripefake.Fault{"400": {Status: 400}, "401": {Status: 401}, "503": {Status: 503}}[args[1]]
		})
	case "deliver":
		for _, delivery := range in.shop.Deliver(ctx, in.shop.TakeEvents()...) {
			ts.Setenv("EVT", delivery.Event.ID)
		}
		in.ApplyQueued(ctx)
	default:
		ts.Fatalf("unknown verb %q", args[0])
	}
}

func loadEnv(ts *testscript.TestScript, _ bool, args []string) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if text, err := os.ReadFile(ts.MkAbs(args[0])); err == nil {
			setEnv(ts, strings.Split(strings.TrimSpace(string(text)), "\n"))
			return
		}
	}
	ts.Fatalf("%s did not appear", args[0])
}

func capture(ts *testscript.TestScript, _ bool, args []string) {
	for word := range strings.FieldsSeq(ts.ReadFile("stdout")) {
		if strings.HasPrefix(word, args[1]) {
			ts.Setenv(args[0], word)
			return
		}
	}
	ts.Fatalf("no word starts with %s", args[1])
}
