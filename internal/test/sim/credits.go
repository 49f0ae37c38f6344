package sim

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
)

// tokens is the one feature that is credits.
const tokens = "tokens"

// requestKind is what an app asks of an account's credits.
type requestKind string

const (
	toSpend   requestKind = "spend"
	toRelease requestKind = "release"
	toHold    requestKind = "hold"
	toSettle  requestKind = "settle"
)

// creditRequest is one idempotency key's request, which may be sent many times.
type creditRequest struct {
	kind    requestKind
	account string
	amount  int64
	partial bool
	// of is a release's spend, or a settling's hold.
	of *creditRequest
	// answer is nil unless it was granted.
	answer *record.Receipt
	// booked is set once its answer has been entered, and drawn is then what a spend still has of each lot.
	booked bool
	drawn  map[lotKey]int64
}

// creditTerms are a seed's recurring allowances. No push changes them, since what that does depends on the instant of each commit.
type creditTerms struct{ free, basic, pro entitlement.Allowance }

func (w *world) drawCreditTerms() creditTerms {
	monthly := func(credits int64) entitlement.Allowance {
		return entitlement.Allowance{Credits: credits, Every: entitlement.Monthly, Expires: pick(w, 0, 0, 60*day)}
	}
	return creditTerms{monthly(20), monthly(1000), monthly(3000)}
}

// useCredits starts one request, most often for the account whose purchase is in play.
func (w *world) useCredits() {
	r := &creditRequest{kind: pick(w, toSpend, toSpend, toHold), account: w.someone(1), amount: pick[int64](w, 1, 15, 100, 400, 900, 9000), partial: w.chance(.4)}
	if owner := string(w.audit.purchases[w.focus].Owner.Account); owner != "" && w.chance(.7) {
		r.account = owner
	}
	granted := slices.DeleteFunc(slices.Clone(w.credits.requests), func(r *creditRequest) bool {
		return r.answer == nil || r.answer.Taken == 0 || r.kind == toRelease
	})
	if len(granted) > 0 && w.chance(.4) {
		r.of = pick(w, granted[max(len(granted)-3, 0):]...)
		r.kind, r.account, r.amount, r.partial = toRelease, r.of.account, max(r.of.answer.Taken/pick[int64](w, 1, 2, 3), 1), false
		if r.of.kind == toHold {
			r.kind, r.amount = toSettle, pick(w, 0, r.amount, r.amount, r.amount+50)
		}
	}
	w.ask(r)
}

// ask sends a request until it is answered, sometimes twice at once, as an app does that has timed out.
func (w *world) ask(r *creditRequest) {
	w.credits.requests = append(w.credits.requests, r)
	account, key := entitlement.AccountID(r.account), strconv.Itoa(len(w.credits.requests))
	spend := engine.Spend{Account: account, Key: key, Feature: tokens, Amount: r.amount, Partial: r.partial}
	hold := engine.Hold{Spend: spend, For: pick(w, 5*time.Second, time.Hour, day)}
	for range pick(w, 1, 1, 2) {
		var receipt, begunAfter *record.Receipt
		w.insist(string(r.kind), func(ctx context.Context, a *app.App) (err error) {
			a.Credits.Jitter, begunAfter = w.upTo, r.answer
			w.log("asks to %s %d for %s", r.kind, r.amount, r.account)
			switch r.kind {
			case toSpend:
				receipt, err = a.Credits.Spend(ctx, spend)
			case toHold:
				receipt, err = a.Credits.Hold(ctx, hold)
			case toRelease:
				receipt, err = a.Credits.Release(ctx, engine.Release{Account: account, Key: key, Spend: r.of.answer.Entry, Amount: r.amount})
			case toSettle:
				receipt, err = a.Credits.Settle(ctx, engine.Settle{Account: account, Key: key, Hold: r.of.answer.Entry, Amount: r.amount})
			}
			if errors.Is(err, engine.ErrInsufficient) || errors.Is(err, engine.ErrOverRelease) || errors.Is(err, engine.ErrSettled) {
				return nil
			}
			return err
		}, func() { w.answered(r, receipt, begunAfter) })
	}
}

// transactionTime is how long DynamoDB is taken to hold a transaction's items.
const transactionTime = 10 * time.Millisecond

// meetsTransaction reports whether one of the running process's writes is to an item that a transaction
// still holds, for which DynamoDB cancels it. Otherwise, if it is a transaction itself, it now holds them.
func (w *world) meetsTransaction(holds bool) bool {
	for _, write := range w.running.writes {
		if w.now.Before(w.credits.heldUntil[write.Record.Header().Key]) {
			return true
		}
	}
	for _, write := range w.running.writes {
		if holds {
			w.credits.heldUntil[write.Record.Header().Key] = w.now.Add(transactionTime)
		}
	}
	return false
}
