package entitlement

import (
	"encoding/json"
	"time"
)

// Features gives the allowance of each feature, by name.
type Features map[string]Allowance

// Allowance is how much of a feature a plan gives. It has one of its forms, and the zero value gives nothing.
type Allowance struct {
	Base `json:",omitempty"`
	// Add is given for each unit bought, on top of the limit that the account otherwise has.
	Add int64 `json:"add,omitempty"`
	// Credits is given for each unit bought, and is used up. Every is the unit of its
	// windows, if it has its own, and Expires is how long a lot lasts, if not until the next.
	Credits int64         `json:"credits,omitempty"`
	Every   string        `json:"every,omitempty"`
	Expires time.Duration `json:"expires,omitempty"`
	// Trial, if set, is what a trial's lots hold in place of Credits. It can be NoTrialCredits.
	Trial int64 `json:"trial,omitempty"`
	// Text is a value for the app to read. Among a plan's and others', the highest Rank wins: that of the plan written last.
	Text string `json:"text,omitempty"`
	Rank int    `json:"rank,omitempty"`
	// Past is set only under a stored catalogue's Free.
	Past *Past `json:"past,omitempty"`
}

const (
	// UnlimitedCredits is the Credits of an allowance from which every spend succeeds.
	UnlimitedCredits = -1
	// NoTrialCredits is the Trial of an allowance that gives nothing before it is paid for.
	NoTrialCredits = -1
)

// Base is a fixed limit if it is positive, and otherwise stands for Unlimited or PerUnit.
type Base int64

var (
	// Unlimited is a feature that is simply on.
	Unlimited = Allowance{Base: -1}
	// PerUnit is a feature whose limit is the quantity bought.
	PerUnit = Allowance{Base: -2}
)

// Limit is a feature with a fixed limit.
func Limit(n int64) Allowance { return Allowance{Base: Base(n)} }

// Add is a feature of which each unit bought adds n.
func Add(n int64) Allowance { return Allowance{Add: n} }

// countsUnits reports whether buying more of the plan raises a limit.
func (f Features) countsUnits() bool {
	for _, allowance := range f {
		if allowance == PerUnit || allowance.Add != 0 {
			return true
		}
	}
	return false
}

// singleLot reports whether the allowance is credits that an order or a grant gives once.
func (a Allowance) singleLot() bool { return a.Credits > 0 && a.Every == "" }

func (f Features) hasCredits() bool {
	for _, allowance := range f {
		if allowance.Credits != 0 {
			return true
		}
	}
	return false
}

func (f Features) unlimitedCredits() (names []string) {
	for name, allowance := range f {
		if allowance.Credits == UnlimitedCredits {
			names = append(names, name)
		}
	}
	return names
}

// allowanceObject is Allowance without its JSON methods.
type allowanceObject Allowance

// MarshalJSON writes a Base as a bare number, and any other form as an object.
func (a Allowance) MarshalJSON() ([]byte, error) {
	if a == (Allowance{Base: a.Base}) {
		return json.Marshal(a.Base)
	}
	return json.Marshal(allowanceObject(a))
}

// UnmarshalJSON reads what MarshalJSON writes.
func (a *Allowance) UnmarshalJSON(text []byte) error {
	*a = Allowance{}
	if text[0] == '{' {
		return json.Unmarshal(text, (*allowanceObject)(a))
	}
	return json.Unmarshal(text, &a.Base)
}
