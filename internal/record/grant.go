package record

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/text/prose"
)

// Units is how many of its plan, and of its own features, the grant gives.
func (g *Grant) Units() int64 { return max(g.Quantity, 1) }

// Start is when the grant's access begins.
func (g *Grant) Start() Time { return cmp.Or(g.From, g.Created) }

// End is when the grant stops giving anything: Until, or sooner if all that it gives is single lots of credits that expire.
func (g *Grant) End() Time {
	var life time.Duration
	for _, a := range g.Features {
		if a.Expires == 0 || a.Every != "" {
			return g.Until
		}
		life = max(life, a.Expires)
	}
	if g.Plan != "" {
		return g.Until
	}
	return min(g.Until, g.Start().Add(life))
}

// Holdings lists what the grant gives: its plan, and its own features.
func (g *Grant) Holdings() (holdings []entitlement.Holding) {
	if g.Plan != "" {
		holdings = append(holdings, entitlement.Holding{Plan: g.Plan, Quantity: g.Units(), From: g.From})
	}
	if len(g.Features) > 0 {
		holdings = append(holdings, entitlement.Holding{Features: g.Features, Quantity: g.Units(), From: g.From})
	}
	return holdings
}

// Gives names that in a few words: "pro", "5 × team", "200 tokens" or "pro with projects, sso".
func (g *Grant) Gives() string {
	what, names := g.Plan, slices.Sorted(maps.Keys(g.Features))
	for i, name := range names {
		if a := g.Features[name]; a.Credits == entitlement.UnlimitedCredits {
			names[i] = "unlimited " + name
		} else if a.Credits > 0 {
			if names[i] = prose.Number(a.Credits) + " " + name; a.Every != "" {
				names[i] += " a " + a.Every
			}
		}
	}
	if own := strings.Join(names, ", "); own != "" && what != "" {
		what += " with " + own
	} else if own != "" {
		what = own
	}
	if g.Quantity > 1 {
		return fmt.Sprintf("%d × %s", g.Quantity, what)
	}
	return what
}

// Citations returns the unread records that list the grant under the payment that it cites: one
// for each charge, or one under the payment's own id if it has none, as when it was paid outside Stripe.
func (g *Grant) Citations() (citations []*Citation) {
	for _, charge := range g.Cited.Charges() {
		citations = append(citations, NewCitation(charge))
	}
	if citations == nil && g.Cited.ID != "" {
		return []*Citation{NewCitation(g.Cited.ID)}
	}
	return citations
}
