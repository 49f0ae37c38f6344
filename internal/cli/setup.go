package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/cli/setup"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/view"
)

// setupFlags is the command line of setup.
type setupFlags struct {
	setup.Options
	yes, noImport bool
}

// setupOutput is the result of setup, with that of the import if one was run.
type setupOutput struct {
	setup.Result
	Import      *view.Report `json:"import,omitempty"`
	ImportError string       `json:"import_error,omitempty"`
}

func (s *session) setupCommand() *cobra.Command {
	var f setupFlags
	cmd := &cobra.Command{
		Use:   "setup",
		Short: "Connect a deployed stack to Stripe and to your app",
		Long: `Store the Stripe key, create or update the webhook endpoint and store its signing secret,
make the notification secret and the first API key, and offer the import. It is safe to run again.

Secrets are never arguments. On a terminal they are asked for, hidden. Otherwise they are read from
STRIPE_API_KEY and STRIPE_WEBHOOK_SECRET, or else from stdin, one to a line.`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 { // It is probably the key, so it is not repeated.
				return errors.New("setup takes no argument: give the key at the prompt, on stdin or in STRIPE_API_KEY, so that it stays out of your shell's history")
			}
			return nil
		},
		RunE: s.acting(func(ctx context.Context, a *app.App, by record.Actor, _ []string) error {
			f.By = by
			return s.setUp(ctx, a, f)
		}),
	}
	flags := cmd.Flags()
	flags.BoolVarP(&f.yes, "yes", "y", false, "run the import without asking, and prefer the variables to a prompt")
	flags.BoolVar(&f.noImport, "no-import", false, "do not offer the import")
	flags.BoolVar(&f.ReplaceKey, "replace-key", false, "store another Stripe key")
	flags.BoolVar(&f.OwnEndpoint, "own-endpoint", false, "print what the endpoint needs and take its signing secret, instead of creating it")
	flags.BoolVar(&f.RecreateEndpoint, "recreate-endpoint", false, "replace the endpoint with a new one, which has a new signing secret")
	flags.BoolVar(&f.RotateSecret, "rotate-secret", false, "take a new signing secret, and go on accepting the old")
	flags.BoolVar(&f.DropOldSecrets, "drop-old-secrets", false, "accept only the newest signing secret")
	flags.BoolVar(&f.ShowNotificationSecret, "show-notification-secret", false, "print the notification secret again")
	flags.BoolVar(&f.RotateNotificationSecret, "rotate-notification-secret", false, "make a new notification secret, and go on signing with the old too")
	flags.BoolVar(&f.DropOldNotificationSecrets, "drop-old-notification-secrets", false, "sign with only the newest notification secret")
	flags.BoolVar(&f.AcceptParameters, "accept-parameters", false, "take the stack's parameters as intended, and discard notifications waiting for a channel that is off")
	cmd.MarkFlagsMutuallyExclusive("rotate-notification-secret", "drop-old-notification-secrets")
	cmd.MarkFlagsMutuallyExclusive("own-endpoint", "recreate-endpoint", "rotate-secret", "drop-old-secrets")
	return cmd
}

func (s *session) setUp(ctx context.Context, a *app.App, f setupFlags) error {
	f.AskKey = func() (string, error) {
		return s.askSecret(ctx, fmt.Sprintf("Stripe key (rk_%s_…)", a.Settings.Mode), "STRIPE_API_KEY", f.yes)
	}
	f.AskSigningSecret = func() (string, error) {
		return s.askSecret(ctx, "signing secret (whsec_…)", "STRIPE_WEBHOOK_SECRET", f.yes)
	}
	if f.OwnEndpoint {
		s.note("In Stripe's Dashboard, in %s mode, add a webhook endpoint for your own account at\n  %s\nwith these events:\n  %s\n",
			a.Settings.Mode, setup.WebhookURL(a.Settings), lines(strings.Split(strings.Join(ledger.EventTypes(), "\n  "), "\n")))
	}
	result, err := setup.Run(ctx, a, f.Options)
	if err != nil {
		for _, step := range result.Steps {
			s.note("%s: %s", step.Name, step.Detail)
		}
		return err
	}
	offer := !result.Imported && !f.noImport
	if s.json {
		return s.setUpAsJSON(ctx, a, setupOutput{Result: result}, offer && f.yes)
	}
	// The API key is printed before the import, which can be long and can fail.
	s.printSetup(result)
	if offer {
		if err := s.offerImport(ctx, a, f.yes); err != nil {
			return err
		}
	}
	s.note("\nNext, run paidup doctor.")
	return nil
}

