package catalog

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// reader reads the tree as a catalogue, and goes on past every mistake.
type reader struct {
	*report
	features       map[string]bool
	featureEntries int
	matches        map[string]claim
	// forms holds, by feature, where it was first given and whether as credits.
	forms          map[string]form
	creditFeatures int
	// textPlans counts the plans so far that give any text.
	textPlans int
}

// claim is where a match entry was first seen.
type claim struct {
	plan string
	line int
}

func readCatalog(to *report, root *node) entitlement.Catalog {
	r := reader{report: to, features: map[string]bool{}, matches: map[string]claim{}}
	c := entitlement.Catalog{AccountKey: entitlement.DefaultAccountKey, Policy: entitlement.DefaultPolicy()}
	if root.kind == empty || root.kind == mapping && len(root.pairs) == 0 {
		r.add(0, "the file is empty; `paidup catalog init` drafts a catalogue")
	}
	var renamed *node
	for _, p := range r.fields(root, "the catalogue", "account_key", "account_from", "credits_from", "policy", "notify", "free", "plans", "renamed") {
		switch p.key {
		case "account_key":
			c.AccountKey = r.accountKey(p)
		case "account_from":
			c.AccountFrom = r.accountFrom(p)
		case "credits_from":
			c.CreditsFrom = r.creditsFrom(p)
		case "policy":
			r.policy(p.value, &c.Policy)
		case "notify":
			c.Notify = r.topics(p.value)
		case "free":
			c.Free = r.allowances(p, false)
		case "plans":
			c.Plans = r.plans(p.value)
		case "renamed":
			renamed = p.value
		}
	}
	if renamed != nil {
		c.Renamed = r.renamed(renamed)
	}
	return c
}

// entries returns a mapping's pairs. A key with nothing under it has none.
func (r *reader) entries(n *node, what string) []pair {
	if n.kind == scalar || n.kind == list {
		r.add(n.line, "%s must be written as `name: value` entries, with a space after each colon and no dashes", what)
	}
	return n.pairs
}

// fields returns the pairs whose keys are known, spelled as known spells them.
func (r *reader) fields(n *node, what string, known ...string) []pair {
	var fields []pair
	for _, p := range r.entries(n, what) {
		key := keyword(p.key)
		first := slices.IndexFunc(fields, func(f pair) bool { return f.key == key })
		switch {
		case !slices.Contains(known, key):
			r.add(p.line, "unknown key %q in %s; %s", p.key, what, choices(key, known))
		case first >= 0:
			r.add(p.line, "%q is given twice; the first is on line %d", key, fields[first].line)
		default:
			fields = append(fields, pair{key, p.line, p.value})
		}
	}
	return fields
}

// keyword gives one of the format's own words its usual spelling.
func keyword(text string) string { return strings.ToLower(strings.TrimSpace(text)) }

// single returns a pair's one value. want says what it should be.
func (r *reader) single(p pair, want string) (string, bool) {
	if p.value.kind != scalar && p.value.kind != broken {
		r.add(p.line, "%q needs one value after a colon and a space: %s", p.key, want)
	}
	return p.value.text, p.value.kind == scalar
}

func (r *reader) accountKey(p pair) string {
	key, ok := r.single(p, "a Stripe metadata key")
	if ok && r.legible(p.line, "account_key", key) &&
		(utf8.RuneCountInString(key) > MaxAccountKeyLength || strings.ContainsAny(key, "[]")) {
		r.add(p.line, "account_key must be a Stripe metadata key: at most %d characters, and no square brackets", MaxAccountKeyLength)
	}
	return key
}

// legible reports whether text is what it looks like: there, and hiding nothing.
func (r *reader) legible(line int, what, text string) bool {
	switch {
	case text == "":
		r.add(line, "%s is empty", what)
	case text != strings.TrimSpace(text):
		r.add(line, "%s %q begins or ends with a space", what, text)
	case strings.Trim(text, "“”‘’") != text:
		r.add(line, "%s %s is in curly quotes, which YAML reads as part of it; remove them or use straight ones", what, text)
	case visible(text) != text:
		r.add(line, "%s %q has an invisible character", what, text)
	default:
		return true
	}
	return false
}

func (r *reader) checkName(p pair, what string) {
	if r.legible(p.line, what, p.key) && len(p.key) > MaxNameLength {
		r.add(p.line, "%s has %d bytes; the limit is %d", what, len(p.key), MaxNameLength)
	}
}

