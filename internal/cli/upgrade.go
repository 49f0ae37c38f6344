package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/migrate/walk"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/text/prose"
	"github.com/paidup-dev/paidup/internal/view"
)

func (s *session) upgradeCommand() *cobra.Command {
	var now bool
	cmd := &cobra.Command{
		Use: "upgrade", Short: "Show how far the upgrade has got, and whose access it corrected", Args: takes(0, 0),
		Long: `After a deploy with a new storage format, the reconciler reads each live subscription from Stripe again.
This shows how far it has got, and each account whose access the new rules corrected.

Exit 1 means that it has not finished.`,
		RunE: s.reading(func(ctx context.Context, a *app.App, _ []string) error {
			if now {
				bar := s.newBar()
				err := a.Upgrade.Run(ctx, walk.Options{AtOnce: true, Progress: func(u record.Upgrade) { bar.set("Upgrading", u.Visited, 0) }})
				if bar.clear(); err != nil {
					return err
				}
			}
			report, err := a.Upgrade.Report(ctx)
			if err != nil {
				return err
			}
			return verdict(s, report, report.Finished, func() { s.printUpgrade(report) })
		}),
	}
	cmd.Flags().BoolVar(&now, "now", false, "do the work from here, without waiting for the reconciler; use it only once the deploy has finished")
	return cmd
}

func (s *session) printUpgrade(r walk.Report) {
	switch {
	case r.Finished:
		s.say("The table is up to date, in storage format %d.", r.Format)
	case r.Stopped != "":
		s.say("The upgrade has stopped, and is tried again each minute: %s", r.Stopped)
	case r.Step != "":
		s.say("The upgrade is %s, and has looked at %s.", r.Step, prose.Count(r.Visited, "record"))
	default:
		s.say("The upgrade starts %.0f minutes after the deploy. To start it sooner: paidup upgrade --now", walk.Settle.Minutes())
	}
	if len(r.Corrections) == 0 {
		return
	}
	s.say("\nThe present rules corrected the access of %s:", prose.Count(len(r.Corrections), "purchase"))
	s.table("Account|Purchase|Had|Has|Why", "", rowsOf(r.Corrections, func(c walk.Correction) []string {
		had, has := plansHeld(c.Had), plansHeld(c.Has)
		if had == has {
			has = "the same, with other notices or credits"
		}
		return []string{string(c.Account), c.Source, had, has, c.Reason}
	}))
}

func plansHeld(held []view.Held) string {
	return cmp.Or(strings.Join(view.All(held, func(h view.Held) string {
		return fmt.Sprintf("%d × %s %s", h.Quantity, h.Plan, prose.Until(h.Until))
	}), ", "), "nothing")
}
