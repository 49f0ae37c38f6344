package ledger

import (
	"strings"

	"github.com/paidup-dev/paidup/internal/record"
)

// dismissedPrefix starts the stored reason of every event that a person has dismissed.
const dismissedPrefix = "dismissed after failing: "

// WasDismissed tells an event that a person set aside from one that was of no concern.
func WasDismissed(e *record.Event) bool {
	return e.Status == record.Ignored && strings.HasPrefix(e.Reason, dismissedPrefix)
}
