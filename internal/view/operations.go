package view

import (
	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// Event is an entry in the ledger.
type Event struct {
	ID       string             `json:"id"`
	Type     string             `json:"type"`
	Kind     billing.ObjectKind `json:"kind,omitempty"`
	Object   string             `json:"object,omitempty"`
	Purchase string             `json:"purchase,omitempty"`
	Customer string             `json:"customer,omitempty"`
	Shared   bool               `json:"shared,omitempty"`
	Fetched  bool               `json:"fetched,omitempty"`
	Received Time               `json:"received"`
	Status   record.EventStatus `json:"status"`
	Reason   string             `json:"reason,omitempty"`
	Attempts int                `json:"attempts,omitempty"`
	Due      Time               `json:"due,omitempty"`
	Finished Time               `json:"finished,omitempty"`
}

// OfEvent shows an entry in the ledger.
func OfEvent(e *record.Event) Event {
	return Event{
		ID: e.ID, Type: e.Type, Kind: e.Kind, Object: e.Object, Purchase: e.Purchase, Customer: e.Customer, Shared: e.Shared, Fetched: e.Fetched,
		Received: e.Received, Status: e.Status, Reason: e.Reason, Attempts: e.Attempts, Due: e.Due, Finished: e.Finished,
	}
}

// Audit is an entry in the audit list.
type Audit struct {
	ID       string                `json:"id"`
	At       Time                  `json:"at"`
	Operator string                `json:"operator"`
	Reason   string                `json:"reason,omitempty"`
	Action   record.Action         `json:"action"`
	Subject  string                `json:"subject,omitempty"`
	Account  entitlement.AccountID `json:"account,omitempty"`
}

// OfAudit shows an entry in the audit list.
func OfAudit(a *record.Audit) Audit {
	return Audit{ID: a.ID, At: a.At, Operator: a.Operator, Reason: a.Reason, Action: a.Action, Subject: a.Subject, Account: a.Account}
}

// Report is what a comparison with Stripe found and did.
type Report struct {
	ID              string         `json:"id"`
	Kind            record.RunKind `json:"kind"`
	DryRun          bool           `json:"dry_run,omitempty"`
	History         bool           `json:"history,omitempty"`
	Started         Time           `json:"started"`
	Ended           Time           `json:"ended,omitempty"`
	Finished        bool           `json:"finished"`
	Phase           record.Phase   `json:"phase"`
	Stopped         string         `json:"stopped,omitempty"`
	Checked         checked        `json:"checked"`
	DifferenceCount int            `json:"difference_count"`
	Differences     []difference   `json:"differences"`
	UnreadableCount int            `json:"unreadable_count"`
	Unreadable      []unreadable   `json:"unreadable"`
	StripeCalls     int64          `json:"stripe_calls"`
}

type checked struct {
	Checkouts     int `json:"checkouts"`
	Orders        int `json:"orders"`
	Subscriptions int `json:"subscriptions"`
	Charges       int `json:"charges,omitempty"`
	Refunds       int `json:"refunds"`
	Disputes      int `json:"disputes"`
	Unlisted      int `json:"unlisted"`
}

type difference struct {
	Purchase string          `json:"purchase"`
	Ours     string          `json:"ours"`
	Stripe   string          `json:"stripe"`
	Action   string          `json:"action"`
	Effects  []planChange    `json:"effects,omitempty"`
	Balances []balanceChange `json:"balances,omitempty"`
}

type balanceChange struct {
	Account string `json:"account_digest"`
	Feature string `json:"feature"`
	Was     int64  `json:"was"`
	Is      int64  `json:"is"`
}

type planChange struct {
	AccountDigest string `json:"account_digest"`
	Plan          string `json:"plan"`
	Was           extent `json:"was,omitzero"`
	Is            extent `json:"is,omitzero"`
}

type extent struct {
	Quantity int64 `json:"quantity"`
	Until    Time  `json:"until"`
}

type unreadable struct {
	Purchase string `json:"purchase"`
	Reason   string `json:"reason"`
}

// OfReport shows a run's report.
func OfReport(r record.Report) Report {
	ofChange := func(c record.PlanChange) planChange {
		return planChange{c.Account, c.Plan, extent(c.Was), extent(c.Is)}
	}
	return Report{
		ID: r.ID, Kind: r.Kind, DryRun: r.DryRun, History: r.History, Started: r.Started, Ended: r.Ended, Finished: r.Finished, Phase: r.Phase,
		Stopped: r.Stopped, Checked: checked(r.Checked), DifferenceCount: r.DifferenceCount, UnreadableCount: r.UnreadableCount, StripeCalls: r.StripeCalls,
		Differences: All(r.Differences, func(d record.Difference) difference {
			return difference{d.Purchase, d.Ours, d.Stripe, d.Action, All(d.Changes, ofChange), All(d.Balances, func(b record.BalanceChange) balanceChange { return balanceChange(b) })}
		}),
		Unreadable: All(r.Unreadable, func(u record.Unreadable) unreadable { return unreadable(u) }),
	}
}
