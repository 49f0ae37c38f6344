// Package config reads the settings that say which installation a process works on.
package config

import (
	"cmp"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strconv"
)

// Mode is which of Stripe's modes a stack serves.
type Mode string

// The modes.
const (
	Test Mode = "test"
	Live Mode = "live"
)

// Settings describes one installation. It holds no secret.
type Settings struct {
	// Stack is the name that metrics carry.
	Stack string
	Mode  Mode
	// URL is where the routes are served. The functions do not need it.
	URL           string
	Table         string
	QueueURL      string
	DeadLetterURL string
	// RoutineQueueURL and NotificationQueueURL are empty where there is no such queue.
	RoutineQueueURL      string
	NotificationQueueURL string
	// ReadsPerSecond and RoutineConcurrency are the template's StripeReadsPerSecond and RoutineConcurrency. Zero is the default.
	ReadsPerSecond, RoutineConcurrency int
	// SecretsPath is the SSM path that the secrets are under.
	SecretsPath string
	// AlarmTopic is the ARN of the SNS topic that alarms go to. The functions do not need it.
	AlarmTopic string
	// ExistingTable and AlarmEmail are the template's parameters of those names. They are known only to the CLI.
	ExistingTable string
	AlarmEmail    string
	// Rates is known only to the CLI too.
	Rates Rates
	// NotifyURL and EmailFrom each switch a kind of notification on.
	NotifyURL string
	EmailFrom string
	// Console makes the api function serve the support console.
	Console bool
	// AWSEndpoint and StripeURL replace the real services with emulators.
	AWSEndpoint string
	StripeURL   string
}

// Rates holds the template's ApiRateLimit, WebhookRateLimit and ApiReservedConcurrency.
type Rates struct{ API, Webhooks, APIReserved int }

// TableVariable is set wherever settings are.
const TableVariable = "PAIDUP_TABLE"

const consoleVariable = "PAIDUP_CONSOLE"

func (s *Settings) variables() map[string]*string {
	return map[string]*string{
		"PAIDUP_STACK_NAME":             &s.Stack,
		"PAIDUP_MODE":                   (*string)(&s.Mode),
		"PAIDUP_URL":                    &s.URL,
		TableVariable:                   &s.Table,
		"PAIDUP_QUEUE_URL":              &s.QueueURL,
		"PAIDUP_DLQ_URL":                &s.DeadLetterURL,
		"PAIDUP_ROUTINE_QUEUE_URL":      &s.RoutineQueueURL,
		"PAIDUP_NOTIFICATION_QUEUE_URL": &s.NotificationQueueURL,
		"PAIDUP_SECRETS_PATH":           &s.SecretsPath,
		"PAIDUP_ALARM_TOPIC":            &s.AlarmTopic,
		"PAIDUP_NOTIFY_URL":             &s.NotifyURL,
		"PAIDUP_EMAIL_FROM":             &s.EmailFrom,
		"PAIDUP_AWS_ENDPOINT":           &s.AWSEndpoint,
		"PAIDUP_STRIPE_URL":             &s.StripeURL,
	}
}

func (s *Settings) numbers() map[string]*int {
	return map[string]*int{"PAIDUP_READS_PER_SECOND": &s.ReadsPerSecond, "PAIDUP_ROUTINE_CONCURRENCY": &s.RoutineConcurrency}
}

// FromEnv reads settings from variables, and names the first that is missing or wrong.
func FromEnv(getenv func(string) string) (Settings, error) {
	var s Settings
	for name, field := range s.variables() {
		*field = getenv(name)
	}
	for name, field := range s.numbers() {
		var err error
		if *field, err = strconv.Atoi(cmp.Or(getenv(name), "0")); err != nil || *field < 0 {
			return s, fmt.Errorf("%s is %q; it must be a whole number", name, getenv(name))
		}
	}
	s.Console = getenv(consoleVariable) == "true"
	for _, name := range []string{TableVariable, "PAIDUP_QUEUE_URL", "PAIDUP_DLQ_URL", "PAIDUP_SECRETS_PATH", "PAIDUP_STACK_NAME"} {
		if getenv(name) == "" {
			return s, fmt.Errorf("%s is not set", name)
		}
	}
	if s.Mode != Test && s.Mode != Live {
		return s, fmt.Errorf("PAIDUP_MODE is %q; it must be test or live", s.Mode)
	}
	return s, nil
}

// Env gives the settings as KEY=value lines that FromEnv reads back. Empty ones
// are included, so that they replace whatever another instance left behind.
func (s Settings) Env() []string {
	variables := s.variables()
	for name, n := range s.numbers() {
		variables[name] = new(strconv.Itoa(*n))
	}
	lines := []string{consoleVariable + "=" + strconv.FormatBool(s.Console)}
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		lines = append(lines, name+"="+*variables[name])
	}
	return lines
}

// IsLocal reports whether the installation is on this machine, where Stripe cannot reach it.
func (s Settings) IsLocal() bool {
	u, err := url.Parse(s.URL)
	if err != nil {
		return false
	}
	ip := net.ParseIP(u.Hostname())
	return u.Hostname() == "localhost" || ip.IsLoopback() || ip.IsUnspecified()
}
