package cli

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/paidup-dev/paidup/internal/account"
	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/text/sheet"
)

func (s *session) accountsCommand() *cobra.Command {
	var filter account.Filter
	var asCSV bool
	cmd := &cobra.Command{
		Use: "accounts [--plan PLAN] [--state STATE] [--csv]", Short: "List who is on what", Args: takes(0, 0),
		Long: `List who is on what: a row for each plan of each purchase or grant that is not over.
An account that has none is listed by its newest that is, so --state ended shows who has left.`,
		RunE: s.reading(func(ctx context.Context, a *app.App, _ []string) error {
			format := accountsTable
			switch {
			case asCSV && s.json:
				return errors.New("give --csv or --json, not both")
			case asCSV:
				format = accountsCSV
			case s.json:
				format = accountsJSON
			}
			filter.State = account.State(strings.ToLower(string(filter.State)))
			return format.print(s.Stdout, a.Accounts.List(ctx, filter))
		}),
	}
	cmd.Flags().StringVar(&filter.Plan, "plan", "", "only this `PLAN`")
	cmd.Flags().StringVar((*string)(&filter.State), "state", "", "only this `STATE`: "+account.StateNames())
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print CSV for a spreadsheet")
	return cmd
}

// rowFormat prints rows as they come, so that none is kept. Its row escapes what it prints.
type rowFormat struct {
	head, between, foot string
	// empty is printed in place of it all if there are no rows.
	empty string
	row   func(account.Row) (string, error)
}

func (f rowFormat) print(to io.Writer, accounts iter.Seq2[account.Listed, error]) error {
	out := bufio.NewWriter(to)
	before, last := f.head, f.empty
	for listed, err := range accounts {
		if err != nil {
			return cmp.Or(out.Flush(), err)
		}
		for _, row := range listed.Rows {
			text, err := f.row(row)
			if err == nil {
				_, err = out.WriteString(before + text)
			}
			if err != nil {
				return fmt.Errorf("print the accounts: %w", err)
			}
			before, last = f.between, f.foot
		}
	}
	_, _ = out.WriteString(last) // Flush reports its failure.
	return out.Flush()
}

// accountColumns has fixed widths, since the widest cell is not known until the end.
const accountColumns = "%-26s  %-12s  %8s  %-15s  %-6s  %-10s  %-10s  %-18s  %s\n"

var accountsTable = rowFormat{
	head:  fmt.Sprintf(accountColumns, "ACCOUNT", "PLAN", "QUANTITY", "STATE", "ACCESS", "RENEWS", "ENDS", "CUSTOMER", "SOURCE"),
	empty: "No accounts.\n",
	row: func(r account.Row) (string, error) {
		dash := func(text string) string { return cmp.Or(text, "-") }
		access := "no"
		if r.HasAccess {
			access = "yes"
		}
		if r.Unlinked {
			r.Source += " (unlinked)"
		}
		return sprintf(accountColumns, r.Account, dash(orEmpty(r.Plan)), strconv.FormatInt(r.Quantity, 10), r.State, access,
			dash(formatted(r.RenewsAt, time.DateOnly)), dash(formatted(r.EndsAt, time.DateOnly)), dash(orEmpty(r.Customer)), r.Source), nil
	},
}

const accountsHeader = sheet.Start + "account,plan,quantity,state,renews_at,ends_at,customer,source,kind,unlinked,has_access" + sheet.EndOfRow

var accountsCSV = rowFormat{
	head: accountsHeader, empty: accountsHeader,
	row: func(r account.Row) (string, error) {
		return strings.Join([]string{
			sheet.Text(string(r.Account)), sheet.Text(orEmpty(r.Plan)), strconv.FormatInt(r.Quantity, 10), string(r.State),
			formatted(r.RenewsAt, time.DateTime), formatted(r.EndsAt, time.DateTime),
			sheet.Text(orEmpty(r.Customer)), sheet.Text(r.Source), string(r.Kind), strconv.FormatBool(r.Unlinked), strconv.FormatBool(r.HasAccess),
		}, ",") + sheet.EndOfRow, nil
	},
}

var accountsJSON = rowFormat{
	head: "[\n  ", between: ",\n  ", foot: "\n]\n", empty: "[]\n",
	row: func(r account.Row) (string, error) {
		var line bytes.Buffer
		err := writeJSON(&line, r, "")
		return strings.TrimSuffix(line.String(), "\n"), err
	},
}

// printAnswers prints a line of JSON for each account as it comes, so that none is kept.
func printAnswers(to io.Writer, answers iter.Seq2[account.Exported, error]) error {
	out := bufio.NewWriter(to)
	for exported, err := range answers {
		if err == nil {
			err = writeJSON(out, exported.Answer, "")
		}
		if err != nil {
			return cmp.Or(out.Flush(), err)
		}
	}
	return out.Flush()
}

func orEmpty(text *string) string { return *cmp.Or(text, new("")) }

func formatted(t *time.Time, layout string) string {
	if t == nil {
		return ""
	}
	return t.Format(layout)
}
