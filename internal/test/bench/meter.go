package bench

import (
	"bytes"
	"crypto/md5"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/paidup-dev/paidup/internal/sandbox/memtable"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
)

const emptyPoll = 20 * time.Millisecond

// meter counts the binaries' calls to AWS. It passes DynamoDB's on to the
// emulator, and is the queues itself: the emulator's slows down as it fills.
type meter struct {
	emulator string
	// table, if set, takes DynamoDB's calls instead.
	table string

	mu sync.Mutex
	// canned answers a receiver's calls at once, with no emulator behind them.
	canned bool
	// bill, if set, is shown each DynamoDB call that succeeded.
	bill  *bill
	calls map[string]int
	// queues holds each queue's messages by its URL.
	queues map[string][]events.SQSMessage
}

func (m *meter) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	_, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	status, reply, err := m.answer(r, operation)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	w.Header().Set("Content-Type", r.Header.Get("Content-Type"))
	w.WriteHeader(status)
	_, _ = w.Write(reply)
}

func (m *meter) answer(r *http.Request, operation string) (status int, reply []byte, err error) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return 0, nil, err
	}
	m.mu.Lock()
	if m.calls == nil {
		m.calls = map[string]int{}
	}
	m.calls[operation]++
	canned, bill, onwardURL := m.canned, m.bill, m.emulator
	if m.table != "" && memtable.IsRequest(r) {
		onwardURL = m.table
	}
	m.mu.Unlock()

	switch {
	case operation == "SendMessage":
		reply, err = m.send(body)
		return http.StatusOK, reply, err
	case operation == "ReceiveMessage":
		// The benchmark hands out every batch, so the processor's own poll finds none. SQS would take a second to say so.
		time.Sleep(emptyPoll)
		return http.StatusOK, []byte("{}"), nil
	case operation == "DeleteMessage":
		return http.StatusOK, []byte("{}"), nil
	case canned && operation == "GetParameter":
		return http.StatusOK, fmt.Appendf(nil, `{"Parameter":{"Value":%q}}`, sample.WebhookSecret), nil
	case canned:
		return http.StatusOK, []byte("{}"), nil
	}
	onward, err := http.NewRequestWithContext(r.Context(), r.Method, onwardURL+r.URL.Path, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	onward.Header = r.Header.Clone()
	res, err := http.DefaultClient.Do(onward)
	if err != nil {
		return 0, nil, err
	}
	defer res.Body.Close()
	if reply, err = io.ReadAll(res.Body); err == nil && bill != nil && res.StatusCode == http.StatusOK {
		err = bill.add(operation, body, reply)
	}
	return res.StatusCode, reply, err
}

func (m *meter) send(body []byte) ([]byte, error) {
	var in struct{ MessageBody, QueueURL string }
	if err := json.Unmarshal(body, &in); err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	id := strconv.Itoa(m.calls["SendMessage"])
	if m.queues == nil {
		m.queues = map[string][]events.SQSMessage{}
	}
	m.queues[in.QueueURL] = append(m.queues[in.QueueURL], events.SQSMessage{MessageId: id, ReceiptHandle: id, Body: in.MessageBody})
	return fmt.Appendf(nil, `{"MessageId":%q,"MD5OfMessageBody":"%x"}`, id, md5.Sum([]byte(in.MessageBody))), nil
}

// receive takes up to n messages off the queue.
func (m *meter) receive(url string, n int) []events.SQSMessage {
	m.mu.Lock()
	defer m.mu.Unlock()
	n = min(n, len(m.queues[url]))
	batch := m.queues[url][:n]
	m.queues[url] = m.queues[url][n:]
	return batch
}

// set changes the meter's settings.
func (m *meter) set(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

// take returns the calls by operation since the last take, and their total.
func (m *meter) take() (calls map[string]int, total int) {
	m.set(func() { calls, m.calls = m.calls, nil })
	for _, n := range calls {
		total += n
	}
	return calls, total
}
