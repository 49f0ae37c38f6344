package entitlement

import (
	"cmp"
	"slices"
)

// keptWindows is how many ended windows a pass keeps the spending of. A link can move the pass, and bring them round again.
const keptWindows = 100

// Tally is what has been spent from one lot.
type Tally struct {
	LotKey
	// From is when the lot arrived.
	From Time `json:"from,omitempty"`
	// Spent includes Repaid, which went to the account's debts.
	Spent  int64 `json:"spent,omitempty"`
	Repaid int64 `json:"repaid,omitempty"`
	// Owed was spent from the lot before it shrank, and is not in Spent. Lots that were running at Since, or came later, repay it.
	Owed  int64 `json:"owed,omitempty"`
	Since Time  `json:"since,omitempty"`
	// Spared is how much of the lot could have repaid a debt when it shrank. That was spent by then, so only later growth can.
	Spared int64 `json:"spared,omitempty"`
	// Kept is the least that the lot holds, if it is not a subscription's. Only a migration sets it.
	Kept int64 `json:"kept,omitempty"`
}

// lotOf finds a tally's lot. If a rollback has taken away its length of window, it counts against the lot that now covers its time.
func (s *supply) lotOf(y Tally) *lot {
	if l := s.lot(y.LotKey); l != nil || slices.ContainsFunc(s.runs, func(r run) bool {
		return r.feature == y.Feature && r.every == y.Every && (r.Kind == PartTrial) == y.Trial
	}) {
		return l
	}
	for _, l := range s.lots {
		if l.key.Feature == y.Feature && l.key.Trial == y.Trial && l.from <= y.From && y.From < l.next {
			return l
		}
	}
	return nil
}

// tally finds or adds a lot's own tally. The pointer holds until the next call.
func (s *supply) tally(l *lot) *Tally {
	i := slices.IndexFunc(s.Ledger.Tallies, func(y Tally) bool { return y.LotKey == l.key })
	if i < 0 {
		i, s.Ledger.Tallies = len(s.Ledger.Tallies), append(s.Ledger.Tallies, Tally{LotKey: l.key, From: l.arrived})
	}
	return &s.Ledger.Tallies[i]
}

// books is an account's credits at one time, with its debts repaid as far as they can be.
type books struct {
	t        Time
	supplies []*supply
	// owed is by origin. It is less than the tallies say while an increase that is not billed yet covers some.
	owed map[string]int64
}

func (a Access) booksAt(t Time, free Features) books {
	b, since := books{t: t, supplies: a.supplies(free, t), owed: map[string]int64{}}, Forever
	for _, s := range b.supplies {
		for _, y := range s.Ledger.Tallies {
			if y.Owed > 0 {
				b.owed[y.Feature], since = b.owed[y.Feature]+y.Owed, min(since, y.Since)
			}
		}
	}
	for _, s := range b.supplies {
		if s.Kind != KindSubscription {
			s.reckon(t, Forever)
			continue
		}
		awaited := s.Ledger.awaitsCredit()
		if recent := s.reckon(t, awaited).lots; since < awaited {
			for _, l := range s.reckon(t, since).lots {
				l.bygone = !slices.ContainsFunc(recent, func(r *lot) bool { return r.key == l.key })
			}
		}
	}
	b.eachRepayer(b.repay)
	b.eachRepayer(func(s *supply, l *lot) {
		// This is not stored, so that the debt comes back out of the lot if new money pays for the increase, or the credit line that made it counts again.
		if s.stateOf(l, t) == LotUsable {
			amount := min(b.owed[l.key.Feature], l.unbilled+min(l.restored, s.tally(l).Owed), l.left())
			b.owed[l.key.Feature], l.spent, l.repaid = b.owed[l.key.Feature]-amount, l.spent+amount, l.repaid+amount
		}
	})
	return b
}

