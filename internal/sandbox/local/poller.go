package local

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/aws/lambdaio"
)

// Poller does the work of Lambda's event source: it takes batches off the queue,
// invokes the handler with an SQS event, and deletes what the handler did not report.
type Poller struct {
	client  *sqs.Client
	url     string
	handler lambdaio.SQSHandler
}

// NewPoller returns a poller for an emulator's queue.
func NewPoller(endpoint, url string, handler lambdaio.SQSHandler) *Poller {
	return &Poller{client: sqs.NewFromConfig(config.EmulatorAWS(endpoint)), url: url, handler: handler}
}

// Once handles one batch, waiting whole seconds for it, and says how many messages it had.
func (p *Poller) Once(ctx context.Context, wait time.Duration) (int, error) {
	out, err := p.client.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		QueueUrl: &p.url, MaxNumberOfMessages: 10, WaitTimeSeconds: int32(wait / time.Second),
		MessageSystemAttributeNames: []types.MessageSystemAttributeName{types.MessageSystemAttributeNameAll},
	})
	if err != nil || len(out.Messages) == 0 {
		return 0, err
	}
	var event events.SQSEvent
	for _, m := range out.Messages {
		event.Records = append(event.Records, events.SQSMessage{
			MessageId: aws.ToString(m.MessageId), ReceiptHandle: aws.ToString(m.ReceiptHandle),
			Body: aws.ToString(m.Body), Attributes: m.Attributes, EventSource: "aws:sqs",
		})
	}
	response, err := p.handler(ctx, event)
	if err != nil {
		return len(event.Records), err
	}
	done := &sqs.DeleteMessageBatchInput{QueueUrl: &p.url}
	for i, m := range event.Records {
		if !slices.Contains(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: m.MessageId}) {
			done.Entries = append(done.Entries, types.DeleteMessageBatchRequestEntry{Id: aws.String(strconv.Itoa(i)), ReceiptHandle: &m.ReceiptHandle})
		}
	}
	if len(done.Entries) > 0 {
		_, err = p.client.DeleteMessageBatch(ctx, done) // One that is not deleted comes back, as it would in Lambda.
	}
	return len(event.Records), err
}

// Drain handles batches until none is ready.
func (p *Poller) Drain(ctx context.Context) error {
	for {
		if n, err := p.Once(ctx, 0); err != nil || n == 0 {
			return err
		}
	}
}
