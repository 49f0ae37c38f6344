package catalog

import (
	"bytes"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// Render writes a catalogue as YAML, with every policy setting spelled out and
// names in order, but for the plans that give text. What Parse returned parses back the same. The implicit
// catalogue has no YAML form, and comes out as the defaults with no plans.
func Render(c entitlement.Catalog) []byte {
	var b bytes.Buffer
	fmt.Fprintf(&b, "account_key: %s\n", quote(c.AccountKey))
	renderMoving(&b, c)
	b.WriteString("\npolicy:\n")
	for _, s := range settings(&c.Policy) {
		fmt.Fprintf(&b, "  %s: %s\n", s.key, s.value())
	}
	if len(c.Notify) > 0 {
		fmt.Fprintf(&b, "\nnotify: [%s]\n", strings.Join(topicNames(c.Notify), ", "))
	}
	if len(c.Renamed) > 0 {
		b.WriteString("\nrenamed:\n")
	}
	for _, old := range slices.Sorted(maps.Keys(c.Renamed)) {
		fmt.Fprintf(&b, "  %s: %s\n", quote(old), quote(c.Renamed[old]))
	}
	if len(c.Free) > 0 {
		b.WriteString("\nfree:\n")
		renderFeatures(&b, "  ", c.Free)
	}
	if len(c.Plans) > 0 {
		b.WriteString("\nplans:\n")
	}
	for _, name := range writtenOrder(c.Plans) {
		renderPlan(&b, name, c.Plans[name])
	}
	return b.Bytes()
}

func renderPlan(b *bytes.Buffer, name string, plan entitlement.Plan) {
	fmt.Fprintf(b, "  %s:\n", quote(name))
	if len(plan.Match) > 0 {
		entries := make([]string, len(plan.Match))
		for i, entry := range plan.Match {
			entries[i] = quote(entry)
		}
		fmt.Fprintf(b, "    match: [%s]\n", strings.Join(entries, ", "))
	}
	if plan.Duration > 0 {
		fmt.Fprintf(b, "    duration: %s\n", FormatDuration(plan.Duration))
	}
	if len(plan.Features) == 0 {
		b.WriteString("    features: {}\n")
		return
	}
	b.WriteString("    features:\n")
	renderFeatures(b, "      ", plan.Features)
}

func renderFeatures(b *bytes.Buffer, indent string, features entitlement.Features) {
	for _, name := range slices.Sorted(maps.Keys(features)) {
		fmt.Fprintf(b, "%s%s: %s\n", indent, quote(name), FormatAllowance(features[name]))
	}
}

var (
	plainWord    = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_.-]*$`)
	reservedWord = regexp.MustCompile(`^(?i:null|true|false|yes|no|on|off|y|n)$`)
)

// quote writes text so that any YAML reader takes it as that text. Go's escapes
// are a subset of YAML's.
func quote(text string) string {
	if plainWord.MatchString(text) && !reservedWord.MatchString(text) {
		return text
	}
	return strconv.QuoteToGraphic(text)
}
