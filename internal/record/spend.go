package record

import (
	"strings"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// CreditKind says which way credits went.
type CreditKind string

// The kinds of entry.
const (
	Spent    CreditKind = "spend"
	Released CreditKind = "release"
)

var creditPrefixes = map[CreditKind]string{Spent: "sp_", Released: "rl_"}

// CreditEntry is a spend or a release in an account's list. Only a spend's Released ever changes.
type CreditEntry struct {
	Meta `json:"-"`
	ID   string     `json:"id"`
	Kind CreditKind `json:"kind"`
	At   Time       `json:"at"`
	// Feature is the origin, the first name that it had.
	Feature string `json:"feature"`
	Amount  int64  `json:"amount"`
	// Balance is the account's just afterwards.
	Balance int64  `json:"balance"`
	Note    string `json:"note,omitempty"`
	// Released is how much of a spend has been given back, and Spend is the one that a release gives back.
	Released int64  `json:"released,omitempty"`
	Spend    string `json:"spend,omitempty"`
	// Draws lists the lots that it was taken from, in order, or given back to.
	Draws []entitlement.Draw `json:"draws"`
}

// digestInID is how much of a digest an entry's id holds.
const digestInID = 10

// NextCreditEntry starts the entry that a's next write makes. Its id is its sort key: the feature, the
// account's revision, and part of the request's key so that it is no other account's id as well.
func (a *Account) NextCreditEntry(kind CreditKind, feature string, receipt *Receipt) *CreditEntry {
	place := Digest(feature)[:digestInID] + Sortable(a.Rev+1) + Digest(receipt.Key.Partition + receipt.Key.Sort)[:digestInID]
	return &CreditEntry{Meta: Meta{Key: Key{a.Key.Partition, creditSort + place}}, ID: creditPrefixes[kind] + place, Kind: kind, Feature: feature}
}

const creditSort = "credit#"

// NewCreditEntry returns the unread entry with an id. It reports false if no entry could have that id.
func NewCreditEntry(account entitlement.AccountID, id string) (*CreditEntry, bool) {
	_, place, _ := strings.Cut(id, "_")
	wellFormed := len(place) == 2*digestInID+len(Sortable(Time(0))) && strings.Trim(place, "0123456789abcdef") == ""
	return &CreditEntry{Meta: Meta{Key: within(account, creditSort+place)}}, wellFormed
}

// CreditsOf is the prefix of an account's entries for one feature, or with none for all.
func CreditsOf(account entitlement.AccountID, feature string) Key {
	if feature == "" {
		return within(account, creditSort)
	}
	return within(account, creditSort+Digest(feature)[:digestInID])
}

// KeepReceipts is how long an idempotency key for credits is remembered, at least.
const KeepReceipts = 30 * entitlement.Day

// Receipt is the answer that was given to an idempotency key. It is written with its entry, on condition that it is absent.
type Receipt struct {
	Meta `json:"-"`
	// Request is a digest of what was asked for, to tell a repeat from a reused key.
	Request string `json:"request"`
	// Entry is the id of the entry or the hold that was made.
	Entry string `json:"entry"`
	// Taken is what was spent or set aside, and Until is when a hold ends.
	Taken     int64 `json:"taken,omitempty"`
	Until     Time  `json:"until,omitempty"`
	Unlimited bool  `json:"unlimited,omitempty"`
	Balance   int64 `json:"balance"`
	At        Time  `json:"at"`
}

// NewReceipt returns the unread receipt for one of an account's idempotency keys.
func NewReceipt(account entitlement.AccountID, key string) *Receipt {
	return &Receipt{Meta: Meta{Key: within(account, "receipt#"+Digest(key))}}
}

// Place lets the table drop an old receipt.
func (r *Receipt) Place() Place { return Place{Expires: r.At.Add(KeepReceipts)} }

// Hold is what settling a hold needs to know of it, even after it has ended. The amount that it sets aside is in the account.
type Hold struct {
	Meta    `json:"-"`
	ID      string `json:"id"`
	Feature string `json:"feature"`
	Note    string `json:"note,omitempty"`
	Until   Time   `json:"until"`
	Settled bool   `json:"settled,omitempty"`
}

// HoldsOf is the prefix of an account's holds.
func HoldsOf(account entitlement.AccountID) Key { return within(account, holdSort) }

const holdSort = "hold#"

// NewHold returns the unread record of one of an account's holds.
func NewHold(account entitlement.AccountID, id string) *Hold {
	return &Hold{Meta: Meta{Key: within(account, holdSort+Digest(id))}}
}

// NextHold starts the hold that a's next write makes.
func (a *Account) NextHold(receipt *Receipt) *Hold {
	id := "hd_" + Digest(receipt.Key.Partition+receipt.Key.Sort+Sortable(a.Rev+1))
	return &Hold{Meta: Meta{Key: Key{a.Key.Partition, holdSort + Digest(id)}}, ID: id}
}

// Place lets the table drop a hold once it is as old as a forgotten receipt.
func (h *Hold) Place() Place { return Place{Expires: h.Until.Add(KeepReceipts)} }
