package cli

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/cli/csvfile"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/support/movein"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// checkGrantFileFlags refuses the flags of a single grant, which a file's rows would not follow.
func checkGrantFileFlags(cmd *cobra.Command, reason string) error {
	for _, name := range []string{"feature", "quantity", "from", "for", "after-current", "until", "forever", "payment", "evidence", "notified"} {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s is for one grant; with --file, each row says what it gives and until when", name)
		}
	}
	if strings.TrimSpace(reason) == "" {
		return errors.New("a reason is required")
	}
	return nil
}

// withHoldings runs a job on a file's rows under a progress bar, and names the file above any mistakes in them.
func withHoldings[T any](s *session, path string, job func([]movein.Row, movein.Progress) (T, error)) (none T, _ error) {
	// The rows stay in memory throughout, and by default the heap would grow to twice their size.
	defer debug.SetGCPercent(debug.SetGCPercent(40))
	file, err := csvfile.LoadHoldings(path)
	if err != nil {
		return none, err
	}
	if len(file.Unread) > 0 {
		s.note("Columns not read: %s.", strings.Join(file.Unread, ", "))
	}
	progress := s.newBar()
	defer progress.clear()
	result, err := job(file.Rows, progress.set)
	if _, bad := errors.AsType[*input.Mistakes](err); bad {
		return none, csvfile.Refusal(path, err)
	}
	return result, err
}

func (s *session) grantFile(ctx context.Context, a *app.App, path string, o movein.GrantOptions) error {
	granted, err := withHoldings(s, path, func(rows []movein.Row, progress movein.Progress) (movein.Granted, error) {
		o.Progress = progress
		return a.Mover.Grant(ctx, rows, o)
	})
	if err != nil {
		return err
	}
	if len(granted.Unknown) > 0 {
		s.note("Warning: no plan has these features, so check their spelling: %s.", strings.Join(granted.Unknown, ", "))
	}
	return show(s, granted, func() {
		made, set := "made", "set"
		if granted.DryRun {
			made, set = "to make", "to set"
			s.say("A dry run, so nothing was written.")
		}
		s.say("%s: %s %s, %s %s, and %d already done.", prose.Count(granted.Rows, "row"),
			prose.Count(granted.Grants, "grant"), made, prose.Count(granted.Balances, "balance"), set, granted.Already)
		if granted.Already > 0 && o.Key == "" {
			s.say("To give the same things again on purpose, add an --idempotency-key.")
		}
	})
}
