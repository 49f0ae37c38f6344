package sandboxtest_test

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/paidup-dev/paidup/client/sandboxtest"
	"github.com/paidup-dev/paidup/internal/cli"
)

// TestMain puts a paidup on the PATH.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"paidup": func() { os.Exit(cli.Main()) }})
}

func TestTheClientSeesEveryStep(t *testing.T) {
	t.Setenv("STRIPE_API_KEY", "sk_test_left_in_the_shell")
	box := sandboxtest.Start(t, sandboxtest.Config{})
	expect := func(step string, _ sandboxtest.Result, projects int64) {
		t.Helper()
		if e, err := box.Client.Entitlements(t.Context(), "ann"); err != nil || e.Features["projects"].Limit != projects {
			t.Fatalf("after %s: got %+v, %v; want %d projects", step, e, err, projects)
		}
	}
	began := box.Now()
	expect("price", box.Price(sandboxtest.Price{ID: "price_BasicYear", Product: "prod_Basic", Interval: sandboxtest.Year, Amount: 9000}), 1)
	bought := box.Buy(sandboxtest.Buy{Account: "ann", Plan: "basic", Interval: sandboxtest.Month})
	sub := bought.Purchase
	expect("buy", bought, 10)
	expect("a partial refund", box.RefundPart(sub, 100), 10)
	expect("a lost dispute", box.Dispute(sub, sandboxtest.Lost), 1)
	expect("a renewal", box.Advance("1mo"), 10)
	expect("change", box.Change(sandboxtest.Change{Purchase: sub, Plan: "pro"}), 50)
	expect("pay", box.Pay(sub, sandboxtest.Decline), 50)
	expect("the grace", box.Advance("1mo11d"), 1)
	expect("paying", box.Pay(sub, sandboxtest.Card), 50)
	expect("canceling later", box.CancelAtPeriodEnd(sub), 50)
	expect("webhooks", box.Webhooks(sandboxtest.Drop), 50)
	expect("a dropped cancellation", box.Cancel(sub), 50)
	expect("reconcile", box.Reconcile(), 1)

	if reset := box.Reset(); reset.Now.Sub(began).Hours() > 1 {
		t.Errorf("after a reset it is %s", reset.Now)
	}
	order := box.Buy(sandboxtest.Buy{Account: "ann", Plan: "lifetime"})
	if !order.Entitlements.Has("export") {
		t.Errorf("buy answered %+v", order.Entitlements)
	}
	expect("refund", box.Refund(order.Purchase), 1)
}

// fatality is a test whose Fatalf is caught.
type fatality struct {
	*testing.T
	message chan string
}

func (f fatality) Fatalf(format string, args ...any) {
	f.message <- fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestAFailureEndsTheTestWithItsCause(t *testing.T) {
	for want, config := range map[string]sandboxtest.Config{
		"Install paidup": {Command: "no-such-paidup"},
		"absent.yaml":    {Catalog: "absent.yaml"},
		`no plan "gold"`: {},
	} {
		f := fatality{t, make(chan string, 1)}
		go func() {
			defer close(f.message)
			sandboxtest.Start(f, config).Buy(sandboxtest.Buy{Account: "ann", Plan: "gold"})
		}()
		if got := <-f.message; !strings.Contains(got, want) {
			t.Errorf("got %q; want %q in it", got, want)
		}
	}
}
