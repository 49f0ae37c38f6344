package entitlement

import "slices"

// MaxHolds is how many holds an account can have open. Each adds about 100 bytes to the record that a check reads.
const MaxHolds = 1000

// Hold is an amount of credits that is set aside until it is settled, or until its time is up.
// It belongs to the account and to no lot, so it lowers the balance and takes nothing.
type Hold struct {
	ID string `json:"id"`
	// Feature is the origin.
	Feature string `json:"feature"`
	Amount  int64  `json:"amount"`
	Until   Time   `json:"until"`
}

// Holds lists an account's holds. Its methods leave it as it is.
type Holds []Hold

// Open leaves out those that have ended by t.
func (hs Holds) Open(t Time) Holds {
	return slices.DeleteFunc(slices.Clone(hs), func(h Hold) bool { return h.Until <= t })
}

// Without ends a hold. It returns the others that are open at t, and what that one still set aside.
func (hs Holds) Without(id string, t Time) (rest Holds, freed int64) {
	for _, h := range hs.Open(t) {
		if h.ID == id {
			freed = h.Amount
		} else {
			rest = append(rest, h)
		}
	}
	return rest, freed
}

// held is how much of a feature is set aside at t.
func (hs Holds) held(feature string, t Time) (amount int64) {
	for _, h := range hs {
		if h.Feature == feature && t < h.Until {
			amount = min(amount+h.Amount, MaxLimit)
		}
	}
	return amount
}
