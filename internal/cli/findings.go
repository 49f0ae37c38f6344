package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support/findings"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

func (s *session) findingsCommand() *cobra.Command {
	var q findings.Query
	cmd := &cobra.Command{
		Use: "findings", Short: "List what needs a person; exit 1 if anything does", Args: takes(0, 0),
		RunE: s.reading(func(ctx context.Context, a *app.App, _ []string) error {
			found, err := a.Findings.List(ctx, q)
			if err != nil {
				return err
			}
			return verdict(s, found, len(found) == 0 || q.Dismissed, func() {
				for _, f := range found {
					s.printFinding(f)
				}
				s.say("%s.", prose.Count(len(found), "finding"))
			})
		}),
	}
	cmd.Flags().BoolVar(&q.Dismissed, "dismissed", false, "list the dismissed findings instead")
	cmd.AddCommand(s.findingsDismiss(), s.findingsReopen())
	return cmd
}

func (s *session) printFinding(f findings.Finding) {
	heading := fmt.Sprintf("%s  %s", f.Kind, f.Subject)
	if f.Purchase != f.Subject {
		heading += "  (" + prose.Count(f.Count, "purchase") + ")"
	}
	if f.Alarm {
		heading += "  ALARM"
	}
	s.say("%s\n  %s", heading, f.Summary)
	for _, c := range f.Cases {
		line := "Account: " + cmp.Or(string(c.Account), "not known")
		if money := c.Money(); money != "" {
			line += ", " + money
		}
		if c.Purchase != f.Subject {
			line += " (" + c.Purchase + ")"
		}
		s.say("  %s", line)
	}
	if d := f.Dismissal; d != nil {
		s.say("  Dismissed by %s: %s\n", cmp.Or(d.Operator, "someone"), d.Reason)
		return
	}
	s.say("  Next: %s\n  %s\n", f.NextStep, f.Command)
}

// dismissal is what findings dismiss did.
type dismissal struct {
	Subject string `json:"subject"`
	// Dismissed counts the purchases and grants whose findings were hidden.
	Dismissed int `json:"dismissed"`
}

// reopening is what findings reopen did.
type reopening struct {
	Subject  string `json:"subject"`
	Reopened int    `json:"reopened"`
}

func (s *session) findingsReopen() *cobra.Command {
	return &cobra.Command{
		Use: "reopen SUBJECT", Short: "Show the dismissed findings about a subject again, on the record", Args: takes(1, 1),
		RunE: s.acting(func(ctx context.Context, a *app.App, by record.Actor, args []string) error {
			n, err := a.Findings.Reopen(ctx, args[0], "", by)
			if err != nil {
				return err
			}
			return show(s, reopening{args[0], n}, func() { s.say("%s is open again.", args[0]) })
		}),
	}
}

func (s *session) findingsDismiss() *cobra.Command {
	return withReason(&cobra.Command{
		Use: "dismiss SUBJECT --reason TEXT", Short: "Hide the findings about a subject, on the record, until their facts change", Args: takes(1, 1),
		RunE: s.acting(func(ctx context.Context, a *app.App, by record.Actor, args []string) error {
			n, err := a.Findings.Dismiss(ctx, args[0], "", by)
			if err != nil {
				return err
			}
			return show(s, dismissal{args[0], n}, func() {
				s.say("%s is dismissed until its facts change. To see it: paidup findings --dismissed", args[0])
			})
		}),
	})
}
