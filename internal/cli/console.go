package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/spf13/cobra"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/web/console"
)

// consoleHeaderTimeout frees a connection that a browser opened ahead of need and never used.
const consoleHeaderTimeout = time.Minute

func (s *session) consoleCommand() *cobra.Command {
	var listen string
	cmd := &cobra.Command{
		Use:   "console",
		Short: "Serve the support console on this machine",
		Long: `Serve the support console on this machine, and print a link that signs in.

What is done there goes on the record under your AWS identity. The link works until the command ends.`,
		Args: takes(0, 0),
		RunE: s.acting(func(ctx context.Context, a *app.App, by record.Actor, _ []string) error {
			return s.serveConsole(ctx, a, by.Operator, listen)
		}),
	}
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:0", "the loopback address to serve on; port 0 is any free one")
	return cmd
}

func (s *session) serveConsole(ctx context.Context, a *app.App, operator, address string) error {
	if !console.IsLoopback(address) {
		return fmt.Errorf("--listen %q is not a loopback address such as 127.0.0.1:8080; to reach the console from elsewhere, deploy with Console=true", address)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	handler, signInPath := loopbackConsole(a, operator, nil)
	server := &http.Server{Handler: handler, ReadHeaderTimeout: consoleHeaderTimeout}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()

	link := struct {
		URL      string `json:"url"`
		Operator string `json:"operator"`
	}{"http://" + listener.Addr().String() + signInPath, operator}
	if err := show(s, link, func() { s.say("%s", link.URL) }); err != nil {
		return errors.Join(err, listener.Close())
	}
	s.note("Open that link to work on %s as %s. Ctrl-C stops the console.", a.Settings.Stack, operator)
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// loopbackConsole returns the console for a listener on loopback, and the path that signs in to it as operator.
func loopbackConsole(a *app.App, operator string, panel console.Panel) (handler http.Handler, signInPath string) {
	loopback := console.NewLoopback(operator)
	return console.New(console.Config{
		Store: a.Store, Reader: a.Reader, Ledger: a.Ledger, Now: a.Now,
		Desk: a.Desk, Explainer: a.Explainer, Findings: a.Findings, Keys: a.Keys, Health: a.Health, Reconciler: a.Reconciler,
		Stack: a.Settings.Stack, Mode: a.Settings.Mode, Log: a.Log, Loopback: loopback, Panel: panel,
	}), loopback.SignInPath()
}
