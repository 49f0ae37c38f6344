package engine

import (
	"context"
	"slices"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// factsChange says which of a purchase's facts an update changes. It decides whether a mute still holds.
type factsChange struct {
	// terms are its status and its items.
	terms    bool
	payments bool
}

func changeOf(before, after record.Purchase, paymentsChanged bool) factsChange {
	sameItems := slices.EqualFunc(before.Items(), after.Items(), func(a, b entitlement.Item) bool {
		return a.Price == b.Price && a.Quantity == b.Quantity
	})
	return factsChange{terms: before.State() != after.State() || !sameItems, payments: paymentsChanged}
}

// planFindings reviews an account's findings after a revision, and returns the write of its flag if that changes.
func (pl planner) planFindings(before record.Account, account *record.Account, r revision) []record.Write {
	stood := map[record.Mute]bool{}
	for _, f := range before.Findings(pl.now) {
		stood[record.MuteOf(f.Raised)] = true
	}
	findings := account.Findings(pl.now)
	for i, f := range findings {
		mute := record.MuteOf(f.Raised)
		isNew := !stood[mute] || f.Mute != nil && r.changesFactsOf(f, before.Access, account.Access)
		if !isNew {
			continue
		}
		findings[i].Mute = nil
		if (r.cause.Quiet || r.refresh) && f.Kind.HasAlarm() {
			findings[i].Mute = &mute
		}
	}
	account.Review = record.ReviewOf(findings)
	return flagWrites(before, account)
}

// changesFactsOf reports whether the revision makes a finding a new one. A
// renewal does not, unless the finding is about the payments themselves.
func (r revision) changesFactsOf(f record.Finding, before, after entitlement.Access) bool {
	own := f.Source == r.sourceID
	if !f.Kind.AboutPayments() {
		return own && r.change.terms
	}
	was, _ := before.Source(f.Source)
	is, _ := after.Source(f.Source)
	return was.Rule != is.Rule || own && (r.change.terms || r.change.payments)
}

func flagWrites(before record.Account, account *record.Account) []record.Write {
	flag := record.FlagFor(account.ID, account.Review.Rank)
	switch {
	case flag.Worst != "" && flag.Rank != before.Review.Rank:
		return []record.Write{record.Set(flag)}
	case flag.Worst == "" && before.Review.Worst != "":
		return []record.Write{record.Delete(flag)}
	}
	return nil
}

// Review hides those of an account's open findings that pick selects or, if the audit entry is of a reopening,
// shows the dismissed ones again. It says how many that was.
func (w *Writer) Review(ctx context.Context, audit *record.Audit, pick func(entitlement.Problem) bool) (n int, err error) {
	reopen := audit.Action == record.ActionReopenFinding
	err = record.Retry(func() error {
		before, err := record.Fetch(ctx, w.store, record.NewAccount(audit.Account))
		if err != nil {
			return wrap("load the account", err)
		}
		findings := before.Findings(w.now())
		n = 0
		for i, f := range findings {
			if !pick(f.Problem) || f.Dismissed() != reopen {
				continue
			}
			if n, findings[i].Mute = n+1, nil; !reopen {
				findings[i].Mute = new(record.MuteOf(f.Raised))
				findings[i].Mute.Dismissed = audit.ID
			}
		}
		if n == 0 {
			return nil
		}
		account := new(*before)
		account.Review = record.ReviewOf(findings)
		return wrap("commit the review", w.store.Commit(ctx, append(flagWrites(*before, account), record.Put(account), record.Set(audit))...))
	})
	return n, err
}
