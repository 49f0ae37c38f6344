package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

const allowanceForms = "true, false, a whole number, quantity, {add: N}, {credits: N} or {text: WORDS}"

// allowance reads how much of a feature is given. After a mistake it gives nothing.
func (r *reader) allowance(feature pair) entitlement.Allowance {
	if feature.value.kind == mapping && len(feature.value.pairs) > 0 {
		return r.longForm(feature)
	}
	text, ok := r.single(feature, allowanceForms)
	allowance, err := parseAllowance(text)
	if ok && err != nil {
		r.add(feature.line, "feature %q: %v", feature.key, err)
	}
	return allowance
}

// longForm reads {add: N}, {text: WORDS}, or {credits: N} with its every, expires and trial.
func (r *reader) longForm(feature pair) (a entitlement.Allowance) {
	has := map[string]bool{}
	for _, p := range r.fields(feature.value, fmt.Sprintf("feature %q", feature.key), "add", "credits", "every", "expires", "trial", "text") {
		switch has[p.key] = true; p.key {
		case "add":
			a.Add = r.amount(feature.key, p)
		case "credits":
			a.Credits = r.credits(feature.key, p)
		case "trial":
			a.Trial = cmp.Or(r.amount(feature.key, p), entitlement.NoTrialCredits)
		case "text":
			a.Text = r.text(feature.key, p)
		case "every":
			a.Every = r.every(feature.key, p)
		case "expires":
			a.Expires = r.expires(feature.key, p)
		}
	}
	switch {
	case has["text"] && len(has) > 1:
		r.add(feature.line, "feature %q: text stands alone, as in {text: priority}", feature.key)
	case has["text"]:
		return a
	case has["add"] && has["credits"]:
		r.add(feature.line, "feature %q: it is either a limit, with add, or credits; it cannot be both", feature.key)
	case !has["credits"] && (has["every"] || has["expires"]):
		r.add(feature.line, "feature %q: every and expires go with credits, as in {credits: 1000, every: month}", feature.key)
	case !has["credits"] && has["trial"]:
		r.add(feature.line, "feature %q: trial goes with credits, as in {credits: 1000, trial: 100}", feature.key)
	case a.Credits == entitlement.UnlimitedCredits && (has["every"] || has["expires"] || has["trial"]):
		r.add(feature.line, "feature %q: unlimited credits have no lots, so leave out every, expires and trial", feature.key)
	case a.Credits != 0:
		r.checkRollover(feature, a)
		return a
	}
	return entitlement.Add(a.Add)
}

// amount reads a whole number within one of a feature's longer forms.
func (r *reader) amount(feature string, p pair) int64 {
	text, ok := r.single(p, "a whole number")
	n, err := strconv.ParseInt(keyword(text), 10, 64)
	if ok && (err != nil || n < 0 || n > MaxAllowance) {
		r.add(p.line, "feature %q: %s must be a whole number from 0 to %d, not %q", feature, p.key, int64(MaxAllowance), text)
		return 0
	}
	return n
}

func parseAllowance(text string) (none entitlement.Allowance, _ error) {
	word := keyword(text)
	switch word {
	case "true":
		return entitlement.Unlimited, nil
	case "false":
		return none, nil
	case "quantity":
		return entitlement.PerUnit, nil
	}
	// Out of range, ParseInt gives the nearest int64, which the first two cases catch.
	switch n, err := strconv.ParseInt(word, 10, 64); {
	case n < 0:
		return none, errors.New("a limit cannot be negative; write true for no limit")
	case n > MaxAllowance:
		return none, fmt.Errorf("a limit can be at most %d; write true for no limit", int64(MaxAllowance))
	case err != nil:
		return none, fmt.Errorf("%q is not %s (true means no limit)", text, allowanceForms)
	default:
		return entitlement.Limit(n), nil
	}
}

// FormatAllowance writes an allowance as a catalogue has it.
func FormatAllowance(a entitlement.Allowance) string {
	switch {
	case a == entitlement.Unlimited:
		return "true"
	case a == entitlement.PerUnit:
		return "quantity"
	case a.Credits != 0:
		return formatCredits(a)
	case a.Text != "":
		return "{text: " + quote(a.Text) + "}"
	case a.Add != 0:
		return fmt.Sprintf("{add: %d}", a.Add)
	}
	return strconv.FormatInt(int64(a.Base), 10)
}

// Warnings lists what a catalogue allows but its author probably does not mean.
func Warnings(c entitlement.Catalog) (warnings []string) {
	fixedIn, perUnitIn := map[string]string{}, map[string]string{}
	for _, plan := range slices.Backward(slices.Sorted(maps.Keys(c.Plans))) {
		for feature, allowance := range c.Plans[plan].Features {
			if allowance == entitlement.PerUnit {
				perUnitIn[feature] = plan
			} else if allowance.Base > 0 {
				fixedIn[feature] = plan
			}
		}
	}
	for _, feature := range slices.Sorted(maps.Keys(perUnitIn)) {
		if fixed, mixed := fixedIn[feature]; mixed {
			warnings = append(warnings, fmt.Sprintf(
				"feature %q is a number in plan %q and quantity in plan %q. An account with both gets the larger, not the sum; to add them up, write {add: 1} in place of quantity",
				feature, fixed, perUnitIn[feature]))
		}
	}
	return warnings
}
