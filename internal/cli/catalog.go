package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// examplesShown is how many accounts the text form names for each change. --json has more.
const examplesShown = 5

func (s *session) catalogCommand() *cobra.Command {
	return family("catalog", "Draft, check and change the catalogue of plans",
		s.catalogInit(), s.catalogCheck(), s.catalogShow(), s.catalogDiff(), s.catalogPush(), s.catalogRollback())
}

// catalogText is a catalogue as YAML.
type catalogText struct {
	Version int64  `json:"version,omitempty"`
	File    string `json:"file,omitempty"`
	YAML    string `json:"yaml"`
}

// checked is the result of checking a catalogue file.
type checked struct {
	Valid    bool             `json:"valid"`
	Plans    int              `json:"plans"`
	Mistakes catalog.Mistakes `json:"mistakes"`
	Warnings []string         `json:"warnings,omitempty"`
}

func (s *session) catalogCheck() *cobra.Command {
	return &cobra.Command{
		Use: "check FILE", Short: "Report every mistake in a catalogue file; needs no deployment", Args: takes(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			loaded, err := catalog.Load(args[0])
			if mistakes, wrong := errors.AsType[catalog.Mistakes](err); wrong {
				return verdict(s, checked{Mistakes: mistakes}, false, func() { s.say("%s", errorLines(err)) })
			} else if err != nil {
				return err
			}
			result := checked{Valid: true, Plans: len(loaded.Plans), Mistakes: catalog.Mistakes{}, Warnings: catalog.Warnings(loaded)}
			return show(s, result, func() {
				s.say("%s is valid, with %s.", args[0], prose.Count(result.Plans, "plan"))
				for _, warning := range result.Warnings {
					s.say("Warning: %s.", warning)
				}
			})
		},
	}
}

func (s *session) catalogShow() *cobra.Command {
	return &cobra.Command{
		Use: "show", Short: "Print the catalogue in force", Args: takes(0, 0),
		RunE: s.reading(func(ctx context.Context, a *app.App, _ []string) error {
			current, err := a.Reader.Catalog(ctx)
			if err != nil {
				return err
			} else if current.Implicit {
				return errors.New("no catalogue is in force, so each product gives one feature named by its id: draft one with paidup catalog init")
			}
			text := catalogText{Version: current.Version, YAML: string(catalog.Render(current.Catalog))}
			return show(s, text, func() { s.document(fmt.Sprintf("# Version %d\n%s", text.Version, text.YAML)) })
		}),
	}
}

func (s *session) catalogDiff() *cobra.Command {
	var o rollout.Options
	return withCreditFlags(&o, &cobra.Command{
		Use: "diff FILE", Short: "Show who would gain or lose what", Args: takes(1, 1),
		RunE: s.reading(func(ctx context.Context, a *app.App, args []string) error {
			loaded, err := catalog.Load(args[0])
			if err != nil {
				return err
			}
			impact, err := a.Rollout.DiffWith(ctx, loaded, o)
			if err != nil {
				return err
			}
			return show(s, impact, func() {
				if s.printImpact(impact); impact.Drastic() {
					s.say("Pushing this needs --force.")
				}
				for _, reason := range impact.Refusals(o) {
					s.say("A push would be refused: %s.", reason)
				}
			})
		}),
	})
}

func withCreditFlags(o *rollout.Options, cmd *cobra.Command) *cobra.Command {
	cmd.Flags().BoolVar(&o.Retroactive, "retroactive", false, "resize the packs already sold of the plans that change")
	cmd.Flags().BoolVar(&o.DropCredits, "drop-credits", false, "hide balances under a name that no plan has; a rollback shows them again")
	return cmd
}

func (s *session) catalogPush() *cobra.Command {
	var asked rollout.Options
	cmd := withCreditFlags(&asked, &cobra.Command{Use: "push FILE", Short: "Put a catalogue in force, and recompute every account", Args: takes(1, 1)})
	return s.rolloutCommand(cmd,
		func(ctx context.Context, r *rollout.Rollout, o rollout.Options, args []string) (rollout.Outcome, error) {
			loaded, err := catalog.Load(args[0])
			if err != nil {
				return rollout.Outcome{}, err
			}
			o.Retroactive, o.DropCredits = asked.Retroactive, asked.DropCredits
			return r.Push(ctx, loaded, o)
		})
}

