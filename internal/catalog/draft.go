package catalog

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// Product is a Stripe product, as Draft needs it.
type Product struct {
	ID, Name string
	Prices   []Price
}

// Price is one of a product's prices.
type Price struct {
	ID, LookupKey string
	Recurring     bool
	// Named is the plan in its metadata.
	Named string
}

const (
	// maxDraftPrices bounds the prices noted under a plan, to keep the draft readable.
	maxDraftPrices = 8
	// maxDraftName is in bytes, and leaves room within MaxNameLength for a number.
	maxDraftName = 48
	// maxDraftSize leaves room within MaxFileSize for the team's own edits.
	maxDraftSize = MaxFileSize * 3 / 4
)

// Draft writes a commented catalogue to start from, which Parse accepts. Each
// product becomes a plan that gives one feature, both named after it. Products
// beyond the catalogue's limits are counted in a closing comment.
func Draft(products []Product) []byte {
	var b bytes.Buffer
	fmt.Fprintf(&b, `# What each Stripe product gives. Edit it, then run "paidup catalog check" on it.

# The Stripe metadata key that holds your own id for the account.
account_key: %s

# These are the defaults.
policy:
`, entitlement.DefaultAccountKey)
	policy := entitlement.DefaultPolicy()
	for _, s := range settings(&policy) {
		fmt.Fprintf(&b, "  %s: %s", s.key, s.value())
		if s.effect != nil {
			fmt.Fprintf(&b, "  # %s", s.wanted())
		}
		b.WriteByte('\n')
	}
	b.WriteString(`
# What every account has, paying or not.
free:
  # projects: 1

# match takes product ids, price ids and lookup keys. A feature is true (no limit),
# a whole number (a limit), quantity (as many as were bought), or {add: N} (N more
# for each one bought).
plans:
`)
	if len(products) == 0 {
		b.WriteString("  # pro:\n  #   match: [prod_...]\n  #   features: {export: true, projects: 50}\n")
	}
	names, drafted := map[string]bool{}, map[string]bool{}
	for i, product := range products {
		if len(names) == MaxPlans || b.Len() > maxDraftSize {
			fmt.Fprintf(&b, "# Products left out, to stay within a catalogue's limits: %d. One plan can match many products.\n", len(products)-i)
			break
		}
		if !drafted[product.ID] {
			name := unusedName(product.Name, names)
			names[name], drafted[product.ID] = true, true
			draftPlan(&b, name, product)
		}
	}
	return b.Bytes()
}

func draftPlan(b *bytes.Buffer, name string, product Product) {
	fmt.Fprintf(b, "  # Product: %s\n", oneLine(cmp.Or(product.Name, product.ID)))
	for i, price := range product.Prices {
		if i == maxDraftPrices {
			fmt.Fprintf(b, "  #   and %d more\n", len(product.Prices)-i)
			break
		}
		note := price.ID + ", one-time"
		if price.Recurring {
			note = price.ID + ", recurring"
		}
		if price.LookupKey != "" {
			note += ", lookup key " + price.LookupKey
		}
		fmt.Fprintf(b, "  #   %s\n", oneLine(note))
	}
	renderPlan(b, name, entitlement.Plan{Match: []string{product.ID}, Features: entitlement.Features{name: entitlement.Unlimited}})
	if slices.ContainsFunc(product.Prices, func(p Price) bool { return !p.Recurring }) {
		b.WriteString("    # duration: 30d  # without this, a one-time purchase never ends\n")
	}
	b.WriteByte('\n')
}

var notInName = regexp.MustCompile(`[^\pL\pM\pN]+`)

// unusedName makes a plan's name from a product's: "Pro Plan" gives pro_plan, then pro_plan_2.
func unusedName(product string, taken map[string]bool) string {
	base := strings.Trim(notInName.ReplaceAllString(strings.ToLower(product), "_"), "_")
	base = strings.ToValidUTF8(base[:min(len(base), maxDraftName)], "")
	base = cmp.Or(strings.TrimRight(base, "_"), "plan")
	name := base
	for n := 2; taken[name]; n++ {
		name = fmt.Sprintf("%s_%d", base, n)
	}
	return name
}
