package client

import (
	"encoding/json"
	"fmt"
)

// Allowances holds a grant's own features, by name.
type Allowances map[string]Allowance

// Allowance is how much of a feature a grant gives, in one of the catalogue's forms.
// Set exactly one of Unlimited, Limit, PerUnit, Text, Add, Credits and UnlimitedCredits.
type Allowance struct {
	// Unlimited turns the feature on, with no limit.
	Unlimited bool  `json:"-"`
	Limit     int64 `json:"-"`
	// PerUnit makes the grant's quantity the limit.
	PerUnit bool `json:"-"`
	// Text is a value such as "priority".
	Text string `json:"text,omitempty"`
	// Add goes on top of the limit that the account has otherwise.
	Add     int64 `json:"add,omitempty"`
	Credits int64 `json:"credits,omitempty"`
	// UnlimitedCredits lets every spend succeed.
	UnlimitedCredits bool `json:"-"`
	// Every ("day", "week", "month" or "year") and Expires (such as "60d") are optional, and go with Credits.
	Every   string `json:"every,omitempty"`
	Expires string `json:"expires,omitempty"`
}

// objectForm is an Allowance without its methods.
type objectForm Allowance

const (
	perUnit          = `"quantity"`
	unlimitedCredits = `"unlimited"`
)

// MarshalJSON writes the one form that is set.
func (a Allowance) MarshalJSON() ([]byte, error) {
	switch {
	case a == Allowance{Unlimited: true}:
		return []byte("true"), nil
	case a == Allowance{PerUnit: true}:
		return []byte(perUnit), nil
	case a == Allowance{UnlimitedCredits: true}:
		return []byte(`{"credits":` + unlimitedCredits + `}`), nil
	case a == Allowance{Limit: a.Limit}:
		return json.Marshal(a.Limit)
	case !a.Unlimited && !a.PerUnit && !a.UnlimitedCredits && a.Limit == 0:
		return json.Marshal(objectForm(a))
	}
	return nil, fmt.Errorf("an allowance has more than one form set: %+v", objectForm(a))
}

// UnmarshalJSON reads any of the forms.
func (a *Allowance) UnmarshalJSON(data []byte) error {
	*a = Allowance{Unlimited: string(data) == "true", PerUnit: string(data) == perUnit}
	if a.Unlimited || a.PerUnit || json.Unmarshal(data, &a.Limit) == nil {
		return nil
	}
	var form struct{ Credits json.RawMessage }
	if json.Unmarshal(data, &form) == nil && string(form.Credits) == unlimitedCredits {
		a.UnlimitedCredits = true
		return nil
	}
	return json.Unmarshal(data, (*objectForm)(a))
}
