package deploytest

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"testing"
)

// stackName is what AWS::StackName stands for when a template is only read.
const stackName = "paidup-test"

// root is the checkout.
const root = "../../.."

// functions are the functions' logical ids, when everything is switched on.
var functions = []string{"Receiver", "Processor", "Notifier", "Reconciler", "Api"}

// notifying switches notifications on.
var notifying = parameters{"NotifyUrl": "https://example.com/hook"}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t testing.TB, name string) []byte {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(root, name))
	must(t, err)
	return content
}

func decode[T any](t testing.TB, document []byte) (value T) {
	t.Helper()
	if err := json.Unmarshal(document, &value); err != nil {
		t.Fatalf("%v in %s", err, document)
	}
	return value
}

func encode[T any](t testing.TB, value T) []byte {
	t.Helper()
	document, err := json.Marshal(value)
	must(t, err)
	return document
}

// template is a CloudFormation template with its functions worked out. A
// reference to a resource reads "Queue", and one to an attribute "Queue.Arn".
type template struct {
	Globals   struct{ Function function }
	Resources map[string]resource
	Outputs   map[string]struct{ Value string }
}

type resource struct {
	Type, DeletionPolicy, UpdateReplacePolicy string
	Properties                                json.RawMessage
}

// number is a whole number. One that comes from a parameter is text.
type number int

func (n *number) UnmarshalJSON(text []byte) error {
	return json.Unmarshal(bytes.Trim(text, `"`), (*int)(n))
}

type function struct {
	CodeURI     string
	Timeout     int
	Environment struct{ Variables map[string]string }
}

// ofType gives the properties of each resource of a type, by logical id.
func ofType[T any](t testing.TB, from template, resourceType string) map[string]T {
	t.Helper()
	found := map[string]T{}
	for id, r := range from.Resources {
		if r.Type == resourceType {
			found[id] = decode[T](t, r.Properties)
		}
	}
	return found
}

// parameters are values for a template's parameters.
type parameters map[string]string

// everySetting gives each combination of the parameters that add or remove a resource, a route or a grant.
func everySetting() []parameters {
	all := []parameters{{}}
	for _, setting := range []parameters{notifying, {"EmailFrom": "billing@example.com"}, {"Console": "true"}} {
		for _, without := range all {
			with := maps.Clone(without)
			maps.Copy(with, setting)
			all = append(all, with)
		}
	}
	return all
}

// source reads template.yaml. Parameters that are not given take their defaults.
func source(t testing.TB, given parameters) template {
	t.Helper()
	return resolve(t, read(t, "template.yaml"), given)
}
