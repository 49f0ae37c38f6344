package stripefake_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

const day = 24 * time.Hour

var start = time.Date(2027, time.January, 31, 12, 0, 0, 0, time.UTC)

// account is a Stripe with a few prices, read through its HTTP API.
type account struct {
	*stripefake.Stripe
	t       testing.TB
	version string
}

// in returns the account as an API version sees it.
func (a account) in(version string) account {
	a.version = version
	return a
}

func newAccount(t testing.TB) account {
	return newAccountWith(t, stripefake.Config{})
}

func newAccountWith(t testing.TB, config stripefake.Config) account {
	if config.Now == nil {
		config.Now = func() time.Time { return start }
	}
	return stock(t, stripefake.New(config))
}

func stock(t testing.TB, s *stripefake.Stripe) account {
	// These come with every payment. The tests that are about them read the Events API.
	s.SetSubscribedTypes(slices.DeleteFunc(stripefake.SubscribedTypes(), func(eventType string) bool {
		return eventType == "payment_intent.succeeded" || eventType == "payment_intent.payment_failed" || eventType == "charge.captured"
	}))
	for _, p := range []stripefake.Price{
		{ID: "basic", Product: "prod_basic", Amount: 1000, Interval: stripefake.Month, LookupKey: "basic_monthly"},
		{ID: "pro", Product: "prod_pro", ProductName: "Pro", Amount: 3000, Interval: stripefake.Month},
		{ID: "yearly", Product: "prod_pro", Amount: 30000, Interval: stripefake.Year},
		{ID: "usage", Amount: 500, Interval: stripefake.Month, Metered: true},
		{ID: "lifetime", Amount: 10000},
	} {
		s.AddPrice(p)
	}
	return account{Stripe: s, t: t}
}

func (a account) subscribe(price string) stripefake.Bought {
	return a.Subscribe(stripefake.Subscription{Items: stripefake.One(price)})
}

func (a account) order(payment stripefake.Outcome) stripefake.Bought {
	return a.CheckOut(stripefake.Checkout{Items: stripefake.One("lifetime"), Payment: payment})
}

// document is a decoded reply.
type document struct {
	t      testing.TB
	status int
	raw    string
	root   any
}

func decode(t testing.TB, body []byte) document {
	t.Helper()
	d := document{t: t, raw: string(body)}
	decoder := json.NewDecoder(strings.NewReader(d.raw))
	decoder.UseNumber()
	if err := decoder.Decode(&d.root); err != nil {
		t.Fatalf("%v in %s", err, body)
	}
	return d
}

func (a account) call(method, path string, form url.Values) document {
	a.t.Helper()
	req, err := http.NewRequestWithContext(a.t.Context(), method, "http://127.0.0.1/v1/"+path, strings.NewReader(form.Encode()))
	if err != nil {
		a.t.Fatal(err)
	}
	req.Header.Set("Authorization", "Bearer "+a.Key())
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header.Set("Stripe-Version", a.version)
	resp, err := a.RoundTrip(req)
	if err != nil {
		a.t.Fatal(err)
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		a.t.Fatal(err)
	}
	d := decode(a.t, body)
	d.status = resp.StatusCode
	return d
}

func (a account) get(path string) document {
	a.t.Helper()
	d := a.call(http.MethodGet, path, nil)
	if d.status != http.StatusOK {
		a.t.Fatalf("GET %s: %d %s", path, d.status, d.raw)
	}
	return d
}

func (a account) refuses(path string, status int) document {
	a.t.Helper()
	d := a.call(http.MethodGet, path, nil)
	if d.status != status {
		a.t.Errorf("GET %s: got %d, want %d: %s", path, d.status, status, d.raw)
	}
	return d
}

// ids pages through a list whose path already has a query.
func (a account) ids(path string) []string {
	a.t.Helper()
	var ids []string
	for cursor := ""; ; cursor = "&starting_after=" + ids[len(ids)-1] {
		page := a.get(path + cursor)
		count, _ := strconv.Atoi(page.at("data.#"))
		for i := range count {
			ids = append(ids, page.at(fmt.Sprintf("data.%d.id", i)))
		}
		if page.at("has_more") == "false" {
			return ids
		}
	}
}

// at prints the value at a dotted path, in which # is an array's length.
func (d document) at(path string) string {
	value := d.root
	for step := range strings.SplitSeq(path, ".") {
		var ok bool
		switch v := value.(type) {
		case map[string]any:
			value, ok = v[step]
		case []any:
			if step == "#" {
				return strconv.Itoa(len(v))
			}
			if i, err := strconv.Atoi(step); err == nil && i < len(v) {
				value, ok = v[i], true
			}
		}
		if !ok {
			return "absent"
		}
	}
	if value == nil {
		return "null"
	}
	return fmt.Sprint(value)
}

// has checks pairs of a path and its value.
func (d document) has(pairs ...any) {
	d.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		path, want := fmt.Sprint(pairs[i]), pairs[i+1]
		if at, ok := want.(time.Time); ok {
			want = at.Unix()
		}
		if got := d.at(path); got != fmt.Sprint(want) {
			d.t.Errorf("%s = %s, want %v", path, got, want)
		}
	}
}

func (a account) took(want ...string) []stripefake.Event {
	a.t.Helper()
	events := a.TakeEvents()
	same(a.t, typesOf(events), want)
	return events
}

func typesOf(events []stripefake.Event) []string {
	var types []string
	for _, e := range events {
		types = append(types, e.Type)
	}
	return types
}

func same(t testing.TB, got, want any) {
	t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}
