package csvfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/paidup-dev/paidup/internal/input"
)

func TestLinks(t *testing.T) {
	rows, err := Links("testdata/links.csv")
	want := []Link{{2, "cus_Qa1b2C3", "team_42"}, {3, "sub_1PxYz9", "00731"}, {4, "cs_test_a1B2c3", "Café Zoë, Ltd"}, {5, "cus_Rd4e5F6", "1234567890123456"}}
	if diff := cmp.Diff(want, rows); err != nil || diff != "" {
		t.Errorf("error %v\n%s", err, diff)
	}
	if _, err := Links("testdata/none.csv"); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("a missing file gave %v", err)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("stripe_id\taccount\r\ncus_A\tZoë\r\nsub_B\t007\r\n")
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		text          string
		first, second int
	}{
		"no last newline":  {"stripe_id,account\ncus_A,Zoë\nsub_B,007", 2, 3},
		"BOM and CRLF":     {"\ufeffstripe_id,account\r\ncus_A,Zoë\r\nsub_B,007\r\n", 2, 3},
		"CR":               {"stripe_id,account\rcus_A,Zoë\rsub_B,007\r", 2, 3},
		"UTF-16":           {utf16, 2, 3},
		"semicolons":       {"stripe_id;account;note\ncus_A;Zoë;a,b,c\nsub_B;007\n", 2, 3},
		"empty tab cells":  {"note\tstripe_id\taccount\n\tcus_A\tZoë\n\tsub_B\t007\n", 2, 3},
		"sep line":         {"sep=;\nstripe_id;account\ncus_A;Zoë\nsub_B;007\n", 3, 4},
		"header spelling":  {" Stripe ID ,ACCOUNT\ncus_A,Zoë\nsub_B,007\n", 2, 3},
		"other order":      {"account,email,stripe_id\nZoë,z@example.com,cus_A\n007,,sub_B\n", 2, 3},
		"padding":          {"stripe_id, account\n cus_A , \"Zoë\"\nsub_B,\u00a0007 \n", 2, 3},
		"no-break spaces":  {"stripe_id,account\ncus_A\u00a0,\ufeffZoë\u202f\nsub_B,\u00a0007\u2060\n", 2, 3},
		"marked as text":   {"stripe_id,account\ncus_A,\"=\"\"Zoë\"\"\"\nsub_B,'007\n", 2, 3},
		"two files joined": {"stripe_id,account\ncus_A,Zoë\n\ufeffstripe_id,account\nsub_B,007\n", 2, 4},
		"blank rows":       {"\nstripe_id,account\n,\ncus_A,Zoë\n  \n\nsub_B,007,,\n,,\n", 4, 7},
		"title":            {"Links for \"Q1; account list\n,\nstripe_id,account\ncus_A,Zoë\nsub_B,007\n", 4, 5},
		"note on 2 lines":  {"stripe_id,account,note\ncus_A,Zoë,\"one\ntwo\"\nsub_B,007,\n", 2, 4},
		"repeats collapse": {"stripe_id,account\ncus_A,Zoë\ncus_A, Zoë\nsub_B,007\n", 2, 4},
	} {
		rows, err := parseLinks(c.text)
		if diff := cmp.Diff([]Link{{c.first, "cus_A", "Zoë"}, {c.second, "sub_B", "007"}}, rows); err != nil || diff != "" {
			t.Errorf("%s: error %v\n%s", name, err, diff)
		}
	}
}

func TestEveryBadRowIsReportedAtOnce(t *testing.T) {
	bad := []struct{ row, want string }{
		{"re_123,a", `"re_123" is not the id of a customer`},
		{"sub_sched_1,a", "is not the id"},
		{"cus_,a", "is not the id"},
		{"cus_A cus_B,a", "is not the id"},
		{",a", "the stripe_id is empty"},
		{"cus_C", "the account id is empty"},
		{"cus_D," + strings.Repeat("é", 201), "201 characters"},
		{"cus_Good,other", `cus_Good is linked to "other" here and to "12e45" on line 3`},
		{"cus_E,1.2E+15", "a spreadsheet has rounded"},
		{`cus_F,"1,23457E+11"`, "a spreadsheet has rounded"},
		{"cus_G,Zo\xeb", "not UTF-8"},
		{"cus_H,#N/A", "missing value"},
		{"cus_I,NULL", "missing value"},
		{"cus_J,Acme, Ltd", "3 cells and the header has 2"},
		{"cus_K,a\u200b", `"a\u200b" holds`},
		{"cus_O,Acme\u00a0Ltd", "a no-break space within it"},
		{"cus_P,Zoe\u0308", "an accent apart from its letter"},
		{`cus_L,5" disk`, "a quote is out of place"},
		{"cus_M,\"open\ncus_N,b", "never closed"},
	}
	lines := []string{"Title", "stripe_id,account", "cus_Good,12e45"}
	for _, b := range bad {
		lines = append(lines, b.row)
	}
	rows, err := parseLinks(strings.Join(lines, "\n"))
	mistakes := listed(err)
	if rows != nil || len(mistakes) != len(bad) {
		t.Fatalf("got rows %v and\n%v", rows, err)
	}
	for i, b := range bad {
		if m := mistakes[i]; m.Line != i+4 || !strings.Contains(m.Message, b.want) {
			t.Errorf("%q: got %+v, want line %d and %q", b.row, m, i+4, b.want)
		}
	}
}

func TestUnusableFiles(t *testing.T) {
	for text, want := range map[string]string{
		"\ufeff \n":                              "the file is empty",
		"stripe_id,account\n,\n":                 "a header and no rows",
		"cus_A,team\n":                           `no header names the columns stripe_id and account, separated by a comma, semicolon or tab; the file begins "cus_A,team"`,
		"PK\x03\x04\x00\x00":                     "save it as CSV UTF-8",
		"stripe_id,account,Account\ncus_A,a,b\n": "line 1: the header names account twice",
		"stripe_id,account,\"x\ncus_A,a\n":       "line 1: a quote is out of place",
		"\n" + strings.Repeat(",", 1<<16+1):      "line 2: the line is over the limit of 64 KB",
	} {
		if rows, err := parseLinks(text); rows != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, %v; want %q", text, rows, err, want)
		}
	}
}

func TestLimits(t *testing.T) {
	text := []byte("stripe_id,account\n")
	for i := range MaxRows {
		text = fmt.Appendf(text, "cus_%d,a\n", i)
	}
	if rows, err := parseLinks(string(text)); err != nil || len(rows) != 500_000 {
		t.Errorf("at the limit: %d rows, %v", len(rows), err)
	}
	if _, err := parseLinks(string(text) + "cus_X,a\n"); err == nil || !strings.Contains(err.Error(), "more than 500000 rows") {
		t.Errorf("one row over: %v", err)
	}
	path := filepath.Join(t.TempDir(), "big.csv")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, MaxFileSize+1)); err != nil {
		t.Fatal(err)
	}
	if _, err := Links(path); err == nil || err.Error() != path+" cannot be used:\nthe file is over the limit of 64 MB; split it" {
		t.Errorf("one byte over: %v", err)
	}
}

func listed(err error) []input.Mistake {
	if mistakes, is := errors.AsType[*input.Mistakes](err); is {
		return mistakes.Listed
	}
	return nil
}

func TestMistakesPastTheLimitAreCountedAndNotKept(t *testing.T) {
	_, err := parseLinks("stripe_id,account\n" + strings.Repeat("x,\n", 1000))
	if len(listed(err)) != 100 || !strings.HasSuffix(err.Error(), "line 51: the account id is empty\nand 1900 more") {
		t.Errorf("got %v", err)
	}
}
