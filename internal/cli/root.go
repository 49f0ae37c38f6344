// Package cli is the paidup command: it reads arguments, calls a use case and prints the result.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"
)

// The exit codes.
const (
	exitOK    = 0
	exitNo    = 1
	exitError = 2
)

// errNo ends a command that has printed its result, and whose answer is "no" or "found problems".
var errNo = errors.New("no")

// Process is the command's surroundings.
type Process struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	Getenv         func(string) string
}

// Main runs the command in this process, and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// The first Ctrl-C lets a command save its place. The second ends it at once.
	context.AfterFunc(ctx, stop)
	return Run(ctx, Process{os.Stdin, os.Stdout, os.Stderr, os.Getenv}, os.Args[1:])
}

// Run runs one command line, and returns its exit code.
func Run(ctx context.Context, p Process, args []string) int {
	s := &session{Process: p}
	root := s.root()
	root.SetArgs(args)
	switch err := root.ExecuteContext(ctx); {
	case err == nil:
		return exitOK
	case errors.Is(err, errNo):
		return exitNo
	default:
		// A mistake on the command line stops the parser before it reaches later flags.
		s.json = s.json || slices.Contains(args, "--json")
		s.fail(err)
		return exitError
	}
}

func (s *session) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "paidup",
		Short: "Whoever has paid through Stripe has access, and whoever has not does not",
		Long: `Whoever has paid through Stripe has access, and whoever has not does not.

Start with "paidup demo". Other commands work on the deployment named by --stack,
or on "paidup dev" once its env file is loaded.

Exit 0 is success, 1 is "no" or "found problems", and 2 is an error.`,
		SilenceUsage: true, SilenceErrors: true,
	}
	root.SetIn(s.Stdin)
	root.SetOut(s.Stdout)
	root.SetErr(s.Stderr)
	root.SetFlagErrorFunc(usageError)
	flags := root.PersistentFlags()
	flags.BoolVar(&s.json, "json", false, "print the result as JSON")
	flags.StringVar(&s.stack, "stack", "", "the CloudFormation stack to work on")
	flags.StringVar(&s.region, "region", "", "the stack's AWS region, if not the configured one")
	flags.StringVar(&s.profile, "profile", "", "the AWS profile, if not the default one")

	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Try it:", []*cobra.Command{s.demoCommand(), s.devCommand(), s.sandboxCommand(), s.sendCommand()}},
		{"Set up:", []*cobra.Command{s.setupCommand(), s.doctorCommand(), s.catalogCommand(), s.importCommand(), s.compareCommand(), s.keysCommand(), s.emailCommand()}},
		{"Support:", []*cobra.Command{s.checkCommand(), s.creditsCommand(), s.accountsCommand(), s.paymentsCommand(), s.explainCommand(), s.syncCommand(), s.linkCommand(), s.grantCommand(), s.revokeCommand(), s.consoleCommand(), s.exportCommand(), s.eraseCommand()}},
		{"Operate:", []*cobra.Command{s.findingsCommand(), s.auditCommand(), s.eventsCommand(), s.dlqCommand(), s.reconcileCommand(), s.upgradeCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, command := range group.commands {
			command.GroupID = group.title
			root.AddCommand(command)
		}
	}
	root.AddCommand(s.versionCommand())
	return root
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nUsage: %s", err, cmd.UseLine())
}

// takes checks the number of operands, and shows the usage if it is wrong.
func takes(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return usageError(cmd, errors.New("an argument is missing"))
		case len(args) > most:
			return usageError(cmd, fmt.Errorf("the argument %q is one too many", args[most]))
		}
		return nil
	}
}

// family groups subcommands. Naming one that does not exist is an error, which by itself cobra would not make it.
// Naming none shows the help, which is an error under --json since it is not JSON.
func family(use, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{Use: use, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
		if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
			return fmt.Errorf("a subcommand is missing: see %s --help", cmd.CommandPath())
		}
		return cmd.Help()
	}}
	parent.AddCommand(commands...)
	return parent
}
