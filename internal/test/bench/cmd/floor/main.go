// Command floor is the least that a receiver can be: with the receiver's own
// libraries it verifies, puts and sends, and does nothing else. Its secret is in
// its environment, and it emits no metric. The benchmark holds the receiver against it.
package main

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/paidup-dev/paidup/internal/app/config"
)

func main() {
	cfg := config.Settings{AWSEndpoint: os.Getenv("PAIDUP_AWS_ENDPOINT")}.LambdaAWS()
	table, queue := dynamodb.NewFromConfig(cfg), sqs.NewFromConfig(cfg)
	tableName, queueURL, secret := os.Getenv("PAIDUP_TABLE"), os.Getenv("PAIDUP_QUEUE_URL"), []byte(os.Getenv("SECRET"))

	lambda.Start(func(ctx context.Context, r events.APIGatewayV2HTTPRequest) (events.APIGatewayV2HTTPResponse, error) {
		signed, signature, _ := strings.Cut(strings.TrimPrefix(r.Headers["stripe-signature"], "t="), ",v1=")
		body, mac := []byte(r.Body), hmac.New(sha256.New, secret)
		mac.Write([]byte(signed + "."))
		mac.Write(body)
		var event struct {
			ID string `json:"id"`
		}
		if valid := hmac.Equal(fmt.Appendf(nil, "%x", mac.Sum(nil)), []byte(signature)) && json.Unmarshal(body, &event) == nil; !valid {
			return events.APIGatewayV2HTTPResponse{StatusCode: http.StatusBadRequest}, nil
		}
		_, err := table.PutItem(ctx, &dynamodb.PutItemInput{
			TableName: &tableName, ConditionExpression: aws.String("attribute_not_exists(pk)"),
			Item: map[string]types.AttributeValue{"pk": &types.AttributeValueMemberS{Value: event.ID}},
		})
		if err == nil {
			_, err = queue.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: &queueURL, MessageBody: &event.ID, MessageGroupId: &event.ID, MessageDeduplicationId: &event.ID})
		}
		return events.APIGatewayV2HTTPResponse{StatusCode: http.StatusOK}, err
	})
}
