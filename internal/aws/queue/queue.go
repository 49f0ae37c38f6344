// Package queue carries triggers over SQS FIFO queues, and the keys of notifications over a standard one.
package queue

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/record"
)

const (
	// callTimeout bounds each call with its retries. The SDK has no read timeout of its own.
	callTimeout = 5 * time.Second
	// maxBatch is SQS's limit on one receive.
	maxBatch = 10
	// receiveCount is the attribute in which SQS counts a message's receives.
	receiveCount = types.MessageSystemAttributeNameApproximateReceiveCount
)

// Queue is one FIFO queue.
type Queue struct {
	client *sqs.Client
	url    string
}

// New returns the queue at that URL.
func New(client *sqs.Client, url string) *Queue { return &Queue{client: client, url: url} }

func call[In, Out any](ctx context.Context, op func(context.Context, *In, ...func(*sqs.Options)) (*Out, error), in *In) (*Out, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	return op(ctx, in)
}

// triggerBody is a message's body.
type triggerBody struct {
	record.Trigger
	Hints record.Hints `json:"hints,omitzero"`
}

// Send queues a trigger behind the others of its group.
func (q *Queue) Send(ctx context.Context, t record.Trigger) error {
	body, err := json.Marshal(triggerBody{t, t.Hints})
	if err != nil {
		return err
	}
	_, err = call(ctx, q.client.SendMessage, &sqs.SendMessageInput{
		QueueUrl: &q.url, MessageBody: aws.String(string(body)),
		// A Stripe id can be longer than a group id may be.
		MessageGroupId: aws.String(record.Digest(t.Group())),
		// SQS silently drops a repeated id for five minutes, which would swallow a replay.
		MessageDeduplicationId: aws.String(rand.Text()),
	})
	if err != nil {
		return fmt.Errorf("queue event %s: %w", t.ID, err)
	}
	return nil
}

// Delay hides a received message, and so its group, for d from now.
func (q *Queue) Delay(ctx context.Context, m ledger.Message, d time.Duration) error {
	_, err := call(ctx, q.client.ChangeMessageVisibility, &sqs.ChangeMessageVisibilityInput{
		QueueUrl: &q.url, ReceiptHandle: &m.Receipt, VisibilityTimeout: int32(d / time.Second),
	})
	return err
}

// Delete removes a received message.
func (q *Queue) Delete(ctx context.Context, m ledger.Message) error {
	_, err := call(ctx, q.client.DeleteMessage, &sqs.DeleteMessageInput{QueueUrl: &q.url, ReceiptHandle: &m.Receipt})
	return err
}

// Receive takes up to ten messages, waiting a whole number of seconds, under five, for the first.
func (q *Queue) Receive(ctx context.Context, wait time.Duration) ([]ledger.Message, error) {
	out, err := call(ctx, q.client.ReceiveMessage, &sqs.ReceiveMessageInput{
		QueueUrl: &q.url, MaxNumberOfMessages: maxBatch, WaitTimeSeconds: int32(wait / time.Second),
		MessageSystemAttributeNames: []types.MessageSystemAttributeName{receiveCount},
	})
	if err != nil {
		return nil, fmt.Errorf("receive messages: %w", err)
	}
	messages := make([]ledger.Message, len(out.Messages))
	for i, m := range out.Messages {
		messages[i] = Message(aws.ToString(m.MessageId), aws.ToString(m.ReceiptHandle), aws.ToString(m.Body), m.Attributes)
	}
	return messages, nil
}

// Message reads an SQS message, from a receive or from a Lambda event. A body
// that is not a trigger gives a message whose trigger has no id.
func Message(id, receipt, body string, attributes map[string]string) ledger.Message {
	m := ledger.Message{ID: id, Receipt: receipt}
	m.Receives, _ = strconv.Atoi(attributes[string(receiveCount)])
	var decoded triggerBody
	if json.Unmarshal([]byte(body), &decoded) == nil {
		m.Trigger = decoded.Trigger
		m.Trigger.Hints = decoded.Hints
	}
	return m
}

// Depth counts the queue's messages, in flight or not. SQS's count can lag by a minute.
func (q *Queue) Depth(ctx context.Context) (int, error) {
	names := []types.QueueAttributeName{
		types.QueueAttributeNameApproximateNumberOfMessages, types.QueueAttributeNameApproximateNumberOfMessagesNotVisible,
	}
	out, err := call(ctx, q.client.GetQueueAttributes, &sqs.GetQueueAttributesInput{QueueUrl: &q.url, AttributeNames: names})
	if err != nil {
		return 0, fmt.Errorf("count messages: %w", err)
	}
	depth := 0
	for _, name := range names {
		n, err := strconv.Atoi(out.Attributes[string(name)])
		if err != nil {
			return 0, fmt.Errorf("count messages: %w", err)
		}
		depth += n
	}
	return depth, nil
}
