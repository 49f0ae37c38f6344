package catalog

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// refused checks that text has exactly one mistake.
func refused(t *testing.T, text string, line int, want string) {
	t.Helper()
	c, err := Parse("c.yaml", []byte(text))
	mistakes, _ := errors.AsType[Mistakes](err)
	if len(mistakes) != 1 || mistakes[0].Line != line || !strings.Contains(mistakes[0].Message, want) {
		t.Errorf("%.80q: want line %d and %q, got:\n%.500v", text, line, want, err)
	}
	same(t, c, entitlement.Catalog{})
}

func TestEveryMistakeIsReportedAtOnce(t *testing.T) {
	_, err := Parse("shop.yaml", []byte(`polcy: {}
free: {seats: quantity}
plans:
  a: {match: prod_1, features: &f {x: -1}}
  b: {match: prod_1, features: *f}
  a: {}
`))
	same(t, fmt.Sprint(err), `shop.yaml:1: unknown key "polcy" in the catalogue; did you mean policy?
    polcy: {}
shop.yaml:2: feature "seats": nothing is bought under free, so there is no quantity; give a number
    free: {seats: quantity}
shop.yaml:4: feature "x": a limit cannot be negative; write true for no limit
    a: {match: prod_1, features: &f {x: -1}}
shop.yaml:5: "prod_1" is matched by plan "b" and by plan "a" on line 4; it can belong to only one
    b: {match: prod_1, features: *f}
shop.yaml:6: "a" is given twice; the first is on line 4
    a: {}`)
}

func TestEachMistakeNamesItsCause(t *testing.T) {
	for _, c := range []struct {
		text string
		line int
		want string
	}{
		{"", 0, "empty"},
		{"# nothing\n---\n", 0, "empty"},
		{"{}", 0, "empty"},
		{"hello", 1, "must be written as `name: value`"},
		{"free: {a: 1}\n---\nfree: {a: 2}", 3, "second YAML document"},
		{"free:\n\ta: 1", 2, "indented with a tab"},
		{"free:\n\u00a0\u00a0a: 1", 2, "special space"},
		{"account_key:\u00a0id\nfree: {a: 1}", 1, "special space"},
		{"free:\n  a:\u00a01", 2, "special space"},
		{"free:\n  caf\xe9: 1", 2, "not UTF-8"},
		{"free:\n  a: 1\n b: 2", 3, "not valid YAML"},
		{"free: {a: 1", 1, "not valid YAML"},
		{"free: {a: 1}\nFree: {b: 1}", 2, "given twice"},
		{"free: [a, b]", 1, "no dashes"},
		{"free:\n  a:", 2, `"a" needs one value`},
		{"free: {a: 1.5}", 1, "whole number"},
		{"free: {a: unlimited}", 1, "true means no limit"},
		{"free: {a: 1,000}", 1, `"000" needs one value`},
		{"free: {a: 9007199254740992}", 1, "at most 9007199254740991"},
		{"free: {a: 99999999999999999999}", 1, "at most 9007199254740991"},
		{`free: {"": 1}`, 1, "is empty"},
		{`free: {"a ": 1}`, 1, "ends with a space"},
		{"free: {a\u200b: 1}", 1, "invisible"},
		{"free: {null: 1}", 1, "put it in quotes"},
		{"free: {a: !!int 1}", 1, `"!!int"`},
		{"free: *nothing", 1, "no anchor"},
		{"free: &a\n  b: *a", 2, "no anchor"},
		{"free:\n  <<: 5", 2, "<< can merge only"},
		{"account_key: a[b]", 1, "square brackets"},
		{"account_key: " + strings.Repeat("k", 41), 1, "40 characters"},
		{"account_key: “id”", 1, "curly quotes"},
		{"policy: {canceled: keep}", 1, "use keep_paid_time or revoke"},
		{"policy: {full_refund: keep_paid_time}", 1, "use keep or revoke"},
		{"policy: {cancelled: revoke}", 1, "did you mean canceled?"},
		{"policy: {past_due_grace: 7}", 1, "and a unit"},
		{"plans:\n  pro:", 2, "nothing under it"},
		{"plans:\n  pro: {colour: red}", 2, "use match, duration or features"},
		{"plans:\n  pro: {duration: 0}", 2, "leave duration out"},
		{"plans:\n  pro: {duration: 1 month}", 2, "ambiguous"},
		{"plans:\n  pro:\n    match: prod_A, prod_B", 3, "several match entries"},
		{"plans:\n  pro:\n    match: [‘prod_A’]", 3, "curly quotes"},
		{"plans:\n  pro:\n    match: [[a]]", 3, "must be a product id"},
	} {
		refused(t, c.text, c.line, c.want)
	}
}

// sized writes a catalogue whose plans each have that many features and match
// entries. The features are drawn in turn from so many distinct names.
func sized(plans, features, distinct, matches int) string {
	var b strings.Builder
	b.WriteString("plans:\n")
	for p := range plans {
		fmt.Fprintf(&b, "  plan%d:\n    match:\n", p)
		for m := range matches {
			fmt.Fprintf(&b, "    - price_%d_%d\n", p, m)
		}
		b.WriteString("    features:\n")
		for f := range features {
			fmt.Fprintf(&b, "      feature%d: true\n", (p*features+f)%distinct)
		}
	}
	return b.String()
}

func TestLimits(t *testing.T) {
	largest := sized(200, 25, 500, 10)
	c := parse(t, largest)
	same(t, len(c.Plans), 200)
	same(t, parse(t, string(Render(c))), c)
	name := strings.Repeat("é", 32)
	same(t, parse(t, "free: {"+name+": 1}").Free, entitlement.Features{name: entitlement.Limit(1)})

	refused(t, sized(201, 0, 1, 0), 602, "at most 200 plans")
	refused(t, sized(1, 501, 501, 0), 505, "at most 500 distinct features")
	refused(t, largest+"free: {feature0: 1}", 7602, "at most 5000 feature entries")
	refused(t, sized(1, 0, 1, 2001), 2004, "at most 2000 match entries")
	refused(t, "free: {"+name+"x: 1}", 1, "65 bytes; the limit is 64")
	refused(t, "plans: {p: {match: "+strings.Repeat("m", 256)+"}}", 1, "at most 255 characters")
	refused(t, "free: "+strings.Repeat("x", 2000), 1, "bytes long")
	refused(t, "free: "+strings.Repeat("[", 1000), 1, "nested more than 16")
	refused(t, strings.Repeat("- ", 1000), 1, "nested more than 16")
	refused(t, strings.Repeat("a: 1\n", 20001), 20001, "more than 20000 keys and values")
}

func TestAliasesCannotGrowPastTheLimits(t *testing.T) {
	var nested, wide strings.Builder
	nested.WriteString("a0: &a0 [x, x]\n")
	for i := range 100 {
		fmt.Fprintf(&nested, "a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	refused(t, nested.String(), 0, "aliases expanded")

	wide.WriteString("free: &all\n")
	for i := range 100 {
		fmt.Fprintf(&wide, "  f%063d: true\n", i)
	}
	wide.WriteString("plans:\n")
	for i := range 49 {
		fmt.Fprintf(&wide, "  p%d: {features: *all}\n", i)
	}
	refused(t, wide.String(), 0, "written out in full")
}

func TestLoadRefusesALargeFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "big.yaml")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, 1<<30)); err != nil {
		t.Fatal(err)
	}
	_, err := Load(path)
	same(t, fmt.Sprint(err), path+": the file is over the limit of 256 KB")
}
