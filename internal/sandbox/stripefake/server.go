package stripefake

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
)

type reply struct {
	status  int // 0 means that the connection is dropped
	body    []byte
	foreign bool // it comes from a proxy, so it has no Request-Id
}

func (s *Stripe) setHeaders(h http.Header, answer reply) {
	if !answer.foreign {
		h.Set("Request-Id", fmt.Sprintf("req_%06d", s.served.Add(1)))
	}
	h.Set("Content-Type", "application/json")
	h.Set("Stripe-Version", APIVersion)
}

// ServeHTTP answers a request to Stripe's API. Paths begin with /v1/.
func (s *Stripe) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer := s.respond(r)
	if answer.status == 0 {
		panic(http.ErrAbortHandler)
	}
	s.setHeaders(w.Header(), answer)
	w.Header().Set("Content-Length", strconv.Itoa(len(answer.body)))
	w.WriteHeader(answer.status)
	_, _ = w.Write(answer.body) // a client that has gone needs no answer
}

// RoundTrip answers a request in the calling goroutine, whatever its host, so
// an http.Client whose Transport is the Stripe needs no socket.
func (s *Stripe) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body != nil {
		defer func() { _ = r.Body.Close() }()
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	served := r.Clone(r.Context())
	if served.Body == nil {
		served.Body = http.NoBody
	}
	answer := s.respond(served)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	if answer.status == 0 {
		return nil, fmt.Errorf("stripefake: connection dropped: %w", io.EOF)
	}
	resp := &http.Response{
		Status: fmt.Sprintf("%d %s", answer.status, http.StatusText(answer.status)), StatusCode: answer.status,
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1, Header: http.Header{}, Request: r,
		Body: io.NopCloser(bytes.NewReader(answer.body)), ContentLength: int64(len(answer.body)),
	}
	s.setHeaders(resp.Header, answer)
	return resp, nil
}

func (s *Stripe) respond(r *http.Request) reply {
	formErr := r.ParseForm()
	if intercept := s.arrive(r); intercept != nil {
		switch fault := intercept(r); {
		case fault == nil:
		case fault.Drop:
			return reply{}
		case fault.Status != 0:
			return fault.reply()
		}
	}
	if formErr != nil {
		return badRequest("", "", "Invalid request: %v", formErr).reply()
	}

	s.lock()
	body, err := s.route(r)
	afterRead := s.faults.afterRead
	s.mu.Unlock()

	if afterRead != nil {
		afterRead(r)
	}
	if err != nil {
		return err.reply()
	}
	return reply{status: http.StatusOK, body: encode(body)}
}

func (s *Stripe) authorized(r *http.Request) bool {
	if user, _, ok := r.BasicAuth(); ok {
		return user == s.Key()
	}
	return r.Header.Get("Authorization") == "Bearer "+s.Key()
}

// splitPath splits /v1/RESOURCE/ID/CHILD, in which the last two are optional.
func splitPath(path string) (name, id, child string) {
	rest, ok := strings.CutPrefix(path, "/v1/")
	if !ok {
		return "", "", ""
	}
	name, rest, _ = strings.Cut(rest, "/")
	if group := name; group == "checkout" || group == "billing_portal" {
		name, rest, _ = strings.Cut(rest, "/")
		name = group + "/" + name
	}
	id, child, _ = strings.Cut(rest, "/")
	return name, id, child
}

func (s *Stripe) route(r *http.Request) (any, *apiError) {
	if !s.authorized(r) {
		return nil, errorFor(http.StatusUnauthorized)
	}
	name, id, child := splitPath(r.URL.Path)
	res, known := resources[name]
	reads := r.Method == http.MethodGet
	creates := creators[name] != nil && r.Method == http.MethodPost && id == ""
	writes := creates || res.kind == kindEndpoint && (r.Method == http.MethodPost || (r.Method == http.MethodDelete && id != ""))
	if !known || (!reads && !writes) || (child != "" && (child != res.child || id == "")) {
		return nil, unknownURL(r)
	}
	access := "read"
	if writes {
		access = "write"
	}
	if err := s.permit(res.kind, access); err != nil {
		return nil, err
	}

	p := params(r.Form)
	switch {
	case creates:
		return s.create(r, name, res.kind)
	case id == "" && writes:
		return s.createEndpoint(p)
	case id == "search" && res.kind == kindCustomer:
		return s.searchCustomers(r.URL.Path, p)
	case id == "" && res.list == nil:
		return nil, unknownURL(r)
	case id == "":
		q, err := s.parseQuery(r.URL.Path, p, res.kind, res.filters)
		if err != nil {
			return nil, err
		}
		return res.list(s, q)
	}

	o := s.objects[id]
	if o == nil || kindOf(o) != res.kind || s.faults.otherAccount ||
		(res.kind == kindEvent && o.head().created < s.now-eventRetention) {
		return nil, noSuch(res.kind, id)
	}
	if e, ok := o.(*endpoint); ok && writes {
		if r.Method == http.MethodDelete {
			return s.deleteEndpoint(e), nil
		}
		return s.updateEndpoint(e, p)
	}
	if child != "" {
		return s.listChildren(r.URL.Path, p, o)
	}
	if err := p.only(); err != nil {
		return nil, err
	}
	x, err := s.parseExpansion(p, res.kind)
	if err != nil {
		return nil, err
	}
	return o.wire(s, x), nil
}
