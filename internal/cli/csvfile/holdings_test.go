package csvfile

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/support/movein"
)

func TestHoldings(t *testing.T) {
	got, err := parseHoldings("Account,Email,Plan,Feature,Value,Credits,Balance,Quantity,Until\n007,a@example.com,pro,NULL,,\\N,,3,never\n7,,,tokens,,0,12\nbob,,,seats,{add: 2}\n")
	want := Holdings{Unread: []string{"Email"}, Rows: []movein.Row{
		{Line: 2, Account: "007", Plan: "pro", Quantity: 3, Until: entitlement.Forever},
		{Line: 3, Account: "7", Feature: "tokens", Credits: new(int64(0)), Balance: new(int64(12))},
		{Line: 4, Account: "bob", Feature: "seats", Value: "{add: 2}"},
	}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v\n%s", err, diff)
	}
}

func TestNumbersReadOnlyOneWay(t *testing.T) {
	const refused = -1
	for text, want := range map[string]int64{
		"1500": 1500, "+1500": 1500, "1500.0": 1500, "1500,00": 1500, "1500.0000": 1500, "1 500": 1500, "1\u202f500": 1500, "1'500": 1500,
		"1,500.00": 1500, "1.500,00": 1500, "1,500,000": 1500000, "1.500.000": 1500000,
		"1,500": refused, "1.500": refused, "1.000": refused, "1500.5": refused, "-1": refused, "1.5E+3": refused, "15 00": refused, "#N/A": refused, "9007199254740992": refused,
	} {
		switch got, err := parseHoldings("account;feature;credits\nann;tokens;" + text); {
		case want == refused && (err == nil || !strings.HasPrefix(err.Error(), "line 2: credits must be a whole number")):
			t.Errorf("%q: got %v, %v", text, got, err)
		case want != refused && (err != nil || *got.Rows[0].Credits != want):
			t.Errorf("%q: got %v, %v; want %d", text, got, err, want)
		}
	}
}

func TestEndsAsDatabasesWriteThem(t *testing.T) {
	want := entitlement.At(time.Date(2027, time.March, 4, 23, 59, 59, 0, time.UTC))
	for _, text := range []string{"2027-03-04", "4 Mar 2027", "2027-03-04 23:59:59", "2027-03-05 00:59:59.123+01", "2027-03-04T23:59:59.000Z", "2027-03-04 18:59:59 -0500", "1804204799", "1804204799000"} {
		if got, err := parseHoldings("account,plan,until\nann,pro," + text); err != nil || got.Rows[0].Until != want {
			t.Errorf("%q: got %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"03/04/2027", "46450", "0000-00-00 00:00:00"} {
		if _, err := parseHoldings("account,plan,until\nann,pro," + text); err == nil || !strings.HasPrefix(err.Error(), "line 2: until: ") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestAnEndUnderAnotherNameIsNotPassedOver(t *testing.T) {
	_, err := parseHoldings("account,plan,Expires At\nann,pro,2027-03-04\n")
	if want := `line 1: the column "Expires At" would not be read; name it until`; err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("got %v", err)
	}
}
