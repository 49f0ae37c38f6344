package queue_test

import (
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/sqs"
	"github.com/google/go-cmp/cmp"

	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/aws/queue"
	"github.com/paidup-dev/paidup/internal/billing"
	"github.com/paidup-dev/paidup/internal/inbox/ledger"
	"github.com/paidup-dev/paidup/internal/record"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

func TestGroupsDelaysAndRepeats(t *testing.T) {
	ctx := t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	settings, err := local.Provision(ctx, apptest.Endpoint())
	must(err)
	q := queue.New(sqs.NewFromConfig(config.EmulatorAWS(settings.AWSEndpoint)), settings.QueueURL)
	receive := func(what string, want ...record.Trigger) []ledger.Message {
		t.Helper()
		messages, err := q.Receive(ctx, 0)
		must(err)
		var got []record.Trigger
		for _, m := range messages {
			got = append(got, m.Trigger)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("%s:\n%s", what, diff)
		}
		return messages
	}
	first := record.Trigger{ID: "evt_1", Type: "invoice.paid", Kind: billing.KindInvoice, Object: "in_1", Purchase: "sub_" + strings.Repeat("x", 200)}
	other := record.Trigger{ID: "evt_2", Type: "charge.refunded", Kind: billing.KindCharge, Object: "ch_1"}

	must(q.Send(ctx, first))
	held := receive("the first", first)[0]
	must(q.Send(ctx, first))
	must(q.Send(ctx, other))
	must(q.Delete(ctx, receive("another group, while the first is in flight", other)[0]))
	if depth, err := q.Depth(ctx); err != nil || depth != 2 {
		t.Errorf("Depth = %d, %v; want 2", depth, err)
	}

	must(q.Delay(ctx, held, 0))
	both := receive("the first again, and its repeat", first, first)
	if receives := both[0].Receives + both[1].Receives; receives != 3 {
		t.Errorf("the two have been received %d times in all; want 3", receives)
	}
	for _, m := range both {
		must(q.Delete(ctx, m))
	}
	receive("an empty queue")
}

func TestAForeignMessageHasNoTrigger(t *testing.T) {
	for _, body := range []string{"hello", `{"id":"evt_1","type":7}`, "{}"} {
		if m := queue.Message("m1", "r1", body, nil); m.Trigger != (record.Trigger{}) {
			t.Errorf("%s gave %+v", body, m.Trigger)
		}
	}
}
