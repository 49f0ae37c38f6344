package compat

import (
	"fmt"
	"go/types"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
)

func load(t *testing.T, path string) *packages.Package {
	t.Helper()
	mode := packages.NeedName | packages.NeedTypes | packages.NeedSyntax | packages.NeedTypesInfo
	loaded, err := packages.Load(&packages.Config{Context: t.Context(), Dir: root, Mode: mode}, path)
	must(t, err)
	if len(loaded[0].Errors) > 0 {
		t.Fatal(loaded[0].Errors)
	}
	return loaded[0]
}

// clientAPI lists what a Go program can name in the client.
func clientAPI(t *testing.T) (facts []string) {
	pkg := load(t, "./client").Types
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
