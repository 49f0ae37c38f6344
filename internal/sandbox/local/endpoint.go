package local

import (
	"bytes"
	"context"
	"crypto/md5" //nolint:gosec // SQS's checksum, which the SDK checks.
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httputil"
	"net/url"

	awsqueue "github.com/paidup-dev/paidup/internal/aws/queue"
	"github.com/paidup-dev/paidup/internal/sandbox/memtable"
)

// maxMessage is SQS's limit on a request.
const maxMessage = 1 << 20

// share gives other processes one AWS endpoint until the context ends. DynamoDB is the
// table in memory, what they send goes on the queues in memory, and the rest is the emulator.
func (in *Instance) share(ctx context.Context) error {
	emulator, err := url.Parse(in.Settings.AWSEndpoint)
	if err != nil {
		return err
	}
	server, err := Listen(ctx, AnyPort)
	if err != nil {
		return err
	}
	rest := httputil.NewSingleHostReverseProxy(emulator)
	var endpoint http.Handler = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if memtable.IsRequest(r) {
			in.Table.ServeHTTP(w, r)
		} else if !in.tookMessage(w, r) {
			rest.ServeHTTP(w, r)
		}
	})
	if in.kept != nil {
		endpoint = in.kept.Saving(endpoint)
	}
	go server.Serve(endpoint) //nolint:errcheck // If it stops, every command says so.
	in.Settings.AWSEndpoint = server.URL
	return nil
}

// tookMessage answers a SendMessage for a queue in memory. It leaves any other request to be read again.
func (in *Instance) tookMessage(w http.ResponseWriter, r *http.Request) bool {
	if r.Header.Get("X-Amz-Target") != "AmazonSQS.SendMessage" || in.queues.handedOver.Load() {
		return false
	}
	var send struct{ QueueURL, MessageBody string }
	body, err := io.ReadAll(io.LimitReader(r.Body, maxMessage))
	if r.Body = io.NopCloser(bytes.NewReader(body)); err != nil || json.Unmarshal(body, &send) != nil {
		return false
	}
	switch trigger := awsqueue.Message("", "", send.MessageBody, nil).Trigger; send.QueueURL {
	case in.Settings.QueueURL:
		in.queues.prompt.send(trigger, trigger.Group())
	case in.Settings.RoutineQueueURL:
		in.queues.routine.send(trigger, trigger.Group())
	case in.Settings.NotificationQueueURL:
		in.queues.notifications.send(awsqueue.NotificationKeys(send.MessageBody), "")
	default:
		return false
	}
	w.Header().Set("Content-Type", "application/x-amz-json-1.0")
	_, _ = fmt.Fprintf(w, `{"MessageId": "local", "MD5OfMessageBody": "%x"}`, md5.Sum([]byte(send.MessageBody))) //nolint:gosec // As above.
	return true
}
