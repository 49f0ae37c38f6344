package sandbox

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"html/template"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/currency"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

var (
	//go:embed pages.html
	pagesHTML string

	pages = template.Must(template.New("").Funcs(template.FuncMap{
		"money": money,
		"date":  func(t time.Time) string { return t.Format("2 January 2006") },
	}).Parse(pagesHTML))
)

// money writes an amount that is in a currency's smallest unit.
func money(code string, amount int64) string {
	unit, _ := currency.ParseISO(code) // One that is not known has two decimals.
	decimals, _ := currency.Standard.Rounding(unit)
	text := strconv.FormatFloat(float64(amount)/math.Pow10(decimals), 'f', decimals, 64)
	if unit == currency.USD {
		return strings.Replace("$"+text, "$-", "-$", 1)
	}
	return text + " " + strings.ToUpper(code)
}

// hostedPage is one kind of page that Stripe would host, for the object with some id.
type hostedPage interface {
	// show returns the name of the page's template, and its data.
	show(ctx context.Context, id string) (name string, data any, err error)
	// submit acts on the page's form, and says where the browser goes next. With "" it stays.
	submit(ctx context.Context, id string, form url.Values) (next string, err error)
}

// frame is what every page's template is given.
type frame struct {
	Now     time.Time
	Problem string
	Page    any
}

var errNoPage = notFound("The sandbox has no such page. It keeps nothing after a reset, or after a restart without --data.")

var errDeclined = &Refusal{http.StatusPaymentRequired, "declined", "Your card was declined."}

// lastSubmitted is the latest form that one kind of page carried out.
type lastSubmitted struct {
	mu         sync.Mutex
	form, next string
}

// submit answers the second click of a double click, which the page refuses since the first has done it, as it answered the first.
func (l *lastSubmitted) submit(ctx context.Context, page hostedPage, id string, form url.Values) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// The browser gives up on the first click's request, which must finish all the same.
	next, err := page.submit(context.WithoutCancel(ctx), id, form)
	if sent := id + "?" + form.Encode(); err == nil {
		l.form, l.next = sent, next
	} else if sent == l.form {
		return l.next, nil
	}
	return next, err
}

func (s *Sandbox) hosted(page hostedPage) http.Handler {
	var last lastSubmitted
	return http.NewCrossOriginProtection().Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, id := r.Context(), r.PathValue("id")
		var (
			name, next string
			data       any
			err, shown error
		)
		missing := stripefake.Try(func() {
			if r.Method == http.MethodPost {
				_ = r.ParseForm() // What cannot be read is absent, and is refused as that.
				next, err = last.submit(ctx, page, id, r.PostForm)
			}
			name, data, shown = page.show(ctx, id)
		})
		switch {
		case missing != nil:
			s.render(w, r, "missing", nil, errNoPage)
		case shown != nil:
			s.render(w, r, "missing", nil, shown)
		case r.Method == http.MethodPost && err == nil:
			http.Redirect(w, r, cmp.Or(next, r.URL.EscapedPath()), http.StatusSeeOther)
		default:
			s.render(w, r, name, data, err)
		}
	}))
}

func (s *Sandbox) render(w http.ResponseWriter, r *http.Request, name string, data any, problem error) {
	f, status := frame{Now: s.Now(), Page: data}, http.StatusOK
	if problem != nil {
		refusal := s.refusalFor(r, problem)
		f.Problem, status = refusal.Message, refusal.Status
	}
	var page bytes.Buffer
	if err := pages.ExecuteTemplate(&page, name, f); err != nil {
		http.Error(w, s.refusalFor(r, err).Message, http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; style-src 'unsafe-inline'; img-src data:")
	w.Header().Set("Cache-Control", "no-store")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w) // A browser that has gone needs no page.
}

// verbFunc is a verb that only a page has.
type verbFunc func() error

func (f verbFunc) play(context.Context, *Sandbox, *Result) error { return f() }

// row is a line of a bill.
type row struct {
	Name     string
	Quantity int64
	Amount   int64
	Currency string
	// Every is such as "a month", or empty.
	Every string
}

func (s *Sandbox) rows(items []stripefake.Item) (rows []row) {
	for _, item := range items {
		price, _ := s.Shop.Price(item.Price)
		var every string
		if price.IntervalCount == 1 {
			every = "a " + string(price.Interval)
		} else if price.IntervalCount > 1 {
			every = "every " + string(intervalOf(price))
		}
		rows = append(rows, row{price.ProductName, item.Quantity, price.Total(item.Quantity), price.Currency, every})
	}
	return rows
}

// payOn plays a page's payment. attempt reports whether the money was taken or is on its way.
func (s *Sandbox) payOn(ctx context.Context, form url.Values, attempt func(stripefake.Outcome) (accepted bool)) error {
	outcome, err := Method(form.Get("pay")).outcome()
	if err != nil {
		return err
	}
	var accepted bool
	if _, err = s.Do(ctx, verbFunc(func() error { accepted = attempt(outcome); return nil })); err == nil && !accepted {
		return errDeclined
	}
	return err
}

type checkoutPage struct{ *Sandbox }

func (p checkoutPage) show(_ context.Context, id string) (string, any, error) {
	session := p.Shop.OrderState(id)
	return "checkout", struct {
		stripefake.OrderState
		Rows []row
		Back string
	}{session, p.rows(session.Items), successURL(session)}, nil
}

func successURL(session stripefake.OrderState) string {
	return strings.ReplaceAll(session.SuccessURL, "{CHECKOUT_SESSION_ID}", session.ID)
}

func (p checkoutPage) submit(ctx context.Context, id string, form url.Values) (string, error) {
	return successURL(p.Shop.OrderState(id)), p.payOn(ctx, form, func(outcome stripefake.Outcome) bool {
		if bought := p.Shop.PayCheckout(id, outcome); bought.Subscription != "" {
			p.Shop.SetPayments(bought.Subscription, outcome)
		}
		return p.Shop.OrderState(id).Status == "complete"
	})
}

type invoicePage struct{ *Sandbox }

func (p invoicePage) show(_ context.Context, id string) (string, any, error) {
	invoice := p.Shop.InvoiceState(id)
	var rows []row
	for _, line := range invoice.Lines {
		price, _ := p.Shop.Price(line.Price)
		name := price.ProductName
		if line.Credit {
			name = "Unused time on " + name
		}
		rows = append(rows, row{Name: name, Quantity: line.Quantity, Amount: line.Amount, Currency: price.Currency})
	}
	return "invoice", struct {
		stripefake.InvoiceState
		Rows []row
	}{invoice, rows}, nil
}

func (p invoicePage) submit(ctx context.Context, id string, form url.Values) (string, error) {
	invoice := p.Shop.InvoiceState(id)
	return "", p.payOn(ctx, form, func(outcome stripefake.Outcome) bool {
		p.Shop.Attempt(id, outcome)
		if invoice.Subscription != "" {
			p.Shop.SetPayments(invoice.Subscription, outcome)
		}
		return outcome != stripefake.Declines
	})
}

type receiptPage struct{ *Sandbox }

func (p receiptPage) show(_ context.Context, id string) (string, any, error) {
	return "receipt", p.Shop.ChargeState(id), nil
}

func (receiptPage) submit(context.Context, string, url.Values) (string, error) {
	return "", badInput("A receipt has no form.")
}
