// Package lambdaio turns Lambda's events into calls of ordinary handlers, and their results into Lambda's replies.
package lambdaio

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aws/aws-lambda-go/events"
)

// replyTime is kept back from the function's deadline, so that a stalled call ends in our own 5xx and its metric.
const replyTime = 500 * time.Millisecond

// HTTPHandler is a Lambda behind an API Gateway HTTP API, payload version 2.0.
type HTTPHandler func(context.Context, events.APIGatewayV2HTTPRequest) (events.APIGatewayV2HTTPResponse, error)

// HTTP adapts h. The body reaches it byte for byte, and a header is never split at its commas.
func HTTP(h http.Handler) HTTPHandler {
	return func(ctx context.Context, event events.APIGatewayV2HTTPRequest) (events.APIGatewayV2HTTPResponse, error) {
		if deadline, ok := ctx.Deadline(); ok {
			var cancel context.CancelFunc
			ctx, cancel = context.WithDeadline(ctx, deadline.Add(-replyTime))
			defer cancel()
		}
		w := &response{header: http.Header{}}
		h.ServeHTTP(w, request(event).WithContext(ctx))
		return w.event(), nil
	}
}

func request(event events.APIGatewayV2HTTPRequest) *http.Request {
	var body io.Reader = strings.NewReader(event.Body)
	if event.IsBase64Encoded {
		body = base64.NewDecoder(base64.StdEncoding, body)
	}
	r := &http.Request{
		Method: event.RequestContext.HTTP.Method,
		// The gateway has already decoded the path.
		URL:   &url.URL{Path: "/" + strings.TrimPrefix(event.RawPath, "/"), RawQuery: event.RawQueryString},
		Proto: "HTTP/1.1", ProtoMajor: 1, ProtoMinor: 1,
		Header: make(http.Header, len(event.Headers)), Body: io.NopCloser(body), ContentLength: -1,
		RemoteAddr: event.RequestContext.HTTP.SourceIP,
	}
	for name, value := range event.Headers {
		r.Header.Add(name, value)
	}
	if len(event.Cookies) > 0 {
		r.Header.Set("Cookie", strings.Join(event.Cookies, "; "))
	}
	r.Host, r.RequestURI = cmp.Or(r.Header.Get("Host"), event.RequestContext.DomainName), r.URL.RequestURI()
	return r
}

// response is an http.ResponseWriter that keeps what is written.
type response struct {
	header http.Header
	status int
	body   bytes.Buffer
}

func (w *response) Header() http.Header { return w.header }

func (w *response) WriteHeader(status int) { w.status = cmp.Or(w.status, status) }

func (w *response) Write(p []byte) (int, error) {
	w.WriteHeader(http.StatusOK)
	return w.body.Write(p)
}

func (w *response) event() events.APIGatewayV2HTTPResponse {
	out := events.APIGatewayV2HTTPResponse{StatusCode: cmp.Or(w.status, http.StatusOK), Headers: make(map[string]string, len(w.header))}
	for name, values := range w.header {
		if name == "Set-Cookie" {
			out.Cookies = values
		} else {
			out.Headers[name] = strings.Join(values, ", ")
		}
	}
	if out.IsBase64Encoded = !utf8.Valid(w.body.Bytes()); out.IsBase64Encoded {
		out.Body = base64.StdEncoding.EncodeToString(w.body.Bytes())
	} else {
		out.Body = w.body.String()
	}
	return out
}

// GatewayEvent makes the event that an HTTP API would for a request.
func GatewayEvent(method, target string, header http.Header, body []byte) events.APIGatewayV2HTTPRequest {
	path, query, _ := strings.Cut(target, "?")
	event := events.APIGatewayV2HTTPRequest{
		Version: "2.0", RouteKey: method + " " + path, RawPath: path, RawQueryString: query, Headers: map[string]string{}, Body: string(body),
	}
	event.RequestContext.Stage, event.RequestContext.HTTP.Method, event.RequestContext.HTTP.Path = "$default", method, path
	for name, values := range header {
		event.Headers[strings.ToLower(name)] = strings.Join(values, ",")
	}
	if !utf8.Valid(body) {
		event.Body, event.IsBase64Encoded = base64.StdEncoding.EncodeToString(body), true
	}
	return event
}
