package record

import (
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// KeptEnded is how many ended sources stay in an account's record. They are the likeliest
// to be asked about or to come back, and most accounts never have more, so never have an archive.
const KeptEnded = 4

// Archived is a source that has left its account's record because it no longer bears on access.
// It counts only while the record lacks that source, so one that comes back needs no delete.
type Archived struct {
	Meta   `json:"-"`
	Source entitlement.Source `json:"source"`
	// Catalog is the version that the source was decided under.
	Catalog int64 `json:"catalog"`
}

// ArchiveOf is the prefix of an account's archived sources.
func ArchiveOf(account entitlement.AccountID) Key { return within(account, "ended#") }

// NewArchived returns the unread place of a source in an account's archive.
func NewArchived(account entitlement.AccountID, source string) *Archived {
	return &Archived{Meta: Meta{Key: within(account, ArchiveOf(account).Sort+source)}}
}

// endings splits the sources that will stop bearing on access into packs that are used up, and the rest, soonest first.
func (a *Account) endings() (usedUp, rest []entitlement.Ending) {
	for _, e := range a.Endings() {
		if e.UsedUp {
			usedUp = append(usedUp, e)
		} else {
			rest = append(rest, e)
		}
	}
	return usedUp, rest
}

// archiveDue is when a source can next leave the record, or zero.
func (a *Account) archiveDue() Time {
	switch usedUp, rest := a.endings(); {
	case len(usedUp) > 0:
		return 1
	case len(rest) > KeptEnded:
		return max(rest[KeptEnded].At, 1)
	}
	return 0
}

// Archivable lists the sources that can leave the record now, those that ended first first.
// One stays until the clock has announced its end and asked for its recheck.
func (a *Account) Archivable(now Time) []entitlement.Ending {
	usedUp, rest := a.endings()
	ended := slices.DeleteFunc(rest, func(e entitlement.Ending) bool { return e.At > now })
	rechecks := a.Rechecks()
	return slices.DeleteFunc(append(usedUp, ended[:max(len(ended)-KeptEnded, 0)]...), func(e entitlement.Ending) bool {
		return a.Announced < e.Access && e.Access <= now || slices.ContainsFunc(rechecks, func(r Recheck) bool { return r.Subscription == e.Source })
	})
}
