package sim

import (
	"context"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/credit"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// The checks on credits. Progress is the only other that their world makes.
const (
	// SpentOnce demands one entry for each request that was granted, none for any other, and one answer for each key.
	SpentOnce Check = "spent once"
	// Covered demands that no spend took what its lot could not have held, and no release more than its spend.
	Covered Check = "covered"
	// Balance demands what the purchases give, less what the answers say was spent.
	Balance Check = "balance"
)

// creditBooks is kept from what was done at Stripe, what was asked and what was answered. It reads no tally.
type creditBooks struct {
	// lots starts with the subscription's.
	lots     []*lot
	requests []*creditRequest
	// releasable lists the granted spends since the last renewal.
	releasable []*creditRequest
	// catalogs holds those that may have been in force since the last check.
	catalogs  []entitlement.Catalog
	heldUntil map[record.Key]time.Time
}

// lot is a pack, or the subscription's present month.
type lot struct {
	source, price, charge string
	// owners lists who may have had it since the last check. The last has it now.
	owners []string
	moving bool
	// refunded is in cents, and refundedBefore is what it was at the last check.
	refunded, refundedBefore int64
	// spent includes carried, which is earlier months' excess.
	spent, carried int64
}

type creditRequest struct {
	kind    record.CreditKind
	account string
	amount  int64
	// of is a release's spend, and holds is what a spend still has of each source's.
	of    *creditRequest
	holds map[string]int64
	// answer is nil unless it was granted.
	answer *record.Receipt
	booked bool
}

// size is what the lot holds under a catalogue, after refunds of that many cents.
func (l *lot) size(c entitlement.Catalog, refunded int64) int64 {
	credits, paid := c.Plans[l.price].Features[tokens].Credits, prices[l.price].Amount
	if l.price == proMonthly && refunded < paid {
		return credits
	}
	return credits * (paid - refunded) / paid
}

// renewed starts the subscription's next month. What a refunded month spent is no debt.
func (b *creditBooks) renewed(l *lot, c entitlement.Catalog) {
	if size := l.size(c, l.refunded); size > 0 {
		l.carried = max(l.spent-size, 0)
	}
	l.spent, l.refunded, l.refundedBefore, b.releasable = l.carried, 0, 0, nil
}

// creditsCommitted notes the two things that the shared parts of a world need from a commit.
func (w *world) creditsCommitted(p *process) {
	for _, write := range p.writes {
		switch r := write.Record.(type) {
		case *record.Catalog:
			w.audit.catalog = *r
		case *record.Notification:
			w.audit.written[r.ID] = true
		}
	}
}

// answered takes one copy's answer, which is nil for a refusal. earlier is the answer that another had before this one set out.
func (w *world) answered(r *creditRequest, answer, earlier *record.Receipt) {
	switch {
	case answer == nil && earlier != nil:
		w.fail(SpentOnce, "%+v was granted, and then refused", *r)
	case answer == nil:
	case r.answer == nil:
		if r.answer = answer; r.kind == record.Spent {
			w.credits.releasable = append(w.credits.releasable, r)
		}
	case answer.Entry != r.answer.Entry || answer.Balance != r.answer.Balance:
		w.fail(SpentOnce, "one key was answered with %+v and with %+v", *r.answer, *answer)
	}
}

// checkCredits follows a storm, once the stack has settled.
func (w *world) checkCredits() {
	b, statements := w.credits, map[string]credit.Statement{}
	for _, account := range spenders {
		statements[account] = w.statementOf(account)
	}
	before := map[*lot]int64{}
	for _, l := range b.lots {
		before[l] = l.spent
	}
	granted := map[string]int{}
	for _, r := range b.requests {
		if r.answer != nil {
			granted[r.account]++
			w.book(r, statements[r.account].History)
		}
	}
	want := map[string]int64{}
	for _, l := range b.lots {
		most := before[l]
		for _, c := range b.catalogs {
			most = max(most, l.size(c, l.refundedBefore))
		}
		if l.spent > most {
			w.fail(Covered, "%d has been spent from %s, which never held more than %d", l.spent, l.source, most)
		}
		l.owners, l.refundedBefore = l.owners[len(l.owners)-1:], l.refunded
		want[l.owners[0]] += max(l.size(w.audit.catalog.Catalog, l.refunded)-l.spent, 0)
	}
	b.catalogs = []entitlement.Catalog{w.audit.catalog.Catalog}
	for _, account := range spenders {
		if listed := len(statements[account].History); listed != granted[account] {
			w.fail(SpentOnce, "%s has %d entries for %d requests that were granted", account, listed, granted[account])
		}
	}
	for _, account := range spenders {
		if got := statements[account].Balance; got != want[account] {
			w.fail(Balance, "%s has %d; want %d\n\tlots: %+v", account, got, want[account], statements[account].Lots)
		}
		tooMuch := w.spend(account, want[account]+1)
		if w.drain(); tooMuch.answer != nil {
			w.fail(Covered, "%s spent %d of a balance of %d", account, tooMuch.amount, want[account])
		}
	}
}

// book enters a granted request against the lots that the account's statement names for it.
func (w *world) book(r *creditRequest, history []credit.Entry) {
	if r.booked {
		return
	}
	i := slices.IndexFunc(history, func(e credit.Entry) bool { return e.ID == r.answer.Entry })
	if i < 0 {
		w.fail(SpentOnce, "%+v was granted, and is not in the statement", *r)
		return
	}
	r.booked, r.holds = true, map[string]int64{}
	var total int64
	for _, share := range history[i].Lots {
		l := w.credits.lots[slices.IndexFunc(w.credits.lots, func(l *lot) bool { return l.source == share.Source })]
		total += share.Amount
		if r.kind == record.Released {
			l.spent, r.of.holds[l.source] = l.spent-share.Amount, r.of.holds[l.source]-share.Amount
		} else {
			l.spent, r.holds[l.source] = l.spent+share.Amount, share.Amount
		}
		if r.kind == record.Released && r.of.holds[l.source] < 0 || r.kind == record.Spent && !slices.Contains(l.owners, r.account) {
			w.fail(Covered, "%+v had no right to %d of %s", *r, share.Amount, l.source)
		}
	}
	if total != r.amount {
		w.fail(Covered, "%+v moved %d credits", *r, total)
	}
}

// statementOf asks for an account's statement, with every page of its history.
func (w *world) statementOf(account string) (whole credit.Statement) {
	w.spawn("statement", func(ctx context.Context, a *app.App) error {
		for cursor := new(""); cursor != nil; cursor = whole.Next {
			page, err := a.Credits.Statement(ctx, entitlement.AccountID(account), tokens, *cursor)
			if err != nil {
				return err
			}
			page.History = append(whole.History, page.History...)
			whole = page
		}
		return nil
	}, nil)
	w.drain()
	return whole
}
