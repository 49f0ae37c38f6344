package record

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// format1 is every kind of record in this package that format 1 had. A new kind is not added here.
var format1 = []Record{
	&Account{}, &APIKey{}, &Audit{}, &Catalog{}, &CatalogHead{}, &CatchUp{}, &Change{}, &ChargeOwner{}, &Customer{}, &EmailTemplate{},
	&Event{}, &Flag{}, &Grant{}, &Lease{}, &Notification{}, &Payment{}, &Purchase{}, &Run{}, &Schedule{}, &Seen{},
}

// untagged lists the JSON values of a type, as "path kind", leaving out what has a since tag.
func untagged(path string, t reflect.Type) (fields []string) {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return untagged(path, t.Elem())
	case kind == reflect.Slice, kind == reflect.Array:
		return untagged(path+"[]", t.Elem())
	case kind == reflect.Map:
		return untagged(path+"{}", t.Elem())
	case kind != reflect.Struct:
		return []string{path + " " + kind.String()}
	}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case name == "-", field.Tag.Get("since") != "", !field.IsExported() && !field.Anonymous:
		case field.Anonymous && name == "":
			fields = append(fields, untagged(path, field.Type)...)
		default:
			fields = append(fields, untagged(path+"."+cmp.Or(name, field.Name), field.Type)...)
		}
	}
	return fields
}

// testdata/format1.txt is what untagged gives for the release that wrote format 1. It never changes.
func TestStoredFieldsAreFormat1OrTagged(t *testing.T) {
	text, err := os.ReadFile("testdata/format1.txt")
	if err != nil {
		t.Fatal(err)
	}
	released := strings.Split(strings.TrimSpace(string(text)), "\n")
	var today []string
	for _, r := range format1 {
		today = append(today, untagged(reflect.TypeOf(r).Elem().Name(), reflect.TypeOf(r))...)
	}
	for _, field := range today {
		if !slices.Contains(released, field) {
			t.Errorf("%s is new, and an older build would drop it: tag it since:\"%d\", or json:\"-\" if it need not be stored", field, Format)
		}
	}
	for _, field := range released {
		if !slices.Contains(today, field) {
			t.Errorf("%s is in users' tables: keep its JSON name and type, without a since tag", field)
		}
	}
}

// Records may be declared in any package, so this reads the source.
func TestSinceTags(t *testing.T) {
	released := []string{"signInRecord"}
	for _, r := range format1 {
		released = append(released, reflect.TypeOf(r).Elem().Name())
	}
	eachField(t, func(owner string, field *ast.Field, tag reflect.StructTag) {
		since, tagged := tag.Lookup("since")
		if n, _ := strconv.Atoi(since); tagged && (n < 2 || n > Format) {
			t.Errorf("%s has since:%q: it must be from 2 to record.Format, which is %d", owner, since, Format)
		}
		isRecord := field.Names == nil && slices.Contains([]string{"Meta", "record.Meta"}, types.ExprString(field.Type))
		if isRecord && !tagged && !slices.Contains(released, owner) {
			t.Errorf("%s is a new kind of record: embed Meta `json:\"-\" since:\"%d\"`; its fields then need no tags", owner, Format)
		}
	})
}

// eachField visits the fields of every named struct under internal/, tests aside.
func eachField(t *testing.T, visit func(owner string, field *ast.Field, tag reflect.StructTag)) {
	t.Helper()
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			spec, ok := node.(*ast.TypeSpec)
			if !ok {
				continue
			}
			if body, ok := spec.Type.(*ast.StructType); ok {
				for _, field := range body.Fields.List {
					visit(spec.Name.Name, field, reflect.StructTag(strings.Trim(cmp.Or(field.Tag, &ast.BasicLit{}).Value, "`")))
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestFormatOf(t *testing.T) {
	type line struct {
		Old   int
		Seats int `since:"2"`
	}
	type old struct {
		Meta   `json:"-"`
		Lines  []line
		ByName map[string]*line
		Cached line     `json:"-"`
		Notes  []string `since:"2"`
		Kind   string   `since:"2" implied:"subscription,order"`
		Later  bool     `since:"3"`
	}
	type added struct {
		Meta `json:"-" since:"2"`
	}
	for name, c := range map[string]struct {
		record Record
		want   int64
	}{
		"only old fields":      {&old{Lines: []line{{Old: 1}}, ByName: map[string]*line{"a": nil}}, 1},
		"an empty new list":    {&old{Notes: []string{}}, 1},
		"an implied value":     {&old{Kind: "order"}, 1},
		"a field not stored":   {&old{Cached: line{Seats: 1}}, 1},
		"a new value":          {&old{Kind: "invoice"}, 2},
		"a new field in lists": {&old{Lines: []line{{}, {Seats: 1}}}, 2},
		"a new field in maps":  {&old{ByName: map[string]*line{"a": {Seats: 1}}}, 2},
		"the newest that is":   {&old{Notes: []string{"a"}, Later: true}, 3},
		"a new kind of record": {&added{}, 2},
	} {
		if got := FormatOf(c.record); got != c.want {
			t.Errorf("%s: format %d, want %d", name, got, c.want)
		}
	}
}

// The receiver does this once for each event.
func BenchmarkFormatOfAnEvent(b *testing.B) {
	event := NewEvent("evt_1")
	for b.Loop() {
		FormatOf(event)
	}
}
