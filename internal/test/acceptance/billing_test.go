package acceptance

import (
	"fmt"
	"strings"
	"testing"

	"github.com/paidup-dev/paidup/internal/account"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

func TestAClaimLeavesNoAddressBehind(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	for _, price := range []string{sample.Pro, sample.Lifetime} {
		w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(price), Email: "Zebedee@Example.com"})
	}
	w.Flush()
	claimed, err := w.Accounts.Claim(t.Context(), account.Claim{Account: "ann", Email: "zebedee@example.com"}, "key:web")
	w.Must(err)
	equal(t, "purchases claimed", len(claimed), 2)
	equal(t, "the address is in the table or the log", strings.Contains(strings.ToLower(fmt.Sprint(dump(t, w), w.Out.Log())), "zebedee"), false)
}
