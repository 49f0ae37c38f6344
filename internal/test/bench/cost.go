package bench

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"github.com/paidup-dev/paidup/internal/aws/lambdaio"
	"github.com/paidup-dev/paidup/internal/entitlement"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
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
	functionGB        = 0.125
)

// subscribers is enough for the outbox's lease to be shared as it would be at a million events a month.
const subscribers = 200

// cost prices a month's renewals: four events each, of which one changes access.
// Every event comes alone, so nothing is saved by batching, and notifications are on.
func cost(ctx context.Context, r *rig) error {
	functions, err := r.start(ctx, "receiver", "processor", "reconciler", "api")
	if err != nil {
		return err
	}
	units := &bill{stored: map[string]item{}}
	r.meter.set(func() { r.meter.bill = units })
	events := 0
	flush := func() error {
		for _, event := range r.shop.TakeEvents() {
			events++
			if _, err := deliver(ctx, functions[0], event); err != nil {
				return err
			}
			if err := r.drain(ctx, functions[1], 1); err != nil {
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

	for n, subscription := range subscriptions {
		invoice := r.shop.Renew(subscription)
		if err := flush(); err != nil {
			return err
		}
		r.shop.Pay(invoice)
		r.shop.SetMetadata(customers[n], "invoices", "2") // Stripe updates the customer's invoice sequence.
		if err := flush(); err != nil {
			return err
		}
	}
	_, awsCalls := r.meter.take()
	if err := tick(); err != nil {
		return err
	}
	reads, writes := units.take()
	if events != 4*subscribers {
		return fmt.Errorf("%d renewals made %d events, not four each", subscribers, events)
	}
	n := float64(events)
	r.printCost((reads-idleReads)/n, writes/n, float64(awsCalls)/n, float64(r.shop.Calls())/n)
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
	usage, err := functions[3].Usage()
	r.printf("2,000 warm access checks: AWS calls %v, Stripe calls %d, peak memory %.0f MB", calls, r.shop.Calls(), megabytes(usage.PeakMemory))
	return err
}

func (r *rig) printCost(reads, writes, awsCalls, stripeCalls float64) {
	r.printf("per event: %.2f write units, %.2f read units, %.2f AWS calls, %.2f Stripe calls", writes, reads, awsCalls, stripeCalls)
	total := 0.0
	for _, line := range []struct {
		name    string
		dollars float64
	}{
		{"API Gateway", priceGateway},
		{"Lambda invocations", 2 * priceInvoke},
		{"Lambda time (assumed)", (awsCalls*awsCallSeconds + stripeCalls*stripeCallSeconds) * functionGB * priceGBSecond},
		{"SQS send, receive and delete", 3 * priceSQS},
		{"DynamoDB writes", writes * priceWriteUnit},
		{"DynamoDB reads", reads * priceReadUnit},
	} {
		total += line.dollars
		r.printf("  %-30s $%5.2f", line.name, line.dollars)
	}
	r.printf("  %-30s $%5.2f", "per million events", total)
}