// eachRepayer visits the subscriptions' lots that have arrived, have something left, and are of a feature that is owed.
func (b books) eachRepayer(visit func(*supply, *lot)) {
	for _, s := range b.supplies {
		for _, l := range s.lots {
			if s.Kind == KindSubscription && b.owed[l.key.Feature] > 0 && l.arrived <= b.t && l.left() > 0 && !l.key.Trial {
				visit(s, l)
			}
		}
	}
}

// repay takes debts out of the share of a lot that credit lines or the customer's balance paid for. Once the lot
// has expired, what is left of an increase that was never billed repays too, and so does anything left for the lot's own debt.
func (b books) repay(s *supply, l *lot) {
	expired, own := s.stateOf(l, b.t) == LotExpired, s.tally(l)
	for _, debtor := range b.supplies {
		for i := range debtor.Ledger.Tallies {
			debt, able := &debtor.Ledger.Tallies[i], -own.Repaid
			if debt.Owed == 0 || debt.Feature != l.key.Feature {
				continue
			}
			if l.next > debt.Since && l.arrived < s.Until {
				able += l.recycled - own.Spared
			}
			if expired && debt == own {
				able = debt.Owed
			} else if expired {
				able += l.unbilled
			}
			amount := max(min(debt.Owed, able, l.left()), 0)
			debt.Owed, b.owed[debt.Feature] = debt.Owed-amount, b.owed[debt.Feature]-amount
			own.Spent, own.Repaid, l.spent, l.repaid = own.Spent+amount, own.Repaid+amount, l.spent+amount, l.repaid+amount
		}
	}
}

// storedIn returns a with the books' tallies, and without whatever can no longer matter. That leaves the free allowance's as they are.
func (b books) storedIn(a Access) Access {
	a.Sources = slices.Clone(a.Sources)
	for _, s := range b.supplies[:len(b.supplies)-1] {
		l := a.ledgerOf(s.ID)
		if l.Tallies = s.worthKeeping(b.t); s.Kind == KindSubscription {
			l.Through = max(l.Through, s.horizon)
			l.Parts = orNil(slices.DeleteFunc(slices.Clone(l.Parts), func(p Part) bool { return p.Until <= l.Through }))
		}
	}
	return a
}

// worthKeeping lists the tallies that can still matter at t. The debts of lots that are gone become one for each feature.
func (s *supply) worthKeeping(t Time) (kept []Tally) {
	for i, y := range s.Ledger.Tallies {
		if y.Since = 0; y.Owed > 0 {
			y.Since = t
		}
		runs := slices.DeleteFunc(slices.Clone(s.runs), func(r run) bool { return r.feature != y.Feature })
		switch {
		case y.Spent == 0 && y.Owed == 0 && y.Kept == 0:
		case s.lotOf(y) != nil, y.Next > t, s.Kind != KindSubscription && (y.Next == 0 || len(runs) == 0 || s.Until == 0):
			kept = append(kept, y)
		case len(runs) > 0 && runs[0].pass && len(s.Ledger.Tallies)-i <= keptWindows:
			kept = append(kept, y)
		case y.Owed > 0:
			old := Tally{LotKey: LotKey{Feature: y.Feature}, Owed: y.Owed, Since: t}
			if j := slices.IndexFunc(kept, func(k Tally) bool { return k.LotKey == old.LotKey }); j >= 0 {
				kept[j].Owed += y.Owed
			} else {
				kept = append(kept, old)
			}
		}
	}
	return kept
}

func orNil[T any](list []T) []T {
	if len(list) == 0 {
		return nil
	}
	return list
}

// ledgerOf is one of the sources' ledgers, to be changed in place.
func (a Access) ledgerOf(id string) *Ledger {
	i, _ := slices.BinarySearchFunc(a.Sources, id, func(s Source, id string) int { return cmp.Compare(s.ID, id) })
	return &a.Sources[i].Ledger
}

// Tallied stores what has been repaid by t. It must come before and after a change of sources, so that a lot repays while it stands.
func (a Access) Tallied(t Time) Access { return a.booksAt(t, nil).storedIn(a) }

func (l Ledger) owes() bool {
	return slices.ContainsFunc(l.Tallies, func(y Tally) bool { return y.Owed > 0 })
}

