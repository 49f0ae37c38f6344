// Package metric names what paidup measures, and writes it in CloudWatch's
// embedded metric format.
package metric

import (
	"fmt"
	"io"
	"strconv"
	"time"
)

// Every metric is in this namespace and has this one dimension.
const (
	Namespace = "paidup"
	Dimension = "Stack"
)

// Name is a metric's name.
type Name string

// The metrics. Those that end in Age are in seconds; the rest are counts.
const (
	// DeliveriesAccepted counts webhooks answered with 200.
	DeliveriesAccepted Name = "DeliveriesAccepted"
	// DeliveriesFailed counts 5xx answers and well-formed signatures that did not verify.
	DeliveriesFailed Name = "DeliveriesFailed"
	// StripeRefused counts calls that Stripe refused for the key or its permissions.
	StripeRefused Name = "StripeRefused"
	// PurchasesUnknown counts objects that Stripe says do not exist.
	PurchasesUnknown Name = "PurchasesUnknown"
	// OldestEventAge is the age of the oldest pending or failed event.
	OldestEventAge Name = "OldestEventAge"
	// OldestNotificationAge is the age of the oldest undelivered notification.
	OldestNotificationAge Name = "OldestNotificationAge"
	// ReconcileAge is the time since a comparison with Stripe last finished.
	ReconcileAge Name = "ReconcileAge"
	// Drift counts differences from Stripe that a daily comparison found.
	Drift Name = "Drift"
	// UnmappedPrices counts paid prices that match no plan, and whose finding rings.
	UnmappedPrices Name = "UnmappedPrices"
	// MoneyWithoutAccess counts the accounts where a paid_without_access or an active_without_access finding rings.
	MoneyWithoutAccess Name = "MoneyWithoutAccess"
)

// Sink takes measurements.
type Sink func(name Name, value int64)

// Discard is a Sink for where nobody is watching.
func Discard(Name, int64) {}

// EMF returns a Sink that writes one line to w for each measurement.
func EMF(w io.Writer, stack string, now func() time.Time) Sink {
	dimension := strconv.Quote(stack) // A stack's name is letters, digits and hyphens.
	return func(name Name, value int64) {
		// A measurement that cannot be written must not fail the work that it measures.
		_, _ = fmt.Fprintf(w,
			`{"_aws":{"Timestamp":%d,"CloudWatchMetrics":[{"Namespace":%q,"Dimensions":[[%q]],"Metrics":[{"Name":%q}]}]},%q:%s,%q:%d}`+"\n",
			now().UnixMilli(), Namespace, Dimension, name, Dimension, dimension, name, value)
	}
}
