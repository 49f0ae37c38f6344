package doctor

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws/arn"

	"github.com/paidup-dev/paidup/internal/cli/setup"
)

const (
	// ampleConcurrency is what Lambda keeps unreserved, so no reservation can be made with less.
	ampleConcurrency = 100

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
	switch c, err := v.Concurrency(ctx); {
	case err != nil:
		// Credentials that are enough for everything else may not be enough for this.
		return found(NotChecked, "it needs lambda:GetAccountSettings: %v", err), nil
	case c.Unreserved < ampleConcurrency:
		return found(Warning, "all of the region's functions share %d at once, so a burst can throttle access checks", c.Unreserved).
			mend("in Service Quotas, under AWS Lambda, ask for 1,000 concurrent executions"), nil
	default:
		return found(OK, "the region's quota is %d, with %d unreserved", c.Quota, c.Unreserved), nil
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
