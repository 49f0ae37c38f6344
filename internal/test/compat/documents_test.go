package compat

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/goccy/go-yaml"
)

// httpAPI lists the routes, the JSON and the notifications in docs/openapi.yaml. The api package's tests hold the server to that file.
func httpAPI(t *testing.T) (facts []string) {
	doc, err := openapi3.NewLoader().LoadFromFile(filepath.Join(root, "docs/openapi.yaml"))
	must(t, err)
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			route := method + " " + path
			facts = append(facts, route)
			for _, p := range operation.Parameters {
				facts = append(facts, schemaFacts(route+" "+p.Value.In+" "+p.Value.Name, p.Value.Schema.Value, needs)...)
				if p.Value.Required {
					facts = append(facts, route+needs+p.Value.Name)
				}
			}
			if body := operation.RequestBody; body != nil {
				facts = append(facts, schemaFacts(route+" body $", body.Value.Content.Get("application/json").Schema.Value, needs)...)
			}
			for status, response := range operation.Responses.Map() {
				if content := response.Value.Content.Get("application/json"); content != nil {
					facts = append(facts, schemaFacts(route+" "+status+" $", content.Schema.Value, alwaysHas)...)
				}
			}
		}
	}
	for _, kind := range doc.Components.Schemas["Notification"].Value.OneOf {
		for _, topic := range kind.Value.Properties["type"].Value.Enum {
			facts = append(facts, schemaFacts(fmt.Sprint("notification ", topic, " $"), kind.Value, alwaysHas)...)
		}
	}
	return facts
}

// alwaysHas is what "required" means in something that paidup sends.
const alwaysHas = " always has "

func schemaFacts(path string, s *openapi3.Schema, required string) []string {
	kind := fmt.Sprint(path, " is ", s.Type.Slice(), s.Format)
	if s.Nullable {
		kind += " or null"
	}
	facts := []string{path, kind}
	for _, value := range s.Enum {
		facts = append(facts, fmt.Sprint(path, " can be ", value))
	}
	for _, name := range s.Required {
		facts = append(facts, path+required+name)
	}
	for name, property := range s.Properties {
		facts = append(facts, schemaFacts(path+"."+name, property.Value, required)...)
	}
	if s.Items != nil {
		facts = append(facts, schemaFacts(path+"[]", s.Items.Value, required)...)
	}
	if values := s.AdditionalProperties.Schema; values != nil {
		facts = append(facts, schemaFacts(path+"{}", values.Value, required)...)
	}
	return facts
}

// template lists the parameters, the outputs, and the resources whose data a new logical id would discard.
func template(t *testing.T) []string {
	text, err := os.ReadFile(filepath.Join(root, "template.yaml"))
	must(t, err)
	var doc struct {
		Parameters map[string]struct {
			Type    string   `yaml:"Type"`
			Default *string  `yaml:"Default"`
			Allowed []string `yaml:"AllowedValues"`
		} `yaml:"Parameters"`
		Resources map[string]struct {
			Type string `yaml:"Type"`
		} `yaml:"Resources"`
		Outputs map[string]struct{} `yaml:"Outputs"`
	}
	must(t, yaml.Unmarshal(text, &doc))
	facts := []string{"a deploy"}
	for name, p := range doc.Parameters {
		facts = append(facts, "parameter "+name+" "+p.Type)
		if p.Default == nil {
			facts = append(facts, "a deploy"+needs+name)
		} else {
			facts = append(facts, fmt.Sprintf("parameter %s defaults to %q", name, *p.Default))
		}
		for _, value := range p.Allowed {
			facts = append(facts, "parameter "+name+" can be "+value)
		}
	}
	for name, resource := range doc.Resources {
		switch resource.Type {
		case "AWS::DynamoDB::Table", "AWS::SQS::Queue", "AWS::SNS::Topic", "AWS::Serverless::HttpApi":
			facts = append(facts, "resource "+name+" "+resource.Type)
		}
	}
	for name := range doc.Outputs {
		facts = append(facts, "output "+name)
	}
	return facts
}
