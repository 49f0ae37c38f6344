package catalog

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/paidup-dev/paidup/internal/entitlement"
)

// shop is what testdata/shop.yaml says.
func shop() entitlement.Catalog {
	policy := entitlement.DefaultPolicy()
	policy.PastDueGrace, policy.Canceled = 10*entitlement.Day, entitlement.KeepPaidTime
	return entitlement.Catalog{
		AccountKey: "Team_ID", Policy: policy, Free: entitlement.Features{"projects": entitlement.Limit(1)},
		Plans: map[string]entitlement.Plan{
			"Pro":     {Match: []string{"prod_Pro", "price_Legacy2024", "pro_monthly"}, Features: entitlement.Features{"Export": entitlement.Unlimited, "projects": entitlement.Limit(50)}},
			"seats":   {Match: []string{"prod_Seat"}, Features: entitlement.Features{"seats": entitlement.PerUnit}},
			"pass":    {Match: []string{"price_Pass30"}, Duration: 30 * entitlement.Day, Features: entitlement.Features{"Export": entitlement.Unlimited}},
			"partner": {Features: entitlement.Features{"café": entitlement.Unlimited}},
			"tip":     {Match: []string{"prod_Tip"}},
		},
	}
}

func parse(t *testing.T, text string) entitlement.Catalog {
	t.Helper()
	c, err := Parse("c.yaml", []byte(text))
	if err != nil {
		t.Fatalf("%v\nin:\n%.2000s", err, text)
	}
	return c
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func TestLoad(t *testing.T) {
	c, err := Load("testdata/shop.yaml")
	if err != nil {
		t.Fatal(err)
	}
	same(t, c, shop())
	same(t, parse(t, string(Render(c))), shop())
	if _, err := Load("testdata/none.yaml"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	data, err := os.ReadFile("testdata/shop.yaml")
	if err != nil {
		t.Fatal(err)
	}
	text := string(data)
	replace := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }
	notepad, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(replace("\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	for name, variant := range map[string]string{
		"BOM":              "\ufeff" + text,
		"UTF-16":           notepad,
		"CR":               replace("\n", "\r"),
		"no last newline":  strings.TrimSpace(text),
		"trailing blanks":  replace("\n", " \t\n"),
		"blank lines":      replace("\n", "\n\n\t\n\t# note\n"),
		"tab after colon":  replace(": ", ":\t"),
		"wide indentation": replace("  ", "    "),
		"all indented":     replace("\n", "\n  "),
		"document marks":   "---\n" + text + "...\n",
		"directive":        "%YAML 1.2\n---\n" + text,
		"letter case":      replace("plans:", "Plans:", "match:", "MATCH:", "past_due", "Past_Due", "keep_paid_time", "KEEP_PAID_TIME", "true", "tRUE", "quantity", "Quantity", "30d", "30 Days"),
		"quotes":           replace("50", `"50"`, "true", "'true'", "prod_Pro", `"prod_Pro"`, "Pro:", `"Pro":`),
		"a list of one":    replace("[prod_Tip]", "prod_Tip"),
		"a repeated match": replace("[prod_Tip]", "[prod_Tip, prod_Tip]"),
		"an empty section": replace("[prod_Tip]", "[prod_Tip]\n    features:"),
	} {
		t.Run(name, func(t *testing.T) { same(t, parse(t, variant), shop()) })
	}
}

func TestAnchorsAndMergeKeys(t *testing.T) {
	c := parse(t, `
free: &free {projects: 1, ads: true}
plans:
  basic: &basic
    match: prod_Basic
    features: &paid
      projects: &ten 10
      <<: *free
      ads: false
  copy:
    <<: *basic
    match: prod_Copy
  both:
    features:
      <<: [*paid, *free]
      boards: *ten
`)
	same(t, c.Plans, map[string]entitlement.Plan{
		"basic": {Match: []string{"prod_Basic"}, Features: entitlement.Features{"projects": entitlement.Limit(10)}},
		"copy":  {Match: []string{"prod_Copy"}, Features: entitlement.Features{"projects": entitlement.Limit(10)}},
		"both":  {Features: entitlement.Features{"projects": entitlement.Limit(10), "boards": entitlement.Limit(10)}},
	})
}

func TestNamesAndNumbersAreReadAsTyped(t *testing.T) {
	c := parse(t, "plans:\n  1.10:\n    match: [007, 1e3, true, 'a, b']\n    features: {0x10: 010, API: 1, api: 2}\n")
	same(t, c.Plans, map[string]entitlement.Plan{
		"1.10": {Match: []string{"007", "1e3", "true", "a, b"}, Features: entitlement.Features{"0x10": entitlement.Limit(10), "API": entitlement.Limit(1), "api": entitlement.Limit(2)}},
	})
	same(t, c.AccountKey, "account_id")
	same(t, c.Policy, entitlement.DefaultPolicy())
}

func TestEveryPolicySetting(t *testing.T) {
	c := parse(t, `policy: {renewal_leeway: 0, past_due_grace: 2w, pending_payment: 36h, canceled: keep_paid_time,
  waived_period: revoke, full_refund: keep, partial_refund: revoke, open_dispute: revoke, lost_dispute: keep, other_payments: ignore}`)
	same(t, c.Policy, entitlement.Policy{
		PastDueGrace: 336 * time.Hour, PendingPayment: 36 * time.Hour, Canceled: "keep_paid_time",
		WaivedPeriod: "revoke", FullRefund: "keep", PartialRefund: "revoke", OpenDispute: "revoke", LostDispute: "keep", OtherPayments: "ignore",
	})
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"", "plans:", "free: {a: 1, \"b: #c\": true, '\\': 2, \"<<\": 3}", "free: &a {x: 1}\nplans: {p: {features: {<<: *a}}}",
		"? a\n: !!str b\n---\n- |\n  c", "policy:\n\tcanceled: keep", "\xff\xfea\x00:\x00",
		string(Render(shop())), string(Draft([]Product{{ID: "prod_1", Name: "Pro"}})),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		c, err := Parse("c.yaml", text)
		if err == nil {
			same(t, parse(t, string(Render(c))), c)
		} else if mistakes, _ := errors.AsType[Mistakes](err); len(mistakes) == 0 {
			t.Errorf("the error names no mistake: %v", err)
		}
	})
}

// FuzzQuote holds Render to any name that Parse would accept, in every place that takes one.
func FuzzQuote(f *testing.F) {
	for _, seed := range []string{"<<", "a<<", `a\`, `"`, "a: b", "a #b", "*a", "---", "~", "a\u00a0b", "{a}", "🎉", "a.-", "Inf"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, name string) {
		r := reader{report: &report{}}
		if !utf8.ValidString(name) || len(name) > MaxNameLength || !r.legible(0, "", name) {
			return
		}
		c := shop()
		c.Free[name] = entitlement.Limit(1)
		c.Plans = map[string]entitlement.Plan{name: {Match: []string{name}, Features: c.Free}}
		same(t, parse(t, string(Render(c))), c)
	})
}
