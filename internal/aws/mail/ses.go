// Package mail sends email through Amazon SES.
package mail

import (
	"context"
	"errors"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sesv2"
	"github.com/aws/aws-sdk-go-v2/service/sesv2/types"
	"github.com/aws/smithy-go"

	"github.com/paidup-dev/paidup/internal/notify"
)

// SES sends from one verified address.
type SES struct {
	Client *sesv2.Client
	From   string
}

// Post sends one email.
func (s SES) Post(ctx context.Context, m notify.Mail) error {
	content := func(text string) *types.Content { return &types.Content{Data: &text, Charset: aws.String("UTF-8")} }
	_, err := s.Client.SendEmail(ctx, &sesv2.SendEmailInput{
		FromEmailAddress: &s.From,
		Destination:      &types.Destination{ToAddresses: []string{m.To}},
		Content:          &types.EmailContent{Simple: &types.Message{Subject: content(m.Subject), Body: &types.Body{Text: content(m.Body)}}},
	})
	// SES's message can quote the customer's address, which must reach neither the table nor the logs.
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return fmt.Errorf("SES refused the email: %s", refusal.ErrorCode())
	}
	return err
}
