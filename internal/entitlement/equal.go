package entitlement

import "reflect"

// These compare every field, so that one added later cannot be overlooked. A
// list that holds nothing is nil throughout, as it is when decoded.

// Equal reports whether two readings of a purchase say the same.
func (f Facts) Equal(other Facts) bool { return reflect.DeepEqual(f, other) }

// Equal reports whether both name the same accounts in the same ways.
func (n Names) Equal(other Names) bool { return reflect.DeepEqual(n, other) }

// Equal reports whether two readings of a payment say the same, whether or not each is itemized.
func (p Payment) Equal(other Payment) bool {
	p.Billed, other.Billed = nil, nil
	return reflect.DeepEqual(p, other)
}

// Equal reports whether both give the same, for the same reasons.
func (s Source) Equal(other Source) bool { return reflect.DeepEqual(s, other) }
