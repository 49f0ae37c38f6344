package view

import (
	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

type decision struct {
	Rule      entitlement.Rule         `json:"rule"`
	Until     Time                     `json:"until,omitempty"`
	PaidUntil Time                     `json:"paid_until,omitempty"`
	Start     Time                     `json:"start,omitempty"`
	Scheduled bool                     `json:"scheduled,omitempty"`
	OldPlan   bool                     `json:"old_plan,omitempty"`
	RevokedBy entitlement.Rule         `json:"revoked_by,omitempty"`
	Notices   []entitlement.NoticeKind `json:"notices,omitempty"`
}

func ofDecision(d entitlement.Decision) decision {
	return decision{d.Rule, d.Until, d.PaidUntil, d.Start, d.Scheduled, d.OldPlan, d.RevokedBy, d.Notices}
}

// Source is what a purchase gives its account, and why.
type Source struct {
	ID     string             `json:"id"`
	Kind   entitlement.Kind   `json:"kind"`
	Origin entitlement.Origin `json:"origin,omitempty"`
	decision
	Holdings []holding `json:"holdings,omitempty"`
	Problems []problem `json:"problems,omitempty"`
}

type holding struct {
	Plan     string `json:"plan"`
	Quantity int64  `json:"quantity"`
	From     Time   `json:"from,omitempty"`
	Until    Time   `json:"until,omitempty"`
}

type problem struct {
	Kind    entitlement.ProblemKind `json:"kind"`
	Subject string                  `json:"subject"`
	Until   Time                    `json:"until,omitempty"`
}

// OfSource shows a purchase's stored decision. It is nil if there is none.
func OfSource(s entitlement.Source) *Source {
	if s.ID == "" {
		return nil
	}
	return &Source{
		ID: s.ID, Kind: s.Kind, Origin: s.Origin, decision: ofDecision(s.Decision),
		Holdings: All(s.Holdings, func(h entitlement.Holding) holding { return holding{h.Plan, h.Quantity, h.From, h.Until} }),
		Problems: All(s.Problems, func(p entitlement.Problem) problem { return problem{p.Kind, p.Subject, p.Until} }),
	}
}

// Change is an entry in an account's history.
type Change struct {
	At       Time              `json:"at"`
	Cause    cause             `json:"cause"`
	Source   string            `json:"source,omitempty"`
	What     string            `json:"what"`
	Decision decision          `json:"decision,omitzero"`
	Kind     record.ChangeKind `json:"kind,omitempty"`
	Had      []Held            `json:"had,omitempty"`
	Has      []Held            `json:"has,omitempty"`
	Payment  *Payment          `json:"payment,omitempty"`
	Version  int64             `json:"version"`
}

type cause struct {
	Kind  record.CauseKind `json:"kind"`
	Ref   string           `json:"ref,omitempty"`
	Quiet bool             `json:"quiet,omitempty"`
}

// Held is a plan that a purchase or a grant gives.
type Held struct {
	Source   string `json:"source"`
	Plan     string `json:"plan"`
	Quantity int64  `json:"quantity"`
	From     Time   `json:"from,omitempty"`
	Until    Time   `json:"until"`
}

// OfChange shows an entry in an account's history.
func OfChange(c *record.Change) Change {
	ofHeld := func(h record.Held) Held { return Held{h.Source, h.Plan, h.Quantity, h.From, h.Until} }
	return Change{
		At: c.At, Cause: cause{c.Cause.Kind, c.Cause.Ref, c.Cause.Quiet}, Source: c.Source, What: c.What, Decision: ofDecision(c.Decision),
		Kind: c.Kind, Had: All(c.Had, ofHeld), Has: All(c.Has, ofHeld), Payment: Optional(c.Payment, OfPayment), Version: c.Version,
	}
}

// Grant is access given by a person.
type Grant struct {
	ID            string                `json:"id"`
	Account       entitlement.AccountID `json:"account"`
	Plan          string                `json:"plan"`
	Quantity      int64                 `json:"quantity"`
	Features      catalog.Forms         `json:"features,omitempty"`
	From          Time                  `json:"from"`
	Until         Time                  `json:"until"`
	Reason        string                `json:"reason"`
	Payment       string                `json:"payment,omitempty"`
	PaymentStatus string                `json:"payment_status,omitempty"`
	Evidence      string                `json:"evidence,omitempty"`
	Notified      bool                  `json:"notified,omitempty"`
	Operator      string                `json:"operator"`
	Created       Time                  `json:"created"`
	Request       string                `json:"request,omitempty"`
	Revoked       Time                  `json:"revoked,omitempty"`
	RevokedBy     string                `json:"revoked_by,omitempty"`
	RevokeReason  string                `json:"revoke_reason,omitempty"`
	// Warnings is set only in the answer to making the grant.
	Warnings []string `json:"warnings,omitempty"`
}

// OfGrant shows a grant, and fills in what its record leaves to defaults.
func OfGrant(g *record.Grant) Grant {
	return Grant{
		ID: g.ID, Account: g.Account, Plan: g.Plan, Quantity: g.Units(), Features: catalog.FormsOf(g.Features), From: g.Start(), Until: g.Until,
		Reason: g.Reason, Payment: g.Payment, PaymentStatus: g.PaymentStatus, Evidence: g.Evidence, Notified: g.Notified,
		Operator: g.Operator, Created: g.Created, Request: g.Request, Revoked: g.Revoked, RevokedBy: g.RevokedBy, RevokeReason: g.RevokeReason,
	}
}

// CreditEntry is an entry in an account's list of what was done with its credits.
type CreditEntry struct {
	ID       string            `json:"id"`
	Kind     record.CreditKind `json:"kind"`
	At       Time              `json:"at"`
	Feature  string            `json:"feature"`
	Amount   int64             `json:"amount"`
	Balance  int64             `json:"balance"`
	Note     string            `json:"note,omitempty"`
	Released int64             `json:"released,omitempty"`
	Spend    string            `json:"spend,omitempty"`
	Draws    []draw            `json:"draws"`
}

type draw struct {
	Source string `json:"source"`
	From   Time   `json:"from"`
	Amount int64  `json:"amount"`
}

// OfCreditEntry shows an entry, with the lots that it drew on.
func OfCreditEntry(e *record.CreditEntry) CreditEntry {
	return CreditEntry{
		ID: e.ID, Kind: e.Kind, At: e.At, Feature: e.Feature, Amount: e.Amount, Balance: e.Balance, Note: e.Note, Released: e.Released, Spend: e.Spend,
		Draws: All(e.Draws, func(d entitlement.Draw) draw { return draw{d.Source, d.From, d.Amount} }),
	}
}

// Notification is one that has not been delivered.
type Notification struct {
	ID       string                  `json:"id"`
	Channel  record.Channel          `json:"channel"`
	Topic    record.Topic            `json:"topic"`
	Data     record.NotificationData `json:"data"`
	Created  Time                    `json:"created"`
	Due      Time                    `json:"due"`
	Attempts int                     `json:"attempts,omitempty"`
	Reason   string                  `json:"reason,omitempty"`
}

// OfNotification shows a notification in the outbox.
func OfNotification(n *record.Notification) Notification {
	return Notification{n.ID, n.Channel, n.Topic, n.Data, n.Created, n.Due, n.Attempts, n.Reason}
}
