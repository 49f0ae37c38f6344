// Package local runs the production handlers in one process, with the table and the
// queues in memory and the rest of AWS in an embedded emulator. It serves paidup dev,
// the demo and the tests, and is never linked into a function.
package local

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/sivchari/kumo"

	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/aws/dynamo"
)

// Emulator returns the loopback address of the embedded DynamoDB, SQS, SSM and
// SES, starting them on first use. Their state is global to the process, so
// there is one for its whole life.
var Emulator = sync.OnceValue(func() string { return kumo.NewServer().URL })

// Provision makes a table and two queues with new names at an emulator, and returns their settings.
func Provision(ctx context.Context, endpoint string) (config.Settings, error) {
	name := "paidup-" + strings.ToLower(rand.Text()[:10])
	s := config.Settings{Stack: name, Mode: config.Test, Table: name, SecretsPath: "/paidup/" + name, AWSEndpoint: endpoint}
	cfg := config.EmulatorAWS(endpoint)
	if _, err := dynamodb.NewFromConfig(cfg).CreateTable(ctx, dynamo.Schema(name)); err != nil {
		return s, fmt.Errorf("create the table: %w", err)
	}
	var events, dead error
	s.QueueURL, events = createQueue(ctx, endpoint, name+".fifo", 0)
	s.DeadLetterURL, dead = createQueue(ctx, endpoint, name+"-dead.fifo", 0)
	return s, cmp.Or(events, dead)
}

// addQueues makes the queues that a deployment has besides those of Provision.
func addQueues(ctx context.Context, s *config.Settings, limits Limits) (err error) {
	s.RoutineConcurrency, s.ReadsPerSecond = limits.Routine, limits.ReadsPerSecond
	if s.RoutineQueueURL, err = createQueue(ctx, s.AWSEndpoint, s.Stack+"-routine.fifo", limits.RoutineDelay); err != nil || s.NotifyURL == "" {
		return err
	}
	s.NotificationQueueURL, err = createQueue(ctx, s.AWSEndpoint, s.Stack+"-notifications", 0)
	return err
}

func createQueue(ctx context.Context, endpoint, name string, delay time.Duration) (url string, err error) {
	attributes := map[string]string{"VisibilityTimeout": "60", "DelaySeconds": strconv.Itoa(int(delay / time.Second))}
	if strings.HasSuffix(name, ".fifo") {
		attributes["FifoQueue"] = "true"
	}
	out, err := sqs.NewFromConfig(config.EmulatorAWS(endpoint)).CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: &name, Attributes: attributes})
	if err != nil {
		return "", fmt.Errorf("create the queue %s: %w", name, err)
	}
	return aws.ToString(out.QueueUrl), nil
}
