package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/spf13/cobra"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/aws/stack"
	"github.com/paidup-dev/paidup/internal/ops/metric"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support"
)

// session is one run of the command.
type session struct {
	Process
	json                   bool
	stack, region, profile string
	// aws is set by open.
	aws   aws.Config
	lines *bufio.Scanner
}

var errNoInstallation = errors.New("say which installation to work on: add --stack NAME, or load the env file of a running paidup dev")

// open connects to the installation: the stack if one is named, or else the one in the environment.
func (s *session) open(ctx context.Context) (*app.App, error) {
	settings, err := s.settings(ctx)
	if err != nil {
		return nil, err
	}
	ports := app.AWS(settings, s.aws, slog.New(slog.NewTextHandler(s.Stderr, nil)), metric.Discard)
	if ports.Now, err = s.clock(ctx); err != nil {
		return nil, err
	}
	return app.New(settings, ports), nil
}

func (s *session) settings(ctx context.Context) (settings config.Settings, err error) {
	if s.stack == "" {
		if s.Getenv(config.TableVariable) == "" || s.Getenv("PAIDUP_AWS_ENDPOINT") == "" {
			return settings, errNoInstallation
		}
		settings, err = config.FromEnv(s.Getenv)
		s.aws = config.EmulatorAWS(settings.AWSEndpoint)
		return settings, err
	}
	s.aws, err = awsconfig.LoadDefaultConfig(ctx,
		awsconfig.WithRegion(s.region), awsconfig.WithSharedConfigProfile(s.profile), awsconfig.WithHTTPClient(awshttp.NewBuildableClient()),
		awsconfig.WithAssumeRoleCredentialOptions(func(role *stscreds.AssumeRoleOptions) { s.askForMFA(ctx, role) }))
	if err != nil {
		return settings, fmt.Errorf("your AWS configuration could not be read: %w", err)
	}
	s.aws.HTTPClient = config.HideWriterTo(s.aws.HTTPClient)
	if s.aws.Region == "" {
		return settings, errors.New("no AWS region is configured: add --region, or set AWS_REGION")
	}
	// Typing an MFA code must not count against the timeout of the first call.
	if _, err := s.aws.Credentials.Retrieve(ctx); err != nil {
		return settings, fmt.Errorf("your AWS credentials could not be obtained; check --profile: %w", err)
	}
	settings, err = stack.Settings(ctx, s.aws, s.stack)
	// A dev env file left in the shell must not point a real stack at the stand-in.
	if s.aws.BaseEndpoint != nil {
		settings.StripeURL = s.Getenv("PAIDUP_STRIPE_URL")
	}
	return settings, err
}

// actor names who is at the keyboard, for the record. It follows open.
func (s *session) actor(ctx context.Context, reason string) (record.Actor, error) {
	operator, err := stack.Identity(ctx, s.aws)
	return record.Actor{Operator: operator, Reason: reason}, err
}

// runE is what cobra calls.
type runE = func(*cobra.Command, []string) error

// reading makes a command that works on the installation.
func (s *session) reading(run func(ctx context.Context, a *app.App, args []string) error) runE {
	return func(cmd *cobra.Command, args []string) error {
		a, err := s.open(cmd.Context())
		if err != nil {
			return err
		}
		return run(cmd.Context(), a, args)
	}
}

// acting makes a command whose work goes on the record, with the text of its --reason flag if it has one.
func (s *session) acting(run func(ctx context.Context, a *app.App, by record.Actor, args []string) error) runE {
	return func(cmd *cobra.Command, args []string) error {
		var reason string
		if flag := cmd.Flags().Lookup("reason"); flag != nil {
			reason = flag.Value.String()
		}
		if err := support.CheckReason(reason); err != nil {
			return err
		}
		return s.reading(func(ctx context.Context, a *app.App, args []string) error {
			by, err := s.actor(ctx, reason)
			if err != nil {
				return err
			}
			return run(ctx, a, by, args)
		})(cmd, args)
	}
}

// withReason gives a command the --reason flag that acting reads.
func withReason(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().String("reason", "", "why, for the audit list")
	return cmd
}
