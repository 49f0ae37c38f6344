package entitlement

import (
	"slices"
	"time"
)

// Stream names one run of a source's lots.
type Stream struct {
	Feature string `json:"feature"`
	// Every is zero for a single lot.
	Every Interval `json:"every,omitzero"`
	// Slot tells apart streams that differ only in when they start or expire.
	Slot int `json:"slot,omitempty"`
}

// Tally is what has been spent from a stream's recent lots. It also keeps the size that
// each had when its window ended, since a later change of plan must not alter that.
type Tally struct {
	Stream
	// Windows is oldest first. All but the last have ended.
	Windows []Window `json:"windows,omitempty"`
	// Through is the time before which no further lot can arrive.
	Through Time `json:"through,omitempty"`
	// Owed was spent in the windows from OwedSince on, and comes out of the first that has not ended.
	Owed      int64 `json:"owed,omitempty"`
	OwedSince Time  `json:"owed_since,omitempty"`
}

// Window is one lot in a Tally.
type Window struct {
	From Time `json:"from"`
	// Next is when the following lot is due.
	Next    Time          `json:"next"`
	Size    int64         `json:"size"`
	Expires time.Duration `json:"expires,omitempty"`
	Spent   int64         `json:"spent,omitempty"`
	// Revoked is set for an ended window whose payment was taken back.
	Revoked bool `json:"revoked,omitempty"`
}

func (w Window) expiry() Time {
	if w.Expires == 0 {
		return Forever
	}
	return w.From.Add(w.Expires)
}

// open is the window that has not been closed, or nil.
func (y *Tally) open() *Window {
	if n := len(y.Windows); n > 0 && y.Windows[n-1].Next > y.Through {
		return &y.Windows[n-1]
	}
	return nil
}

// at brings the tally to a time: windows that have ended are closed, and those
// that have arrived are added. s has no parts if the source no longer gives the stream.
func (y Tally) at(t Time, s supply, source Source) Tally {
	if y.Windows = slices.Clone(y.Windows); !s.deferred {
		t = max(t, s.start)
	}
	y.followAnchor(t, s)
	for y.open() != nil || y.arrive(t, s) {
		w := y.open()
		last := min(t, w.Next-1)
		size, given := s.size(w.From, last)
		if given {
			w.Size, w.Expires = size, s.expires
		}
		if w.Next > t || w.Next == Forever {
			break
		}
		y.close(given, last, source)
	}
	// The last ended lot stays even if it has expired: it is usable again should its successor's payment fail.
	if older := len(y.Windows) - 2; older > 0 {
		live := slices.DeleteFunc(y.Windows[:older], func(w Window) bool { return w.Expires == 0 || w.expiry() <= t })
		y.Windows = append(live, y.Windows[older:]...)
	}
	return y
}

// followAnchor replaces the open window if the schedule has changed under it, and hands on its spending.
func (y *Tally) followAnchor(t Time, s supply) {
	w := y.open()
	if w == nil || len(s.parts) == 0 || t >= w.Next {
		return
	}
	switch from, next := s.window(t, y.Through); {
	case w.Next == Forever && next == Forever:
		w.From = from
	case t < w.From, t < from, from >= s.funded(), from == w.From && next == w.Next:
	default:
		y.owe(w.Spent, w.From)
		y.Windows, y.Through = y.Windows[:len(y.Windows)-1], max(y.Through, from)
	}
}

// arrive opens the next window that can matter at t, if it has arrived.
func (y *Tally) arrive(t Time, s supply) bool {
	if len(s.parts) == 0 {
		return false
	}
	since := y.Through
	if y.Owed == 0 || s.kind != KindSubscription {
		since = max(since, min(t, s.funded()-1).Add(-s.expires))
	}
	from, next := s.window(since, y.Through)
	if from > t || from >= s.funded() {
		return false
	}
	y.Windows = append(y.Windows, Window{From: from, Next: next})
	return true
}

// close ends the open window, whose last second is last. What it cannot hold is owed by a subscription's next.
func (y *Tally) close(given bool, last Time, source Source) {
	w := y.open()
	y.Through = w.Next
	switch {
	case given:
	case source.Reversed():
		w.Revoked = true
		return
	case last < source.Until && w.From < source.PaidUntil:
		w.Size = 0 // It moved to a plan without these credits.
	default:
		w.Spent = min(w.Spent, w.Size) // It stopped, and was entitled to what it had spent.
	}
	if source.RevokedBy != "" {
		w.Spent = min(w.Spent, w.Size)
	}
	total, since := w.Spent+y.Owed, y.OwedSince
	w.Spent, y.Owed, y.OwedSince = min(total, w.Size), 0, 0
	if source.Kind == KindSubscription {
		y.owe(total-w.Spent, earlier(since, w.From))
	}
}

