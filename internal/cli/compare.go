package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/support/movein"
	"github.com/paidup-dev/paidup/internal/text/prose"
	"github.com/paidup-dev/paidup/internal/text/sheet"
)

var errTwoFormats = errors.New("give --csv or --json, not both")

func (s *session) compareCommand() *cobra.Command {
	var asCSV bool
	cmd := &cobra.Command{
		Use: "compare FILE [--csv]", Short: "List who would gain or lose if paidup replaced your present system", Args: takes(1, 1),
		Long: `List who would gain or lose if paidup replaced your present system, and why. Nothing is changed.

FILE is a CSV of who has what there: account, plan or feature, and any of until, quantity,
value, credits and balance. An account that it lacks is taken to have only what is free.

Exit 1 means that some accounts differ.`,
		RunE: s.reading(func(ctx context.Context, a *app.App, args []string) error {
			if asCSV && s.json {
				return errTwoFormats
			}
			c, err := withHoldings(s, args[0], func(rows []movein.Row, progress movein.Progress) (movein.Comparison, error) {
				return a.Mover.Compare(ctx, rows, progress)
			})
			if err != nil {
				return err
			}
			out := bufio.NewWriter(s.Stdout)
			switch {
			case s.json:
				err = printComparisonJSON(out, c)
			case asCSV:
				err = differencesCSV.print(out, listOf(c.Differences))
			default:
				printComparison(out, c)
			}
			if err = errors.Join(err, out.Flush()); err == nil && len(c.Differences) > 0 {
				return errNo
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&asCSV, "csv", false, "print CSV for a spreadsheet")
	return cmd
}

func would(d movein.Difference) string {
	if d.Loses {
		return "lose"
	}
	return "gain"
}

func changesOf(d movein.Difference) string {
	summaries := make([]string, len(d.Changes))
	for i, change := range d.Changes {
		summaries[i] = change.Summary
	}
	return strings.Join(summaries, "; ")
}

func printComparison(out io.Writer, c movein.Comparison) {
	counts, storedOnly := map[string]int{}, 0
	for _, d := range c.Differences {
		where := "not in the file"
		if d.Line != 0 {
			where = "line " + strconv.Itoa(d.Line)
		}
		line(out, "%s (%s) would %s: %s", d.Account, where, would(d), changesOf(d))
		line(out, "  %s: %s", d.Cause, d.Summary)
		if len(d.Near) > 0 {
			line(out, "  Did you mean %s?", strings.Join(d.Near, " or "))
		}
		if counts[fmt.Sprintf("would %s: %s", would(d), d.Cause)]++; d.StoredOnly {
			storedOnly++
		}
	}
	if len(c.Differences) == 0 {
		line(out, "%s compared, and none differs.", prose.Count(c.Accounts, "account"))
		return
	}
	line(out, "\n%s compared: %d would lose, and %d would gain.", prose.Count(c.Accounts, "account"), c.Losing, c.Gaining)
	for _, kind := range slices.Backward(slices.Sorted(maps.Keys(counts))) {
		line(out, "%7d %s", counts[kind], kind)
	}
	if storedOnly > 0 {
		line(out, "For %d of them Stripe was not read, so the cause is from what is stored. paidup explain ACCOUNT reads it.", storedOnly)
	}
}

// printComparisonJSON writes a difference at a time, since all of them at once can take many times the memory that they do.
func printComparisonJSON(out io.Writer, c movein.Comparison) error {
	line(out, `{"accounts": %d, "losing": %d, "gaining": %d, "differences":`, c.Accounts, c.Losing, c.Gaining)
	defer line(out, "}")
	return jsonRows[movein.Difference]().print(out, listOf(c.Differences))
}

var differencesCSV = csvRows("account,would,changes,cause,summary", func(d movein.Difference) []string {
	return []string{sheet.Text(string(d.Account)), would(d), sheet.Text(changesOf(d)), string(d.Cause), sheet.Text(d.Summary)}
})
