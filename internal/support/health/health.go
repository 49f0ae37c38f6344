// Package health holds the checks on a running installation that paidup doctor and the console's overview
// share. Each watches what an alarm does, and complains no later than the alarm. They write nothing.
package health

import (
	"context"
	"fmt"
	"time"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/notify"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support/findings"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// Status is how a check came out.
type Status string

// The statuses. Only Problem makes an installation unhealthy.
const (
	OK         Status = "ok"
	Warning    Status = "warning"
	Problem    Status = "problem"
	NotChecked Status = "not_checked"
)

// Check is one thing looked at. A warning or a problem has a mend.
type Check struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	Mend   string `json:"mend,omitempty"`
	// Meaning says what it comes to for customers, to someone who is not an engineer.
	Meaning string `json:"-"`
}

func found(status Status, format string, args ...any) Check {
	return Check{Status: status, Detail: fmt.Sprintf(format, args...)}
}

func (c Check) mend(how string) Check {
	c.Mend = how
	return c
}

func (c Check) means(format string, args ...any) Check {
	c.Meaning = fmt.Sprintf(format, args...)
	return c
}

// Stripe is what the checks ask of Stripe.
type Stripe interface {
	Events(ctx context.Context, types []string, since entitlement.Time, after string) (billing.Page[[]byte], error)
}

// Checker holds what the checks need.
type Checker struct {
	Store    record.Store
	Now      func() time.Time
	Stripe   Stripe
	Ledger   *ledger.Ledger
	Letters  ledger.DeadLetters
	Outbox   *notify.Outbox
	Reader   *engine.Reader
	Findings *findings.Findings
	// Local reports whether this is paidup dev, which Stripe cannot reach and which compares only when told to.
	// It is asked each time, since dev learns its address only once it listens.
	Local func() bool

	checks checkLog
}

func (c *Checker) now() record.Time { return entitlement.At(c.Now()) }

func (c *Checker) older(t record.Time, than time.Duration) bool { return t.Add(than) < c.now() }

// age writes how long ago a moment was, in its largest whole unit.
func (c *Checker) age(t record.Time) string {
	switch seconds := int(max(c.now()-t, 0)); {
	case seconds < 60:
		return prose.Count(seconds, "second")
	case seconds < 2*60*60:
		return prose.Count(seconds/60, "minute")
	default:
		return prose.Count(seconds/(60*60), "hour")
	}
}

// The names of the checks.
const (
	AccessCheck        = "access checks"
	StripeCheck        = "Stripe"
	EventsCheck        = "events"
	DeadLettersCheck   = "dead letters"
	FindingsCheck      = "findings"
	ReconcileCheck     = "reconcile"
	NotificationsCheck = "notifications"
)

// All makes every check. One that cannot be made is a problem, and does not stop the rest. failed is told why.
func (c *Checker) All(ctx context.Context, failed func(error)) []Check {
	var checks []Check
	for _, next := range []struct {
		name string
		look func(context.Context) (Check, error)
	}{
		{AccessCheck, c.AccessChecks}, {StripeCheck, c.Connection}, {EventsCheck, c.Events}, {DeadLettersCheck, c.DeadLetters},
		{FindingsCheck, c.OpenFindings}, {ReconcileCheck, c.Reconcile}, {NotificationsCheck, c.Notifications},
	} {
		check, err := next.look(ctx)
		if err != nil {
			failed(fmt.Errorf("check %s: %w", next.name, err))
			check = found(Problem, "the check failed, and the log says why").mend("run paidup doctor").means("This could not be checked")
		}
		check.Name = next.name
		checks = append(checks, check)
	}
	return checks
}
