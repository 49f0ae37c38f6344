package catalog

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/text/when"
)

const always = "always"

func namesOf(ways []entitlement.Naming) (names []string) {
	for _, way := range ways {
		names = append(names, string(way))
	}
	return names
}

// accountFrom reads the ways of naming an account. The usual order is the same as none.
func (r *reader) accountFrom(p pair) (ways []entitlement.Naming) {
	known := namesOf(entitlement.Namings())
	if len(p.value.asList()) == 0 {
		r.add(p.line, "account_from needs a list of one or more of %s; leave it out for all three, in that order", strings.Join(known, ", "))
	}
	for _, item := range p.value.asList() {
		switch way := entitlement.Naming(keyword(item.text)); {
		case item.kind == broken:
		case !slices.Contains(entitlement.Namings(), way):
			r.add(item.line, "account_from cannot have %q; %s", item.text, choices(string(way), known))
		case slices.Contains(ways, way):
			r.add(item.line, "account_from has %s twice", way)
		default:
			ways = append(ways, way)
		}
	}
	if slices.Equal(ways, entitlement.Namings()) {
		return nil
	}
	return ways
}

// creditsFrom reads a date, a time or "always".
func (r *reader) creditsFrom(p pair) entitlement.Time {
	text, ok := r.single(p, "a date such as 2027-03-01, or always")
	if !ok || keyword(text) == always {
		return entitlement.CreditsAlways
	}
	from, err := when.Start(text)
	if err != nil {
		r.add(p.line, "credits_from: %v; or write always", err)
	}
	return max(entitlement.At(from), entitlement.CreditsAlways)
}

// renderMoving writes the settings that are for a team which had customers before it had paidup.
func renderMoving(b *bytes.Buffer, c entitlement.Catalog) {
	if c.CreditsFrom == entitlement.CreditsAlways {
		fmt.Fprintf(b, "credits_from: %s\n", always)
	} else if c.CreditsFrom != 0 {
		fmt.Fprintf(b, "credits_from: %s\n", strings.TrimSuffix(c.CreditsFrom.UTC().Format(time.RFC3339), "T00:00:00Z"))
	}
	if c.AccountFrom != nil {
		fmt.Fprintf(b, "account_from: [%s]\n", strings.Join(namesOf(c.AccountFrom), ", "))
	}
}
