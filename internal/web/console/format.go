package console

import (
	"fmt"
	"strings"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support/explain"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

func moment(t record.Time) string { return t.UTC().Format("2 Jan 2006, 15:04") }

func itemsOf(f entitlement.Facts) string {
	items := f.Items()
	lines := make([]string, len(items))
	for i, item := range items {
		if lines[i] = item.Price; item.Quantity != 1 {
			lines[i] = fmt.Sprintf("%d × %s", item.Quantity, item.Price)
		}
	}
	return strings.Join(lines, ", ")
}

// subscriptionDay reads one of a subscription's dates, as no text if it is unset or the purchase is an order.
func subscriptionDay(pick func(*entitlement.Subscription) record.Time) func(entitlement.Facts) string {
	return func(f entitlement.Facts) string {
		if f.Kind != entitlement.KindSubscription || pick(f.Subscription) == 0 {
			return ""
		}
		return prose.Day(pick(f.Subscription))
	}
}

func lastPayment(f entitlement.Facts) string {
	payments := f.Payments()
	if len(payments) == 0 {
		return ""
	}
	last := payments[len(payments)-1]
	return last.Standing() + ", " + prose.Day(last.Created)
}

// featureEnd says how long a feature lasts in its present amount.
func featureEnd(f explain.Feature) string {
	switch {
	case f.Then != "":
		return prose.Until(f.Until) + ", then " + f.Then
	case f.Expiring > 0:
		return prose.Number(f.Expiring) + " expire on " + prose.Day(f.Expires)
	case f.Free:
		return "free"
	}
	return prose.Until(f.Until)
}

// capital starts a heading.
func capital(text string) string { return strings.TrimSuffix(prose.Sentence(text), ".") }

// paymentTone names the style of a payment's standing.
func paymentTone(p entitlement.Payment) string {
	switch {
	case p.State == entitlement.Failed, p.FullyRefunded(), p.HasDispute(entitlement.DisputeLost):
		return "bad"
	case p.Outstanding(), p.Refunded() > 0, p.HasDispute(entitlement.DisputeOpen):
		return "warn"
	case p.State == entitlement.Paid:
		return "good"
	}
	return ""
}
