package stripefake

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"
)

// deliveryTimeout keeps a stuck endpoint from holding Deliver for ever.
const deliveryTimeout = 30 * time.Second

// ErrNotSent is a Delivery's error when there is no endpoint, or the endpoint
// is disabled or does not subscribe to the event. Such an event is not retried.
var ErrNotSent = errors.New("stripefake: no enabled endpoint subscribes to the event")

// Delivery is the result of posting one event.
type Delivery struct {
	Event  Event
	Status int   // 0 if there was no answer
	Err    error // why there was no answer
}

// OK reports whether the endpoint acknowledged the event.
func (d Delivery) OK() bool { return d.Err == nil && d.Status/100 == 2 }

// Sign returns a Stripe-Signature header with one v1 signature for each secret.
func Sign(body []byte, at time.Time, secrets ...string) string {
	timestamp := strconv.FormatInt(at.Unix(), 10)
	signature := []byte("t=" + timestamp)
	for _, secret := range secrets {
		mac := hmac.New(sha256.New, []byte(secret))
		mac.Write([]byte(timestamp + "."))
		mac.Write(body)
		signature = hex.AppendEncode(append(signature, ",v1="...), mac.Sum(nil))
	}
	return string(signature)
}

// NewDeliveryClient returns a client that, like Stripe, follows no redirect.
// It keeps no connection, so nothing outlives a delivery.
func NewDeliveryClient(timeout time.Duration) *http.Client {
	return &http.Client{
		Transport:     &http.Transport{DisableKeepAlives: true},
		Timeout:       timeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// SetEndpoint says where Deliver posts, and with which secret it signs. The API
// does not list this endpoint.
func (s *Stripe) SetEndpoint(url, secret string) {
	s.lock()
	defer s.mu.Unlock()
	s.target = &endpoint{url: url, secret: secret, events: []string{allEvents}}
}

// SetDeliveryClient replaces the client that Deliver posts with.
func (s *Stripe) SetDeliveryClient(client *http.Client) {
	s.lock()
	defer s.mu.Unlock()
	s.client = client
}

// Deliver posts the events in order, each signed at the present time. Those
// that are sent and not acknowledged are kept for RetryFailed.
func (s *Stripe) Deliver(ctx context.Context, events ...Event) []Delivery {
	deliveries := make([]Delivery, len(events))
	for i, e := range events {
		d := Delivery{Event: e}
		d.Status, d.Err = s.post(ctx, e)
		if !d.OK() && !errors.Is(d.Err, ErrNotSent) {
			s.lock()
			s.failed = append(s.failed, e)
			s.mu.Unlock()
		}
		deliveries[i] = d
	}
	return deliveries
}

// RetryFailed delivers each failed delivery again.
func (s *Stripe) RetryFailed(ctx context.Context) []Delivery {
	s.lock()
	failed := s.failed
	s.failed = nil
	s.mu.Unlock()
	return s.Deliver(ctx, failed...)
}

func (s *Stripe) post(ctx context.Context, e Event) (status int, err error) {
	s.lock()
	if s.target == nil || !s.target.accepts(e.Type) {
		s.mu.Unlock()
		return 0, ErrNotSent
	}
	url, secret, client := s.target.url, s.target.secret, s.client
	s.mu.Unlock()
	return Post(ctx, client, url, e, Sign(e.Body, s.Now(), secret))
}

// Post sends an event with a Stripe-Signature header, and returns the status of the answer.
func Post(ctx context.Context, client *http.Client, url string, e Event, signature string) (status int, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(e.Body))
	if err != nil {
		return 0, fmt.Errorf("deliver %s: %w", e.ID, err)
	}
	req.Header.Set("Content-Type", "application/json; charset=utf-8")
	req.Header.Set("Stripe-Signature", signature)
	resp, err := client.Do(req)
	if err != nil {
		return 0, fmt.Errorf("deliver %s: %w", e.ID, err)
	}
	defer func() { _ = resp.Body.Close() }()
	_, _ = io.Copy(io.Discard, resp.Body) // only the status counts
	return resp.StatusCode, nil
}
