package record

import "testing"

func TestOnlyAReadThatAgreesWithEveryLaterEventIsExcused(t *testing.T) {
	ann, bob, nobody := NewPair("account_id", "ann"), NewPair("account_id", "bob"), NewPair("account_id", "")
	pairs := NewPairs(map[string]string{"crm": "ann", "account_id": "bob"})
	before := Customer{ReadEpoch: 3}
	for name, c := range map[string]struct {
		after Customer
		saw   Pair
		want  bool
	}{
		"a new card":             {before.WithEvent(""), ann, true},
		"the same account":       {before.WithEvent(pairs.Of("account_id")).WithEvent(""), bob, true},
		"another account":        {before.WithEvent(bob).WithEvent(""), ann, false},
		"the entry is removed":   {before.WithEvent(NewPairs(map[string]string{"crm": "ann"}).Of("account_id")), nobody, true},
		"another key":            {before.WithEvent(pairs.Of("crm")), ann, false},
		"events out of order":    {before.WithEvent(bob).WithEvent(ann), ann, false},
		"an erasure, then again": {before.WithReadsInvalidated().WithEvent(ann), ann, false},
	} {
		if got := c.after.Excuses(before.ReadEpoch, c.saw); got != c.want {
			t.Errorf("%s: excused is %t", name, got)
		}
	}
}
