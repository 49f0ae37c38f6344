// Package view is the JSON in which users see what is stored. Its field names are a promise to their
// programs, and those of package record are the storage format, so either can change without the other.
package view

import "github.com/paidup-dev/paidup/internal/entitlement"

// Time is written in RFC 3339, and as null for never.
type Time = entitlement.Time

// All gives the view of each of a list. The result is never nil, so it is never written as null.
func All[S, V any](stored []S, of func(S) V) []V {
	views := make([]V, len(stored))
	for i, s := range stored {
		views[i] = of(s)
	}
	return views
}

// Optional gives the view of something that may be absent.
func Optional[S, V any](stored *S, of func(S) V) *V {
	if stored == nil {
		return nil
	}
	return new(of(*stored))
}