// Draw is the part of a spend that one lot gave.
type Draw struct {
	Source string `json:"source"`
	LotKey
	// From is when the lot arrived.
	From   Time  `json:"from"`
	Amount int64 `json:"amount"`
}

// Spend takes an amount, which the lots must hold, from those that end first.
func (a Access) Spend(feature string, amount int64, t Time, free Features) (Access, []Draw) {
	if a.FirstSpend == 0 {
		a.FirstSpend, a.FreeSeen = t, free.nextVersion()
	}
	var draws []Draw
	b := a.booksAt(t, free)
	for _, l := range cmp.Or(a.balances(b, free)[feature], &Balance{}).Lots {
		if d := (Draw{l.Source, l.lot.key, l.Arrived, min(l.Left, amount)}); d.Amount > 0 {
			l.supply.tally(l.lot).Spent += d.Amount
			amount, draws = amount-d.Amount, append(draws, d)
		}
	}
	a = b.storedIn(a)
	a.FreeSpent, a.Holds = b.supplies[len(b.supplies)-1].worthKeeping(t), orNil(a.Holds.Open(t))
	return a, draws
}

// GiveBack returns a draw to the source or the free allowance that it came from, which the account must have.
func (a Access) GiveBack(d Draw) Access {
	if d.Source == FreeSource {
		a.FreeSpent = Ledger{Tallies: a.FreeSpent}.GiveBack(d).Tallies
		return a
	}
	a.Sources = slices.Clone(a.Sources)
	l := a.ledgerOf(d.Source)
	*l = l.GiveBack(d)
	return a
}

// GiveBack returns a draw to its lot. It first cancels what is owed for that lot, which is what was spent last.
// A draw that does not say when its window ends goes by when the lot arrived.
func (l Ledger) GiveBack(d Draw) Ledger {
	l.Tallies = slices.Clone(l.Tallies)
	for i, y := range l.Tallies {
		if y.LotKey == d.LotKey || d.Next == 0 && y.Feature == d.Feature && y.Every == d.Every && y.Next != 0 && y.From == d.From {
			forgiven := min(d.Amount, y.Owed)
			l.Tallies[i].Owed, l.Tallies[i].Spent = y.Owed-forgiven, max(y.Spent-(d.Amount-forgiven), 0)
			break
		}
	}
	return l
}

// creditsUnpaid raises a problem for each subscription that has a part in what an account owes, or spent from lots whose
// payment failed, if all of that comes to more than its last paid lot held.
func (a Access) creditsUnpaid(t Time) (raised []Raised) {
	if !slices.ContainsFunc(a.Sources, func(s Source) bool { return s.Kind == KindSubscription && len(s.Ledger.Tallies) > 0 }) {
		return nil
	}
	b := a.booksAt(t, nil)
	lastPaid, debtors := map[string]*lot{}, map[string][]string{}
	for _, s := range b.supplies {
		for _, l := range s.lots {
			feature := l.key.Feature
			if last := lastPaid[feature]; l.paid && l.arrived <= t && (last == nil || l.arrived >= last.arrived) {
				lastPaid[feature] = l
			}
			if unpaid := min(l.spent-l.credits, l.unpaid); unpaid > 0 {
				b.owed[feature], debtors[s.ID] = b.owed[feature]+unpaid, append(debtors[s.ID], feature)
			}
		}
		for _, y := range s.Ledger.Tallies {
			if y.Owed > 0 {
				debtors[s.ID] = append(debtors[s.ID], y.Feature)
			}
		}
	}
	for _, s := range b.supplies {
		if slices.ContainsFunc(debtors[s.ID], func(feature string) bool {
			return b.owed[feature] > cmp.Or(lastPaid[feature], &lot{}).credits && !slices.Contains(a.Dropped, feature)
		}) {
			raised = append(raised, Raised{Problem{Kind: CreditsUnpaid, Subject: s.ID, Until: Forever}, s.ID})
		}
	}
	return raised
}
