package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/paidup-dev/paidup/internal/aws/stack"
	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/ops/secret"
	"github.com/paidup-dev/paidup/internal/sandbox"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/web/console"
	"github.com/paidup-dev/paidup/internal/web/webhook"
)

// maxQuota is more than this process could serve.
const maxQuota = 100000

type devFlags struct {
	listen, catalog, stripeURL, notifyURL, envFile, samEnv string
	data, seed, forwardTo, forwardVersion                  string
	noWorkers, empty                                       bool
	quota                                                  int
	tableLatency                                           time.Duration
}

// devInfo is what dev prints once it is ready.
type devInfo struct {
	URL          string `json:"url"`
	APIKey       string `json:"api_key"`
	Console      string `json:"console"`
	Stripe       string `json:"stripe"`
	NotifySecret string `json:"notify_secret"`
	// StripeURL and SandboxKey aim a Stripe SDK at the stand-in. They are absent against Stripe.
	StripeURL  string `json:"stripe_url,omitempty"`
	SandboxKey string `json:"sandbox_key,omitempty"`
	// WebhookSecret signs the events that --forward-to sends.
	WebhookSecret string `json:"sandbox_webhook_secret,omitempty"`
}

func (s *session) devCommand() *cobra.Command {
	var f devFlags
	cmd := &cobra.Command{
		Use: "dev", Short: "Run everything in one process, with the table and the queues in memory", Args: takes(0, 0),
		Long: `Run everything in one process, with the table and the queues in memory. Without --data, nothing is kept after it exits.

With STRIPE_API_KEY and STRIPE_WEBHOOK_SECRET set it reads Stripe, and
"stripe listen --forward-to" works against it. Without them it runs on a built-in
stand-in for Stripe, with sample customers, and "paidup sandbox" buys, refunds and moves time.`,
		RunE: func(cmd *cobra.Command, _ []string) error { return s.dev(cmd.Context(), f) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", "127.0.0.1:8080", "the address to serve on; port 0 is any free one")
	flags.BoolVar(&f.empty, "empty", false, "start the stand-in with no sample customers")
	flags.StringVar(&f.catalog, "catalog", "", "the catalogue `FILE`")
	flags.StringVar(&f.data, "data", "", "keep the sandbox in this `DIR`, through a restart or a kill")
	flags.StringVar(&f.seed, "seed", "", "give the sandbox the products and prices in this `FILE`, which catalog init --seed writes")
	flags.StringVar(&f.forwardTo, "forward-to", "", "also send the sandbox's events to the app's own webhook at this `URL`")
	flags.StringVar(&f.forwardVersion, "forward-version", "", "the API `VERSION` of those events (default "+stripefake.NewestVersion+")")
	flags.StringVar(&f.stripeURL, "stripe-url", "", "read this `URL` instead of Stripe")
	flags.StringVar(&f.notifyURL, "notify-url", "", "send notifications to this `URL`")
	flags.StringVar(&f.envFile, "env-file", "", "once ready, write to `FILE` what other commands need")
	flags.StringVar(&f.samEnv, "sam-env", "", "write the same to `FILE` for sam local --env-vars")
	flags.BoolVar(&f.noWorkers, "no-workers", false, "leave the queues and the chores to functions run elsewhere")
	flags.IntVar(&f.quota, "quota", 0, "allow the requests that Lambda does on a concurrency quota of `N`: ten a second for each (default 10 reading Stripe, and no limit in the sandbox)")
	flags.DurationVar(&f.tableLatency, "table-latency", 0, "make each call to the table take this long, such as 10ms")
	return cmd
}

func (s *session) devOptions(f devFlags) (o local.Options, err error) {
	o = local.Options{
		StripeKey: strings.TrimSpace(s.Getenv("STRIPE_API_KEY")), WebhookSecret: s.Getenv("STRIPE_WEBHOOK_SECRET"),
		StripeURL: f.stripeURL, NotifyURL: f.notifyURL, TableLatency: f.tableLatency, Quota: f.quota,
	}
	// A test in the sandbox plays months in a second, so its requests a second say nothing about a deployment's.
	if o.StripeKey != "" {
		o.Quota = cmp.Or(o.Quota, stack.NewAccountQuota)
	}
	secrets, blank := secret.Split(o.WebhookSecret)
	switch {
	case f.quota < 0 || f.quota > maxQuota:
		return o, fmt.Errorf("--quota must be from 1 to %d", maxQuota)
	case f.tableLatency < 0 || f.tableLatency > time.Second:
		return o, errors.New("--table-latency must be from 0 to 1s")
	case o.StripeKey != "" && len(secrets) == 0:
		return o, errors.New("STRIPE_WEBHOOK_SECRET is empty, and an empty secret verifies nothing: set it to the secret that stripe listen prints")
	case o.StripeKey == "" && (o.WebhookSecret != "" || f.stripeURL != ""):
		return o, errors.New("STRIPE_API_KEY is not set: set it to read Stripe, or leave out STRIPE_WEBHOOK_SECRET and --stripe-url to use the stand-in")
	case o.StripeKey != "" && blank:
		s.note("Warning: STRIPE_WEBHOOK_SECRET has a blank entry, which verifies nothing.")
	}
	for flag, address := range map[string]string{"--stripe-url": f.stripeURL, "--notify-url": f.notifyURL, "--forward-to": f.forwardTo} {
		if u, err := url.Parse(address); address != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
			return o, fmt.Errorf("%s must start with http:// or https://", flag)
		}
	}
	if f.catalog != "" {
		loaded, err := catalog.Load(f.catalog)
		o.Catalog = &loaded
		return o, err
	}
	return o, nil
}

// sandboxOptions checks the flags that only the sandbox has.
func (s *session) sandboxOptions(f devFlags, installation local.Options) (o sandbox.Options, err error) {
	o = sandbox.Options{Options: installation, Now: time.Now, Empty: f.empty, NoWorkers: f.noWorkers, Data: f.data}
	switch {
	case o.StripeKey != "" && f.data+f.seed+f.forwardTo != "":
		return o, errors.New("--data, --seed and --forward-to are for the sandbox, and STRIPE_API_KEY makes dev read Stripe instead: unset it, or leave them out")
	case f.data != "" && f.noWorkers:
		return o, errors.New("--data cannot keep the queues that --no-workers leaves to other processes: leave one out")
	case f.forwardVersion != "" && f.forwardTo == "":
		return o, errors.New("--forward-version needs --forward-to")
	case f.forwardTo != "":
		o.Forward = sandbox.Forward{URL: f.forwardTo, Secret: s.forwardSecret(), Version: cmp.Or(f.forwardVersion, stripefake.NewestVersion)}
		if err := stripefake.CheckVersion(o.Forward.Version); err != nil {
			return o, fmt.Errorf("--forward-version: %w", err)
		}
	}
	if f.seed == "" {
		return o, nil
	}
	file, err := os.Open(f.seed)
	if err != nil {
		return o, fmt.Errorf("read the seed file: %w", err)
	}
	defer func() { _ = file.Close() }()
	o.Seed, err = catalog.ParseSeed(f.seed, file)
	return o, err
}

const forwardSecretVariable = "PAIDUP_SANDBOX_WEBHOOK_SECRET"

func (s *session) forwardSecret() string {
	return cmp.Or(strings.TrimSpace(s.Getenv(forwardSecretVariable)), "whsec_sandbox")
}

func (s *session) dev(ctx context.Context, f devFlags) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	installation, err := s.devOptions(f)
	if err != nil {
		return err
	}
	options, err := s.sandboxOptions(f, installation)
	if err != nil {
		return err
	}
	server, err := local.Listen(ctx, f.listen)
	if err != nil {
		return err
	}
	// The log starts once the samples are made, since one of them fails on purpose.
	var level slog.LevelVar
	level.Set(slog.LevelError + 1)
	options.Log = slog.New(slog.NewTextHandler(s.Stderr, &slog.HandlerOptions{Level: &level}))
	in, box, err := startDev(ctx, options)
	if err != nil {
		return err
	}
	level.Set(slog.LevelInfo)
	in.Settings.URL = server.URL

	routes := in.Routes()
	var panel console.Panel
	if box != nil {
		panel = sandbox.Panel{Sandbox: box}
		defer func() { err = errors.Join(err, box.Close()) }()
	}
	pages, signIn := loopbackConsole(in.App, local.Operator.Operator, panel)
	routes.Handle(console.Path, pages)
	routes.Handle(console.Path+"/", pages)
	info := devInfo{URL: server.URL, APIKey: in.APIKey, Console: server.URL + signIn, NotifySecret: in.NotifySecret}

	var running errgroup.Group
	var handler http.Handler = routes
	switch {
	case box != nil:
		handler, info.StripeURL, info.SandboxKey = box.Handler(routes), in.Settings.StripeURL, box.Shop.Key()
		info.Stripe = "the built-in stand-in; try the accounts paying, past-due, refunded and lost-event"
		if info.WebhookSecret = s.forwardSecret(); box.Resumed {
			info.Stripe = "the built-in stand-in, as it was left"
		} else if f.empty {
			info.Stripe = "the built-in stand-in, with no customers"
		}
		running.Go(func() error { box.Run(ctx); return nil })
	case !f.noWorkers:
		running.Go(func() error { in.Run(ctx); return nil })
	}
	info.Stripe = cmp.Or(info.Stripe, cmp.Or(f.stripeURL, "Stripe")+", in "+string(in.Settings.Mode)+" mode")
	running.Go(func() error { defer stop(); return server.Serve(handler) })
	if err := writeDevFiles(f, in, info); err != nil {
		return err
	}
	if err := show(s, info, func() { s.printDev(info, f) }); err != nil {
		return err
	}
	return running.Wait()
}

