//go:build browser

package console_test

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"
	"github.com/chromedp/chromedp"

	"github.com/paidup-dev/paidup/internal/aws/lambdaio"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/test/apptest"
	"github.com/paidup-dev/paidup/internal/web/console"
)

// gateway stands for an HTTP API, as AWS documents payload format 2.0. Each request reaches a new instance of the function as JSON, with its
// headers in lower case and joined by commas, its cookies in a list of their own, and a form's body in base64.
type gateway struct {
	*apptest.World
	t *testing.T
}

func (g gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	response, err := g.invoke(r)
	if err != nil {
		if r.Context().Err() == nil {
			g.t.Errorf("%s %s: %v", r.Method, r.URL.Path, err)
		}
		http.Error(w, `{"message":"Internal Server Error"}`, http.StatusInternalServerError)
		return
	}
	for name, value := range response.Headers {
		w.Header().Set(name, value)
	}
	w.Header()["Set-Cookie"] = response.Cookies
	w.WriteHeader(response.StatusCode)
	var body io.Reader = strings.NewReader(response.Body)
	if response.IsBase64Encoded {
		body = base64.NewDecoder(base64.StdEncoding, body)
	}
	_, _ = io.Copy(w, body)
}

func (g gateway) invoke(r *http.Request) (response events.APIGatewayV2HTTPResponse, err error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return response, err
	}
	event := events.APIGatewayV2HTTPRequest{
		Version: "2.0", RawPath: r.URL.Path, RawQueryString: r.URL.RawQuery, Headers: map[string]string{"host": r.Host, "x-forwarded-proto": "https"},
		Body: base64.StdEncoding.EncodeToString(body), IsBase64Encoded: len(body) > 0,
	}
	event.RequestContext.HTTP.Method, event.RequestContext.DomainName = r.Method, r.Host
	for name, values := range r.Header {
		if name == "Cookie" {
			event.Cookies = strings.Split(strings.Join(values, "; "), "; ")
		} else {
			event.Headers[strings.ToLower(name)] = strings.Join(values, ",")
		}
	}
	payload, err := json.Marshal(event)
	if err == nil {
		payload, err = lambda.NewHandler(lambdaio.HTTP(console.New(configOf(g.World)))).Invoke(g.t.Context(), payload)
	}
	if err == nil {
		err = json.Unmarshal(payload, &response)
	}
	return response, err
}

func TestBrowserThroughTheGateway(t *testing.T) {
	w := apptest.New(t)
	withCredits(w)
	const account = "zoë; a=b, c"
	w.Buy(account, sample.Pro)
	server := httptest.NewTLSServer(gateway{w, t})
	t.Cleanup(server.Close)
	key := sha256.Sum256(server.Certificate().RawSubjectPublicKeyInfo)
	b := launch(t, w, server.URL, chromedp.Flag("ignore-certificate-errors-spki-list", base64.StdEncoding.EncodeToString(key[:])))

	b.load(chromedp.Navigate(server.URL + "/console/findings?status=dismissed"))
	b.signInAs("ann")
	b.sees("body", "No finding matches", "key:ann")
	if !run(b, chromedp.Evaluate[bool](`document.cookie === "" && getComputedStyle(document.body).margin === "0px" && document.querySelector(".brand img").naturalWidth > 0`)) {
		t.Error("a script can read the cookie, or the style sheet or the icon did not load")
	}

	b.search(account)
	b.sees("#diagnosis", account+" has access", "charges them 29.00 USD")
	run(b, chromedp.Steps(chromedp.Click(css("#give-credits summary")), chromedp.SendKeys(css("#give-credits [name=amount]"), "200"),
		chromedp.SendKeys(css("#give-credits [name=reason]"), "Störung & 100% our fault")))
	b.click("#give-credits button")
	b.sees("#confirm", "from 1,000 to 1,200")

	// Opening the question's address again leads back to the customer.
	b.load(chromedp.Navigate(run(b, chromedp.Location())))
	b.sees("#account", account)
	run(b, chromedp.Steps(chromedp.Click(css("#give-credits summary")), chromedp.SendKeys(css("#give-credits [name=amount]"), "200"),
		chromedp.SendKeys(css("#give-credits [name=reason]"), "Störung & 100% our fault")))
	b.click("#give-credits button")

	// The form is sent twice, as by a double click. The page that follows needs both cookies, the session's and the notice's.
	b.load(chromedp.DoubleClick(css("#yes")))
	b.sees("main", "Granted 200 tokens", "1,200 tokens left", "Störung & 100% our fault")
	if n := b.count("#grants article"); n != 1 {
		t.Errorf("there are %d grants", n)
	}
	b.load(chromedp.Reload())
	if b.count("[role=status]") != 0 {
		t.Error("the notice outlasted a reload")
	}

	address := run(b, chromedp.Location())
	b.click("#sign-out button")
	b.follow(address)
	b.signInAs("bob")
	b.sees("#account", account)
}
