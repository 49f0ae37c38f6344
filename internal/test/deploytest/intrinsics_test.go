package deploytest

import (
	"maps"
	"regexp"
	"strings"
	"testing"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
)

// object is a mapping in a template, before it is given a type.
type object = map[string]any

// resolve reads a template, in YAML or JSON, and works out its conditions and functions.
func resolve(t testing.TB, document []byte, given parameters) template {
	t.Helper()
	file, err := parser.ParseBytes(document, 0)
	must(t, err)
	whole := longForm(file.Docs[0].Body).(object)
	r := resolver{t: t, resources: whole["Resources"].(object), conditions: whole["Conditions"].(object), values: parameters{
		"AWS::StackName": stackName, "AWS::Partition": "aws", "AWS::Region": "us-east-1",
		"AWS::AccountId": "123456789012", "AWS::URLSuffix": "amazonaws.com",
	}}
	for name, parameter := range whole["Parameters"].(object) {
		r.values[name] = strings.Trim(string(encode(t, parameter.(object)["Default"])), `"`)
	}
	maps.Copy(r.values, given)
	for _, section := range []object{r.resources, whole["Outputs"].(object)} {
		maps.DeleteFunc(section, func(_ string, entry any) bool {
			condition, conditional := entry.(object)["Condition"].(string)
			return conditional && !r.holds(condition)
		})
	}
	return decode[template](t, encode(t, r.value(whole)))
}

// longForm turns YAML into plain values, with a tag such as !Sub written as {"Fn::Sub": …}.
func longForm(node ast.Node) any {
	switch n := node.(type) {
	case *ast.TagNode:
		if n.Start.Value == "!Ref" {
			return object{"Ref": longForm(n.Value)}
		}
		return object{"Fn::" + n.Start.Value[1:]: longForm(n.Value)}
	case ast.MapNode:
		fields := object{}
		for pairs := n.MapRange(); pairs.Next(); {
			fields[pairs.Key().GetToken().Value] = longForm(pairs.Value())
		}
		return fields
	case *ast.SequenceNode:
		items := []any{}
		for _, item := range n.Values {
			items = append(items, longForm(item))
		}
		return items
	case *ast.LiteralNode:
		return n.Value.Value
	default:
		return n.(ast.ScalarNode).GetValue()
	}
}

type resolver struct {
	t                     testing.TB
	values                parameters
	resources, conditions object
}

func (r resolver) holds(condition string) bool { return r.value(r.conditions[condition]).(bool) }

// value works out the functions in a node. AWS::NoValue gives nil, and is left out of a list.
func (r resolver) value(node any) any {
	switch n := node.(type) {
	case []any:
		items := []any{}
		for _, item := range n {
			if item = r.value(item); item != nil {
				items = append(items, item)
			}
		}
		return items
	case object:
		fields := object{}
		for key, field := range n {
			if key == "Ref" || strings.HasPrefix(key, "Fn::") {
				return r.call(key, field)
			}
			fields[key] = r.value(field)
		}
		return fields
	}
	return node
}

var placeholder = regexp.MustCompile(`\$\{[^}]+\}`)

func (r resolver) call(function string, argument any) any {
	args, isList := argument.([]any)
	if !isList {
		args = []any{argument}
	}
	switch function {
	case "Ref", "Fn::GetAtt":
		name := args[0].(string)
		if name == "AWS::NoValue" {
			return nil
		} else if len(args) == 2 {
			name += "." + args[1].(string)
		}
		return r.reference(name)
	case "Fn::Sub":
		return placeholder.ReplaceAllStringFunc(args[0].(string), func(match string) string {
			name := match[2 : len(match)-1]
			if own, ok := args[len(args)-1].(object); ok && own[name] != nil {
				return r.value(own[name]).(string)
			}
			return r.reference(name)
		})
	case "Fn::If":
		if r.holds(args[0].(string)) {
			return r.value(args[1])
		}
		return r.value(args[2])
	case "Fn::Equals":
		return r.value(args[0]) == r.value(args[1])
	case "Fn::Not":
		return !r.value(args[0]).(bool)
	}
	r.t.Fatalf("these tests cannot work out %s", function)
	return nil
}

func (r resolver) reference(name string) string {
	if value, ok := r.values[name]; ok {
		return value
	}
	if id, _, _ := strings.Cut(name, "."); r.resources[id] == nil {
		r.t.Fatalf("%s is neither a parameter nor a resource", name)
	}
	return name
}
