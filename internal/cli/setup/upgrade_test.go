package setup_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/cli/setup"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/record"
)

// redeploy gives the stack other parameters.
func (f *fresh) redeploy(change func(*config.Settings)) {
	change(&f.Settings)
	f.App = app.New(f.Settings, f.Ports)
}

// notify leaves a notification for the app in the outbox.
func (f *fresh) notify(subject string) {
	n := record.NewNotification(record.ToApp, record.PaymentFailed, subject, record.NotificationData{Account: "ann"}, entitlement.At(f.Now()))
	f.must(f.Store.Commit(f.t.Context(), record.Put(n)))
}

// deliver runs the outbox once any back-off and any cached secret have run out, and counts what is left.
func (f *fresh) deliver() int {
	f.shop.Advance(time.Hour)
	f.must(f.Outbox.Deliver(f.t.Context()))
	waiting, err := f.Outbox.Waiting(f.t.Context(), 0)
	f.must(err)
	return len(waiting)
}

func TestASandboxKeyFromStripesCLI(t *testing.T) {
	if err := setup.CheckKey("rkcs_test_51Abc", config.Test); err != nil {
		t.Error(err)
	}
	if err := setup.CheckKey("rkcs_test_51Abc", config.Live); err == nil || !strings.Contains(err.Error(), "it is a test key") {
		t.Errorf("on a live stack: %v", err)
	}
}

func TestAnOlderEndpointIsSubscribedToEachEventThatItLacks(t *testing.T) {
	f := deploy(t, config.Test)
	f.succeeds(setup.Options{})
	id := f.endpoints()[0].ID
	for i, event := range ledger.EventTypes() {
		f.must(f.stripe().UpdateEndpoint(t.Context(), id, slices.Delete(ledger.EventTypes(), i, i+1)))
		f.refuse(http.MethodPost, http.StatusForbidden)
		f.fails(setup.Options{}, "does not send "+event+", and", "in the Dashboard")
		f.shop.Intercept(nil)
		f.succeeds(setup.Options{})
		if found := f.endpoints(); len(found) != 1 || found[0].ID != id || !slices.Equal(found[0].Events, ledger.EventTypes()) {
			t.Errorf("without %s the endpoints became %+v", event, found)
		}
	}
	f.sale()
}

func TestSetupAfterAnUpgradeDoesNotHideWhatItUndid(t *testing.T) {
	f := deploy(t, config.Test)
	expect := func(want ...string) {
		t.Helper()
		if changes, unnoted, err := setup.ParameterChanges(t.Context(), f.App); err != nil || len(unnoted) > 0 || !slices.Equal(changes, want) {
			t.Errorf("got %q, %q, %v; want %q", changes, unnoted, err, want)
		}
	}
	f.redeploy(func(s *config.Settings) { s.ExistingTable, s.Console, s.EmailFrom = "restored", true, "a@example.com" })
	f.succeeds(setup.Options{})
	expect()
	f.redeploy(func(s *config.Settings) {
		s.ExistingTable, s.Console, s.EmailFrom, s.NotifyURL = "", false, "b@example.com", "https://app.example"
	})
	if step := f.succeeds(setup.Options{}).Steps[2]; !strings.Contains(step.Detail, `ExistingTable was "restored"`) {
		t.Errorf("setup said %+v", step)
	}
	expect(`Console was "true" and is back at its default`, `EmailFrom was "a@example.com" and is "b@example.com"`, `ExistingTable was "restored" and is back at its default`)
	f.succeeds(setup.Options{AcceptParameters: true})
	expect()
}

func TestNotificationsWaitWhileTheirChannelIsOff(t *testing.T) {
	f := deploy(t, config.Test)
	received := make(chan string, 9)
	listener := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { received <- r.URL.Path }))
	defer listener.Close()

	f.notify("in_1")
	f.succeeds(setup.Options{})
	if left := f.deliver(); left != 1 {
		t.Fatalf("with the channel off, %d are left; want 1", left)
	}
	f.redeploy(func(s *config.Settings) { s.NotifyURL = listener.URL })
	f.succeeds(setup.Options{AcceptParameters: true})
	if left := f.deliver(); left != 0 || len(received) != 1 {
		t.Fatalf("with it back on, %d are left and %d arrived", left, len(received))
	}

	f.notify("in_2")
	f.redeploy(func(s *config.Settings) { s.NotifyURL = "" })
	f.succeeds(setup.Options{AcceptParameters: true})
	if left := f.deliver(); left != 0 || len(received) != 1 {
		t.Errorf("once that is accepted, %d are left and %d arrived", left, len(received))
	}
}

func TestRotatingTheNotificationSecretOverlaps(t *testing.T) {
	f := deploy(t, config.Test)
	old := f.succeeds(setup.Options{}).NotificationSecret
	made := f.succeeds(setup.Options{RotateNotificationSecret: true}).NotificationSecret
	if shown := f.succeeds(setup.Options{ShowNotificationSecret: true}).NotificationSecret; shown != made || made == old {
		t.Errorf("the secret was %q, became %q, and is shown as %q", old, made, shown)
	}
	verified := make(chan []string, 1)
	listener := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		verified <- slices.DeleteFunc([]string{old, made}, func(secret string) bool {
			hook, err := standardwebhooks.NewWebhook(secret)
			return err != nil || hook.VerifyIgnoringTimestamp(body, r.Header) != nil
		})
	}))
	defer listener.Close()
	f.redeploy(func(s *config.Settings) { s.NotifyURL = listener.URL })
	expect := func(subject string, want ...string) {
		t.Helper()
		if f.notify(subject); f.deliver() != 0 {
			t.Fatal("the notification was not delivered")
		}
		if got := <-verified; !slices.Equal(got, want) {
			t.Errorf("it verifies with %q; want %q", got, want)
		}
	}
	expect("in_1", old, made)
	f.succeeds(setup.Options{DropOldNotificationSecrets: true})
	expect("in_2", made)
}
