package stack_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/paidup-dev/paidup/internal/app/config"
	"github.com/paidup-dev/paidup/internal/aws/stack"
)

// The embedded emulator confirms every subscription at once, so these replies are written out.
func TestAudienceCountsOnlyWhoWouldHear(t *testing.T) {
	const topic = "arn:aws:sns:us-east-1:000000000000:alarms"
	member := func(arn string) string { return "<member><SubscriptionArn>" + arn + "</SubscriptionArn></member>" }
	sns := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		members, next := member("PendingConfirmation")+member("Deleted"), "<NextToken>more</NextToken>"
		if r.FormValue("NextToken") == "more" {
			members, next = member(r.FormValue("TopicArn")+":1"), ""
		}
		fmt.Fprintf(w, "<ListSubscriptionsByTopicResponse><ListSubscriptionsByTopicResult><Subscriptions>%s</Subscriptions>%s"+
			"</ListSubscriptionsByTopicResult></ListSubscriptionsByTopicResponse>", members, next)
	}))
	defer sns.Close()
	got, err := stack.AudienceOf(t.Context(), config.EmulatorAWS(sns.URL), topic)
	if want := (stack.Audience{Confirmed: 1, Pending: 1}); err != nil || got != want {
		t.Errorf("got %+v, %v; want %+v", got, err, want)
	}
}
