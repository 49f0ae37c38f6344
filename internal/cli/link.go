package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/cli/csvfile"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// linked is one link that has been made.
type linked struct {
	StripeID  string                  `json:"stripe_id"`
	Account   entitlement.AccountID   `json:"account"`
	Unmoved   []support.Unmoved       `json:"unmoved,omitempty"`
	TakenFrom []entitlement.AccountID `json:"taken_from,omitempty"`
}

func link(ctx context.Context, desk *support.Desk, stripeID string, account entitlement.AccountID, by record.Actor) (linked, error) {
	report, err := desk.LinkAndReport(ctx, stripeID, account, by)
	if err != nil {
		return linked{}, err
	}
	unmoved, err := desk.Unmoved(ctx, stripeID, account)
	return linked{stripeID, account, unmoved, report.TakenFrom}, err
}

func (s *session) printUnmoved(links ...linked) {
	for _, l := range links {
		for _, loser := range l.TakenFrom {
			s.say("%s was taken from %s.", l.StripeID, loser)
		}
		for _, u := range l.Unmoved {
			s.say("%s To move it too: %s", u, u.Command)
		}
	}
}

func (s *session) linkCommand() *cobra.Command {
	var file string
	cmd := withReason(&cobra.Command{
		Use: "link (STRIPE_ID ACCOUNT | --file CSV)", Short: "Give a Stripe customer, subscription or order to an account",
		Args: func(cmd *cobra.Command, args []string) error {
			if file != "" {
				return takes(0, 0)(cmd, args)
			}
			return takes(2, 2)(cmd, args)
		},
		RunE: s.acting(func(ctx context.Context, a *app.App, by record.Actor, args []string) error {
			if file != "" {
				return s.linkFile(ctx, a, by, file)
			}
			doubts, err := a.Desk.Doubts(ctx, entitlement.AccountID(args[1]))
			if err != nil {
				return err
			}
			for _, doubt := range doubts {
				s.note("Warning: %s", doubt)
			}
			made, err := link(ctx, a.Desk, args[0], entitlement.AccountID(args[1]), by)
			if err != nil {
				return err
			}
			return show(s, made, func() {
				s.say("%s is linked to %s.", made.StripeID, made.Account)
				s.printUnmoved(made)
			})
		}),
	})
	cmd.Flags().StringVar(&file, "file", "", "a `CSV` with the columns stripe_id and account")
	return cmd
}

// linkFile checks every row before it links any, so that a bad file changes nothing.
func (s *session) linkFile(ctx context.Context, a *app.App, by record.Actor, path string) error {
	rows, err := csvfile.Links(path)
	if err != nil {
		return err
	}
	progress := s.newBar()
	defer progress.clear()
	var mistakes input.Mistakes
	for i, row := range rows {
		err := a.Bulk.CheckLink(ctx, row.StripeID)
		if errors.Is(err, engine.ErrNotPurchase) || errors.Is(err, billing.ErrNotFound) {
			mistakes.Add(row.Line, err)
		} else if err != nil {
			return fmt.Errorf("nothing was linked: line %d: %w", row.Line, err)
		}
		progress.set("Rows checked", i+1, len(rows))
	}
	if err := mistakes.Err(); err != nil {
		return csvfile.Refusal(path, err)
	}

	links := make([]linked, len(rows))
	for i, row := range rows {
		if links[i], err = link(ctx, a.Bulk, row.StripeID, row.Account, by); err != nil {
			return fmt.Errorf("line %d: %w\nThe rows before it are linked, and it is safe to run the whole file again", row.Line, err)
		}
		progress.set("Rows linked", i+1, len(rows))
	}
	// A purchase with a row of its own is where the file means it to be, whatever its customer's row says.
	meant, staying := map[string]bool{}, 0
	for _, row := range rows {
		meant[row.StripeID] = true
	}
	for i := range links {
		links[i].Unmoved = slices.DeleteFunc(links[i].Unmoved, func(u support.Unmoved) bool { return meant[u.Purchase] })
		staying += len(links[i].Unmoved)
	}
	progress.clear()
	return verdict(s, links, staying == 0, func() {
		s.say("%s in place.", prose.Count(len(links), "link"))
		if s.printUnmoved(links...); staying > 0 {
			s.say("%s did not move. Give each a row of its own, or leave its customer out of the file.", prose.Count(staying, "purchase"))
		}
	})
}
