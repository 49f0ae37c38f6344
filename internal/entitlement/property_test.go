package entitlement

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"reflect"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// TestMain fixes the seed, so that every run tries the same cases. Pass
// -rapid.seed and -rapid.checks to try others.
func TestMain(m *testing.M) {
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "1000"), flag.Set("rapid.nofailfile", "true")); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func pick[T any](t *rapid.T, label string, from ...T) T {
	return rapid.SampledFrom(from).Draw(t, label)
}

func drawPolicy(t *rapid.T) Policy {
	days := func(label string) time.Duration { return time.Duration(rapid.IntRange(0, 20).Draw(t, label)) * Day }
	effect := func(label string) Effect { return pick(t, label, Keep, Revoke) }
	return Policy{
		RenewalLeeway: days("leeway"), PastDueGrace: days("grace"), PendingPayment: days("pending"),
		Canceled: pick(t, "canceled", KeepPaidTime, Revoke), WaivedPeriod: effect("waived"),
		FullRefund: effect("full"), PartialRefund: effect("partial"), OpenDispute: effect("open"), LostDispute: effect("lost"),
	}
}

func drawPurchases(t *rapid.T) (Catalog, []Facts) {
	c := shop()
	c.Policy = drawPolicy(t)
	var purchases []Facts
	for i := range rapid.IntRange(0, 6).Draw(t, "purchases") {
		f := ordered(fmt.Sprint("cs_", i), pick(t, "date", "01-01", "01-10", "03-01"), pick(t, "item", passes(1), passes(2), pro, seats(3), usage))
		if pick(t, "subscription", false, false, true) {
			f = drawHistory(t, c.Policy, anyFate).read()
			f.ID = fmt.Sprint("sub_", i)
		}
		purchases = append(purchases, f)
	}
	return c, purchases
}

func TestTheOrderOfPurchasesDoesNotMatter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, purchases := drawPurchases(t)
		a, b := accessOf(c, purchases...), accessOf(c, rapid.Permutation(purchases).Draw(t, "order")...)
		if !reflect.DeepEqual(a, b) || !a.Same(b) || !reflect.DeepEqual(a.At(on("03-01"), c.Free), b.At(on("03-01"), c.Free)) {
			t.Fatalf("%+v\ndiffers from\n%+v", a, b)
		}
	})
}

// stored is a value after a trip through JSON, as the records keep it.
func stored[T any](t *rapid.T, value T) (back T) {
	data, err := json.Marshal(value)
	if err = errors.Join(err, json.Unmarshal(data, &back)); err != nil {
		t.Fatal(err)
	}
	return back
}

func TestApplyingTwiceEqualsOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, purchases := drawPurchases(t)
		grant := GrantSource("gr_1", pick(t, "granted", "pro", "gone"), on("01-01"), on("04-01"), false)
		once := Combine(append(accessOf(c, purchases...).Sources, grant), c)
		for i, f := range purchases {
			purchases[i] = stored(t, f.After(stored(t, f)))
		}
		again := Combine(append(accessOf(c, purchases...).Sources, grant), c)
		if twice := Combine(stored(t, again).Sources, c); !reflect.DeepEqual(once, twice) {
			t.Fatalf("once %+v\ntwice %+v", once, twice)
		}
	})
}

func TestLimitsChangeOnlyAtTurns(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c, purchases := drawPurchases(t)
		a, from := accessOf(c, purchases...), on("01-01")
		for _, turn := range append(a.Turns(from), Forever) {
			if first, last := a.At(from, c.Free), a.At(turn-1, c.Free); !first.SameLimits(last) {
				t.Fatalf("%+v at %s, and %+v just before %s", first, from, last, turn)
			}
			from = turn
		}
	})
}
