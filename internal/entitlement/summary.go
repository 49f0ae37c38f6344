package entitlement

import (
	"fmt"
	"strings"
	"time"
)

// Summary gives the facts in one line, naming no account. It is empty for no facts.
func (f Facts) Summary() string {
	items := f.Items()
	parts := []string{strings.ReplaceAll(f.State(), "_", " ")}
	if f.Kind == KindSubscription {
		sub := f.Subscription
		parts = append(parts, "period ends "+sub.PeriodEnd.UTC().Format(time.DateOnly))
		if sub.CancelAt != 0 && !sub.Status.Ended() {
			parts = append(parts, "cancels "+sub.CancelAt.UTC().Format(time.DateOnly))
		}
		if n := len(sub.Invoices); n > 0 {
			parts = append(parts, "latest invoice "+sub.Invoices[n-1].Standing())
		}
	}
	switch {
	case len(items) > 1:
		parts = append(parts, fmt.Sprintf("%d items", len(items)))
	case len(items) == 1 && items[0].Quantity != 1:
		parts = append(parts, fmt.Sprintf("%d × %s", items[0].Quantity, items[0].Price))
	case len(items) == 1:
		parts = append(parts, items[0].Price)
	}
	return strings.Join(parts, ", ")
}
