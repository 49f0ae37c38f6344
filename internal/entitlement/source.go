package entitlement

import (
	"cmp"
	"slices"
)

// Source is one purchase's or grant's part in an account's access.
type Source struct {
	ID   string `json:"id"`
	Kind Kind   `json:"kind" since:"2" implied:"subscription,order,grant"`
	Decision
	Holdings []Holding `json:"holdings,omitempty"`
	// Problems is what a person should look at.
	Problems []Problem `json:"problems,omitempty"`
}

// Holding is a quantity of a plan.
type Holding struct {
	Plan     string `json:"plan"`
	Quantity int64  `json:"quantity"`
}

// ProblemKind names a kind of finding.
type ProblemKind string

// The problems that the rules can see.
const (
	UnmappedPrice ProblemKind = "unmapped_price"
	UnlinkedPayer ProblemKind = "unlinked_payer"
	UnknownStatus ProblemKind = "unknown_status"
	// GrantWithoutPlan is a grant that gives nothing, because its plan is not in the catalogue.
	GrantWithoutPlan ProblemKind = "grant_without_plan"
)

// Problem is something wrong with a price, a payer, a subscription or a grant.
type Problem struct {
	Kind ProblemKind `json:"kind"`
	// Subject is the Stripe id of the price, payer or subscription, or the grant's id.
	Subject string `json:"subject"`
}

// SourceOf decides a purchase and maps its items to the catalogue's plans.
func SourceOf(f Facts, basis Basis, c Catalog) Source {
	decision, items := Decide(f, c.Policy)
	s := Source{ID: f.ID, Kind: f.Kind, Decision: decision}
	for _, item := range items {
		plan, mapped := c.Match(item)
		switch {
		case item.Quantity <= 0:
		case mapped:
			s.hold(plan, item.Quantity)
		case !slices.Contains(s.Problems, Problem{UnmappedPrice, item.Price}):
			s.Problems = append(s.Problems, Problem{UnmappedPrice, item.Price})
		}
	}
	if basis == Unlinked && s.Until != 0 {
		s.Problems = append(s.Problems, Problem{UnlinkedPayer, cmp.Or(f.Customer, f.ID)})
	}
	if f.UnknownStatus != "" {
		s.Problems = append(s.Problems, Problem{UnknownStatus, f.ID})
	}
	return s
}

// hold adds to the source's holding of a plan, keeping holdings sorted.
func (s *Source) hold(plan string, quantity int64) {
	i, found := slices.BinarySearchFunc(s.Holdings, plan, func(h Holding, p string) int { return cmp.Compare(h.Plan, p) })
	if !found {
		s.Holdings = slices.Insert(s.Holdings, i, Holding{Plan: plan})
	}
	s.Holdings[i].Quantity += quantity
}

// GrantSource is one unit of a plan, given by hand from start to until.
func GrantSource(id, plan string, start, until Time, revoked bool) Source {
	if revoked {
		return Source{ID: id, Kind: KindGrant, Decision: Decision{Rule: RuleGrantRevoked}}
	}
	return Source{
		ID:       id,
		Kind:     KindGrant,
		Decision: Decision{Rule: RuleGranted, Start: start, Until: until},
		Holdings: []Holding{{Plan: plan, Quantity: 1}},
	}
}

// grantProblems is the source's problems with GrantWithoutPlan brought up to
// date. The source's own slice is left as it is.
func (s Source) grantProblems(c Catalog) []Problem {
	var problems []Problem
	for _, problem := range s.Problems {
		if problem.Kind != GrantWithoutPlan {
			problems = append(problems, problem)
		}
	}
	for _, holding := range s.Holdings {
		if _, ok := c.Plan(holding.Plan); !ok {
			return append(problems, Problem{GrantWithoutPlan, s.ID})
		}
	}
	return problems
}

// IsGrant reports whether the source was given by hand.
func (s Source) IsGrant() bool { return s.Kind == KindGrant }
