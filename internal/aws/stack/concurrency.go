package stack

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
)

// Concurrency is how many of an account's functions may run at once in a region.
type Concurrency struct {
	Quota int
	// Unreserved is the part that functions with no reservation share.
	Unreserved int
}

// ConcurrencyOf reads the account's quota in the configured region.
func ConcurrencyOf(ctx context.Context, cfg aws.Config) (Concurrency, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	out, err := lambda.NewFromConfig(cfg).GetAccountSettings(ctx, &lambda.GetAccountSettingsInput{})
	if err == nil && out.AccountLimit == nil {
		err = errors.New("the reply has no limits")
	}
	if err != nil {
		return Concurrency{}, fmt.Errorf("read Lambda's concurrency quota: %w", err)
	}
	limit := out.AccountLimit
	return Concurrency{Quota: int(limit.ConcurrentExecutions), Unreserved: int(aws.ToInt32(limit.UnreservedConcurrentExecutions))}, nil
}