func (y *Tally) owe(amount int64, since Time) {
	if amount > 0 {
		y.Owed, y.OwedSince = y.Owed+amount, earlier(y.OwedSince, since)
	}
}

// earlier is the lesser of two times, of which the first may be unset.
func earlier(maybe, t Time) Time {
	if maybe == 0 {
		return t
	}
	return min(maybe, t)
}

// Tallies is all that has been spent from one source. Its methods leave it as it is.
type Tallies []Tally

// at brings the tallies to a time. The i-th of the result is the i-th supply's; any
// after those are of features that the source no longer gives.
func (ys Tallies) at(t Time, supplies []supply, source Source) Tallies {
	out, spare := make(Tallies, len(supplies)), Tallies{}
	for _, y := range ys {
		if i := slices.IndexFunc(supplies, func(s supply) bool { return s.Stream == y.Stream }); i >= 0 {
			out[i] = y
		} else {
			spare = append(spare, y)
		}
	}
	// A change of plan or catalogue can end a stream. Another of the feature takes over its tally, or else its spending.
	for _, y := range spare {
		heir := slices.IndexFunc(supplies, func(s supply) bool { return s.Feature == y.Feature })
		for i, s := range supplies {
			if s.Feature == y.Feature && out[i].Feature == "" {
				heir = i
				break
			}
		}
		switch {
		case heir < 0:
			out = append(out, y.at(t, supply{}, source))
		case out[heir].Feature == "":
			out[heir] = y
		default:
			out[heir].owe(y.Owed, y.OwedSince)
			if w := y.open(); w != nil && t < w.Next {
				out[heir].owe(w.Spent, w.From)
			}
		}
	}
	for i, s := range supplies {
		out[i].Stream = s.Stream
		out[i] = out[i].at(t, s, source)
	}
	return out
}

// worthKeeping leaves out the tallies that could be worked out again from the source alone.
func (ys Tallies) worthKeeping() (kept Tallies) {
	for _, y := range ys {
		spent := y.Owed > 0 || slices.ContainsFunc(y.Windows, func(w Window) bool { return w.Spent > 0 })
		if spent || y.Every != (Interval{}) && len(y.Windows) > 0 {
			kept = append(kept, y)
		}
	}
	return kept
}

// Draw is the part of a spend that one lot gave.
type Draw struct {
	Source string `json:"source"`
	Stream
	// From is when the lot arrived.
	From   Time  `json:"from"`
	Amount int64 `json:"amount"`
}

// GiveBack returns a draw to its lot, or to the later one that its spending was handed to.
// If the lot has expired and nothing is owed for it, that changes no balance.
func (ys Tallies) GiveBack(d Draw) Tallies {
	i := slices.IndexFunc(ys, func(y Tally) bool { return y.Stream == d.Stream })
	if i < 0 {
		if i = slices.IndexFunc(ys, func(y Tally) bool { return y.Feature == d.Feature }); i < 0 {
			return ys
		}
	}
	ys = slices.Clone(ys)
	y := &ys[i]
	y.Windows = slices.Clone(y.Windows)
	own := slices.IndexFunc(y.Windows, func(w Window) bool { return w.From == d.From || w.Next == Forever })
	fromOwed := func() {
		if n := min(d.Amount, y.Owed); d.From >= y.OwedSince {
			y.Owed, d.Amount = y.Owed-n, d.Amount-n
		}
	}
	// An ended window's excess is what was spent last.
	if own < 0 || y.Windows[own].Next <= y.Through {
		fromOwed()
	}
	if own >= 0 {
		n := min(d.Amount, y.Windows[own].Spent)
		y.Windows[own].Spent, d.Amount = y.Windows[own].Spent-n, d.Amount-n
	}
	if fromOwed(); y.Owed == 0 {
		y.OwedSince = 0
	}
	return ys.worthKeeping()
}

// afterPayments marks the ended lots that each payment bought, oldest first, as revoked or
// standing. A subscription's decision speaks only of its latest period, and rolled-over lots are older.
func (ys Tallies) afterPayments(payments []Payment, policy Policy) Tallies {
	ys = slices.Clone(ys)
	for i := range ys {
		y := &ys[i]
		y.Windows = slices.Clone(y.Windows)
		for _, p := range payments {
			_, taken := p.revokedBy(policy)
			for j, w := range y.Windows {
				if p.State == Paid && p.PeriodStart <= w.From && w.From < p.PeriodEnd && w.Next <= y.Through {
					y.Windows[j].Revoked = taken
				}
			}
		}
	}
	return ys
}