func (s *session) catalogRollback() *cobra.Command {
	var to int64
	cmd := &cobra.Command{Use: "rollback [--to VERSION]", Short: "Restore an earlier catalogue, and recompute every account", Args: takes(0, 0)}
	cmd.Flags().Int64Var(&to, "to", 0, "the `VERSION` to restore, as paidup audit lists them; without it, the one before this")
	return s.rolloutCommand(cmd, func(ctx context.Context, r *rollout.Rollout, o rollout.Options, _ []string) (rollout.Outcome, error) {
		if cmd.Flags().Changed("to") {
			return r.RollbackTo(ctx, to, o)
		}
		return r.Rollback(ctx, o)
	})
}

func (s *session) rolloutCommand(cmd *cobra.Command, change func(context.Context, *rollout.Rollout, rollout.Options, []string) (rollout.Outcome, error)) *cobra.Command {
	var o rollout.Options
	cmd.Flags().BoolVar(&o.Force, "force", false, "go ahead even if it takes access from more than 5% of paying accounts")
	cmd.RunE = s.acting(func(ctx context.Context, a *app.App, by record.Actor, args []string) error {
		progress := s.newBar()
		o.By, o.Progress = by, func(done, total int) { progress.set("Accounts recomputed", done, total) }
		outcome, err := change(ctx, a.Rollout, o, args)
		progress.clear()
		if _, drastic := errors.AsType[*rollout.DrasticError](err); drastic && !s.json {
			s.printOutcome(outcome)
		}
		if err != nil {
			return err
		}
		return show(s, outcome, func() {
			if !outcome.Unchanged {
				s.printOutcome(outcome)
			}
			if outcome.Resumed {
				s.say("The last rollback was interrupted, and is now finished. Run this again only to go further back.")
			}
			s.say("Version %d is in force; %s recomputed.", outcome.Version, prose.Count(outcome.Recomputed, "account"))
		})
	})
	return withReason(cmd)
}

func (s *session) printOutcome(outcome rollout.Outcome) {
	switch version := outcome.Restores; {
	case version == nil:
	case *version == 0:
		s.say("Going back to no catalogue, where each product gives one feature named by its id.")
	default:
		s.say("Going back to the plans of version %d.", *version)
	}
	s.printImpact(outcome.Impact)
}

func (s *session) printImpact(impact rollout.Impact) {
	s.table("Feature|Change|Accounts|Such as", "Nobody's access changes.", rowsOf(impact.Changes, func(c rollout.Change) []string {
		accounts := strconv.Itoa(c.Accounts)
		if c.Free {
			accounts += ", and all with only the free features"
		}
		examples := rowsOf(c.Examples[:min(len(c.Examples), examplesShown)], func(id entitlement.AccountID) []string { return []string{string(id)} })
		return []string{c.Feature, string(c.Effect), accounts, strings.Join(slices.Concat(examples...), ", ")}
	}))
	for _, c := range impact.Changes {
		if c.Credits != 0 || c.NextCredits != 0 {
			s.say("In all, %s changes by %s at once for %s, and by %s in their next lots.", c.Feature, signed(c.Credits), prose.Count(c.Accounts, "account"), signed(c.NextCredits))
		}
	}
	if impact.Losing > 0 {
		s.say("This takes access from %d of %s.", impact.Losing, prose.Count(impact.Paying, "paying account"))
	}
	if len(impact.Unmapped) > 0 {
		s.say("Paid for, and in no plan: %s. Match entries are case-sensitive.", strings.Join(impact.Unmapped, ", "))
	}
	if impact.Moved > 0 {
		s.say("Besides, account_from gives %s to another account.", prose.Count(impact.Moved, "purchase"))
	}
	if impact.NewAccountKey != "" {
		s.say("The account key changes to %q. Only Stripe has those values, so run paidup reconcile after the push.", impact.NewAccountKey)
	}
}

func signed(n int64) string {
	if n > 0 {
		return "+" + prose.Number(n)
	}
	return prose.Number(n)
}
