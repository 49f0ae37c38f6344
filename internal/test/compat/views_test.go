package compat

import (
	"go/ast"
	"go/types"
	"maps"
	"reflect"
	"slices"
	"testing"

	"golang.org/x/tools/go/packages"
)

// A stored struct that is also printed could not change without changing users' JSON.
func TestNoStoredStructIsPrinted(t *testing.T) {
	t.Parallel()
	mode := packages.NeedName | packages.NeedTypes | packages.NeedSyntax | packages.NeedTypesInfo
	loaded, err := packages.Load(&packages.Config{Context: t.Context(), Dir: root, Mode: mode}, "./internal/record", "./internal/cli", "./internal/web/api")
	must(t, err)
	stored, printed := map[string]bool{}, map[string]map[string]bool{}
	for _, pkg := range loaded {
		if len(pkg.Errors) > 0 {
			t.Fatal(pkg.Errors)
		}
		for _, name := range pkg.Types.Scope().Names() {
			if s, is := pkg.Types.Scope().Lookup(name).Type().Underlying().(*types.Struct); is && s.NumFields() > 0 && s.Field(0).Name() == "Meta" {
				structsInJSON(pkg.Types.Scope().Lookup(name).Type(), stored)
			}
		}
		for _, result := range results(pkg) {
			at := pkg.Fset.Position(result.Pos()).String()
			printed[at] = map[string]bool{}
			structsInJSON(pkg.TypesInfo.TypeOf(result), printed[at])
		}
	}
	delete(stored, "record.NotificationData") // The outbox holds each message as the app will get it.
	if len(stored) == 0 || len(printed) == 0 {
		t.Fatalf("found %d stored structs and %d results", len(stored), len(printed))
	}
	for at, structs := range printed {
		maps.DeleteFunc(structs, func(name string, _ bool) bool { return !stored[name] })
		if len(structs) > 0 {
			t.Errorf("%s prints %s: give it a type in package view", at, slices.Sorted(maps.Keys(structs)))
		}
	}
}

// results lists what a package passes to show, verdict and reply.JSON.
func results(pkg *packages.Package) (found []ast.Expr) {
	argument := map[string]int{"show": 1, "verdict": 1, "reply.JSON": 2}
	for _, file := range pkg.Syntax {
		for node := range ast.Preorder(file) {
			if call, is := node.(*ast.CallExpr); is {
				if i, prints := argument[types.ExprString(call.Fun)]; prints {
					found = append(found, call.Args[i])
				}
			}
		}
	}
	return found
}

// structsInJSON adds to found the name of each struct in the JSON of a type.
func structsInJSON(t types.Type, found map[string]bool) {
	switch under := t.Underlying().(type) {
	case interface{ Elem() types.Type }:
		structsInJSON(under.Elem(), found)
	case *types.Struct:
		name := types.TypeString(types.Unalias(t), (*types.Package).Name)
		if found[name] || name == "time.Time" {
			return
		}
		found[name] = true
		for i := range under.NumFields() {
			if field := under.Field(i); reflect.StructTag(under.Tag(i)).Get("json") != "-" && (field.Exported() || field.Embedded()) {
				structsInJSON(field.Type(), found)
			}
		}
	}
}
