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

// The checks on credits.
const (
	// SpentOnce demands one entry for each request that took or gave back anything, none for any other, and one answer for each key.
	SpentOnce Check = "spent once"
	// Covered demands that nothing is taken which the lots did not hold, no release passes its spend, and no hold is settled twice.
	Covered Check = "covered"
	// Balance demands the lots that the purchases give, less what the answers say was spent or set aside.
	Balance Check = "balance"
)

// creditBooks is kept from what was asked and what was answered. It reads no tally.
type creditBooks struct {
	terms    creditTerms
	packLife time.Duration
	requests []*creditRequest
	// spent is net of releases.
	spent map[lotKey]int64
	// heldUntil is when the table lets go of each item that a transaction has written.
	heldUntil map[record.Key]time.Time
}

// lotKey names a lot. Only a free one belongs to an account: any other moves with its purchase.
type lotKey struct {
	account, source string
	arrived         entitlement.Time
}

func keyOf(account, source string, arrived entitlement.Time) lotKey {
	if source != entitlement.FreeSource {
		account = ""
	}
	return lotKey{account, source, arrived}
}

// answered takes one copy's answer, which is nil for a refusal. earlier is the answer that another had before this one set out.
func (w *world) answered(r *creditRequest, answer, earlier *record.Receipt) {
	switch {
	case answer == nil && earlier != nil:
		w.fail(SpentOnce, "%+v was granted, and then refused", *r)
	case answer == nil:
	case r.answer != nil:
		if answer.Entry != r.answer.Entry || answer.Balance != r.answer.Balance || answer.Taken != r.answer.Taken {
			w.fail(SpentOnce, "one key was answered with %+v and with %+v", *r.answer, *answer)
		}
	case answer.Taken > r.amount, answer.Taken < r.amount && !r.partial && (r.kind == toSpend || r.kind == toHold):
		w.fail(Covered, "%+v was answered with %+v", *r, *answer)
	case r.kind == toSettle && w.credits.settled(r.of):
		w.fail(Covered, "the hold %s was settled twice", r.of.answer.Entry)
	default:
		r.answer = answer
	}
}

func (b *creditBooks) settled(hold *creditRequest) bool {
	return slices.ContainsFunc(b.requests, func(r *creditRequest) bool { return r.of == hold && r.answer != nil })
}

func (b *creditBooks) spentFrom(source string) (sum int64) {
	for key, amount := range b.spent {
		if key.source == source {
			sum += amount
		}
	}
	return sum
}

// hasEntry reports whether the request belongs in its account's statement.
func (r *creditRequest) hasEntry() bool {
	return r.answer != nil && r.kind != toHold && (r.kind != toSettle || r.answer.Taken > 0)
}

// bookCredits enters the requests made since the last check, against the lots that each account's statement names for them.
func (w *world) bookCredits() {
	histories := map[string][]credit.Entry{}
	for _, r := range w.credits.requests {
		if r.booked {
			continue
		}
		history, read := histories[r.account]
		if !read {
			history = w.historyOf(r.account)
			histories[r.account] = history
			granted := slices.DeleteFunc(slices.Clone(w.credits.requests), func(other *creditRequest) bool { return other.account != r.account || !other.hasEntry() })
			if len(history) != len(granted) {
				w.fail(SpentOnce, "%s has %d entries for %d requests that were granted", r.account, len(history), len(granted))
			}
		}
		if r.booked = true; r.hasEntry() {
			w.book(r, history)
		}
	}
}

func (w *world) book(r *creditRequest, history []credit.Entry) {
	i := slices.IndexFunc(history, func(e credit.Entry) bool { return e.ID == r.answer.Entry })
	if i < 0 {
		w.fail(SpentOnce, "%+v was granted, and is not in the statement", *r)
		return
	}
	r.drawn = map[lotKey]int64{}
	spend, sign, left := r, int64(1), r.answer.Taken
	if r.kind == toRelease {
		spend, sign, left = r.of, -1, r.amount
	} else {
		w.tally.Spends++
	}
	for _, share := range history[i].Lots {
		key := keyOf(r.account, share.Source, share.Arrived)
		w.credits.spent[key] += sign * share.Amount
		if left, spend.drawn[key] = left-share.Amount, spend.drawn[key]+sign*share.Amount; spend.drawn[key] < 0 {
			w.fail(Covered, "%+v gave back more of %v than its spend took", *r, key)
		}
	}
	if left != 0 {
		w.fail(Covered, "%+v was answered with %+v, and moved %v", *r, *r.answer, history[i].Lots)
	}
}

// historyOf asks for every page of an account's statement.
func (w *world) historyOf(account string) (history []credit.Entry) {
	w.spawn("statement", func(ctx context.Context, a *app.App) error {
		for cursor := new(""); cursor != nil; {
			page, err := a.Credits.Statement(ctx, entitlement.AccountID(account), tokens, *cursor)
			if err != nil {
				return err
			}
			history, cursor = append(history, page.History...), page.Next
		}
		return nil
	}, nil)
	w.drain()
	return history
}

// checkCredits compares what an access check would read with the books, and with the lots that the oracle can size.
func (w *world) checkCredits(id string, stored *record.Account, purchases []string) {
	now := entitlement.At(w.now)
	balance := stored.Balance(tokens, now, w.audit.catalog.Free)
	fail := func(check Check, format string, args ...any) {
		w.fail(check, "%s "+format+"\n\tlots: %s%s", slices.Concat([]any{id}, args, []any{describeLots(balance.Lots), w.retell(purchases...)})...)
	}
	var inLots, held int64
	listed := map[lotKey]entitlement.Lot{}
	for _, lot := range balance.Lots {
		key := keyOf(id, lot.Source, lot.Arrived)
		sum := listed[key]
		if sum.Spent += lot.Spent - lot.Carried; lot.State == entitlement.LotUsable {
			sum.Credits, inLots = sum.Credits+lot.Credits, inLots+max(lot.Credits-lot.Spent, 0)
		}
		listed[key] = sum
	}
	for _, lot := range balance.Lots {
		key := keyOf(id, lot.Source, lot.Arrived)
		got, want := listed[key].Spent, w.credits.spent[key]
		// A change or a resumption can move a lot's arrival, or shrink it below what was spent, which then leaves it as a debt.
		if b := w.books[lot.Source]; b != nil && b.everChanged {
			got = 0
			for other, l := range listed {
				if other.source == lot.Source {
					got += l.Spent
				}
			}
			want = min(got, w.credits.spentFrom(lot.Source))
		}
		if got != want {
			fail(Balance, "has spent %d of %v; the answers add up to %d", got, key, want)
		}
	}
	for _, want := range w.expectedLots(id, purchases) {
		// One that is used up may have gone to the archive.
		if got, has := listed[want.lotKey]; got.Credits != want.credits && (has || w.credits.spent[want.lotKey] < want.credits) {
			fail(Balance, "can use a lot of %d for %v; want %d", got.Credits, want.lotKey, want.credits)
		}
	}
	for _, r := range w.credits.requests {
		if r.kind == toHold && r.account == id && r.answer != nil && r.answer.Until > now && !w.credits.settled(r) {
			held += r.answer.Taken
		}
	}
	if want := max(inLots-held, 0); balance.Left != want {
		fail(Balance, "has a balance of %d; want %d, with %d set aside", balance.Left, want, held)
	}
}
