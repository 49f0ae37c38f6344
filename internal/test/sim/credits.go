package sim

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// Each seed of the Webhooks mode goes on to a second world, which sells only credits: a monthly allowance and packs.
// It has the same faults. Its story is here, and its checker in credits_check.go.

const tokens = "tokens"

var spenders = []string{"ann", "bob"}

// runCredits plays a seed's world of credits.
func runCredits(seed uint64, trace io.Writer) (Tally, *Failure) {
	w := newWorld(seed, trace)
	w.log("the world of credits begins")
	w.credits = &creditBooks{heldUntil: map[record.Key]time.Time{}}
	w.weather.NotFound = 0
	w.pushCredits()
	w.drain()
	w.buyCredits(proMonthly)
	w.buyCredits(lifetime)
	w.drain()
	for round := 0; round < rounds && w.failure == nil; round++ {
		w.stormOfSpends()
		w.settle()
		w.checkCredits()
		if w.chance(.4) {
			w.renewCredits()
		}
	}
	return w.tally, w.failure
}

func (w *world) stormOfSpends() {
	w.weather.stormy = true
	length := pick(w, 200*time.Millisecond, 3*time.Second, 10*time.Second)
	for range 3 + w.rand.IntN(6) {
		w.after(w.upTo(length), func() { w.spend(pick(w, spenders...), pick[int64](w, 1, 30, 100, 250, 500)) })
	}
	for range 2 + w.rand.IntN(5) {
		w.after(w.upTo(length), func() {
			pick(w, w.releaseSome, w.releaseSome, w.refundCredits, w.linkCredits, w.pushCredits, w.tick, func() { w.buyCredits(lifetime) })()
		})
	}
	w.after(length+w.upTo(pick(w, time.Second, time.Minute)), func() { w.weather = weather{climate: w.weather.climate} })
	w.drain()
}

func (w *world) pushCredits() {
	allowance, pack := pick[int64](w, 600, 1000), pick[int64](w, 250, 500)
	c := entitlement.Catalog{AccountKey: accountKey, Policy: entitlement.DefaultPolicy(), Plans: map[string]entitlement.Plan{
		proMonthly: {Match: []string{proMonthly}, Features: entitlement.Features{tokens: {Credits: allowance, Every: entitlement.Monthly}}},
		lifetime:   {Match: []string{lifetime}, Features: entitlement.Features{tokens: {Credits: pack}}},
	}}
	w.credits.catalogs = append(w.credits.catalogs, c)
	w.spawn("push", func(ctx context.Context, a *app.App) error {
		w.log("pushes an allowance of %d and packs of %d", allowance, pack)
		_, err := a.Rollout.Push(ctx, c, rollout.Options{By: operator, Force: true})
		return err
	}, nil)
}

func (w *world) buyCredits(price string) {
	owner := pick(w, spenders...)
	bought := w.shop.CheckOut(stripefake.Checkout{Items: stripefake.One(price), ClientReferenceID: owner})
	l := &lot{source: bought.Session, price: price, charge: bought.Charge, owners: []string{owner}}
	if price == proMonthly {
		l.source = bought.Subscription
	}
	w.log("at Stripe: %s buys %s as %s", owner, price, l.source)
	w.credits.lots = append(w.credits.lots, l)
}

func (w *world) refundCredits() {
	l := pick(w, w.credits.lots...)
	if amount := min(prices[l.price].Amount/pick[int64](w, 1, 2, 5), prices[l.price].Amount-l.refunded); amount > 0 {
		w.log("at Stripe: %d of %s is refunded", amount, l.source)
		w.shop.Refund(l.charge, amount)
		l.refunded += amount
	}
}

// linkCredits moves one purchase at a time, and insists, so that the last link asked for is the one in force.
func (w *world) linkCredits() {
	l, to := pick(w, w.credits.lots...), pick(w, spenders...)
	if l.moving {
		return
	}
	l.moving, l.owners = true, append(l.owners, to)
	w.insist("link", func(ctx context.Context, a *app.App) error {
		w.log("links %s to %s", l.source, to)
		return a.Desk.Link(ctx, l.source, entitlement.AccountID(to), operator)
	}, func() { l.moving = false })
}

// renewCredits brings the subscription's next lot, with no faults.
func (w *world) renewCredits() {
	l := w.credits.lots[0]
	w.wait(w.shop.PeriodEnd(l.source).Sub(w.now)+time.Second, func() {
		w.credits.renewed(l, w.audit.catalog.Catalog)
		l.charge = w.shop.Pay(w.shop.Renew(l.source))
	})
	w.settle()
	w.checkCredits()
}

// ask sends a request until it is answered, sometimes twice at once, as an app does that has timed out.
func (w *world) ask(r *creditRequest, send func(context.Context, *app.App) (*record.Receipt, error)) {
	w.credits.requests = append(w.credits.requests, r)
	for range pick(w, 1, 1, 2) {
		var receipt *record.Receipt
		var begunAfter *record.Receipt
		w.insist(string(r.kind), func(ctx context.Context, a *app.App) (err error) {
			a.Credits.Jitter, begunAfter = w.upTo, r.answer
			w.log("asks to %s %d for %s", r.kind, r.amount, r.account)
			if receipt, err = send(ctx, a); errors.Is(err, engine.ErrInsufficient) || errors.Is(err, engine.ErrOverRelease) {
				return nil
			}
			return err
		}, func() { w.answered(r, receipt, begunAfter) })
	}
}

func (w *world) spend(account string, amount int64) *creditRequest {
	r := &creditRequest{kind: record.Spent, account: account, amount: amount}
	spend := engine.Spend{Account: entitlement.AccountID(account), Key: fmt.Sprint(len(w.credits.requests)), Feature: tokens, Amount: amount}
	w.ask(r, func(ctx context.Context, a *app.App) (*record.Receipt, error) { return a.Credits.Spend(ctx, spend) })
	return r
}

func (w *world) releaseSome() {
	if len(w.credits.releasable) == 0 {
		return
	}
	of := pick(w, w.credits.releasable...)
	r := &creditRequest{kind: record.Released, account: of.account, amount: max(of.amount/pick[int64](w, 1, 2, 3), 1), of: of}
	release := engine.Release{Account: entitlement.AccountID(r.account), Key: fmt.Sprint(len(w.credits.requests)), Spend: of.answer.Entry, Amount: r.amount}
	w.ask(r, func(ctx context.Context, a *app.App) (*record.Receipt, error) { return a.Credits.Release(ctx, release) })
}

// transactionTime is how long DynamoDB is taken to hold a transaction's items.
const transactionTime = 10 * time.Millisecond

// meetsTransaction reports whether one of the running process's writes is to an item that a transaction
// still holds, for which DynamoDB cancels it. Otherwise, if it is a transaction itself, it now holds them.
func (w *world) meetsTransaction(holds bool) bool {
	if w.credits == nil {
		return false
	}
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
