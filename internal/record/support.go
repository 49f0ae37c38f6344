package record

import (
	"crypto/rand"
	"fmt"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// Grant is access given by a person.
type Grant struct {
	Meta    `json:"-"`
	ID      string                `json:"id"`
	Account entitlement.AccountID `json:"account"`
	Plan    string                `json:"plan"`
	Until   Time                  `json:"until"`
	Reason  string                `json:"reason"`
	// Payment is a Stripe id, and PaymentStatus what Stripe said of it when the grant was made.
	Payment       string `json:"payment,omitempty"`
	PaymentStatus string `json:"payment_status,omitempty"`
	Evidence      string `json:"evidence,omitempty"`
	Notified      bool   `json:"notified,omitempty"`
	Operator      string `json:"operator"`
	Created       Time   `json:"created"`
	// Request is a digest of what was asked for, to tell a repeat from a reused idempotency key.
	Request      string `json:"request,omitempty"`
	Revoked      Time   `json:"revoked,omitempty"`
	RevokedBy    string `json:"revoked_by,omitempty"`
	RevokeReason string `json:"revoke_reason,omitempty"`
	// Quantity is zero for one, and From is zero for when it was made. Plan is empty if it gives Features alone.
	Quantity int64                `json:"quantity,omitempty"`
	From     Time                 `json:"from,omitempty"`
	Features entitlement.Features `json:"features,omitempty"`
	// Cited is what Stripe last said of Payment.
	Cited entitlement.Payment `json:"cited,omitzero"`
}

// GrantPrefix starts the id of every grant.
const GrantPrefix = "gr_"

// Reversed reports whether the payment that the grant cites has been refunded in full or lost in a dispute.
func (g *Grant) Reversed() bool {
	return g.Cited.FullyRefunded() || g.Cited.HasDispute(entitlement.DisputeLost)
}

// NewGrant returns the unread record of a grant.
func NewGrant(id string) *Grant {
	return &Grant{Meta: Meta{Key: Key{"grant#" + id, "grant"}}, ID: id}
}

// Action is a kind of entry in the audit list.
type Action string

// The audited actions.
const (
	ActionGrant           Action = "grant"
	ActionRevoke          Action = "revoke"
	ActionClaim           Action = "claim"
	ActionLink            Action = "link"
	ActionReplay          Action = "replay"
	ActionDismiss         Action = "dismiss"
	ActionDismissFinding  Action = "finding.dismiss"
	ActionReopenFinding   Action = "finding.reopen"
	ActionSync            Action = "sync"
	ActionReconcile       Action = "reconcile"
	ActionRedrive         Action = "redrive"
	ActionKeyCreate       Action = "key.create"
	ActionKeyRevoke       Action = "key.revoke"
	ActionCatalogPush     Action = "catalog.push"
	ActionCatalogRollback Action = "catalog.rollback"
	ActionEmailTemplate   Action = "email.template"
	ActionErase           Action = "erase"
	ActionSetup           Action = "setup"
)

// Actor is who does something by hand, and why.
type Actor struct {
	// Operator comes from the AWS identity or the API key's name, never from typed text.
	Operator string `json:"operator"`
	Reason   string `json:"reason,omitempty"`
}

// Cause names the actor as the cause of a change.
func (a Actor) Cause() Cause { return Cause{Kind: ByOperator, Ref: a.Operator} }

// Audit is an entry in the audit list. Only erasure edits one.
type Audit struct {
	Meta `json:"-"`
	ID   string `json:"id"`
	At   Time   `json:"at"`
	Actor
	Action Action `json:"action"`
	// Subject is the grant, Stripe object, event, key or catalogue version acted on.
	Subject string                `json:"subject,omitempty"`
	Account entitlement.AccountID `json:"account,omitempty"`
}

// NewAudit makes an entry. One about an account is kept under that account.
func NewAudit(now time.Time, by Actor, action Action, subject string, account entitlement.AccountID) *Audit {
	entry := AuditEntry(NewID(now), account)
	entry.At, entry.Actor, entry.Action, entry.Subject = entitlement.At(now), by, action, subject
	return entry
}

// AuditEntry returns the unread record of an entry.
func AuditEntry(id string, account entitlement.AccountID) *Audit {
	key := Key{"audit#" + id, "audit"}
	if account != "" {
		key = within(account, AuditOf(account).Sort+id)
	}
	return &Audit{Meta: Meta{Key: key}, ID: id, Account: account}
}

// NewID makes a unique id that sorts by time.
func NewID(now time.Time) string {
	return fmt.Sprintf("%014x%s", now.UnixMicro(), strings.ToLower(rand.Text()[:8]))
}

// AuditOf is the prefix of the audit entries about an account.
func AuditOf(account entitlement.AccountID) Key { return within(account, "audit#") }

// Place lists every entry by time.
func (a *Audit) Place() Place { return Place{List: AuditTrail, Order: Sortable(a.At) + a.ID} }

// Scope is what an API key may do. Each includes those before it.
type Scope string

// The scopes.
const (
	ScopeRead     Scope = "read"
	ScopeBilling  Scope = "billing"
	ScopeWrite    Scope = "write"
	ScopeOperator Scope = "operator"
)

// APIKey is a key's name and rights. The key itself is not stored.
type APIKey struct {
	Meta    `json:"-"`
	ID      string `json:"id"`
	Name    string `json:"name"`
	Scope   Scope  `json:"scope"`
	Hash    []byte `json:"hash"`
	Created Time   `json:"created"`
	Revoked Time   `json:"revoked,omitempty"`
}

// NewAPIKey returns the unread record of a key.
func NewAPIKey(id string) *APIKey {
	return &APIKey{Meta: Meta{Key: Key{AllAPIKeys().Partition, id}}, ID: id}
}

// AllAPIKeys is the prefix of every key. They are few, and read through a cache.
func AllAPIKeys() Key { return Key{Partition: "keys"} }
