package bench

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/paidup-dev/paidup/internal/aws/lambdaio"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
)

// Prices in dollars per million, in us-east-1.
const (
	priceGateway   = 1.00
	priceInvoke    = 0.20
	priceGBSecond  = 13.3334
	priceSQS       = 0.50
	priceWriteUnit = 0.625
	priceReadUnit  = 0.125
)

// Lambda bills for waiting on the network, which no emulator can show. These are assumptions.
const (
	awsCallSeconds    = 0.010
	stripeCallSeconds = 0.300
	appCallSeconds    = 0.200
	functionGB        = 0.125
)

// The bytes logged are assumed too: Lambda's three lines for an invocation, and the gateway's line and our metric's for an event.
const (
	invocationLog, eventLog = 400, 330
	// priceLogByte is $0.50 a GB, for a million.
	priceLogByte = 0.50 / (1 << 30) * 1e6
)

const renewalEvents = 5

// subscribers is enough to spread the functions' first reads thin.
const subscribers = 200

// cost prices a month's renewals, with the five events that we subscribe to, in two groups.
// Every event comes alone, so nothing is saved by batching, and notifications are on.
func cost(ctx context.Context, r *rig) error {
	functions, err := r.start(ctx, "receiver", "processor", "reconciler", "api", "notifier")
	if err != nil {
		return err
	}
	units := &bill{stored: map[string]item{}}
	r.meter.set(func() { r.meter.bill = units })
	events := 0
	flush := func(more ...stripefake.Event) error {
		for _, event := range append(r.shop.TakeEvents(), more...) {
			events++
			if _, err := deliver(ctx, functions[0], event); err != nil {
				return err
			}
			if err := cmp.Or(r.drain(ctx, functions[1], 1), r.drainQueue(ctx, r.Settings.NotificationQueueURL, functions[4], 1)); err != nil {
				return err
			}
		}
		return nil
	}
	tick := func() error {
		_, err := functions[2].Invoke(ctx, []byte("{}"))
		return err
	}

	// They subscribed a month ago, so that by the functions' clock the renewals are due.
	const month = 32 * entitlement.Day
	r.shop.Advance(-month)
	var subscriptions, customers []string
	for n := range subscribers {
		bought := r.buy(n, sample.Pro)
		subscriptions, customers = append(subscriptions, bought.Subscription), append(customers, bought.Customer)
	}
	r.shop.Advance(month)
	if err := cmp.Or(flush(), tick(), r.drain(ctx, functions[1], 1)); err != nil {
		return err
	}
	units.take()
	if err := tick(); err != nil {
		return err
	}
	idleReads, _ := units.take()
	r.meter.take()
	r.shop.ResetCalls()
	events = 0
	r.notified.Store(0)

	for n, subscription := range subscriptions {
		invoice := r.shop.Renew(subscription)
		if err := flush(); err != nil {
			return err
		}
		r.shop.Pay(invoice)
		if err := flush(sequenceAdvanced(customers[n])); err != nil {
			return err
		}
	}
	byOperation, awsCalls := r.meter.take()
	if err := tick(); err != nil {
		return err
	}
	reads, writes := units.take()
	if events != renewalEvents*subscribers {
		return fmt.Errorf("%d renewals made %d events, not five each", subscribers, events)
	}
	const n = float64(subscribers)
	r.printCost(usage{
		reads: (reads - idleReads) / n, writes: writes / n, awsCalls: float64(awsCalls) / n, stripeCalls: float64(r.shop.Calls()) / n,
		messages: float64(byOperation["SendMessage"]) / n, notifications: float64(r.notified.Swap(0)) / n,
	})
	r.printf("an idle tick of the reconciler: %.1f read units", idleReads)

	check := lambdaio.GatewayEvent(http.MethodGet, "/v1/entitlements?account="+accountID(0), http.Header{"Authorization": {"Bearer " + r.APIKey}}, nil)
	for i := range 2001 {
		if _, err := request(ctx, functions[3], check); err != nil {
			return err
		} else if i == 0 {
			r.meter.take()
			r.shop.ResetCalls()
		}
	}
	calls, _ := r.meter.take()
	used, err := functions[3].Usage()
	r.printf("2,000 warm access checks: AWS calls %v, Stripe calls %d, peak memory %.0f MB", calls, r.shop.Calls(), megabytes(used.PeakMemory))
	return err
}

// usage is what one renewal takes.
type usage struct{ reads, writes, awsCalls, stripeCalls, messages, notifications float64 }

func (r *rig) printCost(u usage) {
	r.printf("per renewal: %d events, %.2f messages, %.2f notifications, %.2f write units, %.2f read units, %.2f AWS calls, %.2f Stripe calls",
		renewalEvents, u.messages, u.notifications, u.writes, u.reads, u.awsCalls, u.stripeCalls)
	invocations, total := renewalEvents+u.messages, 0.0
	seconds := u.awsCalls*awsCallSeconds + u.stripeCalls*stripeCallSeconds + u.notifications*appCallSeconds
	for _, line := range []struct {
		name    string
		dollars float64
	}{
		{"API Gateway", renewalEvents * priceGateway},
		{"Lambda invocations", invocations * priceInvoke},
		{"Lambda time (assumed)", seconds * functionGB * priceGBSecond},
		{"SQS send, receive and delete", 3 * u.messages * priceSQS},
		{"DynamoDB writes", u.writes * priceWriteUnit},
		{"DynamoDB reads", u.reads * priceReadUnit},
	} {
		total += line.dollars
		r.printf("  %-30s $%5.2f", line.name, line.dollars)
	}
	r.printf("  %-30s $%5.2f", "per million renewals", total)
	r.printf("  %-30s $%5.2f", "CloudWatch logs (assumed)", (invocations*invocationLog+renewalEvents*eventLog)*priceLogByte)
}
