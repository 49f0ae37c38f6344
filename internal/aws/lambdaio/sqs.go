package lambdaio

import (
	"context"

	"github.com/aws/aws-lambda-go/events"

	"github.com/paidup-dev/paidup/internal/aws/queue"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/record"
)

// SQSHandler is a Lambda on a queue, with ReportBatchItemFailures.
type SQSHandler func(context.Context, events.SQSEvent) (events.SQSEventResponse, error)

// SQS adapts process, which returns the messages that must stay on the queue. Lambda deletes the rest.
func SQS(process func(context.Context, []ledger.Message) []ledger.Message) SQSHandler {
	return func(ctx context.Context, event events.SQSEvent) (events.SQSEventResponse, error) {
		batch := make([]ledger.Message, len(event.Records))
		for i, r := range event.Records {
			batch[i] = queue.Message(r.MessageId, r.ReceiptHandle, r.Body, r.Attributes)
		}
		response := events.SQSEventResponse{BatchItemFailures: []events.SQSBatchItemFailure{}}
		for _, m := range process(ctx, batch) {
			response.BatchItemFailures = append(response.BatchItemFailures, events.SQSBatchItemFailure{ItemIdentifier: m.ID})
		}
		return response, nil
	}
}

// Notifications adapts deliver to the queue of notifications. An error returns the whole batch to the queue.
func Notifications(deliver func(context.Context, []record.Key) error) SQSHandler {
	return func(ctx context.Context, event events.SQSEvent) (events.SQSEventResponse, error) {
		var keys []record.Key
		for _, r := range event.Records {
			keys = append(keys, queue.NotificationKeys(r.Body)...)
		}
		return events.SQSEventResponse{BatchItemFailures: []events.SQSBatchItemFailure{}}, deliver(ctx, keys)
	}
}
