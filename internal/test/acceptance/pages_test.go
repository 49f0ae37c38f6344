package acceptance

import (
	"fmt"
	"net/http"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/reconcile"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

// slowLists times out on any list page of more than so many objects.
type slowLists struct {
	http.RoundTripper
	most int
}

func (s slowLists) RoundTrip(r *http.Request) (*http.Response, error) {
	if limit, _ := strconv.Atoi(r.URL.Query().Get("limit")); limit > s.most {
		return nil, os.ErrDeadlineExceeded
	}
	return s.RoundTripper.RoundTrip(r)
}

func TestARunAsksForSmallerPagesOfASlowList(t *testing.T) {
	t.Parallel()
	const subscriptions = 70 // Enough small pages for the list to be cut into windows.
	w := apptest.New(t, func(o *local.Options) {
		wire := o.Ports
		o.Ports = func(p *app.Ports) {
			wire(p)
			p.StripeTransport = slowLists{p.StripeTransport, 2}
		}
	})
	for n := range subscriptions {
		checkOutPro(w, fmt.Sprint(n))
		w.Shop.Advance(time.Minute)
	}
	w.Lose()
	report, err := w.Reconciler.Compare(t.Context(), reconcile.Options{Kind: record.Import})
	w.Must(err)
	equal(t, "Checkouts, subscriptions and additions", []int{report.Checked.Checkouts, report.Checked.Subscriptions, report.DifferenceCount}, []int{subscriptions, subscriptions, subscriptions})
}