// count reports the entry that takes a count past its limit, and no later one.
func (r *reader) count(line, n, limit int, what string) {
	if n == limit+1 {
		r.add(line, "a catalogue can have at most %d %s", limit, what)
	}
}

func (r *reader) duration(p pair) (time.Duration, bool) {
	text, ok := r.single(p, "a duration such as 30d")
	if !ok {
		return 0, false
	}
	d, err := ParseDuration(text)
	if err != nil {
		r.add(p.line, "%s: %v", p.key, err)
	}
	return d, err == nil
}

func (r *reader) plans(n *node) map[string]entitlement.Plan {
	entries := r.entries(n, "plans")
	if len(entries) == 0 {
		return nil
	}
	plans := map[string]entitlement.Plan{}
	for i, p := range entries {
		r.count(p.line, i+1, MaxPlans, "plans")
		r.checkName(p, "the plan name")
		plans[p.key] = r.plan(p)
		r.rankTexts(plans[p.key].Features)
	}
	return plans
}

func (r *reader) plan(named pair) entitlement.Plan {
	var plan entitlement.Plan
	if named.value.kind == empty {
		r.add(named.line, "plan %q has nothing under it; indent its match and features further than its name", named.key)
	}
	for _, p := range r.fields(named.value, fmt.Sprintf("plan %q", named.key), "match", "duration", "features") {
		switch p.key {
		case "match":
			plan.Match = r.match(named.key, p.value)
		case "features":
			plan.Features = r.allowances(p, true)
		case "duration":
			var ok bool
			if plan.Duration, ok = r.duration(p); ok && plan.Duration == 0 {
				r.add(p.line, "a duration of 0 could mean no time or for good; leave duration out for an order that never ends")
			}
		}
	}
	return plan
}

// match reads a plan's entries in the order given. A repeat within the plan is dropped.
func (r *reader) match(plan string, n *node) []string {
	var entries []string
	for _, item := range n.asList() {
		switch first, claimed := r.matches[item.text]; {
		case item.kind == broken:
		case item.kind != scalar:
			r.add(item.line, "a match entry must be a product id, a price id or a lookup key")
		case !r.legible(item.line, "the match entry", item.text):
		case !item.quoted && strings.ContainsFunc(item.text, func(c rune) bool { return c == ',' || c == ';' || unicode.IsSpace(c) }):
			r.add(item.line, "%q looks like several match entries; write them as [a, b], or put quotes round a single lookup key", item.text)
		case utf8.RuneCountInString(item.text) > MaxMatchLength:
			r.add(item.line, "a match entry can have at most %d characters", MaxMatchLength)
		case !claimed:
			r.matches[item.text] = claim{plan, item.line}
			r.count(item.line, len(r.matches), MaxMatchEntries, "match entries")
			entries = append(entries, item.text)
		case first.plan != plan:
			r.add(item.line, "%q is matched by plan %q and by plan %q on line %d; it can belong to only one", item.text, plan, first.plan, first.line)
		}
	}
	return entries
}

// allowances reads a set of features, leaving out those that give nothing.
func (r *reader) allowances(set pair, bought bool) entitlement.Features {
	features := entitlement.Features{}
	for _, p := range r.entries(set.value, set.key) {
		r.checkName(p, "the feature name")
		switch allowance := r.allowance(p); {
		case (allowance == entitlement.PerUnit || allowance.Add != 0) && !bought:
			r.add(p.line, "feature %q: nothing is bought under free, so there is no quantity; give a number", p.key)
		case allowance.Trial != 0 && !bought:
			r.add(p.line, "feature %q: nothing is on trial under free; leave trial out", p.key)
		case allowance.Expires != 0 && allowance.Every == "" && !bought:
			r.add(p.line, "feature %q: under free, expires needs every, since nothing says when a single lot arrived", p.key)
		case allowance != entitlement.Allowance{}:
			r.checkForm(p, allowance)
			features[p.key] = allowance
			r.featureEntries++
			r.count(p.line, r.featureEntries, MaxFeatureEntries, "feature entries in all")
			if !r.features[p.key] {
				r.features[p.key] = true
				r.count(p.line, len(r.features), MaxFeatures, "distinct features")
			}
		}
	}
	if len(features) == 0 {
		return nil
	}
	return features
}
