package migrate

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/paidup-dev/paidup/internal/record"
)

func TestEachFormatHasAStep(t *testing.T) {
	if last := len(steps) - 1; last != record.Format {
		t.Errorf("the last step is to format %d, and this build writes %d", last, record.Format)
	}
}

// edited applies one step's edits to a record.
func edited(t *testing.T, s step, k kind, body string) object {
	t.Helper()
	o := parse(t, body)
	for _, edit := range s[k] {
		edit(o)
	}
	text, err := json.Marshal(o)
	if err != nil {
		t.Fatal(err)
	}
	return parse(t, string(text))
}

func parse(t *testing.T, body string) (o object) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(body))
	decoder.UseNumber()
	if err := decoder.Decode(&o); err != nil {
		t.Fatal(err)
	}
	return o
}

func TestToFormat2(t *testing.T) {
	for name, c := range map[string]struct {
		kind       kind
		body, want string
	}{
		"sources": {account,
			`{"sources":[{"id":"sub_1"},{"id":"cs_1"},{"id":"gr_1"},{"id":"in_1","kind":"order"}]}`,
			`{"sources":[{"id":"sub_1","kind":"subscription"},{"id":"cs_1","kind":"order"},{"id":"gr_1","kind":"grant"},{"id":"in_1","kind":"order"}]}`},
		"a change, and a draft that was passed": {subscription,
			`{"id":"sub_1","subscription":{"end":"apr","invoices":[
				{"state":"paid","created":"jan 15","lines":[{"price":"pro"}],"credited":["basic"]},
				{"state":"draft","start":"feb","end":"mar","lines":[{"price":"pro"}]},
				{"state":"draft","start":"mar","end":"apr"}]}}`,
			`{"id":"sub_1","kind":"subscription","subscription":{"end":"apr","invoices":[
				{"state":"paid","created":"jan 15","lines":[{"price":"pro","start":"jan 15","end":"feb"}],"credited":["basic"],"credits":[{"price":"basic","start":"jan 15","end":"feb"}]},
				{"state":"draft","start":"feb","end":"mar","lines":[{"price":"pro","start":"feb","end":"mar"}],"held":true},
				{"state":"draft","start":"mar","end":"apr"}]}}`},
		"lines that have spans": {subscription,
			`{"id":"sub_1","kind":"subscription","subscription":{"itemized":true,"invoices":[{"lines":[{"start":"a","end":"b"}],"credited":["basic"]}]}}`,
			`{"id":"sub_1","kind":"subscription","subscription":{"itemized":true,"invoices":[{"lines":[{"start":"a","end":"b"}],"credited":["basic"]}]}}`},
	} {
		if diff := cmp.Diff(parse(t, c.want), edited(t, toFormat2, c.kind, c.body)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestAStoredCatalogueKeepsItsMeaning(t *testing.T) {
	for _, c := range []struct {
		format       int64
		policy, want string
	}{
		{1, `{}`, "report"}, {2, `{}`, "report"}, {2, `{"other_payments":"apply"}`, "apply"}, {3, `{}`, ""},
	} {
		body, err := Body("catalog", "version#000000000001", c.format, []byte(`{"version":9007199254740993,"policy":`+c.policy+`}`))
		if err != nil {
			t.Fatal(err)
		}
		got := parse(t, string(body))
		if got.child("policy").text("other_payments") != c.want || got["version"] != json.Number("9007199254740993") {
			t.Errorf("%s in format %d became %s", c.policy, c.format, body)
		}
	}
}
