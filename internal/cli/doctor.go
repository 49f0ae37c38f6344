package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/aws/stack"
	"github.com/paidup-dev/paidup/internal/cli/doctor"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

func (s *session) doctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Check the installation, and say how to mend what is wrong",
		Long: `Check the secrets, the Stripe key, the webhook endpoint, the catalogue, the queues,
the last reconcile, the findings, the stack's parameters, Lambda's quota and the alarms.
It exits 1 on a problem, but not on a warning.

It changes nothing, beyond leaving one ignored event in the ledger.`,
		Args: takes(0, 0),
		RunE: s.reading(func(ctx context.Context, a *app.App, _ []string) error {
			if s.stack == "" { // A dev that has stopped is one problem, not one for each check.
				if _, err := a.Reader.Catalog(ctx); err != nil {
					return err
				}
			}
			report, err := doctor.Doctor{
				App: a,
				Audience: func(ctx context.Context, topic string) (stack.Audience, error) {
					return stack.AudienceOf(ctx, s.aws, topic)
				},
				Concurrency: func(ctx context.Context) (stack.Concurrency, error) { return stack.ConcurrencyOf(ctx, s.aws) },
			}.Examine(ctx)
			if err != nil {
				return err
			}
			return verdict(s, report, report.Healthy, func() { s.printCheckup(report) })
		}),
	}
}

func (s *session) printCheckup(report doctor.Report) {
	var rows [][]string
	tally := map[doctor.Status]int{}
	for _, c := range report.Checks {
		tally[c.Status]++
		rows = append(rows, []string{prose.Words(c.Status), c.Name, c.Detail})
		if c.Mend != "" {
			rows = append(rows, []string{"", "", "To mend: " + c.Mend})
		}
	}
	s.table("", "", rows)
	s.say("\n%s, %s.", prose.Count(tally[doctor.Problem], "problem"), prose.Count(tally[doctor.Warning], "warning"))
}
