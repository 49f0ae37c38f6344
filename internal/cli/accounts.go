package cli

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"iter"
	"slices"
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
			format, err := formatFor(s, asCSV, accountsTable, accountsCSV)
			if err != nil {
				return err
			}
			filter.State = account.State(strings.ToLower(string(filter.State)))
			return format.print(s.Stdout, rowsIn(a.Accounts.List(ctx, filter)))
		}),
	}
	cmd.Flags().StringVar(&filter.Plan, "plan", "", "only this `PLAN`")
	cmd.Flags().StringVar((*string)(&filter.State), "state", "", "only this `STATE`: "+account.StateNames())
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print CSV for a spreadsheet")
	return cmd
}

func rowsIn(accounts iter.Seq2[account.Listed, error]) iter.Seq2[account.Row, error] {
	return func(yield func(account.Row, error) bool) {
		for listed, err := range accounts {
			if err != nil && !yield(account.Row{}, err) || slices.ContainsFunc(listed.Rows, func(r account.Row) bool { return !yield(r, nil) }) {
				return
			}
		}
	}
}

// accountColumns has fixed widths, since the widest cell is not known until the end.
const accountColumns = "%-26s  %-12s  %8s  %-15s  %-6s  %-10s  %-10s  %-18s  %s\n"

var accountsTable = rowFormat[account.Row]{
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

var accountsCSV = csvRows("account,plan,quantity,state,renews_at,ends_at,customer,source,kind,unlinked,has_access", func(r account.Row) []string {
	return []string{
		sheet.Text(string(r.Account)), sheet.Text(orEmpty(r.Plan)), strconv.FormatInt(r.Quantity, 10), string(r.State),
		formatted(r.RenewsAt, time.DateTime), formatted(r.EndsAt, time.DateTime),
		sheet.Text(orEmpty(r.Customer)), sheet.Text(r.Source), string(r.Kind), strconv.FormatBool(r.Unlinked), strconv.FormatBool(r.HasAccess),
	}
})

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
