package catalog

import (
	"fmt"
	"strings"
	"testing"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

func TestCreditsAreReadAndRenderedAlike(t *testing.T) {
	want := entitlement.Allowance{Credits: 1000, Every: entitlement.Monthly, Expires: 60 * entitlement.Day}
	text := []byte("plans: {pro: {features: {tokens: {Credits: 1000, every: Month, expires: 60 days}}}}")
	for range 2 {
		c, err := Parse("c.yaml", text)
		if got := c.Plans["pro"].Features["tokens"]; err != nil || got != want {
			t.Fatalf("%s gives %+v, %v; want %+v", text, got, err, want)
		}
		text = Render(c)
	}
}

func TestMistakesInCredits(t *testing.T) {
	var many []string
	for n := range MaxCreditFeatures + 1 {
		many = append(many, fmt.Sprintf("f%d: {credits: 1}", n))
	}
	for text, want := range map[string]string{
		"free: {t: {credits: 1.5}}":                               "credits must be a whole number",
		"free: {t: {credits: -1}}":                                "credits must be a whole number",
		"free: {t: {credits: 1, every: 30d}}":                     "every must be day, week, month or year",
		"free: {t: {every: month}}":                               "go with credits",
		"free: {t: {credits: 1, add: 1}}":                         "cannot be both",
		"free: {t: {credits: 1, expires: 1d}}":                    "expires needs every",
		"free: {t: {credits: 1, every: day, expires: 0}}":         "at once or never",
		"free: {t: {credits: 1, every: day, expires: 101d}}":      "at most 100d",
		"free: {t: {credits: 1}}\nplans: {p: {features: {t: 5}}}": "is credits on line 1",
		"free: {t: 5}\nplans: {p: {features: {t: {credits: 1}}}}": "but not on line 1",
		"free: {" + strings.Join(many, ", ") + "}":                "at most 20 features that are credits",
	} {
		if _, err := Parse("c.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v; want %q", text, err, want)
		}
	}
}

func TestUnlimitedTrialAndRenamed(t *testing.T) {
	c := parse(t, `
Renamed: {tokens: coins}
plans:
  a: {features: {coins: {credits: Unlimited}}}
  b: {features: {coins: {credits: 10, every: month, trial: 3}}}
  c: {features: {coins: {credits: 10, trial: 0}}}`)
	same(t, c.Renamed, map[string]string{"tokens": "coins"})
	same(t, []int64{c.Plans["a"].Features["coins"].Credits, c.Plans["b"].Features["coins"].Trial, c.Plans["c"].Features["coins"].Trial},
		[]int64{entitlement.UnlimitedCredits, 3, entitlement.NoTrialCredits})
	same(t, parse(t, string(Render(c))), c)

	const coins = "\nfree: {coins: {credits: 1}, on: true}"
	for text, want := range map[string]string{
		"free: {a: {credits: unlimited, every: day}}": "have no lots",
		"free: {a: {credits: 5, trial: 1}}":           "nothing is on trial",
		"plans: {p: {features: {a: {trial: 1}}}}":     "trial goes with credits",
		"renamed: {coins: tokens}" + coins:            "write renamed: {old: new}",
		"renamed: {on: coins}" + coins:                "is still given",
		"renamed: {a: coins, b: coins}" + coins:       "cannot be merged",
		"renamed: [a, coins]" + coins:                 "name: value",
	} {
		if _, err := Parse("test.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v; want %q", text, err, want)
		}
	}
}