// startDev sets up an installation: with a Stripe key, one that reads Stripe, and otherwise a sandbox.
func startDev(ctx context.Context, o sandbox.Options) (*local.Instance, *sandbox.Sandbox, error) {
	if o.StripeKey == "" {
		box, err := sandbox.New(ctx, o)
		if err != nil {
			return nil, nil, err
		}
		return box.Instance, box, nil
	}
	in, err := local.New(ctx, o.Options)
	if err != nil {
		return nil, nil, err
	}
	if o.NoWorkers {
		in.HandOver()
	}
	// The first round of chores starts the cursors, before anyone is told to send events.
	return in, nil, in.Reconciler.Chores(ctx)
}

func (s *session) printDev(info devInfo, f devFlags) {
	rows := [][]string{
		{"URL", info.URL}, {"API key", info.APIKey}, {"Webhook", info.URL + webhook.Path},
		{"Console", info.Console}, {"Reading", info.Stripe},
	}
	if info.SandboxKey != "" {
		rows = append(rows, []string{"Stripe SDK", info.StripeURL + ", with the key " + info.SandboxKey})
	}
	if f.notifyURL != "" {
		rows = append(rows, []string{"Notifying", f.notifyURL + ", signed with " + info.NotifySecret})
	}
	if f.forwardTo != "" {
		rows = append(rows, []string{"Forwarding", f.forwardTo + ", signed with " + info.WebhookSecret})
	}
	if f.data == "" {
		s.say("paidup dev is ready. It keeps nothing after it exits.\n")
	} else {
		s.say("paidup dev is ready. It keeps everything in %s.\n", f.data)
	}
	s.table("", "", rows)
	if f.envFile != "" {
		s.say("\nFor other commands, load %s into the shell's environment.", f.envFile)
	}
}

func writeDevFiles(f devFlags, in *local.Instance, info devInfo) error {
	settings := in.Settings.Env()
	parameters := map[string]string{}
	for _, line := range settings {
		name, value, _ := strings.Cut(line, "=")
		parameters[name] = value
	}
	samEnv, err := json.MarshalIndent(struct{ Parameters map[string]string }{parameters}, "", "  ")
	if err != nil {
		return err
	}
	settings = append(settings, "PAIDUP_API_KEY="+in.APIKey, "PAIDUP_NOTIFY_SECRET="+in.NotifySecret, sandboxKeyVariable+"="+info.SandboxKey)
	if info.WebhookSecret != "" {
		settings = append(settings, forwardSecretVariable+"="+shellescape.Quote(info.WebhookSecret))
	}
	return cmp.Or(writeWhole(f.samEnv, string(samEnv)), writeWhole(f.envFile, strings.Join(settings, "\n")))
}

// writeWhole makes a private file appear complete, since a script takes its appearing to mean "ready". No path is no file.
func writeWhole(path, text string) error {
	if path == "" {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return err
	}
	if err := os.WriteFile(path+".tmp", []byte(text+"\n"), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".tmp", path)
}
