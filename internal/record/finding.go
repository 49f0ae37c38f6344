package record

import (
	"context"
	"iter"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// Review is where an account's findings stood when it was last written. It is zero if there were none.
type Review struct {
	Rank
	// Until is when the first of them runs out, and the clock must look again.
	Until Time   `json:"until"`
	Mutes []Mute `json:"mutes,omitempty"`
}

// Rank sums up an account's findings, so that the alarms can find theirs in the index.
type Rank struct {
	// Worst is UnmappedPrice if the account has one, and otherwise its first finding's kind.
	Worst entitlement.ProblemKind `json:"worst"`
	// PricesMuted is set if it has unmapped prices, and none of them rings.
	PricesMuted bool `json:"prices_muted,omitempty"`
	// MoneyRings is set if a finding about money without access rings.
	MoneyRings bool `json:"money_rings,omitempty"`
}

// Mute keeps one finding from raising an alarm, until the finding goes or its facts change.
type Mute struct {
	Kind    entitlement.ProblemKind `json:"kind"`
	Subject string                  `json:"subject"`
	Source  string                  `json:"source"`
	// Dismissed is the id of the audit entry in which a person hid it. Without
	// one it is old news, from an import or an upgrade.
	Dismissed string `json:"dismissed,omitempty"`
}

// MuteOf returns the mute that would cover a problem.
func MuteOf(p entitlement.Raised) Mute {
	return Mute{Kind: p.Kind, Subject: p.Subject, Source: p.Source}
}

func (m Mute) key() Mute {
	m.Dismissed = ""
	return m
}

// Finding is one of an account's problems, with what has been decided about it.
type Finding struct {
	entitlement.Raised
	// Mute is nil unless it is muted.
	Mute *Mute
}

// Dismissed reports whether a person has hidden the finding.
func (f Finding) Dismissed() bool { return f.Mute != nil && f.Mute.Dismissed != "" }

// Rings reports whether the finding calls for an alarm.
func (f Finding) Rings() bool { return f.Mute == nil && f.Kind.HasAlarm() }

// Findings lists the account's findings at t, dismissed ones too.
func (a *Account) Findings(t Time) []Finding {
	mutes := map[Mute]*Mute{}
	for _, mute := range a.Review.Mutes {
		mutes[mute.key()] = &mute
	}
	var findings []Finding
	for _, problem := range a.Problems(t) {
		findings = append(findings, Finding{problem, mutes[MuteOf(problem)]})
	}
	return findings
}

// ReviewOf sums up findings for storing.
func ReviewOf(findings []Finding) (r Review) {
	for i, f := range findings {
		if i == 0 {
			r.Worst, r.Until = f.Kind, f.Until
		}
		r.Until = min(r.Until, f.Until)
		if f.Kind == entitlement.UnmappedPrice {
			r.Worst = f.Kind
		} else if f.Rings() {
			r.MoneyRings = true
		}
		if f.Mute != nil {
			r.Mutes = append(r.Mutes, *f.Mute)
		}
	}
	r.PricesMuted = r.Worst == entitlement.UnmappedPrice &&
		!slices.ContainsFunc(findings, func(f Finding) bool { return f.Kind == entitlement.UnmappedPrice && f.Rings() })
	return r
}

// Flag lists an account that has findings. It is deleted when there are none.
type Flag struct {
	Meta    `json:"-"`
	Account entitlement.AccountID `json:"account"`
	Rank
}

// FlagFor returns the flag of an account of that rank.
func FlagFor(account entitlement.AccountID, rank Rank) *Flag {
	return &Flag{Meta: Meta{Key: within(account, "flag")}, Account: account, Rank: rank}
}

// moneyRings starts the order of a flag that rings for money. It sorts after every kind.
const moneyRings = "~"

// Place lists flags so that, in descending order, those that ring come first.
func (f *Flag) Place() Place {
	order := string(f.Worst)
	if f.PricesMuted {
		order = "muted"
	}
	if f.MoneyRings {
		order = moneyRings + order
	}
	return Place{List: Flags, Order: order}
}

// RingingForMoney selects the flags of the accounts where a finding about money without access rings.
func RingingForMoney() Range { return Range{List: Flags, After: moneyRings} }

// RingingForPrices selects the flags of the accounts where an unmapped price rings.
func RingingForPrices() []Range {
	var ranges []Range
	for _, prefix := range []string{"", moneyRings} {
		order := prefix + string(entitlement.UnmappedPrice)
		ranges = append(ranges, Range{List: Flags, After: order, Before: order + "$"})
	}
	return ranges
}

// Flagged nominates the accounts whose flags are in a range, without reading the flags.
func Flagged(ctx context.Context, store Store, r Range) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for entry, err := range store.List(ctx, r) {
			if entry.Key.Sort = NewAccount("").Key.Sort; !yield(entry, err) {
				return
			}
		}
	}
}

// Citation lists the grants that cite a charge, so that its refund or dispute can reach them.
type Citation struct {
	Meta   `json:"-"`
	Grants []string `json:"grants"`
}

// NewCitation returns the unread record for a charge.
func NewCitation(charge string) *Citation {
	return &Citation{Meta: Meta{Key: Key{"charge#" + charge, "grants"}}}
}

// FailedReads lists every FailedRead.
const FailedReads List = "unreadable"

// FailedRead is a purchase or a charge that a comparison could not read. It stays until something does.
type FailedRead struct {
	Meta `json:"-"`
	Unreadable
	// Run is the latest run to fail, At is when it did, and PurchaseRev the purchase's revision then.
	Run         string `json:"run"`
	At          Time   `json:"at"`
	PurchaseRev int64  `json:"purchase_rev,omitempty"`
	// Dismissed is the id of the audit entry in which a person hid it.
	Dismissed string `json:"dismissed,omitempty"`
}

// NewFailedRead returns the unread record for a purchase or a charge.
func NewFailedRead(id string) *FailedRead {
	return &FailedRead{Meta: Meta{Key: Key{"purchase#" + id, "unreadable"}}, Unreadable: Unreadable{Purchase: id}}
}

// Place lists failed reads by their subject.
func (f *FailedRead) Place() Place { return Place{List: FailedReads, Order: f.Purchase} }

// Over reports whether the purchase has been read since, or is now nobody's.
func (f *FailedRead) Over(p *Purchase) bool {
	return p.Erased || p.Rev > f.PurchaseRev && p.Synced >= f.At
}
