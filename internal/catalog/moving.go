package catalog

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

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

// renderMoving writes the settings that are for a team which had customers before it had paidup.
func renderMoving(b *bytes.Buffer, c entitlement.Catalog) {
	if c.AccountFrom != nil {
		fmt.Fprintf(b, "account_from: [%s]\n", strings.Join(namesOf(c.AccountFrom), ", "))
	}
}
