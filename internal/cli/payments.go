package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/paidup-dev/paidup/internal/account"
	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/text/sheet"
	"github.com/paidup-dev/paidup/internal/text/when"
)

func (s *session) paymentsCommand() *cobra.Command {
	var since, until entitlement.Time
	var asCSV bool
	cmd := &cobra.Command{
		Use: "payments [--since TIME] [--until TIME] [--csv]", Short: "List every payment, with its account, plans, refunds and state", Args: takes(0, 0),
		Long: `List every payment and attempt that paidup has stored, oldest first. It does not ask Stripe.
For payments from more than 30 days before paidup was installed, run paidup import --history first.`,
		RunE: s.reading(func(ctx context.Context, a *app.App, _ []string) error {
			format, err := formatFor(s, asCSV, paymentsTable, paymentsCSV)
			if err != nil {
				return err
			} else if until != 0 && until < since {
				return errors.New("--until is before --since")
			}
			progress := s.newBar()
			payments, err := a.Accounts.AllPayments(ctx, since, cmp.Or(until, entitlement.Forever), func(done int) { progress.set("Purchases read", done, 0) })
			if progress.clear(); err != nil {
				return err
			}
			return format.print(s.Stdout, listOf(payments))
		}),
	}
	sinceFlag(cmd, &since)
	cmd.Flags().Var(timeFlag{&until, when.End}, "until", "only up to this time, or to the end of this date")
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print CSV for a spreadsheet")
	return cmd
}

// plansPaidFor tells a payment whose plans are not known from one that was for none.
func plansPaidFor(p account.Entry) string {
	if p.Plans == nil {
		return "unknown"
	}
	return strings.Join(p.Plans, " + ")
}

const paymentColumns = "%-10s  %-26s  %-14s  %14s  %14s  %-15s  %s\n"

var paymentsTable = rowFormat[account.Entry]{
	head:  fmt.Sprintf(paymentColumns, "DATE", "ACCOUNT", "PLANS", "AMOUNT", "REFUNDED", "STATE", "PAYMENT"),
	empty: "No payments.\n",
	row: func(p account.Entry) (string, error) {
		refunded := "-"
		if p.Refunded > 0 {
			refunded = billing.Money(p.Refunded, p.Currency)
		}
		return sprintf(paymentColumns, p.Created.Format(time.DateOnly), cmp.Or(orEmpty(p.Account), "(erased)"), cmp.Or(plansPaidFor(p), "-"),
			billing.Money(p.Amount, p.Currency), refunded, p.State, p.ID), nil
	},
}

var paymentsCSV = csvRows("created,account,plans,amount,refunded,credit_notes,currency,state,id,purchase,customer,unlinked", func(p account.Entry) []string {
	figure := func(amount int64) string {
		number, _, _ := strings.Cut(billing.Money(amount, p.Currency), " ")
		return number
	}
	return []string{
		p.Created.Format(time.DateTime), sheet.Text(orEmpty(p.Account)), sheet.Text(plansPaidFor(p)), figure(p.Amount), figure(p.Refunded), figure(p.CreditNotes),
		sheet.Text(strings.ToUpper(p.Currency)), p.State, sheet.Text(p.ID), sheet.Text(p.Purchase), sheet.Text(orEmpty(p.Customer)), fmt.Sprint(p.Unlinked),
	}
})
