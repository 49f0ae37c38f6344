package cli

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/text/when"
)

// defaultLimit is about what a person will read of a list.
const defaultLimit = 100

func limitFlag(cmd *cobra.Command, limit *int) {
	cmd.Flags().IntVar(limit, "limit", defaultLimit, "the most to list; 0 is all")
}

// noteLimit says so if a list may have been cut short.
func (s *session) noteLimit(listed, limit int) {
	if limit > 0 && listed >= limit {
		s.note("Showing the newest %d. For all, add --limit 0.", limit)
	}
}

// timeFlag takes a date, a time, or a length of time ago.
type timeFlag struct {
	into  *entitlement.Time
	parse func(string) (time.Time, error)
}

func (f timeFlag) Type() string   { return "TIME" }
func (f timeFlag) String() string { return "" }

func (f timeFlag) Set(text string) error {
	moment, err := f.parse(text)
	if ago, notDuration := catalog.ParseDuration(text); notDuration == nil {
		moment, err = time.Now().Add(-ago), nil
	}
	*f.into = entitlement.At(moment)
	return err
}

func sinceFlag(cmd *cobra.Command, since *entitlement.Time) {
	cmd.Flags().Var(timeFlag{since, when.Start}, "since", "only from this date or time, or from this long ago, such as 2h")
}