// setUpAsJSON prints one document, which holds the API key whatever becomes of the import.
func (s *session) setUpAsJSON(ctx context.Context, a *app.App, out setupOutput, importing bool) error {
	if importing {
		report, err := a.Reconciler.Compare(ctx, reconcile.Options{Kind: record.Import})
		if busy, ok := errors.AsType[*reconcile.BusyError](err); ok {
			report = busy.Report
		} else if err != nil {
			out.ImportError = err.Error()
		}
		out.Import, out.Imported = new(view.OfReport(report)), report.Finished
	}
	return verdict(s, out, out.ImportError == "", func() {})
}

func (s *session) printSetup(result setup.Result) {
	s.table("", "", rowsOf(result.Steps, func(step setup.Step) []string { return []string{step.Name, step.Detail} }))
	s.say("\nFor your app:\n  PAIDUP_URL=%s", result.URL)
	if result.NotificationSecret != "" {
		s.say("  PAIDUP_NOTIFY_SECRET=%s", result.NotificationSecret)
	}
	if result.APIKey != "" {
		s.say("  PAIDUP_API_KEY=%s\nKeep the API key now: it cannot be shown again.", result.APIKey)
	}
	if !result.HasCatalog {
		s.note("\nThere is no catalogue yet, so each product gives one feature named by its id. It is best to name your\n" +
			"features first, with paidup catalog init and paidup catalog push; a later push reaches imported accounts too.")
	}
}

func (s *session) offerImport(ctx context.Context, a *app.App, yes bool) error {
	s.note("\nThe import loads your existing customers and notifies nobody. The scheduled reconciler's first run\n" +
		"is itself an import, so a deployed stack does it soon in any case; paidup import does it now.")
	if _, interactive := terminal(s.Stdin); !yes && (!interactive || !s.confirm("Import now?")) {
		return nil
	}
	err := s.compare(ctx, a, reconcile.Options{Kind: record.Import})
	if _, busy := errors.AsType[*reconcile.BusyError](err); busy {
		s.note("%v", err)
		return nil
	}
	return err
}

// askSecret reads a secret from a terminal without echo, or else from a variable or stdin.
func (s *session) askSecret(ctx context.Context, what, variable string, unattended bool) (value string, err error) {
	preset := strings.TrimSpace(s.Getenv(variable))
	switch fd, interactive := terminal(s.Stdin); {
	case preset != "" && (unattended || !interactive):
		s.note("Using %s.", variable)
	case !interactive:
		value = s.readLine()
	case preset != "":
		value, err = s.readHidden(ctx, fd, "Paste the "+what+", or press Enter to use "+variable)
	default:
		value, err = s.readHidden(ctx, fd, "Paste the "+what)
	}
	if value = cmp.Or(value, preset); err == nil && value == "" {
		err = fmt.Errorf("no %s was given: paste it at the prompt, pipe it to stdin, or set %s", what, variable)
	}
	return value, err
}

// readHidden gives the terminal its echo back even if it is interrupted.
func (s *session) readHidden(ctx context.Context, fd int, prompt string) (string, error) {
	state, err := term.GetState(fd)
	if err != nil {
		return "", err
	}
	_, _ = fmt.Fprint(s.Stderr, prompt+": ")
	defer s.note("")
	var typed []byte
	done := make(chan error, 1)
	go func() {
		var err error
		typed, err = term.ReadPassword(fd)
		done <- err
	}()
	select {
	case err := <-done:
		return strings.TrimSpace(string(typed)), err
	case <-ctx.Done():
		return "", errors.Join(ctx.Err(), term.Restore(fd, state))
	}
}
