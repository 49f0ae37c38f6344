package acceptance

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/engine"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

// censor edits Stripe's replies once it is given a pattern.
type censor struct {
	shop    *stripefake.Stripe
	pattern atomic.Pointer[regexp.Regexp]
	with    string
	// unexpanded makes Stripe give a customer as its id alone.
	unexpanded atomic.Bool
}

func (c *censor) RoundTrip(r *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	if c.unexpanded.Load() {
		r.URL.RawQuery = strings.Replace(r.URL.RawQuery, "expand[]=customer&", "", 1)
	}
	c.shop.ServeHTTP(reply, r)
	if pattern := c.pattern.Load(); pattern != nil {
		edited := pattern.ReplaceAllString(reply.Body.String(), c.with)
		reply.Body.Reset()
		reply.Body.WriteString(edited)
	}
	return reply.Result(), nil
}

func censored(t *testing.T, with string) (*apptest.World, *censor) {
	t.Helper()
	c := &censor{with: with}
	w := apptest.New(t, func(o *local.Options) {
		ports := o.Ports
		o.Ports = func(p *app.Ports) { ports(p); p.StripeTransport = c }
	})
	c.shop = w.Shop
	return w, c
}

// Each row blanks a field by renaming it, as a reply in some other shape would.
func TestAReplyWithAGapLeavesAccessAlone(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ price, field string }{
		"no period":           {sample.Pro, "current_period_end"},
		"no status":           {sample.Pro, "status"},
		"no items":            {sample.Pro, "items"},
		"no lines":            {sample.Pro, "lines"},
		"no line dates":       {sample.Pro, "period"},
		"empty lists":         {sample.Pro, "data"},
		"no prices":           {sample.Lifetime, "price"},
		"no line items":       {sample.Lifetime, "line_items"},
		"no dates":            {sample.Pass, "created"},
		"no mode":             {sample.Pass, "mode"},
		"no quantity":         {sample.Seat, "quantity"},
		"no product":          {sample.Pro, "product"},
		"no metadata":         {sample.Pro, "metadata"},
		"no quantity ordered": {sample.Pass, "quantity"},
		"no product ordered":  {sample.Lifetime, "product"},
		"no refunds":          {sample.Pass, "refunds"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w, c := censored(t, `"gone":`)
			bought := w.Buy("ann", tc.price)
			w.Shop.Refund(bought.Charge, 1)
			before := w.Access("ann")
			c.pattern.Store(regexp.MustCompile(`"` + tc.field + `":`))
			_, err := w.Syncer.Sync(t.Context(), engine.Request{Purchase: cmp.Or(bought.Subscription, bought.Session)})
			contains(t, "the error", fmt.Sprint(err), "came without")
			equal(t, "access", w.Access("ann"), before)
		})
	}
}

func TestACustomerThatIsNotSentWholeLeavesAccessAlone(t *testing.T) {
	t.Parallel()
	for _, price := range []string{sample.Pro, sample.Lifetime} {
		for _, path := range []string{"expand[]=customer", "metadata"} {
			w, c := censored(t, `"gone":{"account_id"`)
			bought := w.Shop.CheckOut(stripefake.Checkout{Customer: annsCustomer(w), Items: stripefake.One(price)})
			w.Flush()
			before := w.Access("ann")
			if path == "metadata" {
				c.pattern.Store(regexp.MustCompile(`"metadata":\s*\{\s*"account_id"`))
			} else {
				c.unexpanded.Store(true)
			}
			_, err := w.Syncer.Sync(t.Context(), engine.Request{Purchase: cmp.Or(bought.Subscription, bought.Session)})
			contains(t, "the error", fmt.Sprint(err), "came without")
			equal(t, "access", w.Access("ann"), before)
		}
	}
}

func TestAnEmptyListIsNotAnAnswer(t *testing.T) {
	t.Parallel()
	for path, change := range map[string]func(*apptest.World, stripefake.Bought){
		"/v1/invoices": func(w *apptest.World, b stripefake.Bought) { w.Shop.Decline(w.Shop.Renew(b.Subscription)) },
		"/v1/disputes": func(w *apptest.World, b stripefake.Bought) { w.Shop.SetDisputeStatus(w.Shop.Dispute(b.Charge), "lost") },
	} {
		w := apptest.New(t)
		change(w, w.Buy("ann", sample.Pro))
		w.Shop.Intercept(func(r *http.Request) *stripefake.Fault {
			if r.URL.Path == path {
				return &stripefake.Fault{Status: http.StatusOK, Body: `{"object":"list","data":[]}`}
			}
			return nil
		})
		w.Flush()
		w.Expect("ann", "export", t1Leeway)
		w.Shop.Intercept(nil)
		w.Advance(time.Minute)
		w.Expect("ann", "export", map[string]string{"/v1/invoices": t1Grace, "/v1/disputes": "none"}[path])
	}
}

func TestASubscriptionWithNoLatestInvoiceIsReadFromTheList(t *testing.T) {
	t.Parallel()
	w, c := censored(t, `"gone":`)
	c.pattern.Store(regexp.MustCompile(`"latest_invoice":`))
	bought := w.Buy("ann", sample.Pro)
	w.Expect("ann", "export", t1Leeway)
	w.Shop.Decline(renew(w, bought.Subscription))
	w.Flush()
	w.Expect("ann", "export", t1Grace)
	equal(t, "differences from Stripe", compare(t, w, dryRun).DifferenceCount, 0)
}
