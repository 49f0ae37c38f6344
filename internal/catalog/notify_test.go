package catalog_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/paidup-dev/paidup/internal/catalog"
	"github.com/paidup-dev/paidup/internal/entitlement"
)

func TestNotifyListsTheOptionalTopics(t *testing.T) {
	both := []entitlement.Topic{entitlement.PaymentSucceeded, entitlement.TrialEnding}
	for text, want := range map[string][]entitlement.Topic{
		"notify: [trial.ending, payment.succeeded, trial.ending]": both,
		"Notify:\n  - Payment.Succeeded\n  - trial.ending":        both,
		"notify: credits.exhausted":                               {entitlement.CreditsExhausted},
		"notify: []":                                              nil,
	} {
		c, err := catalog.Parse("c.yaml", []byte(text))
		if err != nil || !slices.Equal(c.Notify, want) {
			t.Errorf("%q gives %v, %v; want %v", text, c.Notify, err, want)
		}
		if again, err := catalog.Parse("c.yaml", catalog.Render(c)); err != nil || !slices.Equal(again.Notify, want) {
			t.Errorf("%q, rendered, gives %v, %v; want %v", text, again.Notify, err, want)
		}
	}
	for text, want := range map[string]string{
		"notify: [trial_ending]":                  "did you mean trial.ending?",
		"notify: [payment.failed]":                "always sent",
		"notify: trial.ending, payment.succeeded": "must be a list",
		"notify: {trial.ending: true}":            "must be a list",
	} {
		if _, err := catalog.Parse("c.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v; want %q", text, err, want)
		}
	}
}
