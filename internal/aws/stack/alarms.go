package stack

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/sns"
)

// Audience counts a topic's subscriptions. A pending one receives nothing.
type Audience struct{ Confirmed, Pending int }

// AudienceOf reads who is subscribed to an SNS topic.
func AudienceOf(ctx context.Context, cfg aws.Config, topic string) (Audience, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	var audience Audience
	pages := sns.NewListSubscriptionsByTopicPaginator(sns.NewFromConfig(cfg), &sns.ListSubscriptionsByTopicInput{TopicArn: &topic})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return audience, fmt.Errorf("list the subscriptions to %s: %w", topic, err)
		}
		for _, subscription := range page.Subscriptions {
			// In place of an ARN, SNS gives "PendingConfirmation", or "Deleted" for someone who has unsubscribed.
			if id := aws.ToString(subscription.SubscriptionArn); arn.IsARN(id) {
				audience.Confirmed++
			} else if id == "PendingConfirmation" {
				audience.Pending++
			}
		}
	}
	return audience, nil
}
