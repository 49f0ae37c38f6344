package when_test

import (
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/text/when"
)

func TestSpellings(t *testing.T) {
	for _, text := range []string{"2027-03-01", " 2027/3/1 ", "2027.03.01", "2027年3月1日", "1 mar 2027", "March 1, 2027", "1 MARCH 2027"} {
		start, err := when.Start(text)
		end, _ := when.End(text)
		if got := start.Format(time.RFC3339) + " " + end.Format(time.RFC3339); err != nil || got != "2027-03-01T00:00:00Z 2027-03-01T23:59:59Z" {
			t.Errorf("%q gave %s, %v", text, got, err)
		}
	}
	// The last is how paidup itself prints a time.
	for _, text := range []string{"2027-03-01t09:30:00z", "2027-03-01T17:30:00+08:00", "2027-03-01 09:30", "2027-03-01 09:30:00 UTC", "2027-03-01 09:30Z"} {
		if end, err := when.End(text); err != nil || end.Format(time.RFC3339) != "2027-03-01T09:30:00Z" {
			t.Errorf("%q gave %s, %v", text, end, err)
		}
	}
	for text, why := range map[string]string{
		"": "not a date", "soon": "not a date", "01/03/2027": "two ways", "1.3.27": "two ways", "2027-02-30": "no such day", "31 April 2027": "no such day",
	} {
		if got, err := when.Start(text); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%q gave %s, %v", text, got, err)
		}
	}
}
