package record

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// Digest is a short, fixed-length stand-in for text that must not appear in a key or an id.
func Digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

const accountPrefix = "account#"

// Within is the prefix of everything kept under an account. The key holds a
// digest of the id, so that a mark can remain after the id itself is erased.
func Within(account entitlement.AccountID) Key {
	return Key{Partition: accountPrefix + Digest(string(account))}
}

func within(account entitlement.AccountID, sort string) Key {
	return Key{Within(account).Partition, sort}
}

// Account is the entitlement record: all that an access check reads.
type Account struct {
	Meta `json:"-"`
	ID   entitlement.AccountID `json:"id,omitempty"`
	// Version grows when the access or its notices change, and only then.
	Version int64 `json:"version"`
	// Catalog is the version of the catalogue that Access was worked out under.
	Catalog int64 `json:"catalog"`
	entitlement.Access
	// Announced and Rechecked say up to when the clock's effects have been dealt with.
	Announced Time   `json:"announced,omitempty"`
	Rechecked Time   `json:"rechecked,omitempty"`
	Review    Review `json:"review,omitzero"`
	// Trials lists those whose end is still to be announced. It is empty unless the catalogue asks for that.
	Trials []Trial `json:"trials,omitempty"`
	// Erased is when the account was last erased. Nothing bought before then may name it again.
	Erased Time `json:"erased,omitempty"`
	// Archived is set once a source has been archived. None of those gave access after it.
	Archived Time `json:"archived,omitempty"`
	// Restored lists the sources that have been read back from the archive since the record was.
	Restored []string `json:"-"`
}

// NewAccount returns the unread record of an account.
func NewAccount(id entitlement.AccountID) *Account {
	return &Account{Meta: Meta{Key: within(id, "entitlement")}}
}

// ErasedSince reports whether the account was erased at or after t.
func (a *Account) ErasedSince(t Time) bool { return a.Erased != 0 && a.Erased >= t }

// Recheck is a subscription's last read before its access runs out.
type Recheck struct {
	Subscription string
	At           Time
}

// Rechecks lists those not yet asked for.
func (a *Account) Rechecks() []Recheck {
	var rechecks []Recheck
	for _, source := range a.Sources {
		if source.Kind != entitlement.KindSubscription {
			continue
		}
		for _, end := range source.Ends() {
			if at := end.Add(-entitlement.RecheckLead); at > a.Rechecked {
				rechecks = append(rechecks, Recheck{source.ID, at})
			}
		}
	}
	return rechecks
}

// Place lists the account by catalogue version, and by when the clock next matters to it.
func (a *Account) Place() Place {
	if a.ID == "" {
		return Place{}
	}
	place := Place{List: Accounts, Order: Sortable(a.Catalog)}
	moments := a.Turns(a.Announced)
	for _, recheck := range a.Rechecks() {
		moments = append(moments, recheck.At)
	}
	for _, trial := range a.Trials {
		moments = append(moments, trial.NoticeAt())
	}
	if end := a.Review.Until; end != 0 && end != entitlement.Forever {
		moments = append(moments, end)
	}
	if due := a.archiveDue(); due != 0 {
		moments = append(moments, due)
	}
	if len(moments) > 0 {
		place.Due = slices.Min(moments)
	}
	return place
}

// CauseKind says what sort of thing made a change.
type CauseKind string

// The causes, with what Ref holds for each.
const (
	ByEvent       CauseKind = "event"        // the event's id
	ByReconcile   CauseKind = "reconcile"    // the run's id
	ByCatalog     CauseKind = "catalog"      // the catalogue's version
	ByOperator    CauseKind = "operator"     // the AWS identity or the key's name
	BySuccessPage CauseKind = "success_page" // the key's name
	ByClock       CauseKind = "clock"        // nothing
)

// Cause is what made a change.
type Cause struct {
	Kind CauseKind `json:"kind"`
	Ref  string    `json:"ref,omitempty"`
	// Quiet is set for an import: nothing that follows from it is notified.
	Quiet bool `json:"quiet,omitempty"`
}

// Change is an entry in an account's history.
type Change struct {
	Meta  `json:"-"`
	At    Time  `json:"at"`
	Cause Cause `json:"cause"`
	// Source is the purchase or grant that changed, if it was one.
	Source string `json:"source,omitempty"`
	// What says in a few words what happened.
	What     string               `json:"what"`
	Decision entitlement.Decision `json:"decision,omitzero"`
	Effect
	// Correction is set if the access changed because a stale purchase was read again.
	Correction bool `json:"correction,omitempty"`
	// Version is the account's after the change.
	Version int64 `json:"version"`
}

// HistoryOf is the prefix of an account's changes.
func HistoryOf(account entitlement.AccountID) Key { return within(account, "history#") }

// NextChangeKey is the key of the change that a's next write makes.
func (a *Account) NextChangeKey() Key {
	return within(a.ID, HistoryOf(a.ID).Sort+Sortable(a.Rev+1))
}
