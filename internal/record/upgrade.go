package record

import (
	"context"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// Upgrade is how far the walk that follows a deploy of a new format has got.
type Upgrade struct {
	Meta `json:"-"`
	// Reached is the newest format whose walk is done, and Target the one that this walk leads to.
	Reached int64 `json:"reached"`
	Target  int64 `json:"target"`
	// Began is when the reconciler first met the table, and Saved when it last worked on the walk.
	Began Time `json:"began"`
	Saved Time `json:"saved"`
	// Step names the step in hand, which goes on from Cursor. It is empty before the first and after the last.
	Step   string `json:"step,omitempty"`
	Cursor string `json:"cursor,omitempty"`
	// Visited counts the records and Stripe objects that the steps have looked at.
	Visited int `json:"visited,omitempty"`
	// Stopped says why the page at Cursor last failed, and Failures how many times in a row it has.
	Stopped  string `json:"stopped,omitempty"`
	Failures int    `json:"failures,omitempty"`
}

// Finished reports whether the table needs no walk.
func (u *Upgrade) Finished() bool { return u.Reached >= Format }

// ReadUpgrade reads the state of the walk. A table that has never had one has reached the format that it began in.
func ReadUpgrade(ctx context.Context, store Store) (*Upgrade, error) {
	upgrade, schedule := &Upgrade{Meta: Meta{Key: Key{"reconcile", "upgrade"}}}, NewSchedule()
	err := store.Get(ctx, upgrade, schedule)
	if !upgrade.Exists() {
		upgrade.Reached = schedule.FirstFormat
	}
	return upgrade, err
}

// ByUpgrade is the cause of what the walk reads from Stripe.
func ByUpgrade() Cause { return Cause{Kind: ByReconcile, Ref: "upgrade"} }

// AwaitsRead reports whether the purchase is stale and a read could change what it gives.
// None could for a subscription that has ended and whose billed time is over.
func (p *Purchase) AwaitsRead(now Time) bool {
	if !p.Stale || p.Erased {
		return false
	}
	if p.Kind != entitlement.KindSubscription {
		return true
	}
	sub := p.Subscription
	return !sub.Status.Ended() || sub.PeriodEnd > now || slices.ContainsFunc(sub.Invoices, func(i entitlement.Invoice) bool {
		return slices.ContainsFunc(i.Lines, func(l entitlement.Line) bool { return l.Until > now })
	})
}

// Corrections lists, by time, the history entries in which reading a stale purchase again changed an account's access.
const Corrections List = "corrections"

// Place lists an entry only if it is a correction.
func (c *Change) Place() Place {
	if !c.Correction {
		return Place{}
	}
	return Place{List: Corrections, Order: Sortable(c.At)}
}

// Account returns the unread record of the account whose history has the entry.
func (c *Change) Account() *Account {
	return &Account{Meta: Meta{Key: Key{c.Key.Partition, NewAccount("").Key.Sort}}}
}
