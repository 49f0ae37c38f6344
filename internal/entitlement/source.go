package entitlement

import (
	"cmp"
	"slices"
)

// Source is one purchase's or grant's part in an account's access.
type Source struct {
	ID   string `json:"id"`
	Kind Kind   `json:"kind"`
	// Origin is set for an order that is not a Checkout.
	Origin Origin `json:"origin,omitempty"`
	Decision
	Holdings []Holding `json:"holdings,omitempty"`
	// Problems is what a person should look at.
	Problems []Problem `json:"problems,omitempty"`
	Ledger   Ledger    `json:"ledger,omitzero"`
}

// Holding is a quantity of a plan, or of a grant's own features.
type Holding struct {
	Plan     string `json:"plan"`
	Quantity int64  `json:"quantity"`
	// From and Until are set if it starts later, or ends at another time, than its source.
	From  Time `json:"from,omitempty"`
	Until Time `json:"until,omitempty"`
	// PaidUntil is set if its paid time ends at another time than its subscription's.
	PaidUntil Time `json:"paid_until,omitempty"`
	// QuantityOnce is set for a pass whose quantity raises a limit, and so does not lengthen it.
	QuantityOnce bool `json:"quantity_once,omitempty"`
	// Features is set in place of Plan.
	Features Features `json:"features,omitempty"`
	// After is the end of the pass that this one follows, once that may have left the account's record.
	After Time `json:"after,omitempty"`
}

// SourceOf decides a purchase, as Stripe showed it at the time read, and maps its items to the catalogue's plans.
// It has no ledger until Succeeding gives it one.
func SourceOf(f Facts, basis Basis, read Time, c Catalog) Source {
	s := Source{ID: f.ID, Kind: f.Kind}
	switch f.Kind {
	case KindOrder:
		s.Decision = Decide(f, c.Policy)
		s.addOrder(*f.Order, c)
	case KindSubscription:
		fold := FoldOf(f, c.Policy)
		v := fold.decide()
		s.Decision = v.Decision
		for _, given := range v.items {
			s.addGiven(given, c)
		}
		if f.UnknownStatus == "" {
			s.checkSubscription(fold, f.Items(), read, c)
		}
	case KindGrant:
	}
	if s.Until != 0 && s.Origin != FromSubscription && slices.ContainsFunc(f.Payments(), Payment.Unclear) {
		s.raise(Problem{Kind: UnclearPayment, Subject: f.ID})
	}
	if basis == Unlinked && s.Until != 0 {
		s.raise(Problem{Kind: UnlinkedPayer, Subject: cmp.Or(f.Customer, f.ID)})
	}
	if f.UnknownStatus != "" {
		s.raise(Problem{Kind: UnknownStatus, Subject: f.ID})
	}
	return s
}

// addGiven adds one of a subscription's items. Its holding keeps only those ends that are not the subscription's own.
func (s *Source) addGiven(given Given, c Catalog) {
	matched, unmatched := c.sort([]Line{given.Line})
	for _, holding := range matched {
		if holding.Until == s.Until {
			holding.Until = 0
		}
		if given.PaidUntil != s.PaidUntil {
			holding.PaidUntil = given.PaidUntil
		}
		s.hold(holding)
	}
	s.raiseUnmapped(unmatched)
}

// Ends lists, in order, the times at which the source or one of its holdings ends.
func (s Source) Ends() []Time {
	ends := []Time{s.Until}
	for _, holding := range s.Holdings {
		ends = append(ends, cmp.Or(holding.Until, s.Until))
	}
	slices.Sort(ends)
	return slices.Compact(ends)
}

// hold adds to the source's holdings, keeping them sorted.
func (s *Source) hold(h Holding) {
	i, found := slices.BinarySearchFunc(s.Holdings, h, func(a, b Holding) int {
		return cmp.Or(cmp.Compare(a.Plan, b.Plan), cmp.Compare(a.From, b.From), cmp.Compare(a.Until, b.Until))
	})
	if found {
		s.Holdings[i].Quantity += h.Quantity
	} else {
		s.Holdings = slices.Insert(s.Holdings, i, h)
	}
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
		if _, ok := c.Plan(holding.Plan); !ok && holding.Features == nil {
			return append(problems, Problem{Kind: GrantWithoutPlan, Subject: s.ID})
		}
	}
	return problems
}

// IsGrant reports whether the source was given by hand.
func (s Source) IsGrant() bool { return s.Kind == KindGrant }
