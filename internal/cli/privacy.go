package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

func (s *session) exportCommand() *cobra.Command {
	return &cobra.Command{
		Use: "export ACCOUNT", Short: "Print all that is held about an account, as JSON", Args: takes(1, 1),
		RunE: s.reading(func(ctx context.Context, a *app.App, args []string) error {
			account := entitlement.AccountID(args[0])
			_, mistaken, err := s.warnOfUnknownAccount(ctx, a, account)
			if err != nil {
				return err
			}
			export, err := a.Desk.Export(ctx, account)
			if err != nil {
				return err
			}
			s.json = true
			return verdict(s, export.View(), !mistaken, nil)
		}),
	}
}

func (s *session) eraseCommand() *cobra.Command {
	var yes, blankMentions bool
	cmd := &cobra.Command{
		Use: "erase ACCOUNT", Short: "Remove an account's id, and free text about it, for good", Args: takes(1, 1),
		RunE: s.acting(func(ctx context.Context, a *app.App, by record.Actor, args []string) error {
			account := entitlement.AccountID(args[0])
			unknown, mistaken, err := s.warnOfUnknownAccount(ctx, a, account)
			if err != nil {
				return err
			}
			plan, err := a.Desk.PlanErasure(ctx, account)
			if err != nil {
				return err
			}
			what := prose.Count(plan.Purchases, "purchase") + " and " + prose.Count(plan.Grants, "grant")
			if len(plan.StillBilling) > 0 {
				s.note("Warning: Stripe is still billing %s. Erasing does not cancel it, so they would pay and have no access.", strings.Join(plan.StillBilling, ", "))
			}
			s.noteMentions(plan.Mentions, blankMentions)
			if !yes && !s.confirm(fmt.Sprintf("Erase %s, with %s? This cannot be undone.", account, what)) {
				return errors.New("nothing was erased; to go ahead without being asked, add --yes")
			}
			err = a.Desk.Erase(ctx, account, by.Operator)
			if err == nil && blankMentions {
				err = a.Desk.BlankNotes(ctx, plan.Mentions)
			}
			if err != nil {
				return fmt.Errorf("%w\nThe erasure is not complete: run the same command again", err)
			}
			return verdict(s, plan, !mistaken, func() {
				if unknown {
					s.say("There was no such account. No purchase or customer names it now.")
				} else {
					s.say("Erased the account, with %s.", what)
				}
			})
		}),
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "do not ask first")
	cmd.Flags().BoolVar(&blankMentions, "blank-mentions", false, "also blank the other notes that mention the id, which are listed first")
	return cmd
}

// noteMentions lists the notes that hold an account's id and are not its own, and says what will become of them.
func (s *session) noteMentions(notes []record.Note, blank bool) {
	if len(notes) == 0 {
		return
	}
	s.note("The id is mentioned in %s:", prose.Count(len(notes), "other note"))
	for _, n := range notes {
		where := "grant " + n.Grant
		if n.Grant == "" {
			where = "audit entry " + n.Audit
		}
		if n.Account != "" {
			where += fmt.Sprintf(" of %q", n.Account)
		}
		s.note("  %s: %q", where, n.Text)
	}
	if blank {
		s.note("Each will be blanked, for good.")
	} else {
		s.note("They are left as they are. To blank them all, run this with --blank-mentions.")
	}
}

// warnOfUnknownAccount says so if no account has the id. It is mistaken if it leads to accounts that do exist.
func (s *session) warnOfUnknownAccount(ctx context.Context, a *app.App, id entitlement.AccountID) (unknown, mistaken bool, err error) {
	missing, err := a.Desk.UnknownAccount(ctx, id)
	switch {
	case err != nil || missing == nil:
		return false, false, err
	case len(missing.LeadsTo) == 0:
		s.note("No account with exactly the id %q is stored.", id)
		return true, false, nil
	}
	for _, owner := range missing.LeadsTo {
		s.note("Warning: %q is not an account's id. It paid for the account %q, which this command does not touch.", id, owner)
	}
	return true, true, nil
}
