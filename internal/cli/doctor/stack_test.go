package doctor_test

import (
	"slices"
	"testing"
	"time"

	"github.com/paidup-dev/paidup/internal/aws/stack"
	"github.com/paidup-dev/paidup/internal/cli/doctor"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
)

func TestStack(t *testing.T) {
	const subscribe = "aws sns subscribe --region us-east-1 --topic-arn arn:aws:sns:us-east-1:000000000000:alarms --protocol email --notification-endpoint "
	diagnose(t, []ailment{
		{"parameters", problem, `ExistingTable was "restored" and is back at its default`, "--parameter-overrides", func(p *patient) {
			p.Settings.ExistingTable = "restored"
			p.setUp()
			p.Settings.ExistingTable = ""
			p.setUp()
		}},
		{"parameters", problem, "NotifyUrl was", "--accept-parameters", func(p *patient) { p.Settings.NotifyURL = "" }},
		{"parameters", warning, "undid Console would go unnoticed", "paidup setup", func(p *patient) { p.Settings.Console = true }},
		{"notifications", problem, "switched off", "NotifyUrl", func(p *patient) {
			p.Buy("user_2", sample.Pro)
			p.Settings.NotifyURL, p.Settings.EmailFrom = "", ""
			delete(p.Outbox.Senders, record.ToApp)
			p.Chores()
		}},
		{"concurrency", warning, "share 10 at once and 100 requests a second", "Service Quotas", func(p *patient) { p.quota, p.Settings.Rates.Webhooks = 10, 50 }},
		{"concurrency", warning, "a storm of 200 deliveries", "WebhookRateLimit=50", func(p *patient) { p.quota, p.Settings.Rates.Webhooks = 10, 200 }},
		{"concurrency", warning, "allows the api function 200 requests", "ApiReservedConcurrency=50", func(p *patient) {
			p.Settings.Rates.API, p.Settings.Rates.APIReserved = 500, 20
		}},
		{"concurrency", notChecked, "lambda:GetAccountSettings", "", func(p *patient) { p.quota = 0 }},
		{"alarms", problem, "has lapsed", subscribe + `'o'\''neil@example.com'`, func(p *patient) {
			p.audience, p.Settings.AlarmEmail = stack.Audience{}, "o'neil@example.com"
		}},
	})
}

func TestEachEventThatTheEndpointLacksIsNamedUntilSetupHasRun(t *testing.T) {
	p := healthy(t)
	for i, event := range ledger.EventTypes() {
		p.subscribe(slices.Delete(ledger.EventTypes(), i, i+1)...)
		want := doctor.Check{Name: "webhook endpoint", Status: problem, Detail: p.endpoint + " does not send " + event, Mend: "run paidup setup"}
		if got := p.examine().Checks; !slices.Contains(got, want) {
			t.Errorf("got %+v; want %+v among them", got, want)
		}
	}
	if p.setUp(); !p.examine().Healthy {
		t.Errorf("after setup: %+v", p.examine())
	}
}

func TestAnEventThatTheEndpointLacksIsNotBlamedOnTheSecret(t *testing.T) {
	p := healthy(t)
	p.subscribe("charge.refunded")
	p.loseASale(time.Minute)
	for _, check := range p.examine().Checks {
		if (check.Status == problem) != (check.Name == "webhook endpoint") {
			t.Errorf("%+v", check)
		}
	}
}
