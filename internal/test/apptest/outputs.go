package apptest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"sync"

	"github.com/paidup-dev/paidup/internal/notify"
	"github.com/paidup-dev/paidup/internal/ops/metric"
	"github.com/paidup-dev/paidup/internal/record"
)

// Received is a notification that the app has accepted.
type Received struct {
	notify.Payload
	Header http.Header
	Body   []byte
}

// Outputs plays the app, the mail server, CloudWatch and the log.
type Outputs struct {
	mu        sync.Mutex
	appStatus int
	received  []Received
	mails     []notify.Mail
	metrics   map[metric.Name][]int64
	log       bytes.Buffer
}

// AppAnswers sets the status that the app gives to notifications.
func (o *Outputs) AppAnswers(status int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.appStatus = status
}

// RoundTrip takes a notification.
func (o *Outputs) RoundTrip(r *http.Request) (*http.Response, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	got := Received{Header: r.Header}
	var err error
	if got.Body, err = io.ReadAll(r.Body); err != nil {
		return nil, err
	}
	if err := json.Unmarshal(got.Body, &got.Payload); err != nil {
		return nil, err
	}
	status := cmp.Or(o.appStatus, http.StatusOK)
	if status == http.StatusOK {
		o.received = append(o.received, got)
	}
	return &http.Response{StatusCode: status, Body: http.NoBody}, nil
}

// Notifications lists those that the app has accepted: of the given topics, or all.
func (o *Outputs) Notifications(topics ...record.Topic) []Received {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(o.received), func(r Received) bool { return len(topics) > 0 && !slices.Contains(topics, r.Type) })
}

func (o *Outputs) post(_ context.Context, m notify.Mail) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.mails = append(o.mails, m)
	return nil
}

// Mails lists the emails sent.
func (o *Outputs) Mails() []notify.Mail {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Clone(o.mails)
}

func (o *Outputs) measure(name metric.Name, value int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.metrics == nil {
		o.metrics = map[metric.Name][]int64{}
	}
	o.metrics[name] = append(o.metrics[name], value)
}

// Sum adds up a metric's values.
func (o *Outputs) Sum(name metric.Name) (sum int64) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, value := range o.metrics[name] {
		sum += value
	}
	return sum
}

// Last is a metric's latest value, or -1 if it has none.
func (o *Outputs) Last(name metric.Name) int64 {
	o.mu.Lock()
	defer o.mu.Unlock()
	if values := o.metrics[name]; len(values) > 0 {
		return values[len(values)-1]
	}
	return -1
}

// Write takes a log line.
func (o *Outputs) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.log.Write(p)
}

// Log is all that has been logged.
func (o *Outputs) Log() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.log.String()
}
