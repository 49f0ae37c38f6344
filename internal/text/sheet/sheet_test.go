package sheet_test

import (
	"testing"

	"github.com/paidup-dev/paidup/internal/text/sheet"
)

func TestTextStaysText(t *testing.T) {
	const uuid = "550e8400-e29b-41d4-a716-446655440000"
	for _, kept := range []string{"user_42", "ann@example.com", "Zoë", "李明", "mark_7", "a;=1", uuid} {
		if got := sheet.Text(kept); got != `"`+kept+`"` {
			t.Errorf("%s became %s", kept, got)
		}
	}
	for _, marked := range []string{"007", "12345678901234567890", "1e5", "1-2", "=1+1", "+1", "-1", "@SUM(A1)", " =1", "'7", "TRUE", "SEPT2", "Jan 5, 2027"} {
		if got := sheet.Text(marked); got != `"'`+marked+`"` {
			t.Errorf("%s became %s", marked, got)
		}
	}
	if got, want := sheet.Text("a\"b\n=1"), `"a""b\n=1"`; got != want {
		t.Errorf("got %s; want %s", got, want)
	}
}
