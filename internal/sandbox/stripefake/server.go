package stripefake

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"strconv"
)

type reply struct {
	status  int // 0 means that the connection is dropped
	body    []byte
	foreign bool // it comes from a proxy, so it has no Request-Id
}

func (s *Stripe) setHeaders(h http.Header, r *http.Request, answer reply) {
	if !answer.foreign {
		h.Set("Request-Id", fmt.Sprintf("req_%06d", s.served.Add(1)))
	}
	h.Set("Content-Type", "application/json")
	h.Set("Stripe-Version", versionOf(r))
}

// ServeHTTP answers a request to Stripe's API. Paths begin with /v1/.
func (s *Stripe) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer := s.respond(r, before)
	if answer.status == 0 {
		panic(http.ErrAbortHandler)
	}
	s.setHeaders(w.Header(), r, answer)
	w.Header().Set("Content-Length", strconv.Itoa(len(answer.body)))
	w.WriteHeader(answer.status)
	_, _ = w.Write(answer.body) // a client that has gone needs no answer
}

// RoundTrip answers a request in the calling goroutine, whatever its host, so
// an http.Client whose Transport is the Stripe needs no socket. In the account's own
// version, its objects leave out most of the fields that paidup does not read.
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
	answer := s.respond(served, lean)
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
	s.setHeaders(resp.Header, r, answer)
	return resp, nil
}

// respond answers a request, in the shape own if it is for the account's own version.
func (s *Stripe) respond(r *http.Request, own shape) reply {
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

	body, afterRead, err := s.handle(r, own)
	if afterRead != nil {
		afterRead(r)
	}
	if err != nil {
		return err.reply()
	}
	return reply{status: http.StatusOK, body: encode(body)}
}

func (s *Stripe) handle(r *http.Request, own shape) (body any, afterRead func(*http.Request), err *apiError) {
	s.lock()
	defer s.mu.Unlock()
	body, err = answering(func() any {
		if !s.authorized(r) {
			refuse(errorFor(http.StatusUnauthorized))
		}
		if version := versionOf(r); version == APIVersion {
			s.shape = own
		} else if s.shape = shapeOf(version); CheckVersion(version) != nil {
			refuse(badRequest("", "", "Invalid Stripe API version: %s", version))
		}
		return s.route(r)
	})
	return body, s.faults.afterRead, err
}

func (s *Stripe) authorized(r *http.Request) bool {
	if user, _, ok := r.BasicAuth(); ok {
		return user == s.Key()
	}
	return r.Header.Get("Authorization") == "Bearer "+s.Key()
}
