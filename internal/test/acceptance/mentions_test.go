package acceptance

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

// forgotten is an id that no other text in the table holds by chance.
const forgotten = "zed-0451"

// nameWithoutOwning makes a subscription of bob's whose Checkout names the forgotten account. It applies no event.
func nameWithoutOwning(w *apptest.World) {
	w.Shop.SetMetadata(checkOutPro(w, forgotten).Subscription, sample.Catalog().AccountKey, "bob")
}

func expectForgotten(t *testing.T, w *apptest.World) {
	t.Helper()
	for _, item := range dump(t, w) {
		if strings.Contains(item, forgotten) {
			t.Errorf("the id is still in %s", item)
		}
	}
	w.Expect("bob", "export", t1Leeway)
}

func TestErasureReadsOnlyWhatNamesTheAccount(t *testing.T) {
	t.Parallel()
	var calls []int
	for _, strangers := range []int{0, 20} {
		w := apptest.New(t)
		for n := range strangers {
			w.Buy(fmt.Sprint(n), sample.Lifetime)
		}
		nameWithoutOwning(w)
		w.Buy(forgotten, sample.Lifetime)
		w.AWS.Take()
		w.Must(w.Desk.Erase(t.Context(), forgotten, "tester"))
		calls = append(calls, len(w.AWS.Take()))
		expectForgotten(t, w)
	}
	equal(t, "calls to AWS, with twenty other customers and with none", calls[1], calls[0])
}

func TestASyncThatOnlyNamesAnAccountLosesToItsErasure(t *testing.T) {
	t.Parallel()
	w := apptest.New(t)
	nameWithoutOwning(w)
	w.Deliver(w.Shop.TakeEvents()...)
	var erased atomic.Bool
	w.AWS.Break(func(operation string) apptest.Fault {
		if operation == "TransactWriteItems" && !erased.Swap(true) {
			equal(t, "the erasure's error", w.Desk.Erase(t.Context(), forgotten, "tester"), nil)
		}
		return apptest.NoFault
	})
	w.Drain()
	expectForgotten(t, w)
}
