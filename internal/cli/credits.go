package cli

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/credit"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
)

// spendsShown is how many of the newest spends explain prints.
const spendsShown = 5

func (s *session) creditsCommand() *cobra.Command {
	var cursor string
	cmd := &cobra.Command{
		Use: "credits ACCOUNT [FEATURE]", Short: "Show an account's credits: the balance, its lots and the spends", Args: takes(1, 2),
		RunE: s.reading(func(ctx context.Context, a *app.App, args []string) error {
			account := entitlement.AccountID(args[0])
			if len(args) == 2 {
				statement, err := a.Credits.Statement(ctx, account, args[1], cursor)
				if err != nil {
					return err
				}
				return show(s, statement, func() { s.printStatements(statement) })
			}
			if cursor != "" {
				return input.Error("--cursor needs the FEATURE that it came from")
			}
			statements, err := a.Credits.Statements(ctx, account)
			if err != nil {
				return err
			}
			return show(s, statements, func() { s.printStatements(statements...) })
		}),
	}
	cmd.Flags().StringVar(&cursor, "cursor", "", "show the spends before this `ID`")
	return cmd
}

func (s *session) printStatements(statements ...credit.Statement) {
	if len(statements) == 0 {
		s.say("No credits.")
	}
	for i, statement := range statements {
		if i > 0 {
			s.say("")
		}
		if s.printCredits(statement, len(statement.History)); statement.Next != nil {
			s.say("For older spends, name the feature and add --cursor %s", *statement.Next)
		}
	}
}

// printCredits prints a balance, its lots, and up to limit of the newest spends and releases.
func (s *session) printCredits(c credit.Statement, limit int) {
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	if c.Unlimited {
		s.say("Credits of %s: unlimited", c.Feature)
	} else {
		s.say("Credits of %s: %s", c.Feature, balanceWords(c.Balance, c.RefillsAt.OrNil()))
	}
	if c.Held > 0 {
		s.say("Another %d are set aside by holds.", c.Held)
	}
	if c.Owed > 0 {
		s.say("%d are owed: they were spent, and their price was then credited or never billed.", c.Owed)
	}
	s.table("From|Arrived|Ends|Credits|Spent|Left|State", "No lots.", rowsOf(c.Lots, func(lot entitlement.Lot) []string {
		spent := number(lot.Spent)
		if lot.Carried > 0 {
			spent += fmt.Sprintf(" (%d repaid a debt)", lot.Carried)
		}
		return []string{lot.Source, stamp(lot.Arrived), stamp(lot.Ends), number(lot.Credits), spent, number(lot.Left), string(lot.State)}
	}))
	s.say("")
	s.table("When|Change|Balance|Id|Note", "No spends by this account.", rowsOf(c.History[:min(len(c.History), limit)], func(e credit.Entry) []string {
		return []string{stamp(e.At), e.Change(), number(e.Balance), e.ID, cmp.Or(e.Note, e.Spend)}
	}))
}

func balanceWords(balance int64, refill *time.Time) string {
	if refill == nil {
		return fmt.Sprintf("%d left", balance)
	}
	return fmt.Sprintf("%d left, more on %s", balance, stamp(entitlement.At(*refill)))
}
