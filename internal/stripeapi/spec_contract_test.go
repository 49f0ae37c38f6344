//go:build contract

package stripeapi_test

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// newerStripeMock is a release whose spec is for a version since 2025-03-31.
const newerStripeMock = "github.com/stripe/stripe-mock@v0.203.0"

// schema is the part of JSON Schema that Stripe's spec uses.
type schema struct {
	Ref        string `json:"$ref"`
	Type       string
	Nullable   bool
	Enum       []any
	AnyOf      []*schema
	Items      *schema
	Properties map[string]*schema
	Required   []string
}

// spec is the schemas of an API version.
type spec struct {
	version string
	schemas map[string]*schema
	// complete makes a value unfit if it lacks a field that the SDKs' types promise.
	complete bool
}

// unlisted holds fields that recorded replies have and that the published spec leaves out, with their schemas.
var unlisted = map[string]map[string]*schema{
	"subscription":      {"plan": {Ref: "plan", Nullable: true}, "quantity": {Type: "integer", Nullable: true}},
	"subscription_item": {"plan": {Ref: "plan"}},
	"recurring":         {"trial_period_days": {Type: "integer", Nullable: true}},
	"product":           {"type": {Type: "string"}},
}

// loadSpec reads the spec that a release of stripe-mock embeds. Which fields are always
// there, though perhaps null, comes from the spec beside it that the SDKs are made from.
func loadSpec(t *testing.T, release string) spec {
	download := exec.CommandContext(t.Context(), "go", "mod", "download", "-json", release)
	download.Dir = t.TempDir() // Outside the module, whose go.sum stays as it is.
	var module struct{ Dir string }
	must(module, json.Unmarshal(must(download.Output()), &module))
	var public, forSDKs struct {
		Info       struct{ Version string }
		Components struct{ Schemas map[string]*schema }
	}
	must(module, json.Unmarshal(must(os.ReadFile(filepath.Join(module.Dir, "embedded", "openapi", "spec3.json"))), &public))
	must(module, json.Unmarshal(must(os.ReadFile(filepath.Join(module.Dir, "embedded", "openapi", "spec3.beta.sdk.json"))), &forSDKs))
	all := public.Components.Schemas
	if public.Info.Version == stripefake.APIVersion {
		all["line_item"].Properties["plan"] = &schema{Ref: "plan", Nullable: true}
	}
	for name, s := range all {
		maps.Copy(s.Properties, unlisted[name])
		if typed := forSDKs.Components.Schemas[name]; typed != nil && name != "dispute_evidence" { // The stand-in's disputes have no evidence.
			s.Required = slices.DeleteFunc(typed.Required, func(field string) bool { return s.Properties[field] == nil })
		}
	}
	return spec{version: public.Info.Version, schemas: all}
}

// misfits says where a value departs from a schema. A field that Stripe does not have never fits.
func (all spec) misfits(value any, s *schema, at string) (reasons []string) {
	switch {
	case value == nil && s.Nullable:
		return nil
	case s.Ref != "":
		return all.misfits(value, all.schemas[filepath.Base(s.Ref)], filepath.Base(s.Ref))
	case len(s.AnyOf) > 0:
		object, _ := value.(map[string]any)
		for _, option := range s.AnyOf {
			found := all.misfits(value, option, at)
			if found == nil || len(s.AnyOf) == 1 || filepath.Base(option.Ref) == object["object"] && object["deleted"] == nil {
				return found
			}
		}
		return []string{at + " fits none of its schemas"}
	}
	fits := false
	switch v := value.(type) {
	case string:
		fits = s.Type == "string" && (s.Enum == nil || slices.Contains(s.Enum, value))
	case bool:
		fits = s.Type == "boolean"
	case float64:
		fits = s.Type == "number" || s.Type == "integer" && v == float64(int64(v))
	case []any:
		fits = s.Type == "array"
		for i := 0; fits && i < len(v); i++ {
			reasons = append(reasons, all.misfits(v[i], s.Items, at+"[]")...)
		}
	case map[string]any:
		fits, reasons = s.Type == "object", all.misfitFields(v, s, at)
	}
	if !fits {
		return append(reasons, at+" is not a valid "+s.Type)
	}
	return reasons
}

func (all spec) misfitFields(object map[string]any, s *schema, at string) (reasons []string) {
	if len(s.Properties) == 0 {
		return nil // Metadata, or an event's object.
	}
	for name, field := range object {
		if s.Properties[name] == nil {
			reasons = append(reasons, at+" has no field "+name)
		} else {
			reasons = append(reasons, all.misfits(field, s.Properties[name], at+"."+name)...)
		}
	}
	for _, name := range s.Required {
		if _, there := object[name]; all.complete && !there {
			reasons = append(reasons, at+" lacks "+name)
		}
	}
	return reasons
}

// misfitsIn is misfits for a reply, or each object in it.
func (all spec) misfitsIn(object map[string]any) (reasons []string) {
	kind := object["object"].(string)
	switch {
	case kind == "list", kind == "search_result":
		for _, item := range object["data"].([]any) {
			reasons = append(reasons, all.misfitsIn(item.(map[string]any))...)
		}
		return reasons
	case kind == "event":
		reasons = all.misfitsIn(object["data"].(map[string]any)["object"].(map[string]any))
	case object["deleted"] == true:
		kind = "deleted_" + kind
	}
	return append(reasons, all.misfits(object, all.schemas[kind], kind)...)
}

func (all spec) check(t *testing.T, exchanges []exchange) {
	t.Helper()
	var reasons []string
	for _, e := range exchanges {
		var reply map[string]any
		must(e, json.Unmarshal(e.reply, &reply))
		reasons = append(reasons, all.misfitsIn(reply)...)
	}
	if slices.Sort(reasons); reasons != nil {
		t.Errorf("under %s:\n%s", all.version, strings.Join(slices.Compact(reasons), "\n"))
	}
}

func TestTheStandInFitsStripesSpecs(t *testing.T) {
	older, newer := loadSpec(t, stripeMock), loadSpec(t, newerStripeMock)
	if older.version != stripefake.APIVersion {
		t.Fatalf("the spec is for %s", older.version)
	}
	older.check(t, exercise(t))
	for field, wrong := range map[string]any{"status": "lapsed", "created": "today", "customer": nil, "shoe_size": 9.0} {
		if older.misfitsIn(map[string]any{"object": "subscription", field: wrong}) == nil {
			t.Errorf("a subscription whose %s is %v fits", field, wrong)
		}
	}
	for _, s := range []spec{older, newer} {
		s.complete = true
		s.check(t, everyShape(t, s.version))
		if !slices.Contains(s.misfitsIn(map[string]any{"object": "subscription"}), "subscription lacks description") {
			t.Errorf("under %s, a subscription with no fields is complete", s.version)
		}
	}
}
