// The receiver verifies Stripe's webhooks and records them. It is wired by
// itself, so that the public function links no more than it may use.
package main

import (
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/sqs"

	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/aws/dynamo"
	"github.com/paidup-dev/paidup/internal/aws/lambdaio"
	"github.com/paidup-dev/paidup/internal/aws/queue"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/web/webhook"
)

func main() {
	rt := lambdaio.Init()
	s, cfg := rt.Settings, rt.Settings.LambdaAWS()
	queues := sqs.NewFromConfig(cfg)
	lanes := ledger.Lanes{Prompt: queue.New(queues, s.QueueURL)}
	if s.RoutineQueueURL != "" {
		lanes.Routine = queue.New(queues, s.RoutineQueueURL)
	}
	events := &ledger.Ledger{
		Store: dynamo.New(dynamodb.NewFromConfig(cfg), s.Table),
		Queue: lanes,
		Now:   time.Now, Live: s.Mode == config.Live,
	}
	secrets := signedSSM{AWS: cfg, Path: s.SecretsPath}
	lambda.Start(lambdaio.HTTP(webhook.New(events, secrets, rt.Metrics, rt.Log)))
}
