package doctor

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/paidup-dev/paidup/internal/aws/stack"
	"github.com/paidup-dev/paidup/internal/cli/setup"
)

const (
	// ampleConcurrency is what Lambda keeps unreserved, so no reservation can be made with less.
	ampleConcurrency = 100

	askForQuota      = "in Service Quotas, under AWS Lambda, ask for 1,000 concurrent executions"
	acceptParameters = "run paidup setup --accept-parameters"
)

// deployed reports whether the installation is a stack, and not paidup dev.
func (v *visit) deployed() bool { return v.App.Settings.AlarmTopic != "" }

func (v *visit) parameters(ctx context.Context) (Check, error) {
	if !v.deployed() {
		return found(NotChecked, "this installation is not a stack"), nil
	}
	switch changes, unnoted, err := setup.ParameterChanges(ctx, v.App); {
	case err != nil:
		return Check{}, err
	case len(changes) > 0:
		return found(Problem, "%s", strings.Join(changes, "; ")).
			mend("remove any value saved in samconfig.toml, and deploy with the old one in --parameter-overrides; or, if the change was meant, " + acceptParameters), nil
	case len(unnoted) > 0:
		return found(Warning, "a deploy that undid %s would go unnoticed", some(unnoted)).mend(runSetup), nil
	}
	return found(OK, "no deploy has undone one"), nil
}

func (v *visit) concurrency(ctx context.Context) (Check, error) {
	if !v.deployed() {
		return found(NotChecked, "this installation does not run on Lambda"), nil
	}
	rates := v.App.Settings.Rates
	switch c, err := v.Concurrency(ctx); {
	case err != nil:
		// Credentials that are enough for everything else may not be enough for this.
		return found(NotChecked, "it needs lambda:GetAccountSettings: %v", err), nil
	case rates.Webhooks > stack.WebhookShare(c.Unreserved):
		return found(Warning, "Lambda allows the region's functions %d requests a second in all, and a storm of %d deliveries a second would leave too few for the rest",
			c.Unreserved*stack.RequestsPerUnit, rates.Webhooks).
			mend(fmt.Sprintf("deploy with WebhookRateLimit=%d, or %s", stack.WebhookShare(c.Unreserved), askForQuota)), nil
	case c.Unreserved < ampleConcurrency:
		return found(Warning, "all of the region's functions share %d at once and %d requests a second, so a burst can throttle access checks",
			c.Unreserved, c.Unreserved*stack.RequestsPerUnit).mend(askForQuota), nil
	case rates.APIReserved > 0 && rates.API > rates.APIReserved*stack.RequestsPerUnit:
		return found(Warning, "a reservation of %d allows the api function %d requests a second, which is under ApiRateLimit, %d",
			rates.APIReserved, rates.APIReserved*stack.RequestsPerUnit, rates.API).
			mend(fmt.Sprintf("deploy with ApiReservedConcurrency=%d", (rates.API+stack.RequestsPerUnit-1)/stack.RequestsPerUnit)), nil
	default:
		return found(OK, "the region's quota is %d, with %d unreserved, which allows a WebhookRateLimit of up to %d", c.Quota, c.Unreserved, stack.WebhookShare(c.Unreserved)), nil
	}
}

func (v *visit) alarms(ctx context.Context) (Check, error) {
	if !v.deployed() {
		return found(NotChecked, "this installation has no alarms"), nil
	}
	s := v.App.Settings
	topic, err := arn.Parse(s.AlarmTopic)
	if err != nil {
		return Check{}, fmt.Errorf("read the alarm topic %q: %w", s.AlarmTopic, err)
	}
	// Deploying the same AlarmEmail again does not remake a subscription that SNS has deleted.
	subscribe := fmt.Sprintf("run aws sns subscribe --region %s --topic-arn %s --protocol email --notification-endpoint '%s'",
		topic.Region, topic, strings.ReplaceAll(cmp.Or(s.AlarmEmail, "ADDRESS"), "'", `'\''`))
	switch audience, err := v.Audience(ctx, s.AlarmTopic); {
	case err != nil:
		return Check{}, err
	case audience.Confirmed > 0:
		return found(OK, "confirmed subscriptions: %d", audience.Confirmed), nil
	case audience.Pending > 0:
		return found(Problem, "the subscription has not been confirmed, so nobody would hear an alarm").
			mend("follow the link in the email from AWS Notifications; for another email, " + subscribe), nil
	case s.AlarmEmail != "":
		return found(Problem, "the subscription of %s has lapsed, so nobody would hear an alarm", s.AlarmEmail).
			mend(subscribe + " and follow the link in its email within 48 hours"), nil
	}
	return found(Problem, "nobody is subscribed, so nobody would hear an alarm").mend("deploy with the AlarmEmail parameter, or " + subscribe), nil
}
