package queue

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/paidup-dev/paidup/internal/record"
)

// Notifications is a standard queue. Each message lists the keys of one commit's notifications.
type Notifications struct {
	Client *sqs.Client
	URL    string
}

// Send implements notify.Queue.
func (q Notifications) Send(ctx context.Context, keys []record.Key) error {
	body, err := json.Marshal(keys)
	if err == nil {
		_, err = call(ctx, q.Client.SendMessage, &sqs.SendMessageInput{QueueUrl: &q.URL, MessageBody: aws.String(string(body))})
	}
	if err != nil {
		return fmt.Errorf("queue notifications: %w", err)
	}
	return nil
}

// NotificationKeys reads a message's body. One that is not ours has none.
func NotificationKeys(body string) (keys []record.Key) {
	if json.Unmarshal([]byte(body), &keys) != nil {
		return nil
	}
	return keys
}
