package acceptance

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-lambda-go/events"

	"github.com/paidup-dev/paidup/internal/app"
	"github.com/paidup-dev/paidup/internal/aws/lambdaio"
	"github.com/paidup-dev/paidup/internal/sandbox/local"
	"github.com/paidup-dev/paidup/internal/sandbox/sample"
	"github.com/paidup-dev/paidup/internal/sandbox/stripefake"
	"github.com/paidup-dev/paidup/internal/test/apptest"
)

func TestOneInvocationServesOtherBuyersWhileItWaitsForStripe(t *testing.T) {
	t.Parallel()
	w := apptest.New(t, apptest.WithLanes)
	w.Processor.Prompt.Patience, w.Processor.Prompt.Wait = 0, app.Sleep
	slow := w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Lifetime), ClientReferenceID: "ann"})
	w.Deliver(w.Shop.TakeEvents()...)
	reading, answer := make(chan struct{}), make(chan struct{})
	var failing string
	w.Shop.Intercept(func(r *http.Request) *stripefake.Fault {
		if strings.HasSuffix(r.URL.Path, slow.Session) {
			close(reading)
			<-answer
		} else if strings.HasSuffix(r.URL.Path, failing) {
			return &stripefake.Fault{Status: http.StatusInternalServerError}
		}
		return nil
	})
	failing = w.Shop.CheckOut(stripefake.Checkout{Items: stripefake.One(sample.Lifetime), ClientReferenceID: "cy"}).Session
	checkOutPro(w, "bob")

	var invocation sync.WaitGroup
	invocation.Go(func() {
		handler := lambdaio.SQS(w.Processor.Serve)
		_, err := local.NewPoller(w.Settings.AWSEndpoint, w.Settings.QueueURL, func(ctx context.Context, event events.SQSEvent) (events.SQSEventResponse, error) {
			response, err := handler(ctx, event)
			equal(t, "failures reported to Lambda, which knows only of the first batch", len(response.BatchItemFailures), 0)
			return response, err
		}).Once(t.Context(), 0)
		equal(t, "the invocation's error", err, nil)
	})
	<-reading
	w.Deliver(w.Shop.TakeEvents()...)
	for deadline := time.Now().Add(time.Minute); w.Until("bob", "export") == "none" && time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
	}
	w.Expect("bob", "export", t1Leeway)
	w.Expect("ann", "export", "none")
	close(answer)
	invocation.Wait()
	w.Expect("ann", "export", "never")

	w.Shop.Intercept(nil)
	w.Advance(2 * time.Second)
	w.Expect("cy", "export", "never")
	depth, err := w.Queue.Depth(t.Context())
	w.Must(err)
	equal(t, "messages left in the prompt lane", depth, 0)
}

func TestABulkChangeGoesOnToTheRoutineLaneAndOneUpgradeDoesNot(t *testing.T) {
	t.Parallel()
	const subscribers = 14
	w := apptest.New(t, apptest.WithLanes)
	var subscriptions []string
	for n := range subscribers {
		subscriptions = append(subscriptions, w.Buy(fmt.Sprint(n), sample.Basic).Subscription)
	}
	w.DrainRoutine()
	upgraded := func() (count int) {
		for n := range subscribers {
			if w.Until(fmt.Sprint(n), "export") != "none" {
				count++
			}
		}
		return count
	}
	for _, id := range subscriptions {
		w.Shop.ChangeItems(id, stripefake.One(sample.Pro))
	}
	w.Buy("ann", sample.Pro)
	w.Expect("ann", "export", t1Leeway)
	equal(t, "changes applied by the prompt lane", upgraded(), 10)
	w.DrainRoutine()
	equal(t, "changes applied by both", upgraded(), subscribers)
	equal(t, "events pending", countPending(t, w), 0)
}
