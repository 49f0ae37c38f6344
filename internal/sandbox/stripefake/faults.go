package stripefake

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// Fault replaces the answer to a request. The zero Fault lets the request through.
type Fault struct {
	Status int // answer with Stripe's error for this status
	// Code, Param and Message, with Status, replace those of the error.
	Code, Param, Message string
	Body                 string // with Status, answer with this instead, as a proxy might
	Drop                 bool   // close the connection without an answer
}

// UnsupportedVersion is how Stripe refuses an object that this API version cannot show.
func UnsupportedVersion() *Fault {
	return &Fault{Status: http.StatusBadRequest, Message: "Managed Payments is not supported on API version " + APIVersion + "."}
}

func (f *Fault) reply() reply {
	if f.Body != "" {
		return reply{status: f.Status, body: []byte(f.Body), foreign: true}
	}
	e := errorFor(f.Status)
	e.Code, e.Param, e.Message = cmp.Or(f.Code, e.Code), f.Param, cmp.Or(f.Message, e.Message)
	return e.reply()
}

// Request is a request that the API received.
type Request struct {
	Method, Path string
	Query, Form  url.Values
}

type faults struct {
	intercept    func(*http.Request) *Fault
	afterRead    func(*http.Request)
	denied       map[kind]bool
	otherAccount bool
	searchLag    int64 // seconds
	recording    bool
	calls        int
	requests     []Request
}

// Intercept asks f about each request before anything else looks at it. f runs
// outside the lock, so it may block or call the Stripe. A nil f clears it.
func (s *Stripe) Intercept(f func(*http.Request) *Fault) {
	s.lock()
	defer s.mu.Unlock()
	s.faults.intercept = f
}

// AfterRead runs f when a reply has been computed and not yet written, unless a
// Fault replaced it. f runs outside the lock, so it can hold back a reply while
// the account changes. A nil f clears it.
func (s *Stripe) AfterRead(f func(*http.Request)) {
	s.lock()
	defer s.mu.Unlock()
	s.faults.afterRead = f
}

// Deny answers 403 to requests that read or expand a resource, which is named
// as in its path: "invoices", or "checkout/sessions" (or "checkout_sessions").
func (s *Stripe) Deny(resource string) { s.setDenied(resource, true) }

// Allow undoes Deny.
func (s *Stripe) Allow(resource string) { s.setDenied(resource, false) }

func (s *Stripe) setDenied(name string, denied bool) {
	s.lock()
	defer s.mu.Unlock()
	res, ok := resources[strings.Replace(name, "checkout_", "checkout/", 1)]
	if !ok {
		misuse("no such resource: %q", name)
	}
	if s.faults.denied == nil {
		s.faults.denied = map[kind]bool{}
	}
	s.faults.denied[res.kind] = denied
}

// permit refuses a kind of object that is denied; access is "read" or "write".
func (s *Stripe) permit(k kind, access string) {
	if s.faults.denied[k] {
		for _, res := range resources {
			if res.kind == k {
				refuse(forbidden("rak_" + res.permission + "_" + access))
			}
		}
	}
}

// AnswerAsOtherAccount makes lists empty and reads 404, as if the key belonged
// to another account.
func (s *Stripe) AnswerAsOtherAccount(other bool) {
	s.lock()
	defer s.mu.Unlock()
	s.faults.otherAccount = other
}

// Calls counts the requests since ResetCalls, failed ones included.
func (s *Stripe) Calls() int {
	s.lock()
	defer s.mu.Unlock()
	return s.faults.calls
}

// Record switches the log of requests on or off. It starts off.
func (s *Stripe) Record(on bool) {
	s.lock()
	defer s.mu.Unlock()
	s.faults.recording = on
}

// Requests returns the requests recorded since ResetCalls, oldest first.
func (s *Stripe) Requests() []Request {
	s.lock()
	defer s.mu.Unlock()
	return slices.Clone(s.faults.requests)
}

// ResetCalls clears the count and the log of requests.
func (s *Stripe) ResetCalls() {
	s.lock()
	defer s.mu.Unlock()
	s.faults.calls, s.faults.requests = 0, nil
}

// arrive counts a request whose form has been parsed, and returns the interceptor.
func (s *Stripe) arrive(r *http.Request) func(*http.Request) *Fault {
	s.lock()
	defer s.mu.Unlock()
	s.faults.calls++
	if s.faults.recording {
		s.faults.requests = append(s.faults.requests, Request{r.Method, r.URL.Path, r.URL.Query(), r.PostForm})
	}
	return s.faults.intercept
}
