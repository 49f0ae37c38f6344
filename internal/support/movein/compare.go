package movein

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/input"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/support/explain"
)

// Comparison is how paidup's answers differ from the old system's.
type Comparison struct {
	// Accounts counts those in the file, and those outside it that differ.
	Accounts int `json:"accounts"`
	// Losing counts the accounts that would lose anything, and Gaining those that would only gain.
	Losing  int `json:"losing"`
	Gaining int `json:"gaining"`
	// Differences has the losers first, each part in order of account.
	Differences []Difference `json:"differences"`

	// alike lets the many accounts that differ in the same way share one list of changes.
	alike map[string][]Change
}

// Difference is one account that the switch would change.
type Difference struct {
	Account entitlement.AccountID `json:"account"`
	// Line is that of its first row. It is zero if the file does not have the account.
	Line    int      `json:"line,omitempty"`
	Loses   bool     `json:"loses"`
	Changes []Change `json:"changes"`
	// The rest is what explain says first of the account.
	Cause   explain.Cause `json:"cause"`
	Summary string        `json:"summary"`
	Command string        `json:"command,omitempty"`
	// Near lists stored ids that are spelt almost the same, if nothing is stored under this one.
	Near []string `json:"did_you_mean,omitempty"`
	// StoredOnly is set if Stripe was not read for the cause.
	StoredOnly bool `json:"stored_only,omitempty"`

	// stranger is set if nothing is stored under the id.
	stranger bool
}

// Compare lists who would gain and lose if the app took paidup's answers in place of the rows. An account
// that has no row has only what is free. It writes nothing. If any row is wrong it returns *input.Mistakes.
func (m *Mover) Compare(ctx context.Context, rows []Row, progress Progress) (Comparison, error) {
	c := Comparison{Differences: []Difference{}, alike: map[string][]Change{}}
	var mistakes input.Mistakes
	current, groups, err := m.check(ctx, rows, &mistakes)
	if err = cmp.Or(err, mistakes.Err()); err != nil {
		return c, err
	}
	y, inFile := yardstickOf(rows, current, entitlement.At(m.Now())), map[record.Key]bool{}
	for batch := range slices.Chunk(groups, batchSize) {
		accounts := make([]*record.Account, len(batch))
		for i, group := range batch {
			accounts[i] = record.NewAccount(group[0].Account)
			inFile[accounts[i].Key] = true
		}
		if err := record.GetAll(ctx, m.Store, accounts); err != nil {
			return c, fmt.Errorf("load the accounts: %w", err)
		}
		for i, group := range batch {
			c.add(Difference{Account: group[0].Account, Line: group[0].Line, Changes: y.changes(group, accounts[i].Access), stranger: !accounts[i].Exists()})
		}
		progress("Accounts compared", c.Accounts, len(groups))
	}
	for account, err := range record.Each[record.Account](ctx, m.Store, m.accountsBut(ctx, inFile)) {
		if err != nil {
			return c, fmt.Errorf("list the accounts: %w", err)
		}
		// An erased account leaves a record with no id.
		if account.ID != "" {
			c.add(Difference{Account: account.ID, Changes: y.changes(nil, account.Access)})
			progress("Accounts that the file lacks", len(inFile)-len(groups), 0)
		}
	}
	rank := map[bool]int{false: 1}
	slices.SortFunc(c.Differences, func(a, b Difference) int {
		return cmp.Or(cmp.Compare(rank[a.Loses], rank[b.Loses]), cmp.Compare(a.Account, b.Account))
	})
	return c, m.explainAll(ctx, c.Differences, progress)
}

// accountsBut lists once each stored account that has not been seen, and adds it to those.
func (m *Mover) accountsBut(ctx context.Context, seen map[record.Key]bool) iter.Seq2[record.Entry, error] {
	return func(yield func(record.Entry, error) bool) {
		for entry, err := range m.Store.List(ctx, record.Range{List: record.Accounts}) {
			if (err != nil || !seen[entry.Key]) && !yield(entry, err) {
				return
			}
			seen[entry.Key] = true
		}
	}
}

func (c *Comparison) add(d Difference) {
	if d.Line != 0 || len(d.Changes) > 0 {
		c.Accounts++
	}
	if len(d.Changes) == 0 {
		return
	}
	key := fmt.Sprint(d.Changes)
	if c.alike[key] == nil {
		c.alike[key] = d.Changes
	}
	d.Changes, d.Loses = c.alike[key], slices.ContainsFunc(d.Changes, func(c Change) bool { return c.Effect.Takes() })
	if c.Differences = append(c.Differences, d); d.Loses {
		c.Losing++
	} else {
		c.Gaining++
	}
}
