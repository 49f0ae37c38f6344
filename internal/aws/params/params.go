// Package params keeps paidup's secrets in SSM Parameter Store.
package params

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	"github.com/aws/aws-sdk-go-v2/service/ssm/types"

	"github.com/paidup-dev/paidup/internal/ops/secret"
)

// callTimeout bounds each call with its retries. The SDK has no read timeout of its own.
const callTimeout = 6 * time.Second

// Secrets keeps secrets as SecureString parameters under a path.
type Secrets struct {
	Client *ssm.Client
	Path   string
}

// Get implements secret.Source.
func (s Secrets) Get(ctx context.Context, name secret.Name) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	out, err := s.Client.GetParameter(ctx, &ssm.GetParameterInput{Name: aws.String(name.Under(s.Path)), WithDecryption: aws.Bool(true)})
	if _, absent := errors.AsType[*types.ParameterNotFound](err); absent {
		return "", fmt.Errorf("the secret %s %w", name, secret.ErrNotSet)
	} else if err != nil {
		return "", fmt.Errorf("read %s: %w", name.Under(s.Path), err)
	}
	return aws.ToString(out.Parameter.Value), nil
}

// Put stores a secret, replacing any before it.
func (s Secrets) Put(ctx context.Context, name secret.Name, value string) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	_, err := s.Client.PutParameter(ctx, &ssm.PutParameterInput{
		Name: aws.String(name.Under(s.Path)), Value: &value, Type: types.ParameterTypeSecureString, Overwrite: aws.Bool(true),
	})
	if err != nil {
		return fmt.Errorf("store %s: %w", name.Under(s.Path), err)
	}
	return nil
}
