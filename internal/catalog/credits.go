package catalog

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// Limits on credits. They bound the lots that an access check has to work out.
const (
	// MaxCreditFeatures counts the distinct features that are credits.
	MaxCreditFeatures = 20
	// MaxRollover is how many windows a recurring lot can last for.
	MaxRollover = 100
)

// windows holds the least length of each value of every.
var windows = map[string]time.Duration{
	entitlement.Daily: entitlement.Day, entitlement.Weekly: 7 * entitlement.Day,
	entitlement.Monthly: 28 * entitlement.Day, entitlement.Yearly: 365 * entitlement.Day,
}

// form is how a feature was first given.
type form struct {
	credits, text bool
	line          int
}

const unlimited = "unlimited"

func (r *reader) credits(feature string, p pair) int64 {
	if p.value.kind == scalar && keyword(p.value.text) == unlimited {
		return entitlement.UnlimitedCredits
	}
	return r.amount(feature, p)
}

// renamed reads the old and new names of features that are credits. It comes after the plans, which it is checked against.
func (r *reader) renamed(n *node) (names map[string]string) {
	for i, p := range r.entries(n, "renamed") {
		r.count(p.line, i+1, MaxFeatures, "renamed features")
		r.checkName(p, "the feature name")
		name, ok := r.single(p, "the feature's new name")
		_, kept := r.forms[p.key]
		switch {
		case !ok:
		case !r.forms[name].credits:
			r.add(p.line, "%q is renamed to %q, which no plan gives as credits; write renamed: {old: new}, and only for credits", p.key, name)
		case kept:
			r.add(p.line, "%q is renamed, and is still given on line %d; use its new name there", p.key, r.forms[p.key].line)
		case slices.Contains(slices.Collect(maps.Values(names)), name):
			r.add(p.line, "two features are renamed to %q; keep only its latest old name, since balances cannot be merged", name)
		default:
			if names == nil {
				names = map[string]string{}
			}
			names[p.key] = name
		}
	}
	return names
}

func (r *reader) every(feature string, p pair) string {
	text, ok := r.single(p, "day, week, month or year")
	if unit := keyword(text); windows[unit] != 0 {
		return unit
	}
	if ok {
		r.add(p.line, "feature %q: every must be day, week, month or year, not %q", feature, text)
	}
	return ""
}

func (r *reader) expires(feature string, p pair) time.Duration {
	d, ok := r.duration(p)
	if ok && d == 0 {
		r.add(p.line, "feature %q: expires of 0 could mean at once or never; leave it out for credits that last until the next lot", feature)
	}
	return d
}

func (r *reader) checkRollover(feature pair, a entitlement.Allowance) {
	if window := windows[a.Every]; window != 0 && a.Expires > MaxRollover*window {
		r.add(feature.line, "feature %q: with every: %s, expires can be at most %s", feature.key, a.Every, FormatDuration(MaxRollover*window))
	}
}

// checkForm holds a feature to being credits wherever it is given, or nowhere.
func (r *reader) checkForm(feature pair, a entitlement.Allowance) {
	here := form{a.Credits != 0, a.Text != "", feature.line}
	switch first, seen := r.forms[feature.key]; {
	case seen && first.credits && !here.credits:
		r.add(feature.line, "feature %q is credits on line %d, so it must be credits here too, as in {credits: 100}", feature.key, first.line)
	case seen && !first.credits && here.credits:
		r.add(feature.line, "feature %q is credits here but not on line %d; it must be credits everywhere or nowhere", feature.key, first.line)
	case seen && first.text != here.text:
		r.add(feature.line, "feature %q has another form on line %d; it must be text everywhere or nowhere", feature.key, first.line)
	case !seen:
		if r.forms == nil {
			r.forms = map[string]form{}
		}
		if r.forms[feature.key] = here; here.credits {
			r.creditFeatures++
			r.count(feature.line, r.creditFeatures, MaxCreditFeatures, "features that are credits")
		}
	}
}

// CheckForms refuses a grant's own features unless those that are credits are so in the catalogue, and the rest are not.
func CheckForms(c entitlement.Catalog, features entitlement.Features) error {
	for _, name := range slices.Sorted(maps.Keys(features)) {
		example, known := c.Example(name)
		switch credits := example.Credits != 0; {
		case example.Text != "" && features[name].Text == "":
			return fmt.Errorf("feature %q is text in the catalogue, so give it as {\"text\": WORDS}", name)
		case known && example.Text == "" && features[name].Text != "":
			return fmt.Errorf("feature %q is not text in the catalogue, so it cannot be given as text", name)
		case credits && features[name].Credits == 0:
			return fmt.Errorf("feature %q is credits in the catalogue, so give it as {\"credits\": N}", name)
		case known && !credits && features[name].Credits != 0:
			return fmt.Errorf("feature %q is not credits in the catalogue, so it cannot be given as credits", name)
		case features[name].Credits != 0 && c.Name(c.Origin(name)) != name:
			return fmt.Errorf("feature %q has been renamed to %q", name, c.Name(c.Origin(name)))
		}
	}
	return nil
}

func formatCredits(a entitlement.Allowance) string {
	if a.Credits == entitlement.UnlimitedCredits {
		return "{credits: " + unlimited + "}"
	}
	text := fmt.Sprintf("{credits: %d", a.Credits)
	if a.Every != "" {
		text += ", every: " + a.Every
	}
	if a.Expires != 0 {
		text += ", expires: " + FormatDuration(a.Expires)
	}
	if a.Trial != 0 {
		text += fmt.Sprintf(", trial: %d", max(a.Trial, 0))
	}
	return text + "}"
}
