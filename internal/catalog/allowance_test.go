package catalog

import (
	"strings"
	"testing"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

func TestAdd(t *testing.T) {
	for _, written := range []string{"{add: 2}", "{ Add: '2' }", "\n        add: 2"} {
		c := parse(t, "plans:\n  extra:\n    features:\n      seats: "+written)
		same(t, c.Plans["extra"].Features, entitlement.Features{"seats": entitlement.Add(2)})
		same(t, parse(t, string(Render(c))), c)
	}
	for text, want := range map[string]string{
		"plans: {x: {features: {seats: {add: -1}}}}":  "add must be a whole number",
		"plans: {x: {features: {seats: {add: 1.5}}}}": "add must be a whole number",
		"plans: {x: {features: {seats: {plus: 1}}}}":  `unknown key "plus" in feature "seats"`,
		"free: {seats: {add: 1}}":                     "nothing is bought under free",
		"policy: {other_payments: keep}":              "use apply, report or ignore",
	} {
		if _, err := Parse("test.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestSpellingOutADefaultChangesNothing(t *testing.T) {
	same(t, parse(t, "policy: {other_payments: apply, unfinished_trial: keep}").Policy, entitlement.DefaultPolicy())
}

func TestANumberBesideAQuantityIsWarnedOf(t *testing.T) {
	const team = "plans:\n  team: {features: {seats: 5}}\n"
	same(t, Warnings(parse(t, team+"  extra: {features: {seats: {add: 1}}}")), nil)
	warnings := Warnings(parse(t, team+"  extra: {features: {seats: quantity}}"))
	if len(warnings) != 1 || !strings.Contains(warnings[0], `"seats" is a number in plan "team" and quantity in plan "extra"`) {
		t.Errorf("got %q", warnings)
	}
}
