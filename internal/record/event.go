package record

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/entitlement"
)

// Trigger is all that is kept of a Stripe event: ids that say where to look.
// It is also the body of a queue message.
type Trigger struct {
	ID     string             `json:"id"`
	Type   string             `json:"type"`
	Kind   billing.ObjectKind `json:"kind,omitempty"`
	Object string             `json:"object,omitempty"`
	// Purchase is the subscription or Checkout Session, if the event named it or it has been found.
	Purchase string `json:"purchase,omitempty"`
	Customer string `json:"customer,omitempty"`
	// Shared is set for an event sent to an organization, which may be about another of its accounts.
	Shared bool `json:"shared,omitempty"`
	// Hints travel in the queue's message and are never stored, so a replay has none.
	Hints Hints `json:"-"`
	// Fetched is set for an event that the hourly catch-up took from Stripe, because it had not been delivered.
	Fetched bool `json:"fetched,omitempty"`
}

// Hints is what an event's payload says about the work that it needs. Without them it needs a prompt read.
type Hints struct {
	// Routine is set when nobody is waiting for the result, as with a renewal that goes well.
	Routine bool `json:"routine,omitempty"`
	// Edit is set for a change that a script may be making to every subscription or customer. One is applied
	// at once, since its buyer may be waiting, but a flood of them goes on to the routine lane.
	Edit bool `json:"edit,omitempty"`
	Step Step `json:"step,omitempty"`
	// SameMetadata is set when the payload shows that the event is no change of metadata.
	SameMetadata bool `json:"same_metadata,omitempty"`
	// OnlyKeys is set when a customer's change can bear on access only through these keys of its metadata.
	OnlyKeys KeySet `json:"only_keys,omitempty"`
	// Pairs is a customer's metadata after a change to it, if the payload shows that.
	Pairs Pairs `json:"pairs,omitempty"`
	// SubscriptionKeys is the keys of the subscription's metadata, if the payload shows them.
	SubscriptionKeys KeySet `json:"subscription_keys,omitempty"`
}

// KeySet holds digests of metadata keys, so that a message carries no text of a payload's. The empty set means "not known".
type KeySet string

// NewKeySet digests the keys.
func NewKeySet(keys ...string) KeySet {
	digests := make([]string, len(keys))
	for i, key := range keys {
		digests[i] = fmt.Sprintf("%08x", crc32.ChecksumIEEE([]byte(key)))
	}
	return KeySet(strings.Join(digests, " "))
}

// Has reports whether the key's digest is in the set.
func (s KeySet) Has(key string) bool { return strings.Contains(string(s), string(NewKeySet(key))) }

// Lacks reports whether the key is certainly not in the set.
func (s KeySet) Lacks(key string) bool { return s != "" && !s.Has(key) }

// Pair is a digest of one key of some metadata and its value, which is empty if it has none. The empty Pair means "not known".
type Pair string

// NewPair digests a key and its value.
func NewPair(key, value string) Pair {
	sum := sha256.Sum256([]byte(key + "\x00" + value))
	return Pair(hex.EncodeToString(sum[:8]))
}

// Pairs holds the Pair of each key of some metadata, after that key's digest. The empty set means "not known".
type Pairs string

// NewPairs digests metadata.
func NewPairs(metadata map[string]string) Pairs {
	var pairs []string
	for _, key := range slices.Sorted(maps.Keys(metadata)) {
		pairs = append(pairs, string(NewPair(key, "")+"="+NewPair(key, metadata[key])))
	}
	return Pairs(strings.Join(pairs, " "))
}

// Of gives one key's Pair.
func (e Pairs) Of(key string) Pair {
	absent := NewPair(key, "")
	if _, rest, found := strings.Cut(string(e), string(absent)+"="); found {
		pair, _, _ := strings.Cut(rest, " ")
		return Pair(pair)
	} else if e == "" {
		return ""
	}
	return absent
}

// Step is a change that an object makes once and never undoes. A read that shows
// the step was made after it, so that read has answered the step's event.
type Step string

// The steps.
const (
	SubscriptionCreated Step = "created"
	// SubscriptionStarted is leaving the status incomplete.
	SubscriptionStarted Step = "started"
	CheckoutCompleted   Step = "completed"
	InvoiceFinalized    Step = "finalized"
	InvoicePaid         Step = "paid"
)

// Group names the triggers that one read of Stripe can answer together.
func (t Trigger) Group() string { return cmp.Or(t.Purchase, t.Object, t.ID) }

// EventStatus is an event's place in the ledger.
type EventStatus string

// The statuses. Done and Ignored are finished; a failed event waits for a new
// delivery, a replay or a redrive.
const (
	Pending EventStatus = "pending"
	Done    EventStatus = "done"
	Failed  EventStatus = "failed"
	Ignored EventStatus = "ignored"
)

// EventStatuses lists every status.
func EventStatuses() []EventStatus { return []EventStatus{Pending, Failed, Done, Ignored} }

// EventList lists the events in a status by the time they were received.
func EventList(status EventStatus) List { return List("events-" + status) }

// EventRetention is how long a finished event is kept: three times as long as Stripe can resend it.
const EventRetention = 90 * entitlement.Day

// Event is an entry in the ledger.
type Event struct {
	Meta `json:"-"`
	Trigger
	Received Time        `json:"received"`
	Status   EventStatus `json:"status"`
	Reason   string      `json:"reason,omitempty"`
	Attempts int         `json:"attempts,omitempty"`
	// Due is when the sweeper will queue a pending event again.
	Due      Time `json:"due,omitempty"`
	Finished Time `json:"finished,omitempty"`
}

// NewEvent returns the unread record of an event.
func NewEvent(id string) *Event {
	return &Event{Meta: Meta{Key: Key{"event#" + id, "event"}}, Trigger: Trigger{ID: id}}
}

// IsFinished reports whether a new delivery of the event is a duplicate.
func (e *Event) IsFinished() bool { return e.Status == Done || e.Status == Ignored }

// Finish marks the event done or ignored.
func (e *Event) Finish(status EventStatus, reason string, now Time) {
	e.Status, e.Reason, e.Finished, e.Due = status, reason, now, 0
}

// Place gives an expiry to finished events and no others. Store.Admit relies on that.
func (e *Event) Place() Place {
	place := Place{List: EventList(e.Status), Order: Sortable(e.Received)}
	if e.IsFinished() {
		place.Expires = e.Finished.Add(EventRetention)
	}
	return place
}
