// Package doctor looks for what is wrong with an installation, and names the
// mend for each thing it finds. All that it writes is one ignored event in the ledger.
package doctor

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/aws/stack"
	"github.com/paidup-dev/paidup/internal/stripeapi"
	"github.com/paidup-dev/paidup/internal/support/health"
)

// maxNamed keeps a list of names to about one line.
const maxNamed = 5

// Status is how a check came out.
type Status = health.Status

// The statuses. Only Problem makes an installation unhealthy.
const (
	OK         = health.OK
	Warning    = health.Warning
	Problem    = health.Problem
	NotChecked = health.NotChecked
)

// Check is one thing looked at. A warning or a problem has a mend.
type Check health.Check

// shared adapts one of the checks that the console's overview makes too.
func shared(look func(context.Context) (health.Check, error)) func(context.Context) (Check, error) {
	return func(ctx context.Context) (Check, error) {
		check, err := look(ctx)
		return Check(check), err
	}
}

func found(status Status, format string, args ...any) Check {
	return Check{Status: status, Detail: fmt.Sprintf(format, args...)}
}

func (c Check) mend(how string) Check {
	c.Mend = how
	return c
}

// Report is every check, in order.
type Report struct {
	Healthy bool    `json:"healthy"`
	Checks  []Check `json:"checks"`
}

// Doctor holds what the checks need.
type Doctor struct {
	App *app.App
	// Transport replaces the network for requests to the installation's own URL.
	Transport http.RoundTripper
	Audience  func(ctx context.Context, topic string) (stack.Audience, error)
	// Concurrency reads Lambda's quota in the stack's region.
	Concurrency func(ctx context.Context) (stack.Concurrency, error)
}

// visit is one examination, with what earlier checks have learnt for later ones.
type visit struct {
	Doctor
	// keyed is set once the key looks right, and stripe once it has passed every probe.
	keyed, stripe *stripeapi.Client
	signing       string
	endpoint      *stripeapi.Endpoint
}

// Examine makes every check. One that cannot be made is a problem and does not stop the rest, so the only error is the context's.
func (d Doctor) Examine(ctx context.Context) (Report, error) {
	v := &visit{Doctor: d}
	var report Report
	for _, c := range []struct {
		name string
		look func(context.Context) (Check, error)
	}{
		{"Stripe key", v.key},
		{"permissions", v.permissions},
		{"Stripe account", v.account},
		{"API version", v.apiVersion},
		{"signing secret", v.signingSecret},
		{"notification secret", v.notificationSecret},
		{"webhook endpoint", v.webhookEndpoint},
		{"round trip", v.roundTrip},
		{"deliveries", v.deliveries},
		{"API", v.api},
		{"catalogue", v.catalog},
		{"dead letters", shared(d.App.Health.DeadLetters)},
		{"events", shared(d.App.Health.Events)},
		{"notifications", shared(d.App.Health.Notifications)},
		{"upgrade", shared(d.App.Health.Upgrade)},
		{"reconcile", shared(d.App.Health.Reconcile)},
		{"findings", shared(d.App.Health.OpenFindings)},
		{"parameters", v.parameters},
		{"concurrency", v.concurrency},
		{"alarms", v.alarms},
	} {
		check, err := c.look(ctx)
		if ctx.Err() != nil {
			return report, ctx.Err()
		}
		if err != nil {
			check = found(Problem, "the check failed: %v", err).mend("check your network and what your AWS credentials may do, and run paidup doctor again")
		}
		check.Name = c.name
		report.Checks = append(report.Checks, check)
	}
	report.Healthy = !slices.ContainsFunc(report.Checks, func(c Check) bool { return c.Status == Problem })
	return report, nil
}

// some names the first few of a list.
func some(names []string) string {
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
	}
	return strings.Join(names, ", ")
}
