package api_test

import (
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
	"github.com/getkin/kin-openapi/routers/legacy"

	"github.com/paidup-dev/paidup/internal/test/apptest"
)

// spec holds real requests and replies to docs/openapi.yaml, and notes which of its responses have been seen.
type spec struct {
	doc    *openapi3.T
	router routers.Router
	seen   map[string]bool
}

func loadSpec(t *testing.T) *spec {
	doc, err := openapi3.NewLoader().LoadFromFile("../../../docs/openapi.yaml")
	if err != nil {
		t.Fatal(err)
	}
	router, err := legacy.NewRouter(doc)
	if err != nil {
		t.Fatal(err)
	}
	for _, schema := range doc.Components.Schemas {
		forbidUnlisted(schema)
	}
	for _, item := range doc.Paths.Map() {
		for _, operation := range item.Operations() {
			for _, response := range operation.Responses.Map() {
				forbidUnlisted(response.Value.Content.Get("application/json").Schema)
			}
		}
	}
	return &spec{doc, router, map[string]bool{}}
}

// forbidUnlisted makes an undocumented field fail. The document itself allows them, so that clients tolerate new ones.
func forbidUnlisted(ref *openapi3.SchemaRef) {
	if len(ref.Value.Properties) > 0 {
		ref.Value.AdditionalProperties.Has = new(false)
	}
	for _, property := range ref.Value.Properties {
		forbidUnlisted(property)
	}
}

// caller is one installation, whose every answer is checked.
type caller struct {
	*apptest.World
	t    *testing.T
	spec *spec
	// key is sent unless it is empty.
	key string
}

// expect makes a request, given as "METHOD TARGET", and returns the reply, which must have the status and contain the text.
func (c *caller) expect(status int, text, line, body string, headers ...string) string {
	c.t.Helper()
	request := func() *http.Request {
		method, target, _ := strings.Cut(line, " ")
		r := httptest.NewRequestWithContext(c.t.Context(), method, target, strings.NewReader(body))
		r.Header.Set("Content-Type", "application/json")
		if c.key != "" {
			r.Header.Set("Authorization", "Bearer "+c.key)
		}
		for i := 0; i < len(headers); i += 2 {
			r.Header.Set(headers[i], headers[i+1])
		}
		return r
	}
	w := httptest.NewRecorder()
	c.Routes().ServeHTTP(w, request())
	if w.Code != status || !strings.Contains(w.Body.String(), text) {
		c.t.Errorf("%s %.80s: got %d %s; want %d with %q", line, body, w.Code, w.Body, status, text)
	}

	route, parameters, err := c.spec.router.FindRoute(request())
	c.Must(err)
	options := &openapi3filter.Options{IncludeResponseStatus: true, AuthenticationFunc: openapi3filter.NoopAuthenticationFunc}
	asked := &openapi3filter.RequestValidationInput{Request: request(), PathParams: parameters, Route: route, Options: options}
	if w.Code < http.StatusBadRequest {
		c.Must(openapi3filter.ValidateRequest(c.t.Context(), asked))
	}
	answered := &openapi3filter.ResponseValidationInput{RequestValidationInput: asked, Status: w.Code, Header: w.Header(), Options: options}
	c.Must(openapi3filter.ValidateResponse(c.t.Context(), answered.SetBodyBytes(w.Body.Bytes())))
	c.spec.seen[route.Operation.OperationID+" "+strconv.Itoa(w.Code)] = true
	return w.Body.String()
}

func TestTheAPIKeepsToItsDocument(t *testing.T) {
	s, ran := loadSpec(t), 0
	stories := map[string]func(*caller){
		"keys": keys, "entitlements": entitlements, "sync": syncing, "links": links, "grants": grants,
		"billing pages": billingPages, "claims": claims, "deals": deals, "cited payments": citedPayments,
		"credits": credits, "bad bodies": badBodies, "outage": outage, "webhook": stripeEvents, "notifications": notifications,
	}
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			ran++
			w := apptest.New(t)
			story(&caller{w, t, s, w.APIKey})
		})
	}
	for _, item := range s.doc.Paths.Map() {
		for _, operation := range item.Operations() {
			for status := range operation.Responses.Map() {
				if ran == len(stories) && !s.seen[operation.OperationID+" "+status] {
					t.Errorf("%s is documented to answer %s, and never did", operation.OperationID, status)
				}
			}
		}
	}
}
