package entitlement

import (
	"slices"
	"time"
)

// DefaultAccountKey is the Stripe metadata key that names the account unless
// the catalogue says otherwise.
const DefaultAccountKey = "account_id"

// Catalog maps Stripe's prices to features and holds the policy.
type Catalog struct {
	AccountKey string `json:"account_key"`
	// AccountFrom lists the ways of naming an account that count, the strongest first. It is nil for Namings.
	AccountFrom []Naming `json:"account_from,omitempty"`
	// CreditsFrom is the time before which an order gives no single lots. It is zero if the catalogue does not say, or CreditsAlways.
	CreditsFrom Time     `json:"credits_from,omitempty"`
	Policy      Policy   `json:"policy"`
	Free        Features `json:"free,omitempty"`
	// Plans is keyed by plan name.
	Plans map[string]Plan `json:"plans,omitempty"`
	// Notify lists, in order of name, the optional topics that the app is sent.
	Notify []Topic `json:"notify,omitempty"`
	// Renamed gives the new name of each feature whose credits are to be carried over.
	Renamed map[string]string `json:"renamed,omitempty"`
	// History is filled in when the catalogue is pushed: see After.
	History
	// Implicit is set while no catalogue has been pushed: every product is then
	// a plan that gives one feature, both named by the product's id.
	Implicit bool `json:"implicit,omitempty"`
}

// Plan is what a group of prices gives.
type Plan struct {
	// Match lists price ids, lookup keys and product ids.
	Match []string `json:"match,omitempty"`
	// Duration is how long one unit of an order lasts. Zero is for good.
	Duration time.Duration `json:"duration,omitempty"`
	Features Features      `json:"features,omitempty"`
}

// Effect says what a payment, or an event in its life, does to access.
type Effect string

// The effects. KeepPaidTime stands in for Keep in Policy.Canceled, and the last three are for Policy.OtherPayments.
const (
	Keep         Effect = "keep"
	Revoke       Effect = "revoke"
	KeepPaidTime Effect = "keep_paid_time"
	Report       Effect = "report"
	Apply        Effect = "apply"
	Ignore       Effect = "ignore"
)

// Policy is the part of the rules that a team chooses.
type Policy struct {
	RenewalLeeway  time.Duration `json:"renewal_leeway"`
	PastDueGrace   time.Duration `json:"past_due_grace"`
	PendingPayment time.Duration `json:"pending_payment"`
	Canceled       Effect        `json:"canceled"`
	WaivedPeriod   Effect        `json:"waived_period"`
	FullRefund     Effect        `json:"full_refund"`
	PartialRefund  Effect        `json:"partial_refund"`
	OpenDispute    Effect        `json:"open_dispute"`
	LostDispute    Effect        `json:"lost_dispute"`
	OtherPayments  Effect        `json:"other_payments"`
	// UnfinishedTrial is empty for its default, Keep.
	UnfinishedTrial Effect `json:"unfinished_trial,omitempty"`
}

// DefaultPolicy applies wherever a catalogue is silent.
func DefaultPolicy() Policy {
	return Policy{
		RenewalLeeway:  3 * Day, // Stripe may keep a renewal's invoice a draft for 72 hours.
		PastDueGrace:   7 * Day,
		PendingPayment: 14 * Day,
		Canceled:       Revoke,
		WaivedPeriod:   Keep,
		FullRefund:     Revoke,
		PartialRefund:  Keep,
		OpenDispute:    Keep,
		LostDispute:    Revoke,
		OtherPayments:  Apply,
	}
}

// NoCatalog is the catalogue in force before one has been pushed.
func NoCatalog() Catalog {
	return Catalog{AccountKey: DefaultAccountKey, Policy: DefaultPolicy(), Implicit: true}
}

// Plan returns the plan of that name.
func (c Catalog) Plan(name string) (Plan, bool) {
	if c.Implicit {
		return Plan{Features: Features{name: Unlimited}}, name != ""
	}
	plan, ok := c.Plans[name]
	return plan, ok
}

// Form says whether the catalogue gives a feature anywhere, and if so whether as credits.
func (c Catalog) Form(feature string) (credits, known bool) {
	allowance, known := c.Example(feature)
	return allowance.Credits != 0, known
}

// Example is one of the allowances that the catalogue has for a feature. If one is credits or text, all are.
func (c Catalog) Example(feature string) (Allowance, bool) {
	allowance, known := c.Free[feature]
	for _, plan := range c.Plans {
		if !known {
			allowance, known = plan.Features[feature]
		}
	}
	return allowance, known
}

// Match names the plan that an item belongs to. A price id beats a lookup key,
// which beats a product id, which beats the name in its metadata.
func (c Catalog) Match(item Item) (string, bool) {
	if c.Implicit {
		return item.Product, item.Product != ""
	}
	for _, id := range []string{item.Price, item.LookupKey, item.Product} {
		for name, plan := range c.Plans {
			if id != "" && slices.Contains(plan.Match, id) {
				return name, true
			}
		}
	}
	if _, known := c.Plans[item.Named]; known {
		return item.Named, true
	}
	return "", false
}

// sort turns the lines that match a plan into holdings, and returns the rest. A quantity of zero is neither.
func (c Catalog) sort(lines []Line) (matched []Holding, unmatched []Line) {
	for _, line := range lines {
		switch plan, ok := c.Match(line.Item); {
		case line.Quantity <= 0:
		case ok:
			matched = append(matched, Holding{Plan: plan, Quantity: line.Quantity, From: line.From, Until: line.Until})
		default:
			unmatched = append(unmatched, line)
		}
	}
	return matched, unmatched
}

// wouldGive reports whether any of the items gives a feature to whoever has access to it.
func (c Catalog) wouldGive(items ...Item) bool {
	return slices.ContainsFunc(items, func(item Item) bool {
		matched, _ := c.sort([]Line{{Item: item}})
		return c.givesAny(matched)
	})
}

// givesAny reports whether any of the holdings' plans has a feature.
func (c Catalog) givesAny(holdings []Holding) bool {
	return slices.ContainsFunc(holdings, func(h Holding) bool {
		plan, _ := c.Plan(h.Plan)
		return len(plan.Features) > 0
	})
}
