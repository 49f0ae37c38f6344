// Package stack finds a deployment's settings, and who is working on it, with the usual AWS credentials.
package stack

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/paidup-dev/paidup/internal/app/config"
)

// callTimeout bounds each call with its retries. The SDK has no read timeout of its own.
const callTimeout = 20 * time.Second

// Settings reads a stack's outputs and parameters.
func Settings(ctx context.Context, cfg aws.Config, name string) (config.Settings, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	out, err := cloudformation.NewFromConfig(cfg).DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &name})
	if err != nil {
		return config.Settings{}, fmt.Errorf("the stack %s could not be read in %s; check its name, the region and your AWS credentials: %w", name, cfg.Region, err)
	}
	values := map[string]string{}
	for _, stack := range out.Stacks {
		for _, p := range stack.Parameters {
			values[aws.ToString(p.ParameterKey)] = aws.ToString(p.ParameterValue)
		}
		for _, o := range stack.Outputs {
			values[aws.ToString(o.OutputKey)] = aws.ToString(o.OutputValue)
		}
	}
	s := config.Settings{
		Stack: name, Mode: config.Mode(values["StripeMode"]), URL: values["Url"], Table: values["TableName"],
		QueueURL: values["QueueUrl"], DeadLetterURL: values["DeadLetterQueueUrl"], SecretsPath: values["SecretsPath"],
		AlarmTopic: values["AlarmTopicArn"], NotifyURL: values["NotifyUrl"], EmailFrom: values["EmailFrom"], Console: values["Console"] == "true",
		RoutineQueueURL: values["RoutineQueueUrl"], NotificationQueueURL: values["NotificationQueueUrl"],
		ExistingTable: values["ExistingTable"], AlarmEmail: values["AlarmEmail"],
	}
	// One that is absent reads as zero, which means the default.
	s.ReadsPerSecond, _ = strconv.Atoi(values["StripeReadsPerSecond"])
	s.RoutineConcurrency, _ = strconv.Atoi(values["RoutineConcurrency"])
	s.Rates.API, _ = strconv.Atoi(values["ApiRateLimit"])
	s.Rates.Webhooks, _ = strconv.Atoi(values["WebhookRateLimit"])
	s.Rates.APIReserved, _ = strconv.Atoi(values["ApiReservedConcurrency"])
	if s.Table == "" || s.QueueURL == "" || s.SecretsPath == "" {
		return s, fmt.Errorf("the stack %s has none of paidup's outputs: it is another stack, or its deployment has not finished", name)
	}
	return s, nil
}

// Identity is the ARN of whoever the credentials belong to.
func Identity(ctx context.Context, cfg aws.Config) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	out, err := sts.NewFromConfig(cfg).GetCallerIdentity(ctx, &sts.GetCallerIdentityInput{})
	if err != nil {
		return "", fmt.Errorf("your AWS identity could not be read, and it is needed for the record: %w", err)
	}
	return aws.ToString(out.Arn), nil
}
