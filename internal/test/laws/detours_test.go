package laws

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/paidup-dev/paidup/internal/catalog/rollout"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

const undoingRestores law = "law 6, undoing restores"

// detours holds what has been done that the story will undo.
type detours struct {
	// direct is set in a story's twin, whose detours take their time and do nothing.
	direct bool
	open   []detour
	// everTaken is set once the story has had a detour.
	everTaken bool
	// reversed lists the charges that have been refunded or disputed, in a twin as in its story.
	reversed []string
}

type detour struct {
	kind detourKind
	undo func()
}

type detourKind string

const (
	wrongPush   detourKind = "the push"
	wrongLink   detourKind = "the link"
	lostDispute detourKind = "the lost dispute"
)

var (
	linkAway    = &verb{1, (*world).linkAway}
	loseDispute = onInvoice(2, reversible, (*world).loseDispute)
	undo        = &verb{5, func(w *world, _ *dice) string { return w.undoLast() }}
)

// onDetour reports whether one of that kind has yet to be undone.
func (d *detours) onDetour(kind detourKind) bool {
	return slices.ContainsFunc(d.open, func(open detour) bool { return open.kind == kind })
}

func (d *detours) takeDetour(kind detourKind, do, undo func()) {
	if d.open, d.everTaken = append(d.open, detour{kind, undo}), true; !d.direct {
		do()
	}
}

func (d *detours) undoLast() string {
	if len(d.open) == 0 {
		return ""
	}
	last := d.open[len(d.open)-1]
	if d.open = d.open[:len(d.open)-1]; !d.direct {
		last.undo()
	}
	return string(last.kind) + " is undone"
}

// mistake is a catalogue that is pushed and later rolled back.
type mistake struct {
	words   string
	catalog entitlement.Catalog
}

func pushing(weight int, mistakes ...mistake) *verb {
	return &verb{weight, func(w *world, d *dice) string {
		if w.onDetour(wrongPush) {
			return ""
		}
		m := roll(d, mistakes...)
		w.takeDetour(wrongPush, func() { w.push(m.catalog) }, func() {
			_, err := w.app.Rollout.Rollback(ctx, rollout.Options{By: operator, Force: true})
			w.must(err)
		})
		return "a push " + m.words
	}}
}

func (w *world) linkAway(*dice) string {
	if w.onDetour(wrongLink) {
		return ""
	}
	linkTo := func(account string) func() {
		return func() {
			w.owner = account
			w.must(w.app.Desk.Link(ctx, w.customer, entitlement.AccountID(account), operator))
		}
	}
	w.takeDetour(wrongLink, linkTo(away), linkTo(home))
	return "the customer is linked to another account"
}

func (w *world) loseDispute(in stripefake.InvoiceState, _ *dice) string {
	var dispute string
	charge := paidCharge(in).ID
	w.reversed = append(w.reversed, charge)
	w.takeDetour(lostDispute, func() {
		dispute = w.shop.Dispute(charge)
		w.shop.SetDisputeStatus(dispute, "lost")
	}, func() { w.shop.SetDisputeStatus(dispute, "won") })
	return in.ID + " is disputed and lost, for now"
}

// twin plays the story so far again, without its detours. It runs no atEnd hook.
func (w *world) twin() *world {
	unwatched := *w.suite
	unwatched.watch = func(*world) {}
	twin := newWorld(&unwatched, true)
	for _, s := range w.steps {
		twin.take(s)
	}
	return twin
}

// checkUndoing demands that both accounts end with what they would have had without the detours.
func (w *world) checkUndoing() {
	if !w.everTaken {
		return
	}
	twin := w.twin()
	for _, account := range []string{home, away} {
		// A limit can fall while its feature goes on, so later moments are compared too.
		for _, t := range w.turningPoints() {
			got, want := w.accessAt(account, t), twin.accessAt(account, t)
			w.demand(undoingRestores, reflect.DeepEqual(got, want), "at %s %s has %v, and without the detours %v", when(t), account, got, want)
		}
	}
}

func (f feature) String() string {
	return fmt.Sprintf("%d until %s", f.Limit+f.Balance, when(f.Until))
}
