package catalog

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// MaxOwnFeatures bounds one grant's own features, which are copied into its account's record.
const MaxOwnFeatures = 50

// Form is how much of a feature is given, as a catalogue writes it: true, 500, quantity or {add: 3}.
// In JSON it is that value itself, not a string that holds it.
type Form string

// UnmarshalJSON keeps the value's text. JSON is YAML, so the catalogue's reader takes it as it is.
func (f *Form) UnmarshalJSON(text []byte) error {
	var compact bytes.Buffer
	err := json.Compact(&compact, text)
	*f = Form(compact.String())
	return err
}

// MarshalJSON writes what UnmarshalJSON reads.
func (f Form) MarshalJSON() ([]byte, error) { return yaml.YAMLToJSON([]byte(f)) }

// Forms is a grant's own features, by name, as people and programs write them.
type Forms map[string]Form

// FormsOf writes features in the catalogue's forms.
func FormsOf(features entitlement.Features) Forms {
	forms := Forms{}
	for name, allowance := range features {
		forms[name] = Form(FormatAllowance(allowance))
	}
	return forms
}

// ParseAssignments reads features that a person has typed as NAME=VALUE, and passes over blank entries. The values are left to Features.
func ParseAssignments(entries []string) (Forms, error) {
	forms := Forms{}
	for _, entry := range entries {
		name, value, assigned := strings.Cut(entry, "=")
		name = strings.TrimSpace(name)
		switch _, repeated := forms[name]; {
		case name == "" && !assigned:
		case !assigned:
			return nil, fmt.Errorf("write the feature %q as NAME=VALUE, such as sso=true, projects=500 or seats={add: 3}", name)
		case repeated:
			return nil, fmt.Errorf("the feature %q is given twice", name)
		default:
			forms[name] = Form(strings.TrimSpace(value))
		}
	}
	return forms, nil
}

// String lists the features in order of name, as ParseAssignments takes them.
func (forms Forms) String() string {
	var entries []string
	for _, name := range slices.Sorted(maps.Keys(forms)) {
		entries = append(entries, name+"="+string(forms[name]))
	}
	return strings.Join(entries, ", ")
}

// Features checks the forms as a plan's are checked. One that gives nothing is refused, since a grant cannot take a feature away.
func (forms Forms) Features() (features entitlement.Features, _ error) {
	if len(forms) > MaxOwnFeatures {
		return nil, fmt.Errorf("there are %d features; a grant can have at most %d, so make a plan of them", len(forms), MaxOwnFeatures)
	}
	for _, name := range slices.Sorted(maps.Keys(forms)) {
		allowance, err := forms[name].allowance(name)
		if err != nil {
			return nil, err
		}
		if features == nil {
			features = entitlement.Features{}
		}
		features[name] = allowance
	}
	return features, nil
}

func (f Form) allowance(name string) (allowance entitlement.Allowance, _ error) {
	r := reader{report: &report{lines: []string{string(f)}}}
	feature := pair{key: name}
	if r.checkName(feature, "the feature name"); len(r.found) == 0 {
		if feature.value = r.tree(); feature.value == nil || feature.value.kind != scalar && len(feature.value.pairs) == 0 {
			return allowance, fmt.Errorf("feature %q must be %s", name, allowanceForms)
		}
		allowance = r.allowance(feature)
	}
	switch {
	case len(r.found) > 0:
		return allowance, errors.New(r.mistakes()[0].Message)
	case allowance.Trial != 0:
		return allowance, fmt.Errorf("feature %q: a grant has no trial; leave it out", name)
	case allowance == entitlement.Allowance{}:
		return allowance, fmt.Errorf("feature %q would give nothing, and a grant cannot take a feature away; leave it out", name)
	}
	return allowance, nil
}
