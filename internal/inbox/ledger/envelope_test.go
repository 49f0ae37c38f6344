package ledger_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		``, `null`, `{"id":"evt_1","type":"x"}`, `{"id":"evt 1","type":"x"}`,
		`{"id":"evt_1","type":"invoice.paid","data":{"object":{"id":"in_1","object":"invoice","parent":{"subscription_details":{"subscription":"sub_1"}}}}}`,
		`{"id":"evt_1","type":"v1.customer.updated","related_object":{"id":"cus_1","type":"customer"},"data":7}`,
		`{"id":"evt_1","type":"checkout.session.completed","data":{"object":{"id":"cs_1","object":"checkout.session","subscription":{"id":"sub_1"},"customer":"é"}}}`,
	} {
		f.Add([]byte(seed), false)
	}
	f.Fuzz(func(t *testing.T, body []byte, live bool) {
		trigger, ignore, err := ledger.Parse(body, live)
		if err != nil {
			if !errors.Is(err, ledger.ErrNotEvent) {
				t.Fatalf("an error that would be answered with a 5xx: %v", err)
			}
			return
		}
		noise := strings.HasPrefix(ignore, "about a renewal") || strings.HasPrefix(ignore, "about a change to a customer")
		if trigger.ID == "" || (ignore == "" || noise) != (trigger.Object != "") {
			t.Fatalf("%+v, ignored for %q", trigger, ignore)
		}
		// It must cross the queue unchanged, and hold nothing but ids. The queue's own tests follow its hints.
		trigger.Hints = record.Hints{}
		var back record.Trigger
		message, err := json.Marshal(trigger)
		if err != nil || json.Unmarshal(message, &back) != nil || back != trigger {
			t.Fatalf("%+v came off the queue as %+v (%v)", trigger, back, err)
		}
		for _, id := range []string{trigger.ID, trigger.Type, trigger.Object, trigger.Purchase, trigger.Customer} {
			if len(id) > billing.MaxID || slices.ContainsFunc([]byte(id), func(b byte) bool { return b <= ' ' || b > '~' }) {
				t.Fatalf("%q is not an id", id)
			}
		}
	})
}

func TestBrokenJSONIsPlaced(t *testing.T) {
	_, _, err := ledger.Parse([]byte("{\n\"id\": \"evt_1\",\n}"), false)
	if err == nil || !strings.Contains(err.Error(), "at line 3: invalid character '}'") {
		t.Errorf("got %v", err)
	}
}

func TestTheStandInSendsWhatWeSubscribeTo(t *testing.T) {
	ours, theirs := slices.Sorted(slices.Values(ledger.EventTypes())), slices.Sorted(slices.Values(stripefake.SubscribedTypes()))
	if !slices.Equal(ours, theirs) {
		t.Errorf("we subscribe to %v\nand the stand-in sends %v", ours, theirs)
	}
}
