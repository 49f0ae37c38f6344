package compat

import (
	"cmp"
	"fmt"
	"go/types"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

func load(t *testing.T, b build, path string) *packages.Package {
	t.Helper()
	mode := packages.NeedName | packages.NeedTypes | packages.NeedSyntax | packages.NeedTypesInfo
	loaded, err := packages.Load(&packages.Config{Context: t.Context(), Dir: b.dir, Mode: mode}, path)
	must(t, err)
	if len(loaded[0].Errors) > 0 {
		t.Fatal(loaded[0].Errors)
	}
	return loaded[0]
}

// clientAPI lists what a Go program can name in the client.
func clientAPI(t *testing.T, b build) (facts []string) {
	pkg := load(t, b, "./client").Types
	add := func(format string, args ...any) { facts = append(facts, fmt.Sprintf(format, args...)) }
	for _, name := range pkg.Scope().Names() {
		object := pkg.Scope().Lookup(name)
		if !object.Exported() {
			continue
		}
		switch object := object.(type) {
		case *types.Const:
			add("const %s %s = %s", name, spell(object.Type()), object.Val())
		case *types.TypeName:
			facts = append(facts, typeAPI(name, object.Type())...)
		default:
			add("%s %s", name, spell(object.Type()))
		}
	}
	return facts
}

func typeAPI(name string, t types.Type) (facts []string) {
	add := func(format string, args ...any) { facts = append(facts, fmt.Sprintf(format, args...)) }
	if fields, is := t.Underlying().(*types.Struct); is {
		add("type %s struct", name)
		for i := range fields.NumFields() {
			if field := fields.Field(i); field.Exported() {
				add("field %s.%s %s json:%q", name, field.Name(), spell(field.Type()), jsonName(fields, i))
			}
		}
	} else {
		add("type %s %s", name, spell(t.Underlying()))
	}
	if types.Comparable(t) {
		add("type %s can be compared with ==, which a slice, map or func field would end", name)
	}
	for _, receiver := range []types.Type{t, types.NewPointer(t)} {
		for method := range types.NewMethodSet(receiver).Methods() {
			if method.Obj().Exported() {
				add("method (%s).%s %s", spell(receiver), method.Obj().Name(), spell(method.Type()))
			}
		}
	}
	return facts
}

// spell writes a type without the names of parameters, which no caller depends on.
func spell(t types.Type) string {
	if f, is := t.(*types.Signature); is {
		unnamed := func(tuple *types.Tuple) *types.Tuple {
			var vars []*types.Var
			for v := range tuple.Variables() {
				vars = append(vars, types.NewParam(0, nil, "", v.Type()))
			}
			return types.NewTuple(vars...)
		}
		t = types.NewSignatureType(nil, nil, nil, unnamed(f.Params()), unnamed(f.Results()), f.Variadic())
	}
	return types.TypeString(t, (*types.Package).Name)
}

func jsonName(fields *types.Struct, i int) string {
	name, _, _ := strings.Cut(reflect.StructTag(fields.Tag(i)).Get("json"), ",")
	return name
}

// results lists, one to a line, each type that the command prints with --json: its name, then every field that it can have.
// That covers the commands and the optional fields that the session does not reach.
func results(t *testing.T, b build) (facts []string) {
	for name, instance := range load(t, b, "./internal/cli").TypesInfo.Instances {
		if name.Name == "show" || name.Name == "verdict" {
			if paths := jsonPaths("", instance.TypeArgs.At(0), nil); len(paths) > 0 {
				facts = append(facts, strings.Fields(spell(instance.TypeArgs.At(0)))[0]+" "+strings.Join(paths, " "))
			}
		}
	}
	return facts
}

func jsonPaths(path string, t types.Type, within []types.Type) (paths []string) {
	if slices.Contains(within, t) {
		return nil
	}
	within = append(within, t)
	switch t := t.Underlying().(type) {
	case *types.Pointer:
		return jsonPaths(path, t.Elem(), within)
	case *types.Slice:
		return jsonPaths(path+"[]", t.Elem(), within)
	case *types.Map:
		return jsonPaths(path+"{}", t.Elem(), within)
	case *types.Struct:
		for i := range t.NumFields() {
			switch field, name := t.Field(i), jsonName(t, i); {
			case name == "-", !field.Exported() && !field.Embedded():
			case field.Embedded() && name == "":
				paths = append(paths, jsonPaths(path, field.Type(), within)...)
			default:
				child := path + "." + cmp.Or(name, field.Name())
				paths = append(append(paths, child), jsonPaths(child, field.Type(), within)...)
			}
		}
	}
	return paths
}

// Go's names for the types are free to change, so each released one is matched with whichever of today's is closest.
func TestEveryResultKeepsItsFields(t *testing.T) {
	t.Parallel()
	today := results(t, thisBuild)
	for _, line := range frozen(t, "results") {
		words := strings.Fields(line)
		fewest := words[1:]
		for _, candidate := range today {
			has := strings.Fields(candidate)
			if lost := slices.DeleteFunc(slices.Clone(words[1:]), func(path string) bool { return slices.Contains(has, path) }); len(lost) < len(fewest) {
				fewest = lost
			}
		}
		if len(fewest) > 0 {
			t.Errorf("the result that was %s has lost %s", words[0], fewest)
		}
	}
}
